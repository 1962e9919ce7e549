"""Three-way merges of trees by git's own merge, with no checkout."""

import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from stack.git.markers import Hunk, Segment, parse_markers, render
from stack.git.objects import Commit, Entry, Oid
from stack.git.process import Conversation, Git, failure, version
from stack.git.repo import Repo

_ATTR_SOURCE_WORKS = (2, 43)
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
    segments: tuple[Segment, ...] = ()  # empty where git wrote no markers

    @property
    def hunks(self) -> list[Hunk]:
        return [segment for segment in self.segments if isinstance(segment, Hunk)]


@dataclass(frozen=True)
class Merge:
    """`tree` is what a checkout would show: it has markers in the unmerged files."""

    tree: Oid
    unmerged: tuple[Unmerged, ...]


class Merger:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._server: Conversation | None = None
        self._attributes_from: Oid | None = None
        self._attribute_folder = Path(tempfile.mkdtemp(dir=repo.scratch))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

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
        ask = self._ask_server if version() >= _STDIN_WORKS else self._ask_once
        clean, label, field = ask(base, upstream, fork)
        tree = Oid(field().decode())
        stages, kinds = _read_stages(field), _read_kinds(field)
        if not clean and not stages:
            # Some conflicts about renamed folders leave no unmerged file, yet git stops for them.
            stages = {path: [None, None, self.repo.entry(tree, path)] for path in kinds}
        unmerged = [
            self._describe(tree, label, path, sides, kinds.get(path, [])) for path, sides in stages.items()
        ]
        return self._without_agreed_hunks(tree, unmerged)

    def _ask_server(self, base: Oid, upstream: Oid, fork: Oid) -> tuple[bool, Oid, Callable[[], bytes]]:
        if self._server is None:
            source = f"--attr-source={self._attributes_from}"
            self._server = Conversation(self.repo.git, source, "merge-tree", "--stdin", "--messages")
        self._server.ask(f"{base} -- {upstream} {fork}".encode())
        return self._server.read_field() == b"1", upstream, self._server.read_field

    def _ask_once(self, base: Oid, upstream: Oid, fork: Oid) -> tuple[bool, Oid, Callable[[], bytes]]:
        # Throwaway commits force the merge base on every version; --merge-base takes trees only from 2.45.
        root = self.repo.write_internal_commit(base, [])
        ours, theirs = (self.repo.write_internal_commit(tree, [root]) for tree in (upstream, fork))
        args: tuple[str, ...] = ("merge-tree", "--write-tree", "-z", "--messages", ours, theirs)
        if version() >= _ATTR_SOURCE_WORKS:
            done = self.repo.git.attempt(f"--attr-source={self._attributes_from}", *args)
        else:
            # Git falls back on the index for attributes, so it gets one that does not exist.
            env = {"GIT_INDEX_FILE": str(self.repo.scratch / "no-index")}
            where = (f"--git-dir={self.repo.common_dir}", "--work-tree=.")
            done = Git(self._attribute_folder).attempt(*where, *args, env=env)
        if done.returncode not in (0, 1) or not done.stdout:
            raise failure(args, done.returncode, done.stderr)
        fields = iter(done.stdout.split(b"\0"))
        return done.returncode == 0, ours, lambda: next(fields, b"")

    def _follow_attributes(self, tree: Oid) -> None:
        """Have git read the attributes of `tree`, as a cherry-pick on a checkout of it would."""
        known = self._attributes_from
        if known is None or self.repo.differ_in(known, tree, b".gitattributes"):
            self.close()
            if version() < _ATTR_SOURCE_WORKS:
                self._write_attributes(tree)
        self._attributes_from = tree

    def _write_attributes(self, tree: Oid) -> None:
        shutil.rmtree(self._attribute_folder)
        self._attribute_folder.mkdir()
        for name in self.repo.git.run("ls-tree", "-rz", "--name-only", tree).split(b"\0"):
            if name.rpartition(b"/")[2] != b".gitattributes" or b".." in name.split(b"/"):
                continue
            if (content := self.repo.file(tree, path := os.fsdecode(name))) is not None:
                file = self._attribute_folder / path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)

    def _describe(
        self, tree: Oid, label: Oid, path: str, sides: list[Entry | None], kinds: list[str]
    ) -> Unmerged:
        base, upstream, fork = sides
        structural = [kind for kind in kinds if kind != "content"]
        kind = structural[0] if structural else "content" if base else "add-add"
        merged = self.repo.file(tree, path) or b""
        if label.encode() not in merged:
            return Unmerged(path, kind, base, upstream, fork)
        before, after = (self.repo.read(side.oid) if side and side.is_file else b"" for side in (base, fork))
        segments = parse_markers(merged, label.encode(), before, after)
        last = segments[-1]
        if isinstance(last, Hunk):
            segments[-1] = self._with_true_ending(last, sides)
        return Unmerged(path, kind, base, upstream, fork, tuple(segments))

    def _with_true_ending(self, hunk: Hunk, sides: list[Entry | None]) -> Hunk:
        """Take off the line end that git adds before a marker where a file has no final one."""

        def trimmed(text: bytes, side: Entry | None) -> bytes:
            whole = self.repo.read(side.oid) if side and side.is_file else b"\n"
            if whole.endswith(b"\n"):
                return text
            return text[:-1] if whole.endswith(text[:-1]) else text.removesuffix(b"\r\n")

        base, upstream, fork = sides
        return Hunk(trimmed(hunk.upstream, upstream), trimmed(hunk.base, base), trimmed(hunk.fork, fork))

    def _without_agreed_hunks(self, tree: Oid, unmerged: list[Unmerged]) -> Merge:
        """The diff3 style also reports hunks whose two sides are equal, which git's default style merges."""
        remaining = []
        for file in unmerged:
            agreed = [hunk for hunk in file.hunks if hunk.upstream == hunk.fork]
            if not agreed or file.kind != "content":
                remaining.append(file)
                continue
            segments = tuple(s.fork if isinstance(s, Hunk) and s in agreed else s for s in file.segments)
            tree = with_content(self.repo, tree, {file.path: render(segments)})
            if len(agreed) < len(file.hunks):
                remaining.append(replace(file, segments=segments))
        return Merge(tree, tuple(remaining))


def with_content(repo: Repo, tree: Oid, contents: dict[str, bytes]) -> Oid:
    """`tree` with new content in some of its files, which keep their modes."""
    edits = {}
    for path, content in contents.items():
        old = repo.entry(tree, path)
        edits[path] = Entry(old.mode if old else "100644", repo.write("blob", content))
    return repo.edit_tree(tree, edits) if edits else tree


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
