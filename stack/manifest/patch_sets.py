"""The manifest's `patch_sets` section."""

from dataclasses import dataclass

from stack.manifest.fields import Value


@dataclass(frozen=True)
class PatchSets:
    pass


def read_patch_sets(value: Value) -> PatchSets:
    value.section()
    return PatchSets()
