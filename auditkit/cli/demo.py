"""auditkit demo"""

import argparse
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..folder.atomic import check_target
from ..folder.formats import csv_bytes
from ..settings.toml import resolve
from ..simulation import TrialWorld, World, simulate, simulate_trial
from .arguments import add_output
from .outputs import write_files
from .run import audit_into

_CLINICS = World(
    makers=60,
    cases=900,
    caseload_spread=0.9,
    prevalence=0.15,
    auc=0.8,
    skill=0.9,
    skill_spread=0.28,
    case_mix=0.15,
    regions=4,
    minority=0.3,
    bias=0.15,
)
_PROGRAMME = World(
    makers=40,
    cases=700,
    caseload_spread=0.6,
    auc=0.88,
    flag_rate=0.1,
    threshold_spread=0.12,
    case_mix=0.15,
    regions=3,
    features=2,
)
_SETTINGS = {
    "audit": """\
source = "simulated-audit.csv"
title = "Simulated audit of 60 doctors"
maker = "maker"
decision = "decision"
outcome = "outcome"
score = "score"
outcome_affected = false
group = "region"
protected = "community"
regress = "years_in_post"
maker_word = "doctor"
case_word = "patient"
outcome_word = "illness"
""",
    "programme": """\
source = "simulated-programme.csv"
title = "Simulated screening programme with no machine"
maker = "maker"
decision = "decision"
outcome = "outcome"
outcome_affected = false
covariates = "x*"
group = "region"
maker_word = "reader"
case_word = "screening"
outcome_word = "cancer"

[set.standards]
flag_rate = [0.05, 0.2]
sensitivity = [0.4, 1]
""",
    "trial": """\
source = "simulated-trial.csv"
title = "Simulated trial of a risk tool for judges"
maker = "maker"
treatment = "shown"
decision = "decision"
outcome = "outcome"
covariates = "x*"
protected = "community"
recommendation = "recommendation"
day = "day"
maker_word = "judge"
outcome_word = "arrest"
""",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, default="auditkit-demo")


def main(arguments: argparse.Namespace) -> int:
    folder = Path(arguments.out)
    for name in _SETTINGS:
        check_target(folder / name, arguments.overwrite)
    clinics = simulate(_CLINICS, seed=1)
    years = np.rint(
        np.clip(8 * clinics.makers["skill"] + np.random.default_rng(1).normal(2, 3, _CLINICS.makers), 0, 40)
    )
    cases = clinics.cases.assign(years_in_post=years.to_numpy(int)[clinics.cases["maker"].cat.codes])
    programme = simulate(_PROGRAMME, seed=1).cases
    # One reader also recalls whoever has a high x2, so that the funnel has something to show.
    cautious = (programme["maker"].cat.codes == 7) & (programme["x2"] > 0.4)
    programme = programme.drop(columns="score").assign(decision=programme["decision"].mask(cautious, 1))
    trial = simulate_trial(TrialWorld(cases=10_000), seed=1).cases
    records = {"audit": cases.round(6), "programme": programme.round(4), "trial": trial.round(6)}
    files = {folder / f"simulated-{name}.csv": csv_bytes(rows) for name, rows in records.items()}
    files |= {folder / f"{name}.toml": text.encode() for name, text in _SETTINGS.items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and is not the demo's own. Choose another --out.")
    write_files(files)
    for name in _SETTINGS:
        print(f"\n== A simulated {name}: auditkit run {folder / name}.toml --out {folder / name}\n")
        audit_into(folder / name, *resolve(folder / f"{name}.toml", {}), overwrite=arguments.overwrite)
    return 0
