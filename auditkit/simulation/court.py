"""A bail court in which a detained case has no outcome, and whose judges' skill is known.

As in `makers`, a judge sees the defendant's liability through noise distributed as the machine's is, but
mostly not the same noise: judges know things that the machine does not. At skill 1 a judge's failure rate
equals the machine's at the same rate of detention.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr, ndtri

from ..model.arrays import Floats
from ..model.cases import UNKNOWN, Labels
from ..model.evidence import Evidence
from ..settings.fields import Options
from .makers import Simulated
from .signals import coarsen, correlated, correlation_for, numbered, risk_given


class CourtWorld(Options):
    """What bail court to simulate. A detained case has no outcome.

    Judges see the defendant's liability through noise of their own, as in a `World`. At skill 1 a judge's
    failure rate equals the machine's at the same rate of detention.
    """

    makers: int = Field(default=60, ge=1)
    """How many judges there are."""
    cases: int = Field(default=1000, ge=1)
    """The median caseload."""
    caseload_spread: float = Field(default=0, ge=0)
    """The standard deviation of the log caseload."""
    prevalence: float = Field(default=0.3, gt=0, lt=1)
    """The share of defendants who would fail if they were released."""
    auc: float = Field(default=0.8, ge=0.5, le=0.999)
    """The machine's AUC, were every outcome seen."""
    skill: float = Field(default=1, ge=0)
    """The judges' skill: 0 decides at random, 1 equals the machine, and more beats it."""
    random_share: float = Field(default=0, ge=0, le=1)
    """The share of judges who decide at random instead. None of them is one of the lenient judges."""
    lenient_share: float = Field(default=0.2, ge=0, le=1)
    """The share of judges who are lenient."""
    lenient_rate: float = Field(default=0.1, ge=0, lt=1)
    """The share of their cases that the lenient judges detain."""
    flag_rate: float = Field(default=0.4, gt=0, lt=1)
    """The share of cases that the median other judge detains."""
    threshold_spread: float = Field(default=0.25, ge=0)
    """The standard deviation of the other judges' thresholds, on the probit scale."""
    shared_noise: float = Field(default=0.3, ge=0, le=1)
    """The correlation of the judges' errors with the machine's. At 1 they know nothing it does not."""
    score_levels: int = Field(default=0, ge=0)
    """Coarsen what the machine and the judges see to this many tied levels. 0 leaves it continuous."""
    courts: int = Field(default=1, ge=1)
    """How many courthouses the judges sit in, each in one. Their defendants differ in risk."""
    case_mix: float = Field(default=0, ge=0)
    """The standard deviation of the judges' mean liability. Above 0, cases are not assigned at random."""
    rows_per_defendant: int = Field(default=1, ge=1)
    """Rows that share a defendant, and with it the judge, the decision and the outcome."""
    years: int = Field(default=1, ge=1)
    """How many years the audit covers. Each judge sits for one of them."""
    drift: float = 0
    """How far the defendants' mean liability rises from the first year to the last, unseen by the score."""


@dataclass(frozen=True)
class SimulatedCourt(Simulated):
    """A simulated court, whose detained cases have no outcome."""

    def evidence(self) -> Evidence:
        """The cases as a criterion takes them, with random assignment asserted inside each court and year."""
        frame = self.cases.assign(outcome=self.cases["outcome"].fillna(UNKNOWN).astype(np.int8))
        plain = Simulated(frame.rename(columns={"defendant": "patient"}), self.makers).evidence()
        within = Labels.of(frame["court"]) if "court" in frame else None
        period = Labels.of(frame["year"]) if "year" in frame else None
        return replace(
            plain, cases=replace(plain.cases, within=within, period=period), random_assignment=True
        )


