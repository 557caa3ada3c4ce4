"""The recommended rule, written so that an institution could apply it."""

import numpy as np
import pandas as pd

from auditkit import (
    Bools,
    Column,
    Finding,
    Floats,
    Ints,
    Section,
    Table,
    count,
    label,
    maker_id,
    number,
    rate,
)

from .contest import Contest
from .sample import Sample

TITLE = "The recommended rule"


def rule_section(
    winner: str, contest: Contest, sample: Sample, handed: Bools, lower_is_riskier: bool
) -> Section:
    """The rule that was tried on the held-out cases, in the units of the user's own score."""
    sign, side = (-1, "at or below") if lower_is_riskier else (1, "at or above")
    if winner == "handover":
        finding = Finding(
            "Let the machine decide the [cases] of the {handed:[maker]|[makers]} whom it beat in the "
            "handover experiment, each at their own threshold (see makers.csv), and leave every other "
            "decision as it is.",
            {"handed": count(handed.sum())},
            support=int(handed.sum()),
        )
        table = Table(
            "handover_rule",
            "The [makers] whose [cases] the machine would take",
            {"maker": maker_id(sample.maker.names[handed])},
            scope="maker",
            sentences=("Under the recommended policy the machine would decide the [cases] of {maker}.",),
            shown=False,
        )
        return Section(TITLE, part="policies", findings=[finding], tables=[table])
    if winner == "machine":
        rule = contest.machine_rule
        values = {"threshold": number(sign * rule.threshold), "tie_share": rate(rule.share)}
        sentence = f"Flag every [case] whose score is {side} {{threshold}}, whoever would have decided it."
        if np.count_nonzero(sample.score == rule.threshold[0]) > 1 and rule.share[0] < 1:
            sentence += " Of those exactly on it, flag only {tie_share}, chosen at random."
        table = Table("machine_rule", "The rule", values, shown=False, support=sample.support)
        return Section(
            TITLE,
            part="policies",
            findings=[Finding(sentence, values, support=sample.support)],
            tables=[table],
        )
    return _combined(contest, sample, sign, side)


def _combined(contest: Contest, sample: Sample, sign: int, side: str) -> Section:
    _, maker, level = sample.cells()
    levels, by_level = np.arange(len(sample.level)), len(sample.level) > 1

    def columns(thresholds: Floats, level: Ints) -> dict[str, Column]:
        kinds = pd.Categorical.from_codes(level, pd.Index(sample.level.names))
        listed = {"level": label(kinds, "Kind of [case]")} if by_level else {}
        for name, heading, threshold in (
            ("flagged", "If the [maker] flagged it", thresholds[1]),
            ("passed", "If they did not", thresholds[0]),
        ):
            actions = pd.Index(["Always flag", f"Flag {side} the threshold", "Never flag"])
            action = pd.Categorical.from_codes(1 + (threshold == np.inf) - (threshold == -np.inf), actions)
            listed[f"if_{name}"] = label(action, heading)
            listed[f"threshold_if_{name}"] = number(sign * threshold, "Threshold")
        return listed

    combination, exact = contest.combination, "The CSV file holds the thresholds to full precision."
    own = columns(combination.thresholds(contest.cut, level, maker), level)
    finding = Finding(
        "Let the [maker] decide first, without seeing the score. Then look up two thresholds: one for "
        "[cases] that they flagged, and one for those that they did not. Flag the [case] if its score is "
        f"{side} the one that applies. Each [maker]'s own pair, which allows for how readily and how well "
        "they flag, is in their dossier and in combined_rule.csv.",
        support=sample.support,
    )
    tables = [
        Table(
            "combined_rule_default",
            "The rule for a [maker] with no record",
            {"n": count(np.bincount(sample.level.codes, minlength=len(levels)), shown=False)}
            | columns(combination.thresholds(contest.cut, levels), levels),
            caption=exact,
        ),
        Table(
            "combined_rule",
            "The recommended rule for this [maker]'s [cases]",
            {"maker": maker_id(pd.Categorical.from_codes(maker, pd.Index(sample.maker.names)), "[Maker]")}
            | own,
            caption=f"The [maker] decides first, without seeing the score. It is no verdict. {exact}",
            scope="maker",
        ),
    ]
    return Section(TITLE, part="policies", findings=[finding], tables=tables)
