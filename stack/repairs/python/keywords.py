"""A keyword that was renamed."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stack.checks.python.rules.calls import callees_of
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, of_fields
from stack.checks.python.values import Receiver
from stack.git.file_log import Touch
from stack.languages.python.facts import Function, Outline, Reference, Signature
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import word
from stack.repairs.broken import BrokenReference, DraftRepair, Grounds
from stack.repairs.python.commits import changed_files
from stack.repairs.python.names import changes_of, removal
from stack.repairs.python.reference import ScopedFile, file_of, subject_of
from stack.repairs.python.tally import FITTING, UNMISTAKABLE, Tallies, Tally, Way, tallied
from stack.repairs.python.trees import definition_in, is_same_code, is_variable_named
from stack.repairs.python.votes import RECEIVER, Vote, votes_on
from stack.rules import Rule

_MOST_RENAMES = 3  # of one keyword, from commit to commit


@dataclass(frozen=True)
class CalledDefinition:
    owner: str  # a class, or empty
    name: str  # of the function; empty for the constructor that a class's fields make
    path: str
    spellings: tuple[str, ...]  # the last names under which it is called
    takes_self: bool

    def signature(self, outline: Outline) -> Signature | None:
        holder = outline.classes.get(self.owner) if self.owner else outline
        if not holder:
            return None
        if not self.name:
            return of_fields(outline.classes[self.owner].fields)
        functions = [binding for binding in holder.names.get(self.name, ()) if isinstance(binding, Function)]
        if len(functions) != 1:
            return None
        signature = functions[0].signature
        return bound(signature) if signature and self.takes_self else signature

    def parameters(self, outline: Outline) -> list[str]:
        signature = self.signature(outline)
        if not signature:
            return []
        return [*signature.positional, *signature.keyword_only]

    def is_subject_of(self, vote: Vote) -> bool:
        """A keyword in a call of it counts, and so does a use of a field that it takes."""
        if vote.form == "keyword":
            return vote.old[0] in self.spellings
        return not self.name and vote.form == "attribute" and vote.owner == self.owner and len(vote.old) == 2


def renamed_keyword(broken: BrokenReference) -> Iterator[DraftRepair]:
    if broken.rule is not Rule.CALL_ARGUMENTS:
        return
    file = file_of(broken.path, broken.text)
    if file is None:
        return
    old = broken.name.encode()
    starts = []
    for call in _reported_calls(broken, file):
        starts += [file.span(keyword)[0] for keyword in call.keywords if keyword.arg == broken.name]
    if not starts or not all(broken.text.startswith(old, start) for start in starts):
        return
    for callee in _definitions_called(broken):
        for new, grounds in _new_keywords(broken, callee, broken.name, _MOST_RENAMES):
            recipe = Recipe(tuple(Replacement(start, start + len(old), new) for start in starts))
            yield DraftRepair("renamed", f"Renamed the keyword {broken.name} to {new}.", grounds, recipe)


def _new_keywords(
    broken: BrokenReference, callee: CalledDefinition, name: str, steps: int
) -> Iterator[tuple[str, Grounds]]:
    """Each parameter of the tip that the keyword may have become, in at most so many renames."""
    touch = removal(broken, callee.path, name, lambda outline: name in callee.parameters(outline))
    if not (touch and steps and touch.status == "M"):
        return
    now = callee.parameters(broken.snapshot.outline(callee.path))
    for new, grounds in _renames_in(broken, callee, touch, name):
        if new not in now:
            for newer, later_grounds in _new_keywords(broken, callee, new, steps - 1):
                yield newer, grounds.then(later_grounds)
        elif _went_since(broken, callee, touch, new):
            yield new, grounds.at_most("guess", "it has since come to mean something else")
        else:
            yield new, grounds


def _renames_in(
    broken: BrokenReference, callee: CalledDefinition, touch: Touch, name: str
) -> Iterator[tuple[str, Grounds]]:
    """What the keyword may have become in the commit that removed it."""
    library = broken.snapshot.library
    before = callee.parameters(library.outline(touch.old_blob))
    after = callee.parameters(library.outline(touch.new_blob))
    votes = list(filter(callee.is_subject_of, votes_on(library, touch.commit, name)))
    tallies: Tallies = {}
    for vote in votes:
        if len(vote.new) == 2 and vote.new[0] == RECEIVER and vote.new[1] in after:
            tallies.setdefault(Way(vote.new), Tally()).votes.append(vote)
    if len(before) == len(after):
        in_place = after[before.index(name)]
        if in_place not in before:
            tally = tallies.setdefault(Way((RECEIVER, in_place)), Tally())
            _weigh(broken, tally, callee, touch, name, in_place)
    for successor in tallied(name, votes, tallies, touch):
        new, grounds = successor.chain[1], successor.grounds
        if new in before:
            grounds = grounds.at_most("guess", "it had that parameter before")
        yield new, grounds


def _went_since(broken: BrokenReference, callee: CalledDefinition, touch: Touch, name: str) -> bool:
    """Whether a later version of the callee lacked the parameter."""
    library, pattern = broken.snapshot.library, word(name.encode())
    for later in changes_of(broken, callee.path):
        if later.commit == touch.commit:
            break
        if later.status != "M":
            continue
        old, new = library.read(later.old_blob), library.read(later.new_blob)
        may_differ = len(pattern.findall(old)) != len(pattern.findall(new))
        if may_differ and name not in callee.parameters(library.outline(later.old_blob)):
            return True
    return False


def _weigh(
    broken: BrokenReference, tally: Tally, callee: CalledDefinition, touch: Touch, name: str, new_name: str
) -> None:
    """Add to the tally what the definition says, where a new parameter has the old one's place."""
    home = next((file for file in changed_files(broken.repo, touch.commit) if file.path == touch.path), None)
    if not (home and callee.name):
        return  # a field has voted as a use
    old = definition_in(home.old.module, callee.owner, callee.name)
    new = definition_in(home.new.module, callee.owner, callee.name)
    if not (old and new):
        return
    old_mentions = [node for node in ast.walk(old) if is_variable_named(node, name)]
    new_mentions = [node for node in ast.walk(new) if is_variable_named(node, new_name)]
    if is_same_code(old, new, {name: new_name}):
        is_used = len(old_mentions) > 1
        tally.definition_points = UNMISTAKABLE if is_used else FITTING
        tally.about_definition = "the definition is the same"
    elif tally.exact_votes:
        tally.definition_points = FITTING
    tally.evidence = home.evidence(old_mentions[0], new_mentions[0])


