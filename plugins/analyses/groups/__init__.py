"""Results for groups of makers, such as regions, and why they are added up rather than pooled."""

from collections.abc import Iterator

import auditkit as ak

from . import jensen, section
from .combined import combined_groups, saved_sums
from .totals import add_up


def groups(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    """Each --group column is one family of tests, under the options of `matched_workload`."""
    control = context.product(ak.ErrorControl)
    totals = {name: add_up(context.evidence, group, control) for name, group in context.cases.groups.items()}
    described = section.describe(totals, context.verdicts())
    described.tables += (saved_sums(name, each) for name, each in totals.items())
    return [described]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="groups",
        partitioned=True,
        needs=(ak.ErrorControl,),
        description="Add up the makers' matched comparisons by group, and give each group a verdict.",
        run=groups,
        combined=combined_groups,
        title=section.TITLE,
        part="groups",
        order=10,
        requires=("group",),
    )
    yield ak.Analysis(
        name="jensen",
        background=True,
        partitioned=True,
        description="Show that makers who are all on the machine's curve fall below it when pooled.",
        run=jensen.jensen,
        title=jensen.TITLE,
        part="verdicts",
        order=90,
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("groups", "Groups", order=20)
