"""Dates as people write them, and periods in order of time."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..errors import InputError
from ..model.arrays import Floats, Ints
from ..model.cases import Labels
from ..model.partitions import kept
from .arrow import as_text, is_date, is_number, local_time
from .columns import RawColumn, gather, in_use, recode
from .text import ascii_digits, has_match, is_na_string, normalize, try_cast

Dates = NDArray[np.datetime64]
NO_DATE = np.datetime64("NaT", "s")
_FIRST, _LAST = np.datetime64("0001-01-01T00:00:00"), np.datetime64("9999-12-31T23:59:59")
_DAY_SECONDS = 86_400
_DAY_ZERO = {"excel": -25569, "stata": -3653, "sas": -3653}
"""The day from which each program counts, in days since 1970."""

_MONTH_NAMES = (
    "jan january januar janvier janv enero ene januari gennaio gen janeiro",
    "feb february februar février févr fév febrero februari febbraio fevereiro fev",
    "mar march märz mär mrz mars marzo maart mrt março",
    "apr april avril avr abril abr aprile",
    "may mai mayo mei maggio mag maio",
    "jun june juni juin junio giugno giu junho",
    "jul july juli juillet juil julio luglio lug julho",
    "aug august août agosto ago augustus",
    "sep sept september septembre septiembre settembre set setembro",
    "oct october oktober okt octobre octubre ottobre ott outubro out",
    "nov november novembre noviembre novembro",
    "dec december dezember dez décembre déc diciembre dic dicembre dezembro",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
"""English, German, French, Spanish, Dutch, Italian and Portuguese."""

_CLOCK = r"(?:[t,: ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?(?P<half>[ap]m)?"
_CLOCK += r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)?)?$"
_FIELD = r"\d{1,4}|\pL+"
_DAY = (
    rf"^(?:\pL+, )?(?P<a>{_FIELD})(?P<mark>[-/., 年년]+)(?P<b>{_FIELD})[-/., 月월]+(?P<c>\d{{1,4}})[.日일]?"
)

_SEQUENCES = (("before", "during", "after"), ("pre", "post"), ("first", "second", "third", "fourth"))
_SHORTEST_PERIOD = np.timedelta64(7, "D")


def read_dates(column: RawColumn) -> Dates:
    """Each cell's date and time as written, whatever its time zone, and NaT where it is missing."""
    if is_date(column.stored.type) and not column.missing_markers:
        dates = kept(column.piecewise(lambda own: own.pick(np.asarray(local_time(own.stored)), NO_DATE)))
        if (distant := (dates < _FIRST) | (dates > _LAST)).any():
            year = dates[distant][0].astype("M8[Y]")
            raise column.refuse(distant, f"the date is in the year {year}. Correct it, or leave it blank.")
        return dates
    # First cell by cell: times of day may be too many to gather from the pieces of a partitioned source.
    if (plain := column.if_all(_cast_dates)) is not None:
        return plain
    return column.coded.per_cell(_parse_dates(column), NO_DATE)


def _cast_dates(column: RawColumn) -> Dates | None:
    texts = as_text(column.stored)
    plain = None if column.missing_markers else try_cast(texts, pa.timestamp("s"))
    return None if plain is None else column.pick(np.asarray(plain), NO_DATE)


def _parse_dates(column: RawColumn) -> Dates:
    """The date of each distinct text. One order of day, month and year must fit them all."""
    if (plain := try_cast(column.coded.texts, pa.timestamp("s"))) is not None:
        return np.asarray(plain)
    texts = pc.utf8_lower(ascii_digits(column.coded.texts))
    missing, stated = is_na_string(texts), column.format.date_format
    texts = pc.replace_substring_regex(texts, r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:\.0)?$", r"\1-\2-\3")
    texts = pc.replace_substring_regex(texts, r"^(\d{4}-\d\d)$", r"\1-01")
    for quarter in range(4) if has_match(texts, "q", needs=b"q").any() else ():
        texts = pc.replace_substring_regex(texts, rf"^(\d{{4}})-?q{quarter + 1}$", rf"\1-{3 * quarter + 1}-1")
    counted = has_match(texts, r"^\d+([.,]\d+)?$")
    if counted.any() and (counted | missing).all():
        return _from_serials(column, pc.if_else(counted, texts, None))
    texts = pc.replace_substring_regex(texts, r"^(\d\d?)(\pL{3})(\d\d)", r"\1-\2-\3")  # SAS: 01FEB2026
    readings = _candidate_dates(pc.replace_substring_regex(texts, r"(\d)(st|nd|rd|th)\b", r"\1"), stated)
    failures = [np.isnat(reading) & ~missing for reading in readings]
    fitting = [reading for reading, failed in zip(readings, failures, strict=True) if not failed.any()]
    if not fitting:
        raise column.refuse_text(
            min(failures, key=np.count_nonzero),
            "is not a date written as the column's others are, such as 2026-03-31. Correct it, or "
            f"{column.missing_hint}.",
        )
    differing = np.any([(other != fitting[0]) & ~missing for other in fitting], axis=0)
    if differing.any():
        raise column.refuse_text(
            differing, "could be more than one date. Give --date-format dmy, mdy or ymd."
        )
    return fitting[0]


