import os
from pathlib import Path

import pytest

from gemseo_clustering.study import StudyError, run_study
from gemseo_clustering.study.output import results as results_module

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


def test_a_results_folder_has_the_usual_permissions(study, tmp_path):
    folder = run_study(study).folder
    (tmp_path / "usual").mkdir()
    assert folder.stat().st_mode == (tmp_path / "usual").stat().st_mode
    assert (folder / "samples.csv").stat().st_mode == study.stat().st_mode


@pytest.mark.parametrize("output", ["", "new", "existing"])
def test_two_runs_that_chose_one_folder_both_finish(
    study, tmp_path, monkeypatch, output
):
    (tmp_path / "existing").mkdir()
    output = output and tmp_path / output
    publish, others = results_module.publish, []

    def publish_after_another_run(*arguments):
        monkeypatch.undo()
        table = {"samples": {"table": study.with_name("table.csv")}}
        others.append(run_study(table, output or tmp_path / "study_results"))
        return publish(*arguments)

    study.with_name("table.csv").write_text("x\n4\n")
    monkeypatch.setattr(results_module, "publish", publish_after_another_run)
    results = run_study(study, output)
    assert results.folder == Path(f"{others[0].folder}_2")
    for run in (results, *others):
        assert set(read_files(run.folder)) == set(run.summary["files"])


@pytest.mark.parametrize("n_moves", range(6))
def test_overwriting_that_fails_half_way_loses_neither_results(
    study, write, monkeypatch, n_moves
):
    folder = run_study(study).folder
    before = read_files(folder)
    write("study.yaml", SAMPLING.replace("6", "7"))
    replace, moves = os.replace, []

    def replace_until_the_disk_fails(source, target):
        moves.append(source)
        if len(moves) == n_moves + 1:
            raise OSError("Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_until_the_disk_fails)
    with pytest.raises(StudyError, match=r"they are in .*study_results_2"):
        run_study(study, overwrite=True)
    assert read_files(folder) == before
    new = read_files(Path(f"{folder}_2"))
    assert new.keys() == before.keys()
    assert new["samples.csv"].count(b"\n") == 8
