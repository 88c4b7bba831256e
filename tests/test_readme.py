import re
import shutil


def test_the_python_example_finds_the_four_phases(request, tmp_path, monkeypatch):
    root, table = request.config.rootpath, "doc/examples/studies/flights.csv"
    code = re.search(
        "```python\n(.*?)```", (root / "README.md").read_text("utf-8"), re.S
    )[1]
    (tmp_path / table).parent.mkdir(parents=True)
    shutil.copy(root / table, tmp_path / table)
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec(code, variables)
    assert variables["model"].n_clusters == 4
    assert (tmp_path / "regimes.png").is_file()
