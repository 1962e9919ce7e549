"""The patterns that people write for paths."""

import fnmatch


def covers(pattern: str, path: str) -> bool:
    """A pattern covers what it matches and all that lies below. `**/` also stands for no folder at all."""
    if not pattern or path == pattern:
        return bool(path)
    patterns = (pattern, pattern.replace("**/", ""))
    return any(fnmatch.fnmatchcase(path, each + below) for each in patterns for below in ("", "/*"))
