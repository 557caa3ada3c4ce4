"""The funnel's tables."""

import numpy as np
from scipy.special import expit, ndtri

import auditkit as ak
from auditkit.stats import ALARM, ALERT, GroupMembership, ProportionSums, group_sum, wilson_interval

from .binomials import sum_by
from .comparison import PeerComparison
from .funnel import ALARMS, ALERTS, Funnel

_RATIO = "The ratio is flags over expected flags, and its 95% interval allows for chance alone."


def statuses(makers: int) -> tuple[ak.Status, ...]:
    """Among thousands of makers the usual ones are muted, which leaves their dossiers until asked for."""
    return (
        ak.Status("alarm_high", "Alarm: flags more", "machine"),
        ak.Status("alarm_low", "Alarm: flags less", "human"),
        ak.Status("alert_high", "Alert: flags more"),
        ak.Status("alert_low", "Alert: flags less"),
        ak.Status("usual", "Usual", "ink" if makers <= 1000 else "muted"),
        ak.Status("insufficient", "Not compared", "muted"),
    )


def _behind_spread(funnel: Funnel) -> ak.Behind:
    """A spread is a figure of makers, each counted by how well their effect is known.

    Where one or two of them make up most of it, it would give back their flag rates.
    """
    weight = 1 / (funnel.spread.sd**2 + funnel.records.variance)
    squares = weight * (funnel.records.effect - funnel.spread.centre) ** 2
    return ak.Behind.weights(weight) & ak.Behind.counts(
        funnel.n.sum() * np.nan_to_num(ak.ratio(squares, squares.sum()))
    )


def dispersion_table(funnel: Funnel) -> ak.Table:
    """The spread of the makers, as one row."""
    reach = ndtri(0.9) * funnel.spread.ends
    lenient, strict = funnel.rate_at(np.array([-reach, reach]))
    odds, sd = funnel.spread.median_odds_ratio, funnel.spread.ends
    columns = {
        "makers": ak.count(len(funnel.n), "[Makers]"),
        "median_odds_ratio": ak.number(odds[0], "Median odds ratio", lower=odds[1], upper=odds[2]),
        "lenient_rate": ak.rate(
            lenient[0], "A lenient [maker] flags", lower=lenient[2], upper=lenient[1], basis=()
        ),
        "strict_rate": ak.rate(
            strict[0], "A strict [maker] flags", lower=strict[1], upper=strict[2], basis=()
        ),
        "sd": ak.number(sd[0], lower=sd[1], upper=sd[2], shown=False),
    }
    if classic := funnel.overdispersion:
        columns |= {"phi": ak.number(classic.phi, "φ"), "tau2": ak.number(classic.tau2, "τ²")}
    caption = (
        "One [maker] in ten is more lenient than the lenient one, and one in ten stricter than the strict."
    )
    return ak.Table(
        "dispersion", "The spread, net of chance", columns, caption=caption, behind=_behind_spread(funnel)
    )


def _ratio_column(flags: ak.Floats, n: ak.Floats, expected: ak.Floats, design_effect: ak.Floats) -> ak.Column:
    ends = wilson_interval(flags / design_effect, n / design_effect)
    lower, upper = (ak.ratio(end * n, expected) for end in ends)
    return ak.number(ak.ratio(flags, expected), "Ratio", lower=lower, upper=upper, basis=("n", "flags"))


