"""What the public edition must lose beyond small cells: figures that rest on another row, or on one maker."""

from dataclasses import replace

import numpy as np

from auditkit import FEWEST_MAKERS, SMALL_COUNT, Bools, Labels, makers_behind

from ...statistics.rates import Estimate
from .breakdown import Attribute, Breakdown
from .disparities import BASIS


def has_lone_category(attribute: Attribute, maker: Labels, group: Labels | None = None) -> Bools:
    """For each group, or for all cases as one, whether a category that would be shown is a maker's own."""
    width, owners = len(attribute.labels), 1 if group is None else len(group)
    level = attribute.labels.codes + (0 if group is None else group.codes.astype(np.int64) * width)
    shown = np.bincount(level, minlength=owners * width) > SMALL_COUNT
    lone = shown & (makers_behind(level, owners * width, maker) < FEWEST_MAKERS)
    return np.asarray(lone.reshape(owners, width).any(axis=1))


def publishable(part: Breakdown, lone: Bools | None = None) -> Breakdown:
    """Without the `lone` owners, or any ratio or gap that would give back a withheld category's rate."""
    kept = np.ones(len(part.owner), dtype=bool) if lone is None else ~lone[part.owner]
    counts, estimates = part.counts, {}
    for name, estimate in part.estimates.items():
        is_ratio = name.startswith("impact_ratio")
        estimates[name] = estimate[kept]
        if is_ratio or name.endswith("_gap"):
            first, second = (counts[n] for n in BASIS["flag_rate" if is_ratio else name.removesuffix("_gap")])
            rest = first if name == "precision_gap" else first - second
            base = estimate.least == 1 if is_ratio else part.category == part.attribute.reference
            telling = np.isin(part.owner, part.owner[base & (np.minimum(second, rest) <= SMALL_COUNT)])
            estimates[name] = Estimate(*(np.where(telling, np.nan, end) for end in estimate.ends))[kept]
    counts = {name: values[kept] for name, values in counts.items()}
    return replace(
        part, owner=part.owner[kept], category=part.category[kept], counts=counts, estimates=estimates
    )
