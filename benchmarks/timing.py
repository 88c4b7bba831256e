"""Timing jobs, each in a process of its own."""

import multiprocessing
from time import perf_counter

import numpy as np


def clock(job, patience=0.5, most=7):
    """Return a job's median time, over as many runs as fit in some seconds."""
    times = []
    while sum(times) < patience and len(times) < most:
        start = perf_counter()
        outcome = job()
        times.append(perf_counter() - start)
    return float(np.median(times)), outcome


def isolate(job, warm_up=lambda: None, limit=None):
    """Return what a job returns in a forked process, or None past a time limit.

    This process never imports JAX, so each child may start its own.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work():
        warm_up()
        sender.send(None)
        sender.send(job())

    process = context.Process(target=work)
    process.start()
    sender.close()
    try:
        receiver.recv()
        return receiver.recv() if receiver.poll(limit) else None
    finally:
        process.kill()
        process.join()


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))
