"""Whether saved audits are of the same people, at times that follow one another."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

import auditkit as ak

from .comparable import may_hold
from .period import Period

SAME_TIME = 0.9
"""The share of their joint span that two audits cover together, from which they are of one time."""
_TIME_IN_NAME = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|(?<![a-z])q[1-4](?!\d)")


def check_succession(saved: Sequence[ak.Results], periods: Sequence[Period], ignore: Sequence[str]) -> bool:
    """Raises InputError where the records show otherwise. Returns whether dates confirm the order."""
    for (old, earlier), (new, later) in pairwise(zip(saved, periods, strict=True)):
        if "order" not in ignore and _reversed(earlier, later):
            raise ak.InputError(
                f"By their {'dates' if earlier.dates and later.dates else 'names'}, {earlier.name} is later "
                f"than {later.name}, so a maker who got better would be said to have got worse. Give the "
                "audits oldest first, or add --ignore order if they are."
            )
        shared = earlier.makers.index.intersection(later.makers.index)
        if (
            "makers" not in ignore
            and len(shared)
            and (sign := _sign_of_other_makers(old, new, earlier, later))
        ):
            raise ak.InputError(
                f"{earlier.name} and {later.name} share {len(shared):,} of their makers' ids, but {sign}. "
                "Two institutions may use one id for different people, and compare follows the same people "
                "over time. If they are the same people, add --ignore makers."
            )
    return all(period.dates for period in periods)


def _reversed(earlier: Period, later: Period) -> bool:
    if earlier.dates and later.dates:
        return later.dates[1] < earlier.dates[1] and not _same_time(earlier, later)
    first, second = (sorted(_TIME_IN_NAME.findall(period.name.lower())) for period in (earlier, later))
    # Without a year, the first quarter may well follow the fourth.
    if not first or len(first) != len(second) or (first, second) == (["q4"], ["q1"]):
        return False
    return first[0].isdigit() == second[0].isdigit() and second < first


def _same_time(earlier: Period, later: Period) -> bool:
    if not (earlier.dates and later.dates):
        return False
    starts, ends = np.array([earlier.dates, later.dates], "M8[D]").view(np.int64).T
    return bool(ends.min() - starts.max() + 1 >= SAME_TIME * (ends.max() - starts.min() + 1))


def _sign_of_other_makers(old: ak.Results, new: ak.Results, earlier: Period, later: Period) -> str:
    """The sign, if there is one, that the shared ids are of different people."""
    if _same_time(earlier, later) and not may_hold(later, earlier):
        return "they hold different cases from the same dates"
    if len({results.settings.get("auditor") for results in (old, new)} - {None}) > 1:
        return "they name different auditors"
    for grouping in earlier.groups.keys() & later.groups.keys():
        if earlier.groups[grouping].isdisjoint(later.groups[grouping]):
            return f"they have no {grouping!r} in common"
    return ""
