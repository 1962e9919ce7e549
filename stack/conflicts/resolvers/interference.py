"""Where upstream's side has the fork's lines: whether the lines that it adds besides could defeat them.

Only what is known to be harmless passes, since anything that runs first may exit or change a value.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from stack.compare.lines import has_words, words_in
from stack.conflicts.align import kept_lines
from stack.conflicts.context import HunkContext, import_line_numbers
from stack.languages.names import names_in, statements_in, written_in
from stack.languages.source import NAME, Member, Source
from stack.text import decode

_SETTING = re.compile(rb"""\s*["']?([\w.-]+)["']?\s*[:=](?!.*\\\s*$)""")
_METHOD_CALL = re.compile(rb"^\s*([\w.]+)\.(%s)\(" % NAME, re.MULTILINE)


def interference(context: HunkContext) -> Iterator[str]:
    """The reasons to doubt that upstream's side does what the fork's does."""
    hunk = context.hunk
    source, lines = context.within("upstream")
    shared = kept_lines(hunk.fork, hunk.upstream)
    added = _added_by_fork(context)
    if any(index not in shared for index in added):
        yield "its lines stand in another order"
    ours = [lines[shared[index]] for index in added if index in shared]
    known = {lines[index] for index in (*shared.values(), *kept_lines(hunk.base, hunk.upstream).values())}
    judge = _doubt_about_code if source.is_code else _doubt_about_settings
    for scope, extra in _unknown_runs(source, lines, known):
        # Another function or section does not bear on the fork's lines.
        affected = [line for line in ours if source.place(line).scope[: len(scope)] == scope]
        if affected and (doubt := judge(source, extra, affected)):
            yield doubt


def _added_by_fork(context: HunkContext) -> list[int]:
    """The indexes, in the fork's side, of the lines of code that it adds."""
    source, lines = context.within("fork")
    old = set(kept_lines(context.hunk.base, context.hunk.fork).values())
    return [index for index, line in enumerate(lines) if index not in old and has_words(source.code(line))]


def _unknown_runs(source: Source, lines: range, known: set[int]) -> Iterator[tuple[tuple[str, ...], range]]:
    """Each run of code, within one scope, that has none of the `known` lines."""
    code = [line for line in lines if source.code(line).strip()]
    for (is_known, scope), group in groupby(code, lambda line: (line in known, source.place(line).scope)):
        if not is_known:
            run = list(group)
            yield scope, range(run[0], run[-1] + 1)


def _text(source: Source, lines: Sequence[int]) -> bytes:
    return b"\n".join(map(source.code, lines))


def _doubt_about_settings(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    words = words_in(_text(source, ours))
    for line in filter(bytes.strip, map(source.code, extra)):
        setting = _SETTING.match(line)
        if not setting or words_in(setting[1]) <= words or any(map(source.name_of, ours)):
            return f"it also adds {decode(line.strip()[:60])}"
    if any(map(source.is_in_long_text, extra)):
        return "it adds to the same string"
    return None


def _doubt_about_code(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    language = type(source)
    their_text, our_text = _text(source, extra), _text(source, ours)
    runs_first = extra.start < ours[-1]
    if any(map(source.is_in_long_text, extra)) and any(map(source.is_in_long_text, ours)):
        return "it adds to the same string"
    if _are_imports(source, extra):
        runs_first = False
    elif source.continues(extra.start):
        return _doubt_about_items(source, extra, ours)
    at_risk = written_in(language, our_text)
    if runs_first:
        at_risk |= names_in(language, our_text)
    if shared := written_in(language, their_text) & at_risk:
        return f"it also sets {decode(min(shared))}"
    if runs_first and not _only_assigns(source, extra):
        return "it adds code before it, which may exit or change what it does"
    return _doubt_about_calls(language, their_text, our_text)


def _doubt_about_calls(language: type[Source], their_text: bytes, our_text: bytes) -> str | None:
    """Another method may undo what the fork does to an object."""
    our_calls = set(_METHOD_CALL.findall(our_text))
    touched = {receiver for receiver, _ in our_calls} | written_in(language, our_text)
    for receiver, method in _METHOD_CALL.findall(their_text):
        if receiver in touched and (receiver, method) not in our_calls:
            return f"it also calls {decode(receiver)}.{decode(method)}"
    return None


def _are_imports(source: Source, lines: range) -> bool:
    imports = import_line_numbers(source)
    for line in lines:
        code = source.code(line)
        if code.strip() and line not in imports and not source.IMPORT.match(code):
            return False
    return True


def _only_assigns(source: Source, lines: range) -> bool:
    """Whether the lines only assign, call nothing, and take no position that the fork's callers count on."""
    language, text = type(source), _text(source, lines)
    if source.continues(lines.stop) or any(member.is_ordered for member in source.members(lines) or ()):
        return False
    if b"(" in text or words_in(text) & language.exits:
        return False
    for tokens in statements_in(language, text):
        statement = b" ".join(token.text for token in tokens)
        if b" = " not in statement or not written_in(language, statement):
            return False
    return True


def _doubt_about_items(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    """Harmless are named arguments, and any whole item after the fork's that cannot override one."""
    our_keys = {_key_of(source.code(line)) for line in ours} - {None}
    for line in extra:
        code = source.code(line).strip()
        if code.startswith((b"**", b"...")) or _key_of(code) in our_keys:
            return "it adds an item that may override the pick's"
    if extra.start < ours[-1]:
        members = source.members(extra)
        if members and all(map(_is_named_argument, members)):
            return None
        return "it adds to the same expression, before the pick's lines"
    above = next(line for line in reversed(range(extra.start)) if source.code(line).strip())
    if source.code(above).rstrip().endswith(b","):
        return None
    return "it adds to the same expression"


def _key_of(code: bytes) -> bytes | None:
    setting = _SETTING.match(code)
    return setting[1] if setting else None


def _is_named_argument(member: Member) -> bool:
    return member.table is None and member.effect != "calls" and not member.is_ordered
