"""Speed and memory on large tables, beside pandas and scikit-learn, on Linux.

    python benchmarks/tables.py [race] [memory]

A ratio of times above 1 is in our favour. Each job is a fresh process.
"""

import argparse
import os
import subprocess
import sys
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

N_CLUSTERS = 5

N_ROWS = {"numbers": 525_000, "mixed": 466_000}
"""The rows in 50 MB; a mixed table has an identifier, a text and 1% of failed runs."""

MAKE = f"""
import sys, numpy as np, polars as pl
n_rows, generator = int(sys.argv[2]), np.random.default_rng(0)
centres = 6 * generator.normal(size=({N_CLUSTERS}, 10))
points = centres[generator.integers({N_CLUSTERS}, size=n_rows)]
points += generator.normal(size=points.shape)
table = pl.DataFrame(points)
if sys.argv[3:] == ["mixed"]:
    points[generator.random(n_rows) < 0.01, -1] = np.nan
    table = pl.DataFrame(points).fill_nan(None).with_columns(
        id=np.arange(n_rows), material=generator.choice(["steel", "oak"], n_rows)
    )
table.write_csv(sys.argv[1], float_precision=6)
"""

PEER = f"""
import sys, pandas as pd
from sklearn.cluster import KMeans
table = pd.read_csv(sys.argv[1])
points = table.select_dtypes(float).dropna() if "id" in table else table
labels = KMeans({N_CLUSTERS}, random_state=0).fit_predict(points)
table["cluster"] = pd.Series(labels, points.index)
table.to_csv(sys.argv[1] + ".labels", index=False)
"""

COMMAND = f"""
import sys
from gemseo_clustering.study.cli import main
options = ["--n-clusters", "{N_CLUSTERS}", "--overwrite", "-o", sys.argv[1] + ".out"]
sys.exit(main(["cluster", sys.argv[1], *options]))
"""

READER = """
import sys
from gemseo_clustering.data.tables.reader import Table, TableOptions
Table(TableOptions(file=sys.argv[1]))
"""


def run(code, *arguments):
    """Return the seconds and the peak bytes of a Python process."""
    start = perf_counter()
    command = [sys.executable, "-c", code, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"This failed: {code}")
    return perf_counter() - start, 1024 * usage.ru_maxrss


def race(path):
    """Time the whole command beside read_csv, KMeans and to_csv."""
    for kind, n_rows in N_ROWS.items():
        run(MAKE, path, n_rows, kind)
        rounds = [[run(code, path)[0] for code in (PEER, COMMAND)] for _ in range(5)]
        peer, ours = map(median, zip(*rounds, strict=True))
        print(f"{kind}: peer {peer:.1f} s, ours {ours:.1f} s, ratio {peer / ours:.2f}")


def memory(path):
    """Give each peak in file sizes, after what any GEMSEO program takes."""
    print(f"import gemseo: peak {run('import gemseo')[1] / 1e6:.0f} MB")
    jobs = {"reader": READER, "command": COMMAND}
    for (kind, n_rows), factor in product(N_ROWS.items(), (1, 10)):
        run(MAKE, path, factor * n_rows, kind)
        size = path.stat().st_size
        for name, code in jobs.items():
            peak = run(code, path)[1]
            print(
                f"{size / 1e6:.0f} MB of {kind}, {name}: "
                f"peak {peak / 1e6:.0f} MB or {peak / size:.1f} files"
            )


if __name__ == "__main__":
    sections = {"race": race, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="race, memory")
    with TemporaryDirectory() as folder:
        for section in parser.parse_args().sections or sections:
            sections[section](Path(folder, "table.csv"))
