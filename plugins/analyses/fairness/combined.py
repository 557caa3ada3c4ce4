"""The sums that an audit saves of its protected categories, and the gaps over many institutions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import RateSums, StratifiedSums

from .breakdown import PolicyGaps, ProtectedAttribute, policy_gaps
from .categories import MOST_CATEGORIES, UNKNOWN_CATEGORY
from .disparities import MEASURES
from .section import describe
from .selection import FLAGGED, PASSED, SelectionRates, rates_of_sums
from .within import StratifiedRate

S = TypeVar("S")
MOST_PAIRED = 8
"""An audit saves the like-for-like sums of each pair among this many of its largest categories."""
_POLICIES = ("humans", "machine")
_PAIR_KEYS = ("attribute", "measure", "first", "second")


def fairness_sums(results: Sequence[PolicyGaps]) -> Iterator[ak.Table]:
    for found in (found for found in results if found.policy in _POLICIES):
        attribute, n = found.attribute, found.sums.counts["n"]
        keys = _keys(attribute.name, attribute.labels) | {"policy": ak.label([found.policy] * len(n))}
        yield ak.sums_table("fairness_sums", keys, found.sums).take(n > 0)
        if not attribute.is_intersection:
            name = f"fairness_pair_sums_{found.policy}"
            yield from _pair_sums(name, attribute.name, attribute.labels, n, found.within)


def selection_sums(parts: Sequence[SelectionRates], single: int) -> Iterator[ak.Table]:
    """The first `single` parts are no intersections."""
    for place, part in enumerate(parts):
        found = part.selections[FLAGGED]
        inflated = np.where(found.effective_size > 0, ak.ratio(part.n**2, found.effective_size), part.n)
        sums = {"cases": part.n, "flagged": found.selected, "inflated": inflated}
        yield ak.sums_table("selection_sums", _keys(part.attribute, part.labels), sums).take(part.n > 0)
        within = {s.count: own for s in (FLAGGED, PASSED) if (own := part.selections[s].within)}
        if place < single:
            yield from _pair_sums("selection_pair_sums", part.attribute, part.labels, part.n, within)


def _keys(attribute: str, labels: ak.Labels) -> dict[str, ak.Column]:
    return {"attribute": ak.label([attribute] * len(labels)), "category": ak.label(labels.names)}


def _pair_sums(
    name: str, attribute: str, labels: ak.Labels, n: ak.Floats, within: Mapping[str, StratifiedRate]
) -> Iterator[ak.Table]:
    largest: list[int] = np.sort(np.argsort(-n, kind="stable")[:MOST_PAIRED]).tolist()
    # Every institution must put a pair in the same order, however it spells them.
    pairs = list(combinations(sorted(largest, key=lambda each: str(labels.names[each]).lower()), 2))
    rows = [(measure, *pair) for measure in within for pair in pairs]
    if rows:
        # Each row's sums have one level, which takes that row's place among them all.
        sums = ak.add_sums(
            ak.sums_at(within[measure].sums(*pair), place)
            for (measure, *pair), place in zip(rows, np.eye(len(rows), dtype=int) - 1, strict=True)
        )
        measures, first, second = map(list, zip(*rows, strict=True))
        keys = {"attribute": [attribute] * len(rows), "measure": measures}
        keys |= {"first": labels.names[first].tolist(), "second": labels.names[second].tolist()}
        yield ak.sums_table(name, {key: ak.label(values) for key, values in keys.items()}, sums)


def _within(pool: ak.Pool, pairs: pd.DataFrame, attribute: str, names: ak.Texts) -> dict[str, StratifiedRate]:
    """Each institution's strata are its own, so the sums of each pair add up. `names` are in its order."""

    def sums(saved: pd.DataFrame, first: int, second: int) -> StratifiedSums:
        rows = saved[(saved["first"] == names[first]) & (saved["second"] == names[second])]
        if rows.empty:
            rows = saved[:1].assign(**{str(name): 0.0 for name in saved.select_dtypes("float")})
        return pool.merge(StratifiedSums, rows, [])[1]

    # The sums do not show how few makers saw both categories.
    withheld = ak.Behind.decided(np.array([False]))
    return {
        str(measure): StratifiedRate(partial(sums, rows), lambda first, second: withheld)
        for measure, rows in pairs[pairs["attribute"] == attribute].groupby("measure")
    }


def _merged(pool: ak.Pool, kind: type[S], rows: pd.DataFrame) -> tuple[ak.Texts, S]:
    """The categories, in the order that each saved pair has, and their sums."""
    keys, sums = pool.merge(kind, rows, ["category"])
    names = keys["category"].to_numpy(object)
    order = np.argsort([name.lower() for name in names], kind="stable")
    return names[order], ak.sums_at(sums, order)


