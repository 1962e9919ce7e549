"""What the user's hooks and helpers get, and what their variables must not do to our queries."""

import os
import pty
import select
import sys
import time

import pytest

from stack.compare.occurrences import occurrences
from stack.git.file_log import touches
from stack.git.history import rev_list
from stack.git.process import environment
from tests.support.bumps import add_fork_remote, append_to_manifest, install_hook, quiet_bump
from tests.support.cli import PROJECT

USERS = {
    "GIT_TOKEN": "made-up",
    "GIT_ICASE_PATHSPECS": "1",
    "GIT_DIFF_OPTS": "-u9",
    "GIT_FLUSH": "0",
    "GIT_CONFIG_PARAMETERS": "'own.first=1'",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "submodule.recurse",
    "GIT_CONFIG_VALUE_0": "true",
    "LC_ALL": "C.UTF-8",
    "LANGUAGE": "de",
}


@pytest.fixture
def users_variables(monkeypatch):
    for name, value in USERS.items():
        monkeypatch.setenv(name, value)


def test_only_what_ties_git_to_a_repository_is_removed(story, monkeypatch):
    local = story.git("rev-parse", "--local-env-vars").split()
    for name in (*local, "GIT_TOKEN"):
        monkeypatch.setenv(name, "1")
    assert os.environ.keys() - environment().keys() == {*local} - {
        "GIT_CONFIG_PARAMETERS",
        "GIT_CONFIG_COUNT",
    }


@pytest.mark.parametrize("program", ["pre-push", "reference-transaction", "upload-pack", "filter"])
def test_a_program_sees_what_it_sees_under_git(story, users_variables, program):
    quiet_bump(story)
    add_fork_remote(story)
    story.run("replay", "v2")
    story.git("checkout", "-q", "fork")
    seen = story.folder / "seen"
    note = f"(pwd; env | grep -E '^(GIT_|LC_|LANG)' | sort) >{seen}"
    if program == "upload-pack":
        story.git("config", "remote.origin.uploadpack", f"{note}; git upload-pack")
        ours, gits = ["fetch"], ["ls-remote", "origin"]
    elif program == "filter":
        story.git("config", "filter.note.smudge", f"{note}; cat")
        (story.path / ".git/info").mkdir(exist_ok=True)
        (story.path / ".git/info/attributes").write_text("app.txt filter=note\n")
        ours, gits = ["promote"], ["checkout", "v1"]
    else:
        install_hook(story.path / ".git", program, note)
        ours, gits = ["promote", "--push"], ["push", "origin", "v1:refs/heads/other"]
    story.run(*ours)
    under_us = seen.read_text()
    seen.unlink()
    story.git(*gits)
    assert under_us == seen.read_text()
    assert "GIT_TOKEN=made-up" in under_us


@pytest.mark.parametrize("kind", ["GLOB", "ICASE", "LITERAL", "NOGLOB"])
def test_queries_read_paths_and_lines_the_same_whatever_is_set(story, monkeypatch, kind):
    names = ["d/[a].py", "d/a.py", "d/[A].py"]
    old = story.release("v1", dict.fromkeys(names, "1\nword\n3\n"))
    first = story.commit("Own", {names[0]: "1\nword\n4\n"})
    new = story.commit("Others", dict.fromkeys(names[1:], "5\nword\n3\n"))
    monkeypatch.setenv(f"GIT_{kind}_PATHSPECS", "1")
    monkeypatch.setenv("GIT_DIFF_OPTS", "-u9")
    (touch,) = touches(story.repo, old, new, names[:1])
    assert [rewrite.edit for rewrite in touch.rewrites] == [(2, 3, 2, 3)]
    assert rev_list(story.repo, f"{old}..{new}", paths=names[:1]) == [first]
    assert occurrences(story.repo, new, [b"word"], suffixes=[".py"])[b"word"] == dict.fromkeys(names, 1)


def test_a_rejected_push_is_understood_in_any_colours_and_language(story, users_variables):
    quiet_bump(story)
    install_hook(add_fork_remote(story), "pre-receive", "echo frozen; exit 1")
    story.git("config", "color.ui", "always")
    story.run("replay", "v2")
    said = story.run("publish", code=1).err
    assert "the remote rejected the push" in said
    assert "frozen" in said


class Terminal:
    """patchstack on a terminal of its own."""

    def __init__(self, story, *args):
        self.shown = b""
        self._pid, self._screen = pty.fork()
        if not self._pid:
            command = [sys.executable, "-m", "stack", "-C", str(story.folder), *args]
            os.execve(sys.executable, command, {**os.environ, "TERM": "xterm", "PYTHONPATH": str(PROJECT)})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self._screen)
        os.waitpid(self._pid, 0)

    def read_until(self, text):
        while text not in self.shown:
            assert select.select([self._screen], [], [], 60)[0], self.shown
            self.shown += os.read(self._screen, 65536)

    def answer(self, prompt):
        """Take as long as several frames of the bar, during which nothing may be drawn."""
        self.read_until(prompt)
        time.sleep(0.5)
        assert self.shown.endswith(prompt)
        assert not select.select([self._screen], [], [], 0)[0]
        self.shown = b""
        os.write(self._screen, b"yes\n")


ASK = "printf 'Sure? ' >/dev/tty; read answer </dev/tty"


def test_every_prompt_of_a_push_stays_on_the_screen(story):
    quiet_bump(story)
    add_fork_remote(story)
    story.run("replay", "v2")
    story.git("config", "remote.origin.receivepack", f"{ASK}; git receive-pack")
    install_hook(story.path / ".git", "pre-push", ASK)
    with Terminal(story, "publish") as terminal:
        terminal.answer(b"Sure? ")
        terminal.answer(b"Sure? ")
        terminal.read_until(b"Pushed")


def test_the_prompt_of_a_partial_clones_fetch_stays_on_the_screen(story):
    quiet_bump(story)
    source = story.path.rename(story.folder / "source")
    story.path.mkdir()
    story.git("-C", source, "config", "uploadpack.allowFilter", "true")
    story.git("clone", "-q", "--bare", "--filter=blob:none", f"file://{source}", ".")
    asked = story.folder / "asked"
    story.git(
        "config", "remote.origin.uploadpack", f"[ -e {asked} ] || {{ {ASK}; }}; >{asked}; git upload-pack"
    )
    with Terminal(story, "replay", "v2") as terminal:
        terminal.answer(b"Sure? ")
        terminal.read_until(b"Next")


def test_the_bar_goes_on_during_a_long_check(story):
    quiet_bump(story)
    seen = story.folder / "seen"
    wait = f"until [ -e {seen} ]; do sleep 0.1; done"
    append_to_manifest(story, f"checks: {{commands: [{{name: slow, run: '{wait}'}}]}}\n")
    with Terminal(story, "replay", "v2") as terminal:
        try:
            for _ in range(4):
                terminal.read_until(b"Running slow")
                terminal.shown = b""
        finally:
            seen.touch()
        terminal.read_until(b"Next")
    assert story.oid("fork-v2~3") == story.oid("v2")
