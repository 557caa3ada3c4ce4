"""Decision curves: the net benefit of acting on a score, at each price of a false alarm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .calibration import few_cluster_widening
from .compared import ComparedMachine

_BASELINES = ("makers", "flag_all", "flag_none")
_THRESHOLDS = np.concatenate([[0.001, 0.002, 0.005], np.arange(1, 100) / 100])
_PUBLIC_THRESHOLDS = np.array([0.01, 0.02, 0.05, *(np.arange(1, 10) / 10)])


@dataclass(frozen=True)
class DecisionCurve:
    """One way of deciding, at each threshold probability."""

    net_benefit: Estimate
    tp: ak.Floats
    fp: ak.Floats


def decision_curves(
    level: ak.Ints, reaches: ak.Ints, thresholds: ak.Floats, outcome: ak.Ints, cluster: ak.Ints | None
) -> list[DecisionCurve]:
    """TP/n - (FP/n) t/(1 - t) (Vickers and Elkin 2006), with bounds where a flagged outcome is unknown.

    `reaches` has a row for each way of deciding: for each level of the cases, the number of the rising
    thresholds at which it is flagged.
    """
    kinds, kind = 3 * reaches.shape[1], level * np.int16(3) + outcome + np.int8(1)
    sizes = np.bincount(kind, minlength=kinds)
    pairs = np.diag(sizes.astype(float))
    if cluster is not None:
        from scipy.sparse import csr_array

        held = csr_array((np.ones(len(kind)), (cluster, kind)), (cluster.max() + 1, kinds))
        pairs = (held.T @ held).toarray() * few_cluster_widening(cluster)
    return [_decision_curve(reach, thresholds, sizes, pairs) for reach in reaches]


def _decision_curve(reach: ak.Ints, thresholds: ak.Floats, sizes: ak.Ints, pairs: ak.Floats) -> DecisionCurve:
    """A kind of case is a level and an outcome. `pairs` counts, by their kinds, those in one cluster."""
    n, kinds, flagged = sizes.sum(), len(sizes), reach.repeat(3) > np.arange(len(thresholds))[:, None]
    seen, odds, fills = np.arange(kinds) % 3 - 1, (thresholds / (1 - thresholds))[:, None], []
    for event in (seen == 1, seen != 0):
        worth = flagged * np.where(event, 1, -odds)
        centred = worth - (mean := worth @ sizes / n)[:, None]
        fills.append(
            Estimate.normal(mean, np.sqrt(np.maximum((centred @ pairs * centred).sum(axis=1), 0)) / n)
        )
    return DecisionCurve(Estimate.envelope(fills), *(flagged * (seen == y) @ sizes for y in (1, 0)))


def net_benefit_section(machines: Sequence[ComparedMachine], public: bool) -> ak.Section:
    title, evidence = "Is acting on it worth the false alarms?", machines[0].evidence
    thresholds = _PUBLIC_THRESHOLDS if public else _THRESHOLDS
    always, outcome, cluster = len(thresholds), evidence.outcome, evidence.cluster
    curves: dict[str, DecisionCurve] = {}
    styles: dict[str, tuple[str, ak.Tone, bool]] = {}
    # Net benefit moves with the event rate, so only machines that scored every case can share a figure.
    for machine in (machine for machine in machines if machine.scored_all):
        name = machine.name + " (machine)" * (machine.name in _BASELINES)
        if machine.gives_probabilities:
            reach = np.searchsorted(thresholds, machine.evidence.score, "right")
            (curves[name],) = decision_curves(
                reach, np.arange(always + 1)[None], thresholds, outcome, cluster
            )
        elif machine.shipped is not None:
            (curves[name],) = decision_curves(
                machine.shipped.view(np.int8), np.array([[0, always]]), thresholds, outcome, cluster
            )
        styles[name] = (name, *machine.style())
    if not curves:
        reason = "Net benefit needs scores that are probabilities, or a machine's --threshold."
        return ak.Section(title, part="machines", reason=reason)
    first, reaches = next(iter(curves)), always * np.array([[0, 1], [1, 1], [0, 0]])
    baselines = decision_curves(evidence.flag.view(np.int8), reaches, thresholds, outcome, cluster)
    curves |= zip(_BASELINES, baselines, strict=True)
    styles |= {
        "makers": ("The [makers]", "human", False),
        "flag_all": ("Flag all", "muted", False),
        "flag_none": ("Flag none", "muted", True),
    }
    behinds = {name: machines[0].behind.support(_fewest(curve)) for name, curve in curves.items()}
    benefit = Estimate.stack([curve.net_benefit for curve in curves.values()])
    columns = {
        "strategy": ak.label(np.repeat(list(curves), len(thresholds))),
        "threshold_probability": ak.number(np.tile(thresholds, len(curves))),
        "net_benefit": ak.estimate_column(ak.number, benefit),
        **ak.bound_columns("net_benefit", ak.number, benefit),
    }
    behind = ak.Behind.stack(list(behinds.values()))
    table = ak.Table("decision_curve", "Net benefit", columns, shown=False, behind=behind)
    layers = []
    for name, curve in curves.items():
        (legend, tone, dashed), least, most = styles[name], curve.net_benefit.least, curve.net_benefit.most
        # Cut where a curve leaves the foot of the figure.
        floor = -0.1 * curves["flag_all"].net_benefit.most[0]
        rows = np.flatnonzero(most >= floor)
        x, own = thresholds[rows], behinds[name][rows]
        if (least == most).all():
            layers.append(ak.Layer("line", x, most[rows], legend, tone, dashed=dashed, behind=own))
        else:
            low = np.maximum(least[rows], floor)
            layers.append(ak.Layer("band", x, None, legend, tone, lower=low, upper=most[rows], behind=own))
    caption = (
        "Choose the risk at which a flag is just worth it: at 10%, one [event] caught is worth nine false"
        " alarms. The highest line there does best. Net benefit is the [events] caught less the false alarms"
        " at that price, as a share of all [cases]."
    )
    caption += " Bands hold whatever the unknown outcomes were." * bool(evidence.counts.unknown.any())
    caption += " A rival that left [cases] unscored is not drawn." * (len(styles) - 3 < len(machines))
    panel = ak.Panel(
        ak.Axis("Risk at which a flag is worth it", "rate", limits=(0, 1)), ak.Axis("Net benefit"), layers
    )
    figure = ak.Figure("decision_curve", "Decision curves", caption, [panel], behind=machines[0].behind)
    finding = _where_best(first, curves, thresholds, machines[0].behind)
    return ak.Section(title, part="machines", findings=[finding], figures=[figure], tables=[table])


def _fewest(curve: DecisionCurve) -> ak.Floats:
    """The smallest count, other than 0, that a point gives back alone or with the point before it."""
    counts = np.array([curve.tp, curve.fp])
    counts = np.vstack([counts, -np.diff(counts, prepend=counts[:, :1])])
    return np.asarray(np.where(counts > 0, counts, np.inf).min(axis=0))


def _where_best(
    name: str, curves: dict[str, DecisionCurve], thresholds: ak.Floats, behind: ak.Behind
) -> ak.Finding:
    others = np.max([curves[other].net_benefit.most for other in _BASELINES], axis=0)
    edges = np.flatnonzero(
        np.diff(curves[name].net_benefit.least > others + 1e-12, prepend=False, append=False)
    )
    values, text = (
        {"machine": ak.label(name)},
        "At no price of a false alarm is acting on {machine} seen to beat",
    )
    if len(edges):
        start, end = max(edges.reshape(-1, 2), key=lambda run: thresholds[run[1] - 1] - thresholds[run[0]])
        values |= {"low": ak.rate(thresholds[start]), "high": ak.rate(thresholds[end - 1])}
        text = "If a flag is worth it from a risk of between {low} and {high}, acting on {machine} beat"
    text += " the [makers], flagging all and flagging none. That describes these [cases], and is not a test."
    return ak.Finding(text, values, behind=behind)