def peers_table(funnel: Funnel, makers: ak.Labels, brief: bool) -> ak.Table:
    """A row a maker. Beside verdicts it is one sentence of a dossier, and otherwise the audit's roster."""
    records = funnel.records
    columns = {
        "maker": ak.maker_id(makers.names[funnel.maker], "[Maker]"),
        "status": ak.verdict(funnel.status, "Status", statuses=statuses(len(funnel.n))),
        "n": ak.count(funnel.n, "[Cases]"),
        "flags": ak.count(funnel.flags, "Flagged"),
        "flag_rate": ak.rate(funnel.flags / funnel.n, "Rate"),
        "expected": ak.count(funnel.expected, "Expected"),
        "ratio": _ratio_column(funnel.flags, funnel.n, funnel.expected, records.design_effect),
        "p": ak.p_value(funnel.p, "p"),
        "q": ak.p_value(funnel.q, "q"),
    }
    if classic := funnel.overdispersion:
        for name, level in (("95", ALERT), ("998", ALARM)):
            lower, upper = classic.rate_limits(records.trials, level)
            columns |= {
                f"lower_{name}": ak.rate(lower, shown=False),
                f"upper_{name}": ak.rate(upper, shown=False),
            }
    said = (
        "On {n:[case]|[cases]}, this [maker] flagged {flags}. At their colleagues' rates, they would have "
        "flagged about {expected}."
    )
    if brief:
        del columns["flag_rate"]
        said += (
            " Allowing for how widely colleagues differ, their status is “{status}”. Being unusual is not"
            " being wrong."
        )
        return ak.Table("peers", "Among colleagues", columns, scope="maker", sentences=(said,), shown=False)
    columns["log_odds_ratio"] = ak.number(records.effect - funnel.spread.centre, shown=False)
    columns["log_odds_ratio_se"] = ak.number(np.sqrt(records.variance), shown=False)
    caption = (
        f"{_RATIO} The status, p and q also allow for the ordinary differences between [makers], so a ratio "
        "far from 1 can still be usual."
    )
    return ak.Table(
        "peers", "Every [maker]", columns, caption=caption, scope="maker", role="roster", sentences=(said,)
    )


def alarms_table(peers: ak.Table, funnel: Funnel) -> ak.Table:
    """Where there is no roster of statuses, the few who raise an alarm."""
    rows = np.flatnonzero(funnel.having(*ALARMS))
    columns = peers.take(rows[np.argsort(funnel.p[rows], kind="stable")]).columns
    return ak.Table("peer_alarms", "Alarms", columns, caption=_RATIO)


def tally_table(funnel: Funnel) -> ak.Table:
    kinds = {"alarm": ALARMS, "alert": ALERTS, "usual": ("usual",), "insufficient": ("insufficient",)}
    shown = (ak.Status("alarm", "Alarm", "machine"), ak.Status("alert", "Alert"), *statuses(0)[-2:])
    columns = {
        "status": ak.verdict(list(kinds), "Status", statuses=shown),
        "makers": ak.count([funnel.having(*names).sum() for names in kinds.values()], "[Makers]"),
    }
    return ak.Table("peer_statuses", "[Makers] by status", columns, role="tally", shown=False)


def group_tables(comparison: PeerComparison, funnel: Funnel, brief: bool) -> list[ak.Table]:
    """Flags against expected flags in each group. No test is made: a group is not one maker."""
    cases, maker, tables = comparison.context.cases, comparison.maker, []
    caseload, alarm = np.zeros(len(maker), np.intp), np.zeros(len(maker), bool)
    caseload[funnel.maker], alarm[funnel.maker] = funnel.n, funnel.having(*ALARMS)
    for name, group in cases.groups.items():
        members, size = GroupMembership.of(maker.codes, caseload, group.codes), len(group)
        # A cluster may span the group's makers, so their own design effects are not enough.
        flagged = ProportionSums.of(cases.flag, group.codes, size, cases.clusters)
        n, flags, inflation = flagged.trials, flagged.hits, flagged.design_effect
        expected = sum_by(expit(comparison.case_mix.log_odds), group.codes, size)
        columns = {
            "grouping": ak.label([name] * size, "Grouping"),
            "group": ak.group_id(group.names, "Group"),
            "makers": ak.count(group_sum(members.group, groups=size), "[Makers]"),
            "n": ak.count(n, "[Cases]"),
            "flags": ak.count(flags, "Flagged"),
            "expected": ak.count(np.rint(expected), "Expected"),
            "ratio": _ratio_column(flags, n, expected, inflation),
            "alarms": ak.count(group_sum(members.group, alarm[members.maker], size), "Alarms"),
        }
        behind, title = ak.Behind(cases, by=group), "Flags by group"
        table = ak.Table(
            "peer_groups", title, columns, caption=_RATIO, scope="group", overview=not brief, behind=behind
        )
        tables.append(table.take(np.flatnonzero(n)))
    return tables
