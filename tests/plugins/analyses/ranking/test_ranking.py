import numpy as np
import pytest

from auditkit.simulation import World, simulate
from auditkit_plugins.analyses.ranking.posterior import posterior
from tests.plugins.analyses.auditing import run, section
from tests.worlds.leads import coverage


def test_it_matches_literal_draws_from_the_posterior():
    rng = np.random.default_rng(0)
    variance = rng.lognormal(-1, 1, 60)
    estimate = rng.normal(2, np.sqrt(1 + variance))
    # Gelman et al., Bayesian Data Analysis, section 5.4: draw τ, then μ, then each θ.
    taus = np.linspace(0.01, 4, 800)[:, None]
    weight = 1 / (variance + taus**2)
    total = weight.sum(axis=1)
    centre = weight @ estimate / total
    chance = np.sqrt(weight.prod(axis=1) / total) * np.exp(
        -(weight * (estimate - centre[:, None]) ** 2).sum(axis=1) / 2
    )
    pick = rng.choice(800, 20_000, p=chance / chance.sum())
    mu, own = rng.normal(centre[pick], total[pick] ** -0.5)[:, None], (taus**2 * weight)[pick]
    theta = rng.normal(mu + own * (estimate - mu), np.sqrt(own * variance))
    ranks = 1 + np.argsort(np.argsort(-theta))

    found = posterior(estimate, 1 / variance)
    np.testing.assert_allclose(found.effect.value, theta.mean(axis=0), atol=0.03)
    np.testing.assert_allclose(found.rank.value, np.median(ranks, axis=0), atol=2)
    low, high = np.quantile(theta, [0.025, 0.975], axis=0)
    own = 1.96 * np.sqrt(variance)
    np.testing.assert_allclose(found.effect.lower, np.minimum(low, estimate - own), atol=0.08)
    np.testing.assert_allclose(found.effect.upper, np.maximum(high, estimate + own), atol=0.08)


@pytest.mark.parametrize(
    ("size", "skill"),
    [
        ({"makers": 300, "cases": 30, "caseload_spread": 1.5}, lambda rng: rng.normal(0.7, 0.3, 300)),
        ({"makers": 50, "cases": 500}, lambda rng: np.r_[[0.2] * 5, [1] * 45] + rng.normal(0, 0.02, 50)),
    ],
    ids=["small caseloads", "no bell curve"],
)
def test_the_intervals_hold_the_simulated_truth_also_for_exceptional_makers(size, skill):
    world = World(prevalence=0.3, auc=0.8, **size)
    # 95%, less two standard errors for the 300 makers of the outer tenths.
    assert coverage(world, 30, lambda rng: {"skill": skill(rng)}).min() >= 0.925


def test_everyone_is_described_and_one_case_says_nothing():
    world = World(prevalence=0.3, auc=0.85)
    frame = simulate(world, caseloads=[1, *[3000] * 19], skill=np.linspace(0.1, 1.3, 20)).cases
    table = run(frame, "ranking").table("ranking")
    assert len(table) == 20
    assert "verdict" not in table
    assert table.loc[0, ["reliability", "rank_lower", "rank_upper"]].tolist() == [0, 1, 20]
    assert table.loc[0, ["lead", "lead_lower", "lead_upper"]].isna().all()
    assert table.loc[19, "rank_upper"] <= 5
    assert table.loc[1, "rank_lower"] >= 15

    missing = frame["outcome"].astype("Int8").mask(np.arange(len(frame)) % 10 == 0)
    wider = run(frame.assign(outcome=missing), "ranking").table("ranking")
    assert (wider["lead_lower"] < table["lead_lower"])[1:].all()
    assert (wider["lead_upper"] > table["lead_upper"])[1:].all()


@pytest.mark.parametrize(("makers", "affected", "reason"), [(3, False, "Too few"), (10, True, "only bounds")])
def test_it_says_why_it_cannot_rank(makers, affected, reason):
    result = run(simulate(World(makers=makers)).cases, "ranking", outcome_affected=affected)
    assert reason in section(result, "ranking").reason
