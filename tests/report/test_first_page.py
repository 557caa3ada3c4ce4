"""A reader who stops at the first page is not misled, and the main report is short."""

import datetime
import html
import io
import re

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import auditkit
from auditkit.report.pages import Pages
from auditkit.simulation import TrialWorld, World, simulate, simulate_trial
from tests.conftest import ROLES

TRIAL = {"treatment": "shown", "decision": "decision", "outcome": "outcome", "covariates": "x*"}


def plain(markup):
    return " ".join(html.unescape(re.sub(r"</?(b|bdi|a|span)\b[^>]*>|(<[^>]+>)", _space, markup)).split())


def _space(tag):
    return " " if tag[2] else ""


def page_of(result, paper=False):
    return re.sub(r"(?s)<(style|script).*?</\1>", "", Pages(result.results).report(paper))


def first_page(result):
    return plain(re.search(r'(?s)<header id="summary".*?</header>', page_of(result))[0])


@pytest.fixture(scope="module")
def readings():
    """Simulated: 24 makers, of whom D-24 flags everything, and two of whom read each case."""
    world = World(prevalence=0.3, auc=0.88, regions=2, minority=0.3, score_levels=7)
    cases = simulate(world, 1, caseloads=[200] * 24, skill=[0] * 2 + [1] * 22).cases
    cases = cases.astype({"maker": str}).sort_values(["outcome", "score"], ignore_index=True)
    cases["case"], cases["age"] = cases.index // 2, cases.index // 2 % 50
    cases["outcome"] = cases.groupby("case")["outcome"].transform("first")
    cases["date"] = pd.Timestamp("2025-02-01") + pd.to_timedelta(cases["case"] * 7 % 300, "D")
    cases.loc[cases["maker"] == "D-24", "decision"] = 1
    return cases


@pytest.fixture(scope="module")
def settings():
    roles = {"case": "case", "date": "date", "group": "region", "protected": "community"}
    return ROLES | roles | {"where": "age >= 10", "audit_date": "2026-01-31"}


@pytest.fixture(scope="module")
def audited(readings, settings):
    return auditkit.audit(readings, **settings)


def test_it_gives_the_dates_the_filter_and_the_cases_as_distinct_from_the_rows(audited, readings):
    page, kept = first_page(audited), readings.query("age >= 10")
    first, last = (end.date() for end in (kept["date"].min(), kept["date"].max()))
    assert f"made 3,840 decisions on 1,920 cases from {first} to {last}." in page
    assert "960 of the 4,800 rows read (20.0%): outside the filter “age >= 10”." in page
    assert "Audited on 2026-01-31" in page


def test_the_audit_is_dated_today_and_says_when_its_records_are_not(readings):
    before = datetime.date.today()
    page = first_page(auditkit.audit(readings, maker="maker", decision="decision"))
    assert any(f"Audited on {day}" in page for day in (before, datetime.date.today()))
    assert "at dates that were not given" in page and "of 4,800 that were read, all were used" in page


def test_events_that_several_makers_saw_are_also_counted_once(audited, readings):
    events = readings.query("age >= 10 and outcome == 1")
    said = f"{len(events):,} had the event. The latter are {events['case'].nunique():,} different cases"
    assert said in first_page(audited)


def test_pathways_reach_it_only_when_asked_for(audited, readings, settings):
    assert "pathways" in audited.tables and "readers" not in first_page(audited)
    asked = auditkit.audit(readings, **settings, analysis="pathways", criterion="matched_workload")
    assert "How many readers does a case need? Two readers" in first_page(asked)


def test_it_does_not_clear_everyone_while_it_names_someone(readings):
    cases = readings.query("maker > 'D-02'")
    page = first_page(auditkit.audit(cases, **ROLES, analysis="standards", criterion="matched_workload"))
    assert "No verdict gives grounds to review" in page and "Far from colleagues: D-24." in page
    assert "That calls for a look at their cases" in page


def test_it_names_the_groups_in_which_the_machine_is_better(readings):
    cases = readings.assign(ward=np.where(readings["maker"] <= "D-02", "North", "South"))
    settings = {"group": "ward", "analysis": "groups", "label": "ward=North:the north wing"}
    page = first_page(auditkit.audit(cases, **ROLES, **settings, criterion="matched_workload"))
    assert "the machine is better in 1 (ward: the north wing) and" in page


def test_it_names_those_with_a_verdict_and_those_who_escape_one(audited):
    beaten = audited.makers.query("verdict == 'machine_better'")["maker"].tolist()
    assert beaten and f"Machine better: {', '.join(beaten)}." in first_page(audited)
    assert audited.makers.set_index("maker").loc["D-24", "verdict"] == "insufficient"
    assert "1 (D-24) flagged none or all" in first_page(audited)


