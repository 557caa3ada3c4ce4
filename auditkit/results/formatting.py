"""How values read on a page or in a terminal. A column is written at a time."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import repeat

import numpy as np

from ..model.arrays import Bools, Floats, Ints
from .columns import Column, Kind
from .disclosure import SMALL_COUNT
from .sections import SLOT

MISSING = "–"
COUNT_STEP = 20
"""The public edition rounds every count that it shows to a multiple of this."""


def _signed(written: str) -> str:
    """With a true minus, and with no sign before a zero."""
    return written.replace("-", "−") if written.strip("+-0.%") else written.lstrip("+-")


@lru_cache(2**14)
def _count(value: float) -> str:
    # Tied scores share a flag, but cases and people are whole. Halves go up, so that sums still add.
    return _signed(f"{math.floor(value + 0.5 + 1e-9):,}")


@lru_cache(2**14)
def _rate(value: float) -> str:
    if 0 < value < 0.0005:
        return "< 0.1%"
    if 0 < 1 - value < 0.0005:
        return "> 99.9%"
    return f"{value:.1%}" if value > 0 else _signed(f"{value:.1%}")


def _points(value: float) -> str:
    return _signed(f"{100 * value:+.1f}")


def _end_in_points(value: float) -> str:
    """An interval that only just excludes 0, or holds it, must show which."""
    return _signed(f"{100 * value:+.2f}") if 0.00005 < abs(value) < 0.0005 else _points(value)


def _p_value(value: float) -> str:
    # Rounded up, so that one just above a level never reads as if it met it.
    return "< 0.001" if value < 0.001 else f"{math.ceil(value * 1000 - 1e-9) / 1000:.3f}"


def _number(value: float, digits: str = "#.3g") -> str:
    if value == 0 or (abs(value) > 0.5 and abs(value - round(value)) < 1e-9):
        return _count(value)
    if abs(value) >= 100:
        return _signed(f"{value:,.1f}")
    return _signed(f"{Decimal(format(round(value, 15), digits)):f}")  # Decimal writes no exponent.


_WRITERS: dict[Kind | None, Callable[[float], str]] = {
    Kind.COUNT: _count,
    Kind.RATE: _rate,
    Kind.POINTS: _points,
    Kind.P_VALUE: _p_value,
    Kind.YES_NO: lambda value: "Yes" if value else "No",
    Kind.NUMBER: _number,
}
_ROUNDED_WRITERS = _WRITERS | {
    Kind.RATE: lambda value: "< 1%" if value == 0 else "> 99%" if value == 1 else _signed(f"{value:.0%}"),
    Kind.P_VALUE: lambda value: "< 0.001" if value < 0.001 else f"{value:g}",
    Kind.NUMBER: lambda value: _number(value, ".3g"),
}


def _rounded_count(value: float, has_interval: bool) -> str:
    if 0 < value <= 5 * COUNT_STEP and not has_interval:
        # Rounded, small parts would visibly not add up to their total. Their ranges always can.
        return f"{max(value - COUNT_STEP / 2, SMALL_COUNT + 1):.0f}–{value + COUNT_STEP / 2:.0f}"
    return f"about {_count(value)}"


def fractional(column: Column, rows: Ints) -> list[bool]:
    """Which of these counts are not whole, as where tied scores share a flag."""
    return [1e-6 < value % 1 < 1 - 1e-6 for value in column.values[rows].tolist()]


def can_be_said(text: str, values: Mapping[str, Column], rows: Ints) -> Bools:
    """Which of these rows have a value, or an interval, for every slot of a sentence."""
    known = np.ones(len(rows), bool)
    for name, _ in SLOT.findall(text):
        if (column := values[name]).is_text:
            known &= np.fromiter(map(bool, column.texts(rows)), bool)
        else:
            held = [each[rows] for each in (column.values, column.lower, column.upper) if each is not None]
            known &= ~np.isnan(held).all(axis=0)
    return known


@dataclass(frozen=True)
class Formatter:
    """Turns typed values into text. `rounded` is for the public edition, whose values are coarse."""

    rounded: bool = False

    def numeral(self, kind: Kind | None, value: float) -> str:
        """One number, as its kind is written."""
        return MISSING if math.isnan(value) else self._writer(kind)(value)

    def cells(self, column: Column, rows: Ints) -> tuple[list[str], list[str]]:
        """The values of these rows, and their intervals. Either is empty where it is missing."""
        intervals = [""] * len(rows)
        if column.is_text:
            labels = {status.name: status.label for status in column.statuses}
            return [labels.get(text, text) for text in column.texts(rows)], intervals
        write = self._writer(column.kind)
        if column.lower is not None:
            write_end = _end_in_points if column.kind is Kind.POINTS else write
            lower, upper = (_written(write_end, end[rows], MISSING) for end in (column.lower, column.upper))
            intervals = [
                "" if a is b is MISSING else f"{a} to {b}" for a, b in zip(lower, upper, strict=True)
            ]
        if self.rounded and column.kind is Kind.COUNT:
            counts = zip(column.values[rows].tolist(), intervals, strict=True)
            return ["" if math.isnan(n) else _rounded_count(n, bool(ends)) for n, ends in counts], intervals
        return _written(write, column.values[rows], ""), intervals

    def sentence(self, text: str, values: Mapping[str, Column]) -> str:
        """A finding's text with its slots filled."""
        return self.sentences(text, values, np.arange(1))[0]

    def sentences(
        self,
        text: str,
        values: Mapping[str, Column],
        rows: Ints,
        show: Callable[[Column, list[str]], list[str]] = lambda column, written: written,
        brackets: str = "({})",
    ) -> list[str]:
        """Fill a sentence's slots from each row. `show` and `brackets` let HTML mark values and intervals."""
        *pieces, end = SLOT.split(text)
        parts: list[list[str]] = []
        for before, name, nouns in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            column, leads = values[name], [before] * len(rows)
            written, intervals = self.cells(column, rows)
            if column.kind is Kind.COUNT and self.rounded:
                written = [value or f"{SMALL_COUNT} or fewer" for value in written]
                if before.endswith(". ") or not (before or parts):
                    written = [value.capitalize() for value in written]
            forms = (nouns or "").lstrip("?").split("|")
            said = [forms[0 if value == "1" else -1] for value in written]
            if not (nouns or "").startswith("?"):
                if column.kind is Kind.COUNT and not self.rounded and not before.endswith("about "):
                    leads = [f"{before}about " if rough else before for rough in fractional(column, rows)]
                shown = show(column, [v or i or MISSING for v, i in zip(written, intervals, strict=True)])
                said = [
                    f"{marked}{noun and ' '}{noun}{value and interval and f' {brackets.format(interval)}'}"
                    for marked, noun, value, interval in zip(shown, said, written, intervals, strict=True)
                ]
            parts += [leads, said]
        return list(map("".join, zip(*parts, repeat(end, len(rows)), strict=True)))

    def _writer(self, kind: Kind | None) -> Callable[[float], str]:
        return (_ROUNDED_WRITERS if self.rounded else _WRITERS)[kind or Kind.NUMBER]


def _written(write: Callable[[float], str], values: Floats, missing: str) -> list[str]:
    return [write(value) if value == value else missing for value in values.tolist()]
