"""How each conflict ended: what people decided, and what the resolvers did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from stack.bump.records.run import Pick
from stack.conflicts.records import MEMORY, Conflict, HunkRecord
from stack.conflicts.resolution_diff import hunk_diff
from stack.report.description.blocks import Code, Diff, Inline, Item, Prose, Section, bullets, joined
from stack.report.description.facts import Facts
from stack.report.description.phrases import upstream_commit
from stack.text import counted

_CAUSES_NAMED = 3
_DECISIONS_IN_VIEW = 50  # lines; they are what a reviewer comes for, so they are folded late


def decisions(facts: Facts) -> Section:
    """Files that the same picks conflicted in share an entry, since a note is about all of a pick's files."""
    by_path: dict[str, list[Pick]] = defaultdict(list)
    for pick in facts.run.picks:
        for conflict in pick.conflicts:
            if conflict.ended != "auto":
                by_path[conflict.path].append(pick)
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for path in sorted(by_path):
        groups[tuple(pick.id for pick in by_path[path])].append(path)
    items = [
        Item(joined(map(Code, paths), 20), [_decision(facts, pick, paths) for pick in by_path[paths[0]]])
        for paths in groups.values()
    ]
    return Section("Conflict decisions", bullets(items, counted(len(by_path), "file"), _DECISIONS_IN_VIEW))


def _decision(facts: Facts, pick: Pick, paths: Sequence[str]) -> Item:
    conflicts = [conflict for conflict in pick.conflicts if conflict.path in paths]
    said = Counter(choice for conflict in conflicts for choice in _choices(conflict))
    summary = "; ".join(
        f"{choice} ({number} hunks)" if number > 1 else choice for choice, number in said.items()
    )
    if any(conflict.ended == "reused" for conflict in conflicts):
        summary += ", as resolved before"
    blamed = Counter(oid for conflict in conflicts for oid in conflict.all_causes)
    named = joined((upstream_commit(facts, oid) for oid, _ in blamed.most_common()), _CAUSES_NAMED)
    detail: list[Inline] = [
        summary[:1].upper() + summary[1:],
        *([". Caused by ", *named] if named else []),
        ".",
    ]
    diffs = [diff for conflict in conflicts for diff in _decided_diffs(facts, conflict)]
    if pick.note:
        return Item([Code(pick.id), ": ", Prose(pick.note, facts.links)], [Item(detail)], diffs)
    return Item([Code(pick.id), ": ", *detail], diffs=diffs)


def _choices(conflict: Conflict) -> Iterator[str]:
    if conflict.ended in ("open", "skipped"):
        yield "still open" if conflict.ended == "open" else "the pick was skipped"
        return
    decided = [hunk for hunk in conflict.hunks if not _is_automatic(hunk)]
    if conflict.hunks and conflict.result:
        yield from map(_choice, decided) if decided else ["edited after the automatic resolution"]
    elif conflict.result is None:
        yield f"{conflict.kind} conflict, deleted the file"
    else:
        sides = {conflict.upstream: "took upstream's file", conflict.fork: "took the fork's file"}
        yield f"{conflict.kind} conflict, {sides.get(conflict.result, 'rewrote the file')}"


def _choice(hunk: HunkRecord) -> str:
    both = dict.fromkeys((hunk.upstream + hunk.fork, hunk.fork + hunk.upstream), "kept both sides")
    choices = both | {hunk.upstream: "took upstream's side", hunk.fork: "took the fork's side"}
    return choices.get(hunk.resolution, "merged by hand") if hunk.resolution is not None else "rewritten"


def _decided_diffs(facts: Facts, conflict: Conflict) -> Iterator[Diff]:
    yield from _diffs(conflict, (hunk for hunk in conflict.hunks if not _is_automatic(hunk)))
    for path, text in facts.follow_ups[conflict].items():
        if text:
            yield Diff(f"{path}: edited along with the resolution", text)


def automatic(facts: Facts) -> Section:
    items, total = [], 0
    for pick in facts.run.picks:
        files = []
        for conflict in pick.conflicts:
            hunks = [hunk for hunk in conflict.hunks if _is_automatic(hunk) and conflict.ended != "skipped"]
            if hunks or conflict.ended == "auto":
                total += len(hunks) or 1
                files.append(_automatic_item(conflict, hunks))
        if files:
            items.append(Item([Code(pick.id)], files))
    summary = f"{counted(total, 'hunk')} in {counted(len(items), 'pick')}, with the resolver of each"
    return Section("Automatic resolutions to review", bullets(items, summary))


def _automatic_item(conflict: Conflict, hunks: Sequence[HunkRecord]) -> Item:
    resolvers = Counter(hunk.resolver for hunk in hunks)
    how = ", ".join(
        f"{name} ({number} hunks)" if number > 1 else f"{name}" for name, number in resolvers.items()
    )
    symbols = joined(map(Code, dict.fromkeys(hunk.symbol for hunk in hunks if hunk.symbol)), 3)
    text: list[Inline] = [Code(conflict.path), f": {how or conflict.kind}"]
    return Item([*text, *(["; in ", *symbols] if symbols else [])], diffs=list(_diffs(conflict, hunks)))


def _is_automatic(hunk: HunkRecord) -> bool:
    return hunk.resolver not in (None, MEMORY)


def _diffs(conflict: Conflict, hunks: Iterable[HunkRecord]) -> Iterator[Diff]:
    for hunk in hunks:
        if text := hunk_diff(hunk):
            yield Diff(f"{conflict.path}:{hunk.line}" + (f" in {hunk.symbol}" if hunk.symbol else ""), text)
