import json
import re
from importlib.util import find_spec

import pytest

from gemseo_clustering.study import StudyError, load_study
from gemseo_clustering.study.config.document import Document

STUDY = """\
disciplines:
  - name: solver
    file: solver.py
design_space:
  x: {lower_bound: 0, upper_bound: 1}
  z: {lower_bound: 0, upper_bound: 1}
samples:
  doe:
    name: LHS
    settings:
      n_samples: 20
clustering:
  name: PCM
  settings:
    n_clusters: 2
    var_names: [x, mass]
    transformer: {inputs: MinMaxScaler}
surrogates:
  - name: FuzzyMOERegressor
    discipline: solver
    settings:
      expert: PolynomialRegressor
      expert_settings: {degree: 2}
scenario:
  formulation:
    name: MDF
    settings:
      main_mda_settings: {tolerance: 1e-8}
  objective_name: mass
  constraints:
    - {output_name: stress, constraint_type: ineq}
  optimizer:
    name: SLSQP
    settings: {max_iter: 5}
"""


@pytest.fixture(autouse=True)
def solver(write):
    write(
        "solver.py",
        """
        from pathlib import Path

        def solver(x, z):
            Path("simulated").touch()
            mass, stress = x, z
            return mass, stress
        """,
    )


def test_checking_a_valid_study_simulates_nothing(write, command, tmp_path):
    status, printed = command("check", write("study.yaml", STUDY))
    assert (status, "is a valid study" in printed) == (0, True)
    assert {path.name for path in tmp_path.iterdir()} == {"solver.py", "study.yaml"}


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [
        ("clustering", "clustring", "clustring"),
        ("upper_bound", "uper_bound", "design_space.x.uper_bound"),
        ("solver", "solvr", "disciplines[0].name"),
        ("LHS", "lhs", "samples.doe.name"),
        ("n_samples", "n_sample", "samples.doe.settings.n_sample"),
        ("PCM", "PCN", "clustering.name"),
        ("n_clusters", "n_cluster", "clustering.settings.n_cluster"),
        ("mass", "Mass", "clustering.settings.var_names[1]"),
        ("inputs", "input", "clustering.settings.transformer.input"),
        ("MinMaxScaler", "MinMax", "clustering.settings.transformer.inputs"),
        ("FuzzyMOERegressor", "FuzzyMOE", "surrogates[0].name"),
        ("PolynomialRegressor", "Polynomial", "surrogates[0].settings.expert"),
        ("degree", "degre", "surrogates[0].settings.expert_settings.degre"),
        ("MDF", "MFD", "scenario.formulation.name"),
        (
            "tolerance",
            "tolerence",
            "scenario.formulation.settings.main_mda_settings.tolerence",
        ),
        ("objective_name", "objective", "scenario.objective"),
        ("stress", "stres", "scenario.constraints[0].output_name"),
        ("SLSQP", "SLSPQ", "scenario.optimizer.name"),
        ("max_iter", "maxiter", "scenario.optimizer.settings.maxiter"),
    ],
)
def test_a_typo_gives_its_key_its_line_and_the_nearest_name(
    write, command, tmp_path, right, wrong, key
):
    line = STUDY[: STUDY.index(right)].count("\n") + 1
    status, printed = command(
        "run", write("study.yaml", STUDY.replace(right, wrong, 1))
    )
    assert status == 1
    assert f"study.yaml, line {line}: {key}: Unknown" in printed
    assert f"Did you mean {right!r}?" in printed
    assert not (tmp_path / "simulated").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("n_samples: 20", "n_samples: -1", "line 11: .*greater than 0; got -1"),
        ("n_samples: 20", "n_samples: 1e9", "line 11: .*at most 50,000,000"),
        ("n_samples: 20", "{n_samples: 20, eval_jac: true}", "does not take"),
        ("n_clusters: 2", "n_clusters: 21", "line 15: .*only 20 samples"),
        ("n_clusters: 2", "n_clusters_range: [21, 30]", "only 20 samples"),
        ("lower_bound: 0", "lower_bound: 2", "line 5: design_space.x: The upper"),
        ("lower_bound: 0, ", "", "line 8: samples.doe: .*unbounded"),
        ("  z:", "  zz:", "line 6: design_space.zz: .*Did you mean 'z'"),
        ("  z:", "  #", "'z' of solver has no value"),
        ("  z:", "  x:", "line 6: .*duplicate key"),
        ("  z:", "\tz:", r"line 6: .*'\\t'"),
        ("solver.py", "gone.py", "line 3: .*no Python file"),
        ("    discipline: solver\n", "", "computed twice"),
        ("name: SLSQP", "name: L-BFGS-B", "line 32: .*inequality constraints"),
        (", constraint_type: ineq", "", "line 31: .*constraint_type: .*required"),
        ("disciplines:", "version: 2\ndisciplines:", "line 1: version"),
        ("ineq}", "!!python/name:os.getcwd }", "line 31: .*constructor"),
    ],
)
def test_other_faults_are_found_before_the_first_simulation(
    write, tmp_path, right, wrong, message
):
    with pytest.raises(StudyError, match=message):
        load_study(write("study.yaml", STUDY.replace(right, wrong, 1)))
    assert not (tmp_path / "simulated").exists()


