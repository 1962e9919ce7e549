"""A pick's conflicts, for the person who has to resolve or review them."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from stack.bump.records.step import Step
from stack.bump.replay.explain import Explanation, Question, Splices
from stack.conflicts.memory import conflict_key
from stack.conflicts.records import COMMAND, MEMORY, RULE, Conflict, HunkRecord, hunk_diff
from stack.edits import Proposal
from stack.git.diffs import unified
from stack.git.objects import Oid
from stack.report.entries import INDENT, compact, fact, heading, label
from stack.report.links import Links
from stack.report.screen import DiffLines, Line, Next, View, Wrapped
from stack.text import counted, decode, short, some

_QUESTIONS_AT_A_STOP = 8
_CAUSES_SHOWN = 3
_NOTES_AT_A_STOP = 3
_MESSAGE_LINES = 12
_DIFF_LINES = 40
_CHANGED_FILES_SHOWN = 20

_KINDS = {
    "add-add": "both sides added this file",
    "binary": "both sides changed this binary file",
    "too-large": "this file is too large for patchstack to read; git's own markers are in it",
    "file-directory": "one side has a folder where the other has this file; git has put the file here",
    "file-location": "one side added this file to a folder that the other moved; git has put it here",
    "rename-delete": "one side renamed this file and the other deleted it",
    "rename-rename": "the two sides gave this file different names",
    "regenerate": "a rule's side is in place, and its command failed; regenerate the file by hand",
    "submodule": "both sides moved this submodule",
}


def stop_view(explanation: Explanation, links: Links) -> View:
    """The short form, which a command shows when it stops at a conflict."""
    yield Wrapped(explanation.pick.subject, style="bold")
    yield from _remarks_view(explanation)
    yield from _tally_view(explanation)
    yield from _verdict_view(explanation)
    groups = _by_number(explanation)
    for questions in groups[:_QUESTIONS_AT_A_STOP]:
        yield from _question_view(explanation, questions, links, in_full=False)
    if rest := groups[_QUESTIONS_AT_A_STOP:]:
        yield Line()
        yield Line(f"{len(rest)} more, in:")
        for path, count in Counter(questions[0].conflict.path for questions in rest).items():
            times = f" ({count})" if count > 1 else ""
            yield Line(INDENT, path, (times, "dim"))
    yield from _notes_view(explanation, _NOTES_AT_A_STOP)


def explanation_view(explanation: Explanation, links: Links, with_resolutions: bool) -> View:
    pick = explanation.pick
    outcome = "stopped" if explanation.stopped else pick.outcome
    yield Line((pick.id, "bold"), f" ({short(pick.commit)}): {outcome}")
    yield Wrapped(pick.subject, INDENT)
    body = explanation.commit.text.strip().partition("\n\n")[2].splitlines()
    for line in body[:_MESSAGE_LINES]:
        yield Line(INDENT, (line, "dim"))
    if len(body) > _MESSAGE_LINES:
        yield Line(INDENT, (f"... the rest: git show -s {short(pick.commit)}", "dim"))
    yield from _remarks_view(explanation)
    yield Line()
    yield from _tally_view(explanation)
    yield from _verdict_view(explanation)
    if with_resolutions:
        for conflict in pick.conflicts:
            yield from _resolutions_view(explanation, conflict, links)
        yield from _follow_ups_view(explanation)
    for questions in _by_number(explanation):
        yield from _question_view(explanation, questions, links, in_full=True)
    yield from _notes_view(explanation, len(explanation.notes))


def changed_files_view(paths: Sequence[str]) -> View:
    """What `explain --apply` changed in the work tree."""
    for path in paths[:_CHANGED_FILES_SHOWN]:
        yield Line(("Changed ", "good"), path)
    if rest := paths[_CHANGED_FILES_SHOWN:]:
        yield Line(f"and {counted(len(rest), 'more file')}")


def remaining_work_view(explanation: Explanation, worktree: Path, offer_resolutions: bool) -> View:
    """At a stop: the conflicts that are still open, and what to type next."""
    if not explanation.stopped:
        return
    waiting = [question for question in explanation.questions if not question.answered]
    still_open = [*dict.fromkeys(str(question.number) for question in waiting), *explanation.markers_left]
    if still_open:
        yield Line()
        yield Line(f"Still open: {some(still_open, 30)}. Edit the files in")
        yield Line("  ", (shlex.quote(str(worktree)), "name"))
    steps = _apply_steps(waiting)
    if offer_resolutions and any(map(_has_resolution, explanation.pick.conflicts)):
        steps.append((f"patchstack explain {explanation.pick.id}", "see what was cleared"))
    steps.append(("patchstack continue", "once all are resolved" if still_open else ""))
    yield Next(*steps)


def _apply_steps(waiting: Sequence[Question]) -> list[tuple[str, str]]:
    """The command that takes all likely suggestions, or else the first suggestion."""
    likely = 0
    for question in waiting:
        likely += sum(suggestion.confidence == "likely" for suggestion in question.suggestions)
    if likely > 1:
        return [("patchstack explain --apply all:likely", "if you agree with the likely ones")]
    for question in waiting:
        if question.suggestions:
            choice = f"{question.number}:{question.suggestions[0].by}"
            return [(f"patchstack explain --apply {choice}", "if you agree with it")]
    return []


def _has_resolution(conflict: Conflict) -> bool:
    return conflict.ended != "open" or any(hunk.resolver for hunk in conflict.hunks)


def _remarks_view(explanation: Explanation) -> View:
    for name, text in (("Reason", explanation.pick.reason), ("Note", explanation.pick.note)):
        if text:
            yield Wrapped(f"{name}: {' '.join(text.split())}")


def _cleared_by_resolver(explanation: Explanation) -> Counter[str]:
    conflicts = explanation.pick.conflicts
    cleared: Counter[str] = Counter()
    for conflict in conflicts:
        cleared.update(hunk.resolver for hunk in conflict.hunks if hunk.resolver)
    cleared[MEMORY] += sum(conflict.ended == "reused" and not conflict.hunks for conflict in conflicts)
    cleared.update(conflict.resolver for conflict in conflicts if conflict.resolver and not conflict.hunks)
    return cleared


def _tally_view(explanation: Explanation) -> View:
    conflicts = explanation.pick.conflicts
    cleared = _cleared_by_resolver(explanation)
    sentences = []
    if not conflicts:
        sentences.append("It has met no conflict.")
    if waiting := [question for question in explanation.questions if not question.answered]:
        paths = {question.conflict.path for question in waiting}
        numbers = {question.number for question in waiting}
        sentences.append(
            f"Left for you: {counted(len(numbers), 'conflict')} in {counted(len(paths), 'file')}."
        )
    elif explanation.markers_left:
        sentences.append(f"Conflict markers are left at {some(explanation.markers_left)}.")
    elif explanation.stopped:
        sentences.append("You have been at every conflict.")
    elif by_hand := sum(conflict.ended == "manual" for conflict in conflicts):
        sentences.append(f"A person resolved {counted(by_hand, 'file')}.")
    if cleared.total():
        counts = ", ".join(f"{count} {name}" for name, count in cleared.most_common() if count)
        sentences.append(f"Cleared automatically: {cleared.total()} ({counts}).")
    yield Wrapped(" ".join(sentences))
    for conflict in conflicts:
        if conflict.unused:
            yield Wrapped(f"Now unused in {conflict.path}: {', '.join(conflict.unused)}.", style="warn")


def _verdict_view(explanation: Explanation) -> View:
    upstream = explanation.pick.upstream
    if explanation.rivals is not None:
        yield Wrapped(_describe_rivals(explanation.pick, explanation.rivals), style="warn")
    elif upstream.verdict != "no":
        share = "this pick" if upstream.verdict == "yes" else "part of this pick"
        yield Wrapped(f"Upstream has {share}: {'; '.join(upstream.evidence)}.", style="warn")


def _describe_rivals(pick: Step, rivals: Sequence[Step]) -> str:
    if rivals and pick.origin == "repair" and pick.fold:
        names = ", ".join(rival.id for rival in rivals)
        return (
            f"This repair goes into {pick.fold}, but its lines are changed later in the stack, by {names}. "
            f"Write them as {pick.fold} should have them; or abort, and run fixup with no id."
        )
    if rivals:
        names = ", ".join(dict.fromkeys(rival.fold or rival.id for rival in rivals))
        return f"{pick.id} changes the same lines as a repair that was folded into {names}, below it."
    return "This conflict is between the stack's own patches."


def _question_view(
    explanation: Explanation, questions: Sequence[Question], links: Links, in_full: bool
) -> View:
    question = questions[0]
    if question.folder:
        yield from _folder_view(questions)
        return
    conflict, hunk = question.conflict, question.hunk
    yield Line()
    yield from heading(f"{question.number}.", conflict.path, question.line, hunk.symbol if hunk else None)
    if question.answered:
        yield from fact("done", "you have changed this")
        return
    is_within_stack = explanation.rivals is not None  # upstream has no part in the conflict
    yield from _kind_view(question, is_within_stack)
    yield from _causes_view(explanation, (hunk or conflict).causes, links, in_full)
    if question.move:
        yield Line(INDENT, label("moved to"), (f"{question.move.path}:{question.move.line}", "name"))
    if question.later_picks:
        yield from fact("later", f"changed again by {', '.join(pick.id for pick in question.later_picks)}")
    if in_full and hunk:
        yield from _sides_view(hunk, is_within_stack, question.has_earlier_picks)
    yield from _suggestions_view(question, explanation.splices, is_within_stack, in_full)
    if not hunk and question.sides:
        choices = " or ".join(f"{question.number}:{side}" for side in question.sides)
        yield from fact("to take", f"a side as it is: patchstack explain --apply {choices}")


def _kind_view(question: Question, is_within_stack: bool) -> View:
    conflict, hunk = question.conflict, question.hunk
    if is_within_stack and conflict.kind == "modify-delete" and conflict.upstream is None:
        yield from fact("conflict", "the pick changes a file that the stack does not have at this point")
    elif is_within_stack and conflict.kind == "modify-delete":
        yield from fact("conflict", "the pick deletes a file that is different at this point of the stack")
    elif not hunk or conflict.kind != "content":
        yield from fact("conflict", _describe(conflict, question.added_by))


def _sides_view(hunk: HunkRecord, is_within_stack: bool, has_earlier_picks: bool) -> View:
    first_side = unified(hunk.base, hunk.upstream)
    if is_within_stack:
        yield from _diff_view("the stack", "differs here (the markers' first side):", first_side)
    elif has_earlier_picks:
        yield from _diff_view("upstream", "and earlier picks did this:", first_side)
    else:
        yield from _diff_view("upstream", "did this:", first_side)
    yield from _diff_view("the pick", "does this:", unified(hunk.base, hunk.fork))


def _suggestions_view(question: Question, splices: Splices, is_within_stack: bool, in_full: bool) -> View:
    side = "the stack's" if is_within_stack else "upstream's"
    for suggestion in question.suggestions:
        kind = "likely" if suggestion.confidence == "likely" else "suggested"
        # A resolver's evidence calls the other side upstream.
        evidence = "" if is_within_stack else f" ({suggestion.evidence})"
        yield from fact(kind, f"{question.number}:{suggestion.by}{evidence}")
        if in_full:
            yield from _suggestion_view(question.hunk, suggestion, splices, side)
    if in_full:
        for refused, objection in question.refused:
            yield from fact("refused", f"{refused.by}, because {objection}")


def _describe(conflict: Conflict, added_by: Step | None = None) -> str:
    if added_by:
        if added_by.reason:
            why = "is dropped"
        elif added_by.outcome == "pending":
            why = "comes later"
        else:
            why = "no longer does"
        return f"the pick changes a file that is missing: the patch that added it, {added_by.id}, {why}"
    if conflict.kind == "modify-delete":
        deleter, changer = _deleter_and_changer(conflict)
        return f"{deleter} deleted this file, and {changer} changed it"
    return _KINDS.get(conflict.kind, f"git reports a {conflict.kind} conflict")


def _deleter_and_changer(conflict: Conflict) -> tuple[str, str]:
    if conflict.upstream is None:
        return "upstream", "the pick"
    return "the pick", "upstream"


def _causes_view(explanation: Explanation, causes: Sequence[Oid], links: Links, in_full: bool) -> View:
    shown = causes if in_full else causes[:_CAUSES_SHOWN]
    for number, oid in enumerate(shown):
        subject = explanation.causes[oid].subject
        name = "cause" if number == 0 else ""
        yield Line(INDENT, label(name), (short(oid), "warn"), " ", subject, cut=True)
        if url := links.pull_request_of(subject):
            yield Line(INDENT, label(""), (url, "dim"))
    if len(shown) < len(causes):
        yield from fact("", f"and {len(causes) - len(shown)} more")


def _suggestion_view(hunk: HunkRecord | None, suggestion: Proposal, splices: Splices, side: str) -> View:
    if suggestion.resolution is None:
        files = counted(len(suggestion.files), "file")
        yield from fact("", f"it settles the whole pick, and changes {files}")
        return
    for edit in suggestion.files:
        for splice in splices[edit]:
            diff = unified(splice.old, splice.new)
            yield from _diff_view("", f"it edits {splice.path}:{splice.line}:", diff)
    if not hunk:
        yield from fact("", "it deletes this file")
    elif suggestion.resolution == hunk.upstream:
        yield from fact("", f"it takes {side} side here")
    else:
        diff = unified(hunk.upstream, suggestion.resolution)
        yield from _diff_view("", f"it does this to {side} side:", diff)


def _folder_view(questions: Sequence[Question]) -> View:
    first = questions[0]
    waiting = [question for question in questions if not question.answered]
    yield Line()
    yield from heading(f"{first.number}.", f"{first.folder}/", None, None)
    if not waiting:
        yield from fact("done", "you have changed these")
        return
    deleter, changer = _deleter_and_changer(first.conflict)
    files = counted(len(waiting), "file")
    yield from fact("conflict", f"{deleter} deleted {files} here that {changer} changed")
    yield from fact(
        "to take",
        f"a side as it is: patchstack explain --apply {first.number}:upstream or {first.number}:fork",
    )
    side = "upstream" if first.conflict.upstream is None else "fork"
    pattern = json.dumps(f"{first.folder}/**")
    rule = f"{{path: {pattern}, take: {side}}}"
    yield from fact("for good", f"in the manifest: resolve: {{paths: [{rule}]}}")


def _by_number(explanation: Explanation) -> list[list[Question]]:
    """The conflicts in many deleted files of one folder share a number."""
    grouped: dict[int, list[Question]] = {}
    for question in explanation.questions:
        grouped.setdefault(question.number, []).append(question)
    return list(grouped.values())


def _resolutions_view(explanation: Explanation, conflict: Conflict, links: Links) -> View:
    entries = ", ".join(conflict.remembered) or conflict_key(conflict)
    for hunk in conflict.hunks:
        if hunk.resolver or conflict.ended != "open":
            yield Line()
            yield from heading("*", conflict.path, hunk.settled_line, hunk.symbol)
            yield from _causes_view(explanation, hunk.causes, links, in_full=False)
            yield from fact("resolved", _resolved_by(conflict, hunk.resolver, entries))
            if evidence := hunk.evidence or conflict.evidence:
                yield from fact("likely" if hunk.likely else "because", evidence)
            yield DiffLines(compact(hunk_diff(hunk)), 2 * INDENT)
    if not conflict.hunks and conflict.ended != "open":
        yield Line()
        yield from heading("*", conflict.path, None, None)
        yield from fact("conflict", _describe(conflict))
        yield from _causes_view(explanation, conflict.causes, links, in_full=False)
        resolver = MEMORY if conflict.ended == "reused" else conflict.resolver
        yield from fact("resolved", _resolved_by(conflict, resolver, entries))
        if conflict.ended != "skipped":
            yield from fact("result", _describe_result(conflict))


def _follow_ups_view(explanation: Explanation) -> View:
    for path, diff in explanation.follow_ups:
        yield Line()
        yield from heading("*", path, None, None)
        yield from fact("edited", "outside the hunks, along with the resolution")
        yield DiffLines(diff, 2 * INDENT)


def _resolved_by(conflict: Conflict, resolver: str | None, entries: str) -> str:
    if resolver == MEMORY:
        return f"from memory (entry {entries})"
    if resolver == RULE:
        return "by a rule of the manifest"
    if resolver == COMMAND:
        return "by the resolver command"
    if resolver:
        return f"by the {resolver} resolver"
    return "never: the pick was skipped" if conflict.ended == "skipped" else "by hand"


def _describe_result(conflict: Conflict) -> str:
    versions = {conflict.fork: "the pick's version", conflict.upstream: "upstream's version", None: "deleted"}
    return versions.get(conflict.result, "a new version")


def _notes_view(explanation: Explanation, most: int) -> View:
    if explanation.notes:
        yield Line()
        yield Line(("Earlier notes", "bold"))
    for note in explanation.notes[:most]:
        where = f" in {', '.join(note.paths)}" if note.paths else ""
        yield Wrapped(f"{note.onto}, {note.patch}{where}: {' '.join(note.text.split())}", INDENT)


def _diff_view(name: str, text: str, diff: bytes) -> View:
    yield from fact(name, text)
    lines = compact(decode(diff)).removesuffix("\n").split("\n")
    yield DiffLines("\n".join(lines[:_DIFF_LINES]), 2 * INDENT)
    if len(lines) > _DIFF_LINES:
        rest = counted(len(lines) - _DIFF_LINES, "more line")
        yield Line(2 * INDENT, (f"... {rest}; --json has all", "dim"))
