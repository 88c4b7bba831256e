from pathlib import Path


def solver(x=0.0):
    with Path("calls.log").open("a") as log:
        log.write(".")
    if x > 0.85:
        raise RuntimeError("diverged")
    y = float(Path("factor.txt").read_text()) * x
    if x < 0.3 and Path("no_licence").exists():
        y = float("nan")
    return y
