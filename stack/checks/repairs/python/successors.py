"""What took the place of a name that is gone, as far as the commits that changed it agree."""

import ast
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from stack.checks.findings import Evidence
from stack.checks.python.definitions import owners
from stack.checks.python.layout import Module
from stack.checks.python.rules.attributes import gives
from stack.checks.python.values import ClassId, External, Receiver, Value
from stack.checks.repairs.python.commits import ChangedFile, changed_files
from stack.checks.repairs.python.names import (
    absolute,
    anywhere,
    module_at_tip,
    module_name,
    paths_of,
    removal,
)
from stack.checks.repairs.python.trees import (
    DefinitionNode,
    blocks_of,
    code_of,
    definition_in,
    is_distinctive,
    is_same_code,
    path_of,
)
from stack.checks.repairs.python.votes import RECEIVER, SELF, Vote, votes_on
from stack.checks.repairs.site import Grounds, Site, hunk_of
from stack.compare.upstream import in_commit
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, Chain, Outline, imported
from stack.languages.python.source import Python, lines_of
from stack.languages.python.words import has_line, line_pattern
from stack.text import counted

_MOST_STEPS = 4  # from commit to commit
_NEEDED = 2  # points, to be sure: a use gives one, and an unmistakable definition two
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
    shown: Evidence | None = None


def tallied(
    votes: Sequence[Vote], tallies: dict[tuple[Chain, bool], Tally], touch: Touch
) -> Iterator[Successor]:
    """A majority is never sure: upstream may have split one thing in two."""
    for (chain, takes_call), tally in sorted(tallies.items(), key=lambda each: -len(each[1].votes)):
        exact = [vote for vote in tally.votes if vote.is_exact]
        usable = [vote for other in tallies.values() if other is not tally for vote in other.votes]
        rivals = len(usable) + sum(other.definition > 1 for other in tallies.values() if other is not tally)
        last = next(step for step in reversed(chain) if step != CALL)
        # These went to the same name with something else changed, or to what cannot be written here.
        doubts = sum(
            (last in vote.words and not (vote.is_exact and vote.new[1:] and vote.new[-1] == chain[-1]))
            or (bool(vote.new) and vote.new[-1] != chain[-1])
            for vote in votes
            if vote not in exact and vote not in usable
        )
        points = len(exact) + tally.definition
        said = [f"{counted(len(exact), 'use')} changed so"] if exact else []
        said += {0: [], 1: ["it is defined there"], 2: ["the definition is the same"]}[tally.definition]
        shown = next((vote.evidence for vote in (*exact, *tally.votes)), tally.shown)
        grounds = Grounds(
            "sure", " and ".join(said) or "a use got this name", (shown,) if shown else (), touch.commit
        )
        if rivals:
            why = f"{counted(rivals, 'other')} did not"
            grounds = grounds.at_most("likely" if len(exact) >= _FOR_EACH_RIVAL * rivals else "guess", why)
        if doubts and tally.definition < _NEEDED:
            why = f"{counted(doubts, 'use')} changed in more than that"
            grounds = grounds.at_most("likely" if len(exact) > doubts else "guess", why)
        if points < _NEEDED:
            grounds = grounds.at_most("likely" if points else "guess", "nothing else confirms it")
        yield Successor(chain, grounds, takes_call)


def of_global(site: Site, module: str, name: str, steps: int = _MOST_STEPS) -> list[Successor]:
    for path in paths_of(site, module) if steps > 0 else ():
        if touch := removal(site, path, name, lambda outline: name in outline.names):
            found = _after_global(site, touch, module, name)
            return [settled for each in found for settled in _settled(site, each, None, steps - 1)]
    return of_module(site, f"{module}.{name}", steps)


