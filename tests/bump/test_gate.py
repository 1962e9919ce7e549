"""One gate decides what may become production, and every command gives its answer."""

import pytest

from tests.support.bumps import (
    add_fork_remote,
    append_to_manifest,
    commit_on,
    conflicting_bump,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.releases import amend, objections
from tests.support.story import git

FAILS_ON_THE_CANDIDATE = "checks:\n  commands: [{run: grep -q first app.txt || test ! -e two.txt}]\n"


def test_checks_hold_only_for_the_settings_that_they_ran_with(story):
    quiet_bump(story)
    story.run("replay", "v2")
    assert objections(story) == []
    append_to_manifest(story, FAILS_ON_THE_CANDIDATE)
    assert objections(story) == ["unchecked"]
    assert not story.run("status", "--json").json["checked"]
    assert "1 new error" in story.run("promote", code=1).err
    assert objections(story) == ["errors"]


@pytest.mark.parametrize(
    "intent",
    [
        ("drop", "two", "--reason", "no"),
        ("fold", "three", "--into", "one"),
        ("move", "one", "--after", "three"),
    ],
)
def test_an_intent_reaches_the_candidate_at_once_and_its_withdrawal_must(story, intent):
    quiet_bump(story)
    plain = story.manifest.read_text()
    story.run("replay", "v2")
    story.run(*intent)
    assert objections(story) == []
    assert subjects(story, "v2..fork-v2") != ["One", "Two", "Three"]

    story.manifest.write_text(plain)
    assert objections(story) == ["manifest"]
    story.run("sync")
    story.run("promote")
    assert subjects(story, "v2..fork") == ["One", "Two", "Three"]


def test_an_amended_commit_may_touch_a_new_file_only_with_a_reason(story):
    quiet_bump(story)
    story.run("replay", "v2")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("check")
    assert objections(story) == ["review"]
    story.run("note", "three", "The second version breaks us")
    assert objections(story) == []


def test_a_stray_file_does_not_pass_by_way_of_another_candidate(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2")
    amend(story, "fork-v2", {"app.txt": "first\n"})
    story.run("replay", "v3")
    assert objections(story) == ["review"]


def test_a_file_that_upstream_renamed_is_no_stray(story):
    lines = "".join(f"line {number}\n" for number in range(20))
    story.release("v1", {"old.txt": lines})
    story.branch("fork", "v1")
    story.commit("Edit", {"old.txt": lines + "ours\n"})
    story.release("v2", {"old.txt": None, "new.txt": lines})
    story.init("v1..fork")
    story.run("replay", "v2")
    assert objections(story) == []


def test_promote_has_nothing_new_to_tell(story):
    conflicting_bump(story)
    resolve(story, stop(story))

    assert "+limit = 52" in story.run("review", "--all").out
    assert "limit" not in story.run("promote").out


def test_a_repair_that_a_later_replay_resolves_away_is_lost(story):
    conflicting_bump(story)
    resolve(story, stop(story))
    commit_on(story, "fork-v2", "Raise", {"limit.txt": "limit = unbounded\n"})
    worktree = stop(story, "drop", "limit", "--reason", "upstream's will do")
    resolve(story, worktree, {"limit.txt": "limit = 2\n"})
    assert objections(story) == ["lost"]
    story.run("drop", "raise", "--reason", "went with its patch")
    assert objections(story) == []


def test_a_later_push_asks_the_gate_again(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    before = refs(remote)
    story.run("replay", "v2")
    story.run("promote")
    manifest = story.manifest.read_text()
    append_to_manifest(story, FAILS_ON_THE_CANDIDATE)
    assert "1 new error" in story.run("promote", "--push", code=1).err
    story.manifest.write_text(manifest)
    story.git("branch", "-f", "fork", "fork~1")
    assert "no longer that release" in story.run("promote", "--push", code=1).err
    assert refs(remote) == before


def test_a_later_push_is_of_the_release_and_not_of_what_was_put_on_top(story):
    conflicting_bump(story)
    remote = add_fork_remote(story)
    resolve(story, stop(story), {"limit.txt": "limit = 2\n"})
    story.run("drop", "limit", "--reason", "upstream's will do")
    story.run("promote")
    commit_on(story, "fork", "Work in progress", {"wip.py": "def broken(:\n"})
    assert "pushes none of them" in story.run("promote", "--push").err
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v2")


@pytest.mark.parametrize("point", ["fork-v2", "forced", "v1..experiment"])
def test_rollback_is_no_way_around_the_gate(story, point):
    quiet_bump(story)
    story.run("replay", "v2")
    story.git("branch", "experiment", "fork")
    for branch in ("fork-v2", "experiment"):
        commit_on(story, branch, "Break", {"broken.py": "def broken(:\n"})
    story.run("tag", "forced", "--force")
    before = story.oid("fork")
    assert "has never been production" in story.run("rollback", point, code=1).err
    assert story.oid("fork") == before
    story.run("rollback", point, "--force")
    assert story.show("fork", "broken.py")


def test_going_back_asks_for_no_checks(story):
    quiet_bump(story)
    story.run("replay", "v2")
    story.run("promote")
    append_to_manifest(story, 'checks:\n  commands:\n    - {name: unit, run: "false"}\n')
    story.run("rollback", "fork-v1-final")
    story.run("rollback", "fork-v2")


@pytest.mark.parametrize("other", [("v3", "--from", "fork"), ("main",)])
def test_where_two_candidates_could_be_meant_promote_asks(story, other):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.upstream("Unreleased", {"later.txt": "y\n"})
    story.run("replay", "v2")
    story.run("replay", *other)
    assert "patchstack promote fork-v2" in story.run("promote", code=2).err
    assert "fork-v2" in story.run("promote", "fork-v22", code=2).err
    story.run("promote", "fork-v2")
    assert story.oid("fork") == story.oid("fork-v2")
    assert story.run("status", "--json").json["release"] == "promoted"


def test_a_tag_of_a_candidate_that_has_moved_on_is_no_way_to_release_it(story):
    quiet_bump(story)
    for command in (("replay", "v2"), ("tag",), ("drop", "two", "--reason", "unsafe"), ("sync",)):
        story.run(*command)
    assert "has changed since it was tagged" in story.run("rollback", "fork-v2-checked", code=1).err
    story.git("branch", "by-hand", "fork-v2~")
    assert "has lost 1 patch" in story.run("rollback", "by-hand", code=1).err


def test_upstreams_branch_of_the_same_name_was_never_production(story):
    quiet_bump(story)
    story.git("update-ref", "refs/remotes/upstream/fork", story.upstream("Later", {"later.txt": "x\n"}))

    assert "lost" in story.run("rollback", "upstream/fork", code=1).err
