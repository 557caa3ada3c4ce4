"""What to expect of a maker who falls short of the machine by a given amount.

Each sees a hidden normal liability through normal noise, and the two noises are correlated. The event
happens when the liability is in its top `prevalence`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri, owens_t

import auditkit as ak
from auditkit.stats import compare_matched, match_workload

from .power import Discordance, solve

MOST_SHARED_NOISE = 0.95
_MAX_RHO = 0.99999
# Shares of a class, packed toward its ends, where the two classes meet.
_EDGES = np.sin(np.linspace(0, np.pi / 2, 81)) ** 2
_STEPS, _MASS = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)
_PAIRS = 150
_NOISE = np.linspace(-4.5, 4.5, 37)


@dataclass(frozen=True)
class LatentModel:
    """A machine, and the makers beside it."""

    prevalence: float
    flag_rate: float
    shared_noise: float = 0.0
    machine: float = 0.0
    """The correlation of what the machine sees with the liability."""
    cluster_size: float = 1.0
    """Σ size² / Σ size."""
    mean_size: float = np.inf
    """Of the clusters. Left out, they are as even as whole numbers allow."""
    risk_icc: float = 1.0
    """The correlation of the liabilities of two rows in a cluster, and next that of their noises."""
    noise_icc: float = 1.0

    @classmethod
    def with_auc(cls, auc: float, prevalence: float, flag_rate: float, shared_noise: float) -> Self:
        model = cls(prevalence, flag_rate, shared_noise)
        ahead = model._liability[1, :, None] - model._liability[0]
        rho = solve(lambda r: _MASS @ ndtr(ahead * r / np.sqrt(2 - 2 * r**2)) @ _MASS - auc, 0, _MAX_RHO, 24)
        return replace(model, machine=float(np.fmin(rho, _MAX_RHO)))

    @classmethod
    def fit(
        cls, prevalence: float, flag_rate: float, caught: float, shortfall: float, disputed: float
    ) -> Self:
        """The nearest to a machine with TPR `caught`, and makers who dispute this share of cases."""
        model = cls(prevalence, flag_rate)
        model = replace(model, machine=float(np.clip(model.correlation(caught), 0.01, _MAX_RHO)))
        maker = model.correlation(np.array([model.caught - shortfall]))

        def excess(shared: ak.Floats) -> float:
            return float(disputed - replace(model, shared_noise=float(shared))._discordant(maker).sum())

        shared = solve(excess, 0, MOST_SHARED_NOISE, 7)
        return replace(model, shared_noise=float(np.fmin(shared, MOST_SHARED_NOISE)))

    def clustered(self, size: float, outcomes: float, flags: float, shortfall: float) -> Self:
        """In clusters of `size`, given the design effects of the outcomes and of the makers' flags."""
        if size <= 1 + 1e-9:
            return self
        rates = np.array([self.prevalence, self.flag_rate])
        icc = (np.array([outcomes, flags]) - 1) / (size - 1)

        def excess(latent: ak.Floats) -> ak.Floats:
            """Of two normals so correlated, only the first passes a cut with a chance of 2 Owen's T."""
            apart = 2 * owens_t(ndtri(rates), np.sqrt((1 - latent) / (1 + latent)))
            return np.asarray(1 - apart / (rates * (1 - rates)) - icc)

        risk, signal = np.fmin(solve(excess, np.zeros(2), 1, 20), 1)
        explained = self.correlation(self.caught - shortfall) ** 2
        noise = float(np.clip((signal - explained * risk) / (1 - explained), 0, 1))
        return replace(self, cluster_size=size, risk_icc=float(risk), noise_icc=noise)

    def observe(
        self, maker: float | ak.Floats, liability: ak.Floats, noise: ak.Floats, fresh: ak.Floats
    ) -> tuple[ak.Bools, ak.Floats, ak.Bools]:
        """From standard normals: the event, the score, and the flag of a maker with this correlation."""
        own_noise = self.shared_noise * noise + np.sqrt(1 - self.shared_noise**2) * fresh
        score, own = (
            rho * liability + np.sqrt(1 - rho**2) * error
            for rho, error in ((self.machine, noise), (maker, own_noise))
        )
        return liability > -ndtri(self.prevalence), score, own > -ndtri(self.flag_rate)

    @property
    def caught(self) -> float:
        """The machine's TPR."""
        return float(self._flagged(self.machine)[1] @ _MASS)

    @property
    def max_shortfall(self) -> float:
        """The largest shortfall. Flags beyond the cases without the event cannot help catching."""
        return self.caught - max(self.flag_rate + self.prevalence - 1, 0) / self.prevalence

    def discordance(self, shortfall: ak.Floats) -> Discordance:
        """For one case of a maker whose TPR is `shortfall` below the machine's. NaN if none can be."""
        maker = self.correlation(self.caught - shortfall)
        non_events, events = self._discordant(maker) + 1e-12
        events = np.where(shortfall < self.max_shortfall, events, np.nan)
        rate, rho = events / (events + non_events), self.machine
        cut_rate = ndtr((ndtri(self.prevalence) - rho * ndtri(self.flag_rate)) / np.sqrt(1 - rho**2))
        inflation = 1 + (rate - cut_rate) ** 2 / (rate * (1 - rate))
        deff = self._design_effect(maker, cut_rate)
        return Discordance(self.prevalence * shortfall, events, rate, inflation, float(cut_rate), deff)

    def _design_effect(self, maker: ak.Floats, cut_rate: float) -> ak.Floats:
        """1 + (size - 1) × the correlation of (y - π)(w - d) between two rows, in a fixed sample."""
        if self.cluster_size == 1 or self.risk_icc == self.noise_icc == 1:
            return np.full(len(maker), self.cluster_size)
        first, other = np.random.default_rng(0).standard_normal((2, 3, _PAIRS, *self._liability.shape))
        first[0] = self._liability
        icc = np.reshape([self.risk_icc, self.noise_icc, self.noise_icc], (3, 1, 1, 1))
        terms = []
        for row in (first, icc * first + np.sqrt(1 - icc**2) * other):
            event, score, flag = self.observe(maker[:, None, None, None], *row)
            terms.append((event - cut_rate) * (1.0 * (score > -ndtri(self.flag_rate)) - flag))
        both, one = (
            (terms[0] * term).sum(axis=1) @ _MASS @ [1 - self.prevalence, self.prevalence]
            for term in terms[::-1]
        )
        return np.asarray(1 + (self.cluster_size - 1) * np.clip(both / (one + 1e-300), 0, 1))

    @cached_property
    def _liability(self) -> ak.Floats:
        """Of cases without the event, and of those with it."""
        return np.asarray(ndtri([(1 - self.prevalence) * _STEPS, 1 - self.prevalence * _STEPS]))

    def _flagged(
        self, correlation: ArrayLike, common: float | ak.Floats = 0.0, share: float = 0.0
    ) -> ak.Floats:
        """For each correlation and liability, the chance of a flag given the noise that the two share."""
        rho = np.asarray(correlation)[..., None, None]
        margin = (rho * self._liability + ndtri(self.flag_rate)) / np.sqrt(1 - rho**2)
        return np.asarray(ndtr((margin + np.sqrt(share) * common) / np.sqrt(1 - share)))

    def correlation(self, caught: float | ak.Floats) -> ak.Floats:
        """The one with the liability that gives each TPR, or comes nearest."""
        lowest = np.full(np.shape(caught), -_MAX_RHO)
        rho = solve(lambda r: self._flagged(r)[..., 1, :] @ _MASS - caught, lowest, _MAX_RHO, 20)
        return np.asarray(np.fmin(rho, _MAX_RHO))

    def _discordant(self, maker: ak.Floats) -> ak.Floats:
        """The shares of all cases that only one of the two flags: without the event, and with it."""
        common, weight = _NOISE[:, None, None, None], np.exp(-(_NOISE**2) / 2)
        first, second = (self._flagged(rho, common, self.shared_noise) for rho in (self.machine, maker))
        disputed = np.tensordot(weight / weight.sum(), (first + second - 2 * first * second) @ _MASS, 1)
        return np.asarray((disputed * [1 - self.prevalence, self.prevalence]).T)

    def simulate_p_values(self, skill: float, makers: int, cases: int, rng: np.random.Generator) -> ak.Floats:
        """The real test's p_machine for simulated makers whose correlation with the liability is `skill`."""
        maker, cluster = np.arange(makers).repeat(cases), self._draw_clusters(makers * cases, rng)

        def draw(icc: float) -> ak.Floats:
            own = rng.standard_normal(len(maker))
            if cluster is None:
                return own
            shared = rng.standard_normal(cluster[-1] + 1)[cluster]
            return np.asarray(np.sqrt(icc) * shared + np.sqrt(1 - icc) * own)

        event, score, flag = self.observe(skill, *map(draw, (self.risk_icc, self.noise_icc, self.noise_icc)))
        outcome = event.astype(np.int8)
        matching = match_workload(flag, outcome, score, maker, makers)
        return compare_matched(matching, outcome, maker, makers, cluster=cluster).p_machine()

    def _draw_clusters(self, rows: int, rng: np.random.Generator) -> ak.Ints | None:
        """Each row's cluster. A size is 1 plus a gamma variate. Random rounding adds 1/6 to its variance."""
        size, whole = self.cluster_size, int(self.cluster_size)
        if size == 1:
            return None
        # The second is the mean when every cluster has one of the two nearest whole sizes.
        mean = min(self.mean_size, whole * (whole + 1) / (2 * whole + 1 - size))
        scale = max(mean * (size - mean) - 1 / 6, 1e-9) / (mean - 1)
        sizes = (1 + rng.gamma((mean - 1) / scale, scale, rows) + rng.random(rows)).astype(np.intp)
        return np.searchsorted(np.cumsum(sizes), np.arange(rows), side="right")
