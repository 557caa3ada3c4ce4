"""Verdicts where a flag hides the outcome: the machine is run on the cases of the most lenient makers."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

import auditkit as ak

from .assignment import AssignmentCheck, check_assignment
from .bounds import Failures, compare_failures
from .pool import MakerStrata, choose_lenient
from .time_strata import TimeStrata, stratify_by_time

NAME = "lenient_benchmark"
CHOOSING_SHARE = 0.25
FEWEST_PASSED = 10


class LenientOptions(ak.ErrorControl):
    """The options of `lenient_benchmark`."""

    share: float | None = Field(default=None, gt=0, le=1)
    """The share of each level's cases that the lenient makers hold. By default it is chosen for power."""
    assignment_level: float = Field(default=0.001, ge=0, lt=1)
    """Nobody gets a verdict when the check of random assignment has a p-value below this."""


@dataclass(frozen=True, kw_only=True)
class BenchmarkVerdicts(ak.Verdicts):
    """The verdicts, with the working that the report shows."""

    failures: Failures
    check: AssignmentCheck
    strata: TimeStrata
    benchmark: ak.Ints
    """The lenient makers' cases on which the machine was run."""


def lenient_benchmark(
    evidence: ak.Evidence, options: LenientOptions, rng: np.random.Generator
) -> ak.Verdicts:
    """Test each maker's failure rate against the bounds on the machine's at the same flag rate."""
    if not evidence.random_assignment:
        return _no_verdicts(
            evidence,
            "Other [makers]' [cases] are a fair benchmark only if [cases] reach [makers] at random, and "
            "that was not asserted (--random-assignment).",
        )
    if not len(evidence.cases):
        raise ak.CannotCompute("There is no [case] to judge.")
    choosing = (
        ak.split(len(evidence.cases), evidence.cases.unit, (CHOOSING_SHARE, 1 - CHOOSING_SHARE), rng) == 0
    )
    strata = stratify_by_time(evidence, rng)
    cells = MakerStrata.of(evidence, strata.level)
    lenient = choose_lenient(cells, evidence.flag, choosing, options.share, by_time=bool(strata.block))[
        cells.of_case
    ]
    rows = np.flatnonzero(lenient & ~choosing)
    if not len(rows):
        return _no_verdicts(evidence, "The lenient [makers] have too few [cases] to run the machine on.")
    failures = compare_failures(evidence, cells, rows)
    check = check_assignment(evidence, cells.level_of_case, lenient, ~choosing, rng)

    n, flags, side = failures.n, failures.flags, failures.against_machine
    unfair = {
        "The [makers]' [cases] differ more than random assignment allows, so nobody can be compared.": (
            np.full(len(n), check.fails(options.assignment_level))
        ),
        "Their [cases] have clearly higher or lower scores than their colleagues'.": check.unusual,
        "No other lenient [maker] decided the same kind of [case] at that time.": n == 0,
        "Flagged none of their [cases], so the machine would flag none either.": flags == 0,
        "Flagged all of their [cases], so the machine would flag all too.": flags == n,
    }
    comparable = ~np.logical_or.reduce(list(unfair.values()))
    short = n - flags < FEWEST_PASSED
    p_machine, p_human = (np.where(comparable, p, np.nan) for p in (failures.p_machine(), failures.p_human()))
    return BenchmarkVerdicts.from_pvalues(
        evidence,
        options,
        p_machine,
        p_human,
        unfair | {"Left too few [cases] unflagged for a failure rate to be tested.": short},
        statistic=np.where(comparable, ak.ratio(side.own - side.machine, n), np.nan),
        detectable=failures.detectable,
        failures=failures,
        check=check,
        strata=strata,
        benchmark=rows,
        point=evidence.matched_points,
        flag_probability=lambda: evidence.machine_weight,
    )


def _no_verdicts(evidence: ak.Evidence, reason: str) -> ak.Verdicts:
    everyone = np.ones(len(evidence.makers), dtype=bool)
    return ak.Verdicts.decide(
        evidence,
        machine_wins=~everyone,
        insufficient={reason: everyone},
        statistic=np.full(len(everyone), np.nan),
        point=evidence.matched_points,
        flag_probability=lambda: evidence.machine_weight,
    )