def test_rows_that_only_seem_to_be_one_case_are_not_called_cases(readings):
    page = first_page(
        auditkit.audit(readings, maker="maker", decision="decision", cluster="case", analysis="peers")
    )
    assert "made 4,800 decisions, at" in page and "fall into 2,400 sets with the same case" in page


def test_among_a_few_colleagues_the_extremes_are_named_though_neither_has_an_alarm():
    rates = np.repeat([0.02, 0.1, 0.15, 0.2, 0.4], 500)
    cases = pd.DataFrame(
        {"maker": np.repeat(list("ABCDE"), 500), "decision": np.arange(2500) % 100 < 100 * rates - 0.5}
    )
    assert "from 2.0% (A) to 40.0% (E)" in first_page(
        auditkit.audit(cases, maker="maker", decision="decision")
    )


def test_a_tiny_category_does_not_hide_a_clear_gap_between_large_ones():
    cells = {"Many": (2000, 1200), "More": (3000, 1350), "Few": (6, 5), "Fewer": (8, 2)}
    rows = [(name, at < flags) for name, (n, flags) in cells.items() for at in range(n)]
    page = first_page(
        auditkit.audit(pd.DataFrame(rows, columns=["race", "d"]), decision="d", protected="race")
    )
    assert "could be chance" in page and "60.0% of Many were flagged, against 45.0% of More" in page


def test_many_with_a_finding_are_counted_and_none_is_singled_out():
    cases = simulate(World(makers=90, cases=200, prevalence=0.3, auc=0.9, skill=0), 0).cases
    page = first_page(auditkit.audit(cases, **ROLES, analysis="verdicts", criterion="matched_workload"))
    assert "Machine better: 90 decision makers, who are named in the list" in page and "D-" not in page


def test_an_edition_that_hides_names_hides_them_and_the_filter(readings, settings, tmp_path):
    (tmp_path / "key").write_text("a secret of sixteen bytes or more")
    for hidden in ({"edition": "public"}, {"pseudonym_key": tmp_path / "key"}):
        page = first_page(auditkit.audit(readings, **settings, **hidden, analysis="standards"))
        assert "D-" not in page and "age >=" not in page
        assert ("“10 or fewer” can mean none" in page) == ("edition" in hidden)
        assert "(20" in page and "outside the condition that was set" in page
        assert ("Machine better: M-" in page) == ("pseudonym_key" in hidden)


@pytest.fixture(scope="module")
def unequal_trial():
    """In both arms, community B gets the strict decision far more often at equal risk."""
    cases = simulate_trial(TrialWorld(cases=2500, levels=2, uptake=0), 0).cases
    harsher = (cases["community"] == "B") & (np.random.default_rng(0).random(len(cases)) < 0.4)
    cases = cases.assign(decision=cases["decision"].where(~harsher, 1))
    cases["outcome"] = cases["outcome"].where(~harsher | (cases.index % 3 == 0), 0)
    return auditkit.audit(cases, **TRIAL, protected="community", recommendation="recommendation")


def test_a_trial_tells_of_a_gap_that_the_tool_left_and_of_the_machine_alone(unequal_trial):
    page = first_page(unequal_trial)
    assert "fairer? Not clearly" in page and "By community, decisions were stricter for B than for A" in page
    assert re.search(r"machine alone have done\? [^?]* Needless flags would change by", page)
    assert not re.search(
        r"(given|after|by|of) decision \d|Decision \d\b(?!\S)", plain(page_of(unequal_trial))
    )


def test_every_assumption_comes_with_what_follows_if_it_fails(unequal_trial, audited):
    for result in (unequal_trial, audited):
        rests = {f.rests_on for found in result.results.answers().values() for _, f in found} - {""}
        assert len(rests) > 1 and all(re.search(r"\. If ", words) for words in rests)
    (_, fairer), *_ = unequal_trial.results.answers()["Did it make decisions fairer?"]
    for needed in ("random assignment", "spillover", "only through", "never causing", "covariates miss"):
        assert needed in fairer.rests_on


def test_evidence_against_an_assumption_is_told_and_no_question_vanishes():
    cases = simulate_trial(TrialWorld(cases=3000, levels=2), 0).cases
    # A strict decision now brings the event on, which the strata rule out.
    cases["outcome"] = (np.random.default_rng(0).random(len(cases)) < 0.1 + 0.6 * cases["decision"]) * 1
    page = first_page(auditkit.audit(cases, **TRIAL, protected="community"))
    for question in ("Did it make decisions fairer?", "Who should see it?"):
        assert re.search(re.escape(question) + r" Not answered\. [^?]*strict", page)


