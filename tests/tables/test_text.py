import csv
import io

import numpy as np
import pandas as pd
import pytest
from gemseo.datasets.io_dataset import IODataset
from hypothesis import given, settings
from hypothesis import strategies as st

from gemseo_clustering.data.tables import reader
from gemseo_clustering.study import StudyError
from gemseo_clustering.study.config.sections import TableSection
from gemseo_clustering.study.output.csv_file import write_csv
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
        "Trial 3\n\n" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        "Trial 3,\n" + CLEAN,
        "Trial,three\n" + CLEAN,
        "Mach,0.8\nBy: A, B, C and D\n# 2024-01-01\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "sep=:\n" + CLEAN.replace(",", ":"),
        "Flight 3, March\n" + CLEAN.replace(",", " "),
        "Inputs,Outputs\n" + CLEAN,
        "Flight,\n" + CLEAN,
        *(
            CLEAN.replace("y\n", f"y\n{row}\n")
            for row in [
                "s,kg/m^3",
                "seconds,newtons",
                "[s],[furlong]",
                ",°C",
                "-,-",
                "s,1\n===,===",
            ]
        ),
        "durée,y\n1.5D0,-0.2d+02\n 0.225+001 ,4D-3\n\uff17\uff0e0,1.0-001\n",
        'note,durée,y\n"1, 2\n3, 4",1.5,-20\na,2.25,4e-3\nb,7,0.1\n',
        "day,durée,y\n05.01.2024,1.5,-20\n11.02.2024,2.25,4e-3\n7.3.24,7,0.1\n",
        'durée,y,note\n1.5,-20,"a\nb" \n2.25,4e-3,c\n7,0.1,d\n',
        CLEAN.replace(",", " ").replace("\n", "\n\f\n"),
        "   durée      y\n4   1.50    -20\n2   2.25  0.004\n9   7.00    0.1\n",
        "Date,2024-01-01\n,durée,y\n5,1.5,-20\n2,2.25,4e-3\n9,7,0.1\n",
        "durée,y,unused\n1.5,-20,\n2.25,4e-3,\n7,0.1,\n",
        *(
            heading + CLEAN.partition("y")[2].replace(",", " ")
            for heading in [
                'TITLE = "Trial"\nVARIABLES = "durée", "y"\nZONE T="a", I=3, F=POINT',
                "VARIABLES = durée y\nZONE I=3",
                'VARIABLES="durée","y"\nZONE',
                '"Report"\n("durée" "y")',
                "% Model: wing\n% durée   y",
            ]
        ),
    ],
)
def test_a_table_as_users_save_it_reads_as_the_clean_one(read, content):
    assert values(read(content)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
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
        ("x,y\n5,2\n\n3,oops\n", "Line 4, column 'y': 'oops'.*--missing"),
        ("x,y\n5,2\n3,1_2\n", "'1_2' is not a number"),
        ("x;y\n5,5;2\n1.234;3\n", "'1.234' is not a number"),
        ("x,y\n5,2\n3,4\n1,2,3\n", "Line 4 has a cell in a column that line 1"),
        ("x,y\n" + "5,2\n" * 300 + "1,2,3\n", "Line 302 has a cell"),
        ('x,y\n5,2\n"3,4\n6,7\n', "Line 3, column 'x': '\"3'"),
        ("x,y\nabout 5,2\n3,4\n6,7\n", "Line 2, column 'x'"),
        ("x,y\n(5),(2)\n3,4\n6,7\n", "Line 2, column 'x'"),
        ("x,y\nfailed,failed\n3,4\n6,7\n", "Line 2, column 'x'"),
        ("x,y,note\nerror,error,code=1\n3,4,a\n6,7,b\n", "Line 2, column 'x'"),
        ("x,y\n5,2\nx,y\n3,4\n6,7\n", "Line 3, column 'x'"),
        ('n,x\n"a\nb",2\nc,oops\nd,4\ne,5\n', "Line 4, column 'x'"),
        ("Na\n1.5\n2.5\n", "Line 1 could be names or a sample"),
        ("x,y\n5,2,3\n3,4,1\n", "line 1 does not name"),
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
        file.truncate(reader.MAX_BYTES + 1)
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


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("x [m] p (Pa)", ["x [m]", "p (Pa)"]),
        ("%  wing span   mass", ["wing span", "mass"]),
        ('"# of ribs" mass', ["# of ribs", "mass"]),
    ],
)
def test_names_with_spaces_are_told_apart_by_units_or_gaps(read, heading, names):
    assert [*read(f"{heading}\n1.5 -20\n2.25 4\n").variables] == names


