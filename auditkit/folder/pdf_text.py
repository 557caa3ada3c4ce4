"""Compares a PDF's text with the page that it should have been printed from, whatever fonts it was set in."""

import re
import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from html.parser import HTMLParser
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO

# A PDF keeps glyphs. Where letters join or change places, as in Arabic, these do not give the text back.
_UNREADABLE = re.compile(
    r"[^-+<>%.0-9a-z\u00df-\u02af\u0370-\u0482\u048a-\u0587\u05d0-\u05ea\u10d0-\u10fa\u1e00-\u1fff"
    r"\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff\uac00-\ud7a3]"
)
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc]")
_FIELD_KEYS = re.compile("/(Type|Subtype|Rect|P|F|T|TU|FT|DA|V|Ff|StructParent)")
_OPERATION = re.compile(
    r"""(?mx)
      ^/\w+\n<</MCID\ (?P<mark>\d+)>>\nBDC$
    | ^(?P<artifact>BMC)$
    | ^(?P<end>EMC)$
    | ^(?P<font>/\w+)\ [\d.]+\ Tf$
    | ^\[(?P<text>(?:<(?:[0-9a-f]{4})*>|[-+.\de])*)\]\ TJ$
    | ^(?P<form>/\w+)\ Do$
    | ^(?:/[\w.-]+\ (?:gs|sh|scn|SCN|cs|CS)|/Artifact)$
    | (?P<foreign>[(<%'"/]|T[Jjf]|Do|[BE]MC|BDC|BI)
    """
)
"""What draws or marks text, as WeasyPrint writes it. Any other way of doing so is foreign."""
_GLYPH = re.compile(r"[0-9a-f]{4}(?=[0-9a-f]*>)")


@dataclass(frozen=True)
class PdfPage:
    """The text on one page of a PDF."""

    body: str
    """In reading order."""
    margins: str
    """All that stands outside the document's structure: the footer, and anything stamped on later."""


def read_pdf_pages(pdf: Path | BinaryIO) -> list[PdfPage]:
    """The pages of a tagged PDF as WeasyPrint writes it. Empty if it is annotated or of another make."""
    try:
        return _pdf_pages(pdf)
    except Exception:  # pypdf fails in many ways on a damaged file.
        return []


def _pdf_pages(pdf: Path | BinaryIO) -> list[PdfPage]:
    from pypdf import PdfReader

    reader = PdfReader(pdf)
    marked: dict[int, dict[int | None, str]] = {}
    for page in reader.pages:
        content = page.get_contents()
        assert page.indirect_reference and content is not None
        texts = marked[page.indirect_reference.idnum] = defaultdict(str)
        for mark, text in _drawn_strings(content.get_data(), page["/Resources"], [None]):
            texts[mark] += text
        if not all(_says_nothing(note.get_object()) for note in page.annotations or ()):
            return []
    bodies = dict.fromkeys(marked, "")

    def follow(element: Any) -> None:
        for kid in (kid.get_object() for kid in element.get("/K", ())):
            if isinstance(kid, int):
                page = element.raw_get("/Pg").idnum
                text = marked[page].pop(kid, "")
                bodies[page] += "" if element.get("/Alt") == "Logo" and not bodies[page] else text
            else:
                follow(kid)

    follow(reader.root_object["/StructTreeRoot"])
    return [PdfPage(bodies[page], "".join(marked[page].values())) for page in marked]


def _says_nothing(note: Any) -> bool:
    """Whether an annotation is a link, or a form field that is blank and has no picture of its own."""
    blank = note.get("/FT") == "/Tx" and not note.get("/V") and all(map(_FIELD_KEYS.fullmatch, note))
    return bool(note["/Subtype"] == "/Link" or (note["/Subtype"] == "/Widget" and blank))


