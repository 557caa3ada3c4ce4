"""Effects in each principal stratum, by weighting with principal scores."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import auditkit as ak

from .export import estimates_tables
from .methods.arms import contrast
from .methods.grouping import Estimates, Grouping, Key
from .methods.models import Link
from .methods.principal import Strata, principal_scores, stratum_effects, summary_effect
from .methods.trial_estimate import TrialEstimate
from .phrases import (
    AGAINST,
    assumptions,
    capitalised,
    decision_name,
    effect_name,
    effect_words,
    rests_on,
    strata_defined,
    stratum_name,
    stratum_word,
)
from .presentation import (
    CHANGE,
    dossier_tables,
    forest,
    interval_column,
    names_column,
    one_section,
    subgroup_names,
    subgroup_table,
)
from .validation import trial_of

TITLE = "Effects on safe, preventable and risky [cases]"


class ScoreOptions(ak.Options):
    """Options of `principal_score`."""

    model: Link = "probit"
    """The model of the outcome from which the principal scores come."""


def principal_score(context: ak.Context, options: ScoreOptions) -> list[ak.Section]:
    trial = trial_of(context)
    strata = principal_scores(trial, options.model)
    context.provide(strata)
    estimates = stratum_effects(strata)

    def summary(grouping: Grouping, stratum: int) -> TrialEstimate:
        return estimates[Key(summary_effect(stratum, trial.k)[0], grouping, stratum=stratum)]

    def summaries(grouping: Grouping) -> dict[str, ak.Column]:
        names = {f"stratum_{r}": ak.label([stratum_word(trial, r)] * grouping.levels) for r in trial.strata}
        return names | {f"change_{r}": interval_column(summary(grouping, r)) for r in trial.strata}

    sentences = tuple(
        f"Among {{stratum_{r}}} [cases], showing it changed how often the decision was "
        f"{effect_words(trial, r)} by {{change_{r}:points}}."
        for r in trial.strata
    )
    shares = [estimates[Key("share", trial.everyone, stratum=r)] for r in trial.strata]
    table = ak.Table(
        "strata",
        "Each stratum's share, and the change in the decision that matters for it",
        {
            "stratum": ak.label([effect_name(trial, r) for r in trial.strata], "Stratum and decision"),
            "share": interval_column(shares, "Share of [cases]", ak.rate),
            "change": interval_column([summary(trial.everyone, r) for r in trial.strata], CHANGE),
        },
        exported=False,
        support=stratum_support(strata),
    )
    by_subgroup = subgroup_table(
        trial,
        "strata_by_subgroup",
        "The same changes in each group, in points",
        lambda grouping: {
            f"change_{r}": interval_column(summary(grouping, r), effect_name(trial, r)) for r in trial.strata
        },
        shown=bool(trial.protected),
        support=min(stratum_support(strata, grouping) for grouping in trial.subgroups),
    )
    tables = [
        table,
        by_subgroup,
        *estimates_tables("principal_score", trial, estimates),
        *dossier_tables(trial, "strata", TITLE, sentences, summaries),
    ]
    return one_section(
        TITLE if trial.affected else "Effects on safe and risky [cases]",
        _findings(strata, estimates),
        [_figure(strata, estimates, shares)],
        tables,
        assumptions(trial, scores=True),
        annex=True,
    )


def stratum_support(strata: Strata, grouping: Grouping | None = None, levels: ak.Rows = slice(None)) -> int:
    """The fewest cases behind an estimate by stratum. A fitted stratum rests on every case."""
    grouping = grouping or strata.trial.everyone
    seen = (grouping.arm_totals(weight.value) for weight in strata.weights.values())
    sizes = (grouping.arm_sizes if strata.trial.affected else np.vstack(list(seen)))[:, levels]
    return int(sizes[sizes > 0].min())


def reason_to_doubt(strata: Strata) -> str:
    """Why no answer should rest on these scores. Empty where nothing speaks against them."""
    if strata.trial.affected and strata.trial.cases.covariates is None:
        return "Without covariates, the model cannot tell which [cases] are of equal risk."
    if strata.contradicted:
        return (
            "The model of the outcome does not fit the difference between the arms, so the recommendation "
            "or the [makers] may know of risks that the covariates miss."
        )
    return ""


def cautions(strata: Strata) -> list[ak.Finding]:
    """What must be read before any figure that rests on the scores."""
    if not (why := reason_to_doubt(strata)):
        return []
    text = f"{why} The figures here may be far off: go by the bounds."
    return [ak.Finding(text, support=strata.trial.support)]


def _findings(strata: Strata, estimates: Estimates) -> Iterator[ak.Finding]:
    trial, fewest = strata.trial, strata.trial.support
    yield from (replace(each, question=AGAINST * strata.contradicted) for each in cautions(strata))
    yield ak.Finding(strata_defined(trial), support=fewest)
    if Key("prevented", trial.everyone) in estimates:
        seen = _whole(-contrast(trial.everyone, trial.event).difference, len(trial))
        yield ak.Finding(
            "By the model, showing it for every [case] rather than for none would have prevented "
            "{prevented:[events]}. The arms alone put that at {seen}. A number below 0 means more [events].",
            {"prevented": _whole(estimates[Key("prevented", trial.everyone)]), "seen": seen},
            rests_on=rests_on(trial, scores=True),
            support=fewest,
        )
    for stratum in strata.tied:
        stricter, milder = (ak.label([decision_name(trial, d)]) for d in (stratum, stratum - 1))
        yield ak.Finding(
            "The [event] was no rarer after {stricter} than after {milder}, though chance could "
            "explain that. The two were given one risk, which leaves the stratum between them empty.",
            {"stricter": stricter, "milder": milder},
            question=AGAINST,
            support=fewest,
        )
    if strata.separated:
        names = [decision_name(trial, s) if isinstance(s, int) else str(s) for s in strata.separated]
        yield ak.Finding(
            "The data does not pin down the risk for {names}: there the outcome hardly varies, or another "
            "column says the same. Shares that depend on this have a wide interval or none.",
            {"names": names_column(names)},
        )
    if thin := _thin(strata):
        text = "No effect is given where an arm holds less than one [case] of a stratum: {thin}."
        yield ak.Finding(text, {"thin": names_column(thin)})


def _whole(estimate: TrialEstimate, times: int = 1) -> ak.Column:
    value, least, most = np.rint(times * np.array([estimate.value, estimate.lower, estimate.upper]))
    return ak.number(value, lower=least, upper=most)


def _thin(strata: Strata) -> list[str]:
    trial = strata.trial
    return [
        f"{stratum_name(trial, stratum)} among {name}"
        for stratum in trial.strata
        for grouping in trial.subgroups
        for name, present in zip(subgroup_names(grouping), strata.present(grouping, stratum), strict=True)
        if not present and stratum not in strata.tied
    ]


def _figure(strata: Strata, estimates: Estimates, shares: list[TrialEstimate]) -> ak.Figure:
    trial = strata.trial
    names = [stratum_name(trial, stratum) for stratum in trial.strata]
    effects = {
        capitalised(decision_name(trial, d)): [
            estimates[Key("effect", trial.everyone, decision=d, stratum=r)] for r in trial.strata
        ]
        for d in range(trial.k + 1)
    }
    return ak.Figure(
        "trial_strata",
        "The strata, and how their decisions changed",
        "A helpful tool moves safe [cases] towards the most lenient decision, and [cases] that need a strict "
        "one towards that. The lines are 95% intervals.",
        [
            forest("Size of each stratum", ak.Axis("Share of [cases]", "rate"), names, {"": shares}, "bars"),
            forest("Effect on each decision", ak.Axis(CHANGE, "points"), names, effects),
        ],
        support=stratum_support(strata),
    )
