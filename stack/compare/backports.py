"""Finding the upstream commit that a pick is a backport of, if the new base still has its change."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from stack.compare.identity import make_the_same_change
from stack.compare.lines import has_words, line_counts, normalized, words_in
from stack.compare.lookalikes import Lookalike, changed_line_counts, is_reverted, lives_on, named_alike
from stack.compare.upstream import Upstream
from stack.git.diffs import changed_paths
from stack.git.file_log import Touch, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.languages.known import kindred_suffixes, read_source
from stack.text import pr_numbers

_FAIR_PART = 0.25  # of a pick's change
_TELLING = 20  # characters of a line that is followed into another file


def find_original(upstream: Upstream, commit: Commit) -> Lookalike | None:
    for original in _possible_originals(upstream, commit):
        if _stands(upstream, original.commit, commit):
            return original
    return None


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

    `is_tested` says that the new base has the pick's tests. Upstream may then have replaced the code since.
    """
    log = upstream.subjects
    for oid, likeness in named_alike(upstream, [commit])[commit.oid].items():
        if likeness == "PR number" or share_made_by(upstream.repo, oid, commit) < _FAIR_PART:
            continue
        if _stands(upstream, oid, commit) or (is_tested and not is_reverted(oid, log)):
            return Lookalike(oid, log[oid], likeness)
    return None


def share_made_by(repo: Repo, original: Oid, commit: Commit) -> float:
    """How much of a pick's change an upstream commit makes too."""
    touches = touches_of(repo, [repo.commit(original), commit])
    theirs = Counter(_changed_lines(touches[original]))
    ours = Counter(_changed_lines(touches[commit.oid]))
    return (ours & theirs).total() / (ours.total() or 1)


def _changed_lines(touches: Sequence[Touch]) -> Iterator[tuple[str, str, bytes]]:
    for touch in touches:
        if not touch.rewrites:
            yield touch.path, touch.status, touch.new_blob.encode()
        for _, removed, added in touch.rewrites:
            for line in filter(has_words, removed):
                yield touch.path, "-", line.rstrip()
            for line in filter(has_words, added):
                yield touch.path, "+", line.rstrip()


def _possible_originals(upstream: Upstream, commit: Commit) -> Iterator[Lookalike]:
    repo, log = upstream.repo, upstream.subjects
    if with_same_paths := upstream.commits_by_paths.get(changed_paths(repo, commit)):
        ids = patch_ids(repo, [commit.oid, *with_same_paths])
        # A patch-id ignores indentation, and where in the file the lines are.
        for oid in with_same_paths:
            is_same = ids.get(oid) == ids.get(commit.oid) and make_the_same_change(repo, oid, commit.oid)
            if is_same and _scopes(repo, repo.commit(oid)) == _scopes(repo, commit):
                yield Lookalike(oid, log[oid], "patch-id")
    numbers = set(pr_numbers(commit.subject))
    for oid, likeness in named_alike(upstream, [commit])[commit.oid].items():
        if likeness == "citation" or (likeness == "subject" and numbers.intersection(pr_numbers(log[oid]))):
            yield Lookalike(oid, log[oid], likeness)


def _scopes(repo: Repo, commit: Commit) -> list[tuple[str, ...]]:
    """The scope of each of a commit's edits."""
    scopes = []
    for touch in touches_of(repo, [commit])[commit.oid]:
        if touch.status != "M" or not touch.rewrites:
            continue
        old = read_source(touch.path, repo.file(repo.parent_tree(commit), touch.path) or b"")
        new = read_source(touch.path, repo.file(commit.tree, touch.path) or b"")
        for edit, _, added in touch.rewrites:
            place = new.place(edit.new_start) if added else old.place(edit.old_start)
            scopes.append(place.scope)
    return scopes


def _was_taken_out(upstream: Upstream, touch: Touch, history: Sequence[Touch]) -> bool:
    """Whether later commits undid much of a change to one file, under whatever subject.

    A line that they reworded still counts, but not one that they deleted or set back.
    """
    added, removed = map(set, changed_line_counts(touch))
    old = line_counts(upstream.repo.file(upstream.old, touch.path))
    new = line_counts(upstream.repo.file(upstream.new, upstream.new_path(touch.path)))
    later = list(takewhile(lambda other: other.commit != touch.commit, history))
    lost = []
    for line, forms in _latest_forms(added - removed, removed, reversed(later)).items():
        if not any(new[form] > old[form] for form in forms):
            lost.append(line)
    if lost:
        telling = [line for line in lost if len(line) >= _TELLING]
        arrived = upstream.arrivals(telling, kindred_suffixes(touch.path))
        lost = [line for line in lost if arrived.get(line, Counter()).keys() <= {touch.path}]
    restored = [line for line in removed - added if new[line] >= old[line] > 0]
    return 3 * (len(lost) + len(restored)) >= max(len(added ^ removed), 1)


def _latest_forms(added: set[bytes], removed: set[bytes], later: Iterable[Touch]) -> dict[bytes, set[bytes]]:
    """What each added line became in the `later` changes. A removed line that comes back is no rewording."""
    forms = {line: {line} for line in added}
    for touch in later:
        moved: set[bytes] = set()
        for rewrite in touch.rewrites:
            moved.update(map(normalized, rewrite.added))
        for rewrite in touch.rewrites:
            gone = set(map(normalized, rewrite.removed)) - moved
            fresh = set(map(normalized, rewrite.added)) - removed
            for line, current in forms.items():
                if not current.isdisjoint(gone):
                    words = words_in(line)
                    forms[line] = {other for other in fresh if 2 * len(words & words_in(other)) >= len(words)}
    return forms
