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
    kind = site.reference.kind
    module = site.receiver if kind in ("read", "write") else None
    if not isinstance(module, Module) or not lacks_name(site, module, site.name):
        return
    layout = site.tree.snapshot.layout
    if module.path is None and layout.is_top_level(module):
        return  # the folder may only share its name with a library
    is_package = module.path is None or "__init__" in module.path
    had = any(
        history.snapshot.layout.at(*module.stems) == module and history.has_name(module, site.name)
        for history in site.history.trees
    )
    if is_package and not had and named_by_build(site.tree.snapshot, module, site.name):
        return
    had = had or bool(
        module.path and any(site.name in each.names for each in site.history.versions(module.path, site.name))
    )
    if kind == "read" and not had and is_set_outside(site, module):
        return
    message = f'{layout.dotted(module.stems[0])} has no "{site.name}"'
    if kind == "write":
        message += ", so setting it changes nothing there"
    severity: Severity = "warning" if kind == "write" and not had else "error"
    yield site.finding(
        Rule.MISSING_MODULE_ATTRIBUTE, site.name, message, *filter(None, [module.path]), severity=severity
    )


def is_set_outside(site: Site, module: Module) -> bool:
    """Whether another file gives the module this name."""
    snapshot = site.tree.snapshot
    return any(
        site.tree.value(path, chain) == module
        for path, outline in snapshot.outlines(snapshot.matching(site.name, _SETTING))
        for chain in outline.writes.get(site.name, ())
    )


def undefined_global(site: Site) -> Iterator[Finding]:
    """What ruff leaves open: names under `import *`, and the `__all__` of a package."""
    kind = site.reference.kind
    if kind not in ("name", "export"):
        return
    module = site.tree.module_of(site.path)
    stars = site.tree.stars(module)
    left_to_ruff = kind == "export" and not stars and not site.path.endswith("__init__.py")
    if not left_to_ruff and lacks_name(site, module, site.name):
        where = (
            "is in __all__, and is not defined"
            if kind == "export"
            else 'is not defined, nor given by any "import *"'
        )
        homes = [star.path for star in stars if isinstance(star, Module) and star.path]
        yield site.finding(Rule.UNDEFINED_NAME, site.name, f'"{site.name}" {where}', site.path, *homes)


def lacks_name(site: Site, module: Module, name: str) -> bool:
    tree = site.tree
    if name in _IMPLICIT or tree.has_name(module, name):
        return False
    if not tree.is_open(module):
        return True
    # One dynamic line does not excuse a name that had to be spelt out beside that same line before.
    outline = tree.outline_of(module)
    return (
        outline is not None
        and not outline.answers_anything
        and not outline.stars
        and any(
            history.snapshot.layout.at(*module.stems) == module
            and history.has_name(module, name)
            and history.is_open(module)
            for history in site.history.trees
        )
        and f'"{name}"'.encode() not in tree.snapshot.read(module.path or "").replace(b"'", b'"')
    )


def named_by_build(snapshot: Snapshot, package: Module, name: str) -> bool:
    word = re.escape(name.encode())
    parent = re.escape(posixpath.basename(package.stems[0]).encode())
    private = rb"|\b%s\b" % word if name.startswith("_") and not name.startswith("__") else b""
    named = re.compile(rb"\b%s[./]%s\b|\b%s\.(py|so)\b%s" % (parent, word, word, private))
    folders = folders_above(f"{package.stems[0]}/")
    generated = name.endswith(("_pb2", "_pb2_grpc"))
    return generated or any(
        named.search(snapshot.read(join(folder, file))) for folder in folders for file in _BUILD_FILES
    )
