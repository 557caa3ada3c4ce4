"""Simulated periods, and audits of them."""

import numpy as np
import pandas as pd

from auditkit.simulation import World, simulate
from tests.plugins.analyses.auditing import run


def quarter(seed, skill=None, **world):
    """Twelve makers. `skill` maps a maker's number, from 1, to a skill other than the machine's."""
    skills = [(skill or {}).get(number, 1.0) for number in range(1, 13)]
    chosen = World(**{"makers": 12, "cases": 1500, "prevalence": 0.25, "auc": 0.85} | world)
    return simulate(chosen, seed, skill=np.array(skills)).cases.astype({"maker": str})


def audited(cases, **more):
    return run(cases, **{"analysis": "case_mix", "pdf": False} | more)


def together(*quarters, **more):
    cases = pd.concat(frame.assign(quarter=f"Q{number}") for number, frame in enumerate(quarters, 1))
    return audited(cases, period="quarter", analysis="periods", **more)
