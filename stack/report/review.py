"""Decisions in the terminal."""

import posixpath
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from stack.bump.review.code import Code
from stack.bump.review.decision import PERSON, REPAIR, Decision
from stack.bump.review.entries import Entry, Review
from stack.compare.lines import has_words, words_in
from stack.conflicts.records import COMMAND
from stack.git.diffs import changed_lines, unified
from stack.git.objects import Oid
from stack.report.entries import compact
from stack.report.screen import DiffLines, Line, Part, View
from stack.text import counted, decode, short, some

_INDENT = "  "
_CODE = 6 * " "


class Room(NamedTuple):
    """How many lines each part of an entry gets. What a decision wrote is never cut."""

    function: int  # a longer one is shown only around the decision
    context: int
    quoted: int  # of upstream's change, and of what production had


WHOLE = Room(150, 20, 200)
_ROOMS = (Room(30, 4, 12), Room(10, 2, 6), Room(0, 1, 3), Room(0, 0, 2))
_LINES = 560  # what all entries should fit in


def entries_view(review: Review, entries: Sequence[Entry], room: Room | None = None) -> View:
    for tried in [room] if room else _ROOMS:
        drawn = [block for entry in entries for block in _entry_view(review, entry, tried)]
        if (
            sum(block.text.count("\n") + 1 if isinstance(block, DiffLines) else 1 for block in drawn)
            <= _LINES
        ):
            break
    yield from drawn
    waiting = {decision.pick for entry in entries for decision in entry.decisions if decision.waits}
    for pick in review.run.all_picks:
        if pick.outcome == "empty" and pick.id in waiting:
            yield Line()
            yield Line((f"Nothing is left of the pick {pick.id}.", "warn"))


def _entry_view(review: Review, entry: Entry, room: Room) -> View:
    decision = entry.lead
    yield Line()
    if not decision.path:
        what = (
            decision.evidence
            if decision.findings
            else f"{decision.kind} of {decision.pick}: {decision.evidence}"
        )
        yield Line((decision.id, "bold"), " ", what)
        return
    yield _heading(entry)
    for who, why in reasons(decision):
        yield Line(_INDENT, (f"{who}: ", "dim"), why, cut=room != WHOLE and who != "the resolver")
    if said := tests_said(entry):
        yield Line(_INDENT, ("tests: ", "dim"), said, cut=True)
    code = review.code(decision.path)
    if decision.difference:
        yield from _upstream_view(review, decision, room)
        yield from _before_view(code, entry, room)
    yield from _now_view(code, decision, room)
    if others := entry.decisions[1:]:
        yield from _others_view(others)


def _heading(entry: Entry) -> Line:
    decision = entry.lead
    symbol = decision.difference and decision.difference.symbol
    place = f"{decision.path}:{decision.line}" + (f" in {symbol}" if symbol else "")
    parts: list[Part] = [(decision.id, "bold"), f" {place} ", (f"({decision.pick or 'no patch'})", "name")]
    if decision.state != "pending":
        parts.append((f" {decision.state}", "bad" if decision.waits else "good"))
    if entry.risks:
        parts.append((f" [{', '.join(entry.risks)}]", "warn"))
    return Line(*parts)


def reasons(decision: Decision) -> list[tuple[str, str]]:
    """Who has had a hand in it, and why."""
    said = [("doubt", finding.message) for finding in decision.findings]
    leaves = [] if said else [leaf for leaf in decision.leaves if leaf.state != "sure"] or decision.leaves
    for leaf in leaves:
        if leaf.by == COMMAND:
            said.append(("the resolver", leaf.evidence or "it gave no reason"))
        elif leaf.by == PERSON:
            said.append(("by hand", leaf.evidence or "no note"))
        elif leaf.by == REPAIR:
            said.append(("repair", " ".join(dict.fromkeys(made.how for made in leaf.repairs))))
        else:
            said.append((leaf.by, leaf.evidence))
    if decision.by == PERSON and decision.waits and all(who != "by hand" for who, _ in said):
        said.append(("by hand", "no note"))
    if decision.note:
        said.append(("note", decision.note))
    return list(dict.fromkeys(said))