def _attributes(pool: ak.Pool, saved: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Single ones first. A public edition has no intersection, which could be subtracted from them."""
    found = {str(name): rows for name, rows in saved.groupby("attribute", sort=False)}
    found = {name: rows for name, rows in found.items() if rows["category"].nunique() <= MOST_CATEGORIES}
    if not (single := [name for name in pool.settings.protected if name in found]):
        raise ak.CannotCompute("No protected attribute has few enough categories over all institutions.")
    for name in dict.fromkeys([*single, *(() if pool.public else found)]):
        yield name, found[name]


def _coverage(pool: ak.Pool, attribute: str, rows: pd.DataFrame) -> Iterator[ak.Finding]:
    """Where a gap between categories may only be one between institutions' records."""
    values, nobody = {"attribute": ak.label([attribute])}, ak.Behind.stack([])
    if (some := rows["institution"].nunique()) < len(pool.institutions):
        values |= {"some": ak.number(some), "all": ak.number(len(pool.institutions))}
        yield ak.Finding("Only {some} of {all} institutions recorded {attribute}.", values, behind=nobody)
    recorded = rows[rows["category"] != UNKNOWN_CATEGORY].groupby("institution")["category"].agg(frozenset)
    if len(recorded) and (apart := int(recorded.map(recorded.mode()[0].isdisjoint).sum())):
        text = (
            "By {attribute}, {apart:institution shares|institutions share} no category with most others. "
            "If they only spell them differently, the gaps between those spellings mean nothing."
        )
        yield ak.Finding(text, values | {"apart": ak.number(apart)}, behind=nobody)


def _where(pool: ak.Pool) -> str:
    return f"among [cases] with the same {'[maker]' if pool.settings.maker else 'stratum'} and institution"


def combined_fairness(pool: ak.Pool, options: Any) -> list[ak.Section]:
    saved = pool.frame("fairness_sums", "attribute", "category", "policy")
    counts = saved.filter(regex=r"^counts\.|\.(hits|trials)$")
    if len(saved):
        impossible = counts.lt(0) | counts.gt(saved["counts.n"] + 1e-6, axis=0)
        pool.require(saved, ~impossible.any(axis=1), "Its counts by protected category do not add up.")
    pairs = {policy: pool.frame(f"fairness_pair_sums_{policy}", *_PAIR_KEYS) for policy in _POLICIES}
    attributes, results, remarks = dict(_attributes(pool, saved)), [], list[ak.Finding]()
    single = len(attributes.keys() & pool.settings.protected)
    for name, rows in attributes.items():
        merged = {policy: _merged(pool, RateSums, rows[rows["policy"] == policy]) for policy in _POLICIES}
        names, n = merged["humans"][0], merged["humans"][1].counts["n"]
        chosen = names == options.reference.get(name)
        reference = int((chosen if chosen.any() else n * (names != UNKNOWN_CATEGORY)).argmax())
        labels, crossed = ak.Labels(np.empty(0, int), names), name not in pool.settings.protected
        attribute = ProtectedAttribute(name, labels, reference, crossed)
        for policy, (_, rates) in merged.items():
            within = _within(pool, pairs[policy], name, names)
            # An unknown outcome anywhere leaves only the share flagged, as in one audit.
            within = {
                m: own for m, own in within.items() if m == MEASURES[0] or not rates.counts["unknown"].any()
            }
            behind = pool.behind(name, names)
            results.append(policy_gaps(attribute, policy, rates, within, behind, options.min_cases, single))
        remarks += _coverage(pool, name, rows) if name in pool.settings.protected else ()
    section = describe(results, [], None, "Each institution's own report has it.", [], _where(pool))
    for remark in remarks:
        remark.question = section.findings[0].question
    section.findings[1:1] = remarks
    return [section]


def pooled_selection_rates(
    pool: ak.Pool, exclude_below: float
) -> tuple[list[SelectionRates], str, list[ak.Finding]]:
    """Each attribute's rates; where like is compared with like; and remarks on the attributes."""
    saved = pool.frame("selection_sums", "attribute", "category", "cases", "flagged", "inflated")
    possible = saved["flagged"].between(0, saved["cases"]) & (saved["inflated"] > 0)
    pool.require(saved, possible, "Its counts by protected category do not add up.")
    pairs = pool.frame("selection_pair_sums", *_PAIR_KEYS)
    parts, remarks = [], list[ak.Finding]()
    for name, rows in _attributes(pool, saved):
        names, sums = _merged(pool, dict[str, ak.Floats], rows)
        n, size = sums["cases"], sums["cases"] ** 2 / sums["inflated"]
        within = _within(pool, pairs, name, names)
        selected = {FLAGGED: sums["flagged"], PASSED: n - sums["flagged"]}
        each = {selection: (hits, size, within.get(selection.count)) for selection, hits in selected.items()}
        labels, behind = ak.Labels(np.empty(0, int), names), pool.behind(name, names)
        parts.append(rates_of_sums(name, labels, n[None], each, behind, exclude_below))
        remarks += _coverage(pool, name, rows) if name in pool.settings.protected else ()
    return parts, _where(pool) * bool(len(pairs)), remarks
