"""A keyword that was renamed."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from stack.checks.python.rules.calls import callees_of
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, of_fields
from stack.checks.python.values import Receiver
from stack.git.file_log import Touch
from stack.languages.python.facts import Chain, Function, Outline, Reference, Signature
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import word
from stack.repairs.breakage import Breakage, DraftFix, Grounds
from stack.repairs.python.commits import changed_files
from stack.repairs.python.names import changes_of, removal
from stack.repairs.python.reference import File, file_of, subject_of
from stack.repairs.python.tally import Tally, tallied
from stack.repairs.python.trees import definition_in, is_same_code
from stack.repairs.python.votes import RECEIVER, votes_on
from stack.rules import Rule


@dataclass(frozen=True)
class Definition:
    owner: str  # a class, or empty
    name: str  # of the function; empty for the constructor that a class's fields make
    path: str
    spellings: tuple[str, ...]  # the last names under which it is called
    takes_self: bool

    def signature(self, outline: Outline) -> Signature | None:
        read = outline.classes.get(self.owner) if self.owner else outline
        if not self.name:
            return of_fields(outline.classes[self.owner].fields) if read else None
        functions = (
            [each for each in read.names.get(self.name, ()) if isinstance(each, Function)] if read else []
        )
        signature = functions[0].signature if len(functions) == 1 else None
        return bound(signature) if signature and self.takes_self else signature


def renamed_keyword(site: Breakage) -> Iterator[DraftFix]:
    file = file_of(site.path, site.text) if site.rule is Rule.CALL_ARGUMENTS else None
    if file is None:
        return
    keywords = [each for call in calls_at(site, file) for each in call.keywords if each.arg == site.name]
    starts = [file.span(each)[0] for each in keywords]
    if not starts or not all(site.text.startswith(site.name.encode(), start) for start in starts):
        return
    for callee in definitions_called(site):
        for new, grounds in _new_keywords(site, callee, site.name, 3):
            replacements = tuple(Replacement(start, start + len(site.name.encode()), new) for start in starts)
            yield DraftFix(
                "renamed", f"Renamed the keyword {site.name} to {new}.", grounds, Recipe(replacements)
            )


def _new_keywords(site: Breakage, callee: Definition, name: str, steps: int) -> Iterator[tuple[str, Grounds]]:
    library = site.tree_check.snapshot.library
    touch = removal(
        site, callee.path, name, lambda outline: name in parameter_names(callee.signature(outline))
    )
    if not (touch and steps and touch.status == "M"):
        return
    before, after = (
        parameter_names(callee.signature(library.outline(each))) for each in (touch.old_blob, touch.new_blob)
    )
    votes = [
        vote
        for vote in votes_on(library, touch.commit, name)
        if (vote.form == "keyword" and vote.old[0] in callee.spellings)
        or (
            not callee.name and vote.form == "attribute" and vote.owner == callee.owner and len(vote.old) == 2
        )
    ]
    tallies: dict[tuple[Chain, bool], Tally] = {}
    for vote in votes:
        if len(vote.new) == 2 and vote.new[0] == RECEIVER and vote.new[1] in after:
            tallies.setdefault((vote.new, False), Tally()).votes.append(vote)
    if len(before) == len(after) and (new := after[before.index(name)]) not in before:
        _weigh(site, tallies.setdefault(((RECEIVER, new), False), Tally()), callee, touch, name, new)
    now = parameter_names(callee.signature(site.tree_check.snapshot.outline(callee.path)))
    for each in tallied(name, votes, tallies, touch):
        if each.chain[1] in before:
            each = replace(each, grounds=each.grounds.at_most("guess", "it had that parameter before"))
        if each.chain[1] in now and _went_since(site, callee, touch, each.chain[1]):
            yield each.chain[1], each.grounds.at_most("guess", "it has since come to mean something else")
        elif each.chain[1] in now:
            yield each.chain[1], each.grounds
        else:
            later = _new_keywords(site, callee, each.chain[1], steps - 1)
            yield from ((new, each.grounds.then(grounds)) for new, grounds in later)


def _went_since(site: Breakage, callee: Definition, touch: Touch, name: str) -> bool:
    """Whether a later version of the callee lacked the parameter."""
    library, pattern = site.tree_check.snapshot.library, word(name.encode())
    for each in takewhile(lambda later: later.commit != touch.commit, changes_of(site, callee.path)):
        blobs = (each.old_blob, each.new_blob) if each.status == "M" else ()
        may_differ = len({len(pattern.findall(library.texts.read(blob))) for blob in blobs}) > 1
        if may_differ and name not in parameter_names(callee.signature(library.outline(each.old_blob))):
            return True
    return False


def _weigh(site: Breakage, tally: Tally, callee: Definition, touch: Touch, name: str, new_name: str) -> None:
    """A new parameter in the old one's place."""
    home = next((each for each in changed_files(site.repo, touch.commit) if each.path == touch.path), None)
    if not (home and callee.name and home.old.module and home.new.module):
        return  # a field has voted as a use
    old, new = (definition_in(each, callee.owner, callee.name) for each in (home.old.module, home.new.module))
    if not (old and new):
        return
    was, now = (
        [each for each in ast.walk(node) if word in (getattr(each, "arg", 0), getattr(each, "id", 0))]
        for node, word in ((old, name), (new, new_name))
    )
    if is_same_code(old, new, {name: new_name}):
        tally.definition, tally.about_definition = 1 + (len(was) > 1), "the definition is the same"
    else:
        tally.definition = any(vote.is_exact for vote in tally.votes)
    tally.shown = home.evidence(was[0], now[0])


def parameter_names(signature: Signature | None) -> list[str]:
    return [*signature.positional, *signature.keyword_only] if signature else []


def calls_at(site: Breakage, file: File) -> list[ast.Call]:
    """The calls that the findings are about."""
    lines = {finding.line for finding in site.findings}
    return [
        use.node
        for use in file.uses("(")
        if isinstance(use.node, ast.Call)
        and use.node.func.end_lineno in lines
        and use.scope.chain(use.node.func) == subject_of(site)
    ]


def definitions_called(site: Breakage) -> Iterator[Definition]:
    """The definitions that may give the signature: one function, or the fields of a class and its bases."""
    tree = site.tree_check.tree
    found = next(
        callees_of(Site(tree, site.tree_check.history, site.path, Reference("call", "", subject_of(site))))
    )
    if not found:
        return
    owner, _, name = found.name.rpartition(".")
    built = tree.value(site.path, subject_of(site)[: -1 if subject_of(site)[-1] == "__init__" else None])
    if not isinstance(built, Receiver):
        outline = tree.snapshot.outline(found.homes[0])
        owner = next((each for each in outline.classes if each.rpartition(".")[2] == owner), "")
        callee = Definition(owner, name, found.homes[0], (name,), False)
        yield replace(callee, takes_self=callee.signature(outline) != found.signatures[0])
        return
    for each in tree.classes.family(built.of)[built.known == "super" :]:
        has_init = "__init__" in tree.classes.read(each).names
        spellings = tuple(dict.fromkeys((found.name, each.name)))
        yield Definition(each.qualified, "__init__" * has_init, each.path, spellings, has_init)
        if has_init:
            return
