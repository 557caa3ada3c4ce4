"""The funnel plot."""

from typing import Literal

import numpy as np

import auditkit as ak
from auditkit.stats import ALARM, ALERT

from .funnel import ALERTS, Funnel

MOST_DRAWN = 1000
_LIMITS = ("Alert limits (95%)", "Alarm limits (99.8%)")
_MARKS: tuple[tuple[tuple[str, ...], str, ak.Tone], ...] = (
    (("usual",), "Usual", "ink"),
    (ALERTS, "Alert", "accent"),
    (("alarm_low",), "Alarm: flags less", "human"),
    (("alarm_high",), "Alarm: flags more", "machine"),
)


def funnel_figures(funnel: Funnel, makers: ak.Labels, in_dossiers: bool) -> list[ak.Figure]:
    """One for the main report, and one in which a dossier marks its owner alone."""
    if not len(tested := np.flatnonzero(~funnel.having("insufficient"))):
        return []
    tested = tested[np.argsort(makers.precedence[funnel.maker[tested]])]
    (x, y), ids = funnel.points(tested), makers.names[funnel.maker[tested]]
    x = np.maximum(x, 1)
    size = np.geomspace(max(x.min() / 1.5, 1), x.max() * 1.5, 24)
    limits = [ak.Layer("rule", y=[funnel.centre], tone="muted", dashed=True)]
    for name, lower, upper in zip(_LIMITS, *funnel.limits(size, np.array([[ALERT], [ALARM]])), strict=True):
        both = np.r_[size, np.nan, size], np.r_[lower, np.nan, upper]
        limits.append(ak.Layer("line", *both, name, "ink", dashed=name == _LIMITS[0]))
    points, step = [], 1 + (len(tested) - 1) // MOST_DRAWN
    for statuses, name, tone in _MARKS:
        if len(rows := np.flatnonzero(funnel.having(*statuses)[tested])[:: 1 if "Alarm" in name else step]):
            points.append(ak.Layer("points", x[rows], y[rows], name, tone, owners=ids[rows]))

    def figure(name: str, scope: Literal["audit", "maker"], caption: str, marks: list[ak.Layer]) -> ak.Figure:
        axes = (
            ak.Axis("[Cases], counted by how much they tell", log=True),
            ak.Axis("Flag rate on like [cases]", "rate"),
        )
        caption += (
            " The limits hold 95% and 99.8% of ordinary [makers], and are wider for those with fewer [cases]."
            " They are drawn for a typical mix of [cases]. An alarm also allows for the number of [makers],"
            " so a mark just outside them may raise none."
        )
        # Undeclared, so never public: the limits end at the smallest and the largest caseload.
        panels = [ak.Panel(*axes, [*limits, *marks])]
        return ak.Figure(name, "Who flags unusually often or seldom", caption, panels, scope=scope)

    caption = "Each mark is a [maker]."
    caption += " Every alarm is drawn, and an even selection of the rest." * (step > 1)
    figures = [figure("peer_funnel", "audit", caption, points)]
    if in_dossiers:
        own = ak.Layer("points", x, y, "This [maker]", "own", owners=ids)
        figures.append(figure("own_funnel", "maker", "The mark is this [maker].", [own]))
    return figures
