"""Showing a pick's conflicts to the person who has to resolve or review them."""

import textwrap
from collections import Counter
from collections.abc import Sequence

from stack.bump.picking.explain import Explanation, Question, explain
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.cli import output
from stack.conflicts.memory import conflict_key
from stack.conflicts.records import MEMORY, Conflict, HunkRecord
from stack.conflicts.resolution_diff import follow_up_diffs, hunk_diff
from stack.conflicts.suggestions import Suggestion
from stack.git.diffs import unified
from stack.git.objects import Oid
from stack.report.links import Links, upstream_links
from stack.text import counted, decode, short

_QUESTIONS_AT_A_STOP = 8
_CAUSES_SHOWN = 3
_NOTES_AT_A_STOP = 3
_MESSAGE_LINES = 12
_DIFF_LINES = 40
_INDENT = "    "
_LABEL_WIDTH = 10

_KINDS = {
    "add-add": "both sides added this file",
    "binary": "both sides changed this binary file",
    "file-directory": "one side has a folder where the other has this file; git has put the file here",
    "file-location": "one side added this file to a folder that the other moved; git has put it here",
    "rename-delete": "one side renamed this file and the other deleted it",
    "rename-rename": "the two sides gave this file different names",
    "submodule": "both sides moved this submodule",
}


def show_stop(project: Project, run: Run) -> None:
    """The short form of `explain`."""
    assert run.stop
    explanation = explain(project, run, run.pick(run.stop.picks[0]))
    links = upstream_links(project.repo, project.manifest)
    output.paragraph(explanation.pick.subject, style="bold")
    _show_remarks(explanation)
    _show_tally(explanation)
    _show_verdict(explanation)
    for question in explanation.questions[:_QUESTIONS_AT_A_STOP]:
        _show_question(explanation, question, links, whole=False)
    if rest := explanation.questions[_QUESTIONS_AT_A_STOP:]:
        output.say()
        output.say(f"{len(rest)} more, in:")
        for path, count in Counter(question.conflict.path for question in rest).items():
            output.say(_INDENT, path, (f" ({count})" if count > 1 else "", "dim"))
    _show_notes(explanation, _NOTES_AT_A_STOP)


def show_explanation(project: Project, explanation: Explanation, with_resolutions: bool) -> None:
    pick, links = explanation.pick, upstream_links(project.repo, project.manifest)
    outcome = "stopped" if explanation.stopped else pick.outcome
    output.say((pick.id, "bold"), f" ({short(pick.commit)}): {outcome}")
    output.paragraph(pick.subject, _INDENT)
    body = explanation.commit.text.strip().partition("\n\n")[2].splitlines()
    for line in body[:_MESSAGE_LINES]:
        output.say(_INDENT, (line, "dim"))
    if len(body) > _MESSAGE_LINES:
        output.say(_INDENT, (f"... the rest: git show -s {short(pick.commit)}", "dim"))
    _show_remarks(explanation)
    output.say()
    _show_tally(explanation)
    _show_verdict(explanation)
    if with_resolutions:
        for conflict in pick.conflicts:
            _show_resolutions(explanation, conflict, links)
        _show_follow_ups(project, pick.conflicts)
    for question in explanation.questions:
        _show_question(explanation, question, links, whole=True)
    _show_notes(explanation, len(explanation.notes))


def _show_remarks(explanation: Explanation) -> None:
    for label, text in (("Reason", explanation.pick.reason), ("Note", explanation.pick.note)):
        if text:
            output.paragraph(f"{label}: {' '.join(text.split())}")


