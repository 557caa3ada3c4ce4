import functools
import http.server
import io
import os
import re
import threading
import unicodedata

import pytest
from pypdf import PdfReader

import auditkit
from auditkit.cli.main import main
from auditkit.folder.pdf_text import read_pdf_pages
from auditkit.report.drawing import Drawing
from auditkit.report.pages import Pages
from auditkit.report.printing import print_page
from auditkit.results.record import Results
from auditkit.simulation import World, simulate
from tests.conftest import FLAGS, QUICK, ROLES
from tests.report.conftest import AWKWARD_IDS
from tests.report.crawl import faults


@pytest.fixture(scope="module")
def pdf(pango, awkward):
    return PdfReader(awkward / "report.pdf")


@pytest.fixture(scope="module")
def sheets(pango, awkward):
    return read_pdf_pages(awkward / "report.pdf")


def text_of(page):
    return " ".join(page.extract_text().split())


def printed_part(audit, pattern):
    """The pages of one part of the report. The rest would take most of the time."""
    pages = Pages(audit.results)
    part = re.search(f"(?s){pattern}", pages.report(paper=True))[0]
    return PdfReader(io.BytesIO(print_page(pages.style, f'<body class="report">{part}'))).pages


def structure(node):
    node = node.get_object()
    if isinstance(node, dict):
        yield node
        kids = node.get("/K", [])
        for kid in kids if isinstance(kids, list) else [kids]:
            yield from structure(kid)


def test_the_first_page_is_the_whole_summary(pdf, awkward):
    worse = (auditkit.open_audit(awkward).makers["verdict"] == "machine_better").sum()
    first = text_of(pdf.pages[0])
    assert (
        f"The machine did better than {worse} decision makers" in first
        and "cannot change the outcome" in first
    )
    assert text_of(pdf.pages[1]).startswith("Contents") and "on trust" not in text_of(pdf.pages[1])


def test_the_public_editions_note_stays_on_the_first_page(clinic, pango):
    answers = [auditkit.Finding("A full line. " * 10, question=f"Is it {n}?", support=99) for n in "abcdefgh"]
    section = auditkit.Section("S", findings=answers)
    wordy = auditkit.Analysis(name="wordy", description="D.", run=lambda *_: [section])
    audit = auditkit.audit(clinic, **ROLES | QUICK | {"analysis": "wordy"}, edition="public", plugins=[wordy])
    assert "could give such a figure away" in text_of(printed_part(audit, "<header.*</header>")[0])


def test_pages_are_numbered_bookmarked_and_tagged(pdf, sheets):
    assert [sheet.margins.rpartition("Page ")[2] for sheet in sheets] == [
        f"{n + 1}" for n in range(len(pdf.pages))
    ]
    bookmarks = [entry.title for entry in pdf.outline[1] if not isinstance(entry, list)]
    assert {"Findings", "Fairness", "Data quality", "Glossary", "Sign-off"} <= set(bookmarks)
    figures = [
        node for node in structure(pdf.trailer["/Root"]["/StructTreeRoot"]) if node.get("/S") == "/Figure"
    ]
    assert all(figure.get("/Alt") for figure in figures)
    assert any("Each mark is one decision maker" in figure["/Alt"] for figure in figures)
    assert not pdf.pages[0].images and len({page.raw_get("/Resources").idnum for page in pdf.pages}) == 1


def test_a_table_that_crosses_pages_repeats_its_head(pango):
    cases = simulate(World(makers=45, cases=20, prevalence=0.3)).cases
    annex = printed_part(auditkit.audit(cases, **ROLES | QUICK), '<p id="annex".*<h2 id="data"')
    listing = [text for text in map(text_of, annex) if " D-" in text]
    assert len(listing) >= 2 and all("Cases Flagged Events Caught" in text for text in listing)


def test_names_in_any_script_are_shown_as_text(pdf, sheets):
    text = unicodedata.normalize("NFKC", "".join(sheet.body for sheet in sheets))
    assert "<script>alert(1)" in text.replace(" ", "") and "Ångström" in text
    fonts = str([font.get_object()["/BaseFont"] for font in pdf.pages[0]["/Resources"]["/Font"].values()])
    if not os.environ.get("CI") and "CJK" not in fonts:
        pytest.skip("no Chinese font is installed")
    assert "CJK" in fonts and AWKWARD_IDS[8] in text and set(AWKWARD_IDS[9]) <= set(text)


