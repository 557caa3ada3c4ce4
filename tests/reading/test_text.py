import numpy as np
import pyarrow as pa
import pytest

from auditkit.reading.arrow import as_text, cell_text
from auditkit.reading.sorting import natural_order, sort_order
from auditkit.reading.text import has_match


@pytest.mark.parametrize("prefix", ["", "CASE-2026-", "王"])
def test_texts_sort_as_python_sorts_them(prefix):
    rng = np.random.default_rng(0)
    endings = ("".join(rng.choice(list("aaaaaaab7é王"), rng.integers(1, 14))) for _ in range(2000))
    texts = [prefix + ending for ending in endings]
    assert [texts[i] for i in sort_order(pa.array(texts, pa.large_string()))] == sorted(texts)


@pytest.mark.parametrize(
    "ordered", [[], ["a"], ["-10", "-2", "9", "10"], ["007", "10", "9"], ["0x1", "10", "9"], ["10", "9" * 30]]
)
def test_only_plain_whole_numbers_sort_by_size(ordered):
    texts = pa.array(ordered[::-1], pa.large_string())
    assert texts.take(sort_order(texts)).to_pylist() == ordered


def test_the_bytes_that_a_match_needs_change_no_answer():
    for texts, expected in ((["1", None, "2.0"], [False, False, True]), (["1", "20"], [False, False])):
        assert has_match(pa.array(texts), r"\.0$", needs=b".").tolist() == expected


@pytest.mark.parametrize(
    "ordered",
    [
        ["Doctor 02", "Doctor 2", "Doctor 2b", "Doctor 10", "Doctor 100", "Nurse 1"],
        ["Dr.2", "Dr.10", "W1-2", "W1-10", "W10-1"],
        ["0.25", "0.5", "2", "10.5", "unknown"],
        ["-10", "-2", "3"],
    ],
)
def test_names_are_in_the_order_that_people_expect(ordered):
    texts = pa.array(ordered[::-1], pa.large_string())
    assert texts.take(natural_order(texts)).to_pylist() == ordered


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_column_of_numbers_is_written_as_its_cells_are(precision):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=2000) * 10.0 ** rng.integers(-9, 20, 2000)
    numbers = np.r_[spread, spread.round(), spread.round(2), 1e-4, 1e6, -0.0, np.inf, np.nan].astype(
        precision
    )
    assert as_text(pa.array(numbers)).to_pylist() == [cell_text(number) for number in numbers]
