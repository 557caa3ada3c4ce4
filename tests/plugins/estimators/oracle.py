"""The true value of each estimand, counted from potential outcomes, and how often intervals hold it."""

from copy import copy
from dataclasses import replace
from functools import cache, cached_property

import numpy as np
import pandas as pd

from auditkit import CannotCompute, Cases, Labels
from auditkit.simulation import TrialWorld, simulate_trial
from auditkit_plugins.estimators.itt import intention_to_treat
from auditkit_plugins.estimators.methods.bounds import as_estimates, bound
from auditkit_plugins.estimators.methods.fairness import pairwise_gaps
from auditkit_plugins.estimators.methods.principal import forecast, principal_scores, stratum_effects
from auditkit_plugins.estimators.methods.trial import Trial
from auditkit_plugins.estimators.optimal_decision import Costs, best_rules
from auditkit_plugins.estimators.optimal_provision import provision
from auditkit_plugins.estimators.sensitivity import fit_at_each_rho
from auditkit_plugins.estimators.systems import ErrorBounds, compare_systems, fit_nuisance, plain_difference

AT_LEAST = ("bounds", "principal_fairness", "systems, machine alone")
"""Their intervals are cautious by construction."""
EVERY = ("itt", "bounds", "principal_score", "sensitivity", "principal_fairness", "optimal", "systems")
WORLDS = {
    "by case": (TrialWorld(cases=2000, cluster_share=0), EVERY),
    "by maker": (TrialWorld(cases=3000, makers=40, assignment="maker", cluster_share=0.1, levels=2), EVERY),
    "confounded": (
        TrialWorld(cases=2000, cluster_share=0, confounding=0.4, levels=2),
        ("bounds", "sensitivity", "systems"),
    ),
    "no effect": (
        TrialWorld(cases=2000, cluster_share=0, uptake=0, bias=0, levels=2),
        ("bounds", "principal_score", "principal_fairness", "optimal"),
    ),
    "fixed outcome, 16 makers": (
        TrialWorld(cases=1600, makers=16, assignment="maker", cluster_share=0.1, levels=2, prevention=0),
        ("itt", "principal_score", "principal_fairness", "systems"),
    ),
    # With no cluster share the makers are alike, so the truth for each is that for all.
    "subgroups": (
        TrialWorld(cases=2000, makers=20, minority=0.15, cluster_share=0, levels=2),
        ("subgroups", "itt", "bounds", "principal_score", "sensitivity", "systems"),
    ),
}
COSTS = Costs(strict=1, lenient=1)


def as_trial(frame, outcome="outcome", *, cluster=None, affected=True, protected=("community",), maker=None):
    """A frame as the statistics take it, without the reading that a real source needs."""
    decision = frame["decision"].to_numpy()
    cases = Cases(
        row=np.arange(len(frame)),
        decision=decision,
        decision_levels=tuple(map(str, range(decision.max() + 1))),
        flag=decision > 0,
        outcomes={outcome: frame[outcome].to_numpy()},
        treatment=frame["shown"].to_numpy() == 1,
        recommendation=frame["recommendation"].to_numpy(),
        covariates=frame.filter(regex="^x").astype(float),
        protected={name: Labels.of(frame[name]) for name in protected},
        cluster=Labels.of(frame[cluster]) if cluster else None,
        maker=Labels.of(frame[maker]) if maker else None,
    )
    return Trial(cases, outcome, affected)


