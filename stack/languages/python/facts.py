"""The small facts kept about one blob. None depends on the blob's path or on any other file."""

from typing import Literal, TypeAlias

from msgspec import Struct

# An expression as a root and its steps: `runner.build().name` is ("runner", "build", CALL, "name").
# The root is a global name of the file, MODULE + a dotted name as imported, CLASS + the qualified name of a
# class of the file, or "?". A step is an attribute or one of the marks below.
Chain: TypeAlias = tuple[str, ...]

MODULE, CLASS = "@", "#"
UNKNOWN: Chain = ("?",)
CALL = "()"
TYPED = ":"  # something annotated with the class
SELF = "<self>"
CLS = "<cls>"
SUPER = "<super>"
SEQUENCE, MAPPING = "<list>", "<dict>"  # a container of what stands before
ITEM, EACH = "[]", "<each>"  # what a subscript gives, and what a loop does
AWAIT = "<await>"


class Signature(Struct, frozen=True, omit_defaults=True, gc=False):
    positional: tuple[str, ...] = ()
    positional_only: int = 0
    keyword_only: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    any_positional: bool = False
    any_keyword: bool = False


class Function(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    signature: Signature
    decorators: tuple[Chain, ...] = ()
    returns: Chain = UNKNOWN
    transparent: bool = False  # as a decorator, it leaves the signature as it is
    is_async: bool = False  # calling it gives a coroutine
    returned: int = 0  # the length of the tuple that it always returns


Binding: TypeAlias = Function | Chain


class Field(Struct, frozen=True, omit_defaults=True, gc=False):
    """An annotated name in a class body, as a dataclass would take it."""

    name: str
    optional: bool = False
    keyword_only: bool = False
    in_init: bool = True


class Namespace(Struct, omit_defaults=True):
    """The names of a module or class. A name has several bindings where branches differ."""

    names: dict[str, list[Binding]] = {}
    patterns: list[str] = []  # regular expressions, for names set as f"{name}_x"
    dynamic: bool = False  # it also sets names that cannot be known


class Class(Namespace, omit_defaults=True):
    bases: tuple[Chain, ...] = ()
    decorators: tuple[Chain, ...] = ()
    metaclass: Chain | None = None
    attributes: dict[str, list[Chain]] = {}  # what its methods set on `self`
    fields: list[Field] = []
    generates_init: bool = True  # False for dataclass(init=False)
    is_frozen: bool = False
    setters: list[str] = []  # the properties that can be set
    set_later: dict[str, list[str]] = {}  # by attribute, the methods other than `__init__` that set it
    initialisers: list[Chain] = []  # whose `__init__` its methods call: a class, or `super()`

    def has(self, name: str) -> bool:
        return name in self.names or name in self.attributes


class Duplicate(Struct, frozen=True):
    scope: str
    name: str
    line: int
    first_line: int
    identical: bool
    is_option: bool = False  # a command-line option, which argparse refuses to add twice


class Outline(Namespace, omit_defaults=True):
    """What a file defines. Functions inside functions are among `names`, under their qualified names."""

    classes: dict[str, Class] = {}
    stars: list[str] = []  # the modules of `from module import *`
    exported: list[str] | None = None  # `__all__`, where it is a plain list
    answers_anything: bool = False  # a module `__getattr__` whose names cannot be listed
    edits_search_path: bool = False
    writes: dict[str, list[Chain]] = {}  # attributes set on anything but `self`, with the receivers
    unreadable: Literal["syntax", "size", "depth"] | None = None


Result = Literal["awaited", "opened", "dropped", "tested", "passed"]


class Arguments(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    positional: int
    keywords: tuple[str, ...]
    more_positional: bool  # *args
    more_keywords: bool  # **kwargs
    # What is done with the result. "opened" is a subscript, a loop or arithmetic; "passed" is any other use.
    result: Result = "passed"
    unpacked: int = 0  # into how many names


Kind: TypeAlias = Literal[
    "import",
    "name",
    "export",
    "read",
    "write",
    "call",
    "probe",  # asked for with `hasattr`, or `getattr` with a default
    "replace",  # the object of `dataclasses.replace`
    "class",  # the definition of one
    "method",
    "fixture",  # a parameter of a test
]


class Reference(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A use of the last step of `chain`."""

    kind: Kind
    scope: str
    chain: Chain
    arguments: Arguments | None = None
    swallowed: bool = False  # an import whose failure `except Exception` hides
    fallback_for: tuple[Chain, ...] = ()  # an import that runs only where one of these fails
    is_optional: bool = False  # an import whose module may be missing, though not a name in it
    is_tested: bool = False  # a read whose value is only tested, compared or calculated with
    is_opened: bool = False  # a read whose value is subscripted, looped over or calculated with
    is_allowed_for: bool = False  # it is in a branch for some version, or the code catches its error
    is_probed_elsewhere: bool = (
        False  # `hasattr` asks another object for that name, which may be the same one
    )


class Uses(Struct):
    """What a file refers to, with the lines."""

    references: list[tuple[Reference, list[int]]] = []
    duplicates: list[Duplicate] = []
    patched: list[str] = []  # the names that it replaces with mocks


class EagerImport(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An import that runs when its module is loaded."""

    chain: Chain
    line: int


def imported(module: str, *names: str) -> Chain:
    return (MODULE + module, *names)


def is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
