"""The manifest's `checks` section."""

from dataclasses import dataclass

from stack.manifest.fields import Value


@dataclass(frozen=True)
class CheckSettings:
    pass


def read_checks(value: Value) -> CheckSettings:
    value.section()
    return CheckSettings()
