"""A name or a file is reached where it now is."""

import posixpath
import re
from collections.abc import Iterator

from stack.compare.upstream import in_commit
from stack.languages.known import language_of, read_source
from stack.languages.parsed.import_lines import parse_statements, with_names
from stack.languages.parsed.source import Parsed
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import as_name
from stack.repairs.breakage import Breakage, DraftFix, Grounds
from stack.rules import Rule

_QUOTED = re.compile(rb"""['"]([^'"]+)['"]""")


def qualified(site: Breakage) -> Iterator[DraftFix]:
    place, name = site.findings[0].moved_to, re.escape(site.name.encode())
    if not place or site.rule is not Rule.UNDEFINED_NAME or "." in place:
        return
    spans = _on_its_lines(site, rb"(?<![\w.:>])(?:\w+::)*%s\b" % name)
    if len(spans) == len(site.findings):
        steps = tuple(Replacement(*span, f"{place}::{site.name}") for span in spans)
        grounds = _grounds(site, f"its one new definition is in {place}")
        yield DraftFix("moved", f"Wrote {site.name} as {place}::{site.name}.", grounds, Recipe(steps))


def moved_file(site: Breakage) -> Iterator[DraftFix]:
    first = site.findings[0]
    commit = first.removed_by.commit if first.removed_by else first.commit
    spans = _on_its_lines(site, rb"""(?<=['"<])%s(?=['">])""" % re.escape(site.name.encode()))
    if not (commit and spans and site.rule is Rule.MISSING_IMPORT):
        return
    renames = in_commit(site.repo, commit).renames.items()
    found = {new: path for old, path in renames for new in _respelt(site.name, site.path, old, path)}
    for new, path in found.items():
        grounds = _grounds(site, f"git shows that it was renamed to {path}")
        yield DraftFix(
            "moved",
            f"Changed {site.name} to {new}.",
            grounds if len(found) == 1 else grounds.at_most("guess", "its files went to several places"),
            Recipe(tuple(Replacement(*span, new) for span in spans)),
        )


def _respelt(module: str, user: str, old: str, new: str) -> Iterator[str]:
    """How `user` would name the file `new`, if `module` is how it named `old`."""
    folder = posixpath.dirname(user)
    for before, after in ((old, new), *zip(*map(_shortened, (old, new)), strict=True)):
        if before == after or not before:
            continue
        if posixpath.normpath(posixpath.join(folder, module)) == before and module.startswith("."):
            yield _relative(after, folder)
        elif f"/{before}".endswith(f"/{module}"):
            yield after.removeprefix(before.removesuffix(module))
        elif module.endswith(f"/{before}"):
            yield module.removesuffix(before) + after


def _shortened(path: str) -> tuple[str, str]:
    return posixpath.splitext(path)[0], posixpath.dirname(path)


def _relative(path: str, folder: str) -> str:
    relative = posixpath.relpath(path, folder or ".")
    return relative if relative.startswith(".") else f"./{relative}"


def moved_export(site: Breakage) -> Iterator[DraftFix]:
    """The name leaves its import's list for a statement of its own."""
    place, language = site.findings[0].moved_to, language_of(site.path)
    if not (place and issubclass(language, Parsed) and place.endswith(language.suffixes)):
        return
    imports = read_source(site.path, site.text).imports()
    text = next((each.origin[0].encode() for each in imports if site.findings[0].line - 1 in each.lines), b"")
    for statement in parse_statements(language, text) or ():
        moving = [name for name in statement.names if site.name.encode() in name.split()[:2]]
        staying, module = (
            [name for name in statement.names if name not in moving],
            _QUOTED.search(statement.tail),
        )
        if moving and module and b"," not in statement.head and text in site.text:
            old, stem = as_name(module[1]), posixpath.splitext(place)[0]
            root = f"/{stem}".find(f"/{old.partition('/')[0]}/")
            new = stem[root:] if root >= 0 else _relative(stem, posixpath.dirname(site.path))
            moved = with_names([statement], moving).replace(module[1], new.encode())
            result = (with_names([statement], staying) if staying else b"") + moved
            start = site.text.index(text)
            recipe = Recipe((Replacement(start, start + len(text), as_name(result)),))
            grounds = _grounds(site, f"its one new definition is in {place}")
            yield DraftFix("moved", f"Imported {site.name} from {new}.", grounds, recipe)


def _grounds(site: Breakage, reason: str) -> Grounds:
    removal = site.findings[0].removed_by
    return Grounds("likely", reason, (), removal.commit if removal else None)


def _on_its_lines(site: Breakage, pattern: bytes) -> list[tuple[int, int]]:
    text, lines = site.text, {each.line for each in site.findings}
    return [m.span() for m in re.finditer(pattern, text) if text.count(b"\n", 0, m.start()) + 1 in lines]
