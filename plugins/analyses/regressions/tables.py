"""The regressions as an exported table, and laid out as the paper's Table 1."""

from collections.abc import Sequence

import numpy as np

import auditkit as ak

from .models import CONSTANT, Regression

_MODELS = {"ols": "OLS", "logit": "Logit"}
_SIDE_BY_SIDE = 6
"""The most regressions that get a column each."""


def coefficients(
    name: str, regressions: Sequence[tuple[str, Regression]], behind: ak.Behind | None
) -> ak.Table:
    """A row for each term of each criterion's regressions. One with no fit keeps its rows, and says why."""
    rows = [(criterion, r, term) for criterion, r in regressions for term in r.design.terms]
    blocks = [
        np.full((7, len(r.design.terms)), np.nan)
        if (fit := r.fit) is None
        else np.stack(
            [fit.estimate, fit.se, fit.statistic, fit.pvalue, fit.dof, *fit.coefficients().ends[2:]]
        )
        for _, r in regressions
    ]
    estimate, se, t, p, df, lower, upper = np.hstack(blocks)
    return ak.Table(
        name,
        "All coefficients",
        {
            "response": ak.label([r.response for _, r, _ in rows]),
            "model": ak.label([r.model for _, r, _ in rows]),
            "specification": ak.label([r.design.name for _, r, _ in rows]),
            "term": ak.label([term for _, _, term in rows]),
            "estimate": ak.number(estimate, lower=lower, upper=upper),
            "se": ak.number(se),
            "t": ak.number(t),
            "n": ak.count([len(r.design.x) for _, r, _ in rows]),
            "p": ak.p_value(p),
            "df": ak.number(df),
            "r_squared": ak.number([r.fit.r_squared if r.fit else np.nan for _, r, _ in rows]),
            "clustered_by": ak.label([r.design.grouping for _, r, _ in rows]),
            "criterion": ak.label([criterion for criterion, _, _ in rows]),
            "note": ak.text([r.note or None for _, r, _ in rows]),
        },
        shown=False,
        support=0 if behind is None else None,
        behind=behind,
    )


def layout(name: str, title: str, caption: str, regressions: Sequence[Regression]) -> ak.Table:
    """Terms down the side and regressions across. With many attributes, those fitted alone share a column."""
    terms = list(dict.fromkeys(r.design.terms[j] for r in regressions for j in r.design.tested))
    columns: dict[str, dict[str, str]] = {}
    apart = len(regressions) <= _SIDE_BY_SIDE
    for position, regression in enumerate(regressions, 1):
        design, model, cells = regression.design, _MODELS[regression.model], _cells(regression)
        if apart or design.joint:
            columns[f"({position}) {model}" if apart else f"{model}, all together"] = cells
        else:
            own = {design.terms[j]: cells[design.terms[j]] for j in design.tested}
            columns.setdefault(f"{model}, each alone", {}).update(own)
    footer = ("Caseload control", "Constant", "Observations", "R²", "Clustered by")
    lines = terms + [line for line in footer if any(line in cells for cells in columns.values())]
    table: dict[str, ak.Column] = {"term": ak.label(lines, "Attribute")}
    for position, (heading, cells) in enumerate(columns.items(), 1):
        table[f"column_{position}"] = ak.text([cells.get(line, "") for line in lines], heading)
    if not apart:
        alone = (r.design for r in regressions if not r.design.joint)
        sizes = {design.terms[j]: str(len(design.x)) for design in alone for j in design.tested}
        table["alone"] = ak.text([sizes.get(line, "") for line in lines], "[Makers], each alone")
    # No support: the public edition cannot round numbers that are already text.
    return ak.Table(name, title, table, caption=caption, exported=False)


def _coefficient(estimate: float, t: float) -> str:
    """Three digits with no exponent, and the t statistic."""
    digits = np.format_float_positional(round(estimate, 12) + 0.0, 3, unique=False, fractional=False)
    return (digits.rstrip(".") + (f" ({t:z.2f})" if np.isfinite(t) else "")).replace("-", "−")


def _cells(regression: Regression) -> dict[str, str]:
    design, fit = regression.design, regression.fit
    if fit is None:
        return {design.terms[j]: "no estimate" for j in design.tested} | {"Observations": str(len(design.x))}
    printed = [_coefficient(estimate, t) for estimate, t in zip(fit.estimate, fit.statistic, strict=True)]
    cells = {design.terms[j]: printed[j] for j in design.tested}
    cells |= {"Constant": printed[design.terms.index(CONSTANT)], "Observations": str(len(design.x))}
    if len(design.terms) > len(design.tested) + 1:
        cells["Caseload control"] = "spline" if any("_bend_" in term for term in design.terms) else "log"
    if np.isfinite(fit.r_squared):
        cells["R²"] = f"{fit.r_squared:.3f}"
    if design.grouping is not None:
        cells["Clustered by"] = design.grouping
    return cells
