"""The indicators of saved audits, one after another."""

from collections.abc import Sequence

import pandas as pd

import auditkit as ak
from auditkit.stats import Estimate, mover_difference

from .options import Standards
from .tables import HEADINGS, STATUSES

_TITLE = "Indicators from audit to audit"
_FINDINGS = ("outside", "far")


def between_audits(saved: Sequence[ak.Results], options: Standards) -> list[ak.Section]:
    names = options.names_of(saved)
    tables = [{(s.outcome, t.name): t for s, t in r.tables() if s.component == "standards"} for r in saved]
    declared = [next(used.options for used in r.components if used.name == "standards") for r in saved]
    sections = []
    for outcome in ak.common_tables(saved, "indicators"):
        own = [{name: t.to_frame() for (o, name), t in each.items() if o == outcome} for each in tables]
        makers = pd.concat([_by_maker(each).assign(audit=n) for n, each in zip(names, own, strict=True)])
        findings = [_lasting(makers, names[-2], names[-1], declared[-2] != declared[-1])]
        listed = [_pooled(names, [each["indicators_overall"] for each in own]), _history(makers)]
        sections.append(
            ak.Section(_TITLE, part="standards", findings=findings, tables=listed, outcome=outcome)
        )
    return sections


def _by_maker(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    long = tables["indicators"].astype({"maker": str, "indicator": str})
    ends = ["estimate", "estimate_lower", "estimate_upper"]
    parts = (
        rows.set_index("maker")[ends].set_axis([end.replace("estimate", str(name)) for end in ends], axis=1)
        for name, rows in long.groupby("indicator")
    )
    wide = pd.concat(parts, axis=1)
    listed = tables.get("standing", pd.DataFrame(columns=["maker", "status"]))[["maker", "status"]].astype(
        str
    )
    status = listed.set_index("maker")["status"].reindex(wide.index, fill_value="no_remark")
    return wide.assign(status=status)


def _lasting(makers: pd.DataFrame, earlier: str, later: str, moved: bool) -> ak.Finding:
    found = [makers.loc[makers["audit"] == name, "status"].isin(_FINDINGS) for name in (earlier, later)]
    before, now = found[0].align(found[1], join="inner")
    counts = {
        "both": len(now),
        "again": (before & now).sum(),
        "new": (now & ~before).sum(),
        "gone": (before & ~now).sum(),
    }
    text = (
        "Of {both:[maker]|[makers]} in the last two audits, {again} {again:?was|were} outside a standard"
        " or far from colleagues in both, {new} only in the later and {gone} only in the earlier. A finding"
        " can come or go by chance, with no change in the [maker]."
    )
    text += " The standards differ between the two." * moved
    values = {name: ak.count(value, basis=()) for name, value in counts.items()}
    return ak.Finding(text, values, question="Whose indicators still stand out?", support=len(now))


def _rate(frame: pd.DataFrame, name: str, heading: str) -> ak.Column:
    return ak.rate(frame[name], heading, lower=frame[f"{name}_lower"], upper=frame[f"{name}_upper"])


def _pooled(names: Sequence[str], frames: list[pd.DataFrame]) -> ak.Table:
    """Undeclared, so never public: two overlapping audits would give away the cases between them."""
    columns = {"name": ak.label(frames[-1]["name"], "Indicator")}
    columns |= {f"audit_{i + 1}": _rate(frame, "estimate", names[i]) for i, frame in enumerate(frames)}
    ends = [frame[["estimate", "estimate_lower", "estimate_upper"]].to_numpy().T for frame in frames[-2:]]
    change = mover_difference(Estimate.point(*ends[1]), Estimate.point(*ends[0]))
    columns["change"] = ak.estimate_column(ak.points, change, "Last change (points)")
    caption = "The interval of a change takes the two audits to share no [case]. A range has no change."
    return ak.Table("indicators_by_audit", "Indicators of all [makers]", columns, caption=caption)


def _history(makers: pd.DataFrame) -> ak.Table:
    columns = {"maker": ak.maker_id(makers.index, "[Maker]"), "audit": ak.label(makers["audit"], "Audit")}
    columns |= {name: _rate(makers, name, heading) for name, heading in HEADINGS.items() if name in makers}
    columns["status"] = ak.verdict(makers["status"], "Status", statuses=STATUSES)
    return ak.Table("maker_indicators_by_audit", _TITLE, columns, scope="maker")
