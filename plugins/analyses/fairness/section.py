"""The fairness of the decisions as a section of the report."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import itemgetter

import numpy as np

import auditkit as ak

from .breakdown import PolicyGaps, RatesByCategory
from .categories import left_out
from .disparities import MEASURES, PairwiseGap, fewest
from .tables import HEADINGS, POLICIES, gap_tables, has_unknown, overall_table, policy_table

TITLE = "Fairness of the decisions"
QUESTION = "Do the decisions fall differently on protected groups?"
_NAMES = {
    "fpr": "false alarm rate",
    "tpr": "share of [events] caught",
    "flag_rate": "share of [cases] flagged",
}
_MOST_DRAWN = 12
_Gap = tuple[PolicyGaps, str, PairwiseGap]
"""With its measure."""
_CAUTION = (
    "These measures are easily misused. A gap is not proof of discrimination, and no gap is not proof of "
    "fairness: they do not say why a gap arose, or whether people who are alike were treated alike. Read the "
    "limits that this report lists for them before quoting one."
)
_LIMITATIONS = [
    "Flag rates and impact ratios ignore how common the [event] is in each category, so correct decisions "
    "can have a low ratio. The four-fifths rule is a screening convention from US employment practice, not a "
    "test of fairness. It concerns the favourable decision: where a flag is a burden, read "
    "impact_ratio_unflagged in fairness.csv.",
    "Where the [event] is more common in one category, no imperfect way of deciding can equalise the share "
    "caught, the false alarms and the share of flags that were right all at once. Decide which matters "
    "before looking, and do not pick the one that suits.",
    "The recorded outcome is taken as the truth. If it is recorded more readily in one category, as arrests "
    "can be, the error rates carry that bias.",
    "A gap overall can come from which [makers] see which [cases], even when no [maker] has one. The machine "
    "keeps each [maker]'s own number of flags, so it shares that part of a gap. The like-for-like gaps leave "
    "that part out, though who is sent to whom can itself be unfair.",
]


def describe(
    results: Sequence[tuple[RatesByCategory, PolicyGaps]],
    by_owner: Sequence[ak.Table],
    handover: ak.Handover | None,
    no_handover: str,
    too_many_categories: list[str],
    where: str,
) -> ak.Section:
    """`no_handover` is the reason when `handover` is None, and `where` names the strata."""
    parts, gaps = [part for part, _ in results], [found for _, found in results]
    changed = handover is not None and bool(handover.handed.any())
    shown = [*POLICIES][: 4 if changed else 2]
    everyone = int(parts[0].counts["n"].sum())
    humans = [found for found in gaps if found.policy == "humans"]
    findings = [_headline([found for found in humans if not found.attribute.is_intersection], everyone)]
    findings += _second_gap(humans)
    findings += _disagreement(humans, where)
    findings += _machines_gap(results)
    findings += [finding for found in humans for finding in _details(found, gaps, shown, everyone)]
    if has_unknown(parts):
        findings.append(
            ak.Finding(
                "{unknown} of {n:[case]|[cases]} have no known outcome. Flag rates and impact ratios need "
                "none. The other measures are given as ranges, which can hide a real gap.",
                {"unknown": ak.count(parts[0].counts["unknown"].sum()), "n": ak.count(everyone)},
                support=everyone,
            )
        )
    findings += [
        replace(_handover_remark(handover, no_handover), support=everyone),
        ak.Finding(_CAUTION, support=everyone),
    ]
    findings += left_out(too_many_categories, everyone)

    def of(policy: str) -> list[RatesByCategory]:
        return [part for part in parts if part.policy == policy]

    tables = [
        *gap_tables(gaps, shown, ak.BOUNDS_CAPTION * has_unknown(parts), where),
        policy_table(
            of("humans"),
            "The [makers]' decisions",
            "The impact ratio is a category's share flagged, over that of the most flagged category. One "
            "that is small or unknown sets no bar for the others, and stands at 1 if it is higher. TPR is "
            "the share of [events] that were flagged, and FPR the share of the other [cases] that were.",
        ),
        policy_table(
            of("machine"), "The machine's decisions", "It has each [maker]'s [cases], and as many flags."
        ),
    ]
    if changed:
        tables.append(policy_table(of("handover"), "After the handover", "On the held-out [cases] only."))
    pairs = zip(of("humans"), of("machine"), strict=True)
    drawn = [pair for pair in pairs if not pair[0].attribute.is_intersection]
    return ak.Section(
        TITLE,
        part="fairness",
        findings=findings,
        figures=[replace(_figure(n, *pair), annex=n > 1) for n, pair in enumerate(drawn, 1)],
        tables=[*(replace(table, annex=True) for table in tables), overall_table(parts), *by_owner],
        repeat_answers=False,
        assumptions=_LIMITATIONS,
    )


def _handover_remark(handover: ak.Handover | None, why_none: str) -> ak.Finding:
    if handover is None:
        return ak.Finding(
            "Nothing can be said of fairness after a handover. {why}", {"why": ak.text([why_none])}
        )
    if not handover.handed.any():
        return ak.Finding(
            "No [maker] would be handed over, so a handover would leave these figures as they are."
        )
    return ak.Finding(
        "The handover is measured on held-out [cases] only, so compare it with the decisions on those."
        + " They come from the paper's split, which flatters the handover." * handover.by_cell
    )


def _significant(found: PolicyGaps, measures: Iterable[str]) -> list[_Gap]:
    return [(found, name, gap) for name in measures if (gap := found.measures[name]) and gap.significant]


def _clearest(
    gaps: Sequence[PolicyGaps], ranks: Iterable[Iterable[str]] = (("fpr", "tpr"), ("flag_rate",))
) -> _Gap | None:
    """Of single attributes, in the first rank of measures that has one. Errors come before flags."""
    single = [found for found in gaps if not found.attribute.is_intersection]
    for measures in ranks:
        if clear := [each for found in single for each in _significant(found, measures)]:
            return max(clear, key=lambda each: each[2].size.lower[0])
    return None


def _headline(humans: Sequence[PolicyGaps], everyone: int) -> ak.Finding:
    rests_on = (
        "the outcome being recorded alike for every category. If not, a gap in errors may be the records' own"
    )
    if lead := _clearest(humans):
        finding = _gap(*lead)
        sentence = finding.text + " A gap alone does not show discrimination."
        return replace(finding, text=sentence, question=QUESTION, rests_on=rests_on)
    gaps = [gap for found in humans for name in _NAMES if (gap := found.measures[name])]
    if not gaps:
        sentence = "No protected attribute has two recorded categories with enough [cases] to compare."
        return ak.Finding(sentence, question=QUESTION, support=everyone)
    return ak.Finding(
        "No clear gap was shown in how often the [makers] flag, catch [events] or raise false alarms. "
        "The [cases] do not rule out gaps of up to {ceiling:point|points}.",
        {"ceiling": ak.points(max(gap.upper_bound for gap in gaps))},
        question=QUESTION,
        rests_on=rests_on,
        support=min(gap.fewest for gap in gaps),
        behind=ak.Behind.stack([found.categories[found.compared] for found in humans]),
    )


def _second_gap(humans: Sequence[PolicyGaps]) -> list[ak.Finding]:
    """Another attribute's clearest, lest the headline's be taken for the only one."""
    lead = _clearest(humans)
    other = lead and _clearest([found for found in humans if found is not lead[0]])
    return [replace(_gap(*other), question=QUESTION)] if other else []


def _machines_gap(results: Sequence[tuple[RatesByCategory, PolicyGaps]]) -> list[ak.Finding]:
    """The machine's clearest gap, in errors if it has one, beside the makers' in the same two categories."""
    machine = [found for _, found in results if found.policy == "machine"]
    if not (lead := _clearest(machine, ([measure] for measure in _NAMES))):
        return []
    (found, measure, gap), finding = lead, replace(_gap(*lead), question=QUESTION)
    own = next(part for part, _ in results if part.policy == "humans" and part.attribute is found.attribute)
    high, low = own.estimates[measure].value[np.searchsorted(own.category, [gap.higher, gap.lower])]
    if np.isnan(high - low):
        return [finding]
    sentence = finding.text[:-1] + ", against {makers} for the [makers]."
    return [replace(finding, text=sentence, values={**finding.values, "makers": ak.points(high - low)})]


def _disagreement(humans: Sequence[PolicyGaps], where: str) -> list[ak.Finding]:
    """The first page has the one that most concerns its headline, and the section one for each attribute."""
    lead, chosen = _clearest(humans), []
    for found in humans:
        headline = (lead[1], lead[2].higher, lead[2].lower) if lead and lead[0] is found else None
        ranked = [
            ((name, one.first, one.second) == headline, one.size, found.attribute, name, one)
            for name, one in found.disagreements
            if name in _NAMES
        ]
        chosen += [max(ranked, key=itemgetter(0, 1))] if ranked else []
    return [
        one.finding(attribute.name, attribute.labels, _NAMES[name], where, QUESTION * (rank == 0))
        for rank, (_, _, attribute, name, one) in enumerate(
            sorted(chosen, key=itemgetter(0, 1), reverse=True)
        )
    ]


def _gap(found: PolicyGaps, measure: str, gap: PairwiseGap) -> ak.Finding:
    names = found.attribute.labels.names
    values = {
        "attribute": ak.label([found.attribute.name]),
        "higher": ak.label([names[gap.higher]]),
        "lower": ak.label([names[gap.lower]]),
    }
    behind = found.behind(measure).support(gap.fewest)
    whose = "[makers]'" if found.policy == "humans" else "machine's"
    sentence = f"By {{attribute}}, the {whose} {_NAMES[measure]} is "
    if np.isnan(gap.size.value[0]):
        sentence += (
            "higher for {higher} than for {lower} by at least {gap:point|points}, whatever the unknown "
            "outcomes were."
        )
        return ak.Finding(sentence, values | {"gap": ak.points(gap.size.lower)}, behind=behind)
    sentence += "{high} for {higher} and {low} for {lower}: a gap of {gap:point|points}."
    high, low = gap.rates.value
    values |= {"high": ak.rate(high), "low": ak.rate(low), "gap": ak.estimate_column(ak.points, gap.size)}
    return ak.Finding(sentence, values, behind=behind)


def _details(
    humans: PolicyGaps, gaps: Sequence[PolicyGaps], shown: Sequence[str], everyone: int
) -> list[ak.Finding]:
    """For one attribute, the measures in which each policy has a clear gap."""
    values = {"attribute": ak.label([humans.attribute.name])}
    if not any(humans.measures.values()):
        sentence = "By {attribute}, fewer than two recorded categories have enough [cases] to compare."
        return [ak.Finding(sentence, values, support=everyone)]
    clauses, pairs = {}, []
    subjects = {
        "humans": "the [makers] show",
        "machine": "The machine shows",
        "handover": "The handover shows",
    }
    for found in gaps:
        if found.attribute is humans.attribute and found.policy in shown and found.policy in subjects:
            *first, last = [f"the {_NAMES[name]}" for _, name, _ in _significant(found, _NAMES)] or [""]
            listed = " and ".join(filter(None, [", ".join(first), last]))
            said = f"a clear gap in {listed}." if last else "no clear gap."
            clauses[found.policy] = f"{subjects[found.policy]} {said}"
            pairs += [found.behind(name) for name in _NAMES if found.policy != "handover"]
    handover = clauses.pop("handover", "")
    return [
        ak.Finding(
            "By {attribute}, " + " ".join(clauses.values()),
            values,
            support=min(gap.fewest for gap in humans.measures.values() if gap),
            behind=ak.Behind.stack(pairs),
            internal=handover,
        )
    ]


def _figure(position: int, humans: RatesByCategory, machine: RatesByCategory) -> ak.Figure:
    drawn = np.sort(np.argsort(-humans.counts["n"], kind="stable")[:_MOST_DRAWN])
    categories = ak.Axis("", categories=tuple(humans.attribute.labels.names[humans.category[drawn]]))
    sides: tuple[tuple[RatesByCategory, ak.Tone], ...] = ((humans, "human"), (machine, "machine"))

    def layer(part: RatesByCategory, tone: ak.Tone, measure: str) -> ak.Layer:
        share = part.estimates[measure][drawn]
        behind = part.behind[drawn].support(fewest(part.counts, measure)[drawn])
        return ak.estimate_layer(share, np.arange(len(drawn)), POLICIES[part.policy], tone, behind=behind)

    return ak.Figure(
        f"fairness_{position}",
        f"Decisions by {humans.attribute.name}",
        "In each panel, compare the categories with one another: marks that line up mean equal rates. The "
        "machine has the same [cases] and as many flags as each [maker]. Whiskers are 95% intervals."
        + " Only the largest categories are drawn." * (len(drawn) < len(humans.category))
        + ak.BOUNDS_CAPTION * has_unknown([humans]),
        [
            ak.Panel(
                ak.Axis(HEADINGS[name], "rate"), categories, [layer(part, tone, name) for part, tone in sides]
            )
            for name in MEASURES
        ],
        support=int(humans.counts["n"].sum()),
    )
