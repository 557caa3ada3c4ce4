"""Who stands behind each regression, for the public edition."""

from collections.abc import Sequence

import numpy as np

import auditkit as ak

from .models import Makers, Regression, Specification


class Declarations:
    """By the name of a specification. `entered` marks the makers of `cases` who are in `makers`."""

    def __init__(
        self, cases: ak.Cases, entered: ak.Bools, makers: Makers, main: Sequence[Regression]
    ) -> None:
        self.direction: dict[str, ak.Behind] = {}
        """For saying which way a link with the verdicts runs."""
        self.verdict: dict[str, ak.Behind] = {}
        self.gain: dict[str, ak.Behind] = {}
        for logit in (regression for regression in main if regression.model == "logit"):
            design, rows = logit.design, entered.copy()
            rows[entered], beaten = design.rows, makers.machine_better[design.rows]
            terms, sides = design.x[:, [0, *design.tested]], _sides(design)
            # A coefficient is a share of a side, or a ratio of them, and would give a small count back.
            cells = [np.count_nonzero(side & each) for side in sides for each in (beaten, ~beaten)]
            self.direction[design.name] = ak.Behind.model("verdict", terms, rows).support(min(cells))
            # A fit that is wrong about only a few gives the verdict of anyone whose attributes are known.
            wrong = (
                0 if logit.fit is None else np.count_nonzero((design.x @ logit.fit.estimate > 0) != beaten)
            )
            self.verdict[design.name] = self.direction[design.name].support(wrong)
            gain = ak.Behind.model("gain", terms, rows, makers.caseload[design.rows])
            for side in sides[1:]:
                chosen = rows.copy()
                chosen[rows] = side
                gain &= ak.Behind(cases, makers=chosen)
            self.gain[design.name] = gain

    def of_terms(self, regression: Regression) -> ak.Behind:
        """The constant and the controls are withheld, since they would give each maker's fitted value."""
        design = regression.design
        whole = (self.gain if regression.response == "gain" else self.verdict)[design.name]
        return whole.support([0 if attribute is None else np.inf for attribute in design.attributes])


def _sides(design: Specification) -> list[ak.Bools]:
    """All its makers, and each side of a yes-or-no term or of a quantity that is mostly one value."""
    sides: list[ak.Bools] = [np.ones(len(design.x), bool)]
    for term in design.tested:
        attribute, values = design.attribute(term), design.x[:, term]
        if attribute.baseline is not None:
            sides += [values == 1, np.asarray(~attribute.values[design.rows].any(axis=1))]
        elif (usual := values == np.sort(values)[len(values) // 2]).mean() >= 0.5:
            sides += [usual, ~usual]
    return sides
