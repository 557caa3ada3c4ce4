"""How many cases it takes to show that a maker is outside a standard."""

import numpy as np

import auditkit as ak

from .options import PlanOptions


def standard_plan(options: PlanOptions) -> ak.Section:
    if (
        options.standard is None
        or min((abs(r - options.standard) for r in options.true_rate), default=0) < 1e-6
    ):
        raise ak.InputError(
            "Give both --standard, a limit such as 0.8, and a --true-rate that lies beyond it."
        )
    level = options.level_among(options.makers, "bh")
    needed = [binomial_trials(options.standard, true, level / 2, options.power) for true in options.true_rate]
    columns = {
        "true_rate": ak.rate(options.true_rate, "True rate"),
        "cases": ak.count(np.ceil(np.array(needed) * options.design_effect), "[Cases] behind the rate"),
    }
    finding = ak.Finding(
        "With the [cases] below, a [maker] is found outside a limit of {standard} with a chance of {power} "
        "when {makers:[maker]|[makers]} {makers:?is|are} tested. Only those behind the rate count: for a "
        "sensitivity, the [events].",
        {
            "standard": ak.rate(options.standard),
            "power": ak.rate(options.power),
            "makers": ak.count(options.makers),
        },
    )
    table = ak.Table("standard_plan", "Cases needed", columns)
    return ak.Section("The [cases] that a standard needs", findings=[finding], tables=[table])


def binomial_trials(limit: float, true: float, level: float, power: float) -> int:
    """The trials from which the one-sided exact test keeps this power, which rises in a saw-tooth.

    Above 2,000 they are sought on a grid of that many steps.
    """
    from scipy.stats import binom, norm

    if true < limit:
        limit, true = 1 - limit, 1 - true
    spread = norm.isf(level) * np.sqrt(limit * (1 - limit)) + norm.ppf(power) * np.sqrt(true * (1 - true))
    most = 2 * (spread / (true - limit)) ** 2 + 20 / (true - limit)
    n = np.unique(np.rint(np.linspace(0, most, 2001)))
    reached = binom.sf(binom.isf(level, n, limit), n, true) >= power
    return int(n[np.flatnonzero(~reached)[-1] + 1])
