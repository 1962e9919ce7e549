"""Someone moves a ref or edits the manifest while a command runs, or between its death and the recovery."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.bumps import add_fork_remote, append_to_manifest, commit_on, install_hook, quiet_bump, refs
from tests.support.cli import PROJECT
from tests.support.story import git


@pytest.fixture
def remote(story):
    """The candidate fork-v2 is ready, and a hotfix waits on a branch of its own."""
    quiet_bump(story)
    story.git("branch", "hotfix", "fork")
    commit_on(story, "hotfix", "Hotfix", {"hotfix.txt": "fix\n"})
    remote = add_fork_remote(story)
    story.run("replay", "v2")
    return remote


def during_the_checks(story, script):
    append_to_manifest(story, f"checks:\n  commands:\n    - {{name: slow, run: {json.dumps(script)}}}\n")


def at_the_transaction(story, script, *command):
    """Run a command whose git first runs `script` when it is asked to move refs. Gives the exit code."""
    wrapper = story.folder / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\nPATH=${{PATH#*:}}\ncase " $* " in *" update-ref "*) {script};; esac\n'
        f'exec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    env = {**os.environ, "PATH": f"{wrapper.parent}:{os.environ['PATH']}"}
    arguments = [sys.executable, "-m", "stack", "-C", story.folder, *command]
    return subprocess.run(arguments, cwd=PROJECT, env=env, capture_output=True).returncode


def die(story, *command, having_moved="nothing"):
    """Kill a command in its transaction, once the refs that match `having_moved` have moved."""
    script = f'grep {having_moved} | git "$@"; kill -9 $PPID; exit 1'
    assert at_the_transaction(story, script, *command) == -signal.SIGKILL


def base(story):
    return story.run("status", "--json").json["production"]["base"]


def release_tags(story):
    return story.git("tag", "--list", "fork-*").split()


def test_a_commit_that_lands_at_the_last_moment_is_not_overwritten(story, remote):
    assert at_the_transaction(story, "git branch -f fork hotfix", "promote") == 2
    assert (story.oid("fork"), base(story), release_tags(story)) == (story.oid("hotfix"), "v1", [])


def test_production_stays_if_its_rollback_tag_moves_at_the_last_moment(story, remote):
    old = story.oid("fork")
    story.git("tag", "fork-v1-final", old)
    assert at_the_transaction(story, "git tag -f fork-v1-final v1", "promote") == 2
    assert (story.oid("fork"), base(story)) == (old, "v1")


def test_a_commit_that_lands_during_the_checks_stops_the_push(story, remote):
    before = refs(remote)
    during_the_checks(story, f"git -C {story.path} branch -f fork hotfix")
    # A rollback, since the gate of a promote would find the hotfix lost before the journal is asked.
    said = story.run("rollback", "v1..fork~1", "--push", code=1).err
    assert "refs/heads/fork moved while the command ran" in said
    assert (story.oid("fork"), base(story), refs(remote)) == (story.oid("hotfix"), "v1", before)


def test_a_drop_that_is_typed_during_the_checks_stops_the_release(story, remote):
    before, edited = (story.oid("fork"), refs(remote)), story.folder / "edited.yaml"
    during_the_checks(story, f"cp {edited} {story.manifest}")
    edited.write_text(story.manifest.read_text().replace("id: two,", "id: two, drop: harmful,"))
    assert "stack.yaml was edited while the command ran" in story.run("promote", "--push", code=1).err
    assert (story.oid("fork"), refs(remote)) == before
    assert "drop: harmful" in story.manifest.read_text()


@pytest.mark.parametrize("having_moved", ["nothing", "refs/tags/"])
def test_a_commit_that_lands_before_the_recovery_calls_the_release_off(story, remote, having_moved):
    die(story, "promote", having_moved=having_moved)
    story.git("branch", "-f", "fork", "hotfix")
    assert "has not taken effect here, since refs/heads/fork has moved" in story.run("status").err
    assert (story.oid("fork"), base(story), release_tags(story)) == (story.oid("hotfix"), "v1", [])


def test_a_commit_on_a_production_that_has_moved_already_does_not(story, remote):
    die(story, "promote", having_moved="refs/heads/fork")
    late = commit_on(story, "fork", "Late", {"late.txt": "late\n"})
    assert 'finished "promote fork-v2"' in story.run("status").err
    assert (story.oid("fork"), base(story), release_tags(story)) == (late, "v2", ["fork-v1-final"])


def test_a_commit_on_the_old_tip_is_not_taken_for_a_rollback_that_happened(story, remote):
    manifest = story.manifest.read_text()
    die(story, "rollback", "v1..fork~1")
    story.git("branch", "-f", "fork", "hotfix")
    assert "has not taken effect" in story.run("status").err
    assert (story.oid("fork"), story.manifest.read_text()) == (story.oid("hotfix"), manifest)


def test_once_every_ref_has_moved_a_later_reset_neither_undoes_the_release_nor_is_undone(story, remote):
    story.git("branch", "other", "fork-v2~1")
    other = commit_on(story, "other", "Other", {"app.txt": "ours\n"})
    story.git("checkout", "-q", "fork")
    die(story, "promote", having_moved="refs/")
    story.git("reset", "-q", "--hard", "other")
    assert 'finished "promote fork-v2"' in story.run("status").err
    assert (story.oid("fork"), release_tags(story)) == (other, ["fork-v1-final"])
    assert story.git("status", "--porcelain") == ""


def test_the_recovery_leaves_a_checkout_alone_that_has_gone_to_another_branch(story, remote):
    story.git("checkout", "-q", "fork")
    die(story, "promote", having_moved="refs/")
    story.git("checkout", "-qf", "hotfix")
    assert base(story) == "v2"
    assert story.git("status", "--porcelain") == ""


def test_an_operation_whose_objects_were_collected_is_dropped(story, remote):
    old = story.oid("fork")
    die(story, "promote")
    story.git("gc", "-q", "--prune=now")
    assert "has not taken effect" in story.run("status").err
    assert (story.oid("fork"), base(story)) == (old, "v1")


def test_a_release_that_was_pushed_is_finished_here_once_the_lock_is_gone(story, remote):
    lock = story.path / ".git/refs/heads/fork.lock"
    lock.touch()
    story.run("promote", "--push", code=2)
    lock.unlink()
    assert base(story) == "v2"
    assert story.oid("fork") == git(remote, "rev-parse", "fork") == story.oid("fork-v2")


def test_a_rejected_push_leaves_nothing_to_recover(story, remote):
    install_hook(remote, "update", "exit 1")
    story.run("promote", "--push", code=1)
    # A recovery would have to ask the remote.
    shutil.rmtree(remote)
    assert story.run("status").err == ""
