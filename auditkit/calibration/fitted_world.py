"""A simulated world with the shape of a real audit."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp, ndtr, ndtri

from ..engine.randomness import stream
from ..errors import InputError
from ..model.arrays import Floats, Ints
from ..model.evidence import Evidence
from ..simulation import World
from .scenarios import Scenario

MOST_CASES = 1_200_000
"""A larger audit is represented by a random sample of its makers."""
_MOST_LEVELS = 200
"""More tied levels than this behave as a continuous score does."""


def shaped_like(evidence: Evidence, *, skill: float = 0.5, seed: int = 0) -> list[Scenario]:
    """Two scenarios shaped like this audit: every maker equal to the machine, and every maker at `skill`.

    They take its caseloads, prevalence, AUC within makers, flag rates, case mix, ties and clustering.
    Cases whose outcome is not known count towards the flag rates only.

    Raises
    ------
    InputError
        If no flagged outcome is known, no maker has both outcomes, or the score runs the wrong way.
    """
    if evidence.flags_unseen:
        raise InputError(
            "No flagged case has a known outcome, so the prevalence and the machine's AUC cannot be "
            "estimated. Leave out SOURCE to calibrate on the standard worlds."
        )
    counts = evidence.counts
    known = counts.positives + counts.negatives
    order = stream(seed, "calibrate").permutation(np.flatnonzero(known))
    chosen = np.sort(order[np.cumsum(known[order]) - known[order] < MOST_CASES])
    rows = np.isin(evidence.maker, chosen) & (evidence.outcome >= 0)
    unit = evidence.cases.unit
    cases = pd.DataFrame(
        {name: getattr(evidence, name)[rows] for name in ("maker", "flag", "score", "outcome")}
    )
    flag_probit, threshold_spread = _fit_probit_normal(counts.flags[chosen], counts.n[chosen])
    together = 1.0 if unit is None else _design_effect(cases, unit.codes[rows])
    world = World(
        makers=len(chosen),
        auc=float(np.clip(_auc_within(cases), 0.5, 0.999)),
        prevalence=float(cases["outcome"].mean()),
        case_mix=_fit_probit_normal(counts.positives[chosen] / together, known[chosen] / together)[1],
        flag_rate=float(ndtr(flag_probit)),
        threshold_spread=threshold_spread,
        score_levels=_score_levels(cases),
        rows_per_patient=round(together),
    )
    worse = f"Shaped like your data, all makers at {skill:g} times the machine's skill"
    return [
        Scenario(
            "yours", "Shaped like your data, all makers equal to the machine", world, (1,), known[chosen]
        ),
        Scenario("yours_unequal", worse, world, (skill,), known[chosen]),
    ]


def _auc_within(cases: pd.DataFrame) -> float:
    """Σ U / Σ (positives × negatives) over makers, where U is Mann and Whitney's statistic."""
    by_maker = cases.groupby("maker")
    positives = by_maker["outcome"].sum().astype(float)
    pairs = (positives * (by_maker.size() - positives)).sum()
    if not pairs:
        raise InputError("No maker has cases both with and without the event, so there is no AUC to imitate.")
    wins = by_maker["score"].rank()[cases["outcome"] == 1].sum() - (positives * (positives + 1) / 2).sum()
    if wins < 0.45 * pairs:
        raise InputError(
            f"The score runs the wrong way: its AUC within makers is {wins / pairs:.3f}, where guessing "
            "gives 0.5. If a lower score is riskier, set --score-direction."
        )
    return float(wins / pairs)


def _fit_probit_normal(hits: Floats | Ints, trials: Floats | Ints) -> tuple[float, float]:
    """The most likely (μ, τ), to two decimals, when each maker's true rate is Φ(μ + τ z) and z ~ N(0, 1).

    Unlike the spread of the observed rates, τ holds no sampling error. The mean rate Φ(μ / √(1 + τ²)) is
    held at its estimate.
    """
    from scipy.optimize import minimize_scalar

    pairs, makers = np.unique(np.column_stack([hits, trials - hits]), axis=0, return_counts=True)
    weight = np.minimum(trials, 30)
    mean = ndtri((np.sum(weight * hits / trials) + 0.5) / (weight.sum() + 1))
    z = ndtri((np.arange(400) + 0.5) / 400)

    def misfit(spread: float) -> float:
        probit = np.clip(mean * np.hypot(1, spread) + spread * z, -8, 8)
        return float(-makers @ logsumexp(pairs @ np.log([ndtr(probit), ndtr(-probit)]), axis=1))

    spread = round(minimize_scalar(misfit, bounds=(0, 1.5), options={"xatol": 0.004}).x, 2)
    return float(mean * np.hypot(1, spread)), float(spread)


def _score_levels(cases: pd.DataFrame) -> int:
    """The number of equal levels that would tie as many of a maker's cases with their k-th highest score.

    k is their number of flags. Ties elsewhere, such as a mass of zeros, never bear on a comparison.
    """
    by_maker = cases.groupby("maker")
    k = by_maker["flag"].transform("sum").clip(lower=1)
    first, last = (by_maker["score"].rank(method=end, ascending=False) for end in ("min", "max"))
    tied, others = ((first <= k) & (k <= last)).sum() - by_maker.ngroups, len(cases) - by_maker.ngroups
    return max(round(float(others / tied)), 2) if tied * _MOST_LEVELS >= others else 0


def _design_effect(cases: pd.DataFrame, unit: Ints) -> float:
    """Σ over a maker's clusters of (Σ e)², over Σ e², where e is the outcome less the maker's mean.

    Clusters of that many rows with one outcome, as the simulator makes them, lose as much information.
    """
    residual = cases["outcome"] - cases.groupby("maker")["outcome"].transform("mean")
    totals = residual.groupby([cases["maker"].to_numpy(), unit]).sum()
    return max(float((totals**2).sum() / max((residual**2).sum(), 1e-9)), 1.0)
