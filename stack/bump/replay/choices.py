"""Answering the questions of a stop with suggestions or sides, one or many at once."""

import re
from collections.abc import Sequence

from stack.bump.project import Project
from stack.bump.records.run import Stop
from stack.bump.replay.explain import Explanation, Question
from stack.conflicts.stop.files import StopFiles
from stack.edits import Proposal
from stack.errors import BadInput
from stack.manifest.patterns import covers
from stack.text import counted, some

Choice = tuple[Question, Proposal | str]  # a suggestion, or the name of a side
_NUMBERS = re.compile(r"(\d{1,9})(?:\s*-\s*(\d{1,9}))?")
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
_WHICH = "give a number, a range such as 4-13, a path or glob, a cause's commit, or all"


def read_choices(project: Project, explanation: Explanation, typed: Sequence[str]) -> list[Choice]:
    """Each is WHICH[:CHOICE]. Of many questions, one that is answered or lacks that choice is passed over."""
    chosen: dict[int, Choice] = {}
    by_number: dict[int, bool] = {}
    for text in typed:
        which, name = _split(text, explanation)
        questions = _selected(explanation, which)
        is_one = which.isdigit()
        if not is_one:
            questions = [question for question in questions if not question.answered] or questions
        found = [(question, answer) for question in questions if (answer := _answer(question, name))]
        if not found:
            raise _no_such_choice(questions, which, name)
        for question, answer in found:
            if is_one and by_number.get(id(question)) and chosen[id(question)][1] != answer:
                raise BadInput(f"conflict {which} is given twice", "give --apply once for each conflict")
            # A number wins over a wider choice, and of two wider ones the first.
            if is_one or id(question) not in chosen:
                chosen[id(question)], by_number[id(question)] = (question, answer), is_one
        if lacking := sorted({question.number for question in questions if id(question) not in chosen}):
            what = f'no "{name}"' if name else "no suggestion"
            project.notify(
                f"{counted(len(lacking), 'conflict')} passed over, with {what}: {some(map(str, lacking), 10)}"
            )
    return list(chosen.values())


def _split(text: str, explanation: Explanation) -> tuple[str, str]:
    if ":" not in text or any(question.conflict.path == text for question in explanation.questions):
        return text.strip(), ""
    which, _, name = text.rpartition(":")
    return which.strip(), name.strip()


def _selected(explanation: Explanation, which: str) -> list[Question]:
    questions = explanation.questions
    if which == "all":
        return list(questions)
    if numbers := _NUMBERS.fullmatch(which):
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if 1 <= first <= last <= max((question.number for question in questions), default=0):
            return [question for question in questions if first <= question.number <= last]
    pattern = which.removeprefix("./").rstrip("/")
    found = [question for question in questions if pattern and covers(pattern, question.conflict.path)]
    if not found and _COMMIT.fullmatch(which):
        found = [q for q in questions if any(oid.startswith(which) for oid in (q.hunk or q.conflict).causes)]
    if not found:
        hint = "patchstack explain shows their numbers" if numbers else _WHICH
        raise BadInput(f'this stop has no conflict "{which}"', hint)
    return found


def _answer(question: Question, name: str) -> Proposal | str | None:
    if name in question.sides:
        return name
    fitting = (e for e in question.suggestions if name in ("", e.by) or name == e.confidence == "likely")
    return next(fitting, None)


def _no_such_choice(questions: Sequence[Question], which: str, name: str) -> BadInput:
    names = dict.fromkeys(n for q in questions for n in (*(edit.by for edit in q.suggestions), *q.sides))
    offered = " or ".join(f"--apply {which}:{known}" for known in names)
    subject = f"conflict {which} has no" if which.isdigit() else f"no conflict of {which} has a"
    return BadInput(
        f'{subject} suggestion "{name}"' if name else f"{subject} suggestion",
        f"resolve it by hand, or use {offered}" if offered else "resolve it by hand",
    )


def apply_choices(project: Project, stop: Stop, choices: Sequence[Choice]) -> list[str]:
    """All or none. Returns the paths that changed."""
    files = StopFiles(project.repo, stop.tree, project.worktree)
    wholes = {answer for _, answer in choices if isinstance(answer, Proposal) and answer.resolution is None}
    if wholes and len({answer for _, answer in choices}) > 1:
        raise BadInput(f'"{min(edit.by for edit in wholes)}" settles the whole pick', "give it alone")
    for edit in (edit for whole in wholes for edit in whole.files):
        files.replace_file(edit.path, edit.after)
    for question, answer in () if wholes else choices:
        conflict, hunk = question.conflict, question.hunk
        if hunk:
            text = answer.resolution if isinstance(answer, Proposal) else getattr(hunk, answer)
            files.replace_hunk(conflict.path, hunk, text or b"")
        else:
            files.replace_file(conflict.path, conflict.fork if answer == "fork" else conflict.upstream)
        for edit in answer.files if isinstance(answer, Proposal) else ():
            files.apply(edit)
    return files.save()
