"""Syntax, undefined names and redefinitions within one file, as ruff reports them."""

import ast
import contextlib
import functools
import importlib.util
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from stack.checks.findings import Finding
from stack.checks.python.snapshot import Snapshot
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.facts import Duplicate
from stack.languages.python.guards import imports_of
from stack.languages.python.layout import folders_above, join
from stack.languages.python.syntax import FunctionNode, parse
from stack.ruff import REFUSED_BY_COMPILER, Crashed, Diagnostic, lint, ruff_build
from stack.rules import Rule, Severity
from stack.storage.cache import Cache

_ABOUT_NAMES = ("F821", "F822", "F811", "F401", "F601", "TC004")
TOO_NEW = "requires-python"  # the symbol of syntax that the project's oldest Python lacks
_FILES_AT_ONCE = 1000
_DEFINED_LATER = "is defined further down, which an annotation allows only from Python 3.14"
_NEWER_SYNTAX = re.compile(r"syntax was (added|removed) in|on Python 3\.\d+")
_MINORS = range(7, 15)  # those that ruff knows


def needs_newer_python(finding: Finding) -> bool:
    return finding.symbol == TOO_NEW or finding.message.endswith(_DEFINED_LATER)


class Linter:
    def __init__(self, repo: Repo, cache: Cache) -> None:
        self._repo = repo
        self._cache = cache
        self._tried: dict[tuple[str, int], list[Finding]] = {}

    def in_texts(self, texts: Mapping[str, bytes]) -> list[Finding]:
        """For texts that are only being tried, and that no blob has."""
        keys = {path: (path, hash(text)) for path, text in texts.items()}
        fresh = {path: text for path, text in texts.items() if keys[path] not in self._tried}
        for path, findings in _lint(fresh, None).items():
            self._tried[keys[path]] = [replace(finding, path=path) for finding in findings]
        return [finding for key in keys.values() for finding in self._tried[key]]

    def findings(self, files: Mapping[str, Oid], minor: int | None) -> list[Finding]:
        """The problems of each file, by path. `minor` is the oldest Python 3 that they must run on."""
        if not files:
            return []
        kind = f"{ruff_build()}-{minor}"
        # Ruff treats a package's __init__.py differently, so the name is part of what it is asked.
        names = {
            path: f"{oid}/{'__init__' if path.endswith('__init__.py') else 'module'}.py"
            for path, oid in files.items()
        }
        found = {}
        for name, encoded in self._cache.get(kind, names.values()).items():
            with contextlib.suppress(msgspec.DecodeError):
                found[name] = msgspec.msgpack.decode(encoded, type=list[Finding])
        unread = sorted(set(names.values()) - found.keys())
        for start in range(0, len(unread), _FILES_AT_ONCE):
            batch = unread[start : start + _FILES_AT_ONCE]
            fresh = _lint({name: self._repo.read(Oid(name.partition("/")[0])) for name in batch}, minor)
            self._cache.put(
                kind, {name: msgspec.msgpack.encode(findings) for name, findings in fresh.items()}
            )
            found.update(fresh)
        return [
            replace(finding, path=path, homes=(path,))
            for path, name in names.items()
            for finding in found[name]
        ]


def _lint(sources: Mapping[str, bytes], minor: int | None) -> dict[str, list[Finding]]:
    found: dict[str, list[Finding]] = {}
    readable = {}
    for name, source in sources.items():
        try:
            readable[name] = importlib.util.decode_source(source).encode()
        except (SyntaxError, ValueError, LookupError):
            message = "the file is not in the encoding that it declares, or in UTF-8"
            found[name] = [Finding.of(Rule.SYNTAX, "", 1, "", message)]
    for name, diagnostics in _diagnose(list(readable.items()), minor):
        found[name] = _interpret(diagnostics, sources[name], minor)
    return found


