"""Regressions of the makers' results on their attributes: each attribute alone, and then all."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

import auditkit as ak
from auditkit.stats import RegressionFit, SeparationError, independent_columns, least_squares, logit

from .terms import Control, Predictor, caseload_terms

ALL = "all"
CONSTANT = "constant"
SEPARATION = (
    "Separation: for some values of the terms every [maker] has the same result, so the logit has no "
    "finite estimate. The link may be very strong, or the [makers] too few to tell."
)
MAKERS_PER_TERM = 3
"""The least with which all attributes are fitted together."""
RARER_PER_TERM = 5
"""Makers with the rarer response that a logit needs for each attribute's term, to support a finding."""


@dataclass(frozen=True)
class Makers:
    """One entry for each maker who enters the regressions."""

    machine_better: ak.Bools
    caseload: ak.Floats
    events: ak.Floats | None
    """None where flags hide outcomes, since the events that are seen then depend on the maker's skill."""
    groupings: Mapping[str, ak.Ints]
    """By which errors may be clustered."""


@dataclass(frozen=True)
class Specification:
    """One specification's makers and terms."""

    name: str
    joint: bool
    rows: ak.Bools
    """The makers with no missing value in its attributes."""
    terms: list[str]
    attributes: list[Predictor | None]
    """For each term. The constant and the controls have none."""
    x: ak.Floats
    dropped: list[str]
    """The attributes' terms that earlier terms determine."""
    grouping: str | None
    cluster: ak.Ints | None

    @cached_property
    def tested(self) -> ak.Ints:
        """The positions of the attributes' terms."""
        return np.flatnonzero([attribute is not None for attribute in self.attributes])

    def attribute(self, term: int) -> Predictor:
        """Whose a tested term is."""
        attribute = self.attributes[term]
        assert attribute is not None
        return attribute

    def spelled(self, term: int) -> str:
        """A tested term's name in a sentence, where a column of 0 and 1 reads as NAME=1."""
        attribute, name = self.attribute(term), self.terms[term]
        return f"{name}=1" if attribute.baseline is not None and name == attribute.name else name

    def sides(self, term: int, machine_better: ak.Bools) -> tuple[int, int, int, int]:
        """For a yes-or-no term: how many of how many makers the machine beats there, and at its baseline."""
        attribute, beaten = self.attribute(term), machine_better[self.rows]
        yes, no = self.x[:, term] == 1, ~attribute.values[self.rows].any(axis=1)
        return int(beaten[yes].sum()), int(yes.sum()), int(beaten[no].sum()), int(no.sum())


@dataclass(frozen=True)
class Regression:
    """One column of the table: a fit, or the reason for none."""

    response: Literal["machine_better", "gain"]
    model: Literal["ols", "logit"]
    design: Specification
    fit: RegressionFit | None
    note: str = ""
    """Why there is no fit, or why it supports no finding."""


def design(attributes: Sequence[Predictor], makers: Makers, control: Control) -> Specification:
    """The constant, the caseload's terms and the attributes', in that order. Raises CannotCompute."""
    joint = len(attributes) > 1
    rows = np.logical_and.reduce([attribute.known for attribute in attributes])
    n, asked = int(rows.sum()), sum(len(attribute.terms) for attribute in attributes)
    if joint and n < MAKERS_PER_TERM * (asked + 1):
        raise ak.CannotCompute("Too few [makers] have a value for all of them, for so many attributes.")
    controls = {CONSTANT: np.ones(n)} | caseload_terms(
        makers.caseload[rows],
        None if makers.events is None else makers.events[rows],
        makers.machine_better[rows],
        control,
    )
    if n <= len(controls) + asked:
        raise ak.CannotCompute("Too few [makers] have a value for it.")
    terms = [*controls, *(term for attribute in attributes for term in attribute.terms)]
    owners = [*(None for _ in controls), *(a for a in attributes for _ in a.terms)]
    x = np.column_stack([*controls.values(), *(attribute.values[rows] for attribute in attributes)])
    kept = independent_columns(x)
    if not kept[len(controls) :].any():
        raise ak.CannotCompute(
            "It is collinear with the caseload, so its effect cannot be told from the caseload's."
        )
    fitted = [
        a for a in attributes if any(keep and owner is a for owner, keep in zip(owners, kept, strict=True))
    ]
    grouping = _grouping(fitted, rows, makers.groupings)
    return Specification(
        name=ALL if joint else attributes[0].name,
        joint=joint,
        rows=rows,
        terms=[term for term, keep in zip(terms, kept, strict=True) if keep],
        attributes=[owner for owner, keep in zip(owners, kept, strict=True) if keep],
        x=x[:, kept],
        dropped=[term for term, owner, keep in zip(terms, owners, kept, strict=True) if owner and not keep],
        grouping=grouping,
        cluster=None if grouping is None else makers.groupings[grouping][rows],
    )


def regress_verdict(design: Specification, machine_better: ak.Bools) -> list[Regression]:
    """OLS, which only describes, and the logit."""
    y = machine_better[design.rows]
    rarer = min(y.sum(), (~y).sum())
    if not rarer:
        note = "All these [makers] have the same result, so there is no difference to explain."
        return [Regression("machine_better", model, design, None, note) for model in ("ols", "logit")]
    linear = least_squares(design.x, y.astype(float), cluster=design.cluster)
    fit: RegressionFit | None = None
    note = ""
    if rarer < RARER_PER_TERM * len(design.tested):
        note = "Too few [makers] have the rarer of the two results for so many terms to be relied on."
    try:
        fit = logit(design.x, y, cluster=design.cluster)
    except SeparationError:
        # A handful of makers is separated by chance, so that is no sign of a strong link.
        note = note or SEPARATION
    return [
        Regression("machine_better", "ols", design, linear, _missing_error(linear)),
        Regression("machine_better", "logit", design, fit, note or _missing_error(fit)),
    ]


def regress_gain(design: Specification, gain: ak.Floats, caseload: ak.Floats) -> Regression:
    """Gain per case, weighted by caseload since a small one measures it poorly, with robust errors."""
    n = caseload[design.rows]
    fit = least_squares(design.x, gain[design.rows] / n, weight=n, cluster=design.cluster, robust=True)
    return Regression("gain", "ols", design, fit, _missing_error(fit))


def _missing_error(fit: RegressionFit | None) -> str:
    if fit is None or not np.isnan(fit.se).any():
        return ""
    return "A term has no standard error: the fit is perfect, or it rests on a single [maker] or group."


def _grouping(
    attributes: Sequence[Predictor], rows: ak.Bools, groupings: Mapping[str, ak.Ints]
) -> str | None:
    """The coarsest grouping inside which some attribute does not vary.

    An attribute that merely names the groups is passed over: its question is about those very groups.
    """
    sizes = {}
    for name, codes in groupings.items():
        _, first, group = np.unique(codes[rows], return_index=True, return_inverse=True)
        for attribute in attributes:
            values = attribute.values[rows]
            if len(attribute.terms) + 1 < len(first) < len(group) and (values[first][group] == values).all():
                sizes[name] = len(first)
    return min(sizes, key=sizes.__getitem__, default=None)
