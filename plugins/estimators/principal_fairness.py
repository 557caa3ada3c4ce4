"""Whether showing the recommendation narrowed the gaps between protected groups."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes, group_sum

from .export import estimates_tables
from .methods.fairness import PairwiseGaps, balancing_weights, pairwise_gaps
from .methods.grouping import Estimates, Grouping, Key
from .methods.principal import Strata
from .methods.trial_estimate import TrialEstimate
from .phrases import ARMS, MULTIPLICITY, assumptions, cases_in, rests_on, stratum_name, stratum_word
from .presentation import forest, interval_column, names_column, one_section, subgroup_names
from .principal_score import reason_to_doubt, stratum_support

TITLE = "Fairness among [cases] of equal risk"
QUESTION = "Did it make decisions fairer?"
_STANDING = "Were groups of equal risk treated differently?"
GapsByStratum = dict[tuple[Grouping, int], PairwiseGaps]


class PrincipalFairnessOptions(ak.Options):
    """Options of `principal_fairness`."""

    every_cutoff: bool = False
    """Take the largest gap over all cut-offs of the decision, not only the stratum's own."""


def principal_fairness(context: ak.Context, options: PrincipalFairnessOptions) -> list[ak.Section]:
    strata = context.product(Strata)
    trial = strata.trial
    found: GapsByStratum = {}
    for grouping, r in product(trial.protected, trial.strata):
        if gaps := pairwise_gaps(strata, grouping, r, trial.decision, every_cutoff=options.every_cutoff):
            found[grouping, r] = gaps
    if not found:
        raise ak.CannotCompute("No protected attribute has two groups with enough [cases] in both arms.")
    fewest = min(
        stratum_support(strata, grouping, levels=each.compared) for (grouping, _), each in found.items()
    )
    groups = {g: ak.Behind(context.cases, by=context.cases.protected[g.name]) for g in trial.protected}
    behind = ak.Behind.stack([groups[g][each.compared] for (g, _), each in found.items()]).all()
    standing = () if reason_to_doubt(strata) else _standing_gaps(strata, found, fewest)
    findings = [replace(each, behind=behind) for each in (_answer(strata, found, fewest), *standing)]
    if left_out := _left_out(strata, found):
        text = "Left out of some comparisons, for too few [cases] or as the smallest of many: {groups}."
        findings.append(ak.Finding(text, {"groups": names_column(left_out)}))
    tables = [replace(t, behind=behind) for t in (_table(strata, found, fewest), *_exported(strata, found))]
    if trial.cases.maker is not None or trial.cases.within is not None:
        more, listed = _like_for_like(strata, found, options.every_cutoff, fewest, behind)
        findings, tables = findings + more, tables + listed
    figures = [replace(_figure(strata, found, fewest), behind=behind)]
    sections = one_section(TITLE, findings, figures, tables, assumptions(trial, scores=True))
    # An answer that nothing can be said must still stand above the table.
    return [replace(section, repeat_answers=bool(reason_to_doubt(strata))) for section in sections]


def _exported(strata: Strata, found: GapsByStratum, name: str = "gap") -> Iterator[ak.Table]:
    trial = strata.trial
    estimates, whole = Estimates(), trial.attributes
    for (grouping, stratum), gaps in found.items():
        for arm in (0, 1):
            estimates[Key(name, whole[grouping], stratum=stratum, arm=arm)] = gaps.largest(arm)
        estimates[Key(f"{name}_change", whole[grouping], stratum=stratum)] = gaps.change()
    return estimates_tables("principal_fairness", trial, estimates)


