"""Whenever a command dies, the next one leaves everything all old or all new."""

import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.injection import Saved, run_with_fault
from tests.support.bumps import (
    add_fork_remote,
    append_to_manifest,
    commit_on,
    conflicting_bump,
    install_hook,
    quiet_bump,
    refs,
    resolve,
    stop,
    subjects,
)
from tests.support.cli import PROJECT
from tests.support.story import git, write_files


@pytest.fixture(autouse=True)
def fixed_commit_ids(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1800000000 +0000")


def before_replay(story):
    conflicting_bump(story)
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    return "replay", "v2"


def before_continue(story):
    conflicting_bump(story)
    write_files(stop(story, "replay", "v2", "--no-check"), {"limit.txt": "limit = 52\n"})
    return ("continue",)


def before_sync(story):
    quiet_bump(story)
    story.run("replay", "v2", "--no-check")
    commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    return ("sync",)


def before_promote(story):
    quiet_bump(story)
    add_fork_remote(story)
    story.run("replay", "v2")
    story.git("checkout", "-q", "fork")
    return "promote", "--push"


def before_rollback(story):
    story.run(*before_promote(story))
    return "rollback", "fork-v1-final"


def start(story, *args):
    command = [sys.executable, "-m", "stack", "-C", story.folder, *args]
    return subprocess.Popen(command, cwd=PROJECT, stderr=subprocess.PIPE)


def state(story):
    """All that a user can see, once the next command has run."""
    run = story.run("status", "--json").json
    seen = [run["state"], run["production"], story.manifest.read_bytes(), story.git("status", "--porcelain")]
    seen.append(refs(story.path, "refs/heads", "refs/tags"))
    if (story.folder / "remote.git").exists():
        seen.append(refs(story.folder / "remote.git", "refs/heads", "refs/tags"))
    if run["worktree"]:
        seen += [
            git(run["worktree"], "status", "--porcelain"),
            Path(run["worktree"], "limit.txt").read_text(),
        ]
    return [*seen, len(story.git("worktree", "list").splitlines()), list(story.path.glob(".git/**/*.lock"))]


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "code"), [("kill", -signal.SIGKILL), ("ctrl-c", 130), ("full disk", 2)])
@pytest.mark.parametrize(
    "prepare", [before_replay, before_continue, before_sync, before_promote, before_rollback]
)
def test_a_fault_at_every_step_that_writes(story, prepare, fault, code):
    command = prepare(story)
    old, saved = state(story), Saved(story.folder)
    story.run(*command, code=None)
    new = state(story)
    assert new != old

    endings = set()
    for step in itertools.count(1):
        saved.restore()
        exited = run_with_fault(story.folder, command, step, fault)
        if exited is None:
            break
        assert exited == code, f"step {step}"
        found = state(story)
        assert found in (old, new), f"step {step}"
        endings.add(found == new)
        story.git("fsck", "--no-dangling")
    assert endings == {False, True}


@pytest.mark.parametrize("with_us", [False, True])
@pytest.mark.parametrize("moved", ["none", "refs/heads/fork", "refs/tags/fork-v1-final"])
def test_a_git_that_is_killed_inside_the_transaction(story, moved, with_us):
    before_promote(story)
    old, saved = state(story), Saved(story.folder)
    story.run("promote")
    new = state(story)
    saved.restore()
    git_dir = story.path / ".git"
    half = f"mv {git_dir}/{moved}.lock {git_dir}/{moved};" if moved != "none" else ""
    us = f"$(cat {git_dir}/patchstack/lock)" if with_us else ""
    hook = install_hook(
        git_dir, "reference-transaction", f'[ "$1" != prepared ] || {{ {half} kill -9 {us} $PPID; }}'
    )

    with start(story, "promote") as process:
        said = process.stderr.read()
    assert (process.returncode, b"killed by signal 9" in said) == ((-9, False) if with_us else (2, True))
    assert bool(list(git_dir.glob("**/*.lock"))) == with_us
    hook.unlink()

    assert state(story) == (old if moved == "none" and not with_us else new)
    story.git("fsck", "--no-dangling")


def test_someone_elses_lock_is_left_alone(story):
    quiet_bump(story)
    story.run("replay", "v2")
    lock = story.path / ".git/refs/heads/fork.lock"
    lock.touch()
    for _ in range(2):
        assert "fork.lock" in story.run("promote", code=2).err
    assert (lock.exists(), story.git("tag", "--list", "fork-*")) == (True, "")


def test_a_merge_whose_git_dies_changes_nothing(story):
    conflicting_bump(story)
    write_files(story.path / ".git", {"info/attributes": "limit.txt merge=fatal\n"})
    story.git("config", "merge.fatal.driver", "kill -9 $PPID")
    assert "killed by signal 9" in story.run("replay", "v2", code=2).err
    assert refs(story.path, "refs/patchstack") == {}


def test_a_gc_in_the_middle_of_a_bump_takes_nothing(story):
    conflicting_bump(story)
    commit_on(story, "fork", "Fix", {"limit.txt": "limit = 51\n"})
    story.run("sync")
    story.run("fold", "fix", "--into", "limit")

    def collect():
        story.git("reflog", "expire", "--expire=now", "--all")
        story.git("gc", "-q", "--prune=now")

    worktree = stop(story)
    collect()
    resolve(story, worktree)
    for command in (("report", "--format", "html"), ("promote",), ("undo",), ("undo",), ("explain",)):
        collect()
        story.run(*command)
    story.git("fsck", "--no-dangling")


def test_an_edit_to_the_manifest_between_a_crash_and_its_recovery_is_kept(story):
    before_promote(story)
    saved = Saved(story.folder)
    for step in itertools.count(1):
        saved.restore()
        run_with_fault(story.folder, ["promote"], step, "kill")
        if story.oid("fork") == story.oid("fork-v2"):
            break
    append_to_manifest(story, "# Mine.\n")
    assert story.run("status", "--json").json["production"]["base"] == "v2"
    assert any("# Mine." in file.read_text() for file in story.folder.glob("stack.yaml*"))


def test_a_second_writer_is_refused_and_a_dead_one_blocks_nothing(story):
    quiet_bump(story)
    entered, release = story.folder / "entered", story.folder / "release"
    os.mkfifo(entered)
    os.mkfifo(release)
    install_hook(story.path / ".git", "reference-transaction", f'rm "$0"; echo >{entered}; cat {release}')
    first = start(story, "replay", "v2")
    try:
        entered.read_text()
        assert f"process {first.pid}" in story.run("drop", "one", "--reason", "x", code=1).err
        assert story.run("status", "--json").json["state"] == "idle"
    finally:
        first.kill()
        first.communicate()
        release.write_text("")
    story.run("drop", "one", "--reason", "x")
    assert subjects(story, "v2..fork-v2") == ["Two", "Three"]
