"""What a careless resolution leaves in the text: markers, and decorators that lost their definition."""

import re

from stack.checks.problems import Problem
from stack.git.markers import marker_lines
from stack.git.objects import is_binary
from stack.languages.known import read_source

_BEFORE_A_GAP = re.compile(rb"\n[ \t]*@([\w.]+)(?:\(.*\))?\r?(?=\n\r?\n)")


def stray_decorators(path: str, content: bytes) -> list[Problem]:
    """Python lets one reach across empty lines, to whatever is defined next."""
    problems = []
    for found in _BEFORE_A_GAP.finditer(content):
        line, name = content.count(b"\n", 0, found.end()), found[1].decode()
        if not read_source(path, content).is_in_long_text(line):
            message = f"@{name} stands apart from the definition that it applies to; was its own removed?"
            problems.append(Problem("warning", "stray-decorator", path, line + 1, name, message))
    return problems


def marker_problems(path: str, content: bytes) -> list[Problem]:
    """One problem for each conflict, or for each stray marker."""
    if is_binary(content) or not any(sign * 7 in content for sign in (b"<", b"|", b">")):
        return []
    problems = []
    inside = False
    for line, text in marker_lines(content):
        sign = text[:1]
        # Longer runs with no label are rules and underlines in prose.
        if len(text) > 7 and not text.lstrip(sign).strip():
            continue
        if sign == b"<" or not inside:
            symbol = sign.decode() * 7
            problems.append(
                Problem("error", "conflict-marker", path, line, symbol, "leftover conflict marker")
            )
        inside = sign != b">"
    return problems
