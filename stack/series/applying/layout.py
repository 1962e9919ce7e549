"""From the repository's paths, which patches use, to the paths of a wheel."""

import posixpath
import shlex
from dataclasses import dataclass, replace

from stack.errors import BadInput, Refused
from stack.git.objects import SUBMODULE
from stack.manifest.patterns import covers
from stack.series.format.model import FileDiff, PatchFile
from stack.series.format.paths import escape_route


@dataclass(frozen=True)
class FolderLayout:
    subdir: str = ""  # the folder of the repository that the target holds
    exclude: tuple[str, ...] = ()
    within: str = ""  # from site-packages to the target, if that is a package's own folder; it ends in "/"

    @property
    def prefix(self) -> str:
        folder = posixpath.normpath(self.subdir)
        if folder == ".":
            return ""
        if reason := escape_route(folder):
            raise BadInput(
                f'the subdir "{self.subdir}" {reason}', 'name a folder of the repository, such as "src"'
            )
        return f"{folder}/"

    def in_target(self, path: str) -> str:
        return self.within + path.removeprefix(self.prefix)

    def in_repository(self, path: str) -> str:
        return self.prefix + path.removeprefix(self.within)

    def excludes(self, path: str) -> bool:
        """A pattern names the file or a folder above it, by its path in the repository or the target."""
        names = (path, path.removeprefix(self.prefix))
        for pattern in map(posixpath.normpath, self.exclude):
            if any(covers(pattern, name) for name in names):
                return True
        return False

    def place(self, patch: PatchFile) -> PatchFile:
        """The patch without its excluded files, and with the target's paths."""
        try:
            unstripped = self._place(patch.name, patch.unstripped)
        except Refused:
            unstripped = ()
        try:
            return replace(patch, diffs=self._place(patch.name, patch.diffs), unstripped=unstripped)
        except Refused:
            if not unstripped:
                raise
            return replace(patch, diffs=unstripped, unstripped=())

    def _place(self, name: str, diffs: tuple[FileDiff, ...]) -> tuple[FileDiff, ...]:
        placed = []
        for diff in diffs:
            if self.excludes(diff.path):
                if diff.removes_old_path and not self.excludes(diff.old_path):
                    raise Refused(
                        f"{name}: {diff.old_path} is renamed to {diff.path}, which is excluded",
                        exclusion_hint(diff.old_path),
                    )
                continue
            for path in (diff.old_path, diff.path):
                if not path.startswith(self.prefix):
                    raise Refused(
                        f"{name}: {path} is outside {self.prefix}, so the target lacks it",
                        exclusion_hint(diff.path),
                    )
            if SUBMODULE in (diff.old_mode, diff.new_mode):
                raise Refused(f"{name}: {diff.path} is a submodule, not a file", exclusion_hint(diff.path))
            placed.append(
                replace(diff, old_path=self.in_target(diff.old_path), path=self.in_target(diff.path))
            )
        return tuple(placed)


def exclusion_hint(path: str) -> str:
    return f"if the target does not need that change, add: --exclude {shlex.quote(path)}"
