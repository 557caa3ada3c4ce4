"""Drives the report from disk in the system's Chromium."""

import io
import json
import os
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

import auditkit
from auditkit.report.replies import holds_reply
from auditkit.simulation import World, simulate
from tests.conftest import QUICK, ROLES
from tests.report.conftest import AWKWARD_IDS, IDS, ROW, place_of
from tests.report.crawl import Page, faults

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 700}, "has_touch": True}
on_both = pytest.mark.parametrize("page", [DESKTOP, PHONE], ids=["desktop", "phone"], indirect=True)
on_a_phone = pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
NAMED = ".card a:visible"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(browser, request):
    """A page that fails its test on any console error, dialog or request beyond the disk."""
    errors = []
    with browser.new_context(offline=True, **getattr(request, "param", DESKTOP)) as context:
        page = context.new_page()
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.is_navigation_request() or errors.append(asked.url))
        yield page
    assert not errors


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
    assert page.locator(".roster").get_by_role("status").inner_text() == "26 to 40 of 40"
    page.get_by_label("Search by id").fill("zoe ang")
    assert page.locator(IDS).all_inner_texts() == ["Zoë Ångström"]
    page.locator(f"{IDS} a").press("Enter")
    page.wait_for_url("**/makers/*")
    assert f"Zoë Ångström flagged {makers.loc['Zoë Ångström', 'flags']}" in page.inner_text("main")


def test_an_awkward_id_stays_text_and_leads_to_its_own_dossier(page, awkward):
    page.goto((awkward / "index.html").as_uri())
    assert page.inner_text("h1") == "<i>Q1</i> audit" and not page.locator("img").count()
    for maker in AWKWARD_IDS[:8]:
        page.get_by_label("Search by id").fill(maker)
        link = page.locator(".roster").get_by_role("link", name=maker, exact=True).get_attribute("href")
        assert Page(awkward / link).words[0].startswith(f"{maker}: ")
    page.locator("svg[role=application]").first.focus()
    named = set()
    for _ in range(40):
        page.keyboard.press("ArrowRight")
        named.add(page.text_content(".card a"))
    assert len(named) == 40 and named > set(AWKWARD_IDS)


def test_without_javascript_every_maker_is_listed_and_a_reply_can_be_typed(browser, doctors):
    with browser.new_context(java_script_enabled=False, offline=True, **PHONE) as context:
        page = context.new_page()
        page.goto((doctors / "index.html").as_uri())
        assert page.locator(f"{IDS} a").count() == 30 and page.locator("svg.panel:visible").count()
        page.locator(f"{IDS} a").first.click()
        page.get_by_label("Your reply").fill("No.")
        assert not page.locator("button:visible").count()


def serious_faults(page, within=None):
    options = {"preload": False, "resultTypes": ["violations"]}
    violations = Axe().run(page, context=within, options=options).response["violations"]
    return [(v["id"], v["nodes"][0]["html"]) for v in violations if v["impact"] in ("serious", "critical")]