def _reported_calls(broken: BrokenReference, file: ScopedFile) -> Iterator[ast.Call]:
    lines, subject = broken.lines, subject_of(broken)
    for use in file.uses("("):
        call = use.node
        if not isinstance(call, ast.Call) or call.func.end_lineno not in lines:
            continue
        if use.scope.chain(call.func) == subject:
            yield call


def _definitions_called(broken: BrokenReference) -> Iterator[CalledDefinition]:
    """The definitions that may give the signature: one function, or the fields of a class and its bases."""
    tree, subject = broken.tree, subject_of(broken)
    site = Site(tree, broken.tree_check.history, broken.path, Reference("call", "", subject))
    found = next(callees_of(site))
    if not found:
        return
    built = tree.value(broken.path, subject[:-1] if subject[-1] == "__init__" else subject)
    if isinstance(built, Receiver):
        yield from _constructors(broken, built, found.name)
        return
    class_name, _, name = found.name.rpartition(".")
    outline = tree.snapshot.outline(found.homes[0])
    owner = next((owner for owner in outline.classes if owner.rpartition(".")[2] == class_name), "")
    callee = CalledDefinition(owner, name, found.homes[0], (name,), takes_self=False)
    yield replace(callee, takes_self=callee.signature(outline) != found.signatures[0])


def _constructors(broken: BrokenReference, built: Receiver, called_as: str) -> Iterator[CalledDefinition]:
    """The fields of a class and of its bases, up to the first that has an `__init__`."""
    classes = broken.tree.classes
    family = classes.family(built.of)
    if built.known == "super":
        family = family[1:]
    for owner in family:
        spellings = tuple(dict.fromkeys((called_as, owner.name)))
        if "__init__" in classes.read(owner).names:
            yield CalledDefinition(owner.qualified, "__init__", owner.path, spellings, takes_self=True)
            return
        yield CalledDefinition(owner.qualified, "", owner.path, spellings, takes_self=False)
