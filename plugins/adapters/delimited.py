"""CSV and its kin."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import auditkit as ak
from auditkit.reading import limits, normalize_name, unique_names

from .header import find_header, rows_to_look_at
from .text_files import Encoding, TextFile, check_spelling, ending, text_file, undecodable

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_ENDINGS = (".csv", ".tsv", ".tab", ".psv", ".txt", "")
_NOTE = re.compile(r"\W*|#\D.*|\(\d+ rows?( affected)?\)")
"""A line that is no row of the table: blank, a rule, a comment, or a database's count."""
_SNIFFED = 2**15
"""The separator is found from this many characters. Fifty lines of a very wide file would take seconds."""


class CsvFormat(NamedTuple):
    """What the first lines show."""

    separator: str
    names: list[str]
    lines_above: int
    rows_above: int
    longest_line: int
    details: dict[str, str]


def read(source: ak.Source, options: object) -> ak.Records:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    with text_file(source, "CSV") as file:
        source.announce(file.line_feeds)
        return _records(source, file, _detect_format(source, file))


def split(source: ak.Source, options: object) -> list[Any]:
    """Blocks of whole lines, each parsed in the format that the first lines show."""
    if Path(str(source.location)).stat().st_size <= limits.PIECE_BYTES // 4:
        return []
    with text_file(source, "CSV") as file:
        plain = source.ends_with(*_ENDINGS) and not file.encoding.name.startswith(("utf-16", "utf-32"))
        if file.size <= limits.PIECE_BYTES * (1 if plain else 4):
            return []
        if not plain or not file.line_feeds:
            raise ak.InputError(
                f"{source.name} is too large for one worker, and cannot be read in pieces. Export it in "
                "parts, as Parquet, or uncompressed in UTF-8."
            )
        first = _detect_format(source, file)
        source.choose(first.names)

    import dask
    from dask.bytes import read_bytes

    (blocks,) = read_bytes([source.location], b"\n", blocksize=limits.PIECE_BYTES, sample=False)[1]
    later = first._replace(lines_above=0, rows_above=0)
    return [
        dask.delayed(partial(_read_block, source, file.encoding, later if number else first))(block)
        for number, block in enumerate(blocks)
    ]


def _read_block(source: ak.Source, encoding: Encoding, csv_format: CsvFormat, block: bytes) -> ak.Records:
    if not block.strip():
        return ak.Records(
            pa.table({name: pa.array([], pa.string()) for name in source.choose(csv_format.names)})
        )
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    quotes, ended = block.count(b'"'), block.endswith((b"\n", b"\r"))
    file = TextFile(
        lambda: pa.BufferReader(block), encoding, len(block), bool(quotes), block.count(b"\n"), ended
    )
    with source.read_as("CSV"):
        try:
            if quotes % 2:
                _check_quotes(source, file, csv_format.separator)
        except ak.InputError:
            raise ak.InputError(
                f"{source.name} has a line break inside quotes, or a quote that is never closed, so it "
                "cannot be read in pieces. Export it in parts, or as Parquet."
            ) from None
        try:
            return _records(source, file, csv_format)
        except ak.InputError as error:
            counted = "" if csv_format.rows_above else " Rows are counted in one piece of this large file."
            raise ak.InputError(f"{error}{counted}") from None


def _records(source: ak.Source, file: TextFile, csv_format: CsvFormat) -> ak.Records:
    table, notes = _parse(source, file, csv_format)
    lines = file.line_feeds + (not file.ends_with_line_end)
    if not source.head and file.has_quotes and lines != csv_format.lines_above + len(table) + len(notes):
        _check_quotes(source, file, csv_format.separator)
    absent = set(map(normalize_name, source.expected)) - set(map(normalize_name, csv_format.names))
    if not all(name.isascii() for name in absent):
        check_spelling(source, file.encoding, csv_format.names)
    details = file.checked(source, table) | {
        "separator": SEPARATORS.get(csv_format.separator, csv_format.separator)
    }
    details |= csv_format.details
    rows: int | ak.Ints = csv_format.rows_above + 1
    if notes:
        rows = np.delete(np.arange(len(table) + len(notes)), notes) + rows
        details["lines of notes, skipped"] = str(len(notes))
    unended = None if file.ends_with_line_end else csv_format.names[-1]
    commas = csv_format.separator == ";"
    return ak.Records(table, details, rows=rows, laid_out=True, decimal_commas=commas, unended=unended)


