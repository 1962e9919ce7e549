"""Attributes that an earlier tree defined and nothing defines now, whatever the object is."""

import io
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from stack.checks.findings import Finding
from stack.checks.python.definitions import Home, definitions, flag_homes
from stack.checks.python.resolver import matches_pattern
from stack.checks.python.rules.site import Site
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import ClassId, Container, Coroutine, External, Receiver
from stack.languages.python.layout import Module, is_side_file
from stack.languages.python.words import has_line, line_pattern
from stack.rules import Rule, Severity

_QUOTED = line_pattern(r"^(?!.*(has|get)attr\().*[\"']WORD[\"']|namedtuple\(.*\bWORD\b")


def vanished_attribute(site: Site) -> Iterator[Finding]:
    name, history = site.name, site.history
    if name in history.kept or not is_unresolved(site):
        return
    # Upstream's own use may mean a library's attribute. That leaves only a warning, and only for a name that
    # the stack took away and that is too particular to be a coincidence.
    in_base = history.base_uses(name)
    if in_base and not (name in history.removed and "_" in name.strip("_")):
        return
    if any(hasattr(common, name) for common in (Path, int, str, datetime, timedelta, io.TextIOWrapper)):
        return
    if definitions(site.tree.snapshot, name):
        return
    source, before = _earlier_definitions(site)
    if before and not _may_be_hidden(site, before):
        first = min(before, key=lambda found: (is_side_file(found.path), not found.owner))
        message = f'nothing defines "{name}" any more; {source} had it in {first.owner or first.path}'
        homes = dict.fromkeys(found.path for found in (first, *before))
        severity: Severity = "warning" if in_base else "error"
        yield site.finding(Rule.VANISHED_ATTRIBUTE, name, message, *homes, severity=severity)


def _earlier_definitions(site: Site) -> tuple[str, list[Home]]:
    """Which earlier tree defined the name, in words, and where."""
    name, history = site.name, site.history
    if name in history.removed:
        return "the base", definitions(history.base.snapshot, name)
    if history.previous:
        previous = history.previous.snapshot
        if before := definitions(previous, name) or flag_homes(previous, name):
            return "the previous stack", before
    if before := flag_homes(history.base.snapshot, name):
        return "the base", before
    return "an earlier pick", list(history.draft_definitions(name))


def is_unresolved(site: Site) -> bool:
    """False where the receiver is a library's, or a module, which other rules see to."""
    receiver = site.receiver
    if isinstance(receiver, External):
        if receiver.dotted.startswith(("builtins.", "typing.", "copy.")):
            return receiver.dotted.count(".") > 1
        return receiver.dotted.startswith("argparse.")
    if isinstance(receiver, Receiver):
        return not site.tree.classes.is_protocol(receiver.of)
    return not isinstance(receiver, Module | Container | Coroutine)


def _may_be_hidden(site: Site, before: Sequence[Home]) -> bool:
    """Whether the name may still be defined in a way that an outline does not list."""
    snapshot = site.tree.snapshot
    if _made_from_text(snapshot, site.name, site.path):
        return True
    for path, owner in before:
        if path in snapshot.sources and snapshot.outline(path).unreadable:
            return True
        if owner and site.tree.classes.exists(ClassId(path, owner)):
            definition = site.tree.classes.read(ClassId(path, owner))
            if matches_pattern(definition, site.name):
                return True
    return False


def _made_from_text(snapshot: Snapshot, name: str, user: str) -> bool:
    """Whether a command-line flag, a string or a namespace's keyword may give the attribute."""
    keyword = re.compile(rb"Namespace\((?:[^()]|\([^()]*\))*?\b%s=" % re.escape(name.encode()))
    for path in snapshot.mentioning(name):
        # A test's stand-in often keeps an old name that the real object has lost.
        if path != user and is_side_file(path):
            continue
        source = snapshot.read(path)
        if keyword.search(source) or has_line(source, name, _QUOTED):
            return True
    return bool(flag_homes(snapshot, name))
