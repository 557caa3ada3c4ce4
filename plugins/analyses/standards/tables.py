"""The indicators as tables: of makers, groups, periods and everyone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Cells, Estimate, cross_codes

from .indicators import (
    Indicators,
    Range,
    Standing,
    against_standards,
    far_from_colleagues,
    measure,
    quartiles,
)

HEADINGS = {
    "flag_rate": "Flag rate",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "detection_rate": "Detection rate",
}
STATUSES = (
    ak.Status("outside", "Outside a standard", "machine"),
    ak.Status("far", "Far from colleagues", "machine"),
    ak.Status("met", "Standards met"),
    ak.Status("unclear", "Unclear against standards", "muted"),
    ak.Status("no_remark", "No remark on indicators", "muted"),
)
_EACH = (
    ak.Status("outside", "Outside", "machine"),
    ak.Status("met", "Met"),
    ak.Status("unclear", "Unclear", "muted"),
)
_EACH_NAME = pd.Index([status.name for status in _EACH])
FEWEST_IN_PERIOD = 30


@dataclass(frozen=True)
class Assessed:
    """The indicators of some sets of cases, against the standards."""

    found: Indicators
    standards: Mapping[str, Range]
    eligible: ak.Bools
    are_makers: bool = False

    @property
    def has_outcomes(self) -> bool:
        return "sensitivity" in self.found.shares

    @cached_property
    def standings(self) -> dict[str, Standing]:
        return against_standards(self.found.shares, self.standards, self.eligible)

    @cached_property
    def far(self) -> dict[str, tuple[ak.Bools, ak.Bools]]:
        """Who is far below and far above. The other indicators move with the prevalence among one's cases."""
        names = [n for n in ("flag_rate", "sensitivity", "specificity") if n in self.found.shares]
        sides = {
            n: far_from_colleagues(self.found.shares[n], self.eligible) for n in names if self.are_makers
        }
        return {name: (low, high & (name == "flag_rate")) for name, (low, high) in sides.items()}

    @cached_property
    def outside(self) -> ak.Bools:
        """Of any standard."""
        return self._any(standing.outside for standing in self.standings.values())

    @cached_property
    def met(self) -> ak.Bools:
        """Every standard, where there is one."""
        return ~self._any(~standing.met for standing in self.standings.values()) & bool(self.standings)

    @cached_property
    def noted(self) -> ak.Bools:
        """Outside a standard, or far from colleagues."""
        return self.outside | self._any(low | high for low, high in self.far.values())

    def _any(self, masks: Iterable[ak.Bools]) -> ak.Bools:
        return np.asarray(np.any([np.zeros_like(self.eligible), *masks], axis=0))

    @cached_property
    def status(self) -> "pd.Categorical[str]":
        place = np.select([self.outside, self.noted, self.met], [0, 1, 2], 3 if self.standings else 4)
        return pd.Categorical.from_codes(place, pd.Index([status.name for status in STATUSES]))

    def status_of(self, name: str) -> "pd.Categorical[str]":
        """One indicator's status, which is blank with no standard."""
        place = np.full(len(self.eligible), -1)
        if (standing := self.standings.get(name)) is not None:
            place = np.select([standing.outside, standing.met], [0, 1], 2)
        return pd.Categorical.from_codes(place, _EACH_NAME)

    def reasons(self) -> ak.Texts:
        """Which indicators are behind each finding."""
        marks = [(s.below, f"low {in_sentence(name)}") for name, s in self.standings.items()]
        marks += [(s.above, f"high {in_sentence(name)}") for name, s in self.standings.items()]
        for name, (low, high) in self.far.items():
            marks += [(low, f"low {in_sentence(name)}"), (high, f"high {in_sentence(name)}")]
        said = np.full(len(self.eligible), None)
        for row in np.flatnonzero(self.noted):
            said[row] = ", ".join(dict.fromkeys(words for mask, words in marks if mask[row]))
        return said


class Assessor:
    """Assesses any sets of an audit's cases, which it merges once where they are alike."""

    def __init__(self, cases: ak.Cases, outcome: ak.Ints | None, standards: Mapping[str, Range]) -> None:
        labelled = cases.maker, *cases.groups.values(), cases.period
        codes = (labels.codes for labels in labelled if labels is not None)
        self._cells = cells = Cells.of(*codes, outcome, cluster=cases.clusters)
        self._flags, self._standards = cells.total(cases.flag), standards
        self._outcome = None if outcome is None else outcome[cells.example]

    def codes(self, labels: ak.Labels) -> ak.Ints:
        """Those of the merged cases, as a `level` must have."""
        return labels.codes[self._cells.example]

    def __call__(self, level: ak.Ints | None = None, levels: int = 1, *, fewest: int = 1) -> Assessed:
        found = measure(self._flags, self._outcome, level, levels, self._cells.cluster, self._cells.size)
        return Assessed(found, self._standards, found.counts["n"] >= fewest)


