"""The steps that turn a broken reference into its successor."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.syntax import FunctionNode, last_name, text_of
from stack.languages.recipes import ImportAt, Recipe, Replacement
from stack.languages.source import word
from stack.repairs.apply import joined
from stack.repairs.broken import BrokenReference, DraftRepair
from stack.repairs.python.bindings import (
    import_for,
    imports_binding,
    is_free,
    is_hidden,
    is_own,
    is_there,
    last_import,
)
from stack.repairs.python.effects import is_captured, is_definition
from stack.repairs.python.reference import (
    ScopedFile,
    Use,
    bound_by,
    file_of,
    receiver_of,
    reported,
    subject_of,
)
from stack.repairs.python.tally import Successor
from stack.repairs.python.trees import is_bare_call, path_of, spelt
from stack.repairs.python.votes import RECEIVER
from stack.rules import Rule


def draft_repairs(
    broken: BrokenReference, found: Successor, kind: str, summary: str
) -> Iterator[DraftRepair]:
    file = file_of(broken.path, broken.text)
    if file is None:
        return
    if broken.rule is Rule.MISSING_IMPORT:
        recipes = list(_for_import(broken, file, found))
    elif broken.rule is Rule.ORPHANED_OVERRIDE:
        recipes = list(_for_override(broken, file, found))
    else:
        recipes = list(_for_uses(broken, file, found))
    grounds = found.grounds
    if broken.rule.repair != "import":
        grounds = grounds.at_most("likely", "its uses change too")
    if recipes and found.chain[0] == RECEIVER and is_captured(broken, found.chain[1]):
        grounds = grounds.at_most("guess", f"the object may have another {found.chain[1]} already")
    for recipe in recipes:
        yield DraftRepair(kind, summary, grounds, recipe)


def _for_import(broken: BrokenReference, file: ScopedFile, found: Successor) -> Iterator[Recipe]:
    imports = _broken_imports(broken, file)
    for keeps_name in (False, True):
        parts = []
        for old, alias, scope in imports:
            if part := _reimported(broken, file, found, old, alias, scope, keeps_name):
                parts.append(part)
        if parts and len(parts) == len(imports):
            yield joined(parts)


def _broken_imports(broken: BrokenReference, file: ScopedFile) -> list[tuple[ImportAt, ast.alias, Scope]]:
    """Those that were reported, and any repeat of one in the same scope."""
    root, name = subject_of(broken)
    alike = []
    reported_bindings = set()
    for old, alias, scope in file.imports():
        if (old.module, old.name) == (root[1:], name):
            alike.append((old, alias, scope))
            if alias.lineno in broken.lines:
                reported_bindings.add((bound_by(old), scope))
    return [(old, alias, scope) for old, alias, scope in alike if (bound_by(old), scope) in reported_bindings]


def _reimported(
    broken: BrokenReference,
    file: ScopedFile,
    found: Successor,
    old: ImportAt,
    alias: ast.alias,
    scope: Scope,
    keeps_name: bool,
) -> Recipe | None:
    """With `keeps_name`, the file goes on using the old name, as others that import it from here must."""
    name = bound_by(old)
    new = import_for(broken, file, found.chain, old.line, old.module)
    has_own_alias = old.alias not in ("", old.name)
    if found.is_plain and (keeps_name or has_own_alias or bound_by(new) == name):
        if old.alias or bound_by(new) != name:
            new = replace(new, alias=name)
        if is_own(broken, new):
            return Recipe(dropped=(old,))
        return _swap(file, old, alias, new)
    if keeps_name:
        return None
    replacements = _renamed_uses(broken, file, found, scope, name, new)
    if replacements is None:
        return None
    import_steps = Recipe(dropped=(old,))
    if (replacements or found.is_plain) and not is_there(broken, file, scope, new, old.line):
        if old.alias:
            new = replace(new, alias=new.name)  # `import a as a` marks a name as exported
        import_steps = _swap(file, old, alias, new)
    return joined([import_steps, Recipe(tuple(replacements))])


def _renamed_uses(
    broken: BrokenReference, file: ScopedFile, found: Successor, scope: Scope, name: str, new: ImportAt
) -> list[Replacement] | None:
    """Make each use of a name go through the new import. None where either name means something else too."""
    owner = scope.owner(name)
    uses = [use for use in file.uses_of_variable(name) if use.scope.owner(name) is owner]
    if len(set(owner.values(name))) != 1:
        return None
    if any(isinstance(value, ast.Constant) for value in owner.bound[name]):
        return None  # a fallback binds it too
    if not is_free(broken, file, scope, new):
        return None
    for use in uses:
        if is_hidden(use, name) or is_hidden(use, bound_by(new)) or not is_free(broken, file, use.scope, new):
            return None
    text = spelt((bound_by(new), *found.chain[2:]))
    replacements = _replacing_all(file, uses, text, found.takes_call)
    if replacements is not None and not found.takes_call:
        replacements += _in_annotations(file, name, scope, text)
    return replacements


def _swap(file: ScopedFile, old: ImportAt, alias: ast.alias, new: ImportAt) -> Recipe:
    start, end = file.span(alias)
    if new.module == old.module and b"#" in file.text[end : file.text.find(b"\n", end)]:
        # The name is changed in place, so that it keeps its comment.
        text = f"{new.name} as {new.alias}" if new.alias else new.name
        return Recipe((Replacement(start, end, text),))
    return Recipe(needed=(new,), dropped=(old,))


def _in_annotations(file: ScopedFile, name: str, scope: Scope, text: str) -> Iterator[Replacement]:
    """An annotation in quotes is code, though it is a string."""
    for use in file.uses(name):
        annotation = getattr(use.node, "annotation", None) or getattr(use.node, "returns", None)
        if not annotation or use.scope.owner(name) is not scope.owner(name):
            continue
        for string in _quoted_types(annotation):
            for hit in word(name.encode()).finditer(file.text, *file.span(string)):
                if file.text[hit.start() - 1] != ord("."):
                    yield Replacement(*hit.span(), text)


def _quoted_types(annotation: ast.AST) -> list[ast.AST]:
    """Its strings, but for those that are only values."""
    values: set[ast.AST] = set()
    for node in ast.walk(annotation):
        if last_name(node) in ("Literal", "Annotated"):
            values.update(ast.walk(node))
    return [node for node in ast.walk(annotation) if text_of(node) and node not in values]


def _for_uses(broken: BrokenReference, file: ScopedFile, found: Successor) -> Iterator[Recipe]:
    uses = reported(broken, file)
    if not uses:
        return
    receiver = receiver_of(broken)
    home = broken.snapshot.layout.dotted(receiver.stems[0]) if isinstance(receiver, Module) else None
    root, steps = found.chain[0], found.chain[1:]
    if root == RECEIVER or root[1:] == home:
        if replacements := _replacing_all(file, uses, spelt(steps), found.takes_call):
            yield Recipe(tuple(replacements))
        return
    if home and found.is_plain and steps and _is_a_variable(broken, found, uses):
        # A name that is imported by itself would neither see nor make a later assignment.
        package, _, module = root.rpartition(".")
        if not package:
            return
        root, steps = package, (module, *steps)
    new = import_for(broken, file, (root, *steps), last_import(file, uses, root[1:]), "")
    if broken.rule is Rule.UNDEFINED_NAME and not steps and bound_by(new) != broken.name:
        new = replace(new, alias=broken.name)
    text = spelt((bound_by(new), *steps[1:]))
    if recipe := _through_import(broken, file, uses, new, text, found.takes_call):
        yield recipe


def _through_import(
    broken: BrokenReference, file: ScopedFile, uses: Sequence[Use], new: ImportAt, text: str, takes_call: bool
) -> Recipe | None:
    """Replace each whole use with `text`, and add the import that it needs."""
    replacements, needed, spare = [], [], []
    for use in uses:
        path = path_of(use.node)
        if not path or not is_free(broken, file, use.scope, new) or is_hidden(use, bound_by(new)):
            return None
        replacement = _replacing(file, use, text, takes_call, spelt(path))
        if replacement is None:
            return None
        replacements.append(replacement)
        old_imports = imports_binding(file, use.scope, path[0])
        wanted = replace(new, line=old_imports[0].line) if old_imports else new
        if not is_there(broken, file, use.scope, wanted, use.statement.lineno - 1):
            needed.append(wanted)
        if not broken.path.endswith("__init__.py"):
            spare += old_imports
    return joined([Recipe(tuple(replacements), tuple(needed), spare=tuple(spare))])


def _is_a_variable(broken: BrokenReference, found: Successor, uses: list[Use]) -> bool:
    if not is_definition(broken.tree.value(broken.path, found.chain)):
        return True
    return any(not isinstance(getattr(use.node, "ctx", None), ast.Load) for use in uses)


def _for_override(broken: BrokenReference, file: ScopedFile, found: Successor) -> Iterator[Recipe]:
    if not found.is_plain or found.chain[0] != RECEIVER:
        return
    for use in file.uses(broken.name):
        is_reported = isinstance(use.node, FunctionNode) and use.node.lineno == broken.findings[0].line
        if is_reported and (hit := word(broken.name.encode()).search(file.text, file.span(use.node)[0])):
            yield Recipe((Replacement(*hit.span(), found.chain[1]),))


def _replacing(file: ScopedFile, use: Use, text: str, takes_call: bool, old: str = "") -> Replacement | None:
    """For the last name of a use, or for as much of it as `old` spells."""
    old = old or last_name(use.node)
    if not takes_call:
        return file.ending(use.node, old, text)
    if is_bare_call(use.parent) and use.parent.func is use.node:
        return file.ending(use.parent, f"{old}()", text)
    return None


def _replacing_all(
    file: ScopedFile, uses: Sequence[Use], text: str, takes_call: bool
) -> list[Replacement] | None:
    replacements = []
    for use in uses:
        replacement = _replacing(file, use, text, takes_call)
        if replacement is None:
            return None
        replacements.append(replacement)
    return replacements
