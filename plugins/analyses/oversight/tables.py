"""Overrides as tables: of everyone, makers, groups and periods."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, cross_codes, group_sum

from .options import OversightOptions
from .overrides import Advised, Claims, Discernment, Overrides, count_overrides, judge_makers

STATUSES = (
    ak.Status("follows_wrong", "Follows wrong advice too", "machine"),
    ak.Status("discerning", "Overrides better than chance"),
    ak.Status("unclear", "Overrides: unclear", "muted"),
    ak.Status("not_judged", "Overrides not judged", "muted"),
)
FEWEST_IN_PERIOD = 30
COUNTS = {"n": "[Cases]", "stricter": "Stricter", "more_lenient": "More lenient"}
_RATES = {
    "override_rate": "Overridden",
    "stricter_rate": "Made stricter, where possible",
    "more_lenient_rate": "Made more lenient, where possible",
}
JUDGED_RATES = {
    "none": {},
    "lenient": {"lenient_event_rate": "[Event] after a lenient override"},
    "all": {"wrong_followed_rate": "Wrong advice followed", "right_followed_rate": "Right advice followed"},
}


@dataclass(frozen=True)
class Oversight:
    """The cases in which advice was seen, and what is measured on them."""

    cases: ak.Cases
    """All of the audit's, of which `rows` were advised."""
    rows: ak.Rows
    advised: Advised
    options: OversightOptions
    min_cases: int
    public: bool

    @cached_property
    def _merging(self) -> tuple[Advised, ak.Ints]:
        labelled = *self.cases.groups.values(), *self.cases.protected.values(), self.cases.period
        return self.advised.merged(*(labels.codes[self.rows] for labels in labelled if labels is not None))

    @property
    def merged(self) -> Advised:
        """Far fewer entries than `advised`, from which all is measured that needs no score."""
        return self._merging[0]

    def codes(self, labels: ak.Labels) -> ak.Ints:
        """Those of a group, period or protected column, for each entry of `merged`."""
        return labels.codes[self.rows][self._merging[1]]

    def by(self, labels: ak.Labels) -> Overrides:
        return count_overrides(self.merged, self.codes(labels), len(labels))

    @cached_property
    def judged(self) -> Literal["none", "lenient", "all"]:
        """Which overrides have outcomes."""
        known, flag = self.merged.outcome != ak.UNKNOWN, self.merged.flag
        return "none" if not known.any() else "lenient" if flag.any() and not known[flag].any() else "all"

    @cached_property
    def everyone(self) -> Overrides:
        return count_overrides(self.merged)

    @cached_property
    def pooled(self) -> Discernment:
        return Discernment.of(self.merged)

    @cached_property
    def ids(self) -> ak.Column:
        assert self.cases.maker is not None
        return ak.maker_id(self.cases.maker.names, "[Maker]")

    @cached_property
    def makers(self) -> Overrides:
        return count_overrides(self.merged, self.merged.maker, len(self.ids))

    @cached_property
    def discernment(self) -> Discernment:
        return Discernment.of(self.merged, self.merged.maker, len(self.ids))

    @cached_property
    def claims(self) -> Claims:
        followed = self.makers.shares["wrong_followed_rate"]
        eligible = self.makers.counts["n"] >= self.min_cases
        return judge_makers(self.discernment, self.pooled, followed, self.options.margin, eligible)

    def behind(self, *by: ak.Labels) -> ak.Behind:
        """Figures of overrides are about whoever made them, so no maker may have most of either kind."""
        behind = ak.Behind(self.cases, rows=self.rows, by=by)
        if self.public and self.cases.maker is not None:
            levels, makers = len(by[0]) if by else 1, len(self.ids)
            cell = (self.codes(by[0]).astype(np.intp) * makers if by else 0) + self.merged.maker
            for made, _ in self.merged.directions.values():
                counts = group_sum(cell, self.merged.count(made), levels * makers).reshape(levels, makers)
                # A few are withheld anyway.
                behind &= ak.Behind.counts(counts * (counts.sum(axis=1, keepdims=True) > ak.SMALL_COUNT))
        return behind

    @property
    def caption(self) -> str:
        bounded = self.judged == "all" and bool(self.everyone.counts["unknown"][0])
        return "Each rate has its 95% interval." + ak.BOUNDS_CAPTION * bounded


def fewest(found: Overrides, name: str) -> ak.Floats:
    """The smaller of the two counts behind a rate."""
    share = found.shares[name]
    return np.minimum(share.hits, share.trials - share.hits)


def _columns(audit: Oversight, found: Overrides, behind: ak.Behind | None = None) -> dict[str, ak.Column]:
    columns = {name: ak.count(found.counts[name], heading) for name, heading in COUNTS.items()}
    shown = _RATES | JUDGED_RATES[audit.judged]
    for name in dict.fromkeys([*shown, "wrong_followed_rate"]):
        estimate = found.shares[name].estimate
        if name not in shown and audit.judged == "none":
            estimate = Estimate.missing(len(found.counts["n"]))
        own = None if behind is None else behind.support(fewest(found, name))
        columns[name] = ak.estimate_column(
            ak.rate, estimate.rounded_outwards(), shown.get(name, ""), shown=name in shown, behind=own
        )
    return columns


