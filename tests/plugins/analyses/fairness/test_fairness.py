import numpy as np
import pandas as pd
import pytest

from auditkit import InputError
from auditkit.simulation import World, simulate
from tests.plugins.analyses.auditing import run, said

WORLD = World(
    makers=20, cases=600, prevalence=0.3, auc=0.8, skill=0.7, skill_spread=0.3, minority=0.3, regions=3
)


@pytest.fixture(scope="module")
def cases():
    frame = simulate(WORLD.model_copy(update={"bias": 0.4})).cases
    return frame.assign(sex=np.random.default_rng(0).choice(["F", "M", None], len(frame), p=[0.5, 0.4, 0.1]))


@pytest.fixture(scope="module")
def result(cases):
    return run(cases, "fairness", protected=["community", "sex"], group="region")


def by_hand(frame, flag, keys):
    sums = pd.DataFrame({"n": 1, "flags": flag, "events": frame["outcome"], "tp": flag * frame["outcome"]})
    t = sums.groupby([frame[key].astype(str).fillna("unknown") for key in keys]).sum()
    shares = {"flag_rate": t["flags"] / t.n, "tpr": t.tp / t.events, "precision": t.tp / t["flags"]}
    return pd.DataFrame({"n": t.n, "fpr": (t["flags"] - t.tp) / (t.n - t.events), **shares})


@pytest.mark.parametrize("policy", ["humans", "machine"])
@pytest.mark.parametrize(
    ("table", "attribute", "keys"),
    [
        ("fairness", "sex", []),
        ("fairness_groups", "sex", ["region"]),
        ("fairness_makers", "community", ["maker"]),
    ],
)
def test_rates_equal_a_count_by_hand(cases, result, policy, table, attribute, keys):
    own = cases.groupby("maker")
    machine = own["score"].rank(ascending=False) <= own["decision"].transform("sum")
    expected = by_hand(
        cases, (cases["decision"] if policy == "humans" else machine).astype(int), [*keys, attribute]
    )
    rows = result.table(table).query("policy == @policy and attribute == @attribute")
    assert rows[expected.columns].to_numpy() == pytest.approx(expected.to_numpy())


def test_gaps_are_from_the_largest_category_and_ratios_from_the_most_flagged(result):
    rows = result.table("fairness").query("policy == 'humans' and attribute == 'community'")
    a, b = rows.itertuples()
    assert (b.reference, a.fpr_gap, b.fpr_gap) == ("A", 0, pytest.approx(b.fpr - a.fpr))
    assert (a.impact_ratio, b.impact_ratio) == pytest.approx((a.flag_rate / b.flag_rate, 1))
    assert b.impact_ratio_unflagged == pytest.approx((1 - b.flag_rate) / (1 - a.flag_rate))
    assert a.impact_ratio_lower < a.impact_ratio < a.impact_ratio_upper < 0.8


def test_an_intersection_has_one_unknown_row(cases, result):
    rows = result.table("fairness").query("policy == 'humans' and attribute == 'community × sex'")
    assert rows["category"].tolist() == ["A, F", "A, M", "B, F", "B, M", "unknown"]
    assert rows["n"].iloc[-1] == cases["sex"].isna().sum()


def test_a_planted_bias_shows_in_the_humans_only_and_shrinks_after_handover(result):
    gaps = result.table("fairness_gaps").query("measure == 'fpr'").set_index(["attribute", "policy"])
    assert (
        gaps.loc[("community", "humans"), "higher"] == "B"
        and gaps.loc[("community", "humans"), "gap_lower"] > 0
    )
    assert gaps.loc[[("community", "machine"), ("sex", "humans")], "gap_lower"].max() < 0
    assert gaps.loc[("community", "handover"), "gap"] < gaps.loc[("community", "humans_held_out"), "gap"]
    assert said(result, "fairness").startswith("By community")


def test_the_widest_of_many_chance_gaps_is_no_finding():
    frame = simulate(WORLD).cases
    result = run(
        frame.assign(town=np.random.default_rng(0).integers(40, size=len(frame))),
        "fairness",
        protected="town",
    )
    towns = result.table("fairness").query("policy == 'humans'")
    assert towns["tpr_lower"].max() > towns["tpr_upper"].min(), "two towns' own intervals do not even overlap"
    assert said(result, "fairness").startswith("No clear gap")


def test_a_maker_with_too_few_cases_in_a_category_gets_no_rows(cases):
    frame = cases[(cases["maker"] != "D-01") | (cases["community"] == "A") | (cases.index % 20 == 0)]
    makers = set(run(frame, "fairness", protected="community").table("fairness_makers")["maker"])
    assert len(makers) == 19 and "D-01" not in makers


def test_unseen_outcomes_give_bounds_and_exact_flag_rates(cases, result):
    hidden = run(cases, "fairness", protected="community", outcome_affected=True)
    bounds, truth = hidden.table("fairness"), result.table("fairness").iloc[:4]
    assert bounds["flag_rate"].tolist() == truth["flag_rate"].tolist()
    for name in ("tpr", "fpr", "precision"):
        assert bounds[name].isna().all()
        assert ((bounds[f"{name}_min"] <= truth[name]) & (truth[name] <= bounds[f"{name}_max"])).all()
    assert "Nothing can be said of fairness after a handover" in said(hidden, "fairness")


def test_a_category_with_no_events_has_no_tpr(cases):
    frame = cases.assign(outcome=cases["outcome"].where(cases["community"] == "A", 0))
    rows = run(frame, "fairness", protected="community").table("fairness").query("category == 'B'")
    assert rows[["tpr", "tpr_lower", "tpr_gap"]].isna().all(axis=None)


def test_one_category_and_too_many_say_so(cases):
    frame = cases.assign(same="x", postcode=cases.index % 500)
    words = said(run(frame, "fairness", protected=["same", "postcode"]), "fairness")
    assert "No protected attribute has two" in words and "postcode has too many different values" in words


def test_the_reference_can_be_chosen(cases):
    def choose(reference):
        return run(cases, "fairness", protected="community", set={"fairness": {"reference": reference}})

    assert choose({"community": "B"}).table("fairness")["fpr_gap"][0] < 0
    for wrong, message in (({"community": "C"}, "is never 'C'"), ({"sex": "F"}, "not protected")):
        with pytest.raises(InputError, match=message):
            choose(wrong)


def test_compas_counts_each_defendant_once(shared):
    frame = pd.read_csv(shared / "data" / "compas.csv")
    rows = [
        run(frame, "fairness", **roles).table("fairness").query("policy == 'humans'").set_index("category")
        for roles in (
            {"case": "case", "protected": ["race", "sex"]},
            {"cluster": "none", "protected": "race"},
        )
    ]
    expected = by_hand(frame, frame["decision"], ["race"])
    assert rows[0].loc[expected.index, "flag_rate"].tolist() == pytest.approx(expected["flag_rate"].tolist())
    assert {"Black, Female", "White, Male"} < set(rows[0].index)
    clustered, naive = (r.loc["Black", "fpr_upper"] - r.loc["Black", "fpr_lower"] for r in rows)
    assert clustered > 2.5 * naive
