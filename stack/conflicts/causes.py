"""The upstream commits that caused a conflict.

A hunk's lines are followed back through upstream's log. A commit is a cause where it removed a line that the
fork's change was written against, or wrote one that stands there now. Blame sees only the second kind.
A merge is a cause only of the lines that none of its commits changed.
"""

import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeAlias

from stack.compare.spans import Span
from stack.compare.upstream import Upstream, between, brought_by, through_merges
from stack.conflicts.draft import read_versions
from stack.conflicts.records import Conflict, HunkRecord
from stack.git.diffs import Delta, deltas
from stack.git.file_log import Rewrite, Touch, touches
from stack.git.objects import Oid
from stack.git.repo import Repo

_WHOLE_FILE_CAUSES = 5  # where no lines tell the commits apart, only the latest are named

_EditLog: TypeAlias = Sequence[tuple[Touch, list[Delta]]]


class _ChangedLines(NamedTuple):
    removed: Counter[bytes]
    added: Counter[bytes]


def with_causes(upstream: Upstream, conflicts: Sequence[Conflict]) -> list[Conflict]:
    """The same conflicts with their causes, the one that explains most lines first."""
    repo, old_base, new_base = upstream.repo, upstream.old, upstream.new
    paths = _upstream_paths(repo, old_base, new_base, conflicts)
    logs = upstream.histories(set(paths))
    explained = []
    for conflict, path in zip(conflicts, paths, strict=True):
        explained.append(_explain(repo, conflict, repo.file(new_base, path) or b"", logs[path]))
    # A release branch can hold fixes that the next release lacks, or has in another form.
    unexplained = {index: path for index, path in enumerate(paths) if _lacks_cause(explained[index])}
    old_logs = between(repo, new_base, old_base).histories(set(unexplained.values()))
    for index, path in unexplained.items():
        explained[index] = _explain_by_old_branch(repo, old_base, new_base, explained[index], old_logs[path])
    return explained


def _upstream_paths(repo: Repo, old_base: Oid, new_base: Oid, conflicts: Sequence[Conflict]) -> list[str]:
    """What upstream calls each file. Where the fork renamed one, the conflict is under the fork's name."""
    names: dict[Oid, str] = {}
    paths = []
    for conflict in conflicts:
        path = conflict.path
        is_known = repo.entry(new_base, path) or repo.entry(old_base, path)
        if not is_known and conflict.base:
            names = names or _paths_by_blob(repo, old_base) | _paths_by_blob(repo, new_base)
            for side in (conflict.upstream, conflict.base):
                if side and side.oid in names:
                    path = names[side.oid]
                    break
        paths.append(path)
    return paths


def _paths_by_blob(repo: Repo, commit: Oid) -> dict[Oid, str]:
    return {entry.oid: path for path, entry in repo.files(commit).items()}


def _explain(repo: Repo, conflict: Conflict, released: bytes, log: Sequence[Touch]) -> Conflict:
    if not conflict.hunks:
        return replace(conflict, causes=_whole_file_causes(repo, log))
    versions = read_versions(repo, conflict)
    base, upstream = versions.base, versions.upstream
    upstreams_edits = deltas(base, upstream)
    forks_edits = deltas(base, versions.fork)
    contested = [Span(edit.old_start, edit.old_end).forward(upstreams_edits) for edit in forks_edits]
    # The upstream side also holds the earlier picks, which upstream's log knows nothing of.
    earlier_picks = deltas(released, upstream)
    has_lines = any(touch.rewrites for touch in log)  # not where attributes turn the file's diff off
    history = _with_edits(log)
    hunks = []
    for hunk in conflict.hunks:
        if has_lines:
            span = _locate(hunk, base, upstream, upstreams_edits, contested).backward(earlier_picks)
            causes = _line_causes(repo, hunk, span, history)
        else:
            causes = _whole_file_causes(repo, log)
        hunks.append(replace(hunk, causes=causes))
    return replace(conflict, hunks=tuple(hunks))


def _whole_file_causes(repo: Repo, log: Sequence[Touch]) -> tuple[Oid, ...]:
    for touch in log:
        if touch.status != "M":
            return (through_merges(repo, touch, lambda inner: inner.status != "M")[0].commit,)
    latest = islice(_commits_behind(repo, log, lambda _: True), _WHOLE_FILE_CAUSES)
    return tuple(dict.fromkeys(latest))


def _commits_behind(repo: Repo, log: Sequence[Touch], fits: Callable[[Touch], bool]) -> Iterator[Oid]:
    """The commits of the touches that fit. A merge gives way to the commits that it brought."""
    for touch in filter(fits, log):
        for inner in through_merges(repo, touch, fits):
            yield inner.commit


def _locate(
    hunk: HunkRecord, base: bytes, upstream: bytes, upstreams_edits: list[Delta], contested: list[Span]
) -> Span:
    """The hunk's lines in the upstream side. Its own number is off by what the fork changed above it."""
    if hunk.upstream:
        places = list(_occurrences(hunk.upstream, upstream))
    else:
        places = [place.forward(upstreams_edits) for place in _occurrences(hunk.base, base)]

    def rank(place: Span) -> tuple[bool, int]:
        at = bisect.bisect_left(contested, place.start, key=lambda span: span.end)
        is_contested = at < len(contested) and place.meets(*contested[at])
        return not is_contested, abs(place.start - hunk.line + 1)

    return min(places, key=rank, default=Span(hunk.line - 1, hunk.line - 1 + hunk.upstream.count(b"\n")))


