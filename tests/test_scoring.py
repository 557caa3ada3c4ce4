import threading

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

from auditkit import (
    UNKNOWN,
    CannotCompute,
    Cases,
    InputError,
    Labels,
    PluginError,
    Registry,
    Scorer,
    Settings,
    Workers,
)
from auditkit.engine import scoring
from auditkit.engine.scoring import Machine
from tests.conftest import WINE

EVERYTHING = slice(None)


def machine(features, outcome, *, unit=None, plugins=(), workers=None, **settings):
    outcome, nothing = np.asarray(outcome, dtype=np.int8), np.zeros(len(outcome), dtype=np.int8)
    cases = Cases(
        row=np.arange(len(outcome)),
        decision=nothing,
        decision_levels=("0", "1"),
        flag=nothing > 0,
        outcomes={"y": outcome},
        features=pd.DataFrame(features),
        cluster=None if unit is None else Labels.of(unit),
    )
    chosen = Settings(maker="m", decision="d", outcome="y", features="*", outcome_affected=False, **settings)
    return Machine(cases, "y", outcome, chosen, Registry(plugins), workers or Workers(1))


def with_scorer(score, outcome, *, fits=True, **more):
    """A machine whose one feature is the row's number."""
    scorer = Scorer(name="mine", description="A test's.", score=score, fits=fits)
    rows = {"row": np.arange(len(outcome), dtype=float)}
    return machine(rows, outcome, plugins=[scorer], scorer="mine", **more)


def spy(outcome, **more):
    tasks = []

    def score(task, options):
        tasks.append(task)
        return task.test["row"]

    return with_scorer(score, outcome, **more), tasks


def test_each_case_is_scored_once_by_a_model_that_saw_no_row_of_its_unit_and_no_unknown_outcome():
    outcome, unit = np.tile([0, 1, UNKNOWN, 0], 75), np.arange(300) % 100
    fitted, tasks = spy(outcome, unit=unit, folds=4)
    assert fitted.out_of_fold(EVERYTHING).tolist() == list(range(300))
    assert [len(task.test) for task in tasks] == [75] * 4
    for task in tasks:
        train, test = task.train["row"].astype(int), task.test["row"].astype(int)
        assert set(train) == set(np.flatnonzero(~np.isin(unit, unit[test]) & (outcome != UNKNOWN)))
        assert (task.outcome == outcome[train]).all() and (task.unit.codes == unit[train]).all()


def test_folds_follow_the_seed_and_never_the_outcome():
    def folds(outcome, seed):
        fitted, tasks = spy(outcome, seed=seed)
        fitted.out_of_fold(EVERYTHING)
        return [task.test["row"].tolist() for task in tasks]

    one, other = np.arange(100) % 2, np.arange(100) < 30
    assert folds(one, 1) == folds(other, 1) != folds(one, 2)


def test_a_subset_is_fitted_on_itself_alone():
    fitted, tasks = spy(np.arange(200) % 2)
    assert fitted.out_of_fold(np.arange(200) >= 120).tolist() == list(range(120, 200))
    assert min(task.train["row"].min() for task in tasks) == 120


def test_scores_learnt_from_some_cases_cover_all_and_see_no_other_outcome():
    fitted, tasks = spy(np.arange(200) % 2)
    assert fitted.learnt_from(np.arange(200) >= 80).tolist() == list(range(200))
    assert sorted(len(task.train) for task in tasks) == [96] * 5 + [120]
    for task in tasks:
        assert task.train["row"].min() >= 80 and not task.test["row"].isin(task.train["row"]).any()


def test_folds_in_threads_are_held_to_one_thread_each(monkeypatch):
    def score(task, options):
        assert threading.current_thread() is not threading.main_thread()
        return np.full(len(task.test), max(pool["num_threads"] for pool in threadpool_info()))

    monkeypatch.setattr(scoring, "_WORTH_PROCESSES", 0)
    scorer = Scorer(name="mine", description="A test's.", score=score, threads=True)
    data = {"x": np.arange(100.0)}, np.arange(100) % 2
    scores = machine(*data, plugins=[scorer], scorer="mine", workers=Workers(2)).out_of_fold(EVERYTHING)
    assert WINE or (scores == 1).all()