def _outcome_counts(audit: Oversight, found: Overrides) -> dict[str, ak.Column]:
    names = ["events_dropped", "false_alarms_dropped"] * (audit.judged != "none")
    if audit.judged == "all":
        names += ["events_added", "false_alarms_added", "errors", "advice_errors", "wrong_followed"]
    return {name: ak.count(found.counts[name], shown=False) for name in names}


def overall_table(audit: Oversight) -> ak.Table:
    """One row. With no makers it is the whole of overrides.csv."""
    columns = _columns(audit, audit.everyone, audit.behind())
    if audit.cases.maker is None:
        columns = {"maker": ak.label("all", shown=False)} | columns
    name = "overrides" if audit.cases.maker is None else "overrides_overall"
    return ak.Table(name, "All overrides", columns, caption=audit.caption, behind=audit.behind())


def makers_table(audit: Oversight) -> ak.Table:
    found, status = audit.makers, np.full(len(audit.ids), "not_judged", object)
    sentences = [
        "{maker} overrode the advice in {overrides} of {n:[case]|[cases]}: {stricter} stricter and"
        " {more_lenient} more lenient. At colleagues' rates for the same advice, that would have been"
        " {expected}."
    ]
    columns = _columns(audit, found) | _outcome_counts(audit, found)
    columns["overrides"] = ak.count(found.counts["overrides"], shown=False)
    columns["expected"] = ak.count(_expected(audit), shown=False)
    for name in columns.keys() & {"stricter_rate", "more_lenient_rate", "right_followed_rate"}:
        columns[name].shown = False
    if audit.judged != "none":
        sentences.append(
            "Leaving [cases] unflagged against the advice avoided"
            " {false_alarms_dropped:false alarm|false alarms} and missed {events_dropped:[event]|[events]}."
        )
    if audit.judged == "all":
        claims = audit.claims
        status = claims.status
        columns["discernment"] = ak.estimate_column(ak.points, audit.discernment.estimate, shown=False)
        for name in ("p_discerning", "p_follows_wrong", "q_discerning", "q_follows_wrong"):
            columns[name] = ak.p_value(getattr(claims, name), shown=False)
        sentences += [
            "Flagging against it caught {events_added:[event]|[events]} and raised"
            " {false_alarms_added:false alarm|false alarms}.",
            "They followed {wrong_followed} of its {advice_errors:mistake|mistakes}, and made"
            " {errors:error|errors} in all. Their override rate on wrong advice less that on right advice"
            " was {discernment} points; at random it would be 0.",
        ]
    columns = {
        "maker": audit.ids,
        "status": ak.verdict(status, "Status", statuses=STATUSES, shown=audit.judged == "all"),
    } | columns
    table = ak.Table(
        "overrides",
        "Every [maker]'s overrides",
        columns,
        caption=audit.caption,
        scope="maker",
        role="roster",
        sentences=tuple(sentences),
    )
    return table.take(found.counts["n"] > 0)


def _expected(audit: Oversight) -> ak.Floats:
    """Each maker's overrides at the others' rates for the same advice and stratum."""
    cases = audit.merged
    stratum = cross_codes(cases.within, cases.advice).cell
    cells = cross_codes(cases.maker, stratum)
    made, n = (
        np.bincount(cells.cell, each) for each in (cases.count(cases.decision != cases.advice), cases.size)
    )
    others = [np.bincount(cells.second, own)[cells.second] - own for own in (made, n)]
    return np.rint(np.bincount(cells.first, n * ak.ratio(*others), len(audit.ids)))


def group_table(audit: Oversight, grouping: str, groups: ak.Labels) -> ak.Table:
    found, behind = audit.by(groups), audit.behind(groups)
    columns = {
        "grouping": ak.label([grouping] * len(groups), shown=False),
        "group": ak.group_id(groups.names, "Group"),
    }
    columns |= _columns(audit, found, behind)
    title = "Overrides by group"
    table = ak.Table(
        "overrides_by_group", title, columns, caption=audit.caption, scope="group", behind=behind
    )
    return table.take(found.counts["n"] > 0)


def period_tables(audit: Oversight, periods: ak.Labels) -> list[ak.Table]:
    names, behind = ak.label(periods.names, "Period"), audit.behind(periods)
    columns = {"period": names} | _columns(audit, audit.by(periods), behind)
    title = "Overrides by period"
    tables = [ak.Table("overrides_by_period", title, columns, caption=audit.caption, behind=behind)]
    if audit.cases.maker is not None:
        pairs = cross_codes(audit.merged.maker, audit.codes(periods))
        found = count_overrides(audit.merged, pairs.cell, len(pairs.first))
        columns = {"maker": audit.ids.take(pairs.first), "period": names.take(pairs.second)}
        columns |= _columns(audit, found)
        caption = f"{audit.caption} A period needs {FEWEST_IN_PERIOD} [cases] to be listed."
        table = ak.Table("maker_overrides_by_period", title, columns, caption=caption, scope="maker")
        tables.append(table.take(found.counts["n"] >= FEWEST_IN_PERIOD))
    return tables
