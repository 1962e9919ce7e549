"""The calls that a finding is about, and the definition that gives their signature."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stack.checks.python.rules.calls import callees_of
from stack.checks.python.rules.site import Site
from stack.checks.python.signatures import bound, of_fields
from stack.checks.python.values import Receiver
from stack.checks.repairs.breakage import Breakage
from stack.checks.repairs.python.reference import File, subject_of
from stack.languages.python.facts import Function, Outline, Reference, Signature


@dataclass(frozen=True)
class Definition:
    owner: str  # a class, or empty
    name: str  # of the function; empty for the constructor that a class's fields make
    path: str
    spellings: tuple[str, ...]  # the last names under which it is called
    takes_self: bool

    def signature(self, outline: Outline) -> Signature | None:
        read = outline.classes.get(self.owner) if self.owner else outline
        if not self.name:
            return of_fields(outline.classes[self.owner].fields) if read else None
        functions = (
            [each for each in read.names.get(self.name, ()) if isinstance(each, Function)] if read else []
        )
        signature = functions[0].signature if len(functions) == 1 else None
        return bound(signature) if signature and self.takes_self else signature


def parameter_names(signature: Signature | None) -> list[str]:
    return [*signature.positional, *signature.keyword_only] if signature else []


def calls_at(site: Breakage, file: File) -> list[ast.Call]:
    """The calls that the findings are about."""
    lines = {finding.line for finding in site.findings}
    return [
        use.node
        for use in file.uses("(")
        if isinstance(use.node, ast.Call)
        and use.node.func.end_lineno in lines
        and use.scope.chain(use.node.func) == subject_of(site)
    ]


def definitions_called(site: Breakage) -> Iterator[Definition]:
    """The definitions that may give the signature: one function, or the fields of a class and its bases."""
    tree = site.survey.tree
    found = next(callees_of(Site(tree, site.survey.past, site.path, Reference("call", "", subject_of(site)))))
    if not found:
        return
    owner, _, name = found.name.rpartition(".")
    built = tree.value(site.path, subject_of(site)[: -1 if subject_of(site)[-1] == "__init__" else None])
    if not isinstance(built, Receiver):
        outline = tree.snapshot.outline(found.homes[0])
        owner = next((each for each in outline.classes if each.rpartition(".")[2] == owner), "")
        callee = Definition(owner, name, found.homes[0], (name,), False)
        yield replace(callee, takes_self=callee.signature(outline) != found.signatures[0])
        return
    for each in tree.classes.family(built.of)[built.known == "super" :]:
        has_init = "__init__" in tree.classes.read(each).names
        spellings = tuple(dict.fromkeys((found.name, each.name)))
        yield Definition(each.qualified, "__init__" * has_init, each.path, spellings, has_init)
        if has_init:
            return