def test_a_broken_discipline_file_gives_its_own_line(write):
    write("solver.py", "import math\nmath.sqrt(-1)\n")
    with pytest.raises(StudyError, match=r"line 3: .*Line 2: ValueError"):
        load_study(write("study.yaml", STUDY))


def test_a_dictionary_gives_the_key_without_a_line():
    with pytest.raises(StudyError, match=r"^samples\.tabel: .*Did you mean 'table'"):
        load_study({"samples": {"tabel": "a.csv"}})


def test_scalars_follow_yaml_1_2(write):
    path = write("study.yaml", "[1e-5, no, on, 010, 1:30]")
    assert Document(path).read() == [1e-5, "no", "on", 10, "1:30"]


@pytest.mark.parametrize("indent", [None, 2, "\t"])
def test_json_reads_as_json(write, indent):
    data = {"a/b": [1e-05, 1e22, None, True], "é\U0001f600": {"c": "x: #y"}}
    assert Document(write("study.json", json.dumps(data, indent=indent))).read() == data


def test_aliases_share_a_section(write):
    path = write("study.yaml", "a: &box {low: 0}\nb: {<<: *box, high: 1}")
    assert Document(path).read()["b"] == {"low": 0, "high": 1}


def chain_aliases(width, length):
    levels = (f"- &a{i + 1} [{f'*a{i}, ' * width}]" for i in range(length))
    return "\n".join(["- &a0 [x]", *levels])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 200_001, "at most 200,000 bytes"),
        ("[" * 50_000, "at most 20 levels"),
        (chain_aliases(1, 30), "at most 20 levels"),
        ("&a [*a]", "at most 20 levels"),
        (chain_aliases(10, 12), "at most 100,000 values"),
        ("", "The file is empty"),
        ("- a", "Expected a mapping"),
        ("title: a", "nothing to do"),
    ],
    ids=lambda value: re.sub(r"\W", "_", value[:20]),
)
def test_a_file_past_the_limits_or_without_a_study_is_refused(write, text, message):
    with pytest.raises(StudyError, match=message):
        load_study(write("study.yaml", text))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": "two"}, r"settings\.n: Input should be a valid integer"),
        ({"N": 2}, r"settings\.N: Unknown setting 'N'\. Did you mean 'n'"),
    ],
)
def test_the_settings_of_a_discipline_are_those_of_its_constructor(settings, message):
    discipline = {"name": "Sellar1", "settings": settings}
    with pytest.raises(StudyError, match=message):
        load_study({"disciplines": [discipline], "samples": {"doe": "LHS"}})


@pytest.mark.parametrize(
    ("discipline", "doe", "package"),
    [("Analytic", "LHS", "sympy"), ("Sellar1", "OT_Latin", "openturns")],
)
def test_an_unknown_name_tells_of_missing_packages(discipline, doe, package):
    study = {
        "disciplines": [discipline],
        "design_space": "SellarDesignSpace",
        "samples": {"doe": doe},
    }
    with pytest.raises(StudyError, match="Unknown") as error:
        load_study(study)
    assert (package in str(error.value)) == (find_spec(package) is None)
