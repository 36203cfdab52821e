import shutil

import pytest

from tests.reporting.simulated import AWKWARD

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# What reaches past the window, but for the inside of a table that scrolls by itself.
OVERFLOWING = """() => [...document.body.querySelectorAll('*')]
    .filter(node => !node.parentElement.closest('.scroll') || matchMedia('print').matches)
    .filter(node => node.getBoundingClientRect().right > innerWidth + 1)
    .map(node => node.id || node.tagName)"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (360, "screen"), (680, "print")])
def test_the_page_loads_alone_and_fits(browser, written, tmp_path, width, media):
    address = shutil.copy(written.folder / "report.html", tmp_path / "alone.html").as_uri()
    page = browser.new_page(viewport={"width": width, "height": 800})
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(str(what)))
    page.emulate_media(media=media)
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.evaluate(OVERFLOWING) == []
    assert page.locator("script").count() == 0
    assert set(page.locator("#ranking tbody th").all_text_contents()) == set(AWKWARD)
    drawn = page.evaluate("[...document.images].filter(image => image.naturalWidth).length")
    assert drawn == len(written.document.figures)
    targets = page.evaluate("[...document.links].map(link => !!document.querySelector(link.hash))")
    assert all(targets)
    if width == 1280:
        summary = page.locator("header dl").bounding_box()
        assert summary["y"] + summary["height"] < 800
