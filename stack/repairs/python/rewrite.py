"""The steps that turn a broken reference into its successor."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.python.values import Functions, Receiver
from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.syntax import FunctionNode, last_name, text_of
from stack.languages.recipes import ImportAt, Recipe, Replacement
from stack.languages.source import word
from stack.repairs.breakage import Breakage, DraftFix
from stack.repairs.python.bindings import (
    import_for,
    is_free,
    is_hidden,
    is_own,
    is_there,
    last_import,
)
from stack.repairs.python.effects import is_captured
from stack.repairs.python.reference import (
    File,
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


def proposals(site: Breakage, found: Successor, kind: str, summary: str) -> Iterator[DraftFix]:
    if not (file := file_of(site.path, site.text)):
        return
    if site.rule is Rule.MISSING_IMPORT:
        recipes = list(_for_import(site, file, found))
    elif site.rule is Rule.ORPHANED_OVERRIDE:
        recipes = list(_for_override(site, file, found))
    else:
        recipes = list(_for_uses(site, file, found))
    grounds = found.grounds
    if site.rule.repair != "import":
        grounds = grounds.at_most("likely", "its uses change too")
    if recipes and found.chain[0] == RECEIVER and is_captured(site, found.chain[1]):
        grounds = grounds.at_most("guess", f"the object may have another {found.chain[1]} already")
    for recipe in recipes:
        yield DraftFix(kind, summary, grounds, recipe)


def _for_import(site: Breakage, file: File, found: Successor) -> Iterator[Recipe]:
    lines, (root, name) = {each.line for each in site.findings}, subject_of(site)
    alike = [each for each in file.imports() if (each[0].module, each[0].name) == (root[1:], name)]
    bindings = {(bound_by(each), scope) for each, alias, scope in alike if alias.lineno in lines}
    broken = [(each, alias, scope) for each, alias, scope in alike if (bound_by(each), scope) in bindings]
    for keeps_name in (False, True):
        parts = [_rebound(site, file, found, *each, keeps_name) for each in broken]
        if parts and None not in parts:
            yield _joined([each for each in parts if each])


def _rebound(
    site: Breakage,
    file: File,
    found: Successor,
    old: ImportAt,
    alias: ast.alias,
    scope: Scope,
    keeps_name: bool,
) -> Recipe | None:
    """With `keeps_name`, the file goes on using the old name, as others that import it from here must."""
    bound, new = bound_by(old), import_for(site, file, found.chain, old.line, old.module)
    if found.is_plain and (keeps_name or old.alias not in ("", old.name) or bound_by(new) == bound):
        new = replace(new, alias=bound if bound_by(new) != bound or old.alias else "")
        return Recipe(dropped=(old,)) if is_own(site, new) else _swap(file, old, alias, new)
    uses = [
        each
        for each in file.uses(bound)
        if isinstance(each.node, ast.Name)
        and each.node.id == bound
        and each.scope.owner(bound) is scope.owner(bound)
    ]
    if (
        keeps_name
        or len(set(scope.owner(bound).values(bound))) != 1
        or any(is_hidden(each, bound) for each in uses)
    ):
        return None
    if any(isinstance(each, ast.Constant) for each in scope.owner(bound).bound[bound]):
        return None  # a fallback binds it too
    if not all(is_free(site, file, each, new) for each in (scope, *(use.scope for use in uses))):
        return None
    if any(is_hidden(each, bound_by(new)) for each in uses):
        return None
    text = spelt((bound_by(new), *found.chain[2:]))
    replacements = [_replacing(file, each, text, found.takes_call) for each in uses]
    replacements += _in_annotations(file, bound, scope, text) if not found.takes_call else ()
    if None in replacements:
        return None
    is_needed = (replacements or found.is_plain) and not is_there(site, file, scope, new, old.line)
    steps = (
        _swap(file, old, alias, replace(new, alias=new.name if old.alias else ""))
        if is_needed
        else Recipe(dropped=(old,))
    )
    return _joined([steps, Recipe(tuple(filter(None, replacements)))])


def _swap(file: File, old: ImportAt, alias: ast.alias, new: ImportAt) -> Recipe:
    start, end = file.span(alias)
    if new.module == old.module and b"#" in file.text[end : file.text.find(b"\n", end)]:
        return Recipe((Replacement(start, end, f"{new.name} as {new.alias}" if new.alias else new.name),))
    return Recipe(needed=(new,), dropped=(old,))


def _in_annotations(file: File, name: str, scope: Scope, text: str) -> list[Replacement | None]:
    """An annotation in quotes is code, though it is a string."""
    found: list[Replacement | None] = []
    for use in file.uses(name):
        annotation = getattr(use.node, "annotation", None) or getattr(use.node, "returns", None)
        parts = (
            list(ast.walk(annotation)) if annotation and use.scope.owner(name) is scope.owner(name) else []
        )
        values = [
            inner for each in parts if last_name(each) in ("Literal", "Annotated") for inner in ast.walk(each)
        ]
        for start, end in (file.span(each) for each in parts if text_of(each) and each not in values):
            hits = word(name.encode()).finditer(file.text, start, end)
            found += (
                Replacement(*hit.span(), text) for hit in hits if file.text[hit.start() - 1] != ord(".")
            )
    return found


def _for_uses(site: Breakage, file: File, found: Successor) -> Iterator[Recipe]:
    uses, receiver, (root, *steps) = reported(site, file), receiver_of(site), found.chain
    home = site.tree_check.snapshot.layout.dotted(receiver.stems[0]) if isinstance(receiver, Module) else None
    if not uses:
        return
    if root == RECEIVER or root[1:] == home:
        replacements = [_replacing(file, each, spelt(tuple(steps)), found.takes_call) for each in uses]
        if None not in replacements:
            yield Recipe(tuple(filter(None, replacements)))
        return
    if home and found.is_plain and steps and _is_a_variable(site, found, uses):
        # A name that is imported by itself would neither see nor make a later assignment.
        package, _, module = root.rpartition(".")
        if not package:
            return
        root, steps = package, [module, *steps]
    new = import_for(site, file, (root, *steps), last_import(file, uses, root[1:]), "")
    if site.rule is Rule.UNDEFINED_NAME and not steps and bound_by(new) != site.name:
        new = replace(new, alias=site.name)
    text = spelt((bound_by(new), *steps[1:]))
    replacements, needed, spare = [], [], []
    for use in uses:
        path = path_of(use.node)
        if not path or not is_free(site, file, use.scope, new) or is_hidden(use, bound_by(new)):
            return
        owner = use.scope.owner(path[0])
        through = [each for each, _, scope in file.imports() if bound_by(each) == path[0] and scope is owner]
        wanted = replace(new, line=through[0].line) if through else new
        replacements.append(_replacing(file, use, text, found.takes_call, spelt(path)))
        needed += [] if is_there(site, file, use.scope, wanted, use.statement.lineno - 1) else [wanted]
        spare += through if not site.path.endswith("__init__.py") else []
    if None not in replacements:
        yield _joined([Recipe(tuple(filter(None, replacements)), tuple(needed), spare=tuple(spare))])


def _is_a_variable(site: Breakage, found: Successor, uses: list[Use]) -> bool:
    value = site.tree_check.tree.value(site.path, found.chain)
    is_fixed = isinstance(value, Functions | Module) or (
        isinstance(value, Receiver) and not value.is_instance
    )
    return not is_fixed or any(not isinstance(getattr(each.node, "ctx", None), ast.Load) for each in uses)


def _for_override(site: Breakage, file: File, found: Successor) -> Iterator[Recipe]:
    for use in file.uses(site.name) if found.is_plain and found.chain[0] == RECEIVER else ():
        is_it = isinstance(use.node, FunctionNode) and use.node.lineno == site.findings[0].line
        if is_it and (hit := word(site.name.encode()).search(file.text, file.span(use.node)[0])):
            yield Recipe((Replacement(*hit.span(), found.chain[1]),))


def _replacing(file: File, use: Use, text: str, takes_call: bool, old: str = "") -> Replacement | None:
    """For the last name of a use, or for as much of it as `old` spells."""
    old = old or last_name(use.node)
    if not takes_call:
        return file.ending(use.node, old, text)
    is_called = is_bare_call(use.parent) and getattr(use.parent, "func", None) is use.node
    return file.ending(use.parent, f"{old}()", text) if is_called else None


def _joined(parts: Sequence[Recipe]) -> Recipe:
    return Recipe(
        tuple(sorted({step for each in parts for step in each.replacements})),
        *(
            tuple(sorted({step for each in parts for step in getattr(each, steps)}))
            for steps in ("needed", "dropped", "spare")
        ),
    )
