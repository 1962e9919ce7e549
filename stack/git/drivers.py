"""Running the user's merge drivers where `git cherry-pick` would: in a checkout of the tree picked onto.

A checkout is slow and most merges need no driver, so each is first tried with stand-ins that note a call.
"""

import os
import re
import shlex
import tempfile
from collections.abc import Mapping
from pathlib import Path

from stack.git.objects import Oid
from stack.git.process import Git
from stack.git.repo import Repo
from stack.git.worktree import PLAIN, add_worktree, remove_worktree

# From a linked work tree, these paths would lead somewhere else.
_PATH_OUTSIDE_THE_TREE = re.compile(r"(?<!\S)(?=(?:\./)?\.git/|\.\./)")


class Drivers:
    def __init__(self, repo: Repo, config: Mapping[str, str]) -> None:
        self._repo = repo
        self._folder = Path(tempfile.mkdtemp(dir=repo.scratch)).resolve()
        self._call_marker = self._folder.with_suffix(".called")
        self._head: Oid | None = None
        self.stand_ins: tuple[str, ...] = ()
        self.real: tuple[str, ...] = ()
        for key, command in config.items():
            if re.fullmatch(r"merge\..+\.driver", key):
                self.stand_ins += ("-c", f"{key}=: >{_quoted(self._call_marker)}; exit 1")
                anchored = f"{_quoted(repo.path)}/".join(_PATH_OUTSIDE_THE_TREE.split(command))
                # What a driver prints would land in the middle of merge-tree's answer.
                self.real += ("-c", f"{key}=exec >&2; {anchored}")

    def were_called(self) -> bool:
        """Whether git ran a stand-in since this was last asked."""
        called = self._call_marker.exists()
        self._call_marker.unlink(missing_ok=True)
        return called

    def checkout(self, tree: Oid) -> Git:
        git = Git(self._folder)
        head = self._repo.write_internal_commit(tree, [])
        previous, self._head = self._head, head
        if previous is None:
            add_worktree(self._repo, self._folder, head)
            self._link_untracked_files()
        elif previous != head:
            git.run(*PLAIN, "update-ref", "--no-deref", "HEAD", head)
            git.run(*PLAIN, "read-tree", "--reset", "-u", head)
        return git

    def close(self) -> None:
        if self._head:
            remove_worktree(self._repo, self._folder)
            self._head = None

    def _link_untracked_files(self) -> None:
        """Git leaves these in place when it checks out, and a driver may live in .venv or node_modules."""
        # A bare repository has none, and git says so by failing.
        listed = self._repo.git.run("ls-files", "-z", "--others", "--directory", ok=(0, 128))
        for name in os.fsdecode(listed).split("\0")[:-1]:
            link = self._folder / name
            # A symlink in the tree must not lead us to write outside the folder.
            if link.parent.is_dir() and link.parent.resolve() == link.parent and not os.path.lexists(link):
                link.symlink_to(self._repo.path / name)


def _quoted(path: Path) -> str:
    """For a driver's command, in which git expands %."""
    return shlex.quote(str(path)).replace("%", "%%")
