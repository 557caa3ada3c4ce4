import numpy as np
import pytest

from auditkit.simulation import CourtWorld, simulate_court


@pytest.mark.parametrize("levels", [0, 5])
def test_the_stated_truth_is_what_happens(levels):
    world = CourtWorld(makers=6, cases=40_000, random_share=0.34, courts=2, score_levels=levels)
    court = simulate_court(world)
    cases, judges = court.cases, court.makers
    assert (cases["outcome"].isna() == (cases["decision"] == 1)).all()
    by_judge = cases.assign(failed=cases["outcome"].fillna(0)).groupby("maker")
    # Four standard errors of a share of 40,000.
    np.testing.assert_allclose(by_judge["decision"].mean(), judges["flag_rate"], atol=0.01)
    np.testing.assert_allclose(by_judge["failed"].mean().astype(float), judges["failure_rate"], atol=0.01)
    excess = judges["failure_rate"] - judges["machine_failure_rate"]
    assert (judges["skill"] == 0).sum() == 2
    assert ((excess > 0.03) == (judges["skill"] == 0)).all()


def test_judges_see_what_the_machine_does_not():
    cases = simulate_court(CourtWorld(makers=10, cases=5000)).cases
    released = cases[cases["decision"] == 0]
    # The score is calibrated over all defendants, so the released are safer than their scores say.
    assert released["outcome"].mean() < released["score"].mean() - 0.02


def test_a_defendants_rows_repeat():
    cases = simulate_court(CourtWorld(makers=3, cases=30, rows_per_defendant=3)).cases
    assert len(cases) == 90
    assert len(cases.drop_duplicates()) == cases["defendant"].nunique() == 30
