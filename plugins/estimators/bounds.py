"""Whether the recommendation helped, with the fewest assumptions."""

import numpy as np

import auditkit as ak

from .export import estimates_tables
from .methods.bounds import SHIFT_ALPHA, Bounds, as_estimates, benefit_signs, bound, explaining_shift
from .methods.trial import Trial
from .methods.trial_estimate import ALPHA, TrialEstimate
from .phrases import (
    MULTIPLICITY,
    RESTS_ON_RANDOMISATION,
    SHIFT_EFFECTS,
    assumptions,
    rests_on,
    strata_defined,
)
from .presentation import CHANGE, interval_column, one_section
from .validation import trial_of

TITLE = "Who gained, with the fewest assumptions"
QUESTION = "Did it help?"
_VERDICTS = {
    (1, 1): "Yes, both safe [cases] and those at risk",
    (1, 0): "It helped safe [cases], but not clearly those at risk",
    (0, 1): "It helped [cases] at risk, but not clearly safe ones",
    (0, 0): "Not clearly",
    (1, -1): "A trade: safe [cases] were decided better, and those at risk worse",
    (-1, 1): "A trade: [cases] at risk were decided better, and safe ones worse",
    (-1, 0): "No, safe [cases] were decided worse",
    (0, -1): "No, [cases] at risk were decided worse",
    (-1, -1): "No, both safe [cases] and those at risk were decided worse",
}
_PERHAPS_WORSE = {
    (1, -1): "A trade: safe [cases] were decided better, and those at risk perhaps worse",
    (-1, 1): "A trade: [cases] at risk were decided better, and safe ones perhaps worse",
}


def bounds(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    trial = trial_of(context)
    found = {grouping: bound(trial, grouping) for grouping in trial.groupings}
    overall = found[trial.everyone]
    tables = list(estimates_tables("bounds", trial, as_estimates(trial, found)))
    if not overall.refuted[0]:
        tables.append(_table(trial, overall))
    findings = [_answer(trial, overall)]
    return one_section(TITLE, findings, [], tables, assumptions(trial, scores=False), annex=True)


def _answer(trial: Trial, found: Bounds) -> ak.Finding:
    if found.refuted[0]:
        text = (
            "The arms differ in a way that the stated assumptions rule out, so only this is known: "
            "showing it changed the share of [cases] with the [event] by {events:points}."
        )
        values = {"events": interval_column(found.events.difference)}
        return ak.Finding(
            text, values, question=QUESTION, rests_on=RESTS_ON_RANDOMISATION, support=trial.support
        )
    if trial.affected:
        first, second = found.spared.difference, found.events.difference
        text = (
            "The share of [cases] with the most lenient decision and no [event] changed by {first:points}, "
            "and the share with the [event] by {second}."
        )
    else:
        first, second = found.effects[0], -found.effects[-1]
        text = (
            "Showing it changed how often [cases] without the [event] got the most lenient decision by "
            "{first:points}, and how often those with it got the strictest by {second}."
        )
    plain = benefit_signs(trial, found)
    strict = benefit_signs(trial, bound(trial, trial.everyone, trial.alpha(2)))
    verdict = _VERDICTS[strict]
    if plain != strict:
        # Caution about a harm must not turn a trade-off into good news.
        verdict = _PERHAPS_WORSE[plain] if sum(strict) > 0 and -1 in plain else verdict + MULTIPLICITY
    if sum(strict) and 0 in strict and not verdict.startswith("A trade"):
        if shift := explaining_shift(trial, *strict, ALPHA):
            verdict = f"A trade, as far as the trial shows: it made decisions {shift}, {SHIFT_EFFECTS[shift]}"
        elif sum(strict) > 0 and (shift := explaining_shift(trial, *strict, SHIFT_ALPHA)):
            verdict = f"Perhaps only a trade: it may have made decisions {shift}, {SHIFT_EFFECTS[shift]}"
    return ak.Finding(
        f"{verdict}. {text}",
        {"first": interval_column(first), "second": interval_column(second)},
        question=QUESTION,
        rests_on=rests_on(trial, scores=False),
        support=trial.support,
    )


def _table(trial: Trial, found: Bounds) -> ak.Table:
    rows = np.array([0, 1, 2] if trial.affected else [0, 2])
    shares, effects = TrialEstimate.stack(found.shares), TrialEstimate.stack(found.effects)
    missing = np.full(len(rows), np.nan)
    return ak.Table(
        "bounds",
        "Bounds on the effect in each stratum",
        {
            "stratum": ak.label(np.array(["Safe", "Preventable", "Risky"])[rows], "Stratum"),
            "aim": ak.label(
                np.array(["Most lenient", "Strict enough", "Not the strictest"])[rows], "Decision"
            ),
            "share": ak.rate(missing, "Share of [cases]", lower=shares.least, upper=shares.most),
            "bounds": ak.points(missing, CHANGE, lower=effects.least, upper=effects.most),
            "interval": ak.points(missing, "Allowing for chance", lower=effects.lower, upper=effects.upper),
            "sign": ak.label(np.array(["Unclear", "Up", "Down"])[effects.sign], "Direction"),
        },
        caption=f"{strata_defined(trial)} Each row bounds the change in how often the stratum got that "
        "decision. Up is helpful for the safe and the preventable.",
        exported=False,
        shown=trial.affected or bool(trial.unknown.any()),
        support=trial.support,
    )
