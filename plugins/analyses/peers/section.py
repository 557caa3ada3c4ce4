"""What the report says of the funnel."""

import numpy as np

import auditkit as ak

from .comparison import PeerComparison
from .figures import funnel_figures
from .funnel import ALARMS, ALERTS, Funnel
from .tables import alarms_table, dispersion_table, group_tables, peers_table, tally_table

TITLE = "[Makers] against their colleagues"
SPREAD, UNUSUAL = "How much does it matter who decides?", "Who is unusual?"
FEWEST_FOR_ALARM = 20
"""Among fewer, a maker six standard deviations out widens the spread so much that they are often missed."""
_RESTS_ON = (
    "[makers] having had like [cases], but for what is allowed for. If not, the spread, and any alarm, may "
    "come from the [cases] and not from the [makers]"
)
TERMS = {
    "Median odds ratio": "Give one [case] to two [makers] picked at random. In half of such pairs, the "
    "stricter one's odds of flagging it are more than this many times the other's. At 1 it does not matter "
    "who decides.",
    "Expected flags": "How many of a [maker]'s [cases] would be flagged at the rates of all [makers] on like "
    "[cases].",
    "Alert": "A flag rate that 1 ordinary [maker] in 20 would reach. It is no finding on its own.",
    "Alarm": "A flag rate that 1 ordinary [maker] in 500 would reach, and that stands after allowing for the "
    "number of [makers]. It is grounds for a review.",
}


def peers_section(comparison: PeerComparison, funnel: Funnel, brief: bool) -> ak.Section:
    """`brief` is for an audit whose first page and dossiers belong to verdicts or to a trial."""
    dispersion = dispersion_table(funnel)
    findings = [_spread(funnel, dispersion), *_case_mix(comparison), *_unusual(funnel)]
    settings = comparison.context.settings
    # With an outcome, `standards` names the extreme rates.
    if (len(funnel.n) < FEWEST_FOR_ALARM or not settings.outcome) and settings.edition == "internal":
        findings[1:1] = _range(funnel, comparison.maker.names)
    findings[-1].rests_on = _RESTS_ON
    for finding in findings if brief else ():
        finding.question, finding.in_dossiers = "", False
    peers = peers_table(funnel, comparison.maker, brief)
    tables = [dispersion, peers, *group_tables(comparison, funnel, brief)]
    if brief:
        tables.append(alarms_table(peers, funnel))
    elif not (_too_few(funnel) or settings.outcome):
        tables.append(tally_table(funnel))
    assumptions = [
        "The comparison with colleagues allows only for what the named columns say of each [case], and not "
        "for how they combine. A [maker] whose [cases] differ in other ways can look unusual, and so can one "
        "who is right where the others are wrong. The limits take ordinary [makers] to follow a bell curve."
    ]
    figures = funnel_figures(funnel, comparison.maker, not brief)
    return ak.Section(
        TITLE,
        part="peers",
        findings=findings,
        figures=figures,
        tables=tables,
        assumptions=assumptions,
        terms=TERMS,
        repeat_answers=False,
        annex=brief or bool(settings.recommendation),
    )


def _too_few(funnel: Funnel) -> bool:
    return len(funnel.n) < FEWEST_FOR_ALARM and not funnel.having(*ALARMS).any()


def _spread(funnel: Funnel, dispersion: ak.Table) -> ak.Finding:
    text = (
        "Of the same [cases], a lenient [maker] would flag {lenient_rate} and a strict one {strict_rate}. "
        "The median odds ratio is {median_odds_ratio}: the odds of a flag typically differ by that factor "
        "between two [makers], net of chance."
    )
    if funnel.spread.lower == 0:
        text = "The [makers] differ no more than chance could explain. " + text
    return ak.Finding.using(
        text, dispersion.columns, question=SPREAD, in_dossiers=True, behind=dispersion.behind
    )


