"""Checks on the trial itself."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from auditkit import (
    Bools,
    CannotCompute,
    Context,
    Estimator,
    Finding,
    Floats,
    Options,
    Section,
    Table,
    count,
    label,
    number,
    p_value,
)

from .display import listed, stated, support, trial_of
from .export import estimates_tables
from .methods.bounds import bound
from .methods.diagnostics import balance, even_allocation, spillover, thin_overlap
from .methods.estimates import Estimates
from .methods.means import ALPHA, REFUTED, Measured
from .methods.trial import Trial
from .wording import decision_name

TITLE = "Checks on the trial"


class DiagnosticsOptions(Options):
    """Options of `diagnostics`."""

    draws: int = Field(default=2000, ge=99, le=100_000)
    """Redraws of the assignment in the spillover test."""


def diagnostics(context: Context, options: DiagnosticsOptions) -> list[Section]:
    trial = trial_of(context)
    section = Section(TITLE, part="trial")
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
        except CannotCompute as reason:
            section.findings.append(Finding(str(reason), support=support(trial.everyone)))
        else:
            checks["showing it on one day moved decisions on the next"] = found.p
            verdict = "There are signs of spillover" if found.p <= ALPHA else "There is no sign of spillover"
            text = (
                f"{verdict} from one day to the next (p = {{p}}). After a day with every [case] shown rather "
                "than none, the mean decision moved by {change} of a level, where above 0 is stricter."
            )
            values = {"change": number(found.coefficient), "p": p_value(found.p)}
            section.findings.append(Finding(text, values, support=found.cases))
            estimates = Estimates()
            for name, value in (("spillover_statistic", found.coefficient**2), ("spillover_p", found.p)):
                estimates.add(
                    name, trial.everyone, Measured.point(np.array([value]), *np.full((3, 1), np.nan))
                )
            section.tables += estimates_tables("diagnostics", trial, estimates)
    if failed := [fault for fault, p in checks.items() if p * len(checks) < REFUTED]:
        text = f"No: {', and '.join(failed)}. Every answer about the trial may be biased by that."
        question = "Did the trial pass its checks?"
        section.findings.insert(0, Finding(text, question=question, support=support(trial.everyone)))
    return [section]


def _allocation(trial: Trial) -> dict[str, float]:
    """If strict makers were shown it more often, their strictness would pass for its effect."""
    if trial.cluster is not None:
        return {}
    kinds = {"[makers]": [trial.makers] if trial.makers else [], "groups": trial.groups}
    return {
        f"some {kind} were shown it more often than others": min(map(even_allocation, own)) * len(own)
        for kind, own in kinds.items()
        if own
    }


def _balance(trial: Trial, section: Section) -> float:
    """Describe the balance, and return its smallest adjusted p-value."""
    found, design = balance(trial), trial.design
    names, worst = [str(covariate) for covariate in design.covariates], int(found.p.argmin())
    if found.p[worst] > ALPHA:
        worst = int(np.abs(found.difference.value).argmax())
    verdict = (
        "The arms differ by more than chance would give, so check how they were assigned"
        if found.p[worst] <= ALPHA
        else "The arms are as alike as chance would make them"
    )
    behind = [_fewest_behind(column, trial.everyone.shown) for column in design.x.T]
    section.findings.append(
        Finding(
            f"{verdict}. They differ most in {{name}}, by {{difference}} standard deviations.",
            {
                "name": label([names[worst]]),
                "difference": stated(found.difference[worst : worst + 1], kind=number),
            },
            support=int(min(behind[worst], support(trial.everyone))),
        )
    )
    columns = {
        "covariate": label(names),
        "fewest_cases": count(behind),
        "standardised_difference": stated(found.difference, kind=number),
        "p_holm": p_value(found.p),
    }
    section.tables.append(Table("balance", "Covariate balance", columns, shown=False))
    return float(found.p.min())


def _fewest_behind(column: Floats, shown: Bools) -> int:
    """The difference in an indicator gives away each arm's count on either side, which may be a handful."""
    high = column == column.max()
    is_indicator = (high | (column == column.min())).all()
    cells = np.bincount(2 * (high & is_indicator) + shown)
    return int(cells[cells > 0].min())


def _overlap(trial: Trial) -> Finding:
    thin = thin_overlap(trial)
    if not thin.any():
        return Finding(
            "Given its covariates, every [case] had some chance of every decision.", support=len(trial)
        )
    return Finding(
        "Given their covariates, {thin} of {n:[case]|[cases]} had under one chance in 100 of decision "
        "{decision}. Their principal scores rest on the model rather than on like [cases].",
        {
            "thin": count(thin.max()),
            "n": count(len(trial)),
            "decision": label([decision_name(trial, int(thin.argmax()))]),
        },
        support=support(trial.everyone),
    )


def _covariates(trial: Trial) -> Iterator[Finding]:
    covariates = trial.cases.covariates
    if redundant := trial.design.redundant:
        text = "Left out of the models, as constant or as repeating other columns: {names}."
        yield Finding(text, {"names": listed(redundant)})
    if covariates is not None and (gappy := covariates.columns[covariates.isna().any()]).size:
        text = "These have gaps, which the models treat as a value of their own: {names}."
        yield Finding(text, {"names": listed(gappy)}, support=len(trial))


def _ranges(trial: Trial) -> Finding:
    each = (Trial(trial.cases, outcome, trial.affected) for outcome in trial.cases.outcomes)
    if refuted := [own.outcome for own in each if bound(own, own.everyone).refuted[0]]:
        text = (
            "For {outcomes} the range of a stratum's share is empty, which refutes the assumptions: the "
            "recommendation acts other than through the decision, or the decision acts other than as stated."
        )
        return Finding(text, {"outcomes": listed(refuted)}, support=support(trial.everyone))
    text = "The arms do not differ in any way that the assumptions behind the bounds rule out."
    return Finding(text, support=support(trial.everyone))


ESTIMATOR = Estimator(
    name="diagnostics",
    description="Covariate balance, overlap, refuted assumptions, and spillover from one day to the next.",
    title=TITLE,
    order=100,
    per_outcome=False,
    options=DiagnosticsOptions,
    run=diagnostics,
)
