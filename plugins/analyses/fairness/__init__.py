"""Fairness of the observed decisions: selection rates, and error rates beside the machine's."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

import auditkit as ak
from auditkit.stats import group_sum

from .breakdown import PolicySample, ProtectedAttribute, by_owner, overall
from .categories import UNKNOWN_CATEGORY, MergedCases, attributes_of
from .combined import combined_fairness, fairness_sums
from .section import QUESTION, TITLE, describe
from .selection_section import SELECTION_RATES
from .tables import group_table, maker_table
from .within import strata_phrase


class FairnessOptions(ak.Options):
    """The options of `fairness`."""

    min_cases: int = Field(default=20, ge=1)
    """A category needs this many cases, from five clusters, to be compared or shown for a group or maker."""
    reference: dict[str, str] = Field(default_factory=dict)
    """For an attribute, the category from which gaps are measured, as {"race":"White"}. By default its
    largest."""


def fairness(context: ak.Context, options: FairnessOptions) -> list[ak.Section]:
    """Measure each policy by each attribute. Intersections are too thin to break down by maker."""
    evidence, cases = context.evidence, context.cases
    assert cases.maker is not None
    whole = PolicySample(evidence, slice(None), {"humans": evidence.flag, "machine": evidence.machine_weight})
    attributes, too_many_categories = _attributes(cases, whole.merged, options)
    try:
        # A handover that judged nobody still leaves its held-out cases, but has a reason and no result.
        if why := " ".join(section.reason for section in context.sections("handover")).strip():
            raise ak.CannotCompute(why)
        handover, no_handover = context.product(ak.Handover), ""
    except ak.CannotCompute as reason:
        handover, no_handover = None, str(reason)
    samples, by_group, by_maker = [whole], [whole], [whole]
    internal = context.settings.edition == "internal"
    if handover is not None:
        rows, theirs = handover.rows, handover.handed[evidence.maker[handover.rows]]
        policies: dict[str, Any] = {"humans_held_out": evidence.flag[rows], "handover": handover.chance}
        samples.append(PolicySample(evidence, rows, policies, {"handover": handover.handed}))
        by_maker.append(PolicySample(evidence, rows[theirs], {"handover": handover.chance[theirs]}))
        # Each published set leaves less room for the others, and a group's held-out cases say least.
        if internal and handover.handed.any():
            by_group = samples

    least, single = options.min_cases, [each for each in attributes if not each.is_intersection]
    results = [result for a in attributes for result in overall(samples, a, least, len(single))]
    tables = []
    for name, group in cases.groups.items():
        if parts := [part for a in attributes for part in by_owner(by_group, a, least, group, internal)]:
            tables.append(group_table(parts, name, group, whole.merged))
    stratify = internal and cases.within is not None
    if parts := [part for a in single for part in by_owner(by_maker, a, least, cases.maker, stratify)]:
        tables.append(maker_table(parts, evidence.makers))
    tables += fairness_sums([gaps for _, gaps in results]) if internal else []
    return [describe(results, tables, handover, no_handover, too_many_categories, strata_phrase(cases))]


def _attributes(
    cases: ak.Cases, merged: MergedCases, options: FairnessOptions
) -> tuple[list[ProtectedAttribute], list[str]]:
    """Those that can be measured, and the names of those with too many categories."""
    protected = cases.protected
    every, too_many_categories = attributes_of(protected)
    for name in options.reference.keys() - {*every, *too_many_categories}:
        raise ak.InputError(
            f"fairness.reference names {name!r}, which is not protected. {ak.did_you_mean(name, every)}"
        )
    attributes = [
        ProtectedAttribute(
            name, labels, _reference(name, labels, merged, options.reference.get(name)), name not in protected
        )
        for name, labels in every.items()
    ]
    return attributes, too_many_categories


def _reference(attribute: str, labels: ak.Labels, merged: MergedCases, chosen: str | None) -> int:
    if chosen is None:
        cases = group_sum(merged.codes(labels), merged.size, len(labels))
        return int((cases * (labels.names != UNKNOWN_CATEGORY)).argmax())
    if chosen not in labels.names:
        raise ak.InputError(
            f"fairness.reference: {attribute} is never {chosen!r}. {ak.did_you_mean(chosen, labels.names)}"
        )
    return list(labels.names).index(chosen)


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="fairness",
        partitioned=True,
        description="Flag rates and error rates by protected attribute: humans, machine and after handover.",
        options=FairnessOptions,
        run=fairness,
        combined=combined_fairness,
        title=TITLE,
        question=QUESTION,
        part="fairness",
        requires=("protected",),
        needs=(ak.Handover, "handover"),
    )
    yield SELECTION_RATES


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("fairness", "Fairness", order=40)
