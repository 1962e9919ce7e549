"""Tests that ask for a pytest fixture which is gone."""

import re
from collections.abc import Collection, Iterator

from stack.checks.findings import Finding
from stack.checks.python.bindings import functions_in
from stack.checks.python.rules.site import Site
from stack.languages.python.facts import Outline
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
    for path in visible:
        if path in snapshot.sources and _gives(snapshot.outline(path), name):
            return
    if _may_be_given_indirectly(site, visible):
        return
    for path in visible:
        if _had_fixture(site, path):
            message = f'there is no fixture "{name}" any more; {path} had it'
            yield site.finding(Rule.MISSING_FIXTURE, name, message, path)
            return


def _gives(outline: Outline, name: str) -> bool:
    if outline.stars or outline.unreadable:
        return True
    return any(name in namespace.names for namespace in (outline, *outline.classes.values()))


def _may_be_given_indirectly(site: Site, visible: Collection[str]) -> bool:
    """By a plugin of the project's, by a string in a conftest.py, or by `parametrize`."""
    snapshot = site.tree.snapshot
    for path in snapshot.matching(site.name, _GIVING):
        if not _is_test_module(path) and snapshot.mentions(path, "fixture"):
            return True
        if path in visible and (path != site.path or snapshot.mentions(path, "parametrize")):
            return True
    return False


def _is_test_module(path: str) -> bool:
    return path.rpartition("/")[2].startswith(("test_", "conftest."))


def _had_fixture(site: Site, path: str) -> bool:
    named = re.compile(rb"""fixture\([^)]*\bname=["']%s["']""" % site.name.encode())
    for tree in site.history.trees:
        if named.search(tree.snapshot.read(path)):
            return True
    return any(_defines_fixture(outline, site.name) for outline in site.history.versions(path, site.name))


def _defines_fixture(outline: Outline, name: str) -> bool:
    for namespace in (outline, *outline.classes.values()):
        for function in functions_in(namespace.names.get(name, ())):
            if any("fixture" in chain for chain in function.decorators):
                return True
    return False
