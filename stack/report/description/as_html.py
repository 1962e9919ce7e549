"""A document as one page that needs no network and runs no script."""

import re
from importlib.resources import files

from stack.report.description.blocks import Document, Prose
from stack.text import pr_numbers, printable

_DIFF_STYLES = {"+": "added", "-": "removed", "@": "place"}
_MARKER = re.compile(r"-([<|=>])\1{6}( \w+)?\r?$")


def as_html(document: Document) -> str:
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(text=_text, kind=lambda part: type(part).__name__, linked=_linked, rows=_rows)
    template = (files("stack.report.description") / "page.html").read_text("utf-8")
    return environment.from_string(template).render(document=document) + "\n"


def _text(plain: str) -> str:
    return "\n".join(printable(line.removesuffix("\r")) for line in plain.split("\n"))


def _linked(prose: Prose) -> list[tuple[str, str | None]]:
    """The text in pieces, with an address for each PR number."""
    urls = {f"#{number}": prose.links.pull_request(number) for number in pr_numbers(prose.text)}
    return [(piece, urls.get(piece)) for piece in re.split(r"((?<![\w&])#\d+\b)", prose.text)]


def _rows(diff: str) -> list[tuple[str, str]]:
    lines = diff.removesuffix("\n").split("\n")
    return [(line, "marker" if _MARKER.match(line) else _DIFF_STYLES.get(line[:1], "")) for line in lines]