def _candidate_dates(texts: pa.Array, stated: str | None) -> list[Dates]:
    """The dates under each order that is possible, NaT where that order cannot be meant."""
    a, mark, b, c, hour, minute, second, half = pc.extract_regex(texts, _DAY + _CLOCK).flatten()
    hours, after_noon = _whole(hour), has_match(half, "pm")
    hours = np.where(has_match(half, "m"), hours % 12 + 12 * after_noon, hours)
    clock = (hours * 3600 + _whole(minute) * 60 + _whole(second)).astype("m8[s]")
    clock[(clock > np.timedelta64(1, "D")) | (_whole(minute) > 59) | (_whole(second) > 60)] = "NaT"
    by_order = {"dmy": _date(c, b, a), "mdy": _date(c, a, b), "ymd": _date(a, b, c)}
    # These forms have one meaning, and may stand among dates of another form.
    certain = {
        "ymd": has_match(a, r"^\d{4}$"),
        "mdy": has_match(a, r"\pL"),
        "dmy": has_match(a, r"^\d\d?$")
        & (has_match(b, r"\pL") | (has_match(mark, r"\.") & has_match(c, r"\d{4}"))),
    }
    if stated in ("mdy", "ymd"):
        certain["dmy"] &= has_match(b, r"\pL") & has_match(c, r"\d{4}")
    orders = [stated] if stated in by_order else list(by_order)
    if stated is None and _day_and_month_settle_it(by_order):
        orders.remove("ymd")
    known = [by_order[order] for order in certain]
    return [np.select(list(certain.values()), known, by_order[order]) + clock for order in orders]


def _day_and_month_settle_it(by_order: dict[str, Dates]) -> bool:
    """Whether two-digit years in front would spread the rows over decades, and at the end would not."""
    years = {
        order: len(np.unique(dates[~np.isnat(dates)].astype("M8[Y]"))) for order, dates in by_order.items()
    }
    return years["ymd"] > 20 and max(years["dmy"], years["mdy"]) <= 10


def _whole(field: pa.Array) -> Ints:
    return np.asarray(pc.if_else(has_match(field, r"^\d+$"), field, None).cast(pa.int64()).fill_null(0))


def _date(year: pa.Array, month: pa.Array, day: pa.Array) -> Dates:
    years, days = _whole(year), _whole(day)
    years = np.where(has_match(year, r"^\d\d$"), years + np.where(years < 69, 2000, 1900), years)
    named = np.asarray(pc.index_in(month, pa.array(list(MONTHS))).fill_null(-1))
    months = _whole(month) + np.array([*MONTHS.values(), 0])[named]
    first = ((years - 1970) * 12 + months - 1).astype("M8[M]")
    dates = first.astype("M8[D]") + (days - 1).astype("m8[D]")
    real = (years >= 1000) & (months >= 1) & (months <= 12) & (dates.astype("M8[M]") == first)
    return np.where(real, dates.astype("M8[s]"), NO_DATE)


def _from_serials(column: RawColumn, texts: pa.Array) -> Dates:
    numbers = np.asarray(pc.replace_substring(texts, ",", ".").cast(pa.float64()))
    stated = column.format.date_format
    if stated is None or stated not in (*_DAY_ZERO, "unix"):
        # Each reading is shown, since the wrong one gives dates that are decades out, and no error.
        written = column.coded.per_cell(numbers, np.nan)
        first = written[~np.isnan(written)][:1]
        days = {name: _serial_dates(first, name)[0].astype("M8[D]") for name in (*_DAY_ZERO, "unix")}
        ways = [f"--date-format {name} if it is {day}" for name, day in days.items() if not np.isnat(day)]
        remedy = f"Give {', or '.join(ways)}." if ways else f"Correct it, or {column.missing_hint}."
        raise column.refuse_text(~np.isnan(numbers), f"is a number, not a date. {remedy}")
    dates = _serial_dates(numbers, stated)
    if (distant := np.isnat(dates) & ~np.isnan(numbers)).any():
        raise column.refuse_text(distant, f"is too large to be a date under --date-format {stated}.")
    return dates


def _serial_dates(numbers: Floats, program: str) -> Dates:
    """The dates that a program means by these numbers, and NaT for any that is centuries away."""
    numbers = np.minimum(numbers, 1e14)
    if program == "unix":
        seconds = np.where(numbers > 1e11, numbers / 1e3, numbers)
    else:
        seconds = (numbers + _DAY_ZERO[program]) * _DAY_SECONDS
    return np.where(seconds <= 1e10, np.rint(np.nan_to_num(seconds)).astype("M8[s]"), NO_DATE)


