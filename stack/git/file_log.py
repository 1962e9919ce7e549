"""What each commit of a range did to some files, read from one git process."""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import IO, NamedTuple, cast

from stack.git.diffs import Delta, hunk_delta
from stack.git.objects import Commit, Oid
from stack.git.process import ending_in, failure, literal
from stack.git.repo import Repo

_FEW_PATHS = 50
_LISTING = ("diff-tree", "--stdin", "--root", "-r", "-z", "--raw", "--no-abbrev", "--no-renames")
_RAW_ROW = re.compile(rb":\d+ \d+ (\w+) (\w+) (\w)\0([^\0]*)\0")
_STATUS_ROW = re.compile(rb"(\w+\0)?(:[^\0]*\0([^\0]*)\0)")  # a commit's first row follows its id
_BLOBS = re.compile(rb"^index (\w+\.\.\w+)", re.MULTILINE)
_HUNK = re.compile(rb"\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@[^\n]*")
VENDORED = ("vendor", "node_modules")
_BLAME_GROUP = re.compile(rb"^([0-9a-f]{40,}) \d+ (\d+) (\d+)$", re.MULTILINE)


class Rewrite(NamedTuple):
    """An edit with its lines, which have no ends."""

    edit: Delta
    removed: list[bytes]
    added: list[bytes]


@dataclass(frozen=True)
class Touch:
    """One commit's change to one file. A rename is a deletion and an addition."""

    commit: Oid
    path: str
    status: str  # git's letter: A, D, M or T
    old_blob: Oid
    new_blob: Oid
    patch: bytes  # empty for a binary file

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        return parse_rewrites(self.patch)


def touches(repo: Repo, old: Oid, new: Oid, paths: Collection[str], lines: bool = True) -> list[Touch]:
    """Each file's changes in `old..new`, newest first. A merge stands for all that it brought in."""
    if not paths:
        return []
    pairs = _first_parent_pairs(repo, old, new)
    if len(paths) <= _FEW_PATHS:
        return _diff_pairs(repo, pairs, sorted(paths), lines)
    # Git compares every entry of every tree with every path, so it is asked about a few paths at a time.
    wanted = set(paths)
    listed = [touch for touch in _diff_pairs(repo, pairs, (), lines=False) if _is_among(touch.path, wanted)]
    if not lines:
        return listed
    pair_of = {pair.split()[0].decode(): pair for pair in pairs.splitlines(keepends=True)}
    found: list[Touch] = []
    for start in range(0, len(listed), _FEW_PATHS):
        batch = dict.fromkeys((touch.commit, touch.path) for touch in listed[start : start + _FEW_PATHS])
        batch_pairs = dict.fromkeys(pair_of[commit] for commit, _ in batch)
        diffs = _diff_pairs(repo, b"".join(batch_pairs), [path for _, path in batch], lines)
        found += [touch for touch in diffs if (touch.commit, touch.path) in batch]
    return found


def _is_among(path: str, files_and_folders: Container[str]) -> bool:
    while path and path not in files_and_folders:
        path = path.rpartition("/")[0]
    return bool(path)


def status_log(repo: Repo, old: Oid, new: Oid, suffixes: Collection[str]) -> bytes:
    """For `StatusLog`, about all files with these suffixes. It has no lines, so git lists it far sooner."""
    pairs = _first_parent_pairs(repo, old, new)
    return repo.git.run(*_LISTING, "--", *ending_in(suffixes), stdin=pairs)


class StatusLog:
    """Most files of a long log are never asked about, so their rows are parsed on use."""

    def __init__(self, log: bytes, oid_length: int) -> None:
        self._oid_length = oid_length
        self._rows: dict[bytes, bytes] = defaultdict(bytes)
        self._parsed: dict[str, list[Touch]] = {}
        commit = b""
        for header, row, path in _STATUS_ROW.findall(log):
            commit = header or commit
            self._rows[path] += commit + row

    def of(self, path: str) -> list[Touch]:
        """Newest first."""
        if path not in self._parsed:
            self._parsed[path] = list(parse_log(self._rows.get(os.fsencode(path), b""), self._oid_length))
        return self._parsed[path]


def _first_parent_pairs(repo: Repo, old: Oid, new: Oid) -> bytes:
    rows = repo.git.run("rev-list", "--first-parent", "--parents", f"{old}..{new}").splitlines()
    return b"".join(b" ".join(row.split()[:2]) + b"\n" for row in rows)


def touches_of(repo: Repo, commits: Iterable[Commit], lines: bool = True) -> dict[Oid, list[Touch]]:
    """What each commit changes, against its first parent."""
    pairs = {commit.oid: " ".join((commit.oid, *commit.parents[:1])) + "\n" for commit in commits}
    found: dict[Oid, list[Touch]] = {oid: [] for oid in pairs}
    for touch in _diff_pairs(repo, "".join(pairs.values()).encode(), (), lines):
        found[touch.commit].append(touch)
    return found