def _drawn_strings(
    content: bytes, resources: Any, marks: list[int | None]
) -> Iterator[tuple[int | None, str]]:
    """Each string that is drawn, with the number of the marked content that holds it.

    pypdf's parser would take longer than all else together, and most of a page is lines and shapes.
    """
    letters: dict[str, str] = {}
    for found in _OPERATION.finditer(content.decode("ascii")):
        match found.lastgroup:
            case "mark":
                marks.append(int(found["mark"]))
            case "artifact":
                marks.append(marks[-1])
            case "end":
                marks.pop()
            case "font":
                letters = _letters(resources["/Font"][found["font"]]["/ToUnicode"].get_data())
            case "text":
                yield marks[-1], "".join(letters[glyph] for glyph in _GLYPH.findall(found["text"]))
            case "form":
                if (form := resources["/XObject"][found["form"]])["/Subtype"] == "/Form":
                    yield from _drawn_strings(form.get_data(), form["/Resources"], marks)
            case "foreign":
                raise ValueError("WeasyPrint does not write this.")


@lru_cache(64)
def _letters(cmap: bytes) -> dict[str, str]:
    pairs = re.findall(r"<(\w{4})> <(\w*)>", cmap.decode().partition("endcodespacerange")[2])
    return {glyph: bytes.fromhex(text).decode("utf-16-be") for glyph, text in pairs}


@dataclass(frozen=True)
class _TextRun:
    """The text between two tags."""

    text: str
    table_head: tuple["_TextRun", ...]
    """What a new sheet repeats if it begins here."""
    in_contents: bool


class _HtmlText(HTMLParser):
    def __init__(self, html: str) -> None:
        super().__init__()
        self.runs: list[_TextRun] = []
        self.footer = ""
        self._open: Counter[str] = Counter()
        self._head: tuple[_TextRun, ...] = ()
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._open[tag] += 1
        self._head = () if tag == "table" else self._head
        self.footer += dict(attrs).get("data-footer") or ""

    def handle_endtag(self, tag: str) -> None:
        self._open[tag] -= 1

    def handle_data(self, data: str) -> None:
        inside = +self._open
        if data.strip() and not inside.keys() & {"title", "style", "script"}:
            self.runs.append(_TextRun(data, self._head if inside["tbody"] else (), bool(inside["nav"])))
            self._head += (self.runs[-1],) if inside["thead"] else ()


def first_difference(sheets: list[PdfPage], html: str, style: str) -> str:
    """Where the PDF first says something else than the page. Empty if it never does."""
    page = _HtmlText(html)
    # A letter under a separate accent shares its glyphs with other spellings, so it cannot be read back.
    accented = {
        ord(letter.casefold()[0]): None
        for letter, mark in pairwise(unicodedata.normalize("NFKC", html))
        if mark > "\u02ff" and unicodedata.category(mark)[0] == "M"
    }

    def bare(text: str) -> str:
        folded = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
        return _UNREADABLE.sub("", folded.translate(accented))

    bodies = [bare(sheet.body) for sheet in sheets]
    printed, ends, at = "".join(bodies), list(accumulate(map(len, bodies))), 0

    def after(run: _TextRun, start: int) -> int | None:
        wanted = bare(run.text)
        found = printed[start : start + len(wanted)]
        same = sorted(found) == sorted(wanted) if _RIGHT_TO_LEFT.search(run.text) else found == wanted
        return start + len(wanted) if same else None

    for run in page.runs:
        for heading in run.table_head if at in ends else ():
            at = after(heading, at) or at
        if (end := after(run, at)) is None:
            return f"page {bisect_right(ends[:-1], at) + 1} should read {' '.join(run.text.split())[:80]!r}"
        at = end
        while run.in_contents and printed[at : at + 1].isdigit():
            at += 1
    if printed[at:]:
        return f"page {bisect_right(ends, at) + 1} goes on after the end"
    usual = page.footer + "".join(re.findall(r'"([^"]*)"', "".join(re.findall(r"content:[^;}]*", style))))
    for number, sheet in enumerate(sheets, 1):
        if Counter(bare(sheet.margins)) - Counter(bare(f"{usual}{number}{len(sheets)}")):
            return f"page {number} has {sheet.margins[:120]!r} outside the text"
    return ""
