"""Estimates as columns, figures and dossier sentences."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from typing import Any, Literal

import numpy as np

import auditkit as ak
from auditkit.stats import Estimate, cross_codes

from .methods.grouping import Grouping
from .methods.trial import Trial
from .methods.trial_estimate import ALPHA, TrialEstimate
from .phrases import RESTS_ON_RANDOMISATION

CHANGE = "Change when shown, in points"
TONES: tuple[ak.Tone, ...] = ("first", "second", "third", "fourth", "ink", "muted")
_MOST_ROWS = 12
Estimated = Estimate | Iterable[Estimate]
"""An estimate, or several to be put one after another."""


def one_section(
    title: str,
    findings: Iterable[ak.Finding],
    figures: list[ak.Figure],
    tables: Iterable[ak.Table],
    assumed: list[str],
    *,
    annex: bool = False,
) -> list[ak.Section]:
    """What an estimator returns. The main report has the trial's tables, and the annex its figures."""
    drawn = [replace(figure, annex=True) for figure in figures]
    section = ak.Section(title, part="trial", figures=drawn, assumptions=assumed, annex=annex)
    section.findings += findings
    section.tables += tables
    return [section]


def _stacked(estimate: Estimated) -> Estimate:
    return estimate if isinstance(estimate, Estimate) else Estimate.stack(list(estimate))


def interval_column(
    estimate: Estimated, heading: str = "", kind: Callable[..., ak.Column] = ak.points, **extras: Any
) -> ak.Column:
    """The estimate with its interval. Where there are only bounds, the interval stands alone."""
    return ak.estimate_column(kind, _stacked(estimate), heading, **extras)


def names_column(names: Iterable[object]) -> ak.Column:
    """A few names as one value of a sentence."""
    written = [str(name) for name in names]
    return ak.label(["; ".join([*written[:_MOST_ROWS], *(["and others"] if written[_MOST_ROWS:] else [])])])


def subgroup_names(grouping: Grouping) -> list[str]:
    return [ak.group_key(grouping.name, name) if grouping.name else name for name in grouping.labels.names]


def _row_names(trial: Trial) -> list[str]:
    return ["All", *(name for grouping in trial.protected for name in subgroup_names(grouping))]


def subgroup_forest(trial: Trial, title: str, changes: Mapping[str, Estimated]) -> tuple[ak.Panel, int]:
    """The panel for everyone and the largest protected groups, and the fewest cases behind it."""
    names = _row_names(trial)
    sizes = np.concatenate([grouping.smaller_arm for grouping in trial.subgroups])
    rows = sorted(row for row in np.argsort(-sizes, kind="stable")[:_MOST_ROWS].tolist() if sizes[row])
    series = {name: _stacked(change)[np.array(rows)] for name, change in changes.items()}
    panel = forest(title, ak.Axis(CHANGE, "points"), [names[row] for row in rows], series)
    return panel, int(sizes[rows].min())


def subgroup_table(
    trial: Trial, name: str, title: str, columns: Callable[[Grouping], dict[str, ak.Column]], **extras: Any
) -> ak.Table:
    """A row for everyone, and one for each protected group. estimates.csv exports the same."""
    parts = [columns(grouping) for grouping in trial.subgroups]
    stacked = {"subgroup": ak.label(_row_names(trial), "[Cases]")}
    stacked |= {key: ak.Column.stack([part[key] for part in parts]) for key in parts[0]}
    return ak.Table(name, title, stacked, exported=False, **extras)


def clear_subgroups(
    trial: Trial, change: Callable[[Grouping, float], TrialEstimate], what: str
) -> list[ak.Finding]:
    """For the first page, the protected group with the clearest change that the whole would hide."""
    alpha = trial.alpha(2 * max(sum(grouping.levels for grouping in trial.protected), 1))
    overall, found = change(trial.everyone, ALPHA).sign[0], []
    for grouping in trial.protected:
        strict = change(grouping, alpha)
        for level in np.flatnonzero((strict.sign != 0) & (strict.sign != overall)):
            found.append((max(strict.lower[level], -strict.upper[level]), grouping, level))
    if not found:
        return []
    _, grouping, level = max(found, key=lambda each: each[0])
    values = {
        "subgroup": ak.label([subgroup_names(grouping)[level]]),
        "change": interval_column(change(grouping, ALPHA)[level : level + 1]),
    }
    text = (
        f"For {{subgroup}}, showing it changed the share {what} by {{change:points}}. No such change is"
        " clear over all [cases]."
    )
    question, fewest = "Does any group's result stand out?", int(grouping.smaller_arm[level])
    return [ak.Finding(text, values, question=question, rests_on=RESTS_ON_RANDOMISATION, support=fewest)]


def forest(
    title: str,
    axis: ak.Axis,
    rows: Sequence[str],
    series: Mapping[str, Estimated],
    mark: Literal["points", "bars"] = "points",
    tones: Sequence[ak.Tone] = TONES,
) -> ak.Panel:
    """A row for each name, and in it an estimate with its interval for each series."""
    layers = [ak.Layer("rule", x=[0], tone="ink")] if axis.format != "rate" else []
    for name, each, tone in zip(series, map(_stacked, series.values()), cycle(tones)):
        places, tone = np.arange(len(rows)), tone if name else "ink"
        layers.append(ak.Layer(mark, each.value, places, name, tone, lower=each.lower, upper=each.upper))
    return ak.Panel(axis, ak.Axis("", categories=tuple(rows)), layers, title)


def group_columns(trial: Trial, grouping: Grouping) -> dict[str, ak.Column]:
    """What names each level of a --group column, and how many makers stand behind it."""
    columns = {
        "grouping": ak.label([grouping.name] * grouping.levels, "Grouping"),
        "group": ak.group_id(grouping.labels.names, "Group"),
    }
    if (maker := trial.cases.maker) is not None:
        levels = cross_codes(grouping.labels.codes, maker.codes).first
        columns["makers"] = ak.count(np.bincount(levels, minlength=grouping.levels), "[Makers]")
    return columns


def dossier_tables(
    trial: Trial,
    name: str,
    title: str,
    sentences: tuple[str, ...],
    columns: Callable[[Grouping], dict[str, ak.Column]],
    *,
    list_groups: bool = False,
) -> Iterator[ak.Table]:
    """Sentences for each maker's dossier and each group's. `list_groups` also shows the groups' rows."""
    said: dict[str, Any] = {"sentences": sentences, "exported": False}
    for grouping in trial.groups:
        sized = {"fewest_cases": ak.count(grouping.smaller_arm, shown=False)}
        own = group_columns(trial, grouping) | sized | columns(grouping)
        yield ak.Table(
            f"{name}_by_group", f"{title}, by group", own, scope="group", shown=list_groups, **said
        )
    if (makers := trial.makers) is not None:
        own = {"maker": ak.maker_id(makers.labels.names)} | columns(makers)
        yield ak.Table(f"{name}_by_maker", title, own, scope="maker", shown=False, **said)
