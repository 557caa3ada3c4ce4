"""Both renderers put each kind of mark where their own tick labels say that its numbers are."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.colors import to_hex
from numpy.testing import assert_allclose

import auditkit
from auditkit import Axis, Figure, Layer, Panel
from auditkit.report.drawing import Drawing
from auditkit.report.plotting import plot
from auditkit.report.scales import Scale, cut_to_frame
from auditkit.report.tones import STYLES

X, Y = Axis("x", limits=(0, 10)), Axis("y", limits=(-4, 6))
ROWS = Axis("", categories=("0", "1", "2"))
"""Named by their coordinates, so that their labels can be read as a scale."""


def reader(ticks, log):
    """From a place on the page to a value, by the first and last of the (label, place) ticks."""
    (first, start), *_, (last, end) = ((float(label.replace("−", "-")), place) for label, place in ticks)

    def read(place):
        share = (place - start) / (end - start)
        return first * (last / first) ** share if log else first + share * (last - first)

    return read


def vertices(d):
    """The corners of an SVG path, less the relative steps that outline a marker."""
    found = []
    for command, numbers in re.findall(r"([MLHV])([\d. -]+)", d):
        at = list(map(float, numbers.split()))
        if command in "HV":
            at = [*at, found[-1][1]] if command == "H" else [found[-1][0], *at]
        found.append(at)
    return found


def from_svg(figure, owner=None):
    """Every corner in each colour, and the words written in the panel, in the units of the data."""
    panel, svg = (
        figure.panels[0],
        ElementTree.fromstring(
            (Drawing(figure).own_panels([owner])[0] if owner else Drawing(figure).panels())[0]
        ),
    )
    ticks = [text for text in svg.iter("text") if re.fullmatch(r"−?[\d.]+", text.text)]
    x = reader([(t.text, float(t.get("x"))) for t in ticks if t.get("text-anchor") == "middle"], panel.x.log)
    y = reader([(t.text, float(t.get("y")) - 4) for t in ticks if t.get("text-anchor") == "end"], panel.y.log)
    found = {}
    for path in svg.iter("path"):
        colour = path.get("stroke") or path.get("fill")
        found.setdefault(colour, []).extend((x(a), y(b)) for a, b in vertices(path.get("d")))
    return found | {t.text: [(x(float(t.get("x"))), y(float(t.get("y")) - 4))] for t in svg.iter("text")}


def from_matplotlib(figure, owner=None):
    panel, (ax,) = figure.panels[0], plot(figure.only(owner) if owner else figure).axes
    x, y = (
        reader([(t.get_text(), t.get_transform().transform(t.get_position())[n]) for t in labels], axis.log)
        for n, (labels, axis) in enumerate([(ax.get_xticklabels(), panel.x), (ax.get_yticklabels(), panel.y)])
    )
    drawn = [(line.get_color(), line, line.get_xydata()) for line in ax.lines]
    for shapes in ax.collections:
        colour = shapes.get_facecolor() if len(shapes.get_facecolor()) else shapes.get_edgecolor()
        drawn += [(colour[0], shapes, path.vertices) for path in shapes.get_paths()]
    found = {}
    for colour, artist, places in drawn:
        assert artist.get_visible()
        on_page = artist.get_transform().transform(places[np.isfinite(places).all(axis=1)])
        found.setdefault(to_hex(colour), []).extend((x(a), y(b)) for a, b in on_page)
    return found | {text.get_text(): [text.xy] for text in ax.texts}


@pytest.fixture(params=[from_svg, from_matplotlib])
def draw(request):
    return lambda *layers, x=X, y=Y, owner=None: request.param(
        Figure("f", "F", "", [Panel(x, y, list(layers))]), owner
    )


def assert_at(drawn, expected):
    """The same places, to within the tenth of a pixel that the SVG keeps."""
    apart = np.abs(np.array(drawn)[:, None] - np.array(expected)).max(axis=2)
    assert apart.min(axis=0).max() < 0.01 and apart.min(axis=1).max() < 0.01, drawn


def box(left, right, bottom, top):
    return [(x, y) for x in (left, right) for y in (bottom, top)]


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        (Layer("line", [1, 3, 5, 8], [0, 2, np.nan, -3]), [(1, 0), (3, 2), (8, -3)]),
        (Layer("points", [1, 7, np.nan], [5, -2, 1]), [(1, 5), (7, -2)]),
        (Layer("points", [2], [1], lower=[-1], upper=[4]), [(2, -1), (2, 1), (2, 4)]),
        (Layer("band", [1, 9], lower=[-2, 0], upper=[1, 5]), [(1, -2), (9, 0), (1, 1), (9, 5)]),
        (Layer("rule", x=[3, 4]), box(3, 4, -4, 6)),
        (Layer("rule", y=[1]), [(0, 1), (10, 1)]),
        (Layer("bars", [2, 4], [3, -1]), box(1.08, 2.92, 0, 3) + box(3.08, 4.92, 0, -1)),
        (Layer("cells", [2, 4], [1, 2], shade=[1, 0.5]), box(1, 3, 0.5, 1.5) + box(3, 5, 1.5, 2.5)),
    ],
    ids=lambda value: getattr(value, "mark", ""),
)
def test_each_mark(draw, layer, expected):
    assert_at(draw(layer)[STYLES["ink"].colour], expected)


def test_every_layer_is_drawn_in_its_own_tone(draw):
    tones = ["machine", "human", "ink", "muted", "accent", "fourth"]
    drawn = draw(*(Layer("points", [n + 1], [n - 2], tone=tone) for n, tone in enumerate(tones)))
    for n, tone in enumerate(tones):
        assert_at(drawn[STYLES[tone].colour], [(n + 1, n - 2)])


def test_logarithmic_axes(draw):
    axis = Axis("", limits=(0.1, 10), log=True)
    assert_at(draw(Layer("points", [0.3], [2]), x=axis, y=axis)[STYLES["ink"].colour], [(0.3, 2)])


def test_series_stand_side_by_side_in_a_row_with_their_whiskers_along_it(draw):
    first = Layer("points", [4], [2], tone="human", lower=[3], upper=[7])
    drawn = draw(first, Layer("bars", [5], [2], tone="machine"), y=ROWS)
    assert_at(drawn[STYLES["human"].colour], [(3, 1.82), (4, 1.82), (7, 1.82)])
    assert_at(drawn[STYLES["machine"].colour], box(0, 5, 2.015, 2.345))


def test_a_cells_text_is_in_its_middle(draw):
    drawn = draw(Layer("cells", [2, 4], [1, 2], shade=[1, 0], text=["one", "two"]))
    assert_at(drawn["one"], [(2, 1)])
    assert_at(drawn["two"], [(4, 2)])


def test_an_owner_gets_their_own_mark_and_what_is_shared(draw):
    owned = Layer("points", [1, 2, 3], [3, 4, 5], tone="human", owners=["b", "a", "c"])
    drawn = draw(Layer("line", [0, 9], [0, 1]), owned, owner="a")
    assert_at(drawn[STYLES["human"].colour], [(2, 4)])
    assert_at(drawn[STYLES["ink"].colour], [(0, 0), (9, 1)])


def both(panel):
    figure = Figure("f", "F", "", [panel])
    return ElementTree.fromstring(Drawing(figure).panels()[0]), plot(figure).axes[0]


def test_values_rise_to_the_right_and_upwards_and_named_rows_run_down():
    for axis, direction in [(Y, 1), (ROWS, -1)]:
        svg, ax = both(Panel(X, axis, [Layer("line", [1, 2], [0, 1])]))
        assert np.sign(np.diff(vertices(svg[-1].get("d")), axis=0)).tolist() == [[1, -direction]]
        assert np.sign(np.diff(ax.transData.transform([(1, 0), (2, 1)]), axis=0)).tolist() == [[1, direction]]


def test_a_line_breaks_at_a_gap():
    svg, ax = both(Panel(X, Y, [Layer("line", range(5), [0, 1, np.nan, 2, 3])]))
    assert re.sub(r"[^ML]", "", svg[-1].get("d")) == "MLML" and np.isnan(ax.lines[0].get_ydata()[2])


def test_a_larger_shade_is_darker():
    svg, ax = both(Panel(X, Y, [Layer("cells", [2, 4], [1, 1], shade=[1, 0.5])]))
    cells = sorted((vertices(p.get("d"))[0], float(p.get("fill-opacity"))) for p in svg[-2:])
    assert_allclose(
        [[opacity for _, opacity in cells], ax.collections[0].get_facecolor()[:, 3]], [[0.62, 0.31]] * 2
    )


@pytest.mark.parametrize(
    ("form", "labels"), [("rate", ["−20%", "0%", "20%"]), ("points", ["−20", "0", "+20"])]
)
def test_shares_are_labelled_in_hundredths(form, labels):
    svg, ax = both(Panel(Axis("", form, limits=(-0.2, 0.2)), Y, []))
    assert set(labels) <= {text.text for text in svg.iter("text")}
    assert [ax.xaxis.get_major_formatter()(tick) for tick in (-0.2, 0, 0.2)] == labels


def test_an_axis_holds_whiskers_and_does_not_hide_a_rule_at_zero():
    layers = [Layer("rule", x=[0]), Layer("points", [5], [0], lower=[2], upper=[30])]
    low, high = both(Panel(Axis(""), ROWS, layers))[1].get_xlim()
    assert -3 < low < 0 and 30 < high < 33


def test_a_line_that_leaves_the_frame_stops_there_and_does_not_run_along_it():
    across, up = Scale(0, 0.3, False, []), Scale(0.2, 1, False, [])
    x, y = cut_to_frame(np.array([0, 0.1, 0.2, 0.4, 1]), np.array([0, 0.4, 0.5, 0.7, 1]), across, up)
    assert np.c_[x, y][1:] == pytest.approx(np.array([[0.05, 0.2], [0.1, 0.4], [0.2, 0.5], [0.3, 0.6]]))
    axes = auditkit.Axis("x", limits=(0, 0.3)), auditkit.Axis("y", limits=(0, 1))
    line = auditkit.Layer("line", [0, 0.2, 0.4, 1], [0, 0.5, 0.7, 1])
    (svg,) = Drawing(auditkit.Figure("f", "F", "", [auditkit.Panel(*axes, [line])])).panels()
    assert re.findall(r'd="([^"]*)"[^>]*linejoin', svg)[0].count("L") == 2