def _show_tally(explanation: Explanation) -> None:
    conflicts = explanation.pick.conflicts
    cleared = Counter(hunk.resolver for conflict in conflicts for hunk in conflict.hunks if hunk.resolver)
    cleared[MEMORY] += sum(conflict.ended == "reused" and not conflict.hunks for conflict in conflicts)
    sentences = [] if conflicts else ["It has met no conflict."]
    if waiting := [question for question in explanation.questions if not question.answered]:
        files = counted(len({question.conflict.path for question in waiting}), "file")
        sentences.append(f"Left for you: {counted(len(waiting), 'conflict')} in {files}.")
    elif explanation.stopped:
        sentences.append("You have been at every conflict.")
    elif by_hand := sum(conflict.ended == "manual" for conflict in conflicts):
        sentences.append(f"A person resolved {counted(by_hand, 'file')}.")
    if cleared.total():
        each = ", ".join(f"{count} {name}" for name, count in cleared.most_common() if count)
        sentences.append(f"Cleared automatically: {cleared.total()} ({each}).")
    output.paragraph(" ".join(sentences))


def _show_verdict(explanation: Explanation) -> None:
    upstream = explanation.pick.upstream
    if upstream.verdict != "no":
        share = "this pick" if upstream.verdict == "yes" else "part of this pick"
        output.paragraph(f"Upstream has {share}: {'; '.join(upstream.evidence)}.", style="warn")


def _show_question(explanation: Explanation, question: Question, links: Links, whole: bool) -> None:
    conflict, hunk = question.conflict, question.hunk
    output.say()
    _heading(f"{question.number}.", conflict.path, question.line, hunk.symbol if hunk else None)
    if question.answered:
        _fact("done", "you have changed this")
        return
    if not hunk or conflict.kind != "content":
        _fact("conflict", _describe(conflict, question.added_by))
    _show_causes(explanation, (hunk or conflict).causes, links, whole)
    if question.move:
        output.say(_INDENT, _label("moved to"), (f"{question.move.path}:{question.move.line}", "name"))
    if question.later_picks:
        _fact("later", f"changed again by {', '.join(pick.id for pick in question.later_picks)}")
    if whole and hunk:
        _show_diff("upstream", "did this:", unified(hunk.base, hunk.upstream))
        _show_diff("the pick", "does this:", unified(hunk.base, hunk.fork))
    for suggestion in question.suggestions:
        _fact("suggested", f"{question.number}:{suggestion.name} ({suggestion.reason})")
        if whole:
            _show_suggestion(hunk, suggestion)
    if not hunk and question.sides:
        choices = " or ".join(f"{question.number}:{side}" for side in question.sides)
        _fact("to take", f"a side as it is: patchstack explain --apply {choices}")


def _describe(conflict: Conflict, added_by: Pick | None = None) -> str:
    if added_by:
        why = "comes later" if added_by.outcome == "pending" else "no longer does"
        why = "is dropped" if added_by.reason else why
        return f"the pick changes a file that is missing: the patch that added it, {added_by.id}, {why}"
    if conflict.kind == "modify-delete":
        who = ("upstream", "the pick") if conflict.upstream is None else ("the pick", "upstream")
        return "{} deleted this file, and {} changed it".format(*who)
    return _KINDS.get(conflict.kind, f"git reports a {conflict.kind} conflict")


def _show_causes(explanation: Explanation, causes: Sequence[Oid], links: Links, whole: bool) -> None:
    shown = causes if whole else causes[:_CAUSES_SHOWN]
    for number, oid in enumerate(shown):
        subject = explanation.causes[oid].subject
        room = output.width() - len(_INDENT) - _LABEL_WIDTH - len(short(oid)) - 1
        output.say(
            _INDENT, _label("" if number else "cause"), (short(oid), "warn"), " ", output.fit(subject, room)
        )
        if url := links.pull_request_of(subject):
            output.say(_INDENT, _label(""), (url, "dim"))
    if len(shown) < len(causes):
        _fact("", f"and {len(causes) - len(shown)} more")


def _show_suggestion(hunk: HunkRecord | None, suggestion: Suggestion) -> None:
    if hunk and suggestion.resolution != hunk.upstream:
        _show_diff("", "it does this to upstream's side:", unified(hunk.upstream, suggestion.resolution))
    else:
        _fact("", "it takes upstream's side here" if hunk else "it deletes this file")
    for port in suggestion.ports:
        _show_diff("", f"and at {port.path}:{port.line}:", unified(port.old, port.new))


