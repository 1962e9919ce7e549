"""A real repository whose story a test tells in a few lines."""

import os
import subprocess
import textwrap

from stack.git.repo import Repo
from tests.support.cli import patchstack


def git(folder, *args, check=True, stdin=None, raw=False):
    done = subprocess.run(["git", *map(str, args)], cwd=folder, input=stdin, capture_output=True)
    assert not (check and done.returncode), f"git {args}: {done.stdout!r} {done.stderr!r}"
    return done.stdout if raw else os.fsdecode(done.stdout).strip()


def write_files(folder, files):
    """Text is dedented, bytes are written as they are, and None deletes."""
    for name, content in files.items():
        path = folder / name
        if content is None:
            path.unlink()
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        path.write_bytes(content)


class Story:
    """Upstream is `main` and its tags. The clone is `folder/repo`, and the manifest lies beside it."""

    def __init__(self, folder, *init_options):
        self.folder = folder
        self.path = folder / "repo"
        self.manifest = folder / "stack.yaml"
        self._repo = None
        self._commits = 0
        self.path.mkdir(parents=True)
        self.git("init", "-q", *init_options)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if self._repo:
            self._repo.close()

    @property
    def repo(self):
        self._repo = self._repo or Repo(self.path)
        return self._repo

    def git(self, *args, **options):
        return git(self.path, *args, **options)

    def oid(self, name):
        return self.git("rev-parse", "--verify", name)

    def show(self, revision, path):
        return self.git("show", f"{revision}:{path}", raw=True).decode()

    def commit(self, message, files=None):
        """Commit on the branch that is checked out."""
        write_files(self.path, files or {})
        self._commits += 1
        self.git("add", "-A")
        self.git(
            *("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-F", "-"),
            *("--author=Author <author@example.com>", f"--date={1_700_000_000 + self._commits} +0100"),
            stdin=message if isinstance(message, bytes) else message.encode() + b"\n",
        )
        return self.oid("HEAD")

    def upstream(self, message, files=None, tag=None):
        """Commit on main, which is checked out afterwards."""
        if self._commits:
            self.git("checkout", "-q", "main")
        commit = self.commit(message, files)
        if tag:
            self.git("tag", tag)
        return commit

    def release(self, tag, files=None):
        return self.upstream(f"Release {tag}", files, tag)

    def branch(self, name, start):
        """Start a branch and check it out."""
        self.git("checkout", "-q", "-B", name, start)

    def run(self, *args, code=0):
        """Run patchstack beside the manifest if there is one, else in the clone."""
        return patchstack(self.folder if self.manifest.exists() else self.path, *args, code=code)

    def init(self, stack_range):
        return patchstack(self.folder, "init", stack_range, "--repo", "repo")
