"""An audit as a pilot study: what its counts say of a maker who falls further short."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

import auditkit as ak

from .latent_model import LatentModel
from .power import Discordance


@dataclass(frozen=True)
class PilotCounts:
    """Counts over the known outcomes, one entry a maker. Saved audits hold them under these names."""

    n: ak.Floats
    flags: ak.Floats
    positives: ak.Floats
    machine_caught: ak.Floats
    gain: ak.Floats
    disputed: ak.Floats
    """2m."""
    events: ak.Floats
    """a + b."""
    variance: ak.Floats
    clusters: ak.Floats
    pairs: ak.Floats
    """Σ size² over the clusters."""
    outcome_pairs: ak.Floats
    """n times the design effect of everyone's outcomes, and next that of their flags."""
    flag_pairs: ak.Floats

    @classmethod
    def of(cls, evidence: ak.Evidence) -> Self:
        comparison, counts = evidence.comparison, evidence.counts
        low, high = comparison.against_machine, comparison.against_human
        # Each side fills only the other's disputed cases with the event.
        gain = low.machine_only - high.human_only
        known = 1 - np.nan_to_num(ak.ratio(counts.unknown, counts.n))
        clusters, pairs, outcome_pairs, flag_pairs = evidence.once(_clustering)
        return cls(
            n=counts.n * known,
            flags=counts.flags * known,
            positives=counts.positives.astype(float),
            machine_caught=counts.tp + gain,
            gain=gain,
            disputed=2 * comparison.differing * known,
            events=low.machine_only + high.human_only,
            variance=np.minimum(low.variance, high.variance),
            clusters=clusters,
            pairs=pairs,
            outcome_pairs=outcome_pairs,
            flag_pairs=flag_pairs,
        )

    @property
    def max_gain(self) -> ak.Floats:
        """The largest gain. Flags beyond the cases without the event cannot help catching."""
        return self.machine_caught - np.maximum(self.flags + self.positives - self.n, 0)

    def pooled(self) -> "PilotCounts":
        """All makers as one."""
        return PilotCounts(*(values.sum(keepdims=True) for values in vars(self).values()))

    def fit_model(self) -> LatentModel:
        """The normal model that matches all the makers together."""
        whole = {name: float(value[0]) for name, value in vars(self.pooled()).items()}
        n, positives = whole["n"], max(whole["positives"], 0.5)
        prevalence, flag_rate = np.clip([positives / n, whole["flags"] / n], 1e-6, 1 - 1e-3)
        caught, shortfall = whole["machine_caught"] / positives, whole["gain"] / positives
        size, outcomes, flags = (whole[name] / n for name in ("pairs", "outcome_pairs", "flag_pairs"))
        model = LatentModel.fit(prevalence, flag_rate, caught, shortfall, whole["disputed"] / n)
        return replace(model.clustered(size, outcomes, flags, shortfall), mean_size=n / whole["clusters"])

    def discordance_by_gain(self, model: LatentModel, wanted: ak.Bools) -> Callable[[ak.Floats], Discordance]:
        """The discordance of each wanted maker, as a function of their true gain.

        A worse maker differs from the machine more, and over more rows of a cluster. How much more comes
        from the model, and to that is added what sets each maker's own counts apart from the model's.
        """
        grid = np.linspace(0, 0.99, 14) ** 2 * model.max_shortfall
        table, base = model.discordance(grid), np.maximum(self.positives, 0.5)
        non_events = table.events * (1 / table.rate - 1)
        curves = (table.events / model.prevalence, non_events, table.inflation, table.deff)

        def expected(shortfall: ak.Floats) -> list[ak.Floats]:
            return [np.interp(shortfall, grid, curve) for curve in curves]

        def departure(seen: ak.Floats, size: ak.Floats, usual: ak.Floats) -> ak.Floats:
            variance = size * np.maximum(usual, seen.sum() / size.sum()) * model.cluster_size
            return _shrunk(seen - size * usual, size, variance)[wanted]

        events_now, non_events_now, inflation_now, design_now = expected(
            _shrunk(self.gain, base, self.variance)
        )
        n, positives = self.n[wanted], base[wanted]
        own_events = departure(self.events, base, events_now)
        own_non_events = departure(self.disputed - self.events, np.maximum(self.n, 1), non_events_now)
        fisher = self.events * (1 - np.fmin(ak.ratio(self.events, self.disputed), 1))
        # What V holds beyond the model is taken from all makers together: one maker's V is too noisy.
        excess = n * np.sum(self.variance - fisher * inflation_now * design_now) / self.n.sum()
        own_size = np.nan_to_num(ak.ratio(ak.ratio(self.pairs[wanted], n) - 1, model.cluster_size - 1))

        def discordance(gain: ak.Floats) -> Discordance:
            events, non_events, inflation, deff = expected(gain / positives)
            events = np.maximum(positives * (events + own_events), np.maximum(gain, 1e-9))
            rate = np.minimum(events / (events + np.maximum(n * (non_events + own_non_events), gain)), 0.999)
            deff = 1 + (deff - 1) * own_size
            deff = np.maximum(deff + excess / (events * (1 - rate) * inflation), deff / 4)
            return Discordance(gain, events, rate, inflation, table.cut_rate, deff)

        return discordance


def _shrunk(total: ak.Floats, size: ak.Floats, variance: ak.Floats) -> ak.Floats:
    """total / size, drawn toward everyone's by the share of its spread that chance explains.

    A maker is inconclusive rather than untested by having many discordant cases, so their raw count
    runs high.
    """
    mean = total.sum() / size.sum()
    apart = total - mean * size
    real = max(np.sum(apart**2 - variance), 0) / np.sum(size**2) * size**2
    return np.asarray(mean + apart / size * np.nan_to_num(ak.ratio(real, real + variance)))


def _clustering(evidence: ak.Evidence) -> list[ak.Floats]:
    """The last four fields of `PilotCounts`."""
    unit, n = evidence.cases.unit, (evidence.counts.n - evidence.counts.unknown).astype(float)
    if unit is None or not n.any():
        return [n] * 4
    rows = np.flatnonzero(evidence.outcome != ak.UNKNOWN)
    maker = evidence.maker[rows]
    cluster, keys = pd.factorize(maker.astype(np.int64) * len(unit) + unit.codes[rows])
    owner = np.asarray(keys) // len(unit)
    found = [np.bincount(owner, np.bincount(cluster) ** power, len(n)).astype(float) for power in (0, 2)]
    for values in (evidence.outcome[rows], evidence.flag[rows]):
        residual = values - ak.ratio(np.bincount(maker, values, len(n)), n)[maker]
        found.append(
            n * np.fmax(ak.ratio(np.sum(np.bincount(cluster, residual) ** 2), residual @ residual), 1)
        )
    return found
