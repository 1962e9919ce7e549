import subprocess
import sys

import pytest

from tests.support.bumps import (
    add_fork_remote,
    append_to_manifest,
    commit_on,
    conflicting_bump,
    install_hook,
    outcomes,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.cli import PROJECT, patchstack
from tests.support.remotes import colleague_of, land_on_the_remote
from tests.support.story import git, write_files


def test_undo_reaches_past_a_push_that_came_by_itself(story):
    quiet_bump(story)
    remote, before = add_fork_remote(story), story.oid("fork")
    for command in (("replay", "v2"), ("promote",), ("promote", "--push")):
        story.run(*command)
    undone = story.run("undo")
    assert "Undid: promote" in undone.out and "that was pushed" in undone.err
    assert (story.oid("fork"), git(remote, "rev-parse", "fork")) == (before, story.oid("fork-v2"))
    assert "Undid: replay" in story.run("undo").out


def state(story, remote):
    return refs(story.path, "refs/heads", "refs/tags"), refs(remote), story.manifest.read_bytes()


def test_the_runbook(story):
    """To a candidate, from there to the next release, a late commit, sync, promote, and back."""
    conflicting_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    remote = add_fork_remote(story)
    resolve(story, stop(story))
    story.run("publish")
    assert story.run("replay", "v3", "--json").json["from"] == "v2"
    late = land_on_the_remote(story, remote, "Late", {"late.txt": "late\n"})
    story.run("fetch")
    story.run("promote", "--push", code=1)
    story.run("sync")
    story.run("verify")

    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork", "fork-v1-final^0").split() == [story.oid("fork-v3"), late]
    assert subjects(story, "v3..fork") == ["One", "Limit", "Three", "Late"]

    story.run("rollback", "fork-v1-final", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork") == late
    assert git(remote, "for-each-ref", "--contains", story.oid("fork-v3"))
    assert story.run("status", "--json").json["production"]["base"] == "v1"


def test_nothing_is_pushed_unasked_or_without_a_fork_and_a_push_can_follow_later(story):
    quiet_bump(story)
    story.run("replay", "v2")
    assert "names no fork" in story.run("promote", "--push", code=2).err
    remote = add_fork_remote(story)
    before = refs(remote)
    story.run("promote")
    assert refs(remote) == before
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork", "fork-v1-final") == story.git(
        "rev-parse", "fork", "fork-v1-final"
    )


@pytest.mark.parametrize("trouble", ["rejected", "moved before", "moved during"])
def test_a_push_that_fails_leaves_everything_old(story, trouble):
    quiet_bump(story)
    remote = add_fork_remote(story)
    story.run("replay", "v2")
    if trouble == "moved before":
        land_on_the_remote(story, remote, "Late", {"late.txt": "late\n"})
    elif trouble == "rejected":
        install_hook(remote, "update", '[ "$1" != refs/heads/fork ] || { echo protected branch; exit 1; }')
    else:
        install_hook(story.path / ".git", "pre-push", f"git -C {remote} --git-dir=. branch -f fork fork~1")
    local, there, manifest = state(story, remote)
    if trouble == "moved during":
        there["refs/heads/fork"] = story.oid("fork~1")

    said = story.run("promote", "--push", code=1).err

    assert ("protected branch" if trouble == "rejected" else "fork") in said
    story.run("status")
    assert state(story, remote) == (local, there, manifest)


def test_of_two_promotes_that_race_one_wins_whole(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    remote = add_fork_remote(story)
    other = colleague_of(story, remote)
    old = story.oid("fork")
    story.run("replay", "v2")
    patchstack(other, "replay", "v3")
    folders = [story.folder, other]

    command = [sys.executable, "-m", "stack", "-C"]
    racers = [subprocess.Popen([*command, folder, "promote", "--push"], cwd=PROJECT) for folder in folders]
    codes = [racer.wait() for racer in racers]

    assert sorted(codes) == [0, 1]
    winner, loser = (folders[codes.index(code)] / "repo" for code in (0, 1))
    assert git(remote, "rev-parse", "fork", "fork-v1-final") == git(
        winner, "rev-parse", "fork", "fork-v1-final"
    )
    assert (git(loser, "rev-parse", "fork"), git(loser, "tag", "--list", "fork-*")) == (old, "")


def test_a_colleague_takes_over_in_the_middle_of_a_run_and_hands_back(story):
    conflicting_bump(story)
    remote = add_fork_remote(story)
    mine = stop(story)
    story.run("publish")

    other = colleague_of(story, remote)
    theirs = other / "repo" / mine.relative_to(story.path)
    write_files(theirs, {"limit.txt": "limit = 52\n"})
    tip = patchstack(other, "continue", "--json").json["tip"]
    patchstack(other, "publish")

    assert "has moved on origin" in story.run("publish", code=1).err
    story.run("fetch")
    assert (story.oid("fork-v2"), mine.exists()) == (tip, False)
    assert outcomes(story.run("replay", "v2", "--json").json)["limit"] == "reused"


def test_fetch_gets_new_tags_and_says_why_production_cannot_follow(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    git(remote, "tag", "v3", "main")
    land_on_the_remote(story, remote, "Theirs", {"theirs.txt": "x\n"})
    mine = commit_on(story, "fork", "Mine", {"mine.txt": "x\n"})
    result = story.run("fetch", "--json")
    assert (result.json["tags"], story.oid("fork")) == (["v3"], mine)
    assert "have diverged" in result.err


def test_a_tag_that_upstream_moved_is_an_error_with_both_commits(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    old, new = story.oid("v1"), story.oid("v2")
    git(remote, "tag", "-f", "v1", new)
    said = story.run("fetch", code=2).err
    assert old in said
    assert new in said
    story.git("tag", "-f", "v1", new)
    assert story.run("replay", "v2", code=2).err == said


def test_an_unreachable_remote_is_named(story):
    quiet_bump(story)
    append_to_manifest(story, "upstream: {remote: up, url: nowhere}\n")
    assert 'cannot reach the remote "up"' in story.run("fetch", code=2).err
