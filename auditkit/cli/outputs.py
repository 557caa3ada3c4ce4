"""The single files that commands write. Nothing is written unless all can be."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from ..folder.atomic import listed_outputs


def check_files(
    paths: Iterable[Path], overwrite: bool, why_keep: Callable[[Path], str] = lambda path: ""
) -> None:
    """Refuse to change an audit's folder, or to replace a file unasked or one with a reason to be kept."""
    for path in paths:
        if any(map(listed_outputs, (path.parent.resolve() / path.name).parents)):
            raise InputError(
                "A file added to an audit's folder would make it fail `verify`. Choose another --out."
            )
        if path.parent.exists() and not path.parent.is_dir():
            raise InputError(f"{path.parent} is a file, not a folder. Choose another --out.")
        if reason := "is a folder" if path.is_dir() else path.is_file() and why_keep(path):
            raise InputError(f"{path} {reason}, so it is left alone. Choose another --out.")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or pass --overwrite.")


def write_files(files: Mapping[Path, bytes]) -> None:
    """Write what `check_files` has passed."""
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        # A link is replaced, not written through.
        path.unlink(missing_ok=True)
        path.write_bytes(content)
