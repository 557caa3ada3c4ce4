"""Tries to get a maker back out of a public folder, as a reader who knows who works where."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit import Analysis, Behind, Finding, Section, Table, count, label, rate
from auditkit.results.formatting import Formatter
from tests.conftest import QUICK, ROLES

PUBLIC = ROLES | {"edition": "public", "criterion": "matched_workload", "pdf": False}


def simulated(seed, makers=48, each=120):
    """Four regions of equal size, and a community that has nothing to do with them."""
    rng = np.random.default_rng(seed)
    maker = np.repeat(np.arange(makers), each)
    score = rng.random(len(maker))
    return pd.DataFrame(
        {
            "maker": maker,
            "decision": score + rng.normal(0, 0.3, len(maker)) > rng.uniform(0.5, 0.8, makers)[maker],
            "outcome": rng.random(len(maker)) < score**2,
            "score": score,
            "region": np.array(list("NESW"), dtype=object)[maker % 4],
            "community": rng.choice(["A", "B"], len(maker)).astype(object),
        }
    )


def said(audit):
    findings = (finding for section in audit.results.sections for finding in section.findings)
    return " ".join(Formatter(rounded=True).sentence(f.text, f.values) for f in findings)


def published_sets(audit, rows):
    """A column for the total, and one for each set of rows of which any table gives a number."""
    sets = [np.ones(len(rows), bool)]
    for name in {"groups", "fairness", "fairness_groups"} & set(audit.tables):
        table = audit.table(name)
        given = table[table.select_dtypes("number").notna().any(axis=1)]
        for _, row in (
            given.filter(["grouping", "group", "attribute", "category"]).drop_duplicates().iterrows()
        ):
            keys = [
                (row[a], row[b]) for a, b in (("grouping", "group"), ("attribute", "category")) if a in row
            ]
            sets.append(np.logical_and.reduce([rows[column] == level for column, level in keys]))
    return np.column_stack(sets).astype(float)


def best_recovery(audit, rows):
    """The largest share that one maker has of any sum or difference of the published sets.

    Each figure that is used brings its rounding. That is up to ten cases, and counts here as only one.
    """
    sets = published_sets(audit, rows)
    basis = np.linalg.qr(np.vstack([sets, np.eye(sets.shape[1])]))[0]
    return max(np.linalg.norm(basis[own], 2) ** 2 for own in rows.groupby("maker").indices.values())


def locum(rows, own, rng):
    rows.loc[own, "region"] = rng.choice(["Isle 1", "Isle 2", "Isle 3"], own.sum())
    return {"group": "region"}


def two_groupings(rows, own, rng):
    rows["trust"] = rows["region"].map({"N": "X", "E": "X", "S": "Y", "W": "Y"})
    rows.loc[own, "trust"] = rows.loc[own, "trust"].map({"X": "Y", "Y": "X"})
    return {"group": ["region", "trust"]}


def region_and_one_more(rows, own, rng):
    other = rows.loc[own, "region"].map({"N": "E", "E": "S", "S": "W", "W": "N"}).iloc[0]
    rows["language"] = np.where(own | (rows["region"] == other), "Welsh", "English")
    return {"group": "region", "protected": "language"}


def dominated_category(rows, own, rng):
    rows.loc[own | (rng.random(len(rows)) < 0.002), "community"] = "C"
    return {"protected": "community"}


def dominated_inside_a_region(rows, own, rng):
    elsewhere = rows["region"] != rows.loc[own, "region"].iloc[0]
    rows.loc[own | (rng.random(len(rows)) < np.where(elsewhere, 0.3, 0.005)), "community"] = "C"
    return {"group": "region", "protected": "community"}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "plant", [locum, two_groupings, region_and_one_more, dominated_category, dominated_inside_a_region]
)
def test_no_sum_or_difference_of_published_figures_is_one_makers(plant, seed):
    rows, rng = simulated(seed), np.random.default_rng(seed)
    roles = plant(rows, rows["maker"] == rng.integers(48), rng)
    analyses = [name for name, role in (("groups", "group"), ("fairness", "protected")) if role in roles]
    outside = auditkit.audit(rows, **PUBLIC, **roles, analysis=analyses)
    if seed == 0:
        inside = auditkit.audit(rows, **PUBLIC | {"edition": "internal"}, **roles, analysis=analyses)
        assert best_recovery(inside, rows) > 0.85
    assert best_recovery(outside, rows) < 0.7
    assert published_sets(outside, rows).shape[1] > 1


@pytest.mark.parametrize("seed", range(3))
def test_nor_is_one_where_caseloads_are_uneven_and_groups_overlap(seed):
    rows, rng = simulated(seed, makers=60), np.random.default_rng(seed)

    def some(power):
        return rng.random(len(rows)) < (rng.random(60) ** power)[rows["maker"]]

    rows["trust"] = np.where(some(60), "Z", np.where(rows["maker"] % 4 < 2, "X", "Y"))
    rows["community"] = rows["community"].mask(some(20), "C")
    rows = rows[some(1)].reset_index(drop=True)
    roles = {"group": ["region", "trust"], "protected": "community", "analysis": ["groups", "fairness"]}
    audit = auditkit.audit(rows, **PUBLIC, **roles)
    assert best_recovery(audit, rows) < 0.7 and published_sets(audit, rows).shape[1] > 4


def test_nothing_is_withheld_where_nobody_stands_out():
    rows = simulated(0).assign(shift=lambda t: np.where(t["maker"] < 24, "day", "night"))
    roles = {"group": ["region", "shift"], "protected": "community", "analysis": ["groups", "fairness"]}
    audit = auditkit.audit(rows, **PUBLIC, **roles)
    assert audit.table("groups")["n"].notna().sum() == 6
    assert audit.table("fairness_groups")["flag_rate"].notna().sum() == 6 * 2 * 2


def test_a_category_whose_events_are_one_makers_has_no_figures():
    rows = simulated(0)
    chosen = (rows["maker"] == 0) | (~rows["outcome"] & (rows.index % 10 == 0))
    rows.loc[chosen, "community"] = "C"
    table = auditkit.audit(rows, **PUBLIC, protected="community", analysis="fairness").table("fairness")
    assert table[table["category"] == "C"].select_dtypes("number").isna().all().all()
    assert table["tpr"].notna().any()


def test_an_attribute_of_a_few_makers_is_a_group_under_any_role():
    rows = simulated(0).assign(sex=lambda t: np.select([t["maker"] < 5, t["maker"] < 20], ["X", "F"], "M"))
    table = auditkit.audit(rows, **PUBLIC, protected="sex", analysis="fairness").table("fairness")
    assert set(table.dropna(subset="n")["category"]) == {"M"}


def test_the_rows_that_a_filter_left_out_are_not_one_makers_caseload():
    audit = auditkit.audit(simulated(0), **PUBLIC, analysis="verdicts", where="maker != 7")
    assert audit.table("rows")[["rows", "share"]].isna().all().all() and "left out" not in said(audit)


@pytest.mark.parametrize("seed", range(3))
def test_no_step_of_a_curve_is_a_small_count(seed):
    rows = simulated(seed, makers=30, each=45)
    totals = (~rows["outcome"]).sum(), rows["outcome"].sum()
    results = auditkit.audit(rows, **PUBLIC, analysis="jensen").results
    curves = {
        figure.name: layer
        for section in results.sections
        for figure in section.figures
        for layer in figure.panels[0].layers
        if layer.mark == "line" and len(layer.x) > 2
    }
    assert set(curves) == {"roc", "jensen"}
    for curve in curves.values():
        assert (np.diff(curve.x) * totals[0] > 10).all() and (np.diff(curve.y) * totals[1] > 10).all()


def test_small_regions_are_said_to_be_withheld_and_rounded_counts_read_as_rounded(tmp_path):
    rows = simulated(0)
    rows.loc[rows["maker"] < 4, "region"] = "Isles"
    audit = auditkit.audit(rows, **PUBLIC, group="region", analysis="groups")
    assert "2 groups are withheld (region: E; region: Isles)" in said(audit)
    folder = audit.write(tmp_path / "out")
    page = re.sub(r"<[^>]+>", "", (folder / "index.html").read_text("utf-8"))
    assert "30–50 decision makers, who decided on about 5,760 cases" in page
    # Three regions of 11 makers would each be shown as 20, which is more than the 40 in all.
    assert re.findall(r"\b([NSW])\s*(11–30)\s*about 1,320", page) == [(name, "11–30") for name in "NSW"]
    assert pd.read_csv(folder / "tables/groups.csv")["public_edition"].str.contains("rounded").all()


def test_no_declaration_is_saved(tmp_path):
    audit = auditkit.audit(simulated(0), **PUBLIC, group="region", protected="community")
    saved = (audit.write(tmp_path / "out") / "results.json").read_text("utf-8")
    assert not re.search(r'"(behind|total|internal)":|"support":\s*\d', saved)
    assert json.loads(saved)["sections"] and "dossier" not in saved.replace("dossier_pdfs", "").replace(
        "in_dossiers", ""
    )


def test_a_plugin_is_redacted_by_its_declarations_and_not_by_its_words():
    def run(context, options):
        cases = context.cases
        first = Behind(cases, makers=np.arange(len(cases.maker)) < 2)
        region = cases.groups["region"]
        columns = {"name": label(region.names), "n": count(np.bincount(region.codes))}
        findings = [
            Finding("Each dossier was read.", behind=Behind(cases), internal="See the list."),
            Finding("The first two flagged {share}.", {"share": rate(0.37)}, support=240, behind=first),
        ]
        return [Section("S", findings=findings, tables=[Table("mine", "T", columns)])]

    rows, mine = simulated(0), Analysis(name="mine", description="Mine.", run=run)
    rows.loc[rows["maker"] < 4, "region"] = "Isles"
    audit = auditkit.audit(rows, **PUBLIC, group="region", analysis="mine", plugins=[mine])
    assert "Each dossier was read. Some results here are withheld" in said(audit)
    assert audit.table("mine").dropna(subset="n")["name"].tolist() == ["N", "S", "W"]


def test_a_trials_subgroup_that_is_a_region_and_one_more_maker_has_no_estimate():
    rows, rng = simulated(0), np.random.default_rng(0)
    roles = region_and_one_more(rows, rows["maker"] == 5, rng) | {"edition": "public", "treatment": "shown"}
    roles |= {name: ROLES[name] for name in ("maker", "decision", "outcome", "outcome_affected")}
    estimates = auditkit.audit(rows.assign(shown=rng.random(len(rows)) < 0.5), **roles).table("estimates")
    given = estimates.dropna(subset="estimate").query("estimator != 'optimal_decision'")
    assert set(given["subgroup"]) == {"all", *(f"region: {name}" for name in "NESW")}


@pytest.mark.parametrize("change", ["one maker joins", "one maker has most cases"])
def test_a_comparison_of_audits_gives_no_figure_of_one_maker(change, cli, tmp_path):
    rows = simulated(0)
    if change == "one maker joins":
        audits = rows[rows["maker"] > 0], rows
    else:
        audits = rows, simulated(1, each=100).assign(maker=lambda t: t["maker"].where(t.index % 5 == 0, 0))
    folders = [auditkit.audit(a, **ROLES, **QUICK).write(tmp_path / str(n)) for n, a in enumerate(audits)]
    assert cli("compare", *folders, "--out", tmp_path / "out", "--no-pdf", "--edition", "public")[0] == 0
    table = pd.read_csv(tmp_path / "out/tables/periods.csv")
    assert table[["n", "flags", "auc"]].notna().to_numpy().tolist() == [[True] * 3, [False] * 3]


def test_the_limits_of_an_axis_give_no_rate_back():
    results = auditkit.audit(simulated(0), **PUBLIC, analysis="policies").results
    (figure,) = (f for section in results.sections for f in section.figures if f.name == "policies")
    (panel,) = figure.panels
    assert all(limit == round(limit, 2) for axis in (panel.x, panel.y) for limit in axis.limits)
    assert [layer.mark for layer in panel.layers].count("line") == 2


def test_a_trials_decision_that_one_maker_uses_is_not_described():
    rows = simulated(0, makers=24).assign(shown=lambda rows: rows.index % 2)
    rows["decision"] = rows["decision"].astype(int)
    roles = {"maker": "maker", "decision": "decision", "outcome": "outcome", "treatment": "shown"}
    settings = roles | {"estimator": "decisions", "edition": "public"}
    assert len(auditkit.audit(rows, **settings).table("trial_decisions")) == 2
    rows.loc[:79, "decision"] = 2
    with pytest.raises(auditkit.InputError, match="merge a decision that few makers use"):
        auditkit.audit(rows, **settings)


def test_a_table_whose_every_sentence_is_withheld_is_not_shown():
    def run(context, options):
        columns = {"model": label(["logit"]), "why": auditkit.text(["It separates the makers."])}
        one = Behind(context.cases, rows=context.cases.maker.codes == 0)
        tables = [
            Table(name, "T", columns, behind=b) for name, b in (("one", one), ("all", Behind(context.cases)))
        ]
        return [Section("S", tables=tables)]

    notes = Analysis(name="notes", description="D.", run=run)
    audit = auditkit.audit(simulated(0), **ROLES, edition="public", analysis="notes", plugins=[notes])
    shown = {table.name: table.shown for _, table in audit.results.tables()}
    assert shown["all"] and not shown["one"]


@pytest.mark.parametrize("own", [True, False])
def test_the_flags_among_unknown_outcomes_are_not_one_makers(own):
    rows = simulated(0).astype({"outcome": float})
    rows.loc[rows["maker"] == 0 if own else rows.index % 20 == 0, "outcome"] = np.nan
    audit = auditkit.audit(rows, **ROLES, edition="public", analysis="unseen")
    assert audit.table("unseen")["unknown_flagged"].isna().item() == own


def test_the_makers_behind_each_level_are_counted_once():
    maker = auditkit.Labels.of(["a", "a", "b", "b", "c"])
    assert auditkit.makers_behind(np.array([0, 0, 0, 2, 2]), 4, maker).tolist() == [2, 0, 2, 0]
