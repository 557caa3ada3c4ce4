"""The sums that an audit saves of its indicators, and those of many institutions as one set of records."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

import auditkit as ak

from .indicators import Indicators, Range, measure
from .tables import STATUSES, Assessed, StandardsAudit


def saved_sums(records: StandardsAudit) -> list[ak.Table]:
    """Without clusters, a maker's counts give all the rest."""
    found, ids = records.makers.found, {"maker": ak.maker_id(records.ids)}
    clustered = (found.shares["flag_rate"].against.squares.yy > found.counts["n"]).any()
    own = ("indicator_sums", found) if clustered else ("indicator_counts", {"counts": found.counts})
    return [ak.sums_table(own[0], ids, own[1]), ak.sums_table("indicator_totals", {}, records.everyone.found)]


def pooled_records(pool: ak.Pool, standards: Mapping[str, Range]) -> tuple[StandardsAudit, pd.DataFrame]:
    """With the saved sums, a row for each maker in each institution."""
    names = [f"counts.{name}" for name in ("n", "flags", "positives", "negatives", "unknown", "tp", "fp")]
    plain, clustered = (
        pool.frame(table, "maker", *names) for table in ("indicator_counts", "indicator_sums")
    )
    for frame in (clustered, plain):
        n, flags, positives, negatives, unknown, tp, fp = frame[names].to_numpy(float).T
        sizes, flagged = np.array([unknown, negatives, positives]), np.array([flags - tp - fp, fp, tp])
        possible = ((flagged >= 0) & (flagged <= sizes)).all(axis=0) & (sizes.sum(axis=0) == n)
        pool.require(frame, possible, "Its makers' counts do not add up.")
    # Each maker becomes three entries: their unknown outcomes, non-events and events.
    maker, outcome = np.divmod(np.arange(sizes.size), 3)
    found = measure(
        flagged.T.ravel(), outcome - 1 if pool.outcome else None, maker, len(plain), size=sizes.T.ravel()
    )
    derived = ak.sums_table("sums", {}, found).to_frame()
    both = (plain.drop(columns=names).join(derived), clustered)
    own = pd.concat([frame for frame in both if len(frame)], ignore_index=True)
    keys, makers = pool.merge(Indicators, own, ["maker"])
    _, everyone = pool.merge(Indicators, pool.frame("indicator_totals"), [])
    standards = {name: limits for name, limits in standards.items() if name in makers.shares}
    each = Assessed(makers, standards, makers.counts["n"] >= pool.settings.min_cases, are_makers=True)
    cases = pool.cases(keys["maker"].to_numpy(object))
    return StandardsAudit(cases, standards, each, Assessed(everyone, standards, np.ones(1, bool))), own


def local_statuses(pool: ak.Pool, roster: ak.Table) -> ak.Column:
    """The gravest status that each maker's own audit listed. Not every audit lists every maker."""
    local, names = pool.frame("standing", "maker", "status"), [status.name for status in STATUSES]
    gravest = (
        local["status"]
        .astype("category")
        .cat.set_categories(names, ordered=True)
        .groupby(local["maker"])
        .min()
    )
    return ak.verdict(gravest.reindex(np.asarray(roster.owners())), "In their own audit", statuses=STATUSES)
