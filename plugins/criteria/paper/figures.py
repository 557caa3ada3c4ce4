"""The paper's figures of the ellipse and of the posterior, drawn for unnamed makers of this audit.

No figure here declares a `support`, which keeps them all out of the public edition.
"""

import numpy as np
from scipy.special import ndtri

import auditkit as ak

from . import geometry, posterior
from .criteria import ellipse_case
from .curve_comparison import CurveComparison, compare_with_curve
from .rates import SampleRates

_CASES = {
    1: "Case 1: P is under the curve",
    2: "Case 2: only P is above it",
    3: "Case 3: not wholly under it",
}
_DRAWS = 300
_AXES = ("False alarms (FPR)", "Caught (TPR)")


def ellipse_section(context: ak.Context) -> ak.Section:
    """How many makers fall in each of the three cases, with one example of each."""
    options = context.options("ellipse")
    pooled, radius = compare_with_curve(context.evidence, options.hull), options.reach
    case = ellipse_case(pooled, radius)
    reach, distance = pooled.solve(geometry.clearance), pooled.solve(geometry.distance, radius).value
    # How far each row is from a clear figure of its case, in standard errors.
    misfit = np.select(
        [case == 1, case == 2],
        [reach - 1.5 * radius, (reach + distance) / 2 - radius],
        distance - 0.4 * radius,
    )
    drawable = {title: (case == kind) & ~pooled.rates.degenerate for kind, title in _CASES.items()}
    panels = [
        _ellipse_panel(pooled, _example(pooled.rates, rows, misfit), radius, title)
        for title, rows in drawable.items()
        if rows.any()
    ]
    of_makers = pooled.numbers(case)
    finding = ak.Finding(
        "The ellipse reaches {radius} standard errors around a [maker]'s rates, and its corner P joins its "
        "fewest false alarms with its most catches. The machine wins only where P is under the curve "
        "(case 1), as it is for {one:[maker]|[makers]}. For {two} the ellipse is under the curve but P is "
        "not (case 2), and for {three} some or all of the ellipse is above it (case 3).",
        {"radius": ak.number(radius, basis=())}
        | {name: ak.count((of_makers == kind).sum()) for kind, name in enumerate(("one", "two", "three"), 1)},
        support=len(of_makers),
    )
    findings = [finding]
    if flat := pooled.makers((case == 1) & pooled.rates.degenerate).sum():
        warning = (
            "Of those in case 1, {flat:has|have} a rate of exactly 0% or 100%. The ellipse is then flat, and "
            "claims more certainty than the [cases] give."
        )
        findings.append(ak.Finding(warning, {"flat": ak.count(flat)}, support=len(of_makers)))
    figure = ak.Figure(
        "ellipse",
        "The confidence ellipse against the machine's curve",
        "Each panel is one unnamed [maker] of this audit, on a scale of its own; a case with no ellipse to "
        "draw is left out. Higher and further left is better. In case 1, every setting of the machine from B "
        "to A beats the whole ellipse on both rates.",
        panels,
        illustration=True,
    )
    return ak.Section(
        "The ellipse criterion", part="criteria", findings=findings, figures=[figure] if panels else []
    )


def posterior_section(context: ak.Context) -> ak.Section:
    """The posterior and its best point, for a maker who meets the criterion and for one who does not."""
    options = context.options("bayes")
    pooled = compare_with_curve(context.evidence, options.hull)
    best = pooled.solve(posterior.dominance, options.prior, options.level)
    met, panels = best.value >= options.level, []
    for rows, ideal, title in ((met, 0.985, "Met"), (~met, 0.5, "Not met")):
        if rows.any():
            row = _example(pooled.rates, rows, ndtri(np.clip(best.value, 1e-9, 1 - 1e-9)) - ndtri(ideal))
            own, prior = pooled.rates[row : row + 1], options.prior
            fpr = context.rng.beta(own.fp + prior, own.tn + prior, _DRAWS)
            tpr = context.rng.beta(own.tp + prior, own.fn + prior, _DRAWS)
            # Rounded down, so that a near miss never reads as the level.
            heading = f"{title}: probability {min(np.floor(best.value[row] * 1000), 999) / 1000:.1%}"
            panels.append(_posterior_panel(pooled.curve, fpr, tpr, best.place[row], heading))
    finding = ak.Finding(
        "The Bayesian criterion finds the setting of the machine that is most likely to beat a [maker] on "
        "both rates. That probability reaches {level} for {met} of the {judged:[maker]|[makers]} whom it "
        "could judge.",
        {
            "level": ak.rate(options.level, basis=()),
            "met": ak.count(pooled.makers(met).sum()),
            "judged": ak.count((pooled.row >= 0).sum()),
        },
        support=len(pooled.row),
    )
    figure = ak.Figure(
        "posterior",
        "What a [maker]'s true rates could be, and the machine's best point",
        "Each panel is one unnamed [maker] of this audit, on a scale of its own. The marks are equally "
        "plausible values of their true rates. The machine's best point beats those below it and to its "
        "right, and the heading gives the probability of that.",
        panels,
        illustration=True,
    )
    return ak.Section(
        "The Bayesian criterion", part="criteria", findings=[finding], figures=[figure] if panels else []
    )


