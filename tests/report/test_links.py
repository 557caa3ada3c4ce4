"""Everything in a folder leads somewhere."""

import json
import re
import shutil
import zipfile
from pathlib import Path
from urllib.parse import unquote

import auditkit_templates
import numpy as np
import pandas as pd
import pytest

import auditkit
from auditkit.report.pages import Pages
from auditkit.report.tones import STYLES
from auditkit.results.columns import VERDICTS
from tests.conftest import QUICK, ROLES
from tests.report.crawl import Page, faults
from tests.report.folders import KINDS

JARGON = {
    "AUC": r"\bAUC",
    "TPR": r"\bTPR",
    "FPR": r"\bFPR",
    "PPV": r"\bPPV",
    "NPV": r"\bNPV",
    "OLS": r"\bOLS",
    "R²": "R²",
    "d′": "d′",
    "Rho": "ρ",
    "p": r"p-value|\bp\b",
    "q": r"\bq\b",
    "Stratum": r"\bstrat(a|um)\b",
    "Interval": "interval",
    "Bounds": r"\bbounds",
    "Percentage points": r"\d points",
    "Odds": r"\bodds\b(?! ratio)",
    "Posterior": "posterior",
    "Bayesian": "Bayesian",
    "Probit, logit": r"\b(probit|logit)\b",
    "Covariate": "(?<!--)covariate",
    "Coefficient": "coefficient",
    "Contraction": "contraction",
    "Tipping point": "tipping point",
    "Resample": "resample",
    "Held-out": "held-out",
    "Specificity": "specificity",
    "False alarm": "false alarm",
    "Whisker": "whisker",
    "Correlation": "correlation",
    "Impact ratio": "impact ratio",
    "Threshold": "threshold",
}
"""Terms of art, each with how a page gives itself away as using it."""


@pytest.fixture(scope="module", params=KINDS, ids=lambda kind: kind.__name__)
def folder(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("kind") / "out")


def test_the_first_page_names_no_flag_and_no_stratum(folder):
    summary = re.search(r'(?s)<header id="summary".*?</header>', (folder / "index.html").read_text("utf-8"))[
        0
    ]
    assert not re.findall(r"(?i).{30}(?:--\w+|preventable)", summary)


def test_no_link_is_dead_and_no_page_is_a_dead_end(folder):
    assert faults(folder) == []


def test_the_glossary_has_every_term_used(folder):
    report = (folder / "index.html").read_text("utf-8")
    explained = set(re.findall(r'<dt id="term-[^"]*">(.*?)<', report))
    pages = [folder / "index.html", *sorted(folder.glob("makers/*"))[:3], *folder.glob("groups/*")]
    # The list of methods and files names things without speaking of them.
    record = re.compile(r'id="record".*?</dl>', re.S)
    used = " ".join(" ".join(Page(page, without=record).words) for page in pages)
    missing = {term for term, sign in JARGON.items() if re.search(sign, used, re.I)} - explained
    abbreviations = set(re.findall(r"(?<!-)\b[A-Z]{3,}\b", used)) - explained - {"CSV", "PDF"}
    assert not missing and not abbreviations and 'class="term" href="#term-' in report


def test_every_makers_mark_in_the_report_is_named_but_none_in_public(folder):
    results, report = auditkit.open_audit(folder).results, (folder / "index.html").read_text("utf-8")
    names = json.loads(re.search("const MAKERS = (.*);", report)[1])["names"]
    figures = map(json.loads, re.findall(r'json">(\[.*?)</script>', report))
    marks = [who for figure in figures for panel in figure for series in panel for who in series["who"]]
    drawn = [
        owner
        for section in results.sections
        for figure in section.figures
        if figure.scope == "audit"
        for panel in figure.panels
        for layer in panel.layers
        if layer.owners is not None
        for owner in layer.owners[np.isfinite(layer.x + layer.y)]
    ]
    assert sorted(names[who] for who in marks if isinstance(who, int)) == sorted(drawn)
    assert all((folder / unquote(who[1])).is_file() for who in marks if not isinstance(who, int))
    assert not (results.public and (marks or names))


def test_a_dossier_names_nobody_else_and_marks_its_owner_as_no_verdict(folder):
    pages = [path.read_text("utf-8") for path in folder.glob("makers/*")]
    makers = [re.search("<h1.*?>(.*)<", page)[1] for page in pages]
    for maker, page in zip(makers, pages, strict=True):
        assert [other for other in makers if other in page] == [maker]
    sections = auditkit.open_audit(folder).results.sections
    panels = [panel for s in sections for f in s.figures if f.scope != "audit" for panel in f.panels]
    own = {
        STYLES[layer.tone].marker for panel in panels for layer in panel.layers if layer.owners is not None
    }
    assert not own & {STYLES[verdict.tone].marker for verdict in VERDICTS}


