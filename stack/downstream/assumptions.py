"""Checking what the downstream takes for granted about a repository."""

import contextlib
import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from stack.downstream import timeout
from stack.downstream.pins import read_ref
from stack.downstream.target import Target
from stack.downstream.textfile import read_blob
from stack.errors import BadInput, GitFailed
from stack.git.history import merge_base, rev_list
from stack.git.objects import Commit, Entry, Oid
from stack.git.repo import Repo
from stack.git.revisions import Revision, find_commit, resolve
from stack.manifest.downstream import Assumption, Exists, Occurs, Pin, Unchanged
from stack.text import counted, short

MAX_COMMITS_SEARCHED = 2_000
MAX_SEARCH_CPU_SECONDS = 10

Status = Literal["holds", "broken", "unavailable"]


@dataclass(frozen=True)
class AssumptionResult:
    assumption: Assumption
    ref: str
    status: Status
    message: str = ""
    broken_by: Commit | None = None


def check_assumptions(
    repo: Repo, root: Path, assumptions: Sequence[Assumption], target: Target
) -> list[AssumptionResult]:
    return [_check(repo, root, assumption, target) for assumption in assumptions]


def _check(fork: Repo, root: Path, assumption: Assumption, target: Target) -> AssumptionResult:
    ref = assumption.ref
    if isinstance(ref, Pin):
        ref = read_ref(root, ref)
    with contextlib.ExitStack() as opened:
        try:
            if assumption.repo:
                repo, old = opened.enter_context(_open(assumption.repo)), None
            else:
                repo, old = fork, target.old
            at = _find(repo, ref) if ref else target.new
        except BadInput as error:
            return AssumptionResult(assumption, ref or target.new.ref, "unavailable", error.message)
        try:
            return _judge(_Probe(repo, assumption, old), at)
        except GitFailed as error:
            return AssumptionResult(assumption, at.ref, "unavailable", error.message)


def _open(path: Path) -> Repo:
    repo = Repo(Path(os.path.normpath(path)))
    # An empty submodule folder must not be answered for by the repository around it.
    if repo.path != path.resolve():
        repo.close()
        raise BadInput(f"{os.path.normpath(path)} is not a git repository", "clone it")
    return repo


def _find(repo: Repo, ref: str) -> Revision:
    if find_commit(repo, ref):
        return resolve(repo, ref)
    if commit := find_commit(repo, f"refs/remotes/origin/{ref}"):
        return Revision(ref, commit)
    raise BadInput(f"{ref} is not available in {repo.path}; fetch it there", "git fetch")


class _Probe:
    """Tries one assumption on any commit."""

    def __init__(self, repo: Repo, assumption: Assumption, old: Revision | None) -> None:
        self.repo = repo
        self.assumption = assumption
        self.old = old
        self._reasons: dict[Entry, str | None] = {}

    def why_broken(self, commit: Oid) -> str | None:
        """Why the assumption does not hold there, or None if it does."""
        entry = self.repo.entry(commit, self.assumption.path)
        if entry is None:
            return "is missing"
        if entry not in self._reasons:
            self._reasons[entry] = self._why_broken_in(entry)
        return self._reasons[entry]

    def _why_broken_in(self, entry: Entry) -> str | None:
        claim = self.assumption.claim
        if isinstance(claim, Exists):
            return None
        if isinstance(claim, Unchanged):
            return self._why_changed(entry, claim)
        if not entry.is_file:
            return "is not a regular file"
        found = self._occurrences(claim, self._text(entry))
        if found == claim.count or (found and claim.count is None):
            return None
        what = "the snippet" if claim.kind == "snippet" else claim.text
        if not found:
            return f"lacks {what}"
        return f"has {what} {counted(found, 'time')}, not {claim.count},"

    def _occurrences(self, claim: Occurs, text: str) -> int:
        if claim.kind == "literal":
            return text.count(claim.text)
        if claim.kind == "snippet":
            return _bare_lines(text).count(_bare_lines(claim.text))
        with timeout.within(
            timeout.MATCH_SECONDS,
            self.assumption.place,
            f'the regex of "{self.assumption.name}" in {self.assumption.path}',
            "it backtracks; avoid a repeat inside a repeat, such as (a+)+",
        ):
            return sum(1 for _ in re.finditer(claim.text, text, re.MULTILINE))

    def _why_changed(self, entry: Entry, claim: Unchanged) -> str | None:
        assert self.old, "the manifest allows `unchanged` only in the fork's repository"
        before = self.repo.entry(self.old.commit, self.assumption.path)
        if before is None:
            return f"did not exist at {self.old.ref}, and does"
        if claim.markers is None:
            if before.oid == entry.oid:
                return None
            return f"differs from {self.old.ref}"
        first, last = claim.markers
        old_blocks = _blocks(self._text(before), first, last)
        blocks = _blocks(self._text(entry), first, last)
        block = f'block from "{first}" to "{last}"'
        if not blocks:
            return f"lacks the {block}"
        if blocks == old_blocks:
            return None
        return f"differs from {self.old.ref} in the {block}"

    def _text(self, entry: Entry) -> str:
        if not entry.is_file:
            return ""
        return read_blob(self.repo, entry.oid, self.assumption.path, self.assumption.place).plain


def _bare_lines(text: str) -> str:
    """Each line that is not blank, stripped and fenced, so that a search finds only whole lines."""
    return "".join(f"\r{line}\n" for line in map(str.strip, text.split("\n")) if line)


def _blocks(text: str, first: str, last: str) -> list[list[str]]:
    """Each run of lines from one that holds `first` to the next that holds `last`."""
    blocks = []
    block: list[str] = []
    for line in text.split("\n"):
        if block or first in line:
            block.append(line)
        if len(block) > 1 and last in line:
            blocks.append(block)
            block = []
    return blocks


def _judge(probe: _Probe, at: Revision) -> AssumptionResult:
    assumption, old = probe.assumption, probe.old
    reason = probe.why_broken(at.commit)
    if reason is None:
        return AssumptionResult(assumption, at.ref, "holds")
    name = short(at.commit) if at.ref == at.commit else at.ref
    message = f"{assumption.path} {reason} at {name}"
    history = [str(at.commit)]
    if old and probe.why_broken(old.commit) is None:
        history.append(f"^{old.commit}")
    elif old and old.commit != at.commit:
        message += f"; it did not hold at {old.ref} either"
    commit = _breaking_commit(probe, history)
    # The old base may be on a release branch, with a version of the file that this history never had.
    if not commit and old and isinstance(assumption.claim, Unchanged):
        fork_point = merge_base(probe.repo, old.commit, at.commit)
        if fork_point and fork_point != old.commit:
            commit = _breaking_commit(_Probe(probe.repo, assumption, Revision(old.ref, fork_point)), history)
    return AssumptionResult(assumption, at.ref, "broken", message, commit)


def _breaking_commit(probe: _Probe, history: Sequence[str]) -> Commit | None:
    """The latest commit at which the assumption went from holding to broken."""
    repo, options = probe.repo, ("--topo-order", f"--max-count={MAX_COMMITS_SEARCHED}")
    deadline = time.process_time() + MAX_SEARCH_CPU_SECONDS
    # A partial clone may lack old versions. The assumption is broken all the same.
    with contextlib.suppress(GitFailed):
        for oid in rev_list(repo, *options, *history, paths=[probe.assumption.path]):
            commit = repo.commit(oid)
            if probe.why_broken(oid) and any(probe.why_broken(parent) is None for parent in commit.parents):
                return commit
            if time.process_time() > deadline:
                break
    return None
