"""Evaluate a simulated trial of machine assistance, and set the estimates beside the known truth.

python examples/trial_study.py [--out FOLDER]
"""

import argparse

import auditkit
from auditkit.simulation import TrialWorld, simulate_trial

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--out", help="also write the report to this folder")
arguments = parser.parse_args()

# These judges see risks that the covariates miss, so plain principal scores will be off.
world = TrialWorld(cases=8000, levels=2, confounding=0.3)
trial = simulate_trial(world, seed=0)

result = auditkit.audit(
    trial.cases,
    title="A simulated bail trial",
    treatment="shown",
    decision="decision",
    outcome="outcome",
    covariates="x*",
    protected="community",
    recommendation="recommendation",
    day="day",
    maker="maker",
    maker_word="judge",
    set={"sensitivity": {"rho": [0, 0.15, 0.3]}},
    pdf=False,
)

estimates = result.table("estimates").query("subgroup == 'all' and maker.isna()")
columns = ["estimator", "rho", "estimate", "bound_lower", "bound_upper", "lower", "upper"]
truths = {
    "The share of cases that detention would prevent": ("share", 1, trial.shares[1]),
    "The change in how often safe cases are released": ("ace_safe", 0, trial.effects[0, 0]),
}
for question, (estimand, stratum, truth) in truths.items():
    rows = estimates[(estimates["estimand"] == estimand) & (estimates["stratum"] == stratum)]
    print(f"\n{question} is truly {truth:.3f}, and rho is truly {world.confounding}.")
    print(rows[columns].round(3).to_string(index=False, na_rep=""))

if arguments.out:
    print("\nReport:", result.write(arguments.out))
