"""The handover experiments as a section of the report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from .experiment import MEASURES, Experiment, Performance

TITLE = "Handing [cases] over to the machine"
QUESTION = "What if the machine took over from the [makers] whom it beats?"
_HEADINGS = {"tpr": "[Events] caught (TPR)", "fpr": "False alarms (FPR)", "f1": "F1"}
_BIAS = (
    "These figures follow the paper's protocol as printed, and overstate the gain. It splits each "
    "[maker]'s right and wrong decisions in the same proportions, so the bad luck that got a [maker] handed "
    "over is copied into the held-out [cases]. It also splits rows that belong together, and its intervals "
    "allow for neither. Set handover.split=cluster for an unbiased test."
)


def describe(
    experiments: Sequence[Experiment],
    failed: Sequence[tuple[str, int, str]],
    by_cell: ak.Evidence | None,
    *,
    first_page: bool,
) -> ak.Section:
    """The first experiment is the headline. `by_cell` is the held-out cases of the paper's split."""
    main = experiments[0]
    swept = [experiment for experiment in experiments if experiment.sweep]
    note = ak.BOUNDS_CAPTION if _has_unknown(main) else ""
    headline = _headline(main, biased=by_cell is not None)
    findings = [replace(headline, question=QUESTION * first_page), _counts(main)]
    if by_cell is not None:
        findings.insert(1, ak.Finding(_BIAS, support=main.makers))
    if swept and swept[0].best_step is not None:
        findings.append(_best_f1(swept[0], swept[0].best_step))
    findings += [
        ak.Finding(
            "The repeat with {criterion} and a minimum caseload of {minimum} could not be made. {reason}",
            {"criterion": ak.label([criterion]), "minimum": ak.number(minimum), "reason": ak.text([reason])},
            support=main.makers,
        )
        for criterion, minimum, reason in failed
    ]
    drawn = [e for e in experiments if e.handed and e.min_cases == main.min_cases and not _has_unknown(e)]
    return ak.Section(
        TITLE,
        part="policies",
        findings=findings,
        annex=not first_page and by_cell is None,
        figures=[_figure(drawn, by_cell)] if drawn else [],
        tables=[
            _before_and_after(main, note),
            _experiments(experiments, note),
            *([_sweeps(swept)] if swept else []),
        ],
        assumptions=[
            "Future [cases] resemble the held-out ones, and the [makers] who stay decide as they did.",
            "The intervals cover chance in the held-out [cases], for this choice of [makers] and thresholds. "
            "Another split of the [cases] may hand over others.",
        ],
    )


def _has_unknown(experiment: Experiment) -> bool:
    return bool(experiment.before.counts["unknown"][0])


def _behind(experiment: Experiment) -> ak.Behind:
    counts = experiment.before.counts
    return experiment.changed.support(min(counts["positives"][0], counts["negatives"][0]))


def _headline(main: Experiment, *, biased: bool) -> ak.Finding:
    values = {"handed": ak.count(main.handed), "makers": ak.count(main.makers)}
    opening = "Judged on part of the [cases], {handed} of {makers:[maker]|[makers]} would be handed over. "
    tpr, fpr = main.change["tpr"], main.change["fpr"]
    if not main.handed:
        values = {}
        sentence = "Judged on part of the [cases], no [maker] would be handed over, so nothing would change."
    elif np.isnan([tpr.lower, fpr.lower]).any():
        sentence = opening + "The other [cases] are too few to measure what would change."
    elif _has_unknown(main):
        sentence = opening + (
            "On the rest, whatever the unknown outcomes were, the share of [events] caught changes by "
            "{tpr_low} to {tpr_high:point|points}, and the false alarm rate by {fpr_low} to "
            "{fpr_high:point|points}."
        )
        for name, estimate in (("tpr", tpr), ("fpr", fpr)):
            values |= {f"{name}_low": ak.points(estimate.lower), f"{name}_high": ak.points(estimate.upper)}
    else:
        sentence = opening + (
            "On the rest, the share of [events] caught changes by {tpr:point|points} and the false "
            "alarm rate by {fpr:point|points}"
        )
        sentence += ", both within chance." if all(e.lower <= 0 <= e.upper for e in (tpr, fpr)) else "."
        values |= {"tpr": ak.estimate_column(ak.points, tpr), "fpr": ak.estimate_column(ak.points, fpr)}
    rests_on = (
        "the paper's split, which overstates the gain"
        if biased
        else "future [cases] being like the past ones. If not, the change could differ in size or sign"
    )
    return ak.Finding(sentence, values, rests_on=rests_on, behind=_behind(main))


