import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset

from gemseo_clustering.data.tables import cells
from gemseo_clustering.study import StudyError
from gemseo_clustering.study.config.sections import TableSection
from gemseo_clustering.study.steps.sampling import TableSource

CLEAN = "durée,y\n1.5,-20\n2.25,4e-3\n7,0.1\n"
EXPECTED = {"durée": [1.5, 2.25, 7], "y": [-20, 0.004, 0.1]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return TableSource(TableSection(file=path, **options)).collect()

    return read


def values(samples):
    return {name: v.ravel().tolist() for name, v in samples.variables.items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace("-20", "\u221220"),
        "\n" + CLEAN.replace("\n", "\n\n,\n \t \n"),
        '"durée","y"\n"1.5","-20"\n"2.25","4e-3"\n"7","0.1"',
        ",durée,y\n5,1.5,-20\n2,2.25,4e-3\n9,7,0.1\n",
        "Unnamed: 0,durée,y\n0,1.5,-20\n1,2.25,4e-3\n2,7,0.1\n",
        "durée,Run ID,y\n1.5,1,-20\n2.25,2,4e-3\n7,3,0.1\n",
        'note,durée,y\n"a;b, c",1.5,-20\n"two\nlines;",2.25,4e-3\nNA;,7,0.1\n',
        "durée,y,unused\n1.5,-20,\n2.25,4e-3,\n7,0.1,\n",
    ],
)
def test_a_table_as_users_save_it_reads_as_the_clean_one(read, content):
    assert values(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        ("Trial 3\n\n" + CLEAN, "--skip-rows 2", {"skip_rows": 2}),
        ("Trial 3,\n" + CLEAN, "--skip-rows 1", {"skip_rows": 1}),
        ("Trial,three\n" + CLEAN, "--skip-rows 1", {"skip_rows": 1}),
        (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (
            'durée,y\n"1,5",-20\n"2,25",4e-3\n7,"0,1"\n',
            "--decimal ','",
            {"decimal": ","},
        ),
        (
            "durée;y\n1,500;-20\n2,250;4e-3\n7;1e-1\n",
            "--decimal ','",
            {"decimal": ","},
        ),
        (
            "n,durée,y\n1,1.5,-20\n2,2.25,4e-3\n3,7,0.1\n",
            "counts the rows.*--columns",
            {"columns": ["durée", "y"]},
        ),
        (
            "durée,y,z\n1.5,-20,3 kg\n2.25,4e-3,4 kg\n7,0.1,5 kg\n",
            "Line 2, column 'z'.*--columns",
            {"columns": ["durée", "y"]},
        ),
        (
            "durée,y,z\n1.5,-20,\n2.25,4e-3,8\n7,0.1,\n",
            "Most cells of the column 'z'.*--columns",
            {"columns": ["durée", "y"]},
        ),
    ],
)
def test_a_doubtful_table_names_the_option_that_reads_it(
    read, content, message, options
):
    with pytest.raises(StudyError, match=message):
        read(content)
    assert values(read(content, **options)) == EXPECTED


@pytest.mark.parametrize("first_row", ["1.5,2,a", "1.5,NA,a", "2,2,a", "1.5,,a"])
def test_a_table_without_header_loses_no_row(read, first_row):
    content = f"{first_row}\n3,4,b\n6,5,c\n"
    with pytest.raises(StudyError, match="--no-header"):
        read(content)
    assert values(read(content, header=False))["x_0"][1:] == [3, 6]


def test_numbers_are_names_when_the_user_says_so(read):
    assert values(read("0,1\n3,4\n6,5\n", header=True)) == {"0": [3, 6], "1": [4, 5]}


def test_one_column_of_decimal_commas_is_not_two_columns(read):
    with pytest.raises(StudyError, match="--separator ';'"):
        read("x\n1,5\n2,25\n")
    assert values(read("x\n1,5\n2,25\n", separator=";")) == {"x": [1.5, 2.25]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,y\na,b\n", "No column holds numbers"),
        ("x,x\n5,2\n", "2 columns 'x'"),
        ("x,y\n5,2\n\n3,#DIV/0!\n", "Line 4, column 'y': '#DIV/0!'"),
        ("x,y\n5,2\n3,1_2\n", "'1_2' is not a number"),
        ("x;y\n5,5;2\n1.234;3\n", "'1.234' is not a number"),
        ("x,y\n5,2\n3,4\n1,2,3\n", "Line 4 has 3 cells"),
        ("x,y\n" + "5,2\n" * 300 + "1,2,3\n", "line 302"),
        ('x,y\n5,2\n"3,4\n6,7\n', "stray quote"),
        ("n,x\n" + "a,2\n" * 6 + "Total,12\n", "Line 8 is the total"),
        (",".join("x" * 10_001), "at most 10,000 columns"),
    ],
    ids=lambda value: value[:25],
)
def test_a_broken_table_is_refused_with_the_cause(read, content, message):
    with pytest.raises(StudyError, match=message):
        read(content)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(StudyError, match="at most 1,000,000,000 bytes"):
        TableSource(TableSection(file=tmp_path / "huge.csv"))


def test_missing_cells_keep_their_rows(read):
    samples = read("x,y\n5,2\n3,\n4,n/a\n7,1\n8,3\n9,4\n2\n")
    assert len(samples) == 7
    assert samples.find_complete_rows(["x", "y"]).tolist() == [0, 3, 4, 5]
    assert sorted(samples.errors) == [1, 2, 6]


def test_numbers_are_read_to_the_last_digit(read):
    numbers = np.random.default_rng(0).normal(size=200)
    content = pd.DataFrame({"x": numbers}).to_csv(index=False)
    assert values(read(content))["x"] == numbers.tolist()


@pytest.mark.parametrize("index", [True, False])
def test_gemseo_header_gives_variables_and_groups(tmp_path, index):
    x, f = np.array([[0.0, 0], [3, 4], [5, 6]]), np.array([[0.0], [8], [9]])
    dataset = IODataset()
    dataset.add_input_variable("x", x)
    dataset.add_output_variable("f", f)
    dataset.to_csv(tmp_path / "dataset.csv", index=index)

    table = TableSource(TableSection(file=tmp_path / "dataset.csv"))
    assert table.groups == {"x": "inputs", "f": "outputs"}
    np.testing.assert_array_equal(table.collect().variables["x"], x)
    np.testing.assert_array_equal(table.collect().variables["f"], f)


def test_columns_are_chosen_by_variable_or_by_component(read):
    content = "x[0],x[1],f\n5,2,3\n4,5,6\n"
    assert values(read(content, columns=["x"])) == {"x": [5, 2, 4, 5]}
    assert values(read(content, columns=["f", "x[1]"])) == {"f": [3, 6], "x[1]": [2, 5]}
    with pytest.raises(StudyError, match="Did you mean 'f'"):
        read(content, columns=["F"])


def test_the_header_of_numpy_savetxt_names_the_right_columns(read, tmp_path):
    path = tmp_path / "saved.txt"
    rows = np.transpose(list(EXPECTED.values()))
    np.savetxt(path, rows, header="durée y", encoding="utf-8")
    assert values(read(path.read_bytes())) == EXPECTED


def test_a_name_with_a_space_may_not_shift_the_others(read):
    rows = "\n1.5 -20\n2.25 4\n"
    with pytest.raises(StudyError, match=r"3 words for 2 columns.*quotes"):
        read("wing span mass" + rows)
    expected = {"wing span": [1.5, 2.25], "mass": [-20, 4]}
    assert values(read('"wing span" mass' + rows)) == expected
