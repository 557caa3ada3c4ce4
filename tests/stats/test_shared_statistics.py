import numpy as np
import pytest
from scipy.special import stdtrit
from statsmodels.stats import multitest, proportion

from auditkit.stats import (
    adjust_pvalues,
    auc_standard_error,
    cluster_variance,
    cross_codes,
    effective_sample_size,
    newcombe_interval,
    wilson_interval,
)


@pytest.mark.parametrize(("x", "n"), [(0, 7), (3, 7), (7, 7), (40, 900)])
def test_intervals_agree_with_statsmodels(x, n):
    assert wilson_interval(x, n) == pytest.approx(
        proportion.proportion_confint(x, n, method="wilson"), abs=1e-12
    )
    assert newcombe_interval(x, n, 5, 11) == pytest.approx(
        proportion.confint_proportions_2indep(x, n, 5, 11, method="newcomb")
    )


@pytest.mark.parametrize(("ours", "theirs"), [("bh", "fdr_bh"), ("by", "fdr_by"), ("holm", "holm")])
def test_adjustment_agrees_with_statsmodels_and_skips_missing_values(ours, theirs):
    p = np.random.default_rng(0).random(50) ** 4
    q = adjust_pvalues(np.insert(p, 3, np.nan), ours)
    assert np.isnan(q[3])
    np.testing.assert_allclose(np.delete(q, 3), multitest.multipletests(p, method=theirs)[1])


def test_copies_of_a_row_add_nothing_to_the_effective_size():
    hit, cluster = np.repeat([0, 1, 1, 0, 1], 4), np.repeat(np.arange(5), 4)
    # Five clusters, less Korn and Graubard's allowance for so few: t is 2.776 on 4 degrees and 2.093 on 19.
    expected = 5 * 4 / 5 * (2.093 / 2.776) ** 2
    assert effective_sample_size(hit, np.zeros(20, int), 1, cluster) == pytest.approx([expected], rel=1e-3)


def test_one_cluster_counts_once_and_rows_that_stand_alone_count_in_full():
    hit, level = np.tile([0, 1], 10), np.repeat([0, 1], 10)
    assert effective_sample_size(hit, level, 3, np.r_[[0] * 10, 1:11]).tolist() == [1, 10, 0]


def test_auc_error_agrees_with_all_pairs_and_respects_clusters():
    rng = np.random.default_rng(1)
    outcome = rng.integers(2, size=200)
    score = np.round(rng.normal(outcome), 1)
    wins = np.sign(score[outcome == 1, None] - score[outcome == 0]) / 2 + 0.5
    expected = np.sqrt(sum(wins.mean(axis).var() / wins.shape[1 - axis] for axis in (0, 1)))
    assert auc_standard_error(score, outcome) == pytest.approx(expected)
    tripled = np.tile(score, 3), np.tile(outcome, 3), np.tile(np.arange(200), 3)
    fewest = np.bincount(outcome).min()
    widening = np.sqrt(fewest / (fewest - 1)) * stdtrit(fewest - 1, 0.975) / stdtrit(3 * fewest - 1, 0.975)
    assert auc_standard_error(*tripled[:2], cluster=tripled[2]) == pytest.approx(expected * widening)


def test_a_mistyped_method_or_a_percentage_is_refused():
    with pytest.raises(ValueError, match="one of adaptive, bh"):
        adjust_pvalues([0.1], "bonferroni")
    with pytest.raises(ValueError, match="95 does not"):
        wilson_interval(1, 2, confidence_level=95)


def test_the_cluster_variance_squares_each_clusters_sum_inside_each_group():
    terms, group, cluster = np.array([1.0, 2, -4, 5]), np.array([0, 0, 0, 2]), np.array([7, 7, 1, 7])
    assert cluster_variance(terms, group, 4, cluster).tolist() == [9 + 16, 0, 25, 0]
    assert cluster_variance(terms, group, 4).tolist() == [1 + 4 + 16, 0, 25, 0]


@pytest.mark.parametrize(("cases", "lowest", "levels"), [(0, 0, 3), (200, 0, 5), (200, 0, 900), (200, -1, 5)])
def test_crossed_codes_number_the_distinct_pairs_in_order(cases, lowest, levels):
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(lowest, levels, cases), rng.integers(levels, size=cases)])
    cell, first, second = cross_codes(*pairs.T)
    distinct = np.column_stack([first, second])
    assert np.array_equal(distinct, np.unique(pairs, axis=0)) and np.array_equal(distinct[cell], pairs)
