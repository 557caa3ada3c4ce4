"""Carries what an audit saw over to a maker who falls further short."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from auditkit import Bools, Evidence, Floats, ratio

from ...criteria.matched.comparison import by_maker
from ...statistics.intervals import effective_size
from .power import Disputes, least
from .signals import Signals

PRIOR_EVENTS = 4
"""A maker's variance is judged as if they had this many more events in dispute, typical of everyone's."""


@dataclass(frozen=True)
class Record:
    """Counts over the known outcomes, one entry a maker."""

    n: Floats
    flags: Floats
    positives: Floats
    machine_caught: Floats
    gain: Floats
    disputed: Floats
    """2m."""
    events: Floats
    """a + b."""
    variance: Floats
    repeats: Floats = field(default_factory=lambda: np.zeros(1))
    """The positives, times the design effect of catching them."""

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        comparison, counts = evidence.once(by_maker), evidence.counts
        low, high = comparison.against_machine, comparison.against_human
        # Each side fills only the other's disputed cases with the event.
        gain = low.machine_only - high.human_only
        known = 1 - np.nan_to_num(ratio(counts.unknown, counts.n))
        return cls(
            n=counts.n * known,
            flags=counts.flags * known,
            positives=counts.positives.astype(float),
            machine_caught=counts.tp + gain,
            gain=gain,
            disputed=2 * comparison.differing * known,
            events=low.machine_only + high.human_only,
            variance=np.minimum(low.variance, high.variance),
            repeats=counts.positives * _design_of_catching(evidence),
        )

    def pooled(self) -> "Record":
        """All makers as one."""
        return Record(*(values.sum(keepdims=True) for values in vars(self).values()))

    def if_short(self) -> Callable[[Floats], Disputes]:
        """Each maker's disputes as a function of their true gain.

        A worse maker also differs from the machine more. How much more comes from the normal model that
        matches all the makers together, and is added to each maker's own counts. Near-equals dispute single
        rows of a cluster, whereas a shortfall loses whole ones, so added disputes are clustered like catches.
        """
        whole = {name: float(value[0]) for name, value in vars(self.pooled()).items()}
        n, positives = whole["n"], max(whole["positives"], 0.5)
        prevalence, flag_rate = np.clip([positives / n, whole["flags"] / n], 1e-6, 1 - 1e-3)
        signals = Signals.matching(
            prevalence,
            flag_rate,
            whole["machine_caught"] / positives,
            whole["gain"] / positives,
            whole["events"] / n,
        )
        grid = np.linspace(0, 0.99, 14) ** 2 * signals.caught
        model, base = signals.disputes(grid), np.maximum(self.positives, 0.5)

        def expected(gain: Floats) -> list[Floats]:
            curves = (model.events / prevalence, model.events / model.rate, model.inflation)
            return [np.interp(gain / base, grid, curve) for curve in curves]

        # gain² - V estimates the square of the true gain.
        events_now, disputed_now, inflation_now = expected(
            np.sqrt(np.maximum(self.gain**2 - self.variance, 0))
        )
        implied = self.events * (1 - np.fmin(ratio(self.events, self.disputed), 1)) * inflation_now
        usual = (self.variance.sum() + 1) / (implied.sum() + 1)
        design = (self.variance + PRIOR_EVENTS * usual) / (implied + PRIOR_EVENTS)

        def disputes(gain: Floats) -> Disputes:
            more_events, more_disputed, inflation = expected(gain)
            events = np.maximum(self.events + base * (more_events - events_now), np.maximum(gain, 1e-9))
            disputed = np.maximum(self.disputed + self.n * (more_disputed - disputed_now), events + gain)
            added = np.clip(1 - self.events / events, 0, 1)
            clustered = design + added * np.maximum(whole["repeats"] / positives - design, 0)
            return Disputes(
                gain, events, np.minimum(events / disputed, 0.999), inflation, model.edge, clustered
            )

        return disputes


def detectable_gain(evidence: Evidence, level: float, power: float) -> tuple[Floats, Bools]:
    """The smallest true gain that would reach `level` with this power, whatever the unknown outcomes.

    NaN where even a maker who caught nothing would probably not reach it. Also where the figure is rough.
    """
    record = Record.of(evidence)
    disputes, most = record.if_short(), np.maximum(record.machine_caught, 0.5)
    filling = record.gain - evidence.once(by_maker).against_machine.gain
    gain = least(lambda gain: disputes(gain).power(level) >= power, 0, most, 12)
    possible = gain + filling <= most
    return np.where(possible, gain + filling, np.nan), possible & disputes(gain).few


def _design_of_catching(evidence: Evidence) -> float:
    unit = evidence.cases.unit
    if unit is None or not len(rows := np.flatnonzero(evidence.outcome == 1)):
        return 1.0
    cluster = evidence.maker[rows].astype(np.int64) * len(unit) + unit.codes[rows]
    return len(rows) / float(effective_size(evidence.flag[rows], np.zeros_like(rows), 1, cluster)[0])
