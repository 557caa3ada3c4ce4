"""The minimum detectable effect: what shortfall each maker's own cases could have shown."""

import numpy as np

import auditkit as ak
from auditkit.stats import critical_pvalue

from .options import PlanOptions
from .pilot import PilotCounts
from .power import solve

TITLE = "What this audit could have shown"
BASIS = "plan_basis"


def detectable_shortfalls(context: ak.Context, options: PlanOptions) -> list[ak.Section]:
    """For each inconclusive maker, at the level that the audit's control for many makers left them."""
    evidence, verdicts, criterion = context.evidence, context.verdicts(), context.criteria[0].name
    counts, inconclusive = evidence.counts, verdicts.verdict == ak.Verdict.inconclusive
    tables = [] if counts.unknown.any() else [_basis(context)]
    if not inconclusive.any():
        return [ak.Section(TITLE, part="verdicts", tables=tables)] if tables else []
    control = context.error_control
    if control is None or (criterion != "matched_workload" and verdicts.detectable is None):
        raise ak.CannotCompute("Power is worked out only for matched_workload and lenient_benchmark.")
    level = critical_pvalue(
        control.level, control.multiplicity, int(verdicts.judged.sum()), int(verdicts.machine_wins.sum())
    )
    if verdicts.detectable is not None:
        events, shortfall = (values[inconclusive] for values in verdicts.detectable(level, options.power))
        of, whole = "[cases]", np.ceil(events) * ak.ratio(shortfall, events)
    else:
        pilot = PilotCounts.of(evidence)
        expected = pilot.discordance_by_gain(pilot.fit_model(), inconclusive)
        most = np.maximum(pilot.max_gain[inconclusive], 0.5)
        events = solve(lambda gain: expected(gain).power(level) - options.power, 0, most, 12)
        # The gain must also make up for the unknown outcomes, which the test counts against it.
        events += (pilot.gain - evidence.comparison.against_machine.gain)[inconclusive]
        events = np.where(events <= most, events, np.nan)
        shortfall, of = np.minimum(ak.ratio(events, counts.positives[inconclusive]), 1), "known [events]"
        whole = np.minimum(ak.ratio(np.ceil(events), counts.positives[inconclusive]), 1)

    columns = {
        "maker": ak.maker_id(evidence.maker_ids[inconclusive]),
        "n": ak.count(counts.n[inconclusive]),
        "detectable_events": ak.count(np.ceil(events)),
        "detectable_shortfall": ak.rate(shortfall),
        "power": ak.rate(np.full(len(events), options.power)),
        "level": ak.number(np.full(len(events), level)),
    }
    undetectable = "On these [cases] no shortfall, however large, was likely to lead to a verdict."
    said = columns | {"remark": ak.text(np.array([None, undetectable])[np.isnan(events).astype(int)])}
    # The sentence gives whole events, so its share must be theirs.
    said["detectable_shortfall"] = ak.rate(whole)
    sentences = (
        "Had this [maker] been expected to miss {detectable_events} more [events] than the machine, which is "
        f"{{detectable_shortfall}} of their {of}, the audit would have had a chance of {{power}} of saying "
        "so. A smaller shortfall could easily have gone unnoticed.",
        "{remark}",
    )
    tables += [
        ak.Table(
            "detectable", "The shortfall that could have been shown", columns, scope="maker", shown=False
        ),
        ak.Table("own_detectable", "", said, scope="maker", sentences=sentences, shown=False, exported=False),
    ]
    return [
        ak.Section(TITLE, part="verdicts", findings=[_typical(shortfall, of, options.power)], tables=tables)
    ]


def _typical(shortfall: ak.Floats, of: str, power: float) -> ak.Finding:
    typical = np.median(np.nan_to_num(shortfall, nan=np.inf))
    values = {"makers": ak.count(len(shortfall))}
    if np.isfinite(typical):
        values |= {"shortfall": ak.rate(typical, basis=()), "power": ak.rate(power, basis=())}
        answer = (
            f"the typical one would have had to miss a further {{shortfall}} of their {of}, beyond what the "
            "machine misses, for a chance of {power} of a verdict."
        )
    else:
        answer = "at least half had too few [cases] for any shortfall to be likely to lead to a verdict."
    opening = "Inconclusive does not mean as good as the machine. Of {makers:such [maker]|such [makers]},"
    internal = "Each dossier gives its own figure."
    return ak.Finding(f"{opening} {answer}", values, support=len(shortfall), internal=internal)


def _basis(context: ak.Context) -> ak.Table:
    """What `auditkit plan` reads from a saved audit."""
    evidence, verdicts = context.evidence, context.verdicts()
    pooled = PilotCounts.of(evidence).pooled()
    totals = vars(pooled) | {"tested": verdicts.judged.sum(), "found": verdicts.machine_wins.sum()}
    # Undeclared, so that the public edition drops it rather than rounding it.
    columns = {name: ak.Column(None, total) for name, total in totals.items()}
    return ak.Table(BASIS, "What a plan for the next audit needs", columns, shown=False, exported=False)
