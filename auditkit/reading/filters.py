"""Leaves rows out, and counts each of them under one reason.

The conditions of --where are parsed here, and never run as Python or SQL:

condition  := all ("or" all)*
all        := one ("and" one)*
one        := "not" one | "(" condition ")" | COLUMN test
test       := ("=" | "!=" | "<" | "<=" | ">" | ">=") VALUE | ["not"] "in" "(" VALUE, ... ")"
              | "is" ["not"] "missing"
"""

import difflib
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from ..errors import InputError
from ..model.arrays import Bools, Floats, Ints
from ..model.cases import Labels
from ..model.partitions import kept
from ..settings.model import Settings
from .arrow import EXACT_WHOLE_SINGLE, as_stored
from .columns import RawColumn, count_codes
from .dates import date_range, holds_dates, read_dates
from .levels import NO, YES, is_yes_or_no, label_key
from .parsing import read_ids, read_measurements, read_numbers, read_text
from .tables import RawTable
from .text import NA_STRINGS

Test: TypeAlias = Callable[[RawTable], Bools]

_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|[<>=!]=|<>|[<>=(),\[\]]|[^\s<>=!(),\[\]'"`;]+|\S""")
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_ORDERINGS: dict[str, Callable[[Any, Any], Bools]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_MAX_DEPTH = 50


class Exclusion(Enum):
    """Why a row was left out. A row that has several reasons counts under the first."""

    not_data = "Blank, a repeated header or a total"
    where = "Outside the condition that was set"
    no_date = "No date"
    before = "Dated before the start"
    after = "Dated after the end"
    no_maker = "No record of who decided"
    abstained = "Abstained"
    no_decision = "No decision"
    no_treatment = "No record of the trial arm"
    no_score = "No score"
    no_cluster = "No cluster"
    no_period = "No period"
    no_outcome = "No outcome"


class RowCounts:
    """Counts the rows that are left out, by reason and by maker."""

    def __init__(self, name: str, rows: int, maker: Labels | None, not_data: int) -> None:
        self._name = name
        self.maker = maker
        """The makers of the rows that are still in. The names are of all who had a row."""
        self.rows_in = rows + not_data
        self.rows_in_by_maker = None if maker is None else count_codes(maker.codes, len(maker))
        self.left_out = {Exclusion.not_data: not_data} if not_data else {}
        self.left_out_by_maker: dict[Exclusion, Ints] = {}

    @property
    def used(self) -> int:
        return self.rows_in - sum(self.left_out.values())

    def leave_out(self, reasons: Mapping[Exclusion, Bools]) -> Ints | None:
        """Count the marked rows out, and give the positions of the rest; None if none was marked."""
        gone: Bools | None = None
        for reason, marked in reasons.items():
            marked = marked if gone is None else marked & ~gone
            if not marked.any():
                continue
            gone = marked if gone is None else gone | marked
            self.left_out[reason] = int(np.count_nonzero(marked))
            if self.maker is not None and reason is not Exclusion.no_maker:
                self.left_out_by_maker[reason] = count_codes(self.maker.codes[marked], len(self.maker))
        if gone is None:
            return None
        if not self.used:
            counts = "; ".join(f"{reason.value.lower()}: {n:,}" for reason, n in self.left_out.items())
            raise InputError(f"No row of {self._name} is left to audit ({counts}).")
        rows = kept(np.flatnonzero(~gone).astype(np.int32))
        self.maker = None if self.maker is None else self.maker[rows]
        return rows


class RowFilter:
    """A parsed condition: the `columns` that it reads, and a `test` of each row."""

    def __init__(self, text: str) -> None:
        self._text, self._tokens = text, _TOKEN.findall(text)[::-1]
        self.columns: list[str] = []
        self.test = self._chain("or", 0)
        if self._tokens:
            raise self._expected("'and', 'or' or the end")

    def _expected(self, what: str) -> InputError:
        found = repr(self._tokens[-1]) if self._tokens else "the end"
        return InputError(
            f"--where {self._text[:200]!r}: expected {what}, but found {found}. A condition looks like "
            "\"age >= 18 and 'ward name' in (A, 'B 2')\"."
        )

    def _take(self, *words: str) -> str:
        return str(self._tokens.pop()) if self._tokens and self._tokens[-1].lower() in words else ""

    def _need(self, *words: str) -> None:
        if not self._take(*words):
            raise self._expected(repr(words[0]))

    def _word(self, what: str) -> str:
        if not self._tokens or re.fullmatch(r"""[<>=!(),\[\]'"`;]=?|<>""", self._tokens[-1]):
            raise self._expected(what)
        word = str(self._tokens.pop())
        return word[1:-1] if word[0] in "'\"`" else word

    def _chain(self, word: str, depth: int) -> Test:
        """Tests that are joined by "or", or by "and", which binds more tightly."""
        tests: list[Test] = []
        while not tests or self._take(word):
            tests.append(self._chain("and", depth) if word == "or" else self._one(depth))
        combine = operator.or_ if word == "or" else operator.and_
        return lambda table: reduce(combine, (test(table) for test in tests))

    def _one(self, depth: int) -> Test:
        if depth > _MAX_DEPTH:
            raise self._expected(f"at most {_MAX_DEPTH} levels of brackets")
        if self._take("not"):
            inner = self._one(depth + 1)
            return lambda table: ~inner(table)
        if self._take("("):
            inner = self._chain("or", depth + 1)
            self._need(")")
            return inner
        self.columns.append(name := self._word("a column"))
        test, negated = self._comparison()
        return lambda table: test(table[name]) ^ negated

    def _comparison(self) -> tuple[Callable[[RawColumn], Bools], bool]:
        if self._take("is"):
            negated = bool(self._take("not"))
            self._need("missing", "null")
            return _is_missing, negated
        if sign := self._take(*_ORDERINGS):
            bound = self._word("a number or a date")
            return (lambda column: _ordered(column, sign, bound)), False
        if sign := self._take("=", "==", "!=", "<>"):
            values, negated = [self._word("a value")], sign in ("!=", "<>")
        else:
            negated = bool(self._take("not"))
            if not self._take("in"):
                raise self._expected("=, !=, <, <=, >, >=, 'in' or 'is'")
            self._need("(", "[")
            values = [self._word("a value")]
            while self._take(","):
                values.append(self._word("a value"))
            self._need(")", "]")
        return (lambda column: _among(column, values)), negated


def _numbers(column: RawColumn) -> Floats | None:
    """The column, if it is wholly numbers. A stray value must not stop the test that removes it."""
    try:
        return read_measurements(column)
    except InputError:
        return None


def _is_missing(column: RawColumn) -> Bools:
    return column.coded.codes < 0 if (numbers := _numbers(column)) is None else np.isnan(numbers)


def _ordered(column: RawColumn, sign: str, bound: str) -> Bools:
    if re.fullmatch(rf"{_NUMBER.pattern}|\d+", bound) and not holds_dates(column):
        return _ORDERINGS[sign](read_numbers(column), as_stored(bound, column.stored.type))
    start, end = date_range(bound, f"--where {column.name} {sign}")
    dates = read_dates(column)
    cut = start if sign in ("<", ">=") else end
    return dates < cut if "<" in sign else dates >= cut


def _among(column: RawColumn, values: Sequence[str]) -> Bools:
    if holds_dates(column):
        dates, spans = read_dates(column), [date_range(value, f"--where {column.name}") for value in values]
        return reduce(operator.or_, [(dates >= start) & (dates < end) for start, end in spans])
    # Long ids are compared as text, since a float would round them.
    numeric = all(_NUMBER.fullmatch(value) and not re.fullmatch(r"\d{16,}", value) for value in values)
    if numeric and not column.value_labels and (numbers := _numbers(column)) is not None:
        sought = [as_stored(value, kind := column.stored.type) for value in values]
        if kind == "float32" and max(map(abs, sought)) >= EXACT_WHOLE_SINGLE:
            read_ids(column)  # A rounded id would equal its neighbours.
        return np.isin(numbers, sought)
    coded = read_text(column)
    texts = coded.texts.to_pylist()
    codes = {label: code for code, label in column.value_labels.items()}
    keys = [label_key(text) for text in texts]
    synonyms = (YES, NO) if is_yes_or_no(set(keys).difference(NA_STRINGS)) else ()
    chosen = set()
    for value in values:
        spellings = next((same for same in synonyms if label_key(value) in same), {label_key(value)})
        found = {
            text for text, k in zip(texts, keys, strict=True) if k in spellings or codes.get(text) == value
        }
        near = [] if found or re.search(r"\d", value) else difflib.get_close_matches(value, texts, 1, 0.75)
        if near:
            raise InputError(f"{column.title} has no value {value!r} for --where. Did you mean {near[0]!r}?")
        chosen |= found
    return coded.per_cell(np.array([text in chosen for text in texts], bool), "" in values)


def filter_rows(table: RawTable, settings: Settings, row_counts: RowCounts) -> RawTable:
    """Narrow the rows step by step, so that a fault in a row that is left out stops nothing."""

    def without(reasons: dict[Exclusion, Bools]) -> RawTable:
        rows = row_counts.leave_out(reasons)
        return table if rows is None else table.take(rows)

    if conditions := [RowFilter(text) for text in settings.where]:
        table = without({Exclusion.where: ~reduce(operator.and_, [c.test(table) for c in conditions])})
    if settings.from_ or settings.to:
        if not settings.date:
            raise InputError("--from and --to need --date, the column that says when each decision was made.")
        dates = read_dates(table[settings.date])
        outside = {Exclusion.no_date: np.isnat(dates)}
        if settings.from_:
            outside[Exclusion.before] = dates < date_range(settings.from_, "--from")[0]
        if settings.to:
            outside[Exclusion.after] = dates >= date_range(settings.to, "--to")[1]
        table = without(outside)
    return table if row_counts.maker is None else without({Exclusion.no_maker: row_counts.maker.codes < 0})
