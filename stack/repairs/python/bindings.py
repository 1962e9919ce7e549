"""Which import a new name needs in a file, and whether the name is free there."""

import ast
import builtins
import posixpath
from collections.abc import Sequence

from stack.languages.python.facts import Chain, imported
from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.syntax import FunctionNode
from stack.languages.recipes import ImportAt
from stack.repairs.breakage import Breakage
from stack.repairs.python.names import absolute, module_name
from stack.repairs.python.reference import (
    File,
    Use,
    bound_by,
)
from stack.repairs.python.trees import own_nodes


def import_for(site: Breakage, file: File, chain: Chain, line: int, old_module: str) -> ImportAt:
    """In the spelling that the file uses for that module, or for the old one."""
    module, *rest = chain[0][1:], *chain[1:2]
    if not rest:
        return ImportAt(line, "", module)
    known = (each.module for each, _, _ in file.imports() if each.module)
    spelling = next((each for each in known if absolute(site, site.path, each) == module), None)
    return ImportAt(line, spelling or respelt(site, module, old_module), rest[0])


def respelt(site: Breakage, module: str, old_module: str) -> str:
    """Relative if the old one was, and both lie in one package."""
    here = site.tree_check.snapshot.layout.dotted(posixpath.dirname(site.path)).split(".")
    parts = module.split(".")
    shared = len(posixpath.commonprefix([here, parts]))
    if old_module.startswith(".") and shared:
        return "." * (len(here) - shared + 1) + ".".join(parts[shared:])
    return module


def last_import(file: File, uses: Sequence[Use], module: str) -> int:
    """The line near which a new import belongs: among those at the top, and of its own package."""
    body, first_use = file.module.body, min(each.statement.lineno for each in uses)
    code = (each for each in body if isinstance(each, FunctionNode | ast.ClassDef))
    end = min(first_use, next((each.lineno for each in code), first_use))
    tops = {each.lineno - 1 for each in body if each.lineno < end}
    found = [each for each, _, _ in file.imports() if each.line in tops and each.name != "*"]
    package = module.partition(".")[0]
    kin = [each for each in found if (each.module or each.name).partition(".")[0] == package]
    if found:
        return (kin or found)[-1].line
    first = body[bool(ast.get_docstring(file.module) is not None)]
    return min(each.lineno for each in (first, *getattr(first, "decorator_list", ()))) - 1


def _bindings_of(site: Breakage, file: File, scope: Scope, new: ImportAt) -> list[tuple[ImportAt, bool]]:
    """The imports that give the new name in a scope, each with whether it means the same."""
    name, tree = bound_by(new), site.tree_check.tree

    def meaning(each: ImportAt) -> object:
        value = tree.value(site.path, (f"@{each.module}", each.name)) if each.module else None
        return value or (each.module and absolute(site, site.path, each.module), each.name)

    found = (
        each for each, _, holder in file.imports() if bound_by(each) == name and holder is scope.owner(name)
    )
    return [(each, meaning(each) == meaning(new)) for each in found]


def is_own(site: Breakage, new: ImportAt) -> bool:
    return bool(new.module) and absolute(site, site.path, new.module) == module_name(site, site.path)


def is_free(site: Breakage, file: File, scope: Scope, new: ImportAt) -> bool:
    """Whether the new name means nothing else in a scope."""
    name = bound_by(new)
    owner = scope.owner(name)
    if is_own(site, new) and owner.parent is None:
        return True
    if name not in owner.bound and name != site.name:
        return not _comes_unnamed(site, file, new)
    return len(owner.bound.get(name, ())) == sum(same for _, same in _bindings_of(site, file, scope, new))


def _comes_unnamed(site: Breakage, file: File, new: ImportAt) -> bool:
    """Whether a star import gives the file another thing of that name, or it uses a builtin of that name."""
    name, tree = bound_by(new), site.tree_check.tree
    if home := tree.provider(tree.module_of(site.path), name):
        module = tree.imported(site.path, new.module) if new.module else None
        if isinstance(module, Module) and tree.provider(module, new.name) == home:
            return False
        value = tree.value(site.path, (name,))
        wanted = imported(new.module, new.name) if new.module else imported(name)
        return value is None or value != tree.value(site.path, wanted)
    return hasattr(builtins, name) and any(
        isinstance(each.node, ast.Name) and each.node.id == name for each in file.uses(name)
    )


def is_there(site: Breakage, file: File, scope: Scope, new: ImportAt, line: int) -> bool:
    """Whether the name is sure to be bound by the time that a line runs."""
    owner = scope.owner(bound_by(new))
    plain = {each.lineno - 1 for each in owner.node.body}
    return is_own(site, new) or any(
        each.line in plain and (owner is not scope or each.line <= line)
        for each, _ in _bindings_of(site, file, scope, new)
    )


def is_hidden(use: Use, name: str) -> bool:
    """Whether a lambda, a comprehension or a walrus in its statement binds the name."""
    inner = [
        each
        for each in own_nodes(use.statement)
        if isinstance(each, ast.Lambda | ast.comprehension | ast.NamedExpr)
    ]
    binders = (each.args if isinstance(each, ast.Lambda) else each.target for each in inner)
    return any(
        name in (getattr(node, "id", ""), getattr(node, "arg", ""))
        for each in binders
        for node in ast.walk(each)
    )
