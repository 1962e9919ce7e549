"""Python imports merge as sets, corrected by what the rest of the file uses."""

import builtins
import re
import sys
from collections.abc import Callable, Hashable, Sequence
from itertools import product
from typing import Any, NamedTuple, TypeVar

from stack.conflicts.context import FileContext, HunkContext, Side, import_line_numbers
from stack.conflicts.records import HunkRecord
from stack.conflicts.resolvers.modules import is_gone, runs_code
from stack.edits import Proposal
from stack.languages.names import written_in
from stack.languages.python.import_lines import (
    Binding,
    Item,
    parse_items,
    top_level_bindings,
    write_statement,
)
from stack.languages.python.source import Python
from stack.languages.source import Source, as_name, indent
from stack.text import split_lines

Key = TypeVar("Key", bound=Hashable)

_UNCLOSED_IMPORT = re.compile(rb"[ \t]*from [\w.]+ import \([^()]*")
_NAMES_AND_CLOSING = re.compile(rb"[^()]*\)[^\n]*\n?")
_PRAGMA = re.compile(
    rb"#\s*(?:noqa(?:: ?F\d+(?:, ?F\d+)*)?|(?:type|pyright): ?ignore\S*|pylint: ?\S+)\s*(?=#|$)"
)
_ABOUT_ORDER = re.compile(
    rb"#.*\b(?:(?:re)?order\w*|(?:i|un)?sort\w*|before|after|first|last|above|below|prior|precede\w*|E402|I001)\b",
    re.IGNORECASE,
)
_MOST_HUNKS = 100  # in a file, since each is judged by all the rest
_STATEMENT_REACH = 200  # lines


class _Statements(NamedTuple):
    """The three sides as whole statements: a hunk can begin or end among the names of one."""

    head: bytes
    tail: bytes
    upstream: list[Item]
    base: list[Item]
    fork: list[Item]


def applies(context: HunkContext) -> bool:
    return _read(context) is not None


def _read(context: HunkContext) -> _Statements | None:
    file, hunk = context.file, context.hunk
    if file.language is not Python or len(file.draft.hunks) > _MOST_HUNKS:
        return None
    source, lines = context.within("upstream")
    if source.is_in_long_text(lines.start):
        return None
    head, tail = _rest_of_statements(source, lines, hunk.fork)
    texts = [head + side + tail for side in (hunk.upstream, hunk.base, hunk.fork)]
    if not all(text.endswith(b"\n") for text in texts if text):
        return None
    margin = _margin(b"".join(texts))
    sides = []
    for text in texts:
        items = parse_items(text, margin)
        if items is None:
            return None
        sides.append(items)
    if not _are_sets(*sides):
        return None
    return _Statements(head, tail, *sides)


def _rest_of_statements(source: Source, lines: range, fork: bytes) -> tuple[bytes, bytes]:
    """The start of an import that is open before the hunk, and the end of one that is open after it."""
    above = source.lines[max(lines.start - _STATEMENT_REACH, 0) : lines.start]
    head = _unclosed_import(b"".join(line + b"\n" for line in above))
    if _unclosed_import(head + fork):
        below = source.lines[lines.stop : lines.stop + _STATEMENT_REACH]
        if closing := _NAMES_AND_CLOSING.match(b"\n".join(below)):
            return head, closing[0]
    return head, b""


def _margin(text: bytes) -> bytes:
    for line in split_lines(text):
        code = line.lstrip()
        if code and not code.startswith(b"#"):
            return indent(line)
    return b""


def resolve(context: HunkContext) -> Proposal | None:
    statements = _read(context)
    if statements is None:
        return None
    head, tail, upstream, base, fork = statements
    rest = _rest_of_file(context, len(head), len(tail))
    wanted = _wanted(context, rest, _bindings(upstream), _bindings(base), _bindings(fork))
    if wanted is None:
        return None
    merged = _write(wanted, upstream, base, fork)
    if merged is None:
        return None
    resolution = without_ends(merged, head, tail)
    if resolution is None:
        return None
    evidence = "the imports of both sides"
    doubt = (
        _restored(wanted, upstream, base, fork)
        or _order_doubt(context, upstream, base, fork)
        or _hidden_builtin(wanted - _bindings(base))
    )
    if doubt:
        return Proposal("imports", "likely", f"{evidence}; {doubt}", resolution)
    return Proposal("imports", "sure", evidence, resolution)


def without_ends(text: bytes, head: bytes, tail: bytes) -> bytes | None:
    """What lies between `head` and `tail`. None unless the text starts and ends with them."""
    if text.startswith(head) and text[len(head) :].endswith(tail):
        return text[len(head) : len(text) - len(tail)]
    return None


def _rest_of_file(context: HunkContext, head: int, tail: int) -> Python:
    """Without this hunk's statements, and without the other open hunks."""
    draft = context.file.draft
    text, spans = draft.filled([hunk.resolution or b"" for hunk in draft.hunks])
    start = sum(map(len, split_lines(text)[: spans[context.index].start]))
    return Python(text[: start - head] + text[start + tail :])


