"""Puts a finished folder in its place in one step, so that an earlier audit is never half replaced."""

import ctypes
import glob
import json
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError

MANIFEST = "manifest.json"
_DESKTOP_FILES = {".DS_Store", "Thumbs.db", "desktop.ini"}
_ABANDONED_AFTER = 24 * 3600


def files_in(folder: Path) -> set[str]:
    """Every file or link below a folder, by relative name. No link is followed."""
    found = set()
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        below = Path(parent).relative_to(folder).as_posix()
        found |= {
            f"{below}/{name}".removeprefix("./") for name in files + links if name not in _DESKTOP_FILES
        }
    return found


def check_target(folder: Path, overwrite: bool) -> None:
    """Refuse a folder whose replacement would lose anything but an earlier audit."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        own = {MANIFEST, *manifest["outputs"]} if manifest["written_by"] == "auditkit" else set()
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if not own:
        raise InputError(
            f"{folder} exists and is not an audit's folder, so it is left alone. Choose another --out."
        )
    if not overwrite:
        raise InputError(f"{folder} holds an earlier audit. Choose another --out, or pass --overwrite.")
    if added := sorted(files_in(folder) - own):
        raise InputError(
            f"{folder} holds {added[0]}, which the audit did not write. Move it, or choose another --out."
        )


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder to fill. It takes `folder`'s place if the block ends well, and is removed if not."""
    check_target(folder, overwrite)
    target = folder.resolve()
    # Only a run that was killed outright leaves its draft behind.
    for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 12}.partial"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(draft)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(6)}.partial")
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(
            f"Nothing can be written at {folder}: {error.strerror}. Choose another --out."
        ) from None
    try:
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        try:
            with suppress(OSError):
                target.rmdir()
            draft.rename(target)
        except OSError:
            check_target(folder, overwrite)
            _exchange(draft, target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _exchange(draft: Path, target: Path) -> None:
    """Swap two folders: atomically on Linux, and by renames where the file system cannot."""
    here, rename_exchange = -100, 2
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if swap and swap(here, bytes(draft), here, bytes(target), rename_exchange) == 0:
        return
    earlier = target.rename(draft.with_suffix(".earlier"))
    try:
        draft.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
    earlier.rename(draft)
