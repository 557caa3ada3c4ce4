"""Coarsens what the public edition keeps, so that no small count is shown or can be worked back."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any

import numpy as np
import pandas as pd

from ..model.arrays import Bools, Floats
from .columns import VERDICTS, Column, Kind
from .disclosure import SMALL_COUNT, Ruling
from .figures import Axis, Layer, Panel
from .formatting import COUNT_STEP

NAMES = (Kind.LABEL, Kind.GROUP)
_OF_MAKERS = {"makers", *(verdict.name for verdict in VERDICTS)}
"""Such a count is no cell of cases. Were it withheld for equalling a secret one, the blank would tell it."""
_WHOLE_NUMBER = r"(?<![\w.])\d+(?!\w|\.\d|%)"
"""In prose, it may be a count, which cannot be rounded there."""


def coarse_columns(columns: dict[str, Column], rulings: Mapping[str, Ruling]) -> dict[str, Column]:
    """Each column rounded, without the rows that are not allowed or any value that rests on a small count."""
    hides = reduce(and_, rulings.values(), Ruling.of([True])).hides
    counts = {name: np.abs(column.values) for name, column in columns.items() if column.kind is Kind.COUNT}

    small = {name: n <= SMALL_COUNT if name in _OF_MAKERS else hides(n) for name, n in counts.items()}

    def basis(column: Column) -> list[str]:
        return [name for name in (counts if column.basis is None else column.basis) if name in counts]

    rates = {name: column for name, column in columns.items() if column.kind is Kind.RATE and basis(column)}
    disclosive = {
        name: _implies_small_count(column.values, [counts[each] for each in basis(column)], hides)
        for name, column in rates.items()
    }
    # The other measures of a row, such as a ratio, would give a withheld rate back.
    given_back = [tells & (rates[name].values % 1 > 0) for name, tells in disclosive.items()]

    def hidden(name: str, column: Column) -> Bools:
        withheld = ~rulings[name].allowed
        below = [small[each] & (counts[each] > 0) for each in basis(column)]
        if column.kind in NAMES:
            reasons = []
        elif column.kind is Kind.COUNT:
            reasons = [small[name], *(below if column.basis else [])]
        elif column.is_text:
            numbered = [t for t in column.values.categories if re.search(_WHOLE_NUMBER, t)]
            reasons = [*below, column.values.isin(numbered if column.kind is Kind.TEXT else [])]
        else:
            reasons = [disclosive.get(name, withheld), *below, *given_back]
        return np.asarray(np.logical_or.reduce([withheld, *reasons]))

    return {
        name: column
        if column.behind is None and (column.kind in NAMES or (column.is_text and column.basis == ()))
        else _coarse(column, hidden(name, column))
        for name, column in columns.items()
    }


def _implies_small_count(rate: Floats, basis: list[Any], hides: Callable[[Floats], Bools]) -> Bools:
    """Whether the rate, or its complement, is a small count out of a total that could be its own."""
    lesser, totals = np.minimum(rate, 1 - rate), np.array(basis, dtype=float)
    implied = lesser * totals
    could_be_total = (np.abs(implied - np.rint(implied)) < 1e-6) & (totals > 0) | (
        totals == totals.max(axis=0)
    )
    return np.asarray((could_be_total & [*map(hides, implied)]).any(axis=0))


def _coarse(column: Column, hide: Bools) -> Column:
    if column.is_text:
        codes = np.where(hide, -1, column.values.codes)
        return replace(column, values=pd.Categorical.from_codes(codes, column.values.categories), behind=None)

    def coarsen(values: Any, to_whole: Any = np.rint) -> Any:
        if values is None:
            return None
        if column.kind is Kind.COUNT:
            values = to_whole(values / COUNT_STEP) * COUNT_STEP
        elif column.kind is Kind.RATE:
            values = to_whole(np.round(values * 100, 9)) / 100
        elif column.kind is Kind.POINTS:
            values = np.round(values, 3)
        elif column.kind is Kind.P_VALUE:
            values = _digits(values, 1)
        else:
            # An AUC of 0.996 must not read as perfect.
            values = np.where((values > 0.99) & (values < 1), 0.99, _digits(values, 2))
        return np.where(hide, np.nan, values)

    # The interval of a count or a rate is rounded outward, or it could shrink to a point.
    lower, upper = coarsen(column.lower, np.floor), coarsen(column.upper, np.ceil)
    return replace(column, values=coarsen(column.values), lower=lower, upper=upper, behind=None)


def thinned(layer: Layer, panel: Panel, support: int | None, rows_a_case: float) -> Layer:
    """A curve of shares steps by single cases. Keep points many cases from each other and from its end."""
    if layer.mark not in ("line", "band") or len(layer) <= 2:
        return layer
    series = ((layer.x, panel.x), (layer.y, panel.y), (layer.lower, panel.y))
    is_curve = panel.x.format == panel.y.format == "rate"
    cases = [v * (a.total or support or 0) for v, a in series if v is not None and (a.total or is_curve)]
    if not cases:
        return layer
    points = np.column_stack(cases)
    kept = np.flatnonzero(np.isfinite(points).all(axis=1))
    if len(kept) < 2:
        return layer.take(kept[:0])
    chosen, last = [kept[0]], kept[-1]
    for point in kept[1:-1]:
        if np.abs(points[[chosen[-1], last]] - points[point]).min() >= COUNT_STEP * rows_a_case:
            chosen.append(point)
    return layer.take(np.array([*chosen, last]) if len(chosen) > 1 else kept[:0])


def coarse_layer(layer: Layer, panel: Panel) -> Layer:
    """Two digits of each number, and no text that holds one."""
    places = [name for name, axis in (("x", panel.x), ("y", panel.y)) if axis.categories]
    numbers = {
        n: _digits(getattr(layer, n), 2) for n in ("x", "y", "lower", "upper", "shade") if n not in places
    }
    worded = layer.text is not None and not layer.text.categories.str.contains(r"\d").any()
    return replace(layer, text=layer.text if worded else None, behind=None, **numbers)


def coarse_axis(axis: Axis) -> Axis:
    """Limits that were fitted to the marks would give them back exactly."""
    if axis.limits is None:
        return replace(axis, total=None)
    low, high = axis.limits
    step = 10 ** np.floor(np.log10(abs(high - low) or 1)) / 2
    low = float(_digits(low, 1)) if axis.log else round(np.floor(low / step) * step, 12)
    return replace(axis, total=None, limits=(float(low), float(round(np.ceil(high / step) * step, 12))))


def _digits(values: Any, digits: int) -> Any:
    return None if values is None else np.char.mod(f"%.{digits}g", values).astype(float)
