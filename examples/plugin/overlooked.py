"""A plugin in one file: auditkit run ... --plugin overlooked.py --set overlooked.top=0.05"""

import numpy as np
from pydantic import Field

import auditkit as ak

TITLE = "High-risk [cases] that were not flagged"


class Overlooked(ak.Options):
    top: float = Field(default=0.1, gt=0, lt=1)
    """The share of all cases that counts as high-risk."""


def run(context, options):
    evidence = context.evidence
    high = evidence.score >= np.quantile(evidence.score, 1 - options.top)
    risky, passed = (
        np.bincount(evidence.maker, rows, len(evidence.makers)) for rows in (high, high & ~evidence.flag)
    )
    sentence = "Of {risky:[case]|[cases]} that the machine rates high-risk, {passed} went unflagged."
    totals = {"risky": ak.count(risky.sum()), "passed": ak.count(passed.sum())}
    columns = {"maker": ak.maker_id(evidence.makers), "risky": ak.count(risky), "passed": ak.count(passed)}
    finding = ak.Finding(sentence, totals, support=int(risky.sum()))
    table = ak.Table("overlooked", TITLE, columns, scope="maker", sentences=(sentence,), shown=False)
    return [ak.Section(TITLE, findings=[finding], tables=[table])]


@ak.hookimpl
def auditkit_analyses():
    yield ak.Analysis(
        name="overlooked", description="High-risk cases left unflagged.", options=Overlooked, run=run
    )
