"""The estimates of one estimator, kept under the keys by which they are exported."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict, Unpack

from .means import Grouping, Measured


class Keys(TypedDict, total=False):
    decision: int | None
    stratum: int | None
    arm: int | None
    rho: float | None
    loss_ratio: float | None


class Key(NamedTuple):
    estimand: str
    grouping: Grouping
    decision: int | None = None
    stratum: int | None = None
    arm: int | None = None
    rho: float | None = None
    loss_ratio: float | None = None


@dataclass
class Estimates:
    """Each entry holds all levels of its grouping."""

    entries: dict[Key, Measured] = field(default_factory=dict)

    def add(self, estimand: str, grouping: Grouping, measured: Measured, **keys: Unpack[Keys]) -> None:
        self.entries[Key(estimand, grouping, **keys)] = measured

    def get(self, estimand: str, grouping: Grouping, **keys: Unpack[Keys]) -> Measured:
        return self.entries[Key(estimand, grouping, **keys)]

    def __iter__(self) -> Iterator[tuple[Key, Measured]]:
        return iter(self.entries.items())
