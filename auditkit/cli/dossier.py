"""auditkit dossier"""

import argparse
from dataclasses import replace
from pathlib import Path

from ..errors import InputError, did_you_mean
from ..folder.disagreements import disagreements
from ..folder.formats import csv_bytes, read_results
from ..folder.pdf_text import read_pdf_pages
from ..hashing import digest_of
from ..report.ownership import file_stems
from ..report.pages import Pages
from ..report.printing import print_page
from ..report.replies import holds_reply
from ..results.record import Results
from ..settings.model import Presentation, Settings
from .arguments import add_repeat_flags
from .flags import add_flags, given
from .outputs import check_files, write_files

_REPLY = ("reply_to", "reply_by")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="The audit's folder.")
    parser.add_argument("maker", metavar="MAKER", help="The maker's id, as the report gives it.")
    parser.add_argument("--pdf", action="store_true", help="Write a PDF instead of HTML.")
    parser.add_argument(
        "--cases",
        action="store_true",
        help="Also write, as CSV, the cases on which the maker and the machine differed. It needs --source.",
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), help="A file, or a folder. Default: the current folder."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace the files if they exist.")
    add_flags(parser, Presentation, only=_REPLY)
    add_repeat_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    results, maker, out = read_results(arguments.folder), arguments.maker, arguments.out
    if results.public:
        raise InputError(f"{arguments.folder} is a public edition, which holds nothing about a single maker.")
    if arguments.cases and not arguments.source:
        raise InputError("--cases needs --source, the records that were audited: the folder holds no case.")
    reply = {name: value for name, value in given(arguments, Presentation).items() if name in _REPLY}
    pages = Pages(replace(results, settings=results.settings | reply), getattr(arguments, "templates", None))
    if maker not in pages.owners("maker"):
        raise InputError(f"The audit has no maker {maker!r}. {did_you_mean(maker, pages.owners('maker'))}")
    as_pdf = arguments.pdf or out.suffix.lower() == ".pdf"
    named = out.suffix.lower() in (".html", ".pdf", ".csv")
    stem = out.with_suffix("") if named else out / file_stems(pages.owners("maker"))[maker]
    page = pages.dossier("maker", maker, paper=as_pdf, alone=True)
    files = {f"{stem}.pdf": print_page(pages.style, page)} if as_pdf else {f"{stem}.html": page.encode()}
    if arguments.cases:
        settings = {
            name: value
            for name, value in given(arguments, Settings).items()
            if name not in ("maker", "pdf", *_REPLY)
        }
        listed = csv_bytes(disagreements(results, maker, arguments.source, settings))
        files[str(out) if out.suffix.lower() == ".csv" else f"{stem}-cases.csv"] = listed
    check_files(map(Path, files), arguments.overwrite, lambda path: _why_keep(path, results, arguments))
    write_files({Path(name): content for name, content in files.items()})
    for name in files:
        print(f"Wrote {name}")
    return 0


def _why_keep(path: Path, results: Results, arguments: argparse.Namespace) -> str:
    """Why even --overwrite may not replace this file."""
    key = getattr(arguments, "pseudonym_key", None)
    if digest_of(path) in {read.sha256 for read in results.inputs} or (key and path.samefile(key)):
        return "is an input of the audit"
    if holds_reply(path):
        return "holds a reply"
    content = path.read_bytes()
    # Signing or annotating a PDF adds to its end, or saves it with another program's marks.
    if content.startswith(b"%PDF") and (content.partition(b"%%EOF")[2].strip() or not read_pdf_pages(path)):
        return "is a PDF that was signed, changed or made by another program"
    return ""
