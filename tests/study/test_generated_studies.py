"""Whatever a study file holds, it gives a valid study or a clear error."""

import json
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gemseo_clustering.study import StudyError, load_study
from gemseo_clustering.study.runner import Study

VALID = {
    "version": 1,
    "disciplines": [
        "Sellar1",
        {"name": "Sellar2", "settings": {"n": 1}},
        "SellarSystem",
    ],
    "design_space": {
        "x_1": {"lower_bound": 0, "upper_bound": 10, "value": 1},
        "x_shared": {"lower_bound": [-10, 0], "upper_bound": 10, "size": 2},
    },
    "samples": {"doe": {"name": "LHS", "settings": {"n_samples": 9}}},
    "clustering": {
        "name": "FCM",
        "settings": {"var_names": ["obj"], "transformer": {"obj": "Scaler"}},
    },
    "surrogates": [
        {
            "name": "LinearRegressor",
            "discipline": "Sellar1",
            "settings": {"output_names": ["y_1"]},
        }
    ],
    "scenario": {
        "formulation": {"name": "MDF", "settings": {"main_mda_name": "MDAJacobi"}},
        "objective_name": "obj",
        "constraints": [{"output_name": "c_1", "constraint_type": "ineq"}],
        "optimizer": "SLSQP",
    },
}

INTERNAL_ERRORS = ("AttributeError", "KeyError", "IndexError", "TypeError", "Recursion")


def list_paths(data, path=()):
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield (*path, key)
            yield from list_paths(data[key], (*path, key))


PATHS = list(list_paths(VALID))
WORDS = st.sampled_from(
    sorted(
        {str(path[-1]) for path in PATHS} | {"IDF", "KMeans", "y_2", "auto", "table"}
    )
)
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-2, 12),
    st.floats(),
    st.text(max_size=4),
    WORDS,
)
VALUES = (
    SCALARS
    | st.lists(SCALARS, max_size=2)
    | st.dictionaries(WORDS, SCALARS, max_size=2)
)

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def edited_studies(draw):
    study = parent = deepcopy(VALID)
    *steps, key = draw(st.sampled_from(PATHS))
    for step in steps:
        parent = parent[step]
    edit = draw(st.sampled_from(["replace", "replace", "remove", "rename"]))
    if edit == "replace":
        parent[key] = draw(VALUES)
    elif edit == "rename" and isinstance(parent, dict):
        parent[draw(WORDS)] = parent.pop(key)
    else:
        del parent[key]
    return json.dumps(study, indent=1).encode()


@st.composite
def damaged_files(draw):
    content = json.dumps(VALID, indent=1).encode()
    start = draw(st.integers(0, len(content)))
    end = start + draw(st.integers(0, 9))
    return content[:start] + draw(st.binary(max_size=4)) + content[end:]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("generated") / "study.yaml"


def find_faults(path, content):
    path.write_bytes(content)
    try:
        assert isinstance(load_study(path), Study)
    except StudyError as error:
        return error.faults
    return None


def test_the_study_that_is_edited_is_valid(path):
    assert find_faults(path, json.dumps(VALID).encode()) is None


@seeded
@given(content=edited_studies() | damaged_files())
def test_a_study_file_is_valid_or_its_faults_are_placed(path, content):
    faults = find_faults(path, content)
    assert faults != []
    for fault in faults or ():
        assert fault.place.startswith(f"{path}, line "), fault
        assert fault.text
        assert not fault.text.startswith(INTERNAL_ERRORS), fault
