"""Speed and memory beside the peers, on Linux.

    python benchmarks/speed.py [SECTION ...] [--chart FILE]

The whole takes about 10 minutes on 2 cores. A ratio above 1 is in our favour.
"""

import argparse
import logging
import resource
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
import peers
from peers import FCM_PEERS, create, fuzzy_objective, make_data, ours
from scipy.spatial.distance import pdist
from timing import clock, geometric_mean, isolate

from gemseo_clustering.clusterers.callbacks import Callback

KINDS = ("separated", "overlapping", "hypercube")
SHAPES = [
    (200, 2, 3),
    (2000, 2, 5),
    (2000, 10, 8),
    (100_000, 2, 5),
    (100_000, 10, 8),
    (100_000, 50, 20),
    (100_000, 100, 50),
    (1_000_000, 10, 8),
]
SEED = 2


def show(rows):
    table = pd.DataFrame(rows)
    print(table.to_string(index=False, float_format="{:.3g}".format), "\n", flush=True)
    return table


def time_fit(fit, points, *arguments, limit=None):
    """Return the warm time and the result of a fit, or None past a limit."""
    few = points if fit is ours else points[:300]
    job = partial(clock, partial(fit, points, *arguments))
    return isolate(job, partial(fit, few, *arguments), limit)


def race(points, n_clusters, fuzzifier):
    """Return the time, result and name of the fastest peer; the others are cut off."""
    best = None
    for name, peer in FCM_PEERS.items():
        limit = best and best[0] + 0.5
        outcome = time_fit(peer, points, n_clusters, fuzzifier, limit=limit)
        if outcome and (best is None or outcome[0] < best[0]):
            best = (*outcome, name)
    return best


def fits(chart=None):
    """Whole warm FCM fits, from the array to the labels."""
    rows = []
    cases = [*product(SHAPES, KINDS, (2, 1.3)), ((10_000_000, 2, 3), "separated", 2)]
    for shape, kind, fuzzifier in cases:
        points = make_data(kind, *shape, SEED)
        time, (centroids, _) = time_fit(ours, points, shape[2], fuzzifier)
        peer_time, (peer_centroids, _), peer = race(points, shape[2], fuzzifier)
        mine, theirs = (
            fuzzy_objective(points, v, fuzzifier) for v in (centroids, peer_centroids)
        )
        rows.append(
            {
                "samples": shape[0],
                "shape": f"{shape[0]:,} x {shape[1]}, {shape[2]}",
                "data": kind,
                "m": fuzzifier,
                "ms": round(1e3 * time),
                "peer": peer,
                "ratio": peer_time / time,
                "objective": f"{mine / theirs - 1:+.1e}",
                "no higher": mine <= theirs * (1 + 1e-7),
                "peer collapsed": pdist(peer_centroids).min()
                < 0.02 * points.std(axis=0).mean(),
            }
        )
    table = show(rows)
    large = table[table.samples >= 100_000]
    for name, part in ("all", large), ("no collapse", large[~large["peer collapsed"]]):
        mean, least = geometric_mean(part.ratio), part.ratio.min()
        print(f"Large fits, {name} ({len(part)}): mean {mean:.1f}, least {least:.1f}")
    if chart:
        draw(table, chart)


def draw(table, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    shapes = list(dict.fromkeys(table["shape"]))
    colors = ("#0072B2", "#E69F00", "#009E73")
    for index, (kind, color) in enumerate(zip(KINDS, colors, strict=True)):
        part = table[table.data == kind]
        heights = part["shape"].map(shapes.index) + 0.2 * (index - 1)
        faces = np.where(part["peer collapsed"], "white", color)
        axes.scatter(part.ratio, heights, c=faces, edgecolors=color)
        axes.scatter([], [], c=color, label=kind)
    axes.scatter([], [], c="white", edgecolors="black", label="the peer collapsed")
    axes.axvline(1, color="gray")
    axes.set(xscale="log", xlabel="Time of the fastest peer over ours, whole FCM fit")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(range(len(shapes)), shapes)
    axes.set_ylabel("Samples x variables, clusters")
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


class Stopwatch(Callback):
    """The time of each iteration."""

    def __init__(self):
        self.times = []

    def on_iteration(self, state):
        self.times.append(perf_counter())


def iterations():
    """One FCM iteration, beside the peers' and scikit-learn's Lloyd step."""

    def time_ours(points, n_clusters, fuzzifier):
        watch = Stopwatch()
        settings = {"fuzzifier": fuzzifier, "max_iter": 12, "epsilon": 0}
        create("FCM", points, n_clusters, callbacks=[watch], **settings).learn()
        return np.median(np.diff(watch.times))

    def time_peer(peer, *arguments):
        peers.TOLERANCE = 1e-10
        peer(arguments[0][:300], *arguments[1:])
        (short, (_, few)), (long, (_, many)) = (
            clock(partial(peer, *arguments, max_iter=count)) for count in (2, 8)
        )
        return (long - short) / (many - few)

    rows = []
    shapes = [(1_000_000, 2, 5), (1_000_000, 10, 8), (100_000, 50, 20)]
    # prosemble compiles for longer than it iterates, and is timed with PCM.
    rivals = [peer for name, peer in FCM_PEERS.items() if name != "prosemble"]
    for shape, fuzzifier in product(shapes, (2, 1.3)):
        case = make_data("overlapping", *shape, SEED), shape[2], fuzzifier
        time = isolate(partial(time_ours, *case))
        best = min(isolate(partial(time_peer, peer, *case)) for peer in rivals)
        lloyd = isolate(partial(time_peer, peers.lloyd, *case))
        rows.append(
            {
                "shape": shape,
                "m": fuzzifier,
                "ms": 1e3 * time,
                "peer": best / time,
                "Lloyd": lloyd / time,
            }
        )
    print(f"Geometric mean: {geometric_mean(show(rows).peer):.1f}")


def kmeans():
    """``learn()`` on 1,000,000 x 10, beside GEMSEO's KMeans and scikit-fuzzy."""

    def time_learn(name, points):
        model = create(name, points, 8)
        return isolate(partial(clock, model.learn, 2), model.learn)[0]

    rows = []
    for kind in KINDS:
        points = make_data(kind, 1_000_000, 10, 8, SEED)
        theirs = time_learn("KMeans", points)
        rows.append(
            {"data": kind, "KMeans ms": round(1e3 * theirs)}
            | {name: theirs / time_learn(name, points) for name in ("FCM", "PCM")}
        )
    show(rows)
    points = make_data("separated", 1_000_000, 10, 8, SEED)
    (time, (mine, _)), (peer_time, (theirs, _)) = (
        time_fit(fit, points, 8, 2) for fit in (ours, peers.scikit_fuzzy)
    )
    excess = fuzzy_objective(points, mine, 2) / fuzzy_objective(points, theirs, 2) - 1
    print(f"scikit-fuzzy: ratio {peer_time / time:.1f}, objective {excess:+.1e}")


def time_cold(function, kind, shape, *arguments, gemseo=False):
    """Return the time of a fit, with the imports that it makes, in a new process."""
    script = (
        f"import logging, time, peers{', gemseo.mlearning' * gemseo}\n"
        "logging.disable()\n"
        f"points = peers.make_data({kind!r}, *{shape}, {SEED})\n"
        "start = time.perf_counter()\n"
        f"peers.{function.__name__}(points, {shape[2]}, *{arguments})\n"
        "print(time.perf_counter() - start)"
    )
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, cwd=Path(__file__).parent))


