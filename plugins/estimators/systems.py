"""Makers alone, makers with the machine and the machine alone, over the cost of a needless flag."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field

from auditkit import (
    Axis,
    Bools,
    Column,
    Context,
    Estimator,
    Figure,
    Finding,
    Layer,
    Options,
    Panel,
    Section,
    Several,
    Table,
    count,
    label,
    rate,
    text,
)

from .display import dossier_tables, stated, support, trial_of
from .export import estimates_tables
from .methods.arms import contrast, share
from .methods.estimates import Estimates
from .methods.means import Grouping, Measured
from .methods.systems import Comparison, compare_systems, fit_nuisance, plain_difference, preferences
from .methods.trial import Trial
from .wording import FIXED, RANDOMISED, opening

TITLE = "[Makers], machine, or both"
_ALONE, _ASSISTED, _MACHINE = "unaided [makers]", "assisted [makers]", "the machine alone"
_AGREEMENT = (
    "The decision agreed with the recommendation in {without} of [cases] when it was not shown and {shown} "
    "when it was, a change of {change:points}."
)


class SystemsOptions(Options):
    """Options of `systems`."""

    loss_ratio: Several[Annotated[float, Field(ge=0, allow_inf_nan=False)]] = (0.25, 1, 4)
    """The costs of a needless flag, in missed events, at which the losses are exported."""
    share_shown: float | None = Field(default=None, gt=0, lt=1)
    """The chance with which the recommendation was shown. By default, the share of cases for which it was."""


def systems(context: Context, options: SystemsOptions) -> list[Section]:
    trial = trial_of(context)
    flag, advised = trial.flag, trial.advised
    trial.require_outcomes(among=~flag)
    nuisance = fit_nuisance(trial, trial.folds(context.rng))
    terms = compare_systems(trial, nuisance, options.share_shown or float(trial.shown.mean()))

    estimates = Estimates()
    for grouping in trial.groupings:
        compared: list[tuple[str, int | None, Comparison]] = [
            ("simple_", None, plain_difference(trial, grouping))
        ]
        # Weighting by the trial's one share shown suits large subgroups; a maker's own arms suit a maker.
        if grouping is not trial.makers:
            compared.append(("", None, terms.assisted_minus_alone(grouping)))
            compared += [
                ("machine_", arm, terms.machine_minus(arm, grouping)) for arm in range(len(terms.machine))
            ]
        both = np.minimum(*grouping.arm_sizes) > 1
        for prefix, arm, comparison in compared:
            estimates.add(f"{prefix}fn_diff", grouping, comparison.fn.only(both), arm=arm)
            estimates.add(f"{prefix}fp_diff", grouping, comparison.fp.only(both), arm=arm)
            for ratio in options.loss_ratio:
                estimates.add(
                    f"{prefix}loss_diff",
                    grouping,
                    comparison.loss(ratio).only(both),
                    arm=arm,
                    loss_ratio=ratio,
                )
        if advised is not None:
            estimates.add("agreement", grouping, contrast(grouping, flag == advised).difference)

    pairs = {(_ASSISTED, _ALONE): terms.assisted_minus_alone(trial.everyone)}
    for arm, name in enumerate((_ALONE, _ASSISTED)[: len(terms.machine)]):
        pairs[_MACHINE, name] = terms.machine_minus(arm, trial.everyone)
    findings = list(_preferences(trial, pairs))
    tables = [_errors(trial, pairs), *estimates_tables("systems", trial, estimates)]
    if advised is not None:

        def agreement(grouping: Grouping) -> dict[str, Column]:
            found = contrast(grouping, flag == advised)
            shares = {"without": rate(found.without.value), "shown": rate(found.shown.value)}
            return shares | {"change": stated(found.difference)}

        tables.append(_overrides(trial, advised))
        if context.outcome == context.settings.outcome[0]:
            findings.append(Finding(_AGREEMENT, agreement(trial.everyone), support=support(trial.everyone)))
            tables += dossier_tables(trial, "agreement", "Agreement", (_AGREEMENT,), agreement)
    through = "The recommendation changes an outcome only by changing the decision."
    return [
        Section(
            TITLE,
            part="trial",
            findings=findings,
            figures=[_figure(trial, pairs)],
            tables=tables,
            assumptions=[RANDOMISED, through if trial.affected else FIXED],
        )
    ]


def _preferences(trial: Trial, pairs: dict[tuple[str, str], Comparison]) -> Iterator[Finding]:
    fewest = support(trial.everyone)
    yield Finding(
        "Which is best depends on the cost of a needless flag, counted in missed [events].", support=fewest
    )
    for (one, other), comparison in pairs.items():
        clauses = []
        values: dict[str, Column] = {}
        for number, (sign, least, most) in enumerate(preferences(comparison)):
            values |= {f"from_{number}": label([f"{least:g}"]), f"to_{number}": label([f"{most:g}"])}
            clauses.append(
                f"{other if sign > 0 else one} did better at costs from {{from_{number}}} to {{to_{number}}}"
            )
        found = ", and ".join(clauses) or "neither did clearly better at any cost from 0.01 to 100"
        yield Finding(f"{opening(one)} against {other}: {found}.", values, support=fewest)


def _figure(trial: Trial, pairs: dict[tuple[str, str], Comparison]) -> Figure:
    costs, panels = np.geomspace(0.01, 100, 25), []
    for (one, other), comparison in pairs.items():
        loss, weight = comparison.loss(costs), 1 + costs
        layers = [
            Layer(
                "band",
                costs,
                label="95% interval",
                tone="first",
                lower=loss.lower / weight,
                upper=loss.upper / weight,
            ),
            Layer("rule", y=[0], tone="ink"),
        ]
        layers += [
            Layer("line", costs, end / weight, "Estimate, or its bounds", "first")
            for end in (loss.least, loss.most)
        ]
        axes = Axis("Cost of a needless flag", log=True), Axis("Extra loss, in points", "points")
        panels.append(Panel(*axes, layers, f"{opening(one)} less {other}"))
    return Figure(
        "trial_systems",
        "Which system loses least",
        "Where the band is wholly above 0, the first system named does worse; wholly below, better. The "
        "loss is the missed [events] plus the cost of the needless flags, divided by 1 plus that cost.",
        panels,
        support=support(trial.everyone),
    )


def _errors(trial: Trial, pairs: dict[tuple[str, str], Comparison]) -> Table:
    return Table(
        "system_errors",
        "Differences in errors, in points of all [cases]",
        {
            "systems": text([f"{opening(one)} less {other}" for one, other in pairs], "Comparison"),
            "fn": stated(Measured.join([each.fn for each in pairs.values()]), "Missed [events]"),
            "fp": stated(Measured.join([each.fp for each in pairs.values()]), "Needless flags"),
        },
        caption="A flag is needless if the [case] would not have had the [event] without it. A range that "
        "stands alone allows both for chance and for the outcomes that were not seen.",
        exported=False,
        support=support(trial.everyone),
    )


def _overrides(trial: Trial, advised: Bools) -> Table:
    """What followed each pairing of recommendation and decision, where the recommendation was shown."""
    pairings = [(advice, decided) for advice in (False, True) for decided in (advice, not advice)]
    rows = [trial.shown & (advised == advice) & (trial.flag == decided) for advice, decided in pairings]
    seen = np.array([not (decided and trial.affected) for _, decided in pairings])
    seen &= np.array([not (own & trial.unknown).any() for own in rows])
    rates = Measured.join([share(trial.everyone, trial.event, own).measured() for own in rows]).only(seen)
    return Table(
        "overrides",
        "How overrides fared when the recommendation was shown",
        {
            "recommended": label(["Flag" if advice else "No flag" for advice, _ in pairings], "Recommended"),
            "response": label(["Followed" if a == d else "Overridden" for a, d in pairings], "Decision"),
            "n": count([own.sum() for own in rows], "[Cases]"),
            "events": count(
                np.where(seen, [(own & trial.event).sum() for own in rows], np.nan), "With the [event]"
            ),
            "event_rate": stated(rates, "Share", rate),
        },
        caption="No rate is given where a flag may have prevented or hidden the [event].",
    )


ESTIMATOR = Estimator(
    name="systems",
    description="Makers alone, with the machine, and the machine alone: errors, preference and overrides.",
    title=TITLE,
    order=90,
    options=SystemsOptions,
    run=systems,
)
