"""The paper's random forest, and logistic regression."""

import numpy as np
from pydantic import Field

import auditkit as ak

from .encoding import encode


class ForestOptions(ak.Options):
    """Options of `random_forest`. The defaults are those of Hong, Lin, Tang and Wang (2019)."""

    trees: int = Field(default=100, ge=1)
    """How many trees are grown."""
    features_per_split: int = Field(default=50, ge=1)
    """How many features each split chooses from; all of them, if there are fewer."""
    rows_to_split: int = Field(default=50, ge=2)
    """A node with fewer rows is not split."""


class LogisticOptions(ak.Options):
    """Options of `logistic`."""

    penalty: float = Field(default=1, gt=0)
    """The weight of the ridge penalty on the standardised coefficients."""


def random_forest(task: ak.ScoringTask, options: ForestOptions) -> ak.Floats:
    """The mean over trees of the event rate in the case's leaf."""
    from sklearn.ensemble import RandomForestClassifier

    train, test, names = encode(task, for_trees=True)
    model = RandomForestClassifier(
        n_estimators=options.trees,
        max_features=min(options.features_per_split, len(names)),
        min_samples_split=options.rows_to_split,
        random_state=task.seed,
    )
    return np.asarray(model.fit(train, task.outcome).predict_proba(test)[:, 1])


def logistic(task: ak.ScoringTask, options: LogisticOptions) -> ak.Floats:
    """The chance of the event, by ridge logistic regression on standardised features."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    (train, test, _), scaler = encode(task, for_trees=False), StandardScaler(copy=False)
    # Weights set the penalty, whose parameter has another name from scikit-learn 1.10.
    weights = np.full(len(train), 1 / options.penalty)
    model = LogisticRegression(max_iter=1000).fit(scaler.fit_transform(train), task.outcome, weights)
    return np.asarray(model.predict_proba(scaler.transform(test))[:, 1])
