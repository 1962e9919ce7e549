"""Module names that mean the same in any file, and the commit that took a name from a file."""

import posixpath
from collections.abc import Callable, Iterator

from stack.compare.upstream import in_commit
from stack.git.file_log import Touch
from stack.languages.python.facts import MODULE, Chain, Outline
from stack.languages.python.layout import Module, files_for, join, stem_of
from stack.languages.source import word
from stack.repairs.breakage import Breakage

_MOST_RENAMES = 3


def module_name(site: Breakage, path: str) -> str:
    return site.tree_check.snapshot.layout.dotted(stem_of(path))


def absolute(site: Breakage, path: str, spelling: str) -> str:
    """What an import in the file at `path` names. Neither need exist any more."""
    layout = site.tree_check.snapshot.layout
    if level := len(spelling) - len(spelling.lstrip(".")):
        for _ in range(level):
            path = posixpath.dirname(path)
        return layout.dotted(join(path, spelling[level:].replace(".", "/")))
    top, dot, rest = spelling.partition(".")
    found = layout.top(top, path)
    return layout.dotted(found.stems[0]) + dot + rest if found else spelling


def anywhere(site: Breakage, path: str, chain: Chain) -> Chain:
    """A chain that starts from an import or a global name of one file, as any file would have it."""
    if chain[0].startswith(MODULE):
        return MODULE + absolute(site, path, chain[0][1:]), *chain[1:]
    return (MODULE + module_name(site, path), *chain) if chain[0].isidentifier() else chain


def paths_of(site: Breakage, module: str) -> list[str]:
    """The files that are this module, or were."""
    snapshot = site.tree_check.snapshot
    roots = dict.fromkeys([*snapshot.layout.roots_above(site.path), *snapshot.layout.roots])
    paths = (path for root in roots for path in files_for(join(root, module.replace(".", "/")))[:2])
    return [path for path in paths if path in snapshot.sources or site.touches(path)]


def module_at_tip(site: Breakage, module: str) -> Module | None:
    found = site.tree_check.tree.imported(site.path, module)
    if isinstance(found, Module):
        return found
    paths = [path for path in paths_of(site, module) if path in site.tree_check.snapshot.sources]
    return site.tree_check.tree.module_of(paths[0]) if paths else None


def changes_of(site: Breakage, path: str) -> Iterator[Touch]:
    """Newest first, followed back through renames."""
    touches = list(site.touches(path))
    for _ in range(_MOST_RENAMES):
        yield from touches
        if not touches or touches[-1].status != "A" or not site.repo.commit(touches[-1].commit).parents:
            return
        birth = touches[-1].commit
        path = in_commit(site.repo, birth).former_paths.get(path, "")
        touches = list(site.touches(path))
        commits = [each.commit for each in touches]
        touches = touches[commits.index(birth) :] if birth in commits else []


def removal(site: Breakage, path: str, name: str, has: Callable[[Outline], bool]) -> Touch | None:
    """The newest change of a file before which `has` held. It does not hold now."""
    library, pattern = site.tree_check.snapshot.library, word(name.encode())
    later = _telling_lines(site.tree_check.snapshot.read(path), name)
    for touch in changes_of(site, path):
        text = library.texts.read(touch.old_blob) if touch.status in "MD" else b""
        # Parsing is slow, and a version in which the name stands as in the next cannot be the one.
        if pattern.search(text) and (lines := _telling_lines(text, name)) != later:
            if has(library.outline(touch.old_blob)):
                return touch
            later = lines
    return None


def _telling_lines(text: bytes, name: str) -> list[bytes]:
    """Those that have the name, each with the header of the last class above it."""
    starts = (text.rfind(b"\n", 0, hit.start()) + 1 for hit in word(name.encode()).finditer(text))
    places = (at for start in starts for at in (text.rfind(b"\nclass ", 0, start) + 1, start))
    return [text[at : text.find(b"\n", at)] for at in places]