def causes_of(decision: Decision) -> list[Oid]:
    found = [finding.removed_by.commit for finding in decision.findings if finding.removed_by]
    for leaf in decision.leaves:
        if leaf.difference is None or leaf.difference.is_conflict:
            found += leaf.causes
        found += [made.cause.commit for made in leaf.repairs if made.cause]
    return list(dict.fromkeys(found))


def tests_said(entry: Entry) -> str:
    if entry.failures:
        return (
            f"{len(entry.failures)} fail with this patch: {some(test.failure.id for test in entry.failures)}"
        )
    return "they load this file, and none newly fails with this patch" if entry.is_run else ""


def _upstream_view(review: Review, decision: Decision, room: Room) -> View:
    assert decision.difference
    sides, causes = decision.difference.sides, causes_of(decision)
    changed = []
    if decision.difference.is_conflict:
        changed = [
            line
            for line in decode(unified(sides.base, sides.upstream, 0)).split("\n")
            if line[:1] in ("+", "-")
        ]
    for made in decision.repairs[:1] if room.context > 1 else ():
        changed += [line for evidence in made.evidence for line in evidence.hunk.splitlines()]
    if not (causes or changed):
        return
    cause = f"{short(causes[0])} {review.repo.commit(causes[0]).subject}" if causes else ""
    shown = _that_matter(changed, words_in(sides.fork) ^ words_in(sides.base), room.quoted)
    more = f" ({len(shown)} of {len(changed)} lines)" if len(shown) < len(changed) else ""
    yield Line(_INDENT, (f"upstream{more}: ", "dim"), cause, cut=True)
    if shown:
        yield DiffLines(compact("\n".join(shown)), _CODE, cut=room != WHOLE)


def _that_matter(lines: Sequence[str], words: set[bytes], most: int) -> list[str]:
    """Those that share most words with the patch's change, and new ones before old ones."""
    if len(lines) <= most:
        return list(lines)
    worded = [number for number, line in enumerate(lines) if has_words(line.encode())]
    worded.sort(key=lambda number: (-len(words & words_in(lines[number].encode())), lines[number][0] == "-"))
    return [lines[number] for number in sorted(worded[:most])]


def _lines_apart(decisions: Sequence[Decision]) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """The fork's lines that the result lacks, upstream's that it lacks, and deleted ones that are back."""
    ours: list[bytes] = []
    theirs: list[bytes] = []
    back: list[bytes] = []
    for decision in decisions:
        assert decision.difference
        sides, result = decision.difference.sides, set(decision.difference.result.splitlines())
        untouched = set(sides.base.splitlines()) if decision.difference.is_conflict else set()
        forks = sides.fork.splitlines()
        ours += [line for line in forks if line not in result and line not in untouched]
        for line in decision.lost:
            if line in result:
                back.append(line)
            elif line not in forks:
                theirs.append(line)
    return ours, theirs, back


def _before_view(code: Code, entry: Entry, room: Room) -> View:
    """What production had there and the result has not, and what is lost of upstream's."""
    ours, theirs, back = _lines_apart(entry.decisions if entry.loses_text else entry.decisions[:1])
    elsewhere = {code.lines[number].strip(): number for number in sorted(code.forks_lines, reverse=True)}
    ours = list(filter(has_words, ours)) or ours
    if moved := [elsewhere[line.strip()] for line in ours if has_words(line) and line.strip() in elsewhere]:
        yield Line(
            _INDENT,
            ("moved: ", "dim"),
            f"{counted(len(moved), 'line')} of the fork's, to line {moved[0] + 1}",
        )
    gone = [line for line in ours if not (has_words(line) and line.strip() in elsewhere)]
    is_conflict = entry.lead.difference and entry.lead.difference.is_conflict
    most = room.quoted * (2 if entry.loses_text else 1)
    yield from _quoted("production had" if is_conflict else "before", "-", gone, most)
    yield from _quoted("lost of upstream's", "-", theirs, most)
    yield from _quoted("deleted by the fork, and back", "+", back, most)


