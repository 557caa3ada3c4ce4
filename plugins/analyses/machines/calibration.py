"""Whether scores can be read as probabilities: the Brier score, recalibration and the curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, stdtrit

import auditkit as ak
from auditkit.stats import Estimate, effective_clusters, effective_sample_size, group_sum, wilson_estimate

from .compared import ComparedMachine

_SUREST = 1e-9
"""A probability nearer than this to 0 or 1 has its log odds cut there."""
_GRID = 4096
"""Cases whose log odds agree to one part in this many are fitted as one, which moves no fit by 1e-7."""
_BINS = 10


@dataclass(frozen=True)
class Reliability:
    """The calibration of probabilities, among the known outcomes."""

    expected: float
    brier: Estimate
    intercept: Estimate
    """With the slope held at 1: calibration in the large."""
    slope: Estimate
    n: ak.Floats
    """For each point of the curve, as are the next three. Each is a band of risk, of equal width."""
    events: ak.Floats
    predicted: ak.Floats
    observed: Estimate


def reliability(risk: ak.Floats, outcome: ak.Ints, cluster: ak.Ints | None) -> Reliability:
    """Cox's (1958) recalibration, with sandwich errors. Every outcome is 0 or 1, and both occur."""
    log_odds = logit(np.clip(risk, _SUREST, 1 - _SUREST))
    lowest = log_odds.min()
    key = ((log_odds - lowest) * _GRID).astype(np.intp) * 2 + outcome
    used = np.flatnonzero(sizes := np.bincount(key))
    n, y = sizes[used], used % 2
    x, risks = group_sum(key, log_odds)[used] / n, group_sum(key, risk)[used]
    del log_odds

    def by_case(values: ak.Floats | ak.Ints) -> ak.Floats:
        spread = np.zeros(len(sizes), values.dtype)
        spread[used] = values
        return np.asarray(spread[key])

    def fitted(design: ak.Floats, offset: ak.Floats | float, start: list[float]) -> Estimate:
        """The last coefficient. It is missing where the score sorts the outcomes perfectly."""
        from scipy.optimize import root

        def score(beta: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
            p = expit(beta @ design + offset)
            return design @ (n * (y - p)), design * (n * p * (p - 1)) @ design.T

        beta = root(score, start, jac=True, method="lm", tol=1e-12).x
        if np.linalg.eigvalsh(information := -score(beta)[1])[0] < 1e-8:
            return Estimate.missing()
        influence = np.linalg.inv(information)[-1] @ design * (y - expit(beta @ design + offset))
        if cluster is None:
            return Estimate.normal(beta[-1], np.sqrt(n @ influence**2))
        return Estimate.normal(beta[-1], _clustered_error(by_case(influence), cluster))

    errors = (risk - outcome) ** 2
    errors -= (brier := errors.mean())
    brier_se = (np.linalg.norm(errors) if cluster is None else _clustered_error(errors, cluster)) / len(risk)
    # Tenths of the cases would put nine points at zero where events are rare. A few high risks set no width.
    mean = expit((used // 2 + 0.5) / _GRID + lowest)
    top = mean[np.searchsorted(np.cumsum(risks), 0.99 * risks.sum())]
    level = np.unique(np.minimum(mean / top * _BINS, _BINS - 1).astype(int), return_inverse=True)[1]
    cases, events = group_sum(level, n), group_sum(level, n * y)
    effective = (
        cases if cluster is None else effective_sample_size(outcome, by_case(level), len(cases), cluster)
    )
    return Reliability(
        expected=float(risks.sum()),
        brier=Estimate.normal(brier, brier_se).clip(0, 1),
        intercept=fitted(np.ones((1, len(x))), x, [0]),
        slope=fitted(np.array([np.ones(len(x)), x]), 0, [logit(events.sum() / len(risk)), 0]),
        n=cases,
        events=events,
        predicted=group_sum(level, risks) / cases,
        observed=wilson_estimate(events / cases, effective),
    )


def _clustered_error(influence: ak.Floats, cluster: ak.Ints) -> float:
    return float(np.sqrt(np.sum(group_sum(cluster, influence) ** 2) * few_cluster_widening(cluster)))


def few_cluster_widening(cluster: ak.Ints) -> float:
    """For few clusters, so that ±1.96 standard errors are a t interval."""
    clusters = float(effective_clusters(np.bincount(cluster)))
    return float(
        ak.ratio(clusters, clusters - 1)
        * (stdtrit(max(clusters - 1, 1), 0.975) / stdtrit(np.inf, 0.975)) ** 2
    )


def calibration_section(machines: Sequence[ComparedMachine]) -> ak.Section:
    title, found = "Can its scores be read as probabilities?", {}
    for place, machine in enumerate(machines):
        evidence = machine.evidence
        if (
            machine.gives_probabilities
            and evidence.counts.positives.any()
            and evidence.counts.negatives.any()
        ):
            known = evidence.outcome != ak.UNKNOWN if evidence.counts.unknown.any() else slice(None)
            cluster = None if evidence.cluster is None else evidence.cluster[known]
            found[place] = reliability(evidence.score[known], evidence.outcome[known], cluster)
    if not found:
        reason = "Calibration needs scores that are probabilities, and [cases] with and without the [event]."
        return ak.Section(title, part="machines", reason=reason)
    own, fits = [machines[place] for place in found], list(found.values())
    columns = {
        "machine": ak.label([machine.name for machine in own], "Machine"),
        "events": ak.count([fit.events.sum() for fit in fits], "[Events]"),
        "expected": ak.count(np.rint([fit.expected for fit in fits]), "Predicted"),
        **{
            name: ak.estimate_column(ak.number, Estimate.stack([getattr(fit, name) for fit in fits]), heading)
            for name, heading in {"intercept": "Intercept", "slope": "Slope", "brier": "Brier score"}.items()
        },
    }
    among = " Only [cases] with a known outcome are counted, and those may be unlike the rest." * bool(
        machines[0].evidence.counts.unknown.any()
    )
    caption = (
        "True probabilities have an intercept of 0 and a slope of 1. The Brier score is the mean squared"
        " error, so lower is better. Intervals are 95%, each on its own."
    )
    behind = ak.Behind.stack([machine.behind for machine in own])
    table = ak.Table("calibration", "Calibration", columns, caption=caption + among, behind=behind)
    curve = _curve_table(own, fits)
    finding = ak.Finding(
        "Read as probabilities, {machine} predicts {expected:[event]|[events]}, and {events}"
        f" occurred. {_faults(fits[0])}{among}",
        {name: columns[name].take([0]) for name in ("machine", "expected", "events")},
        behind=own[0].behind,
    )
    figures = [_calibration_figure(own, curve)]
    return ak.Section(title, part="machines", findings=[finding], figures=figures, tables=[table, curve])


def _faults(fit: Reliability) -> str:
    signs = {
        "too low": fit.intercept.lower[0] > 0,
        "too high": fit.intercept.upper[0] < 0,
        "too spread out": fit.slope.upper[0] < 1,
        "too close together": fit.slope.lower[0] > 1,
    }
    faults = " and ".join(words for words, shown in signs.items() if shown)
    return f"Its risks are {faults}." if faults else "No fault in its risks' level or spread is shown."


def _curve_table(machines: Sequence[ComparedMachine], fits: Sequence[Reliability]) -> ak.Table:
    columns = {
        "machine": ak.label(np.repeat([machine.name for machine in machines], [len(fit.n) for fit in fits])),
        "n": ak.count(np.concatenate([fit.n for fit in fits])),
        "predicted": ak.number(np.concatenate([fit.predicted for fit in fits])),
        "observed": ak.estimate_column(ak.rate, Estimate.stack([fit.observed for fit in fits])),
    }
    fewest = [np.minimum(fit.events, fit.n - fit.events) for fit in fits]
    behind = ak.Behind.stack([m.behind.support(few) for m, few in zip(machines, fewest, strict=True)])
    return ak.Table("calibration_curve", "Calibration curves", columns, shown=False, behind=behind)


def _calibration_figure(machines: Sequence[ComparedMachine], table: ak.Table) -> ak.Figure:
    predicted, observed = table.columns["predicted"].values, table.columns["observed"]
    top = np.ceil(10 * max(predicted.max(), observed.values.max())) / 10
    layers = [ak.Layer("line", [0, top], [0, top], "True probabilities", "muted", dashed=True)]
    for machine in machines:
        rows = np.flatnonzero(table.columns["machine"].values == machine.name)
        seen = ak.estimate_of(observed)[rows]
        tone = machine.style()[0]
        layers.append(ak.estimate_layer(predicted[rows], seen, machine.name, tone, behind=table.behind[rows]))
    caption = (
        "A mark is a band of scores, with the share of its [cases] that had the [event] and a 95% interval."
        " Marks above the line mean that the risk was higher than the machine said."
    )
    panel = ak.Panel(ak.Axis("Predicted risk", "rate"), ak.Axis("Observed", "rate"), layers)
    return ak.Figure(
        "calibration", "Predicted and observed risk", caption, [panel], behind=machines[0].behind
    )