@dataclass(frozen=True)
class StandardsAudit:
    """The makers' indicators and everyone's, of one audit or of many."""

    cases: ak.Cases
    standards: Mapping[str, Range]
    makers: Assessed
    everyone: Assessed

    @property
    def maker(self) -> ak.Labels:
        assert self.cases.maker is not None
        return self.cases.maker

    @cached_property
    def ids(self) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(np.arange(len(self.maker)), pd.Index(self.maker.names, dtype=str))

    @cached_property
    def colleagues(self) -> ak.Column:
        lower, least, most, upper = np.round([quartiles(s) for s in self.makers.found.shares.values()], 4).T
        median = np.where(least == most, least, np.nan)
        return ak.rate(median, "[Makers]: median (middle half)", lower=lower, upper=upper)

    @property
    def all_known(self) -> bool:
        return not (self.everyone.has_outcomes and self.everyone.found.counts["unknown"][0])

    @property
    def caption(self) -> str:
        return "Each rate has its 95% interval." + ak.BOUNDS_CAPTION * (not self.all_known)


def in_sentence(name: str) -> str:
    return HEADINGS[name] if HEADINGS[name].isupper() else HEADINGS[name].lower()


def worded(limits: Range | None) -> str | None:
    if limits is None:
        return None
    low, high = (None if limit is None else f"{100 * limit:g}%" for limit in limits)
    return f"{low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"


def _rate(estimate: Estimate, heading: str) -> ak.Column:
    return ak.estimate_column(ak.rate, estimate.rounded_outwards(), heading)


def _wide(
    assessed: Assessed, behind: ak.Behind | None = None, rows: ak.Rows = slice(None)
) -> dict[str, ak.Column]:
    c, shares = {name: values[rows] for name, values in assessed.found.counts.items()}, assessed.found.shares
    columns = {"n": ak.count(c["n"], "[Cases]"), "flags": ak.count(c["flags"], "Flagged", shown=False)}
    if assessed.has_outcomes:
        # They let the public edition see a small cell.
        cells = {"tp": c["tp"], "fp": c["fp"], "fn": c["positives"] - c["tp"], "tn": c["negatives"] - c["fp"]}
        columns |= {name: ak.count(n, shown=False) for name, n in (cells | {"unknown": c["unknown"]}).items()}
    columns |= {name: _rate(share.estimate[rows], HEADINGS[name]) for name, share in shares.items()}
    if assessed.standards:
        status, reasons = assessed.status[rows], assessed.reasons()[rows]
        columns["status"] = ak.verdict(status, "Status", statuses=STATUSES, shown=False, behind=behind)
        columns["reasons"] = ak.label(reasons, "Outside the standard", behind=behind)
    return columns


def indicators_table(records: StandardsAudit) -> ak.Table:
    """A row for each maker and indicator."""
    makers, shares = records.makers, records.makers.found.shares
    maker, indicator = np.divmod(np.arange(len(records.maker) * len(shares)), len(shares))

    def by_maker(each: list[np.ndarray]) -> np.ndarray:
        return np.stack(each, axis=1).ravel()

    def sides(masks: Mapping[str, tuple[ak.Bools, ak.Bools]]) -> "pd.Categorical[str]":
        neither = (makers.eligible & False,) * 2
        codes = [low + 2 * high - 1 for low, high in (masks.get(name, neither) for name in shares)]
        return pd.Categorical.from_codes(by_maker(codes), pd.Index(["below", "above"]))

    estimate = Estimate(*map(by_maker, zip(*(share.estimate.ends for share in shares.values()), strict=True)))  # type: ignore[arg-type]
    status = pd.Categorical.from_codes(
        by_maker([makers.status_of(name).codes for name in shares]), _EACH_NAME
    )
    declared = bool(records.standards)
    columns = {
        "maker": ak.maker_id(records.ids[maker], "[Maker]"),
        "indicator": ak.label(list(shares), shown=False).take(indicator),
        "name": ak.label([HEADINGS[name] for name in shares], "Indicator", exported=False).take(indicator),
        "count": ak.count(
            by_maker([share.hits for share in shares.values()]), "Count", shown=records.all_known
        ),
        "of": ak.count(by_maker([share.trials for share in shares.values()]), "Of", shown=records.all_known),
        "estimate": _rate(estimate, "Rate"),
        **(ak.bound_columns("estimate", ak.rate, estimate) if (estimate.least < estimate.most).any() else {}),
        "colleagues": replace(records.colleagues, exported=False).take(indicator),
        "far": ak.label(sides(makers.far), shown=False),
        "status": ak.verdict(status, "Status", statuses=_EACH, shown=declared),
    }
    if declared:
        untested = np.full(len(records.maker), np.nan)
        q = by_maker([makers.standings[n].q if n in makers.standings else untested for n in shares])
        columns |= {
            "standard": ak.label([worded(records.standards.get(n)) for n in shares], "Standard").take(
                indicator
            ),
            "side": ak.label(
                sides({n: (s.below, s.above) for n, s in makers.standings.items()}), shown=False
            ),
            "q": ak.p_value(q, shown=False),
        }
    sentences = (
        "{name}, at {estimate}, is far {far} colleagues', whose median and middle half are "
        "{colleagues}. That is a reason to look at the [cases], which may differ from theirs.",
        *["{name}, at {estimate}, is {side} the standard of {standard}."] * declared,
    )
    title = "Indicators"
    return ak.Table("indicators", title, columns, caption=records.caption, scope="maker", sentences=sentences)