def of_module(site: Site, module: str, steps: int = _MOST_STEPS) -> list[Successor]:
    """The chain has the package, and the module's name in it if it has a package."""
    for path in paths_of(site, module) if steps > 0 else ():
        touch = next(iter(site.history(path)), None)
        new_path = touch and touch.status == "D" and in_commit(site.repo, touch.commit).renames.get(path)
        if not (touch and new_path):
            continue
        evidence = Evidence(
            touch.commit,
            new_path,
            0,
            hunk_of([path.encode(errors="replace")], [new_path.encode(errors="replace")]),
        )
        grounds, new = (
            Grounds("sure", "the file was renamed", (evidence,), touch.commit),
            module_name(site, new_path),
        )
        if path.endswith("__init__.py") and not site.repo.size(touch.old_blob):
            grounds = grounds.at_most("guess", "it is empty, like any other")
        if module_at_tip(site, new):
            return [Successor(imported(*new.rsplit(".", 1)), grounds)]
        return [replace(each, grounds=grounds.then(each.grounds)) for each in of_module(site, new, steps - 1)]
    return []


def _after_global(site: Site, touch: Touch, module: str, name: str) -> Iterator[Successor]:
    library = site.survey.snapshot.library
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
    tallies = _grouped(site, votes)
    for file in files:
        for new_name in _born(file, name, old if file is home else None):
            chain = imported(module_name(site, file.path), new_name)
            tallies.setdefault(_known_as(site, tallies, (chain, False)), Tally())
    for (chain, takes_call), tally in tallies.items():
        for file in files if len(chain) == 2 and not takes_call else ():
            if _is_born(file, chain[1]) and _is_same(
                site, imported(module_name(site, file.path), chain[1]), chain
            ):
                _weigh(tally, home, file, "", name, chain[1])
    yield from tallied(votes, tallies, touch)


def _origin(site: Site, touch: Touch, name: str) -> Iterator[Successor]:
    """For a name that its module only imported."""
    source = Python(site.repo.read(touch.old_blob))
    found = [each for each in source.imports() if each.name == name]
    found = [each for each in found if each.is_plain] or found
    if len({each.origin for each in found}) == 1:
        module, *rest = found[0].origin
        lines = source.lines[found[0].lines.start : found[0].lines.stop]
        lines = [lines[0], *(line for line in lines[1:] if name.encode() in line)]
        evidence = Evidence(touch.commit, touch.path, 0, hunk_of(lines, []))
        grounds = Grounds("sure", "it came from there", (evidence,), touch.commit)
        if not found[0].is_plain:
            grounds = grounds.at_most("guess", "only under a condition")
        yield Successor(imported(absolute(site, touch.path, module), *rest), grounds)


def _is_about(site: Site, vote: Vote, touch: Touch, name: str) -> bool:
    """Whether a use means this definition, and not a namesake."""
    if vote.form == "keyword" or vote.old[0] in (SELF, "?"):
        return False
    chain = anywhere(site, vote.old_path, vote.old)
    module, parent = ".".join(chain[:-1]).removeprefix(MODULE), site.repo.commit(touch.commit).parents[0]
    for _ in range(_MOST_STEPS):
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


def _global_way(site: Site, vote: Vote) -> Chain:
    if vote.new[:1] == (RECEIVER,):
        chain = anywhere(site, vote.old_path, vote.old)
        return ".".join(chain[:-1]), *vote.new[1:]
    chain = anywhere(site, vote.evidence.path, vote.new) if vote.new else ()
    while chain[2:] and chain[0].startswith(MODULE) and paths_of(site, f"{chain[0][1:]}.{chain[1]}"):
        chain = (f"{chain[0]}.{chain[1]}", *chain[2:])
    return chain


def _grouped(site: Site, votes: Sequence[Vote]) -> dict[tuple[Chain, bool], Tally]:
    tallies: dict[tuple[Chain, bool], Tally] = {}
    usable = [vote for vote in votes if vote.new[1:] and vote.new[0].startswith((MODULE, RECEIVER))]
    # Of two spellings of one thing, the commoner among imports names the tally.
    spellings = [vote.new for vote in usable if vote.old[0].startswith(MODULE)]
    for vote in sorted(usable, key=lambda each: -spellings.count(each.new)):
        tallies.setdefault(_known_as(site, tallies, (vote.new, vote.takes_call)), Tally()).votes.append(vote)
    return tallies


def _known_as(
    site: Site, tallies: dict[tuple[Chain, bool], Tally], way: tuple[Chain, bool]
) -> tuple[Chain, bool]:
    return next((each for each in tallies if each[1] == way[1] and _is_same(site, each[0], way[0])), way)


