import html
import re
import xml.etree.ElementTree as ElementTree
from dataclasses import replace

import numpy as np
import pytest

import auditkit
from auditkit import Axis, Figure, Layer, Panel
from auditkit.report.drawing import Drawing
from auditkit.report.ownership import file_stems
from auditkit.report.pages import Pages
from auditkit.report.scales import Scale
from tests.conftest import QUICK, ROLES
from tests.report.conftest import AWKWARD_IDS


def words_of(path):
    return " ".join(
        html.unescape(re.sub(r"<style>.*?</style>|<[^>]+>", "", path.read_text("utf-8"), flags=re.S)).split()
    )


def test_a_dossier_tells_the_counts_and_names_nobody_else(awkward):
    for row in auditkit.open_audit(awkward).makers.query("maker.str.startswith('D-')").itertuples():
        path = awkward / f"makers/{row.maker}.html"
        assert set(re.findall(r"\bD-\d\d\b", path.read_text("utf-8"))) == {row.maker}
        assert (
            f"On {row.n} cases, {row.maker} flagged {row.flags} and caught {row.tp} of {row.positives}"
            f" events. With {row.flags} flags the machine would have caught {row.tp + row.gain:g}."
        ) in words_of(path)


def test_each_awkward_dossier_is_as_it_would_be_written_with_no_other(awkward):
    pages, stems = Pages(auditkit.open_audit(awkward).results), file_stems(AWKWARD_IDS)
    for maker, stem in stems.items():
        written = (awkward / f"makers/{stem}.html").read_text("utf-8").partition("</style>")[2]
        assert written == pages.dossier("maker", maker).partition("</style>")[2]
        assert html.unescape(re.search("<h1>(.*)</h1>", written)[1]) == maker


def test_file_names_are_safe_and_distinct_on_every_system(awkward):
    stems = file_stems([*AWKWARD_IDS, "nul", "a" * 300, "D-01"])
    assert len({stem.lower() for stem in stems.values()}) == len(stems) and stems["D-01"] == "D-01"
    assert all(
        re.fullmatch(r"[\w~-]{1,48}", stem, re.ASCII) and stem.lower() not in ("con", "nul")
        for stem in stems.values()
    )
    assert len(list((awkward / "makers").iterdir())) == 40 and not (awkward / "x.html").exists()


def test_the_funnels_marks_are_the_verdicts(awkward):
    audit = auditkit.open_audit(awkward)
    funnel = next(f for section in audit.results.sections for f in section.figures if f.name == "funnel")
    makers = audit.makers.set_index("maker")
    layers = [layer for layer in funnel.panels[0].layers if layer.owners is not None]
    assert sum(len(layer.x) for layer in layers) == len(makers)
    for layer in layers:
        own = makers.loc[list(layer.owners)]
        assert layer.label.lower().replace(" ", "_").startswith(own["verdict"].unique().item())
        np.testing.assert_allclose([layer.x, layer.y], [own["human_only"] + own["machine_only"], own["gain"]])


def test_every_figure_is_well_formed_svg(awkward):
    drawings = re.findall(r"<svg.*?</svg>", (awkward / "index.html").read_text("utf-8"), re.S)
    assert len(drawings) > 10
    for drawing in drawings:
        elements = list(ElementTree.fromstring(drawing).iter())
        assert {element.tag for element in elements} <= {"svg", "title", "path", "text"}
        assert not any("nan" in element.get("d", "") for element in elements)


def test_a_point_is_drawn_where_the_axes_say():
    panel = Panel(
        Axis("x", limits=(0, 10)), Axis("y", limits=(1, 100), log=True), [Layer("points", [4], [10])]
    )
    svg = ElementTree.fromstring(Drawing(Figure("f", "F", "", [panel])).panels()[0])
    x, y = map(float, re.match(r"M([\d.]+) ([\d.]+)", svg[-1].get("d")).groups())
    ticks = {(text.text, text.get("text-anchor")): text for text in svg.iter("text")}
    assert x == float(ticks["4", "middle"].get("x")) and y == pytest.approx(
        float(ticks["10", "end"].get("y")) - 4
    )