@on_a_phone
@pytest.mark.parametrize("name", ["index.html", "makers/D-20.html", "groups/*North*.html"])
def test_pages_are_accessible_and_can_be_read_on_a_phone(page, awkward, name):
    page.goto(next(awkward.glob(name)).as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    sizes = page.locator("svg.panel:visible").evaluate_all(
        "panels => panels.map(svg => svg.getScreenCTM().a * svg.getAttribute('font-size'))"
    )
    assert sizes and min(sizes) >= 11
    signs = page.locator(".scroll").evaluate_all(
        """boxes => boxes.map(box => [
            box.scrollWidth > box.clientWidth + 1,
            getComputedStyle(box, '::before').content.includes('Scroll')
        ])"""
    )
    assert all(cut == signed for cut, signed in signs) and (name != "index.html" or [True, True] in signs)
    assert not serious_faults(page)


@on_both
def test_a_mark_says_who_it_is_and_opens_their_dossier(page, doctors):
    best = auditkit.open_audit(doctors).makers.nlargest(1, "gain").iloc[0]
    page.goto((doctors / "index.html").as_uri())
    x, y = page.evaluate(place_of(best))
    if page.viewport_size == PHONE["viewport"]:
        page.touchscreen.tap(x + 6, y + 6)
        assert page.locator(NAMED).all_inner_texts() == [best["maker"]]
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        page.tap(NAMED)
    else:
        page.mouse.move(x, y)
        assert page.inner_text(".card p:visible").split() == [best["maker"], "Machine", "better"]
        page.mouse.click(x, y)
    expect(page.locator("h1")).to_have_text(best["maker"])
    page.get_by_role("link", name="← The report").click()
    page.locator("figure", has_text="by region").locator("svg.panel:visible").press("End")
    group = page.inner_text(NAMED)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(group)
    assert group.startswith("region: ")


@on_both
def test_a_group_leads_to_its_makers_and_back_keeps_the_list_as_it_was(page, doctors):
    audit = auditkit.open_audit(doctors)
    north = set(audit.results.frame("group_members").query("group == 'North'")["maker"])
    page.goto(next(doctors.glob("groups/*North*")).as_uri())
    assert set(page.locator(".names a").all_inner_texts()) == north > {"Doctor 3"}
    page.get_by_role("link", name="Search and sort").click()
    expect(page.locator(IDS)).to_have_count(len(north))
    assert set(page.locator(IDS).all_inner_texts()) == north

    page.get_by_label("region", exact=True).select_option(label="All")
    page.get_by_label("Watch", exact=True).select_option(label="Yes")
    assert set(page.locator(IDS).all_inner_texts()) == set(audit.makers.query("watch")["maker"]) != set()
    page.get_by_label("Watch", exact=True).select_option(label="All")
    page.get_by_label("region", exact=True).select_option(label="South")
    page.get_by_role("button", name="Doctor").click()
    page.get_by_label("Search by id").fill("doctor")
    listed = page.locator(IDS).all_inner_texts()
    numbers = [int(name.split()[1]) for name in listed]
    assert numbers == sorted(numbers) and 3 in numbers and numbers[-1] > 10

    page.locator(f"{IDS} a").first.click()
    expect(page.locator("h1")).to_have_text(listed[0])
    page.go_back()
    expect(page.locator(IDS)).to_have_text(listed)
    assert page.get_by_label("Search by id").input_value() == "doctor"
    assert page.get_by_label("region", exact=True).locator(":checked").text_content() == "South"
    page.get_by_label("region", exact=True).select_option(label="All")
    for typed in ("Muller", "mueller", "MÜLLER"):
        page.get_by_label("Search by id").fill(typed)
        assert page.locator(IDS).all_inner_texts() == ["Müller"]


def printed(page, **options):
    return " ".join(
        " ".join(sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(**options))).pages).split()
    )


def test_printing_holds_every_maker_or_says_which(page, doctors):
    page.goto((doctors / "index.html").as_uri())
    text = printed(page)
    assert set(map(int, re.findall(ROW, text))) == set(range(2, 31)) and page.locator(IDS).count() == 25
    page.get_by_label("Search by id").fill("Müller")
    assert "1 of 30 (id with “Müller”)" in printed(page)


def test_bounds_sort_by_their_lower_end_and_read_as_in_the_dossier(page, clinic, tmp_path):
    unknown = np.random.default_rng(0).random(len(clinic)) < 0.03 * (clinic["maker"] > "D-02")
    cases = clinic.assign(outcome=clinic["outcome"].mask(unknown))
    audit = auditkit.audit(cases, **ROLES, **QUICK)
    page.goto((audit.write(tmp_path / "out") / "index.html").as_uri())
    page.get_by_role("button", name="Machine's gain").click()
    listed = audit.makers.set_index("maker").loc[page.locator(IDS).all_inner_texts()]
    assert listed["gain_min"].is_monotonic_increasing and 0 < listed["gain"].isna().sum() < len(listed)
    row = page.locator(".roster tr", has_text="D-05")
    bounds, interval = row.locator("td:has(small)").evaluate(
        "td => [td.firstChild.data, td.lastChild.innerText]"
    )
    row.locator("a").click()
    expect(page.locator(".finding")).to_contain_text(f"lies between {bounds.strip().replace('to', 'and')} ")
    expect(page.locator(".finding")).to_contain_text(f"the range is {interval}.")


