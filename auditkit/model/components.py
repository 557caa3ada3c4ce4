"""Adapters, scorers, criteria and presets: the components that work on plain data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..reading.sources import Records, Source
from ..settings.fields import Options
from ..settings.model import Methods, Settings
from .arrays import Floats, Ints
from .cases import Labels
from .evidence import Evidence
from .verdicts import Verdicts

ALL = "all"
"""In --criterion, every installed criterion that applies."""


@dataclass(frozen=True, kw_only=True)
class Component:
    """A named method. Its name is unique among all kinds, since --set NAME.OPTION=VALUE names no kind."""

    kind: ClassVar[str]
    name: str
    """Lower-case letters, digits and `_`, unique among all kinds of component."""
    description: str
    """One line."""
    options: type[Options] = Options
    """Its subclass of `Options`, an instance of which its functions are given."""
    provides: tuple[type, ...] = ()
    """The types of product that it offers to others. A criterion can offer its options."""
    partitioned: bool = False
    """True for an analysis or a criterion that can run under --partitioned."""


@dataclass(frozen=True, kw_only=True)
class Adapter(Component):
    """Reads one kind of source, when it alone claims the source or --adapter names it."""

    kind = "adapter"
    claims: Callable[[Source], bool]
    """Whether it reads this source. Keep it cheap and narrow: two adapters that claim one stop the run."""
    read: Callable[[Source, Any], Records]
    """`(source, options)`: the table as it is stored. Leave the meaning of its cells to the core."""
    split: Callable[[Source, Any], Sequence[Any]] | None = None
    """`(source, options)`: for --partitioned, a large file as Dask's delayed `Records`, in order.

    With no function, or if it returns `[]`, the source is read whole.
    """


@dataclass(frozen=True, kw_only=True)
class ScoringTask:
    """What a scorer is given: one fold's training and test cases."""

    train: pd.DataFrame
    """Float or categorical columns, which may have missing values. No rows if the scorer does not fit."""
    outcome: Ints
    """0 or 1 for each training case. Both occur."""
    test: pd.DataFrame
    """The cases to score, with the columns of `train`."""
    given: Floats | None
    """The test cases' --score column, if there is one."""
    seed: int
    """For anything random."""
    unit: Labels | None = None
    """Which training cases belong together. Pass it to `auditkit.split` for any split of your own."""


@dataclass(frozen=True, kw_only=True)
class Scorer(Component):
    """Gives the machine's scores, when --scorer names it.

    The core makes the folds, so a scorer never sees the outcomes that it is scored on. Folds may run in other
    processes, so keep no state between calls.
    """

    kind = "scorer"
    score: Callable[[ScoringTask, Any], Floats]
    """`(task, options)`: one finite number for each test case. Higher is riskier."""
    fits: bool = True
    """False for a fixed rule, which gets no folds and no training rows."""
    threads: bool = False
    """True when it releases the GIL and uses no global state, so that its folds can share one process."""


@dataclass(frozen=True, kw_only=True)
class Criterion(Component):
    """A rule that judges makers against the machine."""

    kind = "criterion"
    judge: Callable[[Evidence, Any, np.random.Generator], Verdicts]
    """`(evidence, options, rng)`: the verdicts on all makers at once."""
    guarantee: str = "Its author does not say which error rates it controls."
    """Which error rates it does and does not control, in plain words for the report's first page."""
    reads_scores: bool = True
    """False when a verdict rests only on that maker's counts and the curve, which spares refitting."""
    reads_only_sums: bool = False
    """True if its verdicts need only `counts` and `comparison`, so that `combine` can give them again."""
    unseen_only: bool = False
    """True runs it, unless it is asked for, only where flagged cases have no known outcome."""
    on_request: bool = False
    """True runs it only when the user names it, sets one of its options or asks for `all`."""


@dataclass(frozen=True, kw_only=True)
class Preset(Component):
    """A named choice of methods, for --preset. The user's own settings override it."""

    kind = "preset"
    settings: Mapping[str, Any]
    """Any of the settings that choose methods, such as `criterion` and `set`. A `scorer` needs --features."""

    def __post_init__(self) -> None:
        Methods.model_validate(self.settings)

    def apply(self, settings: Settings) -> Settings:
        """The settings, with the preset's wherever the user gave none."""
        own = {name: value for name, value in self.settings.items() if name != "scorer" or settings.features}
        given = {name: getattr(settings, name) for name in settings.model_fields_set}
        options = {name: values | settings.set.get(name, {}) for name, values in own.get("set", {}).items()}
        return Settings.checked(own | given | {"set": settings.set | options})
