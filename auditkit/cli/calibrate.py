"""auditkit calibrate"""

import argparse
from pathlib import Path

from pydantic import Field

from ..calibration import STANDARD, Scenario, calibrate, sections, shaped_like
from ..engine.registry import Registry
from ..engine.runner import evidence_of
from ..errors import InputError, did_you_mean, flag_of
from ..settings.fields import Names, Options
from ..settings.model import Assertions, Roles, Settings
from ..settings.reading import Reading
from ..settings.toml import resolve
from ..simulation.makers import ROLES
from . import console
from .arguments import add_settings, read_settings
from .flags import add_flags, given
from .outputs import check_files, write_files


class Calibration(Options):
    """Calibration"""

    world: Names = ()
    """A standard world to run. By default all of them, or none with a SOURCE."""
    audits: int | None = Field(default=None, ge=2)
    """Simulated audits in each world. By default enough for 2,000 makers, from 10 to 200."""
    skill: float = Field(default=0.5, ge=0, le=100)
    """With a SOURCE, the makers' skill where power is measured: 0 is chance and 1 is the machine's."""
    out: str | None = None
    """A CSV file to which the table is also written."""
    overwrite: bool = False
    """Replace that file if it exists."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"The standard worlds are {', '.join(scenario.name for scenario in STANDARD)}."
    parser.add_argument(
        "source", metavar="SOURCE", nargs="?", help="Data or an audit.toml, whose shape the simulation takes."
    )
    add_flags(parser, Calibration)
    add_settings(parser)


def main(arguments: argparse.Namespace) -> int:
    chosen = Calibration.checked(given(arguments, Calibration))
    scenarios = [_standard(name) for name in dict.fromkeys(chosen.world)]
    out = None if chosen.out is None else _checked(Path(chosen.out), chosen.overwrite)
    if arguments.source is None:
        settings, scenarios = _with_preset(_without_source(arguments)), scenarios or list(STANDARD)
    else:
        source, settings = read_settings(arguments)
        settings = _with_preset(settings)
        if not settings.audits_makers:
            raise InputError("To calibrate on your data, give --maker with --score or --features.")
        if out is not None and out.resolve() == Path(source).resolve():
            raise InputError(f"--out {out} is the source. Choose another name.")
        scenarios += shaped_like(evidence_of(source, settings), skill=chosen.skill, seed=settings.seed)
    with console.workers(settings.jobs, settings.scheduler) as workers:
        table = calibrate(
            scenarios,
            criterion=settings.criterion,
            set=settings.set,
            plugin=settings.plugin,
            min_cases=settings.min_cases,
            audits=chosen.audits,
            seed=settings.seed,
            workers=workers,
        )
    if out is not None:
        write_files({out: table.to_csv(index=False).encode()})
    console.show(sections(table, scenarios))
    if arguments.source is not None:
        console.say(
            f"These worlds follow the outcome {settings.outcome[0]!r}. They do not imitate unknown outcomes, "
            "--within levels, or cases that several makers share."
        )
    return 0


def _with_preset(settings: Settings) -> Settings:
    return Registry(settings.plugin).with_preset(settings)


def _standard(name: str) -> Scenario:
    known = {scenario.name: scenario for scenario in STANDARD}
    if name not in known:
        raise InputError(f"There is no standard world {name!r}. {did_you_mean(name, known)}")
    return known[name]


def _checked(out: Path, overwrite: bool) -> Path:
    if out.suffix != ".csv" or not out.parent.is_dir():
        raise InputError(f"--out {out} must be a .csv file in a folder that exists.")
    check_files([out], overwrite)
    return out


def _without_source(arguments: argparse.Namespace) -> Settings:
    about_data = [name for group in (Roles, Assertions, Reading) for name in given(arguments, group)]
    if stray := about_data + ["skill"] * hasattr(arguments, "skill"):
        raise InputError(f"{flag_of(stray[0])} needs a SOURCE to describe.")
    return resolve(None, given(arguments, Settings) | ROLES)[1]
