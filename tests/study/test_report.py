import json
import logging
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from gemseo_clustering.study import run_study
from gemseo_clustering.study.output.failures import find_rule
from gemseo_clustering.study.output.reasons import group_reasons
from gemseo_clustering.study.output.report_tables import list_first_rows
from gemseo_clustering.study.output.validation import summarize_validation

MARKUP = "<script>$^$"

BEAM = """
    def beam(x=0.5, y=0.5):
        if x > 0.7:
            raise RuntimeError(f"<b>Diverged</b> after {100 * y:.0f} steps")
        if y > 0.85:
            raise ValueError("No mesh")
        f = x + 2 * y
        g = LIMIT - x
        return f, g
"""


def read_page(folder):
    """Return the text of the verdict and of the whole page, and check the markup."""
    page = (folder / "report.html").read_text()
    assert "<script" not in page
    assert "<b>Diverged" not in page
    verdict = re.search(r'<section id="verdict".*?</section>', page, re.DOTALL)[0]
    assert page.index(verdict) < page.index("<h2>")
    texts = (re.sub(r"<[^>]*>", " ", part) for part in (verdict, page))
    return [" ".join(unescape(text).split()) for text in texts]


@pytest.fixture
def run_table(tmp_path, command):
    """Run a study on a table; return what it prints, its verdict and its page."""

    def run_table(table, **sections):
        table.to_csv(tmp_path / "runs.csv", index=False)
        study = tmp_path / "study.json"
        study.write_text(json.dumps({"samples": {"table": "runs.csv"}} | sections))
        status, printed = command("run", study, "-o", tmp_path / "out")
        assert status == 0
        return printed, *read_page(tmp_path / "out")

    return run_table


@pytest.fixture
def run_beam(write, tmp_path):
    def run_beam(limit):
        write("beam.py", BEAM.replace("LIMIT", str(limit)))
        bounds = {"lower_bound": 0, "upper_bound": 1}
        study = {
            "disciplines": [{"name": "beam", "file": "beam.py"}],
            "design_space": {"x": bounds, "y": bounds},
            "samples": {"doe": {"name": "Halton", "settings": {"n_samples": 80}}},
            "surrogates": [{"name": "LinearRegressor", "discipline": "beam"}],
            "scenario": {
                "objective_name": "f",
                "constraints": [{"output_name": "g", "constraint_type": "ineq"}],
                "refinement": {"max_simulations": 2},
            },
        }
        return run_study(write("study.json", json.dumps(study)))

    return run_beam


def draw(n_rows, *names):
    values = np.random.default_rng(0).uniform(size=(n_rows, len(names)))
    return pd.DataFrame(values, columns=names)


def fit(*outputs, name="FuzzyMOERegressor"):
    return [{"name": name, "settings": {"output_names": outputs}}]


def test_the_page_gives_the_design_then_its_outputs_and_the_failures(run_beam, caplog):
    results = run_beam(0.25)
    verdict, page = read_page(results.folder)
    assert verdict.startswith("Verdict Verified design, feasible on the true model")
    assert re.search(r"x 0.25 0 1 y \S+ 0 1 lower", verdict)
    assert "f minimise 0.25 0.25" in page
    assert re.search(r"g ≤ 0 \S+ \S+ active", page)
    assert "outside its domain" not in caplog.text

    samples = pd.read_csv(results.folder / "samples.csv")
    assert f"{samples.f.isna().sum()} of the 80 simulations of beam failed" in verdict
    n_diverged = (samples.x > 0.7).sum()
    assert f"<b>Diverged</b> after … steps {n_diverged} " in page
    assert re.search(r"x > 0.7 100% 100% 2 ValueError: No mesh \d+ \d+ y > 0.8", page)


def test_the_verdict_names_the_constraint_that_no_design_meets(run_beam):
    verdict, page = read_page(run_beam(2).folder)
    assert "No valid design: the best simulated one violates g" in verdict
    assert "violated by 1.3" in page


def test_the_lack_of_structure_is_in_the_verdict_even_with_the_log_off(
    run_table, tmp_path
):
    printed, verdict, _ = run_table(draw(200, "a", "b"), clustering={})
    assert printed.count("no cluster structure") == 1
    assert "no cluster structure" in verdict
    logging.disable(logging.CRITICAL)
    try:
        folder = run_study(tmp_path / "study.json").folder
    finally:
        logging.disable(logging.NOTSET)
    assert read_page(folder)[0] == verdict


def test_a_poor_surrogate_draws_one_warning_whatever_its_folds_say(run_table):
    table = draw(40, "x", MARKUP).assign(good=lambda t: t.x**2)
    printed, verdict, page = run_table(table, surrogates=fit(MARKUP, "good"))
    assert re.search(rf"is poor: .* is \d+(\.\d)?% for {re.escape(MARKUP)}\. ", verdict)
    assert (printed.count("is poor"), printed.count("warning:")) == (1, 0)
    assert re.search(r"Within the 95% interval .* good \S+ [^%]+% \d+% ", page)


def test_a_sound_study_has_no_warning(run_table):
    table = draw(30, "x").assign(f=lambda t: 2 * t.x)
    _, verdict, _ = run_table(table, surrogates=fit("f", name="LinearRegressor"))
    assert verdict.endswith("There is no warning.")


