"""Which import a new name needs in a file, and whether the name is free there."""

import ast
import builtins
import posixpath
from collections.abc import Sequence

from stack.languages.python.facts import Chain, imported
from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.source import lines_of
from stack.languages.recipes import ImportAt
from stack.repairs.broken import BrokenReference
from stack.repairs.python.names import absolute, module_name
from stack.repairs.python.reference import ScopedFile, Use, bound_by
from stack.repairs.python.trees import DefinitionNode, is_variable_named, own_nodes
from stack.text import shared_start


def import_for(
    broken: BrokenReference, file: ScopedFile, chain: Chain, line: int, old_module: str
) -> ImportAt:
    """In the spelling that the file uses for that module, or for the old one."""
    module = chain[0][1:]
    if len(chain) == 1:
        return ImportAt(line, "", module)
    for known, _, _ in file.imports():
        if known.module and absolute(broken, broken.path, known.module) == module:
            return ImportAt(line, known.module, chain[1])
    return ImportAt(line, respelt(broken, module, old_module), chain[1])


def respelt(broken: BrokenReference, module: str, old_module: str) -> str:
    """Relative if the old one was, and both lie in one package."""
    here = broken.snapshot.layout.dotted(posixpath.dirname(broken.path)).split(".")
    parts = module.split(".")
    shared = shared_start(here, parts)
    if old_module.startswith(".") and shared:
        return "." * (len(here) - shared + 1) + ".".join(parts[shared:])
    return module


def last_import(file: ScopedFile, uses: Sequence[Use], module: str) -> int:
    """The line near which a new import belongs: among those at the top, and of its own package."""
    at_top = _imports_at_top(file, min(use.statement.lineno for use in uses))
    if not at_top:
        has_docstring = ast.get_docstring(file.module) is not None
        return lines_of(file.module.body[1 if has_docstring else 0]).start
    package = module.partition(".")[0]
    of_package = [found for found in at_top if (found.module or found.name).partition(".")[0] == package]
    return (of_package or at_top)[-1].line


def _imports_at_top(file: ScopedFile, end_lineno: int) -> list[ImportAt]:
    """Those above a line, and above the first function or class."""
    lines = set()
    for statement in file.module.body:
        if statement.lineno >= end_lineno or isinstance(statement, DefinitionNode):
            break
        lines.add(statement.lineno - 1)
    return [found for found, _, _ in file.imports() if found.line in lines and found.name != "*"]


def imports_binding(file: ScopedFile, scope: Scope, name: str) -> list[ImportAt]:
    """The imports that give a name its meaning in a scope."""
    owner = scope.owner(name)
    return [found for found, _, holder in file.imports() if bound_by(found) == name and holder is owner]


def _meaning(broken: BrokenReference, found: ImportAt) -> object:
    """Equal for two imports of the same thing."""
    if not found.module:
        return "", found.name
    if value := broken.tree.value(broken.path, imported(found.module, found.name)):
        return value
    return absolute(broken, broken.path, found.module), found.name


def is_own(broken: BrokenReference, new: ImportAt) -> bool:
    return bool(new.module) and absolute(broken, broken.path, new.module) == module_name(broken, broken.path)


def is_free(broken: BrokenReference, file: ScopedFile, scope: Scope, new: ImportAt) -> bool:
    """Whether the new name means nothing else in a scope."""
    name = bound_by(new)
    owner = scope.owner(name)
    if is_own(broken, new) and owner.parent is None:
        return True
    if name not in owner.bound and name != broken.name:
        return not _is_taken_implicitly(broken, file, new)
    imports = imports_binding(file, scope, name)
    same = [found for found in imports if _meaning(broken, found) == _meaning(broken, new)]
    return len(same) == len(owner.bound.get(name, ()))


def _is_taken_implicitly(broken: BrokenReference, file: ScopedFile, new: ImportAt) -> bool:
    """Whether a star import gives the file another thing of that name, or it uses a builtin of that name."""
    name, tree = bound_by(new), broken.tree
    if home := tree.provider(tree.module_of(broken.path), name):
        module = tree.imported(broken.path, new.module) if new.module else None
        if isinstance(module, Module) and tree.provider(module, new.name) == home:
            return False
        value = tree.value(broken.path, (name,))
        wanted = imported(new.module, new.name) if new.module else imported(name)
        return value is None or value != tree.value(broken.path, wanted)
    return hasattr(builtins, name) and any(file.uses_of_variable(name))


def is_there(broken: BrokenReference, file: ScopedFile, scope: Scope, new: ImportAt, line: int) -> bool:
    """Whether the name is sure to be bound by the time that a line runs."""
    if is_own(broken, new):
        return True
    owner = scope.owner(bound_by(new))
    unconditional = {statement.lineno - 1 for statement in owner.node.body}
    for found in imports_binding(file, scope, bound_by(new)):
        if found.line in unconditional and (owner is not scope or found.line <= line):
            return True
    return False


def is_hidden(use: Use, name: str) -> bool:
    """Whether a lambda, a comprehension or a walrus in its statement binds the name."""
    binders: list[ast.AST] = []
    for node in own_nodes(use.statement):
        if isinstance(node, ast.Lambda):
            binders += ast.walk(node.args)
        elif isinstance(node, ast.comprehension | ast.NamedExpr):
            binders += ast.walk(node.target)
    return any(is_variable_named(node, name) for node in binders)
