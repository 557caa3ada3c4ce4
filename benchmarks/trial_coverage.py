"""Bias and coverage of every trial estimator over many simulated trials.

    python -m benchmarks.trial_coverage [--trials 500] [--all] [--each]

The truth is counted from the potential outcomes of two million cases of the same world.
"""

import argparse

from benchmarks.measuring import report
from tests.plugins.estimators.oracle import AT_LEAST, WORLDS, coverage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--all", action="store_true", help="run every world, not the first two")
    parser.add_argument(
        "--each", action="store_true", help="print every estimand, not the range of each estimator"
    )
    arguments = parser.parse_args()
    for name in list(WORLDS)[: None if arguments.all else 2]:
        found = coverage(*WORLDS[name], trials=arguments.trials, population=2_000_000)
        if arguments.each:
            print(found.round(3).to_string())
        for estimator, own in found.groupby(level="estimator", sort=False):
            title, cautious = f"{name}: {estimator} ({len(own)} estimands)", estimator.startswith(AT_LEAST)
            most = None if cautious else 98
            report(f"{title}, lowest coverage, %", 100 * own["covered"].min(), at_least=92)
            report(f"{title}, highest coverage, %", 100 * own["covered"].max(), at_most=most)
            if not cautious:
                report(f"{title}, largest bias, points", 100 * own["bias"].abs().max())


if __name__ == "__main__":
    main()
