"""Each of the paper's criteria as a rule for verdicts. All apply as published, one maker at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

import auditkit as ak

from . import bootstrap, delta, geometry, posterior
from .curve_comparison import CurveComparison, compare_with_curve
from .geometry import Corner
from .options import BayesOptions, CurveOptions, DeltaOptions, EllipseOptions, OneSidedOptions
from .rates import SampleRates
from .search import Best
from .unknowns import CLAIMS

_NO_VARIANCE = "Their true or false positive rate is exactly 0% or 100%, so this test cannot gauge its error."


def bayes(evidence: ak.Evidence, options: BayesOptions, rng: object = None) -> ak.Verdicts:
    return _reaches_level(evidence, options, posterior.dominance, options.prior, options.level)


def bayes_below(evidence: ak.Evidence, options: BayesOptions, rng: object = None) -> ak.Verdicts:
    """It names no point of its own, so the machine takes that of `bayes`, as the paper suggests."""
    pooled = compare_with_curve(evidence, options.hull)
    best = pooled.solve(posterior.dominance, options.prior, options.level)
    # What one point dominates is under the curve, and integration error must not say otherwise.
    probability = np.maximum(pooled.solve(posterior.below, options.prior, options.level), best.value)
    return pooled.verdicts(probability >= options.level, probability, best.place)


def bayes_normal(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    return _reaches_level(evidence, options, posterior.normal_dominance, options.level)


def bootstrap_percentile(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    return _reaches_level(evidence, options, bootstrap.percentile)


def bootstrap_basic(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    return _reaches_level(evidence, options, bootstrap.basic)


def bootstrap_reverse(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    pooled = compare_with_curve(evidence, options.hull)
    least = pooled.solve(bootstrap.reverse)
    return pooled.verdicts(least.value <= 1 - options.level, least.value, least.place)


def ellipse(evidence: ak.Evidence, options: EllipseOptions, rng: object = None) -> ak.Verdicts:
    pooled = compare_with_curve(evidence, options.hull)
    corner = pooled.solve(geometry.ellipse_corner, options.reach)
    case = ak.number(pooled.numbers(ellipse_case(pooled, options.reach)), "Case")
    return _corner_verdicts(pooled, corner, pooled.solve(geometry.clearance), case=case)


def ellipse_case(pooled: CurveComparison, radius: float) -> ak.Floats:
    """By row. 1: P is under the curve. 2: the ellipse is, but P is not. 3: part of the ellipse is not."""
    clear = pooled.solve(geometry.distance, radius).value >= radius
    return np.select([pooled.solve(geometry.ellipse_corner, radius).under, clear], [1.0, 2.0], 3.0)


def one_sided_set(evidence: ak.Evidence, options: OneSidedOptions, rng: object = None) -> ak.Verdicts:
    pooled = compare_with_curve(evidence, options.hull)
    if options.margins == "equal":
        corner = geometry.equal_margins(pooled.rates, pooled.curve, options.level)
    else:
        expected = options.margins == "longest_expected"
        corner = geometry.longest_margins(pooled.rates, pooled.curve, options.level, expected=expected)
    arc_length = geometry.ArcLength(pooled.curve)
    return _corner_verdicts(
        pooled, corner, np.where(corner.under, arc_length(corner.a) - arc_length(corner.b), 0.0)
    )


def delta_test(evidence: ak.Evidence, options: DeltaOptions, rng: object = None) -> ak.Verdicts:
    pooled, mirror = (compare_with_curve(evidence, options.hull, claim) for claim in CLAIMS)
    test, mirrored = (
        side.solve(delta.delta_test, options.critical, options.bandwidth, options.level)
        for side in (pooled, mirror)
    )
    p_machine, p_human = pooled.numbers(test.p_under), mirror.numbers(mirrored.p_above)
    # Skewness can put a critical value on the wrong side of 0. No verdict goes against the estimate.
    return pooled.verdicts(
        (test.p_under <= 1 - options.level) & (test.difference < 0),
        ak.ratio(-test.difference, test.error),
        pooled.curve.position_at_fpr(pooled.rates.fpr),
        human_wins=(p_human <= 1 - options.level) & mirror.makers(mirrored.difference > 0),
        insufficient={_NO_VARIANCE: np.isnan(p_machine) & np.isnan(p_human)},
        p_machine=p_machine,
        p_human=p_human,
        columns={
            "tpr_gap": ak.points(pooled.numbers(-test.difference), "Machine's lead in TPR at their FPR")
        },
    )


def t1(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    return _confidence_set_test(evidence, options, lambda pooled: pooled.solve(_vertical_distance))


def t2(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    radius = geometry.chi_radius(options.level)
    return _confidence_set_test(evidence, options, lambda pooled: pooled.solve(geometry.distance, radius))


def t3(evidence: ak.Evidence, options: CurveOptions, rng: object = None) -> ak.Verdicts:
    radius = geometry.chi_radius(options.level)

    def reach(pooled: CurveComparison) -> Best:
        return Best(pooled.solve(geometry.clearance), pooled.solve(geometry.ellipse_corner, radius).middle)

    pooled = compare_with_curve(evidence, options.hull)
    corner = pooled.solve(geometry.ellipse_corner, radius)
    a, b = _ends(corner, corner.under & ~pooled.rates.degenerate)
    return _confidence_set_test(evidence, options, reach, segment=(pooled.rules(a), pooled.rules(b)))


def _reaches_level(
    evidence: ak.Evidence, options: CurveOptions, program: Callable[..., Best], *settings: float
) -> ak.Verdicts:
    pooled = compare_with_curve(evidence, options.hull)
    best = pooled.solve(program, *settings)
    return pooled.verdicts(best.value >= options.level, best.value, best.place)


def _ends(corner: Corner, wins: ak.Bools) -> tuple[ak.Floats, ak.Floats]:
    return np.where(wins, corner.a, np.nan), np.where(wins, corner.b, np.nan)


def _corner_verdicts(
    pooled: CurveComparison, corner: Corner, statistic: ak.Floats, **columns: ak.Column
) -> ak.Verdicts:
    a, b = _ends(corner, corner.under)
    segment = pooled.rules(a), pooled.rules(b)
    for end, position in (("a", a), ("b", b)):
        fpr, tpr = pooled.curve.rates(pooled.numbers(position))
        columns[f"fpr_at_{end}"] = ak.rate(fpr, f"FPR at {end.upper()}", shown=False)
        columns[f"tpr_at_{end}"] = ak.rate(tpr, f"TPR at {end.upper()}", shown=False)
    finite = np.where(np.isfinite(statistic), statistic, np.nan)
    return pooled.verdicts(corner.under, finite, corner.middle, segment=segment, columns=columns)


def _vertical_distance(rates: SampleRates, curve: ak.RocCurve) -> Best:
    """(g(FPR) - TPR) / σ2: the radius at which the ellipse reaches the curve at the maker's own FPR."""
    position = curve.position_at_fpr(rates.fpr)
    return Best(ak.ratio(curve.rates(position)[1] - rates.tpr, rates.tpr_error), position)


def _confidence_set_test(
    evidence: ak.Evidence, options: CurveOptions, reach: Callable[[CurveComparison], Best], **fields: Any
) -> ak.Verdicts:
    """Reject when a signed radius r passes that of the ellipse. On its own side, p = exp(-r² / 2)."""
    pooled, mirror = (compare_with_curve(evidence, options.hull, claim) for claim in CLAIMS)
    lead, mirrored = (np.where(side.rates.degenerate, np.nan, reach(side).value) for side in (pooled, mirror))
    p_machine = np.exp(-(np.maximum(lead, 0) ** 2) / 2)
    p_human = mirror.numbers(np.exp(-(np.minimum(mirrored, 0) ** 2) / 2))
    return pooled.verdicts(
        p_machine <= 1 - options.level,
        lead,
        reach(pooled).place,
        human_wins=p_human <= 1 - options.level,
        insufficient={_NO_VARIANCE: np.isnan(pooled.numbers(lead)) & np.isnan(p_human)},
        p_machine=pooled.numbers(p_machine),
        p_human=p_human,
        **fields,
    )
