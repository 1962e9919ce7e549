"""A push replaces only the production that the gate compared with, and a fetch swaps out nobody's run."""

import shutil

import pytest

from tests.support.bumps import add_fork_remote, commit_on, install_hook, quiet_bump, refs, type_intent
from tests.support.cli import patchstack
from tests.support.remotes import colleague_of, land_on_the_remote
from tests.support.story import git


@pytest.fixture
def remote(story):
    quiet_bump(story)
    story.release("v3", {"later.txt": "x\n"})
    story.upstream("Unreleased", {"later.txt": "y\n"})
    return add_fork_remote(story)


def refused(story, remote, *command):
    before = refs(remote), refs(story.path, "refs/heads", "refs/tags")
    said = story.run(*command, "--push", code=1).err
    assert (refs(remote), refs(story.path, "refs/heads", "refs/tags")) == before
    return said


@pytest.mark.parametrize("way_back", [("undo",), ("rollback", "v1..fork~1")])
def test_a_hotfix_that_this_clone_once_had_is_not_overwritten(story, remote, way_back):
    story.run("replay", "v2")
    land_on_the_remote(story, remote, "Hotfix", {"hotfix.txt": "fix\n"})
    story.run("fetch")
    story.run(*way_back)
    assert '"Hotfix" by Maintainer' in refused(story, remote, "promote")


def test_a_rewound_production_is_told_and_not_pushed_over(story, remote):
    story.run("fetch")
    story.run("replay", "v2")
    git(remote, "branch", "-f", "fork", "fork~1")
    assert "lacks 1 commit" in refused(story, remote, "promote")
    assert "origin/fork was rewound" in story.run("fetch").err
    assert "rollback origin/fork" in refused(story, remote, "promote")
    story.run("rollback", "origin/fork")
    story.run("replay", "v2")
    story.run("promote", "--push")
    assert git(remote, "diff", "--name-only", "v2", "fork").split() == ["one.txt", "two.txt"]


@pytest.mark.parametrize("pushed_by", ["patchstack", "git"])
def test_a_colleagues_rollback_is_not_undone_by_pushing_again(story, remote, pushed_by):
    old = story.oid("fork")
    story.run("replay", "v2")
    story.run("promote", *["--push"] * (pushed_by == "patchstack"))
    story.git("push", "-qf", "origin", "fork")
    git(remote, "branch", "-f", "fork", old)
    refused(story, remote, "promote")
    story.run("fetch")
    refused(story, remote, "promote")


def test_a_rollback_does_not_overwrite_a_hotfix_either(story, remote):
    story.run("replay", "v2")
    story.run("promote", "--push")
    land_on_the_remote(story, remote, "Hotfix", {"hotfix.txt": "fix\n"})
    assert "Hotfix" in refused(story, remote, "rollback", "fork-v1-final")


