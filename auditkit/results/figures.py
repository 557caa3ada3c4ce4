"""Figures as descriptions. The report draws them as SVG, and matplotlib for notebooks and files."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from operator import attrgetter
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic.json_schema import SkipJsonSchema

from .behind import UNSAVED, Declaration, taken
from .columns import as_numbers, as_text
from .exports import frame_of, repeated
from .packing import Values

Scope = Literal["audit", "group", "maker"]
Mark = Literal["line", "points", "band", "bars", "cells", "rule"]
Tone = Literal["machine", "human", "ink", "muted", "accent", "own", "first", "second", "third", "fourth"]
"""A colour with a marker shape and a dash of its own, so that colour never carries a meaning alone.

`own` is for the mark of a dossier's owner, and looks like no verdict.
"""


@dataclass
class Axis:
    """One axis of a panel."""

    label: str
    """Its title."""
    format: Literal["number", "rate", "points"] = "number"
    """How its ticks are written: as a column of that kind is."""
    _: KW_ONLY
    limits: tuple[float, float] | None = None
    """Its ends. By default they fit the layers."""
    log: bool = False
    """Whether the scale is logarithmic."""
    categories: tuple[str, ...] = ()
    """Names for the coordinates 0, 1, 2, ...; down the page on a y axis. Layers then stand side by side."""
    total: Annotated[SkipJsonSchema[int | None], UNSAVED] = None
    """For a curve of rates, the cases of which they are shares. By default its figure's `support`.

    The public edition keeps only points that are 20 cases apart.
    """


@dataclass
class Layer:
    """One series of a panel.

    Attributes
    ----------
    mark
        `line` joins x and y, and breaks at a missing value. `points` marks them. `bars` rise from 0 to them.
        `band` fills from `lower` to `upper` over x. `cells` shades a grid. A `rule` crosses the panel at
        each x, or at each y.
    x, y
        The coordinates.
    lower, upper
        Whiskers for points and bars, along y unless y has categories; or the edges of a band.
    shade
        For cells, from 0 to 1.
    tone, dashed
        How it looks.
    """

    mark: Mark
    x: Values = None
    y: Values = None
    label: str = ""
    """Its entry in the legend."""
    tone: Tone = "ink"
    _: KW_ONLY
    lower: Values = None
    upper: Values = None
    shade: Values = None
    text: Values = None
    """A few characters beside each point or inside each cell. Never a maker's id."""
    dashed: bool = False
    owners: Values = None
    """Whom each entry is about: a maker's id or, in a group's figure, a `group_key`.

    A dossier draws only its own entries. The public edition draws none. In the main report, each mark
    names its maker and leads to their dossier.
    """
    groups: Values = None
    """In the main report, the `group_key` of the group that each entry stands for, to whose page it leads."""
    behind: Declaration = None
    """Whose cases each mark rests on."""

    def __post_init__(self) -> None:
        for name in ("x", "y", "lower", "upper", "shade"):
            setattr(self, name, as_numbers(getattr(self, name)))
        self.text, self.owners, self.groups = map(as_text, (self.text, self.owners, self.groups))

    def __len__(self) -> int:
        return next((len(values) for values in (self.x, self.y, self.lower) if values is not None), 0)

    def take(self, rows: Any) -> "Layer":
        """These entries only."""
        series = ("x", "y", "lower", "upper", "shade", "text", "owners", "groups")
        kept = {n: values[rows] for n in series if (values := getattr(self, n)) is not None}
        return replace(self, behind=taken(self.behind, rows, len(self)), **kept)


@dataclass
class Panel:
    """One pair of axes.

    Attributes
    ----------
    x, y
        The horizontal and the vertical `Axis`.
    layers
        Its series, in the order in which they are drawn.
    title
        Its heading, where a figure has several panels.
    """

    x: Axis
    y: Axis
    layers: list[Layer]
    title: str = ""


