"""Checks on the trial itself: balance, overlap and spillover."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import stdtr

import auditkit as ak
from auditkit.stats import Runs, adjust_pvalues, cross_codes, group_sum

from .export import estimates_tables
from .methods.bounds import bound
from .methods.grouping import Key
from .methods.means import mean_difference
from .methods.models import DecisionModel
from .methods.trial import Trial
from .methods.trial_estimate import ALPHA, REFUTING_P, TrialEstimate
from .phrases import AGAINST, decision_name
from .presentation import interval_column, names_column
from .validation import homogeneity_pvalue, trial_of

TITLE = "Checks on the trial"
RARE = 0.01
"""The chance below which a decision is all but ruled out for a case."""


class DiagnosticsOptions(ak.Options):
    """Options of `diagnostics`."""

    draws: int = Field(default=2000, ge=99, le=100_000)
    """Redraws of the assignment in the spillover test."""


def balance(trial: Trial) -> tuple[TrialEstimate, ak.Floats]:
    """Each column's difference between the arms in standard deviations, and its p-value by Holm's method."""
    estimates = [mean_difference(trial.everyone, column) for column in trial.design.x.T]
    p = [2 * stdtr(e.dof, -np.abs(e.value) / np.maximum(np.sqrt(e.variance), 1e-12)) for e in estimates]
    return TrialEstimate.stack([e.interval() for e in estimates]), adjust_pvalues(np.concatenate(p), "holm")


@dataclass(frozen=True)
class Spillover:
    """How the decision moves with the share of the day before that was shown, and the p-value of that."""

    coefficient: float
    p: float
    cases: int


def spillover(trial: Trial, day: ak.Ints, draws: int, rng: np.random.Generator) -> Spillover:
    """A conditional randomisation test of whether one day's assignment moves the next day's decisions.

    On every second day, the decision is regressed on the previous day's share shown and on the case's own
    arm. The statistic is the squared coefficient. The redraws shuffle the arms of the units that have no
    case on those days, so under no spillover the decisions tested stay as they are.
    """
    rank = pd.factorize(day, sort=True)[0]
    tested, pair, pairs = rank % 2 == 1, rank // 2, (rank.max() + 1) // 2
    before = ~tested & (pair < pairs)
    free = before & (np.bincount(trial.unit, tested) == 0)[trial.unit]
    if pairs < 3 or len(np.unique(trial.shown[free])) < 2:
        raise ak.CannotCompute(
            "Spillover was not tested: that needs six days or more, and an assignment that can differ from "
            "one day to the next."
        )
    # By Frisch and Waugh, the regression needs only each day's sums inside each arm.
    arm, decision = trial.shown[tested].astype(int), trial.cases.decision[tested].astype(float)
    counts = np.bincount(arm * pairs + pair[tested], minlength=2 * pairs).reshape(2, pairs)
    sizes = np.maximum(counts.sum(axis=1), 1)
    residual = np.bincount(pair[tested], decision - (np.bincount(arm, decision, 2) / sizes)[arm], pairs)
    cases_before = np.bincount(pair[before], minlength=pairs)

    def coefficient(shown_before: ak.Floats) -> ak.Floats:
        share = shown_before / cases_before
        spread = share**2 @ counts.sum(axis=0) - (share @ counts.T) ** 2 @ (1 / sizes)
        return np.asarray(np.where(spread > 1e-9, share @ residual / np.maximum(spread, 1e-9), 0))

    observed = float(coefficient(group_sum(pair[before], trial.shown[before], pairs)))
    fixed = group_sum(pair[before & ~free], trial.shown[before & ~free], pairs)
    shown = fixed + _redrawn(trial, np.flatnonzero(free), pair[free], pairs, draws, rng)
    as_large = coefficient(shown) ** 2 >= observed**2 * (1 - 1e-9)
    return Spillover(observed, (1 + int(as_large.sum())) / (1 + draws), int(tested.sum()))


def _redrawn(
    trial: Trial, rows: ak.Ints, pair: ak.Ints, pairs: int, draws: int, rng: np.random.Generator
) -> ak.Floats:
    """How many of these rows are shown on each day, for each shuffle of their units' arms.

    Units of one size that lie inside one day are of one kind, so only the number shown of each is drawn.
    """
    unit = pd.factorize(trial.unit[rows])[0]
    arms = np.bincount(unit, trial.shown[rows]) / np.bincount(unit)
    if ((arms > 0) & (arms < 1)).any():
        # Clusters that hold both arms were not what was randomised.
        unit, arms = np.arange(len(rows)), trial.shown[rows].astype(np.float64)
    own = np.empty(len(arms), np.intp)
    own[unit] = pair
    alone = np.where(group_sum(unit, pair != own[unit]) > 0, pairs + np.arange(len(arms)), own)
    kind = cross_codes(alone, np.bincount(unit)).cell
    units, batches = np.bincount(kind), []
    cell, cell_pair, cell_kind = cross_codes(pair, kind[unit])
    days, each = Runs(cell_pair, pairs), group_sum(cell) / units[cell_kind]
    for batch in np.array_split(np.arange(draws), 1 + draws * len(each) // 2_000_000):
        shown = rng.multivariate_hypergeometric(units, int(arms.sum()), len(batch))
        batches.append(days.products([each], 1.0 * shown.T[cell_kind])[:, 0].T)
    return np.concatenate(batches)


def diagnostics(context: ak.Context, options: DiagnosticsOptions) -> list[ak.Section]:
    trial = trial_of(context)
    section = ak.Section(TITLE, part="trial")
    checks = _allocation(trial)
    if trial.design.covariates:
        checks["the arms' [cases] differed before any decision was made"] = _balance(trial, section)
        if trial.affected:
            section.findings.append(_overlap(trial))
    section.findings += _covariates(trial)
    section.findings.append(_ranges(trial))
    if trial.cases.day is not None:
        try:
            found = spillover(trial, trial.cases.day, options.draws, context.rng)
        except ak.CannotCompute as reason:
            section.findings.append(ak.Finding(str(reason), support=trial.support))
        else:
            checks["showing it on one day moved decisions on the next"] = found.p
            verdict = "There are signs of spillover" if found.p <= ALPHA else "There is no sign of spillover"
            text = (
                f"{verdict} from one day to the next (p = {{p}}). After a day with every [case] shown rather "
                "than none, the mean decision moved by {change} of a level, where above 0 is stricter."
            )
            values = {"change": ak.number(found.coefficient), "p": ak.p_value(found.p)}
            section.findings.append(
                ak.Finding(text, values, question=AGAINST * (found.p <= ALPHA), support=found.cases)
            )
            exported = {"spillover_statistic": found.coefficient**2, "spillover_p": found.p}
            estimates = {
                Key(name, trial.everyone): TrialEstimate.normal(v, np.nan) for name, v in exported.items()
            }
            section.tables += estimates_tables("diagnostics", trial, estimates)
    if failed := [fault for fault, p in checks.items() if p * len(checks) < REFUTING_P]:
        text = f"No: {', and '.join(failed)}. Every answer about the trial may be biased by that."
        question = "Did the trial pass its checks?"
        section.findings.insert(0, ak.Finding(text, question=question, support=trial.support))
    return [section]


def _allocation(trial: Trial) -> dict[str, float]:
    """If strict makers were shown it more often, their strictness would pass for its effect."""
    if trial.cluster is not None:
        return {}
    kinds = {"[makers]": [trial.makers] if trial.makers else [], "groups": trial.groups}
    return {
        f"some {kind} were shown it more often than others": len(own)
        * min(homogeneity_pvalue(trial.shown, grouping.labels.codes) for grouping in own)
        for kind, own in kinds.items()
        if own
    }


def _balance(trial: Trial, section: ak.Section) -> float:
    """Describe the balance, and return its smallest adjusted p-value."""
    (difference, p), design = balance(trial), trial.design
    names, worst = [str(covariate) for covariate in design.covariates], int(p.argmin())
    if p[worst] > ALPHA:
        worst = int(np.abs(difference.value).argmax())
    verdict = (
        "The arms differ by more than chance would give, so check how they were assigned"
        if p[worst] <= ALPHA
        else "The arms are as alike as chance would make them"
    )
    behind = [_fewest_behind(column, trial.everyone.shown) for column in design.x.T]
    text = f"{verdict}. They differ most in {{name}}, by {{difference}} standard deviations."
    values = {
        "name": ak.label([names[worst]]),
        "difference": interval_column(difference[worst : worst + 1], kind=ak.number),
    }
    question = AGAINST * bool(p[worst] <= ALPHA)
    section.findings.append(
        ak.Finding(text, values, question=question, support=min(behind[worst], trial.support))
    )
    columns = {
        "covariate": ak.label(names),
        "fewest_cases": ak.count(behind),
        "standardised_difference": interval_column(difference, kind=ak.number),
        "p_holm": ak.p_value(p),
    }
    section.tables.append(ak.Table("balance", "Covariate balance", columns, shown=False))
    return float(p.min())


def _fewest_behind(column: ak.Floats, shown: ak.Bools) -> int:
    """The difference in an indicator gives away each arm's count on either side, which may be a handful."""
    high = column == column.max()
    is_indicator = (high | (column == column.min())).all()
    cells = np.bincount(2 * (high & is_indicator) + shown)
    return int(cells[cells > 0].min())


