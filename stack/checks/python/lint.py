"""Syntax, undefined names and redefinitions within one file, as ruff reports them."""

import ast
import contextlib
import functools
import importlib.util
import re
import sys
import tomllib
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from stack.checks.findings import Finding
from stack.checks.python.snapshot import Snapshot
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.facts import Duplicate
from stack.languages.python.guards import imports_of, tests_a_version
from stack.languages.python.layout import folders_above, join
from stack.languages.python.syntax import FunctionNode, parse
from stack.ruff import REFUSED_BY_COMPILER, Crashed, Diagnostic, lint, ruff_build
from stack.rules import Rule, Severity
from stack.storage.cache import Cache
from stack.storage.workers import shared_out

Reader = Callable[[Oid], bytes]

_ABOUT_NAMES = ("F821", "F822", "F811")
_ABOUT_IMPORTS_AND_KEYS = ("F401", "F601", "TC004")
TOO_NEW = "requires-python"  # the symbol of syntax that the project's oldest Python lacks
_FILES_AT_ONCE = 1000
_FILES_WORTH_A_HELPER = 10
_DEFINED_LATER = "is defined further down, which an annotation allows only from Python 3.14"
_NEWER_SYNTAX = re.compile(r"syntax was (added|removed) in|on Python 3\.\d+")
_MINORS = range(7, 16)  # those that ruff knows
_SETTLED_MINOR = 14  # ruff may not know all of a later one's syntax and builtins
_NOQA = re.compile(rb"#\s*noqa", re.IGNORECASE)
_NOQA_FOR_FILE = re.compile(rb"#\s*(ruff|flake8)\s*:\s*noqa", re.IGNORECASE)


def needs_newer_python(finding: Finding) -> bool:
    return finding.symbol == TOO_NEW or finding.message.endswith(_DEFINED_LATER)


def is_unreadable(finding: Finding) -> bool:
    """Whether it says that its file could not be read as Python."""
    return finding.rule in (Rule.SYNTAX, Rule.NOT_CHECKED) and finding.symbol != TOO_NEW


class Linter:
    def __init__(self, repo: Repo, cache: Cache) -> None:
        self._repo = repo
        self._cache = cache

    def in_texts(self, texts: Mapping[str, bytes], compiles: bool) -> list[Finding]:
        """For texts that are only being tried, and that no blob has."""
        oids = {path: self._repo.id_for(text) for path, text in texts.items()}
        by_oid = dict(zip(oids.values(), texts.values(), strict=True))
        return self._findings(oids, None, by_oid.__getitem__, compiles)

    def findings(self, files: Mapping[str, Oid], minor: int | None, compiles: bool) -> list[Finding]:
        """`minor` is the oldest Python 3 that the files must run on.

        `compiles` adds the few syntax errors that ruff misses, and takes several times as long.
        """
        return self._findings(files, minor, self._repo.read, compiles)

    def _findings(
        self, files: Mapping[str, Oid], minor: int | None, read: Reader, compiles: bool
    ) -> list[Finding]:
        if not files:
            return []
        names = {path: _name_for_ruff(path, oid) for path, oid in files.items()}
        by_name = self._cached_findings(names.values(), minor, read)
        parsed = [files[path] for path, name in names.items() if not any(map(is_unreadable, by_name[name]))]
        refusals = self._refusals(parsed, read) if compiles else {}
        found = []
        for path, name in names.items():
            for finding in refusals.get(files[path]) or by_name[name]:
                found.append(replace(finding, path=path, homes=(path,)))
        return found

    def _refusals(self, oids: Sequence[Oid], read: Reader) -> dict[str, list[Finding]]:
        def encoded_refusal(oid: Oid) -> bytes:
            return msgspec.msgpack.encode(_refused_by_compile(read(oid)))

        stored = self._cache.get("compiled", oids)
        lacking = [oid for oid in dict.fromkeys(oids) if oid not in stored]
        compiled = shared_out(self._repo, encoded_refusal, lacking, _FILES_WORTH_A_HELPER)
        fresh: dict[str, bytes] = dict(zip(lacking, compiled, strict=True))
        self._cache.put("compiled", fresh)
        return {
            oid: msgspec.msgpack.decode(said, type=list[Finding]) for oid, said in (stored | fresh).items()
        }

    def _cached_findings(
        self, names: Collection[str], minor: int | None, read: Reader
    ) -> dict[str, list[Finding]]:
        """Ruff is run on the files that the cache lacks."""
        kind = f"{ruff_build()}-{minor}"
        found = {}
        for name, encoded in self._cache.get(kind, names).items():
            with contextlib.suppress(msgspec.DecodeError):
                found[name] = msgspec.msgpack.decode(encoded, type=list[Finding])
        unread = sorted(set(names) - found.keys())
        for start in range(0, len(unread), _FILES_AT_ONCE):
            sources = {}
            for name in unread[start : start + _FILES_AT_ONCE]:
                sources[name] = read(Oid(name.partition("/")[0]))
            fresh = _lint(sources, minor)
            self._cache.put(kind, {name: msgspec.msgpack.encode(fresh[name]) for name in fresh})
            found.update(fresh)
        return found


