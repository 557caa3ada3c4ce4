from itertools import product

import numpy as np
import pytest
from sklearn import metrics
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from auditkit.stats import ClusteredSample, Rates, mover_difference, mover_ratio, paired_rate_differences


def plain(y, d):
    return {
        "flag_rate": d.mean(),
        "tpr": d[y == 1].mean(),
        "fpr": d[y == 0].mean(),
        "precision": (d * y).sum() / d.sum(),
        "f1": 2 * (d * y).sum() / (d.sum() + y.sum()),
    }


def draw(n, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < 0.3).astype(np.int8)
    before = rng.random(n) < 0.25 + 0.3 * y
    return y, before, np.where(rng.random(n) < 0.5, before, rng.random(n) < 0.2 + 0.6 * y).astype(float)


def test_rates_match_scikit_learn_and_wilson():
    y, d, _ = draw(500)
    rates = Rates.of(ClusteredSample.of(y), d)
    for name, oracle in (
        ("tpr", metrics.recall_score),
        ("precision", metrics.precision_score),
        ("f1", metrics.f1_score),
    ):
        assert rates.measure(name).value[0] == pytest.approx(oracle(y, d))
    fpr = rates.measure("fpr")
    expected = proportion_confint(d[y == 0].sum(), (y == 0).sum(), method="wilson")
    assert (fpr.lower[0], fpr.upper[0]) == pytest.approx(expected)


def test_an_undefined_rate_is_missing():
    rates = Rates.of(ClusteredSample.of(np.zeros(9, dtype=np.int8)), np.zeros(9, dtype=bool))
    assert np.isnan([*rates.measure("tpr").ends, *rates.measure("precision").ends]).all()


def test_copying_each_case_twenty_times_narrows_nothing():
    y, before, after = draw(600)
    copies = ClusteredSample.of(y.repeat(20), np.arange(600).repeat(20))
    for name in ("flag_rate", "tpr", "f1"):
        once, many = (
            Rates.of(ClusteredSample.of(y), before).measure(name),
            Rates.of(copies, before.repeat(20)).measure(name),
        )
        assert many.upper - many.lower == pytest.approx(once.upper - once.lower, rel=0.015)
    once, many = (
        paired_rate_differences(ClusteredSample.of(y), before, after),
        paired_rate_differences(copies, before.repeat(20), after.repeat(20)),
    )
    for name, single in once.items():
        assert many[name].upper - many[name].lower == pytest.approx(single.upper - single.lower, rel=0.03)


def test_one_cluster_counts_as_one_case():
    y, before, after = draw(400)
    blocks = ClusteredSample.of(y, np.zeros(400, int))
    share = Rates.of(blocks, before).measure("flag_rate")
    assert share.upper - share.lower > 0.85
    assert np.isnan(paired_rate_differences(blocks, before, after)["tpr"].lower)


def test_the_paired_interval_matches_the_bootstrap():
    y, before, after = draw(3000)
    draws = np.random.default_rng(1).integers(3000, size=(1500, 3000))
    resampled = [(plain(y[i], after[i]), plain(y[i], before[i])) for i in draws]
    for name, estimate in paired_rate_differences(ClusteredSample.of(y), before, after).items():
        assert estimate.value[0] == pytest.approx(plain(y, after)[name] - plain(y, before)[name])
        spread = np.std([a[name] - b[name] for a, b in resampled])
        assert (estimate.upper - estimate.value)[0] == pytest.approx(1.96 * spread, rel=0.06)


def test_bounds_are_the_extremes_over_every_filling():
    y, before, after = draw(60, seed=3)
    hidden = y.copy()
    hidden[:9] = -1
    fills = [np.concatenate([fill, y[9:]]) for fill in product((0, 1), repeat=9)]
    rates, changes = (
        Rates.of(ClusteredSample.of(hidden), before),
        paired_rate_differences(ClusteredSample.of(hidden), before, after),
    )
    for name in ("tpr", "fpr", "precision", "f1"):
        values, bounds = [plain(fill, before)[name] for fill in fills], rates.measure(name)
        assert (bounds.least[0], bounds.most[0]) == pytest.approx((min(values), max(values)))
        assert np.isnan(bounds.value) and bounds.lower < bounds.least and bounds.most < bounds.upper
    for name in ("tpr", "fpr"):
        values = [plain(fill, after)[name] - plain(fill, before)[name] for fill in fills]
        assert (changes[name].least[0], changes[name].most[0]) == pytest.approx((min(values), max(values)))


def test_gap_is_newcombes_and_quotient_is_near_the_score_interval():
    first, second = (
        ClusteredSample.of(np.zeros(1, dtype=np.int8)).sums(np.array([x]), np.array([n - x])).estimate()
        for x, n in ((56.0, 170), (48.0, 280))
    )
    difference, ratio = mover_difference(first, second), mover_ratio(first, second)
    assert (difference.lower[0], difference.upper[0]) == pytest.approx(
        confint_proportions_2indep(56, 170, 48, 280, method="newcomb")
    )
    score = confint_proportions_2indep(56, 170, 48, 280, compare="ratio", method="score")
    assert (ratio.lower[0], ratio.upper[0]) == pytest.approx(score, rel=0.01)
