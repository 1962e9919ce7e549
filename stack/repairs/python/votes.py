"""How a commit changed each of its own uses of a name."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from stack.checks.findings import Evidence
from stack.checks.python.library import Library
from stack.git.objects import Oid
from stack.languages.python.facts import CALL, SELF, UNKNOWN, Chain, imported
from stack.languages.python.syntax import FunctionNode, last_name, parameters
from stack.languages.source import Import
from stack.repairs.broken import hunk_of
from stack.repairs.python.commits import ChangedFile, ChangedStatement, Pair, changed_files
from stack.repairs.python.trees import Leaf, are_alike, is_bare_call, leaves, own_children, own_nodes, path_of

# Roots of a chain, besides an import and a global name of the file.
RECEIVER = "<receiver>"  # whatever stood before the old name
_HAS_OPERANDS = (ast.BinOp, ast.Compare, ast.UnaryOp, ast.Assign, ast.AnnAssign, ast.AugAssign)

UseForm = Literal["import", "name", "attribute", "keyword"]


class Descent(NamedTuple):
    """One step from a statement down to a use: a node, and where in it the next one lies."""

    node: ast.AST
    field: str
    position: int | None


@dataclass(frozen=True)
class Vote:
    """What became of one use."""

    form: UseForm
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
        votes: list[Vote] = []
        for file in changed_files(library.repo, commit):
            if name.encode() in file.old.text:
                votes += _import_votes(file, name)
                votes += _use_votes(file, name)
        return tuple(votes)

    return library.cache.remembered(("votes", commit, name), tuple[Vote, ...], count)


def _import_votes(file: ChangedFile, name: str) -> Iterator[Vote]:
    for old in file.old_imports:
        if old.origin[1:] != (name,):
            continue
        successors = {new.origin: new for new in file.new_imports if new.name == old.name and new.origin[1:]}
        if old.origin in successors:
            continue
        for new in successors.values():
            hunk = hunk_of(_import_lines(file.old.lines, old), _import_lines(file.new.lines, new))
            evidence = Evidence(file.commit, file.path, new.lines.start + 1, hunk)
            yield Vote("import", file.old_path, "", imported(*old.origin), imported(*new.origin), evidence)


def _import_lines(lines: Sequence[bytes], found: Import) -> list[bytes]:
    first, *rest = lines[found.lines.start : found.lines.stop]
    return [first, *(line for line in rest if found.origin[-1].encode() in line or b")" in line)]


def _use_votes(file: ChangedFile, name: str) -> Iterator[Vote]:
    for pair in file.pairs(name):
        for trail, node in _mentions(pair.old.node, name):
            if vote := _vote(file, pair, trail, node):
                yield vote


def _mentions(statement: ast.AST, name: str) -> Iterator[tuple[list[Descent], ast.AST]]:
    pending: list[tuple[list[Descent], ast.AST]] = [([], statement)]
    for trail, node in pending:
        if _own_name(node) == name:
            yield trail, node
        for field, position, child in own_children(node):
            pending.append(([*trail, Descent(node, field, position)], child))


def _own_name(node: ast.AST) -> str:
    """Of a variable, an attribute or a keyword."""
    if isinstance(node, ast.Name | ast.Attribute):
        return last_name(node)
    if isinstance(node, ast.keyword):
        return node.arg or ""
    return ""


def _vote(file: ChangedFile, pair: Pair, trail: list[Descent], node: ast.AST) -> Vote | None:
    form, old = _old_use(file, pair.old, trail, node)
    is_local = form == "name" and old[0] == UNKNOWN[0]
    if is_local or not pair.near:
        return None
    words = _words(pair.near)
    if not (pair.new and (found := _replacement(pair, pair.new, trail, node))):
        evidence = file.evidence(node, (pair.new or pair.near[0]).node)
        return Vote(form, file.old_path, pair.old.owner, old, (), evidence, is_exact=False, words=words)
    replacement, is_exact, takes_call = found
    new = _new_chain(file, pair.new, node, replacement, old)
    name = _own_name(node)
    is_unchanged = new[-1] == name and not takes_call and new in (old, (RECEIVER, name))
    if is_unchanged:
        return None
    evidence = file.evidence(node, replacement)
    return Vote(form, file.old_path, pair.old.owner, old, new, evidence, is_exact, takes_call, words)


def _old_use(
    file: ChangedFile, statement: ChangedStatement, trail: list[Descent], node: ast.AST
) -> tuple[UseForm, Chain]:
    name = _own_name(node)
    if isinstance(node, ast.keyword):
        return "keyword", (last_name(trail[-1].node), name)
    if isinstance(node, ast.Attribute):
        return "attribute", (*_chain_of(node.value, statement, file.old_imports), name)
    chain = _rooted((name,), statement, file.old_imports, expands=False)
    if chain[0] == SELF:
        return "attribute", chain
    return "name", chain


def _words(statements: Sequence[ChangedStatement]) -> tuple[str, ...]:
    words = set()
    for statement in statements:
        for leaf in statement.leaves:
            if leaf.is_name:
                words.update(leaf.text.replace(CALL, "").split("."))
    return tuple(sorted(words))


def _new_chain(
    file: ChangedFile, statement: ChangedStatement, old_node: ast.AST, new: ast.AST, old: Chain
) -> Chain:
    if isinstance(new, ast.keyword):
        return RECEIVER, new.arg or ""
    if isinstance(old_node, ast.Attribute) and (steps := _steps_from(old_node.value, new)):
        return RECEIVER, *steps
    chain = _chain_of(new, statement, file.new_imports)
    if chain[0] == old[0] == SELF and len(old) == 2 and len(chain) > 1:
        return RECEIVER, *chain[1:]
    return chain


def _steps_from(receiver: ast.expr, node: ast.AST) -> list[str]:
    """The attributes and calls that lead from a receiver to a node. Empty if it does not start with it."""
    steps: list[str] = []
    while True:
        if isinstance(node, ast.Attribute):
            steps.insert(0, node.attr)
            node = node.value
            if leaves(node) == leaves(receiver):
                return steps
        elif is_bare_call(node):
            steps.insert(0, CALL)
            node = node.func
        else:
            return []


def _replacement(
    pair: Pair, statement: ChangedStatement, trail: list[Descent], node: ast.AST
) -> tuple[ast.AST, bool, bool] | None:
    """What stands in the node's place, whether all around it is alike, and whether it replaces a call too."""
    olds = [*(descent.node for descent in trail), node]
    news = _counterparts(trail, statement.node)
    depth = len(trail)
    is_called = trail[-1].field == "func"
    takes_call = is_called and _has_lost_call(trail, news)
    if takes_call:
        depth -= 1
    if len(news) <= depth:
        return None
    old, new = olds[depth], news[depth]
    rest, new_rest = leaves(pair.old.node, without=old), leaves(statement.node, without=new)
    if pair.is_one_for_one:
        rest = _with_rename(rest, new_rest, node, new)
    is_mostly_kept = 2 * (Counter(rest) & Counter(new_rest)).total() >= len(rest)
    if not (is_mostly_kept or (pair.is_one_for_one and are_alike(rest, new_rest))):
        return None
    if isinstance(old, ast.keyword) and isinstance(new, ast.keyword):
        return new, are_alike(leaves(old.value), leaves(new.value)), False
    # A call's arguments belong to the use, and so do the operands beside its result.
    levels = [depth - 1]
    if is_called and not takes_call:
        levels.append(depth - 2)
    is_exact = all(_keeps_operands(trail[level], olds, news, level) for level in levels if level >= 0)
    return new, is_exact, takes_call


