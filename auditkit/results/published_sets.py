"""Which sets of cases may be published together: no sum or difference of them may break the rule either."""

import hashlib
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from ..model.cases import Cases
from ..model.partitions import gathered, kept, lookup
from ..stats.grouping import cross_codes, group_sum
from .cells import CrossTables, outcome_facts, repeated_subjects
from .disclosure import ONE_MAKER, SMALL_COUNT, TWO_MAKERS, Contributions

MOST_SETS, FEW_SETS = 2000, 20
"""Differencing takes time in the cube of the sets. Past the most, a table keeps only its largest few."""


class PublishedSets:
    """The sets that are published of some records. An atom is the records that no set parts.

    A record is a case, or a sum of `weight` cases. `events` are its flags, its events or the like.
    """

    def __init__(
        self, maker: Ints | None, weight: Floats | None, *events: Any, repeated: Cases | None = None
    ) -> None:
        self._maker, self._weight, self._events, self._repeated = maker, weight, events, repeated
        self._atom: Any = None if maker is None else np.zeros_like(maker)
        self._sets = np.zeros((1, 1), np.int32)
        """For each family of sets, the number of each atom's published set, or -1. The total is set 0."""
        self._decided: dict[object, Bools] = {}

    @classmethod
    def of(cls, cases: Cases) -> Self:
        events = [cases.flag, *(outcome == 1 for outcome in cases.outcomes.values())]
        if cases.treatment is not None:
            # A trial reports on each arm and on each level of the decision.
            events += [cases.treatment, ~cases.treatment]
            events += [cases.decision == level for level in np.unique(cases.decision)]
        repeated = None if repeated_subjects(cases) is None else cases
        return cls(None if cases.maker is None else cases.maker.codes, None, *events, repeated=repeated)

    def passes(self, level: Ints, levels: int, fewest: int) -> Bools:
        """The rule for each set on its own. A record of level -1 is in none."""
        passed = self._sizes(level, levels) > SMALL_COUNT
        if self._maker is not None:
            pairs = cross_codes(level + 1, self._maker)
            cases, *events = (
                Contributions.of_sums(pairs.first, levels + 1, group_sum(pairs.cell, each))
                for each in (self._weight, *self._events)
            )
            passed &= ((cases.makers >= fewest) & ~cases.dominated)[1:]
            for each in events:
                # A share of the events, flags or an arm is about whoever had them. A few are withheld anyway.
                passed &= ((each.cases <= SMALL_COUNT) | ~each.dominated)[1:]
        if self._repeated is not None:
            for outcome in outcome_facts(self._repeated):
                passed &= CrossTables.of(self._repeated, level, levels, [outcome]).enough_cases
        return passed

    def decide(self, level: Ints, levels: int, fewest: int, inside: CrossTables | None = None) -> Bools:
        """Which sets of a family that share no record may be published. An empty one may.

        Where the records are sums, the tables `inside` the sets count their distinct cases.
        """
        narrow = np.min_scalar_type(-levels)
        key = *gathered(lambda own: hashlib.sha256(own.astype(narrow).data).digest())(level), levels, fewest
        if key not in self._decided:
            size, shown = self._sizes(level, levels), self.passes(level, levels, fewest)
            shown &= inside is None or inside.enough_cases
            if self._maker is not None:
                rising = np.flatnonzero(shown)[np.argsort(size[shown], kind="stable")]
                shown[rising[: -max(MOST_SETS - int(self._sets.max()), FEW_SETS)]] = False
                self._cover_remainder(level, size, shown, fewest, inside)
                self._cover_differences(level, size, shown)
            self._decided[key] = shown | (size == 0)
        return self._decided[key]

    def _sizes(self, level: Ints, levels: int) -> Floats:
        return group_sum(level + 1, self._weight, levels + 1)[1:]

    def _cover_remainder(
        self, level: Ints, size: Floats, shown: Bools, fewest: int, inside: CrossTables | None
    ) -> None:
        """Withhold the smallest sets until the total less the rest passes too, or is lost in the rounding."""
        while shown.any() and size[~shown].sum() > SMALL_COUNT:
            rest = lookup(np.append(~shown, False), level).astype(np.int8) - 1
            if self.passes(rest, 1, fewest)[0] and (
                not inside or inside.pooled(shown * 1, 2).enough_cases[0]
            ):
                return
            shown[np.where(shown, size, np.inf).argmin()] = False

    def _cover_differences(self, level: Ints, size: Floats, shown: Bools) -> None:
        """Withhold sets until no combination with the earlier ones is dominated, and enter the rest."""
        if not shown.any():
            return
        width, first = len(size) + 1, int(self._sets.max()) + 1
        atom, parent, own = cross_codes(self._atom, level + 1)
        self._atom, self._sets = kept(atom), self._sets[:, parent]
        while len(new := np.flatnonzero(shown)):
            numbers = np.full(width, -1, np.int32)
            numbers[new + 1] = first + np.arange(len(new))
            sets, gone = np.vstack([self._sets, numbers[own]]), np.zeros(len(new), bool)
            for combination in _dominated_combinations(sets, self._atom, self._maker, self._weight):
                needed = np.abs(combination[first:]) >= np.abs(combination[first:]).max() / 2
                gone[np.where(needed, size[new], np.inf).argmin()] = True
            if not gone.any():
                self._sets = sets
                return
            shown[new[gone]] = False


