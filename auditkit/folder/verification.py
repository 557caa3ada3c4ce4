"""Checks a saved audit. It never runs code from the folder, or opens what the user did not name."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..engine.registry import Registry
from ..engine.workers import Workers
from ..errors import InputError
from ..reading.locations import AnySource
from ..report.replies import holds_reply
from ..settings.model import Local
from ..settings.protocol import departures
from ..settings.toml import read_protocol
from .differences import Verification
from .formats import read_manifest, read_results
from .integrity import changed_files, contradictions


def check(
    folder: Path,
    source: AnySource | None,
    given: dict[str, Any],
    plugins: Iterable[object] = (),
    workers: Workers | None = None,
) -> Verification:
    """Check that the folder agrees with itself and, given the source, rerun the audit and compare."""
    manifest = read_manifest(folder)
    found = Verification(list(changed_files(folder, manifest, _reply)))
    given, plugins = dict(given), list(plugins)
    try:
        saved = read_results(folder, as_written=False)
    except InputError as error:
        found.differences.append(f"output: {error}")
        return found
    found.differences += contradictions(manifest, saved)
    if path := given.pop("protocol", None):
        registry = Registry([*Local.checked({"plugin": given.get("plugin")}).plugin, *plugins])
        protocol, ran = read_protocol(Path(path)), {used.name: used.options for used in saved.components}
        found.differences += (
            f"setting: {departure} as the protocol asks"
            for departure in departures(protocol, saved.settings, ran, registry)
        )
        found.notes.append(f"The settings were compared with the protocol {protocol.name!r}.")
    if source is None:
        found.notes.append(
            f"Only the hashes of {len(manifest.outputs):,} outputs were checked, against the folder's own"
            " manifest. Whoever can edit one can edit both: give --source to rerun the audit."
        )
    else:
        from .rerun import rerun  # Its imports take longer than the hashes.

        rerun(found, folder, manifest, saved, source, plugins, workers, given)
    return found


def _reply(name: str, path: Path | None) -> str:
    """A reply is no tampering. But it could cover some, so its file is never passed as the audit's own."""
    if path is None or not holds_reply(path):
        return ""
    return (
        f"output: {name} is a dossier with a reply filled in. Keep replies outside the audit's folder,"
        " and the blank dossier in it"
    )
