"""Ids, categories and numbers as people write them, and variables that may be any of those or dates.

Ids and categories stay text: 007 is not 7, and NA may be somebody's initials.
"""

import contextlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Bools, Floats
from ..model.cases import Labels
from ..stats.grouping import cross_codes
from .arrow import as_stored, encode, is_number, is_text
from .columns import CodedText, RawColumn, count_codes, deduplicate, gather, in_use, recode
from .dates import holds_dates, read_dates
from .sorting import natural_order, sort_order
from .text import NA_STRINGS, ascii_digits, has_match, is_na_string, normalize, normalize_name, try_cast

_ROUNDED = r"^-?\d([.,]\d+)?[eE]\+\d\d$|^\d{16}\.0$"
_WHOLE = r"^-?\d+(\.0)?$"
_ROUND = r"^[1-9](\.[0-9]{1,2})?e\+0[5-9]$"
"""R writes 100000 as 1e+05, and has lost nothing by it."""

_UNIT = r"^(?P<sign>[-+]?)(?P<before>[$€£¥₹]?) ?(?P<body>[-+(]?[\d.,' ]*\d(?:[.,]|[eE][-+]?\d+)?[-)]?)"
_UNIT += r"(?P<after> ?[%$€£¥₹]| \pL[\pL/]{0,11}|)$"
_COULD_BE_THOUSANDS = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_UNDER_A_THOUSAND = r"^[-+]?\d{1,3}$"

Variable: TypeAlias = "Floats | pd.Categorical"

NUMERIC_SHARE = 0.8
MANY_VALUES = 10
"""Text in a column with this share of numbers, and more distinct ones than this, is a slip."""
_PADDED = r"^0\d+$"


def read_text(column: RawColumn, *, labelled: bool = True) -> CodedText:
    """The cells as text. Codes become their value labels, and 12.0 among whole numbers becomes 12."""
    codes, texts = column.coded
    if has_match(texts, r"\.0$", needs=b".").any() and has_match(texts, _WHOLE).all():
        codes, texts = deduplicate(codes, pc.replace_substring(texts, ".0", ""))
    if labelled and (labels := column.value_labels):
        stored = texts.to_pylist()
        names = [labels.get(code, code) for code in stored]
        times = Counter(names)
        # Two people may share a name, and must not become one.
        distinct = [n if times[n] == 1 else f"{n} ({code})" for n, code in zip(names, stored, strict=True)]
        texts = pa.array(distinct, texts.type)
    return CodedText(codes, texts)


def read_ids(column: RawColumn, *, labelled: bool = True, merged: bool = True) -> CodedText:
    """As `read_text`, refusing ids that were rounded or cut, since one may have become another.

    Unless `merged`, a text may stand more than once, which is quicker where few do.
    """
    coded = read_text(column if merged else column.unmerged(), labelled=labelled)
    if has_match(coded.texts, _ROUND, needs=b"+").any():
        texts = [str(int(float(t))) if re.match(_ROUND, t) else t for t in coded.texts.to_pylist()]
        coded = deduplicate(coded.codes, pa.array(texts, coded.texts.type))
    if (rounded := has_match(coded.texts, _ROUNDED, needs=b"+.")).any():
        problem = "is a long id that was stored as a number and lost digits. Export the column as text."
        raise column.refuse_text(rounded, problem, coded)
    _check_last_cells(column)
    return coded


def _check_last_cells(column: RawColumn) -> None:
    """Refuse a label that only the last cell of a file has, if the file may end in the middle of it."""
    for at in column.last_cells():
        codes, texts = column.coded
        if not at.any() or (code := codes[np.argmax(at)]) < 0:
            continue
        rows, text = count_codes(codes, len(texts)), texts[code].as_py()
        longer = np.asarray(pc.starts_with(texts, text)) & (rows > 1)
        # Where many labels occur once, as the ids of cases do, one more is no sign of anything.
        if rows[code] == 1 and longer.any() and np.count_nonzero(rows == 1) <= max(1, len(codes) / 10):
            raise column.refuse(
                at,
                f"the file ends with {text[:60]!r}, which no other row has and which is the start of "
                f"{texts.filter(longer)[0].as_py()[:60]!r}. It looks cut short: copy it again. If it is "
                "whole, end its last line with a line break.",
            )


def ids_as_text(column: RawColumn) -> Any:
    """Each cell's id, or null, in an array that takes NumPy's indexes. The pieces are never compared."""
    if is_text(column.stored.type) or pa.types.is_dictionary(column.stored.type):
        # A piece of whole numbers would make 12.0 into 12, and a piece with other ids would not.
        pointed = column.piecewise(_end_in_point_zero)
        if pointed.any() and not column.piecewise(lambda own: has_match(own.coded.texts, _WHOLE)).all():
            raise column.refuse(
                pointed, "the id ends in .0, among ids that are no numbers. Export it as text."
            )
    return column.piecewise(_id_texts)


def _end_in_point_zero(column: RawColumn) -> Bools:
    texts = column.stored.cast(pa.large_string()).combine_chunks()
    return column.pick(has_match(texts, r"^\s*-?\d+\.0\s*$", needs=b"."), False)


