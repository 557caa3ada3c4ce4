"""R's .rds and .rda files. rdata parses them as plain data, and only the columns in use are converted."""

import bz2
import gzip
import io
import lzma
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.reading import limits, unique_names

from .text_files import stated_encoding

_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_LATIN1, _UTF8 = 4, 8
_SAVE_ALONE = "In R, save the data frame alone: saveRDS(as.data.frame(x), 'cases.rds')."


def read_r(source: ak.Source, options: object) -> ak.Records:
    with source.read_as("an R data file"):
        parsed = _parse(source)
        name, table = _choose_table(source, parsed.object)
        encoding = stated_encoding(source) or parsed.extra.encoding or "utf-8"
        try:
            header = unique_names(_values(_attributes(table)["names"], encoding).tolist())
            stored = dict(zip(header, table.value, strict=True))
            chosen = source.choose(header)
            # With no column named, as in `inspect`, one that is no plain vector is passed over.
            chosen = [c for c in chosen if source.expected or _is_vector(stored[c])]
            if nested := [c for c in chosen if not _is_vector(stored[c])]:
                raise ak.InputError(
                    f"The column {nested[0]!r} of {source.name} holds a list or a matrix. Make it a plain "
                    "vector in R, with unlist() or, for a time, as.POSIXct()."
                )
            frame = pd.DataFrame({c: _column(stored[c], encoding) for c in chosen})
            labels = {c: found for c in chosen if (found := _value_labels(stored[c], encoding))}
        except UnicodeError:
            raise ak.InputError(
                f"{source.name} holds text that is not in {encoding}. Name its encoding with --encoding, "
                "such as cp1252, cp1250 or gb18030."
            ) from None
    return ak.Records(frame, {"table": name} if name else {}, value_labels=labels)


def _parse(source: ak.Source) -> Any:
    from rdata.parser import DEFAULT_ALTREP_MAP, parse_data

    path, data = Path(str(source.location)), io.BytesIO()
    with path.open("rb") as file:
        unpack = _UNPACKERS.get(file.read(2), open)
    with unpack(path, "rb") as file:
        while data.write(file.read(2**20)):
            limits.check_unpacked(source.name, packed=path.stat().st_size, unpacked=data.tell())
    if data.getvalue().startswith(tuple(_UNPACKERS)):
        raise ak.InputError(f"{source.name} is compressed twice. {_SAVE_ALONE}")

    def sequence(state: Any) -> tuple[Any, Any]:
        size, start, step = state.value
        limits.check_unpacked(source.name, packed=path.stat().st_size, unpacked=int(8 * size))
        return state.info, start + step * np.arange(size)

    # rdata 1.1 drops the end of a falling sequence, and cannot spell an NA among numbers that R has yet to
    # turn into text. Those stay numbers here.
    compact: dict[bytes, Any] = dict.fromkeys((b"compact_intseq", b"compact_realseq"), sequence)
    compact |= {b"deferred_string": DEFAULT_ALTREP_MAP[b"wrap_real"]}
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_data(data.getvalue(), altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **compact})
    except (NotImplementedError, KeyError, RecursionError, ValueError):
        raise ak.InputError(
            f"{source.name} is not an R data file, is cut short, or holds a kind of object that "
            f"cannot be read. {_SAVE_ALONE}"
        ) from None


def _tagged(pairs: Any) -> Iterator[tuple[str, Any]]:
    """The entries of a pairlist, which holds an object's attributes or the objects of an .rda file."""
    while pairs is not None and pairs.info.type.name == "LIST" and pairs.tag is not None:
        yield (pairs.tag.referenced_object or pairs.tag).value.value.decode(errors="replace"), pairs.value[0]
        pairs = pairs.value[1]


def _attributes(item: Any) -> dict[str, Any]:
    return dict(_tagged(item.attributes))


def _classes(item: Any) -> list[str]:
    found = _attributes(item).get("class")
    return [] if found is None else list(_values(found, "utf-8"))


