"""What the report says of overrides."""

import re

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate

from . import tables
from .categories import category_section
from .options import OversightOptions
from .overrides import LEVEL, Advised
from .tables import STATUSES, Oversight, fewest

TITLE = "Oversight of the machine's advice"
_WHO, _HELP, _WRONG = (
    "Is the advice followed?",
    "Do overrides help?",
    "Who follows the advice when it is wrong?",
)
_MOST_DRAWN = 300
_TERMS = {
    "Override": "A decision that is stricter or more lenient than the advice that the [maker] saw.",
    "Follows wrong advice too": "Followed wrong advice about as readily as right advice, beyond chance,"
    " though colleagues caught its mistakes.",
    "Wrong advice": "Advice to flag a [case] that did not have the [event], or not to flag one that did.",
}
_ASSUMPTIONS = [
    "The advice was seen before each decision. Agreeing with it is no fault, since a good machine deserves"
    " that, and a [maker] may have had aims or duties that the outcome does not record."
]


def oversight_sections(context: ak.Context, options: OversightOptions) -> list[ak.Section]:
    settings, cases = context.settings, context.cases
    leads = not (settings.audits_makers or settings.treatment)
    part = "trial" if settings.treatment else "oversight"
    outcome: ak.Ints = np.full_like(cases.flag, ak.UNKNOWN, np.int8)
    refusal = []
    try:
        outcome = context.seen if context.outcome else outcome
    except ak.CannotCompute as reason:
        refusal = [ak.Section("Whether overrides help", part=part, reason=str(reason))]
    rows: ak.Rows = slice(None) if cases.treatment is None else np.flatnonzero(cases.treatment)
    advised, public = _advised(context, rows, outcome, options), settings.edition == "public"
    audit = Oversight(cases, rows, advised, options, settings.min_cases, public)
    sections = []
    if context.outcome == next(iter(cases.outcomes), ""):
        sections.append(
            ak.Section(
                "How often the advice is overridden",
                part=part,
                findings=_how_often(audit, leads),
                terms=_TERMS,
                assumptions=_ASSUMPTIONS,
                outcome="",
            )
        )
        sections += [category_section(audit, part, leads)] if cases.protected else []
    listed = [tables.overall_table(audit), ak.sums_table("override_sums", {}, audit.everyone)]
    listed += [tables.group_table(audit, name, groups) for name, groups in cases.groups.items()]
    listed += [] if cases.maker is None else [tables.makers_table(audit)]
    listed += [] if cases.period is None else tables.period_tables(audit, cases.period)
    findings = []
    if audit.judged == "lenient":
        findings = _lenient(audit, leads)
    elif audit.judged == "all":
        findings = _value(audit, leads) + ([] if cases.maker is None else _makers(audit, leads, public))
    title = "Overrides in detail" if audit.judged == "none" else "Overrides and their outcomes"
    return [
        *sections,
        ak.Section(
            title,
            part=part,
            findings=findings,
            figures=[f for f in [_figure(audit)] if f.panels],
            tables=listed,
            annex=bool(settings.treatment),
        ),
        *refusal,
    ]


def _advised(context: ak.Context, rows: ak.Rows, outcome: ak.Ints, options: OversightOptions) -> Advised:
    """Advice with the decision's number of levels is on its scale. Any other is compared with the flag."""
    cases = context.cases
    advice, decision, top = cases.recommendation, cases.decision, len(cases.decision_levels) - 1
    assert advice is not None
    if not len(advice[rows]):
        raise ak.CannotCompute("The recommendation was shown for no [case].")
    if options.flag_from is not None and options.flag_from > advice.max():
        raise ak.InputError(f"oversight.flag_from is beyond the recommendation's last level, {advice.max()}.")
    if options.flag_from is None and advice.max() == top > 1 and cases.flag.any():
        first_flag = int(decision[cases.flag].min())
    elif options.flag_from or advice.max() <= 1:
        advice = (advice >= (options.flag_from or 1)).astype(np.int8)
        decision, top, first_flag = cases.flag.astype(np.int8), 1, 1
    else:
        beside_others = context.settings.treatment or context.settings.audits_makers
        raise (ak.CannotCompute if beside_others else ak.InputError)(
            f"The recommendation has {advice.max() + 1} levels and the decision {top + 1}. Say which"
            " level is the first to advise a flag, counting from 0, with --set oversight.flag_from=N."
        )
    maker, within = (
        np.zeros_like(cases.flag, np.int32) if own is None else own.codes
        for own in (cases.maker, cases.within)
    )
    score = context.evidence.score if context.settings.audits_makers else cases.scores.get(context.outcome)
    return Advised(
        decision[rows],
        advice[rows],
        top,
        first_flag,
        outcome[rows],
        maker[rows],
        within[rows],
        None if cases.clusters is None else cases.clusters[rows],
        None if score is None else score[rows],
    )


