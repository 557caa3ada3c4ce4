import numpy as np
import pytest
from scipy.special import ndtri
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from auditkit.simulation import World, national_caseloads, simulate


def test_the_world_comes_out_as_asked():
    world = World(
        makers=200,
        cases=1000,
        prevalence=0.1,
        auc=0.8,
        flag_rate=0.3,
        threshold_spread=0,
        minority=0.25,
        bias=0.5,
    )
    cases = simulate(world).cases
    assert cases["outcome"].mean() == pytest.approx(0.1, abs=0.003)
    assert roc_auc_score(cases["outcome"], cases["score"]) == pytest.approx(0.8, abs=0.005)
    assert cases["score"].mean() == pytest.approx(0.1, abs=0.003)
    probits = ndtri(cases.groupby("community")["decision"].mean())
    assert probits.tolist() == pytest.approx([ndtri(0.3), ndtri(0.3) + 0.5], abs=0.02)


def test_the_features_determine_the_score():
    cases = simulate(World(makers=5, features=12, case_mix=0.3)).cases
    features, probit = cases[[f"x{n}" for n in range(1, 9)]], ndtri(cases["score"])
    assert LinearRegression().fit(features, probit).score(features, probit) > 0.9999


def test_national_caseloads_have_the_papers_totals():
    loads = np.sort(national_caseloads(np.random.default_rng(0)))
    assert (len(loads), loads.sum(), loads[-584:].sum(), np.sum(loads >= 300)) == (
        28_716,
        1_137_010,
        584_181,
        584,
    )
