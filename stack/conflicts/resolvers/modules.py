"""What the project's own modules offer, and do when imported. Their text is read, never run."""

import ast
import os
import posixpath

from stack.conflicts.context import FileContext
from stack.git.objects import Oid
from stack.languages.python.import_lines import Binding
from stack.languages.python.source import Python
from stack.languages.source import word


def is_gone(file: FileContext, binding: Binding) -> bool:
    """Whether one side's tree has what is imported and the merged tree has not."""
    pick = file.pick
    for module in _module_paths(file.path, binding.module or binding.name):
        if any(_offers(file, tree, module, binding) for tree in (pick.change.tree, pick.onto_tree)):
            return not _offers(file, pick.merged_tree, module, binding)
    return False


def runs_code(file: FileContext, binding: Binding) -> bool:
    """Whether importing one of the project's modules does more than define that module's own names."""
    for module in _module_paths(file.path, binding.module or binding.name):
        for path in _files_of(module):
            parsed = Python(file.pick.read(file.pick.merged_tree, path) or b"").module
            if parsed and any(map(_reaches_outside, parsed.body)):
                return True
    return False


def _reaches_outside(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(value=ast.Call()) | ast.Assign(targets=[ast.Attribute() | ast.Subscript(), *_]):
            return True
        case ast.If() | ast.Try() | ast.For() | ast.With():
            return any(map(_reaches_outside, statement.body))
    return False


def _module_paths(importer: str, module: bytes) -> list[str]:
    """Where the module may lie: beside or above the importer, or in a usual source folder."""
    name = os.fsdecode(module)
    folders = importer.split("/")[:-1]
    if level := len(name) - len(name.lstrip(".")):
        roots = ["/".join(folders[: len(folders) - level + 1])]
    else:
        roots = [*("/".join(folders[:depth]) for depth in range(len(folders) + 1)), "src", "python", "lib"]
    return [posixpath.join(root, *filter(None, name.split("."))) for root in roots]


def _files_of(module: str) -> tuple[str, str]:
    return f"{module}.py", posixpath.join(module, "__init__.py")


def _offers(file: FileContext, tree: Oid, module: str, binding: Binding) -> bool:
    repo = file.pick.repo
    inner = posixpath.join(module, os.fsdecode(binding.name)) if binding.module else module
    if repo.entry(tree, inner) or repo.entry(tree, f"{inner}.py"):
        return True
    source = b"".join(file.pick.read(tree, path) or b"" for path in _files_of(module))
    return bool(word(binding.name).search(source)) or b" import *" in source
