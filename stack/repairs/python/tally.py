"""Weighing what one commit says about a name: its changed uses, and its new definitions."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from stack.checks.findings import Evidence
from stack.edits import Confidence
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, Chain, imported
from stack.languages.python.source import Python, lines_of
from stack.languages.python.words import has_line, line_pattern
from stack.repairs.breakage import Breakage, Grounds, hunk_of
from stack.repairs.meanings import by_meaning
from stack.repairs.python.commits import ChangedFile
from stack.repairs.python.names import (
    anywhere,
    module_at_tip,
    module_name,
)
from stack.repairs.python.trees import (
    DefinitionNode,
    blocks_of,
    definition_in,
    definitions_in,
    is_distinctive,
    is_same_code,
)
from stack.repairs.python.votes import RECEIVER, Vote
from stack.text import counted

MOST_STEPS = 4  # from commit to commit
_UNMISTAKABLE = 2  # points for a definition; one that only fits gets 1
_FOR_EACH_RIVAL = 4  # uses, to be likely
_DEFINING = line_pattern(r"(def|class) WORD\b|^\s*WORD\s*[:=]")


@dataclass(frozen=True)
class Successor:
    chain: Chain  # from an import, or from RECEIVER
    grounds: Grounds
    takes_call: bool = False  # it stands for the call of the old name

    @property
    def is_plain(self) -> bool:
        return len(self.chain) <= 2 and not self.takes_call


@dataclass
class Tally:
    """All that speaks for one successor."""

    votes: list[Vote] = field(default_factory=list)
    definition: int = 0  # its points
    about_definition: str = "it is defined there"
    has_moved_unchanged: bool = False  # under its own name: the only thing that a sure repair follows
    shown: Evidence | None = None


def tallied(
    name: str, votes: Sequence[Vote], tallies: dict[tuple[Chain, bool], Tally], touch: Touch
) -> Iterator[Successor]:
    """A majority is never sure: upstream may have split one thing in two."""
    for (chain, takes_call), tally in sorted(tallies.items(), key=lambda each: -len(each[1].votes)):
        exact = [vote for vote in tally.votes if vote.is_exact]
        usable = [vote for other in tallies.values() if other is not tally for vote in other.votes]
        rivals = len(usable) + sum(other.definition > 1 for other in tallies.values() if other is not tally)
        last = next(step for step in reversed(chain) if step != CALL)
        counted_already = {*exact, *usable}
        doubts = sum(_casts_doubt(vote, chain, last) for vote in votes if vote not in counted_already)
        said = [f"{counted(len(exact), 'use')} changed so"] if exact else []
        said += [tally.about_definition] if tally.definition else []
        shown = next((vote.evidence for vote in (*exact, *tally.votes)), tally.shown)
        confidence: Confidence = "sure" if tally.has_moved_unchanged else "likely"
        reason = " and ".join(said) or "a use got this name"
        grounds = Grounds(confidence, reason, (shown,) if shown else (), touch.commit)
        if rivals:
            why = f"{counted(rivals, 'other')} did not"
            grounds = grounds.at_most("likely" if len(exact) >= _FOR_EACH_RIVAL * rivals else "guess", why)
        is_known = tally.definition >= _UNMISTAKABLE
        if doubts and not is_known and len(exact) <= doubts:
            grounds = grounds.at_most("guess", f"{counted(doubts, 'use')} changed in more than that")
        if not (exact or tally.definition):
            grounds = grounds.at_most("guess", "nothing else confirms it")
        yield Successor(chain, grounds if is_known else by_meaning(grounds, name, last), takes_call)


def _casts_doubt(vote: Vote, chain: Chain, last: str) -> bool:
    """Whether a use got this name with something else changed, or went to what cannot be written here."""
    if vote.new and vote.new[-1] != chain[-1]:
        return True
    return last in vote.words and not (vote.is_exact and vote.new[1:])


def grouped(site: Breakage, votes: Sequence[Vote]) -> dict[tuple[Chain, bool], Tally]:
    tallies: dict[tuple[Chain, bool], Tally] = {}
    usable = [vote for vote in votes if vote.new[1:] and vote.new[0].startswith((MODULE, RECEIVER))]
    # Of two spellings of one thing, the commoner among imports names the tally.
    spellings = [vote.new for vote in usable if vote.old[0].startswith(MODULE)]
    for vote in sorted(usable, key=lambda each: -spellings.count(each.new)):
        tallies.setdefault(known_as(site, tallies, (vote.new, vote.takes_call)), Tally()).votes.append(vote)
    return tallies


def known_as(
    site: Breakage, tallies: dict[tuple[Chain, bool], Tally], way: tuple[Chain, bool]
) -> tuple[Chain, bool]:
    return next((each for each in tallies if each[1] == way[1] and is_same_way(site, each[0], way[0])), way)


def is_same_way(site: Breakage, one: Chain, other: Chain) -> bool:
    """Whether two chains differ only in the module through which they import."""
    return one == other or (one[1:] == other[1:] and _source_of(site, one) == _source_of(site, other))


def _source_of(site: Breakage, chain: Chain) -> Chain:
    tree, chain = site.tree_check.tree, chain[:2]
    for _ in range(MOST_STEPS if chain[0].startswith(MODULE) else 0):
        module = module_at_tip(site, chain[0][1:])
        path = module and tree.provider(module, chain[1])
        bindings = tree.snapshot.outline(path).names.get(chain[1], []) if path else []
        if path and len(bindings) == 1 and isinstance(bindings[0], tuple) and bindings[0][1:] == chain[1:]:
            chain = anywhere(site, path, bindings[0])
        else:
            return imported(module_name(site, path), chain[1]) if path else chain
    return chain


def is_newly_defined(file: ChangedFile, name: str, owner: str = "") -> bool:
    def defines(source: Python) -> bool:
        is_possible = has_line(source.text, name, _DEFINING)
        return (
            is_possible
            and source.module is not None
            and definition_in(source.module, owner, name) is not None
        )

    return defines(file.new) and (not defines(file.old) or (file.old_path != file.path and not owner))


def new_definitions(file: ChangedFile, name: str, old: ast.stmt | None, owner: str = "") -> Iterator[str]:
    """The new definitions in a file that have the old name, or the old code."""
    if is_newly_defined(file, name, owner):
        yield name
    module = file.new.module if isinstance(old, DefinitionNode) else None
    holder = definition_in(module, *owner.rpartition(".")[::2]) if module and owner else module
    for new in blocks_of(holder) if holder and old else ():
        is_renamed = isinstance(new, DefinitionNode) and old and is_same_code(old, new, {name: new.name})
        if is_renamed and isinstance(new, DefinitionNode) and is_newly_defined(file, new.name, owner):
            yield new.name


def weigh(tally: Tally, home: ChangedFile, file: ChangedFile, owner: str, name: str, new_name: str) -> None:
    """Adds what a new definition says."""
    old = definition_in(home.old.module, owner, name) if home.old.module else None
    new = definition_in(file.new.module, owner, new_name) if file.new.module else None
    if not (old and new):
        return
    is_same = is_same_code(old, new, {name: new_name})
    if is_same or (name == new_name and file is home):
        tally.about_definition = "the definition is the same" if is_same else "its file was renamed"
    if name == new_name:
        tally.definition = 2 if is_same or file is home else 1
        tally.has_moved_unchanged = is_same and _means_the_same(name, home.old, file.new)
    elif isinstance(old, DefinitionNode):  # an assignment has voted as a use
        tally.definition = (
            2 if is_same and is_distinctive(old) else is_same or any(v.is_exact for v in tally.votes)
        )
    sides = ([each.lines[node.lineno - 1]] for each, node in ((home.old, old), (file.new, new)))
    tally.shown = Evidence(file.commit, file.path, lines_of(new).start + 1, hunk_of(*sides))


def _means_the_same(name: str, old: Python, new: Python) -> bool:
    """Whether a function or class finds the same things around it in its new module.

    A variable does not count, since code that assigns to the old one would no longer reach it.
    """
    if not (old.module and new.module and isinstance(definition_in(old.module, "", name), DefinitionNode)):
        return False
    old_imports = {found.name: found.origin for found in old.imports()}
    new_imports = {found.name: found.origin for found in new.imports()}
    used = [name]
    for word in used:
        if old_imports.get(word) != new_imports.get(word):
            return False
        before = ast.Module(definitions_in(old.module, "", word), [])
        after = ast.Module(definitions_in(new.module, "", word), [])
        if not is_same_code(before, after, {}):
            return False
        for node in ast.walk(before):
            if isinstance(node, ast.Name) and node.id not in used:
                used.append(node.id)
    return True
