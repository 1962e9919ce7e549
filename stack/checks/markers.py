"""Conflict markers that were committed, in a file of any language."""

from stack.checks.problems import Problem
from stack.git.markers import marker_lines
from stack.git.objects import is_binary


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
