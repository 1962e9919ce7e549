"""Rewriting the pins, in every file or in none."""

import contextlib
import difflib
import stat
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.downstream.pins import PinResult, find_pins
from stack.downstream.target import Target
from stack.downstream.textfile import TextFile
from stack.errors import BadInput
from stack.files import replace_file
from stack.manifest.downstream import Downstream


@dataclass(frozen=True)
class FileUpdate:
    path: Path
    file: TextFile
    new_lines: list[str]


@dataclass(frozen=True)
class Update:
    target: Target
    pins: tuple[PinResult, ...]  # as they were found
    rewrites: tuple[FileUpdate, ...]

    @property
    def diff(self) -> str:
        lines: list[str] = []
        for rewrite in self.rewrites:
            name = rewrite.file.name
            lines += difflib.unified_diff(
                rewrite.file.lines, rewrite.new_lines, f"a/{name}", f"b/{name}", n=1
            )
        return "".join(line.removesuffix("\n") + "\n" for line in lines)


def plan_update(settings: Downstream, target: Target) -> Update:
    pins = find_pins(settings.root, settings.pins, target)
    rewrites: dict[Path, FileUpdate] = {}
    for result in pins:
        if result.ok:
            continue
        old_lines = result.file.lines
        rewrite = rewrites.setdefault(result.path, FileUpdate(result.path, result.file, list(old_lines)))
        for line in result.lines:
            if line.wanted is None:
                raise result.pin.place.error(
                    f"{{commit}} is the tip of {target.branch}, and there is no such branch",
                    f"make it with: patchstack replay {target.new.ref}, or name another with --branch",
                )
            at = line.number - 1
            rewrite.new_lines[at] = old_lines[at].replace(line.found, line.wanted, 1)
    return Update(target, tuple(pins), tuple(rewrites.values()))


def apply_update(update: Update) -> None:
    """Both versions of every file are on disk before the first is replaced, so going back needs no space."""
    staged: list[tuple[Path, Path, Path]] = []
    with contextlib.ExitStack() as cleanup:
        try:
            for rewrite in update.rewrites:
                old, new = _beside(rewrite.path, "before"), _beside(rewrite.path, "after")
                mode = stat.S_IMODE(rewrite.path.stat().st_mode)
                for copy, text in ((old, rewrite.file.text), (new, "".join(rewrite.new_lines))):
                    replace_file(copy, rewrite.file.encode(text), mode)
                    cleanup.callback(copy.unlink, missing_ok=True)
                staged.append((rewrite.path, old, new))
        except OSError as error:
            raise BadInput(
                f"cannot write {rewrite.file.name}: {error.strerror}; no file was changed",
                "check the folder's permissions and free space, and run the command again",
            ) from None
        _swap(staged)


def _beside(path: Path, version: str) -> Path:
    return path.with_name(f".{path.name[:150]}.patchstack-{version}")


def _swap(staged: Sequence[tuple[Path, Path, Path]]) -> None:
    try:
        for path, _, new in staged:
            new.replace(path)
    except BaseException:
        for path, old, new in staged:
            if not new.exists():
                old.replace(path)
        raise
