"""Statistics that several plugins share. Each takes NumPy arrays, and works on all makers at once.

- A maker, level or cluster is an integer code from 0; `pandas.factorize` makes them. Pass their number too,
  so that one with no case keeps its place.
- A flag is Boolean. An outcome is an integer: 1, 0, or -1 for unknown. A higher score is riskier.
- What is undefined is NaN, never 0. A NaN p-value is no test.
- Intervals are 95% unless you give `confidence_level`. Rows count as independent unless you give `cluster`.
"""

from .auc import auc_influence, auc_standard_error
from .cells import Cells
from .changes import rate_change
from .cluster_sums import ClusterSums, cluster_variance
from .counts import Counts
from .estimate import Z95, Estimate, mover_difference, mover_ratio, normal_critical_value
from .funnel import ALARM, ALERT, funnel_statuses
from .grouping import Crossing, cross_codes, group_sum
from .intervals import (
    effective_clusters,
    effective_sample_size,
    fisher_mid_pvalue,
    newcombe_interval,
    wilson_estimate,
    wilson_interval,
)
from .maker_rates import MakerRates
from .matched import CELL_ALLOWANCE, MatchedComparison, Matching, compare_matched, match_workload
from .membership import GroupMembership
from .multiplicity import Multiplicity, adjust_pvalues, critical_pvalue
from .placements import Placements, placements
from .rates import ClusteredSample, ProportionSums, Rates, RateSums, paired_rate_differences
from .regression import RegressionFit, SeparationError, independent_columns, least_squares, logit
from .runs import Runs
from .shares import Share
from .shrinkage import random_effect_variance, shrink_effects
from .stratified import (
    Disparity,
    StandardisedRates,
    StratifiedCounts,
    StratifiedSample,
    StratifiedSums,
    disparity,
)

__all__ = [
    "ALARM",
    "ALERT",
    "CELL_ALLOWANCE",
    "Z95",
    "Cells",
    "ClusterSums",
    "ClusteredSample",
    "Counts",
    "Crossing",
    "Disparity",
    "Estimate",
    "GroupMembership",
    "MakerRates",
    "MatchedComparison",
    "Matching",
    "Multiplicity",
    "Placements",
    "ProportionSums",
    "RateSums",
    "Rates",
    "RegressionFit",
    "Runs",
    "SeparationError",
    "Share",
    "StandardisedRates",
    "StratifiedCounts",
    "StratifiedSample",
    "StratifiedSums",
    "adjust_pvalues",
    "auc_influence",
    "auc_standard_error",
    "cluster_variance",
    "compare_matched",
    "critical_pvalue",
    "cross_codes",
    "disparity",
    "effective_clusters",
    "effective_sample_size",
    "fisher_mid_pvalue",
    "funnel_statuses",
    "group_sum",
    "independent_columns",
    "least_squares",
    "logit",
    "match_workload",
    "mover_difference",
    "mover_ratio",
    "newcombe_interval",
    "normal_critical_value",
    "paired_rate_differences",
    "placements",
    "random_effect_variance",
    "rate_change",
    "shrink_effects",
    "wilson_estimate",
    "wilson_interval",
]
