"""One answer for all the makers together: at their own workload, and at the machine's shipped point."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

import auditkit as ak
from auditkit.stats import Z95, Estimate, Matching

from .compared import ComparedMachine, compared_machines, family_size
from .difference import PairedDifference, paired_differences
from .options import OverallOptions

TITLE = "The machine and the [makers] as a whole"
_QUESTION = "Is the machine better than the [makers] as a whole?"
_MORE = "What could one more column answer?"
_ANSWERS = (
    ak.Status("better", "Machine better", "machine"),
    ak.Status("worse", "Machine worse", "human"),
    ak.Status("worse_within_margin", "Worse, within the margin"),
    ak.Status("no_worse", "No worse than the margin"),
    ak.Status("not_shown", "Not shown"),
)
_OPENINGS = {
    "better": "it catches more.",
    "worse": "it catches fewer.",
    "worse_within_margin": "it catches fewer, though within the margin of {margin} in 100 [events].",
    "no_worse": "it is no worse than the margin of {margin} in 100 [events], and not shown to be better.",
    "not_shown": "it is not shown to be better or worse.",
}
_CLAIMS = {
    "sensitivity": {"better": "catches more", "worse": "catches fewer"},
    "specificity": {"better": "raises fewer false alarms", "worse": "raises more false alarms"},
}
_POWER = 0.8
SUMS = ("events", "shared", "cases", "satterthwaite", "allowance")


def overall_sections(context: ak.Context, options: OverallOptions) -> list[ak.Section]:
    if not context.evidence.counts.positives.any():
        raise ak.CannotCompute("No [case] is known to have had the [event], so there was nothing to catch.")
    compared = compared_machines(context)
    context.provide(compared)
    machines, margin = compared.machines, options.margin
    shipped = [each for each in machines if each.shipped is not None and each.evidence.counts.positives.any()]
    tables = [_matched_table(machines, margin)]
    findings, panels = [overall_answer(context.evidence, tables[0], margin)], [gain_panel(tables[0], margin)]
    if shipped:
        tables.append(_shipped_table(shipped, margin))
        panels.append(gain_panel(tables[1], margin, "sensitivity_difference", "Sensitivity as shipped"))
        panels.append(gain_panel(tables[1], None, "specificity_difference", "Specificity as shipped"))
        if (row := next((n for n, each in enumerate(shipped) if not each.runs_backward), None)) is not None:
            findings.append(_shipped_answer(shipped[row], tables[1].take(np.array([row]))))
    findings += _rival_answers(tables[0], machines)
    findings += _notes(context.evidence, machines, tables[0], given=not context.fits)
    assumptions = [
        "The overall answer takes these [makers] and [cases] as a fair sample of others like them."
    ]
    terms = {"Margin": "The shortfall, named beforehand, up to which a machine counts as no worse."}
    return [
        ak.Section(
            TITLE,
            part="verdicts",
            findings=findings,
            figures=[overall_figure(panels, margin, machines[0].behind)],
            tables=[*tables, _saved_sums(machines[0])],
            assumptions=assumptions,
            terms=terms if margin else {},
            annex=not (shipped or margin or len(machines) > 1),
        )
    ]


def _saved_sums(machine: ComparedMachine) -> ak.Table:
    """What `combine` cannot tell from the makers' own gains, in events. Satterthwaite's sum gives the dof."""
    events, share = float(machine.evidence.counts.positives.sum()), machine.gain.least
    cases = min(share.cases, 1) * events**2
    sums = events, share.shared * events**2, cases, cases**2 / share.case_dof, machine.gain.allowance * events
    return ak.sums_table("overall_sums", {}, dict(zip(SUMS, sums, strict=True)))


def difference_columns(
    name: str,
    heading: str,
    differences: Sequence[PairedDifference],
    many: int,
    margin: float | None,
    prefix: str = "",
) -> dict[str, ak.Column]:
    """One difference of each machine. Intervals, q and answers allow for `many` claims, by Bonferroni."""
    estimate = Estimate.stack([each.estimate(many) for each in differences])
    p = np.array([each.pvalue() for each in differences])
    worse, within = estimate.upper < 0, estimate.lower > -(margin or 0)
    answer = np.select(
        [estimate.lower > 0, worse & within, worse, within],
        ["better", "worse_within_margin", "worse", "no_worse"],
        "not_shown",
    )
    columns = {
        name: ak.estimate_column(ak.points, estimate, heading, basis=()),
        **{key: replace(end, basis=()) for key, end in ak.bound_columns(name, ak.points, estimate).items()},
        f"{prefix}p": ak.p_value(p, shown=False, basis=()),
        f"{prefix}q": ak.p_value(np.minimum(many * p, 1), shown=False, basis=()),
        f"{prefix}answer": ak.verdict(
            answer, "Answer", statuses=_ANSWERS, shown=not prefix, basis=("events",)
        ),
    }
    if margin:
        p = np.array([each.noninferiority_pvalue(margin) for each in differences])
        columns[f"{prefix}p_no_worse"] = ak.p_value(p, shown=False, basis=())
    return columns


def _table(
    name: str, title: str, caption: str, machines: Sequence[ComparedMachine], columns: dict[str, ak.Column]
) -> ak.Table:
    counts = [machine.evidence.counts for machine in machines]
    first = {
        "machine": ak.label([machine.name for machine in machines], "Machine"),
        "n": ak.count([each.n.sum() for each in counts], shown=False),
        "events": ak.count([each.positives.sum() for each in counts], "[Events]"),
        "makers_caught": ak.count([each.tp.sum() for each in counts], "[Makers] caught"),
    }
    caption += " Intervals are 95%" + " for all the machines at once" * (len(machines) > 1) + "."
    caption += ak.BOUNDS_CAPTION * bool(counts[0].unknown.any())
    behind = ak.Behind.stack([machine.behind for machine in machines])
    return ak.Table(name, title, first | columns, caption=caption, behind=behind, annex=True)


@ak.summed
def _events_gained(matching: Matching, outcome: ak.Ints) -> float:
    return float(matching.lead[outcome[matching.rows] == 1].sum())


def _matched_table(machines: Sequence[ComparedMachine], margin: float | None) -> ak.Table:
    caught = [
        each.counts.tp.sum() + _events_gained(each.matching, each.outcome)
        for each in (machine.evidence for machine in machines)
    ]
    columns = {"machine_caught": ak.count(np.round(caught, 6), "Machine caught")}
    gains = [machine.gain for machine in machines]
    columns |= difference_columns("gain_share", "Gain, points", gains, family_size(len(machines)), margin)
    caption = "The machine has as many flags as each [maker]. Its gain is in points: [events] in 100."
    caption += " The upper limit adds what a machine loses by having to match that number exactly."
    return _table("overall", "With as many flags as the [makers]", caption, machines, columns)


def _shipped_table(machines: Sequence[ComparedMachine], margin: float | None) -> ak.Table:
    differences, counts = [], []
    for machine in machines:
        evidence, flags = machine.evidence, machine.shipped
        assert flags is not None
        lead = flags.astype(float) - evidence.flag
        differences.append(paired_differences(lead, evidence.outcome, evidence.maker, evidence.cluster))
        counts.append([*(np.sum(flags & (evidence.outcome == y)) for y in (1, 0)), evidence.counts.fp.sum()])
    caught, alarms, theirs = np.transpose(counts)
    (sensitivity, specificity), many = zip(*differences, strict=True), len(machines)
    columns = {
        "threshold": ak.label(
            ["yes" if m.threshold is None else f"{m.threshold:g}" for m in machines], shown=False
        ),
        "machine_caught": ak.count(caught, "Machine caught"),
        **difference_columns(
            "sensitivity_difference", "Sensitivity, points", sensitivity, many, margin, "sensitivity_"
        ),
        "makers_false_alarms": ak.count(theirs, "[Makers]' false alarms"),
        "machine_false_alarms": ak.count(alarms, "Machine's false alarms"),
        **difference_columns(
            "specificity_difference", "Specificity, points", specificity, many, None, "specificity_"
        ),
    }
    caption = "Each difference is the machine less the [makers], so above 0 favours the machine."
    return _table("overall_shipped", "As shipped", caption, machines, columns)


def _said(text: str, table: ak.Table, more: dict[str, ak.Column], in_dossiers: bool = False) -> ak.Finding:
    """A first-page sentence about the table's first row."""
    values = {name: column.take([0]) for name, column in table.columns.items()} | more
    return ak.Finding.using(text, values, question=_QUESTION, behind=table.behind[0], in_dossiers=in_dossiers)


