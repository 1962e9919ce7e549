"""A call is rewritten as the commit that broke it rewrote its own: another name, or other arguments."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stack.checks.findings import Evidence
from stack.edits import Confidence
from stack.git.diffs import Delta, deltas
from stack.git.objects import Oid
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import Source, as_name, word
from stack.repairs.broken import BrokenReference, DraftRepair, Grounds, hunk_of
from stack.text import counted

_DECLARED = re.compile(rb"void$|[\w:<>]+[ *&]+\w+$|(const|struct|mut) |\w+\??: |&?self$")
_REACH = 2000  # bytes of one call
_CALL_LINES = 30  # how far a call may run on below the line that starts it
_MOST_VOTES = 200


class Call(NamedTuple):
    name: bytes
    arguments: tuple[bytes, ...]
    start: int
    spans: tuple[tuple[int, int], ...]  # of the arguments
    end: int  # of its closing bracket


class Form(NamedTuple):
    """What calls with so many arguments became. A number stands for an old argument."""

    size: int
    name: bytes
    arguments: tuple[int | bytes, ...]


def rewritten_call(broken: BrokenReference) -> Iterator[DraftRepair]:
    commit = broken.removing_commit or broken.findings[0].commit
    text = broken.text
    in_file = _calls(broken.language, text, broken.name.encode())
    calls = [call for call in in_file if broken.is_on_its_lines(call.start)]
    if not commit or len(calls) != len(broken.findings) or len({len(call.arguments) for call in calls}) != 1:
        return
    votes: dict[Form, list[Evidence]] = {}
    for form, evidence in _votes(broken, commit):
        if form.size == len(calls[0].arguments):
            votes.setdefault(form, []).append(evidence)
    total = sum(map(len, votes.values()))
    for form, seen in sorted(votes.items(), key=lambda vote: -len(vote[1])):
        confidence: Confidence = "likely" if 2 * len(seen) > total else "guess"
        reason = f"{len(seen)} of {counted(total, 'call')} changed so"
        yield DraftRepair(
            "call",
            f"Rewrote the call of {broken.name} as {_shown(form)}.",
            Grounds(confidence, reason, (seen[0],), broken.removing_commit),
            Recipe(tuple(_replacement(text, call, form) for call in calls)),
        )


def _shown(form: Form) -> str:
    arguments = []
    for argument in form.arguments:
        arguments.append("_" if isinstance(argument, int) else as_name(argument))
    return f"{as_name(form.name)}({', '.join(arguments)})"


def _replacement(text: bytes, call: Call, form: Form) -> Replacement:
    """An old argument keeps the line break before it."""
    parts: list[bytes] = []
    for argument in form.arguments:
        gap = b", "
        if isinstance(argument, int):
            if argument > 0:
                gap = text[call.spans[argument - 1][1] : call.spans[argument][0]]
            argument = call.arguments[argument]
        if parts:
            parts.append(gap)
        parts.append(argument)
    new = form.name + b"(" + b"".join(parts) + b")"
    return Replacement(call.start, call.end + 1, new.decode("utf-8", "surrogateescape"))


def _line(text: bytes, offset: int) -> int:
    return text.count(b"\n", 0, offset)


def _calls(language: type[Source], text: bytes, name: bytes) -> Iterator[Call]:
    for found in word(name).finditer(text):
        call = _call_at(language, text, found.start())
        if call and not any(map(_DECLARED.match, call.arguments)):
            yield call


def _call_at(language: type[Source], text: bytes, start: int) -> Call | None:
    name, *tokens = language.tokens(text[start : start + _REACH])
    if not tokens or tokens[0].text != b"(":
        return None
    depth = 0
    offsets: list[list[int]] = [[]]  # for each argument, where each of its tokens starts and ends
    for token in tokens[1:]:
        offset = start + token.start
        if token.text in (b"(", b"[", b"{"):
            depth += 1
        elif token.text in (b")", b"]", b"}"):
            depth -= 1
        if depth < 0:
            spans = tuple((argument[0], argument[-1]) for argument in offsets if argument)
            return Call(name.text, tuple(text[first:end] for first, end in spans), start, spans, offset)
        if token.text == b"," and not depth:
            offsets.append([])
        else:
            offsets[-1] += [offset, offset + len(token.text)]
    return None


def _votes(broken: BrokenReference, commit: Oid) -> Iterator[tuple[Form, Evidence]]:
    repo, language = broken.repo, broken.language
    for path, old_blob, new_blob in broken.files_changed_by(commit):
        old = repo.read(old_blob)
        calls = list(islice(_calls(language, old, broken.name.encode()), _MOST_VOTES))
        if not calls:
            continue
        new = repo.read(new_blob)
        edits = deltas(old, new)
        old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
        for call in calls:
            first, last = _line(old, call.start), _line(old, call.end)
            edit = next((edit for edit in edits if edit.old_start <= last and first < edit.old_end), None)
            if edit is None:
                continue
            before = b"\n".join(old_lines[min(first, edit.old_start) : edit.old_end])
            if found := _counterpart(language, call, before, new_lines, _lines_after(edit, first)):
                form, line = found
                hunk = hunk_of(old_lines[first : last + 1], new_lines[line : line + last - first + 1])
                yield form, Evidence(commit, path, line + 1, hunk)


def _lines_after(edit: Delta, line: int) -> range:
    """The lines on which a call may start after an edit that meets it, if it started on `line`."""
    if edit.old_end - edit.old_start == edit.new_end - edit.new_start:
        start = line + edit.new_start - edit.old_start
        return range(start, start + 1)
    return range(edit.new_start - max(edit.old_start - line, 0), edit.new_end)


def _counterpart(
    language: type[Source], call: Call, before: bytes, lines: Sequence[bytes], among: range
) -> tuple[Form, int] | None:
    """The one call on these lines that took its place: under its name or a new one, with its arguments."""
    text = b"\n".join(lines[among.start : among.stop + _CALL_LINES])
    forms = {}
    for token in language.tokens(b"\n".join(lines[among.start : among.stop])):
        if token.kind != "name" or token.text in language.reserved:
            continue
        if token.text != call.name and word(token.text).search(before):
            continue
        new = _call_at(language, text, token.start)
        if new and (form := _form_of(call, new)):
            forms[form] = among.start + _line(text, token.start)
    named = {form: line for form, line in forms.items() if call.name in form.name} or forms
    return named.popitem() if len(named) == 1 else None


def _form_of(old: Call, new: Call) -> Form | None:
    """None unless arguments are only added or only dropped: a changed one says nothing about the fork's."""
    left = dict(enumerate(old.arguments))
    arguments: list[int | bytes] = []
    has_added = False
    for argument in new.arguments:
        same = [index for index, text in left.items() if text.split() == argument.split()]
        if same:
            arguments.append(same[0])
            del left[same[0]]
        else:
            arguments.append(argument)
            has_added = True
    if left and has_added:
        return None
    return Form(len(old.arguments), new.name, tuple(arguments))