def test_dossiers_that_share_a_stencil_are_as_each_would_be_rendered_alone(folder, tmp_path):
    # Under a user's own templates, no two share one.
    shutil.copy(Path(auditkit_templates.__file__).with_name("dossier.html"), tmp_path)
    for name, page in Pages(auditkit.open_audit(folder).results, str(tmp_path)).dossiers():
        assert page.partition(b"</style>")[2] == (folder / name).read_bytes().partition(b"</style>")[2] != b""


def test_a_dossier_keeps_the_style_of_every_class_that_it_has(folder):
    sheets = (Path(auditkit_templates.__file__).with_name(name) for name in ("style.css", "dossier.css"))
    whole = "".join(sheet.read_text("utf-8").partition("/* The main report alone */")[0] for sheet in sheets)
    selectors = [set(re.findall(r"\.([a-z][\w-]*)", s)) for s in re.findall(r"[^{},;]+(?=[^{};]*\{)", whole)]
    for path in [*folder.glob("makers/*"), *folder.glob("groups/*")]:
        head, _, body = path.read_text("utf-8").partition("</style>")
        used = set(" ".join(re.findall(r' class="([^"]*)', body)).split())
        needed = set().union(*(classes for classes in selectors if classes <= used))
        assert set() < needed <= set(re.findall(r"\.([a-z][\w-]*)", head))


def test_the_crawl_finds_each_kind_of_fault(doctors, tmp_path):
    folder = shutil.copytree(doctors, tmp_path / "out")
    (folder / "tables/makers.csv").rename(folder / "tables/lost.csv")
    next(folder.glob("groups/*")).write_text('<a href="#nowhere">Up</a><figure>Bare</figure>')
    found = "\n".join(faults(folder))
    for fault in (
        "not in the folder",
        "no such anchor",
        "no way back",
        "no CSV for 'Bare'",
        "leads to tables/lost",
    ):
        assert fault in found


def test_a_figures_csv_holds_its_marks(doctors):
    marks = pd.read_csv(doctors / "numbers/funnel.csv").dropna(subset="maker").set_index("maker")
    makers = auditkit.open_audit(doctors).makers.set_index("maker")
    assert marks["y: Machine's gain, in events caught"].to_dict() == pytest.approx(makers["gain"].to_dict())


def test_the_pdfs_are_linked_only_where_they_exist(doctors, awkward, pango):
    assert "report.pdf" in Page(awkward / "index.html").links and faults(awkward) == []
    results = auditkit.open_audit(doctors).results
    results.settings |= {"pdf": True, "dossier_pdfs": "verdicts"}
    for printed in (True, False):
        pages = Pages(results, printed=printed)
        assert ('.pdf"' in pages.report()) == ('.pdf"' in pages.dossier("maker", "Müller")) == printed


def test_a_dossier_does_not_name_a_group_that_is_named_after_a_colleague(clinic):
    cases = clinic.assign(supervisor=np.where(clinic["maker"] < "D-06", "Team of D-11", "D-01"))
    settings = QUICK | {"analysis": "groups", "group": ["supervisor", "region"]}
    pages = Pages(auditkit.audit(cases, **ROLES, **settings).results)
    for maker in ("D-02", "D-07"):
        page = pages.dossier("maker", maker)
        assert set(re.findall(r"D-\d\d", page)) == {maker} and "groups/region" in page


def test_each_template_of_version_0_1_still_replaces_todays(doctors, tmp_path):
    """templates-0.1.zip holds them as they were released, and must never be regenerated."""
    results, released = (
        auditkit.open_audit(doctors).results,
        zipfile.ZipFile(Path(__file__).parent / "templates-0.1.zip"),
    )
    documented = [[name] for name in released.namelist() if name != "roster.js"]
    for number, names in enumerate([*documented, released.namelist()]):
        released.extractall(own := tmp_path / str(number), names)
        pages = Pages(results, str(own))
        for page in (pages.report(), pages.report(paper=True), pages.dossier("maker", "Müller")):
            assert "Machine better" in page
            assert all(f'id="{term}"' in page for term in re.findall('href="#(term-.*?)"', page)), names