def test_an_answer_that_holds_of_one_outcome_says_which():
    def run(context, options):
        found = [auditkit.Finding("It is odd.", question="Odd?")] * (context.outcome == "second")
        return [auditkit.Section("Oddity", findings=found)]

    cases = simulate_trial(TrialWorld(cases=300), 0).cases.eval("second = outcome")
    odd = auditkit.Estimator(name="odd", description="", run=run)
    settings = TRIAL | {"outcome": ["outcome", "second"], "estimator": ["odd", "itt"]}
    result = auditkit.audit(cases, **settings, plugins=[odd])
    assert "Odd? second It is odd." in first_page(result)
    titles = re.findall(r"<h2 id=[^>]*>(.*)</h2>", page_of(result))
    assert titles[:2] == ["The trial: outcome", "The trial: second"]


def test_a_long_summary_says_so_and_breaks_no_name(pango):
    from weasyprint import CSS, HTML

    names = [f"reader{number}" for number in range(10, 70)]

    def run(context, options):
        values = {name: auditkit.label([name]) for name in names}
        own = auditkit.Finding(
            f"{context.outcome}: {', '.join(f'{{{n}}}' for n in names)}. " * 6, values, question="Who?"
        )
        return [auditkit.Section("Names", findings=[own, auditkit.Finding("So of all.", question="Who?")])]

    cases = simulate_trial(TrialWorld(cases=300), 0).cases.eval("second = outcome")
    settings = TRIAL | {"outcome": ["outcome", "second"], "estimator": "names"}
    result = auditkit.audit(
        cases, **settings, plugins=[auditkit.Estimator(name="names", description="", run=run)]
    )
    summary = re.search(r'(?s)<header id="summary".*?</header>', page_of(result, paper=True))[0]
    assert "may go on overleaf" in summary and summary.index("second:") < summary.index("So of all.")
    pdf = HTML(string=summary).write_pdf(stylesheets=[CSS(string=Pages(result.results).style)])
    printed = " ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages)
    assert re.findall(r"reader\d*", printed) == names * 12


def test_no_chapter_is_empty(audited, unequal_trial):
    for page in (page_of(result, paper) for result in (audited, unequal_trial) for paper in (False, True)):
        assert not re.search(r'</h2>\s*(<h2|<p class="note onward|<p id="annex)|</h3>\s*<h', page)


def test_the_main_report_has_at_most_six_pages_and_the_summary_one(audited, pango):
    from weasyprint import CSS, HTML

    pages = Pages(audited.results)
    # What follows the annex's heading cannot move it, and would take most of the time.
    main = re.sub(r'(?s)(id="annex".*?</p>).*</main>', r"\1</main>", pages.report(paper=True))
    main = main.replace('<nav aria-label="Contents">', '<nav id="contents">')
    sheets = HTML(string=main).render(stylesheets=[CSS(string=pages.style)]).pages
    place = {anchor: number for number, sheet in enumerate(sheets) for anchor in sheet.anchors}
    assert place["contents"] == 1 and place["sign-off"] < place["annex"] <= 6


def test_with_many_outcomes_the_main_report_keeps_the_first_and_whoever_has_a_finding(readings):
    cases = readings.assign(
        noise=readings.index % 3 == 0, second=readings["outcome"], third=readings["outcome"]
    )
    roles = ROLES | {"outcome": ["outcome", "noise", "second", "third"], "cluster": "none"}
    result = auditkit.audit(cases, **roles, analysis="verdicts", criterion="matched_workload")
    for paper in (False, True):
        main, annex = page_of(result, paper).split('<p id="annex"')
        assert re.findall(r"<h2 id=[^>]*>Findings: (\w+)", main) == ["outcome", "second", "third"]
        assert main.count("<figure") == 2 and annex.count("<figure") == 6 and "mainly the first" in main
        assert main.partition("</nav>")[2].count(">D-01<") == 3


def test_an_audit_without_groups_has_no_chapter_on_them(readings):
    result = auditkit.audit(readings, **ROLES, analysis="jensen", criterion="matched_workload")
    assert "not pooled into one point" in page_of(result) and ">Groups<" not in page_of(result)