def _name_for_ruff(path: str, oid: Oid) -> str:
    """Ruff treats a package's __init__.py differently, so the name is part of what it is asked."""
    if path.endswith("__init__.py"):
        return f"{oid}/__init__.py"
    return f"{oid}/module.py"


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
    codes = (*_ABOUT_NAMES, *_ABOUT_IMPORTS_AND_KEYS, *REFUSED_BY_COMPILER)
    try:
        return list(lint(dict(sources), codes, f"py3{min(minor or 13, _MINORS[-1])}").items())
    except Crashed:
        if len(sources) == 1:
            return [(sources[0][0], None)]
        half = len(sources) // 2
        return _diagnose(sources[:half], minor) + _diagnose(sources[half:], minor)


def _interpret(diagnostics: Sequence[Diagnostic] | None, source: bytes, minor: int | None) -> list[Finding]:
    if diagnostics is None:
        return [Finding.of(Rule.NOT_CHECKED, "", 1, "", "not checked for undefined names: ruff fails on it")]
    too_new, about_imports_and_keys, about_names = [], [], []
    for diagnostic in diagnostics:
        if diagnostic.code in _ABOUT_NAMES:
            about_names.append(diagnostic)
        elif diagnostic.code in _ABOUT_IMPORTS_AND_KEYS:
            about_imports_and_keys.append(diagnostic)
        elif (minor or 0) > _SETTLED_MINOR and isinstance(parse(source), str):
            return []  # the file counts as not checked
        elif not _NEWER_SYNTAX.search(diagnostic.message):
            message = f"not valid Python: {diagnostic.message.removeprefix('SyntaxError: ')}"
            return [Finding.of(Rule.SYNTAX, "", diagnostic.line, "", message)]
        elif minor:
            too_new.append(Finding.of(Rule.SYNTAX, "", diagnostic.line, TOO_NEW, diagnostic.message))
    context = _context_of(about_names, source, minor)
    findings = [*too_new, *map(_about_import_or_key, about_imports_and_keys)]
    for diagnostic in about_names:
        findings.append(_about_name(diagnostic, context))
    findings = [finding for finding in findings if not context.is_hiding_parameter(finding)]
    return _with_noqa(findings, source, is_newer=(minor or 0) > _SETTLED_MINOR)


