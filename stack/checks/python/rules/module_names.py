"""Names that a first-party module does not have."""

import posixpath
import re
from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.rules.site import Site
from stack.checks.python.snapshot import Snapshot
from stack.languages.python.layout import PROJECT_FILES, Module, folders_above, join
from stack.languages.python.words import line_pattern
from stack.rules import Rule, Severity

_SETTING = line_pattern(r"\.WORD\s*(:.*)?=(?!=)|setattr.*[\"']WORD[\"']")
_IMPLICIT = (
    "__file__",
    "__name__",
    "__doc__",
    "__path__",
    "__package__",
    "__spec__",
    "__loader__",
    "__dict__",
)
_BUILD_FILES = (*PROJECT_FILES, ".gitignore", "CMakeLists.txt", "meson.build", "Cargo.toml")


def missing_module_attribute(site: Site) -> Iterator[Finding]:
    module, snapshot = site.receiver, site.tree.snapshot
    if not isinstance(module, Module) or not lacks_name(site, module, site.name):
        return
    if module.path is None and snapshot.layout.is_top_level(module):
        return  # the folder may only share its name with a library
    had = any(earlier.has_name(module, site.name) for earlier in site.history.trees_with_module(module))
    if not had and is_package(module) and named_by_build(snapshot, module, site.name):
        return
    if not had and module.path:
        had = site.history.had_global(module.path, site.name)
    is_write = site.reference.kind == "write"
    if is_write or had or not (is_set_outside(site, module) or site.is_used_alike_upstream()):
        yield _attribute_finding(site, module, had)


def _attribute_finding(site: Site, module: Module, had_name: bool) -> Finding:
    message = f'{site.tree.snapshot.layout.dotted(module.stems[0])} has no "{site.name}"'
    severity: Severity = "error"
    if site.reference.kind == "write":
        message += ", so setting it changes nothing there"
        if not had_name:
            severity = "warning"
    homes = filter(None, [module.path])
    return site.finding(Rule.MISSING_MODULE_ATTRIBUTE, site.name, message, *homes, severity=severity)


def is_package(module: Module) -> bool:
    return module.path is None or "__init__" in module.path


def is_set_outside(site: Site, module: Module) -> bool:
    """Whether another file gives the module this name."""
    snapshot = site.tree.snapshot
    for path, outline in snapshot.outlines(snapshot.matching(site.name, _SETTING)):
        for chain in outline.writes.get(site.name, ()):
            if site.tree.value(path, chain) == module:
                return True
    return False


def undefined_global(site: Site) -> Iterator[Finding]:
    """What ruff leaves open: names under `import *`, and the `__all__` of a package."""
    is_export = site.reference.kind == "export"
    module = site.tree.module_of(site.path)
    stars = site.tree.stars(module)
    left_to_ruff = is_export and not stars and not site.path.endswith("__init__.py")
    if left_to_ruff or not lacks_name(site, module, site.name):
        return
    if is_export:
        message = f'"{site.name}" is in __all__, and is not defined'
    else:
        message = f'"{site.name}" is not defined, nor given by any "import *"'
    homes = [star.path for star in stars if isinstance(star, Module) and star.path]
    yield site.finding(Rule.UNDEFINED_NAME, site.name, message, site.path, *homes)


def lacks_name(site: Site, module: Module, name: str) -> bool:
    tree = site.tree
    if name in _IMPLICIT or tree.has_name(module, name):
        return False
    if not tree.is_open(module):
        return True
    outline = tree.outline_of(module)
    if outline is None or outline.answers_anything or outline.stars:
        return False
    # Dynamic code does not excuse a name that the module had to define beside its dynamic code before.
    for earlier in site.history.trees_with_module(module):
        if earlier.has_name(module, name) and earlier.is_open(module):
            source = tree.snapshot.read(module.path or "")
            return f'"{name}"'.encode() not in source.replace(b"'", b'"')
    return False


def named_by_build(snapshot: Snapshot, package: Module, name: str) -> bool:
    """Whether the submodule is generated, or a build file in or above the package names it."""
    if name.endswith(("_pb2", "_pb2_grpc")):
        return True
    word = re.escape(name.encode())
    parent = re.escape(posixpath.basename(package.stems[0]).encode())
    pattern = rb"\b%s[./]%s\b|\b%s\.(py|so)\b" % (parent, word, word)
    if name.startswith("_") and not name.startswith("__"):
        pattern += rb"|\b%s\b" % word
    named = re.compile(pattern)
    for folder in folders_above(f"{package.stems[0]}/"):
        for file in _BUILD_FILES:
            if named.search(snapshot.read(join(folder, file))):
                return True
    return False