def _overlap(trial: Trial) -> ak.Finding:
    """For each decision, counts the cases whose covariates make it rare, by an ordered probit."""
    x = trial.design.x
    model = DecisionModel.fit(x, trial.decision, np.ones(len(trial), bool), near=trial.decision_models[0])
    thin = (model.probabilities(x) < RARE).sum(axis=1)
    if not thin.any():
        return ak.Finding(
            "Given its covariates, every [case] had some chance of every decision.", support=len(trial)
        )
    return ak.Finding(
        "Given their covariates, {thin} of {n:[case]|[cases]} had under one chance in 100 of "
        "{decision}. Their principal scores rest on the model rather than on like [cases].",
        {
            "thin": ak.count(thin.max()),
            "n": ak.count(len(trial)),
            "decision": ak.label([decision_name(trial, int(thin.argmax()))]),
        },
        support=trial.support,
    )


def _covariates(trial: Trial) -> Iterator[ak.Finding]:
    covariates = trial.cases.covariates
    if redundant := trial.design.redundant:
        text = "Left out of the models, as constant or as repeating other columns: {names}."
        yield ak.Finding(text, {"names": names_column(redundant)})
    if covariates is not None and (incomplete := covariates.columns[covariates.isna().any()]).size:
        text = "These have missing values, which the models treat as a level of their own: {names}."
        yield ak.Finding(text, {"names": names_column(incomplete)}, support=len(trial))


def _ranges(trial: Trial) -> ak.Finding:
    each = (
        trial if outcome == trial.outcome else Trial(trial.cases, outcome, trial.affected)
        for outcome in trial.cases.outcomes
    )
    if refuted := [own.outcome for own in each if bound(own, own.everyone).refuted[0]]:
        text = (
            "For {outcomes} the range of a stratum's share is empty, which refutes the assumptions: the "
            "recommendation acts other than through the decision, or the decision acts other than as stated."
        )
        return ak.Finding(text, {"outcomes": names_column(refuted)}, question=AGAINST, support=trial.support)
    text = "The arms do not differ in any way that the assumptions behind the bounds rule out."
    return ak.Finding(text, support=trial.support)
