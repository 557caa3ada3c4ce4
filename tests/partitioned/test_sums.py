"""The sums of a population's parts, saved and merged, are those of the whole."""

from dataclasses import replace

import numpy as np
import pytest

import auditkit as ak
from auditkit import stats

RNG = np.random.default_rng(0)
N, LEVELS = 3000, np.array(["a", "b", "c"])
MAKER = np.sort(RNG.integers(12, size=N))
LEVEL, CLUSTER = MAKER % 3, MAKER * 50 + RNG.integers(50, size=N)
SCORE, CATEGORY = RNG.random(N).round(2), RNG.integers(2, size=N)
FLAG, OUTCOME = RNG.random(N) < 0.3, np.where(RNG.random(N) < 0.05, -1, RNG.random(N) < SCORE)


def matched(rows):
    matching = stats.match_workload(FLAG[rows], OUTCOME[rows], SCORE[rows], MAKER[rows], 12)
    return stats.compare_matched(matching, OUTCOME[rows], LEVEL[rows], 3, cluster=CLUSTER[rows])


def stratified(rows):
    sample = stats.StratifiedSample.of(
        CATEGORY[rows], 2, [MAKER[rows]], cluster=CLUSTER[rows], level=LEVEL[rows], levels=3
    )
    return sample.sums(sample.tally(FLAG[rows]), 0, 1)


KINDS = {
    stats.Counts: (lambda r: stats.Counts.tally(LEVEL[r], 3, FLAG[r], OUTCOME[r]), lambda s: [s.tpr, s.n]),
    stats.MatchedComparison: (matched, lambda s: [s.p_machine(), s.p_human(), *s.gain().ends]),
    stats.RateSums: (
        lambda r: stats.RateSums.of(
            stats.Rates.of(stats.ClusteredSample.of(OUTCOME[r], CLUSTER[r], LEVEL[r], 3), FLAG[r])
        ),
        lambda s: [*s.measure("tpr").ends, *s.measure("flag_rate").ends, s.clusters],
    ),
    stats.StratifiedSums: (stratified, lambda s: s.standardised().difference().ends),
}


def saved(sums):
    return ak.sums_table("sums", {"level": ak.label(LEVELS)}, sums)


@pytest.mark.parametrize("kind", KINDS)
def test_the_parts_add_up_to_the_whole_in_memory_and_by_name(kind):
    of, figures = KINDS[kind]
    parts, whole = [of(MAKER < 2), of(MAKER >= 2)], figures(of(slice(None)))
    np.testing.assert_allclose(figures(ak.add_sums(parts)), whole, rtol=1e-9)
    keys, merged = ak.merge_sums(kind, [saved(parts[0]).take([1, 0]), saved(parts[1])])
    assert keys["level"].tolist() == LEVELS.tolist()
    np.testing.assert_allclose(figures(merged), whole, rtol=1e-9)


def test_merging_by_no_key_gives_the_total():
    table = saved(KINDS[stats.Counts][0](slice(None)))
    assert ak.merge_sums(stats.Counts, [table, table], by=[])[1].n.tolist() == [2 * N]


@pytest.mark.parametrize("damage", [None, ak.number([1, np.nan, 1]), ak.label(LEVELS)])
def test_damaged_sums_are_bad_input(damage):
    table = saved(KINDS[stats.Counts][0](slice(None)))
    columns = {name: column for name, column in (table.columns | {"tp": damage}).items() if column}
    with pytest.raises(ak.InputError, match="damaged"):
        ak.merge_sums(stats.Counts, [table, replace(table, columns=columns)])
