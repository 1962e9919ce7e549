"""Three-way merges of trees by git's own merge, with no checkout unless a program of the user's needs one."""

import functools
import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from stack.files import make_folders, remove_folder
from stack.git.drivers import Drivers
from stack.git.markers import Hunk, Segment, parse_markers
from stack.git.objects import Commit, Entry, Oid
from stack.git.process import Conversation, Git, failure, version
from stack.git.repo import Repo

_ATTR_SOURCE_WORKS = (2, 43)
_PICKS_READ_DIFF_ALGORITHM = (2, 47)
_STDIN_WORKS = (2, 49)
_KINDS = {
    "contents": "content",
    "directory rename suggested": "file-location",
    "distinct modes": "distinct-types",
}


@dataclass(frozen=True)
class Unmerged:
    """A path that git could not merge, with its three index stages."""

    path: str
    kind: str  # content, add-add, modify-delete, binary, file-location, ...
    base: Entry | None
    upstream: Entry | None
    fork: Entry | None
    segments: tuple[Segment, ...] = ()  # empty where there are no markers with three sides

    @property
    def hunks(self) -> list[Hunk]:
        return [segment for segment in self.segments if isinstance(segment, Hunk)]


@dataclass(frozen=True)
class Merge:
    """`tree` is what a checkout would show: it has markers in the unmerged files."""

    tree: Oid
    unmerged: tuple[Unmerged, ...]


class _Trees(NamedTuple):
    base: Oid
    upstream: Oid
    fork: Oid


class _Answer(NamedTuple):
    """What `merge-tree` said."""

    clean: bool
    label: Oid  # upstream's name in the markers
    tree: Oid
    stages: dict[str, list[Entry | None]]
    kinds: dict[str, list[str]]


