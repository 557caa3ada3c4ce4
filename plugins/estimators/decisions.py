"""Whether showing the recommendation changed the decisions. No outcome is needed for that."""

import numpy as np

import auditkit as ak

from .methods.arms import Contrast, contrast
from .methods.grouping import Grouping
from .methods.trial import Trial
from .methods.trial_estimate import ALPHA, TrialEstimate
from .phrases import ARMS, MULTIPLICITY, RANDOMISED, RESTS_ON_RANDOMISATION, capitalised, decision_name
from .presentation import (
    CHANGE,
    clear_subgroups,
    dossier_tables,
    forest,
    interval_column,
    names_column,
    one_section,
    subgroup_forest,
    subgroup_table,
)
from .validation import trial_of

TITLE = "Decisions with and without the recommendation"
QUESTION = "Did the tool change decisions?"


def decisions(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    trial = trial_of(context)

    def lenient(grouping: Grouping) -> dict[str, ak.Column]:
        found = contrast(grouping, trial.decision == 0)
        return {
            "without": ak.count(grouping.arm_sizes[0], shown=False),
            "shown": ak.count(grouping.arm_sizes[1], shown=False),
            "rate_without": ak.rate(found.without.value, ARMS[0]),
            "rate_shown": ak.rate(found.shown.value, ARMS[1]),
            "change": interval_column(found.difference, CHANGE),
        }

    sentence = (
        "The most lenient decision went to {rate_without} of {without:[case]|[cases]} without the "
        "recommendation and {rate_shown} of {shown} with it, a change of {change:points}."
    )
    found = [[contrast(g, trial.decision == d) for g in trial.subgroups] for d in range(trial.k + 1)]
    sizes = [np.bincount(trial.decision[arm], minlength=trial.k + 1) for arm in trial.sides]
    columns = {
        "decision": ak.label(
            [trial.cases.decision_levels[code] for code in trial.codes],
            "Decision",
            display=[capitalised(decision_name(trial, d)) for d in range(trial.k + 1)],
        ),
        "not_shown": ak.count(sizes[0], ARMS[0]),
        "shown": ak.count(sizes[1], ARMS[1]),
        "change": interval_column([level[0].difference for level in found], CHANGE),
    }
    # An audit of makers has already said on the first page who was studied.
    studied = _studied(trial, "" if context.settings.audits_makers else "What was studied?")
    title = "Share of [cases] given the most lenient decision"
    findings = [studied, _answer(trial), *_notes(trial)]
    findings += clear_subgroups(
        trial,
        lambda grouping, alpha: contrast(grouping, trial.decision == 0, alpha=alpha).difference,
        "given the most lenient decision",
    )
    tables = [
        ak.Table("trial_decisions", "[Cases] by decision", columns),
        subgroup_table(trial, "lenient_by_subgroup", title, lenient, shown=bool(trial.protected)),
        *dossier_tables(trial, "lenient", title, (sentence,), lenient, list_groups=True),
    ]
    figures = [_figure(trial, found, int(np.min(sizes)))]
    return one_section(TITLE, findings, figures, tables, [RANDOMISED])


def _answer(trial: Trial) -> ak.Finding:
    """A tool can change who is flagged and not how many, so agreement with it is tested as well."""
    hits = [trial.decision == d for d in range(trial.k + 1 if trial.k > 1 else 1)]
    levels = len(hits)
    if trial.recommended is not None:
        hits.append(trial.flag == trial.recommended)
    plain, strict = (
        TrialEstimate.stack([contrast(trial.everyone, hit, alpha=alpha).difference for hit in hits])
        for alpha in (ALPHA, ALPHA / len(hits))
    )
    verdict, clearest = "Not clearly", 0
    if strict.sign[:levels].any():
        verdict, clearest = "Yes", int(np.argmax(np.maximum(strict.lower, -strict.upper)[:levels]))
    elif strict.sign.any():
        verdict = "Yes, in who was flagged, but not clearly in how many"
    elif plain.sign.any():
        verdict = "Not clearly" + MULTIPLICITY
    values = {
        "decision": ak.label([decision_name(trial, clearest)]),
        "change": interval_column(plain[clearest : clearest + 1]),
    }
    text = "Showing the recommendation changed the share of [cases] given {decision} by {change:points}"
    if trial.recommended is not None:
        values["agreement"] = interval_column(plain[-1:])
        text += ", and the share that agreed with it by {agreement}"
    return ak.Finding(
        f"{verdict}. {text}.",
        values,
        question=QUESTION,
        rests_on=RESTS_ON_RANDOMISATION,
        support=trial.support,
    )


def _studied(trial: Trial, question: str) -> ak.Finding:
    without, shown = trial.everyone.arm_sizes
    sizes = {"shown": ak.count(shown), "without": ak.count(without)}
    text = "The recommendation was shown for {shown:[case]|[cases]} and not for {without}."
    if trial.cluster is not None:
        sizes["clusters"] = ak.count(len(trial.cluster))
        text += " Every interval allows for their falling into {clusters} clusters."
    if not (lenient := decision_name(trial, 0)).startswith("the most lenient") and trial.affected:
        text += " The most lenient decision is {lenient}, and any other is a flag."
        sizes["lenient"] = ak.label([lenient])
    elif trial.affected:
        text += " Any decision but the most lenient is a flag."
    return ak.Finding(text, sizes, question=question, support=trial.support)


def _notes(trial: Trial) -> list[ak.Finding]:
    fewest, notes = trial.support, []
    if unused := [name for code, name in enumerate(trial.cases.decision_levels) if code not in trial.codes]:
        text = "Nobody used the decision {decision}, so the strata are those of the decisions that were used."
        notes.append(ak.Finding(text, {"decision": names_column(unused)}, support=fewest))
    if trial.cases.maker is not None and trial.makers is None:
        text = "No [maker] decided both with and without it, so there are no effects for single [makers]."
        notes.append(ak.Finding(text, support=fewest))
    return notes


def _figure(trial: Trial, found: list[list[Contrast]], smallest_cell: int) -> ak.Figure:
    names = [capitalised(decision_name(trial, d)) for d in range(trial.k + 1)]
    shares = {ARMS[0]: [level[0].without for level in found], ARMS[1]: [level[0].shown for level in found]}
    changes = {name: [each.difference for each in level] for name, level in zip(names, found, strict=True)}
    by_arm = forest("By arm", ak.Axis("Share of [cases]", "rate"), names, shares, "bars", ("muted", "ink"))
    by_subgroup, fewest = subgroup_forest(trial, "Change, by subgroup", changes)
    return ak.Figure(
        "trial_decisions",
        "Decisions in each arm",
        "The bars give each decision's share, from the most lenient down. The points give how showing the "
        "recommendation changed them. Where a 95% interval crosses 0, chance could explain the change.",
        [by_arm, by_subgroup],
        support=min(fewest, smallest_cell),
    )
