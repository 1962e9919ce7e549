"""Upstream's new code that uses what a patch changes: it merges cleanly, and the patch never saw it."""

import re
from collections.abc import Iterator

from stack.bump.delegating.brief import Exhibit
from stack.bump.delegating.related import Related, enclosing
from stack.conflicts.context import PickContext
from stack.edits import texts_of, tree_edits
from stack.git.diffs import deltas
from stack.git.repo import Repo
from stack.languages.known import language_of, read_source
from stack.languages.source import NAME, as_name

_MOST_NAMES = 60
_MOST_HOLDERS = 40  # a name that more files have is part of the furniture
_PLACES_PER_NAME = 3
_LONGEST = 60  # lines


class Reach:
    """The classes and functions whose lines a patch changes, and the names that it takes out of a file."""

    def __init__(self, repo: Repo, pick: PickContext) -> None:
        self._repo, self._old = repo, repo.parent_tree(pick.change)
        self._homes: dict[bytes, str] = {}
        edits = tree_edits(repo, self._old, pick.change.tree)
        edits = tuple(edit for edit in edits if edit.before and language_of(edit.path).is_code)
        self.paths = [edit.path for edit in edits]
        # The conflicted files come first, since only so many names are looked for.
        for edit in sorted(edits, key=lambda edit: edit.path not in pick.files):
            old, new = texts_of(repo, edit)
            source, kept = read_source(edit.path, old), set(re.findall(NAME, new))
            for start, end, _, _ in deltas(old, new):
                scope = source.place(min(start, len(source.lines) - 1)).scope
                gone = set(re.findall(NAME, b"\n".join(map(source.code, range(start, end))))) - kept
                for name in (*(each.encode() for each in scope), *sorted(gone)):
                    if b"_" in name.strip(b"_") or re.match(rb"[A-Z]\w*[a-z]\w*[A-Z]", name):
                        self._homes.setdefault(name, edit.path)
        self.needles = list(self._homes)[:_MOST_NAMES]

    def newcomers(self, related: Related) -> Iterator[Exhibit]:
        shown = set()
        for name in self.needles:
            holders = related.holders(name, self._homes[name])
            places = (place for path in holders for place in self._new_uses(related, path, name))
            for (path, line), _ in zip(
                places if len(holders) <= _MOST_HOLDERS else (), range(_PLACES_PER_NAME), strict=False
            ):
                span = enclosing(related.source(path), range(line, line + 1))
                span = range(max(span.start, line - _LONGEST // 3), min(span.stop, line + _LONGEST))
                if (path, span) not in shown:
                    shown.add((path, span))
                    title = f"A new use of {as_name(name)}, which the patch changes"
                    yield related.lines("newcomer", title, path, span, line)

    def _new_uses(self, related: Related, path: str, name: bytes) -> Iterator[tuple[str, int]]:
        """The first in a file that had none."""
        if name not in (self._repo.file(self._old, path) or b""):
            source = related.source(path)
            imports = {line for found in source.imports() for line in found.lines}
            lines = (n for n in source.lines_with(name) if n not in imports and name in source.code(n))
            yield from ((path, line) for line, _ in zip(lines, range(1), strict=False))
