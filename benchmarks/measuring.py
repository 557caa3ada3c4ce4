"""Timing and reporting that the benchmarks share. Run one with `python -m benchmarks.NAME`."""

import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float = float("nan")


def timed(work, repeats=3):
    """The cost of the quickest of a few calls in this process."""
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        costs.append(Cost(time.perf_counter() - wall, time.process_time() - cpu))
    return min(costs)


def timed_python(*arguments, repeats=1, python=sys.executable):
    """The cost of the quickest of a few runs of Python, with the peak memory of its largest process."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([python, *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{arguments} failed")
        costs.append(
            Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
        )
    return min(costs)


def report(name, value, *, at_most=None, at_least=None):
    """Print one figure and, if it has a target, whether it is met."""
    limits = [f"{sign} {limit:g}" for sign, limit in ((">=", at_least), ("<=", at_most)) if limit is not None]
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"  target {' and '.join(limits)}: {'met' if met else 'MISSED'}" if limits else ""
    print(f"{name:<72}{value:>11.4g}{target}", flush=True)
