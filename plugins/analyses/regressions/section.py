"""The regressions as a section of the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase

import numpy as np

import auditkit as ak

from .declarations import Declarations
from .links import Link, links
from .models import ALL, SEPARATION, Makers, Regression, Specification
from .tables import coefficients, layout
from .terms import Control

TITLE = "Which kinds of [maker] the machine beats"
QUESTION = "Does the machine beat some kinds of [maker] more often?"
_MOST_FINDINGS, _MOST_DRAWN = 5, 25


@dataclass(frozen=True)
class Study:
    """Everything that was fitted."""

    makers: Makers
    panels: Mapping[str, Sequence[Regression]]
    """By criterion. The first gave the verdicts."""
    gains: Sequence[Regression]
    """Empty where unknown outcomes leave only bounds."""
    left_out: Mapping[str, str]
    """The reason for each attribute, specification or panel that has no regression."""
    control: Control
    clustered: bool
    declared: Declarations


def describe(study: Study) -> ak.Section:
    """Findings come from the logits of the first panel."""
    (criterion, main), *others = study.panels.items()
    tried, declared = links(main), study.declared
    found = [link for link in tried if link.found]
    controlled = study.control != "none"
    beaten = study.makers.machine_better
    fewest = int(min(beaten.sum(), (~beaten).sum()))
    separated = [
        ak.Finding(*_separation(r.design, beaten), behind=declared.verdict[r.design.name])
        for r in main
        if r.note == SEPARATION and not r.design.joint
    ]
    # A separated attribute may be the strongest link of all, so "none was found" must not speak for it.
    headline = separated.pop(0) if separated and not found else _headline(study, tried, fewest, controlled)
    findings = [replace(headline, question=QUESTION)]
    findings += [_link(link, beaten, declared) for link in found[:_MOST_FINDINGS]]
    findings += separated[:_MOST_FINDINGS]
    if not controlled:
        findings.append(
            ak.Finding(
                "As in the paper, these regressions do not allow for the caseload. A [maker] who sees many "
                "[events] reaches a verdict more easily, so an attribute that goes with that can show a "
                "false link.",
                support=fewest,
            )
        )
    if not study.gains:
        findings.append(
            ak.Finding(
                "Unknown outcomes leave only bounds on some [makers]' gains, so the gain is not regressed.",
                support=fewest,
            )
        )
    tables = [
        layout(
            f"regression_panel_{position + 1}",
            (f"Panel {ascii_uppercase[position % 26]} ({name}): " if others else "")
            + "[Makers] whom the machine beats, by their attributes",
            "Each cell is a coefficient, with its t statistic in brackets. A positive one means that the "
            "machine is better more often; a t between −2 and 2 is within chance, or a wider range when "
            "errors are clustered by few groups. OLS gives a change in the share of [makers], and only "
            "describes. The findings rest on the logit, which gives a change in log odds.",
            panel,
        )
        for position, (name, panel) in enumerate(study.panels.items())
    ]
    if study.gains:
        caption = (
            "The gain is how many more [events] the machine catches at the [maker]'s workload, per [case]. "
            "It only describes, since it grows with how common the [event] is. [Makers] are weighted by "
            "their caseloads."
        )
        tables.append(
            layout("regression_gain", "The machine's gain per [case], by attributes", caption, study.gains)
        )
    fitted = [*main, *study.gains]
    tables += _notes(study, fitted)
    terms = ak.Behind.stack([declared.of_terms(regression) for regression in fitted])
    tables.append(coefficients("regressions", [(criterion, r) for r in fitted], terms))
    if others:
        # The other criteria's verdicts are not counted here, so their panels are never published.
        rest = [(name, r) for name, panel in others for r in panel]
        tables.append(coefficients("regression_panels", rest, None))
    return ak.Section(
        TITLE,
        part="regressions",
        findings=findings,
        figures=[_figure(tried[:_MOST_DRAWN], declared, fewest)] if tried else [],
        tables=[replace(table, annex=True) for table in tables],
        assumptions=[
            "A link is not a cause. [Makers] with an attribute may differ in other ways too.",
            "[Makers] are taken as independent, unless an attribute varies only between groups named with "
            "--group. Name the group of any such attribute, or its link will look surer than it is."
            if study.clustered
            else "[Makers] are taken as independent, even where an attribute is the same for a whole region.",
        ],
    )


def _headline(study: Study, tried: Sequence[Link], fewest: int, controlled: bool) -> ak.Finding:
    beaten = study.makers.machine_better
    values = {"beaten": ak.count(beaten.sum()), "makers": ak.count(len(beaten))}
    rests_on = (
        "[makers] being independent. If not, a link looks surer than it is. A link is not a cause"
        if tried
        else ""
    )
    allowing = ", allowing for caseloads and their [events]" if controlled else ""
    behind = None
    if found := [link for link in tried if link.found]:
        sentence, values = _direction(found[0], beaten)
        behind = study.declared.direction[found[0].design.name]
        sentence = f"Yes{allowing}. {sentence}"
        if len(found) > 1:
            sentence += " {others:other link was|other links were} found too."
            values["others"] = ak.number(len(found) - 1)
    elif tried:
        sentence = (
            "No link beyond chance was found between the verdicts and the {tried:attribute value|attribute "
            f"values}} that could be tested{allowing}. That does not show that there is none."
        )
        values = {"tried": ak.number(len(tried))}
    else:
        main = next(iter(study.panels.values()))
        sentence = "No link can be tested: the machine beats {beaten} of {makers:[maker]|[makers]}. {why}"
        values["why"] = ak.text([next(r.note for r in main if r.model == "logit")])
    return ak.Finding(sentence, values, rests_on=rests_on, support=fewest, behind=behind)


def _direction(link: Link, beaten: ak.Bools) -> tuple[str, dict[str, ak.Column]]:
    if not link.is_quantity:
        return _sides(link.design, link.position, beaten)
    often = "more" if link.odds[0] > 1 else "less"
    sentence = f"The higher a [maker]'s {{term}}, the {often} often the machine beats them."
    return sentence, {"term": ak.label([link.term])}


def _sides(design: Specification, term: int, beaten: ak.Bools) -> tuple[str, dict[str, ak.Column]]:
    names = ("beaten", "makers", "base_beaten", "base")
    values = dict(zip(names, map(ak.count, design.sides(term, beaten)), strict=True))
    values |= {
        "term": ak.label([design.spelled(term)]),
        "baseline": ak.label([design.attribute(term).baseline]),
    }
    sentence = (
        "The machine is better than {beaten} of {makers:[maker]|[makers]} with {term}, and {base_beaten} "
        "of {base} whose value is {baseline}."
    )
    return sentence, values


def _link(link: Link, beaten: ak.Bools, declared: Declarations) -> ak.Finding:
    rises = link.odds[0] > 1
    estimate, lower, upper = link.odds if rises else 1 / np.array(link.odds)[[0, 2, 1]]
    if link.is_quantity:
        sentence = "With each {step} more of {term},"
        values = {"term": ak.label([link.term]), "step": ak.number(link.step)}
    else:
        sentence, values = _sides(link.design, link.position, beaten)
        sentence += " With {term},"
    sentence += f" the odds that the machine is better {'rise' if rises else 'fall'} by a factor of {{odds}}."
    values["odds"] = ak.number(estimate, lower=lower, upper=upper)
    sentence += {
        None: "",
        True: " The link remains when all attributes are fitted together.",
        False: " It is not clear when all attributes are fitted together, so another may explain it.",
    }[link.persists]
    return ak.Finding(sentence, values, behind=declared.verdict[link.design.name])


def _separation(design: Specification, beaten: ak.Bools) -> tuple[str, dict[str, ak.Column]]:
    first, *others = design.tested
    binary = not others and design.attribute(first).baseline is not None
    sentence, values = _sides(design, first, beaten) if binary else ("", {})
    sentence += (
        " The link with {attribute} cannot be measured, because for some values every [maker] has the same "
        "result (separation). It may be very strong, or the [makers] or their [events] too few."
    )
    return sentence.lstrip(), values | {"attribute": ak.label([design.name])}


def _notes(study: Study, regressions: Sequence[Regression]) -> list[ak.Table]:
    notes = [(name, "all", reason) for name, reason in study.left_out.items()]
    for design in {r.design.name: r.design for r in regressions}.values():
        collinear = "It is collinear with the terms before it in the {} regression, which carry its effect."
        notes += [
            (term, "all", collinear.format("joint" if design.joint else "single")) for term in design.dropped
        ]
    notes += [
        (r.design.name, r.model if r.response != "gain" else "gain", r.note) for r in regressions if r.note
    ]
    if not notes:
        return []
    subjects: dict[tuple[str, str], list[str]] = {}
    for name, model, note in notes:
        subjects.setdefault((model, note), []).append("all together" if name == ALL else name)
    columns = {
        "specification": ak.label([", ".join(names) for names in subjects.values()], "Attribute"),
        "model": ak.label([model for model, _ in subjects], "Regression"),
        "note": ak.text([note for _, note in subjects], "Why"),
    }
    behind = ak.Behind.stack([*study.declared.verdict.values()]).all()
    return [ak.Table("regression_notes", "What could not be fitted, or relied on", columns, behind=behind)]


def _figure(tried: Sequence[Link], declared: Declarations, fewest: int) -> ak.Figure:
    estimate, lower, upper = np.clip(np.array([link.odds for link in tried]).T, 1e-3, 1e3)
    steps = (np.format_float_positional(link.step, 3, fractional=False, trim="-") for link in tried)
    names = tuple(
        link.term + f" (+{step})" * link.is_quantity for link, step in zip(tried, steps, strict=True)
    )
    behind = ak.Behind.stack([declared.verdict[link.design.name] for link in tried])
    layers = [
        ak.Layer("rule", x=[1], tone="muted", dashed=True),
        ak.Layer(
            "points", estimate, np.arange(len(tried)), tone="machine", lower=lower, upper=upper, behind=behind
        ),
    ]
    return ak.Figure(
        "regression_odds",
        "Each attribute's link with the verdicts",
        "Right of the dashed line, the machine is better more often for [makers] with that value, or with "
        "that much more of the attribute. A 95% interval that crosses the line is within chance. Of many "
        "intervals one may miss it by chance, so the findings ask for more.",
        [
            ak.Panel(
                ak.Axis("Odds that the machine is better, multiplied by", log=True),
                ak.Axis("", categories=names),
                layers,
            )
        ],
        support=fewest,
    )
