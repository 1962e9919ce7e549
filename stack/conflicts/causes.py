"""The upstream commits that caused a conflict.

A hunk's lines are followed back through upstream's log. A commit is a cause where it removed a line that the
fork's change was written against, or wrote one that stands there now. Blame sees only the second kind.
A merge is a cause only of the lines that none of its commits changed.
"""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

from stack.compare.spans import Span
from stack.compare.upstream import Upstream, between, brought_by, through_merges
from stack.conflicts.records import Conflict, HunkRecord
from stack.git.diffs import Delta, deltas
from stack.git.file_log import Touch, touches
from stack.git.objects import Oid
from stack.git.repo import Repo

_WHOLE_FILE_CAUSES = 5  # where no lines tell the commits apart, only the latest are named

History: TypeAlias = Sequence[tuple[Touch, list[Delta]]]


def with_causes(upstream: Upstream, conflicts: Sequence[Conflict]) -> list[Conflict]:
    """The same conflicts with their causes, the one that explains most lines first."""
    repo, old_base, new_base = upstream.repo, upstream.old, upstream.new
    paths = _upstream_paths(repo, old_base, new_base, conflicts)
    logs = upstream.histories(set(paths))
    explained = [
        _explain(repo, conflict, repo.file(new_base, path) or b"", logs[path])
        for conflict, path in zip(conflicts, paths, strict=True)
    ]
    # A release branch can hold fixes that the next release lacks, or has in another form.
    unexplained = {path for conflict, path in zip(explained, paths, strict=True) if _lacks_cause(conflict)}
    old_logs = between(repo, new_base, old_base).histories(unexplained)
    return [
        _explain_by_old_branch(repo, old_base, new_base, conflict, old_logs[path])
        if _lacks_cause(conflict)
        else conflict
        for conflict, path in zip(explained, paths, strict=True)
    ]


def _upstream_paths(repo: Repo, old_base: Oid, new_base: Oid, conflicts: Sequence[Conflict]) -> list[str]:
    """What upstream calls each file. Where the fork renamed one, the conflict is under the fork's name."""
    names: dict[Oid, str] = {}
    paths = []
    for conflict in conflicts:
        path = conflict.path
        known = repo.entry(new_base, path) or repo.entry(old_base, path)
        if not known and conflict.base:
            names = names or {
                entry.oid: name for base in (old_base, new_base) for name, entry in repo.files(base).items()
            }
            sides = (side.oid for side in (conflict.upstream, conflict.base) if side)
            path = next((names[oid] for oid in sides if oid in names), path)
        paths.append(path)
    return paths


def _explain(repo: Repo, conflict: Conflict, released: bytes, log: Sequence[Touch]) -> Conflict:
    if not conflict.hunks:
        return replace(conflict, causes=_whole_file_causes(repo, log))
    base, upstream, fork = (repo.content(side) for side in (conflict.base, conflict.upstream, conflict.fork))
    upstreams_edits = deltas(base, upstream)
    contested = [Span(*edit[:2]).forward(upstreams_edits) for edit in deltas(base, fork)]
    # The upstream side also holds the earlier picks, which upstream's log knows nothing of.
    earlier_picks = deltas(released, upstream)
    has_lines = any(touch.rewrites for touch in log)  # not where attributes turn the file's diff off
    hunks, history = [], _with_edits(log)
    for hunk in conflict.hunks:
        span = _locate(hunk, base, upstream, upstreams_edits, contested).backward(earlier_picks)
        hunks.append(
            replace(
                hunk,
                causes=_line_causes(repo, hunk, span, history)
                if has_lines
                else _whole_file_causes(repo, log),
            )
        )
    return replace(conflict, hunks=tuple(hunks))


def _whole_file_causes(repo: Repo, log: Sequence[Touch]) -> tuple[Oid, ...]:
    if structural := next((touch for touch in log if touch.status != "M"), None):
        return (through_merges(repo, structural, lambda touch: touch.status != "M")[0].commit,)
    latest = (each.commit for touch in log for each in through_merges(repo, touch, lambda _: True))
    return tuple(dict.fromkeys(islice(latest, _WHOLE_FILE_CAUSES)))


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
        return not any(place.meets(*span) for span in contested[at : at + 1]), abs(
            place.start - hunk.line + 1
        )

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