def _range(funnel: Funnel, ids: ak.Texts) -> list[ak.Finding]:
    """The two ends, who may raise no alarm. A rate on few cases is left out."""
    compared = np.flatnonzero(
        ~funnel.having("insufficient") & (funnel.n >= min(30, float(np.median(funnel.n))))
    )
    if len(compared) < 2 or not np.ptp(rates := (funnel.flags / funnel.n)[compared]):
        return []
    values = {"lowest": ak.rate(rates.min()), "highest": ak.rate(rates.max())}
    text = "Their own flag rates run from {lowest} to {highest}."
    # Where chance could explain the spread, or several share an end, a name would single someone out.
    ends = [compared[rates == end] for end in (rates.min(), rates.max())]
    if funnel.spread.lower > 0 and all(len(end) == 1 for end in ends):
        text = "Their own flag rates run from {lowest} ({low}) to {highest} ({high})."
        values |= {
            name: ak.maker_id(ids[funnel.maker[end]]) for name, end in zip(("low", "high"), ends, strict=True)
        }
    return [ak.Finding(text, values, question=SPREAD)]


def _case_mix(comparison: PeerComparison) -> list[ak.Finding]:
    def listed(names: list[str]) -> str:
        return ", ".join(names) if len(names) <= 4 else f"{', '.join(names[:3])} and {len(names) - 3} more"

    within = list(comparison.context.settings.strata) if comparison.within is not None else []
    if used := within + comparison.used:
        text = "Differences between their [cases] are allowed for only in {used}."
    elif comparison.options.method == "spiegelhalter":
        text = "Spiegelhalter's method was asked for, so nothing allows for harder or easier [cases]."
    else:
        text = "Nothing allows for harder or easier [cases], as no covariates were named."
    values = {"used": ak.label([listed(used)])} if used else {}
    if unused := comparison.unused:
        text += (
            " It leaves out {unused}, which never differed among one [maker]'s [cases]. To compare only "
            "[makers] who are alike in that, the auditor can match within it."
        )
        values["unused"] = ak.label([listed(unused)])
    if between := comparison.mostly_between_makers:
        text += (
            " Most of the variation in {telling} lies between [makers]. If that reflects who decided, and "
            "not only the [cases], it hides their differences."
        )
        values["telling"] = ak.label([listed(between)])
    return [
        ak.Finding(text, values, question=SPREAD, in_dossiers=True, support=len(comparison.context.cases))
    ]


def _unusual(funnel: Funnel) -> list[ak.Finding]:
    skipped = int(funnel.having("insufficient").sum())
    tested = len(funnel.n) - skipped
    values = {
        "makers": ak.count(tested),
        "high": ak.count(funnel.having("alarm_high").sum()),
        "low": ak.count(funnel.having("alarm_low").sum()),
        "alerts": ak.count(funnel.having(*ALERTS).sum()),
        "skipped": ak.count(skipped),
    }
    too_few = _too_few(funnel)
    if not tested:
        text = "No [maker] has enough [cases] to be compared with the others."
    elif too_few:
        text = (
            "With only {makers:[maker]|[makers]}, one could hardly stand out from the rest, however much "
            "they differ. So the lack of an alarm is no reassurance: the spread is the finding."
        )
    else:
        text = (
            "Of {makers:[maker]|[makers]}, {high} {high:?raises|raise} an alarm by flagging more than the "
            "usual spread among colleagues explains, and {low} by flagging less. Another {alerts} "
            "{alerts:?has|have} an alert, as 1 ordinary [maker] in 20 does by chance. Where the spread is "
            "wide, even a rate that is far from colleagues' may raise no alarm."
        )
    if tested and skipped:
        text += " A further {skipped} had too few [cases], or no colleague with like ones."
    if funnel.overdispersion:
        text += " This method raises false alarms more often than its limits suggest."
    support = int(funnel.n.sum())
    caution = "Being unusual is not being wrong: this does not show whose decisions were right."
    return [
        ak.Finding.using(text, values, question=UNUSUAL, in_dossiers=too_few, support=support),
        ak.Finding(caution, question=UNUSUAL, in_dossiers=True, support=support),
    ]
