"""How each conflict ended: what people and machines decided, and what was sure."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from stack.bump.records.step import Step
from stack.conflicts.records import COMMAND, MEMORY, Conflict, HunkRecord, hunk_diff
from stack.report.description.blocks import Code, Diff, Inline, Item, Prose, Section, bullets, joined
from stack.report.description.facts import Facts, machine, on_the_way, upstream_commit
from stack.text import counted, decode, some

_CAUSES_NAMED = 3
_FILES_NAMED = 20
_DECISIONS_IN_VIEW = 50  # lines; they are what a reviewer comes for, so they are folded late
_WORDS_OF_A_MACHINE = 30
_REASONS = {
    "revised-upstream": "upstream has a revised copy of the change",
    "already-upstream": "upstream has the change",
    "respelled": "upstream only respelled names there",
    "earlier-version": "an earlier version of the patch fits again",
}


def decisions(facts: Facts) -> Section:
    """A note is about a whole pick, so its files stand below it."""
    items = []
    for pick in facts.run.picks:
        if decided := _decided(pick):
            note: list[Inline] = [": ", Prose(pick.note, facts.links)] if pick.note else []
            items.append(
                Item([Code(pick.id), *machine(facts, pick), *note], [_file(facts, each) for each in decided])
            )
    return Section("Conflict decisions", bullets(items, counted(len(items), "pick"), _DECISIONS_IN_VIEW))


def decisions_in_brief(facts: Facts) -> Section:
    """One bullet for each. What left nothing of a pick is told with the drops."""
    gone = {pick.id for pick in facts.run.all_picks if pick.is_gone}
    items = [
        Item([Code(pick.id), *on_the_way(facts, run), *machine(facts, pick), ": ", gist(facts, pick)])
        for run in (*reversed(facts.sources), facts.run)
        for pick in run.picks
        if pick.id not in gone and pick.origin != "repair" and (_decided(pick) or pick.note)
    ]
    return Section("Decisions", bullets(items))


def gist(facts: Facts, pick: Step) -> Inline:
    if pick.note:
        words = pick.note.split()
        is_long = pick.by_command and len(words) > _WORDS_OF_A_MACHINE
        return Prose(" ".join(words[:_WORDS_OF_A_MACHINE]) + " ..." if is_long else pick.note, facts.links)
    decided = _decided(pick)
    said = dict.fromkeys(choice for conflict in decided for choice in _choices(facts, conflict))
    files = some(dict.fromkeys(posixpath.basename(conflict.path) for conflict in decided), 2)
    resolvers = {c.resolver for c in decided} | {h.resolver for c in decided for h in c.hunks if h.likely}
    why = "; ".join(reason for name, reason in _REASONS.items() if name in resolvers)
    return f"In {files}: {'; '.join(said)}{why and f', since {why}'}."


def _decided(pick: Step) -> list[Conflict]:
    return [conflict for conflict in pick.conflicts if conflict.ended != "auto" or conflict.is_likely]


def _file(facts: Facts, conflict: Conflict) -> Item:
    said = Counter(_choices(facts, conflict))
    summary = "; ".join(
        f"{choice} ({number} hunks)" if number > 1 else choice for choice, number in said.items()
    )
    text: list[Inline] = [
        Code(conflict.path),
        f": {summary}{', as resolved before' * (conflict.ended == 'reused')}.",
    ]
    others = [path for path in facts.follow_ups[conflict] if path != conflict.path]
    if conflict.resolver == COMMAND and others:
        text += [" Also edited: ", *joined(map(Code, others), _FILES_NAMED), "."]
    blamed = [oid for oid, _ in Counter(conflict.all_causes).most_common()]
    for number, oid in enumerate(blamed[:_CAUSES_NAMED]):
        text += [", " if number else " Caused by ", *upstream_commit(facts, oid)]
    if blamed:
        text.append(f" and {len(blamed) - _CAUSES_NAMED} more." if blamed[_CAUSES_NAMED:] else ".")
    return Item(text, diffs=list(_decided_diffs(facts, conflict)))


def _choices(facts: Facts, conflict: Conflict) -> Iterator[str]:
    if conflict.ended in ("open", "skipped"):
        yield "still open" if conflict.ended == "open" else "the pick was skipped"
        return
    decided = [hunk for hunk in conflict.hunks if not _is_sure(hunk)]
    edits = facts.follow_ups[conflict]
    if conflict.hunks and conflict.result and conflict.resolver in (None, COMMAND):
        for hunk in decided:
            home = hunk.resolution == hunk.upstream and _new_home(hunk.base, hunk.fork, conflict.path, edits)
            yield home or _choice(hunk)
        if not decided:
            yield "edited after the automatic resolution"
    elif conflict.is_likely and conflict.resolver != COMMAND:
        yield conflict.evidence
    elif conflict.result is None:
        others = some(map(posixpath.basename, edits.keys() - {conflict.path}))
        yield f"{conflict.kind} conflict, deleted the file" + (others and f" and edited {others}")
    else:
        sides = {conflict.upstream: "took upstream's file", conflict.fork: "took the fork's file"}
        yield f"{conflict.kind} conflict, {sides.get(conflict.result, 'rewrote the file')}"


def _new_home(base: bytes, fork: bytes, path: str, edits: Mapping[str, str]) -> str | None:
    """Upstream's side in the hunk is half the story where the change was made elsewhere."""
    own = {line.strip() for line in decode(fork).split("\n")} - {
        line.strip() for line in decode(base).split("\n")
    }
    for edited, diff in edits.items():
        if own.intersection(
            line[1:].strip() for line in diff.split("\n") if line.startswith("+") and line[1:].strip()
        ):
            return "moved the change within the file" if edited == path else f"moved the change to {edited}"
    others = some("other lines" if edited == path else posixpath.basename(edited) for edited in edits)
    return f"took upstream's side there, and edited {others}" if others else None


def _choice(hunk: HunkRecord) -> str:
    if hunk.resolution is None:
        return "rewritten"
    both = dict.fromkeys((hunk.upstream + hunk.fork, hunk.fork + hunk.upstream), "kept both sides")
    choices = both | {hunk.upstream: "took upstream's side", hunk.fork: "took the fork's side"}
    return choices.get(hunk.resolution, "merged both edits" if hunk.likely else "merged by hand")


def _decided_diffs(facts: Facts, conflict: Conflict) -> Iterator[Diff]:
    yield from _diffs(conflict, (hunk for hunk in conflict.hunks if not _is_sure(hunk)))
    for path, text in facts.follow_ups[conflict].items():
        if text:
            yield Diff(f"{path}: edited along with the resolution", text)


def automatic(facts: Facts) -> Section:
    items, total = [], 0
    for pick in facts.run.picks:
        files = []
        for conflict in pick.conflicts:
            hunks = [hunk for hunk in conflict.hunks if _is_sure(hunk) and conflict.ended != "skipped"]
            if hunks or (conflict.ended == "auto" and not conflict.is_likely):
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


def _is_sure(hunk: HunkRecord) -> bool:
    return hunk.resolver not in (None, MEMORY) and not hunk.likely


def _diffs(conflict: Conflict, hunks: Iterable[HunkRecord]) -> Iterator[Diff]:
    for hunk in hunks:
        if text := hunk_diff(hunk):
            yield Diff(f"{conflict.path}:{hunk.line}" + (f" in {hunk.symbol}" if hunk.symbol else ""), text)
