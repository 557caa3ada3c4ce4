"""The recommended rule, written so that an institution could apply it."""

import numpy as np
import pandas as pd

import auditkit as ak

from .evaluation import Evaluation
from .sample import PolicyCases

TITLE = "The recommended rule"
_EXACT = "Thresholds are rounded here: apply those of {}.csv."


def rule_section(
    winner: str, evaluation: Evaluation, sample: PolicyCases, handover: ak.Handover, scale: ak.ScoreScale
) -> ak.Section:
    """The rule that was tried on the held-out cases, in the units of the user's own score."""
    if winner == "handover":
        return _handover(handover, sample, scale)
    return (
        _machine(evaluation, sample, scale) if winner == "machine" else _combined(evaluation, sample, scale)
    )


def _handover(handover: ak.Handover, sample: PolicyCases, scale: ak.ScoreScale) -> ak.Section:
    handed, point = handover.handed, handover.point
    threshold, share, ceiling = point.threshold[handed], point.share[handed], point.ceiling[handed]
    finding = ak.Finding(
        "Let the machine decide the [cases] of the {handed:[maker]|[makers]} whom it beat in the handover "
        f"experiment, and leave every other decision as it is. It flags a score {scale.side} that [maker]'s "
        "own threshold.",
        {"handed": ak.count(handed.sum())},
        support=int(handed.sum()),
        internal="Each is in their dossier and in handover_rule.csv.",
    )
    columns = {
        "maker": ak.maker_id(sample.maker.names[handed]),
        "threshold": ak.number(scale.sign * threshold),
        "tie_share": ak.rate(share),
        "ties_end": ak.number(scale.sign * ceiling),
    }
    said = columns | {
        "on_it": ak.rate(np.where((share < 1) & (ceiling == threshold), share, np.nan)),
        "near_it": ak.rate(np.where((share < 1) & (ceiling > threshold), share, np.nan)),
    }
    sentences = (
        "Under the recommended policy the machine would decide the [cases] of {maker}, and flag those whose "
        f"score is {scale.side} {{threshold}}. {_EXACT.format('handover_rule')}",
        "Of those exactly on it, it would flag only {on_it}, chosen at random.",
        "Of those from there to {ties_end}, it would flag only {near_it}, chosen at random.",
    )
    title = "The [makers] whose [cases] the machine would take"
    tables = [
        ak.Table("handover_rule", title, columns, scope="maker", shown=False),
        ak.Table("own_handover", "", said, scope="maker", sentences=sentences, shown=False, exported=False),
    ]
    return ak.Section(TITLE, part="policies", findings=[finding], tables=tables)


def _machine(evaluation: Evaluation, sample: PolicyCases, scale: ak.ScoreScale) -> ak.Section:
    rule = evaluation.machine_rule
    values = {"threshold": ak.number(scale.sign * rule.threshold), "tie_share": ak.rate(rule.share)}
    sentence = f"Flag every [case] whose score is {scale.side} {{threshold}}, whoever would have decided it."
    if np.count_nonzero(sample.score == rule.threshold[0]) > 1 and rule.share[0] < 1:
        sentence += " Of those exactly on it, flag only {tie_share}, chosen at random."
    finding = ak.Finding(f"{sentence} {_EXACT.format('machine_rule')}", values, support=sample.support)
    table = ak.Table("machine_rule", "The rule", values, shown=False, support=sample.support)
    return ak.Section(TITLE, part="policies", findings=[finding], tables=[table])


def _combined(evaluation: Evaluation, sample: PolicyCases, scale: ak.ScoreScale) -> ak.Section:
    _, maker, level = sample.cells()
    levels, by_level = np.arange(len(sample.level)), len(sample.level) > 1

    def columns(thresholds: ak.Floats, level: ak.Ints) -> dict[str, ak.Column]:
        kinds = pd.Categorical.from_codes(level, pd.Index(sample.level.names))
        listed = {"level": ak.label(kinds, "Kind of [case]")} if by_level else {}
        for name, heading, whose, threshold in (
            ("flagged", "If the [maker] flagged it", "Threshold if flagged", thresholds[1]),
            ("passed", "If they did not", "Threshold if not", thresholds[0]),
        ):
            actions = pd.Index(["Always flag", f"Flag {scale.side} the threshold", "Never flag"])
            action = pd.Categorical.from_codes(1 + (threshold == np.inf) - (threshold == -np.inf), actions)
            listed[f"if_{name}"] = ak.label(action, heading)
            listed[f"threshold_if_{name}"] = ak.number(scale.sign * threshold, whose)
        return listed

    combination = evaluation.combination
    own = columns(combination.thresholds(evaluation.cut, level, maker), level)
    finding = ak.Finding(
        "Let the [maker] decide first, without seeing the score. Then look up two thresholds: one for "
        "[cases] that they flagged, and one for those that they did not. Flag the [case] if its score is "
        f"{scale.side} the one that applies.",
        internal="Each [maker]'s own pair, which allows for how readily and how well they flag, is in their "
        "dossier and in combined_rule.csv.",
        support=sample.support,
    )
    tables = [
        ak.Table(
            "combined_rule_default",
            "The rule for a [maker] with no record",
            {"n": ak.count(np.bincount(sample.level.codes, minlength=len(levels)), shown=False)}
            | columns(combination.thresholds(evaluation.cut, levels), levels),
            caption=_EXACT.format("combined_rule_default"),
        ),
        ak.Table(
            "combined_rule",
            "The recommended rule for this [maker]'s [cases]",
            {"maker": ak.maker_id(pd.Categorical.from_codes(maker, pd.Index(sample.maker.names)), "[Maker]")}
            | own,
            caption="The [maker] decides first, without seeing the score. It is no verdict. "
            + _EXACT.format("combined_rule"),
            scope="maker",
        ),
    ]
    return ak.Section(TITLE, part="policies", findings=[finding], tables=tables)
