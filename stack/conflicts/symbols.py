"""The function or class around a line, told from indentation so that it works on files that do not parse."""

import re
from collections.abc import Sequence

from stack.conflicts.source import C_FAMILY, indent
from stack.text import decode

_DEFINITION = re.compile(
    rb"\s*(?:(?:async|export|default|pub(?:\(\w+\))?|public|private|static|abstract|final)\s+)*"
    rb"(?:def|class|fn|func|function|struct|impl|trait|interface|enum)\s+(?:\([^)]*\)\s*)?(\w+)"
)
_C_FUNCTION = re.compile(rb"\w[\w:<>,*& ]*[ *&]([\w:]+)\([^;]*$")
_PROSE_SUFFIXES = (".md", ".mdx", ".rst", ".txt")
_NO_STATEMENT = (b"#", b"//", b")", b"]", b"{")


def enclosing_symbol(path: str, lines: Sequence[bytes], index: int, hunk_text: bytes) -> str | None:
    """The dotted name around `hunk_text`, which stands at `lines[index]`. One that it defines counts."""
    if path.endswith(_PROSE_SUFFIXES):
        return None
    first = next((line for line in hunk_text.split(b"\n") if line.strip()[:1] not in (b"", b"@", b"#")), b"")
    if not first:
        first = next((line for line in lines[index:] if line.strip()), b"")
    names = []
    depth = len(indent(first)) + 1 + first.lstrip().startswith(b")")
    for line in (first, *reversed(lines[:index])):
        text = line.lstrip()
        if not text or text.startswith(_NO_STATEMENT) or len(indent(line)) >= depth:
            continue
        depth = len(indent(line))
        found = _DEFINITION.match(line) or (path.endswith(C_FAMILY) and _C_FUNCTION.match(line[:300]))
        if found:
            names.append(decode(found[1]))
        if not depth:
            break
    return ".".join(reversed(names)) or None
