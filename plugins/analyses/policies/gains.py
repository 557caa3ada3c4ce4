"""How many more events a policy catches than the makers, with as many false alarms."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

import auditkit as ak
from auditkit.stats import effective_clusters

from .sample import PolicyCases


@dataclass(frozen=True)
class Gain:
    """A policy's TPR at the makers' FPR, minus the makers' TPR."""

    value: float
    error: float
    clusters: float
    """The effective number of those that hold an event."""
    probability: ak.Floats
    """Each case's chance of a flag at that FPR."""
    terms: ak.Floats
    """Each case's part in the error of the gain, counted in events."""

    @classmethod
    def of(cls, value: float, probability: ak.Floats, terms: ak.Floats, sample: PolicyCases) -> "Gain":
        """The variance is the larger of the plain and the clustered Σ terms², plus that of one event."""
        event = sample.outcome == 1
        variance, clusters = float((terms**2).sum()), float(np.count_nonzero(event))
        if sample.unit is not None:
            clusters = float(effective_clusters(np.bincount(sample.unit.codes[event])))
            clustered = (np.bincount(sample.unit.codes, terms) ** 2).sum() * clusters
            variance = max(variance, clustered / (clusters - 1)) if clusters > 1 else np.inf
        error = float(np.sqrt(variance + 1) / np.count_nonzero(event))
        return cls(value, error, clusters, probability, terms)

    def beyond(self, other: "Gain", sample: PolicyCases) -> "Gain":
        """This gain less another on the same cases."""
        return Gain.of(self.value - other.value, self.probability, self.terms - other.terms, sample)

    def margin(self, tail: float) -> float:
        """The half-width that leaves this chance in one tail, by Student's t on the clusters."""
        return float(-stdtrit(max(self.clusters - 1, 1), tail) * self.error)

    @property
    def clear(self) -> bool:
        """Whether its 95% interval lies above 0."""
        return self.value > self.margin(0.025)


def rule_at(risk: ak.Floats, sample: PolicyCases) -> ak.OperatingPoints:
    """The one rule on `risk` that has the makers' FPR on these cases."""
    negatives = risk[sample.outcome == 0]
    alarms = sample.false_alarm_rate * len(negatives)
    negatives.partition(place := max(len(negatives) - 1 - int(alarms + 1e-9), 0))
    cut = negatives[[place]]
    share = (alarms - np.count_nonzero(negatives > cut)) / np.count_nonzero(negatives == cut)
    return ak.OperatingPoints(cut, np.clip([share], 0, 1).round(9), cut)


def flag_probability_under(rule: ak.OperatingPoints, risk: ak.Floats) -> ak.Floats:
    """Each case's chance of a flag under one rule."""
    return rule.flag_probability(risk, np.zeros(1, dtype=np.intp))


def gain_of_ranking(risk: ak.Floats, sample: PolicyCases) -> Gain:
    """Read the ROC curve of `risk` at the makers' FPR."""
    fpr, negatives = sample.false_alarm_rate, np.sort(risk[sample.outcome == 0])
    centre = (1 - fpr) * len(negatives)
    reach = 2 * np.sqrt(fpr * (1 - fpr) * len(negatives)) + 5
    low, high = negatives[np.clip([centre - reach, centre + reach], 0, len(negatives) - 1).astype(np.intp)]
    near = sample.outcome[(risk >= low) & (risk <= high)]
    return _gain(flag_probability_under(rule_at(risk, sample), risk), sample, near.sum() / (near == 0).sum())


def gain_of_rule(probability: ak.Floats, sample: PolicyCases) -> Gain:
    """Bring a fixed rule to the makers' FPR by dropping or adding flags at random."""
    wanted, has = sample.false_alarm_rate, probability[sample.outcome == 0].mean()
    movable = probability if has > wanted else 1 - probability
    events, negatives = (movable[sample.outcome == outcome].sum() for outcome in (1, 0))
    if not negatives:
        return _gain(probability, sample, 0)
    shift = (wanted - has) * np.count_nonzero(sample.outcome == 0) / negatives
    return _gain(probability + shift * movable, sample, events / negatives)


def gain_in_accuracy(log_odds: ak.Floats, rival: ak.Floats, sample: PolicyCases) -> Gain:
    """The share of the rival's squared error (Brier score) that these forecasts remove.

    It reads every threshold at once, so it tells two rankings apart where their TPRs at one FPR cannot.
    """
    own, other = ((expit(risk) - sample.outcome) ** 2 for risk in (log_odds, rival))
    value = float(1 - own.sum() / other.sum())
    terms = ((1 - value) * other - own) * np.count_nonzero(sample.outcome == 1) / other.sum()
    return Gain.of(value, np.empty(0), terms, sample)


def _gain(probability: ak.Floats, sample: PolicyCases, odds: float) -> Gain:
    """Σ y (w - d) / P, whose terms are y (w - d - gain) - odds (1 - y)(w - d).

    `odds` are those of the event at the margin, so the second term allows for matching the FPR on these
    same cases.
    """
    event, lead = sample.outcome == 1, probability - sample.flag
    value = float(lead[event].mean())
    return Gain.of(value, probability, np.where(event, lead - value, -odds * lead), sample)


def sketch(risk: ak.Floats, sample: PolicyCases) -> tuple[ak.Floats, ak.Floats]:
    """The ROC curve of `risk`, for a figure."""
    some = slice(None, None, 1 + min(len(sample) // 50_000, sample.support // 2_000))
    return ak.RocCurve.from_scores(risk[some], sample.outcome[some]).sketch(60)
