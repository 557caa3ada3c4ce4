"""`auditkit init`: write an audit.toml with suggested roles."""

import argparse
import json
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..engine.registry import Registry
from ..engine.steps import Estimator, Step
from ..errors import InputError
from ..printable import printable
from ..reading.locations import is_url, without_password
from ..reading.profile import Description, Profile
from ..reading.suggestions import Suggestion, suggest_roles
from ..results.words import Words
from ..settings.model import Local, Methods, Roles, Settings
from ..settings.reading import Format
from .flags import given
from .inspect import add_source, describe_source, summary

_LABELS = {"decision": "flagged", "outcome": "positive", "treatment": "treated"}
_STARTING_ROLES = ("treatment", "recommendation", "maker", "decision", "outcome", "score", "protected")
_NOTES = {
    "treatment": "Keep it only if the arms were assigned at random.",
    "recommendation": "Keep it only if those who decided saw it.",
    "score": 'Add score_direction = "lower" if a low score goes with a flag.',
}
_MOST_LISTED = 6

_ASSERTION = """
# ANSWER: can the decision change the outcome? The data cannot tell. Remove the # from one line.
# No, the truth is fixed beforehand (an umpire's call, a diagnosis checked by biopsy):
# outcome_affected = false
# Yes, a flag can prevent or hide the event (detention, a refused loan, preventive treatment):
# outcome_affected = true"""

