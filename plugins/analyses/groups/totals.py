"""Each group's matched comparisons, added up and tested."""

from dataclasses import dataclass

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, GroupMembership, MatchedComparison, compare_matched


@dataclass(frozen=True)
class GroupSums:
    counts: ak.Counts
    comparison: MatchedComparison


@dataclass(frozen=True)
class GroupTotals:
    """One entry for each group of one column."""

    names: ak.Texts
    members: GroupMembership
    sums: GroupSums
    gain: Estimate
    pvalues: dict[str, ak.Floats]
    """p_machine, p_human, q_machine and q_human."""
    verdict: ak.Ints
    reason: ak.Texts
    behind: ak.Behind

    @property
    def counts(self) -> ak.Counts:
        return self.sums.counts

    @property
    def everyone(self) -> int:
        """How many makers there are in all."""
        return len(np.unique(self.members.maker))

    def makers(self, chosen: ak.Bools | None = None) -> ak.Ints:
        """How many makers work in each group, or how many of a chosen kind."""
        weight = None if chosen is None else chosen[self.members.maker]
        return np.bincount(self.members.group, weight, len(self.names)).astype(np.intp)


def add_up(evidence: ak.Evidence, group: ak.Labels, control: ak.ErrorControl) -> GroupTotals:
    """Match the workload inside each maker's cases in each group, add up m, a, b and V, and test once."""
    members = GroupMembership.of(evidence.maker, evidence.counts.n, group.codes)
    matching = (
        evidence.matching
        if members.nested
        else evidence.matched(evidence.cases.within, evidence.cases.block, group)
    )
    comparison = compare_matched(
        matching, evidence.outcome, group.codes, len(group), cluster=evidence.cluster
    )
    counts = ak.Counts.tally(group.codes, len(group), evidence.flag, evidence.outcome)
    behind = ak.Behind(evidence.cases, by=group)
    return judge_groups(group.names, members, GroupSums(counts, comparison), evidence, control, behind)


def judge_groups(
    names: ak.Texts,
    members: GroupMembership,
    sums: GroupSums,
    evidence: ak.Evidence,
    control: ak.ErrorControl,
    behind: ak.Behind,
) -> GroupTotals:
    """`evidence` is that of all the cases."""
    counts, comparison = sums.counts, sums.comparison
    short = ~comparison.can_reach(control.level)
    insufficient = {
        "Fewer [cases] than the audit's minimum.": counts.n < evidence.min_cases,
        "No flagged [case] has a known outcome, so the [cases] give bounds but no verdict.": np.full(
            len(names), evidence.flags_unseen
        ),
        "No [case] had the [event].": short & (counts.positives == 0),
        "Too few [cases] with the [event] on which the [makers] and the machine differ.": short,
    }
    tested = ~np.logical_or.reduce(list(insufficient.values()))
    p_machine, p_human = comparison.p_machine(), comparison.p_human()
    q_machine, q_human = control.q_values(p_machine, tested), control.q_values(p_human, tested)
    wins = [q_machine <= control.level, q_human <= control.level]
    verdicts = [ak.Verdict.insufficient, ak.Verdict.machine_better, ak.Verdict.human_better]
    reasons = [
        *insufficient,
        "The machine's lead is more than chance is likely to give.",
        "The [makers]' lead is more than chance is likely to give.",
        "Neither lead is clear. That does not show that the two are equal.",
    ]
    first = np.select([*insufficient.values(), *wins], list(range(len(reasons) - 1)), len(reasons) - 1)
    return GroupTotals(
        names=names,
        members=members,
        sums=sums,
        gain=comparison.gain(),
        pvalues={"p_machine": p_machine, "p_human": p_human, "q_machine": q_machine, "q_human": q_human},
        verdict=np.select([~tested, *wins], verdicts, ak.Verdict.inconclusive),
        reason=np.array(reasons, dtype=object)[first],
        behind=behind,
    )