def _counts(main: Experiment) -> ak.Finding:
    before, after = main.before.counts, main.after.counts
    values = {name: ak.count(before[name]) for name in ("n", "flags", "tp", "positives")}
    sentence = "Of {n:held-out [case]|held-out [cases]}, the [makers] flagged {flags}"
    if _has_unknown(main):
        sentence, values = (
            sentence + ", and {unknown} have no known outcome.",
            {k: values[k] for k in ("n", "flags")},
        )
        values["unknown"] = ak.count(before["unknown"])
    else:
        sentence += " and caught {tp} of {positives:[event]|[events]}."
    if main.handed:
        sentence += " After the handover {flags_after} would have been flagged"
        values["flags_after"] = ak.count(np.rint(after["flags"]))
        if not _has_unknown(main):
            sentence, values["tp_after"] = sentence + " and {tp_after} caught", ak.count(np.rint(after["tp"]))
        sentence += "."
    return ak.Finding(sentence, values, behind=_behind(main))


def _best_f1(experiment: Experiment, best: int) -> ak.Finding:
    return ak.Finding(
        "{criterion} allows a range of thresholds. F1, which weighs [events] caught against false alarms, is "
        "highest at step {step} of {steps}: {f1}, with {tpr} of [events] caught and {fpr} false alarms. That "
        "step was picked on the held-out [cases] themselves, so its figures are optimistic.",
        {
            "criterion": ak.label([experiment.criterion]),
            "step": ak.number(best),
            "steps": ak.number(len(experiment.sweep) - 1),
            **{name: ak.estimate_column(ak.rate, e) for name, e in experiment.sweep[best].rates.items()},
        },
        behind=_behind(experiment),
    )


def _tallies(results: Sequence[Performance], names: Sequence[str], suffix: str = "") -> dict[str, ak.Column]:
    return {name + suffix: ak.count([r.counts[name] for r in results], shown=False) for name in names}


def _stacked(estimates: Sequence[dict[str, Estimate]], name: str) -> Estimate:
    return Estimate.stack([estimate[name] for estimate in estimates])


def _before_and_after(main: Experiment, note: str) -> ak.Table:
    def column(estimates: dict[str, Estimate]) -> Estimate:
        return Estimate.stack([estimates[name] for name in MEASURES])

    before, after = [main.before] * len(MEASURES), [main.after] * len(MEASURES)
    return ak.Table(
        "handover_change",
        "The held-out [cases], before and after",
        {
            "measure": ak.label(["Caught (TPR)", "False alarms (FPR)", "F1"], "Measure"),
            "before": ak.estimate_column(ak.rate, column(main.before.rates), "As decided"),
            "after": ak.estimate_column(ak.rate, column(main.after.rates), "After the handover"),
            "change": ak.estimate_column(ak.points, column(main.change), "Change"),
            "handed_over": ak.count([main.handed] * len(MEASURES), shown=False),
            **_tallies(before, ("positives", "negatives", "tp", "fp")),
            **_tallies(after, ("tp", "fp"), "_after"),
        },
        detail=True,
        caption=(
            "TPR is the share of [events] that were flagged, and FPR the share of the other [cases] that "
            "were. F1 rises with the first and falls with the second. The change is measured on the same "
            "[cases], so its 95% interval is narrower than those beside it suggest." + note
        ),
        shown=main.handed > 0,
        exported=False,
        behind=main.changed,
    )


def _experiments(experiments: Sequence[Experiment], note: str) -> ak.Table:
    before, after = [e.before for e in experiments], [e.after for e in experiments]
    columns = {
        "criterion": ak.label([e.criterion for e in experiments], "Criterion"),
        "min_cases": ak.number([e.min_cases for e in experiments], "Minimum caseload"),
        "makers": ak.count([e.makers for e in experiments], "[Makers]"),
        "handed_over": ak.count([e.handed for e in experiments], "Handed over"),
        **_tallies(before, ("n", "positives", "negatives", "unknown")),
        **_tallies(before, ("tp", "fp"), "_before"),
        **_tallies(after, ("tp", "fp"), "_after"),
    }
    for name in MEASURES:
        for suffix, kind, estimates in (
            ("before", ak.rate, [result.rates for result in before]),
            ("after", ak.rate, [result.rates for result in after]),
            ("change", ak.points, [e.change for e in experiments]),
        ):
            estimate, key = _stacked(estimates, name), f"{name}_{suffix}"
            heading = f"{name.upper()} {suffix}"
            columns[key] = ak.estimate_column(kind, estimate, heading, shown=suffix == "change")
            columns |= ak.bound_columns(key, kind, estimate) if note else {}
    held_out = ak.Behind.stack([e.held_out for e in experiments])
    for name, column in columns.items():
        if name in ("makers", "handed_over", "n") or "_before" in name:
            column.behind = held_out
    columns["min_cases"] = replace(columns["min_cases"], basis=(), behind=experiments[0].held_out)
    return ak.Table(
        "handover",
        "The experiment repeated",
        columns,
        caption=(
            "Each row repeats the experiment. One with a higher minimum keeps only the [makers] with at "
            "least that many [cases], who are easier to judge. A finding that holds in every row does not "
            "hang on one choice." + note
        ),
        shown=len(experiments) > 1,
        behind=ak.Behind.stack([e.changed for e in experiments]),
    )