def _diagnose(
    sources: Sequence[tuple[str, bytes]], minor: int | None
) -> list[tuple[str, list[Diagnostic] | None]]:
    """None for a file that ruff itself fails on."""
    try:
        return list(lint(dict(sources), (*_ABOUT_NAMES, *REFUSED_BY_COMPILER), f"py3{minor or 13}").items())
    except Crashed:
        if len(sources) == 1:
            return [(sources[0][0], None)]
        half = len(sources) // 2
        return _diagnose(sources[:half], minor) + _diagnose(sources[half:], minor)


def _interpret(diagnostics: Sequence[Diagnostic] | None, source: bytes, minor: int | None) -> list[Finding]:
    if diagnostics is None:
        return [Finding.of(Rule.NOT_CHECKED, "", 1, "", "not checked for undefined names: ruff fails on it")]
    refused = [each for each in diagnostics if each.code not in _ABOUT_NAMES]
    for diagnostic in refused:
        if not _NEWER_SYNTAX.search(diagnostic.message):
            message = f"not valid Python: {diagnostic.message.removeprefix('SyntaxError: ')}"
            return [Finding.of(Rule.SYNTAX, "", diagnostic.line, "", message)]
    too_new = [Finding.of(Rule.SYNTAX, "", each.line, TOO_NEW, each.message) for each in refused if minor]
    others = [_about_import_or_key(each) for each in diagnostics if each.code in ("F401", "F601", "TC004")]
    about_names = [diagnostic for diagnostic in diagnostics if diagnostic.code.startswith("F8")]
    module = parse(source) if about_names else None
    lines = {line for found in about_names for line in (found.line, _earlier_line(found))}
    places = _Places(
        module if isinstance(module, ast.Module) else ast.Module([], []), lines, (minor or 0) >= 14
    )
    findings = [*too_new, *others, *(_about_name(diagnostic, places) for diagnostic in about_names)]
    # A parameter that hides an import is how pytest fixtures are used, and no second definition.
    return [
        p
        for p in findings
        if p.rule is not Rule.DUPLICATE_DEFINITION or (p.line, p.symbol) not in places.parameters
    ]


class _Places:
    """The scopes around some lines, and which names there stand only in annotations that never run."""

    def __init__(self, module: ast.Module, lines: Collection[int], postponed: bool) -> None:
        self._scopes: list[ast.ClassDef | FunctionNode] = []
        self._evaluated: set[tuple[int, str]] = set()
        self._annotating: set[tuple[int, str]] = set()
        self._bound: dict[str, int] = {}  # the last line that assigns or defines each name
        self._imports: dict[tuple[int, str], tuple[object, ...]] = {}
        postponed |= any(
            isinstance(node, ast.ImportFrom)
            and node.module == "__future__"
            and any(a.name == "annotations" for a in node.names)
            for node in module.body
        )
        self.parameters: set[tuple[int, str]] = set()
        self._parsed = bool(module.body)
        pending: list[ast.AST] = [module]
        for node in pending:
            if isinstance(node, ast.ClassDef | FunctionNode):
                self._bound[node.name] = node.lineno
                start = min(part.lineno for part in (node, *node.decorator_list))
                if not any(start <= line <= (node.end_lineno or 0) for line in lines):
                    continue
                self._scopes.append(node)
            elif isinstance(node, ast.arg):
                self.parameters.add((node.lineno, node.arg))
            elif isinstance(node, ast.Name):
                self._evaluated.add((node.lineno, node.id))
                if isinstance(node.ctx, ast.Store):
                    self._bound[node.id] = node.lineno
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias, chain in imports_of(node):
                    self._imports[alias.lineno, alias.asname or alias.name.partition(".")[0]] = chain
            annotations = [getattr(node, "annotation", None), getattr(node, "returns", None)]
            parts = (part for each in annotations if each for part in ast.walk(each))
            self._annotating.update((part.lineno, part.id) for part in parts if isinstance(part, ast.Name))
            pending += [
                part for part in ast.iter_child_nodes(node) if not (postponed and part in annotations)
            ]

    def is_forward_annotation(self, line: int, name: str) -> bool:
        return (line, name) in self._annotating and self._bound.get(name, 0) > line

    def scope(self, line: int) -> str:
        return ".".join(node.name for node in self._scopes if node.lineno < line <= (node.end_lineno or 0))

    def is_evaluated(self, line: int, name: str) -> bool:
        return not self._parsed or (line, name) in self._evaluated

    def same_import(self, line: int, other_line: int, name: str) -> bool:
        return self._imports.get((line, name), 0) == self._imports.get((other_line, name))


