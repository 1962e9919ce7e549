"""The upstream commits that caused a conflict.

A hunk's lines are followed back through upstream's log. A commit is a cause where it removed a line that the
fork's change was written against, or wrote one that stands there now. Blame sees only the second kind.
"""

import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.compare.spans import Span
from stack.compare.upstream import Upstream, between
from stack.conflicts.records import Conflict, HunkRecord
from stack.git.diffs import Delta, deltas
from stack.git.file_log import Touch, touches
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo

_WHOLE_FILE_CAUSES = 5  # where no lines tell the commits apart, only the latest are named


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
        return replace(conflict, causes=_whole_file_causes(log))
    base, upstream, fork = (_text(repo, side) for side in (conflict.base, conflict.upstream, conflict.fork))
    upstreams_edits = deltas(base, upstream)
    contested = [Span(*edit[:2]).forward(upstreams_edits) for edit in deltas(base, fork)]
    # The upstream side also holds the earlier picks, which upstream's log knows nothing of.
    earlier_picks = deltas(released, upstream)
    has_lines = any(touch.rewrites for touch in log)  # not where attributes turn the file's diff off
    hunks, history = [], [(touch, [rewrite.edit for rewrite in touch.rewrites]) for touch in log]
    for hunk in conflict.hunks:
        span = _locate(hunk, base, upstream, upstreams_edits, contested).backward(earlier_picks)
        hunks.append(
            replace(hunk, causes=_line_causes(hunk, span, history) if has_lines else _whole_file_causes(log))
        )
    return replace(conflict, hunks=tuple(hunks))


def _text(repo: Repo, side: Entry | None) -> bytes:
    return repo.read(side.oid) if side and side.is_file else b""


def _whole_file_causes(log: Sequence[Touch]) -> tuple[Oid, ...]:
    structural = [touch.commit for touch in log if touch.status != "M"]
    return tuple(structural[:1] or [touch.commit for touch in log[:_WHOLE_FILE_CAUSES]])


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


def _line_causes(
    hunk: HunkRecord, span: Span, history: Sequence[tuple[Touch, list[Delta]]]
) -> tuple[Oid, ...]:
    before, after = Counter(_lines(hunk.base)), Counter(_lines(hunk.upstream))
    # Lines that were only put in another order are all in question.
    gone, come = (before - after, after - before) if before != after else (before, after)
    explained: Counter[Oid] = Counter()
    nearby = []
    for touch, edits in history:
        for edit, removed, added in touch.rewrites[span.reach_back(edits)]:
            if not span.meets(edit.new_start, edit.new_end):
                continue
            nearby.append(touch.commit)
            inside = added[max(span.start - edit.new_start, 0) : span.end - edit.new_start]
            for wanted, lines in ((gone, removed), (come, inside)):
                for line in lines:
                    if wanted[line] > 0:
                        wanted[line] -= 1
                        explained[touch.commit] += _weight(line)
        span = span.backward(edits)
    ranked = [commit for commit, weight in explained.most_common() if weight]
    return tuple(ranked or explained or dict.fromkeys(nearby))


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
        return replace(conflict, causes=_whole_file_causes(log))
    hunks = [hunk if hunk.causes else replace(hunk, causes=_undone(hunk, log)) for hunk in conflict.hunks]
    return replace(conflict, hunks=tuple(hunks))


def _undone(hunk: HunkRecord, log: Sequence[Touch]) -> tuple[Oid, ...]:
    """The commits of the old release whose lines the new one does not have."""
    before, after = set(_lines(hunk.base)), set(_lines(hunk.upstream))
    gone, come = set(filter(_weight, before - after)), set(filter(_weight, after - before))
    return tuple(
        touch.commit
        for touch in log
        if any(gone.intersection(added) or come.intersection(removed) for _, removed, added in touch.rewrites)
    )


def _folder_cause(repo: Repo, old_base: Oid, new_base: Oid, path: str) -> tuple[Oid, ...]:
    """The commit that moved most files into the folder that git would put the fork's new file in."""
    folder = path.rpartition("/")[0] or "."
    log = touches(repo, old_base, new_base, [folder], lines=False)
    additions = Counter(touch.commit for touch in reversed(log) if touch.status == "A")
    return tuple(commit for commit, _ in additions.most_common(1))
