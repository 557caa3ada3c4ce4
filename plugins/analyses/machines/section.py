"""The machines side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .calibration import calibration_section
from .compared import ComparedMachine, ComparedMachines, family_size
from .delong import AucDifference, ScoredCases, auc_difference
from .net_benefit import net_benefit_section
from .subgroups import subgroup_section

TITLE = "Rival machines"
_QUESTION = "Is another machine more accurate?"


def machines_sections(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    machines = context.product(ComparedMachines).machines
    table = _table(machines)
    more = [
        calibration_section(machines),
        net_benefit_section(machines, context.settings.edition == "public"),
        *subgroup_section(context, machines, leads=len(machines) > 1 or machines[0].shipped is not None),
    ]
    more = [replace(section, annex=True) for section in more]
    if len(machines) == 1:
        more[0].tables.append(table)
        return more
    assumptions = ["Verdicts on [makers] rest on the audit's own machine alone, whatever its rivals show."]
    rivals = ak.Section(
        TITLE,
        part="machines",
        findings=_findings(machines, table),
        figures=[_figure(table)],
        tables=[table],
        assumptions=assumptions,
    )
    return [rivals, *more]


def _table(machines: Sequence[ComparedMachine]) -> ak.Table:
    own, many = machines[0].evidence, family_size(len(machines))
    paired, whole = [AucDifference(value=0)], ScoredCases(own.score, own.outcome, own.cluster)
    for rival in machines[1:]:
        scored = ScoredCases(rival.evidence.score, rival.evidence.outcome, rival.evidence.cluster)
        beside = whole if rival.scored_all else replace(scored, score=own.score[rival.rows])
        paired.append(auc_difference(scored, beside, many))
    value, se, lower, upper, p = np.transpose([list(vars(each).values()) for each in paired])
    gain = Estimate.stack([machine.gain.estimate(many) for machine in machines])
    columns = {
        "machine": ak.label([machine.name for machine in machines], "Machine"),
        "n": ak.count([len(machine.evidence.cases) for machine in machines], "[Cases] scored"),
        "auc": ak.estimate_column(ak.number, Estimate.stack([machine.auc for machine in machines]), "AUC"),
        "auc_difference": ak.number(value, "Less the first's", lower=lower, upper=upper),
        "auc_difference_se": ak.number(se, shown=False),
        "p": ak.p_value(p, shown=False),
        "q": ak.p_value(np.minimum(p * many, 1), "q"),
        "gain_share": ak.estimate_column(ak.points, gain, "Gain over the [makers], points"),
    }
    caption = (
        "The first is the audit's own machine. Each difference is on the [cases] that both scored. Its 95%"
        " interval and q, the p-value, allow for the number of rivals."
    )
    caption += (
        " An AUC counts only known outcomes. The intervals of differences hold whatever the others were."
    ) * bool(own.counts.unknown.any())
    behind = ak.Behind.stack([machine.behind for machine in machines])
    return ak.Table(
        "machines", "The machines' accuracy", columns, caption=caption, shown=many > 1, behind=behind
    )


def _findings(machines: Sequence[ComparedMachine], table: ak.Table) -> list[ak.Finding]:
    difference = table.columns["auc_difference"]
    names, better, worse = (
        np.array(table.columns["machine"].values),
        difference.lower > 0,
        (difference.upper < 0) & ~np.array([machine.runs_backward for machine in machines]),
    )
    plain = np.array([machine.says_yes_or_no for machine in machines])
    values = {"own": ak.label(names[0])}
    text = "No rival is shown to have a higher AUC than {own}."
    if better.any():
        best = [int(np.argmax(np.where(better, difference.values, -np.inf)))]
        values |= {
            "best": ak.label(names[best]),
            "lead": difference.take(best),
            "many": ak.number(better.sum()),
        }
        text = "Yes. {many:rival has|rivals have} a higher AUC than {own}: {best} leads it by {lead}."
    if worse.any():
        values["lower"] = ak.label(", ".join(names[worse]))
        text += " The AUC is lower for {lower}"
        unlike = plain[worse].all() and not plain[0]
        text += ", as that of a plain yes or no tends to be." if unlike else "."
    findings = [ak.Finding(text, values, question=_QUESTION, behind=table.behind)]
    if plain[0] and (better & ~plain).any():
        text = "A machine that says only yes or no tends to have a lower AUC than one that gives a score."
        findings.append(ak.Finding(text, question=_QUESTION, behind=table.behind))
    return findings


def _figure(table: ak.Table) -> ak.Figure:
    names, panels = tuple(table.columns["machine"].values), []
    for name, label, first in (
        ("auc", "AUC", 0),
        ("auc_difference", "AUC less that of the audit's machine", 1),
    ):
        part = table.take(np.arange(first, len(table)))
        column = part.columns[name]
        estimate = ak.estimate_of(column)
        layers = [ak.estimate_layer(estimate, range(len(part)), tone="machine", behind=part.behind)]
        layers += [ak.Layer("rule", x=[0])] * first
        panels.append(ak.Panel(ak.Axis(label), ak.Axis("", categories=names[first:]), layers))
    caption = (
        "Further right is more accurate. Whiskers are 95% intervals. Judge a rival by its difference, which"
        " is paired on the same [cases]: a whisker that crosses the line shows none."
    )
    return ak.Figure(
        "machines", "The machines' accuracy", caption, panels, behind=table.behind[0], annex=True
    )
