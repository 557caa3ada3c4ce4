"""What the report says of the indicators."""

from dataclasses import replace

import numpy as np

import auditkit as ak

from . import tables
from .combined import local_statuses, pooled_records, saved_sums
from .indicators import quartiles
from .options import Standards
from .tables import HEADINGS, Assessor, StandardsAudit, in_sentence, worded

TITLE = "Indicators and standards"
_MET, _FAR = "Were the standards met?", "Do anyone's indicators stand out?"
_TRUST = "What was taken on trust?"
_MOST_NAMED, _MOST_DRAWN = 3, 300
_MARKS: list[tuple[str, ak.Tone]] = [
    ("[Maker]", "muted"),
    ("Outside the standard, or far from colleagues", "machine"),
]
_ASSUMPTIONS = [
    "An indicator is not adjusted for the kind of [cases] that a [maker] had. Someone with harder or rarer"
    " [cases] can be outside a standard, or far from colleagues, with no less skill."
]
_RESTS_ON = (
    "each standard suiting each [maker]'s [cases], for no rate is adjusted. If not, someone with harder"
    " [cases] can be outside a standard with no less skill"
)
_TERMS = {
    "Sensitivity": "The share of [events] that were flagged.",
    "Specificity": "The share of [cases] without the [event] that were not flagged.",
    "PPV": "Positive predictive value: the share of flagged [cases] that had the [event].",
    "NPV": "Negative predictive value: the share of unflagged [cases] that did not have the [event].",
    "Detection rate": "The share of all [cases] that were flagged and had the [event].",
    "Far from colleagues": "Clearly beyond the middle half of the other [makers], by twice in odds; or"
    " flagging none or all, where chance cannot explain that.",
}


def standards_sections(context: ak.Context, options: Standards) -> list[ak.Section]:
    settings, cases, standards = context.settings, context.cases, options.declared
    if not context.outcome and (needy := sorted(standards.keys() - {"flag_rate"})):
        raise ak.InputError(f"standards.{needy[0]} needs to know what happened. Name that with --outcome.")
    assert cases.maker is not None
    assess = Assessor(cases, context.seen if context.outcome else None, standards)
    makers = assess(assess.codes(cases.maker), len(cases.maker), fewest=settings.min_cases)
    records = StandardsAudit(cases, standards, replace(makers, are_makers=True), assess())
    public = settings.edition == "public"
    leads = not (settings.audits_makers or settings.treatment or settings.recommendation)
    listed = [tables.overall_table(records, public=public)]
    listed += [tables.group_table(records, assess, name, groups) for name, groups in cases.groups.items()]
    if len(roster := tables.roster(records, everyone=leads)):
        listed.append(roster)
    listed.append(tables.indicators_table(records))
    if cases.period is not None:
        listed += tables.period_tables(records, assess, cases.period, settings.min_cases)
    listed += [] if public or settings.treatment else saved_sums(records)
    section = _section(records, listed, leads, public)
    section.figures = [figure for figure in [_figure(records)] if figure.panels]
    section.part = "more" if settings.treatment else section.part
    if settings.audits_makers or settings.treatment or context.outcome != next(iter(cases.outcomes), None):
        return [section]
    return [
        section,
        ak.Section(_TRUST, part="data", findings=[_trusted(context)], repeat_answers=False, outcome=""),
    ]


def combined_standards(pool: ak.Pool, options: Standards) -> list[ak.Section]:
    """Every maker against the common standards, and against the makers of all institutions."""
    records, own = pooled_records(pool, options.declared)
    leads, public = not (pool.settings.audits_makers or pool.settings.recommendation), pool.public
    roster = tables.roster(records, everyone=leads)
    if records.standards:
        roster.columns["local_status"] = local_statuses(pool, roster)
        for name in roster.columns.keys() & {"flag_rate", "ppv"} if pool.outcome else ():
            roster.columns[name].shown = False
    overall, each = tables.overall_table(records, public=public), tables.indicators_table(records)
    sections = [_section(records, [overall, *filter(len, [roster]), each], leads, public)]
    if pool.outcome and records.all_known:
        caught = own["counts.tp"], own["counts.positives"]
        sections.append(
            ak.side_by_side(pool, "sensitivity", "sensitivity", own, *caught, of="[events]", leads=leads)
        )
    return sections


