"""Upstream's new code that uses what a patch changes: it merges cleanly, and the patch never saw it."""

import re
from collections.abc import Iterator

from stack.bump.resolver.brief import BriefSection
from stack.bump.resolver.related import Related, enclosing
from stack.bump.resolver.relatives import ChangedClass, bases_in, relatives
from stack.conflicts.context import PickContext
from stack.edits import texts_of, tree_edits
from stack.git.diffs import deltas
from stack.languages.known import language_of, read_source
from stack.languages.source import NAME, Source, as_name

_MOST_NAMES = 60
_MOST_HOLDERS = 40  # a name that more files have is part of the furniture
_PLACES_PER_NAME = 3
_LONGEST = 90  # lines


class Reach:
    """The classes and functions whose lines a patch changes, and the members that it takes out of a file."""

    def __init__(self, pick: PickContext) -> None:
        self._repo = repo = pick.repo
        self._old, self._onto = repo.parent_tree(pick.change), pick.onto_tree
        self._homes: dict[bytes, str] = {}
        self._classes: dict[bytes, ChangedClass] = {}
        edits = tree_edits(repo, self._old, pick.change.tree)
        edits = tuple(edit for edit in edits if edit.before and language_of(edit.path).is_code)
        self.paths = [edit.path for edit in edits]
        # The conflicted files come first, since only so many names are looked for.
        for edit in sorted(edits, key=lambda edit: edit.path not in pick.files):
            old, new = (read_source(edit.path, text) for text in texts_of(repo, edit))
            kept = set(re.findall(NAME, new.text))
            for start, end, new_start, new_end in deltas(old.text, new.text):
                scope = old.place(min(start, len(old.lines) - 1)).scope
                gone = {name for line in range(start, end) for name in _members_on(old, line)} - kept
                for name in (*(each.encode() for each in scope[-1:]), *sorted(gone)):
                    if b"_" in name.strip(b"_") or re.match(rb"[A-Z]\w*[a-z]\w*[A-Z]", name):
                        self._homes.setdefault(name, edit.path)
                for line in range(new_start, max(new_end, min(new_start + 1, len(new.lines)))):
                    self._note_class(edit.path, old, new, line)
        self._used = list(self._homes)[:_MOST_NAMES]
        kin = (name for own, each in self._classes.items() for name in (own, *each.bases))
        self.needles = [*self._used, *kin]

    def _note_class(self, path: str, old: Source, new: Source, line: int) -> None:
        for header in new.enclosing(line):
            if (bases := bases_in(new, header)) is not None:
                name, scope = new.name_of(header) or "", new.place(line).scope
                if name.encode() in old.text and new.code(line).strip():
                    changed = self._classes.setdefault(name.encode(), ChangedClass(path, bases))
                    member = scope[scope.index(name) + 1 :][:1] if name in scope else ()
                    changed.members.update(member or ["its fields"])
                    changed.gains_members |= any(each.encode() not in old.text for each in member)
                return

    def sections(self, related: Related) -> Iterator[BriefSection]:
        yield from relatives(self._repo, self._old, self._classes, related)
        wrappers: dict[bytes, str] = {}
        shown = set()
        for name in self._used:
            holders = related.holders(name, self._homes[name])
            places = (place for path in holders for place in self._new_uses(related, path, name))
            for (path, line), _ in zip(
                places if len(holders) <= _MOST_HOLDERS else (), range(_PLACES_PER_NAME), strict=False
            ):
                source = related.source(path)
                span = enclosing(source, range(line, line + 1))
                span = range(max(span.start, line - _LONGEST // 2), min(span.stop, line + _LONGEST // 2))
                if (path, span) not in shown:
                    shown.add((path, span))
                    title = f"A new use of {as_name(name)}, which the patch changes"
                    yield related.lines("newcomer", title, path, span, line)
                    scope = source.place(line).scope
                    if len(scope) == 1 and name + b"(" in source.code(line) and scope[0].encode() != name:
                        wrappers.setdefault(scope[0].encode(), path)
        # A new function may only pass on what its own callers give it.
        further = Related(self._repo, self._onto, wrappers.values(), (), wrappers)
        for name, path in wrappers.items():
            yield from further.callers(name, path, is_whole=True)

    def _new_uses(self, related: Related, path: str, name: bytes) -> Iterator[tuple[str, int]]:
        """The first in a file that had none."""
        if name not in (self._repo.file(self._old, path) or b""):
            source = related.source(path)
            imports = {line for found in source.imports() for line in found.lines}
            lines = (n for n in source.lines_with(name) if n not in imports and name in source.code(n))
            yield from ((path, line) for line, _ in zip(lines, range(1), strict=False))


def _members_on(source: Source, line: int) -> set[bytes]:
    """What other files can name: definitions, attributes, and all that stands outside functions."""
    code, above = source.code(line), source.parent(line)
    if source.IMPORT.match(code):
        return set()
    if above is None or bases_in(source, above) is not None:
        return set(re.findall(NAME, code)[:1] if not (name := source.name_of(line)) else [name.encode()])
    return set(re.findall(rb"\.(%s)\s*[:=](?!=)" % NAME, code))