def overall_answer(evidence: ak.Evidence, table: ak.Table, margin: float | None) -> ak.Finding:
    answer, gain = table.columns["answer"].text_at(0), table.columns["gain_share"]
    text, makers = _OPENINGS[answer], np.count_nonzero(evidence.counts.n)
    if margin and answer == "not_shown":
        text = "it is not shown to be better, worse, or within the margin of {margin} in 100 [events]."
    text = f"With as many flags, {text}"
    if evidence.flags_unseen:
        text += (
            " No flagged [case] has a known outcome, so its gain could be anywhere from {gain_share} points."
        )
    else:
        text += " Of {events:[event]|[events]} they caught {makers_caught} and it {machine_caught}"
        if np.isnan(gain.values[0]):
            text += ". Whatever the unknown outcomes were, its gain is {gain_share} points."
        else:
            text += ": a gain of {gain_share:point|points}."
            if 2 * gain.values[0] - gain.lower[0] < 0 <= gain.upper[0]:
                text += " Matching flags in small caseloads costs a machine, and could explain that."
            elif answer == "not_shown" and not margin and gain.lower[0] > -0.1:
                text += " So at worst it misses about {worst} more in 100."
    text += " With one [maker], this says nothing of others." * bool(makers == 1)
    more = {
        "margin": ak.label(f"{100 * (margin or 0):g}"),
        "worst": ak.number(np.ceil(-100 * gain.lower[0]), basis=()),
    }
    # With fewer makers, the totals would tell one of them about the other.
    return _said(text, table, more, in_dossiers=bool(makers >= ak.FEWEST_MAKERS))


