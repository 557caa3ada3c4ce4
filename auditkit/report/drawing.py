"""Lays out a figure's panels as SVG. What all dossiers share is drawn once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape

from ..model.arrays import Floats, Ints
from ..results.figures import Figure, Layer, Panel, Scope
from . import marks
from .layout import LETTER, Corners, Layout, grid_of, legend_of
from .ownership import OwnRows
from .scales import cut_to_frame
from .tones import AXIS, GRID, INK, SOFT_INK, Stroke, cell_opacities, opacity_of, stroke_of

NARROW = 350
"""The width at which a phone shows a panel's words at about their own size."""
_NOMINAL = 490, 270
"""The plot on whose pixels a crowd is thinned, so that every width draws the same marks."""


class NamedMarks(NamedTuple):
    """The marks of one series that are drawn, and who they are."""

    label: str
    scope: Scope
    names: list[str]
    x: list[int]
    y: list[int]
    """In thousandths of the plot, from its top left."""
    hidden: list[int]
    """How many more each mark stands for, in a crowd that was thinned."""


class Drawing:
    """A figure, ready to be drawn for the main report or for any one dossier."""

    def __init__(self, figure: Figure, narrow: bool = False) -> None:
        self.figure = figure
        self.across, self._width, height = grid_of(figure)
        # A dossier has one drawing for every screen, which keeps it small.
        if narrow or figure.scope != "audit":
            self._width = min(self._width, NARROW)
        self._panels = [_Canvas(panel, figure, self._width, height) for panel in figure.panels]
        for start in range(0, len(figure.panels), self.across):
            row = self._panels[start : start + self.across]
            bottom = max(canvas.bottom for canvas in row)
            for canvas in row:
                canvas.bottom = bottom
        self.legend = [
            (Markup(marks.swatch(layer)), name) for name, layer in legend_of(figure.panels).items()
        ]

    def for_phones(self) -> list[Markup]:
        """The panels laid out anew, if shrinking them to a phone would make their words too small."""
        return Drawing(self.figure, narrow=True).panels() if self._width > NARROW else []

    def named_marks(self) -> list[list[NamedMarks]]:
        """For each panel, the series whose marks stand for makers or groups."""
        return [list(canvas.named_marks()) for canvas in self._panels]

    def panels(self) -> list[Markup]:
        """Each panel's SVG, with everyone's marks."""
        return [Markup(canvas.svg()) for canvas in self._panels]

    def own_panels(self, owners: list[str]) -> list[tuple[str, ...]]:
        """For each maker or group, the panels with their marks alone. Empty if only others have marks."""
        if not self._panels:
            return [()] * len(owners)
        drawn, marked = zip(*(canvas.own_svgs(owners) for canvas in self._panels), strict=True)
        owned = [totals for layers in marked for totals in layers]
        shown = np.any(owned, axis=0) if owned else [True] * len(owners)
        return [panels if show else () for panels, show in zip(zip(*drawn, strict=True), shown, strict=True)]


