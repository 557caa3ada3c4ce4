"""Whether the machine or the case mix drifted."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import auditkit as ak

from .history import Drift, History

_MEASURES: dict[str, tuple[str, str, Callable[..., ak.Column]]] = {
    "auc": ("The machine's AUC", "Machine's AUC", ak.number),
    "event_rate": ("The share of known outcomes with the [event]", "[Event] rate", ak.rate),
    "risk": ("The risk rank of the [cases], by the machine's score,", "Risk rank", ak.rate),
}


def drift_section(history: History, behind: ak.Behind) -> ak.Section:
    """The pooled figures of each period."""
    r, names = history.records, tuple(period.name for period in history.periods)
    positives, negatives = np.nansum(r.tp + r.fn, axis=1), np.nansum(r.fp + r.tn, axis=1)
    makers = history.present.sum(axis=1)
    support = int(min(positives.min(), negatives.min(), makers.min()))
    behind = behind.support(makers)
    columns = {
        "period": ak.label(names, "Period"),
        "makers": ak.count(makers, "[Makers]"),
        "new": ak.count(history.new.sum(axis=1), shown=False),
        "left": ak.count(history.left.sum(axis=1), shown=False),
        "n": ak.count(np.nansum(r.n, axis=1), "[Cases]"),
        "flags": ak.count(np.nansum(r.flags, axis=1), shown=False),
        "positives": ak.count(positives, shown=False),
        "negatives": ak.count(negatives, shown=False),
        "machine_better": ak.count(history.machine_better.sum(axis=1), "Machine better"),
    }
    findings, panels, basis = [], [], ("n", "positives", "negatives")
    for name, (subject, heading, kind) in _MEASURES.items():
        drift = history.drifts[name]
        measured = not np.isnan(drift.series.least).all()
        columns[name] = ak.estimate_column(kind, drift.estimate, heading, basis=basis, shown=measured)
        columns[f"{name}_drift"] = ak.number(drift.direction, basis=basis, shown=False)
        if not np.isnan(drift.direction).all():
            findings.append(replace(_finding(drift, subject, kind, names, support), behind=behind))
        if measured:
            points = ak.estimate_layer(drift.estimate, np.arange(len(names)), behind=behind)
            x = ak.Axis(heading, "number" if kind is ak.number else "rate")
            panels.append(ak.Panel(x, ak.Axis("", categories=names), [points]))
    if history.obstacles.machine or history.obstacles.refitted:
        why = (
            "The audits did not use one machine, so their scores cannot show whether the [cases] got riskier."
        )
        findings.append(ak.Finding(why, support=support))
    elif any(period.mix is None for period in history.periods):
        findings.append(
            ak.Finding("An audit has no saved case mix, so that is not compared.", support=support)
        )
    caption = "The whiskers are 95% intervals. The AUC is 0.5 for guessing and 1 for a perfect ranking."
    if columns["risk"].shown:
        caption += " The risk rank places a period's [cases] among the first period's; above 50% is riskier."
    figure = ak.Figure(
        "drift", "The machine and the [cases] in each period", caption, panels, support=support
    )
    return ak.Section(
        "Drift in the machine and the case mix",
        part="periods",
        findings=findings,
        figures=[figure] if panels else [],
        tables=[ak.Table("periods", "Each period", columns, detail=True, behind=behind)],
        assumptions=["The AUC moves with the mix of [cases] as well as with the machine itself."],
    )


def _finding(
    drift: Drift, subject: str, kind: Callable[..., ak.Column], names: tuple[str, ...], support: int
) -> ak.Finding:
    moved = np.flatnonzero(np.nan_to_num(drift.direction))
    if not len(moved):
        return ak.Finding(f"{subject} did not move beyond chance.", support=support)
    latest = moved[-1]
    return ak.Finding(
        f"{subject} {'rose' if drift.direction[latest] > 0 else 'fell'} beyond chance: it was {{now}} in the "
        "period {period}, against {earlier} earlier."
        + (" It had also moved before that." if len(moved) > 1 else ""),
        {
            "period": ak.label(names[latest]),
            "now": ak.estimate_column(kind, drift.estimate[moved[-1:]]),
            "earlier": kind(drift.series.earlier(drift.series.least)[latest]),
        },
        question="Did the machine or the [cases] change?",
        support=support,
    )
