"""The audit's page, in a real browser."""

import pytest

from tests.support.forks import three_releases

HOSTILE = "Tune </template><script>alert(1)</script> `a|b` @name [bold]x[/] {{ 7 * 7 }} \"'"


@pytest.fixture
def page_file(story):
    ranges = three_releases(story, hot=HOSTILE)
    story.git("remote", "add", "upstream", "https://example.com/up/stream.git")
    story.run("hotspots", *ranges, "--html", "page.html")
    return story.path / "page.html"


def test_users_text_is_escaped(page_file):
    html = page_file.read_text()
    assert html.count("<script>") == 1
    assert "&lt;script&gt;alert(1)" in html


def test_it_sorts_and_drills_down_by_keyboard_with_no_error_and_no_request(browser, page_file):
    page = browser.new_page()
    complaints, requests = [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(page_file.as_uri())
    assert "Reshape tune" in page.inner_text("#worst")

    def files():
        return page.locator("#files tbody .path b").all_inner_texts()

    assert files() == ["sampler.py", "conf.py"]
    hunks = page.locator("#files thead th", has_text="Hunks")
    for order, expected in ("descending", "sampler.py"), ("ascending", "conf.py"):
        hunks.locator("button").press("Enter")
        assert (hunks.get_attribute("aria-sort"), files()[0]) == (order, expected)

    cell = page.get_by_role("button", name="in core/sampler.py onto v3")
    cell.press("Enter")
    shown = page.inner_text("dialog")
    for text in (HOSTILE, "Triple the rate (#13)", "Sampler.draw", "rate = 3", "rate = 20"):
        assert text in shown
    assert "Double the rate" not in shown
    assert page.get_attribute("dialog a", "href") == "https://example.com/up/stream/pull/13"
    page.keyboard.press("Escape")
    assert not page.is_visible("dialog")
    assert cell.evaluate("button => button === document.activeElement")

    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    assert complaints == []
    assert requests == [page_file.as_uri()]
