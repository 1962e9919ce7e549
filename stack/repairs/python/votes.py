"""How a commit changed each of its own uses of a name."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from stack.checks.findings import Evidence
from stack.checks.python.library import Library
from stack.git.objects import Oid
from stack.languages.python.facts import CALL, MODULE, SELF, UNKNOWN, Chain, imported
from stack.languages.python.syntax import last_name, parameters
from stack.languages.source import Import
from stack.repairs.breakage import hunk_of
from stack.repairs.python.commits import ChangedFile, Pair, Statement, changed_files
from stack.repairs.python.trees import (
    Leaf,
    are_alike,
    is_bare_call,
    leaves,
    own_children,
    own_nodes,
    path_of,
)

# Roots of a chain, besides an import and a global name of the file.
RECEIVER = "<receiver>"  # whatever stood before the old name
_HAS_OPERANDS = (ast.BinOp, ast.Compare, ast.UnaryOp, ast.Assign, ast.AnnAssign, ast.AugAssign)

Descent = tuple[ast.AST, str, int | None]  # a node, and where in it the next one lies


@dataclass(frozen=True)
class Vote:
    form: Literal["import", "name", "attribute", "keyword"]
    old_path: str
    owner: str  # the class that the use stands in
    old: Chain  # for a keyword, the callee's name and the keyword
    new: Chain  # empty where nothing can be said to have taken its place
    evidence: Evidence
    is_exact: bool = True  # what is passed to it, or calculated with it, stayed as it was
    takes_call: bool = False  # `new` stands for the call of `old`
    words: tuple[str, ...] = ()  # of the new statement


def votes_on(library: Library, commit: Oid, name: str) -> tuple[Vote, ...]:
    def count() -> tuple[Vote, ...]:
        files = [each for each in changed_files(library.repo, commit) if name.encode() in each.old.text]
        return tuple(vote for file in files for vote in (*_import_votes(file, name), *_use_votes(file, name)))

    return library.cache.remembered(("votes", commit, name), tuple[Vote, ...], count)


def _import_votes(file: ChangedFile, name: str) -> Iterator[Vote]:
    for old in file.old_imports:
        successors = [each for each in file.new_imports if each.name == old.name and each.origin[1:]]
        if old.origin[1:] == (name,) and all(each.origin != old.origin for each in successors):
            for new in {each.origin: each for each in successors}.values():
                sides = (_import_lines(file.old.lines, old), _import_lines(file.new.lines, new))
                evidence = Evidence(file.commit, file.path, new.lines.start + 1, hunk_of(*sides))
                yield Vote(
                    "import", file.old_path, "", imported(*old.origin), imported(*new.origin), evidence
                )


def _import_lines(lines: Sequence[bytes], found: Import) -> list[bytes]:
    first, *rest = lines[found.lines.start : found.lines.stop]
    return [first, *(line for line in rest if found.origin[-1].encode() in line or b")" in line)]


def _use_votes(file: ChangedFile, name: str) -> Iterator[Vote]:
    for pair in file.pairs(name):
        for way, node in _mentions(pair.old.node, name):
            if vote := _vote(file, pair, way, node):
                yield vote


def _mentions(statement: ast.AST, name: str) -> Iterator[tuple[list[Descent], ast.AST]]:
    pending: list[tuple[list[Descent], ast.AST]] = [([], statement)]
    for way, node in pending:
        if isinstance(node, ast.Name | ast.Attribute | ast.keyword) and name in (
            getattr(node, field, None) for field in ("id", "attr", "arg")
        ):
            yield way, node
        pending += (([*way, (node, field, at)], child) for field, at, child in own_children(node))


def _vote(file: ChangedFile, pair: Pair, way: list[Descent], node: ast.AST) -> Vote | None:
    form: Literal["name", "attribute", "keyword"]
    old: Chain
    new: Chain
    name: str = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", "")
    receiver = node.value if isinstance(node, ast.Attribute) else None
    if isinstance(node, ast.keyword):
        form, old = "keyword", (last_name(way[-1][0]), name)
    else:
        before = (chain_of(receiver, pair.old, file.old_imports) if receiver else ()) or UNKNOWN
        old = (*before, name) if receiver else _rooted((name,), pair.old, file.old_imports, expands=False)
        form = "attribute" if old[0] == SELF or receiver else "name"
        if form == "name" and old[0] == UNKNOWN[0]:
            return None  # a variable of the function
    if not pair.near:
        return None
    words = tuple(sorted({part for each in pair.near for leaf in each.leaves for part in _words(leaf)}))
    new, is_exact, takes_call = (), False, False
    shown = file.evidence(node, (pair.new or pair.near[0]).node)
    if pair.new and (found := _replacement(pair, pair.new, way, node)):
        replacement, is_exact, takes_call = found
        shown = file.evidence(node, replacement)
        new = _new_chain(file, pair.new, receiver, replacement, old)
        if new[-1] == name and not takes_call and new in (old, (RECEIVER, name)):
            return None
    return Vote(form, file.old_path, pair.old.owner, old, new, shown, is_exact, takes_call, words)


def _words(leaf: Leaf) -> list[str]:
    return leaf.text.replace(CALL, "").split(".") if leaf.is_name else []


def _new_chain(
    file: ChangedFile, statement: Statement, receiver: ast.expr | None, new: ast.AST, old: Chain
) -> Chain:
    if isinstance(new, ast.keyword):
        return RECEIVER, new.arg or ""
    steps: list[str] = []
    inner = new
    while receiver and (isinstance(inner, ast.Attribute) or is_bare_call(inner)):
        steps.insert(0, inner.attr if isinstance(inner, ast.Attribute) else CALL)
        inner = next(child for _, _, child in own_children(inner))
        if leaves(inner) == leaves(receiver) and steps[0] != CALL:
            return RECEIVER, *steps
    chain = chain_of(new, statement, file.new_imports)
    return (RECEIVER, *chain[1:]) if chain[0] == old[0] == SELF and len(old) == 2 and chain[1:] else chain


def _replacement(
    pair: Pair, new: Statement, way: list[Descent], node: ast.AST
) -> tuple[ast.AST, bool, bool] | None:
    """What stands in the node's place, whether all around it is alike, and whether it replaces a call too."""
    matches = [new.node]
    for parent, field, at in way:
        if (child := counterpart(parent, field, at, matches[-1])) is None:
            break
        matches.append(child)
    olds = [*(parent for parent, _, _ in way), node]
    is_called = way[-1][1] == "func"
    takes_call = is_called and is_bare_call(olds[-2]) and len(matches) >= len(way)
    takes_call = takes_call and not isinstance(matches[len(way) - 1], ast.Call)
    depth = len(way) - takes_call
    if len(matches) <= depth:
        return None
    old, replacement = olds[depth], matches[depth]
    rest, new_rest = leaves(pair.old.node, old), leaves(new.node, replacement)
    if pair.is_one_for_one:
        renamed = Leaf(last_name(node) or getattr(node, "arg", ""), True)
        successor = Leaf(last_name(replacement) or getattr(replacement, "arg", None) or "", True)
        rest = [successor if leaf == renamed and leaf not in new_rest else leaf for leaf in rest]
    if 2 * (Counter(rest) & Counter(new_rest)).total() < len(rest) and not (
        pair.is_one_for_one and are_alike(rest, new_rest)
    ):
        return None
    if isinstance(old, ast.keyword) and isinstance(replacement, ast.keyword):
        return replacement, are_alike(leaves(old.value), leaves(replacement.value)), False
    # A call's arguments belong to the use, and so do the operands beside its result.
    is_exact = True
    for level in (depth - 1, depth - 2) if is_called and not takes_call else (depth - 1,):
        if level >= 0 and (isinstance(olds[level], _HAS_OPERANDS) or way[level][1] == "func"):
            is_target = way[level][1] in ("target", "targets")
            if is_target or not isinstance(olds[level], ast.Assign | ast.AnnAssign):
                sides = leaves(olds[level], olds[level + 1]), leaves(matches[level], matches[level + 1])
                is_exact &= are_alike(*sides)
    return replacement, is_exact, takes_call


