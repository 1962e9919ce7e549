"""Whether a signature takes a call's arguments."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from stack.errors import near_miss
from stack.languages.python.facts import Arguments, Field, Signature
from stack.text import counted


class Mismatch(NamedTuple):
    keyword: str | None  # the one at fault, if any
    complaint: str


def mismatches(signature: Signature, call: Arguments) -> list[Mismatch]:
    positional = signature.positional
    by_name = (*positional[signature.positional_only :], *signature.keyword_only)
    filled = positional[: call.positional]
    found = []
    if call.positional > len(positional) and not signature.any_positional:
        most = (
            f"at most {counted(len(positional), 'positional argument')}"
            if positional
            else "no positional argument"
        )
        found.append(Mismatch(None, f"takes {most}, and is given {call.positional}"))
    unused = [name for name in by_name if name not in filled and name not in call.keywords]
    for keyword in call.keywords:
        if keyword not in by_name and not signature.any_keyword:
            hint = "it is positional-only" if keyword in positional else near_miss(keyword, unused, "")
            found.append(Mismatch(keyword, f'has no keyword argument "{keyword}"' + (hint and f"; {hint}")))
        elif keyword in by_name and keyword in filled:
            found.append(Mismatch(keyword, f'is given "{keyword}" both by position and by keyword'))
    lacking = [
        f'"{name}"'
        for name in (*positional[call.positional :], *signature.keyword_only)
        if name not in signature.optional
        and not (name in by_name and (call.more_keywords or name in call.keywords))
        and not (name in positional and call.more_positional)
    ]
    # An argument under a wrong name is also a missing one, and one finding says it better.
    if lacking and not found:
        found.append(Mismatch(None, f"needs {', '.join(lacking)}, which the call does not give"))
    return found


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
        optional.update([field.name] if field.optional else [])
    taken = [field for field in merged.values() if field.in_init]
    return Signature(
        positional=tuple(field.name for field in taken if not field.keyword_only),
        keyword_only=tuple(field.name for field in taken if field.keyword_only),
        optional=tuple(optional),
    )


def takes_all_that(new: Signature, old: Signature) -> bool:
    """Whether every call that `old` took, `new` takes too."""
    old_names, new_names = ({*s.positional, *s.keyword_only} for s in (old, new))
    places = {name: place for place, name in enumerate(new.positional)}
    return (
        # An optional parameter may move further back: no call then gives it twice or not at all.
        all(
            places.get(name, -1) == place or (places.get(name, -1) > place and name in new.optional)
            for place, name in enumerate(old.positional)
        )
        and (len(new.positional) == len(old.positional) or not (old.any_positional or old.any_keyword))
        and places.keys().isdisjoint(old.keyword_only)
        and new.positional_only <= old.positional_only
        and old_names <= new_names
        and new_names - set(new.optional) <= old_names - set(old.optional)
        and new.any_positional >= old.any_positional
        and new.any_keyword >= old.any_keyword
    )