def _with_edits(log: Sequence[Touch]) -> History:
    return [(touch, [rewrite.edit for rewrite in touch.rewrites]) for touch in log]


def _line_causes(repo: Repo, hunk: HunkRecord, span: Span, history: History) -> tuple[Oid, ...]:
    before, after = Counter(_lines(hunk.base)), Counter(_lines(hunk.upstream))
    # Lines that were only put in another order are all in question.
    gone, come = (before - after, after - before) if before != after else (before, after)
    explained: Counter[Oid] = Counter()
    nearby = _follow(repo, span, history, (gone, come), explained)
    ranked = [commit for commit, weight in explained.most_common() if weight]
    return tuple(ranked or explained or dict.fromkeys(nearby))


def _follow(
    repo: Repo,
    span: Span,
    history: History,
    wanted: Sequence[Counter[bytes]],
    explained: Counter[Oid],
    outer: Sequence[Oid] = (),
) -> list[Oid]:
    """Credit the commits with the `wanted` lines that went and came. Returns all that touched the span."""
    nearby = []
    for touch, edits in history:
        met = [each for each in touch.rewrites[span.reach_back(edits)] if span.meets(*each.edit[2:])]
        own: list[Counter[bytes]] = [Counter(), Counter()]
        for edit, removed, added in met:
            own[0].update(removed)
            own[1].update(added[max(span.start - edit.new_start, 0) : span.end - edit.new_start])
        own = [lines & left for lines, left in zip(own, wanted, strict=True)]
        for lines, left in zip(own, wanted, strict=True):
            left.subtract(lines)
        inner = []
        for log, around in brought_by(repo, touch, outer) if met else ():
            texts = (b"" if each.status == "D" else repo.read(each.new_blob) for each in (log[0], touch))
            inner += _follow(repo, span.backward(deltas(*texts)), _with_edits(log), own, explained, around)
        for line in (line for lines in own for line in lines.elements()):
            explained[touch.commit] += _weight(line)
        nearby += inner or [touch.commit] * bool(met)
        span = span.backward(edits)
    return nearby


def _weight(line: bytes) -> int:
    """A blank line or a closing bracket is no reason to name a commit."""
    return 1 if line.strip(b" \t\r()[]{},;:") else 0


def _lacks_cause(conflict: Conflict) -> bool:
    return not all(hunk.causes for hunk in conflict.hunks) if conflict.hunks else not conflict.causes


def _explain_by_old_branch(
    repo: Repo, old_base: Oid, new_base: Oid, conflict: Conflict, log: Sequence[Touch]
) -> Conflict:
    if conflict.kind == "file-location":
        return replace(conflict, causes=_folder_cause(repo, old_base, new_base, conflict.path))
    if not conflict.hunks:
        return replace(conflict, causes=_whole_file_causes(repo, log))
    hunks = [
        hunk if hunk.causes else replace(hunk, causes=_undone(repo, hunk, log)) for hunk in conflict.hunks
    ]
    return replace(conflict, hunks=tuple(hunks))


def _undone(repo: Repo, hunk: HunkRecord, log: Sequence[Touch]) -> tuple[Oid, ...]:
    """The commits of the old release whose lines the new one does not have."""
    before, after = set(_lines(hunk.base)), set(_lines(hunk.upstream))
    gone, come = set(filter(_weight, before - after)), set(filter(_weight, after - before))

    def fits(touch: Touch) -> bool:
        return any(gone.intersection(new) or come.intersection(old) for _, old, new in touch.rewrites)

    return tuple(each.commit for touch in filter(fits, log) for each in through_merges(repo, touch, fits))


def _folder_cause(repo: Repo, old_base: Oid, new_base: Oid, path: str) -> tuple[Oid, ...]:
    """The commit that moved most files into the folder that git would put the fork's new file in."""
    folder = path.rpartition("/")[0] or "."
    log = touches(repo, old_base, new_base, [folder], lines=False)
    additions = Counter(touch.commit for touch in reversed(log) if touch.status == "A")
    for commit, _ in additions.most_common(1):
        first, *merged = repo.commit(commit).parents or (commit,)
        return next(filter(None, (_folder_cause(repo, first, side, path) for side in merged)), (commit,))
    return ()
