"""What one file defines and uses. These are cached by blob. Lines are numbered from 0."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

ANY_NUMBER = 999  # of arguments

Way = Literal[
    "plain",  # name
    "member",  # via.name
    "qualified",  # via::name
    "imported",  # a name of the module `via`
    "module",  # an include or import of `name`
    "unclear",  # in a macro's body, or in what did not parse
]


class Defined(Struct, frozen=True, array_like=True, gc=False):
    name: str
    line: int
    last_line: int
    owner: str = ""  # the type that it is a member of
    spaces: tuple[str, ...] = ()  # the namespaces around it
    function: str | None = None  # the one that it is local to
    is_private: bool = False  # other files cannot use it
    is_alias: bool = False  # it only brings in a name from elsewhere
    is_in_owner: bool = True  # False for a member that needs no owner before it, as in a C enum
    type: str = ""  # as declared
    takes: tuple[int, int] | None = None  # the fewest and the most arguments
    parameters: str = ""
    origin: tuple[str, str] | None = None  # an import's module, and the name in it if it takes one


class Used(Struct, frozen=True, array_like=True, gc=False):
    name: str
    way: Way
    via: str = ""
    arguments: int | None = None  # None unless it is called, and they can be counted
    receiver: tuple[str, ...] = ()  # a type, if known, and the fields that lead from it to the receiver
    owners: tuple[str, ...] = ()  # the types around it
    spaces: tuple[str, ...] = ()
    function: str = ""
    is_override: bool = False  # it defines a method of the receiver that a base must have too
    is_repeat: bool = False  # a call of an imported name, whose import already counts as a use


class Facts(Struct, frozen=True, array_like=True, gc=False):
    defined: Mapping[str, list[Defined]] = {}
    used: Mapping[str, list[tuple[Used, list[int]]]] = {}  # with their lines; uses of locals are left out
    types: dict[str, list[str]] = {}  # each with those that it takes members from
    opened: tuple[str, ...] = ()  # the namespaces or modules of which it takes every name
    unparsed: tuple[int, ...] = ()  # the lines at which the grammar gave up
