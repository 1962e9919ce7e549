"""Python imports merge as sets, corrected by what the rest of the file uses."""

import builtins
import re
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from stack.conflicts.context import HunkContext, Side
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
from stack.languages.source import as_name, indent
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
    head = _unclosed_import(
        b"".join(line + b"\n" for line in source.lines[max(lines.start - _STATEMENT_REACH, 0) : lines.start])
    )
    after = b"\n".join(source.lines[lines.stop : lines.stop + _STATEMENT_REACH])
    closing = _NAMES_AND_CLOSING.match(after) if _unclosed_import(head + hunk.fork) else None
    tail = closing[0] if closing else b""
    texts = [head + side + tail for side in (hunk.upstream, hunk.base, hunk.fork)]
    if not all(text.endswith(b"\n") for text in texts if text):
        return None
    margin = indent(
        next((line for line in split_lines(b"".join(texts)) if line.lstrip()[:1] not in b"#"), b"")
    )
    upstream, base, fork = (parse_items(text, margin) for text in texts)
    if upstream is None or base is None or fork is None or not _imports_disputed(upstream, base, fork):
        return None
    return _Statements(head, tail, upstream, base, fork)


def resolve(context: HunkContext) -> Proposal | None:
    statements = _read(context)
    if statements is None:
        return None
    head, tail, upstream, base, fork = statements
    rest = _rest_of_file(context, len(head), len(tail))
    wanted = _wanted(context, rest, *(_bindings(side) for side in (upstream, base, fork)))
    merged = None if wanted is None else _write(wanted, upstream, base, fork)
    if (
        wanted is None
        or merged is None
        or not (merged.startswith(head) and merged[len(head) :].endswith(tail))
    ):
        return None
    resolution, evidence = merged[len(head) : len(merged) - len(tail)], "the imports of both sides"
    doubt = _restored(wanted, upstream, base, fork) or _order_doubt(context, upstream, base, fork)
    if doubt := doubt or _hidden_builtin(wanted - _bindings(base)):
        return Proposal("imports", "likely", f"{evidence}; {doubt}", resolution)
    return Proposal("imports", "sure", evidence, resolution)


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
    known = {item.key for item in base}
    theirs, ours = (
        [item for item in items if item.bindings and item.key not in known and item not in others]
        for items, others in ((upstream, fork), (fork, upstream))
    )
    if not (theirs and ours):
        return None
    bare = [item for item in theirs if _is_for_its_effect(context, "upstream", item)]
    bare += [item for item in ours if _is_for_its_effect(context, "fork", item)]
    return (
        f"{as_name(bare[0].bindings[0].name)} is imported for its effect, so order may matter"
        if bare
        else None
    )


def _hidden_builtin(added: set[Binding]) -> str | None:
    for binding in sorted(added):
        if hasattr(builtins, as_name(binding.bound)):
            return f"{as_name(binding.bound)} hides a builtin, which the other side may mean"
    return None


def _is_order_remarked_on(context: HunkContext) -> bool:
    """A comment on the hunk's statements may say so in any words. One on the imports around must look it."""
    for source, lines in (context.within("upstream"), context.within("fork")):
        if any(b"#" in _PRAGMA.sub(b"", source.lines[n]) and not source.continues(n) for n in lines):
            return True
        imported = {line for each in source.imports() for line in each.lines}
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
    return {binding for item in items for binding in item.bindings}


