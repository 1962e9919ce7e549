"""Tests that ask for a pytest fixture which is gone."""

import re
from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.rules.site import Site
from stack.languages.python.facts import Function, Outline
from stack.languages.python.layout import folders_above, join
from stack.languages.python.words import line_pattern
from stack.rules import Rule

_GIVING = line_pattern(r"def WORD\b|[\"']WORD[\"',]|^\s*WORD\s*=|import .*\bWORD\b")


def missing_fixture(site: Site) -> Iterator[Finding]:
    """Plugins give fixtures too, so only one that the project itself had counts."""
    if "test" not in site.path:
        return
    snapshot, name = site.tree.snapshot, site.name
    visible = [site.path, *(join(folder, "conftest.py") for folder in folders_above(site.path))]
    if any(_gives(snapshot.outline(path), name) for path in visible if path in snapshot.sources):
        return
    for path in snapshot.matching(name, _GIVING):
        is_plugin = not _is_test_module(path) and snapshot.mentions(path, "fixture")
        if is_plugin or (path in visible and (path != site.path or snapshot.mentions(path, "parametrize"))):
            return
    for path in visible:
        named = re.compile(rb"""fixture\([^)]*\bname=["']%s["']""" % name.encode())
        was_named = any(named.search(tree.snapshot.read(path)) for tree in site.history.trees)
        if was_named or any(_defines(outline, name) for outline in site.history.versions(path, name)):
            message = f'there is no fixture "{name}" any more; {path} had it'
            yield site.finding(Rule.MISSING_FIXTURE, name, message, path)
            return


def _is_test_module(path: str) -> bool:
    return path.rpartition("/")[2].startswith(("test_", "conftest."))


def _gives(outline: Outline, name: str) -> bool:
    return bool(outline.stars or outline.unreadable) or any(
        name in each.names for each in (outline, *outline.classes.values())
    )


def _defines(outline: Outline, name: str) -> bool:
    return any(
        isinstance(bound, Function) and any("fixture" in chain for chain in bound.decorators)
        for namespace in (outline, *outline.classes.values())
        for bound in namespace.names.get(name, ())
    )
