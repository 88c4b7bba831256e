import numpy as np
import polars as pl
import pytest
from gemseo import create_design_space, create_scenario
from gemseo.algos.database import Database
from gemseo.disciplines.auto_py import AutoPyDiscipline
from openpyxl import Workbook

from gemseo_clustering.data.tables.options import TableError, TableOptions
from gemseo_clustering.data.tables.reader import Table
from gemseo_clustering.study import StudyError
from gemseo_clustering.study.config.document import Document
from gemseo_clustering.study.simulation.design_space_file import read_design_space

POINTS = np.array([[0.1, 0.25, 1], [1 / 3, 0.5, 2], [0.7, 0.125, 3]])


def read(path, **options):
    return Table(TableOptions(file=path, **options))


@pytest.fixture
def workbook(tmp_path):
    book = Workbook()
    book.active.append(["Revision", 3])
    sheet = book.create_sheet("Runs")
    rows = [["Wind tunnel"], [], ["material", "span", "mass"], [None, "m", "kg"]]
    for row in [*rows, ["steel", 0.1, 12], [7075, 1e-20, "#DIV/0!"], ["oak", 2, " 5"]]:
        sheet.append([None, *row])
    book["Runs"].append([None, "ash", 3.5, 4])
    other = book.create_sheet("2024")
    for row in [["x"], [5], [3]]:
        other.append(row)
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_the_first_sheet_of_numbers_is_read_like_a_text_table(workbook):
    table = read(workbook, columns=["span", "mass"])
    assert table.variables["span"].ravel().tolist() == [0.1, 1e-20, 2, 3.5]
    np.testing.assert_array_equal(table.columns["mass"], [12, np.nan, 5, 4])
    assert table.columns["material"].tolist() == ["steel", "7075", "oak", "ash"]
    assert table.units == {"span": "m", "mass": "kg"}
    assert table.skipped == ["line 1 ('Wind tunnel')", "sheet 'Sheet'", "sheet '2024'"]


def test_a_sheet_is_chosen_by_name(workbook):
    assert read(workbook, sheet=2024).columns["x"].tolist() == [5, 3]
    with pytest.raises(TableError, match="Did you mean 'Runs'"):
        read(workbook, sheet="run")


def test_parquet_keeps_numbers_text_and_components(tmp_path):
    frame = pl.DataFrame(
        {
            "material": pl.Series(["oak", None, "ash"], dtype=pl.Categorical),
            "x": POINTS[:, :2].tolist(),
            "n": [5, None, -999],
            "m": [5, 3, -999],
            "__index_level_0__": [4, 9, 2],
        }
    )
    frame.write_parquet(tmp_path / "runs[1].parquet")
    table = read(tmp_path / "runs[1].parquet")
    np.testing.assert_array_equal(table.variables["x"], POINTS[:, :2])
    np.testing.assert_array_equal(table.columns["n"], [5, np.nan, -999])
    assert table.columns["material"].tolist() == ["oak", "", "ash"]
    assert [*table.variables] == ["x", "n", "m"]
    table = read(tmp_path / "runs[1].parquet", columns=["m"], missing=["-999"])
    np.testing.assert_array_equal(table.columns["m"], [5, 3, np.nan])


def solve(x=np.zeros(2), n=np.zeros(1)):  # noqa: B008
    f = n * x.sum()
    g = 2 * x
    return f, g


@pytest.mark.parametrize("name", ["problem.h5", "cache.h5"])
def test_gemseo_files_give_inputs_and_outputs(tmp_path, name):
    discipline = AutoPyDiscipline(solve, use_arrays=True)
    discipline.set_cache("HDF5Cache", hdf_file_path=str(tmp_path / "cache.h5"))
    space = create_design_space()
    space.add_variable("x", 2, lower_bound=0, upper_bound=1)
    space.add_variable("n", lower_bound=0, upper_bound=5)
    scenario = create_scenario(
        discipline, "f", space, scenario_type="DOE", formulation_name="DisciplinaryOpt"
    )
    scenario.add_observable("g")
    scenario.execute(algo_name="CustomDOE", samples=POINTS)
    scenario.save_optimization_history(tmp_path / "problem.h5")

    table = read(tmp_path / name)
    assert table.groups == {
        "x": "inputs",
        "n": "inputs",
        "f": "outputs",
        "g": "outputs",
    }
    x, n, f, g = (table.variables[name] for name in "xnfg")
    np.testing.assert_allclose(np.hstack([x, n]), POINTS, rtol=1e-15)
    np.testing.assert_array_equal(f, n * x.sum(axis=1, keepdims=True))
    np.testing.assert_array_equal(g, 2 * x)


