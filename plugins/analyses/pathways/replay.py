"""Each pathway's chance of a flag and its human reads, averaged over the choice of readers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

import auditkit as ak
from auditkit.stats import group_sum

from .readings import Readings

STANDARD = "two_readers"
FOLDS = 5


class PathwayOptions(ak.ComparisonOptions):
    """The options of `pathways`."""

    rule_out_loss: float = Field(default=0.01, ge=0, lt=1)
    """Ruling out is set to lose this share of the events that two readers catch."""
    safety_net: float = Field(default=0.02, gt=0, lt=1)
    """The safety net is set to flag this share of the cases that two readers pass."""
    margin: float = Field(default=0.05, ge=0, lt=1)
    """A recommended pathway loses at most this share of two readers' catches, and adds at most this share to
    their false alarms."""


@dataclass(frozen=True)
class Pathway:
    """One entry a case."""

    probability: ak.Floats
    reads: ak.Floats
    final: ak.Floats | None = None
    """The chance under `threshold`, which is set on all the cases. The rest used those of other folds."""
    threshold: float = np.nan
    tie_share: float = np.nan


class _Cut(NamedTuple):
    """Each row's chance of lying above a cut that was set on the other folds, and above one set on all."""

    held_out: ak.Floats
    final: ak.Floats
    threshold: float
    tie_share: float


def replay(
    read: Readings,
    outcome: ak.Ints,
    score: ak.Floats | None,
    fold: ak.Ints,
    options: PathwayOptions,
    shipped: float | None = None,
) -> dict[str, Pathway]:
    """`outcome`, `score` and `fold` follow `read.rows`. `shipped` fixes the threshold of a second reader."""
    dispute = read.flag + read.second - 2 * read.flag * read.second
    two, reads = read.flag * read.second + dispute * read.third, 2 + dispute * read.has_third
    found = {
        "one_reader": Pathway(read.mean(read.flag), read.mean(np.ones(len(two))).round()),
        STANDARD: Pathway(read.mean(two), read.mean(reads)),
    }
    if score is None:
        return found
    falling, place = np.unique(-score, return_inverse=True)

    def cut(weight: ak.Floats, wanted: ak.Floats) -> _Cut:
        """Where the scores above hold as much of `weight` as there is of `wanted`."""

        def by_score(others: ak.Floats) -> ak.Floats:
            return _top(group_sum(place, weight * others), float(others @ wanted))

        held_out = np.array([by_score(read.first * (fold != number)) for number in range(FOLDS)])
        final = by_score(read.first)
        last = max(int(np.count_nonzero(final)) - 1, 0)
        return _Cut(held_out[fold, place], final[place], -float(falling[last]), float(final[last]))

    def under(
        found: _Cut, if_above: tuple[ak.Floats, ak.Floats], if_below: tuple[ak.Floats, ak.Floats]
    ) -> Pathway:
        """Each side is a row's chance of a flag and its reads."""

        def mixed(above: ak.Floats, measure: int) -> ak.Floats:
            return read.mean(above * if_above[measure] + (1 - above) * if_below[measure])

        probability, reads, final = mixed(found.held_out, 0), mixed(found.held_out, 1), mixed(found.final, 0)
        return Pathway(probability, reads, final, found.threshold, found.tie_share)

    one, flag, caught = np.ones(len(score)), read.flag, two * (outcome == 1)
    if shipped is None:
        second = cut(one, flag)
    else:
        second = _Cut(1.0 * (score >= shipped), 1.0 * (score >= shipped), shipped, 1)
    rule_out = cut(caught, (1 - options.rule_out_loss) * caught)
    return found | {
        "machine_second": under(
            second, (np.maximum(flag, read.second), 2 - flag), (flag * read.second, 1 + flag)
        ),
        "rule_out": under(rule_out, (two, reads), (0 * one, 0 * one)),
        "safety_net": under(cut(1 - two, options.safety_net * (1 - two)), (one, reads), (two, reads)),
    }


def _top(weight: ak.Floats, wanted: float) -> ak.Floats:
    """For each score from the highest down, the share of it that is taken to gather this much weight."""
    lacking = wanted * (1 - 1e-12) - (np.cumsum(weight) - weight)
    return np.asarray(np.clip(lacking / np.maximum(weight, 1e-200), 0, 1).round(9))
