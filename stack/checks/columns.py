"""Where on its line the name of a finding stands."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from stack.checks.findings import Finding
from stack.languages.known import read_source
from stack.languages.source import as_name


def with_columns(findings: Iterable[Finding], read: Callable[[str], bytes]) -> Iterator[Finding]:
    """Several findings about one name on one line get its occurrences in turn."""
    seen: Counter[tuple[str, int, str, str]] = Counter()
    for finding in findings:
        key = finding.path, finding.line, finding.rule, finding.symbol
        start, end = 0, 0
        if finding.line and finding.symbol and (spans := _spans(finding, read(finding.path))):
            start, end = spans[min(seen[key], len(spans) - 1)]
        seen[key] += 1
        yield replace(finding, column=start, end_column=end)


def _spans(finding: Finding, content: bytes) -> list[tuple[int, int]]:
    source = read_source(finding.path, content)
    line = b"".join(source.lines[finding.line - 1 : finding.line])
    name = finding.symbol.rpartition(".")[2]
    tokens = [token for token in source.tokens(line) if token.kind == "name" and as_name(token.text) == name]
    # The same word may also stand there as a keyword or a variable.
    is_attribute = finding.rule.subject in ("attribute", "module-attribute")
    fitting = [token for token in tokens if line[: token.start].rstrip().endswith(b".") == is_attribute]
    spans = []
    for token in fitting or tokens:
        start = len(as_name(line[: token.start])) + 1
        spans.append((start, start + len(name)))
    return spans
