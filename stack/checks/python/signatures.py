"""Whether a signature takes a call's arguments."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from stack.errors import near_miss
from stack.languages.python.facts import Arguments, Field, Signature
from stack.text import counted


class Mismatch(NamedTuple):
    keyword: str | None  # the wrong one, if any
    complaint: str


def mismatches(signature: Signature, call: Arguments) -> list[Mismatch]:
    positional = signature.positional
    by_name = (*positional[signature.positional_only :], *signature.keyword_only)
    found = []
    if call.positional > len(positional) and not signature.any_positional:
        most = "no positional argument"
        if positional:
            most = f"at most {counted(len(positional), 'positional argument')}"
        found.append(Mismatch(None, f"takes {most}, and is given {call.positional}"))
    filled = positional[: call.positional]
    for keyword in call.keywords:
        if keyword not in by_name and not signature.any_keyword:
            unused = [name for name in by_name if name not in filled and name not in call.keywords]
            found.append(_unknown_keyword(signature, keyword, unused))
        elif keyword in by_name and keyword in filled:
            found.append(Mismatch(keyword, f'is given "{keyword}" both by position and by keyword'))
    # An argument under a wrong name is also a missing one, and one finding says it better.
    return found or _missing_arguments(signature, call, by_name)


def _unknown_keyword(signature: Signature, keyword: str, unused: Sequence[str]) -> Mismatch:
    complaint = f'has no keyword argument "{keyword}"'
    if keyword in signature.positional:
        complaint += "; it is positional-only"
    elif hint := near_miss(keyword, unused, ""):
        complaint += f"; {hint}"
    return Mismatch(keyword, complaint)


def _missing_arguments(signature: Signature, call: Arguments, by_name: Sequence[str]) -> list[Mismatch]:
    missing = []
    for name in (*signature.positional[call.positional :], *signature.keyword_only):
        if name in signature.optional:
            continue
        may_come_by_name = name in by_name and (call.more_keywords or name in call.keywords)
        may_come_by_position = name in signature.positional and call.more_positional
        if not (may_come_by_name or may_come_by_position):
            missing.append(f'"{name}"')
    if not missing:
        return []
    return [Mismatch(None, f"needs {', '.join(missing)}, which the call does not give")]


def parameter_names(signature: Signature) -> set[str]:
    return {*signature.positional, *signature.keyword_only}


def bound(signature: Signature) -> Signature:
    """A method's signature once `self` or `cls` is supplied."""
    return msgspec.structs.replace(
        signature, positional=signature.positional[1:], positional_only=max(signature.positional_only - 1, 0)
    )


def unbound(signature: Signature) -> Signature:
    return msgspec.structs.replace(
        signature, positional=("self", *signature.positional), positional_only=signature.positional_only + 1
    )


def of_fields(fields: Iterable[Field]) -> Signature:
    """The constructor of a dataclass with these fields, bases first."""
    merged: dict[str, Field] = {}
    optional = set()
    for field in fields:
        merged[field.name] = field
        # A field that is declared again keeps the default that it inherits as a class attribute.
        if field.optional:
            optional.add(field.name)
    taken = [field for field in merged.values() if field.in_init]
    return Signature(
        positional=tuple(field.name for field in taken if not field.keyword_only),
        keyword_only=tuple(field.name for field in taken if field.keyword_only),
        optional=tuple(optional),
    )


def takes_all_that(new: Signature, old: Signature) -> bool:
    """Whether every call that `old` took, `new` takes too."""
    if not _keeps_places(new, old):
        return False
    old_names, new_names = parameter_names(old), parameter_names(new)
    return (
        (len(new.positional) == len(old.positional) or not (old.any_positional or old.any_keyword))
        and set(new.positional).isdisjoint(old.keyword_only)
        and new.positional_only <= old.positional_only
        and old_names <= new_names
        and new_names - set(new.optional) <= old_names - set(old.optional)
        and (new.any_positional or not old.any_positional)
        and (new.any_keyword or not old.any_keyword)
    )


def _keeps_places(new: Signature, old: Signature) -> bool:
    """An optional parameter may move further back: no call then gives it twice or not at all."""
    places = {name: place for place, name in enumerate(new.positional)}
    for old_place, name in enumerate(old.positional):
        new_place = places.get(name, -1)
        if new_place < old_place or (new_place > old_place and name not in new.optional):
            return False
    return True
