"""Puts whatever an adapter returns into a few Arrow types, and writes any of them as text."""

import datetime
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..model.arrays import Ints

EXACT_WHOLE = 2**53
"""Above this a float no longer holds every whole number."""
EXACT_WHOLE_SINGLE = 2**24
"""From this on, a whole number in single precision may have been rounded."""


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind))


def is_date(kind: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_date(kind))


def as_arrow(values: Any) -> pa.ChunkedArray:
    """A pandas column, an Arrow array or a list of cells as text, numbers or dates. A mixture is text."""
    if isinstance(values, pd.Series):
        values = _from_pandas(values)
    elif not isinstance(values, pa.Array | pa.ChunkedArray):
        values = _from_python(values)
    if isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    kind = values.type
    if pa.types.is_dictionary(kind):
        return values if is_text(kind.value_type) else as_arrow(values.cast(kind.value_type))
    if pa.types.is_decimal(kind):
        # By way of text, which gives the float that the same digits give in a CSV, and keeps long ids whole.
        text = values.cast(pa.large_string())
        return text.cast(pa.float64()) if kind.scale > 0 else text
    if pa.types.is_duration(kind):
        return pa.chunked_array([np.asarray(values) / np.timedelta64(1, "D")])
    if pa.types.is_float16(kind):
        return pa.chunked_array(
            [_cell_texts(list(np.asarray(values))).cast(pa.float64())]
        )  # 0.2, not 0.19995
    if is_text(kind) or is_number(kind) or is_date(kind):
        return values
    if pa.types.is_null(kind) or pa.types.is_string_view(kind):
        return values.cast(pa.large_string())
    return pa.chunked_array([_cell_texts(values.to_pylist())])


def column_at(frame: pd.DataFrame | pa.Table, place: int) -> pa.ChunkedArray:
    """One column of a frame or an Arrow table, as `as_arrow` gives it."""
    if isinstance(frame, pd.DataFrame):
        return as_arrow(frame.iloc[:, place])
    values, about = frame[place], frame.field(place).metadata or {}
    # pandas saves a month or a quarter as a count. Arrow gives it a type only once pandas has taught it one.
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        length = json.loads(about[b"ARROW:extension:metadata"])["freq"]
    elif getattr(values.type, "extension_name", "") == "pandas.period":
        length = values.type.freq
    else:
        return as_arrow(values)
    counts = np.asarray(values.cast(pa.int64()).fill_null(np.iinfo(np.int64).min))
    return as_arrow(pd.Series(pd.PeriodIndex.from_ordinals(counts, freq=length)))


def as_stored(number: str, kind: pa.DataType) -> float:
    """A user's number as a column of this type would hold it. In single precision, 0.2 is 0.200000003."""
    return float(pa.scalar(float(number), kind if pa.types.is_float32(kind) else None).as_py())


def _from_pandas(column: "pd.Series[Any]") -> pa.Array | pa.ChunkedArray:
    kind = column.dtype
    if isinstance(kind, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        levels = as_arrow(pd.Series(kind.categories)).combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels)
    if isinstance(kind, np.dtype) and kind.kind in "biuf":
        return pa.array(column.to_numpy())
    if isinstance(kind, pd.PeriodDtype | pd.IntervalDtype | pd.SparseDtype) or kind.kind == "c":
        column = column.astype(object)
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        return _from_python(column.where(column.notna(), None).tolist())
    return pa.array(column, from_pandas=True)


def _from_python(cells: Sequence[Any]) -> pa.Array:
    # Left to itself, Arrow would turn a number among dates into a date.
    kinds = set(map(type, cells)) - {type(None)}
    if Decimal in kinds:
        return _from_python([_from_decimal(cell) if isinstance(cell, Decimal) else cell for cell in cells])
    if kinds in ({str}, {bool}, {float}, {datetime.date}):
        return pa.array(cells)
    if kinds and kinds <= {int, float}:
        try:
            return pa.array(cells, pa.float64() if float in kinds else pa.int64())
        except (OverflowError, pa.ArrowInvalid):
            pass  # Too many digits for a number, so they are ids.
    return _cell_texts(cells)


