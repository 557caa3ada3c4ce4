"""What the roles leave undone, so that a forgotten one never gives a lesser audit in silence."""

import re
from collections.abc import Sequence

from ..errors import InputError, flag_of
from ..results.behind import Behind
from ..results.columns import label
from ..results.questions import MORE
from ..results.sections import Finding, Section
from ..settings.model import Settings
from .steps import Step

_DESCRIBES = {
    "outcome_affected": "outcome",
    "positive": "outcome",
    "negative": "outcome",
    "flagged": "decision",
    "unflagged": "decision",
    "treated": "treatment",
    "control": "treatment",
    "day": "treatment",
    "random_assignment": "maker",
    "scorer": "features",
}
"""Settings that mean nothing without a role."""
_MUST_BE_USED = ("outcome", "score", "features", "covariates", "recommendation", "protected", "regress")
_ALWAYS_CHECKED = ("other_score", "threshold", "rating", "modality")
"""Roles that even a full audit of makers, or a trial, may leave unused."""
_MOST_OFFERS = 3
_IN_WORDS = {
    "--maker": "who decided",
    "--decision": "the decision",
    "--outcome": "the outcome",
    "--score": "a machine's score",
    "--features": "facts from which to fit a score",
    "--recommendation": "a tool's recommendation",
    "--protected": "a protected attribute",
    "--covariates": "what was known beforehand",
    "--treatment": "whether a tool was shown",
}
"""For the first page, whose readers never see the command line. Any other role goes by its own name."""


def refuse_idle_roles(settings: Settings, running: Sequence[Step], installed: Sequence[Step]) -> None:
    """Raise InputError if nothing would run, or if a setting shows that a fuller audit was meant."""
    if not running:
        raise InputError(f"There is nothing to audit with these roles. {_what_to_add(settings, installed)}")
    _refuse_unused(_ALWAYS_CHECKED, settings, installed)
    if settings.audits_makers or settings.treatment:
        return
    for name, role in _DESCRIBES.items():
        if getattr(settings, name) != Settings.model_fields[name].default and not getattr(settings, role):
            raise InputError(f"{flag_of(name)} is given without {flag_of(role)}. Add that, or leave it out.")
    for step in installed:
        if step.name in settings.set and (lacking := step.lacks(settings)):
            raise InputError(
                f"Options are set for {step.name}, which needs {' and '.join(lacking)}. Add that, or leave "
                "them out."
            )
    if settings.criterion:
        raise InputError("--criterion needs --maker, --decision, --outcome, and --score or --features.")
    _refuse_unused(_MUST_BE_USED, settings, installed)


def _refuse_unused(roles: Sequence[str], settings: Settings, installed: Sequence[Step]) -> None:
    for role in roles:
        users = [step for step in installed if role in step.reads]
        if getattr(settings, role) and all(step.lacks(settings) for step in users):
            raise InputError(
                f"Nothing would use {flag_of(role)} with these roles. {_what_to_add(settings, users)} "
                "Or leave it out, for a narrower audit."
            )


def further_questions(settings: Settings, installed: Sequence[Step], unused: Sequence[str]) -> list[Section]:
    """The first page's word on what one more role would add, and on unused columns that are named like it."""
    offers: dict[str, list[str]] = {}
    for step in sorted(installed, key=lambda step: not step.always):
        if step.answers and len(lacking := step.lacks(settings)) == 1:
            offers.setdefault(lacking[0], []).append(step.answers)
    findings = []
    for flags, answers in list(offers.items())[:_MOST_OFFERS]:
        wanted = re.sub(
            r"--([\w-]+)", lambda flag: _IN_WORDS.get(flag[0], f"the {flag[1]}".replace("-", " ")), flags
        )
        text, values = f"With a column for {wanted}: {', and '.join(answers[:2])}.", {}
        roles = set(re.findall(r"--(\w+)", flags))
        named = [name for name in unused if roles & set(re.findall(r"[a-z]+", name.lower()))]
        if named and settings.edition == "internal":
            text, values = text + " The column {column} was given no role.", {"column": label(named[:1])}
        findings += [
            Finding(text, values, question=MORE, behind=Behind.stack([])),
            Finding(f"Name a column for {wanted} with {flags}.", behind=Behind.stack([])),
        ]
    return [Section(MORE, part="data", findings=findings, repeat_answers=False)] if findings else []


def _what_to_add(settings: Settings, steps: Sequence[Step]) -> str:
    lacking = [step.lacks(settings) for step in steps]
    ways = dict.fromkeys(" and ".join(flags) for flags in lacking if len(flags) == min(map(len, lacking)))
    return f"Add {'; or '.join(ways)}." if ways else ""
