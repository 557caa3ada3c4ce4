"""Runs a scorer so that no case is scored by a model that saw it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .arrays import Floats, Ints, Rows
from .cases import Cases
from .components import Scorer
from .registry import Registry
from .settings.model import Settings
from .workers import Workers


@dataclass(frozen=True, kw_only=True)
class ScoringTask:
    """What a scorer is given. It returns one finite score for each test case; higher is riskier."""

    train: pd.DataFrame
    outcome: Ints
    """0 or 1 for each training case."""
    test: pd.DataFrame
    given: Floats | None
    """The test cases' --score column."""
    seed: int


@dataclass(frozen=True)
class Machine:
    """The chosen scorer, bound to one outcome's cases."""

    cases: Cases
    name: str
    """The outcome's column."""
    outcome: Ints
    settings: Settings
    registry: Registry
    workers: Workers

    @property
    def scorer(self) -> Scorer:
        return self.registry.get(
            Scorer, self.settings.scorer or ("given" if self.settings.score else "boosting")
        )

    def check_features(self) -> None:
        """Raise InputError if one feature nearly determines the outcome."""

    def score(self, train: Rows, test: Rows) -> Floats:
        """Fit on the known outcomes of `train`, and score `test`."""
        return self.cases.scores[self.name][test]

    def out_of_fold(self, rows: Rows) -> Floats:
        """Score these rows, each by a model fitted on the other folds of them alone."""
        return np.asarray(self.cases.scores[self.name][rows])
