"""Each of the paper's criteria as a rule for verdicts. All apply as published, one maker at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from auditkit import Bools, Column, Evidence, Floats, RocCurve, Verdicts, number, points, rate, ratio

from . import bootstrap, delta, geometry, posterior
from .contest import Contest, contest
from .geometry import Corner
from .options import BayesOptions, CurveOptions, DeltaOptions, EllipseOptions, OneSidedOptions
from .rates import Rates
from .search import Best

_NO_VARIANCE = "Their true or false positive rate is exactly 0% or 100%, so this test cannot gauge its error."


def bayes(evidence: Evidence, options: BayesOptions, rng: object = None) -> Verdicts:
    return _reaches_level(evidence, options, posterior.dominance, options.prior, options.level)


def bayes_below(evidence: Evidence, options: BayesOptions, rng: object = None) -> Verdicts:
    """It names no point of its own, so the machine takes that of `bayes`, as the paper suggests."""
    field = contest(evidence, options.hull)
    best = field.solve(posterior.dominance, options.prior, options.level)
    # What one point dominates is under the curve, and integration error must not say otherwise.
    chance = np.maximum(field.solve(posterior.below, options.prior, options.level), best.value)
    return field.verdicts(chance >= options.level, chance, best.place)


def bayes_normal(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    return _reaches_level(evidence, options, posterior.normal_dominance, options.level)


def bootstrap_percentile(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    return _reaches_level(evidence, options, bootstrap.percentile)


def bootstrap_basic(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    return _reaches_level(evidence, options, bootstrap.basic)


def bootstrap_reverse(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    field = contest(evidence, options.hull)
    least = field.solve(bootstrap.reverse)
    return field.verdicts(least.value <= 1 - options.level, least.value, least.place)


def ellipse(evidence: Evidence, options: EllipseOptions, rng: object = None) -> Verdicts:
    field = contest(evidence, options.hull)
    corner = field.solve(geometry.ellipse_corner, options.reach)
    case = number(field.numbers(ellipse_case(field, options.reach)), "Case")
    return _corner_verdicts(field, corner, field.solve(geometry.clearance), case=case)


def ellipse_case(field: Contest, radius: float) -> Floats:
    """By row. 1: P is under the curve. 2: the ellipse is, but P is not. 3: part of the ellipse is not."""
    clear = field.solve(geometry.distance, radius).value >= radius
    return np.select([field.solve(geometry.ellipse_corner, radius).under, clear], [1.0, 2.0], 3.0)


def one_sided_set(evidence: Evidence, options: OneSidedOptions, rng: object = None) -> Verdicts:
    field = contest(evidence, options.hull)
    if options.margins == "equal":
        corner = geometry.equal_margins(field.rates, field.curve, options.level)
    else:
        expected = options.margins == "longest_expected"
        corner = geometry.longest_margins(field.rates, field.curve, options.level, expected=expected)
    ruler = geometry.Ruler(field.curve)
    return _corner_verdicts(field, corner, np.where(corner.under, ruler(corner.a) - ruler(corner.b), 0.0))


def delta_test(evidence: Evidence, options: DeltaOptions, rng: object = None) -> Verdicts:
    field, mirror = contest(evidence, options.hull), contest(evidence, options.hull, "human")
    test, mirrored = (
        side.solve(delta.delta_test, options.critical, options.bandwidth, options.level)
        for side in (field, mirror)
    )
    p_machine, p_human = field.numbers(test.p_under), mirror.numbers(mirrored.p_above)
    # A skewed law can put a critical value on the wrong side of 0. No verdict goes against the estimate.
    return field.verdicts(
        (test.p_under <= 1 - options.level) & (test.gap < 0),
        ratio(-test.gap, test.error),
        field.curve.position_at_fpr(field.rates.fpr),
        human_wins=(p_human <= 1 - options.level) & mirror.makers(mirrored.gap > 0),
        insufficient={_NO_VARIANCE: np.isnan(p_machine) & np.isnan(p_human)},
        p_machine=p_machine,
        p_human=p_human,
        columns={"tpr_gap": points(field.numbers(-test.gap), "Machine's lead in TPR at their FPR")},
    )


def t1(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    return _confidence_set_test(evidence, options, lambda field: field.solve(_vertical_gap))


def t2(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    radius = geometry.chi_radius(options.level)
    return _confidence_set_test(evidence, options, lambda field: field.solve(geometry.distance, radius))


def t3(evidence: Evidence, options: CurveOptions, rng: object = None) -> Verdicts:
    radius = geometry.chi_radius(options.level)

    def reach(field: Contest) -> Best:
        return Best(field.solve(geometry.clearance), field.solve(geometry.ellipse_corner, radius).middle)

    field = contest(evidence, options.hull)
    corner = field.solve(geometry.ellipse_corner, radius)
    a, b = _ends(corner, corner.under & ~field.rates.degenerate)
    return _confidence_set_test(evidence, options, reach, segment=(field.rules(a), field.rules(b)))


def _reaches_level(
    evidence: Evidence, options: CurveOptions, program: Callable[..., Best], *settings: float
) -> Verdicts:
    field = contest(evidence, options.hull)
    best = field.solve(program, *settings)
    return field.verdicts(best.value >= options.level, best.value, best.place)


def _ends(corner: Corner, wins: Bools) -> tuple[Floats, Floats]:
    return np.where(wins, corner.a, np.nan), np.where(wins, corner.b, np.nan)


def _corner_verdicts(field: Contest, corner: Corner, statistic: Floats, **columns: Column) -> Verdicts:
    a, b = _ends(corner, corner.under)
    segment = field.rules(a), field.rules(b)
    for end, position in (("a", a), ("b", b)):
        fpr, tpr = field.curve.rates(field.numbers(position))
        columns[f"fpr_at_{end}"] = rate(fpr, f"FPR at {end.upper()}", shown=False)
        columns[f"tpr_at_{end}"] = rate(tpr, f"TPR at {end.upper()}", shown=False)
    finite = np.where(np.isfinite(statistic), statistic, np.nan)
    return field.verdicts(corner.under, finite, corner.middle, segment=segment, columns=columns)


def _vertical_gap(rates: Rates, curve: RocCurve) -> Best:
    """(g(FPR) - TPR) / σ2: the radius at which the ellipse reaches the curve at the maker's own FPR."""
    position = curve.position_at_fpr(rates.fpr)
    return Best(ratio(curve.rates(position)[1] - rates.tpr, rates.tpr_error), position)


def _confidence_set_test(
    evidence: Evidence, options: CurveOptions, reach: Callable[[Contest], Best], **fields: Any
) -> Verdicts:
    """Reject when a signed radius r passes that of the ellipse. On its own side, p = exp(-r² / 2)."""
    field, mirror = contest(evidence, options.hull), contest(evidence, options.hull, "human")
    lead, mirrored = (np.where(side.rates.degenerate, np.nan, reach(side).value) for side in (field, mirror))
    p_machine = np.exp(-(np.maximum(lead, 0) ** 2) / 2)
    p_human = mirror.numbers(np.exp(-(np.minimum(mirrored, 0) ** 2) / 2))
    return field.verdicts(
        p_machine <= 1 - options.level,
        lead,
        reach(field).place,
        human_wins=p_human <= 1 - options.level,
        insufficient={_NO_VARIANCE: np.isnan(field.numbers(lead)) & np.isnan(p_human)},
        p_machine=field.numbers(p_machine),
        p_human=p_human,
        **fields,
    )
