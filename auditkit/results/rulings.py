"""The one rule that answers every declaration of whose cases stand behind a result."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.arrays import Bools, Floats, Ints, Rows
from ..model.cases import Cases, Labels
from ..model.partitions import casewise, lookup
from ..stats.membership import GroupMembership
from .cells import CrossTables, decision_facts, outcome_facts, repeated_subjects
from .disclosure import FEWEST_MAKERS, ONE_MAKER, SMALL_COUNT, TWO_MAKERS, Ruling, dominated_rows
from .published_sets import PublishedSets


def check_publishable(cases: Cases) -> None:
    """Refuse cases whose totals would be the figures of one or two makers."""
    everyone = np.zeros_like(cases.flag, np.int8)
    if cases.maker is not None and not PublishedSets.of(cases).passes(everyone, 1, 0)[0]:
        raise InputError(
            f"A public edition needs at least {FEWEST_MAKERS} makers and more than {SMALL_COUNT} cases. No "
            f"maker may have {ONE_MAKER:.0%} of the cases, flags or events, and no two {TWO_MAKERS:.0%}: "
            "every figure would be about them."
            + " In a trial that also holds of each arm and each decision, so merge a decision that few "
            "makers use with the next."
            * (cases.treatment is not None)
            + " A case or cluster counts once, however many rows it has, and then more than "
            f"{SMALL_COUNT} must have the event and more than {SMALL_COUNT} lack it."
            * (repeated_subjects(cases) is not None)
        )


class Disclosure:
    """Answers each declaration, in the light of all that it has allowed before.

    A report of saved audits has no cases, and gives the counts that they keep `secret`. It may publish only
    the whole, and what has been decided from their sums.
    """

    def __init__(self, cases: Cases | None, secret: frozenset[float] = frozenset()) -> None:
        self._cases, self._secret = cases, secret
        self._published: dict[int, PublishedSets] = {}
        self._rulings: dict[tuple[int, ...], tuple[Ruling, object]] = {}
        self._models: dict[str, Floats] = {}
        """For each response, a basis of the terms that it has been regressed on."""

    def of_whole(self) -> Ruling:
        return self.of_cases(self._cases, None, None, (), None)

    def of_cases(
        self, cases: Any, rows: Rows | None, makers: Bools | Labels | None, by: Sequence[Labels], flags: Any
    ) -> Ruling:
        if self._cases is None:
            return Ruling(np.array([rows is None and makers is None and not by]), np.full(1, self._secret))
        return self._once(self._decide, cases, rows, makers, flags if repeated_subjects(cases) else None, *by)

    def _once(self, decide: Callable[..., Ruling], *asked: Any) -> Ruling:
        if (key := tuple(map(id, asked))) not in self._rulings:
            # What was asked is kept, so that its ids are not used again.
            self._rulings[key] = decide(*asked), asked
        return self._rulings[key][0]

    def of_counts(self, counts: Any) -> Ruling:
        level, maker = np.nonzero(counts > 0)
        allowed = PublishedSets(maker, counts[level, maker]).decide(level, len(counts), FEWEST_MAKERS)
        # Nothing says which cases these are, so they could be a cell of the whole.
        return Ruling.of(allowed) & self.of_whole()

    def of_weights(self, weights: Any) -> Ruling:
        """Unequal weights count as Kish's effective number of makers."""
        total = weights.sum(axis=1)
        enough = total**2 > SMALL_COUNT * (weights**2).sum(axis=1) * (1 + 1e-9)
        return Ruling.of(enough & ~dominated_rows(weights))

    def of_model(self, *model: Any) -> Ruling:
        """From a model of several audits, their own could be subtracted."""
        return Ruling.of([False]) if self._cases is None else self._once(self._decide_model, *model)

    def _decide_model(self, response: str, terms: Floats, makers: Bools, weights: Floats | None) -> Ruling:
        """A fit by least squares or by logit gives back the response's sum over each term.

        So each term must set enough makers apart. And no combination of them, with those of the earlier
        models, may be dominated: some makers' share of one is at most the sum of their leverages.
        """
        from scipy.linalg import orth

        varying = terms[:, np.ptp(terms, axis=0) > 0]
        apart = [len(term) - np.unique(term, return_counts=True)[1].max() for term in varying.T]
        spread = self.of_weights((varying - np.median(varying, axis=0)).T ** 2).allowed
        own = np.zeros((len(makers), terms.shape[1]))
        own[makers] = terms / np.maximum(np.abs(terms).max(axis=0), np.finfo(float).tiny)
        own[makers] *= 1 if weights is None else np.sqrt(weights / weights.max())[:, None]
        basis = orth(np.hstack([self._models.get(response, own), own]), rcond=1e-9)
        passed = min([len(terms), *apart]) > SMALL_COUNT and spread.all()
        if passed := passed and np.sort((basis**2).sum(axis=1))[-2:].sum() < ONE_MAKER:
            self._models[response] = basis
        return Ruling.of([bool(passed)])

    def _decide(self, cases: Cases, rows: Rows | None, makers: Any, flags: Any, *by: Labels) -> Ruling:
        level: Ints = np.zeros_like(cases.flag, np.int64)
        shape = [1]
        is_mask = makers is not None and not isinstance(makers, Labels)
        if makers is not None:
            assert cases.maker is not None
            codes, shape = (makers, [2]) if is_mask else (makers.codes, [len(makers)])
            level = lookup(codes.astype(np.int64), cases.maker.codes)
        for labels in by:
            level, shape = level * len(labels) + labels.codes, [*shape, len(labels)]
        if rows is not None:
            level = _placed(level[rows], rows, level)
        # A reader can know who is in a group, or has an attribute, so a figure of a few is about each.
        known = makers is not None or (len(by) == 1 and _groups_makers(by[0], cases))
        levels = prod(shape)
        allowed = self._publish(cases, level, levels, SMALL_COUNT + 1 if known else FEWEST_MAKERS)
        ruling = Ruling.of(allowed)
        for outcome in outcome_facts(cases):
            if flags is None:
                tables = CrossTables.of(cases, level, levels, [*decision_facts(cases), outcome])
                ruling &= Ruling(allowed, tables.covered(allowed, shape).secret_counts())
            else:
                # Shared ties leave these counts no whole numbers to be known by, so the set goes.
                flagged = _placed(flags > 0.5, slice(None) if rows is None else rows, level) > 0
                tables = CrossTables.of(cases, level, levels, [(flagged, 2), outcome])
                tables = replace(tables, dominated=tables.dominated & False)  # No maker decided them.
                ruling &= Ruling.of(~tables.covered(allowed, shape).telling[:, :-1].any(axis=(1, 2)))
        return ruling.take(slice(levels // 2, None)) if is_mask else ruling

    def _publish(self, cases: Cases, level: Ints, levels: int, fewest: int) -> Bools:
        """Sets of some of the audit's cases must fit in with those of all of them."""
        whole = self._cases or cases
        if len(whole) != len(cases):
            inside = np.isin(whole.row, cases.row)
            if inside.sum() == len(cases):
                level = _placed(level, inside, inside)
            else:
                whole = cases
        if id(whole) not in self._published:
            self._published[id(whole)] = PublishedSets.of(whole)
        return self._published[id(whole)].decide(level, levels, fewest)


@casewise
def _placed(level: Ints, rows: Rows, among: Any) -> Ints:
    placed = np.full(len(among), -1)
    placed[rows] = level
    return placed


def _groups_makers(labels: Labels, cases: Cases) -> bool:
    """Whether it is a --group column, or has one level for each maker, as their own sex would."""
    if cases.maker is None or any((labels.codes == g.codes).all() for g in cases.groups.values()):
        return True
    return GroupMembership.of(cases.maker.codes, np.zeros(len(cases.maker), int), labels.codes).nested
