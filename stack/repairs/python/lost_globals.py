"""What took the place of a module's name, in the commit that removed it."""

import ast
import os
from collections.abc import Iterator
from dataclasses import replace

from stack.checks.findings import Evidence
from stack.checks.python.definitions import owners
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, SELF, UNKNOWN, Chain, imported
from stack.languages.python.layout import is_side_file
from stack.languages.python.source import Python
from stack.repairs.broken import BrokenReference, Grounds, hunk_of
from stack.repairs.python.commits import ChangedFile, changed_files, touched_file
from stack.repairs.python.identity import DefinitionPlace, vetted
from stack.repairs.python.names import absolute, anywhere, module_name, paths_of, renamed_to
from stack.repairs.python.tally import (
    MOST_STEPS,
    Successor,
    Tallies,
    Way,
    grouped,
    is_newly_defined,
    is_same_way,
    new_definitions,
    tallied,
    tally_for,
    weigh,
)
from stack.repairs.python.trees import DefinitionNode, code_of, definition_in, path_of
from stack.repairs.python.votes import RECEIVER, Vote, votes_on


def after_global(broken: BrokenReference, touch: Touch, name: str) -> Iterator[Successor]:
    library = broken.snapshot.library
    if "" not in owners(library.outline(touch.old_blob), name):
        yield from _origin(broken, touch, name)
        return
    home = touched_file(broken.repo, touch)
    if home is None:
        return
    old = definition_in(home.old.module, "", name)
    votes = []
    for vote in votes_on(library, touch.commit, name):
        if _is_about(broken, vote, touch, name) and not _inlines(vote, old, touch):
            votes.append(replace(vote, new=_absolute_chain(broken, vote)))
    tallies = grouped(broken, votes)
    _add_definitions(broken, tallies, home, name, old)
    for successor in tallied(name, votes, tallies, touch):
        yield vetted(broken, successor, touch, DefinitionPlace(touch.path, "", name))


def _add_definitions(
    broken: BrokenReference, tallies: Tallies, home: ChangedFile, name: str, old: ast.stmt | None
) -> None:
    """Give a tally to each new definition that may be the old one, and weigh each tally's definition."""
    files = changed_files(broken.repo, home.commit)
    for file in files:
        if is_side_file(file.path) and not is_side_file(home.path):
            continue
        for new_name in new_definitions(file, name, old if file is home else None):
            tally_for(broken, tallies, Way(imported(module_name(broken, file.path), new_name)))
    for (chain, takes_call), tally in tallies.items():
        if len(chain) != 2 or takes_call:
            continue
        new_name = chain[1]
        for file in files:
            if not is_newly_defined(file, new_name):
                continue
            if is_same_way(broken, imported(module_name(broken, file.path), new_name), chain):
                weigh(tally, home, file, "", name, new_name)


def _origin(broken: BrokenReference, touch: Touch, name: str) -> Iterator[Successor]:
    """For a name that its module only imported."""
    if new_path := renamed_to(broken, touch):
        entry = broken.repo.entry(touch.commit, new_path)
        if entry and name in broken.snapshot.library.outline(entry.oid).names:
            yield Successor(imported(module_name(broken, new_path), name), renamed_file(touch, new_path))
            return
    source = Python(broken.repo.read(touch.old_blob))
    imports = [found for found in source.imports() if found.name == name]
    imports = [found for found in imports if found.is_plain] or imports
    if len({found.origin for found in imports}) != 1:
        return
    found = imports[0]
    first, *rest = source.lines[found.lines.start : found.lines.stop]
    quoted = [first, *(line for line in rest if name.encode() in line)]
    evidence = Evidence(touch.commit, touch.path, 0, hunk_of(quoted, []))
    grounds = Grounds("likely", "it came from there", (evidence,), touch.commit)
    if not found.is_plain:
        grounds = grounds.at_most("guess", "only under a condition")
    module, *names = found.origin
    yield Successor(imported(absolute(broken, touch.path, module), *names), grounds)


def renamed_file(touch: Touch, new_path: str) -> Grounds:
    hunk = hunk_of([os.fsencode(touch.path)], [os.fsencode(new_path)])
    evidence = Evidence(touch.commit, new_path, 0, hunk)
    return Grounds("likely", "the file was renamed", (evidence,), touch.commit)


def _is_about(broken: BrokenReference, vote: Vote, touch: Touch, name: str) -> bool:
    """Whether a use means this definition, and not a namesake."""
    if vote.form == "keyword" or vote.old[0] in (SELF, UNKNOWN[0]):
        return False
    chain = anywhere(broken, vote.old_path, vote.old)
    module = ".".join(chain[:-1]).removeprefix(MODULE)
    parent = broken.repo.commit(touch.commit).parents[0]
    for _ in range(MOST_STEPS):
        paths = paths_of(broken, module)
        if touch.path in paths:
            return True
        texts = {path: broken.repo.file(parent, path) or b"" for path in paths}
        source_module = _imported_from(broken, texts, name)
        if source_module is None:
            return any(b"import *" in text for text in texts.values())
        module = source_module
    return False


def _imported_from(broken: BrokenReference, texts: dict[str, bytes], name: str) -> str | None:
    """The module from which the first of these files to import the name takes it."""
    for path, text in texts.items():
        for found in Python(text).imports():
            if found.origin[1:] == (name,):
                return absolute(broken, path, found.origin[0])
    return None


def _inlines(vote: Vote, old: ast.stmt | None, touch: Touch) -> bool:
    """Whether a call was replaced by the function's own body, which says nothing about a successor."""
    if not isinstance(old, DefinitionNode) or vote.old_path != touch.path:
        return False
    body = code_of(old)
    if len(body) != 1 or not isinstance(body[0], ast.Return) or body[0].value is None:
        return False
    returned = path_of(body[0].value)
    new = vote.new if vote.takes_call else (*vote.new, CALL)
    return new[1:] == returned


def _absolute_chain(broken: BrokenReference, vote: Vote) -> Chain:
    """What a use became, as any file would have it, starting from the innermost module."""
    if not vote.new:
        return ()
    if vote.new[0] == RECEIVER:
        chain = anywhere(broken, vote.old_path, vote.old)
        return ".".join(chain[:-1]), *vote.new[1:]
    chain = anywhere(broken, vote.evidence.path, vote.new)
    while len(chain) > 2 and chain[0].startswith(MODULE) and paths_of(broken, f"{chain[0][1:]}.{chain[1]}"):
        chain = (f"{chain[0]}.{chain[1]}", *chain[2:])
    return chain