def _dominated_combinations(sets: Ints, atom: Ints, maker: Any, weight: Floats | None) -> Iterator[Floats]:
    """Coefficients c of the sets for which the sum of c times their figures is mostly one or two makers'.

    With G the cases that each two sets share, and M the part of G that is some makers', their share is
    c'Mc / c'Gc. For a plain difference that is their share of its cases. Its largest value over all c is
    an eigenvalue of inv(G) M. Each figure is rounded, which counts as one more case on G's diagonal.
    """
    from scipy.sparse import csr_array

    family, own = np.nonzero(sets >= 0)
    member = csr_array((np.ones(len(own)), (own, sets[family, own])), (sets.shape[1], sets.max() + 1))
    shared = member.T @ (member * group_sum(atom, weight)[:, None])
    inverse = np.linalg.inv(shared.toarray() + np.eye(member.shape[1]))
    # The sum of a maker's eigenvalues, their leverage, rules out nearly everyone at once.
    padded = np.pad(inverse, (0, 1))
    each = lookup(sum(padded[row, sets].sum(axis=0) for row in sets), atom)
    suspects = np.flatnonzero(group_sum(maker, each if weight is None else each * weight) >= TWO_MAKERS / 2)
    if not len(suspects):
        return
    # A piece is one maker's records in one atom.
    piece, owner, within = cross_codes(maker, atom)
    size, edges = group_sum(piece, weight), np.searchsorted(owner, np.arange(owner.max() + 2))

    def at_least(share: float, *makers: int) -> Floats:
        pieces = np.concatenate([np.arange(edges[one], edges[one + 1]) for one in makers])
        touched = np.setdiff1d(sets[:, within[pieces]], -1)
        part = (sets[:, within[pieces], None] == touched).sum(axis=0)
        root = np.linalg.cholesky(inverse[np.ix_(touched, touched)])
        held = part.T @ (part * size[pieces, None]) @ root
        shares, directions = np.linalg.eigh(root.T @ held)
        chosen = held @ directions[:, shares >= share]
        return np.asarray((chosen.T @ inverse[touched])[::-1]) if chosen.size else np.empty(0)

    for one in suspects.tolist():
        for combination in at_least(TWO_MAKERS / 2, one):
            shares = group_sum(owner, size * (member @ combination)[within] ** 2)
            if shares[one] >= ONE_MAKER * (shares.sum() + combination @ combination):
                yield combination
            else:
                shares[one] = 0
                yield from at_least(TWO_MAKERS, one, int(shares.argmax()))[:1]
