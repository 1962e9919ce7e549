"""A kill, Ctrl-C or a full disk at every step that writes, and two commands at once."""

import compileall
import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from stack.series.applying.transaction import open_folder
from stack.series.format.paths import STATE_FOLDER, WORK_FOLDER
from tests.series.support import FASTEST, snapshot
from tests.support.cli import PROJECT
from tests.support.story import write_files

NOT_REACHED = 99
KILLED = -signal.SIGKILL


def kill(first, takes_space):
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt(first, takes_space):
    if first:
        raise KeyboardInterrupt


def fill_disk(first, takes_space):
    if takes_space:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def run_with_fault(command, step, fault):
    """The exit code of a child in which `fault` strikes from the write numbered `step` on."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    writes, code = 0, 70

    def watch(event, args):
        nonlocal writes
        creates = event == "open" and isinstance(args[0], str | os.PathLike) and args[2] & os.O_CREAT
        if creates or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "os.symlink"):
            writes += 1
            if writes > step:
                fault(writes == step + 1, creates or event == "os.mkdir")

    try:
        sys.dont_write_bytecode = True
        sys.addaudithook(watch)
        said = command()
        assert fault is not fill_disk or not said.code or "the disk is full" in said.err
        code = said.code if writes > step else NOT_REACHED
    finally:
        os._exit(code)


def files_of(found):
    """Ctrl-C while tidying up leaves the work folder and empty folders to the next command."""
    return {path: file for path, file in found.items() if file[1] is not None and WORK_FOLDER not in path}


def restore(site, copy):
    shutil.rmtree(site)
    shutil.copytree(copy, site)


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "codes"), [(kill, {KILLED}), (interrupt, {130}), (fill_disk, {0, 2})])
@pytest.mark.parametrize("command", [("apply", "set"), ("revert",)], ids=lambda command: command[0])
def test_after_a_fault_at_any_step_the_next_command_finds_all_old_or_all_new(
    site, patches, command, fault, codes
):
    compileall.compile_file(site / "widget/core.py", quiet=1)
    if command == ("revert",):
        patches("apply", "set")
    start, old = shutil.copytree(site, site.parent / "start"), snapshot(site)
    patches(*command)
    new = snapshot(site)
    endings = []
    for step in itertools.count():
        restore(site, start)
        code = run_with_fault(lambda: patches(*command, code=None), step, fault)
        if code == NOT_REACHED:
            break
        assert code in codes, step
        if fault is not kill:
            assert files_of(snapshot(site)) in (files_of(old), files_of(new)), step
        patches("status")
        assert snapshot(site) in (old, new), step
        endings.append(snapshot(site) == new)
    assert len(endings) > 25
    assert set(endings) == {False, True}


def kill_just_before_the_commit(site, patches):
    def kill_once_the_state_is_written(first, takes_space):
        if (site / STATE_FOLDER / "state.json").exists():
            kill(first, takes_space)

    assert run_with_fault(lambda: patches("apply", "set"), 0, kill_once_the_state_is_written) == KILLED


@pytest.mark.slow
def test_a_kill_during_the_recovery_is_recovered_too(site, patches):
    clean = snapshot(site)
    kill_just_before_the_commit(site, patches)
    start = shutil.copytree(site, site.parent / "start")
    for step in itertools.count():
        restore(site, start)
        if run_with_fault(lambda: patches("status"), step, kill) == NOT_REACHED:
            break
        patches("status")
        assert snapshot(site) == clean, step
    assert step > 10


def test_apply_after_a_kill_finishes_the_work(site, patches):
    kill_just_before_the_commit(site, patches)
    assert "was interrupted" in patches("apply", "set").err
    assert (site / "widget/core.py").read_text() == FASTEST


def test_an_edit_made_after_a_kill_is_kept_and_so_is_the_original(site, patches):
    original = (site / "widget/core.py").read_text()
    kill_just_before_the_commit(site, patches)
    write_files(site, {"widget/core.py": "mine\n"})
    assert "widget/core.py has changed since" in patches("status").err
    assert (site / "widget/core.py").read_text() == "mine\n"
    assert (site / "widget/core.py.before-patchstack").read_text() == original


def test_of_two_applies_at_once_one_waits_and_finds_the_work_done(site, patches):
    clean = snapshot(site)
    command = [sys.executable, "-m", "stack", "-C", site.parent, "patches", "apply", "set", "--to", "site"]
    with open_folder(site, print):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        racers = [subprocess.Popen(command, cwd=PROJECT, **pipes) for _ in range(2)]
        assert all("waiting for another patchstack" in racer.stderr.readline() for racer in racers)
    assert sorted(racer.communicate()[0].split()[0] for racer in racers) == ["Already", "Applied"]
    patches("revert")
    assert snapshot(site) == clean
