"""From an audit's evidence to distinct confusion tables and a curve, and back to makers."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes

from .rates import SampleRates
from .unknowns import Claim, filled_curve, filled_rates

T = TypeVar("T")
POOLED = (
    "It holds every [maker] to one pooled curve, taken as exact. Where caseloads differ in kind, or rows "
    "belong together, it can find against many [makers] who are as good as the machine, and more [cases] "
    "do not help. It makes no allowance for the number of [makers] judged."
)


@dataclass(frozen=True)
class CurveComparison:
    """The distinct confusion tables of the makers who can be judged, and the curve that they face."""

    evidence: ak.Evidence = field(repr=False)
    rates: SampleRates
    curve: ak.RocCurve
    row: ak.Ints
    """Each maker's place in `rates`, or -1."""
    _memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def solve(self, statistic: Callable[..., T], *settings: Hashable) -> T:
        """`statistic(rates, curve, *settings)`, worked out once however many criteria ask for it."""
        key = (statistic, *settings)
        if key not in self._memo:
            self._memo[key] = statistic(self.rates, self.curve, *settings)
        return cast(T, self._memo[key])

    def numbers(self, by_row: ak.Floats) -> ak.Floats:
        """One for each maker; NaN for those who cannot be judged."""
        return np.append(by_row, np.nan)[self.row]

    def makers(self, by_row: ak.Bools) -> ak.Bools:
        """A mask over makers."""
        return np.append(by_row, False)[self.row]

    def rules(self, position: ak.Floats) -> ak.OperatingPoints:
        """Each maker's rule, from a position on the curve for each row."""
        return self.curve.operating_points(self.numbers(position))

    def verdicts(
        self,
        machine_wins: ak.Bools,
        statistic: ak.Floats,
        position: ak.Floats,
        *,
        insufficient: Mapping[str, ak.Bools] | None = None,
        **fields: Any,
    ) -> ak.Verdicts:
        """Verdicts from three arrays over rows. The keyword arguments are over makers."""
        counts = self.evidence.counts
        known = " with a known outcome" if counts.unknown.any() else ""
        return ak.Verdicts.decide(
            self.evidence,
            machine_wins=self.makers(machine_wins),
            insufficient={
                f"None of their [cases]{known} had the [event], so they have no true positive rate.": (
                    counts.positives == 0
                ),
                f"All of their [cases]{known} had the [event], so they have no false positive rate.": (
                    counts.negatives == 0
                ),
                **(insufficient or {}),
            },
            statistic=self.numbers(statistic),
            point=self.rules(position),
            **fields,
        )


def compare_with_curve(
    evidence: ak.Evidence, hull: bool = False, claim: Claim = "machine"
) -> CurveComparison:
    """The comparison in which any unknown outcome counts against `claim`. It is built once."""
    return evidence.once(_Setting(hull, claim if evidence.counts.unknown.any() else "machine"))


@dataclass(frozen=True)
class _Setting:
    """Builds a comparison, and is its key in `Evidence.once`."""

    hull: bool
    claim: Claim

    def __call__(self, evidence: ak.Evidence) -> CurveComparison:
        curve, counts = self._curve(evidence), evidence.counts
        judged = evidence.eligible & (counts.positives > 0) & (counts.negatives > 0)
        rates = filled_rates(counts, self.claim)[judged]
        on_positives, on_negatives = cross_codes(rates.tp, rates.fn), cross_codes(rates.fp, rates.tn)
        tables = cross_codes(on_positives.cell, on_negatives.cell)
        tp, fn = (count[tables.first] for count in on_positives[1:])
        fp, tn = (count[tables.second] for count in on_negatives[1:])
        row = np.full(len(judged), -1)
        row[judged] = tables.cell
        return CurveComparison(evidence, SampleRates(tp, fp, fn, tn), curve, row)

    def _curve(self, evidence: ak.Evidence) -> ak.RocCurve:
        if evidence.original is not None:
            return evidence.original.once(self).curve
        if self.hull:
            return compare_with_curve(evidence, claim=self.claim).curve.hull()
        if evidence.flags_unseen:
            raise ak.CannotCompute(
                "No flagged [case] has a known outcome, so no [maker] has a true or false positive rate to "
                "set against the machine's curve. Only lenient_benchmark can judge them, and only where "
                "[cases] reach [makers] at random (--random-assignment)."
            )
        curve = evidence.curve
        if evidence.counts.unknown.any() and evidence.reference_curve is None:
            return filled_curve(evidence.score, evidence.outcome, self.claim)
        if curve.tpr_at(0) == 1:
            raise ak.CannotCompute(
                "The score is a perfect classifier: every [case] with the [event] ranks above every other. "
                "All rates lie under such a curve, so this criterion could find against a [maker] who made "
                "no mistake. Check that the score does not leak the outcome; matched_workload still applies."
            )
        return curve
