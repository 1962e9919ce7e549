"""A repair is offered only if it compiles, ends its findings and brings no other."""

from collections import Counter
from collections.abc import Collection

from stack.checks.python.judge import Suspect, judge
from stack.checks.python.tree_check import TreeCheck, is_checked
from stack.languages.known import read_source
from stack.languages.names import names_in
from stack.languages.python.layout import stem_of
from stack.languages.python.source import Python
from stack.languages.recipes import Recipe
from stack.languages.source import as_name
from stack.repairs.breakage import Breakage


def passes(site: Breakage, recipe: Recipe, text: bytes) -> bool:
    tree_check, path = site.tree_check, site.path
    if text == site.text:
        return False
    if not is_checked(tree_check.snapshot, path):
        is_whole = read_source(path, text).flaw() in (None, read_source(path, site.text).flaw())
        return is_whole and site.others.is_mended(tree_check.snapshot.commit, site.findings[0], text)
    tried = tree_check.of(tree_check.tree.edited(path, text))
    tried.snapshot.uses(path)  # this reads the outline too, so the text is parsed once
    if tried.snapshot.outline(path).unreadable:
        return False
    unbound = tree_check.snapshot.outline(path).names.keys() - tried.snapshot.outline(path).names.keys()
    words = {site.name, *unbound, *(name for each in recipe.needed for name in (each.name, each.alias))}
    words.update(
        as_name(name) for each in recipe.replacements for name in names_in(Python, each.text.encode())
    )
    before, after = (
        _faults(one, other, path, words, unbound) for one, other in ((tree_check, tried), (tried, tree_check))
    )
    mended = (before - after)[path, site.rule, site.name]
    return mended >= len(site.findings) and not after - before


def _faults(
    tree_check: TreeCheck, other: TreeCheck, path: str, words: set[str], unbound: Collection[str]
) -> Counter[tuple[str, str, str]]:
    """In the file, in the references that the edit bears on, and in others' uses of names that it loses."""
    snapshot, module = tree_check.snapshot, stem_of(path).rpartition("/")[2]
    shared = {reference for reference, _ in other.snapshot.uses(path).references}
    suspects = [
        Suspect(path, reference, lines)
        for reference, lines in snapshot.uses(path).references
        if reference not in shared or not words.isdisjoint(reference.chain)
    ]
    users = {user for name in unbound for user in snapshot.mentioning(name) if user != path}
    suspects += [
        Suspect(user, reference, lines)
        for user in sorted(users)
        if snapshot.mentions(user, module)
        or (path.endswith("__init__.py") and user.startswith(stem_of(path)))
        for reference, lines in snapshot.uses(user).references
        if reference.chain[-1] in unbound
    ]
    problems = [*tree_check.file_problems([path]), *judge(tree_check.tree, tree_check.history, suspects)]
    # An import that is not used changes its name with the repair, and is no worse for that.
    return Counter(
        (each.path, each.rule, "" if each.rule == "unused-import" else each.symbol) for each in problems
    )
