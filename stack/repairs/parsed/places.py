"""A name or a file is reached where it now is."""

import posixpath
import re
from collections.abc import Iterator

from stack.compare.upstream import in_commit
from stack.languages.known import read_source
from stack.languages.parsed.import_lines import parse_statements, with_names
from stack.languages.parsed.source import Parsed
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import as_name
from stack.repairs.broken import BrokenReference, DraftRepair, Grounds
from stack.rules import Rule

_QUOTED = re.compile(rb"""['"]([^'"]+)['"]""")


def qualified(broken: BrokenReference) -> Iterator[DraftRepair]:
    place, name = broken.findings[0].moved_to, re.escape(broken.name.encode())
    if not place or broken.rule is not Rule.UNDEFINED_NAME or "." in place:
        return
    spans = _on_its_lines(broken, rb"(?<![\w.:>])(?:\w+::)*%s\b" % name)
    if len(spans) == len(broken.findings):
        steps = tuple(Replacement(*span, f"{place}::{broken.name}") for span in spans)
        grounds = _grounds(broken, f"its one new definition is in {place}")
        yield DraftRepair("moved", f"Wrote {broken.name} as {place}::{broken.name}.", grounds, Recipe(steps))


def moved_file(broken: BrokenReference) -> Iterator[DraftRepair]:
    commit = broken.removing_commit or broken.findings[0].commit
    spans = _on_its_lines(broken, rb"""(?<=['"<])%s(?=['">])""" % re.escape(broken.name.encode()))
    if not (commit and spans and broken.rule is Rule.MISSING_IMPORT):
        return
    found = {}
    for old_path, path in in_commit(broken.repo, commit).renames.items():
        for new in _respelt(broken.name, broken.path, old_path, path):
            found[new] = path
    for new, path in found.items():
        grounds = _grounds(broken, f"git shows that it was renamed to {path}")
        if len(found) > 1:
            grounds = grounds.at_most("guess", "its files went to several places")
        recipe = Recipe(tuple(Replacement(*span, new) for span in spans))
        yield DraftRepair("moved", f"Changed {broken.name} to {new}.", grounds, recipe)


def _respelt(module: str, user: str, old: str, new: str) -> Iterator[str]:
    """How `user` would name the file `new`, if `module` is how it named `old`."""
    folder = posixpath.dirname(user)
    for before, after in zip(_spellings(old), _spellings(new), strict=True):
        if before == after or not before:
            continue
        if posixpath.normpath(posixpath.join(folder, module)) == before and module.startswith("."):
            yield _relative(after, folder)
        elif f"/{before}".endswith(f"/{module}"):
            yield after.removeprefix(before.removesuffix(module))
        elif module.endswith(f"/{before}"):
            yield module.removesuffix(before) + after


def _spellings(path: str) -> tuple[str, str, str]:
    """An import may name a file in full, without its suffix, or by its folder."""
    return path, posixpath.splitext(path)[0], posixpath.dirname(path)


def _relative(path: str, folder: str) -> str:
    relative = posixpath.relpath(path, folder or ".")
    return relative if relative.startswith(".") else f"./{relative}"


def moved_export(broken: BrokenReference) -> Iterator[DraftRepair]:
    """The name leaves its import's list for a statement of its own."""
    place, language = broken.findings[0].moved_to, broken.language
    if not (place and issubclass(language, Parsed) and place.endswith(language.suffixes)):
        return
    text = _reported_import(broken)
    start = broken.text.find(text)
    if start < 0:
        return
    for statement in parse_statements(language, text) or ():
        moving = [name for name in statement.names if broken.name.encode() in name.split()[:2]]
        staying = [name for name in statement.names if name not in moving]
        module = _QUOTED.search(statement.tail)
        if not (moving and module) or b"," in statement.head:
            continue
        new = _module_for(place, as_name(module[1]), broken.path)
        result = with_names([statement], moving).replace(module[1], new.encode())
        if staying:
            result = with_names([statement], staying) + result
        recipe = Recipe((Replacement(start, start + len(text), as_name(result)),))
        grounds = _grounds(broken, f"its one new definition is in {place}")
        yield DraftRepair("moved", f"Imported {broken.name} from {new}.", grounds, recipe)


def _reported_import(broken: BrokenReference) -> bytes:
    """The text of the import statement on the first finding's line."""
    for found in read_source(broken.path, broken.text).imports():
        if broken.findings[0].line - 1 in found.lines:
            return found.origin[0].encode()
    return b""


def _module_for(path: str, old_module: str, user: str) -> str:
    """How `user` names a file: from the top folder of the old module if it lies there, or else relatively."""
    stem = posixpath.splitext(path)[0]
    top_folder = old_module.partition("/")[0]
    start = f"/{stem}".find(f"/{top_folder}/")
    if start >= 0:
        return stem[start:]
    return _relative(stem, posixpath.dirname(user))


def _grounds(broken: BrokenReference, reason: str) -> Grounds:
    return Grounds("likely", reason, (), broken.removing_commit)


def _on_its_lines(broken: BrokenReference, pattern: bytes) -> list[tuple[int, int]]:
    matches = re.finditer(pattern, broken.text)
    return [match.span() for match in matches if broken.is_on_its_lines(match.start())]