def _id_texts(column: RawColumn) -> Any:
    codes, texts = read_ids(column, merged=False)
    return pd.arrays.ArrowExtensionArray(texts.take(pa.array(codes, mask=codes < 0)))


def sort_labels(coded: CodedText) -> Labels:
    """Labels in their natural order. -1 stays -1."""
    order = natural_order(coded.texts)
    return Labels(coded.per_cell(np.argsort(order).astype(np.int32), -1), np.asarray(coded.texts.take(order)))


def sort_ids(coded: CodedText) -> Labels:
    """Labels for ids that nobody will see, in an order that is quicker. Equal texts become one."""
    order = sort_order(coded.texts)
    texts, rank = coded.texts.take(order), np.zeros(len(order), np.int32)
    new = np.ones(len(order), bool)
    new[1:] = pc.not_equal(texts[1:], texts[:-1])
    rank[order] = np.cumsum(new, dtype=np.int32) - 1
    # A million ids would take four times the memory as Python's strings.
    names: Any = pd.array(texts if new.all() else texts.filter(new), "str")
    return Labels(coded.per_cell(rank, -1), names)


def read_categories(column: RawColumn, fill: str | None = None) -> Labels:
    """Labels in which North and NORTH are one, spelt as most rows have it. A blank is -1, or `fill`."""
    codes, texts = read_ids(column)
    if fill and (blank := codes < 0).any():
        codes = np.where(blank, np.int32(len(texts)), codes)
        texts = pa.concat_arrays([texts, pa.array([fill], texts.type)])
    kinds, distinct = encode(pa.chunked_array([pc.utf8_lower(ascii_digits(texts))]))
    if len(distinct) < len(texts):
        spellings = pa.table({"rows": count_codes(codes, len(texts)), "text": texts})
        ranked = np.asarray(pc.sort_indices(spellings, [("rows", "descending"), ("text", "ascending")]))
        commonest = ranked[np.unique(kinds[ranked], return_index=True)[1]]
        codes, texts = gather(kinds, codes, -1), texts.take(commonest)
    return sort_labels(CodedText(codes, texts))


def cross(several: Sequence[Labels]) -> Labels:
    """One label for each combination that occurs."""
    crossed = several[0]
    for other in several[1:]:
        codes, first, second = cross_codes(crossed.codes, other.codes)
        names = crossed.names[first] + " / " + other.names[second]
        crossed = sort_labels(CodedText(codes, pa.array(names, pa.large_string())))
    return crossed


def without_unused(labels: Labels) -> Labels:
    """The labels without the names that no row has."""
    used = in_use(labels.codes, len(labels))
    return Labels(recode(labels.codes, np.cumsum(used) - 1), labels.names[used])


def fill_missing_ids(labels: Labels) -> Labels:
    """The labels with a new name for each missing one, so that a row with no id stands alone."""
    missing = np.flatnonzero(labels.codes < 0)
    if not len(missing):
        return labels
    codes = labels.codes.copy()
    codes[missing] = len(labels) + np.arange(len(missing))
    names = pd.Series(np.char.mod("~no id %09d", np.arange(len(missing))), dtype="str")
    return Labels(codes, pd.concat([pd.Series(labels.names), names]).array)


