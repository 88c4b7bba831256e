import json
import re
import runpy
import shutil
from pathlib import Path

import fastjsonschema
import numpy as np
import pandas as pd
import pytest
from gemseo.problems.mdo.sobieski.core.problem import SobieskiProblem
from sklearn.metrics import adjusted_rand_score

from gemseo_clustering.study import run_study
from gemseo_clustering.study.config.document import Document

STUDIES = Path(__file__).parents[2] / "doc/examples/studies"
STORED = Path(__file__).parent / "stored"


@pytest.fixture
def studies(tmp_path):
    ignore = shutil.ignore_patterns("*_results*", "gemseo_samples", "runs")
    return shutil.copytree(STUDIES, tmp_path / "studies", ignore=ignore)


def test_the_table_study_finds_the_flight_phases(studies):
    folder = run_study(studies / "flights.yaml").folder
    labels = pd.read_csv(folder / "labels.csv").query("not outlier")
    assert len(labels) > 280
    assert adjusted_rand_score(labels.phase, labels.cluster) == 1


@pytest.mark.usefixtures("real_workers")
def test_the_airfoil_study_finds_the_regimes_and_the_bad_runs(studies, command):
    status, printed = command("run", studies / "airfoil.yaml")
    assert status == 0
    labels = pd.read_csv(studies / "airfoil_results/labels.csv")
    is_stalled = labels.incidence > 13 - 5 * labels.mach
    has_shock = labels.mach > 0.72 - 0.01 * labels.incidence
    assert labels.cluster.isna().equals(is_stalled & (labels.mach > 0.78))
    assert labels.cluster.count() >= 100_000

    regimes = has_shock.astype(int).mask(is_stalled, 2)
    kept = labels.outlier.eq(False)
    assert adjusted_rand_score(regimes[kept], labels.cluster[kept]) > 0.99
    assert f"Outliers: {labels.outlier.eq(True).sum():,}." in printed

    report = (studies / "airfoil_results/report.html").read_text()
    assert "diverged in the buffet" in report
    assert set(re.findall(r'(?:src|href)="(\w*)', report)) == {"data"}


@pytest.mark.usefixtures("real_workers")
def test_the_column_study_runs_its_executable_in_separate_folders(studies):
    folder = run_study(studies / "column.yaml").folder
    samples = pd.read_csv(folder / "samples.csv")
    mass = 7.85e-6 * 3000 * 2 * np.pi * samples.radius * samples.thickness
    is_too_thin = samples.radius / samples.thickness > 45
    np.testing.assert_allclose(samples.mass, mass.mask(is_too_thin))
    assert len(list((studies / "column/runs").iterdir())) == len(samples)

    failures = pd.read_csv(folder / "failures.csv")
    assert len(failures) == is_too_thin.sum() > 0
    for radius, reason in zip(failures.radius, failures.reason, strict=True):
        run_folder = re.search(r"Run folder: (.*) \| Output: MESH ERROR", reason)[1]
        deck = Path(run_folder, "deck.txt").read_text()
        assert float(deck.split()[2]) == pytest.approx(radius)


@pytest.mark.usefixtures("real_workers")
def test_the_sobieski_study_is_as_good_as_the_direct_optimum(studies):
    direct = Document(studies / "sobieski.yaml").read()
    del direct["samples"], direct["surrogates"]
    best = run_study(direct, studies / "direct").summary["scenario"]["objective"]
    assert best == pytest.approx(SobieskiProblem().optimum_range[0], rel=1e-3)

    summary = run_study(studies / "sobieski.yaml").summary
    scenario = summary["scenario"]
    assert scenario["status"] == "verified"
    assert scenario["objective"] == pytest.approx(best, rel=0.002)
    # Each simulation runs the structure about 14 times, after the 50 of the DOE.
    assert scenario["refinement"]["converged"]
    assert scenario["refinement"]["n_simulations"] <= 14


def test_the_panel_study_gives_a_design_that_the_solver_confirms(studies, monkeypatch):
    monkeypatch.chdir(studies)
    study = Document(studies / "stiffened_panel.yaml").read()
    study["scenario"]["refinement"] = {"max_simulations": 8}
    results = run_study(study)
    scenario = results.summary["scenario"]
    design = {name: value for name, (value,) in scenario["design"].items()}
    mass, stress, buckling = runpy.run_path("stiffened_panel.py")["panel"](**design)
    assert (scenario["status"], scenario["objective"]) == ("verified", mass)
    assert max(stress / 380, buckling) <= 1.0001
    samples = pd.read_csv(results.folder / "samples.csv")
    assert mass < samples.query("stress <= 380 and buckling <= 1").mass.min()


def test_a_study_file_of_version_1_still_runs(tmp_path):
    """The stored files stand for those of users: they must never be edited."""
    folder = shutil.copytree(STORED, tmp_path / "stored")
    summary = run_study(folder / "version_1.yaml").summary
    assert (folder / "results/report.html").is_file()
    centroids = [
        cluster["centroid"]["load"] for cluster in summary["clustering"]["clusters"]
    ]
    assert sorted(centroids) == pytest.approx([2, 12], abs=0.01)
    assert summary["scenario"]["design"]["x"] == pytest.approx([1, 0.5], abs=1e-3)
    assert summary["scenario"]["true"]["objective"] == pytest.approx(2.25, abs=1e-3)


def test_the_schema_accepts_the_studies_and_knows_the_settings(command):
    status, printed = command("schema")
    assert status == 0
    schema = json.loads(printed, parse_constant=pytest.fail)
    validate = fastjsonschema.compile(schema, use_default=False, use_formats=False)
    for path in [*STUDIES.glob("*.yaml"), *STORED.glob("*.yaml")]:
        validate(Document(path).read())

    validate({"clustering": {"settings": {"max_drift": 0.2}}})
    for study in (
        {"clustering": {"settings": {"max_drif": 0.2}}},
        {"clustering": "PCN"},
        {"samples": {"doe": {"name": "LHS", "settings": {}}}},
    ):
        with pytest.raises(fastjsonschema.JsonSchemaValueException):
            validate(study)
