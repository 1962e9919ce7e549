"""Module names that mean the same in any file, and the commit that took a name from a file."""

import posixpath
from collections.abc import Callable, Iterator

from stack.compare.upstream import in_commit
from stack.git.file_log import Touch
from stack.languages.python.facts import MODULE, Chain, Outline
from stack.languages.python.layout import Module, files_for, join, stem_of
from stack.languages.source import word
from stack.repairs.broken import BrokenReference

_MOST_RENAMES = 3


def module_name(broken: BrokenReference, path: str) -> str:
    return broken.snapshot.layout.dotted(stem_of(path))


def absolute(broken: BrokenReference, path: str, spelling: str) -> str:
    """What an import in the file at `path` names. Neither need exist any more."""
    layout = broken.snapshot.layout
    if level := len(spelling) - len(spelling.lstrip(".")):
        for _ in range(level):
            path = posixpath.dirname(path)
        return layout.dotted(join(path, spelling[level:].replace(".", "/")))
    top, dot, rest = spelling.partition(".")
    found = layout.top(top, path)
    return layout.dotted(found.stems[0]) + dot + rest if found else spelling


def anywhere(broken: BrokenReference, path: str, chain: Chain) -> Chain:
    """A chain that starts from an import or a global name of one file, as any file would have it."""
    if chain[0].startswith(MODULE):
        return MODULE + absolute(broken, path, chain[0][1:]), *chain[1:]
    if chain[0].isidentifier():
        return MODULE + module_name(broken, path), *chain
    return chain


def paths_of(broken: BrokenReference, module: str) -> list[str]:
    """The files that are this module, or were."""
    snapshot = broken.snapshot
    roots = dict.fromkeys([*snapshot.layout.roots_above(broken.path), *snapshot.layout.roots])
    paths: list[str] = []
    for root in roots:
        paths += files_for(join(root, module.replace(".", "/")))[:2]
    return [path for path in paths if path in snapshot.sources or broken.touches(path)]


def module_at_tip(broken: BrokenReference, module: str) -> Module | None:
    found = broken.tree.imported(broken.path, module)
    if isinstance(found, Module):
        return found
    paths = [path for path in paths_of(broken, module) if path in broken.snapshot.sources]
    return broken.tree.module_of(paths[0]) if paths else None


def changes_of(broken: BrokenReference, path: str) -> Iterator[Touch]:
    """Newest first, followed back through renames."""
    touches = list(broken.touches(path))
    for _ in range(_MOST_RENAMES):
        yield from touches
        if not touches or touches[-1].status != "A" or not broken.repo.commit(touches[-1].commit).parents:
            return
        added_in = touches[-1].commit
        path = in_commit(broken.repo, added_in).former_paths.get(path, "")
        touches = list(broken.touches(path))
        commits = [touch.commit for touch in touches]
        if added_in not in commits:
            return
        touches = touches[commits.index(added_in) :]


def renamed_to(broken: BrokenReference, touch: Touch) -> str | None:
    """The new path of a file, where what looks like its deletion is a rename."""
    if touch.status != "D":
        return None
    return in_commit(broken.repo, touch.commit).renames.get(touch.path)


def removal(broken: BrokenReference, path: str, name: str, has: Callable[[Outline], bool]) -> Touch | None:
    """The newest change of a file before which `has` held. It does not hold now."""
    library, pattern = broken.snapshot.library, word(name.encode())
    later = _lines_naming(broken.snapshot.read(path), name)
    for touch in changes_of(broken, path):
        text = library.read(touch.old_blob) if touch.status in "MD" else b""
        # Parsing is slow, and a version in which the name stands as in the next cannot be the one.
        if pattern.search(text) and (lines := _lines_naming(text, name)) != later:
            if has(library.outline(touch.old_blob)):
                return touch
            later = lines
    return None


def _lines_naming(text: bytes, name: str) -> list[bytes]:
    """The lines that have the name, each with the header of the last class above it."""
    lines = []
    for hit in word(name.encode()).finditer(text):
        start = text.rfind(b"\n", 0, hit.start()) + 1
        header = text.rfind(b"\nclass ", 0, start) + 1
        lines.append(text[header : text.find(b"\n", header)])
        lines.append(text[start : text.find(b"\n", start)])
    return lines
