"""Whole screens, as a maintainer sees them. After a change that is meant: tools/test -n0 --snapshot-update"""

import re

import pytest

from tests.support.bumps import commit_on, conflicting_bump, quiet_bump, stop
from tests.support.candidates import start


@pytest.fixture
def screen(story):
    def run(*command, code=0):
        result = story.run(*command, code=code)
        text = re.sub(r"\b[0-9a-f]{10}\b", "<commit>  ", result.out).replace(str(story.folder), "<folder>")
        return "\n".join(line.rstrip() for line in text.split("\n"))

    return run


def test_a_quiet_bump_to_its_release(story, screen, snapshot):
    quiet_bump(story)
    assert screen("bump") == snapshot(name="bump")
    assert screen("drop", "two", "--reason", "not needed") == snapshot(name="drop")
    assert screen("promote") == snapshot(name="promote")
    assert screen("status") == snapshot(name="status")


def test_a_stop_and_its_resolution(story, screen, snapshot):
    conflicting_bump(story)
    assert screen("bump", code=3) == snapshot(name="bump")
    (stop(story, "bump") / "limit.txt").write_text("limit = 52\n")
    assert screen("continue", "--note", "Both raised it") == snapshot(name="continue")


def test_a_guess_and_its_review(story, screen, snapshot):
    conflicting_bump(story)
    resolver = "echo 'limit = 52' > limit.txt; echo Added both"
    assert screen("bump", "--resolver", resolver) == snapshot(name="bump")
    assert screen("review") == snapshot(name="review")
    assert screen("review", "--accept-all") == snapshot(name="accept")


def test_a_new_error(story, screen, snapshot):
    start(story, [("Use", {"use.py": "from lib import gone\n"})], {"lib.py": ""}, {"lib.py": "gone = 1\n"})
    assert screen("bump", code=1) == snapshot


def test_bump_continue_sync_and_status_end_on_the_same_step(story):
    conflicting_bump(story)
    (stop(story) / "limit.txt").write_text("limit = 2\n")
    commit_on(story, "main", "Unrelated", {"other.txt": "x\n"})

    results = [story.run(command, "--json", code=None).json for command in ("continue", "sync", "status")]
    results.append(story.run("bump", "v2", "--json", code=1).json)

    assert len({str((result["next"], result["objections"])) for result in results}) == 1