def _restored(wanted: set[Binding], upstream: list[Item], base: list[Item], fork: list[Item]) -> str | None:
    """A side may have dropped an import because the name is no longer to be used."""
    dropped = _bindings(base) - (_bindings(upstream) & _bindings(fork))
    if restored := wanted & dropped:
        return f"one side drops {as_name(min(restored).bound)}, which the other still uses"
    return None


def _order_doubt(
    context: HunkContext, upstream: list[Item], base: list[Item], fork: list[Item]
) -> str | None:
    """Each side's statements keep their order, so only that between two new ones is chosen here."""
    if _is_order_remarked_on(context):
        return "a comment may say that their order matters"
    new_statements: dict[Side, list[Item]] = {
        "upstream": _own_statements(upstream, base, fork),
        "fork": _own_statements(fork, base, upstream),
    }
    if not all(new_statements.values()):
        return None
    for side, items in new_statements.items():
        for item in items:
            if _is_for_its_effect(context, side, item):
                return f"{as_name(item.bindings[0].name)} is imported for its effect, so order may matter"
    return None


def _own_statements(side: list[Item], base: list[Item], other: list[Item]) -> list[Item]:
    known = {item.key for item in base}
    return [item for item in side if item.bindings and item.key not in known and item not in other]


def _hidden_builtin(added: set[Binding]) -> str | None:
    for binding in sorted(added):
        if hasattr(builtins, as_name(binding.bound)):
            return f"{as_name(binding.bound)} hides a builtin, which the other side may mean"
    return None


def _is_order_remarked_on(context: HunkContext) -> bool:
    """Any comment on the hunk's statements counts; one on the imports around, only if it speaks of order."""
    for source, lines in (context.within("upstream"), context.within("fork")):
        if any(b"#" in _PRAGMA.sub(b"", source.lines[n]) and not source.continues(n) for n in lines):
            return True
        imported = import_line_numbers(source)
        for outwards in (reversed(range(lines.start)), range(lines.start, len(source.lines))):
            for line in outwards:
                if source.code(line).strip() and line not in imported:
                    break
                if _ABOUT_ORDER.search(source.lines[line]):
                    return True
    return False


def _unclosed_import(text: bytes) -> bytes:
    start = text.rfind(b"\n", 0, max(text.rfind(b" import ("), 0)) + 1
    return text[start:] if _UNCLOSED_IMPORT.fullmatch(text, start) else b""


def _bindings(items: Sequence[Item]) -> set[Binding]:
    bindings: set[Binding] = set()
    for item in items:
        bindings.update(item.bindings)
    return bindings


def _are_sets(upstream: list[Item], base: list[Item], fork: list[Item]) -> bool:
    """Whether sets can say what each side did. Not for two edits to a comment, or a change of order."""
    theirs, old, ours = _comments(upstream), _comments(base), _comments(fork)
    if theirs != ours and old - theirs - ours:
        return False
    old_order = [item.key for item in base if item.bindings]
    new_order = [item.key for item in fork if item.bindings]
    if [key for key in old_order if key in new_order] != [key for key in new_order if key in old_order]:
        return False
    return bool(_bindings(upstream + base + fork))


def _comments(items: Sequence[Item]) -> set[tuple[bytes, int]]:
    return {item.key for item in items if item.key[0].startswith(b"#")}


def _wanted(
    context: HunkContext, rest: Python, upstream: set[Binding], base: set[Binding], fork: set[Binding]
) -> set[Binding] | None:
    """What to import. None where a needed name is gone or bound twice, or hangs on an open hunk."""
    file = context.file
    undecided = [file.draft.hunks[index] for index in file.draft.open if index != context.index]
    elsewhere = top_level_bindings(rest.text)

    wanted = (upstream & fork) | (upstream - base) | (fork - base)
    # Each side may have added the same import at a place of its own.
    wanted -= ((upstream ^ fork) - base) & (elsewhere - top_level_bindings(file.versions.base))
    if not undecided:
        wanted -= {binding for binding in upstream - base - fork if _is_no_longer_used(file, binding, rest)}
    if any(is_gone(file, binding) for binding in wanted - (upstream & fork)):
        return None
    for binding in sorted(((upstream | fork) & base) - wanted):
        if _is_provided(binding, wanted | elsewhere, rest):
            continue
        keeper: Side = "fork" if binding in fork else "upstream"
        is_needed = _is_still_needed(file, binding, keeper, rest, undecided)
        if is_needed is None:
            return None
        if is_needed:
            wanted.add(binding)
    if _is_bound_twice(wanted, upstream, fork):
        return None
    return wanted


