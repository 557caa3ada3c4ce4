"""A maker's false and true positive rates, with their sampling error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

import auditkit as ak

ROUNDING = 1e-13
"""Two rates that are closer than this are the same rate."""
NUDGE = 1e-11
"""A step that leaves a rate behind, and reaches no other that a sample could give."""


@dataclass(frozen=True)
class SampleRates:
    """Confusion tables that each hold at least one positive and one negative.

    Given those two totals the rates are independent, so their covariance matrix is diagonal.
    """

    tp: ak.Ints
    fp: ak.Ints
    fn: ak.Ints
    tn: ak.Ints

    def __len__(self) -> int:
        return len(self.tp)

    def __getitem__(self, rows: ak.Rows) -> "SampleRates":
        return SampleRates(self.tp[rows], self.fp[rows], self.fn[rows], self.tn[rows])

    @cached_property
    def positives(self) -> ak.Ints:
        return self.tp + self.fn

    @cached_property
    def negatives(self) -> ak.Ints:
        return self.fp + self.tn

    @cached_property
    def fpr(self) -> ak.Floats:
        return self.fp / self.negatives

    @cached_property
    def tpr(self) -> ak.Floats:
        return self.tp / self.positives

    @cached_property
    def fpr_error(self) -> ak.Floats:
        """√(FPR (1 - FPR) / negatives). The paper's eq. (13) divides by the positives, in error."""
        return np.sqrt(self.fpr * (1 - self.fpr) / self.negatives)

    @cached_property
    def tpr_error(self) -> ak.Floats:
        """√(TPR (1 - TPR) / positives)."""
        return np.sqrt(self.tpr * (1 - self.tpr) / self.positives)

    @property
    def degenerate(self) -> ak.Bools:
        """Where a rate is 0 or 1, so that its estimated variance is zero."""
        return np.asarray((self.fpr_error == 0) | (self.tpr_error == 0))

    def leads(self, row: ak.Ints, fpr: ak.Floats, tpr: ak.Floats) -> tuple[ak.Floats, ak.Floats]:
        """By how many standard errors the points (fpr, tpr) beat these rows, on FPR and on TPR."""
        return (
            standardised(self.fpr[row] - fpr, self.fpr_error[row]),
            standardised(tpr - self.tpr[row], self.tpr_error[row]),
        )


def standardised(lead: ak.Floats, error: ak.Floats) -> ak.Floats:
    """z such that Φ(z) = P(error × N(0, 1) <= lead). With no error it is infinite, and a tie counts."""
    certain = np.where(lead >= -ROUNDING, np.inf, -np.inf)
    return np.asarray(np.divide(lead, error, out=certain, where=error > 0))
