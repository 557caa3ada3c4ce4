"""auditkit simulate"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.csv

from .. import simulation
from ..errors import InputError
from ..settings.fields import Options
from .flags import add_flags, given

WORLDS: dict[str, tuple[type[Options], Callable[..., Any]]] = {
    "audit": (simulation.World, simulation.simulate),
    "trial": (simulation.TrialWorld, simulation.simulate_trial),
    "court": (simulation.CourtWorld, simulation.simulate_court),
    "readers": (simulation.ReaderWorld, simulation.simulate_readers),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no kind it simulates an audit: `auditkit simulate --out cases.csv`."
    kinds = parser.add_subparsers(dest="kind", metavar="KIND", help=" | ".join(WORLDS))
    for name, (world, _) in WORLDS.items():
        for kind in (kinds.add_parser(name, allow_abbrev=False), *([parser] if name == "audit" else [])):
            kind.add_argument("--out", metavar="FILE", type=Path, help="The .csv or .parquet file to write.")
            if name != "trial":
                kind.add_argument(
                    "--truth", metavar="FILE", type=Path, help="Also write the truth about each maker."
                )
            kind.add_argument("--seed", type=int, default=0, help="Default: 0.")
            kind.add_argument("--overwrite", action="store_true", help="Replace the files if they exist.")
            add_flags(kind, world)


def main(arguments: argparse.Namespace) -> int:
    world, simulate = WORLDS[arguments.kind or "audit"]
    if arguments.out is None or arguments.seed < 0:
        raise InputError("Name the file to write with --out, and give no negative --seed.")
    simulated = simulate(world.checked(given(arguments, world)), arguments.seed)
    files = {arguments.out: simulated.cases}
    if arguments.truth and arguments.kind != "trial":
        files[arguments.truth] = simulated.makers
    for path in files:
        if path.suffix not in (".csv", ".parquet"):
            raise InputError(f"{path} must end in .csv or .parquet.")
        if path.exists() and not arguments.overwrite:
            raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    for path, frame in files.items():
        if path.suffix == ".csv":
            # No simulated name needs quotes.
            options = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
            pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame, preserve_index=False), path, options)
        else:
            frame.to_parquet(path, index=False)
        print(f"Wrote {len(frame):,} simulated rows to {path}.")
    return 0
