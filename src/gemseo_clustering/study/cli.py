"""The ``gemseo-clustering`` command."""

from __future__ import annotations

import gc
import json
import logging
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from contextlib import closing, contextmanager, nullcontext
from importlib.metadata import version
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gemseo_clustering.study import StudyError, read_study
from gemseo_clustering.study.config.document import Document
from gemseo_clustering.study.config.sections import TableSection
from gemseo_clustering.study.errors import error_context, validate
from gemseo_clustering.study.progress import log_briefly
from gemseo_clustering.study.simulation.workers.local_pool import LocalPool

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from gemseo_clustering.study.runner import Study

_NO_VALID_DESIGN = 3
"""The exit status of a study whose scenario has no feasible design."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = _create_parser().parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        # A name that the terminal cannot show must not hide the summary.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return options.command(options) or 0
    except StudyError as error:
        if options.verbose:
            raise
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The finished simulations are kept.", file=sys.stderr)
        return 130


def _run(options: Namespace) -> int:
    with closing(LocalPool()) as pool:
        return _report(_load(Document(options.study), options, pool), options)


def _check(options: Namespace) -> None:
    _load(Document(options.study), options)
    print(f"{options.study} is a valid study.")


def _cluster(options: Namespace) -> None:
    path = options.file
    settings: dict[str, Any] = {}
    if options.n_clusters != "auto":
        settings["n_clusters"] = options.n_clusters
    if not options.scale:
        settings["transformer"] = {}
    if options.seed is not None:
        settings["random_state"] = options.seed
    study = {
        "title": path.name,
        "samples": {"table": _get_table(options)},
        "clustering": {"name": options.algorithm, "settings": settings},
    }
    try:
        _report(_load(Document(study, path.name), options), options)
    except StudyError as error:
        # The user typed options, not the keys of this study.
        error.faults = [
            fault._replace(key=(), place=_name_cause(fault.key, path))
            for fault in error.faults
        ]
        raise


def _predict(options: Namespace) -> None:
    with _spare_imports():
        from gemseo_clustering.study.predict import predict_table

    table = validate(TableSection, _get_table(options))
    output = options.output or Path(f"{table.file.stem}_predictions.csv")
    with error_context(), nullcontext() if options.verbose else log_briefly():
        lines = predict_table(options.model, table, output, options.overwrite)
    print(*lines, f"Predictions: {output}", sep="\n")


def _get_table(options: Namespace) -> dict[str, Any]:
    """Return the options that were given on how to read a table."""
    return {
        name: value
        for name, value in vars(options).items()
        if name in TableSection.model_fields and value is not None
    }


def _name_cause(key: Sequence[str | int], path: Path) -> str:
    """Name the option or the file behind a key of the study made by ``cluster``."""
    renamed = {"name": "algorithm", "random_state": "seed"}
    names = [step for step in key[1:] if step not in ("table", "settings")]
    if not names:
        return str(path) if key else ""
    name = str(names[0])
    return "--" + renamed.get(name, name).replace("_", "-")


def _print_schema(_: Namespace) -> None:
    from gemseo_clustering.study.config.schema import create_schema

    print(json.dumps(create_schema(), indent=2))


def _load(
    document: Document, options: Namespace, pool: LocalPool | None = None
) -> Study:
    """Read a study, hiding GEMSEO's log, which would only repeat any error."""
    logging.disable(logging.NOTSET if options.verbose else logging.CRITICAL)
    try:
        with _spare_imports():
            return read_study(document, pool)
    finally:
        logging.disable(logging.NOTSET)


@contextmanager
def _spare_imports() -> Iterator[None]:
    """Keep the garbage collector off what a block imports, now and at the exit.

    It would spend a second walking GEMSEO's classes, which are never garbage.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _report(study: Study, options: Namespace) -> int:
    """Run a study, print its progress and its summary, and return the exit status."""
    from gemseo_clustering.study.output.summary import format_summary

    with nullcontext() if options.verbose else log_briefly():
        results = study.run(
            options.output, overwrite=options.overwrite, fresh=options.fresh
        )
    print(format_summary(results.summary))
    print(f"Results: {results.folder}")
    scenario = results.summary.get("scenario")
    return _NO_VALID_DESIGN if scenario and not scenario["feasible"] else 0


def _read_count(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _read_separator(text: str) -> str:
    return "\t" if text in ("tab", r"\t") else text


def _create_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="gemseo-clustering",
        description="Sample, cluster, fit and optimise with GEMSEO.",
    )
    parser.add_argument("--version", action="version", version=version(parser.prog))
    commands = parser.add_subparsers(title="commands", required=True)

    def add_command(name: str, command: Any, text: str) -> ArgumentParser:
        subparser = commands.add_parser(name, help=text, description=text)
        subparser.set_defaults(command=command)
        subparser.add_argument(
            "--verbose", action="store_true", help="show GEMSEO's log and tracebacks"
        )
        return subparser

    run = add_command("run", _run, "run a study file")
    cluster = add_command("cluster", _cluster, "cluster the rows of a table")
    predict = add_command("predict", _predict, "score a table with a saved model")
    check = add_command("check", _check, "check a study file, without simulating")
    add_command("schema", _print_schema, "print the JSON Schema of study files")

    for subparser in (run, check):
        subparser.add_argument("study", type=Path, help="a YAML or JSON file")
    for subparser in (run, cluster):
        add = subparser.add_argument
        add("-o", "--output", default="", metavar="DIR", help="default: a new folder")
        add("--overwrite", action="store_true", help="replace earlier results")

    run.add_argument("--fresh", action="store_true", help="ignore stored simulations")
    cluster.set_defaults(fresh=False)

    add = cluster.add_argument
    add("--columns", nargs="+", metavar="NAME", help="default: all those of numbers")
    add(
        "--n-clusters",
        type=_read_count,
        default="auto",
        metavar="N",
        help="default: chosen from the data",
    )
    add("--algorithm", default="PCM", metavar="NAME", help="a clusterer; default: PCM")
    add("--seed", type=int, help="the seed of the clusterer")
    add("--no-scale", dest="scale", action="store_false", help="do not scale variables")

    add = predict.add_argument
    add("model", type=Path, help="a .pkl file that you trust: opening it runs code")
    add("-o", "--output", type=Path, metavar="FILE", help="the CSV file to write")
    add("--overwrite", action="store_true", help="replace that file")

    _add_table_arguments(cluster)
    _add_table_arguments(predict)
    return parser


def _add_table_arguments(parser: ArgumentParser) -> None:
    text = "a text, Excel, Parquet or GEMSEO HDF5 file"
    parser.add_argument("file", type=Path, metavar="table", help=text)
    add = parser.add_argument_group("reading the table").add_argument
    add("--separator", type=_read_separator, metavar="CHARACTER", help="or 'tab'")
    add("--decimal", choices=".,", metavar="MARK", help="'.' or ','")
    add("--skip-rows", type=int, metavar="N", help="the lines above the header")
    add(
        "--header", action=BooleanOptionalAction, help="whether there is a row of names"
    )
    add(
        "--multiline",
        action=BooleanOptionalAction,
        help="whether a cell may span lines",
    )
    add("--missing", nargs="+", action="extend", metavar="MARKER", help="such as -999")
    add("--sheet", metavar="NAME", help="a sheet or an HDF5 node; default: the first")
    add("--encoding", metavar="NAME", help="default: UTF-8")
