"""Drives the report from disk in the system's Chromium."""

import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

import auditkit
from auditkit.simulation import World, simulate
from tests.conftest import QUICK, ROLES
from tests.report.conftest import AWKWARD_IDS

IDS = ".roster tbody td:first-child"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    """A page that fails its test on any console error, dialog or request beyond the disk."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
        yield page
    assert not faults


def test_search_filter_sort_and_follow_a_dossier(page, awkward):
    makers = auditkit.open_audit(awkward).makers.set_index("maker")
    page.goto((awkward / "index.html").as_uri())
    page.get_by_label("Verdict", exact=True).select_option(label="Human better")
    assert set(page.locator(IDS).all_inner_texts()) == set(makers.index[makers["verdict"] == "human_better"])
    page.get_by_label("Verdict", exact=True).select_option(label="All")
    for expected in (sorted(makers["tp"]), sorted(makers["tp"], reverse=True)):
        page.get_by_role("button", name="Caught").press("Enter")
        assert makers.loc[page.locator(IDS).all_inner_texts(), "tp"].tolist() == expected[:25]
    page.get_by_role("button", name="Next").click()
    assert page.get_by_role("status").inner_text() == "26 to 40 of 40"
    page.get_by_label("Search by id").fill("zoe ang")
    assert page.locator(IDS).all_inner_texts() == ["Zoë Ångström"]
    page.locator(f"{IDS} a").press("Enter")
    page.wait_for_url("**/makers/*")
    assert f"Zoë Ångström flagged {makers.loc['Zoë Ångström', 'flags']}" in page.inner_text("main")


@pytest.mark.parametrize("maker", AWKWARD_IDS[:8])
def test_an_awkward_id_stays_text_and_leads_to_its_own_dossier(page, awkward, maker):
    page.goto((awkward / "index.html").as_uri())
    assert page.inner_text("h1") == "<i>Q1</i> audit" and not page.locator("img").count()
    page.get_by_label("Search by id").fill(maker)
    page.locator(".roster").get_by_role("link", name=maker, exact=True).click()
    page.wait_for_url("**/makers/*")
    assert page.inner_text("h1") == maker


def test_without_javascript_every_maker_is_listed_and_no_link_is_broken(browser, awkward):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto((awkward / "index.html").as_uri())
        assert page.locator(IDS).count() == 40
        links = page.eval_on_selector_all("a", "links => links.map(link => link.href)")
        assert sum("/groups/" in link for link in links) >= 2
        for link in map(urlparse, links):
            assert link.scheme == "file" and Path(unquote(link.path)).is_file(), link
            assert not link.fragment or page.locator(f"#{link.fragment}").count() == 1


@pytest.mark.parametrize("name", ["index.html", "makers/D-20.html", "groups/*North*.html"])
def test_pages_are_accessible_and_fit_a_phone(page, awkward, name):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(next(awkward.glob(name)).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    violations = Axe().run(page, options={"preload": False}).response["violations"]
    assert not [
        (v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")
    ]


def test_the_last_of_thousands_of_makers_is_found(page, tmp_path):
    cases = simulate(World(prevalence=0.3), caseloads=[400] * 5 + [4] * 2995).cases
    folder = auditkit.audit(cases, **ROLES, **QUICK).write(tmp_path / "out")
    assert len(list((folder / "makers").iterdir())) == 5
    page.goto((folder / "index.html").as_uri())
    page.get_by_label("Search by id").fill("D-3000")
    assert page.locator(IDS).all_inner_texts() == ["D-3000"] and not page.locator(f"{IDS} a").count()