def simulate_court(world: CourtWorld, seed: int | np.random.Generator = 0) -> SimulatedCourt:
    """Draw one audit's worth of bail decisions.

    Returns
    -------
    Simulated
        `cases` has maker, decision, outcome (missing if detained) and score; and court, year and defendant if
        the world has several. `makers` has maker, caseload, skill, flag_rate, and the long-run `failure_rate`
        of each judge and `machine_failure_rate` of the machine at that judge's rate of detention.

    Examples
    --------
    >>> cases = simulate_court(CourtWorld(makers=5, cases=100)).cases
    >>> cases["outcome"].isna().equals(cases["decision"] == 1)
    True
    """
    rng = np.random.default_rng(seed)
    judges = world.makers
    caseloads = world.cases * rng.lognormal(0, world.caseload_spread, judges)
    defendants = np.maximum(np.rint(caseloads / world.rows_per_defendant), 1).astype(np.int64)
    # Judges are dealt to the courts in order of this rank, so that every court has lenient ones.
    rank = rng.permutation(judges)
    lenient = rank < round(world.lenient_share * judges)
    skill = np.where(~lenient & (rank >= judges - round(world.random_share * judges)), 0.0, world.skill)
    usual = ndtr(rng.normal(ndtri(world.flag_rate), world.threshold_spread, judges))
    flag_rate = np.where(lenient, world.lenient_rate, usual)
    court = rank % world.courts
    court_risk = np.linspace(-0.3, 0.3, world.courts) * (world.courts > 1)
    margin = ndtri(world.prevalence) + court_risk[court] + rng.normal(0, world.case_mix, judges)
    year = rank // world.courts % world.years
    actual = margin + world.drift * np.linspace(-0.5, 0.5, world.years)[year] * (world.years > 1)

    judge = np.repeat(np.arange(judges, dtype=np.int32), defendants)
    liability, noise, fresh = rng.standard_normal((3, len(judge)))
    rho = correlation_for(world.auc, world.prevalence)
    own_rho = np.minimum(skill * rho, 0.9999)
    own_noise = correlated(np.where(skill > 0, world.shared_noise, 0)[judge], noise, fresh)
    levels = world.score_levels
    seen = coarsen(correlated(rho, liability, noise), levels)
    quantile = ndtr(coarsen(correlated(own_rho[judge], liability, own_noise), levels))
    if levels:
        quantile += rng.uniform(-0.5, 0.5, len(judge)) / levels
    detained = quantile > 1 - flag_rate[judge]

    names = numbered("J-", judges)
    cases = pd.DataFrame(
        {
            "maker": pd.Categorical.from_codes(judge, names),
            "decision": detained.astype(np.int8),
            "outcome": pd.arrays.IntegerArray((liability + actual[judge] > 0).astype(np.int8), detained),
            "score": risk_given(seen, rho, margin[judge]),
        }
    )
    if world.courts > 1:
        cases["court"] = pd.Categorical.from_codes(court[judge], numbered("C-", world.courts))
    if world.years > 1:
        cases["year"] = 2001 + year[judge]
    if world.rows_per_defendant > 1:
        cases = cases.loc[cases.index.repeat(world.rows_per_defendant)].reset_index(names="defendant")
    truth = {
        "maker": names,
        "caseload": defendants * world.rows_per_defendant,
        "skill": skill,
        "flag_rate": flag_rate,
        "failure_rate": _failure_rate(own_rho, actual, flag_rate, levels),
        "machine_failure_rate": _failure_rate(np.full(judges, rho), actual, flag_rate, levels),
    }
    return SimulatedCourt(cases, pd.DataFrame(truth))


def _failure_rate(rho: Floats, margin: Floats, flag_rate: Floats, levels: int) -> Floats:
    """P(released and fails) when the highest `flag_rate` of a signal with correlation rho is detained."""
    steps = levels * (1 + 400 // levels) if levels else 400
    signal = ndtri((np.arange(steps) + 0.5) / steps)
    risk = risk_given(signal, rho[:, None], margin[:, None])
    if levels:
        risk = risk.reshape(len(rho), levels, -1).mean(axis=2)
    slices = risk.shape[1]
    released = np.clip((1 - flag_rate[:, None]) * slices - np.arange(slices), 0, 1)
    return np.asarray((risk * released).mean(axis=1))