def _example(rates: SampleRates, rows: ak.Bools, misfit: ak.Floats) -> int:
    """The one of these rows that makes the clearest figure: a small misfit, and no cell nearly empty."""
    fewest = np.min([rates.tp, rates.fp, rates.fn, rates.tn], axis=0)
    return int(np.argmin(np.where(rows, np.abs(misfit) + 10 / (fewest + 1), np.inf)))


def _ellipse_panel(pooled: CurveComparison, row: int, radius: float, title: str) -> ak.Panel:
    own, curve = pooled.rates[row : row + 1], pooled.curve
    corner = geometry.ellipse_corner(own, curve, radius)
    turn = np.linspace(0, 2 * np.pi, 61)
    xs, ys = own.fpr + radius * own.fpr_error * np.cos(turn), own.tpr + radius * own.tpr_error * np.sin(turn)
    guide = np.r_[xs.max(), corner.fpr, corner.fpr], np.r_[corner.tpr, corner.tpr, ys.min()]
    layers = [
        ak.Layer("line", xs, ys, "Confidence ellipse", "human"),
        ak.Layer("points", own.fpr, own.tpr, "The [maker]'s rates", "human"),
        ak.Layer("line", *guide, tone="muted", dashed=True),
        ak.Layer("points", corner.fpr, corner.tpr, "Corner P", "ink", text=["P"]),
    ]
    if corner.under[0]:
        fpr, tpr = curve.rates(np.r_[corner.b, corner.a])
        layers += [
            ak.Layer(
                "line",
                np.insert(fpr, 1, corner.fpr),
                np.insert(tpr, 1, corner.tpr),
                tone="muted",
                dashed=True,
            ),
            ak.Layer("points", fpr, tpr, "Ends of the better segment", "accent", text=["B", "A"]),
        ]
    return _panel(curve, layers, title)


def _posterior_panel(
    curve: ak.RocCurve, fpr: ak.Floats, tpr: ak.Floats, place: float, title: str
) -> ak.Panel:
    x, y = curve.rates(place)
    beaten = (fpr >= x) & (tpr <= y)
    edge = np.r_[x, x, max(fpr.max(), x)], np.r_[min(tpr.min(), y), y, y]
    layers = [
        ak.Layer("points", fpr[beaten], tpr[beaten], "Beaten by the best point", "muted"),
        ak.Layer("points", fpr[~beaten], tpr[~beaten], "Not beaten", "human"),
        ak.Layer("line", *edge, tone="ink", dashed=True),
        ak.Layer("points", [x], [y], "The machine's best point", "accent"),
    ]
    return _panel(curve, layers, title)


def _panel(curve: ak.RocCurve, layers: list[ak.Layer], title: str) -> ak.Panel:
    """The layers, in a window that holds them and the nearest part of the curve."""
    xs, ys = (np.concatenate([getattr(layer, along) for layer in layers]) for along in "xy")
    # Where the curve passes wholly under the marks, reach down to it.
    ys = np.append(ys, min(ys.min(), float(curve.tpr_at(xs.max()))))
    window = [
        (float(v.min() - 0.15 * np.ptp(v) - 1e-4), float(v.max() + 0.15 * np.ptp(v) + 1e-4)) for v in (xs, ys)
    ]
    (left, right), (bottom, top) = window
    first = max(float(curve.position_at_fpr(left)) * (left > 0), float(curve.position_at_tpr(bottom)))
    last = min(float(curve.position_at_fpr(right)), float(curve.position_at_tpr(top)) if top < 1 else np.inf)
    corners = np.clip(np.rint(np.linspace(first, last, 150)), first, last)
    line = ak.Layer(
        "line", *curve.rates(np.unique(np.r_[first, corners, last])), "The machine's curve", "machine"
    )
    x, y = (ak.Axis(name, "rate", limits=limits) for name, limits in zip(_AXES, window, strict=True))
    return ak.Panel(x, y, [line, *layers], title)
