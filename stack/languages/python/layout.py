"""Which file an import means, worked out from the paths of a tree alone."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from stack.git.objects import SUBMODULE, SYMLINK, Entry

SUFFIXES = (".py", ".pyi")
LINKS = (SYMLINK, SUBMODULE)
PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_SOURCE_FOLDERS = ("src", "python", "lib")
_SIDE_FILE = re.compile(r"(^|/)((test[^/]*|bench[^/]*|(example|sample|demo|doc|script|tool)s?)/|test_[^/]*$)")
_BUILT_FROM = (".pyx", ".so", ".pyd", ".pyc", ".c", ".cc", ".cpp", ".cu", ".rs", ".in", ".j2", ".proto")


@dataclass(frozen=True)
class Module:
    stems: tuple[str, ...]  # its path without a suffix; a namespace package can lie in several folders
    path: str | None = None  # None for a namespace package
    opaque: bool = False  # compiled, generated, a link or a submodule: it exists, and cannot be read


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, ending with the top, which is the empty path."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def stem_of(path: str) -> str:
    stem = path.rpartition(".")[0]
    return "" if stem == "__init__" else stem.removesuffix("/__init__")


def files_for(stem: str) -> list[str]:
    return [join(stem, "__init__.py"), f"{stem}.py", join(stem, "__init__.pyi"), f"{stem}.pyi"]


def is_side_file(path: str) -> bool:
    """A test, example or script: code that the rest of the project does not import."""
    return bool(_SIDE_FILE.search(path))


class Layout:
    def __init__(self, files: Mapping[str, Entry], roots: Sequence[str]) -> None:
        self._files = files
        self._given_roots = roots
        self._folders = _folders_of(files)
        self._code_folders = _folders_of([path for path in files if path.endswith(SUFFIXES)])
        self._tops: dict[tuple[str, str], Module | None] = {}
        self._modules: dict[tuple[str, ...], Module | None] = {}

    def at(self, *stems: str) -> Module | None:
        if stems not in self._modules:
            self._modules[stems] = self._find(stems)
        return self._modules[stems]

    def _find(self, stems: Sequence[str]) -> Module | None:
        for stem in stems:
            for path in files_for(stem):
                if entry := self._files.get(path):
                    return Module((stem,), path, opaque=not entry.is_file)
            if stem in self._opaque:
                return Module((stem,), opaque=True)
        folders = tuple(stem for stem in stems if stem in self._folders)
        return Module(folders) if folders else None

    def child(self, package: Module, name: str) -> Module | None:
        return self.at(*(join(stem, name) for stem in package.stems))

    def relative(self, importer: str, level: int) -> Module | None:
        folders = list(folders_above(importer))
        if level > len(folders):
            return None
        folder = folders[level - 1]
        return self.at(folder) if self._is_package(folder) else Module((folder,))

    def top(self, name: str, importer: str) -> Module | None:
        """The first-party module that `import name` means in that file, if there is one."""
        key = name, importer.rpartition("/")[0]
        if key not in self._tops:
            self._tops[key] = self._find_top(name, importer)
        found = self._tops[key]
        # A script named after the library that it uses means the library.
        if found and found.path == importer and not importer.endswith("/__init__.py"):
            return None
        return found

    def _find_top(self, name: str, importer: str) -> Module | None:
        if name in sys.stdlib_module_names:
            return None
        near = self.roots_above(importer)
        for root in near:
            found = self.at(join(root, name))
            if found and found.path:
                return found
        far = [root for root in self.roots if root not in near]
        distant = self._distant_modules(name, far)
        if not distant:
            return self._namespace_package(name, [*near, *filter(self._is_source_root, far)])
        if len(distant) == 1 or self._given_roots:
            return distant[0]
        return None

    def _distant_modules(self, name: str, roots: Sequence[str]) -> list[Module]:
        modules = []
        for root in roots:
            stem = join(root, name)
            found = self.at(stem)
            if found and found.path and (self._is_source_root(root) or self._is_package(stem)):
                modules.append(found)
        return modules

    def _namespace_package(self, name: str, roots: Sequence[str]) -> Module | None:
        portions = []
        for root in roots:
            stem = join(root, name)
            if stem in self._code_folders and root in self.roots:
                portions.append(stem)
        return Module(tuple(portions)) if portions else None

    def _is_source_root(self, root: str) -> bool:
        return root in self._given_roots or posixpath.basename(root) in _SOURCE_FOLDERS

    def roots_above(self, path: str) -> list[str]:
        """Where a file's imports start first: its own folder if it is a script, then the roots around it."""
        above = list(folders_above(path))
        roots = [folder for folder in above if folder in self.roots]
        if roots and self._is_source_root(roots[0]):
            return roots
        packages = [folder for folder in above if folder and self._is_package(folder)]
        own = posixpath.dirname(packages[-1] if packages else path)
        return sorted({own, *roots}, key=len, reverse=True)

    @cached_property
    def roots(self) -> list[str]:
        """The folders that any file of the project can import from."""
        if self._given_roots:
            return list(self._given_roots)
        projects = {""}
        for path in self._files:
            if path.endswith(PROJECT_FILES) and posixpath.basename(path) in PROJECT_FILES:
                projects.add(posixpath.dirname(path))
        folders = set(projects)
        for project in projects:
            for name in _SOURCE_FOLDERS:
                folders.add(join(project, name))
        for package in filter(self._is_package, self._code_folders):
            folder = posixpath.dirname(package)
            is_usual_place = "/" not in folder or posixpath.basename(folder) in _SOURCE_FOLDERS
            if is_usual_place and not is_side_file(package):
                folders.add(folder)
        return sorted(filter(self._may_be_root, folders))

    def _may_be_root(self, folder: str) -> bool:
        """The top may, and so may a folder with code that is neither a package nor inside one."""
        if not folder:
            return True
        if folder not in self._code_folders:
            return False
        return not any(above and self._is_package(above) for above in folders_above(f"{folder}/"))

    def dotted(self, stem: str) -> str:
        """The name under which a module is imported."""
        root = next((folder for folder in folders_above(stem) if folder in self.roots), "")
        return stem.removeprefix(root).strip("/").replace("/", ".") or "the top package"

    def is_top_level(self, module: Module) -> bool:
        return any(posixpath.dirname(stem) in self.roots for stem in module.stems)

    def stems_named(self, name: str) -> set[str]:
        """Every module of that name, in whatever folder."""
        return self._stems_by_name.get(name, set())

    @cached_property
    def _stems_by_name(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for path in self._files:
            if path.endswith(SUFFIXES):
                stem = stem_of(path)
                found.setdefault(stem.rpartition("/")[2], set()).add(stem)
        return found

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self._files

    @cached_property
    def _opaque(self) -> set[str]:
        stems: set[str] = set()
        for path, entry in self._files.items():
            if path.endswith(_BUILT_FROM) or entry.mode in LINKS:
                folder, _, name = path.rpartition("/")
                stem = join(folder, name.partition(".")[0])
                if path.endswith(".proto"):
                    stems.update((f"{stem}_pb2", f"{stem}_pb2_grpc"))
                else:
                    stems.add(stem)
        return stems


def _folders_of(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of these paths, at any depth."""
    folders: set[str] = set()
    while paths:
        paths = {path.rpartition("/")[0] for path in paths} - folders
        folders |= paths
    return folders
