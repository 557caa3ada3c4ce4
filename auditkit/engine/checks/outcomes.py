"""Finds outcomes that are late, one-sided or changed by the decision."""

from functools import cache

import numpy as np
from scipy.special import xlogy

from ...errors import InputError
from ...model.arrays import Bools, Floats, Ints
from ...model.cases import UNKNOWN
from ...model.evidence import Evidence
from ...model.partitions import kept, lookup
from ...stats.grouping import cross_codes
from .strata import cuts_below, design_effect, score_bands

_STRETCHES = 40
_TAILS = (1, 2, 4, 6, 8, 12, 16)
"""How many of the last stretches are compared with those before them."""
_COMPLETE = "If the outcomes are complete as they stand, pass --assume complete-outcomes."


def refuse_late_outcomes(evidence: Evidence, name: str) -> None:
    """Raise InputError if, at equal scores, the event rate falls away at the end of the dates.

    Risk may drift, so a fall counts only if it halves the rate, or strikes one side of the decision or of
    the score much more than the other.
    """
    cases = evidence.cases
    known, time = evidence.outcome != UNKNOWN, None if cases.period is None else cases.period.codes
    if cases.date is not None:
        known, time = known & ~np.isnat(cases.date), cases.date.view(np.int64)
    if time is None:
        return
    rows = kept(np.flatnonzero(known))
    time, event = time[rows], evidence.outcome[rows] == 1
    if event.sum() < 30:
        return
    cuts = np.quantile(time[:: 1 + len(rows) // 100_000], np.arange(1, _STRETCHES) / _STRETCHES)
    stretch, band = cuts_below(time, np.floor(cuts).astype(time.dtype)), score_bands(evidence.score[rows])
    stratum = band if cases.within is None else cross_codes(cases.within.codes[rows], band).cell
    # Rows that share an outcome count as one. Keeping one row of each would favour those with few.
    weight = 1.0
    if cases.unit is not None:
        weight /= design_effect(event - event.mean(), stretch // 4, cases.unit.codes[rows])
    raw, adjusted = (_Series(stretch, each, event, weight) for each in (np.zeros_like(band), stratum))

    @cache
    def sides() -> list[list[_Series]]:
        halves = ((side, ~side) for side in (evidence.flag[rows], band > 2))
        return [[_Series(stretch[own], stratum[own], event[own], weight) for own in pair] for pair in halves]

    for tail in reversed(_TAILS):
        # A change of case mix explains a raw fall, and a change in the score's scale an adjusted one.
        fall, z = np.minimum(raw.fall(tail), adjusted.fall(tail))
        halved, margin = z >= 4 and fall >= np.log(2), 2.5 if z >= 3 else 3.5
        if halved or (z >= 1.5 and any(_one_sided(pair, tail, margin) for pair in sides())):
            late = stretch >= _STRETCHES - tail
            last = time[~late].max()
            if cases.date is not None:
                end = str(last.view(cases.date.dtype).astype("M8[D]"))
                remedy = f"--to {end} or earlier"
            elif cases.period is not None:
                end, remedy = cases.period.names[last], "--where"
            unexplained = ", and the scores do not explain it" if band.any() else ""
            raise InputError(
                f"The event rate of {name!r} falls from {event[~late].mean():.1%} to "
                f"{event[late].mean():.1%} after {end}{unexplained}. Outcomes that "
                "have not arrived yet and are recorded as no event would give false verdicts. Leave those "
                f"cells blank, or end the audit where the outcomes are complete, with {remedy}. {_COMPLETE}"
            )


def refuse_unverified(evidence: Evidence, name: str) -> None:
    """Raise InputError if no unflagged case has the event, though many that scored as high do."""
    counts, flag, event = evidence.counts, evidence.flag, evidence.outcome == 1
    if counts.fn.any() or counts.tp.sum() < 30 or counts.fp.sum() < counts.tp.sum() / 4:
        return
    if (evidence.score[~flag & (evidence.outcome == 0)] >= np.median(evidence.score[event])).sum() >= 100:
        raise InputError(
            f"All {counts.tp.sum():,} events of {name!r} are among the flagged cases. If only flagged cases "
            "were followed up, every maker would seem to miss nothing. Leave blank the outcomes that were "
            f"never checked. {_COMPLETE}"
        )


def refuse_reversed_flags(evidence: Evidence, name: str) -> None:
    """Raise InputError if the Mantel-Haenszel odds ratio of flag and event is clearly under 2/3."""
    c = evidence.counts
    n = np.maximum(c.positives + c.negatives, 1)
    concordant, discordant = c.tp / n * c.tn, c.fp / n * c.fn
    lead = concordant - discordant
    # The makers are the sample, and a wrong setting spares none, so those who guess badly get their verdict.
    clear = discordant.sum() >= max(1.5 * concordant.sum(), 30) and lead.sum() < -2 * np.sqrt(lead @ lead)
    if clear and np.mean(lead > 3 * np.sqrt((concordant + discordant) / 2)) < 0.05:
        raise InputError(
            f"Flagged cases have the event of {name!r} clearly less often than the others, maker after "
            "maker. If a flag can prevent the event, pass --outcome-affected yes. If the decisions are read "
            "the wrong way round, name the flag with --flagged. If the makers do worse than chance, pass "
            "--assume right-decisions."
        )


class _Series:
    """Events by stretch of time, beside those expected from each stratum's rate."""

    def __init__(self, stretch: Ints, stratum: Ints, event: Bools, weight: float) -> None:
        rate = np.bincount(stratum, event) / np.maximum(np.bincount(stratum), 1)
        self.observed: Floats = weight * np.bincount(stretch, event, _STRETCHES)
        self.expected: Floats = weight * np.bincount(stretch, lookup(rate, stratum), _STRETCHES)

    def log_ratio(self, tail: int) -> tuple[float, float]:
        """The log of the earlier rate over that in the tail, and its variance."""
        observed, expected = self._split(self.observed, tail) + 0.5, self._split(self.expected, tail) + 0.5
        return -float(np.diff(np.log(observed / expected))[0]), float((1 / observed).sum())

    def fall(self, tail: int) -> tuple[float, float]:
        """That log ratio, and its z by the likelihood ratio, allowing for earlier ups and downs."""
        observed, expected = self._split(self.observed, tail), self._split(self.expected, tail)
        if not observed[0] or not expected[1] or (fall := self.log_ratio(tail)[0]) <= 0:
            return 0, 0
        deviance = 2 * xlogy(observed, observed / expected * expected.sum() / observed.sum()).sum()
        seen, due = self.observed[:-tail], self.expected[:-tail]
        seen, due = seen[due > 0], due[due > 0] * seen.sum() / due.sum()
        steps = np.diff(seen / due) ** 2 / (1 / due[1:] + 1 / due[:-1])
        return fall, float(np.sqrt(max(deviance, 0) / max(steps.mean() if len(steps) else 1, 1)))

    @staticmethod
    def _split(values: Floats, tail: int) -> Floats:
        """The tail, and before it the stretches that it is compared with: near ones, since risk may drift."""
        return np.array([values[-tail - max(2 * tail, 12) : -tail].sum(), values[-tail:].sum()])


def _one_sided(pair: list[_Series], tail: int, z: float) -> bool:
    (one, one_variance), (other, other_variance) = (series.log_ratio(tail) for series in pair)
    return bool(abs(one - other) >= max(np.log(1.5), z * np.sqrt(one_variance + other_variance)))
