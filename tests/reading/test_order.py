import numpy as np
import pytest

from auditkit.model.ordering import stable_order
from tests.reading.loading import cases_of, plain, records, small


@pytest.mark.parametrize(("rows", "makers"), [(1, 1), (500, 1), (500, 400), (80_000, 30)])
def test_the_order_is_that_of_a_full_stable_sort(rows, makers):
    rng = np.random.default_rng(rows)
    maker = rng.integers(0, makers, rows).astype(np.int32)
    keys = [
        # Some differ only in their last bit, and 0 equals -0.
        rng.choice([-1e300, -1 / 7, -0.0, 0, 5e-324, 1, np.nextafter(1, 2), 1e300], rows),
        rng.choice([np.nan, -1.5, 2], rows).astype(np.float32),
        rng.choice([np.iinfo(np.int64).min, 2**62, 2**62 + 1], rows),
        rng.integers(-1, 2, rows).astype(np.int8),
        rng.random(rows) < 0.5,
    ]
    for columns in ([maker, *keys], keys, keys[::-1]):
        found = stable_order(rows, lambda n, at, own=columns: own[n][at] if n < len(own) else None)
        np.testing.assert_array_equal(found, np.lexsort(columns[::-1]))


@pytest.mark.parametrize(
    "roles",
    [
        {"case": "case_id", "date": "day"},
        {"within": ["ward", "half"], "group": "ward", "regress": "noise"},
        {"score": (), "features": ["w*", "half"], "cluster": "maker"},
        {"maker": None, "score": (), "treatment": "half", "covariates": "ward", "day": "day"},
    ],
)
def test_shuffling_rows_and_columns_changes_nothing(roles):
    frame = records(400).assign(half=np.resize([0, 1], 400), noise=np.random.default_rng(1).random(400))
    frame.loc[::7, ["case_id", "ward"]] = None
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    assert plain(cases_of(shuffled, **roles)) == plain(cases_of(frame, **roles))


def test_ties_are_broken_by_the_case_before_the_outcome():
    cases = cases_of(small(score=[1, 1, 1, 2], outcome=[1, 0, 1, 0], id=[3, 2, 1, 4]), case="id")
    assert cases.row.tolist() == [4, 3, 2, 1]