def _shipped_answer(machine: ComparedMachine, table: ak.Table) -> ak.Finding:
    answers = {name: table.columns[f"{name}_answer"].text_at(0) for name in _CLAIMS}
    claims = [_CLAIMS[name].get(answer.partition("_")[0]) for name, answer in answers.items()]
    text = "As shipped" if machine.threshold is None else "At its threshold of {threshold}"
    text += ", the rival {machine}" if machine.place else ", it"
    if machine.evidence.flags_unseen:
        text += " differs from them by {sensitivity_difference} points in sensitivity and"
        return _said(text + " {specificity_difference} in specificity.", table, {})
    text += (
        " caught {machine_caught} to their {makers_caught}, with"
        " {machine_false_alarms:false alarm|false alarms} to their {makers_false_alarms}: a difference of"
        " {sensitivity_difference:point|points} in sensitivity and {specificity_difference} in specificity."
    )
    if all(claims):
        agree = len({answer.partition("_")[0] for answer in answers.values()}) == 1
        text += (
            f" So it {claims[0]} and {claims[1]}."
            if agree
            else f" It is a trade: it {claims[0]}, but {claims[1]}."
        )
    elif any(claims):
        other = "false alarms" if claims[0] else "[events] caught"
        text += f" So it {claims[0] or claims[1]}, and no difference in {other} is shown."
    else:
        text += " Neither difference is beyond chance."
    if machine.shipped is not None and machine.shipped.any() == machine.shipped.all():
        text += " Every score is on one side of that threshold, so check its scale."
    if answers["sensitivity"] in ("no_worse", "worse_within_margin"):
        text += " Its sensitivity is within the margin."
    return _said(text, table, {})


