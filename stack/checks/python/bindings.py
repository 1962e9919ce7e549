"""Small questions about what an outline binds a name to: a function, or a chain."""

from collections.abc import Iterable

from stack.languages.python.facts import MODULE, Binding, Chain, Class, Function


def functions_in(bindings: Iterable[Binding]) -> list[Function]:
    return [binding for binding in bindings if isinstance(binding, Function)]


def chains_in(bindings: Iterable[Binding]) -> list[Chain]:
    return [binding for binding in bindings if not isinstance(binding, Function)]


def is_import(binding: Binding) -> bool:
    return not isinstance(binding, Function) and binding[0].startswith(MODULE)


def has_decorator(function: Function, *names: str) -> bool:
    """By the decorator's last word, whatever that resolves to."""
    return any(chain[-1] in names for chain in function.decorators)


def is_abstract(bindings: Iterable[Binding]) -> bool:
    for binding in bindings:
        if isinstance(binding, Function) and has_decorator(binding, "abstractmethod"):
            return True
    return False


def is_context_manager(function: Function) -> bool:
    return any("contextmanager" in chain[-1] for chain in function.decorators)


def member_names(definition: Class) -> set[str]:
    return {*definition.names, *definition.attributes}
