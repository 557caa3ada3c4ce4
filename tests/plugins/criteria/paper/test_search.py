import numpy as np
import pytest
from scipy.special import ndtr

from auditkit import RocCurve
from auditkit_plugins.criteria.paper import posterior
from auditkit_plugins.criteria.paper.search import integrate, maximise
from tests.plugins.criteria.paper.oracle import RATES


@pytest.mark.parametrize("combine", [np.multiply, np.add, np.minimum])
def test_it_finds_the_best_of_many_local_maxima(combine):
    """Against a scan of every place, on more problems than one block holds."""
    rng = np.random.default_rng(0)
    falling, rising = np.sort(rng.random((2, 1500, 200)), axis=2)
    falling = falling[:, ::-1]
    low, high = np.sort(rng.integers(200, size=(2, 1500)), axis=0)

    def terms(row, place):
        return falling[row, place.astype(int)], rising[row, place.astype(int)]

    best = maximise(terms, low, high, combine=combine, tolerance=lambda best: 0, whole=True)
    allowed = (np.arange(200) >= low[:, None]) & (np.arange(200) <= high[:, None])
    scan = np.where(allowed, combine(falling, rising), -1)
    assert np.array_equal(best.value, scan.max(axis=1))
    assert np.array_equal(scan[np.arange(1500), best.place.astype(int)], best.value)


def test_a_close_call_is_settled_beyond_the_tolerance():
    """(1 - x) x² is largest at 2/3, which halving never lands on."""
    arguments = (lambda row, x: (1 - x, x**2), np.zeros(1), np.ones(1))
    level = 4 / 27 - 1e-8
    assert maximise(*arguments, tolerance=lambda best: 0.01).value < level
    assert level <= maximise(*arguments, tolerance=lambda best: 0.01, level=level).value <= 4 / 27


def test_the_integral_is_the_chance_that_one_normal_is_below_another():
    """P(shift + Z1 <= Z2) = Φ(-shift / √2); the last shift puts it right at the level."""
    shift = np.array([-4, -1, 0, 0.3, 2, -2.3261743])
    reach = np.full(len(shift), 9.0)
    found = integrate(lambda row, z: (ndtr(-z), ndtr(z - shift[row])), -reach, reach, level=0.95)
    assert found == pytest.approx(ndtr(-shift / np.sqrt(2)), abs=1e-4)
    assert found[-1] == pytest.approx(ndtr(-shift[-1] / np.sqrt(2)), abs=1e-7)


def test_the_work_hardly_grows_with_the_length_of_the_curve(monkeypatch):
    visits, rates = [], RocCurve.rates
    monkeypatch.setattr(RocCurve, "rates", lambda self, at: visits.append(len(at)) or rates(self, at))

    def work(points):
        fpr = np.linspace(0, 1, points + 1)
        visits.clear()
        posterior.dominance(RATES, RocCurve(fpr, fpr**0.4, fpr[:0:-1], fpr[:0:-1]))
        return sum(visits)

    assert work(1_000_000) < 1.5 * work(1000)
