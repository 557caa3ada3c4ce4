"""Timing and reporting that the benchmarks share. Run one with `python -m benchmarks.NAME`."""

import compileall
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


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
    """The cost of the quickest of a few runs of Python. Memory is the peak, sampled, of all its processes."""
    for package in ("auditkit", "plugins"):
        # As an install does, and as was done for the libraries that we are timed against.
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    costs = []
    for _ in range(repeats):
        start, peak = time.perf_counter(), 0
        process = psutil.Popen([python, *map(str, arguments)], stdout=subprocess.DEVNULL)
        with ThreadPoolExecutor(1) as waiter:
            ended = waiter.submit(os.wait4, process.pid, 0)
            while not wait([ended], timeout=0.05).done:
                with suppress(psutil.Error):
                    peak = max(
                        peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                    )
        _, status, usage = ended.result()
        if status:
            raise RuntimeError(f"{arguments} failed")
        costs.append(Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6))
    return min(costs)


def report(name, value, *, at_most=None, at_least=None):
    """Print one figure and, if it has a target, whether it is met."""
    limits = [f"{sign} {limit:g}" for sign, limit in ((">=", at_least), ("<=", at_most)) if limit is not None]
    met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
    target = f"  target {' and '.join(limits)}: {'met' if met else 'MISSED'}" if limits else ""
    print(f"{name:<72}{value:>11.4g}{target}", flush=True)
