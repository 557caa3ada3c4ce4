"""Turns pages into PDF with WeasyPrint."""

import contextlib
import gc
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from ..engine.workers import Effort, Workers

PAPER_SHEETS = ("style.css", "dossier.css", "paper.css", "custom.css")
_MISSING_LIBRARIES = 3
_WARM_UP = '<html lang="en"><h1>A</h1><p>a <b>b</b> <code>c</code> ▲'
"""It loads the fonts of every report."""


class NoPrinter(OSError):
    """WeasyPrint's system libraries are missing."""

    def __str__(self) -> str:
        return (
            "No PDF was written, because WeasyPrint cannot load Pango. The HTML is not affected.\n"
            "- Windows: install MSYS2 from msys2.org with its default options, and in its UCRT64 shell run"
            " `pacman -S mingw-w64-ucrt-x86_64-pango`. If MSYS2 is not in C:\\msys64, set"
            " WEASYPRINT_DLL_DIRECTORIES to its ucrt64\\bin folder.\n"
            "- macOS: `brew install pango`.\n"
            "- Debian or Ubuntu: `apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`.\n"
            "Or open the HTML in a browser, and print it to a PDF outside the audit's folder."
        )


def print_page(style: str, page: str) -> bytes:
    """One tagged PDF. Only data: URLs are opened, so nothing that a page names is fetched or read."""
    collecting = gc.isenabled()
    # Layout makes millions of objects that all live to the end, so collecting meanwhile frees nothing.
    gc.disable()
    try:
        weasyprint, fetcher, fonts = _weasyprint()
        document = weasyprint.HTML(string=page, url_fetcher=fetcher)
        options = {"stylesheets": [_parsed(style)], "font_config": fonts, "pdf_tags": True}
        return bytes(document.write_pdf(finisher=_fields_in_readers_font, **options))
    finally:
        if collecting:
            gc.enable()


def print_many(pages: list[str], style: str, workers: "Workers") -> list[bytes]:
    """Many PDFs, over all workers."""
    effort: Effort = "processes" if len(pages) > 8 else "light"
    return workers.map(partial(print_page, style), pages, "Printing dossiers", effort)


@cache
def _parsed(style: str) -> Any:
    weasyprint, fetcher, fonts = _weasyprint()
    return weasyprint.CSS(string=style, url_fetcher=fetcher, font_config=fonts)


@cache
def _weasyprint() -> tuple[Any, Any, Any]:
    """The library, its fetcher and its fonts. Finding those costs as much as a short page."""
    try:
        with contextlib.redirect_stdout(None):
            import weasyprint.svg
            from weasyprint.pdf.fonts import Font
            from weasyprint.text.fonts import FontConfiguration
    except OSError:
        raise NoPrinter from None
    _set_labels_whole(weasyprint.svg.Node)
    # The font of a form field would be embedded whole, which makes a dossier many times larger and slower.
    Font.used_in_forms = property(lambda font: False, lambda font, used: None)
    return weasyprint, weasyprint.URLFetcher(allowed_protocols={"data"}), FontConfiguration()


def _fields_in_readers_font(document: Any, pdf: Any) -> None:
    """Give form fields a standard font, which a reader has and completes with other scripts' letters."""
    if form := pdf.catalog.get("AcroForm"):
        import pydyf

        font = {
            "Type": "/Font",
            "Subtype": "/Type1",
            "BaseFont": "/Helvetica",
            "Encoding": "/WinAnsiEncoding",
        }
        form["DR"] = pydyf.Dictionary({"Font": pydyf.Dictionary({"Helv": pydyf.Dictionary(font)})})
        for field in pdf.objects:
            if isinstance(field, dict) and field.get("Subtype") == "/Widget":
                field["DA"] = pydyf.String("/Helv 10 Tf 0 g")


class _UnsplitLabel(str):
    def __iter__(self) -> Iterator[str]:
        yield str(self)


def _set_labels_whole(node: Any) -> None:
    """Have Pango set each label of our figures in one piece.

    WeasyPrint sets SVG text letter by letter from left to right, which reverses Hebrew and Arabic and breaks
    every script whose letters join. It has no option for this, so it is handed a label as one letter.
    """
    by_letter = node.text.fget

    def text(self: Any) -> Any:
        found = by_letter(self)
        return _UnsplitLabel(found) if found and self.get("text-rendering") == "optimizeLegibility" else found

    node.text = property(text)


class Printer:
    """A process that loads WeasyPrint at once, and prints one page while its owner does other work."""

    def __enter__(self) -> Self:
        # -P keeps the working folder, which may be a stranger's, off the module path.
        command = [sys.executable, "-P", "-m", __name__]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        self._waiter = ThreadPoolExecutor(1)
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._waiter.shutdown()
        self._process.__exit__(None, None, None)

    def start(self, page: str, style: str) -> Future[bytes]:
        return self._waiter.submit(self._print, json.dumps([style, page]).encode())

    def _print(self, job: bytes) -> bytes:
        pdf, complaint = self._process.communicate(job)
        if self._process.returncode == _MISSING_LIBRARIES:
            raise NoPrinter
        if self._process.returncode:
            raise OSError(f"The PDF could not be made: {complaint.decode(errors='replace')[-500:]}")
        return pdf


if __name__ == "__main__":
    gc.disable()
    if sys.platform == "linux":
        # WeasyPrint tries other systems' names for its libraries first, and each try would run gcc and ld.
        os.environ["PATH"] = ""
    try:
        sheets = (files("auditkit_templates") / name for name in PAPER_SHEETS)
        print_page("".join(sheet.read_text("utf-8") for sheet in sheets), _WARM_UP)
    except NoPrinter:
        sys.exit(_MISSING_LIBRARIES)
    sys.stdout.buffer.write(print_page(*json.load(sys.stdin.buffer)))
    sys.stdout.flush()
    os._exit(0)  # Freeing the layout would keep the owner waiting.
