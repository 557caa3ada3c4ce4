"""The cost of combining 500 folders, and how often the institutions' funnel raises an alarm.

`python -m benchmarks.combining [DIR]` keeps the simulated folders in DIR.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import auditkit
from auditkit.stats.funnel import UnitFunnel
from benchmarks.measuring import report, timed_python
from tests.conftest import ROLES
from tests.folder.test_verification import edit, rehash, table
from tests.worlds.institutions import flag_counts, population

FOLDERS, AUDITED, MAKERS, AUDITS = 500, 10, 20, 400
SETTINGS = ROLES | {"group": "region", "protected": "community", "regress": "years", "pdf": False}
SETTINGS |= {"set": {"standards": {"sensitivity": [0.3, None]}}}


def relabelled(original, folder, number):
    """A copy with other ids, another source and another caseload, which is no duplicate and costs as much."""
    shutil.copytree(original, folder)
    results = json.loads((folder / "results.json").read_bytes().replace(b'"D-', b'"D%d-' % number))
    results["inputs"][0]["sha256"] = f"{number:064}"
    table(results, "caseloads")["columns"]["n"]["values"][0] += number
    (folder / "results.json").write_text(json.dumps(results))
    edit(folder / "manifest.json", lambda manifest: manifest.update(inputs=results["inputs"]))
    rehash(folder)


def cost(place):
    folders = [place / "inbox" / f"site-{number:03}" for number in range(FOLDERS)]
    for number, folder in enumerate(folders):
        if folder.exists():
            continue
        if number < AUDITED:
            cases = population([MAKERS], number).assign(region=f"region {number}")
            auditkit.audit(cases, **SETTINGS, assume="independent-rows").write(folder)
        else:
            relabelled(folders[number % AUDITED], folder, number)
    spent = timed_python("-m", "auditkit", "combine", *folders, "--out", place / "combined", "--overwrite")
    listed = auditkit.open_audit(place / "combined").table("institutions")
    report("Folders pooled", (listed["status"] == "pooled").sum(), at_least=FOLDERS)
    report(f"{FOLDERS} folders of {MAKERS} makers, with the PDF: CPU seconds", spent.cpu, at_most=30)
    report("Megabytes", spent.megabytes)


def alarms():
    rng = np.random.default_rng(0)
    for units in (4, 10, 30, 500):
        for spread in (0, 0.3):
            each = [UnitFunnel.of(*flag_counts(rng, units, spread), units).status for _ in range(AUDITS)]
            share = np.mean([any(status.startswith("alarm") for status in one) for one in each])
            report(f"{units} institutions, spread {spread}: audits with a false alarm", share, at_most=0.075)
        each = [
            UnitFunnel.of(*flag_counts(rng, units, 0.3, outlier=1.8), units).status[0] for _ in range(AUDITS)
        ]
        report(
            f"{units} institutions: one found that is six standard deviations out",
            each.count("alarm_high") / AUDITS,
        )


if __name__ == "__main__":
    alarms()
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
