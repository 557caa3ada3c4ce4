"""What changed between saved audits."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import auditkit as ak

from .comparable import COUNTING, differing, ignored


def _configure(parser: argparse.ArgumentParser, registry: ak.Registry) -> None:
    parser.add_argument("old", metavar="OLD", type=Path, help="The folder of the earliest audit.")
    parser.add_argument("new", metavar="NEW", type=Path, nargs="+", help="Those of later audits, in order.")
    ak.add_flags(parser, registry.get(ak.Analysis, "periods").options)
    ak.add_report_flags(parser)


def _run(arguments: argparse.Namespace, registry: ak.Registry) -> None:
    folders, periods = [arguments.old, *arguments.new], registry.get(ak.Analysis, "periods")
    names = _names(folders)
    flags = {"names": names} | ak.given_flags(arguments, periods.options)
    options = periods.options.checked(flags, "periods")
    audits = dict(zip(names, folders, strict=True))
    others = partial(_others, registry, flags)
    ak.write_report(
        arguments, registry, periods, options, audits, title="Comparison of audits", others=others
    )


def _others(
    registry: ak.Registry, flags: dict[str, Any], saved: Sequence[ak.Results]
) -> list[tuple[ak.Analysis, ak.Options]]:
    """The other analyses that ran in every audit, with the last one's options and the flags they share."""
    if differing([results.settings for results in saved], COUNTING, ignored(flags.get("ignore", ()))):
        return []
    ran, chosen = [{used.name: used.options for used in results.components} for results in saved], []
    for analysis in registry.all(ak.Analysis):
        if analysis.standalone and analysis.name != "periods" and all(analysis.name in each for each in ran):
            given = ran[-1][analysis.name] | flags
            known = {name: value for name, value in given.items() if name in analysis.options.model_fields}
            chosen.append((analysis, analysis.options.checked(known, analysis.name)))
    if not chosen and not all(results.criterion for results in saved):
        raise ak.InputError("The audits share no analysis that can be compared. Give them the same roles.")
    return chosen


def _names(folders: list[Path]) -> list[str]:
    """The folders' own names, numbered if two are alike. A path would tell of this machine."""
    names = [folder.resolve().name for folder in folders]
    return names if len(set(names)) == len(names) else [f"{name} ({n})" for n, name in enumerate(names, 1)]


COMPARE = ak.Command(name="compare", description=__doc__, configure=_configure, run=_run)