def _number_pattern(mark: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"
    return rf"^[-+]?(?:(?:\d+|{grouped})(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?$"


def read_numbers(column: RawColumn, remedy: str = "") -> Floats:
    """Each cell's number, and NaN where it is missing. Any other text is an error."""
    if (plain := column.if_all(_cast_numbers)) is not None:
        return plain
    numbers, unreadable = _parse_numbers(column)
    if unreadable.any():
        problem = f"is not a number. Correct it, or {column.missing_hint}. {remedy}"
        raise column.refuse_text(unreadable, problem.strip())
    return column.coded.per_cell(numbers, np.nan)


def _cast_numbers(column: RawColumn) -> Floats | None:
    """The numbers, if the cells are stored as numbers or written as a program writes them."""
    values = column.stored
    if not is_number(values.type):
        if not is_text(values.type):
            return None
        first = values[:200].drop_null().combine_chunks()
        if has_match(first, f"{_COULD_BE_THOUSANDS}|{_UNDER_A_THOUSAND}").all():
            return None
        if (values := try_cast(values, pa.float64())) is None:
            return None
    numbers = column.pick(np.asarray(values.cast(pa.float64(), safe=False)), np.nan)
    # An age of 999 that is labelled "Unknown" is missing, but 0 visits labelled "None" is a number.
    labels = column.value_labels.items()
    labelled_missing = [code for code, label in labels if normalize(label) in set(NA_STRINGS) - {"none"}]
    for marker in (*column.missing_markers, *labelled_missing):
        with contextlib.suppress(ValueError):
            numbers = np.where(numbers == as_stored(marker, values.type), np.nan, numbers)
    return numbers


def _parse_numbers(column: RawColumn) -> tuple[Floats, Bools]:
    """Each distinct text's number, and whether it is unreadable.

    It may have either decimal mark, thousands marks, and a unit if all share it.
    """
    texts = ascii_digits(column.coded.texts)
    missing, infinite = is_na_string(texts), has_match(texts, r"(?i)^[-+]?inf(inity)?$")
    body, percent = _without_unit(texts)
    as_point = has_match(body, _number_pattern(r"\.", ","))
    as_comma = has_match(body, _number_pattern(",", r"\."))
    either = as_point & as_comma & has_match(body, "[.,]")
    use_comma = as_comma & ~as_point
    unreadable = ~(as_point | as_comma | missing | infinite)
    if either.any() and not unreadable.any():
        use_comma |= either & _comma_is_decimal(column, body, either, as_point & ~as_comma, use_comma)
    body = pc.if_else(
        use_comma,
        pc.replace_substring(pc.replace_substring(body, ".", ""), ",", "."),
        pc.replace_substring(body, ",", ""),
    )
    body = pc.replace_substring(pc.replace_substring(body, " ", ""), "'", "")
    if percent:
        # Moving the exponent gives the very float that the same share has when written as 0.123.
        body = pc.replace_substring_regex(body, r"^([^eE]+)$", r"\1e-2")
    body = pc.if_else(infinite, texts, pc.if_else(as_point | as_comma, body, None))
    return np.asarray(body.cast(pa.float64())), unreadable


def _without_unit(texts: pa.Array) -> tuple[pa.Array, bool]:
    """The bare numbers, null where a text has another unit than most; and whether that unit is %."""
    if not has_match(texts, r"[^-+\d.,eE]|-$").any():
        return texts, False
    sign, before, body, after = pc.extract_regex(texts, _UNIT).flatten()
    nothing = pa.scalar("", texts.type)
    unit = pc.utf8_trim_whitespace(pc.binary_join_element_wise(before, after, nothing))
    units = pc.value_counts(unit.drop_null()).to_pylist()
    usual = max(units, key=lambda entry: (entry["counts"], entry["values"] == ""))["values"] if units else ""
    body = pc.binary_join_element_wise(sign, body, nothing)
    body = pc.replace_substring_regex(body, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    return pc.if_else(pc.equal(unit, usual), body, None), usual == "%"


def _comma_is_decimal(column: RawColumn, body: pa.Array, either: Bools, points: Bools, commas: Bools) -> bool:
    """Settle numbers such as 1,234 by the rest of their column, or else by --decimal."""
    if points.any() != commas.any():
        return bool(commas.any())
    if column.format.decimal:
        return column.format.decimal == "comma"
    if not (column.decimal_commas or has_match(body, r"^[^.]+$|,").any()):
        return False  # Every number has three decimals, as a program would print them.
    raise column.refuse_text(
        either, "could hold a decimal mark or a thousands mark. Give --decimal point or --decimal comma."
    )


def read_variable(column: RawColumn) -> Variable:
    numbers = read_measurements(column)
    return read_categorical(column) if numbers is None else numbers


def read_categorical(column: RawColumn) -> pd.Categorical:
    labels = read_categories(column)
    return pd.Categorical.from_codes(labels.codes, pd.Index(labels.names, dtype=str))


def read_measurements(column: RawColumn) -> Floats | None:
    """Numbers with NaN where missing, or None for categories. A date is its day since 1970, and true 1."""
    if _is_coded(column) or (numbers := _as_numbers(column)) is None:
        return None
    return (np.where(infinite, np.nan, numbers) if (infinite := np.isinf(numbers)).any() else numbers) + 0.0


def _is_coded(column: RawColumn) -> bool:
    if normalize_name(column.name) in map(normalize_name, column.format.categorical):
        return True
    labels = column.value_labels
    return bool(labels) and labels.keys() >= set(column.coded.texts.to_pylist())


def _as_numbers(column: RawColumn) -> Floats | None:
    if (plain := column.if_all(_cast_numbers)) is not None:
        # Only whole numbers can be codes such as 007, so fractions are spared the search.
        whole = is_text(column.stored.type) and not (np.trunc(plain) < plain).any()
        return None if whole and has_match(column.coded.texts, _PADDED).any() else plain
    if holds_dates(column):
        return (read_dates(column) - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    texts = column.coded.texts
    truth = np.asarray(pc.utf8_lower(texts)) if len(texts) <= 20 else np.array([""])
    if (stated := np.isin(truth, ["true", "false"])).any() and (stated | is_na_string(texts)).all():
        return column.coded.per_cell(np.where(stated, truth == "true", np.nan), np.nan)
    if len(texts) and not has_match(texts, "(?i)^([^a-z]|inf)").any():
        return None
    numbers, unreadable = _parse_numbers(column)
    readable = ~np.isnan(numbers)
    if has_match(texts, _PADDED).any() or (len(texts) and not readable.any()):
        return None
    if not unreadable.any():
        return column.coded.per_cell(numbers, np.nan)
    rows = count_codes(column.coded.codes, len(texts))
    mostly_numbers = rows[readable].sum() >= NUMERIC_SHARE * rows[readable | unreadable].sum()
    if mostly_numbers and readable.sum() > MANY_VALUES:
        return read_numbers(column, "If the column holds categories, name it with --categorical.")
    return None
