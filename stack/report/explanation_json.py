"""A pick's conflicts and its brief, for scripts."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from stack.bump.records.run import Run
from stack.bump.replay.explain import Explanation, Question, Splices
from stack.bump.resolver.brief import Brief, BriefSection
from stack.conflicts.records import Conflict, HunkRecord, hunk_diff
from stack.edits import Proposal, Splice
from stack.git.objects import Entry
from stack.report.links import Links


def explanation_document(
    explanation: Explanation, run: Run, worktree: Path, links: Links, review: str | None
) -> dict[str, Any]:
    pick = explanation.pick
    questions = {(question.conflict.path, question.hunk): question for question in explanation.questions}
    commits = {}
    for oid, commit in explanation.causes.items():
        commits[oid] = {"subject": commit.subject, "url": links.change(oid, commit.subject)}
    rivals = None
    if explanation.rivals is not None:
        rivals = [rival.id for rival in explanation.rivals]
    return {
        "state": run.state,
        "from": run.source.stack.base.ref,
        "onto": run.onto.ref,
        "worktree": str(worktree) if explanation.stopped else None,
        "pick": {
            "id": pick.id,
            "commit": pick.commit,
            "new_commit": pick.new_commit,
            "subject": pick.subject,
            "message": explanation.commit.text,
            "outcome": pick.outcome,
            "review": review,
            "note": pick.note,
            "upstream": {"verdict": pick.upstream.verdict, "evidence": pick.upstream.evidence},
        },
        "conflicts": [_conflict(conflict, questions, explanation.splices) for conflict in pick.conflicts],
        "commits": commits,
        "conflicts_with": rivals,
        "notes": [asdict(note) for note in explanation.notes],
    }


def brief_document(brief: Brief) -> dict[str, Any]:
    return {
        "task": brief.task,
        "kilobytes": brief.kilobytes,
        "parts": [section_document(section) for section in brief.sections],
        "left_out": [_left_out(section) for section in brief.left_out],
    }


def section_document(section: BriefSection) -> dict[str, Any]:
    return {
        "kind": section.kind,
        "title": section.title,
        "text": section.text,
        "first_line": section.first_line,
        "is_cut": section.is_cut,
        "command": section.command,
    }


def _left_out(section: BriefSection) -> dict[str, Any]:
    return {"kind": section.kind, "title": section.title, "command": section.command}


def _conflict(
    conflict: Conflict, questions: dict[tuple[str, HunkRecord | None], Question], splices: Splices
) -> dict[str, Any]:
    return {
        "path": conflict.path,
        "kind": conflict.kind,
        "state": conflict.ended,
        "versions": {
            "upstream": _entry(conflict.upstream),
            "base": _entry(conflict.base),
            "fork": _entry(conflict.fork),
            "result": _entry(conflict.result),
        },
        "causes": conflict.causes,
        "resolver": conflict.resolver,
        "unused": conflict.unused,
        "remembered": conflict.remembered,
        "follow_ups": [edit.path for edit in conflict.follow_ups],
        "question": _question(questions.get((conflict.path, None)), splices),
        "hunks": [_hunk(hunk, questions.get((conflict.path, hunk)), splices) for hunk in conflict.hunks],
    }


def _entry(entry: Entry | None) -> dict[str, str] | None:
    return entry._asdict() if entry else None


def _hunk(hunk: HunkRecord, question: Question | None, splices: Splices) -> dict[str, Any]:
    return {
        "line": hunk.settled_line,
        "symbol": hunk.symbol,
        "upstream": _text(hunk.upstream),
        "base": _text(hunk.base),
        "fork": _text(hunk.fork),
        "resolver": hunk.resolver,
        "resolution": None if hunk.resolution is None else _text(hunk.resolution),
        "diff": hunk_diff(hunk) or None,
        "causes": hunk.causes,
        "likely": hunk.likely,
        "evidence": hunk.evidence or None,
        "question": _question(question, splices),
    }


def _question(question: Question | None, splices: Splices) -> dict[str, Any] | None:
    if question is None:
        return None
    return {
        "number": question.number,
        "answered": question.answered,
        "line": question.line,
        "moved_to": question.move and {"path": question.move.path, "line": question.move.line},
        "added_by": question.added_by and question.added_by.id,
        "later_picks": [pick.id for pick in question.later_picks],
        "suggestions": [_suggestion(question, suggestion, splices) for suggestion in question.suggestions],
        "sides": [f"{question.number}:{side}" for side in question.sides],
    }


def _suggestion(question: Question, suggestion: Proposal, splices: Splices) -> dict[str, Any]:
    resolution = None
    if question.hunk and suggestion.resolution is not None:
        resolution = _text(suggestion.resolution)
    edits = []
    for edit in suggestion.files:
        edits += [splice_document(splice) for splice in splices.get(edit, ())]
    return {
        "name": suggestion.by,
        "apply": f"{question.number}:{suggestion.by}",
        "reason": suggestion.evidence,
        "likely": suggestion.confidence == "likely",
        "resolution": resolution,
        "edits": edits,
    }


def splice_document(splice: Splice) -> dict[str, Any]:
    return {"path": splice.path, "line": splice.line, "old": _text(splice.old), "new": _text(splice.new)}


def _text(content: bytes) -> str:
    """A script gets the same bytes back by encoding with surrogateescape."""
    return content.decode("utf-8", "surrogateescape")
