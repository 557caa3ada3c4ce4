"""Checks a saved audit. It never runs code from the folder, or opens what the user did not name."""

from collections.abc import Iterable
from dataclasses import dataclass, field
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
from .formats import read_manifest, read_results
from .integrity import changed_files, contradictions


@dataclass
class Verification:
    """True when nothing differs."""

    differences: list[str] = field(default_factory=list)
    """Each begins with what differs: output, input, setting, version or result."""
    notes: list[str] = field(default_factory=list)
    """What was and was not checked."""
    rerun: bool = False
    """Whether the results were compared with a rerun by the same versions."""

    def __bool__(self) -> bool:
        return not self.differences

    @property
    def status(self) -> str:
        """`verified`, `hashes_match`, `other_version` or `differs`."""
        if self:
            return "verified" if self.rerun else "hashes_match"
        return "other_version" if all(line.startswith("version:") for line in self.differences) else "differs"

    @property
    def summary(self) -> str:
        """The status as a sentence."""
        many = len(self.differences)
        return {
            "verified": "Verified.",
            "hashes_match": "The hashes match. The audit was not rerun.",
            "other_version": "The hashes match, but the version differs, so the results could not be "
            "checked.",
            "differs": f"NOT verified: {many} {'difference' if many == 1 else 'differences'}.",
        }[self.status]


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
