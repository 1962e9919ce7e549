"""What an expression can be known to be. None stands for anything else."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from stack.languages.python.facts import Function
from stack.languages.python.layout import Module


class ClassId(NamedTuple):
    path: str
    qualified: str

    @property
    def name(self) -> str:
        return self.qualified.rpartition(".")[2].partition("~")[0]


@dataclass(frozen=True)
class Receiver:
    """A first-party class, or an instance of one."""

    of: ClassId
    is_instance: bool
    # How that is known: it is `self` or `cls`, `super()`, the very class named or built, or only annotated.
    known: Literal["self", "super", "exact", "annotation"]


@dataclass(frozen=True)
class Functions:
    """A function, or the several that different branches define under one name."""

    path: str
    options: tuple[Function, ...]
    through: Receiver | None = None


@dataclass(frozen=True)
class External:
    """Something from the standard library or a third party."""

    dotted: str


@dataclass(frozen=True)
class Absent:
    """A first-party package lacks this module."""

    package: Module
    name: str


@dataclass(frozen=True)
class Container:
    """Something that gives instances of one class: as a sequence, as a mapping's values, or when called."""

    of: Receiver
    gives: Literal["sequence", "mapping", "an item", "a sequence"]


@dataclass(frozen=True)
class Coroutine:
    """The result of an async function, not yet awaited."""

    of: Functions


Value: TypeAlias = Module | Receiver | Container | Coroutine | Functions | External | Absent | None
