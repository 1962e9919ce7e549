"""Interrupting a real command at each step that writes. The product holds no hook for this."""

import errno
import os
import shutil
import signal
import sys

from stack.cli.main import main

WRITING_GIT = {"update-ref", "read-tree", "worktree", "update-index", "clean", "push"}


def is_write(event, args, folder):
    if event == "subprocess.Popen":
        return not WRITING_GIT.isdisjoint(args[1])
    # A file's content is staged beside it and then renamed, so renames and removals are all that shows.
    return event in ("os.rename", "os.remove", "shutil.rmtree") and str(args[0]).startswith(str(folder))


def run_with_fault(folder, args, step, fault):
    """The exit code, or minus the signal; None if the command has fewer writing steps than `step`."""
    child = os.fork()
    if child:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return None if code == 99 else code
    steps = 0

    def count(event, details):
        nonlocal steps
        if is_write(event, details, folder) and (event == "subprocess.Popen" or os.path.lexists(details[0])):
            steps += 1
            if steps == step:
                FAULTS[fault]()

    code = 70
    try:
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(count)
        code = main(["-C", str(folder), *args])
    finally:
        os._exit(code if steps >= step else 99)


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


FAULTS = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "ctrl-c": lambda: signal.raise_signal(signal.SIGINT),
    "full disk": fill_the_disk,
}


class Saved:
    """A folder that can be put back, at the same path, since work trees know theirs."""

    def __init__(self, folder):
        self.folder, self.copy = folder, folder.with_name(f"{folder.name}-saved")
        shutil.copytree(folder, self.copy, symlinks=True)

    def restore(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.copy, self.folder, symlinks=True)
