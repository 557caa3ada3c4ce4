"""Combining the audits of a population's parts must give what auditing it whole gives."""

import re
from contextlib import nullcontext
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.combining.spellings import Spellings
from auditkit.stats import adjust_pvalues
from auditkit.stats.funnel import UnitFunnel
from auditkit.testing.partitions import OneProcess
from tests.conftest import QUICK, ROLES
from tests.regulators.conftest import NAMES, SETTINGS, folders_of, saved, without_pages
from tests.worlds.institutions import flag_counts, population
from tests.worlds.overall import readers

TESTS = ["p_machine", "p_human", "q_machine", "q_human"]
GAIN = ["gain", "gain_lower", "gain_upper"]


@pytest.fixture(scope="module")
def whole(people):
    return auditkit.audit(people, **SETTINGS)


@pytest.fixture(scope="module")
def combined(handed_in, tmp_path_factory):
    out = tmp_path_factory.mktemp("combined") / "national"
    return auditkit.combine(handed_in, out=out, pdf=False), out


def assert_same(ours, theirs, keys, columns=None):
    ours = ours.assign(maker=ours["maker"].str.rpartition("/")[2]) if "maker" in keys else ours
    columns = columns or [name for name in theirs if name not in keys]
    pd.testing.assert_frame_equal(
        *(frame.set_index(keys).sort_index()[columns] for frame in (ours, theirs)),
        check_dtype=False,
        rtol=1e-9,
    )


def test_the_makers_and_totals_are_those_of_the_whole(combined, whole, people, handed_in):
    ours = combined[0].makers
    rates = [f"{rate}{end}" for rate in ("tpr", "fpr") for end in ("", "_lower", "_upper")]
    assert_same(ours, whole.makers, ["maker"], ["verdict", "n", "flags", "tp", "fp", *GAIN, *TESTS, *rates])
    local = pd.concat(auditkit.open_audit(folder).makers for folder in handed_in)
    renamed = ours.assign(verdict=ours["local_verdict"], q_machine=ours["local_q_machine"])
    assert_same(renamed, local, ["maker"], ["verdict", "q_machine"])
    assert not np.allclose(ours["q_machine"], ours["local_q_machine"]) and ours["verdict"].nunique() > 2
    assert set(ours["maker"].str.partition("/")[0]) == set(NAMES)
    total, listed = combined[0].table("totals").iloc[0], combined[0].table("institutions")
    assert (total["n"], total["flags"]) == (len(people), people["decision"].sum())
    assert total["gain"] == pytest.approx(whole.makers["gain"].sum())
    by_site = whole.makers.groupby(np.repeat([0, 1, 2], 12))[["n", "gain", "positives"]].sum()
    assert listed["cases"].tolist() == by_site["n"].tolist() and listed["makers"].tolist() == [12] * 3
    assert np.allclose(listed["gain_share"], by_site["gain"] / by_site["positives"])


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        ("groups", ["group"]),
        ("regressions", ["response", "model", "specification", "term"]),
        ("indicators", ["maker", "indicator"]),
        ("indicators_overall", ["indicator"]),
    ],
)
def test_groups_regressions_and_standards_are_those_of_the_whole(combined, whole, table, keys):
    assert_same(combined[0].table(table), whole.table(table), keys)


def test_fairness_is_that_of_the_whole(combined, whole):
    for table, key in (("fairness", "category"), ("fairness_gaps", "measure")):
        theirs = whole.table(table).query("policy in ('humans', 'machine')")
        assert_same(combined[0].table(table), theirs, ["policy", key])
    ours, theirs = (
        [
            f.text
            for s in each.results.sections
            if s.component == "fairness"
            for f in s.findings
            if f.text[:2] == "By"
        ]
        for each in (combined[0], whole)
    )
    assert len(ours) > 1 and all(text.startswith(own) for own, text in zip(ours, theirs, strict=True))
    ours = combined[0].table("selection_rates")
    assert_same(whole.table("selection_rates"), ours, ["category"])


