"""Runs a scorer so that no case is scored by a model that saw it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..errors import CannotCompute, InputError
from ..model.arrays import Bools, Floats, Ints, Rows
from ..model.cases import UNKNOWN, Cases, Labels
from ..model.components import Scorer, ScoringTask
from ..model.partitions import partitions_of
from ..settings.fields import Options
from ..settings.model import Settings
from ..settings.score_scale import ScoreScale
from .catalog import Catalog
from .checks.leaks import refuse_copied_decision, refuse_leaks
from .checks.neighbours import refuse_repeats, refuse_twins
from .checks.scores import refuse_missing_code, refuse_rescaling
from .randomness import split, stream
from .workers import Effort, Workers

FEWEST_TO_FIT = 5
"""A model is fitted on at least this many cases with the event, and as many without."""
_WORTH_PROCESSES = 500_000
"""Rows times (features + 10). Below this, starting processes takes longer than the fits."""


@dataclass(frozen=True)
class _Fold:
    """A task that still points into all the cases, so that its copy is made only while it runs."""

    features: pd.DataFrame
    outcome: Ints
    unit: Labels | None
    train: Ints
    test: Ints
    seed: int


@dataclass(frozen=True)
class Machine:
    """The chosen scorer, bound to one outcome's cases."""

    cases: Cases
    name: str
    """The outcome's column."""
    outcome: Ints
    settings: Settings
    registry: Catalog
    workers: Workers

    @property
    def scorer(self) -> Scorer:
        return self.registry.get(
            Scorer, self.settings.scorer or ("given" if self.settings.score else "boosting")
        )

    def check_features(self) -> None:
        """Raise InputError if there is nothing to fit on, or one feature nearly determines the outcome."""
        features = self.cases.features
        if features is None:
            if self.scorer.fits:
                raise InputError(
                    f"The scorer {self.scorer.name!r} fits a model, so it needs --features and no --score."
                )
            return
        if not any(features[name].nunique(dropna=False) > 1 for name in features):
            raise InputError(
                "Every column of --features has one value throughout, so no score can be fitted."
            )
        suspects = features.drop(columns=list(self.settings.allow_feature), errors="ignore")
        unit, rng = self.cases.unit, stream(self.settings.seed, "leak check")
        refuse_leaks(suspects, self.name, self.outcome, unit, rng)
        refuse_copied_decision(
            suspects.drop(columns=self.settings.decision, errors="ignore"), self.cases.flag
        )
        if self._may_learn_rows:
            refuse_repeats(self.cases, suspects, self.name, self.outcome)

    def check_scores(self, score: Floats) -> None:
        """Raise InputError if given scores hold a missing-value code, or fitted ones learnt a patient."""
        settings = self.settings
        if self._may_learn_rows:
            refuse_twins(self.cases, self.name, self.outcome, score, stream(settings.seed, "neighbours"))
        if settings.score and "real-scores" not in settings.assume:
            column = settings.score_of(self.name)
            sign = ScoreScale.of(settings).sign
            refuse_missing_code(self.cases, self.name, self.outcome, column, sign)
            refuse_rescaling(self.cases, self.name, self.outcome, column)

    @property
    def _may_learn_rows(self) -> bool:
        named = self.cases.cluster is not None and self.cases.cluster is not self.cases.maker
        return self.scorer.fits and not named and "independent-rows" not in self.settings.assume

    def score(self, train: Rows, test: Rows) -> Floats:
        """Fit on the known outcomes of `train`, and score `test`."""
        if not self.scorer.fits:
            return self._unfitted(test)
        return self._fit([self._single(train, test)])[0] if len(self._positions(test)) else np.empty(0)

    def out_of_fold(self, rows: Rows) -> Floats:
        """Score these rows, each by a model fitted on the other folds of them alone."""
        return self._scatter(self._folds(rows))[rows] if self.scorer.fits else self._unfitted(rows)

    def learnt_from(self, kept: Bools) -> Floats:
        """Score all cases from the outcomes of `kept` alone: those out of fold, and the rest by one fit."""
        if not self.scorer.fits:
            return self._unfitted(slice(None))
        rest = [] if kept.all() else [self._single(kept, ~kept)]
        return self._scatter([*rest, *self._folds(kept)])

    def _single(self, train: Rows, test: Rows) -> _Fold:
        fitted_on, scored = self._positions(train), self._positions(test)
        if np.isin(scored, fitted_on).any():
            raise ValueError("it asked for scores of cases that are also among the training cases")
        return self._fold(fitted_on, scored, int(stream(self.settings.seed, "single fit").integers(2**31)))

    def _folds(self, rows: Rows) -> list[_Fold]:
        chosen, unit, rng = self._positions(rows), self.cases.unit, stream(self.settings.seed, "out of fold")
        part = split(len(chosen), None if unit is None else unit[chosen], [1] * self.settings.folds, rng)
        masks = (part == number for number in np.flatnonzero(np.bincount(part)).tolist())
        parts = ((chosen.compress(~held), chosen.compress(held)) for held in masks)
        try:
            return [self._fold(train, test, int(rng.integers(2**31))) for train, test in parts]
        except CannotCompute:
            if len(chosen) < len(self.cases):
                raise
            raise InputError(self._too_few()) from None

    def _scatter(self, folds: list[_Fold]) -> Floats:
        scores = np.empty(len(self.cases))
        for fold, values in zip(folds, self._fit(folds), strict=True):
            scores[fold.test] = values
        return scores

    def _positions(self, rows: Rows) -> Ints:
        return np.arange(len(self.cases), dtype=np.min_scalar_type(-len(self.cases) - 1))[rows]

    def _fold(self, train: Ints, test: Ints, seed: int) -> _Fold:
        assert self.cases.features is not None
        outcome = self.outcome[train]
        if min(np.count_nonzero(outcome == value) for value in (0, 1)) < FEWEST_TO_FIT:
            raise CannotCompute(
                "Too few [cases] with the [event], or too few without it, are left to fit the machine on."
            )
        known = train[outcome != UNKNOWN]
        return _Fold(self.cases.features, self.outcome, self.cases.unit, known, test, seed)

    def _too_few(self) -> str:
        without, events = np.bincount(self.outcome[self.outcome != UNKNOWN], minlength=2)
        together = "" if self.cases.unit is None else ", and a fold keeps each --cluster or --case whole"
        return (
            f"There is too little to fit a score for {self.name!r}: {events:,} known outcomes have the event "
            f"and {without:,} do not. Each of the {self.settings.folds} fits needs {FEWEST_TO_FIT} of both "
            f"outside its own fold{together}. Add cases, or give a ready score with --score."
        )

    def _fit(self, folds: list[_Fold]) -> list[Floats]:
        work = partial(_fit_fold, self.scorer, self.registry.options(self.scorer.name, self.settings.set))
        size = max((len(fold.train) * (fold.features.shape[1] + 10) for fold in folds), default=0)
        effort: Effort = (
            "light" if size < _WORTH_PROCESSES else "threads" if self.scorer.threads else "processes"
        )
        # Threads share one BLAS limit, and the first to finish would otherwise lift it for the others.
        with self.registry.running(self.scorer), _one_thread():
            return self.workers.map(work, folds, "Fitting the machine", effort)

    def _unfitted(self, rows: Rows) -> Floats:
        given = self.cases.scores[self.name][rows] if self.name in self.cases.scores else None
        if given is not None and partitions_of(given):
            return given
        features = self.cases.features
        test = (
            pd.DataFrame(index=range(len(self.outcome[rows]))) if features is None else _rows(features, rows)
        )
        task = ScoringTask(
            train=test.iloc[:0], outcome=self.outcome[:0], test=test, given=given, seed=self.settings.seed
        )
        options = self.registry.options(self.scorer.name, self.settings.set)
        with self.registry.running(self.scorer):
            return _checked(self.scorer.score(task, options), len(test))


def _one_thread() -> Any:
    # A sum depends on how many threads share it, and only a library that is loaded can be held to one.
    import sklearn.ensemble  # noqa: F401
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1)


def _fit_fold(scorer: Scorer, options: Options, fold: _Fold) -> Floats:
    task = ScoringTask(
        train=_rows(fold.features, fold.train),
        outcome=fold.outcome[fold.train],
        test=_rows(fold.features, fold.test),
        given=None,
        seed=fold.seed,
        unit=None if fold.unit is None else fold.unit[fold.train],
    )
    with _one_thread():
        return _checked(scorer.score(task, options), len(fold.test))


def _rows(features: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    return features.iloc[rows].reset_index(drop=True)


def _checked(given: object, cases: int) -> Floats:
    scores = np.asarray(given)
    if scores.shape != (cases,):
        raise ValueError(f"it gave scores of shape {scores.shape} for {cases} cases, and must give one each")
    if scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
        raise ValueError("it gave a score that is not a finite number")
    return scores if scores.dtype.kind == "f" else scores.astype(float)