def _section(records: StandardsAudit, listed: list[ak.Table], leads: bool, public: bool) -> ak.Section:
    findings = [_pooled(records, leads)] if records.everyone.has_outcomes else []
    findings += _against_standards(records, leads) if records.standards else []
    findings += _remarks(records, leads, public)
    section = ak.Section(TITLE, part="standards", findings=findings, tables=listed, assumptions=_ASSUMPTIONS)
    return replace(section, terms=_TERMS, annex=not (leads or records.standards))


def _pooled(records: StandardsAudit, leads: bool) -> ak.Finding:
    counts, shares = records.everyone.found.counts, records.everyone.found.shares
    values = {name: ak.count(counts[name]) for name in ("n", "flags", "tp", "positives", "unknown")}
    values |= {
        name: ak.estimate_column(ak.rate, shares[name].estimate)
        for name in ("flag_rate", "sensitivity", "ppv")
    }
    text = "Together they flagged {flags} of {n:[case]|[cases]}, or {flag_rate}."
    if counts["unknown"][0]:
        text += (
            " The outcome of {unknown:[case]|[cases]} is hidden or unknown, so other indicators are ranges."
        )
    elif counts["positives"][0] and counts["flags"][0]:
        text += (
            " They caught {tp} of {positives:[event]|[events]}: a sensitivity of {sensitivity} and a PPV"
            " of {ppv}."
        )
    question = "How did the [makers] do?" if leads else ""
    return ak.Finding.using(text, values, question=question, support=len(records.cases))


def _against_standards(records: StandardsAudit, leads: bool) -> list[ak.Finding]:
    makers, support = records.makers, len(records.cases)
    outside, met, unclear = makers.outside, makers.met, ~makers.outside & ~makers.met
    values = {"makers": len(met), "outside": outside.sum(), "met": met.sum(), "unclear": unclear.sum()}
    findings = [
        ak.Finding(
            "Of {makers:[maker]|[makers]}, {outside} {outside:?is|are} outside a standard, beyond chance"
            " and allowing for the number of tests, and {met} clearly met every standard. For {unclear},"
            " the records cannot tell.",
            {name: ak.count(value, basis=()) for name, value in values.items()},
            question=_MET,
            rests_on=_RESTS_ON,
            support=support,
        )
    ]
    together = {"met": "meets it", "outside": "is outside it", "unclear": "may or may not meet it"}
    for name, standing in makers.standings.items():
        text = (
            f"The standard for {in_sentence(name)} is {{standard}}, and"
            f" {{outside:[maker] is|[makers] are}} outside"
            f" it. Over all [cases], {{pooled}} {together[str(records.everyone.status_of(name)[0])]}."
        )
        slots = {
            "standard": ak.label(worded(records.standards[name])),
            "outside": ak.count(standing.outside.sum(), basis=()),
            "pooled": ak.estimate_column(ak.rate, records.everyone.found.shares[name].estimate, basis=()),
        }
        findings.append(ak.Finding(text, slots, question=_MET if leads else "", support=support))
    return findings


