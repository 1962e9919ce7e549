"""A stack read into lines, each marked with whether it is still in effect at the tip."""

import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

from stack.compare.lines import (
    DiffHunk,
    DiffLine,
    Key,
    as_one_fact,
    lines_in,
    proof,
    read_hunks,
    texts_of,
    weight,
)
from stack.git.diffs import Change, changes, changes_with_renames
from stack.git.history import stack_commits
from stack.git.objects import Commit
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.progress import Progress

_EQUAL_LINES_TRIED = 20
_NEW_FILES_READ = 1000


@dataclass(eq=False)
class StackCommit:
    commit: Commit
    position: int
    hunks: list[DiffHunk]
    lines: list[DiffLine]
    undoes: dict[DiffLine, DiffLine] = field(
        default_factory=dict
    )  # its lines that cancel an earlier commit's

    @functools.cached_property
    def proof(self) -> list[DiffLine]:
        return proof(self.lines)

    @functools.cached_property
    def weight(self) -> int:
        return weight(self.proof)


def read_commit(repo: Repo, commit: Commit, name_of: Callable[[str], str]) -> list[DiffHunk]:
    """A commit by itself. `name_of` gives the name by which a path is compared."""
    found = _changes_of(repo, commit)
    bulk = _bulk(found)
    hunks = []
    for change in found:
        hunks += _read(repo, change, name_of(change.old_path), bulk, whole=True)
    return hunks


def _bulk(found: Sequence[Change]) -> set[str]:
    """The new files of a commit that has too many to follow their lines, as one with vendored code has."""
    added = {change.path for change in found if change.old is None}
    return added if len(added) > _NEW_FILES_READ else set()


def bulk_files(repo: Repo, stacks: Sequence[Range]) -> set[str]:
    """Files that came in bulk, and that go through the same versions in each stack that has them."""
    bulk: set[str] = set()
    histories: dict[str, set[tuple[Change, ...]]] = defaultdict(set)
    for stack in stacks:
        steps = defaultdict(list)
        for commit in stack_commits(repo, stack):
            found = changes(repo, repo.parent_tree(commit), commit.tree)
            bulk |= _bulk(found)
            for change in found:
                steps[change.path].append(change)
        for path, own in steps.items():
            histories[path].add(tuple(own))
    return {path for path in bulk if len(histories[path]) == 1}


def _read(repo: Repo, change: Change, file: str, bulk: Container[str], whole: bool) -> list[DiffHunk]:
    if file in bulk:
        return as_one_fact(change, file)
    return read_hunks(repo, change, file, whole)


def read_stack(
    repo: Repo, stack: Range, name_of: Callable[[str], str], progress: Progress, bulk: Container[str]
) -> list[StackCommit]:
    """`name_of` gives the name by which a path of the stack's base is compared."""
    commits = stack_commits(repo, stack)
    names: dict[str, str] = {}
    history: dict[str, list[Change]] = defaultdict(list)
    patches = []
    for position, commit in enumerate(commits):
        progress(f"Reading {stack.tip.ref}", position, len(commits))
        hunks = []
        for change in _changes_of(repo, commit):
            file = names.get(change.old_path) or name_of(change.old_path)
            names[change.path] = file
            history[file].append(change)
            # The lines of a file that the stack itself added must cancel one by one.
            hunks += _read(repo, change, file, bulk, whole=history[file][0].old is not None)
        patches.append(StackCommit(commit, position, hunks, lines_in(hunks)))
    changed_again = {file: steps for file, steps in history.items() if len(steps) > 1}
    _mark_live(patches, changed_again, _net_lines(repo, changed_again, bulk))
    _mark_rewritten(patches)
    return patches


def _changes_of(repo: Repo, commit: Commit) -> list[Change]:
    parent = repo.parent_tree(commit)
    found = changes(repo, parent, commit.tree)
    if any(not change.old for change in found) and any(not change.new for change in found):
        return changes_with_renames(repo, parent, commit.tree)
    return found


def _net_lines(repo: Repo, history: dict[str, list[Change]], bulk: Container[str]) -> Counter[Key]:
    """The lines by which these files differ from base to tip."""
    net: Counter[Key] = Counter()
    for file, (first, *_, last) in history.items():
        if (first.old_path, first.old) != (last.path, last.new):
            overall = Change(first.old_path, last.path, first.old, last.new)
            hunks = _read(repo, overall, file, bulk, whole=True)
            net.update(line.key for line in lines_in(hunks))
    return net


def _mark_live(patches: Sequence[StackCommit], files: Container[str], net: Counter[Key]) -> None:
    """In files that several commits change, only the `net` difference from base to tip is in effect."""
    # A commit that takes out a line which an earlier one put in cancels that one, and the reverse.
    written: dict[Key, list[DiffLine]] = defaultdict(list)
    for patch in patches:
        lines = [line for line in patch.lines if line.file in files]
        for line in lines:
            earlier = written[line.opposite]
            if earlier and not net[line.key]:
                undone = _take_nearest(earlier, line)
                undone.live = line.live = False
                patch.undoes[line] = undone
        for line in lines:
            if line.live:
                written[line.key].append(line)
    for key, lines in written.items():
        for line in lines[: max(len(lines) - net[key], 0)]:
            line.live = False


def _take_nearest(earlier: list[DiffLine], line: DiffLine) -> DiffLine:
    """Of equal lines, the latest that has a neighbour in common with `line`, else the latest."""
    oldest_tried = max(len(earlier) - _EQUAL_LINES_TRIED, 0)
    for at in reversed(range(oldest_tried, len(earlier))):
        if line.shares_a_neighbour(earlier[at]):
            return earlier.pop(at)
    return earlier.pop()


def _mark_rewritten(patches: Sequence[StackCommit]) -> None:
    replacements: dict[Key, set[bytes]] = {}
    for patch in reversed(patches):
        for hunk in patch.hunks:
            # Putting back what the hunk took out is a revert, not a rewrite.
            before = texts_of(hunk.removed)
            for line in hunk.added:
                line.rewritten = not line.live and not replacements.get(line.key, set()) <= before
        for hunk in patch.hunks:
            if standing := {line.text for line in hunk.added if line.stands and line.has_words}:
                for line in hunk.removed:
                    replacements[line.opposite] = standing
