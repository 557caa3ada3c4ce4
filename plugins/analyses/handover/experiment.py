"""One handover: judge on some cases, give the machine the rest, and measure what changes."""

from dataclasses import dataclass

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, Rates, paired_rate_differences

from .protocols import Holdout
from .rules import hand_over, sweep

MEASURES = ("tpr", "fpr", "f1")


@dataclass(frozen=True)
class Performance:
    """The pooled result of one way of deciding the held-out cases."""

    counts: dict[str, ak.Floats]
    rates: dict[str, Estimate]

    @classmethod
    def of(cls, holdout: Holdout, probability: ak.Floats | ak.Bools) -> "Performance":
        rates = Rates.of(holdout.sample, probability)
        return cls(rates.counts, {name: rates.measure(name) for name in MEASURES})


@dataclass(frozen=True)
class Experiment:
    """The handover under one criterion and one minimum caseload."""

    criterion: str
    min_cases: int
    makers: int
    handed: int
    before: Performance
    after: Performance
    change: dict[str, Estimate]
    sweep: list[Performance]
    """From end A to end B, where the criterion gives a segment."""
    held_out: ak.Behind
    changed: ak.Behind
    """The held-out cases of the makers who were handed over, of whom alone a change tells."""

    @property
    def best_step(self) -> int | None:
        """The step of the sweep with the highest F1, if F1 is known."""
        f1 = np.array([step.rates["f1"].value[0] for step in self.sweep])
        return int(np.nanargmax(f1)) if np.isfinite(f1).any() else None


def handed_over(verdicts: ak.Verdicts) -> ak.Bools:
    """The makers whom the machine beats, and for whom the criterion gives it a rule."""
    return verdicts.machine_wins & ~np.isnan(verdicts.point.threshold) & ~np.isnan(verdicts.point.share)


def flags_after(holdout: Holdout, verdicts: ak.Verdicts) -> ak.Floats:
    """Each held-out case's chance of a flag."""
    held_out = holdout.held_out
    return hand_over(held_out.flag, held_out.score, held_out.maker, handed_over(verdicts), verdicts.point)


def try_handover(
    holdout: Holdout, verdicts: ak.Verdicts, criterion: str, min_cases: int, steps: int
) -> Experiment:
    """Apply verdicts reached on the holdout's kept cases to its held-out ones."""
    held_out, handed, probability = holdout.held_out, handed_over(verdicts), flags_after(holdout, verdicts)
    cases, swept = holdout.context.cases, []
    everyone = ak.Behind(cases, rows=holdout.aside)
    if verdicts.segment is not None and handed.any():
        probabilities = sweep(held_out.flag, held_out.score, held_out.maker, handed, verdicts.segment, steps)
        swept = [Performance.of(holdout, step) for step in probabilities]
    return Experiment(
        criterion=criterion,
        min_cases=min_cases,
        makers=holdout.makers,
        handed=int(handed.sum()),
        before=Performance.of(holdout, held_out.flag),
        after=Performance.of(holdout, probability),
        change=paired_rate_differences(holdout.sample, held_out.flag, probability),
        sweep=swept,
        held_out=everyone,
        changed=everyone & ak.Behind(cases, rows=holdout.aside, makers=handed),
    )
