"""The manifest's `downstream` section."""

from dataclasses import dataclass

from stack.manifest.fields import Value


@dataclass(frozen=True)
class Downstream:
    pass


def read_downstream(value: Value) -> Downstream:
    value.section()
    return Downstream()
