"""The criteria side by side."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

import auditkit as ak

from .curve_comparison import POOLED
from .figures import ellipse_section, posterior_section

TITLE = "How far the criteria agree"


def agreement(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    """Every criterion that could be applied, and then how the paper's two main ones decide."""
    found: dict[str, ak.Verdicts] = {}
    for criterion in context.criteria:
        # The `verdicts` analysis lists the criteria that could not be applied, with their reasons.
        with suppress(ak.CannotCompute):
            found[criterion.name] = context.verdicts(criterion.name)
    compared = _comparison(context, found)
    compared.tables += _segments(context, found)
    drawn = {"ellipse": ellipse_section, "bayes": posterior_section}
    return [compared, *(draw(context) for name, draw in drawn.items() if name in found)]


def _comparison(context: ak.Context, found: Mapping[str, ak.Verdicts]) -> ak.Section:
    """`found` holds the criteria that could be applied. The first gave the audit's verdicts."""
    names = list(found)
    guarantees = [criterion.guarantee for criterion in context.criteria if criterion.name in found]
    pooled = [name for name, words in zip(names, guarantees, strict=True) if words.endswith(POOLED)]
    cautions = _cautions(context) if pooled else []
    if len(names) == 1:
        alone = ak.Finding(
            "Only {name} was applied, so there is no other criterion to set beside it.",
            {"name": ak.label(names)},
            support=len(context.cases),
        )
        return ak.Section(TITLE, part="criteria", findings=[alone, *cautions])

    wins = np.array([verdicts.machine_wins for verdicts in found.values()])
    judged = np.array([verdicts.judged for verdicts in found.values()])
    both = _overlap(wins)
    summary = ak.Table(
        "criteria_summary",
        "What each criterion found, and what it controls",
        {
            "criterion": ak.label([name + "*" * (name in pooled) for name in names], "Criterion"),
            "judged": ak.count(judged.sum(axis=1), "Judged"),
            "machine_better": ak.count(np.diag(both), "Machine better"),
            "shared": ak.count(both[0], "Shared with the first"),
            "human_better": ak.count([_human_wins(each) for each in found.values()], "[Maker] better"),
            "controls": ak.text(
                [words.removesuffix(POOLED).strip() for words in guarantees], "What it controls", basis=()
            ),
        },
        caption="The figures count [makers]. The first row gives the audit's verdicts; the rest are for "
        "comparison. Not every criterion can find in the [maker]'s favour."
        + f" *A criterion of Hong, Lin, Tang and Wang (2019). {POOLED}"
        * bool(pooled),
        exported=False,
        support=len(context.evidence.makers),
    )
    return ak.Section(
        TITLE,
        part="criteria",
        findings=[_headline(names, wins), *cautions],
        figures=[_matrix(names, both)] if wins.any() else [],
        tables=[summary, _pairs(names, found, judged, both)],
    )


def _human_wins(verdicts: ak.Verdicts) -> float:
    wins = int(verdicts.human_wins.sum())
    return wins if wins or verdicts.p_human is not None else np.nan


def _overlap(marks: ak.Bools) -> ak.Ints:
    """For each pair of rows, the number of makers that both mark."""
    ones = marks.astype(float)
    return np.asarray(np.rint(ones @ ones.T), dtype=np.int64)


def _headline(names: list[str], wins: ak.Bools) -> ak.Finding:
    totals = wins.sum(axis=1)
    return ak.Finding(
        "The audit's verdicts come from {first}, by which the machine did better than "
        "{own:[maker]|[makers]}. Across {criteria} criteria that number runs from {fewest} to {most}, and "
        "{unanimous:is|are} named by all. The criteria share the same [cases], so agreement is not "
        "independent confirmation, and a finding by another criterion is not a verdict.",
        {
            "first": ak.label(names[:1]),
            "own": ak.count(totals[0]),
            "criteria": ak.number(len(names), basis=()),
            "fewest": ak.count(totals.min()),
            "most": ak.count(totals.max()),
            "unanimous": ak.count(wins.all(axis=0).sum()),
        },
        support=wins.shape[1],
    )


