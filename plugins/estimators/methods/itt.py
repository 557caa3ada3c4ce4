"""Intention-to-treat effects: differences between the arms' means."""

from .arms import contrast
from .estimates import Estimates
from .trial import Trial


def intention_to_treat(trial: Trial) -> Estimates:
    """ΔP(D = d) for each decision, and ΔP(Y = 1), bounded where outcomes are unknown."""
    estimates = Estimates()
    for grouping in trial.groupings:
        for d in range(trial.k + 1):
            estimates.add(
                "decision", grouping, contrast(grouping, trial.decision == d).difference, decision=d
            )
        estimates.add("outcome", grouping, contrast(grouping, trial.event, trial.unknown).difference)
    return estimates