def test_printing_opens_no_file_and_no_url(tmp_path, pango):
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            requests.append(arguments)

    (tmp_path / "secret.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="30"><text y="20">SECRET</text></svg>'
    )
    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [(tmp_path / "secret.svg").as_uri(), f"http://127.0.0.1:{server.server_port}/secret.svg"]
        (tmp_path / "out.pdf").write_bytes(
            print_page("", "Plain" + "".join(f'<img alt="-" src="{url}">' for url in urls))
        )
        server.shutdown()
    text = PdfReader(tmp_path / "out.pdf").pages[0].extract_text()
    assert "Plain" in text and "SECRET" not in text and not requests


def test_dossier_pdfs_go_to_those_with_a_verdict(clinic, tmp_path, pango):
    audit = auditkit.audit(clinic, **ROLES, **QUICK, dossier_pdfs="verdicts")
    printed = {path.stem for path in audit.write(tmp_path / "out").glob("makers/*.pdf")}
    assert printed == set(audit.makers.query("verdict.str.endswith('_better')")["maker"]) != set()


def test_without_pango_the_html_is_still_written(clinic_file, tmp_path, monkeypatch, capsys):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))  # For the printer's process.
    assert main(["run", str(clinic_file), *FLAGS, "--analysis=verdicts", "--out", str(tmp_path / "out")]) == 0
    assert "brew install pango" in (said := capsys.readouterr().err) and "ucrt-x86_64-pango" in said
    assert (tmp_path / "out/index.html").exists() and not (tmp_path / "out/report.pdf").exists()
    assert auditkit.verify(tmp_path / "out", clinic_file) and faults(tmp_path / "out") == []


@pytest.mark.parametrize("name", ["צפון הארץ", "نساء"])
def test_a_figure_sets_a_name_as_a_table_does(name, pango):
    """The glyphs are compared from left to right, which in these scripts is not the order of the letters."""

    def glyphs(page):
        return read_pdf_pages(io.BytesIO(print_page("", page)))[0].body

    panel = auditkit.Panel(auditkit.Axis(""), auditkit.Axis("", categories=(name,)), [])
    (svg,) = Drawing(auditkit.Figure("names", "Names", "", [panel])).panels()
    in_table = glyphs(f'<p style="font-family: Noto Sans">{name}')
    assert in_table and in_table != name and in_table in glyphs(str(svg))


def test_long_text_is_cut_on_paper_and_long_ids_stay_apart(clinic):
    long = "x" * 50_000
    cases = clinic.assign(**{name: long + clinic[name] for name in ("maker", "region", "community")})
    settings = {"group": "region", "protected": "community", "title": long, "auditor": long}
    pages = Pages(
        auditkit.audit(cases, **ROLES, **QUICK | {"analysis": ["groups", "fairness"]}, **settings).results
    )
    report = pages.report(paper=True)
    for page in (report, pages.dossier("maker", f"{long}D-01", paper=True)):
        assert max(map(len, re.split("<[^>]*>", page))) <= 2000
    assert len(set(re.findall(r'<td class="name lengthy">(x+… ~\w+)', report))) >= 12
    assert f"{long}D-01" in pages.report()


def on_paper(*tables):
    panel = auditkit.Panel(auditkit.Axis(""), auditkit.Axis(""), [auditkit.Layer("points", [1], [1])])
    section = auditkit.Section("Sites", figures=[auditkit.Figure("f", "F", "", [panel])], tables=[*tables])
    page = Pages(Results(settings={}, sections=[section])).report(True)
    return page, [
        re.findall("<tr><td[^>]*>([^<]*)", body) for body in re.findall("(?s)<tbody>.*?</tbody>", page)
    ]


