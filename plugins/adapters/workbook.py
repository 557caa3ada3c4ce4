"""Excel and OpenDocument workbooks."""

import contextlib
import zipfile
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

import auditkit as ak
from auditkit.reading import as_arrow, cell_text, limits, normalize, unique_names

from . import delimited
from .header import HeaderPosition, find_header, rows_to_look_at

_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a zipped workbook starts, and how an .xls does."""


class SheetHeader(NamedTuple):
    sheet: Any
    position: HeaderPosition
    header: list[str]


class OpenWorkbook(NamedTuple):
    """A workbook, and a way to load a sheet that holds it to the limits."""

    about: Any
    load: Callable[[str], Any]
    merged: Callable[[Any], Any]


def read(source: ak.Source, options: object) -> ak.Records:
    path = Path(str(source.location))
    with source.read_as("a workbook"):
        with path.open("rb") as file:
            start = file.read(64)
        if start.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<"):
            raise ak.InputError(f"{source.name} is a web page or XML. Open it, and save it as .xlsx or CSV.")
        if not start.startswith(_SIGNATURES):
            return delimited.read(source, options)  # Many systems export text under the name .xls.
        with contextlib.ExitStack() as stack:
            book = _open(source, path, stack)
            sheet, position, header = _choose_sheet(source, book)
            others = [name for name in book.about.sheet_names if name != sheet.name]
        left = sheet.start[1]
        places = {name: place - left for place, name in enumerate(unique_names(header)) if place >= left}
        chosen = {name: places[name] for name in source.choose(list(places))}
        # Row by row, so that the unused cells never all exist as Python objects.
        cells: dict[int, list[Any]] = {place: [] for place in chosen.values()}
        rows = islice(sheet.iter_rows(empty_as_none=True), position.first_data, None)
        while batch := list(islice(rows, 200)):
            for place, column in cells.items():
                column += [row[place] for row in batch]
    # A cell that is merged down several rows belongs to each of them.
    for (top, place), (bottom, _) in book.merged(sheet):
        column, first = cells.get(place - left, []), top - position.first_data
        if 0 <= first < len(column):
            covered = slice(first, first + bottom - top + 1)
            column[covered] = [column[first]] * len(column[covered])
    columns = {name: as_arrow(cells[place]) for name, place in chosen.items()}
    details = {"sheet": sheet.name} | position.details
    if others and not source.expected:
        details["other sheets"] = ", ".join(others)
    return ak.Records(
        pa.table(columns), details, rows=position.first_data + 1, laid_out=True, decimal_commas=True
    )


def _open(source: ak.Source, path: Path, stack: contextlib.ExitStack) -> OpenWorkbook:
    """Open it as what it holds, whatever its ending says."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    from .sheets import check_extent, check_xlsb, check_xlsx, ods_extents

    members, extents = [], None
    if zipfile.is_zipfile(path):
        archive = stack.enter_context(zipfile.ZipFile(path))
        members, unpacked = archive.namelist(), sum(member.file_size for member in archive.infolist())
        limits.check_unpacked(source.name, packed=path.stat().st_size, unpacked=unpacked)
        check_xlsb(source, archive)
    if "content.xml" in members:
        extents = ods_extents(archive)
        for name, extent in extents.items():  # All the sheets of an .ods are loaded as it is opened.
            check_extent(source, name, extent, unpacked)
    try:
        about = stack.enter_context(CalamineWorkbook.from_path(path))
    except PasswordError:
        raise ak.InputError(f"{source.name} is locked with a password. Save a copy without one.") from None
    except CalamineError:
        # Without the name, calamine goes by the content, though it then cannot tell that a file is locked.
        with path.open("rb") as file:
            about = stack.enter_context(CalamineWorkbook.from_filelike(file))

    def load(name: str) -> Any:
        if "xl/workbook.xml" in members:
            check_xlsx(source, archive, name)
        return about.get_sheet_by_name(name, load_merged_cells=extents is None)

    return OpenWorkbook(
        about, load, lambda s: s.merged_cell_ranges if extents is None else extents[s.name].merged
    )


def _choose_sheet(source: ak.Source, book: OpenWorkbook) -> SheetHeader:
    """The sheet that was named, or the only one that has the user's columns."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = book.about.sheet_names
    if stated := source.format.sheet:
        numbered = {str(number): name for number, name in enumerate(names, start=1)}
        if (name := (numbered | {normalize(name): name for name in names}).get(normalize(stated))) is None:
            raise ak.InputError(f"{source.name} has no sheet {stated!r}. {ak.did_you_mean(stated, names)}")
        return _sheet_header(source, book.load(name))
    candidates, refusals = [], []
    for about in book.about.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            sheet = book.load(about.name)
            try:
                candidates.append(_sheet_header(source, sheet))
            except ak.InputError as refusal:
                refusals.append(refusal)
    if not candidates:
        raise (
            refusals[0]
            if refusals
            else ak.InputError(f"{source.name} has no visible sheet. Name one with --sheet.")
        )
    best = max(candidates, key=lambda c: (c.position.named, c.sheet.height * c.sheet.width))
    alternatives = [c.sheet.name for c in candidates if c.position.named == best.position.named > 0]
    if len(alternatives) > 1:
        raise ak.InputError(
            f"{source.name} has several sheets with these columns: {', '.join(alternatives)}. "
            "Choose one with --sheet."
        )
    return best


def _sheet_header(source: ak.Source, sheet: Any) -> SheetHeader:
    head = sheet.to_python(skip_empty_area=False, nrows=rows_to_look_at(source))
    rows = [[(cell_text(cell) or "").strip() for cell in row] for row in head]
    position = find_header(source, rows)
    return SheetHeader(sheet, position, rows[position.header])


EXCEL = ak.Adapter(
    name="excel",
    description="Excel and OpenDocument workbooks.",
    claims=lambda source: source.ends_with(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    read=read,
)