def commits_by_paths(repo: Repo, commits: Iterable[Oid]) -> dict[frozenset[str], list[Oid]]:
    """The commits, except merges, grouped by the set of files that they change."""
    listed = _diff_pairs(repo, "".join(f"{oid}\n" for oid in commits).encode(), (), lines=False)
    found: dict[frozenset[str], list[Oid]] = {}
    for commit, own in groupby(listed, lambda touch: touch.commit):
        found.setdefault(frozenset(touch.path for touch in own), []).append(commit)
    return found


def statuses(repo: Repo, old: Oid, new: Oid) -> dict[str, str]:
    """Git's letter for each file that differs between two commits."""
    listed = _diff_pairs(repo, f"{new} {old}\n".encode(), (), lines=False)
    return {touch.path: touch.status for touch in listed}


def _diff_pairs(repo: Repo, pairs: bytes, paths: Sequence[str], lines: bool) -> list[Touch]:
    if not pairs:
        return []
    options = ("-p", "-U0", "--full-index") if lines else ()
    log = repo.git.run(*_LISTING, *options, "--", *literal(paths), stdin=pairs)
    return list(parse_log(log, repo.oid_length))


def parse_log(log: bytes, oid_length: int) -> Iterator[Touch]:
    header = re.compile(rb"\n(?=[0-9a-f]{%d}\0:)" % oid_length)
    at = 0
    while at < len(log):
        commit = Oid(log[at : at + oid_length].decode())
        at += oid_length + 1
        rows = []
        while row := _RAW_ROW.match(log, at):
            rows.append(row.groups())
            at = row.end()
        patches = {}
        if log[at : at + 1] == b"\0":
            following = header.search(log, at)
            end = following.end() if following else len(log)
            # Blob ids tell the files apart without undoing git's quoting of paths.
            for patch in log[at:end].split(b"\ndiff --git "):
                if blobs := _BLOBS.search(patch):
                    patches[blobs[1]] = patch
            at = end
        for old, new, status, path in rows:
            patch = patches.get(old + b".." + new, b"")
            yield Touch(
                commit, os.fsdecode(path), status.decode(), Oid(old.decode()), Oid(new.decode()), patch
            )


def parse_rewrites(patch: bytes) -> list[Rewrite]:
    """The hunks of one file's patch, which was made with no context."""
    fields = _HUNK.split(b"\n" + patch)
    found = []
    for at in range(1, len(fields), 5):
        numbers = [int(number or 1) for number in fields[at : at + 4]]
        lines = fields[at + 4].split(b"\n")
        removed = [line[1:] for line in lines if line.startswith(b"-")]
        added = [line[1:] for line in lines if line.startswith(b"+")]
        found.append(Rewrite(hunk_delta(*numbers), removed, added))
    return found


def subjects(repo: Repo, old: Oid, new: Oid) -> dict[Oid, str]:
    """The subject of every commit in `old..new`, newest first."""
    rows = repo.git.run("rev-list", "--no-commit-header", "--format=%H %s", f"{old}..{new}")
    found = {}
    for row in rows.decode("utf-8", "replace").split("\n"):
        if row:
            oid, _, subject = row.partition(" ")
            found[Oid(oid)] = subject
    return found


def is_vendored(path: str) -> bool:
    """Whether a tool copied it in from another project."""
    return any(f"/{folder}/" in f"/{path}" for folder in VENDORED)


def gained_lines(
    repo: Repo, old: Oid, new: Oid, wanted: Container[bytes], suffixes: Collection[str]
) -> dict[bytes, str]:
    """The wanted lines, stripped, that `new` has more of than `old`, each with a file that gained it."""
    args = ("diff-tree", "-r", "-p", "-U0", "--no-renames", old, new, "--", *ending_in(suffixes))
    args += tuple(f":(exclude,glob)**/{folder}/**" for folder in VENDORED)
    balance: Counter[bytes] = Counter()
    places: dict[bytes, bytes] = {}
    header = b""
    # The diff of two releases can be large, so it is never held whole.
    with tempfile.TemporaryFile() as stderr:
        with repo.git.start(args, stderr=stderr) as process:
            for row in cast(IO[bytes], process.stdout):
                line = row[1:].strip()
                is_wanted = line in wanted
                if is_wanted and row.startswith(b"+"):
                    balance[line] += 1
                    places.setdefault(line, header)
                elif is_wanted and row.startswith(b"-"):
                    balance[line] -= 1
                elif row.startswith(b"+++ "):
                    header = row
        if process.returncode:
            stderr.seek(0)
            raise failure(args, process.returncode, stderr.read())
    return {line: os.fsdecode(places[line].partition(b"b/")[2].rstrip(b'"\t\n')) for line in +balance}


def blame(repo: Repo, base: Oid, tip: Oid, path: str) -> dict[int, Oid]:
    """The last commit of `base..tip` to change each line of the file at `tip`. Others get an older commit."""
    options = ("--incremental", "--first-parent", "--no-textconv", "--no-ignore-revs-file")
    done = repo.git.attempt("blame", *options, f"{base}..{tip}", "--", path)
    commits = {}
    for commit, start, size in _BLAME_GROUP.findall(done.stdout):
        for line in range(int(start), int(start) + int(size)):
            commits[line] = Oid(commit.decode())
    return commits
