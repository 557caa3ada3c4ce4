"""Fits the policies on some cases, tries them on others, and picks one only if it wins."""

from dataclasses import dataclass

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes

from .combination import Combination, fit_combinations
from .gains import Gain, flag_probability_under, gain_in_accuracy, gain_of_ranking, gain_of_rule, rule_at
from .sample import PolicyCases

FOLDS = 4
PLENTY = 20_000
"""With more held-out cases than this, and enough events among them, they alone settle the recommendation."""
PLENTY_OF_EVENTS = 1_000


@dataclass(frozen=True)
class PolicyResult:
    """One policy on the held-out cases. Lists follow `PolicyCases.extremes`."""

    probability: ak.Floats
    """Each case's chance of a flag, under a rule that was fixed without these cases."""
    gains: list[Gain]
    evidence: Gain
    """The gain on every case that is out of sample for it, with unknown outcomes in the makers' favour."""
    risk: ak.Floats | None = None
    """What it ranks the cases by."""
    same_workload: Gain | None = None
    """The gain if it ranks each maker's cases but every maker keeps their number of flags."""


@dataclass(frozen=True)
class Evaluation:
    """`handover`, `machine` and `combined` against the makers."""

    entries: dict[str, PolicyResult]
    machine_rule: ak.OperatingPoints
    combination: Combination
    cut: float
    """The combined policy flags from this risk."""
    from_decisions: Gain
    """Its gain in accuracy over the machine alone at each maker's own threshold, out of sample."""
    decisions_help: bool
    """Whether that gain is clear, and it also catches more than that machine at the makers' FPR."""

    def assured(self, policy: str, level: float) -> float:
        """A lower limit for its gain. All the policies' limits hold together with chance 1 - level."""
        gain = self.entries[policy].evidence
        return gain.value - gain.margin(level / len(self.entries))

    def winner(self, level: float) -> str:
        """The policy with the highest assured gain, if that is positive and its held-out gain is clear.

        `combined` must also owe a clear gain to the decisions: knowing whose case it is helps without them.
        """
        ahead = [name for name, entry in self.entries.items() if entry.gains[0].clear]
        ahead = [name for name in ahead if name != "combined" or self.decisions_help]
        best = max(ahead, key=lambda name: self.assured(name, level), default=None)
        return best if best and self.assured(best, level) > 0 else "humans"


def evaluate_policies(
    training: PolicyCases, held_out: PolicyCases, handover: ak.Floats, rng: np.random.Generator
) -> Evaluation:
    """Rules are set on `training` at the makers' FPR there. `handover` is that policy's flag chances."""
    known, fills = training.known(), held_out.extremes()
    machine_rule, rules = rule_at(known.score, known), _combined_rules(known)
    margins, log_odds = _forecasts(rules, held_out)
    unseen = held_out
    if len(held_out) <= PLENTY or held_out.support <= PLENTY_OF_EVENTS:
        unseen = training.joined(held_out)
        margins, log_odds = np.concatenate([_out_of_fold(training, rng), [margins, log_odds]], axis=-1)

    gains = [gain_of_rule(handover, filled) for filled in fills]
    entries = {"handover": PolicyResult(handover, gains, gains[0])}
    for name, everywhere in {"machine": unseen.score, "combined": margins[0]}.items():
        risk = everywhere[-len(held_out) :]
        probability = flag_probability_under(machine_rule, risk) if name == "machine" else 1.0 * (risk >= 0)
        gains = [gain_of_ranking(risk, filled) for filled in fills]
        evidence = gains[0] if unseen is held_out else gain_of_ranking(everywhere, unseen.extremes()[0])
        same = gain_of_ranking(_beyond_own_cut(risk, held_out), held_out) if len(fills) == 1 else None
        entries[name] = PolicyResult(probability, gains, evidence, risk, same)
    # Outcomes that prove the makers right would flatter their decisions, so only known ones count here.
    seen, unseen = unseen.outcome != ak.UNKNOWN, unseen.known()
    with_them, without = (gain_of_ranking(margin[seen], unseen).value for margin in margins)
    added = gain_in_accuracy(log_odds[0][seen], log_odds[1][seen], unseen)
    return Evaluation(entries, machine_rule, *rules[0], added, with_them > without and added.clear)


def _combined_rules(known: PolicyCases) -> list[tuple[Combination, float]]:
    """The model with the decisions and the one without, each with its cut."""
    return [(model, _cut(model.risk(known), known)) for model in fit_combinations(known)]


def _cut(risk: ak.Floats, known: PolicyCases) -> float:
    """The point between two of the risks that comes nearest to the makers' FPR."""
    rule = rule_at(risk, known)
    edge = float(rule.threshold[0])
    if rule.share[0] < 0.5:
        return (edge + float(risk.min(where=risk > edge, initial=edge + 1))) / 2
    return (edge + float(risk.max(where=risk < edge, initial=edge - 1))) / 2


def _forecasts(rules: list[tuple[Combination, float]], new: PolicyCases) -> ak.Floats:
    """The new cases' risks less the cut, and then their risks; each under every rule."""
    risks = np.array([model.risk(new) for model, _ in rules])
    return np.array([risks - [[cut] for _, cut in rules], risks])


def _out_of_fold(training: PolicyCases, rng: np.random.Generator) -> ak.Floats:
    """Each case's `_forecasts` from the other folds. With no model, the maker's flag."""
    fold = ak.split(len(training), training.unit, [1] * FOLDS, rng)
    forecasts = np.tile(training.flag - 0.5, (2, 2, 1))
    for number in range(FOLDS):
        if (rest := training[fold != number].known()).support:
            forecasts[..., fold == number] = _forecasts(_combined_rules(rest), training[fold == number])
    return forecasts


def _beyond_own_cut(risk: ak.Floats, sample: PolicyCases) -> ak.Floats:
    """How many places each case stands above the last that its maker's number of flags would reach.

    It is scaled so that a common shift moves the odds of every maker's flag rate alike.
    """
    cell = sample.cells().cell
    n, flags = np.bincount(cell), np.bincount(cell, sample.flag)
    # The pairs come by cell and then by risk, with ties kept as ties.
    run = cross_codes(cell, np.unique(risk, return_inverse=True)[1]).cell
    tied = np.bincount(run)
    place = (np.cumsum(tied) - tied / 2)[run] - (np.cumsum(n) - flags)[cell]
    return np.asarray(place / (1 + flags * (n - flags) / np.maximum(n, 1))[cell])
