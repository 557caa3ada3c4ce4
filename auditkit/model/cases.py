"""The cases of an audit, coded and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .arrays import Bools, Floats, Ints, Rows, Texts

UNKNOWN = -1
"""The code of an outcome that was not seen."""


@dataclass(frozen=True)
class Labels:
    """A text column as codes into its distinct names. `len` counts the names, and `[rows]` keeps some cases.

    Examples
    --------
    >>> ward = ak.Labels.of(["west", "east", "west"])
    >>> ward.codes.tolist(), ward.names.tolist()
    ([1, 0, 1], ['east', 'west'])
    """

    codes: Ints
    """For each case, its place in `names`."""
    names: Texts
    """Sorted. A subset of the cases keeps every name, so arrays over makers always line up."""

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """Code any values of which none is missing. Numbers sort as numbers."""
        codes, names = pd.factorize(np.asarray(values), sort=True)
        return cls(codes.astype(np.int32), np.asarray(names).astype(str).astype(object))

    def __len__(self) -> int:
        """The number of distinct names."""
        return len(self.names)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(self, codes=self.codes[rows])

    @property
    def precedence(self) -> Ints:
        """Each name's place in the order that readers see.

        To show only some makers, break ties by it: the order of the codes would undo pseudonyms.
        """
        return np.arange(len(self))


@dataclass(frozen=True)
class BlindIds(Labels):
    """Ids that pseudonyms will replace, so that a choice made in their own order would give them away."""

    places: Ints

    @property
    def precedence(self) -> Ints:
        return self.places


@dataclass(frozen=True)
class Inferred(Labels):
    """Levels that no role names, which the checks found in the records. Their names are blank."""

    basis: tuple[str, ...]
    """What showed them, in words for the report."""

    @classmethod
    def numbered(cls, codes: Ints, basis: tuple[str, ...]) -> Self:
        """From codes that run from 0."""
        return cls(codes, np.broadcast_to(np.array("", object), int(codes.max()) + 1), basis)


@dataclass(frozen=True)
class DistinctIds(Labels):
    """Ids of which no two rows share one, so that they keep nothing together."""


@dataclass(frozen=True, kw_only=True)
class Cases:
    """The audit's records, coded and checked, with one entry a decision.

    A field is None or empty if its role is not given. The order does not depend on the source's: it is by
    maker, then by falling given score, then by the other columns, with the decision and the outcomes last
    (but for rating and rivals, which must move no verdict). Never break a tie by position: it would be
    broken by the outcome.
    """

    row: Ints
    """Where each case stands in the source, as a user would count. It is for messages only."""
    file: Labels | None = None
    """The file that `row` counts in, where a glob matched several. No estimate may depend on its name."""
    decision: Ints
    """From 0, the most lenient, to k, the strictest. With no --decision: UNKNOWN, and never a flag."""
    decision_levels: tuple[str, ...]
    """The names of the decisions, from the most lenient."""
    flag: Bools
    """Whether the decision counts as a flag."""
    outcomes: Mapping[str, Ints]
    """By column: 1 for the event, 0 for none, UNKNOWN where it was not recorded."""
    maker: Labels | None = None
    """Who decided."""
    scores: Mapping[str, Floats] = field(default_factory=dict)
    """The given score for each outcome, or for "" if there is none. Finite, and higher is riskier."""
    other_scores: Mapping[str, Floats] = field(default_factory=dict)
    """Rival machines, by column. Higher is riskier, and NaN is missing."""
    rating: Floats | None = None
    """The maker's graded opinion. Higher is riskier, and NaN is missing."""
    modality: Labels | None = None
    """The condition under which the case was read."""
    features: pd.DataFrame | None = None
    """Float or categorical columns, which may have missing values."""
    case: Labels | None = None
    """The --case id, which several rows may share. Its names, and a cluster's, are a pandas array."""
    cluster: Labels | None = None
    """The --cluster id. It is the same object as `maker` when both roles name one column."""
    inferred_cluster: Inferred | None = None
    """Rows that were found to belong together, though no role says so. Read it through `unit`."""
    within: Labels | None = None
    """All --within columns and the modality, crossed."""
    block: Inferred | None = None
    """The stretches of one maker's cases that share a threshold, where the checks found that it moves.

    Match inside them, as inside `within`.
    """
    groups: Mapping[str, Labels] = field(default_factory=dict)
    """By --group column."""
    protected: Mapping[str, Labels] = field(default_factory=dict)
    """By --protected column. Here and in `within`, `groups` and `modality`, a missing value is "unknown"."""
    date: NDArray[np.datetime64] | None = None
    """When the case was decided."""
    period: Labels | None = None
    """The period of each case. The names are in order of time."""
    treatment: Bools | None = None
    """In a trial, whether the maker was shown the recommendation."""
    covariates: pd.DataFrame | None = None
    """A trial's covariates, typed as `features` are."""
    recommendation: Ints | None = None
    """What the tool advised. 0 is the most lenient."""
    day: Ints | None = None
    """The day of a trial on which the case was decided."""
    attributes: pd.DataFrame | None = None
    """What to regress on: one row for each name of `maker`, typed as `features` are."""

    def __len__(self) -> int:
        return len(self.row)

    @property
    def unit(self) -> Labels | None:
        """What a fold, a split or a test of makers must keep together.

        It is None if each row stands alone, even where `named_unit` holds its id.
        """
        if self.inferred_cluster is not None:
            return self.inferred_cluster
        return None if isinstance(self.named_unit, DistinctIds) else self.named_unit

    @property
    def named_unit(self) -> Labels | None:
        """The cluster or else the case, if a role names one."""
        return self.case if self.cluster is None or self.cluster is self.maker else self.cluster

    @property
    def clusters(self) -> Ints | None:
        """The codes of `unit`, as statistics take them."""
        return None if self.unit is None else self.unit.codes

    def shared_cases(self) -> Ints | None:
        """For each row, a code for the question that several makers answered, or -1. None if there is none.

        A question is a case under one modality. Where a maker answers that twice, it is also in one level of
        `within`, such as one of the findings on an image.
        """
        if self.case is None or self.maker is None or len(self.case) == len(self):
            return None

        def crossed(first: Ints, labels: Labels | None) -> Ints:
            return first if labels is None else pd.factorize(first * len(labels) + labels.codes, sort=True)[0]

        question = crossed(self.case.codes.astype(np.int64), self.modality)
        if crossed(question, self.maker).max() + 1 < len(self):
            question = crossed(question, self.within)
        some = np.zeros(question.max() + 1, self.maker.codes.dtype)
        some[question] = self.maker.codes
        shared = np.bincount(question, some[question] != self.maker.codes) > 0
        return np.where(shared[question], np.cumsum(shared)[question] - 1, -1) if shared.any() else None

    def take(self, rows: Rows) -> Self:
        """These cases only."""
        if isinstance(rows, slice) and rows == slice(None):
            return self
        taken: dict[int, Any] = {}

        def cut(value: Any) -> Any:
            if id(value) not in taken:
                is_frame = isinstance(value, pd.DataFrame)
                taken[id(value)] = value.iloc[rows].reset_index(drop=True) if is_frame else value[rows]
            return taken[id(value)]

        def cut_each(value: Any) -> Any:
            # Not recursive: a function that refers to itself keeps the copies alive until a collection.
            return {n: cut(v) for n, v in value.items()} if isinstance(value, Mapping) else cut(value)

        per_case = (f.name for f in fields(self) if f.name not in ("decision_levels", "attributes"))
        return replace(self, **{n: cut_each(v) for n in per_case if (v := getattr(self, n)) is not None})