def _choose_table(source: ak.Source, top: Any) -> tuple[str, Any]:
    """The file's data frame, or the one that --table names among its objects or in its list."""
    if "data.frame" in _classes(top):
        return "", top
    objects = dict(_tagged(top))
    if top.info.type.name == "VEC" and (names := _attributes(top).get("names")):
        objects = dict(zip(_values(names, "utf-8"), top.value, strict=True))
    tables = {name: item for name, item in objects.items() if "data.frame" in _classes(item)}
    if not tables:
        raise ak.InputError(f"{source.name} holds no data frame. {_SAVE_ALONE}")
    if len(tables) == 1 and not source.format.table:
        return next(iter(tables.items()))
    if not (name := source.format.table):
        listed = ", ".join(map(repr, list(tables)[:20]))
        raise ak.InputError(f"{source.name} holds several data frames: {listed}. Name one with --table.")
    if name not in tables:
        raise ak.InputError(f"{source.name} has no data frame {name!r}. {ak.did_you_mean(name, tables)}")
    return name, tables[name]


def _is_vector(item: Any) -> bool:
    """A matrix of one column, as scale() and predict() give, counts."""
    shape = _attributes(item).get("dim")
    return item.info.type.name in ("LGL", "INT", "REAL", "STR") and not (shape and any(shape.value[1:] != 1))


def _values(item: Any, encoding: str) -> "pd.Series[Any]":
    """A vector as it is stored, with NA missing."""
    if item.info.type.name == "STR":
        texts = [
            None
            if text.value is None
            else text.value.decode(
                "utf-8" if text.info.gp & _UTF8 else "cp1252" if text.info.gp & _LATIN1 else encoding
            )
            for text in item.value
        ]
        return pd.Series(texts, dtype="str")
    missing, stored = np.ma.getmaskarray(item.value), np.ma.getdata(item.value)
    if item.info.type.name == "REAL":
        # R's NA is a signalling NaN, on which NumPy's arithmetic warns.
        return pd.Series(np.where(np.isnan(stored), np.nan, stored))
    return pd.Series(stored, dtype="boolean" if item.info.type.name == "LGL" else "Int64").mask(missing)


def _column(item: Any, encoding: str) -> "pd.Series[Any]":
    attributes, classes = _attributes(item), _classes(item)
    if "integer64" in classes:
        whole = np.asarray(item.value).view(np.int64)
        return pd.Series(whole, dtype="Int64").mask(whole == np.iinfo(np.int64).min)
    values = _values(item, encoding)
    if "factor" in classes:
        levels = _values(attributes["levels"], encoding)
        return levels.reindex(values.fillna(0).to_numpy(int) - 1).reset_index(drop=True)
    if {"Date", "POSIXct"} & set(classes):
        seconds = np.floor(values.astype(float).to_numpy()) * (86400 if "Date" in classes else 1)
        times = pd.DatetimeIndex(np.where(np.abs(seconds) < 1e15, seconds, np.nan).astype("M8[s]"))
        zone = _values(attributes["tzone"], encoding)[0] if "tzone" in attributes else None
        # The day on the clock where it was recorded. With no zone, UTC is the same on every machine.
        return pd.Series(times.tz_localize("UTC").tz_convert(zone).tz_localize(None) if zone else times)
    # haven keeps SPSS's declared missing values beside the data.
    if "na_values" in attributes:
        values = values.mask(values.isin(_values(attributes["na_values"], encoding)))
    if "na_range" in attributes:
        values = values.mask(values.between(*_values(attributes["na_range"], encoding)))
    return values


def _value_labels(item: Any, encoding: str) -> dict[Any, str]:
    """Those of haven, labelled and sjlabelled."""
    codes = _attributes(item).get("labels")
    if codes is None or "factor" in _classes(item) or not (names := _attributes(codes).get("names")):
        return {}
    pairs = zip(_values(codes, encoding).tolist(), _values(names, encoding), strict=True)
    return {code: name for code, name in pairs if not pd.isna(code)}


R = ak.Adapter(
    name="r",
    description="R's .rds, .rda and .RData files, with factors, dates and value labels. No code is run.",
    claims=lambda source: source.ends_with(".rds", ".rda", ".rdata"),
    read=read_r,
)
