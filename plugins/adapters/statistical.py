"""Stata, SPSS and SAS files, with their value labels."""

from pathlib import Path

from auditkit import Adapter, InputError, Records, Source
from auditkit.reading import limits

_CARD = 80
"""A SAS transport file is made of records of this many bytes, and does not say how many rows it has."""


def _read(source: Source, kind: str, function: str) -> tuple[Records, dict[str, str]]:
    """The records, and the name of each column's format."""
    import pyreadstat

    read = getattr(pyreadstat, function)
    extras = {"encoding": source.format.encoding} if source.format.encoding and function != "read_por" else {}
    with source.read_as(kind):
        _, about = read(source.location, metadataonly=True, output_format="dict", **extras)
        limits.check_shape(source.name, rows=about.number_rows or 0)
        frame, _ = read(source.location, usecols=source.choose(about.column_names), **extras)
    details = {"encoding": about.file_encoding.lower()} if about.file_encoding else {}
    return Records(frame, details, value_labels=about.variable_value_labels), about.variable_to_label


def read_stata(source: Source, options: object) -> Records:
    return _read(source, "a Stata file", "read_dta")[0]


def read_spss(source: Source, options: object) -> Records:
    return _read(source, "an SPSS file", "read_por" if source.ends_with(".por") else "read_sav")[0]


def read_sas(source: Source, options: object) -> Records:
    import pyreadstat

    path = Path(str(source.location))
    transport = source.ends_with(".xpt")
    if transport and path.stat().st_size % _CARD:
        raise InputError(f"{source.name} is cut short, or is not a SAS transport file. Export it again.")
    records, formats = _read(source, "a SAS file", "read_xport" if transport else "read_sas7bdat")
    # SAS keeps value labels in a catalogue beside the data.
    beside = [
        file for file in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if file.is_file()
    ]
    if not beside:
        return records
    with Source(str(beside[0])).read_as("a SAS catalogue"):
        catalogue = pyreadstat.read_sas7bcat(beside[0])[1].value_labels
    labels = {column: catalogue[name] for column, name in formats.items() if name in catalogue}
    return Records(records.frame, records.details | {"value labels": beside[0].name}, value_labels=labels)


STATA = Adapter(
    name="stata",
    description="Stata files, with their value labels.",
    claims=lambda source: source.ends_with(".dta"),
    read=read_stata,
)
SPSS = Adapter(
    name="spss",
    description="SPSS files, with their value labels and declared missing values.",
    claims=lambda source: source.ends_with(".sav", ".zsav", ".por"),
    read=read_spss,
)
SAS = Adapter(
    name="sas",
    description="SAS data sets and transport files, with the value labels of a catalogue beside them.",
    claims=lambda source: source.ends_with(".sas7bdat", ".xpt"),
    read=read_sas,
)
