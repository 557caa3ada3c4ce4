"""One measure of every institution, as a funnel and a table."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..model.arrays import Bools
from ..results.behind import Behind
from ..results.columns import Status, count, group_id, number, p_value, points, rate, verdict
from ..results.figures import Axis, Figure, Layer, Panel, Tone, group_key
from ..results.sections import Finding, Section, Table
from ..stats.funnel import ALARM, ALERT, UnitFunnel
from .pool import Pool

QUESTION = "Which institutions stand out?"
FEWEST_FOR_ALARM, _MOST_NAMED = 8, 5
_STATUSES = (
    Status("alarm_high", "Alarm: high", "machine"),
    Status("alarm_low", "Alarm: low", "human"),
    Status("alert_high", "Alert: high"),
    Status("alert_low", "Alert: low"),
    Status("usual", "Usual"),
    Status("insufficient", "Not compared", "muted"),
)
_MARKS: tuple[tuple[tuple[str, ...], str, Tone], ...] = (
    (("usual",), "Usual", "ink"),
    (("alert_high", "alert_low"), "Alert", "accent"),
    (("alarm_high",), "Alarm: high", "machine"),
    (("alarm_low",), "Alarm: low", "human"),
)
_TERMS = {
    "Alarm for an institution": "A figure that 1 ordinary institution in 500 would reach, and that stands "
    "after allowing for the number of institutions. An alert is one that 1 in 20 would reach, and is no "
    "finding."
}


def side_by_side(
    pool: Pool,
    name: str,
    words: str,
    frame: pd.DataFrame,
    top: ArrayLike,
    bottom: ArrayLike,
    *,
    of: str = "[cases]",
    variance: ArrayLike | None = None,
    leads: bool = True,
) -> Section:
    """A section with the institutions' funnel and table, for the ratio Σ `top` / Σ `bottom` in each.

    Parameters
    ----------
    name
        The measure's column in institutions.csv.
    words, of
        What a sentence calls the measure, and what `bottom` counts.
    frame
        From `Pool.frame`, with a row a maker.
    top, bottom, variance
        An entry for each row. Without its `variance`, `top` counts hits out of `bottom`.
    leads
        False moves the section to the annex.
    """
    place, many = frame["institution"].to_numpy(), len(pool.institutions)
    top, bottom = np.asarray(top, float), np.asarray(bottom, float)
    funnel = UnitFunnel.of(
        top, bottom, place, many, None if variance is None else np.asarray(variance, float)
    )
    hits, trials = (np.bincount(place, each, many) for each in (top, bottom))
    heading, kind = words[0].upper() + words[1:], rate if funnel.is_share else points
    allowed = np.ones(many, bool)
    if pool.public:
        own = pool.on_institutions
        small = pool.too_small(frame.assign(bottom=bottom, top=np.abs(top)), ["bottom", "top"])
        allowed = own.allowed & ~small & ~own.hides(np.minimum(np.abs(hits), trials - hits))
    behind = Behind.decided(allowed)
    columns = {
        "institution": group_id(pool.institutions, "Institution"),
        "of": count(trials, of.replace("[c", "[C").replace("[e", "[E"), behind=pool.own_rows),
        name: kind(funnel.value, heading, basis=(), behind=behind),
        "status": verdict(funnel.status, "Among institutions", statuses=_STATUSES, basis=(), behind=behind),
        "p": p_value(funnel.p, "p", basis=(), behind=behind),
        "q": p_value(funnel.q, "q", basis=(), behind=behind),
    }
    pool.columns.setdefault(name, kind(funnel.value, heading, basis=(), behind=behind, shown=leads))
    if leads:
        pool.columns.setdefault("funnel", columns["status"])
    table = Table(f"institutions_{name}", heading, columns, behind=pool.own_rows, annex=True)
    findings = [_finding(pool, funnel, allowed, words, leads)]
    figures = [_figure(pool, funnel, name, heading, of, behind)] if np.isfinite(funnel.p).any() else []
    return Section(
        f"{heading}, by institution",
        part="institutions",
        findings=findings,
        figures=figures,
        # An order by p would tell of the withheld ones.
        tables=[table if pool.public else table.take(np.argsort(funnel.p, kind="stable"))],
        assumptions=[
            "Nothing allows for the different [cases] that institutions see, or for their different "
            "machines. One that stands out is grounds for a question, not a finding of fault. The limits "
            "take ordinary "
            "institutions to follow a bell curve."
        ],
        terms=_TERMS,
        repeat_answers=False,
        annex=not leads,
    )


def _finding(pool: Pool, funnel: UnitFunnel, allowed: Bools, words: str, leads: bool) -> Finding:
    tested, values = int(np.isfinite(funnel.p).sum()), {}
    sides = {side: np.flatnonzero(allowed & (funnel.status == f"alarm_{side}")) for side in ("high", "low")}
    clauses = []
    for side, rows in sides.items():
        if len(rows):
            named = pool.institutions[rows[np.argsort(funnel.p[rows], kind="stable")]]
            more = f" and {len(rows) - _MOST_NAMED:,} more" * (len(rows) > _MOST_NAMED)
            values[side] = group_id([", ".join(named[:_MOST_NAMED]) + more])
            clauses.append(f"unusually {side} in {{{side}}}")
    if clauses:
        text = f"The {words} is {' and '.join(clauses)}, beyond the ordinary spread of institutions."
    elif not tested:
        text = f"Fewer than three institutions have enough [cases] to compare the {words}."
    elif not allowed.all():
        text = f"None whose figures may be published raises an alarm by the {words}."
    else:
        text, values = f"None of {{tested}} raises an alarm by the {words}.", {"tested": number(tested)}
        text += " With so few, that is little reassurance." * (tested < FEWEST_FOR_ALARM)
    return Finding(text, values, question=QUESTION * leads, behind=Behind.stack([]))


def _figure(pool: Pool, funnel: UnitFunnel, name: str, heading: str, of: str, behind: Behind) -> Figure:
    tested, x, y = np.isfinite(funnel.p), funnel.size, funnel.value
    # Round ends, which tell little of the smallest institution.
    size = 2 ** np.linspace(np.floor(np.log2(x[tested].min() / 1.2)), np.ceil(np.log2(x[tested].max())), 24)
    centre = float(funnel.limits(size[:1], 1)[0][0])
    # Among few institutions the limits are so wide that the marks would run together.
    reach = 2.5 * max(np.abs(y[tested] - centre).max(), 0.01)
    layers = [Layer("rule", y=[centre], tone="muted", dashed=True)]
    for level, words in ((ALERT, "Alert limits (95%)"), (ALARM, "Alarm limits (99.8%)")):
        both = [np.concatenate([a, [np.nan], b]) for a, b in ((size, size), funnel.limits(size, level))]
        if (near := np.abs(both[1] - centre) <= reach).any():
            layers.append(
                Layer("line", both[0], np.where(near, both[1], np.nan), words, dashed=level == ALERT)
            )
    for statuses, words, tone in _MARKS:
        if len(rows := np.flatnonzero(np.isin(funnel.status, statuses))):
            named = words.startswith("Alarm") and len(rows) <= 2 * _MOST_NAMED
            text = [each[:24] for each in pool.institutions[rows]] if named else None
            keys = [group_key("institution", each) for each in pool.institutions[rows]]
            layers.append(
                Layer("points", x[rows], y[rows], words, tone, text=text, groups=keys, behind=behind[rows])
            )
    axes = (
        Axis(f"{of.replace('[c', '[C').replace('[e', '[E')}, counted by how much they tell", log=True),
        Axis(heading, "rate" if funnel.is_share else "points"),
    )
    caption = (
        "Each mark is an institution. The limits allow for chance, for the spread of [makers] and for the "
        "ordinary spread of institutions; any that lie far from the marks are not drawn. They are a guide: "
        "each institution is tested against all the others, allowing for their number."
    )
    title = f"{heading}: which institutions stand out"
    return Figure(
        f"institutions_{name}", title, caption, [Panel(*axes, layers)], behind=Behind.weights(tested)
    )