class _Canvas(Layout):
    def __init__(self, panel: Panel, figure: Figure, width: int, height: int) -> None:
        super().__init__(panel, width, height)
        self.figure = figure
        self.top = 10.0 + 15 * len(self.title)
        self.bottom = self.top + self.plot_height

    def px(self, values: Floats) -> Floats:
        return self.left + self.x.share(values) * (self.right - self.left)

    def py(self, values: Floats) -> Floats:
        share = self.y.share(values)
        return self.top + (share if self.sideways else 1 - share) * (self.bottom - self.top)

    def svg(self) -> str:
        return "".join([self._frame, *starmap(self._whole, enumerate(self.panel.layers)), "</svg>"])

    def own_svgs(self, owners: list[str]) -> tuple[list[str], list[list[int]]]:
        """Each owner's SVG and, for each layer that has owners, how many marks each has in it."""
        drawn, totals = [[self._frame] * len(owners)], []
        for number, layer in enumerate(self.panel.layers):
            if layer.owners is None:
                drawn.append([self._whole(number, layer)] * len(owners))
                continue
            own = OwnRows(layer.owners, owners)
            draw = self._pen(number, replace(layer, owners=None).take(own.rows), own=True)
            drawn.append(list(map(draw, own.spans)))
            totals.append(own.totals)
        return ["".join(parts) + "</svg>" for parts in zip(*drawn, strict=True)], totals

    def named_marks(self) -> Iterator[NamedMarks]:
        for number, whole in enumerate(self.panel.layers):
            if whole.x is None or whole.y is None or (whole.owners is None and whole.groups is None):
                continue
            layer, crowd = self._thinned(whole)
            x, y = self.places(number, layer)
            if self.sideways and layer.lower is not None:  # Bounds have a whisker and no point.
                x = np.where(np.isnan(x), (layer.lower + layer.upper) / 2, x)
            x, y = self.x.share(x), self.y.share(y) if self.sideways else 1 - self.y.share(y)
            names = layer.groups if layer.owners is None else layer.owners
            drawn = np.isfinite(x + y) & (names.codes >= 0)
            at = (np.rint(1000 * along[drawn]).astype(int).tolist() for along in (x, y))
            hidden = (crowd[drawn] - 1).tolist() if layer is not whole else []
            scope: Scope = "group" if layer.owners is None else "maker"
            yield NamedMarks(layer.label, scope, names[drawn].tolist(), next(at), next(at), hidden)

    def _thinned(self, layer: Layer) -> tuple[Layer, Ints]:
        """The entries that are drawn, and for how many each stands."""
        if layer.mark != "points" or len(layer) <= marks.BIN_ABOVE:
            return layer, np.ones(len(layer), int)
        kept, crowd = marks.thinned(_NOMINAL[0] * self.x.share(layer.x), _NOMINAL[1] * self.y.share(layer.y))
        return layer.take(kept), crowd

    @cached_property
    def _frame(self) -> str:
        centre = (self.left + self.right) / 2
        below, x_label = self.x_ticks(), self.x_label
        label_top = self.bottom + 22 + 13 * max((len(name) for _, name in below), default=0)
        height = label_top + 14 * len(x_label) - 6
        described = escape(
            " ".join(filter(None, [f"{self.figure.title}.", self.panel.title, self.figure.caption]))
        )
        parts = [
            (
                f'<svg class="panel" viewBox="0 0 {self.width} {height:.0f}" role="img" font-size="11.5"'
                ' font-family="Noto Sans, system-ui, sans-serif" text-rendering="optimizeLegibility"'
                f' data-plot="{self.left:.0f} {self.top:.0f} {self.right:.0f} {self.bottom:.0f}"'
                f' fill="{SOFT_INK}"><title>{described}</title>'
            ),
            *self._grid(),
            *_lines(
                self.title,
                self.width / 2 + self.left / 4,
                13,
                extra=f' font-weight="bold" fill="{INK}"',
            ),
            *_lines(
                x_label,
                min(centre, self.width - 4 - LETTER * max(map(len, x_label), default=0) / 2),
                label_top,
            ),
        ]
        for tick, name in below:
            parts += _lines(name, float(self.px(np.array(tick))), self.bottom + 16)
        for tick, name in self.y_ticks(self.bottom - self.top):
            parts += _lines(
                name, self.left - 7, float(self.py(np.array(tick))) + 10.5 - 6.5 * len(name), "end"
            )
        parts += _lines(self.y_label, -(self.top + self.bottom) / 2, 12, extra=' transform="rotate(-90)"')
        return "".join(parts)

    def _grid(self) -> Iterator[str]:
        for scale, axis, across in ((self.x, self.panel.x, False), (self.y, self.panel.y, True)):
            if not axis.categories:
                yield self._rules(np.array([tick for tick, _ in scale.ticks]), across, Stroke(GRID, 1))
        yield (
            f'<path d="M{self.left:.1f} {self.top}V{self.bottom}H{self.right}" fill="none" stroke="{AXIS}"/>'
        )

    def _rules(self, at: Floats, across: bool, stroke: Stroke) -> str:
        place, same = self.py(at) if across else self.px(at), np.ones(len(at))
        if across:
            return marks.segments(self.left * same, place, self.right * same, place, stroke)
        return marks.segments(place, self.top * same, place, self.bottom * same, stroke)

    def _pixels(self, corners: Corners) -> Corners:
        return self.px(corners[0]), self.py(corners[1]), self.px(corners[2]), self.py(corners[3])

    def _whole(self, number: int, layer: Layer) -> str:
        return self._pen(number, self._thinned(layer)[0])(slice(None))

    def _pen(self, number: int, layer: Layer, own: bool = False) -> Callable[[slice], str]:
        """What draws any stretch of a layer's entries. Those that are a dossier's `own` are bolder."""
        stroke = stroke_of(layer.take(slice(0)) if own else layer)
        if layer.mark == "rule":
            return lambda at: self._rules(
                (layer.y if layer.x is None else layer.x)[at], layer.x is None, stroke
            )
        if layer.mark == "band":
            return lambda at: marks.band(
                layer, self.px(layer.x[at]), self.py(layer.lower[at]), self.py(layer.upper[at])
            )
        places = self.places(number, layer)
        x, y = self.px(places[0]), self.py(places[1])
        boxes = self._pixels(self.boxes(number, layer)) if layer.mark == "bars" else None
        whiskers = None if layer.lower is None else self._pixels(self.whiskers(number, layer))

        def draw(at: slice) -> str:
            if layer.mark == "line":
                along, up = cut_to_frame(places[0][at], places[1][at], self.x, self.y)
                return marks.line(layer, self.px(along), self.py(up))
            if layer.mark == "cells":
                return self._cells(number, layer.take(at)) + _labels(
                    layer.take(at), x[at], y[at] + 4, "middle"
                )
            drawn = marks.boxes(layer, *_stretch(boxes, at), opacity_of(layer)) if boxes else ""
            if whiskers:
                drawn += marks.segments(*_stretch(whiskers, at), stroke)
            if layer.mark == "points":
                drawn += marks.points(layer, x[at], y[at], 1.6 if own else 1)
            return (
                drawn
                if layer.text is None
                else drawn + _labels(layer.take(at), x[at] + 6, y[at] - 6, "start")
            )

        return draw

    def _cells(self, number: int, layer: Layer) -> str:
        (x1, y1, x2, y2), opacities = self._pixels(self.boxes(number, layer)), cell_opacities(layer)
        levels = ((level, opacities == level) for level in np.unique(opacities[opacities > 0]))
        return "".join(marks.boxes(layer, x1[at], y1[at], x2[at], y2[at], level) for level, at in levels)


def _stretch(corners: Corners, at: slice) -> Corners:
    return corners[0][at], corners[1][at], corners[2][at], corners[3][at]


def _labels(layer: Layer, x: Floats, y: Floats, anchor: str) -> str:
    if layer.text is None:
        return ""
    return "".join(
        marks.words(name, a, b, anchor, f' fill="{INK}"')
        for name, a, b in zip(layer.text, x, y, strict=True)
        if isinstance(name, str) and name and np.isfinite(a + b)
    )


def _lines(lines: list[str], x: float, y: float, anchor: str = "middle", extra: str = "") -> list[str]:
    return [marks.words(line, x, y + 13 * number, anchor, extra) for number, line in enumerate(lines)]
