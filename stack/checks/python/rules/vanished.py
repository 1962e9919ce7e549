"""Attributes that an earlier tree defined and nothing defines now, whatever the object is."""

import re
from collections.abc import Iterator, Sequence

from stack.checks.problems import Problem
from stack.checks.python.definitions import Definition, definitions
from stack.checks.python.layout import Module, is_side_file
from stack.checks.python.resolver import matches_pattern
from stack.checks.python.rules.site import Site
from stack.checks.python.snapshot import Snapshot, has_line, mentions
from stack.checks.python.values import ClassId, External, Receiver

_PROBE = re.compile(rb"(?:has|get)attr\([^\"']*[\"']\w+[\"']")


def vanished_attribute(site: Site) -> Iterator[Problem]:
    name, past = site.name, site.past
    if site.reference.kind != "read":
        return
    if past.base_uses(name):
        # Upstream's own use may mean a library's attribute, so this is only a warning, and only for
        # a name that the stack took away and that is too particular to be a coincidence.
        if name in past.removed and "_" in name.strip("_") and _is_unresolved(site):
            before = [found for found in definitions(past.base.snapshot, name) if found.owner]
            if before and not _is_defined(site, before):
                message = f'nothing defines "{name}" any more; the stack took it from {before[0].owner}'
                yield site.problem("warning", "vanished-attribute", name, message, *(d.path for d in before))
        return
    if not _is_unresolved(site) or definitions(site.tree.snapshot, name):
        return
    source, before = "the previous stack", past.previous_definitions(name)
    if not before:
        source, before = "an earlier pick", list(past.draft_definitions(name))
    if not before:
        source, before = "the base", definitions(past.base.snapshot, name) if name in past.removed else []
    if before and not _is_defined(site, before):
        first = min(before, key=lambda found: (is_side_file(found.path), not found.owner))
        message = f'nothing defines "{name}" any more; {source} had it in {first.owner or first.path}'
        yield site.problem(
            "error", "vanished-attribute", name, message, *dict.fromkeys(d.path for d in before)
        )


def _is_unresolved(site: Site) -> bool:
    """False where the receiver is a library's, or a module, which other rules see to."""
    receiver = site.receiver
    if isinstance(receiver, External):
        return (
            receiver.dotted.startswith(("builtins.", "typing.", "copy.")) and receiver.dotted.count(".") > 1
        )
    return not isinstance(receiver, Module) and not (
        isinstance(receiver, Receiver) and site.tree.classes.is_protocol(receiver.of)
    )


def _is_defined(site: Site, before: Sequence[Definition]) -> bool:
    snapshot = site.tree.snapshot
    if definitions(snapshot, site.name) or _made_from_text(snapshot, site.name, site.path):
        return True
    for path, owner in before:
        if path in snapshot.sources and snapshot.outline(path).unreadable:
            return True
        if owner and site.tree.classes.exists(ClassId(path, owner)):
            read = site.tree.classes.read(ClassId(path, owner))
            if matches_pattern(read, site.name):
                return True
    return False


def _made_from_text(snapshot: Snapshot, name: str, user: str) -> bool:
    """Whether a command-line flag, a string or a namespace's keyword may give the attribute."""
    word = re.escape(name.encode())
    quoted = re.compile(rb"[\"'](?:\w+,? )*%s(?:,? \w+)*[\"']" % word)
    for path in snapshot.mentioning(name):
        # A test's stand-in often keeps an old name that the real object has lost.
        if path != user and is_side_file(path):
            continue
        source = snapshot.read(path)
        if re.search(rb"Namespace\((?:[^()]|\([^()]*\))*?\b%s=" % word, source):
            return True
        exact = quoted if b"namedtuple" in source else re.compile(rb"[\"']%s[\"']" % word)
        if has_line(_PROBE.sub(b"", source), name, exact):
            return True
    flag = b"--" + name.replace("_", "-").encode()
    parts = [part for part in name.split("_") if part]
    return any(
        all(mentions(snapshot.words[path], part) for part in parts)
        and re.search(rb"%s[\"']" % re.escape(flag), snapshot.read(path))
        for path in snapshot.mentioning("add_argument")
    )
