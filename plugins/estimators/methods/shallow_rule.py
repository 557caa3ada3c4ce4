"""A rule of at most two questions that picks the cases where a gain is positive."""

from dataclasses import dataclass

import numpy as np

import auditkit as ak

from .covariates import DesignMatrix

_CUTS = 19
_SMALLEST_LEAF = 0.05


@dataclass(frozen=True)
class SplitCondition:
    """A column of the design is above a cut, or is not."""

    column: int
    cut: float
    above: bool

    def holds(self, x: ak.Floats) -> ak.Bools:
        return np.asarray((x[:, self.column] > self.cut) == self.above)

    def words(self, design: DesignMatrix) -> str:
        covariate = design.covariates[self.column]
        if covariate.level is not None:
            return f"{covariate.column} is {'' if self.above else 'not '}{covariate.level}"
        cut = round(self.cut * design.scale[self.column] + design.centre[self.column], 9) + 0.0
        digits = max(4, len(f"{abs(cut):.0f}"))
        written = np.format_float_positional(cut, digits, fractional=False, trim="-")
        return f"{covariate.column} {'>' if self.above else '≤'} {written}"


@dataclass(frozen=True)
class ShallowRule:
    """It picks a case that meets every condition of any one leaf. A leaf with none picks all."""

    leaves: tuple[tuple[SplitCondition, ...], ...]

    def picks(self, x: ak.Floats) -> ak.Bools:
        picked = np.zeros(len(x), bool)
        for leaf in self.leaves:
            picked |= np.logical_and.reduce([condition.holds(x) for condition in leaf])
        return picked

    def words(self, design: DesignMatrix) -> str:
        leaves = (" and ".join(condition.words(design) for condition in leaf) for leaf in self.leaves)
        return ", or where ".join(leaves)


class Splits:
    """The cuts that a rule may use: up to 19 quantiles of each of some columns."""

    def __init__(self, x: ak.Floats, columns: list[int]) -> None:
        self.x, quantiles = x, np.arange(1, _CUTS + 1) / (_CUTS + 1)
        self.cuts = {c: np.unique(np.quantile(x[:, c], quantiles, method="lower")) for c in columns}
        self.bins = {c: np.searchsorted(cuts, x[:, c]) for c, cuts in self.cuts.items()}

    def grow(self, gain: ak.Floats, rows: ak.Ints) -> ShallowRule:
        """Split these rows where their mean gain differs most, then each half where picking gains most."""
        fewest = _SMALLEST_LEAF * len(rows)
        if (root := self._best(gain, rows, fewest, by_spread=True)) is None:
            return ShallowRule(((),) if gain[rows].sum() > 0 else ())
        leaves: list[tuple[SplitCondition, ...]] = []
        for half in (root, SplitCondition(root.column, root.cut, not root.above)):
            inside = rows[half.holds(self.x)[rows]]
            if (second := self._best(gain, inside, fewest, by_spread=False)) is not None:
                leaves.append((half, second))
            elif gain[inside].sum() > 0:
                leaves.append((half,))
        return self._shortest(ShallowRule(tuple(leaves)))

    def _shortest(self, rule: ShallowRule) -> ShallowRule:
        """The rule without any leaf or condition that makes no difference to which cases it picks."""
        picked = rule.picks(self.x)
        for at, leaf in enumerate(rule.leaves):
            for instead in [(), *((leaf[:drop] + leaf[drop + 1 :],) for drop in range(len(leaf)))]:
                shorter = ShallowRule(rule.leaves[:at] + instead + rule.leaves[at + 1 :])
                if (shorter.picks(self.x) == picked).all():
                    return self._shortest(shorter)
        return rule

    def _best(self, gain: ak.Floats, rows: ak.Ints, fewest: float, by_spread: bool) -> SplitCondition | None:
        """The best split, as the condition for its better side; None if no split beats having none."""
        own, best = gain[rows], None
        total, n = own.sum(), len(rows)
        record = (total**2 / n if by_spread else max(total, 0)) + 1e-9
        for column, cuts in self.cuts.items():
            bins = self.bins[column][rows]
            size, below = (np.cumsum(np.bincount(bins, w, len(cuts) + 1))[:-1] for w in (None, own))
            means = below / np.maximum(size, 1), (total - below) / np.maximum(n - size, 1)
            merit = (
                below * means[0] + (total - below) * means[1]
                if by_spread
                else np.maximum(below, total - below)
            )
            merit[np.minimum(size, n - size) < fewest] = -np.inf
            if merit[at := merit.argmax()] > record:
                record = merit[at]
                best = SplitCondition(column, float(cuts[at]), bool(means[1][at] > means[0][at]))
        return best
