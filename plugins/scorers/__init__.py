"""The built-in scorers."""

from collections.abc import Iterator

import auditkit as ak

from .boosting import BoostingOptions, boosted_trees
from .classic import ForestOptions, LogisticOptions, logistic, random_forest
from .classifier import ClassifierOptions, user_classifier


def given(task: ak.ScoringTask, options: ak.Options) -> ak.Floats:
    """The score as it came."""
    if task.given is None:
        raise ak.InputError("The scorer 'given' needs --score, the column that holds the machine's score.")
    return task.given


@ak.hookimpl
def auditkit_scorers() -> Iterator[ak.Scorer]:
    yield ak.Scorer(
        name="given", description="The machine's own score, from the --score column.", score=given, fits=False
    )
    yield ak.Scorer(
        name="boosting",
        description="Histogram gradient boosting on the features.",
        options=BoostingOptions,
        score=boosted_trees,
        threads=True,
    )
    yield ak.Scorer(
        name="random_forest",
        description="The random forest of Hong, Lin, Tang and Wang (2019).",
        options=ForestOptions,
        score=random_forest,
        threads=True,
    )
    yield ak.Scorer(
        name="logistic",
        description="Logistic regression on the features.",
        options=LogisticOptions,
        score=logistic,
        threads=True,
    )
    yield ak.Scorer(
        name="sklearn",
        description="Any scikit-learn classifier, passed from Python.",
        options=ClassifierOptions,
        score=user_classifier,
    )
