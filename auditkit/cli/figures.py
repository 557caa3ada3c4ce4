"""auditkit figures"""

import argparse
from pathlib import Path

from ..errors import InputError
from ..folder.formats import csv_bytes, read_results
from ..hashing import digest_of
from ..report.gallery import Gallery
from ..report.ownership import file_stems
from ..results.figures import Figure
from .console import plain
from .outputs import check_files, write_files


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="The audit's folder.")
    parser.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="A folder outside the audit's."
    )
    parser.add_argument("--format", choices=("svg", "png", "pdf"), default="svg", help="Default: svg.")
    parser.add_argument("--maker", help="Write the figures of this maker's dossier instead of the report's.")
    parser.add_argument("--group", help="Write the figures of this group's dossier instead of the report's.")
    parser.add_argument("--no-caption", action="store_true", help="Leave out each title and caption.")
    parser.add_argument("--overwrite", action="store_true", help="Replace the files if they exist.")


def main(arguments: argparse.Namespace) -> int:
    results, out, kind = read_results(arguments.folder), arguments.out, arguments.format
    figures = _by_file_stem(Gallery(results), arguments.maker, arguments.group)
    if not figures:
        raise InputError(f"{arguments.folder} holds no such figure, so nothing was written.")
    paths = [out / f"{stem}.{suffix}" for stem in figures for suffix in (kind, "csv")]
    inputs = {read.sha256 for read in results.inputs}
    check_files(
        paths, arguments.overwrite, lambda path: "is an input of the audit" * (digest_of(path) in inputs)
    )

    from ..report.plotting import file_bytes, plot

    contents = []
    for figure in figures.values():
        numbers = figure.to_frame()
        if results.public:
            numbers["public_edition"] = "Values are rounded, and marks that rest on few cases are withheld."
        contents += [file_bytes(plot(figure, not arguments.no_caption), kind), csv_bytes(numbers)]
    write_files(dict(zip(paths, contents, strict=True)))
    print(plain(f"Wrote to {out}, each as {kind.upper()} and CSV: {', '.join(figures)}"))
    return 0


def _by_file_stem(gallery: Gallery, maker: str | None, group: str | None) -> dict[str, Figure]:
    scope, owner = gallery.owner(maker, group)
    figures: dict[str, Figure] = {}
    for entry in gallery.entries:
        owners = entry.figure.owners()
        if entry.figure.scope == scope and (owner is None or owner in owners or not owners):
            name = "-".join(filter(None, [entry.figure.name, *gallery.qualifiers(entry), owner]))
            while name in figures:
                name += "_"
            figures[name] = gallery.describe([entry], scope, owner)
    return {stem: figures[name] for name, stem in file_stems(figures).items()}