def test_a_column_that_is_not_chosen_takes_the_decimal_point_too(read):
    samples = read("x;y;note\n1,5;2,25;a,b\n3;4;1,5\n", columns=["x"])
    assert samples.columns["y"].tolist() == ["2.25", "4"]
    assert samples.columns["note"].tolist() == ["a,b", "1,5"]


@pytest.mark.parametrize("names", [["x", "Cl(a=0)"], ["# cells", "cells"]])
def test_marks_in_names_stay_there(read, names):
    assert [*read(f"input,output\n{','.join(names)}\n1.5,2\n3,4\n").variables] == names


@pytest.mark.parametrize("units", ["# [m] [kg m]", "% (m) (kg m)", "[m] [kg m]"])
def test_units_between_spaces_stay_under_their_names(read, units):
    samples = read(f"# x y\n{units}\n1.5 2\n3 4\n")
    assert samples.summary["units"] == {"x": "m", "y": "kg m"}


@pytest.mark.parametrize("top", ["x y\nmodel = k omega", "x y\n## do not"])
def test_a_line_under_the_header_neither_renames_nor_vanishes(read, top):
    with pytest.raises(StudyError, match=r"Line [12]"):
        read(f"{top}\n1.5 2\n3 4\n")


def test_a_setting_is_not_a_row_of_names(read):
    with pytest.raises(StudyError, match="--skip-rows 4"):
        read('VARIABLES = "x"\n"y"\n"p"\nZONE I=2\n1.5 2 3\n4 5.5 6\n')


@pytest.mark.parametrize(
    "content", ["x,y\n5,2\n3,abc\n6,7\n", "x y\n" + "5 2\n" * 300 + "Done in 12 s\n"]
)
def test_no_advice_would_drop_the_header(read, content):
    with pytest.raises(StudyError, match=r"Line (3|302)\b") as error:
        read(content)
    assert "skip" not in str(error.value)


def test_a_name_with_a_space_may_not_shift_the_others(read):
    rows = "\n1.5 -20\n2.25 4\n"
    with pytest.raises(StudyError, match=r"more words than the 2 columns.*quotes"):
        read("wing span mass" + rows)
    expected = {"wing span": [1.5, 2.25], "mass": [-20, 4]}
    assert values(read('"wing span" mass' + rows)) == expected


XFOIL = """
       XFOIL         Version 6.99

 Calculated polar for: NACA 2412

 1 1 Reynolds number fixed          Mach number fixed

 xtrf =   1.000 (top)        1.000 (bottom)
 Mach =   0.000     Re =     1.000 e 6     Ncrit =   9.000

   alpha    CL        CD       CDp       CM     Top_Xtr  Bot_Xtr
  ------ -------- --------- --------- -------- -------- --------
  -2.000   0.0220   0.00640   0.00120  -0.0540   0.7800   0.3100
   0.000   0.2400   0.00560   0.00080  -0.0520   0.6500   0.6800
   2.500   0.5100   0.00600   0.00130  -0.0500   0.4900   0.9900
"""


def test_an_xfoil_polar_is_read_and_the_summary_says_what_was_skipped(read):
    samples = read(XFOIL)
    assert [*samples.variables] == XFOIL.splitlines()[10].split()
    assert values(samples)["alpha"] == [-2, 0, 2.5]
    lines = [int(note.split()[1]) for note in samples.summary["skipped"]]
    assert lines == [2, 4, 6, 8, 9, 12]


@pytest.mark.parametrize(
    "content",
    [
        "name,span,ratio,mass\n,m,-,kg\na,1.5,3,4\nb,2.5,7,6\n",
        "Title\nspan;ratio;mass\n[m];[-];(kg)\n1,5;3;4\n2,5;7;6\n",
        "  span  ratio  mass\n     m           kg\n   1.5      3     4\n",
    ],
)
def test_units_are_kept_by_column(read, content):
    samples = read(content)
    assert samples.summary["units"] == {"span": "m", "mass": "kg"}
    assert values(samples)["span"][0] == 1.5


def test_names_that_are_also_units_stay_names(read):
    assert [*read("Author,Bob\nL,h,m\n1.5,2,3\n4,5,6\n").variables] == ["L", "h", "m"]


@pytest.mark.parametrize("groups", ["Wing,,Tail,", "Wing,Wing,Tail,Tail"])
def test_the_upper_row_of_a_header_tells_equal_names_apart(read, groups):
    samples = read(f"{groups}\nmass,span,mass,arm\n5,2,3,4\n7,6,5,1\n")
    assert [*samples.variables] == ["Wing mass", "span", "Tail mass", "arm"]


def test_a_title_wider_than_the_table_names_no_column(read):
    samples = read("Third trial of March\nx y\n1.5 2\n3 4\n")
    assert [*samples.columns] == ["x", "y"]
    assert samples.summary["skipped"] == ["line 1 ('Third trial of March')"]


