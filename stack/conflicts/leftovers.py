"""Imports and helpers that a resolution leaves with no use."""

from dataclasses import replace

from stack.conflicts.draft import read_versions
from stack.conflicts.records import Conflict
from stack.edits import Splice, rewritten, spliced
from stack.git.markers import Hunk
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.names import names_in
from stack.languages.python.import_lines import without_names
from stack.languages.python.source import Python
from stack.languages.source import Source, as_name
from stack.text import split_lines


def with_unused(repo: Repo, conflict: Conflict) -> Conflict:
    """A resolved conflict, with what it leaves unused."""
    discarded: list[bytes] = []
    for hunk in conflict.hunks:
        offered = set(split_lines(hunk.upstream + hunk.fork))
        discarded += offered.difference(split_lines(hunk.resolution or b""))
    if not (discarded and conflict.result and conflict.result.is_file):
        return conflict
    versions = read_versions(repo, conflict)
    names = _unused_names(conflict.path, b"".join(discarded), versions, repo.read(conflict.result.oid))
    return replace(conflict, unused=tuple(names))


def without_unused_imports(repo: Repo, conflict: Conflict) -> Conflict:
    """A likely resolution is reviewed anyway, so it also takes out the imports that it leaves unused."""
    conflict = with_unused(repo, conflict)
    if not (conflict.unused and conflict.is_likely and conflict.result):
        return conflict
    text = repo.read(conflict.result.oid)
    shorter = _without_imports(conflict.path, text, set(conflict.unused))
    if shorter == text:
        return conflict
    edit = rewritten(repo, conflict.path, conflict.result, shorter)
    return with_unused(repo, replace(conflict, result=edit.after, follow_ups=(*conflict.follow_ups, edit)))


def _unused_names(path: str, discarded: bytes, versions: Hunk, result: bytes) -> list[str]:
    """What the file still imports or defines, that discarded lines used and nothing there uses now."""
    source = read_source(path, result)
    if not source.is_code or path.endswith("__init__.py"):
        return []
    imported = {found.name for found in source.imports()}
    unused = []
    for word in sorted(names_in(type(source), discarded)):
        name = as_name(word)
        is_helper = _is_only_defined(source, word)
        # Another file may use what upstream defines, or what is public.
        is_own = name.startswith("_") or word not in versions.upstream
        is_unused = (is_helper and is_own) or (name in imported and not source.uses(name))
        if is_unused and (is_helper or _either_side_uses(path, versions, name)):
            unused.append(name)
    return unused


def _is_only_defined(source: Source, name: bytes) -> bool:
    lines = [line for line in source.lines_with(name) if source.code(line).strip()]
    return len(lines) == 1 and source.name_of(lines[0]) == as_name(name)


def _either_side_uses(path: str, versions: Hunk, name: str) -> bool:
    return read_source(path, versions.upstream).uses(name) or read_source(path, versions.fork).uses(name)


def _without_imports(path: str, text: bytes, names: set[str]) -> bytes:
    """Only plain imports are taken out: one under a condition may be all that its block holds."""
    source = read_source(path, text)
    if not isinstance(source, Python):
        return text
    lines = split_lines(text)
    spans = {found.lines for found in source.imports() if found.name in names and found.is_plain}
    splices = []
    for span in spans:
        statement = b"".join(lines[span.start : span.stop])
        if (shorter := without_names(statement, names)) is not None:
            splices.append(Splice(path, span.start + 1, statement, shorter))
    return spliced(text, splices)
