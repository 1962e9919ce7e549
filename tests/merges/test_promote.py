"""With `promote: merge`, production only moves forwards, and every command reads the stack from there."""

from itertools import pairwise

import pytest

from tests.support.bumps import add_fork_remote, append_to_manifest, commit_on, quiet_bump
from tests.support.cli import patchstack
from tests.support.forks import fork
from tests.support.merges import feature, merge
from tests.support.remotes import colleague_of
from tests.support.story import git

OWN = ["one.txt", "three.txt", "two.txt"]


@pytest.fixture
def remote(story):
    """A server that refuses forced updates. Afterwards, each move of the local branch is held to the same."""
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    remote = add_fork_remote(story)
    git(remote, "config", "receive.denyNonFastForwards", "true")
    append_to_manifest(story, "promote: merge\n")
    yield remote
    tips = story.git("reflog", "--format=%H", "fork").split()
    for new, old in pairwise(tips):
        story.git("merge-base", "--is-ancestor", old, new)


def files(folder, base):
    return git(folder, "diff", "--name-only", base, "fork").split()


def production(folder):
    found = patchstack(folder, "status", "--json").json["production"]
    assert not (found["rewritten"] or found["unsynced"])
    return found["base"], [patch["id"] for patch in found["patches"]]


def test_two_bumps_with_a_hotfix_between_and_the_way_back(story, remote):
    old = story.oid("fork")
    story.run("replay", "v2")
    story.run("promote")
    assert story.repo.commit(story.oid("fork")).parents == (old, story.oid("fork-v2"))
    story.run("promote", "--push")
    assert files(remote, "v2") == OWN
    story.run("verify")
    assert "released on v2" in story.run("verify", "v1..fork", "v2..fork", code=2).err

    story.run("replay", "v3")
    commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix\n"})
    story.git("push", "-q", "origin", "fork")
    story.run("promote", code=1)
    story.run("sync")
    story.run("promote", "--push")
    assert files(remote, "v3") == ["hotfix.txt", *OWN]

    story.run("rollback", "fork-v2-final", "--push")
    assert files(remote, "v2") == ["hotfix.txt", *OWN]
    assert production(story.folder) == ("v2", ["one", "two", "three", "hotfix"])
    assert len(story.run("rollback", "fork-v1-final", "--push", "--json").json["losing"]) == 4
    assert files(remote, "v1") == OWN
    assert production(story.folder) == ("v1", ["one", "two", "three"])


def test_a_colleague_follows_a_release_and_a_rollback(story, remote):
    story.run("replay", "v2")
    story.run("publish")
    colleague = colleague_of(story, remote)
    stale = (colleague / "stack.yaml").read_text()
    story.run("promote", "--push")
    patchstack(colleague, "fetch")
    assert production(colleague) == ("v2", ["one", "two", "three"])
    patchstack(colleague, "verify")
    (colleague / "stack.yaml").write_text(stale)
    assert production(colleague) == ("v2", ["one", "two", "three"])
    patchstack(colleague, "sync")

    patchstack(colleague, "replay", "v3")
    patchstack(colleague, "promote", "--push")
    story.run("fetch")
    assert "rolled back" not in story.run("status").out

    story.run("rollback", "fork-v1-final", "--push")
    patchstack(colleague, "promote", "--push", code=1)
    patchstack(colleague, "fetch")
    assert "rolled back from fork-v3" in patchstack(colleague, "status").out
    assert files(remote, "v1") == OWN


def test_a_hotfix_that_was_rolled_back_does_not_return_with_an_older_candidate(story, remote):
    story.run("tag", "--production")
    commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix\n"})
    story.run("replay", "v2")
    story.run("rollback", "fork-v1-final")
    story.run("sync")
    assert "production has moved" in story.run("promote", code=1).err


def test_undo_is_a_new_commit_and_a_repair_outlives_it(story, remote):
    story.run("replay", "v2")
    commit_on(story, "fork-v2", "Repair", {"repair.txt": "mended\n"})
    story.run("promote")
    story.run("rollback", "fork-v1-final")
    story.run("undo")
    assert production(story.folder)[0] == "v2"
    story.run("undo")
    assert (production(story.folder)[0], files(story.path, "v1")) == ("v1", OWN)
    story.run("replay", "v2")
    story.run("promote", "--push")
    assert "repair.txt" in files(remote, "v2")


def test_a_colleagues_commit_is_not_merged_away(story, remote):
    story.run("replay", "v2")
    story.run("promote")
    hotfix = git(remote, "commit-tree", "-p", "fork", "-m", "Take three out", "fork~1^{tree}")
    git(remote, "branch", "-f", "fork", hotfix)
    assert "Take three out" in story.run("promote", "--push", code=1).err
    story.run("fetch")
    story.run("rollback", "origin/fork")
    assert files(story.path, "v1") == ["one.txt", "two.txt"]


def test_a_branch_that_merged_upstream_in_goes_on_as_production(story):
    story.release("v1", {"a": "a\n"})
    fork(story, "fork", "v1", feature(1))
    story.release("v2", {"a": "b\n"})
    old = merge(story, "fork", "v2")
    story.release("v3", {"a": "c\n"})
    story.run("adopt", "v2..fork", "--branch", "linear")
    story.run("init", "v2..linear")
    manifest = story.path / "stack.yaml"
    manifest.write_text(manifest.read_text().replace("branch: linear", "branch: fork\npromote: merge"))
    assert not story.run("rollback", "v2..linear", "--json").json["losing"]
    story.run("replay", "v3")
    story.run("promote")
    assert story.oid("fork~2") == old
    assert files(story.path, "v3") == ["f1.conf"]


def test_a_release_that_was_pulled_into_a_stale_branch_is_refused_and_can_be_mended(story, remote):
    fork(story, "stale", "fork", ("Hotfix", {"hotfix.txt": "fix\n"}))
    story.run("replay", "v2")
    story.run("promote")
    merge(story, "stale", "fork")
    story.git("push", "-q", ".", "stale:fork")
    assert "adopt v2..fork" in story.run("replay", "v3", code=2).err
    story.run("adopt", "v2..fork", "--branch", "mended")
    story.run("rollback", "v2..mended")
    assert production(story.folder) == ("v2", ["one", "two", "three", "hotfix"])
