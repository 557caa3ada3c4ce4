from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.simulation import World, simulate
from tests.plugins.analyses import auditing

WORLD = World(makers=80, cases=300, caseload_spread=1, prevalence=0.25, auc=0.78, skill=0.8, skill_spread=0.4)


def run(cases, **settings):
    return auditkit.audit(cases, **auditing.ROLES, outcome_affected=False, analysis="agreement", **settings)


def sections(result):
    return [section for section in result.results.sections if section.component == "agreement"]


def figures(result):
    return {figure.name: figure for section in sections(result) for figure in section.figures}


def words(result):
    return " ".join(finding.text for section in sections(result) for finding in section.findings)


@pytest.fixture(scope="module")
def cases():
    return simulate(WORLD, 3).cases


@pytest.fixture(scope="module")
def result(cases):
    return run(cases, criterion="all")


def test_every_count_can_be_recounted_from_criteria_csv(result):
    said = (
        result.table("criteria")
        .astype({"verdict": str})
        .pivot(index="maker", columns="criterion", values="verdict")
    )
    pairs = result.table("agreement")
    assert len(pairs) == 13 * 12 / 2
    for row in pairs.itertuples():
        first, other = said[row.criterion], said[row.other]
        common = (first != "insufficient") & (other != "insufficient")
        one, two = first == "machine_better", other == "machine_better"
        assert (row.judged_by_both, row.same_verdict) == (common.sum(), (first == other)[common].sum())
        assert row.agreement == pytest.approx((first == other)[common].mean())
        assert row.machine_better_both == (one & two).sum()
        assert row.machine_better_only_criterion == (one & ~two).sum()
        assert row.machine_better_only_other == (~one & two).sum()

    summary = sections(result)[0].tables[0].to_frame()
    names = [name.rstrip("*") for name in summary["criterion"]]
    wins = (said[names] == "machine_better").astype(int)
    assert names[0] == "matched_workload" and summary["machine_better"].tolist() == wins.sum().tolist()
    assert summary["shared"].tolist() == (wins.T @ wins).iloc[0].tolist()
    assert "Not a valid test" in summary["controls"][names.index("bootstrap_reverse")]
    cells = figures(result)["agreement"].panels[0].layers[0]
    assert [int(n) for n in cells.text] == (wins.T @ wins).to_numpy()[
        cells.y.astype(int), cells.x.astype(int)
    ].tolist()


def test_each_ellipse_panel_shows_the_case_that_it_names(result, cases):
    curve = auditkit.RocCurve.from_scores(cases["score"].to_numpy(), cases["outcome"].to_numpy())
    seen = []
    for panel in figures(result)["ellipse"].panels:
        layers = {layer.label: layer for layer in panel.layers}
        oval, corner = layers["Confidence ellipse"], layers["Corner P"]
        assert [corner.x[0], corner.y[0]] == pytest.approx([oval.x.min(), oval.y.max()])
        seen.append((corner.y[0] < curve.tpr_at(corner.x[0]), (oval.y < curve.tpr_at(oval.x)).all()))
        if ends := layers.get("Ends of the better segment"):
            assert list(ends.text) == ["B", "A"] and [ends.y[0], ends.x[1]] == pytest.approx(
                [corner.y[0], corner.x[0]]
            )
    assert seen == [(True, True), (False, True), (False, False)]


def test_the_posterior_panels_show_the_probability_in_their_headings(result):
    met, missed = figures(result)["posterior"].panels
    for panel in (met, missed):
        beaten, rest = (len(layer.x) for layer in panel.layers[1:3])
        probability = float(panel.title.split()[-1].rstrip("%")) / 100
        assert (probability >= 0.95) == (panel is met)
        assert beaten / (beaten + rest) == pytest.approx(
            probability, abs=4 * np.sqrt(probability * (1 - probability) / 300)
        )


def test_the_examples_name_nobody_and_are_not_published(result):
    for name in ("ellipse", "posterior"):
        figure = figures(result)[name]
        assert figure.support is None and "D-" not in repr(figure)


def test_the_public_edition_still_says_what_each_criterion_controls(cases):
    public = run(cases, edition="public")
    assert not figures(public) and sections(public)[0].tables[0].to_frame()["controls"].notna().all()


def test_the_order_of_rows_changes_no_picture(result, cases):
    shuffled = figures(run(cases.sample(frac=1, random_state=0), criterion="all"))
    for name, figure in figures(result).items():
        for panel, other in zip(figure.panels, shuffled[name].panels, strict=True):
            assert all(np.array_equal(a.y, b.y) for a, b in zip(panel.layers, other.layers, strict=True))


def test_one_maker_is_judged_with_a_stated_caution():
    result = run(simulate(World(makers=1, cases=400, prevalence=0.3, skill=0)).cases)
    assert "only one" in words(result) and len(figures(result)["ellipse"].panels) == 1


def test_a_perfect_classifier_leaves_one_criterion_and_says_why(cases):
    result = run(cases.assign(score=cases["outcome"] + cases["score"] / 2))
    assert "no other criterion" in words(result) and not figures(result)
    assert "perfect classifier" in result.table("criteria_skipped")["reason"][0]


def test_with_nobody_to_judge_there_is_nothing_to_draw():
    cases = pd.DataFrame(
        {"maker": list("aabb"), "decision": [0, 1] * 2, "outcome": [0, 0, 1, 1], "score": [1, 3, 2, 4]}
    )
    result = run(cases)
    assert not figures(result) and (result.table("agreement")["judged_by_both"] == 0).all()


def test_a_segments_thresholds_are_in_the_users_units():
    frame = simulate(World(makers=6, cases=1000, prevalence=0.3, auc=0.85, skill=0.3)).cases
    higher, lower = (
        auditing.run(
            frame.assign(score=sign * frame["score"]), "agreement", criterion="ellipse", score_direction=way
        ).table("segments")
        for sign, way in ((1, "higher"), (-1, "lower"))
    )
    assert len(higher) == 6 and (higher["threshold_at_a"] < higher["threshold_at_b"]).all()
    assert (lower["threshold_at_a"] == -higher["threshold_at_a"]).all()
    assert (higher["flags"][0], lower["flags"][0]) == ("at or above", "at or below")


def test_three_criteria_and_any_third_partys_run_unless_more_are_asked_for(cases, result):
    def ran(**settings):
        return list(dict.fromkeys(run(cases.head(900), **settings).table("criteria")["criterion"]))

    theirs = replace(auditkit.Registry().get(auditkit.Criterion, "bayes"), name="theirs")
    assert ran(plugins=[theirs]) == ["matched_workload", "bayes", "ellipse", "theirs"]
    assert ran(set={"t1": {"level": 0.9}})[3:] == ["t1"]
    assert ran(criterion=["all", "t2"])[0] == "t2"
    assert set(ran(preset="paper", min_cases=1)) == set(result.table("criteria")["criterion"])
