"""An open repository: reading and writing its objects."""

import contextlib
import functools
import hashlib
import os
import re
import subprocess
import tempfile
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from stack.errors import BadInput, GitFailed
from stack.git.objects import FOLDER, Commit, Entry, Oid, format_tree, parse_commit, parse_tree
from stack.git.process import Conversation, Git, version
from stack.text import decode

MAX_TEXT_BYTES = 20_000_000
_LISTINGS_KEPT = 3
_TREES_KEPT = 2048
_BLOB_BYTES_KEPT = 16_000_000
# The git that reads objects lives as long as we do, and would grow to 96 MB of bases and all packs mapped.
_LEAN = (
    *("-c", "core.deltaBaseCacheLimit=16m"),
    *("-c", "core.packedGitWindowSize=4m", "-c", "core.packedGitLimit=32m"),
)
_DESCRIBED_REF = re.compile(r"refs/[^~^]*-g[0-9a-fA-F]{4,}(?=$|[~^])")


class Repo:
    """Not safe to share between threads: open another with `Repo(repo.path)`."""

    def __init__(self, path: Path) -> None:
        version()
        if not path.is_dir():
            raise BadInput(f"{path} is not a folder", "give the path of the fork's git repository")
        found = Git(path).attempt(
            *("rev-parse", "--show-object-format", "--is-shallow-repository", "--is-inside-work-tree"),
            *("--path-format=absolute", "--git-common-dir", "--show-cdup"),
        )
        if found.returncode and b"not a git repository" not in found.stderr:
            raise BadInput(f"git cannot open {path}", " ".join(decode(found.stderr).split()))
        if found.returncode:
            raise BadInput(
                f"{path} is not in a git repository", "run this in the fork's clone, or pass -C DIR"
            )
        object_format, shallow, inside, common_dir, *up = os.fsdecode(found.stdout).split("\n")
        self.oid_length = 64 if object_format == "sha256" else 40
        self.is_shallow = shallow == "true"
        self.common_dir = Path(common_dir)
        # Git reads and prints paths relative to where it runs, so it always runs at the top.
        self.path = (path / up[0]).resolve() if inside == "true" else path.resolve()
        self.git = Git(self.path)
        self._conversations: dict[tuple[str, ...], Conversation] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self.memo: dict[Hashable, Any] = {}  # for what other layers work out once about its objects
        self._commits: dict[str, Commit] = {}
        self._trees: dict[str, dict[str, Entry]] = {}
        self._listings: dict[str, dict[str, Entry]] = {}
        self._blobs: dict[Oid, bytes] = {}  # the last one read is the last
        self._blob_bytes = 0
        self._held: dict[Oid, bytes] = {}
        self._writes: dict[str, int] = {}
        self._inherited: object = (
            None  # in a forked copy, what belongs to the parent and must not be collected
        )
        self.closing = contextlib.ExitStack()  # for what other layers keep open as long as the repository

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.closing.close()
        while self._conversations:
            self._conversations.popitem()[1].close()
        if self._scratch:
            self._scratch.cleanup()
            self._scratch = None

    @contextlib.contextmanager
    def after_fork(self, folder: Path) -> Iterator[None]:
        """Give a forked copy its own gits, and its own scratch folder inside `folder`."""
        for conversation in self._conversations.values():
            conversation.let_go()
        self._inherited = self._conversations, self._scratch, self.closing
        self._conversations, self.closing = {}, contextlib.ExitStack()
        self._scratch = tempfile.TemporaryDirectory(dir=folder)
        with self:
            yield

    @property
    def state_dir(self) -> Path:
        """Local state that is no git object: the lock, the journal, caches and work trees."""
        return self.common_dir / "patchstack"

    @property
    def scratch(self) -> Path:
        """A folder that lasts until the repository is closed."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="patchstack-")
        return Path(self._scratch.name)

    def config(self, key: str, kind: str = "") -> str | None:
        typed = [f"--type={kind}"] if kind else []
        return self.git.line("config", *typed, "--get", key, ok=(0, 1)) or None

    def settings(self, pattern: str) -> dict[str, str]:
        """The last value of each key that matches."""
        rows = os.fsdecode(self.git.run("config", "-z", "--get-regexp", pattern, ok=(0, 1))).split("\0")[:-1]
        return {key: value for key, _, value in (row.partition("\n") for row in rows)}

    def require_history(self) -> None:
        if self.is_shallow:
            raise BadInput(
                "this clone is shallow, so git would report conflicts that do not exist",
                f"git -C {self.path} fetch --unshallow --tags",
            )

    def find(self, name: str) -> Oid | None:
        """The object that a revision names, if there is exactly one."""
        if not name or "\n" in name or "\0" in name:
            return None
        # Git takes a missing ref whose name ends as git describe's do to mean the commit in that ending.
        described = _DESCRIBED_REF.match(name)
        if described and not self.git.holds("show-ref", "--verify", "--quiet", described[0]):
            return None
        batch = self._conversation("cat-file", "--batch-check=%(objectname)")
        batch.ask(os.fsencode(name))
        answer = batch.read_line()
        return None if b" " in answer else Oid(answer.decode())

    def id_for(self, content: bytes) -> Oid:
        digest = hashlib.sha256 if self.oid_length == 64 else hashlib.sha1
        return Oid(digest(b"blob %d\0%s" % (len(content), content)).hexdigest())

    def hold(self, content: bytes) -> Oid:
        """A blob that only `read` and `size` know, so that trying an edit writes nothing."""
        oid = self.id_for(content)
        self._held[oid] = content
        return oid

    def has(self, oid: Oid) -> bool:
        return oid in self._blobs or self.find(oid) is not None

    def size(self, oid: Oid) -> int:
        if oid in self._held:
            return len(self._held[oid])
        if oid in self._blobs:
            return len(self._blobs[oid])
        batch = self._conversation("cat-file", "--batch-check=%(objectsize)")
        batch.ask(oid.encode())
        answer = batch.read_line()
        if b" " in answer:
            raise self._missing(oid)
        return int(answer)

    def is_huge(self, entry: Entry) -> bool:
        """Such a file is never taken apart into lines."""
        return entry.is_file and self.has(entry.oid) and self.size(entry.oid) > MAX_TEXT_BYTES

    def sizes(self, oids: Sequence[Oid]) -> dict[Oid, int]:
        """Of those that the repository has."""
        asked = "".join(f"{oid}\n" for oid in oids).encode()
        rows = self.git.run("cat-file", "--batch-check=%(objectname) %(objectsize)", "--buffer", stdin=asked)
        return {
            Oid(oid): int(size) for oid, size in map(str.split, rows.decode().splitlines()) if size.isdigit()
        }

    def read(self, oid: Oid) -> bytes:
        if oid in self._held:
            return self._held[oid]
        content = self._blobs.pop(oid, None)
        if content is None:
            content = self._read(oid)[1]
            self._blob_bytes += len(content)
        self._blobs[oid] = content
        while self._blob_bytes > _BLOB_BYTES_KEPT:
            self._blob_bytes -= len(self._blobs.pop(next(iter(self._blobs))))
        return content

    def read_many(self, oids: Sequence[Oid]) -> Iterator[bytes]:
        """Each blob in turn. Git runs ahead, so this is quicker than asking for one at a time."""
        with tempfile.TemporaryFile(dir=self.scratch) as names:
            names.write("".join(f"{oid}\n" for oid in oids).encode())
            names.seek(0)
            with self.git.start(
                ("cat-file", "--batch", "--buffer"), stdin=names, stderr=subprocess.DEVNULL
            ) as process:
                assert process.stdout
                for oid in oids:
                    header = process.stdout.readline().split()
                    if len(header) != 3:
                        process.terminate()
                        raise self._missing(oid)
                    yield process.stdout.read(int(header[2]) + 1)[:-1]

    def commit(self, oid: Oid) -> Commit:
        if oid not in self._commits:
            self._commits[oid] = parse_commit(*self._read(f"{oid}^{{commit}}"))
        return self._commits[oid]

    def tree(self, treeish: Oid) -> Mapping[str, Entry]:
        """One folder's entries."""
        entries = self._trees.pop(treeish, None)
        if entries is None:
            entries = parse_tree(self._read(f"{treeish}^{{tree}}")[1], self.oid_length // 2)
        self._trees[treeish] = entries
        if len(self._trees) > _TREES_KEPT:
            del self._trees[next(iter(self._trees))]
        return entries

    def entry(self, treeish: Oid, path: str) -> Entry | None:
        found: Entry | None = Entry(FOLDER, treeish)
        for name in path.split("/"):
            found = self.tree(found.oid).get(name) if found and found.mode == FOLDER else None
        return found

    def file(self, treeish: Oid, path: str) -> bytes | None:
        """The content of a regular file, or None where the tree has none at that path."""
        found = self.entry(treeish, path)
        return self.read(found.oid) if found and found.is_file else None

    def content(self, entry: Entry | None) -> bytes:
        """What is no file reads as empty."""
        return self.read(entry.oid) if entry and entry.is_file else b""

    def files(self, treeish: Oid) -> Mapping[str, Entry]:
        """Everything in a tree but its folders, by path."""
        listing = self._listings.pop(treeish, None)
        if listing is None:
            listing = {}
            for row in os.fsdecode(self.git.run("ls-tree", "-rz", treeish)).split("\0")[:-1]:
                fields, _, path = row.partition("\t")
                mode, _, oid = fields.split(" ")
                listing[path] = Entry(mode, Oid(oid))
        self._listings[treeish] = listing
        if len(self._listings) > _LISTINGS_KEPT:
            del self._listings[next(iter(self._listings))]
        return listing

    def differ_in(self, old: Oid, new: Oid, name: bytes) -> bool:
        """Whether two trees differ in a file whose path holds `name`."""
        batch = self._conversation("diff-tree", "--stdin", "-r", "--name-only")
        # Git repeats a line that names no object, and no path is empty, so that ends the answer.
        batch.ask(f"{old} {new}\n".encode())
        return name in b"\n".join(iter(batch.read_line, b""))

    def parent_tree(self, commit: Commit) -> Oid:
        return self.commit(commit.parents[0]).tree if commit.parents else self.empty_tree

    @functools.cached_property
    def empty_tree(self) -> Oid:
        return self.write("tree", b"")

    def write(self, kind: str, content: bytes) -> Oid:
        staged = self.scratch / "object"
        staged.write_bytes(content)
        # --literally: old commits with odd author lines must be carried as they are.
        args = ("hash-object", "-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths")
        self._writes[kind] = self._writes.get(kind, 0) + 1
        # With it, older git leaves every file open, and macOS allows a process only 256.
        if self._writes[kind] % 200 == 0 and args in self._conversations:
            self._conversations.pop(args).close()
        batch = self._conversation(*args)
        batch.ask(os.fsencode(staged))
        return Oid(batch.read_line().decode())

    def edit_tree(self, treeish: Oid, edits: Mapping[str, Entry | None]) -> Oid:
        """A tree with the given paths set, or removed where the entry is None."""
        # No recursion: git's trees can be deeper than Python's stack.
        top = dict(self.tree(treeish))
        pending = [(top, edits)]
        opened = []  # each folder's parent, name and entries, outermost first
        while pending:
            entries, inside = pending.pop()
            below: dict[str, dict[str, Entry | None]] = {}
            for path, entry in inside.items():
                name, slash, rest = path.partition("/")
                if slash:
                    below.setdefault(name, {})[rest] = entry
                elif entry:
                    entries[name] = entry
                else:
                    entries.pop(name, None)
            for name, inner in below.items():
                was_folder = name in entries and entries[name].mode == FOLDER
                folder = dict(self.tree(entries.pop(name).oid)) if was_folder else {}
                opened.append((entries, name, folder))
                pending.append((folder, inner))
        for parent, name, folder in reversed(opened):
            if folder:
                parent[name] = Entry(FOLDER, self.write("tree", format_tree(folder)))
        return self.write("tree", format_tree(top))

    @functools.cached_property
    def identity(self) -> bytes:
        """The user as a committer, with the time."""
        asked = self.git.attempt("var", "GIT_COMMITTER_IDENT")
        if asked.returncode:
            raise BadInput(
                "git has no committer identity",
                'git config --global user.name "Your Name" && git config --global user.email you@example.com',
            )
        return asked.stdout.rstrip(b"\n")

    def require_identity(self) -> None:
        """Fail before the work, not at its first commit."""
        _ = self.identity

    def write_commit(
        self, tree: Oid, parents: Sequence[Oid], message: bytes, author: bytes, encoding: bytes | None = None
    ) -> Oid:
        """A commit for the user's branches: committed by the user, and signed if they sign."""
        if self.signs:
            return self._write_signed(tree, parents, message, author, encoding)
        return self.write("commit", _format_commit(tree, parents, author, self.identity, encoding, message))

    def write_internal_commit(self, tree: Oid, parents: Sequence[Oid], message: bytes = b"") -> Oid:
        """A commit that only holds objects together. Equal input gives an equal id, whoever asks."""
        nobody = b"patchstack <patchstack@localhost> 0 +0000"
        return self.write("commit", _format_commit(tree, parents, nobody, nobody, None, message))

    def write_stand_in(self, model: Commit, tree: Oid, parent: Oid) -> Oid:
        """`model` in another place, for comparing only. It needs no identity, and is never signed."""
        if (model.parents, model.tree) == ((parent,), tree):
            return model.oid
        fields = model.author, model.committer, model.encoding, model.message
        return self.write("commit", _format_commit(tree, [parent], *fields))

    @functools.cached_property
    def signs(self) -> bool:
        return self.config("commit.gpgsign", "bool") == "true"

    def _write_signed(
        self, tree: Oid, parents: Sequence[Oid], message: bytes, author: bytes, encoding: bytes | None
    ) -> Oid:
        name, _, rest = os.fsdecode(author).partition("<")
        address, _, date = rest.partition(">")
        done = self.git.attempt(
            *("-c", f"i18n.commitEncoding={os.fsdecode(encoding or b'UTF-8')}", "commit-tree", "-S", tree),
            *(word for parent in parents for word in ("-p", parent)),
            stdin=message,
            env={"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": address, "GIT_AUTHOR_DATE": f"@{date.strip()}"},
        )
        if done.returncode:
            raise GitFailed(
                f"commit.gpgsign is set, and git could not sign: {' '.join(decode(done.stderr).split())}",
                "make the signing key available and run the command again",
            )
        return Oid(done.stdout.decode().strip())

    def _conversation(self, *args: str) -> Conversation:
        if args not in self._conversations:
            self._conversations[args] = Conversation(self.git, *args)
        return self._conversations[args]

    def _read(self, name: str) -> tuple[Oid, bytes]:
        batch = self._conversation(*_LEAN, "cat-file", "--batch")
        batch.ask(name.encode())
        header = batch.read_line().split()
        if len(header) != 3:
            raise self._missing(name.partition("^")[0])
        content = batch.read(int(header[2]))
        batch.read(1)
        return Oid(header[0].decode()), content

    def _missing(self, oid: str) -> GitFailed:
        if self.git.run(
            "config", "--get-regexp", r"remote\..*\.promisor|extensions\.partialclone", ok=(0, 1)
        ):
            return GitFailed(
                f"this clone is partial, and git cannot fetch object {oid}",
                "make the remote that it was cloned from reachable again, or use a full clone",
            )
        return GitFailed(f"the repository lacks object {oid}", "patchstack fetch")


def _format_commit(
    tree: Oid, parents: Sequence[Oid], author: bytes, committer: bytes, encoding: bytes | None, message: bytes
) -> bytes:
    head = [f"tree {tree}".encode(), *(f"parent {parent}".encode() for parent in parents)]
    head += [b"author " + author, b"committer " + committer]
    if encoding:
        head.append(b"encoding " + encoding)
    return b"\n".join(head) + b"\n\n" + message