def _has_lost_call(trail: list[Descent], news: list[ast.AST]) -> bool:
    """Whether a call with no arguments became something that is no call, such as a property."""
    level = len(trail) - 1
    return is_bare_call(trail[level].node) and level < len(news) and not isinstance(news[level], ast.Call)


def _with_rename(rest: list[Leaf], new_rest: list[Leaf], old: ast.AST, new: ast.AST) -> list[Leaf]:
    """The rest of the old statement, with the new name for the old one if that is gone from there too."""
    old_leaf = Leaf(_own_name(old), is_name=True)
    if old_leaf in new_rest:
        return rest
    new_leaf = Leaf(last_name(new) or getattr(new, "arg", None) or "", is_name=True)
    return [new_leaf if leaf == old_leaf else leaf for leaf in rest]


def _keeps_operands(descent: Descent, olds: list[ast.AST], news: list[ast.AST], level: int) -> bool:
    """Whether the arguments or operands that stand beside the use, at this level, are alike."""
    if not (isinstance(descent.node, _HAS_OPERANDS) or descent.field == "func"):
        return True
    if isinstance(descent.node, ast.Assign | ast.AnnAssign) and descent.field not in ("target", "targets"):
        return True
    before = leaves(olds[level], without=olds[level + 1])
    return are_alike(before, leaves(news[level], without=news[level + 1]))


