import pytest

from gemseo_clustering.study import StudyError, run_study

SAMPLING = """
    disciplines: [IshigamiDiscipline]
    design_space: {x1: {lower_bound: 0, upper_bound: 1}}
    samples:
      doe: {name: LHS, settings: {n_samples: 6}}
"""


@pytest.fixture
def study(write):
    return write("study.yaml", SAMPLING)


def read_files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_each_run_gets_a_new_folder_by_default(study):
    names = [run_study(study).folder.name for _ in range(3)]
    assert names == ["study_results", "study_results_2", "study_results_3"]


def test_paths_are_relative_to_the_study_file(write, tmp_path, monkeypatch):
    write("project/data/table.csv", "x\n4\n")
    write("project/study.yaml", "samples: {table: data/table.csv}\noutput: out/a")
    monkeypatch.chdir(tmp_path)
    assert run_study("project/study.yaml").folder == tmp_path / "project/out/a"
    assert run_study("project/study.yaml", "b").folder == tmp_path / "b"
    results = run_study({"samples": {"table": "project/data/table.csv"}})
    assert results.folder == tmp_path / "study_results"


def test_earlier_results_are_kept_unless_the_user_asks(study, tmp_path):
    before = read_files(run_study(study, tmp_path / "out").folder)
    with pytest.raises(StudyError, match="--overwrite"):
        run_study(study, tmp_path / "out")
    assert read_files(tmp_path / "out") == before


def test_overwriting_replaces_all_the_results_and_nothing_else(study, write, tmp_path):
    run_study(study, tmp_path / "out")
    write("out/notes.txt", "mine")
    table = write("table.csv", "x\n4\n")
    run_study({"samples": {"table": table}}, tmp_path / "out", overwrite=True)
    assert set(read_files(tmp_path / "out")) == {
        "notes.txt",
        "report.html",
        "summary.json",
    }


@pytest.mark.parametrize("name", ["summary.json", "samples.csv"])
def test_a_file_of_the_user_is_never_replaced(study, write, tmp_path, name):
    write(f"out/{name}", "mine")
    with pytest.raises(StudyError, match="not the result of a study"):
        run_study(study, tmp_path / "out", overwrite=True)
    assert read_files(tmp_path / "out") == {name: b"mine"}


def test_the_table_that_a_study_reads_is_never_replaced(study):
    folder = run_study(study).folder
    with pytest.raises(StudyError, match="which the study reads"):
        run_study(
            {"samples": {"table": folder / "samples.csv"}}, folder, overwrite=True
        )


def test_a_failed_run_leaves_the_earlier_results_as_they_were(study, write):
    folder = run_study(study).folder
    before = read_files(folder)
    write(
        "study.yaml", SAMPLING.replace("6", "3") + "    surrogates: [LinearRegressor]"
    )
    with pytest.raises(StudyError, match="needs 5 samples"):
        run_study(study, overwrite=True)
    assert read_files(folder) == before


def test_a_failure_while_writing_leaves_nothing(write, tmp_path):
    table = write("table.csv", "x,y\n4,5\n3,\n2,1\n")
    # A lone surrogate cannot be written as UTF-8.
    with pytest.raises(StudyError):
        run_study({"title": "\ud800", "samples": {"table": table}}, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [table]
