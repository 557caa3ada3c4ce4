"""auditkit verify"""

import argparse
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..errors import InputError, PluginError
from ..folder.differences import Verification
from ..folder.verification import check
from ..settings.model import Local, Settings
from . import console
from .arguments import add_repeat_flags
from .flags import given

_LISTED = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path, help="The audit's folder.")
    parser.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    parser.add_argument(
        "--protocol",
        default=argparse.SUPPRESS,
        metavar="FILE",
        help="Also hold the settings to this protocol.",
    )
    add_repeat_flags(parser)


def main(arguments: argparse.Namespace) -> int:
    if arguments.json:
        return _for_a_program(arguments)
    found = _check(arguments)
    print(found.summary)
    for difference in found.differences[:_LISTED]:
        print(console.plain(f"- {difference}"))
    if (more := len(found.differences) - _LISTED) > 0:
        print(f"- and {more} more")
    for note in found.notes:
        console.say(note)
    return 0 if found else 1


def _check(arguments: argparse.Namespace) -> Verification:
    local = Local.checked(given(arguments, Local))
    with console.workers(local.jobs, local.scheduler) as workers:
        return check(arguments.folder, arguments.source, given(arguments, Settings), workers=workers)


def _for_a_program(arguments: argparse.Namespace) -> int:
    try:
        # What a plugin prints must not break the object.
        with redirect_stdout(sys.stderr):
            found = _check(arguments)
        status, summary, code = found.status, found.summary, int(not found)
    except (InputError, PluginError, OSError) as error:
        found, status, summary, code = Verification(), "error", str(error), 1 + isinstance(error, InputError)
    differences = [{"kind": line.partition(":")[0], "message": line} for line in found.differences]
    result = {
        "status": status,
        "ok": code == 0,
        "exit_status": code,
        "summary": summary,
        "rerun": found.rerun,
    }
    print(json.dumps(result | {"differences": differences, "notes": found.notes}, indent=2))
    return code
