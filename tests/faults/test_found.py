"""Faults that have been found and not yet mended. Each test says what should happen."""

import pytest

from tests.support.bumps import add_fork_remote, append_to_manifest, commit_on, quiet_bump, refs
from tests.support.cli import patchstack
from tests.support.releases import amend
from tests.support.remotes import colleague_of


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="it takes the run before it asks the gate")
def test_a_refused_promote_of_a_colleagues_candidate_changes_nothing(story):
    quiet_bump(story)
    other = colleague_of(story, add_fork_remote(story))
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v3")
    patchstack(other, "replay", "v2")
    patchstack(other, "publish")
    story.run("fetch")
    story.run("drop", "two", "--reason", "no")
    before = refs(story.path, "refs/heads")
    story.run("promote", "fork-v2", code=1)
    assert (story.run("status", "--json").json["onto"], refs(story.path, "refs/heads")) == ("v3", before)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="the branch is read only before the checks")
def test_a_repair_that_is_committed_while_promote_checks_is_not_left_behind(story):
    quiet_bump(story)
    old = story.oid("fork")
    story.run("replay", "v2")
    story.git("branch", "repair", "fork-v2")
    repair = commit_on(story, "repair", "Repair", {"repair.txt": "mended\n"})
    append_to_manifest(story, "checks:\n  commands: [{name: slow, run: git branch -f fork-v2 repair}]\n")
    story.run("promote", code=None)
    assert story.oid("fork") in (old, repair)


@pytest.mark.xfail(strict=True, raises=AssertionError, reason="only a note on the source's run counts")
def test_the_note_that_the_gate_asks_for_clears_a_stray_file_of_the_source(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("replay", "v3")
    assert "patchstack note ID" in story.run("promote", code=1).err
    story.run("note", "three", "The second version breaks us")
    story.run("promote")
    assert story.show("fork", "app.txt") == "first\n"
