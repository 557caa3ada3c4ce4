"""Any scikit-learn classifier, passed from Python."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import field_serializer, field_validator

import auditkit as ak

from .encoding import encode

_HOW = "Pass it from Python, as in auditkit.audit(..., scorer=RandomForestClassifier())."


class ClassifierOptions(ak.Options):
    """Options of `sklearn`."""

    estimator: Any = None
    """The classifier. It is copied unfitted for each fold, and saved only as a description."""
    features: Literal["encoded", "raw"] = "encoded"
    """`encoded` hands it numbers, none missing. `raw` hands it the columns as read, for your pipeline."""

    @field_validator("estimator")
    @classmethod
    def _is_a_classifier(cls, given: Any) -> Any:
        if isinstance(given, str):
            raise ak.InputError(
                "sklearn.estimator must be a classifier object. Text is never run, and a saved audit holds "
                f"only the classifier's description. {_HOW}"
            )
        if isinstance(given, type):
            raise ak.InputError(f"The scorer must be an object and not its class: {given.__name__}().")
        ranks = hasattr(given, "predict_proba") or hasattr(given, "decision_function")
        if given is not None and not (ranks and hasattr(given, "fit") and hasattr(given, "get_params")):
            raise ak.InputError(
                f"A {type(given).__name__} cannot be the scorer. It needs scikit-learn's fit and get_params, "
                "and predict_proba or decision_function."
            )
        return given

    @field_serializer("estimator", when_used="json-unless-none")
    def _described(self, estimator: Any) -> str:
        return describe(estimator)


def describe(value: Any) -> str:
    """An estimator with all its parameters, the same in every process: it holds no address and no pickle."""
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    if hasattr(value, "get_params"):
        parameters = sorted(value.get_params(deep=False).items())
        return f"{type(value).__name__}({', '.join(f'{name}={describe(v)}' for name, v in parameters)})"
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        return describe(value.tolist())
    if isinstance(value, dict):
        return f"{{{', '.join(sorted(f'{describe(key)}: {describe(v)}' for key, v in value.items()))}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    return repr(value) if value is None or isinstance(value, str | int | float) else type(value).__name__


def user_classifier(task: ak.ScoringTask, options: ClassifierOptions) -> ak.Floats:
    """The classifier's chance of the event or, if it gives none, its decision function."""
    from sklearn.base import clone

    if options.estimator is None:
        raise ak.InputError(f"The scorer 'sklearn' needs a classifier. {_HOW}")
    model = clone(options.estimator)
    for path, value in model.get_params().items():
        # An unseeded model, or one that adds its trees up as threads finish, differs from run to run.
        name = path.rpartition("__")[2]
        if name == "random_state" and value is None:
            model.set_params(**{path: task.seed})
        elif name == "n_jobs" and value is not None:
            model.set_params(**{path: 1})
    train, test = task.train, task.test
    if options.features == "encoded":
        *matrices, names = encode(task, for_trees=False)
        train, test = (pd.DataFrame(rows, columns=names, copy=False) for rows in matrices)
    model.fit(train, task.outcome)
    has_probabilities = hasattr(model, "predict_proba")
    return np.asarray(model.predict_proba(test)[:, 1] if has_probabilities else model.decision_function(test))