def _quoted(title: str, sign: str, lines: Sequence[bytes], most: int) -> View:
    if lines:
        more = f" ({most} of {len(lines)} lines)" if len(lines) > most else ""
        yield Line(_INDENT, (f"{title}{more}:", "dim"))
        yield DiffLines(compact("\n".join(sign + decode(line) for line in lines[:most])), _CODE)


def _now_view(code: Code, decision: Decision, room: Room) -> View:
    """The function as it is now. A + marks the fork's lines, and a > those that this decision wrote."""
    span, difference = code.span_of(decision), decision.difference
    if span is None or (difference and difference.is_whole_file and not span):
        added = [line for line in difference.diff.split("\n") if line.startswith("+")] if difference else []
        if added:
            yield Line(_INDENT, ("now:", "dim"))
            yield DiffLines("\n".join(added), _CODE)
        elif difference:
            yield Line(_INDENT, ("now: ", "dim"), "upstream's version" if code.exists else "the file is gone")
        return
    written = _written(code, decision, span)
    if difference and not written and not room.context:
        yield Line(
            _INDENT, ("now: ", "dim"), "upstream's side as it is" if span else "nothing in their place"
        )
        return
    function = code.function_around(span)
    shown = set(function if len(function) <= room.function else function[: room.context // 2][:1])
    for line in written or span[: room.quoted] or [span.start]:
        shown.update(range(max(line - room.context, 0), min(line + room.context + 1, len(code.lines))))
    yield Line(_INDENT, ("now:" if written else "now, with nothing of this change:", "dim"))
    yield from _numbered(code, sorted(shown), written)


def _written(code: Code, decision: Decision, span: range) -> set[int]:
    difference = decision.difference
    if difference is None:
        return set(span)
    if difference.is_whole_file:
        return code.forks_lines
    return {span.start + line for line in changed_lines(difference.sides.upstream, difference.result)}


def _numbered(code: Code, lines: Sequence[int], written: set[int]) -> View:
    texts = compact("\n".join(" " + decode(code.lines[line]).rstrip("\r\n") for line in lines)).split("\n")
    for line, text in zip(lines, texts, strict=False):
        mark: Part = (
            f"{'>' if line in written else ' '}{line + 1:>4} ",
            "warn" if line in written else "dim",
        )
        yield Line(mark, (f"+{text[1:]}", "good") if line in code.forks_lines else text)


def _others_view(others: Sequence[Decision]) -> View:
    by_file: dict[str, list[str]] = {}
    for decision in others:
        by_file.setdefault(decision.path, []).append(str(decision.line))
    places = "; ".join(f"{posixpath.basename(path)}:{','.join(lines)}" for path, lines in by_file.items())
    yield Line(_INDENT, (f"and {len(others)} like it: ", "dim"), places)


def summary_view(shown: Sequence[Decision], entries: Sequence[Entry], everything: Iterable[Decision]) -> View:
    waiting = [decision for decision in shown if decision.waits]
    if waiting:
        grouped = f", in {counted(len(entries), 'entry', 'entries')}" if len(entries) < len(shown) else ""
        yield Line(
            ("To review: ", "bold"), counted(len(waiting), "decision"), grouped, ", the riskiest first"
        )
    elif not shown:
        yield Line(("Nothing waits for review.", "good"))
    ids = {decision.id for decision in shown}
    if others := [decision for decision in everything if decision.id not in ids and not decision.waits]:
        by_hand = sum(decision.by == PERSON for decision in others)
        yield Line(
            (
                f"{len(others)} more are sure or accepted, {by_hand} made by hand: patchstack review --all",
                "dim",
            )
        )