def _imports_disputed(upstream: list[Item], base: list[Item], fork: list[Item]) -> bool:
    """Whether sets can say what each side did. Not for two edits to a comment, or a change of order."""
    comments = [{i.key for i in side if i.key[0].startswith(b"#")} for side in (upstream, base, fork)]
    if len({frozenset(side) for side in comments}) == 3 and comments[1] - comments[0] - comments[2]:
        return False
    old_order, new_order = ([item.key for item in side if item.bindings] for side in (base, fork))
    same_order = [key for key in old_order if key in new_order] == [k for k in new_order if k in old_order]
    return same_order and bool(_bindings(upstream + base + fork))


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
        wanted -= {
            binding
            for binding in upstream - base - fork
            if _is_no_longer_used(context, "upstream", binding, rest)
        }
    if any(is_gone(file, binding) for binding in wanted - (upstream & fork)):
        return None
    # An import that one side dropped comes back if the other side needs it.
    for binding in sorted(((upstream | fork) & base) - wanted):
        if _is_provided(binding, wanted | elsewhere, rest):
            continue
        name, dropper = as_name(binding.bound), file.version("upstream" if binding in fork else "fork")
        # The lines of open hunks on the side that kept the import.
        keepers = [(Python(h.base), Python(h.fork if binding in fork else h.upstream)) for h in undecided]
        if rest.uses(name) or any(kept.uses(name) and not old.uses(name) for old, kept in keepers):
            # A side that still has the name gets it in another way, such as lazily or in a try block.
            if is_gone(file, binding) or dropper.uses(name):
                return None
            wanted.add(binding)
        elif any(kept.uses(name) for _, kept in keepers) and not is_gone(file, binding):
            return None
    return None if _bound_twice(wanted, upstream, fork) else wanted


def _is_no_longer_used(context: HunkContext, side: Side, binding: Binding, rest: Python) -> bool:
    """Whether a side imported it only for lines that are now gone."""
    name, file = as_name(binding.bound), context.file
    return not (file.path.endswith("__init__.py") or rest.uses(name)) and file.version(side).uses(name)


def _is_provided(binding: Binding, imported: set[Binding], rest: Python) -> bool:
    if not binding.module and not binding.alias:
        # `import os.path` binds `os`, yet does not stand in for `import os.other`.
        return any(other == binding or (other.module and other.bound == binding.bound) for other in imported)
    at_margin = (rest.code(line) for line in rest.lines_with(binding.bound) if not indent(rest.lines[line]))
    return any(other.bound == binding.bound for other in imported) or binding.bound in written_in(
        Python, b"\n".join(line for line in at_margin if not line.startswith((b"import ", b"from ")))
    )


def _bound_twice(wanted: set[Binding], upstream: set[Binding], fork: set[Binding]) -> bool:
    return any(
        one.bound == other.bound and (one.module or one.alias or other.module or other.alias)
        for one in wanted - fork
        for other in wanted - upstream
    )


def _write(wanted: set[Binding], upstream: list[Item], base: list[Item], fork: list[Item]) -> bytes | None:
    theirs, old, ours = ({item.key: item for item in side} for side in (upstream, base, fork))
    remaining = set(wanted)
    parts = []
    for key in interleave(list(theirs), list(ours), _statement_order):
        versions = [side[key] for side in (theirs, ours) if key in side]
        if not versions[0].bindings:
            if len(versions) == 2 or key not in old:
                parts.append(versions[0].text)
            continue
        names = interleave(versions[0].bindings, versions[-1].bindings, _name_order)
        bindings = [binding for binding in names if binding in remaining]
        remaining -= set(bindings)
        changed = [version for version in versions if version != old.get(key)] or versions
        if len({version.text for version in changed}) == 1 and set(changed[0].bindings) == set(bindings):
            parts.append(changed[0].text)
        elif bindings:
            text = write_statement(bindings, versions)
            if text is None:
                return None
            parts.append(text)
    return b"".join(parts)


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
    if not title.startswith((b"import ", b"from ")):
        return 3, b""
    return (title.startswith(b"from ") + title.startswith(b"from ."), title.lower())


def _name_order(binding: Binding) -> tuple[bool, bool, bytes]:
    """As isort has it: constants, classes, then the rest."""
    name = binding.name
    return not (name.isupper() and len(name) > 1), not name[:1].isupper(), name.lower()


def _is_for_its_effect(context: HunkContext, side: Side, item: Item) -> bool:
    first = item.bindings[0]
    if runs_code(context.file, first):
        return True
    # A name that is taken from a module and not used is there for other files to import.
    if (first.module and b"noqa" not in item.text) or first.origin[0].partition(".")[
        0
    ] in sys.stdlib_module_names:
        return False
    return not any(context.file.version(side).uses(as_name(binding.bound)) for binding in item.bindings)
