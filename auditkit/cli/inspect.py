"""`auditkit inspect`: show how a source is read."""

import argparse
import json
from dataclasses import asdict

from ..engine.registry import Registry
from ..printable import printable
from ..reading.profile import Description, Profile, describe
from ..reading.tables import SourceReader
from ..settings.model import Local, Methods
from ..settings.reading import Format
from .flags import add_flags, given


def add_source(parser: argparse.ArgumentParser) -> None:
    """Add the source and the flags that say how it is stored."""
    parser.add_argument("source", metavar="SOURCE", help="A data file, a glob or a database URL.")
    add_flags(parser, Format)
    add_flags(parser, Methods, only=("set",))
    add_flags(parser, Local, only=("plugin",))


def describe_source(arguments: argparse.Namespace) -> Description:
    """Read what `add_source` asked for."""
    reader = SourceReader(
        Registry(getattr(arguments, "plugin", ())), given(arguments, Methods).get("set", {})
    )
    return describe(arguments.source, Format.checked(given(arguments, Format)), reader)


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--json", action="store_true", help="Print JSON.")


def main(arguments: argparse.Namespace) -> int:
    description = describe_source(arguments)
    print(_as_json(description) if arguments.json else _as_text(description))
    return 0


def _as_json(description: Description) -> str:
    found = {
        "rows": description.rows,
        "columns": [column.name for column in description.columns],
        "inputs": [{"name": o.name, "adapter": o.adapter.name, **o.details} for o in description.opened],
        "profiles": [asdict(column) for column in description.columns],
    }
    return json.dumps(found, indent=2)


def _as_text(description: Description) -> str:
    lines = []
    for opened in description.opened:
        lines.append(f"{opened.name}, read as {opened.adapter.name}")
        lines += [f"  {name}: {value}" for name, value in opened.details.items()]
    lines += [f"{description.rows:,} rows, {len(description.columns):,} columns", ""]
    width = min(40, max(len("column"), *(len(column.name) for column in description.columns)))
    lines.append(f"{'column':<{width}}  {'kind':<6}  {'missing':>9}  {'distinct':>9}  values")
    lines += [
        f"{c.name:<{width}}  {c.kind:<6}  {c.missing:>9,}  {c.distinct:>9,}  {summary(c)}"
        for c in description.columns
    ]
    problems = [column.problem for column in description.columns if column.problem]
    return "\n".join(printable(line).rstrip() for line in lines + [""] * bool(problems) + problems)


def summary(column: Profile) -> str:
    """A column's labels or its range, in a few words."""
    if column.value_labels:
        return ", ".join(f"{code} = {label}" for code, label in list(column.value_labels.items())[:5])
    if column.minimum is not None and column.distinct > len(column.examples):
        ends = (column.minimum, column.maximum)
        return " to ".join(f"{end:.10g}" if isinstance(end, float) else str(end) for end in ends)
    more = ", ..." if column.distinct > len(column.examples) else ""
    return ", ".join(example[:24] for example in sorted(column.examples)) + more