def test_releases_and_rollbacks_that_were_made_here_first_can_be_pushed_later(story, remote):
    first = story.oid("fork")
    for release in ("v2", "v3"):
        story.run("replay", release)
        story.run("promote")
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork", "fork-v1-final^0").split() == [story.oid("fork-v3"), first]
    story.run("rollback", "fork-v2-final")
    story.run("rollback", "fork-v2-final", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork-v2")
    assert git(remote, "for-each-ref", "--contains", story.oid("fork-v3"))


def test_fetch_does_not_undo_a_rollback_that_is_yet_to_be_pushed(story, remote):
    story.run("rollback", "v1..fork~1")
    tip = story.oid("fork")
    assert "you rolled back" in story.run("fetch").err
    story.run("rollback", "fork", "--push")
    assert git(remote, "rev-parse", "fork") == story.oid("fork") == tip


def test_publish_does_not_overwrite_a_repair_whose_fetch_was_undone(story, remote):
    story.run("replay", "v2")
    story.run("publish")
    other = colleague_of(story, remote) / "repo"
    git(other, "switch", "-q", "fork-v2")
    git(other, "commit", "-q", "--allow-empty", "-m", "Their repair")
    git(other, "push", "-q", "origin", "fork-v2")
    story.run("fetch")
    story.run("undo")
    assert "has moved on origin" in story.run("publish", code=1).err
    story.run("fetch")
    story.run("publish")
    assert git(remote, "log", "-1", "--format=%s", "fork-v2") == "Their repair"


@pytest.mark.parametrize("trial", ["origin/main", "v3", "v2"])
def test_fetch_leaves_you_on_your_own_run_until_you_take_another(story, remote, trial):
    mine = story.run("replay", "v2", "--json").json["tip"]
    story.run("publish")
    other = colleague_of(story, remote)
    type_intent(other / "stack.yaml", "two", "drop: a trial")
    theirs = patchstack(other, "replay", trial, "--json").json
    patchstack(other, "publish")

    assert f"fetch --take {theirs['branch']}" in story.run("fetch").err
    assert story.run("promote", "--dry-run", "--json").json["tip"] == mine
    story.run("fetch", "--take", theirs["branch"])
    assert story.run("status", "--json").json["tip"] == theirs["tip"]
    assert story.git("for-each-ref", "--contains", mine)


def test_a_colleagues_candidate_can_be_promoted_by_name(story, remote):
    other = colleague_of(story, remote)
    story.run("replay", "v2")
    theirs = patchstack(other, "replay", "v3", "--json").json["tip"]
    patchstack(other, "publish")
    story.run("fetch")
    story.run("promote", "fork-v3", "--push")
    assert git(remote, "rev-parse", "fork") == theirs


def test_a_clone_with_no_run_takes_over_and_asks_which_of_two_is_meant(story, remote):
    other = colleague_of(story, remote)
    for release in ("v2", "main"):
        story.run("replay", release)
        story.run("publish")
        patchstack(other, "fetch")
        assert patchstack(other, "status", "--json").json["onto"] == release
    assert "could be meant" in patchstack(other, "promote", code=2).err


def test_without_atomic_push_the_rollback_tag_goes_first_and_production_last(story, remote):
    git(remote, "config", "receive.advertiseAtomic", "false")
    old = story.oid("fork")
    story.run("replay", "v2")
    story.run("publish")
    hook = install_hook(remote, "update", '[ "$1" = refs/heads/fork ]')
    story.run("promote", "--push", code=1)
    assert git(remote, "rev-parse", "fork") == story.oid("fork") == old
    hook.unlink()
    story.run("promote", "--push")
    assert git(remote, "rev-parse", "fork", "fork-v1-final^0").split() == [story.oid("fork-v2"), old]


def test_the_lease_is_read_where_the_push_goes(story, remote):
    targets = [story.folder / name for name in ("one.git", "two.git")]
    for target in targets:
        shutil.copytree(remote, target)
        story.git("remote", "set-url", "--push", "--add", "origin", target)
    story.run("replay", "v2")
    old, hotfix = story.oid("fork"), commit_on(story, "fork", "Hotfix", {"hotfix.txt": "fix\n"})
    story.git("push", "-q", targets[1], "fork")
    story.git("branch", "-f", "fork", old)
    assert "push URL" in refused(story, targets[0], "promote")
    assert git(targets[1], "rev-parse", "fork") == hotfix
    git(targets[1], "branch", "-f", "fork", old)
    story.run("promote", "--push")
    assert {git(target, "rev-parse", "fork") for target in targets} == {story.oid("fork-v2")}
    assert git(remote, "rev-parse", "fork") == old


@pytest.mark.parametrize("kind", ["--mirror", "--bare", "--single-branch", "--filter=blob:none"])
def test_any_kind_of_clone_can_release_and_go_back(story, remote, kind):
    folder, old = story.folder / "other", story.oid("fork")
    git(remote, "config", "uploadpack.allowFilter", "true")
    git(story.folder, "clone", "-q", kind, f"file://{remote}", folder / "repo")
    shutil.copy(story.manifest, folder)
    for command in (("fetch",), ("replay", "v2"), ("publish",), ("promote", "--push"), ("fetch",)):
        patchstack(folder, *command)
    assert git(remote, "rev-parse", "fork") == git(folder / "repo", "rev-parse", "fork-v2")
    patchstack(folder, "rollback", "fork-v1-final", "--push")
    assert git(remote, "rev-parse", "fork") == git(folder / "repo", "rev-parse", "fork") == old


def publish_a_repair(other):
    git(other / "repo", "switch", "-q", "fork-v2")
    (other / "repo" / "theirs.txt").write_text("their repair\n")
    git(other / "repo", "add", ".")
    git(other / "repo", "commit", "-qm", "Their repair")
    patchstack(other, "check")
    patchstack(other, "publish")


@pytest.mark.parametrize("first", [(), ("fetch",), ("promote",)])
def test_a_repair_that_a_colleague_has_published_is_not_left_out(story, remote, first):
    story.run("replay", "v2")
    story.run("publish")
    other = colleague_of(story, remote)
    commit_on(story, "fork-v2", "My repair", {"mine.txt": "my repair\n"})
    publish_a_repair(other)
    if first:
        story.run(*first)
    assert "Their repair" in refused(story, remote, "promote")
    if first == ("promote",):
        story.run("rollback", "fork-v1-final")
    story.git("switch", "-q", "fork-v2")
    story.git("cherry-pick", "origin/fork-v2")
    # What plain git brings in from elsewhere may be a machine's guess.
    assert "their-repair" in refused(story, remote, "promote")
    story.run("review", "--accept-all")
    story.run("promote", "--push")
    assert {"mine.txt", "theirs.txt"} <= set(git(remote, "ls-tree", "--name-only", "fork").split())


def test_a_record_is_not_taken_without_its_branch(story, remote):
    story.run("replay", "v2")
    story.run("publish")
    publish_a_repair(colleague_of(story, remote))
    commit_on(story, "fork-v2", "My repair", {"mine.txt": "my repair\n"})
    before = refs(story.path, "refs/patchstack/fork/runs")
    assert "yours stays" in story.run("fetch").err
    assert refs(story.path, "refs/patchstack/fork/runs") == before


def test_a_rollback_that_is_yet_to_be_pushed_outlasts_a_further_commit_on_the_fork(story, remote):
    land_on_the_remote(story, remote, "Late", {"late.txt": "late\n"})
    story.run("rollback", "v1..fork~1")
    tip = story.oid("fork")
    assert "you rolled back" in story.run("fetch").err
    assert story.oid("fork") == tip


def test_the_hint_of_a_later_push_takes_a_hotfix_in(story, remote):
    story.run("replay", "v2")
    land_on_the_remote(story, remote, "Hotfix", {"hotfix.txt": "fix\n"})
    story.run("promote")
    assert "rollback origin/fork, then replay" in refused(story, remote, "promote")
    for command in (("fetch",), ("rollback", "origin/fork"), ("replay", "v2"), ("promote", "--push")):
        story.run(*command)
    assert git(remote, "show", "fork:hotfix.txt") == "fix"


def test_a_colleague_who_gets_the_new_manifest_first_is_told_how_to_follow(story, remote):
    other = colleague_of(story, remote)
    story.run("replay", "v2")
    story.run("promote", "--push")
    patchstack(other, "fetch")
    shutil.copy(story.manifest, other)
    assert "patchstack rollback v2..origin/fork" in patchstack(other, "status", code=1).err
    patchstack(other, "rollback", "v2..origin/fork")
    assert (other / "stack.yaml").read_text() == story.manifest.read_text()


@pytest.mark.parametrize("was_pushed", [False, True])
def test_a_rollback_is_pushed_without_the_commits_that_never_were(story, was_pushed):
    quiet_bump(story)
    remote, old = add_fork_remote(story), story.oid("fork")
    story.run("replay", "v2")
    story.run("promote", *["--push"] * was_pushed)
    released = story.oid("fork")
    story.git("switch", "-q", "fork")
    story.commit("Never pushed", {"private.txt": "private\n"})
    story.run("rollback", "fork-v1-final", "--push")
    assert git(remote, "rev-parse", "fork") == old
    assert git(remote, "log", "--all", "--", "private.txt") == ""
    assert (released in git(remote, "rev-list", "--all")) == was_pushed
