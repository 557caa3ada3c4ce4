import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC

from auditkit import InputError, Labels, Options, ScoringTask
from auditkit_plugins.scorers import boosting, given
from auditkit_plugins.scorers.boosting import BoostingOptions, boosted_trees
from auditkit_plugins.scorers.classic import ForestOptions, LogisticOptions, logistic, random_forest
from auditkit_plugins.scorers.classifier import ClassifierOptions, user_classifier
from auditkit_plugins.scorers.encoding import encode

FITTED = {
    "boosting": lambda task: boosted_trees(task, BoostingOptions()),
    "random_forest": lambda task: random_forest(task, ForestOptions(trees=20)),
    "logistic": lambda task: logistic(task, LogisticOptions()),
    "sklearn": lambda task: user_classifier(task, ClassifierOptions(estimator=LinearSVC())),
}


def halves(features, y, unit=None):
    """Train on the first half and test on the second."""
    frame, half = pd.DataFrame(features), len(y) // 2
    units = None if unit is None else Labels.of(unit[:half])
    train, test = frame[:half], frame[half:].reset_index(drop=True)
    return ScoringTask(
        train=train, outcome=y[:half].astype(np.int8), test=test, given=None, seed=1, unit=units
    )


@pytest.mark.parametrize("scorer", FITTED)
@pytest.mark.parametrize("carrier", ["number", "missing", "text", "many values"])
def test_each_scorer_nears_the_best_auc_whatever_carries_the_signal(scorer, carrier):
    rng, n = np.random.default_rng(0), 5000
    x, level = rng.normal(size=n), rng.integers(100, size=n)
    effect = 1.5 * rng.normal(size=100)
    feature, truth = {
        "number": (np.where(level < 3, np.nan, x), 2 * x),
        "missing": (np.where(level < 40, np.nan, x), np.where(level < 40, 1.5, -1.5)),
        "text": (pd.Categorical(np.array([None, *"abcde"])[level % 6]), 2.0 * np.sin(level % 6 * 2)),
        "many values": (pd.Categorical(level.astype(str)), effect[level]),
    }[carrier]
    y = rng.random(n) < expit(truth)
    useless = {"id": pd.Categorical(np.arange(n).astype(str)), "empty": np.full(n, np.nan)}
    score = FITTED[scorer](halves({"feature": feature, **useless}, y))
    assert roc_auc_score(y[n // 2 :], score) > roc_auc_score(y[n // 2 :], truth[n // 2 :]) - 0.04


@pytest.mark.parametrize("scorer", ["boosting", "random_forest", "logistic"])
def test_awkward_columns_give_finite_scores(scorer):
    rng = np.random.default_rng(1)
    y, later = np.arange(60) % 2, np.arange(60) >= 30
    only_in_test = {"late": np.where(later, 1.0, np.nan), "new": pd.Categorical(np.where(later, "b", "a"))}
    for features in (only_in_test, {"huge": rng.choice([-1e300, 0, np.inf], 60)}):
        assert np.isfinite(FITTED[scorer](halves(features, y))).all()


def test_the_rate_of_a_value_holds_no_outcome_of_the_cases_own_unit():
    patient = np.arange(2000) // 5
    y = (np.random.default_rng(2).random(400) < 0.5)[patient]
    features = {"patient": pd.Categorical(patient.astype(str))}
    assert encode(halves(features, y, patient), for_trees=True)[2] == ["constant"]
    assert roc_auc_score(y[:1000], encode(halves(features, y), for_trees=True)[0][:, 0]) > 0.99


def test_early_stopping_on_whole_units_does_not_memorise_them():
    rng, patient = np.random.default_rng(3), np.arange(8000) // 10
    y = (rng.random(800) < 0.5)[patient]
    noise = {f"x{j}": rng.normal(size=800)[patient] for j in range(3)}
    by_unit, by_row = (
        boosted_trees(halves(noise, y, u), BoostingOptions(rounds=150)) for u in (patient, None)
    )
    assert by_unit.std() < 0.12 < 0.2 < by_row.std()  # The true chance is 0.5 for everyone.


@pytest.mark.parametrize("side", [1, -1])
def test_thinning_keeps_the_chances_right(monkeypatch, side):
    monkeypatch.setattr(boosting, "_MIN_KEPT", 0)
    rng = np.random.default_rng(4)
    x = rng.normal(size=40_000)
    truth = expit(side * (x - 3))
    task = halves({"x": x}, rng.random(40_000) < truth)
    thinned = boosted_trees(task, BoostingOptions(thin_to=2))
    assert abs(thinned - truth[20_000:]).mean() < 0.015
    assert (np.not_equal(*(boosted_trees(task, BoostingOptions(thin_to=r, rounds=1)) for r in (0, 2)))).any()


@pytest.fixture
def task():
    rng = np.random.default_rng(5)
    x, ward = rng.normal(size=(2, 400)), pd.Categorical(rng.choice(["east", "west"], 400))
    return halves({"a": x[0], "b": x[1], "ward": ward}, x[0] + (ward == "east") + rng.normal(size=400) > 0)


def test_the_forest_is_the_papers(task):
    train, test, _ = encode(task, for_trees=True)
    oracle = RandomForestClassifier(100, max_features=3, min_samples_split=50, random_state=task.seed)
    expected = oracle.fit(train, task.outcome).predict_proba(test)[:, 1]
    assert (random_forest(task, ForestOptions()) == expected).all()


@pytest.mark.filterwarnings("error")
def test_the_logistic_penalty_is_half_its_weight_times_the_squared_standardised_slopes(task):
    train, test, _ = encode(task, for_trees=False)
    train, test = (np.c_[np.ones(len(rows)), (rows - train.mean(0)) / train.std(0)] for rows in (train, test))
    best = minimize(
        lambda b: 30 * b[1:] @ b[1:] / 2 - log_expit((2 * task.outcome - 1) * (train @ b)).sum(), np.zeros(5)
    )
    assert logistic(task, LogisticOptions(penalty=30)) == pytest.approx(expit(test @ best.x), abs=1e-3)


def test_a_users_classifier_is_seeded_and_left_unfitted(task):
    forest = ExtraTreesClassifier(5, n_jobs=2)
    options = ClassifierOptions(estimator=make_pipeline(forest))
    assert (user_classifier(task, options) == user_classifier(task, options)).all()
    assert forest.random_state is None and not hasattr(forest, "estimators_")


def test_a_pipeline_can_take_the_raw_columns(task):
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["ward"])), LogisticRegression())
    score = user_classifier(task, ClassifierOptions(estimator=pipeline, features="raw"))
    assert score[task.test["ward"] == "east"].min() > score[task.test["ward"] == "west"].max()


def test_a_classifier_is_saved_as_a_stable_description():
    def saved(c):
        steps = (
            FunctionTransformer(lambda x: x),
            LogisticRegression(tol=c, random_state=np.random.RandomState()),
        )
        return json.loads(ClassifierOptions(estimator=make_pipeline(*steps)).model_dump_json())["estimator"]

    assert saved(2) == saved(2) != saved(3)
    assert "LogisticRegression(" in saved(2) and ", tol=2, " in saved(2) and "0x" not in saved(2)


@pytest.mark.parametrize(
    ("estimator", "complaint"),
    [
        ("LogisticRegression()", "Text is never run"),
        (LogisticRegression, r"not its class: LogisticRegression\(\)"),
        (LinearRegression(), "LinearRegression cannot be the scorer"),
        (None, "needs a classifier"),
    ],
)
def test_what_is_no_classifier_is_refused(task, estimator, complaint):
    with pytest.raises(InputError, match=complaint):
        user_classifier(task, ClassifierOptions.checked({"estimator": estimator}, "sklearn"))


def test_given_needs_a_score(task):
    with pytest.raises(InputError, match="needs --score"):
        given(task, Options())
