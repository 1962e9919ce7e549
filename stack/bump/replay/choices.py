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
    # Keyed by id(question), since questions may share a number.
    chosen: dict[int, Choice] = {}
    chosen_by_number: set[int] = set()
    for text in typed:
        which, name = _split(text, explanation)
        questions = _selected(explanation, which)
        is_number = which.isdigit()
        if not is_number:
            questions = [question for question in questions if not question.answered] or questions
        found = _choices_named(questions, name)
        if not found:
            raise _no_such_choice(questions, which, name)
        for question, answer in found:
            key = id(question)
            if is_number:
                # A number wins over a wider choice, and of two wider ones the first.
                if key in chosen_by_number and chosen[key][1] != answer:
                    raise BadInput(f"conflict {which} is given twice", "give --apply once for each conflict")
                chosen[key] = (question, answer)
                chosen_by_number.add(key)
            else:
                chosen.setdefault(key, (question, answer))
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
        found = [question for question in questions if _is_caused_by(question, which)]
    if not found:
        hint = "patchstack explain shows their numbers" if numbers else _WHICH
        raise BadInput(f'this stop has no conflict "{which}"', hint)
    return found


def _is_caused_by(question: Question, abbreviated: str) -> bool:
    causes = (question.hunk or question.conflict).causes
    return any(oid.startswith(abbreviated) for oid in causes)


def _choices_named(questions: Sequence[Question], name: str) -> list[Choice]:
    choices = []
    for question in questions:
        if answer := _answer(question, name):
            choices.append((question, answer))
    return choices


def _answer(question: Question, name: str) -> Proposal | str | None:
    if name in question.sides:
        return name
    for suggestion in question.suggestions:
        if name in ("", suggestion.by) or (name == "likely" and suggestion.confidence == "likely"):
            return suggestion
    return None


def _no_such_choice(questions: Sequence[Question], which: str, name: str) -> BadInput:
    names = []
    for question in questions:
        names += [suggestion.by for suggestion in question.suggestions]
        names += question.sides
    subject = f"conflict {which} has no" if which.isdigit() else f"no conflict of {which} has a"
    message = f"{subject} suggestion"
    if name:
        message += f' "{name}"'
    hint = "resolve it by hand"
    if names:
        hint += ", or use " + " or ".join(f"--apply {which}:{known}" for known in dict.fromkeys(names))
    return BadInput(message, hint)


def apply_choices(project: Project, stop: Stop, choices: Sequence[Choice]) -> list[str]:
    """All or none. Returns the paths that changed."""
    files = StopFiles(project.repo, stop.tree, project.worktree)
    answers = [answer for _, answer in choices]
    whole_pick = [answer for answer in answers if isinstance(answer, Proposal) and answer.resolution is None]
    if whole_pick:
        if len(set(answers)) > 1:
            name = min(proposal.by for proposal in whole_pick)
            raise BadInput(f'"{name}" settles the whole pick', "give it alone")
        for edit in whole_pick[0].files:
            files.replace_file(edit.path, edit.after)
    else:
        for question, answer in choices:
            _apply_choice(files, question, answer)
    return files.save()


def _apply_choice(files: StopFiles, question: Question, answer: Proposal | str) -> None:
    conflict, hunk = question.conflict, question.hunk
    if hunk:
        text = answer.resolution if isinstance(answer, Proposal) else getattr(hunk, answer)
        files.replace_hunk(conflict.path, hunk, text or b"")
    elif answer == "fork":
        files.replace_file(conflict.path, conflict.fork)
    else:
        files.replace_file(conflict.path, conflict.upstream)
    if isinstance(answer, Proposal):
        for edit in answer.files:
            files.apply(edit)