_OPTIONAL = """
# Rows to audit. Dates need the date column; end early enough for the outcomes to be known.
# where = "age >= 18"
# from = "2026-01"
# to = "2026Q2"

# The report's words.
# maker_word = "doctor"
# case_word = "patient"
# outcome_word = "complication"
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--out", type=Path, default=Path("audit.toml"), help="Default: audit.toml.")
    parser.add_argument("--overwrite", action="store_true", help="Replace that file if it exists.")


def main(arguments: argparse.Namespace) -> int:
    out: Path = arguments.out / "audit.toml" if arguments.out.is_dir() else arguments.out
    if out.suffix != ".toml":
        raise InputError(f"--out {out} must end in .toml, which is how `auditkit run` knows it.")
    if out.exists() and not arguments.overwrite:
        raise InputError(f"{out} exists. Give --overwrite to replace it, or another name with --out.")
    text = "\n".join(_lines(arguments, describe_source(arguments), out))
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(f"{text}\n", encoding="utf-8")
    print(*(line[2:] for line in text.split("\n\n")[0].splitlines()), sep="\n")
    asked = " and fill in each line under ANSWER" * ("# ANSWER" in text)
    print(f"\nWrote {out}. Check its roles{asked}, then: auditkit run {out} --out report")
    return 0


def _setting(name: str, value: Any) -> str:
    # JSON's strings, numbers and lists are TOML's too.
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"


def _lines(arguments: argparse.Namespace, description: Description, out: Path) -> Iterator[str]:
    def beside(path: str) -> str:
        return path if os.path.isabs(path) else Path(os.path.relpath(path, out.parent)).as_posix()

    plugins = given(arguments, Local).get("plugin", ())
    steps, suggested = Registry(plugins).all(Step), suggest_roles(description)
    roles, asked = _propose(suggested, steps)
    yield from _summary(steps, roles, asked)
    yield "\n# The roles were suggested from the columns' names and contents. Check each."
    yield f"# The source has {description.rows:,} rows. Paths are relative to this file."
    source = arguments.source
    if is_url(source) and without_password(source) != source:
        yield "# The password is left out. Give it as the database's own clients take it, such as PGPASSWORD."
    yield _setting("source", without_password(source) if is_url(source) else beside(source))
    stored_as = Format.checked(given(arguments, Format)).model_dump(exclude_defaults=True)
    details = description.opened[0].details
    stored_as |= {"sheet": details["sheet"]} if "other sheets" in details else {}
    yield from (_setting(name, value) for name, value in stored_as.items())
    if plugins:
        yield _setting("plugin", [beside(plugin) for plugin in plugins])
    profiles = {column.name: column for column in description.columns}
    for role in (name for name in ("wide", *Roles.model_fields) if name in suggested):
        yield from _role(role, suggested[role], role in roles, role in asked, profiles)
    if "outcome" in {*roles, *asked}:
        yield _ASSERTION
    yield _OPTIONAL
    yield "# The columns:"
    for column in description.columns[:200]:
        yield printable(f"#   {column.name} ({column.kind}, {column.distinct:,} distinct)")
    for component, options in given(arguments, Methods).get("set", {}).items():
        yield f"\n[set.{component}]"
        yield from (_setting(name, value) for name, value in options.items())


def _lacking(step: Step, roles: Collection[str]) -> list[list[str]]:
    """Each need of the step that these roles leave unmet, as the roles that would meet it."""
    needs = [*(role.split("|") for role in step.roles), list(step.requires)]
    have = {*roles, *(("maker", "decision") if "wide" in roles else ())}
    return [need for need in needs if need and have.isdisjoint(need)]


def _propose(suggested: dict[str, Suggestion], steps: Sequence[Step]) -> tuple[list[str], list[str]]:
    """The roles to give, and those to ask for so that each of them is used. `run` refuses an idle role."""
    if suggested["treatment"].sure:
        suggested["covariates"] = suggested.pop("features")
    else:
        del suggested["day"]
    # A trial is about the advice that was shown, so a score there is only offered, as is a second machine.
    offered = {"score"} if "covariates" in suggested else {"features"} if suggested["score"].sure else set()
    # With no outcome both are only case mix, and a score may have been fitted on who decided.
    if offered == {"features"} and suggested["features"].sure and not suggested["outcome"].sure:
        offered = {"score"}
    roles = [role for role, found in suggested.items() if found.sure and role not in offered]
    asked = ["wide"] if "wide" in suggested and "wide" not in roles and suggested["wide"].possible else []

    def unmet(candidates: Iterable[Step]) -> list[str] | None:
        """The fewest roles that some column could fill and that would let one of these run."""
        ways = [[need[0] for need in _lacking(step, [*roles, *asked])] for step in candidates]
        open_ways = (
            way for way in ways if all(role in suggested and suggested[role].possible for role in way)
        )
        return min(open_ways, key=len, default=None)

    if suggested["maker"].possible and not {"maker", "wide"} & {*roles, *asked}:
        asked += ["maker"]
    for role in (name for name in (*_STARTING_ROLES, "features") if name in [*roles, *asked]):
        if (more := unmet(step for step in steps if role in step.reads)) is not None:
            asked += more
        elif role in roles and role not in ("maker", "decision") and "treatment" not in roles:
            roles.remove(role)
    return roles, asked


def _summary(steps: Sequence[Step], roles: list[str], asked: list[str]) -> Iterator[str]:
    """The questions that the proposed audit would answer, or what it lacks."""
    lacking = {step.name: _lacking(step, [*roles, *asked]) for step in steps}
    if running := [step for step in steps if not lacking[step.name]]:
        yield "# Proposed audit" + f", once you name the {' and the '.join(asked)}" * bool(asked) + ":"
        if any(isinstance(step, Estimator) for step in running):
            yield "#   - what showing the advice changed, in a randomised trial"
        yield from (Words({})(f"#   - {step.answers}") for step in running if step.answers)
    else:
        fewest = min(map(len, lacking.values()))
        ways = (" and ".join(need[0] for need in way) for way in lacking.values() if len(way) == fewest)
        yield f"# No audit can be proposed. It needs a column for: {'; or '.join(dict.fromkeys(ways))}."


def _role(
    role: str, found: Suggestion, used: bool, asked: bool, profiles: dict[str, Profile]
) -> Iterator[str]:
    if not (found.sure or found.possible or role in ("maker", "decision", "outcome", "score", "features")):
        return
    yield f"\n# {'ANSWER: ' * asked}{' '.join(str(Settings.model_fields[role].description).split())}"
    if role in _NOTES and found.sure:
        yield f"# {_NOTES[role]}"
    if others := found.possible[:_MOST_LISTED]:
        yield printable(f"# {'Or perhaps' if found.sure else 'Perhaps'}: {', '.join(others)}")
    value = list(found.sure) if len(found.sure) > 1 else next(iter(found.sure), "...")
    yield "# " * (not used) + _setting(role, value)
    if role not in _LABELS:
        return
    if asked:
        yield "# Unless it holds yes and no, or 1 and 0, say which labels count:"
        yield f"# {_setting(_LABELS[role], ['...'])}"
    elif used and (column := profiles[found.sure[0]]).kind != "yes/no":
        graded = role == "decision" and (column.minimum, column.maximum) == (0, column.distinct - 1)
        say = "Every level above 0 is a flag, unless you say" if graded else "ANSWER: say"
        yield printable(f"# {say} which labels count. It holds {summary(column)}.")
        yield f"# {_setting(_LABELS[role], ['...'])}"
