"""The default verdict: who catches more when both flag as many of the same cases."""

from collections.abc import Iterator

import numpy as np

import auditkit as ak
from auditkit.stats import group_sum


def matched_workload(evidence: ak.Evidence, options: ak.ErrorControl, rng: object = None) -> ak.Verdicts:
    """Test the gain b - a in each direction, among the makers whose cases could have shown one."""
    counts, comparison = evidence.counts, evidence.comparison
    short = ~comparison.can_reach(options.level)
    unseen = np.full(len(short), evidence.flags_unseen)
    block = evidence.cases.block
    cut = block is not None and group_sum(evidence.maker, block.codes, len(short)) > 0
    insufficient = {
        "Flagged none of their [cases], so the machine would flag none either.": counts.flags == 0,
        "Flagged all of their [cases], so the machine would flag all too.": counts.flags == counts.n,
        "No flagged [case] has a known outcome, so their own [cases] give bounds but no verdict.": unseen,
        "None of their [cases] had the [event].": short & (counts.positives == 0),
        "Their threshold moved, and too few [cases] differ from the machine's under any one.": short & cut,
        "Nearly always agrees with the machine.": short & (comparison.differing <= 0.1 * counts.flags),
        "Too few [cases] with the [event] on which they and the machine differ.": short,
    }
    return ak.Verdicts.from_pvalues(
        evidence,
        options,
        comparison.p_machine(),
        comparison.p_human(),
        insufficient,
        statistic=comparison.against_machine.gain,
        point=evidence.matched_points,
        flag_probability=lambda: evidence.machine_weight,
    )


@ak.hookimpl
def auditkit_criteria() -> Iterator[ak.Criterion]:
    yield ak.Criterion(
        name="matched_workload",
        partitioned=True,
        description="The machine gets the maker's own cases and as many flags; who catches more?",
        options=ak.ErrorControl,
        provides=(ak.ErrorControl,),
        judge=matched_workload,
        reads_only_sums=True,
        guarantee=(
            "Each [maker] is compared with the machine on their own [cases], at their own number of flags, so"
            " a hard caseload counts against nobody. A verdict needs a lead that chance is unlikely to give."
        ),
    )
