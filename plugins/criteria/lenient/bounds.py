"""Each maker's failure rate against bounds on the machine's, for all makers at once.

A failure is a case that was not flagged and had the event. Rates are shares of all cases.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import auditkit as ak
from auditkit.stats import Z95, Estimate, cluster_variance, effective_sample_size, group_sum

from .pool import MakerStrata

CELL_ALLOWANCE = 0.25
"""Failures taken off the human's lead for each cell. The machine's failure rate is convex in the flag rate,
so reading it at a rate estimated from few cases overstates it, by about this much whatever their number."""


@dataclass(frozen=True)
class FailureCounts:
    """Failures on a maker's compared cases, with every unknown outcome filled against one claim."""

    own: ak.Floats
    machine: ak.Floats
    """What the machine is expected to have on as many cases."""
    variance: ak.Floats
    """Of own - machine."""
    machine_variance: ak.Floats
    """Of `machine`, as an estimate at the maker's long-run flag rate."""


@dataclass(frozen=True)
class Failures:
    """One entry a maker."""

    n: ak.Floats
    """Their cases in the levels where another maker is lenient."""
    flags: ak.Floats
    allowance: ak.Floats
    against_machine: FailureCounts
    """The maker's fewest failures and the machine's most."""
    against_human: FailureCounts

    def p_machine(self) -> ak.Floats:
        """1 - Φ((own - machine's upper bound - 1/2) / √V)."""
        side = self.against_machine
        return _p_value(side.own - side.machine, side.variance)

    def p_human(self) -> ak.Floats:
        """1 - Φ((machine's lower bound - own - allowance - 1/2) / √V)."""
        side = self.against_human
        return _p_value(side.machine - side.own - self.allowance, side.variance)

    def detectable(self, level: float, power: float) -> tuple[ak.Floats, ak.Floats]:
        """The excess failures that a test at `level` finds with this power, and their share of the cases."""
        high, low = self.against_machine, self.against_human
        bounds_width = high.machine - low.machine + low.own - high.own
        events = bounds_width + 0.5 + (ndtri(power) - ndtri(level)) * np.sqrt(high.variance)
        events = np.where(events + low.machine <= self.n - self.flags, events, np.nan)
        return events, ak.ratio(events, self.n)

    def excess_interval(self) -> tuple[ak.Floats, ak.Floats]:
        """For the maker's failures minus the machine's: what neither test rejects."""
        low, high = self.against_machine, self.against_human
        lower = low.own - low.machine - 0.5 - Z95 * np.sqrt(low.variance)
        return lower, high.own - high.machine + self.allowance + 0.5 + Z95 * np.sqrt(high.variance)

    def machine_rate(self) -> Estimate:
        """Its interval is each bound moved outward by the allowance and 1.96 standard errors."""
        low, high = self.against_human, self.against_machine
        lower = low.machine - self.allowance - 0.5 - Z95 * np.sqrt(low.machine_variance)
        upper = high.machine + self.allowance + 0.5 + Z95 * np.sqrt(high.machine_variance)
        return Estimate(*ak.ratio([low.machine, high.machine, lower, upper], self.n)).clip(0, 1)


class Benchmark:
    """The lenient makers' cases by level and rising score, as each cell sees them: without its own."""

    def __init__(self, cells: MakerStrata, rows: ak.Ints, score: ak.Floats) -> None:
        self.rows = rows[np.lexsort((score[rows], cells.level_of_case[rows]))]
        level, cell, ranked = cells.level_of_case[self.rows], cells.of_case[self.rows], score[self.rows]
        changes = (ranked[1:] != ranked[:-1]) | (level[1:] != level[:-1])
        self._runs = np.concatenate([[0], np.flatnonzero(changes) + 1, [len(rows)]])
        self._start = np.searchsorted(level, cells.level)
        own = np.bincount(cell, minlength=len(cells.n))
        self.size = np.searchsorted(level, cells.level, side="right") - self._start - own
        # Every cell's own positions in one sorted array, each cell's shifted into a range of its own.
        self._own = np.argsort(cell, kind="stable")
        self._shift = np.arange(len(own)) * (len(rows) + 1)
        self._own_start = np.cumsum(own) - own
        self._own_keys = self._shift[cell[self._own]] + self._own
        self._others_before = self._own_keys - (np.arange(len(rows)) - self._own_start[cell[self._own]])

    def failure_rate(self, failed: ak.Bools, passed: ak.Floats) -> ak.Floats:
        """The share of each cell's benchmark that is `failed` and among its lowest-scored `passed` share.

        `failed` follows `rows`. Scores tied at the cut are passed in equal parts.
        """
        quota = passed * self.size
        last_passed = self._start + np.clip(np.ceil(quota).astype(np.intp) - 1, 0, None)
        skipped = np.searchsorted(self._others_before, self._shift + last_passed, "right") - self._own_start
        run = np.searchsorted(self._runs, np.minimum(last_passed + skipped, len(self.rows) - 1), "right")
        edges = np.array([self._start, self._runs[run - 1], self._runs[run]])
        own = np.searchsorted(self._own_keys, self._shift + edges)
        below, tied = np.diff(edges - own, axis=0)
        failures = np.append(0, np.cumsum(failed))[edges] - np.append(0, np.cumsum(failed[self._own]))[own]
        failed_below, failed_tied = np.diff(failures, axis=0)
        passed_failures = failed_below + failed_tied * ak.ratio(quota - below, tied)
        return np.where(self.size > 0, ak.ratio(passed_failures, self.size), 0.0)


