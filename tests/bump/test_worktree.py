"""`continue` takes only what was resolved on top of the stop, and clearing the work tree loses nothing."""

import shutil
from pathlib import Path

import pytest

from tests.support.bumps import conflicting_bump, kept_texts, resolve, stop
from tests.support.cli import patchstack
from tests.support.story import git, write_files

RESOLVED = {"limit.txt": "limit = 52\n"}


@pytest.fixture
def worktree(story):
    story.release("v1", {"limit.txt": "limit = 1\n", "core.txt": "old\n"})
    story.branch("fork", "v1")
    story.commit("Limit", {"limit.txt": "limit = 50\n"})
    story.release("v2", {"limit.txt": "limit = 2\n", "core.txt": "mended\n"})
    story.upstream("Unreleased", {"next.txt": "x\n"})
    story.init("v1..fork")
    return stop(story)


@pytest.mark.parametrize(
    "elsewhere",
    [("checkout", "-qf", "fork"), ("checkout", "-qf", "--detach", "main"), ("reset", "--hard", "v1")],
)
def test_another_head_is_refused_and_the_way_back_is_given(story, worktree, elsewhere):
    git(worktree, *elsewhere)
    write_files(worktree, RESOLVED)
    git(worktree, "commit", "-qam", "Resolve")
    assert "switch --detach" in story.run("continue", "--force", code=1).err
    git(worktree, "switch", "-q", "--detach", "v2")
    assert "its conflict is there again" in story.run("continue", code=1).err
    resolve(story, worktree)
    assert story.git("diff", "--name-only", "v2", "fork-v2") == "limit.txt"


def test_commits_on_top_of_the_stop_are_a_resolution_also_on_a_branch_and_with_no_reflogs(story, worktree):
    story.git("config", "core.logAllRefUpdates", "false")
    write_files(worktree, RESOLVED)
    git(worktree, "commit", "-qa", "--no-edit")
    git(worktree, "switch", "-qc", "wip")
    write_files(worktree, {"limit.txt": "limit = 53\n"})
    git(worktree, "commit", "-qa", "--amend", "--no-edit")
    story.run("continue")
    assert story.show("fork-v2", "limit.txt") == "limit = 53\n"


def test_the_old_forks_files_do_not_pass_as_a_resolution(story, worktree):
    git(worktree, "checkout", "fork", "--", ".")
    assert "did not conflict: core.txt" in story.run("continue", code=1).err
    story.run("continue", "--force")


@pytest.mark.parametrize("added", [False, True])
@pytest.mark.parametrize("attributes", ["*.bat text eol=crlf", "*.bat text"])
def test_files_that_nobody_edited_are_not_renormalised(story, attributes, added):
    story.upstream("Scripts", {"run.bat": b"one\r\ntwo\r\n"})
    conflicting_bump(story)
    write_files(story.path / ".git", {"info/attributes": attributes + "\n"})
    worktree = stop(story)
    (worktree / "run.bat").touch()
    write_files(worktree, RESOLVED)
    if added:
        git(worktree, "add", "-A")
    assert story.run("continue").err == ""
    assert "run.bat" not in story.git("diff", "--name-only", "v2", "fork-v2")


@pytest.mark.parametrize("move", [shutil.copytree, shutil.move])
def test_a_copied_or_renamed_clone_goes_on_and_leaves_the_original_alone(
    story, worktree, move, tmp_path_factory
):
    write_files(worktree, RESOLVED)
    there = tmp_path_factory.mktemp("elsewhere") / "copy"
    move(story.folder, there)
    moved = there / worktree.relative_to(story.folder)
    git(moved, "add", "limit.txt")
    patchstack(moved, "continue")
    assert git(there / "repo", "show", "fork-v2:limit.txt") == "limit = 52"
    assert len(git(there / "repo", "worktree", "list").splitlines()) == 1
    if move is shutil.copytree:
        assert git(worktree, "ls-files", "--unmerged")
        assert story.run("status", "--json").json["state"] == "stopped"


def test_a_commit_that_head_has_left_behind_is_kept(story, worktree):
    write_files(worktree, {"limit.txt": "limit = first try\n"})
    git(worktree, "commit", "-qam", "First try")
    git(worktree, "reset", "-q", "--hard", "HEAD~")
    assert "First try" in story.run("abort").err
    assert kept_texts(story, "limit.txt") == ["limit = first try"]


@pytest.mark.parametrize("ignored", [False, True])
def test_a_nested_repository_is_moved_out_whole(story, worktree, ignored):
    write_files(story.path / ".git", {"info/exclude": "tools\n" * ignored})
    nested = worktree / "tools" / "helper"
    write_files(nested, {"notes.txt": "committed\n"})
    for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Notes")):
        git(nested, *command)
    write_files(nested, {"notes.txt": "edited\n"})
    said = story.run("abort").err
    moved = Path(said.split("was moved to ")[1].splitlines()[0])
    assert (git(moved, "show", "HEAD:notes.txt"), (moved / "notes.txt").read_text()) == (
        "committed",
        "edited\n",
    )
    assert "edited" in kept_texts(story, "notes.txt")


def test_a_staged_version_is_kept_beside_the_edited_one(story, worktree):
    write_files(worktree, {"limit.txt": "staged\n"})
    git(worktree, "add", "limit.txt")
    write_files(worktree, {"limit.txt": "edited\n"})
    story.run("abort")
    assert sorted(kept_texts(story, "limit.txt")) == ["edited", "staged"]
