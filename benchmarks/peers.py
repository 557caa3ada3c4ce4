"""Per-maker rates, intervals and verdicts from a DataFrame, beside two peers' bare rates.

Each peer is installed with uv into an environment of its own. Fairlearn takes minutes.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import auditkit
from benchmarks.measuring import report, timed
from benchmarks.national import national, save

_PROGRAM = """
import importlib.metadata, json, sys, time
import pandas as pd
{imports}
frame = pd.read_csv(sys.argv[2], usecols=["maker", "decision", "outcome"])
times = []
for _ in range({repeats}):
    start = time.perf_counter()
    rates = {call}
    times.append(time.perf_counter() - start)
assert len(rates) == frame["maker"].nunique()
print(json.dumps([importlib.metadata.version(sys.argv[1]), min(times)]))
"""
PEERS = {
    "aequitas": {
        "target": 2,
        "repeats": 3,
        "imports": "from aequitas.group import Group",
        "call": (
            'Group().get_crosstabs(frame.set_axis(["maker", "score", "label_value"], axis=1),'
            ' attr_cols=["maker"])[0]'
        ),
    },
    "fairlearn": {
        "target": 200,
        "repeats": 1,
        "imports": "from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate",
        "call": (
            'MetricFrame(metrics={"tpr": true_positive_rate, "fpr": false_positive_rate},'
            ' y_true=frame["outcome"], y_pred=frame["decision"], sensitive_features=frame["maker"]).by_group'
        ),
    },
}


def main(names):
    with tempfile.TemporaryDirectory() as scratch:
        path = save(national(), Path(scratch, "national.csv"))
        frame = pd.read_csv(path)
        roles = {role: role for role in ("maker", "decision", "outcome", "score")}
        only_verdicts = {"outcome_affected": False, "analysis": "verdicts", "criterion": "matched_workload"}
        ours = timed(lambda: auditkit.audit(frame, **roles, **only_verdicts).makers, repeats=5).wall
        report("auditkit: rates, intervals and verdicts, s", ours)
        for name in names:
            command = [
                "uv",
                "run",
                "--quiet",
                "--no-project",
                "--isolated",
                "--python=3.11",
                f"--with={name}",
            ]
            command += ["python", "-c", _PROGRAM.format_map(PEERS[name]), name, path]
            printed = subprocess.run(command, cwd=scratch, stdout=subprocess.PIPE, check=True).stdout
            version, seconds = json.loads(printed.splitlines()[-1])
            report(f"{name} {version}: bare rates, s", seconds)
            report("  times ours", seconds / ours, at_least=PEERS[name]["target"])


if __name__ == "__main__":
    main(sys.argv[1:] or PEERS)
