"""What calamine does not tell of a sheet: its size before it is loaded, and merged cells in .ods."""

import re
import struct
import zipfile
from collections import defaultdict
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.parsers import expat

import auditkit as ak
from auditkit.reading import limits

Cell = tuple[int, int]
"""A row and a column, counted from 0."""

_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_FILLED = re.compile(rb'c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


@dataclass
class SheetExtent:
    """How far a sheet's filled cells reach."""

    rows: int = 0
    columns: int = 0
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)


def _number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def check_extent(source: ak.Source, sheet: str, extent: SheetExtent, size: int) -> None:
    """Refuse a sheet that is nearly all blank, since every cell up to the last is held in memory."""
    if extent.rows * extent.columns > (limit := min(limits.SHEET_CELLS, limits.max_cells(size))):
        raise ak.InputError(
            f"{source.name}, sheet {sheet!r}, reaches row {extent.rows:,} and column {extent.columns:,}, "
            f"and the limit for a file of its size is {limit:,} cells. Delete any stray cell far from the "
            "table (Ctrl+End goes to the last), or save the sheet as CSV."
        )


def check_xlsx(source: ak.Source, archive: zipfile.ZipFile, sheet: str) -> None:
    """Hold one sheet to the limit. Its cells are searched only if it does not declare a modest size."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{name}"))
        for name in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    entry = next(entry for entry in book.iterfind("*/{*}sheet") if entry.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    member = archive.getinfo(target[1:] if target.startswith("/") else f"xl/{target}")
    extent, text = SheetExtent(), b""
    with archive.open(member) as file:
        declared = _DIMENSION.search(file.peek(4096))  # type: ignore[attr-defined]
        if declared and _number(declared[1]) * int(declared[2]) <= limits.max_cells(0):
            return
        while block := file.read(2**20):
            text = text[-200:] + block
            if cells := _FILLED.findall(text):
                extent.rows = max(extent.rows, int(cells[-1][1]))
                extent.columns = max(extent.columns, *map(_number, dict(cells)))
    check_extent(source, sheet, extent, member.file_size)


def check_xlsb(source: ak.Source, archive: zipfile.ZipFile) -> None:
    """Hold every sheet to the limit, by the size that it declares in its BrtWsDim record."""
    for member in archive.infolist():
        if name := re.fullmatch(r"xl/worksheets/(\w+)\.bin", member.filename):
            with archive.open(member) as file:
                declared = re.search(rb"(?s)\x94\x01\x10(.{16})", file.read(512))
            _, row, _, column = struct.unpack("<4I", declared[1] if declared else bytes(16))
            check_extent(source, name[1], SheetExtent(row + 1, column + 1), member.file_size)


def ods_extents(archive: zipfile.ZipFile) -> dict[str, SheetExtent]:
    """Each sheet's outline, by its name."""
    extents: defaultdict[str, SheetExtent] = defaultdict(SheetExtent)
    sheet, top, bottom, column = "", 0, 0, 0

    def start(tag: str, about: dict[str, str]) -> None:
        nonlocal sheet, top, bottom, column
        if tag in ("table:table-cell", "table:covered-table-cell"):
            left, column = column, column + int(about.get("table:number-columns-repeated", 1))
            if "office:value-type" in about:
                extent = extents[sheet]
                extent.rows, extent.columns = bottom, max(extent.columns, column)
                if (height := int(about.get("table:number-rows-spanned", 1))) > 1:
                    extent.merged.append(((top, left), (top + height - 1, left)))
        elif tag == "table:table-row":
            top, bottom, column = bottom, bottom + int(about.get("table:number-rows-repeated", 1)), 0
        elif tag == "table:table":
            sheet, bottom = about.get("table:name", ""), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    with archive.open("content.xml") as file:
        parser.ParseFile(file)
    return extents
