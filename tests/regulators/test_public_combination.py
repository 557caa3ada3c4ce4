"""A reader who has the combined public edition and each institution's own must learn nothing of a maker."""

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.combining.remainders import MEASURES, publishable_levels
from auditkit.results.disclosure import FEWEST_MAKERS
from auditkit.results.published_sets import PublishedSets
from tests.conftest import QUICK, ROLES
from tests.regulators.conftest import SETTINGS, folders_of, saved
from tests.worlds.institutions import population

LEAN = SETTINGS | {"analysis": ["groups", "selection_rates"], "regress": None, "set": {}}


def test_it_names_no_maker_and_rounds_what_it_keeps(handed_in, people, tmp_path):
    found = auditkit.combine(handed_in, out=(out := tmp_path / "public"), edition="public", pdf=False)
    text = "".join(path.read_text(encoding="utf-8") for path in out.rglob("*.*"))
    assert not any(maker in text for maker in people["maker"].unique()) and "../" not in text
    assert not {"makers", "regressions", "indicators"} & set(found.tables)
    assert (
        found.table("institutions")["cases"].tolist()
        == (np.rint(people.groupby("site").size() / 20) * 20).tolist()
    )
    assert found.table("fairness")["flag_rate"].notna().all() and found.table("groups")["n"].notna().all()


def test_what_an_institution_withholds_cannot_be_had_by_subtraction(tmp_path):
    cases = population([12, 12, 12, 5, 2], cases=200)
    # Category C is everywhere, but in the first institution it is all one maker's.
    third = cases.index % 4 == 0
    cases.loc[third & ((cases["site"] > 0) | (cases["maker"] == "D-01")), "community"] = "C"
    cases.loc[(cases["maker"] == "D-13") & ~third, "community"] = "Dr Okafor's list"
    folders = folders_of((part for _, part in cases.groupby("site")), tmp_path, **LEAN)
    found = auditkit.combine(folders, edition="public")
    listed = found.table("institutions")
    # The total less the others' own editions would have been the two makers of the last.
    assert listed["status"].tolist() == ["pooled"] * 4 + ["too_small"]
    assert abs(found.table("totals")["n"][0] - (cases["site"] < 4).sum()) <= 10
    assert listed["cases"][3:].isna().all() and listed["cases"][:3].isna().sum() == 1
    rates = found.table("selection_rates")
    assert rates["n"][rates["category"] == "C"].isna().all() and "C" in set(rates["category"])
    assert not rates["category"].str.contains("Okafor").any()
    assert found.table("groups").set_index("group")["n"].isna()["region 1"]


def levels_shown(parts, small=()):
    """Each part is its institution, column, level, cases and whether the institution publishes it."""
    sets = pd.DataFrame(parts, columns=["institution", "grouping", "group", "n", "publishable"])
    totals = pd.DataFrame({"institution": np.array(small, int), "n": 100})

    def passes(rows, level, levels):
        sums = [rows[name].to_numpy() for name in MEASURES]
        return PublishedSets(rows["institution"].to_numpy(), *sums).decide(level, levels, FEWEST_MAKERS)

    sets, totals = (each.assign(flags=0, events=0) for each in (sets, totals))
    return {level for _, level in publishable_levels(sets.assign(unlisted=False), totals, passes)}


LARGE = [(0, "region", level, 900, 1) for level in "XYZ"]
THREE = [(n, "region", "X", 100, 0) for n in (1, 2, 3)]
TWO_EACH = [(n, "ward", level, 100, 0) for n in (1, 2, 3) for level in "PQ"]
SUBTRACTIONS = {
    "three small ones hide one another": (LARGE + THREE, (1, 2, 3), "XYZ"),
    "a fourth is what the levels leave": ([*LARGE, *THREE, (4, "region", "Y", 100, 0)], (1, 2, 3, 4), "Z"),
    "a fourth did not record the column": (LARGE + THREE, (1, 2, 3, 4), "YZ"),
    "two of the three publish their totals": (LARGE + THREE, (3,), "YZ"),
    "parts that no total gives": (TWO_EACH, (), "PQ"),
    "a second column that differs in one institution": (
        TWO_EACH
        + [(n, "team", t, 100 + d * (n == 1), 0) for n in (1, 2, 3) for t, d in (("R", 40), ("S", -40))],
        (),
        "PQ",
    ),
}


@pytest.mark.parametrize("name", SUBTRACTIONS)
def test_no_total_or_other_column_opens_a_withheld_part(name):
    parts, small, shown = SUBTRACTIONS[name]
    assert levels_shown(parts, small) == set(shown)


def test_the_saved_sets_allow_for_other_columns_and_hold_no_case(people):
    number = people["maker"].str[2:].astype(int)
    cases = people.assign(ward=number <= 18, team=number <= 19, postcode=people.index // 2)
    roles = {"group": ["ward", "team"], "protected": "postcode", "assume": "independent-rows"}
    results = auditkit.audit(cases, **ROLES, **QUICK, **roles).results
    sets = pd.concat(table.to_frame() for _, table in results.tables() if table.name == "set_caseloads")
    # A team less a ward would be one maker.
    assert sets.groupby("grouping")["publishable"].sum().to_dict() == {"ward": 2, "team": 0}


def test_an_analysis_that_one_small_institution_left_out_is_withheld(tmp_path):
    cases = population([12, 2, 2, 2, 2], cases=120, caseload_spread=0)
    parts = [part for _, part in cases.groupby("site")]
    settings = ROLES | QUICK | {"analysis": "standards", "assume": "independent-rows"}
    folders = folders_of(parts[:4], tmp_path, **settings)
    folders.append(saved(parts[4], tmp_path / "other", **settings | QUICK))
    found = auditkit.combine(folders, out=tmp_path / "public", edition="public", pdf=False)
    assert auditkit.verify(tmp_path / "public", tmp_path).status == "verified"
    assert (found.table("institutions")["status"] == "pooled").all()
    assert any("Only some institutions" in (section.reason or "") for section in found.results.sections)
    assert "totals" in found.tables and "indicators_overall" not in found.tables