def test_clusters_and_unknown_outcomes_in_some_parts_only(tmp_path):
    cases = population([4, 4], 1, rows_per_patient=3)
    cases["patient"] = np.where(cases["site"] == 0, cases["patient"], -1 - cases.index)
    cases["outcome"] = cases["outcome"].mask((cases["site"] == 1) & (cases.index % 40 == 0))
    settings = ROLES | QUICK | {"cluster": "patient", "analysis": "standards", "assume": "complete-outcomes"}
    ours = auditkit.combine(folders_of((part for _, part in cases.groupby("site")), tmp_path, **settings))
    theirs = auditkit.audit(cases, **settings)
    assert_same(ours.makers, theirs.makers, ["maker"], ["verdict", "gain_min", "gain_max", *GAIN, *TESTS])
    assert_same(ours.table("indicators"), theirs.table("indicators"), ["maker", "indicator"])


def test_shared_ids_add_up_one_makers_comparisons(people, tmp_path):
    cases = people[people["maker"] < "D-05"].assign(half=lambda frame: frame.index % 2)
    folders = folders_of((part for _, part in cases.groupby("half")), tmp_path, **ROLES, **QUICK)
    assert len(auditkit.combine(folders, out=tmp_path / "all", pdf=False).makers) == 8
    assert auditkit.verify(tmp_path / "all", str(tmp_path / "part0*")).status == "differs"
    ours, theirs = (
        auditkit.combine(folders, maker_ids="shared"),
        auditkit.audit(cases, **ROLES, **QUICK, within="half"),
    )
    assert_same(ours.makers, theirs.makers, ["maker"], ["verdict", "n", "tpr", *GAIN, *TESTS])


def test_the_folder_links_verifies_and_compares(combined, handed_in, cli, tmp_path):
    out = combined[1]
    links = re.findall(r'href="(\./[^"]*)"', (out / "index.html").read_text(encoding="utf-8"))
    assert {(out / unquote(link)).resolve() for link in links} == {f / "index.html" for f in handed_in}
    assert auditkit.verify(out, handed_in[0].parent).status == "verified"
    with without_pages():
        assert cli("combine", *handed_in[:2], "--out", tmp_path / "earlier", "--no-pdf")[0] == 0
    status, _, error = cli("compare", tmp_path / "earlier", out, "--out", tmp_path / "change", "--no-pdf")
    assert status == 0, error
    assert cli("combine", *handed_in, "--out", handed_in[0] / "inside")[0] == 2


def test_audits_with_no_machine_combine_and_compare(people, cli, tmp_path):
    roles = {"maker": "maker", "decision": "decision", "outcome": "outcome", "outcome_affected": False}
    settings = roles | {"recommendation": "advice", "assume": "independent-rows", "pdf": False}
    folders = folders_of((part for _, part in people.groupby("site")), tmp_path, **settings)
    ours, theirs = (
        auditkit.combine(folders, out=tmp_path / "all", pdf=False),
        auditkit.audit(people, **settings),
    )
    assert_same(
        ours.table("overrides"), theirs.table("overrides"), ["maker"], ["n", "stricter", "q_discerning"]
    )
    for name in ("override_rate", "override_rate_lower", "wrong_followed_rate"):
        assert ours.table("overrides_overall")[name][0] == pytest.approx(
            theirs.table("overrides_overall")[name][0], abs=1e-5
        )
    local = pd.concat(auditkit.open_audit(folder).table("peers") for folder in folders)
    assert_same(
        ours.table("peers"), local.assign(q=adjust_pvalues(local["p"])), ["maker"], ["p", "q", "ratio_upper"]
    )
    assert np.allclose(ours.table("institutions")["flag_rate"], people.groupby("site")["decision"].mean())
    with without_pages():
        auditkit.combine(folders[:2], out=tmp_path / "some", pdf=False)
    status, _, error = cli(
        "compare", tmp_path / "some", tmp_path / "all", "--out", tmp_path / "change", "--no-pdf"
    )
    assert status == 0, error


def test_each_outcome_is_combined_apart_whatever_order_it_was_given_in(people, tmp_path):
    cases = people[people["site"] < 2].assign(other=lambda frame: frame["outcome"] | (frame.index % 9 == 0))
    settings, outcomes = ROLES | QUICK | {"assume": "independent-rows"}, ["outcome", "other"]
    folders = [
        saved(part, tmp_path / str(n), **settings | {"outcome": outcomes[:: 1 - 2 * n]})
        for n, part in cases.groupby("site")
    ]
    theirs = auditkit.audit(cases, **settings | {"outcome": outcomes}).makers
    assert_same(auditkit.combine(folders).makers, theirs, ["maker", "outcome"], ["tp", *TESTS])