def _occurrences(lines: bytes, content: bytes) -> Iterator[Span]:
    size = len(_lines(lines))
    wanted, content = b"\n" + lines, b"\n" + content
    number = counted_to = 0
    while (at := content.find(wanted, counted_to)) >= 0:
        number += content.count(b"\n", counted_to, at)
        yield Span(number, number + size)
        number, counted_to = number + 1, at + 1


def _lines(text: bytes) -> list[bytes]:
    return text.removesuffix(b"\n").split(b"\n") if text else []


def _with_edits(log: Sequence[Touch]) -> _EditLog:
    history = []
    for touch in log:
        history.append((touch, [rewrite.edit for rewrite in touch.rewrites]))
    return history


def _line_causes(repo: Repo, hunk: HunkRecord, span: Span, history: _EditLog) -> tuple[Oid, ...]:
    before, after = Counter(_lines(hunk.base)), Counter(_lines(hunk.upstream))
    if before == after:
        # Lines that were only put in another order are all in question.
        wanted = _ChangedLines(before, after)
    else:
        wanted = _ChangedLines(before - after, after - before)
    credit: Counter[Oid] = Counter()
    nearby = _credit_commits(repo, span, history, wanted, credit)
    ranked = [commit for commit, weight in credit.most_common() if weight]
    return tuple(ranked or credit or dict.fromkeys(nearby))


def _credit_commits(
    repo: Repo,
    span: Span,
    history: _EditLog,
    wanted: _ChangedLines,
    credit: Counter[Oid],
    outer: Sequence[Oid] = (),
) -> list[Oid]:
    """Credit each commit with the `wanted` lines that it changed. Returns all that touched the span."""
    nearby = []
    for touch, edits in history:
        in_reach = touch.rewrites[span.reach_back(edits)]
        met = [rewrite for rewrite in in_reach if span.meets(rewrite.edit.new_start, rewrite.edit.new_end)]
        if met:
            own = _claim_lines(wanted, met, span)
            merged = []
            for log, around in brought_by(repo, touch, outer):
                on_branch = span.backward(deltas(_text_after(repo, log[0]), _text_after(repo, touch)))
                merged += _credit_commits(repo, on_branch, _with_edits(log), own, credit, around)
            for line in (*own.removed.elements(), *own.added.elements()):
                credit[touch.commit] += _weight(line)
            nearby += merged or [touch.commit]
        span = span.backward(edits)
    return nearby


def _claim_lines(wanted: _ChangedLines, rewrites: Sequence[Rewrite], span: Span) -> _ChangedLines:
    """Take out of `wanted` the lines that the rewrites changed within the span, and return them."""
    removed: Counter[bytes] = Counter()
    added: Counter[bytes] = Counter()
    for edit, old_lines, new_lines in rewrites:
        removed.update(old_lines)
        added.update(new_lines[max(span.start - edit.new_start, 0) : span.end - edit.new_start])
    claimed = _ChangedLines(removed & wanted.removed, added & wanted.added)
    wanted.removed.subtract(claimed.removed)
    wanted.added.subtract(claimed.added)
    return claimed


def _text_after(repo: Repo, touch: Touch) -> bytes:
    return b"" if touch.status == "D" else repo.read(touch.new_blob)


def _weight(line: bytes) -> int:
    """A blank line or a closing bracket is no reason to name a commit."""
    return 1 if line.strip(b" \t\r()[]{},;:") else 0


def _lacks_cause(conflict: Conflict) -> bool:
    if conflict.hunks:
        return not all(hunk.causes for hunk in conflict.hunks)
    return not conflict.causes


def _explain_by_old_branch(
    repo: Repo, old_base: Oid, new_base: Oid, conflict: Conflict, log: Sequence[Touch]
) -> Conflict:
    if conflict.kind == "file-location":
        return replace(conflict, causes=_folder_cause(repo, old_base, new_base, conflict.path))
    if not conflict.hunks:
        return replace(conflict, causes=_whole_file_causes(repo, log))
    hunks = [replace(hunk, causes=hunk.causes or _undone(repo, hunk, log)) for hunk in conflict.hunks]
    return replace(conflict, hunks=tuple(hunks))


def _undone(repo: Repo, hunk: HunkRecord, log: Sequence[Touch]) -> tuple[Oid, ...]:
    """The commits of the old release whose lines the new one does not have."""
    before, after = set(_lines(hunk.base)), set(_lines(hunk.upstream))
    removed = set(filter(_weight, before - after))
    added = set(filter(_weight, after - before))

    def fits(touch: Touch) -> bool:
        return any(removed.intersection(new) or added.intersection(old) for _, old, new in touch.rewrites)

    return tuple(_commits_behind(repo, log, fits))


def _folder_cause(repo: Repo, old_base: Oid, new_base: Oid, path: str) -> tuple[Oid, ...]:
    """The commit that moved most files into the folder that git would put the fork's new file in."""
    folder = path.rpartition("/")[0] or "."
    log = touches(repo, old_base, new_base, [folder], lines=False)
    additions = Counter(touch.commit for touch in reversed(log) if touch.status == "A")
    if not additions:
        return ()
    commit, _ = additions.most_common(1)[0]
    first, *merged = repo.commit(commit).parents or (commit,)
    for side in merged:
        if cause := _folder_cause(repo, first, side, path):
            return cause
    return (commit,)