def _is_same(site: Site, one: Chain, other: Chain) -> bool:
    """Whether two chains differ only in the module through which they import."""
    return one == other or (one[1:] == other[1:] and _source_of(site, one) == _source_of(site, other))


def _source_of(site: Site, chain: Chain) -> Chain:
    tree, chain = site.survey.tree, chain[:2]
    for _ in range(_MOST_STEPS if chain[0].startswith(MODULE) else 0):
        module = module_at_tip(site, chain[0][1:])
        path = module and tree.provider(module, chain[1])
        bindings = tree.snapshot.outline(path).names.get(chain[1], []) if path else []
        if path and len(bindings) == 1 and isinstance(bindings[0], tuple) and bindings[0][1:] == chain[1:]:
            chain = anywhere(site, path, bindings[0])
        else:
            return imported(module_name(site, path), chain[1]) if path else chain
    return chain


def _is_born(file: ChangedFile, name: str, owner: str = "") -> bool:
    def defines(source: Python) -> bool:
        is_possible = has_line(source.text, name, _DEFINING)
        return (
            is_possible
            and source.module is not None
            and definition_in(source.module, owner, name) is not None
        )

    return defines(file.new) and (not defines(file.old) or (file.old_path != file.path and not owner))


def _born(file: ChangedFile, name: str, old: ast.stmt | None, owner: str = "") -> Iterator[str]:
    """The new definitions in a file that have the old name, or the old code."""
    if _is_born(file, name, owner):
        yield name
    module = file.new.module if isinstance(old, DefinitionNode) else None
    holder = definition_in(module, *owner.rpartition(".")[::2]) if module and owner else module
    for new in blocks_of(holder) if holder and old else ():
        is_renamed = isinstance(new, DefinitionNode) and old and is_same_code(old, new, {name: new.name})
        if is_renamed and isinstance(new, DefinitionNode) and _is_born(file, new.name, owner):
            yield new.name


def _weigh(tally: Tally, home: ChangedFile, file: ChangedFile, owner: str, name: str, new_name: str) -> None:
    """Adds what a new definition says."""
    old = definition_in(home.old.module, owner, name) if home.old.module else None
    new = definition_in(file.new.module, owner, new_name) if file.new.module else None
    if not (old and new):
        return
    is_same = is_same_code(old, new, {name: new_name})
    if name == new_name:
        tally.definition = 2 if is_same or file is home else 1
    elif isinstance(old, DefinitionNode):  # an assignment has voted as a use
        tally.definition = (
            2 if is_same and is_distinctive(old) else is_same or any(v.is_exact for v in tally.votes)
        )
    sides = ([each.lines[node.lineno - 1]] for each, node in ((home.old, old), (file.new, new)))
    tally.shown = Evidence(file.commit, file.path, lines_of(new).start + 1, hunk_of(*sides))


def has_member(outline: Outline, owner: str, name: str) -> bool:
    read = outline.classes.get(owner)
    return read is not None and (name in read.names or name in read.attributes)


def relatives_of(site: Site, which: ClassId) -> list[ClassId]:
    """The class, its bases and its subclasses."""
    classes = site.survey.tree.classes
    if not classes.exists(which):
        return [which]
    orders = classes.orders_for(Receiver(which, True, "self"))
    return list(dict.fromkeys(each for order in orders for each in order if isinstance(each, ClassId)))


def member_removals(site: Site, which: ClassId, name: str) -> Iterator[tuple[ClassId, Touch]]:
    """The classes of its family that lost the name, nearest first."""
    for owner in relatives_of(site, which):
        if touch := removal(
            site, owner.path, name, functools.partial(has_member, owner=owner.qualified, name=name)
        ):
            yield owner, touch


