"""Sample sizes: how many cases an audit or a trial needs."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
from scipy.special import ndtri, stdtrit

import auditkit as ak

from .against_standard import standard_plan
from .detectable_effect import BASIS
from .latent_model import LatentModel
from .options import PlanOptions
from .pilot import PilotCounts
from .power import Discordance, solve

SHORTFALLS = (0.05, 0.1, 0.15, 0.2)
EFFECTS = (0.02, 0.05, 0.1)
MOST_SIMULATED_CASES = 4000
"""The largest caseload that is simulated in a few seconds."""
_STEPS, _MAKERS_A_STEP = 12, 250
_FROM_AUDIT = ("prevalence", "flag_rate", "auc", "shared_noise")
_OF_AUDITS = {"shortfall", "makers", "short_makers", "multiplicity", *_FROM_AUDIT}
_OF_TRIALS = {"effect", "base_rate", "shown_share"}


def sample_sizes(audits: Sequence[ak.Results], options: PlanOptions) -> list[ak.Section]:
    """A plan for an audit, for a trial, or for both, as the options that were given suggest."""
    if options.standard is not None or options.true_rate:
        if audits or options.model_fields_set & ((_OF_AUDITS | _OF_TRIALS) - {"makers", "short_makers"}):
            raise ak.InputError("Plan for a --standard on its own, without an audit's or a trial's options.")
        return [standard_plan(options)]
    for_audit = audits or options.model_fields_set & _OF_AUDITS
    for_trial = options.model_fields_set & _OF_TRIALS
    sections = _from_saved(audits[-1], options) if audits else []
    if not audits and (for_audit or not for_trial):
        sections.append(_from_options(options))
    if for_trial or not for_audit:
        sections.append(_trial(options))
    return sections


def _from_options(options: PlanOptions) -> ak.Section:
    shortfall = np.array(options.shortfall or SHORTFALLS)
    model = LatentModel.with_auc(**options.model_dump(include=set(_FROM_AUDIT)))
    model = replace(model, cluster_size=options.design_effect)
    basis = ak.Finding(
        "This assumes that {prevalence} of [cases] have the [event], that the [maker] flags {flag_rate}, and "
        "that both see the risk through normal noise. A saved audit, if you have one, assumes less.",
        {"prevalence": ak.rate(options.prevalence), "flag_rate": ak.rate(options.flag_rate)},
    )
    return _audit(model, model.discordance(shortfall), options.makers, 0, options, basis)


def _from_saved(audit: ak.Results, options: PlanOptions) -> list[ak.Section]:
    # Clusters that are given beside a saved audit can only be meant for a trial.
    supplied = _FROM_AUDIT if options.model_fields_set & _OF_TRIALS else (*_FROM_AUDIT, "cluster_size")
    if clash := [name for name in supplied if name in options.model_fields_set]:
        raise ak.InputError(f"A saved audit supplies {ak.flag_of(clash[0])}. Give one or the other.")
    sections = []
    for section, table in audit.tables():
        if table.name != BASIS:
            continue
        saved = {name: column.values for name, column in table.columns.items()}
        tested, judged_worse = (int(saved.pop(name)[0]) for name in ("tested", "found"))
        if saved.keys() != {field.name for field in fields(PilotCounts)}:
            continue
        pilot = PilotCounts(**saved)
        if not pilot.events[0]:
            continue
        n, gain = float(pilot.n[0]), pilot.positives * np.array(options.shortfall or SHORTFALLS)
        model, gain = pilot.fit_model(), np.where(gain < pilot.max_gain, gain, np.nan)
        discordance = pilot.discordance_by_gain(model, np.array([True]))(gain).times(1 / n)
        basis = ak.Finding(
            "This assumes [cases], clusters and disagreements like those of the saved audit's "
            "{n:[case]|[cases]}.",
            {"n": ak.count(n)},
        )
        given = "makers" in options.model_fields_set
        makers, found = (options.makers, 0) if given else (max(tested, 1), judged_worse)
        plan = _audit(model, discordance, makers, found, options, basis)
        sections.append(replace(plan, title=f"{plan.title}: {section.outcome}", outcome=section.outcome))
    if not sections:
        raise ak.InputError(
            "That audit cannot guide a plan. It must be an internal edition with every outcome known, in "
            "which the plan analysis ran. Without one, give --prevalence, --flag-rate and --auc."
        )
    return sections


def _audit(
    model: LatentModel,
    discordance: Discordance,
    makers: int,
    found: float,
    options: PlanOptions,
    basis: ak.Finding,
) -> ak.Section:
    level = options.level_among(makers, options.multiplicity, found)
    cases = discordance.cases_needed(level, options.power)
    shortfalls, factor = options.shortfall or SHORTFALLS, np.ones(len(cases))
    for row in np.flatnonzero(discordance.times(cases).few):
        factor[row] = _small_sample_factor(model, shortfalls[row], level, options.power)
    cases, rough = np.ceil(cases * np.nan_to_num(factor, nan=1)), np.isnan(factor)
    columns = {
        "shortfall": ak.points(shortfalls, "Shortfall, points"),
        "cases": ak.count(cases, "[Cases] for each [maker]"),
        "events": ak.count(np.ceil(cases * model.prevalence), "Of which [events]"),
        "rough": ak.yes_no(rough, "Rough", shown=bool(rough.any())),
    }
    finding = ak.Finding(
        "A shortfall is how much smaller a share of the [events] a [maker] catches than the machine with as "
        "many flags. With the caseload below, it leads to a verdict with a chance of {power} when "
        "{makers:[maker]|[makers]} {makers:?is|are} tested.",
        {"power": ak.rate(options.power), "makers": ak.count(makers)},
    )
    caption = "A dash marks a shortfall too large to occur with this machine. " * bool(np.isnan(cases).any())
    caption += (
        "A rough caseload rests on a handful of [cases] and could not be simulated, so its power may be off."
    ) * bool(rough.any())
    table = ak.Table("audit_plan", "Cases needed", columns, caption=caption.strip())
    return ak.Section("The [cases] that an audit needs", findings=[finding, basis], tables=[table])


def _small_sample_factor(model: LatentModel, shortfall: float, level: float, power: float) -> float:
    """The caseload at which the real test has this power, over the approximation's. NaN if too large.

    Robbins and Monro's stochastic approximation, on the probit of the power against the log of the caseload.
    """
    start = cases = float(model.discordance(np.array([shortfall])).cases_needed(level, power)[0])
    if not start <= MOST_SIMULATED_CASES:
        return np.nan
    # A seed of its own makes the plan a function of its options alone.
    rng, skill = np.random.default_rng(8191), float(model.correlation(model.caught - shortfall))
    slope = (ndtri(power) - ndtri(level) + 2) / 2
    for step in range(1, _STEPS + 1):
        p = model.simulate_p_values(skill, _MAKERS_A_STEP, max(round(cases), 2), rng)
        # Too few makers to see a miss say nothing against a power that is near 1.
        reached = np.clip(np.mean(p <= level), 0.02, max(power, 1 - 0.5 / _MAKERS_A_STEP))
        cases *= np.exp((ndtri(power) - ndtri(reached)) / (slope * step))
    return max(cases, 2) / start


def _trial(options: PlanOptions) -> ak.Section:
    effect = np.array(options.effect or [size if options.base_rate < 0.5 else -size for size in EFFECTS])
    shares = np.array([[options.shown_share], [1 - options.shown_share]])
    arms = np.maximum(np.ceil(trial_units(effect, options) * shares), 2)
    shown, not_shown = np.ceil(arms * options.cluster_size)
    clustered = options.cluster_size > 1
    columns = {
        "effect": ak.points(effect, "Effect, points"),
        "cases": ak.count(shown + not_shown, "[Cases] in all"),
        "shown": ak.count(shown, "Shown"),
        "not_shown": ak.count(not_shown, "Not shown"),
        "clusters": ak.count(arms.sum(axis=0), "Clusters", shown=clustered),
    }
    finding = ak.Finding(
        "A trial of the size below has a chance of {power} of showing that the recommendation moves a rate "
        "from {base} by that much. Effects on one kind of [case], such as the safe ones, need more.",
        {"power": ak.rate(options.power), "base": ak.rate(options.base_rate)},
    )
    table = ak.Table("trial_plan", "Cases needed", columns)
    return ak.Section("The [cases] that a trial needs", findings=[finding], tables=[table])


def trial_units(effect: ak.Floats, options: PlanOptions) -> ak.Floats:
    """The randomised units in both arms, for a two-sided test of a rate that moves from p0 to p1.

    (z_{1 - level/2} + z_power)² (p0 (1 - p0) / (1 - shown) + p1 (1 - p1) / shown) / effect² independent
    cases, raised for clusters, and again where few units make the test Student's t rather than z.
    """
    p0, p1, shown = options.base_rate, options.base_rate + effect, options.shown_share
    quantiles = np.array([[1 - options.level / 2], [options.power]])
    z, variance = ndtri(quantiles).sum(), p0 * (1 - p0) / (1 - shown) + p1 * (1 - p1) / shown
    units = z**2 * variance / effect**2 * options.design_effect / options.cluster_size
    balance = 4 * shown * (1 - shown)

    def excess(n: ak.Floats) -> ak.Floats:
        t = stdtrit(np.maximum(n * balance - 2, 1), quantiles).sum(axis=0)
        return np.asarray(n - units * (t / z) ** 2)

    return solve(excess, units, 2 * units + 100 / balance)
