"""A manifest held against its repository."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from stack.errors import BadInput, Refused
from stack.git.diffs import changed_paths
from stack.git.history import latest_release
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, read_ref
from stack.git.remotes import remote_names
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit, resolve
from stack.manifest.model import Manifest, Patch, Stack, Upstream
from stack.manifest.read import patch_error
from stack.text import short

if TYPE_CHECKING:
    from stack.bump.records.operations import Operation
    from stack.bump.records.run import Run


@dataclass
class State:
    """The records, each read at most once. Taking the lock and every operation start a new one."""

    runs: "list[Run] | None" = None
    log: "dict[Oid, Operation] | None" = None
    stack: Stack | None = None


@dataclass
class Project:
    manifest: Manifest  # replaced when an operation writes the file
    repo: Repo
    notify: Callable[[str], None] = lambda text: None  # for what the user should know besides the result
    state: State = field(default_factory=State)

    @property
    def stack(self) -> Stack:
        if self.state.stack is None:
            from stack.bump.records.released import current_stack

            self.state.stack = current_stack(self)
        return self.state.stack

    @property
    def manifest_on_production(self) -> str | None:
        """The manifest's path in the repository, if it is committed on production itself."""
        path = self.manifest.path.resolve()
        tip = find_commit(self.repo, BRANCHES + self.manifest.stack.branch)
        if tip is None or not path.is_relative_to(self.repo.path):
            return None
        name = path.relative_to(self.repo.path).as_posix()
        return name if self.repo.entry(tip, name) else None

    def is_patch(self, commit: str) -> bool:
        """A commit that only changes the manifest is carried along, and is not listed."""
        path = self.manifest_on_production
        return path is None or changed_paths(self.repo, self.repo.commit(Oid(commit))) != {path}

    @property
    def upstream(self) -> Upstream | None:
        """The manifest's, or else the remote of that name."""
        if self.manifest.upstream is None and "upstream" in remote_names(self.repo):
            return Upstream("upstream")
        return self.manifest.upstream

    @property
    def production_ref(self) -> str:
        return BRANCHES + self.stack.branch

    @property
    def worktree(self) -> Path:
        """Where a person resolves conflicts."""
        return self.repo.state_dir / "work" / self.stack.name.replace("/", "+")

    def ref(self, name: str) -> str:
        return f"refs/patchstack/{self.manifest.stack.name}/{name}"

    def git_command(self, *words: str) -> str:
        """A git command for the user to type, wherever they stand."""
        return shlex.join(["git", "-C", str(self.repo.path), *words])

    def base(self) -> Revision:
        base = self.stack.base
        if base.commit is None:
            return resolve(self.repo, base.ref)
        recorded = self._commit(base.commit)
        tagged = find_commit(self.repo, TAGS + base.ref.removeprefix(TAGS))
        if recorded and tagged in (None, recorded):
            return Revision(base.ref, recorded)
        if tagged:
            raise moved_tag(base.ref, base.commit, tagged)
        message, hint = (
            f"the base {base.ref} ({short(base.commit)}) is not in the repository",
            "patchstack fetch",
        )
        raise base.place.error(message, hint) if base.place else BadInput(message, hint)

    def production(self) -> Range:
        branch = self.stack.branch
        tip = find_commit(self.repo, self.production_ref) or find_commit(self.repo, branch)
        if tip is None:
            raise BadInput(
                f'the production branch "{branch}" does not exist in {self.repo.path}',
                'get it with "patchstack fetch", or correct "branch" in the manifest',
            )
        base = self.base()
        if (release := latest_release(self.repo, tip, base.commit)) and release.base.commit != base.commit:
            raise Refused(
                f"{branch} was released on {release.base.ref}, and the manifest has it on {base.ref}",
                "patchstack fetch, then patchstack sync; if the manifest is wrong: sync --rewritten",
            )
        return Range(base, Revision(branch, tip))

    def production_tip(self) -> Oid:
        """Of the local branch, which alone can be moved."""
        tip = read_ref(self.repo, self.production_ref)
        if tip is None:
            branch = self.stack.branch
            raise BadInput(
                f'production ("{branch}") is no local branch', f"patchstack fetch, or git branch {branch}"
            )
        return tip

    def patches(self) -> list[Patch]:
        """The manifest's patches, with whole commit ids."""
        found: dict[Oid, Patch] = {}
        for patch in self.stack.patches:
            commit = self.commit_of(patch)
            if commit in found:
                message = f'patches "{found[commit].id}" and "{patch.id}" are the same commit'
                raise patch_error(patch, message, "remove one of them")
            found[commit] = replace(patch, commit=commit)
        return list(found.values())

    def commit_of(self, patch: Patch) -> Oid:
        commit = self._commit(patch.commit)
        if commit is None:
            self.repo.require_history()
            raise patch_error(
                patch,
                f'patch "{patch.id}": {patch.commit} names no commit, or more than one',
                "correct the id, or get the commit with: patchstack fetch",
            )
        return commit

    def _commit(self, typed: str) -> Oid | None:
        # Git would prefer a ref that is named like an abbreviated id.
        commit = find_commit(self.repo, typed)
        return commit if commit and (commit.startswith(typed) or len(typed) == self.repo.oid_length) else None


def moved_tag(tag: str, recorded: str, now: Oid) -> BadInput:
    return BadInput(
        f"the tag {tag} has moved: it was {recorded} and is now {now}",
        f"to stay on the old commit, set the base's ref to {short(recorded)} in the manifest; "
        f"then replay onto {short(now)} to take the new one",
    )
