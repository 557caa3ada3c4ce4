"""Each maker's lead over the machine for each case, and how precisely it is known."""

from typing import NamedTuple

import numpy as np

import auditkit as ak
from auditkit.stats import MatchedComparison

PRIOR_EVENTS = 10
"""A maker's variance is shrunk toward everyone's with the weight of this many disputed events."""


class Leads(NamedTuple):
    """The arguments of `posterior`."""

    estimate: ak.Floats
    precision: ak.Floats
    slack: ak.Floats


def leads(comparison: MatchedComparison, n: ak.Ints, flags: ak.Ints) -> Leads:
    """-gain / n, with the variance s² / n for s² = (V + k) / (n + k / the pooled V per case).

    A maker's own V is often 0 on a small caseload, which would pass for certainty. A maker who flags all
    or none agrees with the machine by construction, and so shows nothing.

    Two empirical allowances keep small caseloads from hiding the spread between makers. Matching few cases
    shows only c / (c + 0.6 cells) of a long-run lead, for c = flags (n - flags) / n. And V, which is
    cautious because verdicts rest on it, is too large by about 1 + 1 / (4 ∛m).
    """
    low, high = comparison.against_machine, comparison.against_human
    contested = np.nan_to_num(ak.ratio(flags * (n - flags), n))
    exposure, shown = n * (contested > 0), contested / (contested + 0.6 * np.maximum(comparison.cells, 1))
    caution = 1 + 0.25 / np.cbrt(np.maximum(comparison.differing, 1))
    variance = np.maximum(low.variance, high.variance) / caution
    pooled = variance.sum() / max(exposure.sum(), 1)
    per_case = pooled * (variance + PRIOR_EVENTS) / (pooled * exposure + PRIOR_EVENTS)
    estimate, slack, precision = np.nan_to_num(
        [
            ak.ratio(-(low.gain + high.gain) / 2, n * shown),
            ak.ratio((high.gain - low.gain) / 2, n * shown),
            ak.ratio(n * shown**2, per_case),
        ]
    )
    return Leads(estimate, precision, slack)
