"""The protected attributes and their intersections, and the cases that are alike in them."""

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import combinations

import numpy as np

import auditkit as ak
from auditkit.stats import Cells, cross_codes

UNKNOWN_CATEGORY = "unknown"
MOST_CATEGORIES = 200


class MergedCases:
    """Some `rows`, merged where they share their maker, stratum, cluster, categories and the codes `also`.

    Every breakdown is then a pass over these, which are far fewer. Arrays have an entry for each.
    """

    def __init__(
        self,
        cases: ak.Cases,
        also: Iterable[ak.Ints],
        rows: ak.Rows = slice(None),
        apart: ak.Bools | bool = False,
    ) -> None:
        protected = (labels for labels in cases.protected.values() if len(labels) <= MOST_CATEGORIES)
        labelled = cases.maker, cases.within, *cases.groups.values(), *protected
        codes = [*(labels.codes for labels in labelled if labels is not None), *also]
        cluster = None if cases.clusters is None else cases.clusters[rows]
        self._cells = Cells.of(*(each[rows] for each in codes), cluster=cluster, apart=apart)
        self.example = self._cells.example if isinstance(rows, slice) else ak.kept(rows[self._cells.example])
        self.size, self.cluster = self._cells.size, self._cells.cluster
        self.maker, self.within = (
            None if each is None else self.codes(each) for each in (cases.maker, cases.within)
        )

    def codes(self, labels: ak.Labels) -> ak.Ints:
        return labels.codes[self.example]

    def total(self, values: ak.Floats | ak.Bools) -> ak.Floats:
        """`values` has an entry for each of the rows."""
        return self._cells.total(values)


def attributes_of(protected: Mapping[str, ak.Labels]) -> tuple[dict[str, ak.Labels], list[str]]:
    """The attributes and intersections that can be measured, and the names of those with too many values."""
    usable = {name: labels for name, labels in protected.items() if len(labels) <= MOST_CATEGORIES}
    if not usable:
        raise ak.CannotCompute(
            "Each protected attribute has too many different values. Put them in bands first."
        )
    every = dict(protected)
    # Each pair, and then all of them together.
    for names in dict.fromkeys([*combinations(usable, 2), tuple(usable)]):
        every[" × ".join(names)] = reduce(intersection, [usable[name] for name in names])
    measured = {name: labels for name, labels in every.items() if len(labels) <= MOST_CATEGORIES}
    return measured, [name for name in every if name not in measured]


def left_out(names: list[str], cases: int) -> list[ak.Finding]:
    sentence = "{name} has too many different values to compare. Put them in bands."
    return [ak.Finding(sentence, {"name": ak.label([name])}, support=cases) for name in names]


def intersection(first: ak.Labels, second: ak.Labels) -> ak.Labels:
    """The combinations that occur. A case is unknown here if it is unknown in either."""
    pairs = cross_codes(first.codes, second.codes)
    left, right = first.names[pairs.first], second.names[pairs.second]
    named = ak.Labels.of(
        np.where(
            (left == UNKNOWN_CATEGORY) | (right == UNKNOWN_CATEGORY), UNKNOWN_CATEGORY, left + ", " + right
        )
    )
    return ak.Labels(ak.lookup(named.codes, pairs.cell), named.names)
