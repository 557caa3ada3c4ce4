import io
import re
import shutil

import pytest
from pypdf import PdfWriter
from pypdf.annotations import FreeText

import auditkit
from auditkit.folder.pdf_text import first_difference, read_pdf_pages
from auditkit.report.pages import Pages
from auditkit.report.printing import print_page
from auditkit.simulation import World, simulate
from tests.conftest import QUICK, ROLES
from tests.folder.test_verification import rehash

pytestmark = pytest.mark.usefixtures("pango")

CASES = simulate(World(prevalence=0.3), 1, caseloads=[400, 400, 9], skill=[0.1, 1, 1]).cases
NAMES = ["Ọ̀ṣun", "Ọla", "דוד 12 כהן 3", "محمد (علي) 7", "王伟", "किशोर 1", "office", "\U00013000", "&lt;b>"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    audit = auditkit.audit(CASES, **ROLES, **QUICK | {"pdf": True}, dossier_pdfs="verdicts")
    return audit.write(tmp_path_factory.mktemp("printed") / "audit")


def reprint_with_another_verdict(folder):
    pages = Pages(auditkit.open_audit(folder).results)
    page = pages.dossier("maker", "D-1", paper=True).replace("Machine better", "Inconclusive")
    (folder / "makers/D-1.pdf").write_bytes(print_page(pages.style, page))


def annotate(folder):
    pdf = PdfWriter(clone_from=folder / "makers/D-1.pdf")
    pdf.add_annotation(0, FreeText(text="Withdrawn", rect=(50, 700, 300, 760)))
    pdf.write(folder / "makers/D-1.pdf")


FORGERIES = {
    "page 1 should read 'Machine better'": reprint_with_another_verdict,
    "D-1.pdf does not follow from results.json; it is not as auditkit prints it": annotate,
    "report.pdf does not follow": lambda folder: shutil.copy(
        folder / "makers/D-1.pdf", folder / "report.pdf"
    ),
    "D-1.pdf does not follow from results.json; it is missing": lambda f: (f / "makers/D-1.pdf").unlink(),
    "D-3.pdf is not part": lambda folder: shutil.copy(folder / "makers/D-1.pdf", folder / "makers/D-3.pdf"),
}


@pytest.mark.parametrize("named", FORGERIES)
def test_a_forged_pdf_is_named_though_the_manifest_was_made_to_fit(original, tmp_path, named):
    folder = shutil.copytree(original, tmp_path / "audit")
    FORGERIES[named](folder)
    rehash(folder)
    (difference,) = auditkit.verify(folder, CASES).differences
    assert named in difference


@pytest.mark.parametrize("shown", [b"(Void) Tj", b"<0024> Tj", b"<0024> '", b"[<00 24>] TJ", b"[<0024>]TJ"])
def test_text_that_another_program_added_is_never_passed_over(shown):
    pdf = PdfWriter(clone_from=io.BytesIO(print_page("", "<p>A finding")))
    content = pdf.pages[0]["/Contents"].get_object()
    for added, pages in ((b"", 1), (shown, 0)):
        content.set_data(content.get_data().replace(b"\nET", b"\n" + added + b"\nET"))
        pdf.write(written := io.BytesIO())
        assert len(read_pdf_pages(written)) == pages


def test_a_digit_that_was_changed_in_place_is_found_beside_any_drawing():
    faint = '<svg width="9" height="9"><rect width="9" height="9" fill-opacity="0.00001"/></svg>'
    page = f"{faint}<p>Caught <b>7</b> of <b>9</b></p>"
    pdf = PdfWriter(clone_from=io.BytesIO(print_page("", page)))
    content = pdf.pages[0]["/Contents"].get_object()
    seven, nine = re.findall(rb"\[<\w{4}>[^<]*\] TJ", content.get_data())
    for digit, difference in ((seven, ""), (nine, "page 1 should read '7'")):
        content.set_data(content.get_data().replace(seven, digit))
        pdf.write(written := io.BytesIO())
        assert first_difference(read_pdf_pages(written), page, "") == difference


def table_of(names):
    rows = "".join(f"<tr><td>{name}</td><td>−{n}.5%</td></tr>" for n, name in enumerate(names))
    return f"<table><thead><tr><th>Maker</th><th>Gain</th></tr></thead><tbody>{rows}</tbody></table>"


@pytest.mark.parametrize("font", ["9pt Noto Sans", "23pt serif", "14pt monospace"])
def test_fonts_and_page_breaks_do_not_count_but_every_word_does(font):
    page, style = (
        table_of(NAMES * 2),
        f"html {{ font: {font} }} @page {{ size: 9cm 10cm }} tr {{ break-inside: avoid }}",
    )
    sheets = read_pdf_pages(io.BytesIO(print_page(style, page)))
    assert len(sheets) > 1 and first_difference(sheets, page, style) == ""
    for forged in (
        page.replace("−11.5", "11.5"),
        page.replace("−11.5", "−1.15"),
        page.replace("王伟", "王芳"),
        page.replace("דוד", "משה"),
        table_of((NAMES * 2)[:-1]),
        table_of(NAMES + NAMES[::-1]),
    ):
        assert first_difference(sheets, forged, style)


def test_text_outside_the_page_counts_unless_the_style_sheet_asks_for_it():
    stamp = '@page { @top-center { content: "Withdrawn" } }'
    sheets = read_pdf_pages(io.BytesIO(print_page(stamp, "<p>Found")))
    assert "Withdrawn" in first_difference(sheets, "<p>Found</p>", "")
    assert first_difference(sheets, "<p>Found</p>", stamp) == ""
