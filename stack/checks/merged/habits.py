"""One side has stopped using a name everywhere, and the other side uses it."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from stack.checks.findings import Finding
from stack.checks.merged.bump import Bump
from stack.compare.lines import is_test
from stack.compare.occurrences import holders
from stack.git.diffs import Change, changed_lines, deltas
from stack.git.objects import Oid
from stack.languages.known import kindred_suffixes, language_of, read_source
from stack.languages.source import as_name, word
from stack.rules import Rule
from stack.storage.cache import cache_of
from stack.text import counted, some

# A name of several words, since a single one has too many namesakes; a module's member; and a path with a
# domain.
_NAME = re.compile(rb"\b[A-Za-z_]\w*?(?:[a-z\d]_[a-z]|[A-Z\d]_[A-Z]|[a-z][A-Z])\w*")
_DOTTED = re.compile(rb"(?<![\w./])(?!self\.|this\.|cls\.)[a-z]{3,}\.[a-z]{3,}(?=[.(])")
_PATH = re.compile(rb"\b[\w-]+\.[a-z]+(?:/[\w.-]+)+")
_FEWEST_FILES = 2
_FOR_EACH_LEFT = 2  # files; a definition or an alias is often left
_MOST_NAMES = 3000


def bypasses_of_the_fork(bump: Bump) -> Iterator[Finding]:
    """Upstream's new uses of what the fork replaces everywhere."""
    question = ("replaced", bump.old_base, bump.old_tip)
    replaced = cache_of(bump.repo).remembered(
        question, dict[bytes, list[str]], lambda: _replaced_by_the_fork(bump)
    )
    suffixes = {suffix for paths in replaced.values() for path in paths for suffix in kindred_suffixes(path)}
    touched = {change.path for change in bump.changed_before}
    said = set()
    for name, users in holders(bump.repo, bump.tip, replaced, suffixes).items():
        users = [path for path in users if not is_test(path)]
        left = (path for path in users if path not in touched and _uses(bump, bump.old_tip, path, name))
        if any(islice(left, len(replaced[name]) // _FOR_EACH_LEFT, None)):
            continue
        for path in users:
            if bump.repo.entry(bump.tip, path) == bump.repo.entry(bump.old_tip, path):
                continue
            lines = _uses(bump, bump.tip, path, name)
            if len(lines) <= len(_uses(bump, bump.old_tip, _former(bump, path), name)):
                continue
            own = changed_lines(bump.text(bump.base, path), bump.text(bump.tip, path))
            line = next((line for line in reversed(lines) if line not in own), None)
            if line is not None and (path, line) not in said:
                said.add((path, line))
                where = f"{counted(len(replaced[name]), 'file')}, such as {min(replaced[name])}"
                message = f"upstream has a new use of {as_name(name)}, which the fork replaces in {where}"
                yield Finding.of(Rule.BYPASSES_FORK, path, line + 1, as_name(name), message)


def _replaced_by_the_fork(bump: Bump) -> dict[bytes, list[str]]:
    """The longest first: the names of which the old stack takes uses out of several files."""
    files = defaultdict(list)
    for change in bump.changed_before:
        if not (change.old and change.new) or is_test(change.path):
            continue
        old, new = bump.text(bump.old_base, change.path), bump.text(bump.old_tip, change.path)
        old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
        balance: Counter[bytes] = Counter()
        for delta in deltas(old, new):
            balance.update(names_in(old_lines[delta.old_start : delta.old_end]))
            balance.subtract(names_in(new_lines[delta.new_start : delta.new_end]))
        for name in +balance:
            files[name].append(change.path)
    names = [name for name, paths in files.items() if len(paths) >= _FEWEST_FILES]
    names = [name for name in names if any(language_of(path).is_code for path in files[name])]
    return {name: files[name] for name in sorted(names, key=len, reverse=True)[:_MOST_NAMES]}


def _without_tests(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if not is_test(path)]


def _given_up_in(bump: Bump, name: bytes, before: list[str], now: list[str]) -> list[str]:
    """The files of upstream's that stopped calling the name, if they are enough and no caller is left."""
    cleared = [path for path in before if path not in now and bump.repo.entry(bump.base, path)]
    if len(cleared) < _FEWEST_FILES:
        return []
    callers = [path for path in cleared if _calls(bump, bump.old_base, path, name)]
    if len(callers) < _FEWEST_FILES or any(_calls(bump, bump.base, path, name) for path in now):
        return []
    return callers


def retired_upstream(bump: Bump) -> Iterator[Finding]:
    """The fork's calls of what upstream still has, and has stopped calling everywhere."""
    called = _called_by_the_fork(bump)
    suffixes = {suffix for paths in called.values() for path in paths for suffix in kindred_suffixes(path)}
    now = holders(bump.repo, bump.base, called, suffixes)
    rare = [name for name, paths in now.items() if 0 < len(_without_tests(paths)) <= 3]
    for name, users in holders(bump.repo, bump.old_base, rare, suffixes).items():
        if given_up := _given_up_in(bump, name, _without_tests(users), _without_tests(now[name])):
            path, line = next(iter(called[name].items()))
            message = (
                f"upstream has stopped calling {as_name(name)}, in {some(given_up, 2)}; the fork still does"
            )
            if len(called[name]) > 1:
                message += f", in {len(called[name])} files"
            yield bump.finding(Rule.RETIRED_UPSTREAM, path, line + 1, as_name(name), message)


def _called_by_the_fork(bump: Bump) -> dict[bytes, dict[str, int]]:
    """For each name, the first line in each file."""
    called: dict[bytes, dict[str, int]] = defaultdict(dict)
    for change in bump.changed:
        if language_of(change.path).is_code and not is_test(change.path) and len(called) < _MOST_NAMES:
            find = functools.partial(_added_calls, bump, change)
            for name, line in (
                cache_of(bump.repo).remembered(("calls", change), dict[bytes, int], find).items()
            ):
                called[name][change.path] = line
    return called


def _added_calls(bump: Bump, change: Change) -> dict[bytes, int]:
    source, called = read_source(change.path, bump.text(bump.tip, change.path)), dict[bytes, int]()
    for line in sorted(changed_lines(bump.text(bump.base, change.old_path), source.text)):
        code = source.lines[line]
        for name in _NAME.findall(code) if b"(" in code and len(called) < _MOST_NAMES else ():
            if name + b"(" in source.code(line) and source.name_of(line) != as_name(name):
                called.setdefault(name, line)
    return called


def names_in(lines: Sequence[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield from _NAME.findall(line)
        yield from _DOTTED.findall(line)
        for path in _PATH.findall(line) if b"/" in line else ():
            while b"/" in path:
                yield path
                path = path.rpartition(b"/")[0]


def _former(bump: Bump, path: str) -> str:
    return path if bump.repo.entry(bump.old_tip, path) else bump.upstream.former_paths.get(path, path)


def _uses(bump: Bump, commit: Oid, path: str, name: bytes) -> list[int]:
    def find() -> list[int]:
        source = read_source(path, bump.text(commit, path))
        return [line for line in source.lines_with(name) if word(name).search(source.code(line))]

    return cache_of(bump.repo).remembered(
        ("uses", path, bump.repo.entry(commit, path), name), list[int], find
    )


def _calls(bump: Bump, commit: Oid, path: str, name: bytes) -> bool:
    source = read_source(path, bump.text(commit, path))
    lines = source.lines_with(name)
    return any(name + b"(" in source.code(line) and source.name_of(line) != as_name(name) for line in lines)
