"""Turns pages into PDF with WeasyPrint."""

import contextlib
import gc
import json
import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, Self

from ..workers import Effort, Workers

_MISSING_LIBRARIES = 3


class NoPrinter(OSError):
    """WeasyPrint's system libraries are missing."""

    def __str__(self) -> str:
        return (
            "No PDF was written, because WeasyPrint cannot load Pango. Install it with "
            "`apt-get install libpango-1.0-0 libpangoft2-1.0-0` on Debian or Ubuntu, `brew install pango` on "
            "macOS, or `pacman -S mingw-w64-x86_64-pango` in MSYS2 on Windows. The HTML is not affected."
        )


def print_page(style: str, page: str) -> bytes:
    """One tagged PDF. Only data: URLs are opened, so nothing that a page names is fetched or read."""
    weasyprint, fetcher, fonts, sheet = _press(style)
    collecting = gc.isenabled()
    # Layout makes millions of objects that all live to the end, so collecting meanwhile frees nothing.
    gc.disable()
    try:
        document = weasyprint.HTML(string=page, url_fetcher=fetcher)
        return bytes(document.write_pdf(stylesheets=[sheet], font_config=fonts, pdf_tags=True))
    finally:
        if collecting:
            gc.enable()


def print_many(pages: list[str], style: str, workers: Workers) -> list[bytes]:
    """Many PDFs, over all workers."""
    effort: Effort = "processes" if len(pages) > 8 else "light"
    return workers.map(partial(print_page, style), pages, "Printing dossiers", effort)


@cache
def _press(style: str) -> tuple[Any, Any, Any, Any]:
    """What every page shares: parsing the style sheet and finding fonts cost as much as a short page."""
    try:
        with contextlib.redirect_stdout(None):
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
    except OSError:
        raise NoPrinter from None
    fetcher, fonts = weasyprint.URLFetcher(allowed_protocols={"data"}), FontConfiguration()
    return weasyprint, fetcher, fonts, weasyprint.CSS(string=style, url_fetcher=fetcher, font_config=fonts)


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
    try:
        print_page("", "<p>Warming up")
    except NoPrinter:
        sys.exit(_MISSING_LIBRARIES)
    sys.stdout.buffer.write(print_page(*json.load(sys.stdin.buffer)))
    sys.stdout.flush()
    os._exit(0)  # Freeing the layout would keep the owner waiting.
