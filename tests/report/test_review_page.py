"""`review --web`, in a real browser and against the real server."""

import contextlib
import http.client
import json
import signal
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.bumps import commit_on
from tests.support.candidates import start

MARKUP = "Tune </script><img src=x onerror=alert(1)> <b>bold</b> {{ 7 * 7 }}"
expect.set_options(timeout=30_000)


def settings(name, first, second):
    return {
        f"{name}.py": f"def {name}():\n    first = {first}\n    second = {second}\n    return first, second\n"
    }


@pytest.fixture
def bumped(story):
    """Two patches edit the line below one that upstream edits, so two likely resolutions wait."""
    patches = [(MARKUP, settings("draw", 1, "'<i>x</i>'")), ("Load", settings("load", 1, 30))]
    upstream = settings("draw", 5, 2) | settings("load", 7, 2)
    start(story, patches, upstream, settings("draw", 1, 2) | settings("load", 1, 2))
    story.git("remote", "add", "upstream", "https://example.com/up/stream.git")
    story.run("replay", "v2", "--likely")
    return story


@contextlib.contextmanager
def serving(story):
    command = [sys.executable, "-m", "stack", "review", "--web"]
    with subprocess.Popen(command, cwd=story.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGTERM)


@pytest.fixture
def address(bumped):
    with serving(bumped) as served:
        yield served


def opened(browser, address):
    page = browser.new_page()
    page.complaints = []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda complaint: page.complaints.append(complaint))
    page.goto(address)
    expect(page.locator(".code")).to_be_visible()
    return page


def states(story):
    decisions = story.run("review", "--all", "--json").json["decisions"]
    return {decision["path"]: decision["state"] for decision in decisions}


def test_a_bump_is_reviewed_to_the_end_by_keyboard_and_nothing_is_promoted(browser, bumped, address):
    production, requests = bumped.oid("fork"), []
    browser.on("request", lambda request: requests.append(request.url))
    page = opened(browser, address)
    expect(page.locator("#count")).to_have_text("2 of 2 to review")
    for text in (MARKUP, "second = '<i>x</i>'", "Raise the limits (#900)"):
        expect(page.locator("#decisions")).to_contain_text(text)
    assert page.locator("#decisions img, #decisions i").count() == 0
    assert page.get_attribute("#decisions a", "href") == "https://example.com/up/stream/pull/900"
    assert "5" in page.locator(".added mark").all_inner_texts()

    page.keyboard.press("n")
    page.keyboard.type("Checked <u>twice</u>")
    page.keyboard.press("Enter")
    expect(page.locator("#decisions")).to_contain_text("Checked <u>twice</u>")
    expect(page.locator("dialog")).to_be_hidden()
    page.keyboard.press("a")
    expect(page.locator(".top")).to_contain_text("load.py")
    page.keyboard.press("u")
    expect(page.locator("#count")).to_have_text("2 of 2 to review")
    expect(page.locator(".top")).to_contain_text("draw.py")
    page.keyboard.press("a")
    expect(page.locator(".top")).to_contain_text("load.py")
    page.keyboard.press("a")
    expect(page.locator("#finish")).to_contain_text("patchstack promote")

    page.reload()
    expect(page.locator("#count")).to_have_text("Nothing waits for review")
    page.keyboard.press("d")
    expect(page.locator("#description")).to_contain_text("Checked <u>twice</u>")
    assert page.locator("#description img, #description u").count() == 0
    assert set(states(bumped).values()) == {"accepted"}
    assert bumped.oid("fork") == production
    assert page.complaints == []
    assert {urlsplit(url).netloc for url in requests} == {urlsplit(address).netloc}


def test_an_edit_passes_the_gate_and_goes_into_its_patch_and_a_rejection_stops(browser, bumped, address):
    page = opened(browser, address)
    page.keyboard.press("e")
    field = page.locator("textarea")
    text = field.input_value()
    field.fill(text.replace("first = 5", "first = nowhere"))
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog .bad")).to_contain_text("nowhere")
    field.fill(text.replace("first = 5", "first = 6"))
    page.keyboard.press("Control+Enter")
    expect(page.locator("dialog")).to_be_hidden()
    assert "first = 6" in bumped.show("fork-v2~1", "draw.py")
    assert states(bumped) == {"draw.py": "accepted", "load.py": "pending"}

    page.locator("#list li", has_text="load.py").click()
    expect(page.locator(".top")).to_contain_text("load.py")
    page.keyboard.press("r")
    page.keyboard.press("Enter")
    expect(page.locator("#finish")).to_contain_text("patchstack explain")
    assert bumped.run("explain", "--json").json["conflicts"][0]["path"] == "load.py"
    assert page.complaints == []


def test_two_tabs_agree_and_a_changed_candidate_refuses_both(browser, bumped, address):
    one, other = opened(browser, address), opened(browser, address)
    one.keyboard.press("a")
    expect(other.locator("#count")).to_have_text("1 of 2 to review")

    stale = {"action": "accept", "tip": bumped.oid("fork-v2"), "ids": [other.evaluate("state.entries[1].id")]}
    commit_on(bumped, "fork-v2", "More", {"more.txt": "more\n"})
    expect(other.locator("#banner")).to_contain_text("The candidate has changed")
    other.keyboard.press("j")
    other.keyboard.press("a")
    expect(other.locator("#toast")).to_contain_text("reload first")
    assert asked(address, "POST", "/api/act", json.dumps(stale))[0] == 409
    assert states(bumped)["load.py"] == "pending"


def asked(address, method, path, body=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request(method, path, body, {"X-Token": parse_qs(parts.query)["token"][0], **headers})
    with contextlib.closing(connection):
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_only_the_address_with_its_token_and_host_is_served(browser, bumped, address):
    assert urlsplit(address).hostname == "127.0.0.1"
    page = browser.new_page()
    assert page.goto(address.partition("?")[0]).status == 403
    assert "draw" not in page.content()

    state = json.loads(asked(address, "GET", "/api/state")[1])
    accept = json.dumps({"action": "accept", "tip": state["tip"], "ids": [state["entries"][0]["id"]]})
    for headers in ({"X-Token": "guess"}, {"Host": "example.com"}, {"Origin": "http://example.com"}):
        assert asked(address, "GET", "/api/state", **headers)[0] == 403
        assert asked(address, "POST", "/api/act", accept, **headers)[0] == 403
    for action in ("promote", "undo"):
        assert asked(address, "POST", "/api/act", accept.replace("accept", action))[0] == 409
    assert set(states(bumped).values()) == {"pending"}


def test_the_reports_page_is_the_same_and_changes_nothing(browser, bumped):
    file = bumped.folder / "review.html"
    file.write_text(bumped.run("report", "--format", "html").out)
    requests = []
    browser.on("request", lambda request: requests.append(request.url))
    page = opened(browser, file.as_uri())
    expect(page.locator("#decisions")).to_contain_text(MARKUP)
    page.keyboard.press("a")
    page.keyboard.press("j")
    expect(page.locator(".top")).to_contain_text("load.py")
    expect(page.locator("#count")).to_have_text("2 of 2 to review")
    assert page.locator(".top button").count() == 0
    assert (page.complaints, requests) == ([], [file.as_uri()])
