import json

import numpy as np
import pandas as pd
import pytest
from gemseo.algos.doe.factory import DOELibraryFactory

from gemseo_clustering.study import StudyError, run_study

SPACE = {
    "load": {"lower_bound": 100, "upper_bound": 200},
    "x": {"lower_bound": [0, 1], "upper_bound": [1, 2]},
    "n": {"lower_bound": 1, "upper_bound": 4, "type": "integer"},
}


@pytest.fixture
def draw(write):
    write(
        "solver.py",
        """
        import numpy as np

        def solver(load=0.0, x=np.zeros(2), n=0):
            y = load
            return y
        """,
    )

    def draw(name, **settings):
        study = {
            "disciplines": [{"name": "solver", "file": "solver.py"}],
            "design_space": SPACE,
            "samples": {"doe": {"name": name, "settings": settings}},
        }
        folder = run_study(write("study.json", json.dumps(study))).folder
        return pd.read_csv(folder / "samples.csv").drop(columns="y")

    return draw


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("150,0.5,1.5,2\n", {}),
        ("# My points, second try\n150,0.5,1.5,2\n", {}),
        ("# Values of load and x\n150,0.5,1.5,2\n", {}),
        ("n,x[1],load,x[0]\n2,1.5,150,0.5\n", {}),
        ("n,x[1],load,x[0]\n2,1.5,150,0.5\n", {"skiprows": 1}),
        ("# n, x[1], load, x[0]\n2,1.5,150,0.5\n# The end\n", {}),
        ("Plan 2\n\nn,x,x,load\n2,0.5,1.5,150\n", {"skiprows": 1}),
        ('\ufeff"N";"X[1]";"Load";"X[0]"\r\n2;1.5;150;0.5\r\n;;;\r\n', {}),
        (",n,x[1],load,x[0]\n0,2,1.5,150,0.5\n", {}),
        ("case,n,x[1],load,x[0],y\nA,2,1.5,150,0.5,\n", {}),
        ("n x[1]  load x[0]\n2 1.5  150 0.5\n", {}),
        ("n|x[1]|load|x[0]\n2|1.5|150|0.5\n", {"delimiter": "|"}),
        ("load;x[0];x[1];n\nkN;m;m;-\n1,5D2;0,5;1,5;2\n", {}),
        ("% Plan\n1.5e2,.5,1.5,2 % Nominal\n", {"comments": "%"}),
        ("0,0,0,0\n150,0.5,1.5,2,\n", {"skiprows": 1}),
    ],
)
def test_a_doe_file_is_read_by_name_if_it_has_names(draw, write, text, settings):
    write("doe.csv", text)
    points = draw("CustomDOE", doe_file="doe.csv", **settings)
    np.testing.assert_allclose(points, [[150, 0.5, 1.5, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.5,150,1.5,2\n", r"point 1, load = 0.5 is outside the bounds \[100, 200\]"),
        ("150,0.5,1.5,2\n150,0.5,1.5,2.5\n", "point 2, n = 2.5 is not an integer"),
        ("150,0.5,1.5,2\n150,,1.5,2\n", r"point 2, x\[0\] = nan is not a number"),
        ("150,0.5,1.5\n", "have 3 values, and the DOE varies 4"),
        ("lode,x[0],x[1],n\n150,0.5,1.5,2\n", "needs one column 'load'"),
        ("a,b,c,d\n150,0.5,1.5,2\n", "needs one column 'load'"),
        ("load,x[0],n\n150,0.5,1.5,2\n", "a column that line 1 does not name"),
        ("load,x[0],x[1],n\n", "no rows"),
    ],
)
def test_a_doe_file_that_does_not_fit_the_design_space_is_refused(
    draw, write, text, message
):
    write("doe.csv", text)
    with pytest.raises(StudyError, match=message):
        draw("CustomDOE", doe_file="doe.csv")


def test_an_algorithm_that_leaves_the_bounds_is_refused(draw):
    if "PYDOE_CCDESIGN" not in DOELibraryFactory().algorithms:
        pytest.skip("pyDOE is not installed.")
    with pytest.raises(StudyError, match=r"outside the bounds.*inscribed"):
        draw("PYDOE_CCDESIGN")
    assert draw("PYDOE_CCDESIGN", face="inscribed").load.between(100, 200).all()


@pytest.mark.parametrize(
    ("name", "n_samples"), [("LHS", 40), ("Sobol", 64), ("DiagonalDOE", 12)]
)
def test_each_integer_value_gets_the_same_share(draw, name, n_samples):
    counts = draw(name, n_samples=n_samples).n.value_counts().to_dict()
    assert counts == dict.fromkeys([1, 2, 3, 4], n_samples // 4)