class Truth:
    """A large population with both potential decisions of every case."""

    def __init__(self, world, cases):
        self.world, self.k = world, world.levels - 1
        self.simulated = simulate_trial(
            world.model_copy(update={"cases": cases, "makers": cases}), seed=10**6
        )
        potential = self.simulated.potential
        self.r = potential["stratum"].to_numpy()
        self.d = [potential[f"decision_{z}"].to_numpy() for z in (0, 1)]
        self.b = (self.simulated.cases["community"] == "B").to_numpy()
        self.value = cache(self._value)

    @cached_property
    def minority(self):
        """The same for community B alone."""
        own, whole = copy(self), self.simulated
        own.simulated = replace(whole, cases=whole.cases[self.b], potential=whole.potential[self.b])
        own.r, own.d, own.value = self.r[self.b], [d[self.b] for d in self.d], cache(own._value)
        return own

    def change(self, hit, among=slice(None)):
        return hit(self.d[1])[among].mean() - hit(self.d[0])[among].mean()

    def aim(self, stratum):
        if stratum is None:
            return lambda d: d >= self.r
        return lambda d: d == 0 if stratum == 0 else d >= stratum if stratum <= self.k else d != self.k

    def errors(self, flag):
        return np.array([(~flag & (self.r > 0)).mean(), (flag & (self.r == 0)).mean()])

    def utility(self, decision):
        return np.select([decision > self.r, decision < self.r], [1 - COSTS.strict, -COSTS.lenient], 1).mean()

    @cached_property
    def best(self):
        """The best decision for each case, from the shares of the strata among cases of like true risk."""
        risk = 0.7 * self.simulated.cases["x1"] + 0.5 * self.simulated.cases["x2"]
        band = pd.qcut(risk, 100, labels=False).to_numpy()
        payoff = [
            np.select([d > self.r, d < self.r], [1 - COSTS.strict, -COSTS.lenient], 1)
            for d in range(self.k + 1)
        ]
        return np.argmax([np.bincount(band, each) for each in payoff], axis=0)[band]

    def rule_gain(self, rules, design):
        """How much more often decisions are right under these rules than when it is never shown."""
        columns, gain = self._rule_sample
        x = (
            columns[[covariate.column for covariate in design.covariates]].to_numpy() - design.centre
        ) / design.scale
        return np.mean([(gain * rule.picks(x)).mean() for rule in rules])

    @cached_property
    def _rule_sample(self):
        first = slice(100_000)
        columns = self.simulated.cases[first].filter(regex="^x").assign(community=1.0 * self.b[first])
        return columns, (1.0 * (self.d[1] == self.r) - (self.d[0] == self.r))[first]

    def _value(self, estimand, decision=None, stratum=None, arm=None):
        within = (self.r > 0) & (self.r <= self.k) if stratum is None else self.r == stratum
        advised = self.simulated.cases["recommendation"].to_numpy() > 0
        match estimand:
            case "decision":
                return self.change(lambda d: d == decision)
            case "outcome":
                return self.change(lambda d: d < self.r)
            case "share":
                return within.mean()
            case "effect":
                return self.simulated.effects[decision, stratum]
            case "ace_safe" | "ace_preventable" | "ace_risky":
                return self.change(self.aim(stratum), within)
            case "prevented":
                return -self.value("outcome")
            case "gap":
                hit = self.aim(stratum)(self.d[arm])
                return abs(hit[within & self.b].mean() - hit[within & ~self.b].mean())
            case "gap_change":
                return self.value("gap", None, stratum, 1) - self.value("gap", None, stratum, 0)
            case "utility":
                return self.utility(self.best if arm is None else self.d[arm])
            case "always_minus_never":
                return self.change(lambda d: d == self.r)
            case "errors":
                one, other = (self.d[1] > 0, self.d[0] > 0) if arm is None else (advised, self.d[arm] > 0)
                return self.errors(one) - self.errors(other)
        raise KeyError(estimand)


