"""The audit as one page that needs no network."""

import base64
import hashlib
from importlib.resources import files

from stack.hotspots.audit import Audit
from stack.hotspots.spots import Clash, cost, grouped
from stack.report.links import Links
from stack.text import counted, decode, printable, short

_ROWS_SHOWN = 12
_LINES_SHOWN = 300  # of each side of a hunk
_LINE_WIDTH = 1000
_HEAT_STEPS = (1, 2, 4, 8, 16)  # the fewest hunks of each shade


def hotspots_page(audit: Audit, links: Links, name: str | None) -> str:
    """`name` is the stack's, where it has one."""
    import jinja2

    assets = files("stack.report") / "hotspots_page"
    style = (assets / "page.css").read_text("utf-8")
    script = (assets / "page.js").read_text("utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(text=printable, counted=counted, short=short)
    numbers = {id(spot): number for number, spot in enumerate(audit.spots)}
    template = environment.from_string((assets / "page.html").read_text("utf-8"))
    return template.render(
        audit=audit,
        links=links,
        name=name,
        style=style,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        rows_shown=_ROWS_SHOWN,
        heat=lambda size: sum(size >= step for step in _HEAT_STEPS),
        cost=cost,
        by_bump=lambda spots: grouped(spots, lambda spot: [spot.bump]),
        numbers=lambda spots: " ".join(str(numbers[id(spot)]) for spot in spots),
        sides=_sides,
    )


def _sides(spot: Clash) -> list[tuple[str, list[tuple[str, bool]]]]:
    """Each side's title and lines. A line is marked where the base does not have it."""
    hunk = spot.hunk
    if hunk is None:
        return []
    texts = {"Base": hunk.base, "Upstream": hunk.upstream, "Fork": hunk.fork}
    if hunk.resolution is not None:
        texts["Resolution"] = hunk.resolution
    base = set(_lines(hunk.base))
    sides = []
    for title, text in texts.items():
        lines = _lines(text)
        shown = [(_clipped(line), line not in base) for line in lines[:_LINES_SHOWN]]
        if len(lines) > _LINES_SHOWN:
            shown.append((f"... and {counted(len(lines) - _LINES_SHOWN, 'more line')}", False))
        sides.append((title, shown))
    return sides


def _lines(text: bytes) -> list[str]:
    if not text:
        return []
    return [line.removesuffix("\r") for line in decode(text).removesuffix("\n").split("\n")]


def _clipped(line: str) -> str:
    if len(line) > _LINE_WIDTH:
        line = line[:_LINE_WIDTH] + "..."
    return printable(line)
