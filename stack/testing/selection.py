"""Which tests and files bear on a stack, and which command the project's files suggest."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection

from stack.git.diffs import changes, many_changes
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.layout import Layout, folders_above, join, stem_of

_TEST_FILE = re.compile(
    r"(?:(?:^|/)(?:test[_-]|t\d{4}-)[^/]*|[_.-](?:test|spec)s?|[a-z]Tests?)"
    r"\.(?:py|go|rs|c|cc|cpp|cu|[cm]?[jt]sx?|rb|sh|java|kt|cs|php|lua|exs)$"
)
_TEST_MARK = re.compile(r"^test[_-]|[_.-](?:test|spec)s?$|Tests?$")
_IMPORT = re.compile(r"^[ \t]*(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)

_PROJECT_DEPTH = 2  # how deep in folders a project file is looked for

PYTEST = "python -m pytest -q $PATCHSTACK_TESTS"
_SUGGESTED = {
    "go.mod": "go test ./...",
    "Cargo.toml": "cargo test",
    "pyproject.toml": PYTEST,
    "setup.py": PYTEST,
    "pytest.ini": PYTEST,
    "Rakefile": "bundle exec rake test",
    "pom.xml": "mvn -q test",
    "gradlew": "./gradlew test",
    "package.json": "npm ci && npm test",
    "CMakeLists.txt": "cmake -B build && cmake --build build && ctest --test-dir build",
    "meson.build": "meson setup build && meson test -C build",
    "Makefile": "make -k",
}


def is_test_file(path: str) -> bool:
    """One that a runner can be given: not a helper, or data."""
    return bool(_TEST_FILE.search(path))


def touched_files(repo: Repo, base: Oid, tip: Oid) -> list[str]:
    return [change.path for change in changes(repo, base, tip) if change.new and change.new.is_file]


def suggested_command(repo: Repo, base: Oid, tip: Oid) -> str | None:
    """By the project file that is nearest to most of the stack's files."""
    touched = touched_files(repo, base, tip)
    if any(path.endswith(".py") and is_test_file(path) for path in touched):
        return PYTEST
    votes: Counter[str] = Counter()
    for folder in dict.fromkeys("/".join(path.split("/")[:-1][:_PROJECT_DEPTH]) for path in touched or [""]):
        votes.update(filter(None, [_nearest_command(repo, tip, folder)]))
    return votes.most_common(1)[0][0] if votes else None


def _nearest_command(repo: Repo, tip: Oid, start: str) -> str | None:
    for folder in folders_above(join(start, "file")):
        for name, command in _SUGGESTED.items():
            # A Makefile in a folder is mostly a part of the one at the top.
            is_part = folder and name in ("Makefile", "CMakeLists.txt", "meson.build")
            if not is_part and repo.entry(tip, join(folder, name)):
                return f"cd {folder} && {command}" if folder and command != PYTEST else command
    return None


def upstreams_tests(repo: Repo, old_base: Oid, base: Oid, tip: Oid, touched: Collection[str]) -> list[str]:
    """Its new or changed tests that bear on the stack's files. Those that bear on most come first."""
    changed = [change.path for change in many_changes(repo, old_base, base) if is_test_file(change.path)]
    sources = [path for path in touched if not is_test_file(path)]
    modules = _modules(repo, tip, sources) if any(path.endswith(".py") for path in changed) else set()
    neighbours = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in sources}
    stems = {_stem(path) for path in sources}
    scores = {}
    for path in changed:
        text = repo.file(tip, path)
        if text is None or path in touched:
            continue
        is_near = (posixpath.dirname(path), posixpath.splitext(path)[1]) in neighbours
        score = is_near + (_TEST_MARK.sub("", _stem(path)) in stems)
        if path.endswith(".py"):
            score += len(modules & _imported(text.decode(errors="replace")))
        if score:
            scores[path] = score
    return sorted(scores, key=lambda path: -scores[path])


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _modules(repo: Repo, tip: Oid, paths: Collection[str]) -> set[str]:
    """Those of these files, and each package that takes names from one."""
    layout, modules = Layout(repo.files(tip), ()), set()
    for path in paths:
        if not path.endswith(".py"):
            continue
        stem = stem_of(path)
        modules.add(layout.dotted(stem))
        for package in folders_above(stem):
            name = stem.removeprefix(package).strip("/").replace("/", ".")
            if f".{name} import".encode() in (repo.file(tip, join(package, "__init__.py")) or b""):
                modules.add(layout.dotted(package))
    return modules


def _imported(text: str) -> set[str]:
    found = set()
    for package, names in _IMPORT.findall(text):
        found.add(package)
        found.update(f"{package}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names))
    return found