def cold():
    """The first fit of a process, with GEMSEO already imported or not."""
    rows, shape = [], (1_000_000, 10, 8)
    for kind in KINDS[:2]:
        rivals = peers.tribble, peers.fuzzy_c_means
        best = min(time_cold(peer, kind, shape, 2) for peer in rivals)
        for name in ("FCM", "PCM"):
            time = time_cold(ours, kind, shape, 2, name, gemseo=True)
            bare = time_cold(ours, kind, shape, 2, name)
            rows.append(
                {
                    "data": kind,
                    "algorithm": name,
                    "s": time,
                    "ratio": best / time,
                    "ratio with GEMSEO's import": best / bare,
                }
            )
    show(rows)


def pcm():
    """PCM beside prosemble's and fuzzy-c-means's."""
    rows = []
    for n_samples in (200, 1000, 2000, 20_000, 100_000):
        shape = (n_samples, 10, 8)
        case = make_data("overlapping", *shape, SEED), 8, 2, "PCM"
        time, prosemble, other = (
            time_fit(fit, *case)[0]
            for fit in (ours, peers.prosemble, peers.fuzzy_c_means)
        )
        first, their_first = (
            time_cold(fit, "overlapping", shape, 2, "PCM", gemseo=True)
            for fit in (ours, peers.prosemble)
        )
        rows.append(
            {
                "samples": n_samples,
                "ms": 1e3 * time,
                "prosemble": prosemble / time,
                "prosemble, cold": their_first / first,
                "fuzzy-c-means": other / time,
            }
        )
    show(rows)


def predictions():
    """Predictions beside those of GEMSEO's KMeans."""
    points = make_data("overlapping", 400_000, 10, 8, SEED)

    def time_predictions(name):
        model = create(name, points[:5000], 8)
        model.learn()
        jobs = {
            "one point": partial(model.predict, points[0]),
            "400,000 labels": partial(model.predict, points),
            "400,000 soft": partial(model.predict_proba, points, hard=False),
        }
        return pd.Series({key: clock(job, 1, 5000)[0] for key, job in jobs.items()})

    theirs = isolate(partial(time_predictions, "KMeans"))
    names = ("FCM", "PCM", "SklearnKMeans")
    show(
        {"model": name, **theirs / isolate(partial(time_predictions, name))}
        for name in names
    )


def memory():
    """The memory that fits add, and how time grows with the samples."""

    def resident():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return pages * resource.getpagesize()

    def added_peak(points, n_clusters):
        create("PCM", points[:100_000], n_clusters).learn()
        before = resident()
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        create("PCM", points, n_clusters).learn()
        status = Path("/proc/self/status").read_text()
        return (
            int(status.split("VmHWM:")[1].split()[0]) * 1024 - before
        ) / points.nbytes

    def growth(points):
        sizes = []
        for seed in range(220):
            create("PCM", points[seed:], 8, random_state=seed).learn()
            sizes.append(resident())
        return (np.median(sizes[-20:]) - np.median(sizes[20:40])) / 1e6

    points = make_data("separated", 10_000_000, 10, 8, SEED)
    for n_clusters in (3, 8, 50):
        peak = isolate(partial(added_peak, points[:1_000_000], n_clusters))
        print(f"Peak with {n_clusters} clusters: {peak:.2f} times the data")
    print(f"Growth over 200 fits: {isolate(partial(growth, points[:101_000])):.1f} MB")
    times = [time_fit(ours, points[: 10**power], 8, 2)[0] for power in (4, 5, 6, 7)]
    print(
        "Ten times the samples, from 10,000:", np.divide(times[1:], times[:-1]).round(1)
    )


if __name__ == "__main__":
    sections = fits, iterations, kmeans, cold, pcm, predictions, memory
    names = [section.__name__ for section in sections]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    logging.disable()
    for name in options.sections:
        section = sections[names.index(name)]
        print(f"== {section.__doc__}", flush=True)
        section(options.chart) if section is fits else section()
