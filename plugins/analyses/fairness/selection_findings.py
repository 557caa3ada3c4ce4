"""What the report says of selection rates."""

from collections.abc import Iterator, Sequence

import numpy as np

import auditkit as ak
from auditkit.stats import mover_difference

from .categories import UNKNOWN_CATEGORY
from .selection import Selection, SelectionRates, level_for_pairs
from .selection_tables import FOUR_FIFTHS
from .within import disagreements

SMALL_SHARE = 0.02


def shortfalls(
    parts: Sequence[SelectionRates], shown: Sequence[Selection], favourable: str | None, internal: bool
) -> Iterator[ak.Finding]:
    """With no word on which side is favourable, both sides of the decision, or else of the score."""
    everyone, level, doubted = int(parts[0].n.sum()), level_for_pairs(parts), False
    for selection in shown[:2]:
        lead = "" if favourable else f"If being {selection.words} is favourable: "
        candidates = []
        for part in parts:
            found = part.selections[selection]
            usable = ~np.isnan(found.ratio.value) & (np.arange(len(part.n)) != found.highest)
            if not internal:
                usable &= np.minimum(found.fewest, found.fewest[found.highest]) > ak.SMALL_COUNT
            candidates += [
                (found.ratio.upper[k], found.ratio.value[k], k, part) for k in np.flatnonzero(usable)
            ]
        if not candidates:
            sentence = (
                f"No two recorded categories have enough [cases] {selection.words} to give an impact ratio."
            )
            yield ak.Finding(sentence, support=everyone)
            continue
        *_, own, part = min(candidates, key=lambda each: each[:2])
        found = part.selections[selection]
        pair = np.array([own, found.highest[own]])
        rates = found.rates_at(level)
        clear = mover_difference(rates[pair[1:]], rates[pair[:1]]).lower[0] > 0
        values = {
            "attribute": ak.label([part.attribute]),
            "category": ak.label(part.labels.names[pair[:1]]),
            "highest": ak.label(part.labels.names[pair[1:]]),
            "low": ak.rate(found.rate.value[own]),
            "high": ak.rate(found.rate.value[pair[1]]),
            "ratio": ak.estimate_column(ak.number, found.ratio[pair[:1]]),
            "under": ak.number(sum(value < FOUR_FIFTHS - 1e-12 for _, value, _, _ in candidates)),
            "ratios": ak.number(len(candidates)),
        }
        yield ak.Finding(
            f"{lead}{'by' if lead else 'By'} {{attribute}}, {{low}} of {{category}} were {selection.words} "
            "against {high} of {highest}, an impact ratio of {ratio}. "
            + ("That is the clearest shortfall" if clear else "That shortfall, the clearest, could be chance")
            + ", but {highest} has under 2% of the [cases]" * bool(part.n[pair[1]] < SMALL_SHARE * everyone)
            + ". Ratios under four fifths: {under} of {ratios}"
            + ("." if internal else " that rest on enough [cases]."),
            values,
            behind=part.ratio_behind(selection)[[own]],
        )
        doubted |= not clear
    if doubted:
        yield from _largest_two(parts, shown[0], level)


def _largest_two(parts: Sequence[SelectionRates], selection: Selection, level: float) -> Iterator[ak.Finding]:
    """A small category can set the bar and leave every ratio in doubt, though large ones clearly differ."""
    for part in parts:
        found, compared = part.selections[selection], np.flatnonzero(part.compared)
        pair = compared[np.argsort(-part.n[compared], kind="stable")[:2]]
        pair, rates = pair[np.argsort(found.rate.value[pair])], found.rates_at(level)
        if len(pair) == 2 and mover_difference(rates[pair[1:]], rates[pair[:1]]).lower[0] > 0:
            values = {"attribute": ak.label([part.attribute])}
            for side, at in zip(("low", "high"), pair, strict=True):
                values |= {
                    side: ak.rate(found.rate.value[at]),
                    f"{side}er": ak.label([part.labels.names[at]]),
                }
            yield ak.Finding(
                "By {attribute}, the two largest categories do differ beyond chance: {high} of {higher} were "
                f"{selection.words}, against {{low}} of {{lower}}.",
                values,
                behind=part.behind.support(found.fewest)[pair],
            )
            return


def largest_disagreement(
    single: Sequence[SelectionRates], shown: Sequence[Selection], where: str
) -> list[ak.Finding]:
    """The largest, if any."""
    level = level_for_pairs(single)
    found = [
        (one.size, one.finding(part.attribute, part.labels, f"share {selection.words}", where, ""))
        for part in single
        for selection in shown[:2]
        if (own := part.selections[selection]).within
        for one in disagreements(
            own.rates_at(level),
            own.within,
            np.flatnonzero(part.compared),
            part.n,
            part.behind.support(own.fewest),
            level,
        )
    ]
    return [max(found, key=lambda each: round(each[0], 9))[1]] if found else []


def not_compared(
    part: SelectionRates, shown: Sequence[Selection], justification: str
) -> Iterator[ak.Finding]:
    everyone, values = int(part.n.sum()), {"attribute": ak.label([part.attribute])}
    yield ak.Finding(
        "By {attribute}, the category is unknown for {unknown} of {n:[case]|[cases]}.",
        values
        | {"unknown": ak.count(part.n[part.labels.names == UNKNOWN_CATEGORY].sum()), "n": ak.count(everyone)},
        behind=ak.Behind.stack([]),
    )
    if part.excluded.any():
        names, why = "; ".join(part.labels.names[part.excluded]), justification.rstrip(". ")
        yield ak.Finding(
            "By {attribute}, the impact ratios leave out {names}. The auditor's reason: {why}.",
            values | {"names": ak.label([f"“{names}”"]), "why": ak.label([why])},
            support=everyone,
        )
    bars = [part.selections[selection].highest[0] for selection in shown]
    if (part.compared[bars] & (part.n[bars] < SMALL_SHARE * everyone)).any():
        yield ak.Finding(
            "By {attribute}, the highest rate is that of a category with under 2% of the [cases], so the "
            "ratios are unsteady. The option selection_rates.exclude_below leaves such categories out.",
            values,
            support=everyone,
        )