def _remarks(records: StandardsAudit, leads: bool, public: bool) -> list[ak.Finding]:
    """Beside verdicts or a trial, only a flag rate that is far out reaches the first page."""
    makers, flags = records.makers, records.makers.found.shares["flag_rate"]
    low, high = makers.far["flag_rate"]
    far, rate = np.flatnonzero(low | high), flags.low[0]
    text = "{far:[maker]|[makers]} flagged far more or far less often than colleagues"
    values = {"far": ak.count(len(far), basis=())}
    if len(far) and not public:
        # The two ends first, and among equal rates the largest caseload.
        order = records.maker.precedence
        ends = [
            np.flatnonzero(side)[np.lexsort((order[side], -flags.trials[side], sign * rate[side]))]
            for side, sign in ((low, 1), (high, -1))
        ]
        named = [*ends[0][:1], *ends[1][:1], *ends[0][1:], *ends[1][1:]][:_MOST_NAMED]
        values["median"] = ak.rate(quartiles(flags)[1])
        for place, maker in enumerate(named):
            values |= {
                f"maker{place}": ak.maker_id(records.maker.names[maker]),
                f"flags{place}": ak.count(flags.hits[maker]),
                f"n{place}": ak.count(flags.trials[maker]),
                f"rate{place}": ak.rate(rate[maker]),
            }
        each = (f"{{maker{i}}} flagged {{flags{i}}} of {{n{i}}} ({{rate{i}}})" for i in range(len(named)))
        text += (
            f", whose median is {{median}}{'. Among them,' if len(far) > len(named) else ':'}"
            f" {'; '.join(each)}"
        )
    text += "." + " That calls for a look at their [cases], which may differ." * bool(len(far) and not public)
    if not len(far) and not public:
        text = "No [maker]'s flag rate was shown to be far from colleagues'."
    pressing = len(far) > (ak.SMALL_COUNT if public else 0)
    support = len(records.cases)
    findings = [ak.Finding(text, values, question=_FAR if leads or pressing else "", support=support)]
    for name, (below, _) in makers.far.items():
        if name != "flag_rate" and (public or below.any()):
            text = f"{{far:[maker] has|[makers] have}} a {name} far below colleagues'."
            values = {"far": ak.count(below.sum(), basis=())}
            findings.append(ak.Finding(text, values, question=_FAR * (leads or not public), support=support))
    return findings


def _trusted(context: ak.Context) -> ak.Finding:
    settings, cases, values = context.settings, context.cases, {}
    text = "That the outcomes are right, and were found as surely whatever the decision"
    if cases.date is None and cases.period is None:
        text += "; that no outcome is still to come (no dates were named)"
    if cases.unit is None and cases.named_unit is None:
        text += "; that each row is a separate [case]"
    text += (
        f". The auditor asserts that a decision {'can' if settings.outcome_affected else 'cannot'} change"
        " the outcome"
    )
    if settings.missing_outcomes == "drop":
        text += ", and that outcomes are missing at random"
    if settings.assume:
        text += ", and set aside the checks for {assumed}"
        values["assumed"] = ak.label(", ".join(settings.assume).replace("-", " "))
    text += ". If any of this is untrue, whatever is said here of errors can be wrong"
    return ak.Finding(f"{text}.", values, question=_TRUST, in_dossiers=True, support=len(cases))


def _figure(records: StandardsAudit) -> ak.Figure:
    """The main report's picture. It draws the largest caseloads, which keeps a national page small."""
    makers, panels = records.makers, []
    n = makers.found.counts["n"]
    drawn = np.zeros(len(n), bool)
    drawn[np.lexsort((records.maker.precedence, -n, ~makers.noted))[:_MOST_DRAWN]] = True
    for name in list(records.standards) or ("flag_rate", "sensitivity"):
        share = makers.found.shares[name]
        estimate, layers = share.estimate, []
        marked = np.any([*makers.far.get(name, ()), makers.status_of(name) == "outside"], axis=0)
        for mask, (legend, tone) in zip((~marked, marked), _MARKS, strict=True):
            if len(rows := np.flatnonzero(mask & drawn & np.isfinite(estimate.value))):
                y, owners = estimate[rows], records.ids[rows]
                layer = ak.estimate_layer(share.trials[rows], y, legend, tone, owners=owners)
                layers.append(layer if mask is marked else replace(layer, lower=None, upper=None))
        if layers:
            if limits := [limit for limit in records.standards.get(name, ()) if limit is not None]:
                layers.append(ak.Layer("rule", y=limits, label="Standard", tone="ink", dashed=True))
            axes = ak.Axis("[Cases] behind the rate"), ak.Axis(HEADINGS[name], "rate")
            panels.append(ak.Panel(*axes, layers))
    caption = (
        "Each point is a [maker]. Rates on few [cases], at the left, scatter more by chance. Marked"
        " points have their 95% interval. A rate that unknown outcomes leave as a range is not drawn."
    )
    if len(n) > _MOST_DRAWN:
        caption += (
            f" Only {_MOST_DRAWN} [makers] are drawn: those with a finding, then the largest caseloads."
        )
    return ak.Figure("indicators", "Each [maker]'s indicators", caption, panels)