def _cautions(context: ak.Context) -> list[ak.Finding]:
    """Where these data depart from what the paper's criteria assume."""
    evidence, cases, makers = context.evidence, context.cases, len(context.evidence.makers)
    clustered = cases.unit is not None
    cautions = {
        "There is only one [maker], so the pooled curve comes from the very [cases] that are judged against "
        "it. Criteria that use it take it as exact, though it is no surer than their own rates.": makers == 1,
        "Some outcomes are not known. Criteria that use the pooled curve count each of them against the "
        "verdict in question, both in the [maker]'s rates and in the curve.": evidence.counts.unknown.any(),
        "Criteria that use the pooled curve ignore which rows belong together.": clustered,
        "Criteria that use the pooled curve ignore the --within levels.": cases.within is not None,
    }
    return [ak.Finding(words, support=len(cases)) for words, holds in cautions.items() if holds]


def _matrix(names: list[str], both: ak.Ints) -> ak.Figure:
    """Its cells are exact counts, so it declares no `support` and stays out of the public edition."""
    totals = np.diag(both)
    share = ak.ratio(both, totals[:, None]).ravel()
    row, column = np.divmod(np.arange(both.size), len(names))
    cells = ak.Layer(
        "cells", column, row, tone="machine", shade=np.nan_to_num(share), text=both.ravel().astype(str)
    )
    numbers = tuple(str(place + 1) for place in range(len(names)))
    return ak.Figure(
        "agreement",
        "[Makers] whom two criteria both find worse than the machine",
        "Each cell counts the [makers] for whom both its row's criterion and its column's find the machine "
        "better; the diagonal is each criterion's own count. A darker cell is a larger share of its row's "
        "count, so a dark row is a criterion that most others bear out.",
        [
            ak.Panel(
                ak.Axis("Criterion, numbered as the rows are", categories=numbers),
                ak.Axis("", categories=tuple(f"{name} {n}" for n, name in zip(numbers, names, strict=True))),
                [cells],
            )
        ],
    )


def _pairs(names: list[str], found: Mapping[str, ak.Verdicts], judged: ak.Bools, both: ak.Ints) -> ak.Table:
    first, second = np.triu_indices(len(names), 1)
    verdicts = np.array([each.verdict for each in found.values()])
    same = sum(
        _overlap(verdicts == verdict) for verdict in ak.Verdict if verdict is not ak.Verdict.insufficient
    )
    common, alike, totals = _overlap(judged)[first, second], np.asarray(same)[first, second], np.diag(both)
    return ak.Table(
        "agreement",
        "Agreement between each pair of criteria",
        {
            "criterion": ak.label(np.array(names)[first]),
            "other": ak.label(np.array(names)[second]),
            "judged_by_both": ak.count(common),
            "same_verdict": ak.count(alike),
            "agreement": ak.rate(ak.ratio(alike, common), basis=("judged_by_both", "same_verdict")),
            "machine_better_both": ak.count(both[first, second]),
            "machine_better_only_criterion": ak.count(totals[first] - both[first, second]),
            "machine_better_only_other": ak.count(totals[second] - both[first, second]),
        },
        shown=False,
    )


def _segments(context: ak.Context, found: Mapping[str, ak.Verdicts]) -> list[ak.Table]:
    """The thresholds at which the machine beats a maker, for each criterion that gives a range."""
    scale, tables = ak.ScoreScale.of(context.settings), []
    for name, verdicts in found.items():
        if verdicts.segment is None:
            continue
        beaten = verdicts.machine_wins
        columns = {
            "maker": ak.maker_id(context.evidence.maker_ids[beaten]),
            "criterion": ak.label(pd.Categorical([name]).repeat(beaten.sum())),
            "flags": ak.label(pd.Categorical([scale.side]).repeat(beaten.sum())),
        }
        for end, rules in zip("ab", verdicts.segment, strict=True):
            columns[f"threshold_at_{end}"] = ak.number(scale.sign * rules.threshold[beaten])
            columns[f"tie_share_at_{end}"] = ak.number(rules.share[beaten])
        tables.append(ak.Table("segments", name, columns, scope="maker", shown=False))
    return tables
