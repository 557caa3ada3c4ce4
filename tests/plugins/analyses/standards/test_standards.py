from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest, false_discovery_control

import auditkit
from auditkit import InputError
from auditkit.report.pages import Pages
from auditkit.results.formatting import Formatter
from auditkit.simulation import TrialWorld, simulate_trial
from auditkit_plugins.analyses.standards.indicators import _quantiles_of_others, against_standards, measure

ROLES = {"maker": "maker", "decision": "decision", "outcome": "outcome", "analysis": "standards"}
DEFINED = {
    "flag_rate": lambda d, y: d,
    "sensitivity": lambda d, y: d[y],
    "specificity": lambda d, y: ~d[~y],
    "ppv": lambda d, y: y[d],
    "npv": lambda d, y: ~y[~d],
    "detection_rate": lambda d, y: d & y,
}


@pytest.fixture(scope="module")
def readings():
    """R00 recalls nobody, and R01 91%."""
    rng, n = np.random.default_rng(0), 14 * 300
    maker, event = np.arange(n) % 14, rng.random(n) < 0.2
    flag = rng.random(n) < np.select([maker == 0, maker == 1, event], [0, 0.91, 0.8], 0.15)
    columns = {"maker": [f"R{m:02}" for m in maker], "decision": flag, "outcome": event}
    columns |= {"score": event + rng.normal(size=n), "site": np.where(maker < 7, "East", "West")}
    return pd.DataFrame(columns | {"quarter": np.where(np.arange(n) < n / 2, "2026Q1", "2026Q2")})


def run(frame, **settings):
    return auditkit.audit(frame, **ROLES | {"outcome_affected": False} | settings)


def first_page(result):
    answers = (finding for found in result.results.answers().values() for _, finding in found)
    return " ".join(
        Formatter(result.results.public).sentence(finding.text, finding.values) for finding in answers
    )


def test_indicators_and_statuses_match_a_plain_computation(readings):
    standards = {"flag_rate": [0.1, 0.3], "sensitivity": [0.7, None]}
    result = run(readings, set={"standards": standards}, group="site", period="quarter")
    table, tests = result.results.frame("indicators").set_index(["maker", "indicator"]), {}
    for (maker, own), (name, pick) in product(readings.groupby("maker"), DEFINED.items()):
        hits, row = pick(own["decision"].to_numpy(), own["outcome"].to_numpy()), table.loc[maker, name]
        if not len(hits):
            assert np.isnan(row["estimate"])
            continue
        lower, upper = binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        assert row[["estimate", "estimate_lower", "estimate_upper"]].tolist() == pytest.approx(
            [hits.mean(), lower, upper], abs=1e-5
        )
        if name in standards:
            low, high = standards[name][0], standards[name][1] or 1
            p = min(
                binomtest(hits.sum(), len(hits), *side).pvalue for side in ((low, "less"), (high, "greater"))
            )
            tests[maker, name] = min(2 * p, 1), low <= lower and upper <= high + 1e-12
        else:
            assert pd.isna(row["status"])
    q = false_discovery_control([p for p, _ in tests.values()])
    expected = [
        "outside" if q <= 0.05 else "met" if met else "unclear"
        for q, (_, met) in zip(q, tests.values(), strict=True)
    ]
    assert table.loc[list(tests), "status"].tolist() == expected
    assert set(expected) == {"outside", "met", "unclear"}
    for name, key in (
        ("indicators_by_group", "site"),
        ("indicators_by_period", "quarter"),
        ("maker_indicators_by_period", ["maker", "quarter"]),
    ):
        caught = readings[readings["outcome"]].groupby(key)["decision"].mean()
        assert result.results.frame(name)["sensitivity"].tolist() == pytest.approx(caught.tolist())


@pytest.mark.parametrize("machine", [{}, {"score": "score", "criterion": "matched_workload"}])
def test_recalling_nobody_or_nearly_everybody_draws_a_remark(readings, machine):
    result = run(readings, **machine)
    assert "2 decision makers flagged far more or far less often" in first_page(result)
    assert "R00 flagged 0 of 300" in first_page(result)
    assert "R01 flagged" in first_page(result)
    pages = Pages(result.results)
    assert ["Far from colleagues" in pages.dossier("maker", m) for m in ("R00", "R01", "R02")] == [
        True,
        True,
        False,
    ]


