"""The protected attributes and their intersections, and the cases that are alike in them."""

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import combinations

import numpy as np

from auditkit import Bools, CannotCompute, Cases, Finding, Floats, Ints, Labels, Rows, kept, label, lookup
from auditkit.stats import Cells, cross_codes

UNKNOWN_CATEGORY = "unknown"
MOST_CATEGORIES = 200


class MergedCases:
    """Some `rows`, merged where they share their maker, stratum, cluster, categories and the codes `also`.

    Every breakdown is then a pass over these, which are far fewer. Arrays have an entry for each.
    """

    def __init__(
        self, cases: Cases, also: Iterable[Ints], rows: Rows = slice(None), apart: Bools | bool = False
    ) -> None:
        protected = (labels for labels in cases.protected.values() if len(labels) <= MOST_CATEGORIES)
        labelled = cases.maker, cases.within, *cases.groups.values(), *protected
        codes = [*(labels.codes for labels in labelled if labels is not None), *also]
        cluster = None if cases.clusters is None else cases.clusters[rows]
        self._cells = Cells.of(*(each[rows] for each in codes), cluster=cluster, apart=apart)
        self.example = self._cells.example if isinstance(rows, slice) else kept(rows[self._cells.example])
        self.size, self.cluster = self._cells.size, self._cells.cluster
        self.maker, self.within = (
            None if each is None else self.codes(each) for each in (cases.maker, cases.within)
        )

    def codes(self, labels: Labels) -> Ints:
        return labels.codes[self.example]

    def total(self, values: Floats | Bools) -> Floats:
        """`values` has an entry for each of the rows."""
        return self._cells.total(values)


def attributes_of(protected: Mapping[str, Labels]) -> tuple[dict[str, Labels], list[str]]:
    """The attributes and intersections that can be measured, and the names of those with too many values."""
    usable = {name: labels for name, labels in protected.items() if len(labels) <= MOST_CATEGORIES}
    if not usable:
        raise CannotCompute(
            "Each protected attribute has too many different values. Put them in bands first."
        )
    every = dict(protected)
    # Each pair, and then all of them together.
    for names in dict.fromkeys([*combinations(usable, 2), tuple(usable)]):
        every[" × ".join(names)] = reduce(intersection, [usable[name] for name in names])
    measured = {name: labels for name, labels in every.items() if len(labels) <= MOST_CATEGORIES}
    return measured, [name for name in every if name not in measured]


def left_out(names: list[str], cases: int) -> list[Finding]:
    sentence = "{name} has too many different values to compare. Put them in bands."
    return [Finding(sentence, {"name": label([name])}, support=cases) for name in names]


def intersection(first: Labels, second: Labels) -> Labels:
    """The combinations that occur. A case is unknown here if it is unknown in either."""
    pairs = cross_codes(first.codes, second.codes)
    left, right = first.names[pairs.first], second.names[pairs.second]
    named = Labels.of(
        np.where(
            (left == UNKNOWN_CATEGORY) | (right == UNKNOWN_CATEGORY), UNKNOWN_CATEGORY, left + ", " + right
        )
    )
    return Labels(lookup(named.codes, pairs.cell), named.names)
