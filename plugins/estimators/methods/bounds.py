"""Effects in the principal strata with no assumption about why makers decide as they do."""

from dataclasses import dataclass, replace

import numpy as np

from auditkit import Bools, Floats, ratio

from .arms import Contrast, arms, contrast
from .estimates import Estimates
from .means import Grouping, Measured
from .trial import Trial


@dataclass(frozen=True)
class Bounds:
    """For each level of a grouping. Shares and effects are of the safe, the preventable and the risky."""

    shares: tuple[Measured, Measured, Measured]
    effects: tuple[Measured, Measured, Measured]
    spared: Contrast
    """P(D = 0, Y = 0): the cases that were safe and got the most lenient decision."""
    events: Contrast
    refuted: Bools
    """Where a share's range is empty by more than chance. No effect is given there."""


def bound(trial: Trial, grouping: Grouping) -> Bounds:
    """Bound each effect by its identified numerator over the range of its stratum's share.

        ace_safe  =  ΔP(D=0, Y=0) / P(safe)     max_z P(D=0, Y=0 | z) <= P(safe)  <= min_z P(Y=0 | z)
        ace_risky = -ΔP(D=k, Y=1) / P(risky)    max_z P(D=k, Y=1 | z) <= P(risky) <= min_z P(Y=1 | z)
        ace_preventable = -ΔP(Y=1) / (1 - P(safe) - P(risky))

    The interval divides the numerator's interval by the range widened by its own. The two margins add,
    so each end errs less often than stated whatever their correlation.
    """
    clear, unknown = ~trial.event & ~trial.unknown, trial.unknown
    lenient, strict = trial.decision == 0, trial.decision == trial.k
    spared = contrast(grouping, clear & lenient, unknown & lenient)
    futile = contrast(grouping, trial.event & strict, unknown & strict)
    events, calm = contrast(grouping, trial.event, unknown), contrast(grouping, clear, unknown)
    safe, risky = (_range(spared, calm), _range(futile, events))
    if not trial.affected:
        safe, risky = _range(calm, calm), _range(events, events)
    refuted = (safe.lower > safe.upper) | (risky.lower > risky.upper)
    preventable = _ranged(
        *(
            np.clip(1 - getattr(safe, end) - getattr(risky, end), 0, 1)
            for end in ("bound_upper", "bound_lower", "upper", "lower")
        )
    )
    effects = [
        _divide(spared.difference, safe),
        _divide(-events.difference, preventable),
        _divide(-futile.difference, risky),
    ]
    if not trial.affected and not unknown.any():
        seen = arms(grouping, lenient, clear).difference(), -arms(grouping, strict, trial.event).difference()
        effects[0], effects[2] = (Measured.between(effect, effect) for effect in seen)
    a, b, c, d, e, f = (measured.only(~refuted) for measured in (safe, preventable, risky, *effects))
    return Bounds((a, b, c), (d, e, f), spared, events, refuted)


def as_estimates(trial: Trial, found: dict[Grouping, Bounds]) -> Estimates:
    """The pooled preventable stratum has no number, unless it is the only one."""
    estimates = Estimates()
    strata = {"ace_safe": 0, "ace_preventable": 1 if trial.k == 1 else None, "ace_risky": trial.k + 1}
    for grouping, bounds in found.items():
        for (name, stratum), share, effect in zip(strata.items(), bounds.shares, bounds.effects, strict=True):
            if trial.affected or name != "ace_preventable":
                estimates.add(name, grouping, effect, stratum=stratum)
                if grouping is not trial.makers:
                    estimates.add("share", grouping, share, stratum=stratum)
    return estimates


def _ranged(least: Floats, most: Floats, lower: Floats, upper: Floats) -> Measured:
    return Measured(*np.full((2, len(least)), np.nan), lower, upper, least, most)  # type: ignore[call-arg]


def _range(floor: Contrast, ceiling: Contrast) -> Measured:
    least = np.maximum(floor.without.least, floor.shown.least)
    most = np.minimum(ceiling.without.most, ceiling.shown.most)
    lower = np.maximum(floor.without.lower, floor.shown.lower)
    upper = np.minimum(ceiling.without.upper, ceiling.shown.upper)
    # Chance alone can cross the two ends of a narrow range.
    least, most = np.minimum(least, most), np.maximum(least, most)
    crossed = lower > upper
    return _ranged(
        least,
        most,
        np.where(crossed, lower, np.minimum(lower, least)),
        np.where(crossed, upper, np.maximum(upper, most)),
    )


def _divide(top: Measured, share: Measured) -> Measured:
    def highest(numerator: Floats, least: Floats, most: Floats) -> Floats:
        return np.clip(ratio(numerator, np.maximum(np.where(numerator > 0, least, most), 1e-12)), -1, 1)

    bounds = _ranged(
        -highest(-top.least, share.least, share.most),
        highest(top.most, share.least, share.most),
        -highest(-top.lower, share.lower, share.upper),
        highest(top.upper, share.lower, share.upper),
    )
    # A stratum that may hold nobody has no effect to bound, though chance still limits it.
    empty = share.most <= 0
    return replace(
        bounds,
        bound_lower=np.where(empty, np.nan, bounds.least),
        bound_upper=np.where(empty, np.nan, bounds.most),
    )