def _detect_format(source: ak.Source, file: TextFile) -> CsvFormat:
    with file.open() as text:
        lines = []
        for line in islice(iter(lambda: text.readline(limits.LINE_BYTES), ""), rows_to_look_at(source)):
            if len(line) >= limits.LINE_BYTES:
                raise ak.InputError(
                    f"{source.name} has a line longer than the limit of {limits.LINE_BYTES:,} bytes."
                )
            lines.append(line)
    if "\0" in "".join(lines[:1]):
        raise undecodable(source, file.encoding)
    separator = _separator(source, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    ends, rows = [0], []
    for row in reader:
        ends.append(reader.line_num)
        rows.append([cell.strip() for cell in row])
    position = find_header(source, rows)
    header, body = rows[position.header], [row for row in rows[position.first_data :] if len(row) > 1]
    width = Counter(map(len, body)).most_common(1)[0][0] if body else len(header)
    # A separator at the end of only the header, or of only the rows, adds a column that holds nothing.
    if not any(any(row[min(width, len(header)) :]) for row in (header, *body)):
        header = (header + [""] * width)[:width]
    above = position.first_data
    return CsvFormat(
        separator, unique_names(header), ends[above], above, max(map(len, lines)), position.details
    )


def _separator(source: ak.Source, lines: Sequence[str]) -> str:
    if stated := source.format.separator:
        stated = {name: mark for mark, name in SEPARATORS.items()}.get(stated, stated).replace("\\t", "\t")
        if len(stated) != 1 or not stated.isascii() or stated in '"\r\n':
            raise ak.InputError(f"--separator is one plain character or `tab`, not {stated!r}.")
        return stated
    marks = [mark for mark in SEPARATORS if any(mark in line for line in lines)] or [","]
    if len(marks) == 1:
        return marks[0]  # Nothing to choose, which saves a tenth of a second of imports.

    import clevercsv

    # Only a double quote encloses a cell here, so what CleverCSV might take for another is left out.
    sample = re.sub("['~\0]", "", "".join(lines)[:_SNIFFED])
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    if dialect is None or not dialect.delimiter:
        raise ak.InputError(
            f"{source.name} does not show which character parts its cells. Give it with --separator: "
            f"{' or '.join(SEPARATORS[mark] for mark in marks)}."
        )
    return dialect.delimiter


def _parse(source: ak.Source, file: TextFile, csv_format: CsvFormat) -> tuple[pa.Table, list[int]]:
    """The chosen columns as text, and the positions among the rows of the lines that were only notes."""
    from pyarrow import csv as arrow

    chosen = source.choose(csv_format.names)
    odd: list[Any] = []

    def skip_if_note(row: Any) -> str:
        odd.append(row)
        return "skip" if _is_note(row, file) else "error"

    reading = arrow.ReadOptions(
        # One thread takes the least CPU and memory, and alone knows the numbers of the rows.
        use_threads=False,
        block_size=max(2**20, 8 * csv_format.longest_line),
        skip_rows=csv_format.lines_above,
        column_names=csv_format.names,
        encoding=file.encoding.name,
    )
    parsing = arrow.ParseOptions(
        delimiter=csv_format.separator,
        newlines_in_values=file.has_quotes,
        ignore_empty_lines=False,
        invalid_row_handler=skip_if_note,
    )
    as_text = arrow.ConvertOptions(
        column_types=dict.fromkeys(chosen, pa.string()),
        include_columns=chosen,
        null_values=[""],
        strings_can_be_null=True,
    )
    try:
        with file.open_bytes() as stream:
            if source.head:
                table = _first_rows(arrow.open_csv(stream, reading, parsing, as_text), source.head)
            else:
                table = arrow.read_csv(stream, reading, parsing, as_text)
        return table, [row.number - csv_format.lines_above - 1 for row in odd]
    except pa.ArrowInvalid as error:
        if "straddl" in str(error) and csv_format.longest_line < limits.LINE_BYTES // 8:
            return _parse(source, file, csv_format._replace(longest_line=limits.LINE_BYTES // 8))
        _explain(source, file, error)
    row = odd[-1]
    raise ak.InputError(
        f"{source.name}, row {row.number - csv_format.lines_above + csv_format.rows_above}: there are "
        f"{row.actual_columns} cells, but the header has {row.expected_columns}. The file may be cut short, "
        f"or a cell may hold a {SEPARATORS.get(csv_format.separator, 'separator')} or a quote without being "
        "quoted. Correct the row, or give --separator or --header-row if those were misjudged."
    )


def _first_rows(reader: pa.RecordBatchReader, least: int) -> pa.Table:
    batches = []
    for batch in reader:
        batches.append(batch)
        if (least := least - len(batch)) <= 0:
            break
    return pa.Table.from_batches(batches, reader.schema)


def _is_note(row: Any, file: TextFile) -> bool:
    # A row that was cut short within its first cell looks like a footnote, but ends the file abruptly.
    footnote = (
        row.actual_columns == 1 and file.ends_with_line_end and (":" in row.text or row.text.count(" ") > 2)
    )
    return bool(
        (footnote and not re.search(r"[,;\t|].*[,;\t|]", row.text)) or _NOTE.fullmatch(row.text.strip())
    )


def _explain(source: ak.Source, file: TextFile, error: Exception) -> None:
    """Raise a plainer error for anything but a row with the wrong number of cells."""
    message = str(error)
    if "columns, got" in message:
        return
    if "UTF8" in message:
        raise undecodable(source, file.encoding) from None
    if "Empty CSV" in message or "Could not skip" in message:
        raise ak.InputError(f"{source.name} has a header but no rows.") from None
    if "straddl" in message:
        raise ak.InputError(
            f"{source.name} has a quote that is never closed, or a row longer than the limit of "
            f"{limits.LINE_BYTES:,} bytes."
        ) from None
    raise error


def _check_quotes(source: ak.Source, file: TextFile, separator: str) -> None:
    """Some cell runs over a line end. Make sure that it is not a stray quote swallowing rows."""
    with file.open() as text:
        reader, start = csv.reader(text, delimiter=separator, strict=True), 1
        while True:
            try:
                next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                if reader.line_num > start or "end of data" in str(error):
                    raise ak.InputError(
                        f"{source.name}, line {start}: a quote opens a cell and is not properly closed, so "
                        "the rows after it would be lost. Close it or remove it."
                    ) from None
            start = reader.line_num + 1


CSV = ak.Adapter(
    name="csv",
    description="CSV and TSV files with any usual separator and encoding, plain or compressed.",
    claims=lambda source: bool(source.suffixes) and ending(source) in _ENDINGS,
    read=read,
    split=split,
)