def test_pages_show_whole_people_and_counts_that_agree_with_their_shares(audited):
    assert (audited.makers["gain"] % 1 > 0).any()
    pages, checked = Pages(audited.results), 0
    for maker, events in audited.makers.set_index("maker")["positives"].items():
        said = plain(re.sub(r"(?s)<(style|script|svg).*?</\1>", "", pages.dossier("maker", maker)))
        assert not re.search(r"\d\.\d+ (cases|flags|more events)|(caught|about|\d flagged) \d+\.\d+ ", said)
        if found := re.search(
            r"caught (?:about )?(\d+) events? and the machine \D*(\d+), so\D+?(−?\d+)", said
        ):
            own, machines, gain = (int(n.replace("−", "-")) for n in found.groups())
            assert machines - own == gain
        if found := re.search(r"miss (\d+) more events than the machine, which is ([\d.]+)%", said):
            assert float(found[2]) == pytest.approx(100 * int(found[1]) / events, abs=0.051)
            checked += 1
    assert checked > 5


def test_a_table_marks_a_count_that_tied_scores_left_uneven(audited):
    caught = audited.table("machines_by_category")["machine_caught"]
    uneven = caught[caught % 1 > 0.01]
    assert len(uneven) and all(f">about {n:,.0f}</td>" in page_of(audited) for n in uneven)


def test_a_dossier_explains_a_verdict_whose_interval_reaches_zero():
    # The machine alone catches 27 to 42 of one maker's events after another, and the maker alone 20.
    rows = []
    for more in range(7, 23):
        cells = {(1, 0, 1): 20 + more, (1, 0, 0): 80 - more, (0, 1, 1): 20, (0, 1, 0): 80, (0, 0, 0): 99}
        rows += [(f"M{more}", *cell) for cell, n in cells.items() for _ in range(n)]
    cases = pd.DataFrame(rows, columns=["maker", "score", "decision", "outcome"])
    result = auditkit.audit(cases, **ROLES, analysis="verdicts", criterion="matched_workload")
    pages, seen = Pages(result.results), set()
    for maker, verdict in result.makers.set_index("maker")["verdict"].items():
        said = plain(pages.dossier("maker", maker))
        puzzling = verdict == "machine_better" and bool(re.search(r"gain is \d+ \((0|−\d+) to", said))
        assert ("The range in brackets reaches 0 all the same" in said) == puzzling
        seen.add(puzzling)
    assert seen == {False, True}


def test_a_gap_says_which_side_is_higher(audited):
    (table,) = (table for _, table in audited.results.tables() if table.name == "fairness_gap_summary")
    rates = audited.table("fairness").query("policy == 'humans'").set_index("category")["flag_rate"]
    assert table.columns["higher"].shown and table.columns["higher"].text_at(0) == rates.idxmax()


def test_every_impact_ratio_exists_and_none_passes_one(readings):
    cases = readings.astype({"community": str})
    cases.loc[cases.query("decision == 1").index[::200], "community"] = "Tiny"
    result = auditkit.audit(cases, **ROLES, protected="community", analysis="fairness")
    rows = result.table("fairness").query("policy == 'humans'").set_index("category")
    assert rows["flag_rate"]["Tiny"] == 1 and rows["impact_ratio"]["Tiny"] == 1
    others = rows.drop("Tiny")
    assert others["impact_ratio"].tolist() == pytest.approx(others["flag_rate"] / others["flag_rate"].max())
    assert rows.filter(like="impact_ratio").filter(regex="ratio(_lower|_upper)?$").max(axis=None) == 1


def test_no_number_has_an_exponent():
    cases = simulate(
        World(makers=60, cases=150, prevalence=0.3, auc=0.85, skill=0.6, skill_spread=0.4), 0
    ).cases
    cases["income"] = 4000.5 * cases["maker"].cat.codes.astype(int) % 19000
    settings = {"regress": "income", "analysis": "regressions", "criterion": "matched_workload"}
    page = plain(page_of(auditkit.audit(cases, **ROLES, **settings)))
    assert re.search(r"income \(\+\d{4}\)", page) and not re.search(r"\de[-+−]\d\d\b", page)


def test_the_first_page_of_the_dane_county_trial(shared):
    roles = {
        "outcome": "nca",
        "covariates": "x_*",
        "recommendation": "recommendation",
        "protected": ["sex", "race"],
    }
    chosen = ["principal_fairness", "systems"]
    page = first_page(
        auditkit.audit(shared / "data/dane.csv", **TRIAL | roles, estimator=chosen, analysis="oversight")
    )
    assert "stricter for male than for female" in page and "With it the gap is clear at 4 of 4 levels" in page
    assert "alone have done? Worse than unaided" in page
