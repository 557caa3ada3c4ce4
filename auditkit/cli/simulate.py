"""auditkit simulate"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field

from .. import simulation
from ..errors import InputError
from ..folder.formats import csv_bytes
from ..settings.fields import Options
from .flags import add_flags, given
from .outputs import check_files, write_files

WORLDS: dict[str, tuple[type[Options], Callable[..., Any]]] = {
    "audit": (simulation.World, simulation.simulate),
    "trial": (simulation.TrialWorld, simulation.simulate_trial),
    "court": (simulation.CourtWorld, simulation.simulate_court),
    "readers": (simulation.ReaderWorld, simulation.simulate_readers),
}


class Simulation(Options):
    """What to write"""

    out: str | None = None
    """The .csv or .parquet file to write."""
    truth: str | None = None
    """A file to which the truth about each maker is also written. A trial has none."""
    seed: int = Field(default=0, ge=0)
    """The seed of the random numbers."""
    overwrite: bool = False
    """Replace the files if they exist."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no kind it simulates an audit: `auditkit simulate --out cases.csv`."
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", help=" | ".join(WORLDS))
    for name, (world, _) in WORLDS.items():
        for kind in (kinds.add_parser(name, allow_abbrev=False), *([parser] if name == "audit" else [])):
            add_flags(kind, Simulation)
            add_flags(kind, world)


def main(arguments: argparse.Namespace) -> int:
    world, simulate = WORLDS[arguments.kind or "audit"]
    chosen = Simulation.checked(given(arguments, Simulation))
    if chosen.out is None:
        raise InputError("Name the file to write with --out.")
    paths = [Path(name) for name in (chosen.out, chosen.truth) if name]
    if chosen.truth and (arguments.kind == "trial" or paths[0].resolve() == paths[1].resolve()):
        raise InputError("--truth needs a file of its own, and a kind other than trial.")
    for path in paths:
        if path.suffix not in (".csv", ".parquet"):
            raise InputError(f"{path} must end in .csv or .parquet.")
    check_files(paths, chosen.overwrite)
    simulated = simulate(world.checked(given(arguments, world)), chosen.seed)
    for path, part in zip(paths, ("cases", "makers"), strict=False):
        frame = getattr(simulated, part)
        write_files({path: csv_bytes(frame) if path.suffix == ".csv" else frame.to_parquet(index=False)})
        print(f"Wrote {len(frame):,} simulated rows to {path}.")
    return 0