@dataclass
class Figure:
    """A description of one or more panels under one legend. The report draws it.

    Attributes
    ----------
    name
        What `Audit.figure` and its files call it.
    title
        Its heading.
    panels
        Each a `Panel`.

    Examples
    --------
    >>> line = ak.Layer("line", [1, 2, 3], [0.2, 0.3, 0.25], "Flagged", "human")
    >>> panel = ak.Panel(ak.Axis("Quarter"), ak.Axis("Share of [cases]", "rate"), [line])
    >>> ak.Figure("flags", "Flags by quarter", "Higher is stricter.", [panel]).to_frame()["y"].tolist()
    [0.2, 0.3, 0.25]
    """

    name: str
    title: str
    caption: str
    """How to read it. It is also the alternative text."""
    panels: list[Panel]
    _: KW_ONLY
    scope: Scope = "audit"
    """Where it is drawn: the main report, or the dossier of each group or maker among the `owners`."""
    annex: bool = False
    """True moves it from the main report to the annex."""
    illustration: bool = False
    """True if it explains a method and carries no result. The PDF then leaves it to the HTML."""
    support: int | None = None
    """The fewest cases or makers behind any mark with no owner. The public edition needs more than 10."""
    behind: Declaration = None
    """Whose cases the whole figure rests on."""

    def owners(self) -> set[str]:
        """The makers or groups who have an entry of their own."""
        owned = [layer.owners for panel in self.panels for layer in panel.layers if layer.owners is not None]
        return {owner for owners in owned for owner in owners.categories.tolist()}

    def only(self, owner: str) -> "Figure":
        """Without the entries of any other maker or group."""

        def own(layers: list[Layer]) -> list[Layer]:
            kept = (layer if layer.owners is None else layer.take(layer.owners == owner) for layer in layers)
            return list(filter(len, kept))

        return replace(self, panels=[replace(panel, layers=own(panel.layers)) for panel in self.panels])

    def to_frame(self) -> pd.DataFrame:
        """Its numbers: a row for each entry of each layer."""
        frame = frame_of(self.to_arrow())
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str"))

    def to_arrow(self) -> pa.Table:
        places = [(n, number) for n, panel in enumerate(self.panels) for number in range(len(panel.layers))]
        panels, layers = [self.panels[n] for n, _ in places], [self.panels[n].layers[k] for n, k in places]
        sizes = np.fromiter(map(len, layers), int)
        panel, layer = np.array(places, np.int64).reshape(-1, 2).repeat(sizes, axis=0).T

        def joined(series: Iterable[Any], dtype: type = float) -> pa.Array:
            whole = np.full(sizes.sum(), np.nan, dtype)
            for values, stop, size in zip(series, sizes.cumsum(), sizes, strict=True):
                if values is not None:
                    whole[stop - size : stop] = np.asarray(values)
            return pa.array(whole, pa.float64() if dtype is float else pa.large_string(), from_pandas=True)

        columns = {
            "panel": panel,
            "panel_title": repeated([each.title for each in panels], sizes),
            "layer": layer,
            "mark": repeated([each.mark for each in layers], sizes),
            "series": repeated([each.label for each in layers], sizes),
            "group" if self.scope == "group" else "maker": joined((each.owners for each in layers), object),
            "x_axis": repeated([each.x.label for each in panels], sizes),
            "y_axis": repeated([each.y.label for each in panels], sizes),
            **{name: joined(map(attrgetter(name), layers)) for name in ("x", "y", "lower", "upper")},
            "x_category": joined(map(_names, (p.x for p in panels), (each.x for each in layers)), object),
            "y_category": joined(map(_names, (p.y for p in panels), (each.y for each in layers)), object),
            "shade": joined(each.shade for each in layers),
            "text": joined((each.text for each in layers), object),
        }
        return pa.table(columns)


def _names(axis: Axis, places: Any) -> Any:
    if not axis.categories or places is None:
        return None
    return np.array(list(map(dict(enumerate(axis.categories)).get, places.tolist())), object)


def group_key(grouping: str, group: str) -> str:
    """What identifies a group among those of every --group column."""
    return f"{grouping}: {group}"
