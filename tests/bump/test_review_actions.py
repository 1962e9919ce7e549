"""One decision can be accepted, rejected, noted or corrected, and like ones are one entry."""

import os
import subprocess
import sys

import pytest

from tests.support.candidates import start
from tests.support.releases import objections


def module(*values):
    """Each function has a line that upstream edits, above one that the fork does."""
    functions = [
        f"def part_{number}():\n    theirs = {theirs}\n    ours = {ours}\n    return theirs + ours\n"
        for number, (theirs, ours) in enumerate(values)
    ]
    return {"parts.py": "\n\n".join(functions)}


@pytest.fixture
def two_hunks(story):
    patches = [("Ours", module((1, 20), (1, 30))), ("Later", {"later.txt": "later\n"})]
    start(story, patches, module((5, 2), (7, 2)), module((1, 2), (1, 2)))
    story.run("replay", "v2", "--likely")
    return [decision["id"] for decision in decisions(story)]


def decisions(story):
    found = story.run("review", "--all", "--json").json["decisions"]
    return sorted(found, key=lambda decision: decision["line"])


def test_one_hunk_of_a_pick_is_accepted_and_the_other_is_rejected(story, two_hunks):
    first, second = two_hunks
    story.run("review", first, "--accept")
    story.run("review", second, "--reject", code=3)
    (conflict,) = story.run("explain", "--json").json["conflicts"]
    left = (story.path / ".git/patchstack/work/fork/parts.py").read_text()
    assert (conflict["path"], left.count("<<<<<<<")) == ("parts.py", 1)
    assert "theirs = 5\n    ours = 20\n" in left


def test_a_note_stays_with_its_decision_and_is_in_the_report(story, two_hunks):
    story.run("review", two_hunks[1], "--note", "Seven is right")
    assert [decision["state"] for decision in decisions(story)] == ["pending", "pending"]
    assert "Seven is right" in story.run("review", two_hunks[1]).out
    assert "Seven is right" not in story.run("review", two_hunks[0]).out
    assert "Seven is right" in story.run("report").out


def test_an_edit_is_folded_into_its_patch_and_leaves_the_other_decision_waiting(
    story, two_hunks, monkeypatch
):
    monkeypatch.setenv("VISUAL", "sed -i s/20/21/")
    story.run("review", two_hunks[0], "--edit")
    assert story.show("fork-v2~1", "parts.py") == module((5, 21), (7, 30))["parts.py"]
    assert story.git("rev-list", "--count", "v2..fork-v2") == "2"
    assert [decision["state"] for decision in decisions(story)] == ["accepted", "pending"]
    assert objections(story) == ["review"]
    story.run("undo")
    assert story.show("fork-v2", "parts.py") == module((5, 20), (7, 30))["parts.py"]


def test_an_edit_that_breaks_the_file_is_refused_and_opened_again(story, two_hunks, monkeypatch):
    tip = story.oid("fork-v2")
    monkeypatch.setenv("VISUAL", "sed -i s/20/nowhere/")
    assert "nowhere" in story.run("review", two_hunks[0], "--edit", code=1).err
    assert story.oid("fork-v2") == tip
    monkeypatch.setenv("VISUAL", "sed -i s/nowhere/22/")
    story.run("review", two_hunks[0], "--edit")
    assert "ours = 22" in story.show("fork-v2", "parts.py")


def test_an_edit_that_loses_text_waits_unless_it_has_a_reason(story, two_hunks, monkeypatch):
    monkeypatch.setenv("VISUAL", "truncate -s 0")
    story.run("review", two_hunks[0], "--edit", code=None)
    assert "review" in objections(story)
    story.run("undo")
    story.run("review", two_hunks[0], "--edit", "--note", "Nothing uses it", code=None)
    assert "review" not in objections(story)


def test_hunks_whose_results_differ_are_each_shown(story):
    start(story, [("Ours", module((1, 20), (1, "wipe()")))], module((5, 2), (5, 2)), module((1, 2), (1, 2)))
    story.run("replay", "v2", "--likely", "--no-check")
    shown = story.run("review").out
    assert "like it" not in shown and "wipe()" in shown


def test_the_hunks_of_one_rename_are_one_entry(story):
    def files(name, count):
        uses = {
            f"use_{number}.py": f"from core import {name}\n\n\ndef use():\n    return {name}({count})\n"
            for number in range(5)
        }
        return {"core.py": f"def {name}(count):\n    doubled = count * 2\n    return doubled\n", **uses}

    start(story, [("Count more", files("fetch_rows", 9))], files("load_rows", 1), files("fetch_rows", 1))
    story.run("replay", "v2", "--likely")
    shown = story.run("review").out
    assert "5 decisions, in 1 entry" in shown
    assert shown.count("return load_rows(9)") == 1


def test_in_a_terminal_the_review_goes_through_the_pager(story, two_hunks):
    screen, terminal = os.openpty()
    env = {**os.environ, "GIT_PAGER": "cat > paged.txt"}
    subprocess.run([sys.executable, "-m", "stack", "review"], cwd=story.folder, env=env, stdout=terminal)
    os.close(terminal)
    os.close(screen)
    assert two_hunks[0] in (story.folder / "paged.txt").read_text()