def _is_still_needed(
    file: FileContext, binding: Binding, keeper: Side, rest: Python, undecided: Sequence[HunkRecord]
) -> bool | None:
    """Whether an import that one side kept, and the other dropped, comes back. None if that is unclear."""
    name = as_name(binding.bound)
    using = [hunk for hunk in undecided if Python(getattr(hunk, keeper)).uses(name)]
    if rest.uses(name) or any(not Python(hunk.base).uses(name) for hunk in using):
        dropper = file.version("upstream" if keeper == "fork" else "fork")
        # A side that still has the name gets it in another way, such as lazily or in a try block.
        if is_gone(file, binding) or dropper.uses(name):
            return None
        return True
    if using and not is_gone(file, binding):
        return None
    return False


def _is_no_longer_used(file: FileContext, binding: Binding, rest: Python) -> bool:
    """Whether upstream imported it only for lines that are now gone."""
    name = as_name(binding.bound)
    if file.path.endswith("__init__.py") or rest.uses(name):
        return False
    return file.version("upstream").uses(name)


def _is_provided(binding: Binding, imported: set[Binding], rest: Python) -> bool:
    if not binding.module and not binding.alias:
        # `import os.path` binds `os`, yet does not stand in for `import os.other`.
        return any(other == binding or (other.module and other.bound == binding.bound) for other in imported)
    if any(other.bound == binding.bound for other in imported):
        return True
    at_margin = []
    for line in rest.lines_with(binding.bound):
        code = rest.code(line)
        if not indent(rest.lines[line]) and not code.startswith((b"import ", b"from ")):
            at_margin.append(code)
    return binding.bound in written_in(Python, b"\n".join(at_margin))


def _is_bound_twice(wanted: set[Binding], upstream: set[Binding], fork: set[Binding]) -> bool:
    for one, other in product(wanted - fork, wanted - upstream):
        # `import os.path` and `import os.other` bind the same `os`.
        if one.bound == other.bound and (one.module or one.alias or other.module or other.alias):
            return True
    return False


def _write(wanted: set[Binding], upstream: list[Item], base: list[Item], fork: list[Item]) -> bytes | None:
    theirs, old, ours = _by_key(upstream), _by_key(base), _by_key(fork)
    remaining = set(wanted)
    parts = []
    for key in interleave(list(theirs), list(ours), _statement_order):
        versions = [side[key] for side in (theirs, ours) if key in side]
        if not versions[0].bindings:
            # A comment or a blank line stays unless one side removed it.
            if len(versions) == 2 or key not in old:
                parts.append(versions[0].text)
            continue
        names = interleave(versions[0].bindings, versions[-1].bindings, _name_order)
        bindings = [binding for binding in names if binding in remaining]
        remaining -= set(bindings)
        text = _statement_text(bindings, versions, old.get(key))
        if text is None:
            return None
        parts.append(text)
    return b"".join(parts)


def _by_key(items: Sequence[Item]) -> dict[tuple[bytes, int], Item]:
    return {item.key: item for item in items}


def _statement_text(bindings: list[Binding], versions: list[Item], old: Item | None) -> bytes | None:
    """A side's own text is kept where it imports just these names."""
    changed = [version for version in versions if version != old] or versions
    if changed[0].text == changed[-1].text and set(changed[0].bindings) == set(bindings):
        return changed[0].text
    if not bindings:
        return b""
    return write_statement(bindings, versions)


def interleave(upstream: Sequence[Key], fork: Sequence[Key], order: Callable[[Key], Any]) -> list[Key]:
    """Upstream's order, with each of the fork's own sorted in between its neighbours."""
    merged = list(upstream)
    at = 0
    for key in fork:
        if key in merged:
            at = max(at, merged.index(key) + 1)
            continue
        while at < len(merged) and merged[at] not in fork and order(merged[at]) < order(key):
            at += 1
        merged.insert(at, key)
        at += 1
    return merged


def _statement_order(key: tuple[bytes, int]) -> tuple[int, bytes]:
    title = key[0]
    if title == b"from __future__":
        return -1, b""
    if title.startswith(b"import "):
        return 0, title.lower()
    if title.startswith(b"from ."):
        return 2, title.lower()
    if title.startswith(b"from "):
        return 1, title.lower()
    return 3, b""


def _name_order(binding: Binding) -> tuple[bool, bool, bytes]:
    """As isort has it: constants, classes, then the rest."""
    name = binding.name
    return not (name.isupper() and len(name) > 1), not name[:1].isupper(), name.lower()


def _is_for_its_effect(context: HunkContext, side: Side, item: Item) -> bool:
    first = item.bindings[0]
    if runs_code(context.file, first):
        return True
    # A name that is taken from a module and not used is there for other files to import.
    if first.module and b"noqa" not in item.text:
        return False
    package = first.origin[0].partition(".")[0]
    if package in sys.stdlib_module_names:
        return False
    return not any(context.file.version(side).uses(as_name(binding.bound)) for binding in item.bindings)
