"""How long a trial takes: the whole report, its growth with the rows, and each job that aihuman also does.

It needs ../shared/data/dane.csv. aihuman is not run here: its CPU seconds are those measured for one
outcome of the same file on a machine of this kind, so the ratios are only as good as that likeness.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import auditkit
from benchmarks.measuring import report, timed, timed_python

DANE = Path(__file__).resolve().parents[2] / "shared" / "data" / "dane.csv"
ROLES = {
    "treatment": "shown",
    "decision": "decision",
    "outcome": ["nca", "fta", "nvca"],
    "covariates": ["x_*"],
    "protected": ["race", "sex"],
    "recommendation": "recommendation",
    "day": "day",
}
JOBS = {
    "stratum effects with intervals (aihuman: 1,000 bootstrap draws)": (30, "principal_score", {}),
    "spillover test, 2,000 redraws": (40, "diagnostics", {}),
    "preference over loss ratios, with its figure": (22, "systems", {}),
    "whole fit at rho = 0.3 (aihuman: one posterior draw)": (13, "sensitivity", {"rho": 0.3}),
}


def command(source, out):
    flags = [
        word
        for role, given in ROLES.items()
        for value in ([given] if isinstance(given, str) else given)
        for word in (f"--{role}", value)
    ]
    return timed_python("-m", "auditkit", "run", source, *flags, "--out", out, "--overwrite")


def main():
    if not DANE.exists():
        sys.exit("Skipped: ../shared/data/dane.csv is absent.")
    frame = pd.read_csv(DANE)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "out"
        cost = command(DANE, out)
        report("three outcomes, five values of rho, with the PDF: seconds", cost.wall, at_most=30)
        report("  CPU seconds", cost.cpu)
        for name, (theirs, estimator, options) in JOBS.items():
            settings = ROLES | {
                "outcome": "nca",
                "estimator": estimator,
                "set": {estimator: options},
                "pdf": False,
            }
            ours = timed(lambda s=settings: auditkit.audit(frame, **s).write(out, overwrite=True)).cpu
            report(f"{name}: CPU s", ours)
            report("  times faster than aihuman", theirs / ours, at_least=10)
    seconds = {}
    for times in (1, 10, 100):
        repeated = pd.concat([frame] * times, ignore_index=True)
        seconds[times] = timed(lambda rows=repeated: auditkit.audit(rows, **ROLES), repeats=1).cpu
        report(f"all estimates, {len(repeated):,} rows: CPU seconds", seconds[times])
    report("growth from 1 to 100 times the rows", seconds[100] / seconds[1], at_most=120)
    report("growth from 10 to 100 times the rows", seconds[100] / seconds[10], at_most=15)


if __name__ == "__main__":
    main()