def _sweeps(experiments: Sequence[Experiment]) -> ak.Table:
    rows = [
        (e, step, step == best) for e in experiments for best in [e.best_step] for step in range(len(e.sweep))
    ]
    results = [e.sweep[step] for e, step, _ in rows]
    return ak.Table(
        "handover_sweep",
        "The sweep, from the threshold that flags most (step 0) to the one that flags fewest",
        {
            "criterion": ak.label([e.criterion for e, _, _ in rows], "Criterion"),
            "min_cases": ak.number([e.min_cases for e, _, _ in rows], "Minimum caseload"),
            "step": ak.number([step for _, step, _ in rows], "Step"),
            "handed_over": ak.count([e.handed for e, _, _ in rows], shown=False),
            **_tallies(results, ("positives", "negatives", "tp", "fp")),
            **{
                name: ak.estimate_column(ak.rate, _stacked([r.rates for r in results], name), _HEADINGS[name])
                for name in MEASURES
            },
            "best_f1": ak.yes_no([best for _, _, best in rows], "Best F1"),
        },
        shown=False,
        behind=ak.Behind.stack([e.changed for e, _, _ in rows]),
    )


def _figure(experiments: Sequence[Experiment], by_cell: ak.Evidence | None) -> ak.Figure:
    def place(results: Sequence[Performance]) -> tuple[list[float], list[float]]:
        x, y = ([result.rates[name].value[0] for result in results] for name in ("fpr", "tpr"))
        return x, y

    def mark(result: Performance, name: str, tone: ak.Tone) -> list[ak.Layer]:
        x, y = place([result])
        tpr, fpr = result.rates["tpr"], result.rates["fpr"]
        across = ak.Layer("line", [fpr.lower, fpr.upper], y * 2, tone="muted")
        return [across, ak.estimate_layer(x, tpr, name, tone)]

    main, others = experiments[0], experiments[1:]
    layers = mark(main.before, "As decided", "human")
    several = f": {main.criterion}" if others else ""
    layers += mark(main.after, "After the handover" + several, "machine")
    tones: tuple[ak.Tone, ...] = ("fourth", "ink", "muted")
    rest = [e for e in others if not e.sweep]
    layers += [
        ak.Layer("points", *place([e.after]), label=e.criterion, tone=tone)
        for e, tone in zip(rest, tones, strict=False)
    ]
    caption = (
        "Each point pools all held-out [cases]. Higher catches more [events], and further left raises fewer "
        "false alarms. Whiskers are 95% intervals."
    )
    if swept := next((e for e in experiments if e.sweep), None):
        x, y = place(swept.sweep)
        layers.insert(0, ak.Layer("line", x, y, f"Thresholds that {swept.criterion} allows", "ink"))
        caption += " The short line shows the choice between catching more and alarming less."
        if swept.best_step is not None:
            layers.append(ak.Layer("points", [x[swept.best_step]], [y[swept.best_step]], "Best F1", "accent"))
    x_axis, y_axis = (
        ak.Axis(_HEADINGS[name], "rate", total=int(main.before.counts[total][0]))
        for name, total in (("fpr", "negatives"), ("tpr", "positives"))
    )
    panels = [ak.Panel(x_axis, y_axis, layers)]
    if by_cell is not None and by_cell.counts.positives.any() and by_cell.counts.negatives.any():
        curve = ak.Layer("line", *by_cell.curve.sketch(), "The machine's curve", "muted")
        panels = [
            ak.Panel(x_axis, y_axis, [curve, *layers], "As in the paper"),
            ak.Panel(x_axis, y_axis, layers, "Enlarged"),
        ]
        caption += (
            " Compare the points with each other and not with the curve: a pooled point lies below it even "
            "when every [maker] is on it."
        )
    cells = [
        n
        for e in experiments
        for c in (e.before.counts, e.after.counts)
        for n in (c["tp"], c["fp"], c["positives"] - c["tp"], c["negatives"] - c["fp"])
    ]
    behind = ak.Behind.stack([e.changed for e in experiments]).support(np.min(cells))
    return ak.Figure("handover", "Before and after the handover", caption, panels, behind=behind)
