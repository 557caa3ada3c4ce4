"""For whom the advice is overridden."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import auditkit as ak
from auditkit.stats import Disparity, Estimate, Share

from .overrides import LEVEL, override_disparity
from .tables import Oversight, fewest

QUESTION = "For whom is the advice overridden?"
_WORDS = {"stricter": "stricter", "more_lenient": "more lenient"}


@dataclass(frozen=True)
class _Gaps:
    """One attribute in one direction."""

    attribute: str
    direction: str
    labels: ak.Labels
    reference: int
    overridden: Share
    """Of the cases in which that was possible."""
    gap: Disparity
    clear: ak.Bools
    behind: ak.Behind


def category_section(audit: Oversight, part: str, leads: bool) -> ak.Section:
    found = list(_gaps(audit))
    like = ["the same advice", *["score"] * (audit.advised.score is not None)]
    like += ["[maker]"] * (audit.cases.maker is not None) + ["stratum"] * (audit.cases.within is not None)
    alike = " and ".join(filter(None, [", ".join(like[:-1]), like[-1]]))
    notable = [(each, int(k)) for each in found for k in np.flatnonzero(each.clear | each.gap.disagrees)]
    notable.sort(key=lambda entry: (not entry[0].clear[entry[1]], -abs(entry[0].gap.within.value[entry[1]])))
    room = 3 if leads else 1
    disagreeing = [place for place, (each, k) in enumerate(notable) if each.gap.disagrees[k]][:1]
    findings = [
        _finding(each, k, alike, place < room or place in disagreeing)
        for place, (each, k) in enumerate(notable)
        if place < 10 or place in disagreeing
    ]
    if not any(each.clear.any() for each in found):
        text = f"At {alike}, no protected category was shown to be overridden more or less often."
        findings.insert(0, ak.Finding(text, question=QUESTION * leads, behind=audit.behind()))
    caption = (
        "Rates count the [cases] in which that override was possible. Gaps are in points, above 0 if a"
        " category is overridden more than the largest one; the second compares [cases] with"
        f" {alike}. Intervals are 95%, and the last column allows for the number of gaps."
    )
    return ak.Section(
        "For whom",
        part=part,
        findings=findings,
        tables=[_table(found, caption)] if found else [],
        assumptions=["A gap in overrides may reflect something that the [makers] saw and the records lack."],
        outcome="",
        annex=part == "trial",
    )


def _gaps(audit: Oversight) -> Iterator[_Gaps]:
    tests = max(sum(2 * (len(labels) - 1) for labels in audit.cases.protected.values()), 1)
    for attribute, labels in audit.cases.protected.items():
        counted, cases, codes = audit.by(labels), audit.merged, audit.codes(labels)
        if audit.advised.score is not None:
            cases, codes = audit.advised, labels.codes[audit.rows]
        reference = int(np.argmax(counted.counts["n"] * (labels.names != "unknown")))
        for direction, (_, possible) in audit.advised.directions.items():
            share = counted.shares[f"{direction}_rate"]
            if not share.trials.any():
                continue
            gap_at = partial(override_disparity, cases, direction, codes, len(labels), reference)
            gap = gap_at(LEVEL)
            clear = _clear(gap_at(LEVEL / tests)) if _clear(gap).any() else _clear(gap)
            rows = possible if isinstance(audit.rows, slice) else audit.rows[possible]
            own = ak.Behind(audit.cases, rows=rows, by=labels).support(fewest(counted, f"{direction}_rate"))
            own &= audit.behind(labels)
            behind = own & own[np.full(len(labels), reference)]
            yield _Gaps(attribute, direction, labels, reference, share, gap, clear, behind)


def _clear(gap: Disparity) -> ak.Bools:
    return (gap.within.lower > 0) | (gap.within.upper < 0)


def _finding(found: _Gaps, k: int, alike: str, first_page: bool) -> ak.Finding:
    own = np.array([k])
    side = "higher" if found.gap.raw.value[k] > 0 else "lower"
    text = (
        f"By {{attribute}}, the rate of {_WORDS[found.direction]} overrides is {side} for {{category}} than"
        f" for {{reference}}: the gap is {{raw:points}} raw, and {{within}} at {alike}."
    )
    text += " The two disagree." * bool(found.gap.disagrees[k])
    text += " The second is beyond chance." if found.clear[k] else " The second may be chance."
    values = {
        "attribute": ak.label(found.attribute),
        "category": ak.label(found.labels.names[k]),
        "reference": ak.label(found.labels.names[found.reference]),
        "raw": ak.estimate_column(ak.points, found.gap.raw[own]),
        "within": ak.estimate_column(ak.points, found.gap.within[own]),
    }
    return ak.Finding(text, values, question=QUESTION * first_page, behind=found.behind[own])


def _table(found: list[_Gaps], caption: str) -> ak.Table:
    sizes = [len(each.labels) for each in found]
    others = np.concatenate([np.where(np.arange(len(e.labels)) == e.reference, np.nan, 1) for e in found])

    def gaps(parts: list[Estimate], heading: str) -> ak.Column:
        return ak.estimate_column(
            ak.points, Estimate(*(end * others for end in Estimate.stack(parts).ends)), heading
        )

    columns = {
        "attribute": ak.label(np.repeat([each.attribute for each in found], sizes), "Attribute"),
        "direction": ak.label(np.repeat([_WORDS[each.direction] for each in found], sizes), "Override"),
        "category": ak.label(np.concatenate([each.labels.names for each in found]), "Category"),
        "n": ak.count(np.concatenate([each.overridden.trials for each in found]), "[Cases]"),
        "overrides": ak.count(np.concatenate([each.overridden.hits for each in found]), "Overridden"),
        "rate": ak.estimate_column(ak.rate, Estimate.stack([e.overridden.estimate for e in found]), "Rate"),
        "gap": gaps([each.gap.raw for each in found], "Raw gap"),
        "gap_within": gaps([each.gap.within for each in found], "Gap among like [cases]"),
        "clear": ak.yes_no(np.concatenate([each.clear for each in found]) * others, "Beyond chance"),
    }
    behind = ak.Behind.stack([each.behind for each in found])
    return ak.Table(
        "overrides_by_category", "Overrides by protected category", columns, caption=caption, behind=behind
    )