def test_gemseo_header_may_have_merged_cells(read):
    header = "GROUP,inputs,,outputs,\nVARIABLE,x,,f,\nCOMPONENT,0,1,0,\n"
    samples = read(header + "0,5,2,3,\n1,4,7,6,\n")
    assert values(samples) == {"x": [5, 2, 4, 7], "f": [3, 6]}


def test_skip_rows_places_the_header(read):
    content = "Title\nx,y\nlength,weight\n5,2\n3,4\n"
    assert [*read(content, skip_rows=2).variables] == ["length", "weight"]
    with pytest.raises(StudyError, match="Line 3, column 'x'"):
        read(content, skip_rows=1)


@pytest.mark.parametrize("title", ["", "Third trial\n"])
@pytest.mark.parametrize("first", ["1.5,2,7", "1.5,,", "0,0,0"])
def test_numbers_without_a_header_are_all_samples(read, title, first):
    samples = read(f"{title}{first}\n3.5,4,1\n6,5.5,2\n8,1,9\n")
    assert values(samples)["x_2"][1:] == [1, 2, 9]


@pytest.mark.parametrize("first", ["0,1,2", "2019,2020,2024", "50,20,5", "0.1,0.2,0.3"])
def test_numbers_that_could_be_names_are_not_guessed(read, first):
    with pytest.raises(StudyError, match=r"--no-header.*--header"):
        read(f"{first}\n3.5,4,1\n6,5.5,2\n")


@pytest.mark.parametrize(
    "marker", ["#DIV/0!", "#N/A", "#NAME?", "-nan(ind)", "-1.#IND00", "*******", "NaN"]
)
def test_the_usual_markers_are_missing_cells(read, marker):
    samples = read(f"x,y\n5,{marker}\n3,4\n7,1\n")
    np.testing.assert_array_equal(values(samples)["y"], [np.nan, 4, 1])


def test_the_user_names_other_markers(read):
    content = "x,y\nfail,fail\n3,-999.0\n7,-9.99e2\n5,2\n" + "4,1\n" * 3
    assert sorted(read(content, missing=[-999, "fail"]).errors) == [0, 1, 2]


@pytest.mark.parametrize("separator", [",", " "])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize("quotes", [('"', '"'), ('"big', "5"), ('5"', '6"')])
@pytest.mark.parametrize("distance", [1, 300])
def test_lone_quotes_swallow_no_row(read, separator, position, quotes, distance):
    notes = ["note", *["ok"] * 400]
    notes[20], notes[20 + distance] = quotes
    rows = [["x", "y"], *([f"{n}.5", f"{n % 7}"] for n in range(400))]
    for row, note in zip(rows, notes, strict=True):
        row.insert(position, note)
    samples = read("\n".join(map(separator.join, rows)))
    assert values(samples)["x"] == [n + 0.5 for n in range(400)]
    assert samples.columns["note"].tolist() == notes[1:]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.text('ab ,;"\n', max_size=8), st.floats(allow_infinity=False)),
        min_size=1,
        max_size=6,
    )
)
def test_written_tables_are_read_back_exactly(tmp_path_factory, rows):
    notes = [f"a{note}b" for note, _ in rows] + ["c"] * 7
    numbers = [number for _, number in rows] + [0.1] * 7
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_csv(path, {"note": np.array(notes, dtype=object), "x": np.array(numbers)})
    table = reader.Table(TableSection(file=path, separator=","))
    assert table.columns["note"].tolist() == notes
    np.testing.assert_array_equal(table.columns["x"], numbers)


@pytest.mark.parametrize("gap", range(3))
@pytest.mark.parametrize("layout", ["{:>8}{:>8}{:>8}", "{:8}{:8}{:8}", "{} {} {}"])
def test_a_missing_cell_between_spaces_shifts_no_other(read, layout, gap):
    rows = [[1.5, -20.25, 3], [400, 5, 6.125], [7.5, 8, 9], [2, 3, 4]]
    rows[1][gap] = ""
    samples = read("\n".join(layout.format(*row) for row in [["x", "y", "z"], *rows]))
    rows[1][gap] = np.nan
    np.testing.assert_array_equal(np.hstack([*samples.variables.values()]), rows)


@pytest.mark.parametrize("gap", [" ", "  "])
def test_a_short_row_that_shows_no_gap_is_set_aside(read, gap):
    samples = read("xxx yyy zzz\n1.5 2.5 3.5\n4.5 6.5\n7.5 8.5 9.5\n".replace(" ", gap))
    assert np.isnan([column[1] for column in samples.columns.values()]).all()
    assert samples.summary["skipped"][0].startswith("line 3 ")


