"""Where upstream's side has the fork's lines: whether the lines that it adds besides could defeat them.

Only what is known to be harmless passes, since anything that runs first may exit or change a value.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from stack.compare.lines import has_words, words_in
from stack.conflicts.align import kept_lines
from stack.conflicts.context import HunkContext
from stack.languages.names import names_in, statements_in, written_in
from stack.languages.source import NAME, Source
from stack.text import decode

_SETTING = re.compile(rb"""\s*["']?([\w.-]+)["']?\s*[:=](?!.*\\\s*$)""")
_METHOD_CALL = re.compile(rb"^\s*([\w.]+)\.(%s)\(" % NAME, re.MULTILINE)


def interference(context: HunkContext) -> Iterator[str]:
    hunk = context.hunk
    (source, lines), (own, own_lines) = context.within("upstream"), context.within("fork")
    shared = kept_lines(hunk.fork, hunk.upstream)
    old = set(kept_lines(hunk.base, hunk.fork).values())
    added = [at for at, n in enumerate(own_lines) if at not in old and has_words(own.code(n))]
    if any(at not in shared for at in added):
        yield "its lines stand in another order"
    ours = {lines[shared[at]]: source.place(lines[shared[at]]).scope for at in added if at in shared}
    known = {*shared.values(), *kept_lines(hunk.base, hunk.upstream).values()}
    code = (at for at, n in enumerate(lines) if source.code(n).strip())
    for (is_known, scope), group in groupby(code, lambda at: (at in known, source.place(lines[at]).scope)):
        run = [lines[at] for at in group]
        # Another function or section does not bear on the fork's lines.
        affected = (
            [] if is_known else [n for n, own_scope in ours.items() if own_scope[: len(scope)] == scope]
        )
        judge = _of_code if source.is_code else _of_settings
        if affected and (doubt := judge(source, range(run[0], run[-1] + 1), affected)):
            yield doubt


def _text(source: Source, lines: Sequence[int]) -> bytes:
    return b"\n".join(map(source.code, lines))


def _of_settings(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    words = words_in(_text(source, ours))
    for line in filter(bytes.strip, map(source.code, extra)):
        setting = _SETTING.match(line)
        if not setting or words_in(setting[1]) <= words or any(map(source.name_of, ours)):
            return f"it also adds {decode(line.strip()[:60])}"
    return "it adds to the same string" if any(map(source.is_in_long_text, extra)) else None


def _of_code(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    language, theirs, mine = type(source), _text(source, extra), _text(source, ours)
    is_first = extra.start < ours[-1]
    if any(map(source.is_in_long_text, extra)) and any(map(source.is_in_long_text, ours)):
        return "it adds to the same string"
    if _are_imports(source, extra):
        is_first = False
    elif source.continues(extra.start):
        return _of_items(source, extra, ours)
    read = names_in(language, mine) if is_first else set()
    if shared := written_in(language, theirs) & (read | written_in(language, mine)):
        return f"it also sets {decode(min(shared))}"
    if is_first and not _only_assigns(source, extra):
        return "it adds code before it, which may exit or change what it does"
    called = set(_METHOD_CALL.findall(mine))
    for receiver, method in _METHOD_CALL.findall(theirs):
        is_touched = any(receiver == other for other, _ in called) or receiver in written_in(language, mine)
        if is_touched and (receiver, method) not in called:
            return f"it also calls {decode(receiver)}.{decode(method)}"
    return None


def _are_imports(source: Source, lines: range) -> bool:
    imported = {line for each in source.imports() for line in each.lines}
    return all(n in imported or source.IMPORT.match(code) for n in lines if (code := source.code(n)).strip())


def _only_assigns(source: Source, lines: range) -> bool:
    """And calls nothing, and takes no position that the fork's callers count on."""
    language, text = type(source), _text(source, lines)
    if source.continues(lines.stop) or any(member.is_ordered for member in source.members(lines) or ()):
        return False
    statements = [b" ".join(token.text for token in each) for each in statements_in(language, text)]
    is_plain = not (b"(" in text or words_in(text) & language.exits)
    return is_plain and all(b" = " in each and written_in(language, each) for each in statements)


def _of_items(source: Source, extra: range, ours: Sequence[int]) -> str | None:
    """Harmless are named arguments, and any whole item after the fork's that cannot override one."""
    members, code = source.members(extra), [source.code(n).strip() for n in extra]
    keys = {found[1] for n in ours if (found := _SETTING.match(source.code(n)))}
    if any(
        line.startswith((b"**", b"...")) or ((found := _SETTING.match(line)) and found[1] in keys)
        for line in code
    ):
        return "it adds an item that may override the pick's"
    if extra.start < ours[-1]:
        is_named = members and all(
            m.table is None and m.effect != "calls" and not m.is_ordered for m in members
        )
        return None if is_named else "it adds to the same expression, before the pick's lines"
    above = next(line for n in reversed(range(extra.start)) if (line := source.code(n).strip()))
    return None if above.endswith(b",") else "it adds to the same expression"