def test_a_database_in_a_node_keeps_failed_points_and_no_gradient(tmp_path):
    database = Database()
    database.store(POINTS[0], {"f": 1.5, "@f": np.ones(3)})
    database.store(POINTS[1], {})
    database.store(POINTS[2], {"f": 2.5})
    for node in ("a", "runs/b"):
        database.to_hdf(tmp_path / "runs.h5", append=True, hdf_node_path=node)
        database = Database.from_hdf(tmp_path / "runs.h5", hdf_node_path=node)
    assert read(tmp_path / "runs.h5").skipped == ["node 'runs/b'"]
    table = read(tmp_path / "runs.h5", sheet="runs/b")
    inputs, outputs = table.variables.values()
    np.testing.assert_array_equal(inputs, POINTS)
    np.testing.assert_array_equal(outputs.ravel(), [1.5, np.nan, 2.5])


@pytest.mark.parametrize(
    ("start", "message"),
    [(b"PK\3\4", "workbook"), (b"PAR1\x15", "Parquet"), (b"\x89HDF", "HDF5")],
)
def test_a_damaged_file_is_refused_with_its_format(tmp_path, start, message):
    (tmp_path / "table").write_bytes(start + bytes(100))
    with pytest.raises(TableError, match=f"cannot be read as.* {message}"):
        read(tmp_path / "table")


SPACE = """name,lower_bound,value,upper_bound,type
x,-1.5,0.1,2,float
x,-inf,0.25,inf,float
n,1,None,9,integer
"""


@pytest.mark.parametrize(
    "content",
    [
        SPACE,
        SPACE.replace(",", ", "),
        SPACE.replace(",", " \t").replace("\nn", " # Metres\n# Blades\nn"),
        "\ufeff" + SPACE.replace(",", ";").replace(".", ",").replace("None", ""),
        "Wing,,,,\n" + SPACE.replace("lower_bound", "Lower bound"),
    ],
)
def test_a_design_space_file_is_read_however_it_was_saved(tmp_path, content):
    (tmp_path / "space.csv").write_text(content, encoding="utf-8")
    expected = create_design_space()
    bounds = np.array([-1.5, -np.inf]), np.array([2, np.inf])
    expected.add_variable("x", 2, "float", *bounds, np.array([0.1, 0.25]))
    expected.add_variable("n", 1, "integer", 1, 9)
    assert read_design_space(tmp_path / "space.csv") == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("upper_bound", "max", "no column 'upper_bound'"),
        ("type", "size", "Replace the column 'size' by one row for each component"),
        (",9,", ",nine,", "Line 4, column 'upper_bound': 'nine'"),
        ("integer", "whole", "line 4: type: Input should be 'float' or 'integer'$"),
        (",9,", ",0,", "line 4: The upper bounds must be greater"),
        (",9,", ",,", "line 4: A variable needs a name and two bounds"),
        ("integer\n", "integer\nx,0,1,2,float\n", "line 5: .*'x'"),
    ],
)
def test_a_wrong_design_space_file_names_the_cause(tmp_path, old, new, message):
    (tmp_path / "space.csv").write_text(SPACE.replace(old, new))
    with pytest.raises(StudyError, match=message):
        read_design_space(tmp_path / "space.csv")


def test_study_files_have_the_types_of_yaml_1_2(tmp_path):
    path = tmp_path / "study.yaml"
    path.write_text("[.5e3, -.5E3, 1e3, '.5e3', 2024-01-01, 2024-13-45, =, no, 010]")
    expected = [500, -500, 1000, ".5e3", "2024-01-01", "2024-13-45", "=", "no", 10]
    assert Document(path).read() == expected