def _refused_by_compile(source: bytes) -> list[Finding]:
    """Only of a file that this Python can parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "", "exec", dont_inherit=True)
    except SyntaxError as error:
        if isinstance(parse(source), ast.Module):
            return [Finding.of(Rule.SYNTAX, "", error.lineno or 1, "", f"not valid Python: {error.msg}")]
    except (ValueError, RecursionError, MemoryError):
        pass
    return []


def _with_noqa(findings: Sequence[Finding], source: bytes, is_newer: bool) -> list[Finding]:
    """A `noqa` excuses what was wrong when it was written, and not what a bump breaks later."""
    lines, kept = source.splitlines(), []
    is_file_excused = bool(findings and _NOQA_FOR_FILE.search(source))
    for finding in findings:
        is_excused = is_file_excused or _NOQA.search(b"".join(lines[finding.line - 1 : finding.line]))
        if finding.rule is Rule.UNDEFINED_NAME and (is_excused or is_newer):
            kept.append(replace(finding, is_guarded=True))
        elif finding.rule is Rule.SYNTAX or not is_excused:
            kept.append(finding)
    return kept


def first_minor_to_read(source: bytes) -> int | None:
    """The oldest Python 3 that takes this syntax, of those later than ours."""
    for minor in range(sys.version_info.minor + 1, _MINORS.stop):
        with contextlib.suppress(Crashed):
            if not lint({"": source}, REFUSED_BY_COMPILER, f"py3{minor}")[""]:
                return minor
    return None


def _context_of(diagnostics: Sequence[Diagnostic], source: bytes, minor: int | None) -> "_NameContext":
    lines: set[int] = set()
    for diagnostic in diagnostics:
        lines.update((diagnostic.line, _earlier_line(diagnostic)))
    module = parse(source) if diagnostics else None
    if not isinstance(module, ast.Module):
        module = ast.Module([], [])
    return _NameContext(module, lines, postponed=(minor or 0) >= 14 or _postpones_annotations(module))


def _postpones_annotations(module: ast.Module) -> bool:
    for node in module.body:
        if not isinstance(node, ast.ImportFrom) or node.module != "__future__":
            continue
        if any(alias.name == "annotations" for alias in node.names):
            return True
    return False


def _covers_any(node: ast.ClassDef | FunctionNode, lines: Collection[int]) -> bool:
    start = min(part.lineno for part in (node, *node.decorator_list))
    return any(start <= line <= (node.end_lineno or 0) for line in lines)


class _NameContext:
    """The scopes around some lines, and which names there stand only in annotations that never run."""

    def __init__(self, module: ast.Module, lines: Collection[int], postponed: bool) -> None:
        self._scopes: list[ast.ClassDef | FunctionNode] = []
        self._evaluated: set[tuple[int, str]] = set()
        self._annotating: set[tuple[int, str]] = set()
        self._parameters: set[tuple[int, str]] = set()
        self._bound: dict[str, int] = {}  # the last line that assigns or defines each name
        self._imports: dict[tuple[int, str], tuple[object, ...]] = {}
        self._parsed = bool(module.body)
        self._version_branches: list[range] = []
        pending: list[ast.AST] = [module]
        for node in pending:
            self._record(node)
            if isinstance(node, ast.ClassDef | FunctionNode):
                if not _covers_any(node, lines):
                    continue
                self._scopes.append(node)
            annotations = [getattr(node, "annotation", None), getattr(node, "returns", None)]
            for annotation in filter(None, annotations):
                self._record_annotation(annotation)
            for child in ast.iter_child_nodes(node):
                if not (postponed and child in annotations):
                    pending.append(child)

    def _record(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name):
            self._evaluated.add((node.lineno, node.id))
            if isinstance(node.ctx, ast.Store):
                self._bound[node.id] = node.lineno
        elif isinstance(node, ast.ClassDef | FunctionNode):
            self._bound[node.name] = node.lineno
        elif isinstance(node, ast.If | ast.IfExp) and tests_a_version(node.test):
            self._version_branches.append(range(node.lineno, (node.end_lineno or 0) + 1))
        elif isinstance(node, ast.arg):
            self._parameters.add((node.lineno, node.arg))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias, chain in imports_of(node):
                self._imports[alias.lineno, alias.asname or alias.name.partition(".")[0]] = chain

    def _record_annotation(self, annotation: ast.AST) -> None:
        for node in ast.walk(annotation):
            if isinstance(node, ast.Name):
                self._annotating.add((node.lineno, node.id))

    def is_hiding_parameter(self, finding: Finding) -> bool:
        """A parameter that hides an import is how pytest fixtures are used, and no second definition."""
        is_duplicate = finding.rule is Rule.DUPLICATE_DEFINITION
        return is_duplicate and (finding.line, finding.symbol) in self._parameters

    def is_for_some_version(self, line: int) -> bool:
        return any(line in branch for branch in self._version_branches)

    def is_forward_annotation(self, line: int, name: str) -> bool:
        return (line, name) in self._annotating and self._bound.get(name, 0) > line

    def scope(self, line: int) -> str:
        names = []
        for node in self._scopes:
            if node.lineno < line <= (node.end_lineno or 0):
                names.append(node.name)
        return ".".join(names)

    def is_evaluated(self, line: int, name: str) -> bool:
        return not self._parsed or (line, name) in self._evaluated

    def same_import(self, line: int, other_line: int, name: str) -> bool:
        chain = self._imports.get((line, name))
        return chain is not None and chain == self._imports.get((other_line, name))


def _about_import_or_key(diagnostic: Diagnostic) -> Finding:
    name = diagnostic.symbol or ""
    if diagnostic.code == "TC004":
        name = name.rpartition(".")[2]
        message = f'"{name}" is imported only under TYPE_CHECKING, and is needed when the code runs'
        return Finding.of(Rule.UNDEFINED_NAME, "", diagnostic.line, name, message)
    if diagnostic.code == "F401":
        name = name.rpartition(".")[2]
        message = f'"{name}" is imported, and no longer used'
        return Finding.of(Rule.UNUSED_IMPORT, "", diagnostic.line, name, message)
    message = f"the key {name} is in this dictionary already, and the last one wins"
    return Finding.of(Rule.DUPLICATE_DEFINITION, "", diagnostic.line, name.strip("\"'"), message)


def _earlier_line(diagnostic: Diagnostic) -> int:
    match = re.search(r"from line (\d+)", diagnostic.message)
    return int(match[1]) if match else 0


def _about_name(diagnostic: Diagnostic, context: _NameContext) -> Finding:
    line = diagnostic.line
    name = diagnostic.message.split("`")[1]
    if diagnostic.code == "F811":
        first = _earlier_line(diagnostic)
        identical = context.same_import(line, first, name)
        return duplicate_finding("", Duplicate(context.scope(line), name, line, first, identical))
    severity: Severity = "error"
    if diagnostic.code == "F822":
        message = f'"{name}" is in __all__, and is not defined'
    elif not context.is_evaluated(line, name):
        severity, message = "note", f'"{name}" is not defined, in an annotation that Python does not evaluate'
    elif context.is_forward_annotation(line, name):
        message = f'"{name}" {_DEFINED_LATER}'
    else:
        message = f'"{name}" is not defined'
    finding = Finding.of(Rule.UNDEFINED_NAME, "", line, name, message, context.scope(line), severity)
    if severity == "error" and context.is_for_some_version(line):
        message += ", in a branch for some version"
        return replace(finding, severity="warning", message=message, is_guarded=True)
    return finding


def oldest_minor(snapshot: Snapshot, path: str) -> int | None:
    """The 10 of `requires-python = ">=3.10"`, from the nearest pyproject.toml that has one."""
    for folder in folders_above(path):
        file = join(folder, "pyproject.toml")
        if file in snapshot.files and (minor := _declared_minor(snapshot.read(file))):
            return minor
    return None


@functools.lru_cache(maxsize=16)
def _declared_minor(content: bytes) -> int | None:
    with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, InvalidSpecifier):
        wanted = SpecifierSet(tomllib.loads(content.decode("utf-8-sig"))["project"]["requires-python"])
        for minor in _MINORS:
            if any(f"3.{minor}.{patch}" in wanted for patch in range(100)):
                return minor
        return _MINORS[-1] if "3.99" in wanted else None
    return None


def duplicate_finding(path: str, duplicate: Duplicate) -> Finding:
    name, first = duplicate.name, duplicate.first_line
    severity: Severity
    if duplicate.is_option:
        severity = "error"
        message = f"the option {name} is added on line {first} already, so argparse refuses it"
    elif duplicate.identical:
        severity = "note"
        message = f'"{name}" repeats the definition on line {first}'
    else:
        severity = "warning"
        message = f'"{name}" replaces a different definition on line {first}'
    rule = Rule.DUPLICATE_DEFINITION
    return Finding.of(rule, path, duplicate.line, name, message, duplicate.scope, severity)
