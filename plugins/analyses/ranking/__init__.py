"""Where each maker stands among the others, with the uncertainty that their caseload leaves."""

from collections.abc import Iterator

import numpy as np

import auditkit as ak

from .leads import leads
from .posterior import Posterior, posterior

TITLE = "How far can the [makers] be ranked?"
FEWEST_MAKERS = 4
PER = 1000
MOST_DRAWN = 150


def ranking(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    """Shrunken leads over the machine and intervals on ranks, for every maker. It gives no verdict."""
    evidence, counts = context.evidence, context.evidence.counts
    if evidence.flags_unseen:
        raise ak.CannotCompute(
            "No flagged [case] has a known outcome, so a lead over the machine has only bounds."
        )
    own = leads(evidence.comparison, counts.n, counts.flags)
    if (informed := int(np.count_nonzero(own.precision))) < FEWEST_MAKERS:
        raise ak.CannotCompute(
            "Too few [makers] ever differed from the machine to show how much [makers] vary."
        )
    found, makers = posterior(*own), len(evidence.makers)
    middle = (makers + 1) / 2
    finding = ak.Finding(
        "A [maker]'s lead is how many more [events] they catch than the machine with as many flags, per "
        "thousand [cases]. Of {makers:[maker]|[makers]}, {top} can be placed in the better half with "
        "confidence and {bottom} in the worse half. For the rest the data do not settle even that. A rank is "
        "never a verdict.",
        {
            "makers": ak.count(makers),
            "top": ak.count(np.count_nonzero(found.rank.upper < middle)),
            "bottom": ak.count(np.count_nonzero(found.rank.lower > middle)),
        },
        support=informed,
    )
    lead = np.where(own.precision > 0, found.effect.value, np.nan)
    columns = {
        "maker": ak.maker_id(evidence.maker_ids),
        "n": ak.count(counts.n),
        "lead": ak.number(PER * lead, lower=PER * found.effect.lower, upper=PER * found.effect.upper),
        "reliability": ak.rate(found.reliability),
        "rank": ak.estimate_column(ak.count, found.rank),
        "makers": ak.count(np.full(makers, makers)),
    }
    sentences = (
        "Per thousand [cases], this [maker]'s lead over the machine is estimated at {lead:[event]|[events]};"
        " a negative lead favours the machine. Their own record makes up {reliability} of that estimate. The "
        "rest comes from their colleagues' records, so it is no evidence for or against them. The range "
        "holds all that their own record allows.",
        "Among {makers:[maker]|[makers]}, where 1 is the largest lead, their rank is about {rank}. Read the "
        "range in brackets, not the single number. A rank is never a verdict.",
    )
    table = ak.Table("ranking", "Leads and ranks", columns, scope="maker", sentences=sentences, shown=False)
    assumption = (
        "The estimates take the [makers]' true leads to follow a bell curve, so they understate how far a "
        "truly exceptional [maker] stands out. The ranges do not rely on that. A lead also depends on how "
        "common the [event] is in a [maker]'s [cases] and on how often they flag."
    )
    return [
        ak.Section(
            TITLE,
            part="verdicts",
            annex=True,
            findings=[finding],
            figures=[_figure(found, evidence.makers)],
            tables=[table],
            assumptions=[assumption],
        )
    ]


def _figure(found: Posterior, ids: ak.Texts) -> ak.Figure:
    makers = len(found.effect.value)
    place = np.unique(np.linspace(0, makers - 1, MOST_DRAWN).round().astype(np.intp))
    drawn = np.argsort(found.rank.value - 1e-3 * found.effect.value, kind="stable")[place]
    layer = ak.estimate_layer(place + 1, found.rank[drawn], tone="ink", owners=ids[drawn])
    return ak.Figure(
        "ranks",
        "How sure each rank is",
        "Each whisker is the 95% range of one [maker]'s true rank; 1 is the largest lead. Where whiskers "
        "overlap, the data do not settle the order."
        + " An even selection of the [makers] is drawn."
        * (len(place) < makers),
        [ak.Panel(ak.Axis("[Makers], in order of their estimated rank"), ak.Axis("Rank"), [layer])],
    )


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="ranking",
        description="Shrunken leads over the machine, with intervals on ranks. It gives no verdict.",
        run=ranking,
        background=True,
        title=TITLE,
        part="verdicts",
        order=60,
    )
