"""Stata, SPSS and SAS files, with their value labels."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.reading import limits

from .text_files import stated_encoding

_CARD = 80
"""A SAS transport file is made of records of this many bytes, and does not say how many rows it has."""
_DAY = 86400
_ICONV = {"mac-roman": "macintosh", "euc_jp": "euc-jp", "euc_kr": "euc-kr"}

# What a column's numbers count, by its display format. pyreadstat converts only the commonest formats, and
# gives up on the whole file at one impossible date.
_STATA = {
    "clock": r"%-?t[cC][Hh][Hh][^DdNnYyJj]*",
    "milliseconds": r"%-?t[cC].*",
    "days": r"%-?t?d.*",
    **{unit: rf"%-?t{unit[0]}.*" for unit in ("weeks", "months", "quarters", "halves")},
}
_SAS = {
    "clock": r"(TIME|TIMEAMPM|TOD|HHMM|([EB]|IS)8601T[MZ])[\d.]*",
    "seconds": r"(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|NLDATM\w*|EURDFDT"
    r"|([EB]|IS)8601(D[NTXZ]|LX))[\d.]*",
    "days": r"(DATE|DAY|DOWNAME|JULDAY|JULIAN|MONNAME|MONTH|MONYY|QTRR?|WEEK(DAT[EX]|DAY|[UVW])"
    r"|WORDDAT[EX]|YEAR|YYMON|(DDMMYY|MMDDYY|MMYY|YYMM|YYMMDD|YYQR?)[BCDNPS]?|([EB]|IS)8601DA"
    r"|NLDATE\w*|EURDF\w+|MINGUO|NENGO)[\d.]*",
}
_SPSS = {"clock": r"D?TIME[\d.]*", "seconds": r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*"}


def _as_dates(numbers: "pd.Series[float]", unit: str, start: str) -> Any:
    """The dates that these counts stand for."""
    if unit == "clock":
        if not numbers.dropna().between(0, _DAY, inclusive="left").all():
            return numbers
        return pd.to_datetime(numbers, unit="s").dt.strftime("%H:%M:%S")
    counts, first = numbers.fillna(0).clip(-1e14, 1e14).to_numpy(float), np.datetime64(start, "s")
    if months := {"months": 1, "quarters": 3, "halves": 6, "weeks": 12}.get(unit):
        counts = counts.clip(-1e9, 1e9)
        # Stata's year has 52 weeks, the first of which starts on 1 January.
        whole, weeks = np.divmod(counts, 52) if unit == "weeks" else (counts, 0 * counts)
        begun = first.astype("M8[M]") + (whole * months).astype("m8[M]")
        dates = begun.astype("M8[s]") + (7 * weeks).astype("m8[D]")
    else:
        seconds = {"milliseconds": counts / 1000, "seconds": counts, "days": counts * _DAY}[unit]
        dates = first + np.floor(seconds.clip(-1e15, 1e15)).astype("m8[s]")
    return np.where(numbers.isna(), np.datetime64("NaT", "s"), dates)


def _iconv(source: ak.Source) -> dict[str, str]:
    stated = stated_encoding(source)
    return {"encoding": _ICONV.get(stated, stated)} if stated else {}


def _read(
    source: ak.Source, kind: str, function: str, units: dict[str, str], start: str = "1960-01-01"
) -> tuple[ak.Records, dict[str, str]]:
    """The records, and the name of each column's set of labels."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    extras = {} if function == "read_por" else _iconv(source)
    with source.read_as(kind):
        try:
            _, about = read(source.location, metadataonly=True, output_format="dict", **extras)
            limits.check_shape(source.name, rows=about.number_rows or 0)
            chosen = source.choose(about.column_names)
            wanted = {"usecols": chosen, "row_limit": source.head or 0}
            frame, _ = read(source.location, **wanted, disable_datetime_conversion=True, **extras)
        except (UnicodeError, pyreadstat.ReadstatError) as error:
            if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
                tried = extras.get("encoding", "UTF-8, nor in an encoding that it declares")
                raise ak.InputError(
                    f"{source.name} holds text that is not in {tried}. Name its encoding with "
                    "--encoding, such as cp1252, cp1250 or gb18030."
                ) from None
            raise
    # Whole numbers with missing values come as Python objects, so the file's own types are asked.
    for name in (name for name in frame if about.readstat_variable_types[name] != "string"):
        shown = about.original_variable_types.get(name) or ""
        if unit := next((unit for unit, pattern in units.items() if re.fullmatch(pattern, shown)), None):
            scale = 1000 if unit == "clock" and units is _STATA else 1
            frame[name] = _as_dates(frame[name].astype(float) / scale, unit, start)
        elif about.readstat_variable_types[name] == "float":
            frame[name] = frame[name].astype(np.float32)  # So that 0.2 is 0.2, and a rounded id shows.
    details = {"encoding": about.file_encoding.lower()} if about.file_encoding else {}
    return ak.Records(frame, details, value_labels=about.variable_value_labels), about.variable_to_label


def read_stata(source: ak.Source, options: object) -> ak.Records:
    return _read(source, "a Stata file", "read_dta", _STATA)[0]


def read_spss(source: ak.Source, options: object) -> ak.Records:
    function = "read_por" if source.ends_with(".por") else "read_sav"
    return _read(source, "an SPSS file", function, _SPSS, start="1582-10-14")[0]


def read_sas(source: ak.Source, options: object) -> ak.Records:
    import pyreadstat

    path = Path(str(source.location))
    transport = source.ends_with(".xpt")
    if transport and path.stat().st_size % _CARD:
        raise ak.InputError(f"{source.name} is cut short, or is not a SAS transport file. Export it again.")
    records, formats = _read(source, "a SAS file", "read_xport" if transport else "read_sas7bdat", _SAS)
    # SAS keeps value labels in a catalogue beside the data.
    beside = [
        file for file in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if file.is_file()
    ]
    if not beside:
        return records
    with ak.Source(str(beside[0])).read_as("a SAS catalogue"):
        catalogue = pyreadstat.read_sas7bcat(beside[0], **_iconv(source))[1].value_labels
    # A column's format may end in a width, as in YESNO3., which a format's own name never does.
    names = {column: name.rstrip("0123456789.") for column, name in formats.items()}
    labels = {column: catalogue[name] for column, name in names.items() if name in catalogue}
    details = records.details | {"value labels": beside[0].name}
    return replace(records, details=details, value_labels=labels, side_files=beside[:1])


STATA = ak.Adapter(
    name="stata",
    description="Stata files, with their value labels.",
    claims=lambda source: source.ends_with(".dta"),
    read=read_stata,
)
SPSS = ak.Adapter(
    name="spss",
    description="SPSS files, with their value labels and declared missing values.",
    claims=lambda source: source.ends_with(".sav", ".zsav", ".por"),
    read=read_spss,
)
SAS = ak.Adapter(
    name="sas",
    description="SAS data sets and transport files, with the value labels of a catalogue beside them.",
    claims=lambda source: source.ends_with(".sas7bdat", ".xpt"),
    read=read_sas,
)