def _like_for_like(
    strata: Strata, raw: GapsByStratum, every_cutoff: bool, fewest: int, behind: ak.Behind
) -> tuple[list[ak.Finding], list[ak.Table]]:
    """The same gaps inside makers and --within levels."""
    trial, maker, within = strata.trial, strata.trial.cases.maker, strata.trial.cases.within
    parts = [each.codes for each in (maker, within) if each is not None]
    cell = 2 * reduce(lambda one, other: cross_codes(one, other).cell, parts).astype(np.intp) + trial.shown
    pairs = {grouping: cross_codes(cell, grouping.labels.codes) for grouping in trial.protected}
    same = " and ".join(["[maker]"] * (maker is not None) + ["--within level"] * (within is not None))
    among, found = f"among [cases] with the same {same}", GapsByStratum()
    for (grouping, r), gaps in raw.items():
        weight = strata.weights[r].value
        factor = balancing_weights(weight, pairs[grouping], gaps.compared)
        if inside := pairwise_gaps(
            strata, grouping, r, trial.decision, every_cutoff=every_cutoff, factor=factor
        ):
            found[grouping, r] = inside
            if maker is not None:
                by_arm = group_sum(trial.shown * len(maker) + maker.codes, weight * factor, 2 * len(maker))
                behind &= ak.Behind.weights(by_arm.reshape(2, -1)).all()
    text = f"Some gaps cannot be given {among}, since too few of those hold every group."
    findings = [ak.Finding(text, support=fewest)] * (len(found) < len(raw))
    if not found:
        return findings, []
    table = _table(strata, found, fewest)
    caption = f"{table.caption} Each group is weighted to one mix of them."
    caption += " This takes the model of risk to hold inside each." * trial.affected
    table = replace(
        table, name="principal_gaps_within", title=f"The gaps {among}", caption=caption, annex=True
    )
    if not reason_to_doubt(strata):
        findings += [replace(each, behind=behind) for each in _disagreement(strata, raw, found, among)]
    return findings, [replace(t, behind=behind) for t in (table, *_exported(strata, found, "within_gap"))]


def _disagreement(strata: Strata, raw: GapsByStratum, inside: GapsByStratum, among: str) -> list[ak.Finding]:
    """Where a clear gap most plainly goes, appears or turns round when like is compared with like."""
    strict, apart = strata.trial.alpha(2 * len(raw)), []
    for key, arm in product(inside, (0, 1)):
        whole, own = raw[key].largest(arm), inside[key].largest(arm)
        was, stays = (each[key].largest(arm, strict).lower[0] > 0 for each in (raw, inside))
        turned = stays and (raw[key].pair(arm) == inside[key].pair(arm)[::-1]).all()
        gone = was and own.lower[0] <= 0 and own.upper[0] < whole.value[0]
        if turned or gone or (stays and whole.lower[0] <= 0 and whole.upper[0] < own.value[0]):
            apart.append((abs(whole.value[0] - (-1 if turned else 1) * own.value[0]), key, arm, turned))
    if not apart:
        return []
    _, (grouping, stratum), arm, turned = max(apart, key=lambda each: each[0])
    cases, values = cases_in(strata.trial, stratum)
    values["attribute"] = ak.label([grouping.name])
    for name, gaps in (("raw", raw), ("inside", inside)):
        values[name] = interval_column(gaps[grouping, stratum].largest(arm))
    text = (
        f"For {cases}, {('without', 'with')[arm]} the tool, the gap by {{attribute}} is"
        f" {{raw:points}} in all, but {{inside}}{' the other way' * bool(turned)} {among}."
    )
    return [ak.Finding(text, values, question=_STANDING, rests_on=rests_on(strata.trial, scores=True))]


def _answer(strata: Strata, found: GapsByStratum, fewest: int) -> ak.Finding:
    """The verdict allows for the number of outcomes, attributes and strata that were looked at."""
    if why := reason_to_doubt(strata):
        rests = rests_on(strata.trial, scores=True)
        return ak.Finding(f"The trial cannot say. {why}", question=QUESTION, rests_on=rests, support=fewest)
    strict = TrialEstimate.stack([gaps.change(strata.trial.alpha(len(found))) for gaps in found.values()])
    narrowed, widened = (strict.sign < 0).any(), (strict.sign > 0).any()
    if widened:
        verdict = "Some gaps narrowed and some widened" if narrowed else "No, a gap widened"
        clearest = strict.lower.argmax()
    elif narrowed:
        verdict, clearest = "Yes, a gap narrowed and none clearly widened", strict.upper.argmin()
    else:
        verdict, clearest = "Not clearly", (np.abs(strict.value) / (strict.upper - strict.lower)).argmax()
    (grouping, stratum), gaps = list(found.items())[clearest]
    if not strict.sign.any() and gaps.change().sign[0]:
        verdict = "Not clearly" + MULTIPLICITY
    cases, values = cases_in(strata.trial, stratum)
    return ak.Finding(
        f"{verdict}. The clearest change was among {cases}: the gap by {{attribute}} "
        f"{'grew' if gaps.change().value[0] > 0 else 'shrank'}, by {{change:points}}.",
        values | {"attribute": ak.label([grouping.name]), "change": interval_column(gaps.change())},
        question=QUESTION,
        rests_on=rests_on(strata.trial, scores=True),
        support=fewest,
    )


