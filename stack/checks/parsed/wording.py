"""A fault in words, and where a missing name lives now."""

from collections.abc import Sequence

from stack.checks.parsed import lookup
from stack.checks.parsed.lookup import Home
from stack.checks.parsed.rules import Fault
from stack.checks.parsed.tree import Tree
from stack.checks.problems import Problem
from stack.languages.parsed.facts import ANY_NUMBER
from stack.text import counted


def problem_of(tree: Tree, fault: Fault, line: int) -> Problem:
    use = fault.site.use
    scope = "::".join(filter(None, (*use.owners[-1:], use.function)))
    return Problem("error", fault.rule, fault.site.path, line + 1, use.name, describe(tree, fault)[0], scope)


def describe(tree: Tree, fault: Fault) -> tuple[str, str | None]:
    """The message, and the namespace, type or file that has the name now."""
    use = fault.site.use
    if use.is_override:
        return f'"{use.name}" no longer overrides a method of a base of {fault.owner}', None
    if fault.rule == "call-arguments":
        given = counted(use.arguments or 0, "argument")
        forms = {home.bounds(use) for home in fault.now}
        taken = " or ".join(_count(*takes) for takes in sorted(filter(None, forms)))
        listed = f": {fault.now[0].defined.parameters}" if len(forms) == 1 else ""
        return f'"{use.name}" is called with {given}, and now takes {taken}{listed}', None
    if use.way == "module":
        return f'"{use.name}" is no longer in the project', None
    if use.way == "imported":
        said = f'"{use.via}" no longer has "{use.name}"'
    elif use.way == "member":
        said = (
            f'{fault.owner or fault.was[0].defined.owner.strip("?") or "its type"} no longer has "{use.name}"'
        )
    elif use.way == "qualified" and use.via:
        said = f'"{use.via}::{use.name}" is no longer defined'
    else:
        is_local = fault.was[0].defined.function is not None or fault.was[0].defined.origin
        said = f'"{use.name}" is no longer defined{" here" if is_local else ""}'
    places = {_place(home) for home in new_homes(tree, fault)}
    place = places.pop() if len(places) == 1 else None
    return said + (f"; moved to {place}" if place else ""), place


def _count(fewest: int, most: int) -> str:
    return (
        f"{fewest} or more" if most == ANY_NUMBER else f"{fewest} to {most}" if most > fewest else str(most)
    )


def new_homes(tree: Tree, fault: Fault) -> Sequence[Home]:
    """The definitions of the name that the earlier tree did not have."""
    name = fault.site.use.name
    if fault.site.use.way == "module" or fault.was[0].defined.function is not None:
        return ()
    before = {_place(home) for home in lookup.everywhere(fault.then, name)}
    found = (home for home in lookup.everywhere(tree, name) if not home.defined.is_alias)
    return [home for home in found if _place(home) not in before and home.defined.owner != "?"]


def _place(home: Home) -> str:
    around = filter(None, (*home.defined.spaces, home.defined.owner))
    return "::".join(around) or home.path
