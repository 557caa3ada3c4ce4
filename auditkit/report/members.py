"""Who works in which group."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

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
        at = places_in(self.makers.categories, makers.categories)[makers.codes]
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
                keys += (
                    k for g in own[:_MOST_NAMED] if (k := grouping.keys[g]) not in self._named_after_makers
                )
        return found

    def by_status(self, key: str) -> list[tuple[str, Status | None, list[str]]]:
        """A group's makers under each status of the first list of makers, for each outcome."""
        if not (makers := self._makers.get(key)):
            return []
        found: list[tuple[str, Status | None, list[str]]] = []
        for outcome, statuses, status_of in self._statuses:
            listed: dict[str, list[str]] = {name: [] for name in statuses}
            for maker in makers:
                listed.setdefault(status_of.get(maker, ""), []).append(maker)
            found += [(outcome, statuses.get(name), own) for name, own in listed.items() if own]
        return found or [("", None, makers)]

    @cached_property
    def _makers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for grouping in self.groupings:
            own = OwnRows(grouping.own, grouping.groups)
            codes, names = grouping.makers.codes[own.rows], grouping.makers.categories.to_numpy()
            found |= {
                key: names[np.sort(codes[at])].tolist()
                for key, at in zip(grouping.keys, own.spans, strict=True)
            }
        return found

    @cached_property
    def _statuses(self) -> list[tuple[str, dict[str, Status], dict[str, str]]]:
        several = self._results.several_outcomes
        return [
            (
                self._results.called(section.outcome or "") * several,
                {status.name: status for status in table.status.statuses},
                dict(zip(np.asarray(table.owners()), np.asarray(table.status.values), strict=True)),
            )
            for section, table in self._results.with_role("roster")
            if table.status is not None
        ]

    @cached_property
    def _named_after_makers(self) -> set[str]:
        names = " ".join(name for grouping in self.groupings for name in grouping.groups)
        words, ids = (
            set(_WORD.findall(names.casefold())),
            map(str.casefold, self.groupings[0].makers.categories.to_numpy()),
        )
        suspects = {name for name in ids if words.issuperset(_WORD.findall(name))}
        search = IdSearch(suspects)
        return {
            group_key(grouping.name, name)
            for grouping in self.groupings
            for name in grouping.groups
            if search.find(name, words=True) or (name.casefold() in suspects and not name.isdigit())
        }
