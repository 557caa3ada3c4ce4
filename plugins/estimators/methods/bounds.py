"""Effects in the principal strata with no assumption about why makers decide as they do."""

from dataclasses import dataclass

import numpy as np

from auditkit import Bools, CannotCompute, Floats

from .arms import Contrast, arms, contrast, share
from .estimates import Estimates
from .means import ALPHA, Grouping, Measured
from .trial import Trial


@dataclass(frozen=True)
class Bounds:
    """For each level of a grouping. The strata are the safe, any preventable ones pooled, and the risky."""

    shares: list[Measured]
    effects: list[Measured]
    spared: Contrast
    """P(D = 0, Y = 0): the cases that were safe and got the most lenient decision."""
    events: Contrast
    refuted: Bools
    """Where a share's range is empty by more than chance. No effect is given there."""


def bound(trial: Trial, grouping: Grouping, alpha: float = ALPHA) -> Bounds:
    """Bound each effect by its identified numerator over the range of its stratum's share.

        ace_safe  =  ΔP(D=0, Y=0) / P(safe)     max_z P(D=0, Y=0 | z) <= P(safe)  <= min_z P(Y=0 | z)
        ace_risky = -ΔP(D=k, Y=1) / P(risky)    max_z P(D=k, Y=1 | z) <= P(risky) <= min_z P(Y=1 | z)
        ace_preventable = -ΔP(Y=1) / (1 - P(safe) - P(risky))

    The interval divides the numerator's interval by the range widened by its own. The two margins add,
    so each end errs less often than stated whatever their correlation.
    """
    clear, unknown = ~trial.event & ~trial.unknown, trial.unknown
    lenient, strict = trial.decision == 0, trial.decision == trial.k
    spared = contrast(grouping, clear & lenient, unknown & lenient, alpha)
    futile = contrast(grouping, trial.event & strict, unknown & strict, alpha)
    events, calm = (contrast(grouping, hit, unknown, alpha) for hit in (trial.event, clear))
    safe, risky = (
        _range(spared if trial.affected else calm, calm),
        _range(futile if trial.affected else events, events),
    )
    refuted = (safe.lower > safe.upper) | (risky.lower > risky.upper)
    if trial.affected or unknown.any():
        rest = _ranged(
            *(np.clip(1 - one - other, 0, 1) for one, other in zip(_ends(safe), _ends(risky), strict=True))
        )
        shares = [safe, rest, risky]
        effects = list(map(_divide, (spared.difference, -events.difference, -futile.difference), shares))
        if not trial.affected:
            del shares[1], effects[1]
    else:
        seen = [
            share(grouping, stratum, np.ones(len(trial), bool)).measured(alpha)
            for stratum in (clear, trial.event)
        ]
        seen += [
            arms(grouping, lenient, clear).difference(alpha),
            -arms(grouping, strict, trial.event).difference(alpha),
        ]
        shares, effects = ([Measured.between(m, m) for m in half] for half in (seen[:2], seen[2:]))
    shares, effects = ([measured.only(~refuted) for measured in found] for found in (shares, effects))
    return Bounds(shares, effects, spared, events, refuted)


def require_unrefuted(trial: Trial) -> None:
    """Refuse to go on where the arms alone show that the strata cannot be as assumed."""
    if bound(trial, trial.everyone).refuted[0]:
        raise CannotCompute(
            "The arms differ in a way that the assumptions rule out: the recommendation seems to change the "
            "outcome other than through the decision, or the decision acts on it other than as stated."
        )


def as_estimates(trial: Trial, found: dict[Grouping, Bounds]) -> Estimates:
    """The pooled preventable stratum has no number, unless it is the only one."""
    estimates = Estimates()
    strata = {"ace_safe": 0, "ace_preventable": 1 if trial.k == 1 else None, "ace_risky": trial.k + 1}
    if not trial.affected:
        del strata["ace_preventable"]
    for grouping, bounds in found.items():
        for (name, stratum), size, effect in zip(strata.items(), bounds.shares, bounds.effects, strict=True):
            estimates.add(name, grouping, effect, stratum=stratum)
            if grouping is not trial.makers:
                estimates.add("share", grouping, size, stratum=stratum)
    return estimates


def _ranged(least: Floats, most: Floats, lower: Floats, upper: Floats) -> Measured:
    gaps = np.full(len(least), np.nan)
    return Measured(gaps, gaps, lower, upper, least, most)


def _ends(size: Measured) -> tuple[Floats, Floats, Floats, Floats]:
    """The ends of a range, turned round as they are when it is subtracted."""
    return size.most, size.least, size.upper, size.lower


def _range(floor: Contrast, ceiling: Contrast) -> Measured:
    least = np.maximum(floor.without.least, floor.shown.least)
    most = np.minimum(ceiling.without.most, ceiling.shown.most)
    lower = np.maximum(floor.without.lower, floor.shown.lower)
    upper = np.minimum(ceiling.without.upper, ceiling.shown.upper)
    # Chance alone can cross the ends of a narrow range; only crossed intervals refute it.
    least, most, sound = np.minimum(least, most), np.maximum(least, most), lower <= upper
    return _ranged(
        least,
        most,
        np.where(sound, np.minimum(lower, least), lower),
        np.where(sound, np.maximum(upper, most), upper),
    )


def _divide(top: Measured, size: Measured) -> Measured:
    def highest(numerator: Floats, least: Floats, most: Floats) -> Floats:
        return np.clip(numerator / np.maximum(np.where(numerator > 0, least, most), 1e-12), -1, 1)

    # A stratum in which nobody can be has no effect to bound.
    most = np.where(size.most > 0, size.most, np.nan)
    least = np.minimum(size.least, most)
    return _ranged(
        -highest(-top.least, least, most),
        highest(top.most, least, most),
        -highest(-top.lower, size.lower, size.upper),
        highest(top.upper, size.lower, size.upper),
    )
