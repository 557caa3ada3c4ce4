"""How far makers agree on the cases that they share. It needs no outcome and no machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

import auditkit as ak
from auditkit.stats import Estimate

from .krippendorff import krippendorff_alpha

TITLE = "Do the [makers] agree with one another?"
_MOST_DRAWN = 20
_CAPTION = (
    "Krippendorff's alpha is 1 when [makers] always agree on a [case], and 0 when they agree no more than "
    "chance would have it. To agree is not to be right. The interval is for these [makers]."
)


def interrater(context: ak.Context, options: ak.Options) -> list[ak.Section]:
    cases, settings = context.cases, context.settings
    shared = cases.shared_cases()
    if shared is None:
        if "interrater" in settings.analysis:
            raise ak.CannotCompute("No [case] was decided by more than one [maker].")
        return []
    opinions = {"decisions": 1.0 * cases.decision} if settings.decision else {}
    opinions |= {} if cases.rating is None else {"ratings": cases.rating}
    everyone = ak.Labels(np.zeros(len(cases), np.int8), np.array(["all"], object))
    by = {"all": everyone, **cases.protected}
    by |= {n: c for n, c in ((settings.modality, cases.modality), (settings.period, cases.period)) if n and c}
    overall = _table(cases, shared, opinions, by, "audit")
    if overall is None or overall.columns["attribute"].text_at(0) != "all":
        raise ak.CannotCompute(
            "The [makers] gave every shared [case] the same answer, so alpha is undefined."
        )
    first = {name: column.take([0]) for name, column in overall.columns.items()}
    finding = ak.Finding(
        "On {n:[case]|[cases]} that several [makers] saw, the agreement of their {opinion} is {alpha}, where "
        "0 is chance and 1 is perfect."
        + " A [case] counts once for each modality."
        * (len(cases.modality or ()) > 1),
        {name: first[name] for name in ("n", "opinion", "alpha")},
        question="" if settings.audits_makers else TITLE,
        support=int(first["n"].values[0]),
        behind=overall.behind[[0]],
    )
    tables = [overall, *filter(None, [_table(cases, shared, opinions, dict(cases.groups), "group")])]
    section = ak.Section(TITLE, part="readers", findings=[finding], figures=[_figure(overall)], tables=tables)
    return [replace(section, annex=not finding.question)]


def _figure(table: ak.Table) -> ak.Figure:
    frame = table.to_frame()
    keys = [*map(ak.group_key, frame["attribute"], frame["level"])]
    place, names = pd.factorize(np.where(frame["attribute"] == "all", "All", keys))
    layers = [ak.Layer("rule", [0], tone="muted")]
    tones: dict[str, ak.Tone] = {"decisions": "human", "ratings": "third"}
    for opinion, tone in tones.items():
        if len(rows := np.flatnonzero((frame["opinion"] == opinion) & (place < _MOST_DRAWN))):
            alpha = table.columns["alpha"].take(rows)
            found = ak.estimate_of(alpha)
            layers.append(
                ak.estimate_layer(found, place[rows], opinion.capitalize(), tone, behind=table.behind[rows])
            )
    panel = ak.Panel(ak.Axis("Alpha"), ak.Axis("", categories=tuple(names[:_MOST_DRAWN])), layers)
    caption = (
        "Further right, the [makers] agree more: 0 is chance and 1 is perfect. Whiskers are 95% intervals."
    )
    caption += " The table has the rest." * (len(names) > _MOST_DRAWN)
    return ak.Figure("interrater", "Agreement", caption, [panel], behind=table.behind[[0]], annex=True)


def _table(
    cases: ak.Cases,
    shared: ak.Ints,
    opinions: dict[str, ak.Floats],
    by: dict[str, ak.Labels],
    scope: Literal["audit", "group"],
) -> ak.Table | None:
    assert cases.maker is not None and cases.unit is not None
    found, behind = [], []
    modality = np.zeros(len(cases), np.int8) if cases.modality is None else cases.modality.codes
    for name, labels in by.items():
        for opinion, value in opinions.items():
            rated = np.flatnonzero((shared >= 0) & ~np.isnan(value))
            ranked = rated[np.argsort(labels.codes[rated], kind="stable")]
            levels, starts = np.unique(labels.codes[ranked], return_index=True)
            kept, used = [], np.zeros(len(cases), bool)
            for level, rows in zip(levels, np.split(ranked, starts[1:]), strict=False):
                maker, cluster = cases.maker.codes[rows], cases.unit.codes[rows]
                if alpha := krippendorff_alpha(value[rows], shared[rows], maker, cluster, modality[rows]):
                    found.append((name, labels.names[level], opinion, *alpha[:3]))
                    used[rows] = alpha.used
                    kept.append(level)
            behind += [ak.Behind(cases, rows=np.flatnonzero(used), by=labels)[kept]] if kept else []
    if not found:
        return None
    names, levels_, said, alphas, n, ratings = zip(*found, strict=True)
    columns = {"attribute": ak.label(names, "By"), "level": ak.label(levels_, "Level")}
    if scope == "group":
        columns = {"grouping": ak.label(names, "By"), "group": ak.group_id(levels_, "Group")}
    columns |= {
        "opinion": ak.label(said, "Agreement of"),
        "n": ak.count(n, "Shared [cases]"),
        "opinions": ak.count(ratings, "Opinions"),
        "alpha": ak.estimate_column(ak.number, Estimate.stack(alphas), "Alpha"),
    }
    name, title = (
        ("interrater_by_group", "Agreement by group") if scope == "group" else ("interrater", "Agreement")
    )
    return ak.Table(name, title, columns, caption=_CAPTION, scope=scope, behind=ak.Behind.stack(behind))


def between_audits(saved: Sequence[ak.Results], options: ak.ComparisonOptions) -> list[ak.Section]:
    """Each audit's alpha. Undeclared, since the audits may overlap."""
    found = [table.to_frame().iloc[0] for r in saved for _, table in r.tables() if table.name == "interrater"]
    if len(found) < len(saved):
        return []
    ends = np.array([row[["alpha", "alpha_lower", "alpha_upper"]] for row in found], float).T
    columns = {
        "audit": ak.label(list(options.names_of(saved)), "Oldest first"),
        "alpha": ak.estimate_column(ak.number, Estimate.point(*ends), "Alpha"),
    }
    table = ak.Table("interrater_by_audit", "Agreement from audit to audit", columns, caption=_CAPTION)
    return [ak.Section(TITLE, part="readers", tables=[table])]


@ak.hookimpl
def auditkit_analyses() -> Iterator[ak.Analysis]:
    yield ak.Analysis(
        name="interrater",
        background=True,
        description="Krippendorff's alpha of the makers' decisions and ratings on shared cases.",
        options=ak.ComparisonOptions,
        run=interrater,
        standalone=between_audits,
        roles=("maker", "case", "decision|rating"),
        uses=("modality", "protected"),
        per_outcome=False,
        title=TITLE,
        part="readers",
        order=20,
    )


@ak.hookimpl
def auditkit_chapters() -> Iterator[ak.Chapter]:
    yield ak.Chapter("readers", "Ratings and agreement", order=18)
