"""What differs between saved audits, and which comparisons that rules out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import auditkit as ak

from .period import Period

_LABELS = ("flagged", "unflagged", "abstain", "positive", "negative")
COUNTING = (
    "maker",
    "decision",
    *_LABELS,
    "decision_order",
    "score_direction",
    "outcome_affected",
    "missing_outcomes",
    "case",
    "cluster",
    "within",
    "modality",
    "where",
    "missing",
)
"""Settings that change what the counts mean."""
JUDGING = ("criterion", "min_cases", "random_assignment", "date", "preset")
MACHINE = ("score", "features", "scorer")
CASE_MIX = ("score", "features", "covariates", "recommendation", "outcome")
"""What else must be the same in audits that have no verdicts."""
CHECKS = ("order", "makers")
"""What else a user can assert: that the audits are given oldest first, and that an id is one person."""


@dataclass(frozen=True)
class Obstacles:
    """What stands in the way of a comparison. Periods of one audit have none."""

    counting: tuple[str, ...] = ()
    judging: tuple[str, ...] = ()
    machine: tuple[str, ...] = ()
    refitted: bool = False
    """Each audit fitted its own machine, so their scores are not on one scale."""
    pooled: bool = False
    """A later audit seems to hold an earlier one's cases."""
    trusted: tuple[str, ...] = ()
    """What the saved audits cannot show, each as a clause."""

    @property
    def settings(self) -> tuple[str, ...]:
        return (*self.counting, *self.judging, *self.machine)


def common_outcomes(saved: Sequence[ak.Results], names: Sequence[str]) -> list[str]:
    """The outcomes on which all the audits gave verdicts. Raises InputError if they cannot be compared."""
    for results, name in zip(saved, names, strict=True):
        if results.public:
            raise ak.InputError(
                f"{name} is a public edition, which holds nothing about single makers, so it cannot be "
                "compared. Compare the internal editions."
            )
        if not (results.criterion or results.settings.get("maker") or results.settings.get("protected")):
            raise ak.InputError(f"{name} is no audit of makers, so it cannot be compared.")
        if results.pseudonyms != saved[0].pseudonyms:
            raise ak.InputError(
                f"{names[0]} and {name} are not comparable: they were not made with the same "
                "--pseudonym-key, so their makers cannot be matched. Run one again with the other's key."
            )
    outcomes = [outcome for outcome in saved[0].criterion if all(outcome in r.criterion for r in saved)]
    if not outcomes and all(results.criterion for results in saved):
        each = "; ".join(f"{name} has {', '.join(r.criterion)}" for name, r in zip(names, saved, strict=True))
        raise ak.InputError(f"The audits are not comparable: they share no --outcome ({each}).")
    return outcomes


def ignored(ignore: Sequence[str]) -> list[str]:
    """The names in periods.ignore, spelt as settings."""
    known = (*COUNTING, *JUDGING, *MACHINE, *CASE_MIX, *CHECKS)
    names = [name.lstrip("-").replace("-", "_") for name in ignore]
    for name in names:
        if name not in known:
            raise ak.InputError(f"periods.ignore cannot hold {name!r}. {ak.did_you_mean(name, known)}")
    return names


def obstacles(
    saved: Sequence[ak.Results], periods: Sequence[Period], outcome: str, ignore: Sequence[str], dated: bool
) -> Obstacles:
    """Compare the audits' settings, except those that the user asserts to mean the same."""
    settings = [_as_applied(results, outcome) for results in saved]
    return Obstacles(
        counting=differing(settings, COUNTING, ignore),
        judging=differing(settings, JUDGING, ignore),
        machine=differing(settings, MACHINE, ignore),
        refitted=any(s.get("features") for s in settings),
        pooled=any(map(may_hold, periods[1:], periods)),
        trusted=taken_on_trust(saved, ignore, dated),
    )


def differing(
    settings: Sequence[dict[str, Any]], group: Sequence[str], ignore: Sequence[str]
) -> tuple[str, ...]:
    """The flags of this group that are not the same in all the settings."""
    first, *later = map(_canonical, settings)
    changed = (name for name in group if any(each.get(name) != first.get(name) for each in later))
    return tuple(ak.flag_of(name) for name in changed if name not in ignore)


def taken_on_trust(saved: Sequence[ak.Results], ignore: Sequence[str], dated: bool) -> tuple[str, ...]:
    """What the saved audits cannot show, each as a clause."""
    settings = [results.settings for results in saved]
    trusted = ["an id means the same person in every audit"]
    if not dated:
        trusted.append("the audits were given oldest first (not all are dated)")
    # With pseudonyms a folder does not keep the text of --where.
    hidden = saved[0].pseudonyms and _canonical(settings[0])["where"]
    if hidden or differing(settings, ("query", "table", "sheet"), ignore):
        trusted.append("every audit selected the same kind of [case]")
    return tuple(trusted)


def _as_applied(results: ak.Results, outcome: str) -> dict[str, Any]:
    """The settings, with the criterion and the scorer as they ran: by name, with all their options."""
    options = {used.name: used.options for used in results.components}
    criterion, given = results.criterion[outcome], results.settings
    scores = given.get("score") or [None]
    return given | {
        "criterion": (criterion, options.get(criterion)),
        "scorer": [(used.name, used.options) for used in results.components if used.kind == "scorer"],
        "score": scores[given["outcome"].index(outcome)] if len(scores) > 1 else scores[0],
    }


def _canonical(given: dict[str, Any]) -> dict[str, Any]:
    """The settings, without what differs between periods and means nothing."""
    lists = (*_LABELS, "within", "features", "covariates", "missing")
    return given | {
        **{name: sorted(given.get(name) or ()) for name in lists},
        "where": sorted("".join(c.split()) for c in given.get("where") or () if not _picks_time(c, given)),
        "date": bool(given.get("date")),
    }


def _picks_time(condition: str, settings: dict[str, Any]) -> bool:
    """Whether a --where is only about the date or the period, which must differ between periods."""
    columns = "|".join(re.escape(settings[role]) for role in ("date", "period") if settings.get(role))
    clauses = re.split(r"\s(?:and|or)\s|[&|]+", condition, flags=re.IGNORECASE)
    return bool(columns) and all(re.match(rf"\W*({columns})\b", clause, re.IGNORECASE) for clause in clauses)


def may_hold(later: Period, earlier: Period) -> bool:
    """Whether no maker has fewer catches, misses, false alarms or right passes than before."""
    cells = [
        name for name in ("n", "tp", "fp", "fn", "tn") if name in later.makers and name in earlier.makers
    ]
    now = later.makers[cells].reindex(earlier.makers.index, fill_value=0)
    return bool(np.all(now.to_numpy() >= earlier.makers[cells].to_numpy()))