def _about_import_or_key(diagnostic: Diagnostic) -> Finding:
    name = diagnostic.symbol or ""
    if diagnostic.code == "TC004":
        name = name.rpartition(".")[2]
        message = f'"{name}" is imported only under TYPE_CHECKING, and is needed when the code runs'
        return Finding.of(Rule.UNDEFINED_NAME, "", diagnostic.line, name, message)
    if diagnostic.code == "F401":
        name = name.rpartition(".")[2]
        return Finding.of(
            Rule.UNUSED_IMPORT, "", diagnostic.line, name, f'"{name}" is imported, and no longer used'
        )
    message = f"the key {name} is in this dictionary already, and the last one wins"
    return Finding.of(Rule.DUPLICATE_DEFINITION, "", diagnostic.line, name.strip("\"'"), message)


def _earlier_line(diagnostic: Diagnostic) -> int:
    return int(match[1]) if (match := re.search(r"from line (\d+)", diagnostic.message)) else 0


def _about_name(diagnostic: Diagnostic, places: _Places) -> Finding:
    line = diagnostic.line
    name = diagnostic.message.split("`")[1]
    severity: Severity
    if diagnostic.code == "F811":
        first = _earlier_line(diagnostic)
        identical = places.same_import(line, first, name)
        return duplicate_finding("", Duplicate(places.scope(line), name, line, first, identical))
    if diagnostic.code == "F822":
        severity, message = "error", f'"{name}" is in __all__, and is not defined'
    elif places.is_evaluated(line, name):
        complaint = _DEFINED_LATER if places.is_forward_annotation(line, name) else "is not defined"
        severity, message = "error", f'"{name}" {complaint}'
    else:
        severity, message = "note", f'"{name}" is not defined, in an annotation that Python does not evaluate'
    return Finding.of(Rule.UNDEFINED_NAME, "", line, name, message, places.scope(line), severity=severity)


def oldest_minor(snapshot: Snapshot, path: str) -> int | None:
    """The 10 of `requires-python = ">=3.10"`, from the nearest pyproject.toml that has one."""
    for folder in folders_above(path):
        file = join(folder, "pyproject.toml")
        if file in snapshot.files and (minor := _declared(snapshot.read(file))):
            return minor
    return None


@functools.lru_cache(maxsize=16)
def _declared(content: bytes) -> int | None:
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, InvalidSpecifier):
        wanted = SpecifierSet(tomllib.loads(content.decode("utf-8-sig"))["project"]["requires-python"])
        return next(
            (minor for minor in _MINORS if f"3.{minor}.99" in wanted or f"3.{minor}.0" in wanted), _MINORS[-1]
        )
    return None


def duplicate_finding(path: str, duplicate: Duplicate) -> Finding:
    name, first = duplicate.name, duplicate.first_line
    if duplicate.is_option:
        message = f"the option {name} is added on line {first} already, so argparse refuses it"
        return Finding.of(
            Rule.DUPLICATE_DEFINITION, path, duplicate.line, name, message, duplicate.scope, severity="error"
        )
    if duplicate.identical:
        message = f'"{name}" repeats the definition on line {first}'
    else:
        message = f'"{name}" replaces a different definition on line {first}'
    severity: Severity = "note" if duplicate.identical else "warning"
    return Finding.of(
        Rule.DUPLICATE_DEFINITION, path, duplicate.line, name, message, duplicate.scope, severity=severity
    )
