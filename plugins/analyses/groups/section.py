"""The groups' results as a section of the report, and as each group's dossier."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .totals import GroupTotals

TITLE = "Each group against the machine"
_GAIN_AXIS = "Extra [events] the machine catches per 1,000 [cases]"
_MOST_DRAWN, _MOST_NAMED = 40, 5
_MARKS: dict[ak.Verdict, tuple[str, ak.Tone]] = {
    ak.Verdict.machine_better: ("Machine better", "machine"),
    ak.Verdict.human_better: ("[Makers] better", "human"),
    ak.Verdict.inconclusive: ("Inconclusive", "ink"),
    ak.Verdict.insufficient: ("Insufficient", "muted"),
}


def describe(groupings: Mapping[str, GroupTotals], makers: ak.Verdicts) -> ak.Section:
    """`makers` holds each maker's own verdict."""
    return ak.Section(
        TITLE,
        part="groups",
        findings=[_finding(name, totals, first=not j) for j, (name, totals) in enumerate(groupings.items())],
        figures=[
            figure
            for position, (name, totals) in enumerate(groupings.items(), 1)
            for figure in (
                replace(_overview(position, name, totals), annex=True),
                _own(position, name, totals),
            )
        ],
        tables=[_table(name, totals, makers) for name, totals in groupings.items()],
        repeat_answers=False,
        assumptions=[
            "A group's result adds up its [makers]' own comparisons, each at their own number of flags. It "
            "is about the group as a whole, and is no verdict on any one of them.",
            "Groups are compared with the machine, not with one another. The gain also depends on how "
            "common the [event] is in a group, and how often its [makers] flag.",
            "Matching a small caseload slightly favours the [maker], so the machine's gain over a group of "
            "many small caseloads is understated. Its interval and its verdict allow for that.",
        ],
    )


def _per_thousand(totals: GroupTotals) -> Estimate:
    return Estimate(*(1000 * ak.ratio(end, totals.counts.n) for end in totals.gain.ends))


def _finding(grouping: str, totals: GroupTotals, *, first: bool) -> ak.Finding:
    tally = np.bincount(totals.verdict, minlength=len(ak.Verdict))
    values = {"grouping": ak.label([grouping]), "groups": ak.number(len(totals.names))}
    if tally[ak.Verdict.insufficient] == len(totals.names):
        sentence = "By {grouping}, no verdict is possible for {groups:?the one group|any group}. {why}"
        values["why"] = ak.text(totals.reason[[totals.counts.n.argmax()]])
    elif len(totals.names) == 1:
        sentence = "By {grouping} there is only one group, so there are none to compare. {why}"
        values = {"grouping": values["grouping"], "why": ak.text(totals.reason)}
    elif tally[ak.Verdict.machine_better] == len(totals.names):
        sentence = "The machine is better in every one of the {groups} groups by {grouping}."
    elif not tally[[ak.Verdict.machine_better, ak.Verdict.human_better]].any():
        sentence = "None of {groups} groups by {grouping} shows a clear lead for either side."
    else:
        sides = {"machine": ak.Verdict.machine_better, "human": ak.Verdict.human_better}
        said = []
        for side, won in sides.items():
            names = totals.names[totals.verdict == won] if tally[won] <= _MOST_NAMED else []
            named = {f"{side}{place}": ak.group_id([name]) for place, name in enumerate(names)}
            values |= {side: ak.number(tally[won])} | named
            said.append(
                f"{{{side}}}" + f" ({{grouping}}: {'; '.join(f'{{{n}}}' for n in named)})" * bool(named)
            )
        sentence = "Of {groups} groups by {grouping}, the machine is better in "
        sentence += f"{said[0]} and the [makers] in {said[1]}."
        rest = tally[[*sides.values()]].sum() < tally.sum()
        sentence += " In the rest, the [cases] show no clear lead." * bool(rest)
    return ak.Finding(
        sentence,
        values,
        question="In which groups does the machine catch more?" if first else "",
        rests_on="what the verdicts take on trust. If that fails, a group's result can be wrong too",
        # The tally, less the groups that are published, would give the verdict on a small one.
        behind=totals.behind,
    )


