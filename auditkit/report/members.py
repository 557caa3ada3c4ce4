"""Who works in which group."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..model.arrays import Bools
from ..results.columns import Status, as_text
from ..results.figures import group_key
from ..results.identifiers import IdSearch
from ..results.labels import Labelling
from ..results.record import Results
from ..results.sections import Table
from .ownership import OwnRows, places_in

_MOST_NAMED = 2
_WORD = re.compile(r"[^\W_]+")


class GroupColumn:
    """One --group column."""

    def __init__(self, table: Table, called: Labelling) -> None:
        self.makers, self.own = (table.columns[name].values for name in ("maker", "group"))
        """A row for each maker in each of their groups."""
        self.name: str = table.columns["grouping"].values[0]
        self.groups: list[str] = self.own.categories.tolist()
        self.keys = [group_key(self.name, group) for group in self.groups]
        self.heading, self.shown = called(self.name), [called(group, [self.name]) for group in self.groups]
        """What the page calls the column and each group."""
        order = np.lexsort([-table.columns["n"].values, self.makers.codes])
        self._ranked = tuple(self.own.codes[order].tolist())
        self._edges = np.searchsorted(self.makers.codes[order], np.arange(len(self.makers.categories) + 1))

    def sets_of(self, makers: Any) -> list[tuple[int, ...]]:
        """For each entry of a Categorical, that maker's groups, from the one with most of their cases."""
        at = places_in(self.makers.categories, makers)
        spans = zip(self._edges[at].tolist(), self._edges[at + 1].tolist(), strict=True)
        return [self._ranked[start:stop] for start, stop in spans]  # A place of -1 gives an empty span.

    def written(self, sets: Iterable[tuple[int, ...]]) -> list[str]:
        return [
            ", ".join(self.shown[group] for group in own[:_MOST_NAMED])
            + f" and {len(own) - _MOST_NAMED} more" * (len(own) > _MOST_NAMED)
            for own in sets
        ]


class Members:
    """A public edition has none, nor has a folder that version 0.1 wrote."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self.groupings = [
            GroupColumn(table, Labelling(results.settings))
            for _, table in results.with_role("members")
            if len(table)
        ]

    def groups_of(self, makers: list[str]) -> list[list[str]]:
        """The keys of each one's main groups, less any named after a maker, as a supervisor's may be."""
        found: list[list[str]] = [[] for _ in makers]
        for grouping in self.groupings:
            for keys, own in zip(found, grouping.sets_of(as_text(makers)), strict=True):
                keys += (grouping.keys[group] for group in own[:_MOST_NAMED])
        return [[key for key in keys if key not in self._named_after_makers] for keys in found]

    @cached_property
    def by_status(self) -> dict[str, list[tuple[str, Status | None, list[str]]]]:
        """By its key, a group's makers under each status of the first list of makers, for each outcome."""
        found = {}
        for grouping in self.groupings:
            names, own = grouping.makers.categories, OwnRows(grouping.own, grouping.groups)
            statuses, names = list(self._statuses(names)), names.to_numpy()
            for key, span in zip(grouping.keys, own.spans, strict=True):
                makers = np.sort(grouping.makers.codes[own.rows[span]])
                found[key] = [
                    (outcome, status, listed)
                    for outcome, status, has_it in statuses
                    if (listed := names[makers[has_it[makers]]].tolist())
                ] or [("", None, names[makers].tolist())]
        return found

    def _statuses(self, makers: "pd.Index[str]") -> Iterator[tuple[str, Status | None, Bools]]:
        """Each outcome's statuses, and then none, with who among these makers has it."""
        for section, table in self._results.with_role("roster"):
            if (column := table.status) is None:
                continue
            outcome = self._results.called(section.outcome or "") * self._results.several_outcomes
            places, left = places_in(makers, table.owners()), np.ones(len(makers), bool)
            for status in column.statuses:
                has_it = np.isin(np.arange(len(makers)), places[column.values == status.name])
                left &= ~has_it
                yield outcome, status, has_it
            yield outcome, None, left

    @cached_property
    def _named_after_makers(self) -> set[str]:
        names = " ".join(name for grouping in self.groupings for name in grouping.groups)
        words = set(_WORD.findall(names.casefold()))
        ids = map(str.casefold, self.groupings[0].makers.categories.to_numpy())
        suspects = {name for name in ids if words.issuperset(_WORD.findall(name))}
        search = IdSearch(suspects)
        return {
            key
            for grouping in self.groupings
            for key, name in zip(grouping.keys, grouping.groups, strict=True)
            if search.find(name, words=True) or (name.casefold() in suspects and not name.isdigit())
        }