def roster(records: StandardsAudit, *, everyone: bool) -> ak.Table:
    """Every maker, or only those with a finding."""
    makers, rows = records.makers, slice(None) if everyone else records.makers.noted
    columns = {
        "maker": ak.maker_id(records.ids[rows], "[Maker]"),
        "status": ak.verdict(makers.status[rows], "Status", statuses=STATUSES),
        "reasons": ak.label(makers.reasons()[rows], "Why"),
        "n": ak.count(makers.found.counts["n"][rows], "[Cases]"),
        "flags": ak.count(makers.found.counts["flags"][rows], "Flagged", shown=False),
    }
    for name, share in makers.found.shares.items():
        if name in ("flag_rate", "sensitivity", "ppv"):
            columns[name] = _rate(share.estimate[rows], HEADINGS[name])
    return ak.Table(
        "standing",
        "Every [maker]'s indicators" if everyone else "[Makers] whose indicators stand out",
        columns,
        caption=records.caption,
        scope="maker",
        role="roster",
        sentences=("{maker} flagged {flags} of {n:[case]|[cases]}.",),
        shown=False,
    )


def overall_table(records: StandardsAudit, *, public: bool) -> ak.Table:
    """A row for each indicator. A quartile is one maker's figure, so the public edition has none."""
    shares, each = records.everyone.found.shares, records.makers.status_of
    hits, trials = (
        np.concatenate(sums) for sums in zip(*((s.hits, s.trials) for s in shares.values()), strict=True)
    )
    columns = {
        "indicator": ak.label(list(shares), shown=False),
        "name": ak.label([HEADINGS[name] for name in shares], "Indicator"),
        "count": ak.count(hits, "Count", shown=records.all_known),
        "of": ak.count(trials, "Of", shown=records.all_known),
        "estimate": replace(
            _rate(Estimate.stack([share.estimate for share in shares.values()]), "All [cases]"),
            basis=("count", "of"),
            behind=ak.Behind(records.cases).support(np.minimum(hits, trials - hits)),
        ),
    }
    if not public:
        columns["colleagues"] = records.colleagues
    if records.standards:
        columns["standard"] = ak.label([worded(records.standards.get(name)) for name in shares], "Standard")
        status = np.concatenate([records.everyone.status_of(name) for name in shares])
        columns["status"] = ak.verdict(status, "Together", statuses=_EACH, basis=("count", "of"))
        for one in _EACH:
            makers = [
                (each(name) == one.name).sum() if name in records.standards else None for name in shares
            ]
            columns[one.name] = ak.count(makers, f"[Makers] {one.name}", basis=())
    behind = ak.Behind(records.cases)
    return ak.Table(
        "indicators_overall", "Indicators of all [makers]", columns, caption=records.caption, behind=behind
    )


def group_table(records: StandardsAudit, assess: Assessor, grouping: str, groups: ak.Labels) -> ak.Table:
    behind = ak.Behind(records.cases, by=groups)
    columns = {
        "grouping": ak.label([grouping] * len(groups), shown=False),
        "group": ak.group_id(groups.names, "Group"),
        **_wide(assess(assess.codes(groups), len(groups)), behind),
    }
    name, title = "indicators_by_group", "Indicators by group"
    return ak.Table(name, title, columns, caption=records.caption, scope="group", detail=True, behind=behind)


def period_tables(
    records: StandardsAudit, assess: Assessor, periods: ak.Labels, min_cases: int
) -> list[ak.Table]:
    behind, names = ak.Behind(records.cases, by=periods), ak.label(periods.names, "Period")
    title = "Indicators by period"
    pooled = {"period": names} | _wide(assess(assess.codes(periods), len(periods)), behind)
    pairs = cross_codes(assess.codes(records.maker), assess.codes(periods))
    each = assess(pairs.cell, len(pairs.first), fewest=max(min_cases, FEWEST_IN_PERIOD))
    rows = np.flatnonzero(each.eligible)
    own = {
        "maker": ak.maker_id(records.ids[pairs.first[rows]], "[Maker]"),
        "period": names.take(pairs.second[rows]),
    }
    caption = f"{records.caption} A period needs {FEWEST_IN_PERIOD} [cases] to be listed."
    return [
        ak.Table("indicators_by_period", title, pooled, caption=records.caption, behind=behind),
        ak.Table(
            "maker_indicators_by_period", title, own | _wide(each, rows=rows), caption=caption, scope="maker"
        ),
    ]
