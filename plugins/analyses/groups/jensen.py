"""Why makers are never pooled into one point: Jensen's inequality, drawn from the audit's own makers."""

from dataclasses import dataclass

import numpy as np

import auditkit as ak

TITLE = "Why [makers] are not pooled into one point"
_FEWEST_NEGATIVES, _MOST_MAKERS = 20, 150


@dataclass(frozen=True)
class Pooling:
    """Points on the curve g, and their weighted mean."""

    tpr: ak.Floats
    mean_fpr: float
    mean_tpr: float
    shortfall: float
    """g(mean FPR) - mean g(FPR), which is never negative where g is concave."""


def pool_on_curve(curve: ak.RocCurve, fpr: ak.Floats, weight: ak.Floats) -> Pooling:
    """Put each maker on the curve at their own FPR, and pool them."""
    tpr = curve.tpr_at(fpr)
    mean_fpr, mean_tpr = (float(np.average(rates, weights=weight)) for rates in (fpr, tpr))
    return Pooling(tpr, mean_fpr, mean_tpr, float(curve.tpr_at(mean_fpr)) - mean_tpr)


def jensen(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    """A thought experiment on the busiest makers. Their real pooled point is left out on purpose."""
    evidence = context.evidence
    if evidence.flags_unseen:
        raise ak.CannotCompute(
            "No flagged [case] has a known outcome, so the [makers]' false alarm rates are unknown."
        )
    counts = evidence.counts
    assert evidence.cases.maker is not None
    busiest = np.lexsort((evidence.cases.maker.precedence, -counts.negatives))[:_MOST_MAKERS]
    drawn = np.sort(busiest[counts.negatives[busiest] >= _FEWEST_NEGATIVES])
    if len(drawn) < 2:
        raise ak.CannotCompute(
            "The picture needs two [makers] with enough [cases] to measure a false alarm rate."
        )
    fpr = counts.fpr[drawn]
    pooled = pool_on_curve(evidence.curve, fpr, counts.n[drawn].astype(float))
    behind = ak.Behind.weights(counts.n[drawn].astype(float))
    missed, alarms = (1 - pooled.mean_tpr) * counts.positives.sum(), pooled.mean_fpr * counts.negatives.sum()

    sentence = "Suppose that {makers} of these [makers] were each exactly as good as the machine. "
    values = {"makers": ak.count(len(drawn))}
    if pooled.shortfall >= 0.0005:
        sentence += (
            "Pooled, they would seem to catch {gap} percentage points fewer [events] than it, only because "
            "they flag at different rates. That is why this audit compares one [maker] at a time."
        )
        values["gap"] = ak.number(100 * pooled.shortfall)
    else:
        sentence += (
            "Here their pooled point would not fall below its curve, as their rates are alike or the curve "
            "is nearly straight between them. In general it does, so each [maker] is compared alone."
        )
    marks = [
        ak.Layer("line", *evidence.curve.sketch(), "The machine's curve", "machine"),
        ak.Layer(
            "points",
            fpr,
            pooled.tpr,
            "[Makers], if each were on the curve",
            "ink",
            owners=evidence.makers[drawn],
        ),
        ak.Layer(
            "line", [pooled.mean_fpr] * 2, [pooled.mean_tpr, pooled.mean_tpr + pooled.shortfall], dashed=True
        ),
        ak.Layer("points", [pooled.mean_fpr], [pooled.mean_tpr], "The same [makers], pooled", "accent"),
    ]
    figure = ak.Figure(
        "jensen",
        "An average of points on the curve lies below the curve",
        "This is a thought experiment, not the [makers]' results. Each is moved onto the machine's curve at "
        "their own false alarm rate. The curve bends, so their average falls under it (Jensen's inequality)."
        + " Only [cases] with a known outcome are used."
        * bool(counts.unknown.any()),
        [
            ak.Panel(
                ak.Axis("False alarms (FPR)", "rate", limits=(0, 1), total=int(counts.negatives.sum())),
                ak.Axis("[Events] caught (TPR)", "rate", limits=(0, 1), total=int(counts.positives.sum())),
                marks,
            )
        ],
        illustration=True,
        # The pooled point's distance from each edge is a count too.
        behind=behind.support(
            np.min([missed, counts.positives.sum() - missed, alarms, counts.negatives.sum() - alarms])
        ),
    )
    return [
        ak.Section(
            TITLE,
            part="verdicts",
            findings=[ak.Finding(sentence, values, behind=behind)],
            figures=[figure],
            annex=True,
        )
    ]
