"""The cases of a trial, for one outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

import auditkit as ak
from auditkit.stats import cross_codes

from .covariates import DesignMatrix, design
from .delta_method import SandwichFit
from .grouping import Grouping
from .likelihood import MaximumLikelihood
from .models import DecisionModel, Link, fit_outcome
from .trial_estimate import ALPHA

FOLDS = 5


@dataclass
class Trial:
    """Decisions are numbered 0 to k among the levels that were used, and strata 0 (safe) to k + 1 (risky).

    It holds the cases in an order of its own. Estimators share it between threads, and never change it.
    """

    cases: ak.Cases
    outcome: str
    affected: bool = True
    """Whether the decision can change the outcome. If not, only the safe and the risky strata exist."""
    labels: tuple[str | None, ...] = ()
    """The user's words for each of the decision's levels, where they gave any."""

    def __post_init__(self) -> None:
        given, shown = self.cases, self.cases.treatment
        if shown is None or shown.all() or not shown.any():
            which = "every" if shown is not None and shown.any() else "no"
            raise ak.CannotCompute(f"The recommendation was shown for {which} [case], so one arm is empty.")
        # With like cases together, nearly every sum is one over a few long runs.
        protected = (labels.codes for labels in given.protected.values())
        self.position: ak.Ints = np.lexsort([given.outcomes[self.outcome], *protected, given.decision, shown])
        """Where each case stood in the order in which they were given."""
        self.cases = cases = replace(given, features=None, scores={}).take(self.position)
        self.shown: ak.Bools = shown[self.position]
        self.sides: tuple[ak.Bools, ak.Bools] = (~self.shown, self.shown)
        recorded = cases.outcomes[self.outcome]
        self.event: ak.Bools = recorded == 1
        self.unknown: ak.Bools = recorded == ak.UNKNOWN
        used = np.bincount(cases.decision, minlength=len(cases.decision_levels)) > 0
        self.codes: ak.Ints = np.flatnonzero(used)
        """The user's number for each decision that was used."""
        self.decision: ak.Ints = (np.cumsum(used) - 1)[cases.decision]
        self.k: int = len(self.codes) - 1
        if not self.k:
            raise ak.CannotCompute("Every [case] got the same decision, in both arms.")
        # Where a decision can change the outcome, only the most lenient shows what would have happened.
        self.flag: ak.Bools = self.decision > 0 if self.affected else cases.flag
        self.recommended: ak.Bools | None = _recommended(cases, self.flag)

        self.cluster: ak.Labels | None = _cluster(cases, self.shown)
        self.unit: ak.Ints = np.arange(len(cases)) if self.cluster is None else self.cluster.codes
        if any(np.ptp(self.unit[arm]) == 0 for arm in self.sides):
            raise ak.CannotCompute(
                "One arm holds a single [case] or cluster, so its effect cannot be told apart from chance."
            )

        self.everyone: Grouping = self._grouping("", _one_level("all", len(self)))
        self.protected: list[Grouping] = [self._grouping(*each) for each in cases.protected.items()]
        self.groups: list[Grouping] = [
            self._grouping(*each) for each in cases.groups.items() if each[0] not in cases.protected
        ]
        makers = None if cases.maker is None else self._grouping("", cases.maker)
        self.makers: Grouping | None = makers if makers and makers.smaller_arm.any() else None
        """None unless some maker decided in both arms."""

    def __len__(self) -> int:
        return len(self.shown)

    @property
    def strata(self) -> list[int]:
        return list(range(self.k + 2)) if self.affected else [0, self.k + 1]

    @property
    def support(self) -> int:
        """The cases in the smaller arm."""
        return int(self.everyone.smaller_arm[0])

    def alpha(self, comparisons: int) -> float:
        """The level for each comparison behind an answer, so that its answers for all outcomes share 5%."""
        return ALPHA / (comparisons * len(self.cases.outcomes))

    @cached_property
    def attributes(self) -> dict[Grouping, Grouping]:
        """For each protected attribute, all cases as one level of its name, for what belongs to the whole."""
        return {each: self._grouping("", _one_level(each.name, len(self))) for each in self.protected}

    @property
    def subgroups(self) -> list[Grouping]:
        """Everyone, and then each protected attribute."""
        return [self.everyone, *self.protected]

    @property
    def groupings(self) -> list[Grouping]:
        """Those, each group column and the makers."""
        return [*self.subgroups, *self.groups, *([self.makers] if self.makers else [])]

    @cached_property
    def design(self) -> DesignMatrix:
        """Where the strata are seen, it serves only to forecast them, and the recommendation helps that."""
        categories = dict(self.cases.protected)
        if not self.affected and self.recommended is not None:
            advice = np.array(["no flag", "a flag"], dtype=object)
            categories["the recommendation"] = ak.Labels(self.recommended.astype(np.int8), advice)
        return design(len(self), self.cases.covariates, categories)

    def outcome_model(self, link: Link) -> MaximumLikelihood:
        return fit_outcome(self.design.x, self.event, self.decision, self.k + 1, link)

    @cached_property
    def outcome_probit(self) -> MaximumLikelihood:
        return self.outcome_model("probit")

    @cached_property
    def decision_models(self) -> list[DecisionModel]:
        """For each arm."""
        without = DecisionModel.fit(self.design.x, self.decision, ~self.shown)
        return [without, DecisionModel.fit(self.design.x, self.decision, self.shown, near=without)]

    def sandwich(self, mle: MaximumLikelihood) -> SandwichFit:
        return SandwichFit(mle, self.design.x, mle.influence(self.unit, len(self.cluster or self)))

    def folds(self, rng: np.random.Generator) -> ak.Ints:
        """Deal the cases into folds, keeping each cluster whole."""
        fold = ak.split(len(self), self.cluster, [1] * FOLDS, rng)
        return fold if self.cluster else fold[self.position]

    def require_outcomes(self, among: ak.Bools | None = None) -> None:
        """Refuse to go on unless the outcome is known for every case, or for all of these."""
        if (self.unknown if among is None else self.unknown & among).any():
            raise ak.CannotCompute(
                "Some outcomes that this needs are unknown, and leaving those [cases] out could bias it. "
                "The bounds allow for them. If they are missing at random, give --missing-outcomes drop."
            )

    def require_model(self) -> None:
        """Refuse to go on unless a model of the outcome can be fitted."""
        self.require_outcomes()
        if self.event.all() or not self.event.any():
            raise ak.CannotCompute("Every [case] has the same outcome, so there are no strata to tell apart.")
        if self.affected and len(self) < 10 * (self.design.x.shape[1] + self.k + 1):
            raise ak.CannotCompute(
                "There are fewer than ten [cases] for each coefficient of the model. Give fewer --covariates."
            )

    def _grouping(self, name: str, labels: ak.Labels) -> Grouping:
        return Grouping(name, labels, self.shown, self.cluster)