def counterpart(old: ast.AST, field: str, at: int | None, new: ast.AST) -> ast.AST | None:
    """The child of `new` that stands for one of `old`."""
    if type(old) is not type(new):
        return None
    value = getattr(new, field, None)
    if at is None:
        # In a path that has grown or shrunk, the steps no longer line up.
        is_shifted = isinstance(old, ast.Attribute) and old.attr != getattr(new, "attr", None)
        return None if is_shifted else value
    before, after = getattr(old, field), value or []
    if field == "keywords":
        names = {each.arg for each in before}
        if same := [each for each in after if each.arg == before[at].arg]:
            return same[0] if before[at].arg else None
        fresh = [each for each in after if each.arg and each.arg not in names]
        alike = [each for each in fresh if leaves(each.value) == leaves(before[at].value)]
        if len(alike) == 1:
            return alike[0]  # type: ignore[no-any-return]
        return after[at] if len(before) == len(after) and after[at] in fresh else None
    return after[at] if len(before) == len(after) else None


def chain_of(node: ast.AST, statement: Statement, imports: Sequence[Import]) -> Chain:
    path = path_of(node)
    return _rooted(path, statement, imports) if path else UNKNOWN


def _rooted(path: Chain, statement: Statement, imports: Sequence[Import], expands: bool = True) -> Chain:
    """A path, with its first name replaced by what that stands for."""
    root, function = path[0], statement.function
    if root in ("self", "cls") and statement.owner:
        return SELF, *path[1:]
    if function:
        nodes = list(ast.walk(function))
        is_global = any(isinstance(each, ast.Global) and root in each.names for each in nodes)
        stores = [
            each
            for each in nodes
            if isinstance(each, ast.Name) and each.id == root and type(each.ctx) is ast.Store
        ]
        if not is_global and (stores or root in (each.arg for each in parameters(function.args))):
            values = [each.value for each in nodes if isinstance(each, ast.Assign) and each.targets == stores]
            held = (
                path_of(values[0]) if values and expands and root not in _parameter_names(statement) else None
            )
            return _rooted((*held, *path[1:]), statement, imports, False) if held else (*UNKNOWN, *path[1:])
    elif statement.owner and any(
        isinstance(each, ast.Name) and each.id == root and type(each.ctx) is ast.Store
        for each in own_nodes(statement.node)
    ):
        return SELF, *path
    origins = {each.origin for each in imports if each.name == root}
    if len(origins) == 1:
        module, *name = origins.pop()
        is_dotted = not name and module.partition(".")[0] == root
        return MODULE + (root if is_dotted else module), *name, *path[1:]
    return (*UNKNOWN, *path[1:]) if origins else path


def _parameter_names(statement: Statement) -> list[str]:
    return [each.arg for each in parameters(statement.function.args)] if statement.function else []