@pytest.mark.parametrize(("length", "printed"), [(2, 2), (20, 20), (100, 30)])
def test_a_plugins_table_is_printed_unless_it_is_a_detail_of_the_annex_with_no_finding(length, printed):
    keys = {
        "grouping": auditkit.label(["site"] * length),
        "group": auditkit.group_id([*map(str, range(length))]),
    }
    judged = keys | {"verdict": auditkit.verdict(["machine_better"] + ["inconclusive"] * (length - 1))}
    page, rows = on_paper(
        auditkit.Table("plain", "Plain", keys, scope="group", annex=True),
        auditkit.Table("judged", "Judged", judged, scope="group", annex=True, detail=True),
        auditkit.Table("more", "More", keys, scope="group", annex=True, detail=True),
    )
    assert [*map(len, rows)] == [printed, length if length == printed else 1]
    assert re.findall(r"“(\w+)” \(tables/", page) == ["More"]
    assert on_paper(auditkit.Table("more", "More", {"n": auditkit.count([7])}, detail=True))[1] == [["7"]]


def test_a_cut_table_shows_a_finding_in_any_column_and_names_its_file():
    columns = {
        "maker": auditkit.maker_id([f"M{n}" for n in range(200)]),
        "before": auditkit.verdict(["human_better"] + ["inconclusive"] * 199),
        "now": auditkit.verdict(["inconclusive"] * 199 + ["machine_better"]),
    }
    page, rows = on_paper(auditkit.Table("changes", "Changes", columns, exported=False))
    assert rows == [["M0", "M199"]] and "In full: numbers/changes.csv.</p>" in page


def test_the_pdf_has_the_tables_that_no_figure_or_sentence_repeats(awkward):
    page = Pages(auditkit.open_audit(awkward).results).report(paper=True)
    assert set(re.findall('class="label">([^<]*)', page)) >= {
        "The clearest gaps",
        "Cases flagged, by protected category",
        "The machine by protected category",
        "The policies on held-out cases",
        "Indicators of all decision makers",
        "What each criterion found, and what it controls",
    }
    assert "“An average of points on the curve lies below the curve” (numbers/jensen.csv)" in page


@pytest.mark.parametrize(
    ("found", "lengths"), [(0, [3]), (5, [5, 3]), (40, [14, 29]), (58, [14, 44]), (90, [14])]
)
def test_paper_names_everyone_with_a_finding_however_long_the_list(found, lengths):
    ids = [f"M{n}" for n in range(100)]
    columns = {
        "maker": auditkit.maker_id(ids),
        "verdict": auditkit.verdict(["inconclusive"] * (100 - found) + ["machine_better"] * found),
        "watch": auditkit.yes_no([True] * 3 + [False] * 97, "Watch"),
    }
    page, rows = on_paper(auditkit.Table("makers", "All", columns, scope="maker", role="roster"))
    assert [*map(len, rows)] == lengths
    assert set(re.findall(r"[> ](M\d+)", page)) == {*ids[100 - found :], *ids[: 3 * (found <= 40)]}


@pytest.mark.parametrize("font", ["Noto Sans", "DejaVu Sans"])
@pytest.mark.parametrize("columns", [2, 3, 5, 14])
def test_no_cell_runs_into_the_next_and_no_word_is_broken(columns, font, pango):
    from weasyprint import CSS, HTML

    names = ["community", "Wimmer-Mommsen of the North " * 3, "reader15", "王医生"]
    rates = auditkit.rate([0.214] * 4, "Specificity", lower=[0.0] * 4, upper=[1.0] * 4)
    table = auditkit.Table(
        "t", "T", {"who": auditkit.label(names)} | {f"r{n}": rates for n in range(columns)}
    )
    page, style = on_paper(table)[0], Pages(Results(settings={}, sections=[])).style
    style = style.replace("Noto Sans", font)
    (sheet,) = (
        HTML(string=re.search("(?s)<table.*</table>", page)[0]).render(stylesheets=[CSS(string=style)]).pages
    )
    cells = [box for box in sheet._page_box.descendants() if type(box).__name__ == "TableCellBox"]
    runs = [(cell, run) for cell in cells for run in cell.descendants() if hasattr(run, "text")]
    assert all(run.position_x + run.width < cell.position_x + cell.border_width() for cell, run in runs)
    assert {"community", "reader15"} <= {run.text for _, run in runs}
    assert ("21.4% (0.0% to 100.0%)" in page) == (columns <= 3)
