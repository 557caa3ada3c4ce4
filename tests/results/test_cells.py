"""A cell inside a published set may hold a few cases read many times, or mostly one maker's."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import Cases, Kind, Labels
from auditkit.results.cells import CrossTables
from auditkit.testing.partitions import in_partitions
from tests.conftest import QUICK, ROLES
from tests.regulators.conftest import folders_of
from tests.results.test_disclosure import said, simulated

READ = ROLES | QUICK | {"case": "case", "protected": "community", "analysis": ["fairness", "standards"]}


def readings(seed=0, cases=600):
    """Twenty makers read each case. Half of each community have the event."""
    rng, case = np.random.default_rng(seed), np.repeat(np.arange(cases), 20)
    outcome = case % 2
    return pd.DataFrame(
        {
            "case": case,
            "maker": [f"M{n}" for n in np.arange(len(case)) % 20],
            "community": np.array(list("ABC"), object)[case // 2 % 3],
            "outcome": outcome,
            "score": (rng.normal(size=cases)[case] + outcome).round(3),
            "decision": (rng.random(len(case)) < 0.3 + 0.3 * outcome) * 1,
        }
    )


def catching(rows, cases):
    """In community C, the only events that are flagged are those of so many cases, by everyone."""
    events = (rows["community"] == "C") & (rows["outcome"] == 1)
    return rows.assign(decision=rows["decision"].mask(events, (rows["case"] < 6 * cases) * 1))


def by_category(audit, policy="humans"):
    return audit.table("fairness").query("policy == @policy").set_index("category")


def counts_in(audit):
    sections = audit.results.sections
    columns = [
        column for section in sections for table in section.tables for column in table.columns.values()
    ]
    columns += [value for section in sections for each in section.findings for value in each.values.values()]
    return {count for column in columns if column.kind is Kind.COUNT for count in column.values.tolist()}


@pytest.mark.parametrize("partitions", [0, 3])
def test_the_tables_are_those_of_a_plain_count(partitions):
    rng = np.random.default_rng(0)
    maker, case = np.sort(rng.choice(4, 900, p=[0.55, 0.25, 0.1, 0.1])), rng.integers(150, size=900)
    rows = pd.DataFrame({"maker": maker, "case": case, "set": case % 3, "flag": rng.random(900) < 0.3})
    rows["outcome"] = rng.choice([-1, 0, 1], 150, p=[0.1, 0.7, 0.2])[case].astype(np.int8)
    flag, outcomes = rows["flag"].to_numpy(), {"y": rows["outcome"].to_numpy()}
    labels = {"maker": Labels.of(maker), "case": Labels.of(case), "groups": {"set": Labels.of(rows["set"])}}
    cases = Cases(
        row=np.arange(900), decision=flag * 1, decision_levels=(), flag=flag, outcomes=outcomes, **labels
    )
    cases = in_partitions(cases, partitions) if partitions else cases
    found = CrossTables.to_save(cases, cases.groups["set"])
    for place in product(range(3), range(3), range(4)):
        own = rows[(rows["set"] == place[0]) & ((place[1] == 2) | (rows["flag"] == place[1]))]
        own = own[(place[2] == 3) | (own["outcome"] + 1 == place[2])]
        shares = own["maker"].value_counts(normalize=True)
        assert (found.rows[place], found.subjects[place]) == (len(own), min(own["case"].nunique(), 11))
        assert found.dominated[place] == (shares[:1].sum() >= 0.7 or shares[:2].sum() >= 0.85)
    assert 0 < found.few_cases.sum() < 36 and 0 < found.dominated.sum() < 36


@pytest.mark.parametrize(("cases", "published"), [(10, False), (11, True)])
def test_the_flagged_events_of_a_few_cases_are_a_small_count(cases, published):
    rows = by_category(auditkit.audit(catching(readings(), cases), **READ, edition="public"))
    # The flags less the false alarms would give it back.
    assert rows.loc["C", ["tp", "fp", "tpr", "fpr", "precision"]].notna().tolist() == [published] * 5
    assert rows["n"].notna().all() and rows.loc[["A", "B"], "tp"].notna().sum() == 1 + published


def test_so_are_the_events_of_a_few_cases_that_a_machine_flags():
    rows = readings()
    rows["score"] -= 9 * ((rows["community"] == "C") & (rows["outcome"] == 1) & (rows["case"] > 30))
    audit = auditkit.audit(rows, **READ, edition="public")
    # The total less the others would give it back, so one more goes.
    shown = by_category(audit, "machine")["tp"].notna()
    assert not shown["C"] and shown.sum() == 1
    assert by_category(audit)["tp"].notna().all()


def test_a_few_cases_that_everyone_missed_are_withheld_from_the_totals():
    rows = readings()
    rows["decision"] = rows["decision"].mask(rows["outcome"] == 1, (rows["case"] > 6) * 1)
    inside, outside = (counts_in(auditkit.audit(rows, **READ, edition=e)) for e in ("internal", "public"))
    assert 6000 - 60 in inside and not {60, 6000 - 60} & outside and 12_000 in outside


def test_no_step_of_a_curve_is_a_few_cases():
    results = auditkit.audit(readings(), **ROLES, **QUICK, case="case", edition="public").results
    (figure,) = (each for section in results.sections for each in section.figures if each.name == "roc")
    (curve,) = (layer for layer in figure.panels[0].layers if layer.mark == "line" and len(layer) > 2)
    assert (np.diff([curve.x, curve.y]) * 300 > 10).all()


@pytest.mark.parametrize("own", [True, False])
def test_unknown_outcomes_are_not_counted_where_they_are_one_makers(own):
    rows = simulated(0).astype({"outcome": float})
    rows.loc[rows["maker"] == 0 if own else rows.index % 48 == 0, "outcome"] = np.nan
    roles = {"group": "region", "protected": "community", "criterion": "matched_workload"}
    audit = auditkit.audit(rows, **ROLES, **roles, edition="public")
    assert ("about 120 have no recorded outcome" in said(audit)) == (not own)
    assert audit.table("unseen")[["unknown", "share", "unknown_flagged"]].isna().all(axis=None) == own
    assert audit.table("groups").set_index("group")["unknown"].isna()["N"] == own
    assert by_category(audit)["unknown"].isna().all() == own
    # Nor can they be had as the cases less those with a known outcome.
    assert (5760 - 120 in counts_in(audit)) == (not own) and 5760 in counts_in(audit)


@pytest.mark.parametrize(("cases", "published"), [(10, False), (11, True)])
def test_a_comparison_counts_distinct_cases(cases, published, cli, tmp_path):
    later = readings(1, 100)
    later["decision"] = later["decision"].mask(later["outcome"] == 1, (later["case"] < 2 * cases) * 1)
    later["decision"] *= later["outcome"]
    folders = folders_of([readings(0, 100), later], tmp_path, **ROLES, **QUICK, case="case")
    assert cli("compare", *folders, "--out", tmp_path / "out", "--no-pdf", "--edition", "public")[0] == 0
    assert pd.read_csv(tmp_path / "out/tables/periods.csv")["flags"].notna().tolist() == [True, published]


def combined(parts, folder, **settings):
    return auditkit.combine(folders_of(parts, folder, **READ | settings), edition="public")


def test_a_combination_counts_distinct_cases(tmp_path):
    parts = [catching(readings(seed, 300), 3) for seed in range(3)]
    for part in parts:
        # Few has six cases in all, and Cover goes to hide them. The 30 of Some pass only together.
        last = [part["case"] >= first for first in (298, 290, 280)]
        part["community"] = np.select(last, ["Few", "Cover", "Some"], part["community"])
    rows = by_category(combined(parts, tmp_path))
    assert rows["n"].notna()[["C", "Few", "Cover", "Some"]].tolist() == [True, False, False, True]
    assert pd.isna(rows["tp"]["C"]) and rows["tp"][["A", "B"]].notna().sum() <= 1


@pytest.mark.parametrize("tiny", [1, 3])
def test_institutions_of_a_few_cases_read_many_times_are_too_small(tiny, tmp_path):
    parts = [readings(seed, 300 if seed < 2 else 4) for seed in range(2 + tiny)]
    parts[2:] = [part.assign(score=part["score"] + 3 * part["outcome"]) for part in parts[2:]]
    listed = combined(parts, tmp_path, protected=None, analysis="standards").table("institutions")
    assert listed["status"].tolist() == ["pooled"] * 2 + ["too_small"] * tiny


@pytest.mark.parametrize("makers", [1, 3])
def test_a_combination_does_not_count_one_makers_unknown_outcomes(makers, tmp_path):
    parts = [simulated(seed, makers=12).astype({"outcome": float}) for seed in range(3)]
    for part in parts[:makers]:
        part.loc[part["maker"] == 0, "outcome"] = np.nan
    totals = combined(parts, tmp_path, case=None).table("totals")
    assert totals[["unknown", "fp", "tn"]].notna().iloc[0].tolist() == [makers == 3] * 3
    assert totals["n"][0] == 4320


def one_makers_false_alarms():
    """Everyone catches events in community C, but only one maker raises false alarms there."""
    rows = readings(cases=1200).assign(case=np.arange(24_000))
    quiet = (rows["community"] == "C") & (rows["outcome"] == 0)
    return rows.assign(decision=rows["decision"].mask(quiet, (rows["maker"] == "M0") * 1))


@pytest.mark.parametrize("combine", [False, True])
def test_the_total_less_the_other_categories_does_not_give_a_cell_back(combine, tmp_path):
    rows = one_makers_false_alarms()
    if combine:
        other = readings(1, 1200).assign(case=np.arange(24_000))
        # Its largest cell of false alarms is in another category than the first institution's.
        largest = rows.query("outcome == 0").groupby("community")["decision"].sum().idxmax()
        other.loc[(other["community"] == largest) & (other.index % 3 == 0), "decision"] = 0
        found = by_category(combined([rows, other], tmp_path))
        assert found.loc[[largest, "C"], ["tp", "fp"]].isna().all(axis=None)
    else:
        found = by_category(auditkit.audit(rows, **READ, edition="public"))
        for cell in ("tp", "fp", "tpr", "fpr"):
            assert found[cell].isna()["C"] and found[cell].isna().sum() == 2
    assert found[["n", "flags"]].notna().all(axis=None)


def test_a_cell_is_not_the_total_less_all_else():
    rows = simulated(0).astype({"outcome": float})
    hidden = (rows["maker"] == 0) & (rows["decision"] == 1)
    rows.loc[hidden | (rows.index % 5 == 0) & (rows["decision"] == 0), "outcome"] = np.nan
    settings = ROLES | QUICK | {"analysis": "standards"}
    inside, outside = (auditkit.audit(rows, **settings, edition=each) for each in ("internal", "public"))
    rest = inside.table("indicators_overall")["of"] == len(rows) - hidden.sum()
    assert rest.any() and outside.table("indicators_overall")["of"][rest].isna().all()


def test_a_count_that_equals_a_secret_one_elsewhere_is_published():
    """A reader who knows that a region has 12 makers would read the secret off the blank."""
    rows = simulated(0).astype({"outcome": float})
    makers = rows.groupby("region")["maker"].nunique()
    rows.loc[rows.index[rows["maker"] == 0][: makers["N"]], "outcome"] = np.nan
    settings = ROLES | QUICK | {"group": "region", "analysis": "groups", "edition": "public"}
    groups = auditkit.audit(rows, **settings).table("groups").set_index("group")
    assert groups["makers"].notna().all() and pd.isna(groups["unknown"]["N"])


def test_the_total_less_the_other_levels_of_a_combination_is_not_a_few_cases(tmp_path):
    parts = [readings(seed, 300) for seed in range(3)]
    for part in parts:
        part["community"] = part["community"].mask(part["case"] < 2, "Few")
    shown = by_category(combined(parts, tmp_path))["n"].notna()
    assert not shown["Few"] and shown.sum() == 2
    # The institution's own edition withholds a second level too, and its saved sums must say so.
    saved = auditkit.open_audit(min(tmp_path.iterdir())).results.tables()
    assert [t.to_frame()["publishable"].sum() for _, t in saved if t.name == "set_caseloads"] == [2]
