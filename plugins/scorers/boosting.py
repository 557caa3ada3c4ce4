"""Histogram gradient boosting, stopped early on whole clusters."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from scipy.special import expit, log_expit, logit

import auditkit as ak

from .additive import AdditiveModel, LinearSplines
from .encoding import encode

_HELD_OUT = 0.15
_MIN_TO_STOP_ON = 10
"""With fewer held-out cases of either class, the best round would be chosen by noise."""
_ROUNDS_WITHOUT_VALIDATION = 40
_PATIENCE = 10
_MIN_KEPT = 100_000
_REFIT_BELOW = 50_000
"""A training set under this size cannot spare its held-out cases, so the model is fitted again with them."""
_HEAD_START_FROM = 100_000
_FEWEST_RARER, _CASES_PER_TERM = 10_000, 100
"""The independent cases with the rarer outcome that a head start needs: in all, and for each term."""
_MOST_COLUMNS, _MOST_ADDITIVE_ROWS = 30, 250_000
_REMAINDER_TREES = {
    "learning_rate": 0.25,
    "max_leaf_nodes": 20,
    "l2_regularization": 200,
    "n_iter_no_change": 5,
}
_MOSTLY_ADDITIVE, _WORTH_TREES = 0.95, 0.0025
"""Shares of the explained deviance. A head start is given up if main effects have less than the first, and
its trees are dropped if they add less than the second."""


class BoostingOptions(ak.Options):
    """Options of `boosting`."""

    rounds: int = Field(default=500, ge=1)
    """The most trees. Fitting stops sooner, once held-out cases no longer gain."""
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    """How much of each tree is kept."""
    leaves: int | None = Field(default=None, ge=2)
    """The most leaves of a tree. By default from 4 to 31, as the cases with the rarer outcome allow."""
    thin_to: float = Field(default=5, ge=0)
    """Keep this many of the commoner outcome for each rarer one, and at least 100,000. 0 keeps all."""
    head_start: bool = True
    """On large data, start from an additive model if that explains most. Setting `rounds`, `learning_rate` or
    `leaves` turns this off too."""


def boosted_trees(task: ak.ScoringTask, options: BoostingOptions) -> ak.Floats:
    """The chance of the event."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    rng = np.random.default_rng(task.seed)
    task, shift = _undersampled(task, options.thin_to, rng)
    (train, test, _), outcome = encode(task, for_trees=True), task.outcome
    model = HistGradientBoostingClassifier(
        max_iter=options.rounds,
        learning_rate=options.learning_rate,
        max_leaf_nodes=options.leaves or int(np.clip(np.sqrt(_sizes(outcome).min()) / 5, 4, 31)),
        min_samples_leaf=int(np.clip(len(outcome) // 20, 2, 50)),
        l2_regularization=10,
        early_stopping=True,
        n_iter_no_change=_PATIENCE,
        tol=1e-5,
        random_state=task.seed,
    )
    # scikit-learn's own held-out share is drawn by row, and so would reward memorising a patient.
    held = ak.split(len(outcome), task.unit, [1 - _HELD_OUT, _HELD_OUT], rng) == 1
    rounds = min(_ROUNDS_WITHOUT_VALIDATION, options.rounds)
    validated = _can_stop_early(outcome[~held], outcome[held])
    usual = options.model_dump(exclude_defaults=True).keys() <= {"thin_to"}
    large = validated and len(outcome) >= _HEAD_START_FROM and train.shape[1] <= _MOST_COLUMNS
    if large and usual and (log_odds := _with_head_start(model, task, train, test, held)) is not None:
        return np.asarray(expit(log_odds + shift))
    if validated:
        model.fit(train[~held], outcome[~held], X_val=train[held], y_val=outcome[held])
        rounds = max(int(np.argmax(model.validation_score_)), min(_PATIENCE, options.rounds))
    if not validated or len(outcome) < _REFIT_BELOW:
        model.set_params(max_iter=rounds, early_stopping=False).fit(train, outcome)
    return np.asarray(expit(model.decision_function(test) + shift))


def _can_stop_early(*outcomes: ak.Ints) -> bool:
    return all(_sizes(part).min() >= _MIN_TO_STOP_ON for part in outcomes)


def _with_head_start(
    plain: Any, task: ak.ScoringTask, train: ak.Floats, test: ak.Floats, held: ak.Bools
) -> ak.Floats | None:
    """Log odds from an additive model, and from trees that learn what it leaves.

    Trees spend most of their rounds on what an additive model learns at once. But they find interactions by
    way of main effects, which it takes away. So where main effects leave much, this gives None.
    """
    from sklearn.base import clone

    outcome, splines, rng = task.outcome, LinearSplines.of(train), np.random.default_rng([task.seed, 2])
    rarer = outcome == _sizes(outcome).argmin()
    independent = rarer.sum() if task.unit is None else len(np.unique(task.unit.codes[rarer]))
    if independent < max(_FEWEST_RARER, _CASES_PER_TERM * len(splines)):
        return None
    rows = rng.random(len(outcome)) < _MOST_ADDITIVE_ROWS / len(outcome)
    model = AdditiveModel.fit(
        splines, train.T.compress(rows, axis=1).T, outcome[rows], rarer.sum() / independent
    )
    main_effects = model.main_effects(train)
    additive = main_effects + model.interactions(train)

    sign = np.where(outcome[held], 1, -1)

    def log_likelihood(log_odds: ak.Floats | float) -> float:
        return float(log_expit(sign * log_odds).mean())

    null = log_likelihood(logit(outcome[held].mean()))
    by_lines, by_tables = (log_likelihood(log_odds[held]) - null for log_odds in (main_effects, additive))
    # Keep each case with the chance that the model gives its other outcome. The log odds among those few
    # are what the model misses (local case-control sampling: Fithian and Hastie 2014).
    kept = rng.random(len(outcome)) < abs(outcome - expit(additive))
    fitting, validation = kept & ~held, kept & held
    if by_lines < _MOSTLY_ADDITIVE * by_tables or not _can_stop_early(outcome[fitting], outcome[validation]):
        return None
    matrix = np.c_[train, additive.astype(train.dtype)]

    def grown(turned: ak.Bools) -> tuple[Any, float]:
        """Trees on the model's errors, with the sign of some turned, and what it explains with them."""
        trees, target = clone(plain).set_params(**_REMAINDER_TREES), outcome ^ turned
        trees.fit(matrix[fitting], target[fitting], X_val=matrix[validation], y_val=target[validation])
        missed = np.where(turned[held], -1, 1) * trees.decision_function(matrix[held])
        return trees, log_likelihood(additive[held] + missed) - null

    # Where risk runs the other way in a subgroup, its errors cancel, unless those at low risks are turned.
    if model.tables and grown(additive < np.median(additive[kept]))[1] > (1 + _WORTH_TREES) * by_tables:
        return None
    trees, by_trees = grown(np.zeros_like(held))
    if by_lines < _MOSTLY_ADDITIVE * by_trees:
        return None
    log_odds = model.main_effects(test) + model.interactions(test)
    if by_trees - by_tables > _WORTH_TREES * by_trees:
        log_odds += trees.decision_function(np.c_[test, log_odds])
    return log_odds


def _undersampled(
    task: ak.ScoringTask, ratio: float, rng: np.random.Generator
) -> tuple[ak.ScoringTask, float]:
    """A case-control sample, and what must be added to its log odds: ± log(the share that was kept)."""
    sizes = _sizes(task.outcome)
    common, kept = int(sizes.argmax()), max(int(ratio * sizes.min()), _MIN_KEPT)
    if not ratio or kept >= sizes.max():
        return task, 0.0
    chosen = task.outcome != common
    chosen[rng.choice(np.flatnonzero(~chosen), kept, replace=False)] = True
    rows = np.flatnonzero(chosen)
    unit = None if task.unit is None else task.unit[rows]
    sample = replace(task, train=task.train.take(rows), outcome=task.outcome[rows], unit=unit)
    return sample, (1 - 2 * common) * float(np.log(kept / sizes.max()))


def _sizes(outcome: ak.Ints) -> ak.Ints:
    """The cases without the event, and those with it."""
    events = np.count_nonzero(outcome)
    return np.array([len(outcome) - events, events])
