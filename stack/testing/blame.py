"""Whose fault a new failure is: which patch, and with that patch, which upstream commit."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from stack.compare.lines import is_test, words_in
from stack.edits import diff_of, tree_edits
from stack.git.diffs import changed_paths
from stack.git.file_log import blame
from stack.git.history import first_parent_commits, merge_base, rev_list
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import language_of
from stack.languages.text import Writing
from stack.testing.bench import Bench, Job, OutOfTime
from stack.testing.records import WHOLE, Cause, Failure, Subject
from stack.testing.verdicts import Judgement, reads_alike

_SKIPS = 12  # commits in a row that cannot tell, before a range is the answer
_HUNK_LINES = 16
_FILES_READ = 40

# Whether it fails at a commit. None where that commit cannot tell.
Probe = Callable[[Oid], bool | None]


def bisect(commits: Sequence[Oid], fails: Probe) -> tuple[int, int]:
    """The last commit that is known to pass, or -1, and the first that is known to fail.

    The last one does.
    """
    good, bad = -1, len(commits) - 1
    with contextlib.suppress(OutOfTime):
        while bad - good > 1:
            for number in _middle_first(good, bad):
                if (answer := fails(commits[number])) is not None:
                    good, bad = (good, number) if answer else (number, bad)
                    break
            else:
                break
    return good, bad


def _middle_first(low: int, high: int) -> Iterator[int]:
    spans = [(low, high)]
    for start, end in spans:
        if end - start > 1 and len(spans) < 2 * _SKIPS:
            middle = (start + end) // 2
            yield middle
            spans += [(start, middle), (middle, end)]


def author_of(repo: Repo, subject: Subject, path: str, line: int) -> Oid | None:
    """The pick that wrote the line, or else the last one that changed its file."""
    if not path:
        return None
    picks = first_parent_commits(repo, subject.base, subject.tip)
    written = blame(repo, subject.base, subject.tip, path).get(line)
    if any(pick.oid == written for pick in picks):
        return written
    return next((pick.oid for pick in reversed(picks) if path in changed_paths(repo, pick)), None)


class Blamer:
    """For the new failures of one command. They share their runs."""

    def __init__(self, bench: Bench, judgement: Judgement) -> None:
        self._bench, self._judgement = bench, judgement
        self._repo, self._subject = bench.repo, bench.subject
        self._only = None if judgement.only is None else frozenset(judgement.new)

    def patch_of(self, key: str) -> Oid | None:
        """Its commit on the candidate, or on production where the failure is one that it used to mend."""
        repo, subject, failure = self._repo, self._subject, self._judgement.outcome.failures[key]
        if not self._judgement.outcome.is_finished:
            return None
        if failure.kind == "diagnostic" and (author := author_of(repo, subject, failure.path, failure.line)):
            return author
        if key in self._judgement.unfixed:
            assert subject.old_base and subject.old_tip
            return self._first_where(subject.old_base, subject.old_tip, key, False)
        return self._first_where(subject.base, subject.tip, key, True)

    def _first_where(self, base: Oid, tip: Oid, key: str, fails: bool) -> Oid | None:
        def is_so(commit: Oid) -> bool | None:
            answer = self._fails(base, commit, key)
            return None if answer is None else answer == fails

        picks = [commit.oid for commit in first_parent_commits(self._repo, base, tip)]
        return picks[bisect(picks, is_so)[1]] if picks else None

    def _fails(self, base: Oid, commit: Oid, key: str) -> bool | None:
        outcome = self._bench.run(Job(self._judgement.command, "probe", base, commit, self._only))
        if key == WHOLE and WHOLE in outcome.failures and key not in self._judgement.unfixed:
            # Before the patch that brings its script, a command fails as it does on the bare release.
            bare = self._bench.run(
                Job(self._judgement.command, "release", self._subject.base, self._subject.base)
            )
            if WHOLE in bare.failures and reads_alike(outcome.failures[WHOLE], bare.failures[WHOLE]):
                return False
        return outcome.fails(key) if outcome.is_finished else None

    def cause_of(self, key: str, patch: Oid) -> Cause | None:
        """The patch is tried alone: the whole stack conflicts with most commits between two releases."""
        repo, subject = self._repo, self._subject
        start = subject.old_base and merge_base(repo, subject.old_base, subject.base)
        if not start or start == subject.base:
            return None
        name = subject.names.get(patch)
        versions = [commit for commit, other in subject.names.items() if other == name and commit != patch]
        with contextlib.suppress(OutOfTime), Merger(repo) as merger:
            for changes in self._ways_to_apply([patch, *versions]):
                probe = functools.partial(self._fails_with, merger, changes, key)
                if probe(subject.base) and not probe(start):
                    cause = self._narrowed(start, subject.base, probe)
                    return _with_hunk(repo, cause, patch, self._judgement.outcome.failures[key])
        return None

    def _ways_to_apply(self, versions: Sequence[Oid]) -> Iterator[list[tuple[Oid, Oid]]]:
        """Each is a change, as both stacks have it: the patch, the stack up to it, and all of the stack."""
        repo, subject = self._repo, self._subject
        assert subject.old_base and subject.old_tip
        candidates = {commit.oid for commit in first_parent_commits(repo, subject.base, subject.tip)}
        yield [(repo.commit(commit).parents[0], commit) for commit in versions]
        yield [(subject.base if commit in candidates else subject.old_base, commit) for commit in versions]
        yield [(subject.base, subject.tip), (subject.old_base, subject.old_tip)]

    def _fails_with(
        self, merger: Merger, changes: Sequence[tuple[Oid, Oid]], key: str, commit: Oid
    ) -> bool | None:
        repo = self._repo
        for before, after in changes:
            merge = merger.merge(*(repo.commit(oid).tree for oid in (before, commit, after)))
            if not merge.unmerged:
                return self._fails(commit, repo.write_internal_commit(merge.tree, [commit]), key)
        return None

    def _narrowed(self, start: Oid, end: Oid, probe: Probe) -> Cause:
        repo = self._repo
        commits = rev_list(repo, "--first-parent", "--reverse", f"{start}..{end}")
        good, bad = bisect(commits, probe)
        found = repo.commit(commits[bad])
        if bad - good > 1:
            return Cause(found.oid, found.subject, since=commits[good] if good >= 0 else start)
        return Cause(found.oid, found.subject)


def _with_hunk(repo: Repo, cause: Cause, patch: Oid, failure: Failure) -> Cause:
    """With the hunk of that commit which shares most words with the patch and the failure."""
    if cause.since:
        return cause
    commit, own = repo.commit(cause.commit), repo.commit(patch)
    paths = changed_paths(repo, own)
    said = words_in(f"{failure.id} {failure.message}".encode(errors="replace"))
    patched: set[bytes] = set()
    for edit in tree_edits(repo, repo.parent_tree(own), own.tree)[:_FILES_READ]:
        patched |= words_in(diff_of(repo, edit).encode(errors="replace"))
    edits = sorted(
        tree_edits(repo, repo.parent_tree(commit), commit.tree), key=lambda edit: edit.path not in paths
    )
    code = [
        edit for edit in edits if not is_test(edit.path) and not issubclass(language_of(edit.path), Writing)
    ]
    best, best_score = cause, 0.0
    for edit in (code or edits)[:_FILES_READ]:
        for hunk in f"\n{diff_of(repo, edit)}".split("\n@@ ")[1:]:
            lines = hunk.splitlines()[1:]
            words = words_in(" ".join(line for line in lines if line[:1] in "+-").encode(errors="replace"))
            score = (1 + 3 * len(words & said) + len(words & patched)) / (len(words) + 1) ** 0.5
            if score > best_score:
                best, best_score = replace(cause, path=edit.path, hunk="\n".join(lines[:_HUNK_LINES])), score
    return best
