"""What took the place of a module's name, in the commit that removed it."""

import ast
import os
from collections.abc import Iterator
from dataclasses import replace

from stack.checks.findings import Evidence
from stack.checks.python.definitions import owners
from stack.compare.upstream import in_commit
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, SELF, Chain, imported
from stack.languages.python.layout import is_side_file
from stack.languages.python.source import Python
from stack.repairs.breakage import Breakage, Grounds, hunk_of
from stack.repairs.python.commits import changed_files
from stack.repairs.python.identity import Place, vetted
from stack.repairs.python.names import (
    absolute,
    anywhere,
    module_name,
    paths_of,
)
from stack.repairs.python.tally import (
    MOST_STEPS,
    Successor,
    Tally,
    grouped,
    is_newly_defined,
    is_same_way,
    known_as,
    new_definitions,
    tallied,
    weigh,
)
from stack.repairs.python.trees import (
    DefinitionNode,
    code_of,
    definition_in,
    path_of,
)
from stack.repairs.python.votes import RECEIVER, Vote, votes_on


def after_global(site: Breakage, touch: Touch, name: str) -> Iterator[Successor]:
    library = site.tree_check.snapshot.library
    if "" not in owners(library.outline(touch.old_blob), name):
        yield from _origin(site, touch, name)
        return
    files = changed_files(site.repo, touch.commit)
    home = next((each for each in files if each.old_path == touch.path), None)
    if home is None:
        return
    old = definition_in(home.old.module, "", name) if home.old.module else None
    votes = [
        replace(vote, new=_global_way(site, vote))
        for vote in votes_on(library, touch.commit, name)
        if _is_about(site, vote, touch, name) and not _inlines(vote, old, touch)
    ]
    tallies = grouped(site, votes)
    for file in (each for each in files if is_side_file(home.path) or not is_side_file(each.path)):
        for new_name in new_definitions(file, name, old if file is home else None):
            chain = imported(module_name(site, file.path), new_name)
            tallies.setdefault(known_as(site, tallies, (chain, False)), Tally())
    for (chain, takes_call), tally in tallies.items():
        for file in files if len(chain) == 2 and not takes_call else ():
            if is_newly_defined(file, chain[1]) and is_same_way(
                site, imported(module_name(site, file.path), chain[1]), chain
            ):
                weigh(tally, home, file, "", name, chain[1])
    for each in tallied(name, votes, tallies, touch):
        yield vetted(site, each, touch, Place(touch.path, "", name))


def _origin(site: Breakage, touch: Touch, name: str) -> Iterator[Successor]:
    """For a name that its module only imported."""
    new_path = in_commit(site.repo, touch.commit).renames.get(touch.path) if touch.status == "D" else None
    entry = site.repo.entry(touch.commit, new_path) if new_path else None
    if new_path and entry and name in site.tree_check.snapshot.library.outline(entry.oid).names:
        yield Successor(imported(module_name(site, new_path), name), renamed_file(touch, new_path))
        return
    source = Python(site.repo.read(touch.old_blob))
    found = [each for each in source.imports() if each.name == name]
    found = [each for each in found if each.is_plain] or found
    if len({each.origin for each in found}) == 1:
        module, *rest = found[0].origin
        lines = source.lines[found[0].lines.start : found[0].lines.stop]
        lines = [lines[0], *(line for line in lines[1:] if name.encode() in line)]
        evidence = Evidence(touch.commit, touch.path, 0, hunk_of(lines, []))
        grounds = Grounds("likely", "it came from there", (evidence,), touch.commit)
        if not found[0].is_plain:
            grounds = grounds.at_most("guess", "only under a condition")
        yield Successor(imported(absolute(site, touch.path, module), *rest), grounds)


def renamed_file(touch: Touch, new_path: str) -> Grounds:
    evidence = Evidence(
        touch.commit, new_path, 0, hunk_of([os.fsencode(touch.path)], [os.fsencode(new_path)])
    )
    return Grounds("likely", "the file was renamed", (evidence,), touch.commit)


def _is_about(site: Breakage, vote: Vote, touch: Touch, name: str) -> bool:
    """Whether a use means this definition, and not a namesake."""
    if vote.form == "keyword" or vote.old[0] in (SELF, "?"):
        return False
    chain = anywhere(site, vote.old_path, vote.old)
    module, parent = ".".join(chain[:-1]).removeprefix(MODULE), site.repo.commit(touch.commit).parents[0]
    for _ in range(MOST_STEPS):
        paths = paths_of(site, module)
        if touch.path in paths:
            return True
        passing = [
            absolute(site, path, each.origin[0])
            for path in paths
            for each in Python(site.repo.file(parent, path) or b"").imports()
            if each.origin[1:] == (name,)
        ]
        if not passing:
            return any(b"import *" in (site.repo.file(parent, path) or b"") for path in paths)
        module = passing[0]
    return False


def _inlines(vote: Vote, old: ast.stmt | None, touch: Touch) -> bool:
    """A use beside the definition that now does what the definition did has not changed its mind."""
    body = code_of(old) if isinstance(old, DefinitionNode) and vote.old_path == touch.path else []
    value = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
    path = path_of(value) if value else None
    new = vote.new if vote.takes_call else (*vote.new, CALL)
    return path is not None and new[-len(path) :] == path and len(new) == len(path) + 1


def _global_way(site: Breakage, vote: Vote) -> Chain:
    if vote.new[:1] == (RECEIVER,):
        chain = anywhere(site, vote.old_path, vote.old)
        return ".".join(chain[:-1]), *vote.new[1:]
    chain = anywhere(site, vote.evidence.path, vote.new) if vote.new else ()
    while chain[2:] and chain[0].startswith(MODULE) and paths_of(site, f"{chain[0][1:]}.{chain[1]}"):
        chain = (f"{chain[0]}.{chain[1]}", *chain[2:])
    return chain
