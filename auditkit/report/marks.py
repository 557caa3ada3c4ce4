"""SVG for a layer's marks, given their places in pixels.

A series is a few long paths, not an element a point: that is what keeps pages small and the PDF quick.
"""

import re
from itertools import groupby

import numpy as np
from markupsafe import escape

from ..model.arrays import Floats, Ints
from ..results.figures import Layer
from .tones import STYLES, Marker, Stroke, opacity_of, stroke_of

CROWD, BIN_ABOVE = 150, 2000
"""Above so many, points are drawn smaller, and then thinned."""
_BINS = 700
_PER_PATH = 100
_NO_TENTHS = re.compile(r"\.0(?!\d)")

_MARKERS: dict[Marker, str] = {
    "circle": "h.01",
    "square": "m-2.7-2.7h5.4v5.4h-5.4z",
    "up": "m0-4.2l3.9 6.8h-7.8z",
    "down": "m0 4.2l3.9-6.8h-7.8z",
    "diamond": "m0-4.2l4.2 4.2l-4.2 4.2l-4.2-4.2z",
    "star": "m0-6l1.4 4.1h4.3l-3.4 2.6l1.2 4.2l-3.5-2.5l-3.5 2.5l1.2-4.2l-3.4-2.6h4.3z",
}


def _paths(pieces: list[str], attributes: str) -> str:
    chunks = (pieces[start : start + _PER_PATH] for start in range(0, len(pieces), _PER_PATH))
    return "".join(_path("".join(chunk), attributes) for chunk in chunks)


def _path(outline: str, attributes: str) -> str:
    return f'<path d="{_NO_TENTHS.sub("", outline)}" {attributes}/>' if outline else ""


def _finite(*series: Floats) -> list[tuple[float, ...]]:
    return [row for row in zip(*(values.tolist() for values in series), strict=True) if sum(row) == sum(row)]


def segments(x1: Floats, y1: Floats, x2: Floats, y2: Floats, stroke: Stroke) -> str:
    pieces = ["M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*row) for row in _finite(x1, y1, x2, y2)]
    return _paths(list(dict.fromkeys(pieces)), _stroke(stroke))


def _stroke(stroke: Stroke) -> str:
    dashes = f' stroke-dasharray="{" ".join(map(str, stroke.dash))}"' if stroke.dash else ""
    return f'fill="none" stroke="{stroke.colour}" stroke-width="{stroke.width}"{dashes}'


def line(layer: Layer, x: Floats, y: Floats) -> str:
    drawn = np.isfinite(x + y)
    moves = np.where(np.concatenate([[False], drawn[:-1]]), "L", "M")[drawn]
    steps = (f"{move}{a:.1f} {b:.1f}" for move, (a, b) in zip(moves, _finite(x, y), strict=True))
    outline = "".join(step for step, _ in groupby(steps))
    return _path(outline, f'{_stroke(stroke_of(layer))} stroke-linejoin="round"')


def thinned(x: Floats, y: Floats) -> tuple[Ints, Ints]:
    """Which of many points to draw, and for how many each stands.

    They are one from each occupied cell of the finest grid that leaves few enough.
    """
    x, y = np.nan_to_num(x, nan=-99), np.nan_to_num(y, nan=-99)
    for cell in (2, 3, 4, 6, 8, 12, 24):
        cells = (x // cell * 4096 + y // cell).astype(np.int64)
        _, kept, crowd = np.unique(cells, return_index=True, return_counts=True)
        if len(kept) <= _BINS:
            break
    return kept, crowd


def points(layer: Layer, x: Floats, y: Floats, scale: float = 1) -> str:
    style = STYLES[layer.tone]
    crowded = len(x) > CROWD
    piece = ("M%.0f %.0f" if crowded else "M%.1f %.1f") + _MARKERS[style.marker]
    pieces = list(dict.fromkeys(piece % place for place in _finite(x, y)))
    if style.marker == "circle":
        width = (4 if layer.tone == "muted" or crowded else 5.5) * scale
        return _paths(pieces, f'{_stroke(Stroke(style.colour, width))} stroke-linecap="round"')
    edge = "" if len(pieces) > 20 else f'stroke="{style.colour}" stroke-width="{style.edge * scale:g}"'
    return _paths(pieces, f'fill="{style.colour}" {edge}')


def band(layer: Layer, x: Floats, lower: Floats, upper: Floats) -> str:
    rows = _finite(x, lower, upper)
    outline = [f"{a:.1f} {b:.1f}" for a, b, _ in rows] + [f"{a:.1f} {c:.1f}" for a, _, c in reversed(rows)]
    fill = f'fill="{STYLES[layer.tone].colour}" fill-opacity="{opacity_of(layer)}"'
    return _path(f"M{'L'.join(outline)}z", fill) if rows else ""


def boxes(layer: Layer, x1: Floats, y1: Floats, x2: Floats, y2: Floats, opacity: float) -> str:
    pieces = ["M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z".format(*row) for row in _finite(x1, y1, x2, y2)]
    return _paths(pieces, f'fill="{STYLES[layer.tone].colour}" fill-opacity="{opacity:.2f}"')


def words(text: str, x: float, y: float, anchor: str = "middle", extra: str = "") -> str:
    return (
        f'<text x="{round(x, 1):g}" y="{round(y, 1):g}" text-anchor="{anchor}"{extra}>{escape(text)}</text>'
    )


def swatch(layer: Layer) -> str:
    """The layer's sample for the legend."""
    left, middle, right, top, centre, bottom = (np.array([v], dtype=float) for v in (1, 12, 23, 1, 7, 13))
    if layer.mark == "points":
        drawn = points(layer, middle, centre)
    elif layer.mark in ("line", "rule"):
        drawn = line(layer, np.append(left, right), np.append(centre, centre))
    else:
        drawn = boxes(layer, left + 3, top, right - 3, bottom, opacity_of(layer, in_legend=True))
    return (
        '<svg class="swatch" viewBox="0 0 24 14" width="24" height="14"'
        f' aria-hidden="true"><title>Key</title>{drawn}</svg>'
    )
