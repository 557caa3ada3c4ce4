"""The overrides of saved audits, one after another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import mover_difference

from .options import OversightOptions

_TITLE = "Overrides from audit to audit"


def between_audits(saved: Sequence[ak.Results], options: OversightOptions) -> list[ak.Section]:
    """Nothing here is declared, so none is public: overlapping audits would give away the cases between."""
    names = options.names_of(saved)
    cuts = {used.options.get("flag_from") for r in saved for used in r.components if used.name == "oversight"}
    if len(cuts) > 1:
        raise ak.CannotCompute("The audits differ in oversight.flag_from, so their overrides differ in kind.")
    tables = [{(s.outcome, t.name): t for s, t in r.tables() if s.component == "oversight"} for r in saved]
    sections: list[ak.Section] = []
    for outcome in [
        o for o, name in tables[-1] if name == "overrides" and all((o, name) in t for t in tables)
    ]:
        own = [each[outcome, "overrides"] for each in tables]
        pooled = [
            each.get((outcome, "overrides_overall")) or table for each, table in zip(tables, own, strict=True)
        ]
        listed = [_stacked("overrides_by_audit", pooled, names)]
        if all(table.scope == "maker" for table in own):
            listed.append(_stacked("maker_overrides_by_audit", own, names))
        findings = [] if sections else [_change(*(table.columns["override_rate"] for table in pooled[-2:]))]
        sections.append(
            ak.Section(_TITLE, part="oversight", findings=findings, tables=listed, outcome=outcome)
        )
    return sections


def _change(before: ak.Column, now: ak.Column) -> ak.Finding:
    change = mover_difference(ak.estimate_of(now), ak.estimate_of(before))
    text = (
        "Between the last two audits the override rate went from {before} to {now}, a change of {change}"
        " points if they share no [case]. The [cases] and the advice may have changed too."
    )
    values = {"before": before, "now": now, "change": ak.estimate_column(ak.points, change)}
    return ak.Finding(text, values, question="Is the advice followed more or less than before?")


def _stacked(name: str, tables: Sequence[ak.Table], names: Sequence[str]) -> ak.Table:
    """The ids, statuses and rates that every table shows, with each row's audit."""
    frame = pd.concat([table.to_frame() for table in tables])
    columns = {"audit": ak.label(np.repeat(names, [len(table) for table in tables]), "Audit")}
    for key, column in tables[-1].columns.items():
        if (
            column.shown
            and column.kind is not ak.Kind.COUNT
            and all(key in table.columns for table in tables)
        ):
            ends = {end: frame.get(f"{key}_{end}") for end in ("lower", "upper")}
            columns[key] = replace(
                column, values=frame[key].to_numpy(), lower=ends["lower"], upper=ends["upper"]
            )
    return ak.Table(name, _TITLE, columns, scope=tables[-1].scope)
