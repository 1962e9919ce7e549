"""Whether the order of a Python dictionary's entries can matter."""

import re

from stack.conflicts.context import FileContext
from stack.git.occurrences import occurrences
from stack.languages.known import read_source
from stack.languages.source import word

# Keyed access, a test for a key, an import under its own name, and its definition.
_LOOKUP = (
    rb"\b%(name)s(?:\[|\.get\()|^(?!.*\bfor\b).*\bin [\w.]*\b%(name)s\s*(?::|$)"
    rb"|^\s*from \S+ import (?!.*\b%(name)s as ).*|^\s*(?:self\.)?%(name)s\s*(?::[^=]*)?=(?!=)"
)


def is_only_looked_up(file: FileContext, table: str) -> bool:
    """In all of the merged project. A table that is looped over, or handed on, may be read in order."""
    if not table:
        return False
    repo, tree, name = file.pick.repo, file.pick.merged_tree, table.encode()
    key = is_only_looked_up, tree, name
    if key not in repo.memo:
        lookup = re.compile(_LOOKUP % {b"name": re.escape(name)})
        paths = occurrences(repo, tree, [name], suffixes=file.language.suffixes)[name]
        sources = (read_source(path, repo.file(tree, path) or b"") for path in paths)
        repo.memo[key] = not any(
            word(name).search(lookup.sub(b"", source.code(line)))
            for source in sources
            for line in source.lines_with(name)
        )
    return bool(repo.memo[key])
