"""How many cases an audit or a trial needs."""

import argparse
import json
from contextlib import suppress
from pathlib import Path

import auditkit as ak

from .options import PlanOptions
from .reader_study import OF_READER_STUDIES, reader_plans
from .sample_size import sample_sizes


def _configure(parser: argparse.ArgumentParser, registry: ak.Registry) -> None:
    parser.add_argument(
        "audit", metavar="DIR", nargs="?", type=Path, help="A saved audit whose cases the next will resemble."
    )
    parser.add_argument("--json", action="store_true", help="Print the tables as JSON.")
    ak.add_flags(parser, PlanOptions)


def _run(arguments: argparse.Namespace, registry: ak.Registry) -> None:
    options = PlanOptions.checked(ak.given_flags(arguments, PlanOptions))
    audits = [] if arguments.audit is None else [ak.open_audit(arguments.audit).results]
    sections = reader_plans(audits, options)
    if not sections or options.model_fields_set - OF_READER_STUDIES - {"power", "level"}:
        sections += sample_sizes(audits, options)
    elif not options.model_fields_set & OF_READER_STUDIES:
        # A pilot with no verdicts can size only another reader study.
        with suppress(ak.InputError):
            sections += sample_sizes(audits, options)
    if arguments.json:
        found = ak.Results(settings={}, sections=sections)
        tables = {name: json.loads(found.frame(name).to_json(orient="records")) for name in found.exported()}
        print(json.dumps(tables, indent=2))
    else:
        ak.show(sections)


PLAN = ak.Command(name="plan", description=__doc__, configure=_configure, run=_run)
