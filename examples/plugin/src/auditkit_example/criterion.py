"""A criterion judges all makers at once."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from auditkit import UNKNOWN, Criterion, Evidence, OperatingPoints, Options, Verdicts, ratio


def judge(evidence: Evidence, options: Options, rng: np.random.Generator) -> Verdicts:
    """z = (lead - 1) / √(Σ squared leads of the clusters), with Bonferroni's allowance for the makers."""
    maker, makers, unit = evidence.maker, len(evidence.makers), evidence.cases.unit
    ranked = pd.Series(-evidence.score).groupby(maker)
    first, last = ranked.rank(method="min").to_numpy(), ranked.rank(method="max").to_numpy()
    # The machine flags as many as the maker did, and tied scores share the last flags equally.
    weight = np.clip((evidence.counts.flags[maker] - first + 1) / (last - first + 1), 0, 1)
    lead = weight - evidence.flag
    lead *= np.where(evidence.outcome == UNKNOWN, lead < 0, evidence.outcome)  # Unknowns favour the maker.
    clusters = pd.Series(lead).groupby([maker, np.arange(len(lead)) if unit is None else unit.codes]).sum()
    spread = np.sqrt(np.bincount(clusters.index.get_level_values(0), clusters**2, makers))
    gain = np.bincount(maker, lead, makers)
    p = ndtr(-ratio(gain - 1, spread))
    q = np.minimum(p * np.count_nonzero(spread), 1)
    at_cut = pd.DataFrame({"score": evidence.score, "weight": weight})[weight > 0].groupby(maker[weight > 0])
    cut, share = at_cut.min().reindex(range(makers)).to_numpy().T
    return Verdicts.decide(
        evidence,
        machine_wins=q <= 0.05,
        insufficient={"No [event] on which they and the machine differ.": spread == 0},
        statistic=gain,
        point=OperatingPoints(cut, share, cut),
        p_machine=p,
        q_machine=q,
    )


SIGN_TEST = Criterion(
    name="sign_test",
    description="A sign test on the events that only the maker or only the machine flags.",
    judge=judge,
    guarantee="The chance of any false verdict is about 5% at most. It never finds for a [maker].",
)
