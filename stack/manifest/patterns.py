"""The patterns that people write for paths."""

import fnmatch


def covers(pattern: str, path: str) -> bool:
    """A pattern covers what it matches and all that lies below. `**/` also stands for no folder at all."""
    if not pattern or path == pattern:
        return bool(path)
    for spelling in (pattern, pattern.replace("**/", "")):
        if fnmatch.fnmatchcase(path, spelling) or fnmatch.fnmatchcase(path, f"{spelling}/*"):
            return True
    return False
