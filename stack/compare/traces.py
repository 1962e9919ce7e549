"""Following a change by way of a stack or a release in between."""

from collections import defaultdict
from collections.abc import Sequence

from stack.compare.lines import (
    DiffLine,
    added_lines,
    line_counts,
    lines_in,
    read_hunks,
    removed_lines,
    significant_lines_of,
    word_counts,
    words,
)
from stack.compare.presence import PresenceJudge
from stack.compare.stacks import read_commit
from stack.compare.upstream import between
from stack.git.diffs import changes
from stack.git.history import is_ancestor
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import Range


def _lines(repo: Repo, commit: Commit) -> list[DiffLine]:
    """The lines with words that a commit adds or removes."""
    hunks = []
    for change in changes(repo, repo.parent_tree(commit), commit.tree):
        hunks += read_hunks(repo, change, change.path)
    return [line for line in lines_in(hunks) if line.has_words]


def overwrites(repo: Repo, later: Commit, earlier: Commit) -> bool:
    written = {line.key for line in _lines(repo, earlier) if line.sign == "+"}
    return any(line.opposite in written for line in _lines(repo, later))


def has_no_trace(repo: Repo, commit: Commit, stack: Range) -> bool:
    """Whether the stack's tip has none of the commit's lines, and none of the words that it brought."""
    by_path = defaultdict(list)
    for line in _lines(repo, commit):
        by_path[line.file].append(line)
    upstream = between(repo, commit.oid, stack.tip.commit)
    for path, lines in by_path.items():
        new_path = upstream.new_path(path)
        if repo.entry(commit.tree, path) == repo.entry(stack.tip.commit, new_path):
            return False
        before = repo.file(repo.parent_tree(commit), path) or b""
        base = repo.file(stack.base.commit, new_path) or b""
        tip = repo.file(stack.tip.commit, new_path) or b""
        if _leaves_a_trace(lines, before, base, tip):
            return False
    return bool(by_path)


def _leaves_a_trace(lines: Sequence[DiffLine], before: bytes, base: bytes, tip: bytes) -> bool:
    """Whether a file at the stack's `tip` shows these lines, which were written against `before`."""
    had, has = line_counts(before), line_counts(tip)
    added, removed = added_lines(lines), removed_lines(lines)
    if not added:
        return any(has[line.text] < had[line.text] for line in removed)
    if any(has[line.text] > had[line.text] for line in added):
        return True
    gained = word_counts(tip) - word_counts(base) - word_counts(before)
    return not gained.keys().isdisjoint(words(added) - words(removed))


def taken_back(repo: Repo, old: Oid, middle: Oid, new: Oid, commits: Sequence[Commit]) -> set[Oid]:
    """The commits with lines that the release `middle` had taken, and that `new` has in no form."""
    earlier = PresenceJudge(between(repo, old, middle))
    later = PresenceJudge(between(repo, old, new))
    return {commit.oid for commit in commits if _is_taken_back(repo, commit, earlier, later)}


def _is_taken_back(repo: Repo, commit: Commit, earlier: PresenceJudge, later: PresenceJudge) -> bool:
    hunks_then = read_commit(repo, commit, earlier.upstream.new_path)
    lines_then = significant_lines_of(hunks_then)
    had = earlier.presence(hunks_then).made
    if had.isdisjoint(lines_then):
        return False
    hunks_now = read_commit(repo, commit, later.upstream.new_path)
    has = later.presence(hunks_now)
    for then, now in zip(lines_then, significant_lines_of(hunks_now), strict=True):
        if then not in had or now in has.made or now in has.displaced:
            continue
        if now.sign == "-" or not later.has_reworded(now):
            return True
    return False


def is_in_effect(repo: Repo, commit: Oid, stack: Range) -> bool:
    """Whether a commit of the stack changes code, and its tip still shows that."""
    own = repo.commit(commit)
    has_code = any(line.is_code for line in _lines(repo, own))
    return has_code and is_ancestor(repo, commit, stack.tip.commit) and not has_no_trace(repo, own, stack)