def test_each_step_accounts_for_every_row(run_table):
    table = draw(60, "x", "unused").assign(f=lambda t: np.sin(3 * t.x))
    table.loc[:8, "unused"] = table.loc[7:10, "f"] = np.nan
    table.loc[20, "f"] = 500
    surrogates = fit("f")
    surrogates[0]["settings"]["input_names"] = ["x"]
    clustering = {"settings": {"var_names": ["x"], "n_clusters": 2}}
    printed, _, page = run_table(table, surrogates=surrogates, clustering=clustering)
    for text in (" ".join(printed.split()), page):
        assert "Rows with a missing value: 11." in text
        assert "by PCM, from 60 samples" in text
        assert re.search(r"from 55 samples\. Regimes: 1\.[^.]*set aside: 4\.", text)
        assert "markers of failure: 1." in text
        assert text.count("set aside") == 1


def test_clusters_and_regimes_are_told_in_the_user_s_variables(run_table):
    table = draw(60, "x").assign(f=lambda t: t.x + 10 * (t.x > 0.5))
    clustering = {"settings": {"n_clusters": 2, "var_names": ["f"]}}
    printed, _, page = run_table(table, surrogates=fit("f"), clustering=clustering)
    assert re.search(r"Cluster \d: f > \d+ \(100% right", printed)
    assert re.search(r"The regimes look real.* x ≤ 0.5\d* 100% 100%", page)


def test_the_terminal_gives_every_variable_within_its_width(run_table, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    table = draw(100, *(f"x{n}" for n in range(30)), "drag")
    printed, *_ = run_table(table, clustering={"settings": {"n_clusters": 7}})
    lines = re.findall(r"^  drag .*", printed, re.MULTILINE)
    assert sum(len(line.split()) - 1 for line in lines) == 7
    assert max(map(len, lines)) <= 60


def test_reasons_are_grouped_without_their_numbers_and_folders():
    errors = {
        row: f"Exit status 1 | Run folder: /runs/{row} | Output: Go / g_1 is {row}e-3."
        for row in range(3)
    }
    errors |= {3: "x[0] is NaN", 4: "x[1] is NaN"}
    assert group_reasons(errors) == {
        "Exit status 1 | Output: g_1 is ….": [0, 1, 2],
        "x[0] is NaN": [3],
        "x[1] is NaN": [4],
    }
    many = group_reasons(dict(enumerate("pqrstuvwxyz")))
    assert many["6 other reasons"] == [5, 6, 7, 8, 9, 10]


@pytest.mark.parametrize(("n_rows", "n_variables"), [(40, 2), (150, 30), (1000, 5)])
def test_failures_at_random_get_no_rule_and_a_region_gets_one(n_rows, n_variables):
    generator = np.random.default_rng(1)
    columns = {f"x{n}": generator.uniform(size=n_rows) for n in range(n_variables)}
    for _ in range(10):
        assert find_rule(columns, generator.uniform(size=n_rows) < 0.15) is None
    (condition,) = find_rule(columns, columns["x1"] > 0.8).conditions
    assert (condition.variable, round(condition.lower, 1)) == ("x1", 0.8)


def test_the_rule_of_incomplete_rows_counts_them_all_and_names_a_category(run_table):
    table = draw(100, "x", "f").assign(wood=["oak", "ash"] * 50)
    is_failed = (table.wood == "oak") & (table.x > 0.5)
    table.loc[is_failed, "f"] = table.loc[1, "x"] = np.nan
    _, verdict, _ = run_table(table, surrogates=fit("f", name="LinearRegressor"))
    share = is_failed.sum() / (is_failed.sum() + 1)
    assert re.search(
        rf"x > 0.5\d* and wood is (oak|not ash) holds {share:.0%}", verdict
    )


def test_the_rule_of_incomplete_rows_is_in_the_inputs_of_the_surrogate(run_table):
    table = draw(300, "x", "y", "drag").assign(lift=lambda t: t.x + t.y / 4)
    table.loc[table.lift > 0.9, "drag"] = np.nan
    surrogates = fit("lift", "drag", name="LinearRegressor")
    _, verdict, _ = run_table(table, surrogates=surrogates)
    assert re.search(r"x > 0\.[67]", verdict)
    assert "lift >" not in verdict


def test_the_coverage_is_the_share_of_errors_within_1_96_deviations():
    observed = {"f": np.array([0.0, 1, 2, 3, 90])}
    predicted = {"predicted_f": np.array([1.9, 1, 4, 3, 0]), "std_f": np.ones(5)}
    summary = summarize_validation(observed, predicted, observed["f"] > 50)
    assert summary["coverage"] == {"f": 0.75}
    assert summary["rmse"]["f"] == pytest.approx(np.sqrt((1.9**2 + 4) / 4))


def test_the_rejected_samples_show_their_outputs_before_their_inputs():
    table = {name: np.array([2.5]) for name in ("row", "x", "y", "f")}
    assert [*next(list_first_rows(table, {"f": 0.1}))] == ["row", "f", "x", "y"]


def test_a_forgotten_category_does_not_hide_behind_rejected_samples(run_table):
    table = draw(90, "x").assign(wood=(["oak"] * 14 + ["ash"]) * 6)
    table["f"] = table.x + 9 * (table.wood == "ash")
    surrogates = fit("f")
    surrogates[0]["settings"]["input_names"] = ["x"]
    _, verdict, _ = run_table(table, surrogates=surrogates)
    error = re.search(r"rejected 6 samples .* its error is (\S+)% of", verdict)[1]
    assert float(error) > 90
    assert "It does not read the text in wood." in verdict


def test_a_regressor_s_warnings_are_grouped(run_table):
    table = draw(25, *"abcde").assign(f=lambda t: np.sin(3 * t.a))
    printed, *_ = run_table(table, surrogates=fit("f", name="GaussianProcessRegressor"))
    assert printed.count("close to the specified upper bound") == 1
    assert "dimension … of" in printed
