"""Which groups and categories a combined public edition may show.

A reader can subtract what each institution publishes. What is left of a level is the parts that they
withhold, so those must pass the rule too, with each institution counted as one maker. So must what the
published levels leave of the total, and the difference between two columns' levels.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..model.arrays import Bools, Floats, Ints
from ..results.disclosure import SMALL_COUNT, dominated_rows

MEASURES = ("n", "flags", "events")
Passes = Callable[[pd.DataFrame, Ints, int], Bools]
"""The rule, for parts and the level of each."""


def publishable_levels(sets: pd.DataFrame, small: pd.DataFrame, passes: Passes) -> set[tuple[str, str]]:
    """`sets` has each institution's part of each level, and `small` the totals of those with no edition."""
    found: set[tuple[str, str]] = set()
    width = 1 + int(np.max([*sets["institution"], *small["institution"]], initial=0))
    earlier = np.zeros((0, width))
    for column, own in sets.groupby("grouping", sort=False):
        level, names = pd.factorize(own["group"])
        # Those who did not record the column are in the total, as one more level that is never shown.
        absent = small[~small["institution"].isin(own["institution"])]
        parts = pd.concat([own.assign(level=level), absent.assign(level=len(names))], ignore_index=True)
        allowed = np.arange(len(names) + 1) < len(names)
        withheld, is_small = parts["publishable"] != 1, parts["institution"].isin(small["institution"])
        # An institution's total gives the one part that it withholds, which then hides nothing.
        unknown = is_small | withheld & (withheld.groupby(parts["institution"]).transform("sum") > 1)
        views = [_telling(parts, rows) for rows in (withheld | parts["unlisted"].eq(True), unknown, is_small)]
        for view in views:
            allowed &= passes(view, view["level"].to_numpy(), len(allowed))
        sizes = np.zeros((len(allowed), width))
        np.add.at(sizes, (views[0]["level"], views[0]["institution"]), views[0]["n"])
        for each in np.flatnonzero(allowed & sizes.any(axis=1)):
            allowed[each] = not _close(sizes[each], earlier)
        while needed := [each for view in views[1:] for each in _cover(view, allowed, passes)]:
            allowed[needed[0]] = False
        earlier = np.vstack([earlier, sizes[allowed & sizes.any(axis=1)]])
        found |= {(str(column), name) for name in names[allowed[:-1]]}
    return found


def _telling(parts: pd.DataFrame, rows: "pd.Series[bool]") -> pd.DataFrame:
    """These rows, but for so few cases of a level that they are lost in the rounding of its other parts."""
    hidden, whole = (n.groupby(parts["level"]).transform("sum") for n in (parts["n"] * rows, parts["n"]))
    return parts[rows & ((hidden > SMALL_COUNT) | (hidden == whole))]


def _cover(parts: pd.DataFrame, allowed: Bools, passes: Passes) -> list[int]:
    """The smallest published level, if the total less all of them would not pass."""
    shown = allowed[parts["level"]]
    rest = parts[~shown]
    if not shown.any() or rest["n"].sum() <= SMALL_COUNT or passes(rest, np.zeros(len(rest), int), 1)[0]:
        return []
    return parts[shown].groupby("level")["n"].sum().nsmallest(1).index.tolist()


def _close(sizes: Floats, others: Floats) -> bool:
    """Whether the institutions' parts of it could differ from those of another level in one or two only."""
    gaps = np.abs(others - sizes)
    return bool(((gaps.sum(axis=1) > SMALL_COUNT) & dominated_rows(gaps)).any())
