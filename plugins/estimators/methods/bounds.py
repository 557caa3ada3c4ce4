"""Effects in the principal strata with no assumption about why makers decide as they do."""

from dataclasses import dataclass, replace

import numpy as np

import auditkit as ak

from .arms import Contrast, arms, contrast, share
from .grouping import Estimates, Grouping, Key
from .trial import Trial
from .trial_estimate import ALPHA, TrialEstimate

SHIFT_ALPHA = 0.3
"""The level at which a shift in leniency casts doubt on good news. Bad news needs a clear one."""


@dataclass(frozen=True)
class Bounds:
    """For each level of a grouping. The strata are the safe, any preventable ones pooled, and the risky."""

    shares: list[TrialEstimate]
    effects: list[TrialEstimate]
    spared: Contrast
    """P(D = 0, Y = 0): the cases that were safe and got the most lenient decision."""
    events: Contrast
    refuted: ak.Bools
    """Where a share's range is empty by more than chance. No effect is given there."""


def bound(trial: Trial, grouping: Grouping, alpha: float = ALPHA) -> Bounds:
    """Bound each effect by its identified numerator over the range of its stratum's share.

        ace_safe  =  ΔP(D=0, Y=0) / P(safe)     max_z P(D=0, Y=0 | z) <= P(safe)  <= min_z P(Y=0 | z)
        ace_risky = -ΔP(D=k, Y=1) / P(risky)    max_z P(D=k, Y=1 | z) <= P(risky) <= min_z P(Y=1 | z)
        ace_preventable = -ΔP(Y=1) / (1 - P(safe) - P(risky))

    The interval divides the numerator's interval by the range widened by its own. The two margins add,
    so each end errs less often than stated whatever their correlation.
    """
    no_event, unknown = ~trial.event & ~trial.unknown, trial.unknown
    lenient, strict = trial.decision == 0, trial.decision == trial.k
    spared = contrast(grouping, no_event & lenient, unknown & lenient, alpha)
    flagged_events = contrast(grouping, trial.event & strict, unknown & strict, alpha)
    events, no_events = (contrast(grouping, hit, unknown, alpha) for hit in (trial.event, no_event))
    safe = _range(spared if trial.affected else no_events, no_events)
    risky = _range(flagged_events if trial.affected else events, events)
    refuted = (safe.lower > safe.upper) | (risky.lower > risky.upper)
    if trial.affected or unknown.any():
        # Subtracting a range turns its ends round.
        most, least, upper, lower = np.clip(1 - np.array(safe.ends) - risky.ends, 0, 1)
        rest = TrialEstimate(least, most, lower, upper, exported="bounds")
        shares = [safe, rest, risky]
        effects = list(
            map(_divide, (spared.difference, -events.difference, -flagged_events.difference), shares)
        )
        if not trial.affected:
            del shares[1], effects[1]
    else:
        everyone = grouping.equal
        shares = [share(grouping, stratum, everyone).interval(alpha) for stratum in (no_event, trial.event)]
        effects = [
            arms(grouping, lenient, no_event).difference(alpha),
            -arms(grouping, strict, trial.event).difference(alpha),
        ]
        shares, effects = ([replace(m, exported="both") for m in found] for found in (shares, effects))
    shares, effects = ([estimate.only(~refuted) for estimate in found] for found in (shares, effects))
    return Bounds(shares, effects, spared, events, refuted)


def require_unrefuted(trial: Trial) -> None:
    """Refuse to go on where the arms alone show that the strata cannot be as assumed."""
    if bound(trial, trial.everyone).refuted[0]:
        raise ak.CannotCompute(
            "The arms differ in a way that the assumptions rule out: the recommendation seems to change the "
            "outcome other than through the decision, or the decision acts on it other than as stated."
        )


def benefit_signs(trial: Trial, found: Bounds) -> tuple[int, int]:
    """For safe cases and for those at risk: 1 if clearly decided better, -1 if worse, and otherwise 0."""
    if trial.affected:
        return found.spared.difference.sign[0], -found.events.difference.sign[0]
    return found.effects[0].sign[0], -found.effects[-1].sign[0]


def explaining_shift(trial: Trial, safe: int, at_risk: int, alpha: float) -> str:
    """`more lenient` or `stricter`, if decisions moved in the way that by itself gives these signs.

    Leniency raises P(D=0, Y=0) and P(Y=1) together whatever the tool knows, and the second is the harder
    to see. So a gain on one side counts only beside a gain on the other, or with no such shift.
    """
    if safe == at_risk:
        return ""
    lenient = 1 if safe > at_risk else -1
    cuts = range(trial.k if at_risk else 1)
    moved = (contrast(trial.everyone, trial.decision <= cut, alpha=alpha).difference.sign[0] for cut in cuts)
    return ("more lenient" if lenient > 0 else "stricter") if lenient in moved else ""


def as_estimates(trial: Trial, found: dict[Grouping, Bounds]) -> Estimates:
    """The pooled preventable stratum has no number, unless it is the only one."""
    estimates = Estimates()
    strata = {"ace_safe": 0, "ace_preventable": 1 if trial.k == 1 else None, "ace_risky": trial.k + 1}
    if not trial.affected:
        del strata["ace_preventable"]
    for grouping, bounds in found.items():
        for (name, stratum), size, effect in zip(strata.items(), bounds.shares, bounds.effects, strict=True):
            estimates[Key(name, grouping, stratum=stratum)] = effect
            if grouping is not trial.makers:
                estimates[Key("share", grouping, stratum=stratum)] = size
    return estimates


def _range(floor: Contrast, ceiling: Contrast) -> TrialEstimate:
    least = np.maximum(floor.without.least, floor.shown.least)
    most = np.minimum(ceiling.without.most, ceiling.shown.most)
    lower = np.maximum(floor.without.lower, floor.shown.lower)
    upper = np.minimum(ceiling.without.upper, ceiling.shown.upper)
    # Chance alone can cross the ends of a narrow range; only crossed intervals refute it.
    least, most, sound = np.minimum(least, most), np.maximum(least, most), lower <= upper
    lower, upper = np.where(sound, [np.minimum(lower, least), np.maximum(upper, most)], [lower, upper])
    return TrialEstimate(least, most, lower, upper, exported="bounds")


def _divide(top: TrialEstimate, size: TrialEstimate) -> TrialEstimate:
    def highest(numerator: ak.Floats, least: ak.Floats, most: ak.Floats) -> ak.Floats:
        return np.clip(numerator / np.maximum(np.where(numerator > 0, least, most), 1e-12), -1, 1)

    # A stratum in which nobody can be has no effect to bound.
    most = np.where(size.most > 0, size.most, np.nan)
    least = np.minimum(size.least, most)
    return TrialEstimate(
        -highest(-top.least, least, most),
        highest(top.most, least, most),
        -highest(-top.lower, size.lower, size.upper),
        highest(top.upper, size.lower, size.upper),
        exported="bounds",
    )