class Merger:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._servers: dict[tuple[str, ...], Conversation] = {}
        self._attributes_from: Oid | None = None
        self._differ_in = functools.cache(repo.differ_in)  # two bases may take turns, and be far apart
        self._attribute_folder = Path(tempfile.mkdtemp(dir=repo.scratch))
        self._config = repo.settings(r"^(merge\.|filter\.|diff\.algorithm$)")
        self._drivers = Drivers(repo, self._config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._stop_servers()
        self._drivers.close()
        remove_folder(self._attribute_folder)

    def _stop_servers(self) -> None:
        while self._servers:
            self._servers.popitem()[1].close()

    def pick(self, commit: Commit, onto: Oid) -> Merge:
        """What `git cherry-pick -m 1` makes of `commit` on the tree `onto`."""
        return self.merge(self.repo.parent_tree(commit), onto, commit.tree)

    def merge(self, base: Oid, upstream: Oid, fork: Oid) -> Merge:
        """Merge three trees."""
        if base == upstream or upstream == fork:
            return Merge(fork, ())
        if base == fork:
            return Merge(upstream, ())
        self._follow_attributes(upstream)
        trees = _Trees(base, upstream, fork)
        # The conflict style decides what merges and what merge=union keeps, so the result needs the user's.
        answer = self._ask(trees, self._drivers.stand_ins)
        if self._drivers.were_called():
            answer = self._ask_in_checkout(trees, self._drivers.real)

        @functools.cache
        def in_diff3() -> _Answer:
            again = self._ask(trees, (*self._drivers.stand_ins, "-c", "merge.conflictStyle=diff3"))
            self._drivers.were_called()  # these calls must not count for the next merge
            return again

        stages = answer.stages
        if not answer.clean and not stages:
            # Some conflicts about renamed folders leave no unmerged file, yet git stops for them.
            stages = {path: [None, None, self.repo.entry(answer.tree, path)] for path in answer.kinds}
        unmerged = [self._describe(path, sides, answer, in_diff3) for path, sides in stages.items()]
        return Merge(answer.tree, tuple(unmerged))

    @functools.cached_property
    def _options(self) -> tuple[str, ...]:
        # merge-tree does not read this setting. In an older git, cherry-pick ignores both it and -X.
        algorithm = self._config.get("diff.algorithm")
        if algorithm and version() >= _PICKS_READ_DIFF_ALGORITHM:
            return ("--messages", f"-Xdiff-algorithm={algorithm}")
        return ("--messages",)

    @functools.cached_property
    def _runs_filters(self) -> bool:
        has_filters = any(key.startswith("filter.") for key in self._config)
        return has_filters and self.repo.config("merge.renormalize", "bool") == "true"

    def _ask(self, trees: _Trees, settings: tuple[str, ...]) -> _Answer:
        if self._runs_filters:
            return self._ask_in_checkout(trees, settings)
        source = f"--attr-source={self._attributes_from}"
        if version() >= _STDIN_WORKS:
            if settings not in self._servers:
                args = (*settings, source, "merge-tree", "--stdin", *self._options)
                self._servers[settings] = Conversation(self.repo.git, *args)
            server = self._servers[settings]
            server.ask(f"{trees.base} -- {trees.upstream} {trees.fork}".encode())
            return _read_answer(server.read_field() == b"1", trees.upstream, server.read_field)
        if version() >= _ATTR_SOURCE_WORKS:
            return self._ask_once(self.repo.git, trees, (*settings, source))
        # Git falls back on the index for attributes, so it gets one that does not exist.
        env = {"GIT_INDEX_FILE": str(self.repo.scratch / "no-index")}
        where = (f"--git-dir={self.repo.common_dir}", "--work-tree=.")
        return self._ask_once(Git(self._attribute_folder), trees, (*settings, *where), env)

    def _ask_in_checkout(self, trees: _Trees, settings: Sequence[str]) -> _Answer:
        return self._ask_once(self._drivers.checkout(trees.upstream), trees, settings)

    def _ask_once(
        self, git: Git, trees: _Trees, settings: Sequence[str], env: dict[str, str] | None = None
    ) -> _Answer:
        # Throwaway commits force the merge base on every version; --merge-base takes trees only from 2.45.
        root = self.repo.write_internal_commit(trees.base, [])
        ours = self.repo.write_internal_commit(trees.upstream, [root])
        theirs = self.repo.write_internal_commit(trees.fork, [root])
        args = ("merge-tree", "--write-tree", "-z", *self._options, ours, theirs)
        done = git.attempt(*settings, *args, env=env)
        if done.returncode not in (0, 1) or not done.stdout:
            raise failure(args, done.returncode, done.stderr)
        fields = iter(done.stdout.split(b"\0"))
        return _read_answer(done.returncode == 0, ours, lambda: next(fields, b""))

    def _follow_attributes(self, tree: Oid) -> None:
        """Have git read the attributes of `tree`, as a cherry-pick on a checkout of it would."""
        known = self._attributes_from
        if known is None or self._differ_in(known, tree, b".gitattributes"):
            self._stop_servers()
            if version() < _ATTR_SOURCE_WORKS:
                self._write_attributes(tree)
        self._attributes_from = tree

    def _write_attributes(self, tree: Oid) -> None:
        remove_folder(self._attribute_folder)
        self._attribute_folder.mkdir()
        for name in self.repo.git.run("ls-tree", "-rz", "--name-only", tree).split(b"\0"):
            if name.rpartition(b"/")[2] != b".gitattributes" or b".." in name.split(b"/"):
                continue
            path = os.fsdecode(name)
            content = self.repo.file(tree, path)
            if content is not None:
                file = self._attribute_folder / path
                make_folders(file.parent)
                file.write_bytes(content)

    def _describe(
        self, path: str, sides: list[Entry | None], answer: _Answer, in_diff3: Callable[[], _Answer]
    ) -> Unmerged:
        base, upstream, fork = sides
        kind = _conflict_kind(answer.kinds.get(path, []), base)
        segments: list[Segment] = []
        if any(side and self.repo.is_huge(side) for side in sides):
            return Unmerged(path, "too-large", base, upstream, fork)
        if answer.label.encode() in (self.repo.file(answer.tree, path) or b""):
            # Only diff3 gives three whole sides. It runs no driver, so a driver's file is read as it is.
            segments = self._segments(in_diff3(), path, sides) or self._segments(answer, path, sides)
        return Unmerged(path, kind, base, upstream, fork, tuple(segments))

    def _segments(self, answer: _Answer, path: str, sides: list[Entry | None]) -> list[Segment]:
        base, _, fork = sides
        merged = self.repo.file(answer.tree, path) or b""
        segments = parse_markers(
            merged, answer.label.encode(), self.repo.content(base), self.repo.content(fork)
        )
        if segments and isinstance(last := segments[-1], Hunk):
            segments[-1] = self._with_true_ending(last, sides)
        return _without_agreed_hunks(segments)

    def _with_true_ending(self, hunk: Hunk, sides: list[Entry | None]) -> Hunk:
        """Take off the line end that git adds before a marker where a file has no final one."""

        def trimmed(text: bytes, side: Entry | None) -> bytes:
            if not (side and side.is_file):
                return text
            whole = self.repo.read(side.oid)
            if whole.endswith(b"\n"):
                return text
            if whole.endswith(text[:-1]):
                return text[:-1]
            return text.removesuffix(b"\r\n")

        base, upstream, fork = sides
        return Hunk(trimmed(hunk.upstream, upstream), trimmed(hunk.base, base), trimmed(hunk.fork, fork))


def _conflict_kind(reported: Sequence[str], base: Entry | None) -> str:
    for kind in reported:
        if kind != "content":
            return kind
    return "content" if base else "add-add"


def _without_agreed_hunks(segments: list[Segment]) -> list[Segment]:
    """The diff3 style also reports hunks whose two sides are equal. They stay if git stops for no others."""
    merged: list[Segment] = []
    for segment in segments:
        if isinstance(segment, Hunk) and segment.upstream == segment.fork:
            merged.append(segment.fork)
        else:
            merged.append(segment)
    if any(isinstance(segment, Hunk) for segment in merged):
        return merged
    return segments


def _read_answer(clean: bool, label: Oid, field: Callable[[], bytes]) -> _Answer:
    return _Answer(clean, label, Oid(field().decode()), _read_stages(field), _read_kinds(field))


def _read_stages(field: Callable[[], bytes]) -> dict[str, list[Entry | None]]:
    stages: dict[str, list[Entry | None]] = {}
    for row in iter(field, b""):
        info, _, path = os.fsdecode(row).partition("\t")
        mode, oid, stage = info.split(" ")
        stages.setdefault(path, [None, None, None])[int(stage) - 1] = Entry(mode, Oid(oid))
    return stages


def _read_kinds(field: Callable[[], bytes]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {}
    for count in iter(field, b""):
        # Git prints advice about submodules as plain text among these records.
        if not count.isdigit():
            continue
        paths = [os.fsdecode(field()) for _ in range(int(count))]
        title = field().decode()
        field()
        if title.startswith("CONFLICT"):
            name = title.partition("(")[2].rstrip(")")
            kind = "submodule" if "submodule" in name else _KINDS.get(name, name)
            for path in paths:
                kinds.setdefault(path, []).append(kind.replace("/", "-").replace(" ", "-"))
    return kinds
