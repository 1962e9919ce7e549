"""The upstream commit that a pick is a backport of, if the new base still has what that did."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from stack.compare.identity import make_the_same_change
from stack.compare.lines import has_words, normalized, words_in
from stack.compare.lookalikes import Lookalike, is_reverted, lives_on, named_alike
from stack.compare.upstream import Upstream
from stack.git.diffs import changed_paths
from stack.git.file_log import Touch, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.languages.known import kindred_suffixes, read_source
from stack.text import pr_numbers

_FAIR_PART = 0.25
_TELLING = 20  # characters of a line that is followed into another file


def find_original(upstream: Upstream, commit: Commit) -> Lookalike | None:
    candidates = _candidates(upstream, commit, changed_paths(upstream.repo, commit))
    return next((each for each in candidates if _stands(upstream, each.commit, commit)), None)


def _stands(upstream: Upstream, original: Oid, commit: Commit) -> bool:
    """Whether the new base still has what an upstream commit did to the files of a pick."""
    repo, paths = upstream.repo, changed_paths(upstream.repo, commit)
    shared = [touch for touch in touches_of(repo, [repo.commit(original)])[original] if touch.path in paths]
    if not lives_on(upstream, shared) or is_reverted(original, upstream.subjects):
        return False
    histories = upstream.histories({touch.path for touch in shared})
    return not any(_was_taken_out(upstream, touch, histories[touch.path]) for touch in shared)


def find_namesake(upstream: Upstream, commit: Commit, is_tested: bool) -> Lookalike | None:
    """Upstream's own form of a pick: a commit with its subject that makes a fair part of its change.

    Where the new base `is_tested` with the pick's tests, upstream may have replaced the code since.
    """
    log = upstream.subjects
    for oid, likeness in named_alike([commit], log)[commit.oid].items():
        is_alike = likeness == "subject" and share_made_by(upstream.repo, oid, commit) >= _FAIR_PART
        if is_alike and (_stands(upstream, oid, commit) or (is_tested and not is_reverted(oid, log))):
            return Lookalike(oid, log[oid], likeness)
    return None


def share_made_by(repo: Repo, original: Oid, commit: Commit) -> float:
    """How much of a pick's change an upstream commit makes too."""
    touches = touches_of(repo, [repo.commit(original), commit])
    theirs, ours = (Counter(_changed_lines(touches[oid])) for oid in (original, commit.oid))
    return (ours & theirs).total() / (ours.total() or 1)


def _changed_lines(touches: Sequence[Touch]) -> Iterator[tuple[str, str, bytes]]:
    for touch in touches:
        if not touch.rewrites:
            yield touch.path, touch.status, touch.new_blob.encode()
        for _, removed, added in touch.rewrites:
            for sign, side in (("-", removed), ("+", added)):
                yield from ((touch.path, sign, line.rstrip()) for line in side if has_words(line))


def _candidates(upstream: Upstream, commit: Commit, paths: frozenset[str]) -> Iterator[Lookalike]:
    repo, log, numbers = upstream.repo, upstream.subjects, set(pr_numbers(commit.subject))
    if rivals := upstream.commits_by_paths.get(paths):
        ids = patch_ids(repo, [commit.oid, *rivals])
        # A patch-id ignores indentation, and where in the file the lines are.
        for oid in rivals:
            is_same = ids.get(oid) == ids.get(commit.oid) and make_the_same_change(repo, oid, commit.oid)
            if is_same and _scopes(repo, repo.commit(oid)) == _scopes(repo, commit):
                yield Lookalike(oid, log[oid], "patch-id")
    for oid, likeness in named_alike([commit], log)[commit.oid].items():
        is_cited = f"cherry picked from commit {oid}" in commit.text
        if likeness == "subject" and (is_cited or numbers.intersection(pr_numbers(log[oid]))):
            yield Lookalike(oid, log[oid], likeness)


def _scopes(repo: Repo, commit: Commit) -> list[tuple[str, ...]]:
    """Of each of its edits."""
    found = []
    for touch in touches_of(repo, [commit])[commit.oid]:
        if touch.status == "M" and touch.rewrites:
            old, new = (
                read_source(touch.path, repo.file(tree, touch.path) or b"")
                for tree in (repo.parent_tree(commit), commit.tree)
            )
            found += [
                (new.place(edit.new_start) if added else old.place(edit.old_start)).scope
                for edit, _, added in touch.rewrites
            ]
    return found


def _was_taken_out(upstream: Upstream, touch: Touch, history: Sequence[Touch]) -> bool:
    """Whether later commits undid much of a change to one file, under whatever subject.

    A line that they reworded still counts, but not one that they deleted or set back.
    """
    added = {normalized(line) for each in touch.rewrites for line in each.added if has_words(line)}
    removed = {normalized(line) for each in touch.rewrites for line in each.removed if has_words(line)}
    old, new = (
        Counter(map(normalized, (upstream.repo.file(base, path) or b"").split(b"\n")))
        for base, path in ((upstream.old, touch.path), (upstream.new, upstream.new_path(touch.path)))
    )
    subclasses = {line: {line} for line in added - removed}
    for later in reversed(list(takewhile(lambda each: each.commit != touch.commit, history))):
        moved = {normalized(line) for each in later.rewrites for line in each.added}
        for _, before, after in later.rewrites:
            gone, fresh = set(map(normalized, before)) - moved, set(map(normalized, after)) - removed
            for line in [line for line, forms in subclasses.items() if not forms.isdisjoint(gone)]:
                words = words_in(line)
                subclasses[line] = {
                    other for other in fresh if 2 * len(words & words_in(other)) >= len(words)
                }
    lost = [line for line, forms in subclasses.items() if not any(new[form] > old[form] for form in forms)]
    if lost:
        arrived = upstream.arrivals(
            [line for line in lost if len(line) >= _TELLING], kindred_suffixes(touch.path)
        )
        lost = [line for line in lost if arrived.get(line, Counter()).keys() <= {touch.path}]
    back = [line for line in removed - added if new[line] >= old[line] > 0]
    return 3 * (len(lost) + len(back)) >= max(len(added ^ removed), 1)