def _say(audit: Oversight, text: str, question: str, rests_on: str = "", **more: ak.Column) -> ak.Finding:
    """A sentence whose slots are everyone's counts and rates."""
    found, behind, values = audit.everyone, audit.behind(), dict(more)
    for name in re.findall(r"\{(\w+)", text):
        if name in found.counts:
            values[name] = ak.count(found.counts[name])
        elif name in found.shares:
            own = behind.support(fewest(found, name))
            values[name] = ak.estimate_column(ak.rate, found.shares[name].estimate, basis=(), behind=own)
    return ak.Finding(text, values, question=question, rests_on=rests_on, behind=behind)


def _how_often(audit: Oversight, leads: bool) -> list[ak.Finding]:
    text = "Where it was shown, the advice" if audit.cases.treatment is not None else "The advice"
    text += (
        " was overridden in {overrides} of {n:[case]|[cases]}, or {override_rate}: {stricter} stricter and"
        " {more_lenient} more lenient."
    )
    text += " It is taken to have been seen in every [case]." * (audit.cases.treatment is None)
    findings = [_say(audit, text, _WHO)]
    if audit.advised.top == 1 and len(audit.cases.decision_levels) > 2:
        text = "The advice is yes or no, so it is compared with whether the decision was a flag."
        findings.append(_say(audit, text, ""))
    if audit.cases.maker is None or audit.public:
        return findings
    if (busy := audit.makers.counts["n"] >= 20).sum() >= 4:
        rate = audit.makers.shares["override_rate"].low[0][busy]
        low, high = map(ak.rate, np.quantile(rate, [0.25, 0.75]))
        values = {
            "busy": ak.count(busy.sum()),
            "low": low,
            "high": high,
            "never": ak.count((rate == 0).sum()),
        }
        text = (
            "Of the {busy} [makers] with 20 [cases] or more, the middle half overrode from {low} to"
            " {high}, and {never} never did."
        )
        # Undeclared, so never public: a quartile is one maker's figure.
        findings.append(ak.Finding(text, values, question=_WHO * leads))
    return findings


def _lenient(audit: Oversight, leads: bool) -> list[ak.Finding]:
    text = "A flag hides the outcome, so only lenient overrides can be judged."
    if not audit.everyone.shares["lenient_event_rate"].trials[0]:
        return [_say(audit, f"{text} None has a known outcome.", _HELP * leads)]
    text += (
        " They avoided {false_alarms_dropped:needless flag|needless flags} and let"
        " {events_dropped:[event]|[events]} through: an [event] rate of {lenient_event_rate}"
    )
    if audit.everyone.shares["passed_event_rate"].trials[0]:
        text += ", against {passed_event_rate} where the advice too was not to flag"
    return [_say(audit, f"{text}.", _HELP * leads)]


