"""What a plan is told."""

from typing import Annotated, Self

from pydantic import Field, model_validator

import auditkit as ak
from auditkit.stats import Multiplicity, critical_pvalue

from .latent_model import MOST_SHARED_NOISE

Shortfalls = ak.Several[Annotated[float, Field(ge=1e-3, lt=1)]]
Effects = ak.Several[Annotated[float, Field(gt=-1, lt=1)]]


class PlanOptions(ak.Options):
    """What to plan for"""

    power: float = Field(default=0.8, ge=0.5, le=0.999)
    """The chance of finding a difference that is there."""
    level: float = Field(default=0.05, ge=1e-6, lt=0.5)
    """The level of the test: one-sided for an audit, two-sided for a trial."""
    shortfall: Shortfalls = ()
    """How much smaller a share of the events the maker catches than the machine: 0.1 is ten points."""
    prevalence: float = Field(default=0.054, ge=1e-5, le=0.99)
    """The share of cases with the event."""
    flag_rate: float = Field(default=0.2, ge=1e-5, le=0.99)
    """The share of cases that the maker flags."""
    auc: float = Field(default=0.7, gt=0.5, le=0.999)
    """The machine's AUC."""
    shared_noise: float = Field(default=0.3, ge=0, le=MOST_SHARED_NOISE)
    """The correlation of the maker's errors with the machine's. More of it needs fewer cases."""
    makers: int = Field(default=1, ge=1, le=10_000_000)
    """How many makers are tested at once."""
    short_makers: int = Field(default=1, ge=1)
    """How many of them have the shortfall. More of them makes each easier to find."""
    multiplicity: Multiplicity = "adaptive"
    """How the audit allows for the number of makers."""
    effect: Effects = ()
    """In a trial, the change in a rate that showing the recommendation makes, such as -0.05."""
    base_rate: float = Field(default=0.3, gt=0, lt=1)
    """In a trial, that rate when the recommendation is not shown."""
    shown_share: float = Field(default=0.5, gt=0, lt=1)
    """In a trial, the share of cases for which it is shown."""
    standard: float | None = Field(default=None, ge=1e-5, le=1 - 1e-5)
    """A limit on a maker's rate, such as a sensitivity of 0.8."""
    true_rate: ak.Several[Annotated[float, Field(ge=0, le=1)]] = ()
    """The rate of a maker who is beyond that limit."""
    auc_difference: ak.Several[Annotated[float, Field(gt=0, lt=0.5)]] = ()
    """In a reader study, the difference in AUC to be shown. It needs a saved pilot."""
    readers: ak.Several[Annotated[int, Field(ge=2, le=100_000)]] = ()
    """In a reader study, how many readers there will be."""
    cluster_size: float = Field(default=1, ge=1, le=1e9)
    """The mean number of rows in a cluster: a patient or, in a trial, the unit that is randomised."""
    cluster_spread: float = Field(default=0, ge=0, le=100)
    """The standard deviation of the clusters' sizes, as a share of their mean."""
    icc: float | None = Field(default=None, ge=0, le=1)
    """The correlation of two rows in one cluster. Required with a cluster size above 1; 1 is cautious."""

    @property
    def design_effect(self) -> float:
        """1 + ((1 + spread²) size - 1) icc."""
        return 1 + ((1 + self.cluster_spread**2) * self.cluster_size - 1) * (self.icc or 0)

    def level_among(self, makers: int, multiplicity: Multiplicity, found: float = 0) -> float:
        """What one maker's p must reach, if the others who fall short, or else `found`, are found."""
        if self.short_makers > makers:
            raise ak.InputError(
                f"--short-makers cannot be more than the {makers} that are tested (--makers)."
            )
        return critical_pvalue(
            self.level, multiplicity, makers, max(found, (self.short_makers - 1) * self.power)
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.cluster_size > 1 and self.icc is None:
            raise ValueError(
                "With --cluster-size, give --icc too: how alike a cluster's rows are, from 0 to 1."
            )
        if any(abs(effect) < 1e-6 or not 0 < self.base_rate + effect < 1 for effect in self.effect):
            raise ValueError("An --effect cannot be 0, and must leave --base-rate between 0 and 1.")
        return self
