"""What a manifest says."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from stack.errors import BadInput
from stack.manifest.checks import CheckSettings
from stack.manifest.fields import Position
from stack.manifest.resolve import ResolveSettings

if TYPE_CHECKING:
    from stack.manifest.downstream import Downstream
    from stack.manifest.patch_sets import PatchSets

VERSION = 1
FILE_NAME = "stack.yaml"


@dataclass(frozen=True)
class Remote:
    remote: str
    url: str | None = None


@dataclass(frozen=True)
class Follow:
    """One of the two, or neither for the newest release."""

    tags: str | None = None  # a glob
    branch: str | None = None


@dataclass(frozen=True)
class Upstream(Remote):
    follow: Follow = Follow()


@dataclass(frozen=True)
class Base:
    ref: str
    commit: str | None  # as typed, so perhaps abbreviated
    place: Position | None = field(default=None, compare=False)


Status = Literal["pending", "submitted", "backport", "denied", "local"]


@dataclass(frozen=True)
class Standing:
    """Where a patch stands with upstream."""

    status: Status
    url: str | None = None


@dataclass(frozen=True)
class Patch:
    id: str
    commit: str  # as typed, so perhaps abbreviated
    drop: str | None = None
    fold: str | None = None
    place: Position | None = field(default=None, compare=False)
    upstream: Standing | None = None


@dataclass(frozen=True)
class Names:
    candidate: str = "{name}-{base}"
    rollback: str = "{name}-{base}-final"


@dataclass(frozen=True)
class Stack:
    """The part of a manifest that describes production."""

    name: str
    branch: str
    base: Base
    patches: tuple[Patch, ...]
    names: Names = Names()
    renumber: bool = False
    promote: Literal["force", "merge"] = "force"

    def candidate_name(self, base_ref: str) -> str:
        return self._fill(self.names.candidate, base_ref)

    def rollback_name(self, base_ref: str) -> str:
        return self._fill(self.names.rollback, base_ref)

    def _fill(self, pattern: str, base_ref: str) -> str:
        return pattern.replace("{name}", self.name).replace("{base}", label(base_ref))


@dataclass(frozen=True)
class Manifest:
    path: Path
    content: bytes  # the file as it was read
    repo: Path
    upstream: Upstream | None
    fork: Remote | None
    optional_stack: Stack | None  # None in a manifest that has only patch sets or settings
    checks: CheckSettings
    resolve: ResolveSettings
    patch_sets: "PatchSets | None"
    downstream: "Downstream | None"

    @property
    def private_texts(self) -> list[str]:
        """The commands and URLs, in which people put keys and passwords."""
        texts = [self.resolve.command, *(command.run for command in self.checks.commands)]
        texts += [rule.regenerate.run for rule in self.resolve.paths if rule.regenerate]
        texts += [remote.url for remote in (self.upstream, self.fork) if remote]
        return [text for text in texts if text]

    @property
    def stack(self) -> Stack:
        if self.optional_stack is None:
            raise BadInput(
                f"{self.path.name} describes no stack: it has no branch, base or patches",
                "add one with: patchstack init",
            )
        return self.optional_stack


def label(ref: str) -> str:
    """A revision as it is written into the name of a branch, tag or folder."""
    for prefix in ("refs/tags/", "refs/heads/", "refs/remotes/"):
        ref = ref.removeprefix(prefix)
    return re.sub(r"[/~^:@{} ]", "-", ref).strip("-")