def _rival_answers(table: ak.Table, machines: Sequence[ComparedMachine]) -> list[ak.Finding]:
    if not (rivals := [each.place for each in machines[1:] if not each.runs_backward]):
        return []
    names, answers = (np.array(table.columns[name].values)[rivals] for name in ("machine", "answer"))
    chosen = {
        "better than the [makers]": answers == "better",
        "worse than the [makers]": np.isin(answers, ["worse", "worse_within_margin"]),
        "no worse than the margin": np.isin(answers, ["no_worse", "worse_within_margin"]),
    }
    values, parts = {}, []
    for number, (words, mask) in enumerate(chosen.items()):
        if mask.any():
            values[f"named{number}"] = ak.label(", ".join(names[mask]))
            parts.append(f"{{named{number}}} {'is' if mask.sum() == 1 else 'are'} {words}")
    found = "; ".join(parts) or "no rival is shown to be better or worse than the [makers]"
    text = f"With as many flags, {found}."
    return [ak.Finding(text, values, question=_QUESTION * bool(parts), behind=table.behind)]


def _notes(
    evidence: ak.Evidence, machines: Sequence[ComparedMachine], table: ak.Table, given: bool
) -> list[ak.Finding]:
    behind, gain, notes = machines[0].behind, table.columns["gain_share"], []
    if evidence.cases.case is not None and len(evidence.cases.case) < len(evidence.cases):
        text = "A [case] counts once for each [maker] who decided it. The intervals allow for that."
        notes.append(ak.Finding(text, behind=behind))
    if not all(machine.scored_all for machine in machines):
        text = "A rival that left [cases] unscored is judged on the rest, which may be the easier ones."
        notes.append(ak.Finding(text, question=_QUESTION, behind=behind))
    if backward := [machine for machine in machines if machine.runs_backward]:
        text = (
            "The values of {names} run the wrong way, with an AUC under 0.5. A rival must run the same way as"
            " the score. Reverse it and run again."
        )
        values = {"names": ak.label(", ".join(machine.name for machine in backward))}
        each = ak.Behind.stack([machine.behind for machine in backward])
        notes.append(ak.Finding(text, values, question=_QUESTION, behind=each))
    least = (gain.values[0] - gain.lower[0]) * (1 + ndtri(_POWER) / Z95) + machines[0].gain.allowance
    if table.columns["answer"].text_at(0) == "not_shown" and least < 1:
        text = (
            "Four times in five, an audit of this size would show a gain of about {least} in 100 [events]."
            " Halving that takes about four times the [makers] and the [cases]."
        )
        notes.append(ak.Finding(text, {"least": ak.number(np.ceil(100 * least))}, behind=behind))
    if all(machine.shipped is None for machine in machines):
        text = "The machine's threshold, or a column of its yes or no, would show how it does as shipped."
        offered = given and table.columns["answer"].text_at(0) == "not_shown" and not evidence.flags_unseen
        notes.append(ak.Finding(text, question=_MORE * offered, behind=behind))
        notes.append(
            ak.Finding("Give the one with --threshold, or the other with --other-score.", behind=behind)
        )
    return notes


def gain_panel(
    table: ak.Table,
    margin: float | None,
    name: str = "gain_share",
    title: str = "[Events] caught with as many flags",
) -> ak.Panel:
    column, names = table.columns[name], tuple(table.columns["machine"].values)
    ends = {"lower": column.lower, "upper": column.upper}
    layers = [
        ak.Layer("rule", x=[0]),
        *([ak.Layer("rule", x=[-margin], label="The margin", tone="muted", dashed=True)] if margin else []),
        ak.Layer("points", column.values, range(len(names)), tone="machine", behind=table.behind, **ends),
    ]
    x = ak.Axis("Machine less [makers], points", "points")
    return ak.Panel(x, ak.Axis("", categories=names), layers, title)


def overall_figure(panels: list[ak.Panel], margin: float | None, behind: ak.Behind) -> ak.Figure:
    caption = (
        "Right of the solid line the machine does better than the [makers]. A whisker is a 95% interval,"
        " which allows for other [makers] and other [cases]; one that crosses the line shows no difference."
    )
    caption += " One that stays right of the dashed line shows that the machine is within the margin." * bool(
        margin
    )
    return ak.Figure("overall", "The machine less the [makers]", caption, panels, behind=behind)