def _show_resolutions(explanation: Explanation, conflict: Conflict, links: Links) -> None:
    entries = ", ".join(conflict.remembered) or conflict_key(conflict)
    for hunk in conflict.hunks:
        if hunk.resolver or conflict.ended != "open":
            output.say()
            _heading("*", conflict.path, hunk.settled_line, hunk.symbol)
            _show_causes(explanation, hunk.causes, links, whole=False)
            _fact("resolved", _resolved_by(conflict, hunk.resolver, entries))
            output.diff(_compact(hunk_diff(hunk)), 2 * _INDENT)
    if not conflict.hunks and conflict.ended != "open":
        output.say()
        _heading("*", conflict.path, None, None)
        _fact("conflict", _describe(conflict))
        _show_causes(explanation, conflict.causes, links, whole=False)
        _fact("resolved", _resolved_by(conflict, MEMORY if conflict.ended == "reused" else None, entries))
        if conflict.ended != "skipped":
            _fact("result", _describe_result(conflict))


def _show_follow_ups(project: Project, conflicts: Sequence[Conflict]) -> None:
    # An edit to a file without conflicts is recorded with each file that had one.
    diffs = (edit for conflict in conflicts for edit in follow_up_diffs(project.repo, conflict).items())
    for path, diff in dict.fromkeys(diffs):
        output.say()
        _heading("*", path, None, None)
        _fact("edited", "outside the hunks, along with the resolution")
        output.diff(diff, 2 * _INDENT)


def _resolved_by(conflict: Conflict, resolver: str | None, entries: str) -> str:
    if resolver == MEMORY:
        return f"from memory (entry {entries})"
    if resolver:
        return f"by the {resolver} resolver"
    return "never: the pick was skipped" if conflict.ended == "skipped" else "by hand"


def _describe_result(conflict: Conflict) -> str:
    versions = {conflict.fork: "the pick's version", conflict.upstream: "upstream's version", None: "deleted"}
    return versions.get(conflict.result, "a new version")


def _show_notes(explanation: Explanation, most: int) -> None:
    if explanation.notes:
        output.say()
        output.say(("Earlier notes", "bold"))
    for note in explanation.notes[:most]:
        where = f" in {', '.join(note.paths)}" if note.paths else ""
        output.paragraph(f"{note.onto}, {note.patch}{where}: {' '.join(note.text.split())}", _INDENT)


def _heading(mark: str, path: str, line: int | None, symbol: str | None) -> None:
    place = f"{path}:{line}" if line else path
    fits = len(_INDENT + place) + len(f" in {symbol}") <= output.width()
    output.say((f"{mark:<3} ", "bold"), (place, "bold"), f" in {symbol}" if symbol and fits else "")
    if symbol and not fits:
        _fact("in", symbol)


def _label(text: str) -> output.Part:
    return text.ljust(_LABEL_WIDTH), "dim"


def _fact(label: str, text: str) -> None:
    room = max(output.width() - len(_INDENT) - _LABEL_WIDTH, 20)
    for number, line in enumerate(textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)):
        output.say(_INDENT, _label("" if number else label), line)


def _show_diff(label: str, text: str, diff: bytes) -> None:
    _fact(label, text)
    lines = _compact(decode(diff)).removesuffix("\n").split("\n")
    output.diff("\n".join(lines[:_DIFF_LINES]), 2 * _INDENT)
    if len(lines) > _DIFF_LINES:
        output.say(2 * _INDENT, (f"... {counted(len(lines) - _DIFF_LINES, 'more line')}", "dim"))


def _compact(diff: str) -> str:
    """Without the margin that all lines share, or line numbers, which count from the hunk's start."""
    lines = ["@@" if line.startswith("@@") else line for line in diff.split("\n")[1:]]
    code = [line[1:] for line in lines if line[1:].strip() and not line.startswith(("@@", "\\"))]
    margin = min((len(line) - len(line.lstrip(" ")) for line in code), default=0)
    return "\n".join(
        line if line.startswith(("@@", "\\")) else line[:1] + line[1 + margin :] for line in lines
    )