def of_member(site: Site, which: ClassId, name: str, steps: int = _MOST_STEPS) -> list[Successor]:
    removals = member_removals(site, which, name)
    if not (steps > 0 and (removed := next(removals, None))):
        return []
    owner, touch = removed
    votes = _member_votes(site, touch, name, relatives_of(site, which))
    tallies = _grouped(site, votes)
    if home := next(
        (each for each in changed_files(site.repo, touch.commit) if each.old_path == touch.path), None
    ):
        old = definition_in(home.old.module, owner.qualified, name) if home.old.module else None
        for new_name in _born(home, name, old, owner.qualified):
            tallies.setdefault(((RECEIVER, new_name), False), Tally())
        for (chain, takes_call), tally in tallies.items():
            if chain[0] != RECEIVER or takes_call:
                continue
            if chain[2:] == (name,) and any(vote.is_exact for vote in tally.votes):
                tally.definition = 1  # `_settled` looks it up there
            elif len(chain) == 2 and _is_born(home, chain[1], owner.qualified):
                _weigh(tally, home, home, owner.qualified, name, chain[1])
    found = list(tallied(votes, tallies, touch))
    classes = site.survey.tree.classes
    is_below = classes.exists(which) and owner not in classes.order(which)
    if found and is_below and any(other.commit != touch.commit for _, other in removals):
        why = "another subclass lost it in another commit"
        found = [replace(each, grounds=each.grounds.at_most("likely", why)) for each in found]
    return [settled for each in found for settled in _settled(site, each, which, steps - 1)]


def _member_votes(site: Site, touch: Touch, name: str, family: Sequence[ClassId]) -> list[Vote]:
    """The class's own uses, and those on other objects that no unrelated class explains."""
    votes = [
        replace(vote, new=vote.new and anywhere(site, vote.evidence.path, vote.new))
        for vote in votes_on(site.survey.snapshot.library, touch.commit, name)
        if vote.form == "attribute"
    ]
    names = {each.name for each in family}
    inside = [vote for vote in votes if vote.old == (SELF, name)]
    own = [vote for vote in inside if vote.owner in names]
    strangers = {vote.new for vote in inside if vote not in own} - {vote.new for vote in own}
    return own + [vote for vote in votes if vote not in inside and vote.new not in strangers]


def _settled(site: Site, found: Successor, which: ClassId | None, steps: int) -> list[Successor]:
    """Follows each name of the chain that has gone in its turn."""
    tree, (root, *rest) = site.survey.tree, found.chain
    value: Value = None
    if root == RECEIVER:
        value = Receiver(which, True, "self") if which and tree.classes.exists(which) else None
    elif not (value := module_at_tip(site, root[1:])):
        if not paths_of(site, root[1:]) and isinstance(tree.imported(site.path, root[1:]), External):
            return [found]
        if not rest:
            return []
    for at, step in enumerate(rest, 1):
        if at == 1 and root != RECEIVER and not (isinstance(value, Module) and _has(site, value, step)):
            later = of_global(site, root[1:], step, steps)
        elif isinstance(value, Receiver) and step != CALL and not _gives(site, value, step):
            later = of_member(site, value.of, step, steps)
        elif value is None:
            return [
                replace(found, grounds=found.grounds.at_most("likely", f'"{step}" could not be looked up'))
            ]
        else:
            value = tree.step(value, step)
            continue
        joined = (_joined(found, at, each) for each in later)
        return (
            [each for one in joined if one for each in _settled(site, one, which, steps - 1)]
            if steps > 0
            else []
        )
    return [found]


def _has(site: Site, module: Module, name: str) -> bool:
    tree = site.survey.tree
    return bool(tree.provider(module, name) or tree.snapshot.layout.child(module, name))


def _gives(site: Site, receiver: Receiver, name: str) -> bool:
    tree = site.survey.tree
    return any(gives(tree, order, name) for order in tree.classes.orders_for(receiver))


def _joined(first: Successor, at: int, later: Successor) -> Successor | None:
    """`first`, with the step at `at` replaced by `later`."""
    head = (*first.chain[:at], *later.chain[1:]) if later.chain[0] == RECEIVER else later.chain
    tail, takes_call = first.chain[at + 1 :], first.takes_call
    if later.takes_call:
        if tail[:1] != (CALL,) and (tail or takes_call):
            return None
        tail, takes_call = tail[1:], takes_call or not tail
    return Successor((*head, *tail), first.grounds.then(later.grounds), takes_call)
