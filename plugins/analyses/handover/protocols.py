"""Two ways to set cases aside before anybody is judged: by cluster, and by confusion cell as in the paper."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import auditkit as ak
from auditkit.stats import ClusteredSample

from .rules import split_by_cell

FITTING_SHARE = 4 / 7
"""The paper fits its machine on this share of the judged cases, and takes the curve from the rest."""


@dataclass(frozen=True)
class Holdout:
    """The cases on which makers are judged, and those on which the handover is tried."""

    context: ak.Context
    makers: int
    """How many take part."""
    kept: ak.Bools
    """For each case, as are the next two."""
    aside: ak.Bools
    score: ak.Floats
    curve: ak.RocCurve | None = None

    def __post_init__(self) -> None:
        _need_cases(self.kept, self.aside)

    def judge(self, criteria: Sequence[str]) -> dict[str, ak.Verdicts | str]:
        """Each criterion's verdicts, or its reason for none. The copy of the cases is freed on return."""
        evidence, found = self._subset(self.kept, self.curve), dict[str, ak.Verdicts | str]()
        for criterion in criteria:
            try:
                # `flag_probability` describes the judged cases, and would keep them alive.
                found[criterion] = replace(self.context.judge(evidence, criterion), flag_probability=None)
            except ak.CannotCompute as reason:
                found[criterion] = str(reason)
        return found

    @cached_property
    def held_out(self) -> ak.Evidence:
        return self._subset(self.aside)

    @cached_property
    def sample(self) -> ClusteredSample:
        return ClusteredSample.of(self.held_out.outcome, self.held_out.cluster)

    def _subset(self, chosen: ak.Bools, curve: ak.RocCurve | None = None) -> ak.Evidence:
        rows = np.flatnonzero(chosen)
        return self.context.subset(rows, score=self.score[rows], curve=curve, min_cases=1)


class ByCluster:
    """Whole clusters are held out at random. One machine serves every minimum caseload."""

    def __init__(self, context: ak.Context, held_out: float) -> None:
        self._context = context
        self._aside = aside = context.split([1 - held_out, held_out]) == 1
        _need_cases(~aside, aside)
        self._score = context.learnt_from(~aside) if context.fits else context.evidence.score

    def divide(self, makers: ak.Bools, *, everyone_held_out: bool = False) -> Holdout:
        """Judge these makers, and hold out their cases or everyone's."""
        theirs = makers[self._context.evidence.maker]
        aside = self._aside if everyone_held_out else self._aside & theirs
        return Holdout(self._context, int(makers.sum()), ~self._aside & theirs, aside, self._score)


class ByCell:
    """Each maker's confusion cells are split 4:3:3, anew for each minimum caseload."""

    def __init__(self, context: ak.Context, held_out: float, criteria: Sequence[str]) -> None:
        self._context = context
        self._reads_scores = any(context.criterion(name).reads_scores for name in criteria)
        self._shares = [(1 - held_out) * FITTING_SHARE, (1 - held_out) * (1 - FITTING_SHARE), held_out]

    def divide(self, makers: ak.Bools, *, everyone_held_out: bool = False) -> Holdout:
        """The paper leaves all other makers out altogether, whatever `everyone_held_out` says."""
        context, evidence = self._context, self._context.evidence
        theirs = makers[evidence.maker]
        cell = (
            evidence.maker[theirs].astype(np.intp) * 6
            + evidence.flag[theirs] * 3
            + evidence.outcome[theirs]
            + 1
        )
        part = np.full(len(theirs), -1, dtype=np.int8)
        part[theirs] = split_by_cell(cell, self._shares, context.rng)
        fitting, validating, aside = part == 0, part == 1, part == 2
        _need_cases(fitting, validating, aside)
        score = np.full(len(part), np.nan)
        score[part > 0] = context.score(fitting, part > 0)
        # The paper's criteria read only counts. Any other must not meet scores fitted to these very cases.
        if self._reads_scores:
            score[fitting] = context.score(validating, fitting)
        curve = ak.RocCurve.from_scores(score[validating], evidence.outcome[validating])
        return Holdout(context, int(makers.sum()), fitting | validating, aside, score, curve)


def _need_cases(*parts: ak.Bools) -> None:
    if not all(part.any() for part in parts):
        raise ak.CannotCompute("There are too few [cases], or too few clusters of them, to set some aside.")
