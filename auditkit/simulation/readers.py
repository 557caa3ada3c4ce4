"""A reader study under the model of Roe and Metz (1997, Academic Radiology 4, 298-303).

A rating is the sum of normal effects of the reader, the case, the modality and their pairs, and of noise.
The effects of the case and the noise have a total variance of 1. The defaults are Roe and Metz's structure
HL at a separation of 1.5.
"""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import ndtr

from ..settings.fields import Options
from .signals import numbered


class ReaderWorld(Options):
    """What reader study to simulate, under the model of Roe and Metz.

    The defaults are their structure HL at a separation of 1.5.

    References
    ----------
    Roe and Metz (1997), Academic Radiology 4, 298-303.
    """

    makers: int = Field(default=6, ge=1)
    """How many readers there are."""
    positives: int = Field(default=50, ge=1)
    """How many cases have the event."""
    negatives: int = Field(default=50, ge=1)
    """How many do not."""
    modalities: int = Field(default=2, ge=1, le=26)
    """How many conditions each reader reads their cases under."""
    blocks: int = Field(default=1, ge=1)
    """Above 1 the design is split-plot: each block of readers has its own block of cases."""
    separation: float = 1.5
    """How much higher the events are rated, under the first modality."""
    effect: float = 0
    """What each later modality adds to that."""
    reader_variance: float = Field(default=0.0055, ge=0)
    """The variance of the reader's effect, and of that of the reader and modality."""
    case_variance: float = Field(default=0.3, ge=0)
    """The variance of the case's effect, and of that of the case and modality."""
    reader_case_variance: float = Field(default=0.2, ge=0)
    """The variance of the effect of the reader and case."""
    machine_separation: float = 1.5
    """How much higher the machine scores the events. It shares the case's effect."""
    threshold: float = 1
    """The rating above which a reader flags."""

    @property
    def noise(self) -> float:
        return 1 - 2 * self.case_variance - self.reader_case_variance

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.noise < 0:
            raise ValueError("Twice --case-variance and --reader-case-variance must add up to at most 1.")
        if self.blocks > min(self.makers, self.positives, self.negatives):
            raise ValueError("Each of the --blocks needs a reader, and a case with and without the event.")
        return self


@dataclass(frozen=True)
class SimulatedReaders:
    """A simulated reader study, and the truth about each reader."""

    cases: pd.DataFrame
    """maker, case, modality, rating, decision, outcome and score."""
    makers: pd.DataFrame
    """maker, modality and the true auc."""


def simulate_readers(world: ReaderWorld, seed: int | np.random.Generator = 0) -> SimulatedReaders:
    """Draw one reader study.

    Over all readers, a modality's AUC is Φ(separation / √(2 + 4 reader_variance)).

    Examples
    --------
    >>> len(simulate_readers(ReaderWorld(makers=6, positives=50, negatives=50, modalities=2)).cases)
    1200
    """
    rng, m, r = np.random.default_rng(seed), world.modalities, world.makers
    outcome = rng.permutation(np.repeat([1, 0], [world.positives, world.negatives]))
    n = len(outcome)

    def effect(variance: float, *shape: int) -> np.ndarray:
        return rng.normal(0, variance**0.5, shape)

    mean = effect(world.reader_variance, r, 2) + effect(world.reader_variance, m, r, 2)
    mean[..., 1] += world.separation + world.effect * (np.arange(m) > 0)[:, None]
    case = effect(world.case_variance, n)
    rating = mean[..., outcome] + case + effect(world.case_variance, m, 1, n)
    rating += effect(world.reader_case_variance, r, n) + effect(world.noise, m, r, n)
    score = world.machine_separation * outcome + case + effect(1 - world.case_variance, n)
    block = np.argsort(np.argsort(outcome, kind="stable")) % world.blocks
    reads = np.broadcast_to(np.arange(r)[:, None] % world.blocks == block, rating.shape)
    modality, maker, read = np.nonzero(reads)
    letters = pd.Index(list(ascii_uppercase[:m]))
    names = numbered("R", r)
    cases = {
        "maker": names[maker],
        "case": read + 1,
        "modality": letters[modality],
        "rating": rating[reads],
        "decision": (rating[reads] > world.threshold).astype(np.int8),
        "outcome": outcome[read],
        "score": score[read],
    }
    auc = ndtr((mean[..., 1] - mean[..., 0]) / 2**0.5)
    truth = {"maker": np.tile(names, m), "modality": letters.repeat(r), "auc": auc.ravel()}
    return SimulatedReaders(pd.DataFrame(cases), pd.DataFrame(truth))
