"""Speed and memory on large tables, beside pandas and scikit-learn, on Linux.

    python benchmarks/tables.py [race] [memory]

A ratio of times above 1 is in our favour. Each job is a fresh process.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

N_CLUSTERS = 5

MAKE = f"""
import sys, numpy as np, polars as pl
n_rows, generator = int(sys.argv[2]), np.random.default_rng(0)
centres = 6 * generator.normal(size=({N_CLUSTERS}, 10))
points = centres[generator.integers({N_CLUSTERS}, size=n_rows)]
points += generator.normal(size=points.shape)
pl.DataFrame(points).write_csv(sys.argv[1], float_precision=6)
"""

PEER = f"""
import sys, pandas as pd
from sklearn.cluster import KMeans
table = pd.read_csv(sys.argv[1])
table["cluster"] = KMeans({N_CLUSTERS}, random_state=0).fit_predict(table)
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
    run(MAKE, path, 500_000)
    rounds = [[run(code, path)[0] for code in (PEER, COMMAND)] for _ in range(3)]
    peer, ours = map(median, zip(*rounds, strict=True))
    print(f"pandas and KMeans {peer:.1f} s, ours {ours:.1f} s, ratio {peer / ours:.2f}")


def memory(path):
    """Give each peak, and its excess over that on a tiny table, in file sizes."""
    jobs = {"reader": READER, "command": COMMAND}
    run(MAKE, path, 500)
    floors = {name: run(code, path)[1] for name, code in jobs.items()}
    for n_rows in (500_000, 5_000_000):
        run(MAKE, path, n_rows)
        size = path.stat().st_size
        for name, code in jobs.items():
            seconds, peak = run(code, path)
            print(
                f"{size / 1e6:.0f} MB, {name}: {seconds:.1f} s, peak {peak / 1e6:.0f} "
                f"MB or {peak / size:.1f} files, "
                f"excess {(peak - floors[name]) / size:.1f} files"
            )


if __name__ == "__main__":
    sections = {"race": race, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="race, memory")
    with TemporaryDirectory() as folder:
        for section in parser.parse_args().sections or sections:
            sections[section](Path(folder, "table.csv"))
