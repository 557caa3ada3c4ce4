import numpy as np
import pytest

from auditkit import InputError
from auditkit.simulation import TrialWorld, simulate_trial


def test_what_is_seen_is_the_potential_value_of_the_arm():
    trial = simulate_trial(TrialWorld())
    for name in ("decision", "outcome"):
        own = np.where(trial.cases["shown"], trial.potential[f"{name}_1"], trial.potential[f"{name}_0"])
        assert (trial.cases[name] == own).all()
    assert (trial.cases["outcome"] == (trial.cases["decision"] < trial.potential["stratum"])).all()


def test_the_world_has_the_rates_it_states_and_the_tool_helps():
    trial = simulate_trial(TrialWorld(cases=100_000, makers=5000))
    assert trial.shares[0] == pytest.approx(0.65, abs=0.005)
    assert (trial.potential[["decision_0", "decision_1"]] > 0).mean().tolist() == pytest.approx(
        [0.4, 0.4], abs=0.01
    )
    assert trial.effects[0, 0] > 0.05
    assert trial.effects[2, 2] > 0.1


def test_no_uptake_changes_nothing_and_no_prevention_leaves_two_strata():
    trial = simulate_trial(TrialWorld(uptake=0, prevention=0))
    assert trial.potential["decision_0"].equals(trial.potential["decision_1"])
    assert set(trial.potential["stratum"]) == {0, 3}


@pytest.mark.parametrize("unit", ["maker", "day"])
def test_a_randomised_unit_stays_in_one_arm(unit):
    arms = simulate_trial(TrialWorld(assignment=unit)).cases.groupby(unit)["shown"].mean()
    assert set(arms) == {0, 1}
    assert arms.mean() == 0.5


def test_an_impossible_variance_is_refused():
    with pytest.raises(InputError, match="add up to 1"):
        TrialWorld.checked({"confounding": 0.9, "cluster_share": 0.5})
