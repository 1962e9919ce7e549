"""Calls that a changed signature refuses: a keyword was renamed, or an argument added."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stack.checks.findings import Recipe, Replacement
from stack.checks.python.rules.calls import callees_of
from stack.checks.python.rules.contracts import family_of
from stack.checks.python.rules.site import Site as RuleSite
from stack.checks.python.signatures import bound, of_fields
from stack.checks.python.values import Receiver
from stack.checks.repairs.python.commits import ChangedFile, Statement, changed_files
from stack.checks.repairs.python.names import changes_of, removal
from stack.checks.repairs.python.reference import File, file_of, subject_of
from stack.checks.repairs.python.successors import Tally, tallied
from stack.checks.repairs.python.trees import definition_in, is_same_code, own_nodes
from stack.checks.repairs.python.votes import RECEIVER, votes_on
from stack.checks.repairs.site import Grounds, Proposal, Site
from stack.git.file_log import Touch
from stack.languages.python.facts import Chain, Function, Outline, Reference, Signature
from stack.languages.python.syntax import last_name
from stack.languages.source import as_name, indent, line_end
from stack.text import counted

_VERSIONS_READ = 200


@dataclass(frozen=True)
class _Callee:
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


def renamed_keyword(site: Site) -> Iterator[Proposal]:
    file, calls = _calls(site)
    keywords = [each for call in calls for each in call.keywords if each.arg == site.name]
    starts = [file.span(each)[0] for each in keywords] if file else []
    if not starts or not all(site.text.startswith(site.name.encode(), start) for start in starts):
        return
    for callee in _callees(site):
        for new, grounds in _new_keywords(site, callee, site.name, 3):
            replacements = tuple(Replacement(start, start + len(site.name.encode()), new) for start in starts)
            yield Proposal(
                "renamed", f"Renamed the keyword {site.name} to {new}.", grounds, Recipe(replacements)
            )


def _new_keywords(site: Site, callee: _Callee, name: str, steps: int) -> Iterator[tuple[str, Grounds]]:
    library = site.survey.snapshot.library
    touch = removal(site, callee.path, name, lambda outline: name in _names(callee.signature(outline)))
    if not (touch and steps and touch.status == "M"):
        return
    before, after = (
        _names(callee.signature(library.outline(each))) for each in (touch.old_blob, touch.new_blob)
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
    now = _names(callee.signature(site.survey.snapshot.outline(callee.path)))
    for each in tallied(votes, tallies, touch):
        if each.chain[1] in now:
            yield each.chain[1], each.grounds
        else:
            later = _new_keywords(site, callee, each.chain[1], steps - 1)
            yield from ((new, each.grounds.then(grounds)) for new, grounds in later)


def _weigh(site: Site, tally: Tally, callee: _Callee, touch: Touch, name: str, new_name: str) -> None:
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
        tally.definition = 1 + (len(was) > 1)
    else:
        tally.definition = any(vote.is_exact for vote in tally.votes)
    tally.shown = home.evidence(was[0], now[0])


def added_argument(site: Site) -> Iterator[Proposal]:
    file, calls = _calls(site)
    if not (file and calls) or any(each.arg in (site.name, None) for call in calls for each in call.keywords):
        return
    for callee in _callees(site):
        if not (added := _addition(site, callee, calls[0])):
            continue
        touch, signature, name = added
        for text, by_position, grounds in _values(site, callee, touch, signature, name):
            replacements = [_insertion(file, call, signature, name, text, by_position) for call in calls]
            if None not in replacements:
                recipe = Recipe(tuple(filter(None, replacements)))
                yield Proposal("added-argument", f"Passed {text} as {name}.", grounds, recipe)


def _addition(site: Site, callee: _Callee, call: ast.Call) -> tuple[Touch, Signature, str] | None:
    """The newest change that gave the callee a required parameter, if it gave just one."""
    library = site.survey.snapshot.library
    now = callee.signature(site.survey.snapshot.outline(callee.path))
    required = [name for name in _names(now) if now and name not in now.optional]
    required = [name for name in required if name not in (each.arg for each in call.keywords)]
    for _, touch in zip(range(_VERSIONS_READ), changes_of(site, callee.path), strict=False):
        if touch.status != "M" or not now:
            continue
        # Parsing is slow, and a change that adds no mention of a parameter has not added it.
        old, new = library.texts.read(touch.old_blob), library.texts.read(touch.new_blob)
        if all(old.count(name.encode()) == new.count(name.encode()) for name in required):
            continue
        before = callee.signature(library.outline(touch.old_blob))
        added = [name for name in required if name not in _names(before)]
        if before is None or added:
            kept = [name for name in _names(now) if name in _names(before)]
            return (touch, now, added[0]) if len(added) == 1 and kept == _names(before) else None
    return None


def _values(
    site: Site, callee: _Callee, touch: Touch, signature: Signature, name: str
) -> Iterator[tuple[str, bool, Grounds]]:
    """What the commit passes, and whether by position."""
    seen: dict[str, list[tuple[ChangedFile, ast.Call, ast.Call, ast.expr]]] = {}
    for file in changed_files(site.repo, touch.commit):
        for pair in (pair for spelling in callee.spellings for pair in file.pairs(spelling)):
            for old, new in zip(_calls_in(pair.old, callee), _calls_in(pair.new, callee), strict=False):
                if value := _argument(new, signature, name):
                    seen.setdefault(ast.dump(value), []).append((file, old, new, value))
    for alike in sorted(seen.values(), key=len, reverse=True):
        file, old, new, value = alike[0]
        grounds = Grounds(
            "sure", f"{counted(len(alike), 'call')} got it", (file.evidence(old, new),), touch.commit
        )
        if len(seen) > 1:
            grounds = grounds.at_most("guess", "others got another value")
        if len(alike) < 2:
            grounds = grounds.at_most("likely", "nothing else confirms it")
        if any(isinstance(each, ast.Name) for each in ast.walk(value)):
            grounds = grounds.at_most("likely", "its names may mean something else here")
        text = ast.get_source_segment(as_name(file.new.text), value) or ""
        yield text if text and "\n" not in text else ast.unparse(value), value in new.args, grounds


def _calls_in(statement: Statement | None, callee: _Callee) -> list[ast.Call]:
    nodes = own_nodes(statement.node) if statement else ()
    return [each for each in nodes if isinstance(each, ast.Call) and last_name(each) in callee.spellings]


def _argument(call: ast.Call, signature: Signature, name: str) -> ast.expr | None:
    given = {each.arg: each.value for each in call.keywords}
    if not any(isinstance(each, ast.Starred) for each in call.args):
        given |= zip(signature.positional, call.args, strict=False)
    return given.get(name)


def _insertion(
    file: File, call: ast.Call, signature: Signature, name: str, value: str, by_position: bool
) -> Replacement | None:
    """On a line of its own, where the argument beside it has one."""
    given = [*call.args, *call.keywords]
    place = signature.positional.index(name) if name in signature.positional else len(given) + 1
    if place < len(call.args) or (place == len(call.args) and by_position):
        text = value
    else:
        text, place = f"{name}={value}", len(given)
    start, end = file.span(given[min(place, len(given) - 1)] if given else call)
    before = file.text[file.text.rfind(b"\n", 0, start) + 1 : start]
    gap = as_name(line_end(file.text) + before) if before == indent(before) else " "
    if any(isinstance(each, ast.Starred | ast.GeneratorExp) for each in given):
        return None
    if not given:
        return Replacement(end - 1, end - 1, text)
    if place < len(given):
        return Replacement(start, start, f"{text},{gap}")
    rest = file.text[end : file.text.find(b"\n", end) + 1]
    if gap != " " and rest.startswith(b",") and rest[1:].strip()[:1] in (b"", b"#"):
        at = end + len(rest.rstrip(b"\r\n"))
        return Replacement(at, at, f"{gap}{text},")
    return Replacement(end, end, f",{gap}{text}")


def _names(signature: Signature | None) -> list[str]:
    return [*signature.positional, *signature.keyword_only] if signature else []


def _calls(site: Site) -> tuple[File | None, list[ast.Call]]:
    """The calls that the findings are about."""
    file = file_of(site.path, site.text) if site.rule == "call-arguments" else None
    lines = {each.line for each in site.findings}
    return file, [
        use.node
        for use in (file.uses("(") if file else ())
        if isinstance(use.node, ast.Call)
        and use.node.func.end_lineno in lines
        and use.scope.chain(use.node.func) == subject_of(site)
    ]


def _callees(site: Site) -> Iterator[_Callee]:
    """The definitions that may give the signature: one function, or the fields of a class and its bases."""
    tree = site.survey.tree
    found = next(
        callees_of(RuleSite(tree, site.survey.past, site.path, Reference("call", "", subject_of(site))))
    )
    if not found:
        return
    owner, _, name = found.name.rpartition(".")
    built = tree.value(site.path, subject_of(site)[: -1 if subject_of(site)[-1] == "__init__" else None])
    if not isinstance(built, Receiver):
        outline = tree.snapshot.outline(found.homes[0])
        owner = next((each for each in outline.classes if each.rpartition(".")[2] == owner), "")
        callee = _Callee(owner, name, found.homes[0], (name,), False)
        yield replace(callee, takes_self=callee.signature(outline) != found.signatures[0])
        return
    for each in family_of(tree, built.of)[built.known == "super" :]:
        has_init = "__init__" in tree.classes.read(each).names
        spellings = tuple(dict.fromkeys((found.name, each.name)))
        yield _Callee(each.qualified, "__init__" * has_init, each.path, spellings, has_init)
        if has_init:
            return
