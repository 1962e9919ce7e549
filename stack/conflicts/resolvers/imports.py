"""Python imports merge as sets, corrected by what the rest of the file uses."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from stack.conflicts.resolvers.import_lines import (
    Binding,
    Item,
    parse_items,
    top_level_bindings,
    write_statement,
)
from stack.conflicts.resolvers.modules import is_gone
from stack.conflicts.resolvers.scene import Scene
from stack.conflicts.source import PYTHON, in_docstring, indent, statement_lines, uses
from stack.git.markers import Hunk
from stack.text import split_lines

Key = TypeVar("Key", bound=Hashable)

_UNCLOSED_IMPORT = re.compile(rb"[ \t]*from [\w.]+ import \([^()]*")
_NAMES_AND_CLOSING = re.compile(rb"[^()]*\)[^\n]*\n?")


def resolve(scene: Scene) -> bytes | None:
    if not scene.path.endswith(PYTHON) or in_docstring(scene.before):
        return None
    hunk = scene.hunk
    # A hunk can begin or end among the names of one statement.
    head = _unclosed_import(scene.before)
    closing = _NAMES_AND_CLOSING.match(scene.after) if _unclosed_import(head + hunk.fork) else None
    tail = closing[0] if closing else b""
    texts = [head + side + tail for side in (hunk.upstream, hunk.base, hunk.fork)]
    if not all(text.endswith(b"\n") for text in texts if text):
        return None
    margin = indent(next(iter(statement_lines(split_lines(b"".join(texts)))), b""))
    upstream, base, fork = (parse_items(text, margin) for text in texts)
    if upstream is None or base is None or fork is None or not _imports_disputed(upstream, base, fork):
        return None
    wanted = _wanted(scene, len(head), len(tail), *(_bindings(side) for side in (upstream, base, fork)))
    merged = None if wanted is None else _write(wanted, upstream, base, fork)
    if merged is None or not (merged.startswith(head) and merged[len(head) :].endswith(tail)):
        return None
    return merged[len(head) : len(merged) - len(tail)]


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
    scene: Scene, head: int, tail: int, upstream: set[Binding], base: set[Binding], fork: set[Binding]
) -> set[Binding] | None:
    """What to import. None where a needed name is gone or bound twice, or hangs on an open hunk."""
    around = [*scene.preceding, *scene.following]
    undecided = [segment for segment in around if isinstance(segment, Hunk)]
    before, after = (
        b"".join(s for s in side if isinstance(s, bytes)) for side in (scene.preceding, scene.following)
    )
    rest = before[: len(before) - head] + after[tail:]
    elsewhere = top_level_bindings(rest)

    wanted = (upstream & fork) | (upstream - base) | (fork - base)
    # Each side may have added the same import at a place of its own.
    wanted -= ((upstream ^ fork) - base) & (elsewhere - top_level_bindings(scene.files.base))
    if not undecided:
        wanted -= {binding for binding in upstream - base - fork if _no_longer_used(scene, binding, rest)}
    if any(is_gone(scene, binding) for binding in wanted - (upstream & fork)):
        return None
    # An import that one side dropped comes back if the other side needs it.
    for binding in sorted(((upstream | fork) & base) - wanted):
        if _is_provided(binding, wanted | elsewhere, rest):
            continue
        name = binding.bound
        # The lines of open hunks on the side that kept the import.
        keepers = [(hunk.base, hunk.fork if binding in fork else hunk.upstream) for hunk in undecided]
        if uses(rest, name) or any(uses(kept, name) and not uses(old, name) for old, kept in keepers):
            if is_gone(scene, binding):
                return None
            wanted.add(binding)
        elif any(uses(kept, name) for _, kept in keepers) and not is_gone(scene, binding):
            return None
    return None if _bound_twice(wanted, upstream, fork) else wanted


def _no_longer_used(scene: Scene, binding: Binding, rest: bytes) -> bool:
    """Whether upstream imported it only for lines that the fork replaces."""
    if scene.path.endswith("__init__.py") or uses(rest, binding.bound):
        return False
    return uses(scene.files.upstream.replace(scene.hunk.upstream, b"", 1), binding.bound)


def _is_provided(binding: Binding, imported: set[Binding], rest: bytes) -> bool:
    if not binding.module and not binding.alias:
        # `import os.path` binds `os`, yet does not stand in for `import os.other`.
        return any(other == binding or (other.module and other.bound == binding.bound) for other in imported)
    defined = re.compile(rb"^(?:(?:async )?def |class )%s\b|^%s *=" % ((re.escape(binding.bound),) * 2), re.M)
    return any(other.bound == binding.bound for other in imported) or bool(defined.search(rest))


def _bound_twice(wanted: set[Binding], upstream: set[Binding], fork: set[Binding]) -> bool:
    return any(
        one.bound == other.bound and (one.module or one.alias or other.module or other.alias)
        for one in wanted - fork
        for other in wanted - upstream
    )


def _write(wanted: set[Binding], upstream: list[Item], base: list[Item], fork: list[Item]) -> bytes | None:
    ours, old, theirs = ({item.key: item for item in side} for side in (upstream, base, fork))
    remaining = set(wanted)
    parts = []
    for key in _interleave(list(ours), list(theirs), _statement_order):
        versions = [side[key] for side in (ours, theirs) if key in side]
        if not versions[0].bindings:
            if len(versions) == 2 or key not in old:
                parts.append(versions[0].text)
            continue
        names = _interleave(versions[0].bindings, versions[-1].bindings, _name_order)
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


def _interleave(upstream: Sequence[Key], fork: Sequence[Key], order: Callable[[Key], Any]) -> list[Key]:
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
    if not title.startswith((b"import ", b"from ")):
        return 3, b""
    return (title.startswith(b"from ") + title.startswith(b"from ."), title.lower())


def _name_order(binding: Binding) -> tuple[bool, bool, bytes]:
    """As isort has it: constants, classes, then the rest."""
    name = binding.name
    return not (name.isupper() and len(name) > 1), not name[:1].isupper(), name.lower()
