"""A scorer fits on `task.train` and scores `task.test`. auditkit makes the folds."""

import numpy as np
import pandas as pd
from pydantic import Field

from auditkit import Floats, Options, Scorer, ScoringTask


class ScorecardOptions(Options):
    ranges: int = Field(default=5, ge=2)
    """How many ranges a number is cut into."""


def score(task: ScoringTask, options: ScorecardOptions) -> Floats:
    """The sum over features of log P(value | event) - log P(value | no event). A gap is a value too."""
    total, trained, sizes = np.zeros(len(task.test)), len(task.train), np.bincount(task.outcome)
    for name in task.train:
        column = pd.concat([task.train[name], task.test[name]])
        if column.dtype != "category":
            edges = task.train[name].quantile(np.arange(1, options.ranges) / options.ranges)
            column = np.where(column.isna(), -1, np.searchsorted(edges, column))
        code, values = pd.factorize(column, use_na_sentinel=False)
        without, events = (np.bincount(code[:trained], task.outcome == y, len(values)) + 1 for y in (0, 1))
        total += np.log(events / sizes[1] * sizes[0] / without)[code[trained:]]
    return total


SCORECARD = Scorer(
    name="scorecard", description="Points for each feature, added up.", options=ScorecardOptions, score=score
)
