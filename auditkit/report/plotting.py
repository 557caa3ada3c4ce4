"""Draws a figure's description with matplotlib, for notebooks, papers and slides.

pyplot is not used, and rcParams are left as they were.
"""

import io
import re
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import Bbox, TransformedBbox

from ..errors import InputError
from ..printable import printable
from ..results.figures import Axis, Figure, Layer, Panel
from .layout import LETTER, Layout, grid_of, legend_of, letters, wrapped
from .marks import BIN_ABOVE, CROWD
from .scales import tick_label
from .tones import AXIS, GRID, INK, SOFT_INK, STYLES, cell_opacities, opacity_of, stroke_of

_INCH = 100
"""In the layout's pixels. A figure is then as wide as the text of a page."""
_POINT = 72 / _INCH
_MARKERS = {
    "circle": ("o", 5.5),
    "square": ("s", 6),
    "up": ("^", 7.5),
    "down": ("v", 7.5),
    "diamond": ("D", 6),
    "star": ("*", 12),
}
_OTHER_LETTERS = re.compile(r"[^\x00-\u04ff\u2000-\u22ff]")
"""Any but Latin, Greek and Cyrillic ones, punctuation and mathematical signs."""
_OTHER_SCRIPTS = (
    *(f"Noto Sans {script}" for script in ("CJK SC", "Arabic", "Devanagari", "Bengali", "Tamil", "Thai")),
    *("Noto Sans Ethiopic", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Arial Unicode MS"),
)


class Plot(matplotlib.figure.Figure):
    """A matplotlib figure that a notebook shows though pyplot was never imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return file_bytes(self, "png", dpi=240), {"width": round(120 * self.get_figwidth())}


def file_bytes(plot: matplotlib.figure.Figure, kind: str, dpi: int = 300) -> bytes:
    """The figure as an svg, png or pdf file, whose text can be edited and which holds no date."""
    written = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    # Journals ask for TrueType (42), but East Asian fonts are of another kind, which only Type 3 can hold.
    east_asian = any(re.search("[\u2e80-\U0003ffff]", text.get_text()) for text in plot.findobj(Text))
    fonts = 3 if east_asian else 42
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "auditkit", "pdf.fonttype": fonts}):
        plot.savefig(written, format=kind, dpi=dpi, metadata=undated)
    return written.getvalue()


def plot(figure: Figure, caption: bool = True) -> Plot:
    """A new figure: the title, the legend, the panels and the caption, from top to bottom."""
    across, width, height = grid_of(figure)
    layouts = [Layout(panel, width, height) for panel in figure.panels]
    rows = [layouts[start : start + across] for start in range(0, len(layouts), across)]
    heights = [max(layout.plot_height for layout in row) for row in rows]
    width *= across
    title = wrapped(figure.title, int(width / LETTER / 1.35), 3) if caption else []
    note = wrapped(figure.caption, int(width / LETTER * 1.1), 20) if caption else []
    keys = legend_of(figure.panels)
    columns = _legend_columns(list(keys), width)
    above_legend = 8 + 19 * len(title)
    top, bottom = above_legend + 18 * -(-len(keys) // columns) + 2, 14.5 * len(note) + 10 * bool(note)
    total = top + bottom + sum(heights) + sum(max(map(_room_for_words, row)) for row in rows)

    drawn = Plot(figsize=(width / _INCH, total / _INCH), facecolor="white")
    drawn.set_layout_engine(
        "constrained", rect=(0, bottom / total, 1, 1 - (top + bottom) / total), w_pad=0.08, h_pad=0.06
    )
    grid = drawn.add_gridspec(len(rows), across, height_ratios=heights)
    for number, layout in enumerate(layouts):
        _panel(drawn.add_subplot(grid[number]), layout, heights[number // across])
    left = 8 / width
    if title:
        drawn.suptitle(
            _text(title), x=left, y=1 - 7 / total, ha="left", weight="bold", **_font(title, 14, INK)
        )
    if note:
        drawn.text(left, 7 / total, _text(note), va="bottom", linespacing=1.3, **_font(note, 10.5))
    if keys:
        place = {"loc": "upper left", "bbox_to_anchor": (left, 1 - above_legend / total), "borderaxespad": 0}
        _legend(drawn, keys, width, 11.5, ncols=columns, frameon=False, borderpad=0.2, **place)
    return drawn


def plot_into(figure: Figure, given: Axes | Sequence[Axes], caption: bool = True) -> matplotlib.figure.Figure:
    """Draw in the caller's axes: one for each panel, or a single one whose room the panels share."""
    axes, many = list(np.ravel(np.array(given, dtype=object))), len(figure.panels)
    if not all(isinstance(ax, Axes) for ax in axes):
        raise InputError(f"ax= takes a matplotlib Axes or a list of them, not {given!r}.")
    if len(axes) == 1 < many and (room := axes[0].get_subplotspec()):
        across = grid_of(figure)[0]
        grid = room.subgridspec(-(-many // across), across, wspace=0.4, hspace=0.5)
        axes[0].set_subplotspec(grid[0])
        axes += [axes[0].figure.add_subplot(grid[number]) for number in range(1, many)]
    if len(axes) != many:
        raise InputError(
            f"Figure {figure.name!r} needs {many} axes, one for each panel, and ax= gives {len(axes)}."
            " Choose one panel with panel=."
        )
    for ax, panel in zip(axes, figure.panels, strict=True):
        width, height = ax.bbox.size / ax.figure.dpi * _INCH
        if many == 1 and caption:
            panel = Panel(
                panel.x, panel.y, panel.layers, ": ".join(filter(None, [figure.title, panel.title]))
            )
        _panel(ax, Layout(panel, int(width) + 60, int(height) + 60), height)
    if keys := legend_of(figure.panels):
        _legend(axes[0], keys, 300, 9.5, loc="best", edgecolor=GRID, facecolor="white", labelspacing=0.3)
    root: matplotlib.figure.Figure = axes[0].get_figure(root=True)
    return root


def _title(layout: Layout) -> list[str]:
    """matplotlib centres it over the axes, not over the whole panel."""
    return wrapped(layout.panel.title, int((layout.right - layout.left + 20) / LETTER / 1.1), 3)


def _room_for_words(layout: Layout) -> int:
    tick_lines = max((len(lines) for _, lines in layout.x_ticks()), default=0)
    return 28 + 14 * (len(_title(layout)) + len(layout.x_label) + tick_lines)


def _panel(ax: Axes, layout: Layout, height: float) -> None:
    panel = layout.panel
    ax.set(xscale="log" if layout.x.log else "linear", yscale="log" if layout.y.log else "linear")
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.minorticks_off()
    ax.tick_params(length=0, pad=4, top=False, right=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=AXIS, linewidth=_POINT, zorder=1, visible=True)
    for drawn, axis, ticks, label in (
        (ax.xaxis, panel.x, layout.x_ticks(), layout.x_label),
        (ax.yaxis, panel.y, layout.y_ticks(height), layout.y_label),
    ):
        names = [_text(name) for _, name in ticks]
        drawn.set_ticks([tick for tick, _ in ticks], names, **_font(names))
        drawn.set_label_text(_text(label), **_font(label, colour=INK))
        drawn.grid(False)
        if not axis.categories:
            drawn.set_major_formatter(partial(_tick_label, axis))
            drawn.grid(True, color=GRID, linewidth=_POINT, linestyle="-")
    ax.set_xlim(layout.x.low, layout.x.high)
    ax.set_ylim(*sorted((layout.y.low, layout.y.high), reverse=layout.sideways))
    title = _title(layout)
    ax.set_title(_text(title), weight="bold", **_font(title, colour=INK))
    for number, layer in enumerate(panel.layers):
        for artist in _marks(ax, layout, number, layer):
            # Layers cover one another in their order, and a crowd would make a vector file huge.
            artist.set(zorder=2, label=layer.label, rasterized=len(layer) > BIN_ABOVE, in_layout=False)


def _tick_label(axis: Axis, tick: float, position: int) -> str:
    return tick_label(axis, tick)


def _marks(ax: Axes, layout: Layout, number: int, layer: Layer) -> list[Artist]:
    colour, (x, y) = STYLES[layer.tone].colour, layout.places(number, layer)
    if layer.mark == "rule":
        rule, places = (ax.axhline, y) if x is None else (ax.axvline, x)
        return [rule(place, **_stroke(layer)) for place in places[np.isfinite(places)]]
    if layer.mark == "band":
        return [ax.fill_between(x, layer.lower, layer.upper, color=colour, alpha=opacity_of(layer), lw=0)]
    if layer.mark == "line":
        return [ax.add_line(Line2D(x, y, **_stroke(layer)))]
    drawn: list[Artist] = []
    if layer.mark != "points":
        x1, y1, x2, y2 = layout.boxes(number, layer)
        corners = np.column_stack([x1, y1, x2, y1, x2, y2, x1, y2]).reshape(-1, 4, 2)
        opacity = cell_opacities(layer) if layer.mark == "cells" else np.full(len(layer), opacity_of(layer))
        if (whole := np.isfinite(x + y)).any():
            boxes = PolyCollection(
                list(corners[whole]), facecolors=to_rgba_array(colour, opacity[whole]), lw=0
            )
            boxes.set_antialiased(False)  # Neighbouring cells would show a seam.
            drawn.append(ax.add_collection(boxes))
    if layer.lower is not None:
        ends, stroke = np.column_stack(layout.whiskers(number, layer)), stroke_of(layer)
        whiskers = list(ends[np.isfinite(ends).all(axis=1)].reshape(-1, 2, 2))
        drawn.append(
            ax.add_collection(LineCollection(whiskers, color=stroke.colour, lw=stroke.width * _POINT))
        )
    if layer.mark == "points":
        drawn.append(ax.add_line(Line2D(x, y, **_marker(layer))))
        # A little wider than the axes, so that a point on their edge is whole.
        drawn[-1].set_clip_box(TransformedBbox(Bbox.unit().padded(0.025), ax.transAxes))
    offset, align = ((0, 0), "center") if layer.mark == "cells" else ((4, 7), "left")
    for text, a, b in zip(layer.text, x, y, strict=True) if layer.text is not None else ():
        if isinstance(text, str) and np.isfinite(a + b):
            style: dict[str, Any] = _font([text], colour=INK)
            style |= {"ha": align, "va": "center", "in_layout": False}
            ax.annotate(_text([text]), (a, b), offset, textcoords="offset points", **style)
    return drawn


def _stroke(layer: Layer) -> dict[str, Any]:
    stroke = stroke_of(layer)
    # matplotlib measures dashes in line widths.
    dashes = (0, [length / stroke.width for length in stroke.dash]) if stroke.dash else "-"
    return {"color": stroke.colour, "linewidth": stroke.width * _POINT, "linestyle": dashes, "marker": ""}


def _marker(layer: Layer, in_legend: bool = False) -> dict[str, Any]:
    style = STYLES[layer.tone]
    marker, size = _MARKERS[style.marker]
    if not in_legend:
        size *= 0.7 if len(layer) > CROWD or layer.tone == "muted" else 1.25 if len(layer) == 1 else 1
    return {"color": style.colour, "marker": marker, "markersize": size * _POINT, "mew": 0.6, "linestyle": ""}


def _legend_columns(names: list[str], width: int) -> int:
    """The most that fit, and no more than that number of rows needs."""
    sizes = [LETTER * letters(name) + 42 for name in names]
    for rows in range(1, len(names)):
        columns = np.array_split(sizes, -(-len(names) // rows))
        if sum(column.max() for column in columns) <= width:
            return len(columns)
    return 1


def _legend(holder: Axes | Plot, keys: dict[str, Layer], width: int, size: float, **place: Any) -> None:
    def sample(layer: Layer) -> Artist:
        if layer.mark in ("bars", "band", "cells"):
            return Patch(color=STYLES[layer.tone].colour, alpha=opacity_of(layer, in_legend=True), lw=0)
        return Line2D(
            [], [], **(_marker(layer, in_legend=True) if layer.mark == "points" else _stroke(layer))
        )

    names = [_text(wrapped(name, int(width / LETTER) - 10, 1)) for name in keys]
    spacing: dict[str, Any] = {
        "handlelength": 1.8,
        "handletextpad": 0.5,
        "columnspacing": 1.2,
        "fontsize": size * _POINT,
    }
    legend = holder.legend(list(map(sample, keys.values())), names, **spacing, **place)
    for text in legend.get_texts():
        text.set(**_font(names, size, INK))


def _text(lines: list[str]) -> str:
    """Without the control characters that no font draws and no SVG file may hold."""
    return "\n".join(map(printable, lines))


def _font(lines: list[str], size: float = 11.5, colour: str = SOFT_INK) -> dict[str, Any]:
    """Users' text is never read as mathematics or as TeX."""
    # matplotlib looks up every family each time that it measures a text, so few texts get the long list.
    others = _other_fonts() if _OTHER_LETTERS.search("".join(lines)) else []
    return {
        "fontfamily": ["DejaVu Sans", *others, "sans-serif"],
        "fontsize": size * _POINT,
        "color": colour,
        "parse_math": False,
        "usetex": False,
    }


@cache
def _other_fonts() -> list[str]:
    # matplotlib takes each letter from the first font that has it, and complains of any that is absent.
    installed = set(fontManager.get_font_names())
    return [name for name in _OTHER_SCRIPTS if name in installed]