@on_both
def test_a_reply_is_kept_saved_and_printed(page, doctors, tmp_path):
    reply = "\n".join(["", "</textarea><img src=x> 王", *(f"Line {n}." for n in range(80))])
    page.goto(own := next(doctors.glob("makers/Doctor-2~*")).as_uri())
    assert "Send your reply to Office <b>, audit@example.org by 2027-03-31." in page.inner_text("#reply")
    page.get_by_label("Your reply").fill(reply)
    page.get_by_label("Name").fill('"Two"')
    page.goto(next(doctors.glob("makers/Doctor-3~*")).as_uri())
    assert page.get_by_label("Your reply").input_value() == ""
    page.goto(own)
    assert page.get_by_label("Your reply").input_value() == reply
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save a copy").click()
    saving.value.save_as(copy := tmp_path / saving.value.suggested_filename)
    page.get_by_label("Your reply").fill("A later draft")
    page.goto(copy.as_uri())
    assert [page.get_by_label(name).input_value() for name in ("Your reply", "Name")] == [reply, '"Two"']
    assert holds_reply(copy) and not page.locator("img, [href^='..']").count()
    if page.viewport_size == PHONE["viewport"]:
        return  # Paper is as wide whatever the screen.
    assert "Line 0. Line 1." in (text := printed(page)) and "Line 79." in text and text.count("Line 1.") == 1


def test_a_reply_is_sent_in_the_message_or_if_long_as_a_file(page, doctors):
    page.goto(next(doctors.glob("makers/Doctor-2~*")).as_uri())
    # No mail program is to be started.
    page.evaluate("() => { document.querySelector('[href^=mailto]').onclick = () => false }")

    def sent(reply):
        page.get_by_label("Your reply").fill(reply)
        page.get_by_role("button", name="Send by email").click()
        link = urlsplit(page.get_attribute("[href^=mailto]", "href"))
        assert link.path == "audit@example.org" and set(parse_qs(link.query)) == {"subject", "body"}
        return parse_qs(link.query)["body"][0].strip()

    assert sent("A&cc=b 5%") == "A&cc=b 5%"
    with page.expect_download():
        assert sent("long " * 500) == "My reply is attached."


def test_a_dossier_that_is_sent_on_has_no_dead_link(page, doctors, tmp_path):
    shutil.copy(next(doctors.glob("makers/Doctor-2~*")), tmp_path / "mine.html")
    page.goto((tmp_path / "mine.html").as_uri())
    links = page.locator("a[href]").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert set(links) == {"#about", "#reply", "mailto:audit@example.org"}


@on_a_phone
def test_a_maker_among_thousands_is_found_and_is_no_dead_end(page, tmp_path):
    cases = simulate(World(prevalence=0.3, regions=2), caseloads=[400] * 5 + [4] * 2095).cases
    folder = auditkit.audit(cases, **ROLES, **QUICK | {"analysis": "groups"}, group="region").write(
        tmp_path / "o"
    )
    assert len(list((folder / "makers").iterdir())) == 5 and faults(folder) == []
    page.goto((folder / "index.html").as_uri())
    marks = json.loads(re.search(r'json">(\[\[.*?)</', (folder / "index.html").read_text("utf-8"))[1])
    assert sum(len(series["who"]) + sum(series["hidden"]) for series in marks[0]) == 2100
    page.get_by_label("Search by id").fill("D-2100")
    page.locator(IDS).get_by_role("link", name="D-2100").click()
    said = page.get_by_role("dialog").inner_text()
    assert "Insufficient evidence" in said and "auditkit dossier FOLDER D-2100" in said
    assert not serious_faults(page, "dialog")
    page.goto(next(folder.glob("groups/*")).as_uri())
    page.get_by_text("Insufficient evidence: ").click()
    maker = (link := page.locator(".names a").last).inner_text()
    link.click()
    expect(page.get_by_role("dialog")).to_contain_text(f"FOLDER {maker}")
