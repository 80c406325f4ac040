"""The page as people use it, in headless Chromium with no network."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from affinity.analysis.wording import printable
from affinity.storage.result import load
from tests.results import HOSTILE, audiences, counts_of, hostile_audiences, save

pytestmark = pytest.mark.browser
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SITES = audiences()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens the report of some counts. Afterwards, the page must have logged no error and fetched nothing."""
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.stack))
    page.on("request", lambda request: request.url.endswith("/report.html") or problems.append(request.url))

    def open_report(counts, width=1280, **settings):
        result = save(tmp_path / "result", counts, report=True, **settings)
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(Path(result.path, "report.html").as_uri())
        page.wait_for_selector("body.ready")
        return page

    yield open_report
    context.close()
    assert problems == []


def members(page):
    return page.locator("#members .site").all_text_contents()


def search(page, text):
    page.fill("#search", text)
    page.press("#search", "Enter")


def move_through_every_stop(page):
    for method in "paper", "adjusted":
        page.click(f"#methods [value={method}]")
        for stop in range(int(page.get_attribute("#slider", "max")) + 1):
            page.fill("#slider", str(stop))


def test_search_select_and_sort(visit, tmp_path):
    page = visit(counts_of(SITES))
    search(page, "https://www.PAY.com/basket")
    assert page.text_content("#site h3") == "pay.com"
    assert page.locator("#site-homes .chip").all_text_contents() == ["2. shop.com", "3. game.com"]
    page.click("#site-homes .chip >> nth=1")
    assert page.text_content("#community h3").startswith("game.com")
    sites = SITES["pay.com"]
    name, users, affinity, _, sent = page.locator("#members tr.found td").all_text_contents()
    assert (name, users) == ("pay.comalso in 2", str(len(sites)))
    assert (affinity, sent) == (f"{len(sites & SITES['game.com']) / len(sites):.2f}", f"{len(sites):.1f} kB")

    page.click("#map .name:text-is('news.com')")
    page.click("#members th[data-key=name]")
    assert members(page) == sorted(name for name in SITES if name.startswith("news"))
    page.click("#members th[data-key=users]")
    audiences = [len(SITES[name]) for name in members(page)]
    assert audiences == sorted(audiences, reverse=True)

    page.fill("#search", "rare.org")
    assert page.text_content("#matches") == "No analysed site matches"
    for chart in "#fit .curve", "#edges .curve", "#degrees .point >> nth=0":
        assert page.locator(chart).bounding_box()["width"] > 0


@pytest.mark.parametrize(("method", "key"), [("adjusted", "End"), ("adjusted", "Home"), ("paper", "Home")])
def test_the_slider_agrees_with_the_communities_command(visit, cli, tmp_path, method, key):
    page = visit(counts_of(SITES), communities=4)
    page.click(f"#methods [value={method}]")
    page.press("#slider", key)
    flags = ["--method", method, "--tau", page.text_content("#tau"), "--out", tmp_path / "again"]
    assert cli("communities", tmp_path / "result", *flags).code == 0
    again = load(tmp_path / "again")
    shown = []
    for button in page.locator("#list button").all():
        button.click()
        shown.append(set(members(page)))
    assert shown == [set(rows.site) for _, rows in again.communities.groupby("rank")] != []
    assert f"from {len(again.edges):,} edges" in page.text_content("#status")
    page.click("#reset")
    assert page.text_content("#status").startswith("This result")


def test_hostile_names_stay_text(visit):
    page = visit(counts_of(hostile_audiences()), width=390, level="raw")
    assert set(members(page)) == set(map(printable, HOSTILE))
    for name in map(printable, HOSTILE):
        search(page, name)
        assert page.text_content("#site h3") == name
    page.hover("#star .dot circle >> nth=0")
    assert printable(HOSTILE[0]) in page.text_content("#tooltip")
    move_through_every_stop(page)
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.evaluate("[window.broken ?? null, document.documentElement.scrollWidth]") == [None, 390]


@pytest.mark.parametrize("sites", [{"a.com": set(range(9))}, {name: SITES[name] for name in SITES if "other" in name}])
def test_no_community_at_all(visit, sites):
    page = visit(counts_of(sites))
    assert page.text_content("h1") == "No community was found"
    assert page.is_visible("#nothing")
    search(page, next(iter(sites)))
    assert page.text_content("#site-homes") == "In no community at this tau"
    move_through_every_stop(page)


@pytest.mark.parametrize("width", [390, 1280])
def test_200_members_stay_legible(visit, width):
    rng = np.random.default_rng(0)
    crowd = {f"member-{number}.com": set(rng.choice(300, 40, replace=False)) for number in range(200)}
    elsewhere = {f"far-{number}.org": set(rng.choice(2000, 400, replace=False)) for number in range(200)}
    page = visit(counts_of(SITES | crowd | elsewhere), width=width, method="paper", tau=1, communities=2)
    search(page, "news.com")
    assert len(members(page)) > 200
    boxes = page.eval_on_selector_all(
        "#star .dot text", "names => names.map(name => name.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 28
    for position, box in enumerate(boxes):
        assert 0 <= box["left"] < box["right"] <= width
        for other in boxes[:position]:
            apart = box["left"] >= other["right"] or other["left"] >= box["right"]
            assert apart or abs(box["top"] - other["top"]) >= box["height"]
