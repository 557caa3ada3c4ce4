import numpy as np
import pytest

import auditkit
from auditkit import OperatingPoints
from auditkit.simulation import World, simulate
from auditkit_plugins.analyses.handover.rules import split_by_cell, sweep
from tests.plugins.analyses.auditing import run, said, section

WORLD = World(
    makers=30, cases=400, caseload_spread=0.4, prevalence=0.25, auc=0.82, skill=0.6, skill_spread=0.4
)


@pytest.fixture(scope="module")
def cases():
    return simulate(WORLD).cases


def watched(frame, **settings):
    """The audit, what handover shared, and the frame's held-out rows in the same order."""
    seen = {}

    def look(context, _):
        seen["shared"] = shared = context.shared("handover")
        seen["rows"] = context.cases.row[shared.rows] - context.cases.row.min()
        return []

    onlooker = auditkit.Analysis(name="onlooker", description="Reads it.", run=look, needs=("handover",))
    result = run(frame, ["handover", "onlooker"], plugins=[onlooker], **settings)
    return result, seen["shared"], frame.iloc[seen["rows"]]


def test_it_equals_a_handover_made_by_hand(cases):
    result, shared, held = watched(cases)
    makers = run(cases.drop(held.index), "verdicts").makers.set_index("maker")
    theirs = makers.loc[held["maker"].astype(str)]
    handed = (theirs["verdict"] == "machine_better").to_numpy()
    after = np.where(handed, held["score"].to_numpy() >= theirs["threshold"].to_numpy(), held["decision"])
    assert len(held) == round(0.3 * len(cases)) and 0 < handed.mean() < 1
    assert shared.chance.tolist() == after.tolist()
    row, event = result.table("handover").iloc[0], held["outcome"].to_numpy() == 1
    assert (row.tpr_after, row.fpr_after) == pytest.approx((after[event].mean(), after[~event].mean()))
    assert row.tpr_before == pytest.approx(held["decision"][event].mean())
    assert row.tpr_change_lower > 0


@pytest.mark.parametrize("machine", [{}, {"score": (), "features": "x*", "scorer": "logistic", "folds": 2}])
def test_no_held_out_outcome_reaches_a_score_or_a_verdict(machine):
    frame = simulate(WORLD.model_copy(update={"features": 3})).cases
    first, shared, held = watched(frame, **machine)
    frame.loc[held.index, "outcome"] = 1 - held["outcome"]
    second, again, _ = watched(frame, **machine)
    assert shared.handed.any()
    for name in ("rows", "score", "chance", "handed"):
        assert getattr(shared, name).tolist() == getattr(again, name).tolist()
    assert first.table("handover").tpr_change[0] > 0 > second.table("handover").tpr_change[0]


def test_a_cluster_is_held_out_whole():
    frame = simulate(WORLD.model_copy(update={"rows_per_patient": 3})).cases
    _, _, held = watched(frame, cluster="patient")
    assert not set(held["patient"]) & set(frame.drop(held.index)["patient"])


def test_makers_on_the_curve_show_no_gain_unless_the_split_is_the_papers():
    frame = simulate(World(makers=400, cases=300)).cases
    assert run(frame, "handover").table("handover").tpr_change_lower[0] <= 0
    rows = {}
    for split in ("cluster", "cell"):
        options = {"handover": {"split": split, "criterion": "bootstrap_reverse"}}
        result = run(frame, "handover", set=options)
        rows[split] = result.table("handover").iloc[0]
        assert ("overstate the gain" in said(result, "handover")) == (split == "cell")
    assert rows["cluster"].handed_over > 50
    assert rows["cell"].f1_change_lower > 0 >= rows["cluster"].f1_change_lower


def test_the_preset_runs_each_criterion_at_both_caseloads(cases):
    result, shared, held = watched(cases, preset="paper")
    table, sizes = result.table("handover"), cases["maker"].value_counts()
    assert table["criterion"].nunique() == 5 and table["criterion"][0] == "bayes"
    assert dict(zip(table.min_cases, table.makers, strict=True)) == {
        m: (sizes >= m).sum() for m in (300, 500)
    }
    cell = ["maker", "decision", "outcome"]
    expected = 0.3 * cases[cases["maker"].map(sizes).astype(int) >= 300].groupby(cell).size()
    assert shared.by_cell and held.groupby(cell).size().sub(expected, fill_value=0).abs().max() <= 0.5 + 1e-9


def test_the_sweep_runs_from_a_to_b_and_marks_the_best_f1(cases):
    result = run(cases, "handover", set={"handover": {"criterion": "ellipse", "min_cases": []}})
    steps = result.table("handover_sweep")
    assert steps["step"].tolist() == list(range(21))
    assert steps["fpr"].is_monotonic_decreasing and steps["fpr"].nunique() > 10
    assert steps.index[steps["best_f1"]].tolist() == [steps["f1"].idxmax()]
    assert "optimistic" in said(result, "handover")


def test_a_sweep_inside_one_run_of_ties_moves_the_share():
    a, b = (OperatingPoints(np.array([5.0]), np.array([share]), np.array([5.0])) for share in (0.9, 0.1))
    steps = sweep(np.zeros(3, bool), np.array([6.0, 5, 4]), np.zeros(3, int), np.array([True]), (a, b), 4)
    assert np.array(list(steps)) == pytest.approx(np.array([[1, s, 0] for s in (0.9, 0.7, 0.5, 0.3, 0.1)]))


def test_each_cell_is_split_four_three_three():
    cell = np.repeat([0, 2, 5], [10, 100, 1])
    parts = split_by_cell(cell, [4, 3, 3], np.random.default_rng(0))
    assert [np.bincount(parts[cell == c], minlength=3).tolist() for c in (0, 2, 5)] == [
        [4, 3, 3],
        [40, 30, 30],
        [0, 1, 0],
    ]


def test_unknown_outcomes_give_bounds_that_hold_the_truth(cases):
    hidden = cases.assign(outcome=cases["outcome"].where(np.arange(len(cases)) % 40 > 0))
    result, shared, held = watched(hidden)
    truth = cases.loc[held.index]
    event = truth["outcome"].to_numpy() == 1
    row = result.table("handover").iloc[0]
    assert np.isnan(row.tpr_change) and "whatever the unknown outcomes were" in said(result, "handover")
    assert row.tpr_change_min < (shared.chance - truth["decision"])[event].mean() < row.tpr_change_max


def test_a_perfect_classifier_takes_over_from_everyone():
    cases = simulate(WORLD, skill=np.full(30, 0.7)).cases
    row = run(cases.assign(score=cases["outcome"]), "handover").table("handover").iloc[0]
    assert row.handed_over == 30 and row.tpr_change_lower > 0 > row.fpr_change_upper


@pytest.mark.parametrize(
    ("columns", "settings", "reason"),
    [
        ({}, {"outcome_affected": True}, "No flagged case has a known outcome"),
        ({"outcome": lambda f: (f.score == f.score.max()) * 1}, {}, "None of their cases had the event"),
        ({"ward": 1}, {"cluster": "ward"}, "too few clusters"),
    ],
)
def test_what_cannot_be_tried_says_why(cases, columns, settings, reason):
    assert reason in section(run(cases.assign(**columns), "handover", **settings), "handover").reason
