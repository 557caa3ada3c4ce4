"""How often the check on features stops a very strong honest one, and finds a partial leak. All simulated."""

from itertools import product

import numpy as np
import pandas as pd

from auditkit import InputError
from auditkit.engine.checks.leaks import refuse_leaks
from benchmarks.measuring import report
from tests.worlds.features import LEAKS, STRONG

SIZES, PREVALENCES, SEEDS = (1000, 4000, 15_000), (0.02, 0.05, 0.1, 0.2, 0.35, 0.5), range(3)


def stopped(make, strength, cases, prevalence, seed):
    rng = np.random.default_rng([seed, cases, round(100 * prevalence), round(100 * strength)])
    outcome = (rng.random(cases) < prevalence).astype(np.int8)
    try:
        refuse_leaks(pd.DataFrame({"x": make(outcome, strength, rng)}), "outcome", outcome, None, rng)
    except InputError:
        return True
    return False


def main():
    for title, worlds, strengths in (
        ("Honest features with an AUC of 0.85 to 0.95", STRONG, (0.85, 0.9, 0.93, 0.95)),
        ("Leaks of 30% to 70% of the events", LEAKS, (0.3, 0.5, 0.7)),
    ):
        designs = list(product(strengths, SIZES, PREVALENCES, SEEDS))
        stops = np.array([[stopped(make, *design) for design in designs] for make in worlds.values()])
        report(f"{title}: stopped, %", 100 * stops.mean())
        for name, own in zip(worlds, stops, strict=True):
            report(f"  {name}", 100 * own.mean())
        for size in SIZES:
            report(f"  {size:,} cases", 100 * stops[:, [design[1] == size for design in designs]].mean())


if __name__ == "__main__":
    main()
