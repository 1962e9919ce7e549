"""Upstream's new code that uses what a patch changes: it merges cleanly, and the patch never saw it."""

import re
from collections.abc import Iterator
from itertools import islice

from stack.bump.resolver.brief import BriefSection
from stack.bump.resolver.related import Related, enclosing
from stack.bump.resolver.relatives import ChangedClass, bases_in, relatives
from stack.conflicts.context import PickContext
from stack.edits import texts_of, tree_edits
from stack.git.diffs import deltas
from stack.languages.known import language_of, read_source
from stack.languages.source import NAME, Source, as_name

_MOST_NAMES = 60
_MOST_HOLDERS = 40  # a name that more files have is too common to tell anything
_PLACES_PER_NAME = 3
_LONGEST = 90  # lines


class Reach:
    """The classes and functions whose lines a patch changes, and the members that it takes out of a file."""

    def __init__(self, pick: PickContext) -> None:
        self._repo = repo = pick.repo
        self._old, self._onto = repo.parent_tree(pick.change), pick.onto_tree
        self._homes: dict[bytes, str] = {}
        self._classes: dict[bytes, ChangedClass] = {}
        edits = []
        for edit in tree_edits(repo, self._old, pick.change.tree):
            if edit.before and language_of(edit.path).is_code:
                edits.append(edit)
        self.paths = [edit.path for edit in edits]
        # The conflicted files come first, since only so many names are looked for.
        self._edits = sorted(edits, key=lambda edit: edit.path not in pick.files)

    def _note_file(self, path: str, old: Source, new: Source) -> None:
        kept = set(re.findall(NAME, new.text))
        for start, end, new_start, new_end in deltas(old.text, new.text):
            scope = old.place(min(start, len(old.lines) - 1)).scope
            names = [scope[-1].encode()] if scope else []
            members: set[bytes] = set()
            for line in range(start, end):
                members |= _members_on(old, line)
            names += sorted(members - kept)
            for name in filter(_has_several_words, names):
                self._homes.setdefault(name, path)
            # Where lines were only removed, the line that follows them shows the class.
            for line in range(new_start, max(new_end, min(new_start + 1, len(new.lines)))):
                self._note_class(path, old, new, line)

    def _note_class(self, path: str, old: Source, new: Source, line: int) -> None:
        """Note the member that a changed line belongs to, if its class is not new."""
        for header in new.enclosing(line):
            bases = bases_in(new, header)
            if bases is not None:
                break
        else:
            return
        name = new.name_of(header) or ""
        if name.encode() not in old.text or not new.code(line).strip():
            return
        changed = self._classes.setdefault(name.encode(), ChangedClass(path, bases))
        scope = new.place(line).scope
        if name not in scope[:-1]:
            changed.members.add("its fields")
            return
        member = scope[scope.index(name) + 1]
        changed.members.add(member)
        if member.encode() not in old.text:
            changed.gains_members = True

    def sections(self, related: Related) -> Iterator[BriefSection]:
        for edit in self._edits:
            old, new = texts_of(self._repo, edit)
            self._note_file(edit.path, read_source(edit.path, old), read_source(edit.path, new))
        yield from relatives(self._repo, self._old, self._classes, related)
        wrappers: dict[bytes, str] = {}
        shown = set()
        for name in islice(self._homes, _MOST_NAMES):
            for path, line in islice(self._new_uses(related, name), _PLACES_PER_NAME):
                source = related.source(path)
                around = enclosing(source, range(line, line + 1))
                span = range(max(around.start, line - _LONGEST // 2), min(around.stop, line + _LONGEST // 2))
                if (path, span) in shown:
                    continue
                shown.add((path, span))
                title = f"A new use of {as_name(name)}, which the patch changes"
                yield related.lines("newcomer", title, path, span, line)
                scope = source.place(line).scope
                if len(scope) == 1 and name + b"(" in source.code(line) and scope[0].encode() != name:
                    wrappers.setdefault(scope[0].encode(), path)
        # A new function may only pass on what its own callers give it.
        further = Related(self._repo, self._onto, wrappers.values())
        for name, path in wrappers.items():
            yield from further.callers(name, path, is_whole=True)

    def _new_uses(self, related: Related, name: bytes) -> Iterator[tuple[str, int]]:
        """The first use in each file that had none."""
        holders = related.holders(name, self._homes[name])
        if len(holders) > _MOST_HOLDERS:
            return
        for path in holders:
            if name in (self._repo.file(self._old, path) or b""):
                continue
            line = _first_use(related.source(path), name)
            if line is not None:
                yield path, line


def _has_several_words(name: bytes) -> bool:
    """In snake case or camel case. A single word has too many namesakes."""
    return b"_" in name.strip(b"_") or bool(re.match(rb"[A-Z]\w*[a-z]\w*[A-Z]", name))


def _first_use(source: Source, name: bytes) -> int | None:
    import_lines: set[int] = set()
    for found in source.imports():
        import_lines.update(found.lines)
    for line in source.lines_with(name):
        if line not in import_lines and name in source.code(line):
            return line
    return None


def _members_on(source: Source, line: int) -> set[bytes]:
    """What other files can name: definitions, attributes, and all that stands outside functions."""
    code, parent = source.code(line), source.parent(line)
    if source.IMPORT.match(code):
        return set()
    is_in_function = parent is not None and bases_in(source, parent) is None
    if is_in_function:
        return set(re.findall(rb"\.(%s)\s*[:=](?!=)" % NAME, code))
    if name := source.name_of(line):
        return {name.encode()}
    return set(re.findall(NAME, code)[:1])