def _value(audit: Oversight, leads: bool) -> list[ak.Finding]:
    right, gap = audit.everyone.shares["right_override_rate"], audit.pooled.estimate
    if not right.trials[0]:
        return [_say(audit, "No override of a flag, or of its absence, has a known outcome.", _HELP * leads)]
    fewer, more = (2 * p[0] <= LEVEL for p in (right.pvalue_above(0.5), right.pvalue_below(0.5)))
    text = f"Overrides {'lowered' if fewer else 'raised' if more else 'did not clearly change'}"
    text += " the number of errors: {errors}, against {advice_errors} from always following the advice"
    text += " (where outcomes are known)" * bool(audit.everyone.counts["unknown"][0])
    counted = (
        "a missed [event] and a false alarm counting the same. If not, weigh the counts above by their costs"
    )
    trade = (
        "Stricter overrides caught {events_added:[event]|[events]} for"
        " {false_alarms_added:false alarm|false alarms}. Lenient ones avoided"
        " {false_alarms_dropped:false alarm|false alarms} and missed {events_dropped:[event]|[events]}. Of"
        " all these overrides, {right_override_rate} were right."
    )
    findings = [_say(audit, f"{text}.", _HELP * leads, counted), _say(audit, trade, _HELP * leads)]
    if np.isfinite(gap.lower[0]):
        how = "better" if gap.lower[0] > 0 else "worse" if gap.upper[0] < 0 else "not clearly better"
        text = (
            f"The choice of which [cases] to override was {how} than a random one. Wrong advice was followed"
            " in {wrong_followed_rate} of [cases], and right advice in {right_followed_rate}. Like for like,"
            " the override rate on wrong advice less that on right advice is {gap} points."
        )
        behind = audit.behind().support(audit.pooled.least.fewest)
        findings.append(
            _say(audit, text, _HELP * leads, gap=ak.estimate_column(ak.points, gap, behind=behind))
        )
    return findings


def _makers(audit: Oversight, leads: bool, public: bool) -> list[ak.Finding]:
    claims = audit.claims
    counts = {
        "makers": (audit.makers.counts["n"] > 0).sum(),
        "follow": claims.follows_wrong.sum(),
        "discern": claims.discerning.sum(),
    }
    text = "Of {makers:[maker]|[makers]} who saw the advice, {discern} clearly overrode it better than chance"
    if np.isfinite(claims.q_follows_wrong).any():
        text += (
            ", and {follow} followed it about as readily when it was wrong as when it was right, though"
            " colleagues caught its mistakes. For the rest, the records cannot tell."
        )
    else:
        text += (
            ". Nobody is singled out for following its mistakes, since it is not clear that they could"
            " be seen."
        )
    pressing = counts["follow"] > (ak.SMALL_COUNT if public else 0)
    values = {name: ak.count(value, basis=()) for name, value in counts.items()}
    return [ak.Finding(text, values, question=_WRONG * bool(leads or pressing), behind=audit.behind())]


def _figure(audit: Oversight) -> ak.Figure:
    if audit.cases.maker is None:
        names = ("stricter_rate", "more_lenient_rate")
        rate = Estimate.stack([audit.everyone.shares[name].estimate for name in names])
        behind = ak.Behind.stack([audit.behind().support(fewest(audit.everyone, name)) for name in names])
        bars = ak.estimate_layer(rate, [0, 1], tone="human", behind=behind)
        panel = ak.Panel(
            ak.Axis("Overridden", "rate", limits=(0, 1)),
            ak.Axis("", categories=("Stricter", "More lenient")),
            [bars],
        )
        caption = "Each direction's share of the [cases] in which it was possible, with its 95% interval."
        return ak.Figure("overrides", "Overrides in each direction", caption, [panel], behind=audit.behind())
    judged, n = audit.judged == "all", audit.makers.counts["n"]
    marked = audit.claims.follows_wrong if judged else np.zeros(len(n), bool)
    drawn = np.zeros(len(n), bool)
    assert audit.cases.maker is not None
    drawn[np.lexsort((audit.cases.maker.precedence, -n, ~marked))[:_MOST_DRAWN]] = True
    x, y = (audit.makers.shares[name].estimate.value for name in ("stricter_rate", "more_lenient_rate"))
    kinds: list[tuple[ak.Bools, str, ak.Tone]] = [
        (~marked, "[Maker]", "muted"),
        (marked, STATUSES[0].label, "machine"),
    ]
    layers = [
        ak.Layer("points", x[rows], y[rows], legend, tone, owners=audit.ids.values[rows])
        for mask, legend, tone in kinds
        if len(rows := np.flatnonzero(mask & drawn & np.isfinite(x + y)))
    ]
    caption = (
        "Each point is a [maker], placed by how often they overrode in each direction where they could."
        " One at the origin always followed the advice. Rates on few [cases] scatter by chance."
    )
    if np.count_nonzero(n) > _MOST_DRAWN:
        caption += f" The {_MOST_DRAWN} largest caseloads are drawn, findings first."
    panel = ak.Panel(ak.Axis("Made stricter", "rate"), ak.Axis("Made more lenient", "rate"), layers)
    return ak.Figure("overrides", "Who overrides, and which way", caption, [panel] if layers else [])
