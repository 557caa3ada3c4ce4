"""The audit's own machine and its rivals, each on the cases that it scored."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .difference import PairedDifference, matched_gain

_TONES: tuple[ak.Tone, ...] = ("machine", "third", "fourth", "first", "second")
"""The last two look most like the makers' and the machine's own."""


@dataclass(frozen=True)
class ComparedMachine:
    """One machine, beside the makers."""

    name: str
    place: int
    """0 for the audit's own."""
    evidence: ak.Evidence
    """The cases that it scored, with its scores."""
    rows: ak.Rows
    """Where those stand among all the cases."""
    threshold: float | None
    """As the user gave it."""
    sign: int
    behind: ak.Behind

    @property
    def scored_all(self) -> bool:
        return isinstance(self.rows, slice)

    @cached_property
    def shipped(self) -> ak.Bools | None:
        """What it flags as shipped: from its threshold or, if it only says yes or no, on a yes."""
        score = self.evidence.score
        if self.threshold is not None:
            return score >= self.sign * self.threshold
        return score == self._range[1] if self.says_yes_or_no else None

    @cached_property
    def _range(self) -> tuple[float, float]:
        return self.evidence.score.min(), self.evidence.score.max()

    @cached_property
    def says_yes_or_no(self) -> bool:
        (low, high), score = self._range, self.evidence.score
        return bool(low < high and ((score == low) | (score == high)).all())

    @property
    def gives_probabilities(self) -> bool:
        low, high = self._range
        return self.sign > 0 and 0 <= low < high <= 1 and not self.says_yes_or_no

    @cached_property
    def gain(self) -> PairedDifference:
        evidence = self.evidence
        return matched_gain(evidence.matching, evidence.outcome, evidence.maker, evidence.cluster)

    @cached_property
    def auc(self) -> Estimate:
        if not _rarer_outcome(self.evidence):
            return Estimate.missing()
        return Estimate.normal(self.evidence.curve.auc, self.evidence.auc_se).clip(0, 1)

    @property
    def runs_backward(self) -> bool:
        """Whether it is a rival that is clearly worse than guessing, as a column coded the other way is."""
        return bool(self.place and self.auc.upper[0] < 0.5)

    def style(self) -> tuple[ak.Tone, bool]:
        """Its tone in a figure, and whether its line is dashed."""
        return _TONES[self.place % len(_TONES)], self.place >= len(_TONES)


@dataclass(frozen=True)
class ComparedMachines:
    """The machines of an audit, its own first."""

    machines: list[ComparedMachine]


def family_size(machines: int) -> int:
    """The claims that share one 5%: each machine's gain, and each rival's difference in AUC."""
    return 2 * machines - 1


def compared_machines(context: ak.Context) -> ComparedMachines:
    settings, cases, whole = context.settings, context.cases, context.evidence
    column = settings.score_of(context.outcome)

    def compared(name: str, place: int, evidence: ak.Evidence, rows: ak.Rows, sign: int) -> ComparedMachine:
        behind = ak.Behind(cases, rows=None if isinstance(rows, slice) else rows)
        behind = behind.support(_rarer_outcome(evidence))
        called = name if place or (name and not context.fits) else "fitted" if context.fits else "rule"
        return ComparedMachine(called, place, evidence, rows, settings.threshold_of(name), sign, behind)

    machines = [compared(column, 0, whole, slice(None), ak.ScoreScale.of(settings).sign)]
    for place, (name, score) in enumerate(cases.other_scores.items(), 1):
        if (missing := np.isnan(score)).all():
            raise ak.InputError(f"--other-score {name} is blank in every case that is audited. Leave it out.")
        rows = np.flatnonzero(~missing) if missing.any() else slice(None)
        sign = 1 if settings.score_direction == "higher" else -1
        machines.append(compared(name, place, context.subset(rows, score=score[rows]), rows, sign))
    return ComparedMachines(machines)


def _rarer_outcome(evidence: ak.Evidence) -> int:
    """The number of events or of non-events, whichever is smaller."""
    return int(min(evidence.counts.positives.sum(), evidence.counts.negatives.sum()))
