"""The makers of many institutions, of whom one may have a row in several."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..model.arrays import Floats, Ints, Texts, ratio
from ..results.columns import Column, Status, maker_id, verdict
from ..stats.grouping import group_sum


class PooledMakers:
    """Merges a frame from `Pool.frame` into one entry for each maker, for their roster.

    Under `--maker-ids shared`, a maker has a row in each institution that they work in.

    Attributes
    ----------
    rows
        The frame, which has the column `maker`.
    ids
        The distinct makers, sorted.
    place
        For each row, its maker's place in `ids`.

    Examples
    --------
    >>> import pandas as pd
    >>> makers = ak.PooledMakers(pd.DataFrame({"maker": ["b", "a", "b"], "p": [0.01, 0.3, 0.5]}))
    >>> makers.ids.tolist(), makers.least_pvalue(makers.rows["p"])
    (['a', 'b'], array([0.3 , 0.02]))
    """

    def __init__(self, rows: pd.DataFrame) -> None:
        place, ids = pd.factorize(rows["maker"], sort=True)
        self.rows = rows
        self.ids: Texts = np.asarray(ids, object)
        self.place: Ints = place

    def total(self, values: ArrayLike | None = None) -> Floats:
        """The sum of `values` over each maker's rows, or how many rows they have."""
        return group_sum(self.place, values, len(self.ids))

    def least_pvalue(self, p: "pd.Series[float]") -> Floats:
        """Bonferroni's p over each maker's rows. A NaN is no test."""
        each = p.groupby(self.place)
        return np.asarray(np.minimum(each.min() * each.count(), 1), float)

    def mean(self, name: str, weight: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """The weighted mean of a column, and the ends of its interval from the rows' own, by MOVER."""
        value, lower, upper = (self.rows[name + end].to_numpy(float) for end in ("", "_lower", "_upper"))
        share = np.where(self.total()[self.place] == 1, 1, ratio(weight, self.total(weight)[self.place]))
        # Where unknown outcomes leave no value, the interval still has a middle.
        middle = np.where(np.isnan(value), (lower + upper) / 2, value)
        terms = value, middle, share * (lower - middle) ** 2, share * (upper - middle) ** 2
        mean, centre, below, above = (self.total(np.where(share > 0, share * term, 0)) for term in terms)
        return (
            np.where(self.total(share > 0) > 0, mean, np.nan),
            centre - np.sqrt(below),
            centre + np.sqrt(above),
        )

    def statuses(
        self, name: str, values: ArrayLike, statuses: Sequence[Status] = (), *, shown: bool = True
    ) -> dict[str, Column]:
        """A roster's first columns: `maker`, the `values` as `name`, and local_NAME.

        The last is what a maker's own audits said in the column `name`, if they all agree.
        """
        own = self.rows[name].groupby(self.place)
        headed = {name: (values, name.capitalize())}
        headed[f"local_{name}"] = own.first().where(own.nunique() == 1), "In their own audit"
        columns = {key: verdict(*each, statuses=tuple(statuses), shown=shown) for key, each in headed.items()}
        return {"maker": maker_id(self.ids, "[Maker]")} | columns
