"""The sums that every internal audit saves for `combine`: who had how many cases, and in which sets."""

from collections.abc import Callable, Iterator

import numpy as np

from ..model.arrays import Floats, Ints
from ..model.cases import Cases, Labels
from ..results.cells import CrossTables
from ..results.columns import Column, count, group_id, label, maker_id, yes_no
from ..results.disclosure import FEWEST_MAKERS, SMALL_COUNT
from ..results.published_sets import PublishedSets
from ..results.sections import Section, Table
from ..stats.grouping import cross_codes, group_sum

_MOST_CATEGORIES = 200
"""No analysis reports on more, and the counts of so many, such as postcodes, would be those of cases."""


def caseloads_section(cases: Cases) -> Section:
    """Nothing in it is shown. The events are those of the first outcome, as recorded."""
    outcome = next(iter(cases.outcomes.values()), None)
    measures = (None, cases.flag, cases.flag & False if outcome is None else outcome == 1)

    def tallies(level: Ints) -> list[Floats]:
        return [group_sum(level, each) for each in measures]

    maker: Ints
    if cases.maker is None:
        maker, ids = (cases.flag & False).astype(np.int8), {}
    else:
        maker, ids = cases.maker.codes, {"maker": maker_id(cases.maker.names)}
    own = tallies(maker)
    working = np.flatnonzero(own[0])
    tables = [
        _hidden("caseloads", {name: c.take(working) for name, c in ids.items()}, [t[working] for t in own]),
        _hidden("cells", CrossTables.to_save(cases).columns(), []),
    ]
    protected = [(name, each) for name, each in cases.protected.items() if len(each) <= _MOST_CATEGORIES]
    if columns := [*cases.groups.items(), *protected]:
        tables += _sets(cases, columns, maker, tallies)
    return Section("Caseloads", part="data", tables=tables)


def _sets(
    cases: Cases,
    columns: list[tuple[str, Labels]],
    maker: Ints,
    tallies: Callable[[Ints], list[Floats]],
) -> Iterator[Table]:
    """Each column's levels, and which a public edition would show. The --group columns come first."""
    cell, codes = maker, [np.arange(maker.max() + 1)]
    for _, labels in columns:
        cell, parent, level = cross_codes(cell, labels.codes)
        codes = [*(each[parent] for each in codes), level]
    (owner, *levels), cells = codes, tallies(cell)
    published = PublishedSets(None if cases.maker is None else owner, *cells)
    for place, ((name, labels), level) in enumerate(zip(columns, levels, strict=True)):
        # A reader can know who is in a group, so it needs more makers.
        known = place < len(cases.groups) or len(cross_codes(level, owner).first) == len(np.unique(owner))
        fewest, inside = SMALL_COUNT + 1 if known else FEWEST_MAKERS, CrossTables.to_save(cases, labels)
        allowed = published.decide(level, len(labels), fewest, inside.enough_cases)
        keys = {"grouping": label([name] * len(labels)), "group": group_id(labels.names)} | inside.columns()
        sums = [group_sum(level, each, len(labels)) for each in cells]
        yield _hidden("set_caseloads", keys | {"publishable": yes_no(allowed)}, sums)


def _hidden(name: str, keys: dict[str, Column], sums: list[Floats]) -> Table:
    columns = keys | dict(zip(("n", "flags", "events"), map(count, sums), strict=False))
    return Table(name, "", columns, shown=False, exported=False, support=0)
