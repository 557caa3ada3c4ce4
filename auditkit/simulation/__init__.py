"""Simulated decisions with known truth, for the demo, the tests, the benchmarks and calibration."""

from .makers import Simulated, World, national_caseloads, simulate
from .trial import SimulatedTrial, TrialWorld, simulate_trial

__all__ = [
    "Simulated",
    "SimulatedTrial",
    "TrialWorld",
    "World",
    "national_caseloads",
    "simulate",
    "simulate_trial",
]