def test_a_column_that_is_long_empty_between_spaces_shifts_no_other(read):
    full, short = "  1.5  2.5  3.5\n", "  4.5       6.5\n"
    samples = read("    x    y    z\n" + 30 * full + 40 * short, columns=["z"])
    assert values(samples)["z"] == [3.5] * 30 + [6.5] * 40
    with pytest.raises(StudyError, match="more words than the 2 columns"):
        read("    x    y    z\n" + 300 * short + 400 * full)


def test_a_remark_may_be_left_out_between_spaces(read):
    samples = read("x y remark\n5 2\n3 4 late\n7 1\n")
    assert values(samples) == {"x": [5, 3, 7], "y": [2, 4, 1]}


def test_labels_and_long_integers_keep_their_digits(read):
    samples = read(
        "id,part,time\n007,1D2,1700000000123456789\n008,A7,1700000000123456791\n"
    )
    assert [column.tolist() for column in samples.columns.values()] == [
        ["007", "008"],
        ["1D2", "A7"],
        [1700000000123456789, 1700000000123456791],
    ]


@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize("distance", [1, 300])
def test_rows_between_two_quotes_are_read_as_the_user_says(read, position, distance):
    notes = ["note", *["ok"] * 400]
    notes[20], notes[20 + distance] = '"big', '5"'
    rows = [["x", "y"], *([f"{n}.5", f"{n % 7}"] for n in range(400))]
    for row, note in zip(rows, notes, strict=True):
        row.insert(position, note)
    content = "\n".join(map(",".join, rows))
    with pytest.raises(StudyError, match=f"Lines 21 to {21 + distance} .*multiline"):
        read(content)
    assert read(content, multiline=False).columns["note"].tolist() == notes[1:]
    assert len(read(content, multiline=True)) == 400 - distance


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("position", [0, 1, 2])
@pytest.mark.parametrize(
    "note", ["tried\n1,2,a\n3,4,b\nin vain", "1,2,3,4\n5,6,7,8", "\nlate\n", "a\n\nb"]
)
def test_a_quoted_cell_keeps_lines_that_look_like_rows(read, note, position, quoting):
    notes = ["note", "a", note, "b"]
    rows = [["durée", "y"], *map(list, zip(*EXPECTED.values(), strict=True))]
    for row, text in zip(rows, notes, strict=True):
        row.insert(position, text)
    csv.writer(file := io.StringIO(), quoting=quoting).writerows(rows)
    samples = read(file.getvalue())
    assert values(samples) == EXPECTED
    assert samples.columns["note"].tolist() == notes[1:]


def test_cells_far_down_are_read_as_those_at_the_top(read):
    rows = [f"{n % 9},{n}.25,{n % 7}" for n in range(2, 12_000)]
    rows[9_000], rows[11_000] = "3,1.0D+03,#N/A", "4,,5"
    samples = read("\n".join(["a,b,c", *rows]))
    assert sorted(samples.errors) == [9_000, 11_000]
    assert values(samples)["b"][8_999:9_002] == [9001.25, 1000, 9003.25]
    assert samples.columns["a"].dtype == np.int64
    with pytest.raises(StudyError, match="Line 12000, column 'c': 'oops'"):
        read("\n".join(["a,b,c", *rows, "1,2,oops"]))


def test_a_column_of_codes_that_starts_with_numbers_keeps_its_text(read):
    grades = ["1.40"] * 250 + ["oak"] * 3000
    samples = read("x,grade\n" + "".join(f"2.5,{grade}\n" for grade in grades))
    assert samples.columns["grade"].tolist() == grades


def test_the_numbers_of_a_table_are_held_once(read):
    samples = read("name,x[0],x[1],f\na,1.5,2.5,3.5\nb,4.5,5.5,6.5\n")
    dataset = samples.to_dataset({"x": "inputs", "f": "outputs"}, np.arange(2))
    assert np.shares_memory(dataset.to_numpy(), samples.columns["x[1]"])
    swapped = samples.to_dataset({"f": "outputs", "x": "inputs"}, np.array([1, 0]))
    assert swapped.to_numpy().tolist() == [[6.5, 4.5, 5.5], [3.5, 1.5, 2.5]]


def test_a_chosen_word_is_found_in_another_letter_case(read):
    samples = read(
        "DURÉE,y\n[s],[m]\n1.5,-20\n2.25,4e-3\n7,0.1\n", columns=["durée", "y"]
    )
    assert values(samples) == EXPECTED


@pytest.mark.parametrize(("header", "name"), [("T,y", "t"), ("Mach,MACH", "mach")])
def test_a_symbol_or_one_of_two_spellings_is_not_guessed(read, header, name):
    with pytest.raises(StudyError, match="Did you mean"):
        read(f"{header}\n1.5,2\n3,4.5\n", columns=[name])