def test_a_partitioned_and_a_pseudonymous_folder_give_the_whole(people, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("auditkit.partitioned.cluster.dask_cluster", lambda _: nullcontext(OneProcess()))
    (key := tmp_path / "key").write_text("a secret of sixteen bytes")
    (protocol := tmp_path / "protocol.toml").write_text("where = 'score > 0.05'")
    settings = ROLES | QUICK | {"protocol": protocol, "assume": "independent-rows", "missing": "score=-1"}
    people[people["site"] == 0].to_parquet(source := tmp_path / "first.parquet")
    found = auditkit.combine(
        [
            saved(source, tmp_path / "parted", **settings, partitioned=True),
            saved(people[people["site"] > 0], tmp_path / "blind", **settings, pseudonym_key=key),
        ]
    )
    listed, theirs = found.table("institutions"), auditkit.audit(people, **settings).makers
    assert (listed["status"] == "pooled").all() and (listed["deviation_count"] == 0).all()
    for name in ("gain", *TESTS):
        np.testing.assert_allclose(np.sort(found.makers[name]), np.sort(theirs[name]))


def test_an_intersection_is_one_however_it_is_ordered_and_spelt():
    counted = [("sex", "F", 9), ("sex", "f", 2), ("race", "WHITE", 1), ("race", "White", 5)]
    spelt = Spellings(counted, ["sex", "race"]).of
    assert spelt("race × sex", "WHITE, f") == spelt("sex × race", "F, White") == ("sex × race", "F, White")
    assert spelt("race × sex", "unknown") == ("sex × race", "unknown")


def test_a_criterion_with_no_p_values_keeps_its_verdicts(people, tmp_path):
    settings = ROLES | QUICK | {"criterion": "ellipse"}
    found = auditkit.combine(
        folders_of((p for _, p in people[people["site"] < 2].groupby("site")), tmp_path, **settings)
    )
    assert (
        found.makers["verdict"].equals(found.makers["local_verdict"])
        and found.makers["verdict"].nunique() > 1
    )


def test_the_funnel_allows_for_the_ordinary_spread_and_finds_an_outlier():
    rng = np.random.default_rng(0)
    alarms = [
        np.mean(
            [
                UnitFunnel.of(*flag_counts(rng, 30, 0.3, outlier=shift), 30)
                .status[chosen]
                .astype(str)
                .tolist()
                .count("alarm_high")
                > 0
                for _ in range(100)
            ]
        )
        for shift, chosen in ((0, slice(None)), (2.4, slice(1)))
    ]
    assert alarms[0] <= 0.05 and alarms[1] >= 0.9


def test_the_overall_answer_is_that_of_the_whole_with_shared_cases(tmp_path):
    drawn = [readers(np.random.default_rng(n), 8, 150, shared=True, spread=0.05) for n in range(3)]
    parts = [
        pd.DataFrame({"decision": d, "outcome": y, "score": s, "maker": 10 * n + m, "case": 1000 * n + c})
        for n, (d, y, s, m, c) in enumerate(drawn)
    ]
    settings = ROLES | {"case": "case", "criterion": "matched_workload", "analysis": "overall", "pdf": False}
    ours = auditkit.combine(folders_of(parts, tmp_path, **settings)).table("overall").iloc[0]
    theirs = auditkit.audit(pd.concat(parts), **settings).table("overall").iloc[0]
    assert ours.gain_share == pytest.approx(theirs.gain_share) and ours.answer == theirs.answer
    widths = [row.gain_share_upper - row.gain_share_lower for row in (ours, theirs)]
    assert widths[0] == pytest.approx(widths[1], rel=0.1)


def test_the_funnel_of_institutions_draws_their_gains(combined):
    (figure,) = (
        f for s in combined[0].results.sections for f in s.figures if f.name == "institutions_gain_share"
    )
    drawn = figure.to_frame().query("mark == 'points'")
    assert sorted(drawn["y"]) == pytest.approx(sorted(combined[0].table("institutions")["gain_share"]))