@pytest.mark.parametrize("cases", [[397, 413], [7500, 7500], [60, 110], [3, 90_000]])
def test_a_log_axis_has_numbers_however_narrow_its_range(cases):
    ticks = Scale.fit(auditkit.Axis("Cases", log=True), np.array(cases, float), 5).ticks
    assert 2 <= len(ticks) <= 7 and all(cases[0] / 1.2 < tick < cases[1] * 1.2 for tick, _ in ticks)


def test_a_crowd_of_points_is_binned_and_keeps_its_outlier():
    x, y = np.random.default_rng(0).normal(size=(2, 30_000))
    layer = Layer("points", np.append(x, 50), np.append(y, 50))
    svg = Drawing(Figure("f", "F", "", [Panel(Axis("x", limits=(-5, 50)), Axis("y"), [layer])])).panels()[0]
    assert svg.count("h.01") <= 700 and "M544 " in svg


def test_words_logo_and_templates_are_the_users(clinic, tmp_path):
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    (tmp_path / "custom.css").write_text("h1 { color: teal }")
    (tmp_path / "glossary.html").write_text("Our own glossary of {{ '[cases]' | words }}")
    settings = {
        "maker_word": "doctor",
        "case_word": "pregnancy",
        "logo": tmp_path / "logo.svg",
        "templates": tmp_path,
    }
    folder = auditkit.audit(clinic, **ROLES, **QUICK, **settings).write(tmp_path / "out")
    page = (folder / "index.html").read_text("utf-8")
    assert (
        "color: teal" in page and "Our own glossary of pregnancies" in page and "data:image/svg+xml" in page
    )
    assert "12 doctors, who decided on 5,013 pregnancies" in words_of(folder / "index.html")
    assert not re.search(r"\[(maker|case|event)s?\]|decision maker", page.partition("<script>")[0], re.I)
    assert auditkit.verify(folder, clinic, templates=tmp_path)


def test_the_report_shows_the_settings_that_chose_the_rows(clinic, tmp_path):
    settings = {"where": "score > 0.01", "date": "day", "from_": "2026Q1", "seed": 7}
    folder = auditkit.audit(clinic.assign(day="2026-02-03"), **ROLES, **QUICK, **settings).write(
        tmp_path / "out"
    )
    said = words_of(folder / "index.html")
    assert all(part in said for part in ("Dated from 2026Q1", "--where score > 0.01", "--seed 7"))


def test_words_from_a_strangers_folder_stay_text(clinic):
    results = auditkit.audit(clinic, **ROLES, **QUICK).results
    results.settings["maker_word"] = "<marquee>"
    page = Pages(results).report()
    assert "&lt;marquee&gt;" in page and "<marquee>" not in page


def test_wide_letters_in_a_figures_label_wrap_inside_it():
    labels = Axis("", categories=("汉" * 60,))
    figure = Figure("f", "F", "", [Panel(Axis("x"), labels, [Layer("points", [1], [0])])])
    lines = re.findall(r'<text x="([\d.]+)"[^>]*>(汉+…?)<', Drawing(figure).panels()[0])
    # A Chinese character is as wide as the type is high, 11.5 pixels, and the text ends at x.
    assert all(11.5 * len(line) <= float(x) for x, line in lines)
    assert len(lines) == 2 and lines[1][1].endswith("…")


def test_a_trials_first_page_says_what_was_taken_on_trust(clinic, tmp_path):
    rows = clinic.assign(shown=clinic.index % 2)
    roles = {"maker": "maker", "decision": "decision", "outcome": "outcome", "treatment": "shown"}
    folder = auditkit.audit(rows, **roles, estimator="decisions", pdf=False).write(tmp_path / "out")
    assert "on trust?</dt>\n<dd>That chance alone" in (folder / "index.html").read_text("utf-8")


def test_each_audit_of_one_process_has_its_own_words_and_templates(clinic, tmp_path):
    results = auditkit.audit(clinic, **ROLES, **QUICK).results
    for word, added in (("judge", ""), ("nurse", ""), ("pilot", "!")):
        (tmp_path / "reply.html").write_text(f'{{{{ "Dear [maker]{added}" | words }}}}.')
        worded = replace(results, settings=results.settings | {"maker_word": word})
        page = Pages(worded, str(tmp_path)).dossier("maker", "D-01")
        assert f"All {word}s" in page and f"Dear {word}{added}." in page
