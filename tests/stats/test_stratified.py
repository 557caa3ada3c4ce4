import numpy as np
import pandas as pd
import pytest

from auditkit.stats import Cells, StratifiedSample, disparity, mover_ratio


def test_the_clustered_variance_is_the_sum_over_pairs_of_a_clusters_parts():
    rng = np.random.default_rng(1)
    maker, category, cluster = (rng.integers(k, size=300) for k in (25, 3, 200))
    hit = rng.random(300) < 0.4
    cases = pd.DataFrame({"maker": maker, "first": category == 0, "cluster": cluster, "hit": hit})[
        category < 2
    ]
    stratum = cases.groupby("maker")
    u = np.where(cases["first"], 1, 0) - stratum["first"].transform("mean")
    cases = cases.assign(
        e=u * (cases["hit"] - stratum["hit"].transform("mean")), h=1 / stratum["hit"].transform("size")
    )
    parts = cases.groupby(["cluster", "maker"])[["e", "h"]].sum()
    expected = 0
    for _, own in parts.groupby("cluster"):
        left = 1 - np.minimum(own["h"].to_numpy(), 0.5)
        divisor = np.where(np.eye(len(own)), left, np.outer(left, left))
        expected += (np.outer(own["e"], own["e"]) / divisor).sum()
    for codes in (cluster, np.where(np.bincount(cluster)[cluster] > 1, cluster, -1)):
        sample = StratifiedSample.of(category, 3, [maker], cluster=codes)
        assert sample.sums(sample.tally(hit), 0, 1).residuals.xx == pytest.approx([expected], rel=1e-10)


def test_simpsons_paradox_is_reversed_inside_makers():
    sizes = [10, 90, 0, 20, 18, 2, 80, 20]
    miss, category, maker = (np.repeat(np.arange(8) // k % 2, sizes) for k in (1, 2, 4))
    found = disparity(1 - miss, category, [maker])
    assert found.raw.value == pytest.approx([0, (80 - 28) / 120])
    assert found.within.value == pytest.approx([0, -0.1])
    assert found.disagrees.tolist() == [False, True]


def test_the_difference_is_that_of_a_regression_on_strata_and_the_ratio_is_mantel_haenszels():
    from statsmodels.stats.contingency_tables import StratifiedTable

    rng = np.random.default_rng(0)
    maker, ward, category = rng.integers(6, size=900), rng.integers(2, size=900), rng.integers(2, size=900)
    hit = (rng.random(900) < 0.1 + maker / 10 + category / 10).astype(int)
    terms = np.column_stack([category, pd.get_dummies(maker * 2 + ward)]).astype(float)
    sample = StratifiedSample.of(category, 2, [maker, ward])
    found = sample.sums(sample.tally(hit), 1, 0).standardised()
    assert found.difference().value == pytest.approx(np.linalg.lstsq(terms, hit)[0][0])
    tables = np.zeros((2, 2, 12))
    np.add.at(tables, (1 - category, 1 - hit, maker * 2 + ward), 1)
    assert mover_ratio(*found.rates()).value == pytest.approx(StratifiedTable(tables).riskratio_pooled)


@pytest.mark.parametrize("clustered", [False, True])
def test_cells_of_like_cases_stand_for_them(clustered):
    rng = np.random.default_rng(4)
    maker, category = rng.integers(40, size=900), rng.integers(3, size=900)
    hit, cluster = 1.0 * (rng.random(900) < 0.3), None
    if clustered:
        # Half of the cases stand alone, and the others' clusters span makers and categories.
        cluster = np.where(
            rng.random(900) < 0.5, maker // 2 * 3 + rng.integers(3, size=900), np.arange(60, 960)
        )
        hit[:90] = rng.random(90)
    cells = Cells.of(maker, category, cluster=cluster, apart=hit % 1 > 0)
    own = cells.example
    assert len(own) < (500 if clustered else 121)
    merged = disparity(cells.total(hit), category[own], [maker[own]], cluster=cells.cluster, size=cells.size)
    whole = disparity(hit, category, [maker], cluster=cluster)
    np.testing.assert_allclose([merged.raw.ends, merged.within.ends], [whole.raw.ends, whole.within.ends])


def test_one_stratum_gives_the_raw_gap_and_separate_strata_give_none():
    rng = np.random.default_rng(1)
    hit, category = rng.random(600) < 0.3, rng.integers(2, size=600)
    found = disparity(hit, category, [], categories=3)
    assert np.array(found.within.ends) == pytest.approx(np.array(found.raw.ends), abs=1e-3, nan_ok=True)
    assert not found.disagrees.any()
    for cluster in (None, np.arange(600) // 3):
        assert np.isnan(disparity(hit, category, [category], cluster=cluster).within[[1]].ends).all()


@pytest.mark.parametrize(
    ("makers", "people", "rows", "crossed", "base", "gap"),
    [
        (10, 400, 1, False, 0.2, 0.1),
        (150, 400, 1, False, 0.2, 0.1),
        (10, 400, 1, False, 0.02, 0),
        (10, 60, 8, True, 0.2, 0.1),
        (25, 70, 8, False, 0.2, 0.1),
    ],
    ids=["plain", "tiny strata", "rare", "clusters across makers", "clusters inside tiny strata"],
)
def test_intervals_cover(makers, people, rows, crossed, base, gap):
    rng, audits = np.random.default_rng(2), 600
    person = np.repeat(np.arange(audits * people), rows)
    home = rng.integers(makers, size=audits * people)
    category = (rng.random(len(home)) < 0.1 + 0.4 * home / makers).astype(int)[person]
    maker = rng.integers(makers, size=len(person)) if crossed else home[person]
    draw = np.where(rng.random(len(person)) < 0.8, rng.random(len(home))[person], rng.random(len(person)))
    hit = draw < base * (0.5 + 2.5 * maker / makers) + gap * category
    cluster = person if rows > 1 else None
    sample = StratifiedSample.of(category, 2, [maker], cluster=cluster, level=person // people, levels=audits)
    found = sample.sums(sample.tally(hit), 1, 0).standardised().difference()
    assert 0.93 <= ((found.lower <= gap) & (gap <= found.upper)).mean() <= 0.99


def test_the_standard_error_is_right_where_clusters_cross_tiny_strata():
    rng, audits, people = np.random.default_rng(3), 1000, 100
    person = np.repeat(np.arange(audits * people), 8)
    category, hit = ((rng.random(audits * people) < 0.35)[person].astype(int) for _ in range(2))
    maker = rng.integers(400, size=len(person))
    sample = StratifiedSample.of(category, 2, [maker], cluster=person, level=person // people, levels=audits)
    found = sample.sums(sample.tally(hit), 1, 0).standardised().difference()
    assert np.mean(found.upper - found.lower) / (2 * 1.96 * found.value.std()) == pytest.approx(1, abs=0.06)


def test_a_category_of_one_cluster_counts_as_one_case_however_its_weights_round():
    rng = np.random.default_rng(2)
    level, maker, category = rng.integers(200, size=9000), rng.integers(3, size=9000), np.arange(9000) % 2
    cluster = np.where(category, 0, 1 + np.arange(9000))
    sample = StratifiedSample.of(category, 2, [maker], cluster=cluster, level=level, levels=200)
    found = sample.sums(sample.tally(rng.random(9000) < 0.4), 1, 0).standardised()
    assert (found.effective_size == 1).all()