def compare_failures(evidence: ak.Evidence, cells: MakerStrata, rows: ak.Ints) -> Failures:
    """Run the machine on the cases `rows` of other makers, at each maker's flag rate in each level.

    The machine's upper bound counts the cases it passes that had the event or whose outcome is unknown,
    and its lower bound only the first. With λ the failure rate beside the cut, both the maker's count and
    the machine's vary as Σ (y - λ) over passed cases does, which allows for the estimated flag rate. The
    maker's part of V is the larger of what their own cases show and what the benchmark implies. Each
    part is scaled by the design effect of its own clusters.
    """
    benchmark = Benchmark(cells, rows, evidence.score)
    makers, size = len(evidence.makers), benchmark.size
    compared = size > 0
    n, passed = cells.n * compared, 1 - cells.flags / cells.n
    borrowed = np.nan_to_num(ak.ratio(n, size))
    reach = np.clip(np.maximum(size, 1) ** (-1 / 3), 0.05, 0.5)
    fewer, more = np.maximum(passed - reach, 0), np.minimum(passed + reach, 1)
    event, unknown = evidence.outcome == 1, evidence.outcome == ak.UNKNOWN
    at_least, at_most = event[benchmark.rows], (event | unknown)[benchmark.rows]
    design = _design_effect(evidence, cells, benchmark.rows, at_least, at_most)

    def per_maker(values: ak.Floats | ak.Ints) -> ak.Floats:
        return group_sum(cells.maker, values * compared, makers)

    def side(own_failed: ak.Bools, failed: ak.Bools) -> FailureCounts:
        own = np.bincount(cells.of_case[own_failed], minlength=len(n))
        machine, low, high = (benchmark.failure_rate(failed, share) for share in (passed, fewer, more))
        edge = (high - low) / (more - fewer)
        centre = machine - edge * passed

        def mean_square(rate: ak.Floats) -> ak.Floats:
            """Of (y - λ) on passed cases and 0 on flagged ones, around the benchmark's mean."""
            about_zero = rate * (1 - 2 * edge) + passed * edge**2
            return np.asarray(about_zero - 2 * centre * (rate - edge * passed) + centre**2).clip(0)

        shown, implied = mean_square(own / cells.n), mean_square(machine)
        own_variance = np.maximum(per_maker(n * shown), per_maker(n * implied))
        if evidence.cluster is not None:
            cell = cells.of_case
            terms = (own_failed - edge[cell] * ~evidence.flag - centre[cell]) * compared[cell]
            clustered = cluster_variance(terms, evidence.maker, makers, evidence.cluster)
            own_variance *= np.fmax(ak.ratio(clustered, per_maker(n * shown)), 1)
        pool = design * per_maker(n * borrowed * np.maximum(shown, implied))
        rate_noise = design * per_maker(n * edge**2 * passed * (1 - passed))
        return FailureCounts(per_maker(own), per_maker(n * machine), own_variance + pool, pool + rate_noise)

    return Failures(
        n=per_maker(n),
        flags=per_maker(cells.flags),
        allowance=CELL_ALLOWANCE * design * per_maker(1 + borrowed),
        against_machine=side(event & ~evidence.flag, at_most),
        against_human=side((event | unknown) & ~evidence.flag, at_least),
    )


def _design_effect(evidence: ak.Evidence, cells: MakerStrata, rows: ak.Ints, *failed: ak.Bools) -> float:
    """How much clustering inflates a variance in the benchmark: the worst of its failures and its scores."""
    if evidence.cases.unit is None:
        return 1.0
    score, level = pd.Series(evidence.score[rows]), cells.level_of_case[rows]
    values: list[ak.Floats | ak.Bools] = [*failed, score.groupby(level).rank(pct=True).to_numpy()]
    whole, cluster = np.zeros(len(rows), dtype=np.intp), evidence.cases.unit.codes[rows]
    return len(rows) / min(float(effective_sample_size(value, whole, 1, cluster)[0]) for value in values)


def _p_value(lead: ak.Floats, variance: ak.Floats) -> ak.Floats:
    return np.asarray(
        np.nan_to_num(ndtr(-ak.ratio(lead - 0.5, np.sqrt(variance * (variance > 1e-12)))), nan=1)
    )
