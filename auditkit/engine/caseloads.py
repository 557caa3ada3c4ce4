"""The sums that every internal audit saves for `combine`: who had how many cases, and in which sets."""

import numpy as np

from ..model.arrays import Floats
from ..model.cases import Cases
from ..results.cells import CrossTables
from ..results.columns import Column, count, group_id, label, maker_id, number, yes_no
from ..results.disclosure import FEWEST_MAKERS, SMALL_COUNT
from ..results.published_sets import PublishedSets
from ..results.sections import Section, Table
from ..stats.grouping import cross_codes, group_sum

_MOST_CATEGORIES = 200
"""No analysis reports on more, and the counts of so many, such as postcodes, would be those of cases."""


def caseloads_section(cases: Cases) -> Section:
    """Nothing in it is shown. The events are those of the first outcome, as recorded."""
    protected = [(name, each) for name, each in cases.protected.items() if len(each) <= _MOST_CATEGORIES]
    columns = [*cases.groups.items(), *protected]
    # A cell is one maker's cases in one level of each column. All else is summed from the cells.
    cell = np.zeros_like(cases.flag, np.int8) if cases.maker is None else cases.maker.codes
    codes = [np.arange(cell.max() + 1)]
    for _, labels in columns:
        cell, parent, level = cross_codes(cell, labels.codes)
        codes = [*(each[parent] for each in codes), level]
    owner, *levels = codes
    event = next(iter(cases.outcomes.values())) == 1 if cases.outcomes else cases.flag & False
    cells = [group_sum(each, None, len(owner)) for each in (cell, cell[cases.flag], cell[event])]
    working = np.flatnonzero(group_sum(owner, cells[0]))
    ids = {} if cases.maker is None else {"maker": maker_id(cases.maker.names[working])}
    tables = [
        _hidden("caseloads", ids, [group_sum(owner, each)[working] for each in cells]),
        _hidden("cells", _numbers(CrossTables.to_save(cases)), []),
    ]
    published = PublishedSets(None if cases.maker is None else owner, *cells)
    for place, ((name, labels), level) in enumerate(zip(columns, levels, strict=True)):
        # A reader can know who is in a group, so it needs more makers.
        known = place < len(cases.groups) or len(cross_codes(level, owner).first) == len(working)
        fewest, inside = SMALL_COUNT + 1 if known else FEWEST_MAKERS, CrossTables.to_save(cases, labels)
        allowed = published.decide(level, len(labels), fewest, inside)
        keys = {"grouping": label([name] * len(labels)), "group": group_id(labels.names)}
        keys |= _numbers(inside.covered(allowed)) | {"publishable": yes_no(allowed)}
        sums = [group_sum(level, each, len(labels)) for each in cells]
        tables.append(_hidden("set_caseloads", keys, sums))
    return Section("Caseloads", part="data", tables=tables)


def _numbers(tables: CrossTables) -> dict[str, Column]:
    return {name: number(values) for name, values in tables.saved().items()}


def _hidden(name: str, keys: dict[str, Column], sums: list[Floats]) -> Table:
    columns = keys | dict(zip(("n", "flags", "events"), map(count, sums), strict=False))
    return Table(name, "", columns, shown=False, exported=False, support=0)