def _standing_gaps(strata: Strata, found: GapsByStratum, fewest: int) -> Iterator[ak.Finding]:
    """A gap that the tool did not clearly change is still a gap. This gives each attribute's clearest."""
    strict = strata.trial.alpha(2 * len(found))
    for grouping in strata.trial.protected:
        own = [gaps for (each, _), gaps in found.items() if each is grouping]
        clear = [[gaps for gaps in own if gaps.largest(arm).lower[0] > 0] for arm in (0, 1)]
        sure = [any(gaps.largest(arm, strict).lower[0] > 0 for gaps in clear[arm]) for arm in (0, 1)]
        if not (arms := [arm for arm in (1, 0) if sure[arm] or 2 * len(clear[arm]) > len(own)]):
            continue
        arm = arms[0]
        widest = max(clear[arm], key=lambda gaps: gaps.largest(arm).lower[0])
        pair = widest.pair(arm)
        without, shown = (sum((gaps.pair(side) == pair).all() for gaps in clear[side]) for side in (0, 1))
        hedge = "" if sure[arm] else " Among so many comparisons that could be chance."
        yield ak.Finding(
            "By {attribute}, decisions were stricter for {stricter} than for {milder}, most clearly by"
            f" {{gap:points}} {('without', 'with')[arm]} the tool. With it the gap is clear at"
            f" {shown or 'none'} of {len(own)} levels of risk, and without it at {without or 'none'}.{hedge}",
            {
                "attribute": ak.label([grouping.name]),
                "stricter": ak.label(grouping.labels.names[pair[:1]]),
                "milder": ak.label(grouping.labels.names[pair[1:]]),
                "gap": interval_column(widest.largest(arm)),
            },
            question=_STANDING,
            rests_on=rests_on(strata.trial, scores=True),
            support=fewest,
        )


def _table(strata: Strata, found: GapsByStratum, fewest: int) -> ak.Table:
    columns = {
        "attribute": ak.label([grouping.name for grouping, _ in found], "By"),
        "stratum": ak.label([stratum_name(strata.trial, stratum) for _, stratum in found], "Stratum"),
    }
    for arm, words in enumerate(("not shown", "shown")):
        pairs = np.array([grouping.labels.names[gaps.pair(arm)] for (grouping, _), gaps in found.items()])
        columns[f"stricter_{arm}"] = ak.label(pairs[:, 0], "Stricter for")
        columns[f"milder_{arm}"] = ak.label(
            pairs[:, 1], "Than", shown=any(len(g.compared) > 2 for g in found.values())
        )
        columns[f"gap_{arm}"] = interval_column(
            [gaps.largest(arm) for gaps in found.values()], f"Gap, {words}"
        )
    columns["change"] = interval_column([gaps.change() for gaps in found.values()], "Change")
    caption = (
        "Each gap is the largest between two groups, in points, in how often a stratum got the decision that"
        " matters for it. One whose interval reaches 0 could be chance. A change above 0 is a wider gap."
    )
    title = "The gaps without and with the recommendation"
    return ak.Table("principal_gaps", title, columns, caption=caption, exported=False, support=fewest)


def _left_out(strata: Strata, found: GapsByStratum) -> list[str]:
    names = []
    for grouping, stratum in product(strata.trial.protected, strata.trial.strata):
        if made := found.get((grouping, stratum)):
            names += [
                name for level, name in enumerate(subgroup_names(grouping)) if level not in made.compared
            ]
        elif stratum not in strata.tied:
            names.append(f"{grouping.name} among the {stratum_word(strata.trial, stratum)}")
    return list(dict.fromkeys(names))


def _figure(strata: Strata, found: GapsByStratum, fewest: int) -> ak.Figure:
    panels = []
    for grouping in strata.trial.protected:
        if own := {stratum_name(strata.trial, r): each for (g, r), each in found.items() if g is grouping}:
            series = {ARMS[arm]: [each.largest(arm) for each in own.values()] for arm in (0, 1)}
            panels.append(
                forest(f"By {grouping.name}", ak.Axis("Largest gap, in points", "points"), list(own), series)
            )
    return ak.Figure(
        "trial_fairness",
        "The largest gap between groups, in each arm",
        "Each gap is in how often [cases] of one stratum got the decision that matters for it. At 0, groups "
        "of equal risk are treated alike. Chance alone makes the largest gap positive, so go by whether its "
        "95% interval reaches 0.",
        panels,
        support=fewest,
    )