def date_range(written: str, option: str) -> tuple[np.datetime64, np.datetime64]:
    """The start of a day, month, quarter or year, and the start of the next."""
    text = written.strip().removesuffix(" 00:00:00").replace("/", "-")
    if quarter := re.fullmatch(r"([0-9]{4})-?[qQ]([1-4])", text):
        start = np.datetime64(quarter[1], "M") + np.timedelta64(3 * (int(quarter[2]) - 1), "M")
        return start, start + np.timedelta64(3, "M")
    with contextlib.suppress(ValueError):
        if re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            start = np.datetime64(text)
            return start, start + np.array(1, start.dtype.str.replace("M8", "m8"))
    raise InputError(f"{option} cannot use {written!r} as a date. Write 2026-03-15, 2026-03, 2026Q1 or 2026.")


def holds_dates(column: RawColumn) -> bool:
    """Whether the cells are stored as dates, or all written as a day, a month and a year."""
    if is_date(kind := column.stored.type) or is_number(kind):
        return is_date(kind)
    texts = column.coded.texts
    dated = has_match(texts, r"^\d{4}[-/.]\d\d?[-/.]\d\d?($|[T ])|^\d\d?[-/.]\d\d?[-/.]\d{4}($|[T ])")
    return bool(dated.any() and (dated | is_na_string(texts)).all())


def order_periods(labels: Labels, column: RawColumn, stated_order: str | None) -> Labels:
    """The labels of this column, with their names from the earliest period to the latest."""
    names = [normalize(name) for name in labels.names]
    if stated_order:
        stated = [normalize(name) for name in stated_order.split(",")]
        if strays := [code for code, name in enumerate(names) if name not in stated]:
            rows = np.isin(labels.codes, strays)
            raise column.refuse(rows, f"{labels.names[labels.codes[rows][0]]!r} is not in --period-order.")
        times: list[tuple[float, ...]] | None = [(stated.index(name),) for name in names]
    else:
        times = _sort_keys(names)
    if times is None or len(set(times)) < len(times):
        listed = ",".join(labels.names[:12])
        raise InputError(
            f"{column.title}: the names of the periods ({listed}) do not show which came first. "
            "List each once, from first to last, with --period-order."
        )
    order = np.array(sorted(range(len(names)), key=times.__getitem__), int)
    return Labels(recode(labels.codes, np.argsort(order)), labels.names[order])


def _sort_keys(names: list[str]) -> list[tuple[float, ...]] | None:
    """For each name something that sorts by time, if all the names have one form that shows it."""
    if len(names) < 2:
        return [(0,)] * len(names)
    for sequence in _SEQUENCES:
        if set(names) <= set(sequence):
            return [(sequence.index(name),) for name in names]
    if all(re.fullmatch(r"-?\d+", name) for name in names):
        return [(int(name),) for name in names]
    forms, times = set(), list[tuple[float, ...]]()
    for name in names:
        months = [MONTHS[word] for word in re.findall(r"[^\W\d]+", name) if word in MONTHS]
        forms.add("month" if months else re.sub(r"\d+", "0", name))
        numbers = sorted(re.findall(r"\d+", name), key=lambda digits: len(digits) != 4)
        if len(numbers) > 2 or (len(numbers) == 2 and len(numbers[0]) != 4):
            return None
        times.append((*map(int, numbers[:1]), *months, *map(int, numbers[1:])))
    if len(forms) > 1 or len({len(time) for time in times}) > 1:
        return None
    if forms == {"month"} and len(times[0]) == 1 and {(1,), (12,)} <= set(times) and len(times) < 12:
        return None  # December and January with no year: the audit may run over New Year.
    return times


def periods_of_dates(column: RawColumn, length: str | None) -> Labels:
    """Each date's month, quarter or year. With no length, each date names a period."""
    dates = read_dates(column)
    if not (known := ~np.isnat(dates)).any():
        return Labels(np.full_like(known, -1, np.int32), np.empty(0, object))
    # NumPy's calendar is slow, so it is asked once for each day.
    day = dates.view(np.int64) // _DAY_SECONDS
    first = np.where(known, day, day.max()).min()
    day = np.maximum(day - first, -1)
    used = in_use(day, day.max() + 1)
    starts = (first + np.flatnonzero(used)).astype("M8[D]")
    starts = starts.astype({"year": "M8[Y]", None: "M8[D]"}.get(length, "M8[M]"))
    if length == "quarter":
        starts = starts - (starts.astype(np.int64) % 3).astype("m8[M]")
    distinct, period = np.unique(starts, return_inverse=True)
    if length is None and (np.diff(distinct) < _SHORTEST_PERIOD).any():
        raise InputError(
            f"{column.title} holds {len(distinct):,} dates, not the names of periods. "
            "Give --period-length month, quarter or year to make periods of them."
        )
    names = [str(start) for start in distinct]
    if length == "quarter":
        names = [f"{name[:4]}Q{int(name[5:]) // 3 + 1}" for name in names]
    return Labels(gather(period[np.cumsum(used) - 1].astype(np.int32), day, -1), np.array(names, object))
