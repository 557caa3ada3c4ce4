"""Intention-to-treat effects of showing the recommendation: differences between the arms' means."""

import auditkit as ak

from .export import estimates_tables
from .methods.arms import contrast
from .methods.grouping import Estimates, Grouping, Key
from .methods.trial import Trial
from .phrases import ARMS, RANDOMISED
from .presentation import (
    CHANGE,
    clear_subgroups,
    dossier_tables,
    interval_column,
    one_section,
    subgroup_forest,
    subgroup_table,
)
from .validation import trial_of

TITLE = "Effect on the outcome"
_SENTENCE = (
    "The [event] followed in {events_without} of {without:[case]|[cases]} without the recommendation and in "
    "{events_shown} of {shown} with it, a change of {change:points}."
)


def intention_to_treat(trial: Trial) -> Estimates:
    """ΔP(D = d) for each decision, and ΔP(Y = 1), bounded where outcomes are unknown."""
    estimates = Estimates()
    for grouping in trial.groupings:
        for d in range(trial.k + 1):
            change = contrast(grouping, trial.decision == d).difference
            estimates[Key("decision", grouping, decision=d)] = change
        estimates[Key("outcome", grouping)] = contrast(grouping, trial.event, trial.unknown).difference
    return estimates


def itt(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    trial = trial_of(context)
    estimates = intention_to_treat(trial)

    def events(grouping: Grouping) -> dict[str, ak.Column]:
        without, shown = grouping.arm_totals(trial.event)
        return {
            "without": ak.count(grouping.arm_sizes[0], ARMS[0]),
            "events_without": ak.count(without, "With the [event]"),
            "shown": ak.count(grouping.arm_sizes[1], ARMS[1]),
            "events_shown": ak.count(shown, "With the [event]"),
            "change": interval_column(estimates[Key("outcome", grouping)], CHANGE),
        }

    fewest = trial.support
    findings = [ak.Finding(_SENTENCE, events(trial.everyone), support=fewest)]
    if trial.unknown.any():
        text = "The outcome of {unknown:[case]|[cases]} is unknown. Each range holds whatever it was."
        findings.append(ak.Finding(text, {"unknown": ak.count(trial.unknown.sum())}, support=fewest))
    if not trial.affected:
        text = "The decision cannot change this outcome, so a difference is one between the arms' [cases]."
        findings.append(ak.Finding(text, support=fewest))
    figures = []
    if trial.affected:
        findings += clear_subgroups(
            trial,
            lambda grouping, alpha: contrast(grouping, trial.event, trial.unknown, alpha=alpha).difference,
            "with the [event]",
        )
    if trial.protected and trial.affected:
        panel, fewest = subgroup_forest(
            trial, "", {"": [estimates[Key("outcome", g)] for g in trial.subgroups]}
        )
        title = "Change in the share of [cases] with the [event]"
        caption = (
            "Left of 0, showing the recommendation led to fewer [events]. The lines are 95% intervals; "
            "among many subgroups, one may miss 0 by chance."
        )
        figures.append(ak.Figure("trial_outcome", title, caption, [panel], support=fewest))
    tables = [
        subgroup_table(
            trial, "events_by_subgroup", "[Events] in each arm", events, shown=bool(trial.protected)
        ),
        *estimates_tables("itt", trial, estimates),
        *dossier_tables(trial, "events", TITLE, (_SENTENCE,), events, list_groups=trial.affected),
    ]
    return one_section(TITLE, findings, figures, tables, [RANDOMISED])
