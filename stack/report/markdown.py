"""GitHub's Markdown, in which users' text stays text: it formats nothing and notifies nobody.

`text` and `code` take plain text. The others take Markdown, which those two have made safe.
"""

import html
import re
from collections.abc import Iterable, Sequence

from stack.report.links import Links
from stack.text import printable

# GitHub finds mentions and references after it has undone backslash escapes, so only code hides them.
_REFERENCE = r"#\d+|GH-\d+|:[a-z][\w+-]*:|@[\w/-]+"
_TOKEN = re.compile(
    r"(?P<url>\bhttps?://[\w.~:/?#@!$&+,;=%-]*[\w/])"
    rf"|(?P<qualified>(?<![\w/.-])[a-z0-9][a-z0-9-]*/[a-z0-9.-]+#\d+\b)(?!{_REFERENCE})"
    rf"|(?<!\w)#(?P<number>\d{{1,9}})\b(?!{_REFERENCE})"
    # References that touch share one code span, since two spans in a row would read as one.
    rf"|(?P<reference>(?:(?<![a-z0-9])|(?=#))(?:{_REFERENCE})+)"
    r"|(?P<entity>[<>&])"
    r"|[\\`*\[\]|~$]|!(?=#)|(?<![a-z0-9])_|_(?![a-z0-9])|^[#+=-]|^\d+[.)](?= |$)",
    re.ASCII | re.IGNORECASE,
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def text(plain: str, links: Links | None = None) -> str:
    """One line. `#123` leads to that pull request in `links`, and otherwise nowhere."""

    def escape(match: re.Match[str]) -> str:
        if match["url"]:
            return f"<{match['url']}>"
        if match["qualified"]:
            return match[0]
        if match["number"]:
            url = links and links.pull_request(int(match["number"]))
            return link(match[0], url) if url else code(match[0])
        if match["reference"]:
            return code(match[0])
        if match["entity"]:
            return _ENTITIES[match[0]]
        return f"{match[0][:-1]}\\{match[0][-1]}"

    return _TOKEN.sub(escape, printable(" ".join(plain.split())))


def code(plain: str) -> str:
    shown = printable(plain) or " "
    longest_run = max(map(len, re.findall("`+", shown)), default=0)
    ticks = "`" * (longest_run + 1)
    # Markdown takes one space off each end of a code span, and a backtick there would join the delimiter.
    if shown.strip() and (shown[0] in "` " or shown[-1] in "` "):
        shown = f" {shown} "
    return f"{ticks}{shown}{ticks}"


def diff(lines: Sequence[str]) -> str:
    text = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}diff\n{text}\n{fence}"


def link(label: str, url: str | None) -> str:
    return f"[{label}]({url})" if url else label


def bullets(items: Iterable[str]) -> str:
    """An item may hold more lines, such as a list of its own."""
    return "\n".join("- " + item.replace("\n", "\n  ") for item in items)


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        # A table splits its cells before it reads code spans, so pipes need a backslash there too.
        return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in cells) + " |"

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])


def folded(summary: str, body: str) -> str:
    """A part that opens on a click. `summary` is plain text: Markdown does not work there."""
    title = html.escape(printable(summary), quote=False)
    return f"<details>\n<summary>{title}</summary>\n\n{body}\n\n</details>"
