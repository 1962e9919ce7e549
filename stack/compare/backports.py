"""The upstream commit that a pick is a backport of, if the new base still has what that did."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from stack.compare.identity import make_the_same_change
from stack.compare.lines import evened, has_words, words_in
from stack.compare.lookalikes import Lookalike, is_reverted, lives_on, named_alike
from stack.compare.presence import kin
from stack.compare.upstream import Upstream
from stack.git.diffs import changes
from stack.git.file_log import Touch, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.text import pr_numbers

_TELLING = 20  # characters of a line that is followed into another file


def find_original(upstream: Upstream, commit: Commit) -> Lookalike | None:
    repo = upstream.repo
    paths = frozenset(change.path for change in changes(repo, repo.parent_tree(commit), commit.tree))
    for each in _candidates(upstream, commit, paths):
        touches = touches_of(repo, [repo.commit(each.commit)])[each.commit]
        shared = [touch for touch in touches if touch.path in paths]
        if not lives_on(upstream, shared) or is_reverted(each.commit, upstream.subjects):
            continue
        histories = upstream.histories({touch.path for touch in shared})
        if not any(_was_taken_out(upstream, touch, histories[touch.path]) for touch in shared):
            return each
    return None


def holds_all_of(repo: Repo, original: Oid, commit: Commit) -> bool:
    """Whether an upstream commit makes every change of a pick, as against the pick being it and more."""
    theirs, ours = (
        Counter(
            (touch.path, sign, line.rstrip())
            for touch in touches
            for _, *sides in touch.rewrites or [(None, [], [touch.new_blob.encode()])]
            for sign, side in zip("-+", sides, strict=True)
            for line in side
            if line.strip()
        )
        for touches in touches_of(repo, [repo.commit(original), commit]).values()
    )
    return not ours - theirs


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
    added = {evened(line) for each in touch.rewrites for line in each.added if has_words(line)}
    removed = {evened(line) for each in touch.rewrites for line in each.removed if has_words(line)}
    old, new = (
        Counter(map(evened, (upstream.repo.file(base, path) or b"").split(b"\n")))
        for base, path in ((upstream.old, touch.path), (upstream.new, upstream.new_path(touch.path)))
    )
    heirs = {line: {line} for line in added - removed}
    for later in reversed(list(takewhile(lambda each: each.commit != touch.commit, history))):
        moved = {evened(line) for each in later.rewrites for line in each.added}
        for _, before, after in later.rewrites:
            gone, fresh = set(map(evened, before)) - moved, set(map(evened, after)) - removed
            for line in [line for line, forms in heirs.items() if not forms.isdisjoint(gone)]:
                words = words_in(line)
                heirs[line] = {other for other in fresh if 2 * len(words & words_in(other)) >= len(words)}
    lost = [line for line, forms in heirs.items() if not any(new[form] > old[form] for form in forms)]
    if lost:
        moved = upstream.arrivals([line for line in lost if len(line) >= _TELLING], kin(touch.path))
        lost = [line for line in lost if moved.get(line, Counter()).keys() <= {touch.path}]
    back = [line for line in removed - added if new[line] >= old[line] > 0]
    return 3 * (len(lost) + len(back)) >= max(len(added ^ removed), 1)
