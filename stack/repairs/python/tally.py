"""Weighing what one commit says about a name: its changed uses, and its new definitions."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stack.checks.findings import Evidence
from stack.edits import Confidence
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, Chain, imported
from stack.languages.python.source import Python, lines_of
from stack.languages.python.words import has_line, line_pattern
from stack.repairs.broken import BrokenReference, Grounds, hunk_of
from stack.repairs.meanings import by_meaning
from stack.repairs.python.commits import ChangedFile
from stack.repairs.python.names import anywhere, module_at_tip, module_name
from stack.repairs.python.trees import (
    DefinitionNode,
    blocks_of,
    definition_in,
    definitions_in,
    holder_in,
    is_distinctive,
    is_same_code,
)
from stack.repairs.python.votes import RECEIVER, Vote
from stack.text import counted

MOST_STEPS = 4  # from commit to commit
FITTING, UNMISTAKABLE = 1, 2  # the points of a new definition that may be the old one, or must be
_FOR_EACH_RIVAL = 4  # how many uses must agree for each that does not, to be likely
_DEFINING = line_pattern(r"(def|class) WORD\b|^\s*WORD\s*[:=]")


@dataclass(frozen=True)
class Successor:
    """What took the place of a name."""

    chain: Chain  # from an import, or from RECEIVER
    grounds: Grounds
    takes_call: bool = False  # it stands for the call of the old name

    @property
    def is_plain(self) -> bool:
        return len(self.chain) <= 2 and not self.takes_call


class Way(NamedTuple):
    """How a successor is reached."""

    chain: Chain
    takes_call: bool = False


@dataclass
class Tally:
    """All that speaks for one successor."""

    votes: list[Vote] = field(default_factory=list)
    definition_points: int = 0
    about_definition: str = "it is defined there"
    has_moved_unchanged: bool = False  # under its own name: the only thing that a sure repair follows
    evidence: Evidence | None = None  # of the definition

    @property
    def exact_votes(self) -> list[Vote]:
        return [vote for vote in self.votes if vote.is_exact]


Tallies = dict[Way, Tally]


def tallied(name: str, votes: Sequence[Vote], tallies: Tallies, touch: Touch) -> Iterator[Successor]:
    """A successor for each tally, the one with most votes first."""
    for (chain, takes_call), tally in sorted(tallies.items(), key=lambda item: -len(item[1].votes)):
        others = [other for other in tallies.values() if other is not tally]
        grounds = _against_rivals(_grounds_for(tally, touch), tally, others)
        if tally.definition_points < UNMISTAKABLE:
            new_name = next(step for step in reversed(chain) if step != CALL)
            doubts = sum(_casts_doubt(vote, chain, new_name) for vote in _uncounted(votes, tally, others))
            if doubts and len(tally.exact_votes) <= doubts:
                grounds = grounds.at_most("guess", f"{counted(doubts, 'use')} changed in more than that")
            if not (tally.exact_votes or tally.definition_points):
                grounds = grounds.at_most("guess", "nothing else confirms it")
            grounds = by_meaning(grounds, name, new_name)
        yield Successor(chain, grounds, takes_call)


def _grounds_for(tally: Tally, touch: Touch) -> Grounds:
    exact = tally.exact_votes
    reasons = []
    if exact:
        reasons.append(f"{counted(len(exact), 'use')} changed so")
    if tally.definition_points:
        reasons.append(tally.about_definition)
    evidence: tuple[Evidence, ...] = ()
    if votes := exact or tally.votes:
        evidence = (votes[0].evidence,)
    elif tally.evidence:
        evidence = (tally.evidence,)
    confidence: Confidence = "sure" if tally.has_moved_unchanged else "likely"
    return Grounds(confidence, " and ".join(reasons) or "a use got this name", evidence, touch.commit)


def _against_rivals(grounds: Grounds, tally: Tally, others: Sequence[Tally]) -> Grounds:
    """A majority is never sure: upstream may have split one thing in two."""
    rivals = 0
    for other in others:
        rivals += len(other.votes)
        if other.definition_points >= UNMISTAKABLE:
            rivals += 1
    if not rivals:
        return grounds
    limit: Confidence = "likely" if len(tally.exact_votes) >= _FOR_EACH_RIVAL * rivals else "guess"
    return grounds.at_most(limit, f"{counted(rivals, 'other')} did not")


def _uncounted(votes: Sequence[Vote], tally: Tally, others: Sequence[Tally]) -> list[Vote]:
    """The votes that count neither for the tally nor for a rival."""
    already_counted = set(tally.exact_votes)
    for other in others:
        already_counted.update(other.votes)
    return [vote for vote in votes if vote not in already_counted]


def _casts_doubt(vote: Vote, chain: Chain, new_name: str) -> bool:
    """Whether a use got this name with something else changed, or went to what cannot be written here."""
    if vote.new and vote.new[-1] != chain[-1]:
        return True
    return new_name in vote.words and not (vote.is_exact and vote.new[1:])


def grouped(broken: BrokenReference, votes: Sequence[Vote]) -> Tallies:
    tallies: Tallies = {}
    usable = [vote for vote in votes if len(vote.new) > 1 and vote.new[0].startswith((MODULE, RECEIVER))]
    # Of two spellings of one thing, the commoner among imports names the tally.
    spellings = [vote.new for vote in usable if vote.old[0].startswith(MODULE)]
    for vote in sorted(usable, key=lambda vote: -spellings.count(vote.new)):
        tally_for(broken, tallies, Way(vote.new, vote.takes_call)).votes.append(vote)
    return tallies


def tally_for(broken: BrokenReference, tallies: Tallies, way: Way) -> Tally:
    """The tally that has this way in any spelling. If there is none, one is added."""
    for known, tally in tallies.items():
        if known.takes_call == way.takes_call and is_same_way(broken, known.chain, way.chain):
            return tally
    tallies[way] = Tally()
    return tallies[way]


def is_same_way(broken: BrokenReference, one: Chain, other: Chain) -> bool:
    """Whether two chains differ only in the module through which they import."""
    return one == other or (one[1:] == other[1:] and _source_of(broken, one) == _source_of(broken, other))


def _source_of(broken: BrokenReference, chain: Chain) -> Chain:
    """The module and name that a chain starts with, followed through re-exports at the tip."""
    chain = chain[:2]
    if not chain[0].startswith(MODULE):
        return chain
    for _ in range(MOST_STEPS):
        module = module_at_tip(broken, chain[0][1:])
        path = broken.tree.provider(module, chain[1]) if module else None
        if not path:
            break
        bindings = broken.snapshot.outline(path).names.get(chain[1], [])
        if not (len(bindings) == 1 and isinstance(bindings[0], tuple) and bindings[0][1:] == chain[1:]):
            return imported(module_name(broken, path), chain[1])
        chain = anywhere(broken, path, bindings[0])
    return chain


def is_newly_defined(file: ChangedFile, name: str, owner: str = "") -> bool:
    def defines(source: Python) -> bool:
        is_possible = has_line(source.text, name, _DEFINING)
        return is_possible and definition_in(source.module, owner, name) is not None

    return defines(file.new) and (not defines(file.old) or (file.old_path != file.path and not owner))


def new_definitions(file: ChangedFile, name: str, old: ast.stmt | None, owner: str = "") -> Iterator[str]:
    """The new definitions in a file that have the old name, or the old code."""
    if is_newly_defined(file, name, owner):
        yield name
    if not isinstance(old, DefinitionNode):
        return
    holder = holder_in(file.new.module, owner)
    if holder is None:
        return
    for new in blocks_of(holder):
        if not isinstance(new, DefinitionNode):
            continue
        if is_same_code(old, new, {name: new.name}) and is_newly_defined(file, new.name, owner):
            yield new.name


def weigh(tally: Tally, home: ChangedFile, file: ChangedFile, owner: str, name: str, new_name: str) -> None:
    """Add to the tally what a new definition in `file` says. The old one was in `home`."""
    old = definition_in(home.old.module, owner, name)
    new = definition_in(file.new.module, owner, new_name)
    if not (old and new):
        return
    is_same = is_same_code(old, new, {name: new_name})
    if is_same:
        tally.about_definition = "the definition is the same"
    elif name == new_name and file is home:
        tally.about_definition = "its file was renamed"
    if name == new_name:
        tally.definition_points = UNMISTAKABLE if is_same or file is home else FITTING
        tally.has_moved_unchanged = is_same and _means_the_same(name, home.old, file.new)
    elif isinstance(old, DefinitionNode):  # an assignment has voted as a use
        tally.definition_points = _points_for_rename(tally, old, is_same)
    hunk = hunk_of([home.old.lines[old.lineno - 1]], [file.new.lines[new.lineno - 1]])
    tally.evidence = Evidence(file.commit, file.path, lines_of(new).start + 1, hunk)


def _points_for_rename(tally: Tally, old: DefinitionNode, is_same: bool) -> int:
    if is_same and is_distinctive(old):
        return UNMISTAKABLE
    if is_same or tally.exact_votes:
        return FITTING
    return 0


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
