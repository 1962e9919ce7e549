"""A call is rewritten as the commit that broke it rewrote its own: another name, or other arguments."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from stack.checks.findings import Evidence
from stack.git.diffs import changes_with_renames, deltas
from stack.git.objects import Oid
from stack.languages.known import language_of
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import Source, as_name, word
from stack.repairs.breakage import Breakage, DraftFix, Grounds, hunk_of
from stack.text import counted

_DECLARED = re.compile(rb"void$|[\w:<>]+[ *&]+\w+$|(const|struct|mut) |\w+\??: |&?self$")
_REACH = 2000  # bytes of one call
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


def rewritten_call(site: Breakage) -> Iterator[DraftFix]:
    first, language = site.findings[0], language_of(site.path)
    commit = first.removed_by.commit if first.removed_by else first.commit
    text, lines = site.text, {each.line - 1 for each in site.findings}
    calls = [call for call in _calls(language, text, site.name.encode()) if _line(text, call.start) in lines]
    if not commit or len(calls) != len(site.findings) or len({len(call.arguments) for call in calls}) != 1:
        return
    votes: dict[Form, list[Evidence]] = {}
    for form, evidence in _votes(site, language, commit):
        if form.size == len(calls[0].arguments):
            votes.setdefault(form, []).append(evidence)
    total = sum(map(len, votes.values()))
    for form, seen in sorted(votes.items(), key=lambda vote: -len(vote[1])):
        reason = f"{len(seen)} of {counted(total, 'call')} changed so"
        grounds = Grounds("likely" if 2 * len(seen) > total else "guess", reason, (seen[0],), commit)
        shown = b", ".join(b"_" if isinstance(each, int) else each for each in form.arguments)
        yield DraftFix(
            "call",
            f"Rewrote the call of {site.name} as {as_name(form.name)}({as_name(shown)}).",
            grounds if first.removed_by else Grounds(grounds.confidence, reason, grounds.evidence),
            Recipe(tuple(_replacement(text, call, form) for call in calls)),
        )


def _replacement(text: bytes, call: Call, form: Form) -> Replacement:
    """An old argument keeps the line break before it."""
    parts = []
    for at, each in enumerate(form.arguments):
        is_old = isinstance(each, int)
        gap = text[call.spans[each - 1][1] : call.spans[each][0]] if isinstance(each, int) and each else b", "
        parts += [gap if at else b"", call.arguments[int(each)] if is_old else bytes(each)]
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
    if [token.text for token in tokens[:1]] != [b"("]:
        return None
    depth, items = 0, list[list[int]]([[]])
    for token in tokens[1:]:
        depth += (token.text in (b"(", b"[", b"{")) - (token.text in (b")", b"]", b"}"))
        if depth < 0:
            spans = tuple((item[0], item[-1]) for item in items if item)
            return Call(name.text, tuple(text[a:b] for a, b in spans), start, spans, start + token.start)
        if token.text == b"," and not depth:
            items.append([])
        else:
            items[-1] += [start + token.start, start + token.start + len(token.text)]
    return None


def _votes(site: Breakage, language: type[Source], commit: Oid) -> Iterator[tuple[Form, Evidence]]:
    repo, name = site.repo, site.name.encode()
    for change in changes_with_renames(repo, repo.commit(commit).parents[0], commit):
        if not (change.old and change.new and change.path.endswith(language.suffixes) and change.old.is_file):
            continue
        old = repo.read(change.old.oid)
        calls = list(_calls(language, old, name))[:_MOST_VOTES]
        new = repo.read(change.new.oid) if calls else b""
        edits, rows = deltas(old, new) if calls else [], (old.split(b"\n"), new.split(b"\n"))
        for call in calls:
            first, last = _line(old, call.start), _line(old, call.end)
            for edit in (edit for edit in edits if edit.old_start <= last and first < edit.old_end):
                start = edit.new_start - max(edit.old_start - first, 0)
                if edit.old_end - edit.old_start == edit.new_end - edit.new_start:
                    start = first + edit.new_start - edit.old_start
                    among = range(start, start + 1)
                else:
                    among = range(start, edit.new_end)
                before = b"\n".join(rows[0][min(first, edit.old_start) : edit.old_end])
                if found := _counterpart(language, call, before, rows[1], among):
                    hunk = hunk_of(rows[0][first : last + 1], rows[1][found[1] : found[1] + last - first + 1])
                    yield found[0], Evidence(commit, change.path, found[1] + 1, hunk)
                break


def _counterpart(
    language: type[Source], call: Call, before: bytes, rows: Sequence[bytes], among: range
) -> tuple[Form, int] | None:
    """The one call on these lines that took its place: under its name or a new one, with its arguments."""
    text, forms = b"\n".join(rows[among.start : among.stop + 30]), {}
    for token in language.tokens(b"\n".join(rows[among.start : among.stop])):
        is_named = token.kind == "name" and (token.text == call.name or not word(token.text).search(before))
        if (
            is_named
            and token.text not in language.reserved
            and (new := _call_at(language, text, token.start))
        ):
            left, taken = dict(enumerate(call.arguments)), list[int | bytes]()
            for argument in new.arguments:
                at = next((at for at, each in left.items() if each.split() == argument.split()), None)
                taken.append(argument if at is None else at)
                left.pop(-1 if at is None else at, None)
            # Arguments are only added or only dropped: a changed one says nothing about the fork's.
            if not left or all(isinstance(each, int) for each in taken):
                forms[Form(len(call.arguments), new.name, tuple(taken))] = among.start + _line(
                    text, token.start
                )
    named = {form: line for form, line in forms.items() if call.name in form.name} or forms
    return named.popitem() if len(named) == 1 else None
