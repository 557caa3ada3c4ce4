"""One period's results, from a saved audit or from some of this audit's cases."""

from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd

import auditkit as ak

from .case_mix import Mix
from .case_mix_tables import saved_mix
from .performance import MakerResults

FIGURES = [figure.name for figure in fields(MakerResults)]


@dataclass(frozen=True)
class Period:
    """What a comparison needs of one outcome in one period."""

    name: str
    makers: pd.DataFrame
    """By maker: the FIGURES, and `verdict` as the number of a `Verdict`."""
    auc: float
    auc_se: float
    mix: Mix | None
    """Its makers are those of `makers`, in the same order."""
    dates: tuple[str, str] | None = None
    """A saved audit's first and last day."""
    groups: dict[str, set[str]] = field(default_factory=dict)
    """The names in each of its groupings."""


def of_cases(name: str, context: ak.Context, rows: ak.Ints) -> Period:
    """Judge these rows alone. They keep the audit's scores, so that one machine serves every period."""
    evidence = context.subset(rows, score=context.evidence.score[rows])
    try:
        return of_evidence(name, evidence, context.judge(evidence))
    except ak.CannotCompute:
        return of_evidence(name, evidence, None)


def of_evidence(name: str, evidence: ak.Evidence, verdicts: ak.Verdicts | None) -> Period:
    """The figures that an audit of these cases would save. With no verdicts, everyone is `insufficient`."""
    counts, comparison, rates = evidence.counts, evidence.comparison, evidence.rates
    columns = {count: getattr(counts, count) for count in ("n", "flags", "tp", "fp", "fn", "tn")}
    for measure, rate in (("tpr", rates.tpr), ("fpr", rates.fpr)):
        columns |= {f"{measure}_lower": rate.lower, f"{measure}_upper": rate.upper}
    columns |= zip(("gain_min", "gain_max", "gain_lower", "gain_upper"), comparison.gain().ends, strict=True)
    columns["verdict"] = int(ak.Verdict.insufficient) if verdicts is None else verdicts.verdict
    columns["q_machine"] = np.nan if verdicts is None or verdicts.q_machine is None else verdicts.q_machine
    auc = error = np.nan
    if counts.positives.any() and counts.negatives.any():
        auc, error = evidence.curve.auc, evidence.auc_se
    makers = pd.DataFrame(columns, index=pd.Index(evidence.makers, dtype=object), copy=False)
    return Period(name, makers, auc, error, Mix.of(evidence))


def of_saved(name: str, results: ak.Results, outcome: str) -> Period:
    """Read one outcome's tables."""
    tables = {table.name: table for section, table in results.tables() if section.outcome == outcome}
    try:
        makers = _by_maker(tables["makers"])
        makers = makers.assign(**{end: makers.get(end, makers["gain"]) for end in ("gain_min", "gain_max")})
        makers = makers[FIGURES].assign(
            verdict=[int(ak.Verdict[verdict]) for verdict in makers["verdict"].tolist()]
        )
        auc = error = np.nan
        if "machine" in tables:
            auc, error = (float(tables["machine"].columns[column].values[0]) for column in ("auc", "auc_se"))
        mix = saved_mix(tables, makers.index)
        return Period(name, makers, auc, error, mix, _dates(results), _groups(results))
    except KeyError as missing:
        raise ak.InputError(f"The results of {name} are damaged: they lack {missing}.") from None


def of_roster(name: str, results: ak.Results) -> Period:
    """Who was audited and when, which is all that an audit with no verdicts gives."""
    makers = next((_by_maker(roster) for _, roster in results.with_role("roster")), pd.DataFrame())
    return Period(name, makers, np.nan, np.nan, None, _dates(results), _groups(results))


def _by_maker(table: ak.Table) -> pd.DataFrame:
    return table.to_frame().astype({"maker": str}).set_index("maker")


def _dates(results: ak.Results) -> tuple[str, str] | None:
    found = (table.to_frame().iloc[0] for _, table in results.tables() if table.name == "dates")
    return next(((row["first"], row["last"]) for row in found), None)


def _groups(results: ak.Results) -> dict[str, set[str]]:
    groups: dict[str, set[str]] = {}
    for table in (table for _, table in results.tables() if table.scope == "group"):
        for grouping, group in zip(
            table.columns["grouping"].values, table.columns["group"].values, strict=True
        ):
            if group != "unknown":
                groups.setdefault(grouping, set()).add(group)
    return groups