def _counterparts(trail: list[Descent], statement: ast.AST) -> list[ast.AST]:
    """The nodes of the new statement that stand for those on the trail, as far as there are any."""
    nodes = [statement]
    for descent in trail:
        child = _counterpart(descent, nodes[-1])
        if child is None:
            break
        nodes.append(child)
    return nodes


def _counterpart(descent: Descent, new: ast.AST) -> ast.AST | None:
    """The child of `new` that stands for the old node's child."""
    old, field, position = descent
    if type(old) is not type(new):
        return None
    if position is None:
        # In a path that has grown or shrunk, the steps no longer line up.
        if isinstance(old, ast.Attribute) and old.attr != last_name(new):
            return None
        return getattr(new, field, None)
    before, after = getattr(old, field), getattr(new, field, None) or []
    if field == "keywords":
        return _keyword_counterpart(before, position, after)
    return after[position] if len(before) == len(after) else None


def _keyword_counterpart(
    before: list[ast.keyword], position: int, after: list[ast.keyword]
) -> ast.keyword | None:
    """The keyword of the same name; else a new one with the same value; else a new one in the same place."""
    old = before[position]
    for keyword in after:
        if keyword.arg == old.arg:
            return keyword if old.arg else None
    old_names = {keyword.arg for keyword in before}
    fresh = [keyword for keyword in after if keyword.arg and keyword.arg not in old_names]
    alike = [keyword for keyword in fresh if leaves(keyword.value) == leaves(old.value)]
    if len(alike) == 1:
        return alike[0]
    if len(before) == len(after) and after[position] in fresh:
        return after[position]
    return None


def _chain_of(node: ast.AST, statement: ChangedStatement, imports: Sequence[Import]) -> Chain:
    path = path_of(node)
    return _rooted(path, statement, imports) if path else UNKNOWN


def _rooted(
    path: Chain, statement: ChangedStatement, imports: Sequence[Import], expands: bool = True
) -> Chain:
    """A path, with its first name replaced by what that stands for.

    With `expands`, a local variable that is assigned once stands for its value.
    """
    root, *rest = path
    function = statement.function
    if root in ("self", "cls") and statement.owner:
        return SELF, *rest
    if function and _is_local(function, root):
        if expands and (value := _only_value(function, root)):
            return _rooted((*value, *rest), statement, imports, expands=False)
        return *UNKNOWN, *rest
    if statement.owner and not function and _stores(own_nodes(statement.node), root):
        return SELF, *path
    return _through_imports(path, imports)


def _through_imports(path: Chain, imports: Sequence[Import]) -> Chain:
    root, *rest = path
    origins = {found.origin for found in imports if found.name == root}
    if not origins:
        return path
    if len(origins) > 1:
        return *UNKNOWN, *rest
    module, *name = origins.pop()
    if not name and module.partition(".")[0] == root:
        module = root  # `import a.b` binds `a`
    return imported(module, *name, *rest)


def _is_local(function: FunctionNode, name: str) -> bool:
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Global) and name in node.names for node in nodes):
        return False
    return _is_parameter(function, name) or bool(_stores(nodes, name))


def _only_value(function: FunctionNode, name: str) -> Chain | None:
    """The path that a local variable holds, where one assignment is all that sets it."""
    if _is_parameter(function, name):
        return None
    nodes = list(ast.walk(function))
    stores = _stores(nodes, name)
    for node in nodes:
        if isinstance(node, ast.Assign) and node.targets == stores:
            return path_of(node.value)
    return None


def _is_parameter(function: FunctionNode, name: str) -> bool:
    return any(parameter.arg == name for parameter in parameters(function.args))


def _stores(nodes: Iterable[ast.AST], name: str) -> list[ast.expr]:
    stores: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store):
            stores.append(node)
    return stores