def _one_level(name: str, cases: int) -> ak.Labels:
    return ak.Labels(np.zeros(cases, np.int8), np.array([name], dtype=object))


def _recommended(cases: ak.Cases, flag: ak.Bools) -> ak.Bools | None:
    """Whether the machine would flag. On the decision's own scale it is cut where the decision is."""
    if (advice := cases.recommendation) is None:
        return None
    if advice.max() == len(cases.decision_levels) - 1 and flag.any():
        return np.asarray(advice >= cases.decision[flag].min())
    return advice > 0


def _cluster(cases: ak.Cases, shown: ak.Bools) -> ak.Labels | None:
    """What was randomised or repeats, with no unused name. None where each row stands alone.

    Makers or days that never mix the arms were assigned whole, whether or not the user said so, and
    treating their cases as independent would make every interval too short. So they are the cluster,
    unless each lies inside one that was declared.
    """

    def repeated(codes: ak.Ints) -> ak.Labels | None:
        distinct, unit = np.unique(codes, return_inverse=True)
        return ak.Labels(unit, distinct.astype(object)) if len(distinct) < len(codes) else None

    found = None if cases.cluster is None else cases.cluster.codes
    for codes in (None if cases.maker is None else cases.maker.codes, cases.day):
        if codes is None or np.isin(codes[shown], codes[~shown]).any() or not (whole := repeated(codes)):
            continue
        if found is None or len(cross_codes(found, whole.codes).first) > len(whole):
            found = codes
    if found is not None:
        return repeated(found)
    return None if cases.case is None else repeated(cases.case.codes)