def _from_decimal(number: Decimal) -> int | float:
    return int(number) if number.is_finite() and number == int(number) else float(number)


def _cell_texts(cells: Sequence[Any]) -> pa.Array:
    return pa.array([cell_text(cell) for cell in cells], pa.large_string())


def cell_text(cell: Any) -> str | None:
    """One cell as text. 12.0 is 12, and midnight is the day alone."""
    if isinstance(cell, np.float32) and EXACT_WHOLE_SINGLE <= abs(cell) < np.inf:
        return f"{cell:.7E}"  # As a spreadsheet shows a number that has lost digits.
    if isinstance(cell, float | np.floating):
        whole = float(cell).is_integer() and abs(float(cell)) <= EXACT_WHOLE
        return None if np.isnan(cell) else str(int(cell)) if whole else str(cell)
    if isinstance(cell, datetime.datetime):
        return str(cell.replace(tzinfo=None)).removesuffix(" 00:00:00")
    if isinstance(cell, bytes):
        # MariaDB sends a BIT as a byte.
        return str(cell[0]) if cell in (b"\0", b"\1") else cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def as_text(values: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Each cell as `cell_text` writes it."""
    kind = values.type
    if pa.types.is_floating(kind):
        numbers = np.asarray(values)
        missing = np.isnan(numbers)
        largest = EXACT_WHOLE_SINGLE - 1 if pa.types.is_float32(kind) else EXACT_WHOLE
        if (missing | ((numbers == np.rint(numbers)) & (np.abs(numbers) <= largest))).all():
            return as_text(pa.array(np.where(missing, 0, numbers).astype(np.int64), mask=missing))
        # Arrow and Python write a number alike unless one of them would use an exponent.
        extreme = ~((np.abs(numbers) > 1e-4) & (np.abs(numbers) < 1e6))
        texts = pa.array(numbers).cast(pa.large_string())
        return pc.replace_with_mask(texts, extreme, _cell_texts(list(numbers[extreme])))
    if pa.types.is_boolean(kind):
        return pc.if_else(values, "True", "False").cast(pa.large_string())
    if pa.types.is_timestamp(kind):
        return pc.replace_substring_regex(local_time(values).cast(pa.large_string()), " 00:00:00$", "")
    return values.cast(pa.large_string())


def local_time(dates: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Dates or times to the second, as a clock on the spot showed them."""
    zone = getattr(dates.type, "tz", None)
    seconds = dates.cast(pa.timestamp("s"), safe=False)
    if not zone:
        return seconds
    # By way of pandas, which brings its own table of zones. Windows has none that Arrow can use.
    universal = pd.DatetimeIndex(np.asarray(seconds), tz="UTC")
    ordinary = (universal.year > 1) & (universal.year < 9999)
    local = pd.DatetimeIndex(universal.where(ordinary)).tz_convert(zone).tz_localize(None)
    return pa.array(np.where(ordinary, local, np.asarray(seconds)), pa.timestamp("s"))


def concatenate(parts: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """The parts end to end. If their types differ, as text."""
    kinds = {part.type for part in parts if part.null_count < len(part)} or {parts[0].type}
    if len(kinds) > 1:
        parts, kinds = [as_arrow(as_text(part)) for part in parts], {pa.large_string()}
    (kind,) = kinds
    chunks = (part.chunks if part.type == kind else [pa.nulls(len(part), kind)] for part in parts)
    return pa.chunked_array([chunk for several in chunks for chunk in several], kind)


def encode(values: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each cell's position among the distinct values, or -1 for a null; and those values."""
    if not pa.types.is_dictionary(values.type):
        values = values.dictionary_encode()
    elif values.num_chunks > 1:
        values = values.cast(pa.dictionary(pa.int32(), values.type.value_type)).unify_dictionaries()
    if not len(values):
        return np.empty(0, np.int8), pa.array([], values.type.value_type)
    distinct = values.chunk(0).dictionary
    codes = pa.chunked_array([chunk.indices for chunk in values.chunks])
    codes = codes.cast(pa.int8() if len(distinct) < 128 else pa.int32(), safe=False)
    return np.asarray(codes.fill_null(-1) if codes.null_count else codes), distinct
