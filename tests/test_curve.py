import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from auditkit import CannotCompute, RocCurve


@pytest.fixture(params=[1, 6], ids=["tied", "distinct"])
def scored(request):
    rng = np.random.default_rng(0)
    outcome = rng.integers(2, size=400)
    return np.round(rng.normal(outcome), request.param), outcome


def test_agrees_with_scikit_learn(scored):
    curve = RocCurve.from_scores(*scored)
    fpr, tpr, thresholds = roc_curve(*scored[::-1], drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr], [fpr, tpr])
    np.testing.assert_array_equal(curve.thresholds, thresholds[1:])
    assert curve.auc == pytest.approx(roc_auc_score(*scored[::-1]))


def test_the_corners_alone_draw_the_same_line(scored):
    whole, corners = RocCurve.from_scores(*scored), RocCurve.corners(*scored)
    assert len(corners.fpr) < len(whole.fpr) and corners.auc == pytest.approx(whole.auc, abs=1e-14)
    fpr = np.linspace(0, 1, 997)
    np.testing.assert_allclose(corners.tpr_at(fpr), whole.tpr_at(fpr))


@pytest.mark.parametrize("hull", [False, True])
@pytest.mark.parametrize("build", [RocCurve.from_scores, RocCurve.corners])
def test_an_operating_point_reaches_its_rates(scored, build, hull):
    score, outcome = scored
    curve = build(score, outcome)
    curve = curve.hull() if hull else curve
    positions = np.linspace(0, len(curve.thresholds), 23)
    points = curve.operating_points(positions)
    for rule, rates in enumerate(zip(*curve.rates(positions), strict=True)):
        chance = points.flag_probability(score, np.full(len(score), rule))
        assert (chance[outcome == 0].mean(), chance[outcome == 1].mean()) == pytest.approx(rates)


def test_a_step_is_read_at_its_best_corner():
    curve = RocCurve.from_scores(np.array([4.0, 3, 2, 1]), np.array([1, 0, 1, 0]))
    assert curve.tpr_at([0, 0.25, 0.5, 1]).tolist() == [0.5, 0.5, 1, 1]
    assert curve.fpr_at([0, 0.5, 0.75, 1]).tolist() == [0, 0, 0.5, 0.5]


def test_one_class_has_no_curve():
    with pytest.raises(CannotCompute):
        RocCurve.from_scores(np.array([1.0, 2]), np.array([0, -1]))