def test_bounds_are_the_extremes_over_every_filling():
    flag = np.array([1, 1, 1, 1, 0, 0, 0, 0, 0], bool)
    outcome = np.array([1, 0, -1, -1, 1, 0, 0, -1, -1], np.int8)
    for name, share in measure(flag, outcome).shares.items():
        values = []
        for filling in product([0, 1], repeat=4):
            filled = outcome.copy()
            filled[outcome < 0] = filling
            values.append(DEFINED[name](flag, filled == 1).mean())
        assert [share.estimate.least[0], share.estimate.most[0]] == pytest.approx([min(values), max(values)])


def test_copies_of_a_cluster_are_no_fresh_evidence():
    flag, everyone = np.arange(100) < 27, np.ones(1, bool)
    found = [
        against_standards(
            measure(flag.repeat(8), None, cluster=cluster).shares, {"flag_rate": (None, 0.2)}, everyone
        )
        for cluster in (None, np.arange(100).repeat(8))
    ]
    assert [each["flag_rate"].outside[0] for each in found] == [True, False]


def test_quantiles_leave_out_ones_own_value():
    values = np.random.default_rng(0).integers(6, size=9) / 6
    among = np.arange(9) % 4 > 0
    for quantile in (0.25, 0.5, 0.75):
        plain = [np.quantile(values[among & (np.arange(9) != own)], quantile) for own in range(9)]
        assert _quantiles_of_others(values, among, [quantile])[0] == pytest.approx(plain)


def test_it_asks_whether_a_flag_changes_the_outcome(readings):
    with pytest.raises(InputError, match="--outcome-affected yes or no"):
        auditkit.audit(readings, **ROLES)


def test_a_trial_that_does_not_say_gets_bounds():
    trial = simulate_trial(TrialWorld(cases=600), seed=1).cases
    table = auditkit.audit(trial, **ROLES, treatment="shown", estimator="itt").results.frame("indicators")
    assert set(table.dropna(subset="estimate")["indicator"]) == {"flag_rate", "npv"}


@pytest.mark.parametrize(
    ("change", "message", "assumed"),
    [
        (lambda f: f.assign(outcome=f["outcome"] & f["decision"]), "among the flagged", "complete-outcomes"),
        (lambda f: f.assign(outcome=f["outcome"] & (f.index < 3400)), "falls from", "complete-outcomes"),
        (lambda f: f.assign(decision=~f["decision"]), "clearly less often", "right-decisions"),
    ],
)
def test_the_checks_on_outcomes_need_no_machine(readings, change, message, assumed):
    frame = change(readings).assign(
        date=pd.Timestamp("2026-01-01") + pd.to_timedelta(readings.index // 20, "D")
    )
    with pytest.raises(InputError, match=message):
        run(frame, date="date")
    assert f"set aside the checks for {assumed.replace('-', ' ')}" in first_page(
        run(frame, date="date", assume=assumed)
    )


@pytest.mark.parametrize("limits", [[5, 12], [0.3, 0.1], [None, None]])
def test_a_standard_that_is_no_range_of_shares_is_refused(readings, limits):
    with pytest.raises(InputError, match="shares from 0 to 1"):
        run(readings, set={"standards": {"flag_rate": limits}})


def test_with_no_outcome_only_the_flag_rate_has_a_standard(readings):
    table = run(
        readings, outcome=(), outcome_affected=None, set={"standards": {"flag_rate": [0.1, 0.4]}}
    ).results.frame("indicators")
    assert table.query("status == 'outside'")["maker"].tolist() == ["R00", "R01"]
    with pytest.raises(InputError, match="ppv needs to know what happened"):
        run(readings, outcome=(), outcome_affected=None, set={"standards": {"ppv": [0.1, None]}})


def test_the_public_edition_has_no_makers_figure(readings):
    result = run(readings, edition="public", set={"standards": {"flag_rate": [0.1, 0.4]}})
    assert "10 or fewer are outside a standard" in first_page(result)
    assert "R00" not in Pages(result.results).report()
    assert "colleagues" not in result.results.frame("indicators_overall")


def test_the_reader_who_recalls_91_percent_of_real_mammograms(shared):
    result = run(shared / "data/viper.csv", cluster="caseID")
    assert "flagged 216 of 238 (90.8%)" in first_page(result)
