"""Two ways to set cases aside before anybody is judged: by cluster, and by confusion cell as in the paper."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditkit import Bools, CannotCompute, Context, Evidence, Floats, Ints, RocCurve

from ...statistics.rates import Blocks
from .rules import split_by_cell

FITTING_SHARE = 4 / 7
"""The paper fits its machine on this share of the judged cases, and takes the curve from the rest."""


@dataclass(frozen=True)
class Division:
    """The cases on which makers are judged, and those on which the handover is tried."""

    judged: Evidence
    held_out: Evidence
    rows: Ints
    """The positions of the held-out cases."""
    makers: int
    """How many makers take part."""

    @cached_property
    def blocks(self) -> Blocks:
        return Blocks.of(self.held_out.outcome, self.held_out.cases.unit)


class ByCluster:
    """Whole clusters are held out at random. One machine serves every minimum caseload."""

    def __init__(self, context: Context, held_out: float) -> None:
        self._context = context
        aside = context.split([1 - held_out, held_out]) == 1
        self._kept, self._aside = np.flatnonzero(~aside), np.flatnonzero(aside)
        _need_cases(self._kept, self._aside)
        self._judged = context.subset(self._kept, min_cases=1)
        self._held_out = context.subset(self._aside, score=context.score(self._kept, self._aside))

    def divide(self, makers: Bools, *, everyone_held_out: bool = False) -> Division:
        """Judge these makers, and hold out their cases or everyone's."""
        _, judged = self._only(makers, self._kept, self._judged)
        rows, held_out = self._only(makers | everyone_held_out, self._aside, self._held_out)
        return Division(judged, held_out, rows, int(makers.sum()))

    def _only(self, makers: Bools, rows: Ints, evidence: Evidence) -> tuple[Ints, Evidence]:
        if makers.all():
            return rows, evidence
        theirs = makers[evidence.maker]
        _need_cases(chosen := rows[theirs])
        return chosen, self._context.subset(chosen, score=evidence.score[theirs], min_cases=1)


class ByCell:
    """Each maker's confusion cells are split 4:3:3, anew for each minimum caseload."""

    def __init__(self, context: Context, held_out: float) -> None:
        self._context = context
        self._shares = [(1 - held_out) * FITTING_SHARE, (1 - held_out) * (1 - FITTING_SHARE), held_out]

    def divide(self, makers: Bools, *, everyone_held_out: bool = False) -> Division:
        """The paper leaves all other makers out altogether, whatever `everyone_held_out` says."""
        context, evidence = self._context, self._context.evidence
        rows = np.flatnonzero(makers[evidence.maker])
        outcome = evidence.outcome[rows]
        cell = evidence.maker[rows].astype(np.intp) * 6 + evidence.flag[rows] * 3 + outcome + 1
        part = split_by_cell(cell, self._shares, context.rng)
        fitting, validating, aside = part == 0, part == 1, part == 2
        _need_cases(rows[fitting], rows[validating], rows[aside])
        score: Floats = np.empty(len(rows))
        score[~fitting] = context.score(rows[fitting], rows[~fitting])
        # The paper's criteria read only counts. Any other must not meet scores fitted to these very cases.
        score[fitting] = context.score(rows[validating], rows[fitting])
        curve = RocCurve.from_scores(score[validating], outcome[validating])
        judged = context.subset(rows[~aside], score=score[~aside], curve=curve, min_cases=1)
        return Division(
            judged, context.subset(rows[aside], score=score[aside]), rows[aside], int(makers.sum())
        )


def _need_cases(*parts: Ints) -> None:
    if not all(map(len, parts)):
        raise CannotCompute("There are too few [cases], or too few clusters of them, to set some aside.")