def test_a_single_fit_refuses_to_score_its_own_training_cases():
    fitted, tasks = spy(np.arange(100) % 2)
    assert fitted.score(slice(0, 60), np.array([70, 99])).tolist() == [70, 99]
    assert len(tasks[0].train) == 60
    with pytest.raises(ValueError, match="also among the training cases"):
        fitted.score(slice(0, 60), slice(59, None))


def test_fewer_units_than_folds_give_one_fold_each():
    fitted, tasks = spy(np.arange(90) % 2, unit=np.arange(90) // 30)
    fitted.out_of_fold(EVERYTHING)
    assert [len(task.test) for task in tasks] == [30] * 3


def test_events_that_all_lie_in_one_unit_stop_the_audit():
    fitted, _ = spy(np.arange(200) < 20, unit=np.arange(200) // 20)
    with pytest.raises(InputError, match=r"20 known outcomes have the event and 180 do not.*--cluster"):
        fitted.out_of_fold(EVERYTHING)


def test_a_subset_with_one_class_stops_only_its_own_section():
    fitted, _ = spy(np.arange(200) < 100)
    with pytest.raises(CannotCompute, match="Too few"):
        fitted.out_of_fold(slice(0, 100))


@pytest.mark.parametrize("fits", [True, False])
@pytest.mark.parametrize(
    ("score", "complaint"),
    [
        (lambda task, _: np.zeros(3), r"shape \(3,\)"),
        (lambda task, _: np.zeros((len(task.test), 2)), "one each"),
        (lambda task, _: None, "one each"),
        (lambda task, _: np.full(len(task.test), np.nan), "not a finite number"),
        (lambda task, _: ["high"] * len(task.test), "not a finite number"),
        (lambda task, _: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_scorer_is_named(score, complaint, fits):
    with pytest.raises(PluginError, match=f"scorer 'mine' of the calling program.*{complaint}"):
        with_scorer(score, np.arange(100) % 2, fits=fits).out_of_fold(EVERYTHING)


def test_a_scorer_that_does_not_fit_sees_the_features_and_no_outcome():
    fitted, tasks = spy(np.arange(50) % 2, fits=False)
    assert fitted.out_of_fold(slice(10, 13)).tolist() == [10, 11, 12]
    assert len(tasks) == 1 and len(tasks[0].outcome) == len(tasks[0].train) == 0


def test_constant_features_are_refused():
    with pytest.raises(InputError, match="one value throughout"):
        machine({"a": np.ones(40), "b": np.full(40, np.nan)}, np.arange(40) % 2).check_features()


PLUGIN = """
import os
import numpy as np
from threadpoolctl import threadpool_info
from auditkit import Options, Scorer, hookimpl

class Shift(Options):
    by: float = 0

def score(task, options):
    threads = {pool["num_threads"] for pool in threadpool_info()}
    assert threads == {1}, threads
    return np.full(len(task.test), os.getpid() + options.by)

@hookimpl
def auditkit_scorers():
    yield Scorer(name="process", description="Who ran it.", options=Shift, score=score)
"""


@pytest.mark.skipif(WINE, reason="Wine's OpenMP does not report a limit on threads")
def test_worker_processes_run_a_plugin_file_and_give_the_same_scores(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    data = {"x": x, "ward": pd.Categorical(rng.choice(list("abc"), 300))}, x + rng.normal(size=300) > 0
    (path := tmp_path / "process.py").write_text(PLUGIN)
    own = {"plugins": [path], "scorer": "process", "set": {"process": {"by": 0.5}}, "folds": 2}
    here = machine(*data, workers=Workers(2), **own).out_of_fold(EVERYTHING)
    alone = machine(*data, folds=2).out_of_fold(EVERYTHING)

    monkeypatch.setattr(scoring, "_WORTH_PROCESSES", 0)
    elsewhere = machine(*data, workers=Workers(2), **own).out_of_fold(EVERYTHING)
    assert len(set(here)) == 1 and here[0] not in elsewhere and (elsewhere % 1 == 0.5).all()
    assert machine(*data, folds=2, workers=Workers(2)).out_of_fold(EVERYTHING).tobytes() == alone.tobytes()