def checks(frame, truth, estimators, rng):
    """(estimator, estimand, what was measured, the true value) for one trial."""
    world = truth.world
    cluster = None if world.assignment == "case" else world.assignment
    maker = "maker" if "subgroups" in estimators else None
    trial = as_trial(frame, cluster=cluster, affected=world.prevention != 0, maker=maker)
    everyone, fold = trial.everyone, trial.folds(rng)
    # For each grouping that is checked: what it is called, the level, and that level's truth.
    checked = {everyone: ("", 0, truth)}
    if maker:
        checked = {
            trial.protected[0]: (", by group", 1, truth.minority),
            trial.makers: (", by maker", 0, truth),
        }

    def listed(estimator, estimates):
        for key, measured in estimates.items():
            if key.grouping in checked:
                kind, level, own = checked[key.grouping]
                scale = np.add(*key.grouping.arm_sizes)[level] if key.estimand == "prevented" else 1
                name = f"{key.estimand} d={key.decision} r={key.stratum}"
                value = scale * own.value(key.estimand, key.decision, key.stratum)
                yield estimator + kind, name, measured[level : level + 1], value, scale

    if "itt" in estimators:
        yield from listed("itt", intention_to_treat(trial))
    if "bounds" in estimators:
        yield from listed("bounds", as_estimates(trial, {g: bound(trial, g) for g in checked}))
    if "sensitivity" in estimators:
        yield from listed("sensitivity", fit_at_each_rho(trial, [world.confounding])[1])
    if "systems" in estimators:
        terms = compare_systems(trial, fit_nuisance(trial, fold), trial.shown.mean())
        bounded = "systems, machine alone" if trial.affected else "systems"
        for grouping, (kind, level, own) in checked.items():
            compared = [("systems", "simple", None, plain_difference(trial, grouping))]
            if grouping is not trial.makers:
                compared.append(("systems", "assisted", None, ErrorBounds.mean(grouping, terms[None])))
                compared += [
                    (bounded, f"machine less {z}", z, ErrorBounds.mean(grouping, terms[z])) for z in (0, 1)
                ]
            for estimator, name, arm, found in compared:
                fn, fp = own.value("errors", arm=arm)
                parts = {"fn": (found.fn, fn), "fp": (found.fp, fp), "loss": (found.loss(1), fn + fp)}
                for part, (measured, value) in parts.items():
                    yield estimator + kind, f"{name} {part}", measured[level : level + 1], value, 1
    if "principal_score" not in estimators:
        return
    strata = principal_scores(trial)
    yield from listed("principal_score", stratum_effects(strata))
    for r in trial.strata if "principal_fairness" in estimators else ():
        if found := pairwise_gaps(strata, trial.protected[0], r, trial.decision):
            for z in (0, 1):
                yield (
                    "principal_fairness",
                    f"gap r={r} z={z}",
                    found.largest(z),
                    truth.value("gap", None, r, z),
                    1,
                )
            yield "principal_fairness", f"change r={r}", found.change(), truth.value("gap_change", None, r), 1
    if "optimal" in estimators:
        probabilities = forecast(strata, fold)
        (rule,) = best_rules(strata, probabilities, [COSTS])
        for z, estimate in ((None, rule.utility), *enumerate(rule.makers)):
            yield "optimal_decision", f"utility z={z}", estimate.interval(), truth.value("utility", arm=z), 1
        found = provision(strata, probabilities, fold)
        values = {
            "always_minus_never": truth.value("always_minus_never"),
            "rule_minus_never": truth.rule_gain(found.by_fold, trial.design),
        }
        for name, value in values.items():
            yield "optimal_provision", name, found.values[name].interval(), value, 1


def coverage(world, estimators, trials, population):
    """For each estimand: its mean error, how often its interval held the truth, and how often it had one."""
    truth, rows = Truth(world, population), []
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        try:
            for estimator, name, found, value, scale in checks(
                simulate_trial(world, rng).cases, truth, estimators, rng
            ):
                if np.isfinite(found.lower[0]):
                    held = found.lower[0] <= value <= found.upper[0]
                    rows.append((estimator, name, (found.value[0] - value) / scale, held))
        except CannotCompute:
            continue
    frame = pd.DataFrame(rows, columns=["estimator", "estimand", "bias", "covered"])
    grouped = frame.groupby(["estimator", "estimand"], sort=False)
    return grouped.mean().assign(given=grouped.size() / trials)