def _table(grouping: str, totals: GroupTotals, makers: ak.Verdicts) -> ak.Table:
    counts, gain, scaled = totals.counts, totals.gain, _per_thousand(totals)
    unknown = counts.unknown > 0
    columns = {
        "grouping": ak.label([grouping] * len(totals.names), shown=False),
        "group": ak.group_id(totals.names, "Group"),
        "makers": ak.count(totals.makers(), "[Makers]"),
        "n": ak.count(counts.n, "[Cases]"),
        "flags": ak.count(counts.flags, shown=False),
        "positives": ak.count(counts.positives, "[Events]", shown=not unknown.any()),
        "tp": ak.count(counts.tp, "Caught", shown=not unknown.any()),
        "fp": ak.count(counts.fp, shown=False),
        "fn": ak.count(counts.fn, shown=False),
        "tn": ak.count(counts.tn, shown=False),
        "unknown": ak.count(counts.unknown, "Outcome unknown", shown=bool(unknown.any())),
        "machine_tp": ak.count(np.where(unknown, np.nan, counts.tp + gain.value), shown=False),
        "gain": ak.estimate_column(ak.count, gain, "More caught by the machine"),
        "gain_per_1000": ak.estimate_column(ak.number, scaled, basis=("n", "gain"), shown=False),
        **{name: ak.p_value(p, shown=False) for name, p in totals.pvalues.items()},
        "verdict": ak.verdict(
            np.array([v.name for v in ak.Verdict])[totals.verdict], "Verdict", basis=("n",)
        ),
        "reason": ak.text(totals.reason, shown=False),
    }
    for name, wins in (("machine", makers.machine_wins), ("human", makers.human_wins)):
        # If nearly all of a group have one verdict, their number tells of each.
        behind = totals.behind.support(totals.makers(~wins))
        columns[f"makers_{name}_better"] = ak.count(totals.makers(wins), shown=False, behind=behind)
    sentences = [
        "On {n:[case]|[cases]}, the {makers:[maker]|[makers]} of {group} flagged {flags}.",
        "They caught {tp} of {positives:[event]|[events]}. With the same flags each, the machine would have "
        "caught {machine_tp}: a difference of {gain}.",
    ]
    if unknown.any():
        columns |= ak.bound_columns("gain", ak.count, gain)
        sentences.append(
            "{unknown:[case] has|[cases] have} no known outcome. Whatever those were, the machine would have "
            "caught from {gain_min} to {gain_max} more [events]; a negative number means fewer."
        )
        sentences.append("Allowing for chance as well, the difference is {gain}.")
    sentences += [
        "{reason}",
        "Taken one by one, the machine is better than {makers_machine_better} of these [makers], and "
        "{makers_human_better} of them {makers_human_better:?is|are} better than the machine.",
    ]
    return ak.Table(
        "groups",
        f"Results by {grouping}",
        columns,
        caption=(
            "The machine gets each [maker]'s own [cases] in the group, and as many flags. A negative number "
            "means that the [makers] caught more. Verdicts allow for the number of groups."
            + ak.BOUNDS_CAPTION
            * bool(unknown.any())
        ),
        scope="group",
        role="headline",
        sentences=tuple(sentences),
        behind=totals.behind,
    )


def _overview(position: int, grouping: str, totals: GroupTotals) -> ak.Figure:
    gain = _per_thousand(totals)
    middle = (gain.least + gain.most) / 2
    largest = np.argsort(-totals.counts.n, kind="stable")[:_MOST_DRAWN]
    drawn = largest[np.argsort(-middle[largest], kind="stable")]
    layers = [ak.Layer("rule", x=[0], tone="muted", dashed=True)]
    behind = totals.behind.support(np.fmin(np.abs(totals.gain.value), totals.counts.n))
    for kind, (name, tone) in _MARKS.items():
        if len(places := np.flatnonzero(totals.verdict[drawn] == kind)):
            own = drawn[places]
            keys = [ak.group_key(grouping, group) for group in totals.names[own]]
            layers.append(ak.estimate_layer(gain[own], places, name, tone, groups=keys, behind=behind[own]))
    return ak.Figure(
        f"groups_{position}",
        f"The machine's gain, by {grouping}",
        "Right of the dashed line the machine catches more [events] than the group's [makers], with the same "
        "number of flags. Whiskers are 95% intervals; the verdicts ask for more, as there are many groups."
        + " Only the groups with most [cases] are drawn." * (len(drawn) < len(middle))
        + ak.BOUNDS_CAPTION * bool(totals.counts.unknown.any()),
        [ak.Panel(ak.Axis(_GAIN_AXIS), ak.Axis("", categories=tuple(totals.names[drawn])), layers)],
        support=totals.everyone,
    )


def _own(position: int, grouping: str, totals: GroupTotals) -> ak.Figure:
    gain, owners = _per_thousand(totals), [ak.group_key(grouping, name) for name in totals.names]
    overall = 1000 * ak.ratio(totals.gain.value.sum(), totals.counts.n.sum())
    layers = [
        ak.Layer("rule", x=[0], label="Level with the machine", tone="muted", dashed=True),
        ak.estimate_layer(gain, np.zeros(len(owners)), tone="own", owners=owners),
    ]
    if np.isfinite(overall):
        layers.append(ak.Layer("rule", x=[overall], label="All groups together"))
    return ak.Figure(
        f"group_{position}",
        "This group against the machine",
        "Right of the dashed line the machine catches more [events] than this group's [makers], with the "
        "same number of flags. The whisker is a 95% interval; one that crosses the line is within chance.",
        [ak.Panel(ak.Axis(_GAIN_AXIS), ak.Axis("", categories=("This group",)), layers)],
        scope="group",
    )
