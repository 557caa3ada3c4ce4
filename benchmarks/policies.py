"""What the recommended policy gains on public data, and how often a useless one is recommended."""

from pathlib import Path

import numpy as np
import pandas as pd

import auditkit
from auditkit.simulation import World, national_caseloads, simulate

from .measuring import report, timed

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "score": "score"}
SETTINGS = {
    "ecg": {"cluster": "exam", "within": "finding"},
    "compas": {"case": "case"},
    "viper": {"cluster": "caseID"},
    "umpires": {"case": "case"},
    "forecasters": {"case": "case"},
}
SEEDS = range(5)


def policies(frame, criterion="matched_workload", **settings):
    audit = auditkit.audit(
        frame, **ROLES, outcome_affected=False, analysis=["policies"], criterion=[criterion], **settings
    )
    return audit.table("policies").set_index("policy")


def public_data():
    doubled = 0
    for name, settings in SETTINGS.items():
        frame = pd.read_csv(DATA / f"{name}.csv")
        tables = [policies(frame, "bayes", seed=seed, **settings) for seed in SEEDS]
        chosen = [table["recommended"].idxmax() for table in tables]
        gains = np.array([table["gain"][policy] for table, policy in zip(tables, chosen, strict=True)])
        paper = np.mean([table["tpr"]["handover"] - table["tpr"]["humans"] for table in tables])
        print(f"{name}: recommended {', '.join(chosen)}; gains {np.round(100 * gains, 1)}")
        for policy, value in (
            pd.concat(tables).groupby("policy", sort=False)["tpr_at_human_fpr"].mean().items()
        ):
            report(f"  {policy}: TPR at the humans' FPR", value)
        report("  the paper's handover: raw TPR gain, points", 100 * paper)
        if name == "forecasters":
            report("  recommended: worst gain, points", 100 * gains.min(), at_least=0)
        else:
            report("  recommended: mean gain, points", 100 * gains.mean(), at_least=1e-9)
            doubled += gains.mean() >= 2 * paper
    report("Data sets on which the gain is at least twice the handover's", doubled, at_least=3)


def useless_policies(audits=150):
    """The makers use the machine's own signal, or a better one, at one threshold: nothing beats them."""
    worlds = {
        "makers equal to the machine, little to combine": World(
            makers=10, cases=300, prevalence=0.2, threshold_spread=0, shared_noise=0.999
        ),
        "a useless machine, three rows a patient": World(
            makers=10, cases=300, prevalence=0.2, threshold_spread=0, rows_per_patient=3
        ),
    }
    for name, world in worlds.items():
        wrong = 0
        for seed in range(audits):
            frame, clustered = simulate(world, seed).cases, world.rows_per_patient > 1
            if clustered:
                frame["score"] = np.random.default_rng([seed, 1]).random(len(frame))
            try:
                table = policies(frame, seed=seed, cluster="patient" if clustered else None)
            except auditkit.InputError:
                continue
            wrong += not table["recommended"]["humans"]
        report(f"A change recommended, %: {name}", 100 * wrong / audits, at_most=5)


def cost():
    sizes = {"20,000 cases": np.full(40, 500), "national": national_caseloads(np.random.default_rng(0))}
    for name, caseloads in sizes.items():
        frame = simulate(World(skill=0.9, skill_spread=0.3), caseloads=caseloads).cases
        seconds = {
            step: timed(
                lambda step=step, frame=frame: auditkit.audit(
                    frame, **ROLES, outcome_affected=False, analysis=[step], criterion=["matched_workload"]
                )
            ).cpu
            for step in ("policies", "handover")
        }
        report(f"CPU s beyond the handover, {name}", seconds["policies"] - seconds["handover"])


if __name__ == "__main__":
    if DATA.is_dir():
        public_data()
    useless_policies()
    cost()
