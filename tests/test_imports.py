"""The imports of the package run one way, the lazy ones included."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import gemseo_clustering

ROOT = Path(gemseo_clustering.__file__).parent


def list_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                yield name if name in PATHS else node.module


PATHS = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): path
    for path in ROOT.rglob("*.py")
}
IMPORTS = {name: set(list_imports(path)) for name, path in PATHS.items()}


def find_imports(*prefixes):
    """Return all that the modules with some prefixes import."""
    return {name for m in IMPORTS if m.startswith(prefixes) for name in IMPORTS[m]}


def test_there_is_no_import_circle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(PATHS)


def test_the_engine_imports_neither_gemseo_nor_the_rest_of_the_package():
    engine = "gemseo_clustering.engine"
    names = {name for name in find_imports(engine) if name.startswith("gemseo")}
    assert all(name.startswith(engine) for name in names)


def test_the_fitted_surrogate_imports_nothing_of_its_training():
    training = "gemseo_clustering.surrogate.training"
    importers = {
        module
        for module, names in IMPORTS.items()
        if module.startswith("gemseo_clustering.surrogate")
        and not module.startswith(training)
        and any(name.startswith(training) for name in names)
    }
    assert importers == {"gemseo_clustering.surrogate.fuzzy_moe"}
