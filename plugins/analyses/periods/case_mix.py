"""How risky each maker's cases are, in a form that can be saved without the cases."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

import auditkit as ak
from auditkit.stats import Z95, Estimate, cluster_variance, effective_sample_size, group_sum, wilson_interval

BANDS = 5
QUANTILES = 200
_MOST_SORTED = 4_000_000
"""Beyond this many cases, the quantiles come from evenly spaced ones."""


def percentile(score: ak.Floats, quantiles: ak.Floats) -> ak.Floats:
    """The share of the quantiles below each score, with ties counting half."""
    below, not_above = np.searchsorted(quantiles, score), np.searchsorted(quantiles, score, side="right")
    return np.asarray((below + not_above) / (2 * len(quantiles)))


def band_of(quantiles: ak.Floats) -> ak.Ints:
    """The fifth that each quantile stands in. Tied scores share one, so a band may be empty."""
    return (percentile(quantiles, quantiles) * BANDS).astype(np.intp)


@ak.casewise
def banded(score: ak.Floats, quantiles: ak.Floats) -> ak.Ints:
    """Each score's band, from 0. A band begins at its lowest quantile, and the first takes all below."""
    bands, starts = np.unique(band_of(quantiles), return_index=True)
    band = np.full(len(score), bands[0], dtype=np.int8)
    for step, edge in zip(np.diff(bands), quantiles[starts[1:]], strict=True):
        band += (score >= edge) * np.int8(step)
    return band


@dataclass(frozen=True)
class Mix:
    """The scores and the event rate of one set of cases."""

    quantiles: ak.Floats
    counts: ak.Ints
    """Each maker's cases in each band."""
    effective: float
    """How many independent cases would tell as much about the scores."""
    event_rate: float
    """Among known outcomes."""
    event_rate_se: float

    @classmethod
    def of(cls, evidence: ak.Evidence) -> Self:
        """The mix of at least one case."""
        score, makers, cluster = evidence.score, len(evidence.makers), evidence.cluster
        ordered = np.sort(score[:: -(-len(score) // _MOST_SORTED)])
        quantiles = ordered[((np.arange(QUANTILES) + 0.5) / QUANTILES * len(ordered)).astype(np.intp)]
        band = ak.kept(banded(score, quantiles))
        counts = _tally(evidence.maker, makers, band)
        effective = float(len(score))
        if cluster is not None:
            effective = float(effective_sample_size(band, np.zeros_like(band), 1, cluster)[0])
        return cls(quantiles.astype(float), counts, effective, *_event_rate(evidence))

    def band_risks(self, reference: ak.Floats) -> ak.Floats:
        """The mean percentile, among the `reference` quantiles, of the scores in each band."""
        band, place = band_of(self.quantiles), percentile(self.quantiles, reference)
        return np.nan_to_num(ak.ratio(np.bincount(band, place, BANDS), np.bincount(band, None, BANDS)))

    def risks(self, reference: ak.Floats) -> ak.Floats:
        """The mean percentile of each maker's cases, taking a case at its band's mean."""
        return ak.ratio((self.counts * self.band_risks(reference)).sum(axis=1), self.counts.sum(axis=1))


@dataclass(frozen=True)
class Departures:
    """Each maker's mean risk percentile against that of everyone's cases in the same --within levels."""

    risk: Estimate
    typical: ak.Floats
    p: ak.Floats
    typical_event_rate: ak.Floats
    """What everyone's event rates in those levels imply for the maker's known outcomes."""


def departures(mix: Mix, evidence: ak.Evidence) -> Departures:
    """z = (risk - typical) n / √V, with V the larger of Σ (its level's s²) and Σ (cluster's total)²."""
    risk, values, size = mix.risks(mix.quantiles), mix.band_risks(mix.quantiles), mix.counts.sum(axis=1)
    band, within = banded(evidence.score, mix.quantiles), evidence.cases.within
    known = evidence.counts.positives + evidence.counts.negatives
    cases = mix.counts.sum(axis=0)[None] if within is None else _tally(within.codes, len(within), band)
    mean, square = (ak.ratio((cases * values**power).sum(axis=1), cases.sum(axis=1)) for power in (1, 2))
    spread = np.maximum(square - mean**2, 0)
    if within is None:
        typical, variance, events = size * mean, size * spread, known * mix.event_rate
    else:
        _, negatives, positives = _tally(within.codes, len(within), evidence.outcome + np.int8(1)).T[:3]
        event_rate = np.nan_to_num(ak.ratio(positives, positives + negatives))
        typical, variance = (
            group_sum(evidence.maker, ak.lookup(each, within.codes), len(size)) for each in (mean, spread)
        )
        expected = ak.lookup(event_rate, within.codes) * (evidence.outcome != ak.UNKNOWN)
        events = group_sum(evidence.maker, expected, len(size))
    if (cluster := evidence.cluster) is not None:
        # About everyone's mean, since the spread of a few clusters about their own says too little.
        residual = ak.lookup(values, band) - (mean[0] if within is None else ak.lookup(mean, within.codes))
        variance = np.maximum(variance, cluster_variance(residual, evidence.maker, len(size), cluster))
    error, typical = ak.ratio(np.sqrt(variance * (variance > 1e-12 * size)), size), ak.ratio(typical, size)
    p = 2 * ndtr(-ak.ratio(abs(risk - typical), error))
    return Departures(Estimate.normal(risk, error).clip(0, 1), typical, p, ak.ratio(events, known))


def _event_rate(evidence: ak.Evidence) -> tuple[float, float]:
    """Among known outcomes, with the standard error that Wilson's interval implies."""
    events = evidence.counts.positives.sum()
    known = effective = events + evidence.counts.negatives.sum()
    if evidence.cluster is not None:
        seen = (evidence.outcome != ak.UNKNOWN).view(np.int8)
        effective = effective_sample_size(evidence.outcome == 1, seen, 2, evidence.cluster)[1]
    rate = ak.ratio(events, known)
    lower, upper = wilson_interval(rate * effective, effective)
    return float(rate), float((upper - lower) / (2 * Z95))


@ak.summed
def _tally(owner: ak.Ints, owners: int, band: ak.Ints) -> ak.Ints:
    """Each owner's cases in each band."""
    return np.bincount(owner * np.intp(BANDS) + band, minlength=owners * BANDS).reshape(-1, BANDS)
