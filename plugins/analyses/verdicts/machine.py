"""The machine's accuracy, and the makers beside its curve."""

from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Z95, Estimate, auc_standard_error

_TITLE = "The machine"
_REVERSED = 0.45


def machine_section(context: ak.Context) -> ak.Section:
    """The AUC and the ROC figures. A score that clearly runs the wrong way stops the audit here."""
    evidence, counts = context.evidence, context.evidence.counts
    try:
        curve = evidence.curve
    except ak.CannotCompute as reason:
        return ak.Section(_TITLE, part="verdicts", reason=str(reason))
    error = evidence.auc_se
    auc = Estimate.normal(curve.auc, error).clip(0, 1)
    # Few clusters leave the AUC elsewhere unknown, but must not hide that the score is reversed here.
    if auc.upper < 0.5 or (
        curve.auc < _REVERSED
        and curve.auc + Z95 * auc_standard_error(evidence.score, evidence.outcome, curve=curve) < _REVERSED
    ):
        remedy = (
            "The features do not predict it out of fold, so there is no machine to compare anyone with."
            if context.fits
            else (
                "If a lower score is riskier, set --score-direction; if the outcome's labels are reversed,"
                " --positive."
            )
        )
        raise ak.InputError(
            f"The score runs the wrong way for {context.outcome!r}: its AUC is {curve.auc:.3f}, "
            f"where guessing gives 0.5. {remedy}"
        )
    positives, negatives = int(counts.positives.sum()), int(counts.negatives.sum())
    columns = {
        "n": ak.count(positives + negatives),
        "positives": ak.count(positives),
        "negatives": ak.count(negatives),
        "auc": ak.estimate_column(ak.number, auc),
        "auc_se": ak.number(error),
    }
    among = " Only [cases] with a known outcome are counted here." if counts.unknown.any() else ""
    finding = ak.Finding(
        "Of {n:[case]|[cases]}, {positives} had the [event]. Given one with it and one without, the machine"
        " ranks the right one higher with probability {auc}. This is its AUC: 0.5 is guessing, and 1 is"
        " perfect." + among + " One cluster is too few to give it an interval." * bool(np.isnan(error)),
        {name: columns[name] for name in ("n", "positives", "auc")},
        support=min(positives, negatives),
    )
    return ak.Section(
        _TITLE,
        part="verdicts",
        findings=[finding],
        figures=[] if evidence.flags_unseen else _curve_figures(context, among),
        tables=[ak.Table("machine", "The machine's accuracy", columns, shown=False)],
    )


def _curve_figures(context: ak.Context, among: str) -> list[ak.Figure]:
    evidence, counts = context.evidence, context.evidence.counts
    makers, tpr = evidence.maker_ids, Estimate.point(counts.tpr, *evidence.rates.tpr.ends[2:])
    line = [
        ak.Layer("line", [0, 1], [0, 1], "Guessing", "muted", dashed=True),
        ak.Layer("line", *evidence.curve.sketch(60), "The machine, at every threshold", "machine"),
    ]
    x = ak.Axis("False alarm rate", "rate", limits=(0, 1), total=int(counts.negatives.sum()))
    y = ak.Axis("[Events] caught", "rate", limits=(0, 1), total=int(counts.positives.sum()))
    marks = ak.by_verdict(counts.fpr, counts.tpr, makers, context.verdicts())
    panels = [ak.Panel(x, y, [*line, *marks])]
    # The public edition draws no maker, and the close-up's edges would tell of the outermost ones.
    internal = context.settings.edition == "internal"
    if internal:
        panels += _close_up(evidence.curve, x, y, line[1], marks)
    own = ak.estimate_layer(counts.fpr, tpr, "This [maker]", "own", owners=makers)
    pooled = (
        "The curve pools everyone's [cases], so a hard caseload can put a good [maker] below it. "
        "A place on this figure is not a verdict."
    )
    return [
        ak.Figure(
            "roc",
            "The [makers] and the machine's curve" if internal else "The machine's curve",
            "The line is what the machine does as its threshold moves. Higher and further left is better."
            + f" Each mark is one [maker]. {pooled}" * internal
            + among,
            panels,
            # A curve's steps are single cases, so it is published only when each tenth of it holds many.
            support=int(min(counts.positives.sum(), counts.negatives.sum()) // 10),
        ),
        ak.Figure(
            "own_place",
            "Place on the machine's curve",
            f"Higher and further left is better; the whisker is a 95% interval. {pooled}{among}",
            [ak.Panel(x, y, [*line, own])],
            scope="maker",
        ),
    ]


def _close_up(
    curve: ak.RocCurve, x: ak.Axis, y: ak.Axis, line: ak.Layer, marks: list[ak.Layer]
) -> list[ak.Panel]:
    """A second panel, when all the makers crowd into the top left corner."""
    if not marks:
        return []
    right = 1.2 * max(layer.x.max() for layer in marks) + 0.001
    bottom = 1 - 1.2 * (1 - min(layer.y.min() for layer in marks)) - 0.001
    if right > 0.35 or bottom < 0.4:
        return []
    ends = curve.position_at_tpr(bottom), curve.position_at_fpr(right)
    corners = np.unique(np.clip(np.rint(np.linspace(*ends, 80)), *ends).tolist() + list(ends))
    fpr, tpr = curve.rates(corners if ends[0] < ends[1] else [])
    axes = replace(x, limits=(0, right)), replace(y, limits=(bottom, 1))
    return [ak.Panel(*axes, [replace(line, x=fpr, y=tpr), *marks], "Close-up")]
