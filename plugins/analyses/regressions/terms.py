"""Makers' attributes and caseloads as the columns of a regression."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

import auditkit as ak

Control = Literal["spline", "log", "none"]
RARE = 5
"""A text value that fewer makers share is pooled with the other rare ones, as it could be a name."""
MOST_LEVELS = 40
_CURVE_NEEDS = (20, 80, 400, 2000)
"""How many makers with the rarer response each further term of the caseload's curve needs."""


@dataclass(frozen=True)
class Predictor:
    """One attribute's terms, with a row for each maker."""

    name: str
    terms: list[str]
    values: ak.Floats
    known: ak.Bools
    baseline: str | None
    """What the terms are compared with. None for a quantity."""

    @classmethod
    def of(cls, name: str, column: "pd.Series[float]") -> "Predictor":
        """A number is one term. Text is one term a value, bar the first. Raises CannotCompute."""
        known = column.notna().to_numpy()
        if column.nunique() < 2:
            raise ak.CannotCompute("It has no two different values among these [makers].")
        if not isinstance(column.dtype, pd.CategoricalDtype):
            values = column.to_numpy(float)[:, None]
            return cls(name, [name], values, known, "0" if np.isin(values[known], (0, 1)).all() else None)
        levels, codes = column.cat.categories.astype(str).to_numpy(object), column.cat.codes.to_numpy()
        sizes = np.bincount(codes[known], minlength=len(levels))
        largest = np.argsort(-sizes, kind="stable")[:MOST_LEVELS]
        common = np.sort(largest[sizes[largest] >= (RARE if np.count_nonzero(sizes) > 2 else 1)])
        if not len(common):
            raise ak.CannotCompute("Too few [makers] share any one of its values.")
        terms, values = [f"{name}={level}" for level in levels[common[1:]]], codes[:, None] == common[1:]
        if (rare := known & ~np.isin(codes, common)).any():
            terms, values = [*terms, f"{name}=(other)"], np.column_stack([values, rare])
        return cls(name, terms, values.astype(float), known, str(levels[common[0]]))


def shared_values(attributes: pd.DataFrame, groupings: Collection[ak.Ints]) -> dict[str, ak.Ints]:
    """Groups that no grouping names, but that a quantity gives away, as a region's income does.

    It has five or more values, three makers to each on average, and is no small count such as years served.
    """
    found: dict[str, ak.Ints] = {}
    for name, column in attributes.select_dtypes("number").items():
        codes, values = pd.factorize(column.to_numpy(), sort=True)
        measured = RARE <= len(values) <= len(codes) / 3 and ((values % 1).any() or np.ptp(values) > 100)
        if measured and all(column.groupby(group).nunique().max() > 1 for group in groupings):
            found[f"equal {name}"] = codes + 1
    return found


def caseload_terms(
    caseload: ak.Floats, events: ak.Floats | None, response: ak.Bools, control: Control
) -> dict[str, ak.Floats]:
    """Log caseload, log events and, for `spline`, the terms that bend the last into a natural cubic spline.

    The events decide who can reach a verdict, and how much each tells depends on how rare they are. That
    chance is not linear in their log, and an attribute that goes with them would take the credit for the
    bend. The knots lie where both responses occur, so they cannot separate.
    """
    sizes = {"log_caseload": caseload} | ({} if events is None else {"log_events": events + 0.5})
    terms = {name: np.log(size) for name, size in sizes.items() if np.ptp(size) > 0}
    if control == "none" or not terms:
        return {}
    name, size = list(terms.items())[-1]
    rarer, other = sorted((size[response], size[~response]), key=len)
    rarer = rarer[(rarer >= other.min()) & (rarer <= other.max())]
    bends = int(np.searchsorted(_CURVE_NEEDS, len(rarer), side="right")) if control == "spline" else 0
    knots = np.unique(np.quantile(rarer, np.linspace(0.03, 0.97, bends + 2))) if bends else np.empty(0)
    if len(knots) > 2:
        cubes = np.maximum(size - knots[:, None], 0) ** 3
        scaled = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        terms |= {f"{name}_bend_{j}": term - scaled[-1] for j, term in enumerate(scaled[:-1], 1)}
    return terms
