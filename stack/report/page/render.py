"""One page that loads nothing. Its style and script are part of it, and only that script may run."""

import base64
import hashlib
import re
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from stack.report.description.blocks import Document, Prose
from stack.text import pr_numbers, printable


def render_page(title: str, data: Mapping[str, Any], description: Document | None) -> str:
    script = _own("page.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _template("page.html").render(
        title=title,
        data=data,
        description=Markup(render_description(description)) if description else "",
        style=Markup(_own("page.css")),
        script=Markup(script),
        digest=digest,
    )


def render_description(document: Document) -> str:
    return _template("description.html").render(document=document)


def _own(name: str) -> str:
    return (files("stack.report.page") / name).read_text("utf-8")


def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(text=_text, kind=lambda part: type(part).__name__, linked=_linked)
    return environment.from_string(_own(name))


def _text(plain: str) -> str:
    return "\n".join(printable(line.removesuffix("\r")) for line in plain.split("\n"))


def _linked(prose: Prose) -> list[tuple[str, str | None]]:
    """The text in pieces, with an address for each PR number."""
    urls = {f"#{number}": prose.links.pull_request(number) for number in pr_numbers(prose.text)}
    return [(piece, urls.get(piece)) for piece in re.split(r"((?<![\w&])#\d+\b)", prose.text)]
