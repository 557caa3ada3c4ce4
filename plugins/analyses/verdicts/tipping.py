"""Each verdict's tipping point: the fewest wrongly recorded outcomes that would overturn it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Matching, compare_matched, critical_pvalue, cross_codes

Stands = Callable[[ak.Bools, ak.Ints], ak.Bools]
"""Given the makers to try, and the cases' outcomes, whether each one's verdict stands."""


def tipping_points(context: ak.Context) -> ak.Floats:
    """For each maker with a verdict, and NaN for the others.

    Outcomes are reversed against the verdict, first where maker and machine differ most. Events are tried
    before the others and after them, and the smaller count is kept. The bar for a verdict stays where it was.
    """
    evidence, verdicts = context.evidence, context.verdicts()
    named = verdicts.machine_wins | verdicts.human_wins
    matched = context.criteria[0].name == "matched_workload"
    # Another criterion is tried again on changed outcomes, which needs them all in one process.
    if not named.any() or (context.settings.partitioned and not matched):
        return np.full(len(named), np.nan)
    if matched:
        bar = _bar(context)
        assert bar is not None
        cases = evidence.maker, evidence.outcome, evidence.cluster
        return _of_matched(evidence.matching, *cases, named, verdicts.human_wins, bar)
    maker, outcome, flag = evidence.maker, evidence.outcome, evidence.flag
    supporting = named[maker] & (outcome != ak.UNKNOWN) & ((outcome == flag) == verdicts.human_wins[maker])
    weight = np.abs(evidence.machine_weight - flag)
    return _search(_rejudge(context), np.flatnonzero(supporting), weight, maker, outcome, len(named))


def _search(
    stands: Stands, rows: ak.Ints, weight: ak.Floats, maker: ak.Ints, outcome: ak.Ints, makers: int
) -> ak.Floats:
    """The outcomes of `rows` support a verdict. `weight` is how far maker and machine differ on a case."""
    available, fewest = np.bincount(maker[rows], minlength=makers), np.full(makers, np.nan)
    for sign in (1, -1):
        order = rows[np.lexsort((sign * outcome[rows], -weight[rows], maker[rows]))]
        owner = maker[order]
        rank = np.arange(len(order)) - (np.cumsum(available) - available)[owner]
        low, high = np.zeros_like(available), np.fmin(fewest, available + 1).astype(np.intp)
        while (unsettled := high - low > 1).any():
            # Most verdicts fall early, so the search doubles before it halves.
            middle = np.minimum((low + high) // 2, 2 * low + 8)
            # The second order matters only if it beats the first.
            middle = np.where(high == fewest, high - 1, middle) * unsettled
            changed = outcome.copy()
            changed[order[rank < middle[owner]]] ^= 1
            stood = stands(unsettled, changed)
            low, high = np.where(unsettled & stood, middle, low), np.where(unsettled & ~stood, middle, high)
        fewest = np.where(high <= available, high, np.nan)
    return fewest


def _bar(context: ak.Context) -> ak.Floats | None:
    """The largest p that would keep each maker's verdict, where the criterion adjusts p-values."""
    verdicts, options = context.verdicts(), context.error_control
    if verdicts.p_machine is None or verdicts.p_human is None or options is None:
        return None
    level, tested = options.level, verdicts.judged
    machine, human = (
        critical_pvalue(level, options.multiplicity, tested.sum(), wins.sum() - 1, (p[tested] > level).sum())
        for p, wins in ((verdicts.p_machine, verdicts.machine_wins), (verdicts.p_human, verdicts.human_wins))
    )
    return np.where(verdicts.machine_wins, machine, human)


@ak.by_maker
def _of_matched(
    matching: Matching,
    maker: ak.Ints,
    outcome: ak.Ints,
    cluster: ak.Ints | None,
    named: ak.Bools,
    praised: ak.Bools,
    bar: ak.Floats,
) -> ak.Floats:
    """The matched test again, on the few cases that enter it. No outcome moves the matching."""
    own = named[maker[matching.rows]]
    rows, lead = matching.rows[own], matching.lead[own]
    cell, cell_maker, cells = cross_codes(maker[rows], matching.cell[rows])
    tried, cell_owner = np.unique(cell_maker, return_inverse=True)
    beside = {name: getattr(matching, name)[cells] for name in ("differing", "rate_above", "rate_below")}
    matching, owner = replace(matching, cell=cell, maker=cell_owner, **beside), cell_owner[cell]
    outcome, cluster = outcome[rows], None if cluster is None else cluster[rows]
    praised, bar = praised[tried], bar[tried]

    def stands(trying: ak.Bools, changed: ak.Ints) -> ak.Bools:
        some = np.flatnonzero(trying[owner])
        part = replace(
            matching, rows=some, lead=lead[some], differing=matching.differing * trying[cell_owner]
        )
        comparison = compare_matched(part, changed, owner, len(tried), cluster=cluster)
        return np.asarray(np.where(praised, comparison.p_human(), comparison.p_machine()) <= bar)

    supporting = (outcome != ak.UNKNOWN) & ((outcome == (lead < 0)) == praised[owner])
    fewest = np.full(len(named), np.nan)
    fewest[tried] = _search(stands, np.flatnonzero(supporting), np.abs(lead), owner, outcome, len(tried))
    return fewest


def _rejudge(context: ak.Context) -> Stands:
    """Any criterion again, against the machine's curve as it was."""
    evidence, verdicts, bar = context.evidence, context.verdicts(), _bar(context)

    def stands(trying: ak.Bools, outcome: ak.Ints) -> ak.Bools:
        among = None if context.criteria[0].reads_scores else trying
        changed = replace(evidence, outcome=outcome, original=evidence, among=among)
        try:
            again: ak.Verdicts = context.judge(changed)
        except ak.CannotCompute:
            return np.zeros(len(evidence.makers), bool)
        if bar is None or again.p_machine is None or again.p_human is None:
            return np.asarray(again.verdict == verdicts.verdict)
        return again.judged & (np.where(verdicts.machine_wins, again.p_machine, again.p_human) <= bar)

    return stands
