"""The criteria's speed on simulated data of the paper's size, and against the paper's own simulation."""

from dataclasses import replace

import numpy as np

from auditkit import Criterion, Registry, RocCurve
from auditkit.simulation import World, national_caseloads, simulate

from .measuring import report, timed

DRAWS, GRID, SAMPLED_MAKERS = 10_000, 1000, 60


def simulated_bayes(table, fpr, tpr, rng):
    """Section 4.2 of the paper for one maker: the largest share of posterior draws that a point dominates."""
    tp, fp, fn, tn = rng.dirichlet(table + 1, DRAWS).T
    return ((fp / (fp + tn) >= fpr[:, None]) & (tp / (tp + fn) <= tpr[:, None])).mean(axis=1).max()


def main():
    criteria = {found.name: found for found in Registry().all(Criterion) if not found.unseen_only}
    rng, world = np.random.default_rng(0), World(case_mix=0.2, skill=0.7, skill_spread=0.3)

    def judge(evidence, names, **changes):
        fresh = replace(evidence, **changes)  # Nothing is kept from an earlier call, not even the curve.
        return [criteria[name].judge(fresh, criteria[name].options(), rng) for name in names]

    national = simulate(world, caseloads=national_caseloads(rng)).evidence()
    print(f"{len(national.score):,} simulated cases, {len(national.makers):,} makers")
    report(
        "matched_workload and bayes, s",
        timed(lambda: judge(national, ["matched_workload", "bayes"])).wall,
        at_most=2,
    )
    every = timed(lambda: judge(national, criteria))
    report(f"all {len(criteria)} criteria, s", every.wall, at_most=10)
    report(f"all {len(criteria)} criteria, CPU s", every.cpu)
    bayes = timed(lambda: judge(national, ["bayes"]))
    report("bayes, with its curve and counts, s", bayes.wall)

    (found,), counts = judge(national, ["bayes"]), national.counts
    sample = rng.choice(np.flatnonzero(found.judged), SAMPLED_MAKERS, replace=False)
    tables, fpr = np.c_[counts.tp, counts.fp, counts.fn, counts.tn][sample], np.linspace(0, 1, GRID)
    tpr, literal = national.curve.tpr_at(fpr), []
    a_maker = timed(lambda: literal.append([simulated_bayes(t, fpr, tpr, rng) for t in tables])).wall / len(
        sample
    )
    report(f"the paper's simulation, ms a maker (timed on {len(sample)})", 1000 * a_maker)
    report(
        "  its largest difference from bayes",
        np.abs(literal[0] - found.statistic[sample]).max(),
        at_most=0.02,
    )
    # Makers with no positive or no negative need no simulation, so they are not charged for one.
    judged = int(found.judged.sum())
    report(
        f"bayes, times faster on the {judged:,} makers with both rates",
        judged * a_maker / bayes.wall,
        at_least=200,
    )

    paper = [name for name in criteria if name != "matched_workload"]
    for points in (10**4, 10**7):
        fpr, tpr = (np.r_[0, np.cumsum(steps) / steps.sum()] for steps in _steps(points, rng))
        cuts = np.arange(points, 0, -1.0)
        curve = RocCurve(fpr, tpr, cuts, cuts)
        cost = timed(lambda curve=curve: judge(national, paper, reference_curve=curve), repeats=1)
        report(f"the paper's criteria on a given curve of {points:,} points, CPU s", cost.cpu)
    for makers, cases in ((76, 300), (400, 50)):
        small = simulate(
            World(makers=makers, cases=cases, prevalence=0.4, score_levels=10, skill=0.8)
        ).evidence()
        report(
            f"all criteria, {makers} makers, tied scores, CPU s",
            timed(lambda e=small: judge(e, criteria)).cpu,
        )


def _steps(points, rng):
    """Which cases, by falling score, are negatives and which positives."""
    positive = rng.random(points) < 0.02 + 0.12 * np.linspace(1, 0, points) ** 2
    return ~positive, positive


if __name__ == "__main__":
    main()
