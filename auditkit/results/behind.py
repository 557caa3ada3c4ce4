"""The declaration of whose cases stand behind a published number, mark or label."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ..model.arrays import Bools, Floats, Rows
from ..model.cases import Cases, Labels
from .disclosure import SMALL_COUNT, Ruling

if TYPE_CHECKING:
    from .rulings import Disclosure

UNSAVED = Field(exclude=True, repr=False)
Declaration = Annotated[SkipJsonSchema[Any], UNSAVED]
"""A `Behind` or None."""


class Behind:
    """Declares whose cases a result rests on, so that the public edition can tell whether to withhold it.

    It stands for sets of cases: one for each row of a table or mark of a layer, or one for the whole item.
    `Behind(cases)` is all of them. Nothing is computed unless the edition is public.

    `b[rows]` keeps some of the sets, and `a & b` is for a figure that rests on two, such as a gap.

    Parameters
    ----------
    rows
        Keeps some cases.
    makers
        A mask that keeps some makers; or `Labels` of the makers, which give a set for each name.
    by
        Gives a set for each level of a column, or of several crossed, the last changing fastest. For a table
        with a row for each group, pass the group's `Labels`.
    flags
        For figures that count a machine's flags in place of the makers': an entry for each of `rows`.
    """

    def __init__(
        self,
        cases: Cases,
        *,
        rows: Rows | None = None,
        makers: Bools | Labels | None = None,
        by: Labels | Sequence[Labels] = (),
        flags: Bools | Floats | None = None,
    ) -> None:
        columns = [by] if isinstance(by, Labels) else list(by)
        self._ask: Callable[[Disclosure], Ruling] = lambda rule: rule.of_cases(
            cases, rows, makers, columns, flags
        )

    @staticmethod
    def counts(cases: ArrayLike) -> "Behind":
        """Where only sums are at hand: a row for each set, which share no case, and a column a maker."""
        return deferred(lambda rule: rule.of_counts(np.atleast_2d(cases)))

    @staticmethod
    def weights(weights: ArrayLike) -> "Behind":
        """For a weighted mean over makers: how much each counts in it."""
        return deferred(lambda rule: rule.of_weights(np.atleast_2d(weights)))

    @staticmethod
    def model(response: str, terms: Floats, makers: Bools, weights: Floats | None = None) -> "Behind":
        """For a regression of the named response. `terms` has a row for each maker in the mask `makers`."""
        return deferred(lambda rule: rule.of_model(response, terms, makers, weights))

    @staticmethod
    def decided(allowed: Bools) -> "Behind":
        """For sets to which the rule has been applied already."""
        return deferred(lambda rule: Ruling.of(allowed))

    @staticmethod
    def stack(parts: Sequence["Behind"]) -> "Behind":
        """The sets of each part in turn."""
        return deferred(lambda rule: Ruling.stack(part._ask(rule) for part in parts))

    def __getitem__(self, entries: Any) -> "Behind":
        """These sets, in this order."""
        return deferred(lambda rule: self._ask(rule).take(entries))

    __iter__ = None  # Its length is not known until it is decided, so indexing would never stop.

    def __and__(self, other: "Behind") -> "Behind":
        """For a figure that rests on both, such as a gap between two sets."""
        return deferred(lambda rule: self._ask(rule) & other._ask(rule))

    def all(self) -> "Behind":
        """For a figure that rests on every one of the sets."""
        # With no set, the figure could be any cell of the whole.
        return deferred(lambda rule: r.all() if len((r := self._ask(rule)).allowed) else rule.of_whole())

    def support(self, fewest: ArrayLike) -> "Behind":
        """With the smallest count that each figure would give back, where no count column shows it."""

        def ask(rule: "Disclosure") -> Ruling:
            ruling = self._ask(rule)
            return ruling & Ruling.of(np.greater(fewest, SMALL_COUNT) & ~ruling.hides(fewest))

        return deferred(ask)


def deferred(ask: Callable[["Disclosure"], Ruling]) -> Behind:
    """The declaration that `ask` rules on, only if the edition is public."""
    behind = object.__new__(Behind)
    behind._ask = ask
    return behind


def ruling_on(behind: Behind, rule: "Disclosure") -> Ruling:
    return behind._ask(rule)


def taken(behind: Behind | None, rows: Any, length: int) -> Behind | None:
    """The declaration of these rows, out of `length`."""
    return None if behind is None else behind[np.arange(length)[rows]]
