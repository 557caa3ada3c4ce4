"""Fits pages and their tables to paper.

WeasyPrint's time goes by the box: a cell, a line, or a run of text in a style of its own. So a cell is one
run wherever it can be, and columns are given their widths, which WeasyPrint finds by setting each cell twice
more.
"""

import hashlib
import html
import re
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup, escape

from .cells import Grid
from .layout import letters

_LONGEST_NAME, _LONGEST_PROSE = 200, 2000
_LONG_TEXT = re.compile(rf"(<(?!style|script)[^<>]*>)([^<]{{{_LONGEST_NAME + 1},}})")
_OPENS_A_NAME = re.compile(r'<(bdi|h\d|th|text|caption|/svg|td class="name[ "]|p class="label")(?!\w)')
# Any other name keeps its own run, since its script may go from right to left.
_PLAIN_NAMES = re.compile(r"(?:<bdi>[ -;=-~]*</bdi>, ){1,50}<bdi>[ -;=-~]*</bdi>")

_VERDICT = re.compile(r'<span class="verdict (\w+)">')
_MARKS = {"machine_better": "▲", "human_better": "■"}
_INTERVAL = " <small>"
_PAGE, _SIZE, _WIDE_SIZE = 51.9, 0.85, 0.8
"""In ems of the text: the width of the page, and the size of a table's type."""
_PADDING, _WIDEST_WORD, _WIDEST_TEXT = 1, 12, 32
"""These, like all other widths, are in ems of the table's type."""
_NARROW = re.compile(r"[ \xa0,.:;()'ijl-]")


def for_paper(page: str) -> str:
    """The page with overlong text cut, and with each list of names as one run."""
    page = _LONG_TEXT.sub(_shortened, page)
    return _PLAIN_NAMES.sub(lambda names: names[0].replace("</bdi>, <bdi>", ", "), page)


def _shortened(found: re.Match[str]) -> str:
    """Text cut to what paper has room for: WeasyPrint's time grows with the square of a text's length.

    Two long ids that begin alike differ in the hash, which is also the end of their dossiers' file names.
    """
    tag, text = found[1], html.unescape(found[2])
    room = _LONGEST_NAME if _OPENS_A_NAME.match(tag) else _LONGEST_PROSE
    if len(text) <= room:
        return found[0]
    return f"{tag}{escape(text[: room // 2])}… ~{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@dataclass(frozen=True)
class FittedTable:
    size: float
    """Of its type, in ems of the text. It shrinks where the columns would not fit."""
    widths: list[str]
    body: Markup


def fitted(grid: Grid) -> FittedTable:
    """Each interval stands beside its estimate if the page has room for that, and otherwise under it."""
    columns = [[row[place] for row in grid.cells] for place in range(len(grid.headings))]
    size = _WIDE_SIZE if len(columns) > 8 else _SIZE
    room, intervals = _PAGE / size, sum(_INTERVAL in "".join(column) for column in columns)
    for cells in (list(map(_on_one_line, columns)), columns):
        needs = np.array(list(map(_needs, grid.headings, cells))) + _PADDING
        if needs[:, 1].sum() + _PADDING * intervals <= room:
            break
    # Room goes first to whole words, then to whole names, then to prose, and last to headings of one line.
    widths = np.array([np.interp(room, needs.sum(axis=0), column) for column in needs])
    kinds = [kind for _, kind in grid.headings]
    shares = [f"{share:.1%}" for share in widths / widths.sum()]
    body = "".join(f"<tr>{''.join(map(_cell, kinds, row))}</tr>\n" for row in zip(*cells, strict=True))
    return FittedTable(round(min(_PAGE / needs[:, 0].sum(), size), 2), shares, Markup(body))


def fitted_facts(grid: Grid) -> list[Markup]:
    """The first row's cells, which are to stand one above the other."""
    cells = zip(grid.headings, _on_one_line([*grid.cells[0]]), strict=True)
    return [Markup(_cell(kind, cell)) for (_, kind), cell in cells]


def _on_one_line(cells: list[str]) -> list[str]:
    """Intervals in brackets, padded so that the estimates before them end one above the other."""
    if not any(_INTERVAL in cell for cell in cells):
        return cells
    parts = [cell.removesuffix("</small>").partition(_INTERVAL) for cell in cells]
    ranges = [interval and f" ({interval})" for _, _, interval in parts]
    widest = max(map(_width, ranges))
    lines = []
    for (value, _, _), interval in zip(parts, ranges, strict=True):
        spaces = round((widest - _width(interval)) / _width("\xa0"))
        lines.append(value + interval + "\xa0" * spaces * (" to " not in value))  # Bounds fill both places.
    return lines


def _cell(kind: str, content: str) -> str:
    if verdict := _VERDICT.match(content):
        label = content[verdict.end() :].removesuffix("</span>")
        kind, content = f"{kind} {verdict[1]}", f"{_MARKS.get(verdict[1], '●')}\xa0{label}"
    # Any other word stays whole, even if its width was misjudged: broken, reader15 would read as reader1.
    lengthy = kind != "number" and _longest_word(_plain(content)) == _WIDEST_WORD
    return f'<td class="{kind}{" lengthy" * lengthy}">{content}</td>'


def _needs(heading: tuple[str, str], cells: list[str]) -> list[float]:
    """A column's width for its longest word, with whole names, with whole prose, and with a whole heading."""
    title, kind = heading
    word = whole = 0.0
    for cell in set(cells):
        value, _, interval = cell.partition(_INTERVAL)
        text, extra = _plain(value), 1.8 * bool(_VERDICT.match(cell))  # For the mark, and the bold type.
        whole = max(whole, _width(text) + extra, 0.84 * _width(_plain(interval)))
        word = whole if kind == "number" else max(word, _longest_word(text) + extra)
    word, whole = max(word, _longest_word(title)), min(whole + 0.3 * (kind != "number"), _WIDEST_TEXT)
    name = min(whole, _WIDEST_WORD if kind == "prose" else 1.5 * _WIDEST_WORD)
    return [word, max(word, name), max(word, whole), max(word, whole, min(_width(title), _WIDEST_TEXT))]


def _plain(cell: str) -> str:
    return html.unescape(re.sub("<[^>]*>", "", cell))[:_LONGEST_NAME]


def _longest_word(text: str) -> float:
    return min(max(map(_width, text[:_LONGEST_NAME].split(" "))), _WIDEST_WORD)


def _width(text: str) -> float:
    """Roughly, in Noto Sans, which may borrow a wide minus from another font."""
    narrow = len(_NARROW.findall(text)) + 0.5 * sum(map(text.count, "frt"))
    return 0.572 * letters(text) - 0.31 * narrow + 0.33 * sum(map(text.count, "%mwMW−"))
