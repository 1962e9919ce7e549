"""TOML files that list packages: pyproject.toml, and lock files."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.markers import InvalidMarker, Marker
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from stack.downstream.formats.declared import Declared, Opener, Role, VcsSource, group_key
from stack.downstream.formats.toml import Toml
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

# uv's lists for builds are left out: those packages go into an environment of their own.
_UV_LISTS: dict[tuple[str, ...], Role] = {
    ("override-dependencies",): "override",
    ("constraint-dependencies",): "constraint",
    ("upgrade-package",): "constraint",
    ("pip", "upgrade-package"): "constraint",
}
_OTHER_TOOLS = (
    *("poetry.dependencies", "poetry.dev-dependencies", "poetry.group"),
    *("pdm.dev-dependencies", "pdm.resolution.overrides", "rye.dev-dependencies", "hatch.envs", "pixi"),
)


def read_uv_toml(file: TextFile, open_file: Opener) -> Declared:
    declared = Declared()
    _add_uv_settings(declared, Toml(file))
    return declared


def read_pyproject(file: TextFile, open_file: Opener) -> Declared:
    toml = Toml(file)
    poetry = ("tool", "poetry", "dependencies")
    if toml.get(dict, *poetry) and "dependencies" not in toml.get(dict, "project"):
        raise toml.place(*poetry).error(
            "Poetry's own dependency table cannot be read",
            "list poetry.lock or an exported requirements file",
        )
    packages = toml.get(dict, "tool", "setuptools").get("packages")
    declared = Declared(
        pythons=_pythons(toml),
        exclusive=_exclusive_extras(toml),
        project=canonicalize_name(toml.get(str, "project", "name")) or None,
    )
    if isinstance(packages, dict):
        excluded = toml.get(list, "tool", "setuptools", "packages", "find", "exclude")
        declared.unpackaged = tuple(map(str, excluded))
    _add_list(declared, toml, ("project", "dependencies"), "dependency")
    _add_uv_settings(declared, toml, "tool", "uv")
    extras = ("project", "optional-dependencies")
    for extra in toml.get(dict, *extras):
        _add_list(declared, toml, (*extras, extra), "dependency", canonicalize_name(extra))
    for group in toml.get(dict, "dependency-groups"):
        _add_list(declared, toml, ("dependency-groups", group), "group", group_key(group))
    _add_dynamic(declared, toml, open_file)
    for table in _OTHER_TOOLS:
        keys = ("tool", *table.split("."))
        if toml.get(dict, *keys[:-1]).get(keys[-1]):
            what = f"tool.{table} is not read; list its lock or an exported requirements file"
            declared.refer(toml.place(*keys), what, f"{keys[1]}.lock", "pylock*.toml")
    return declared


def _add_uv_settings(declared: Declared, toml: Toml, *table: str) -> None:
    for keys, role in _UV_LISTS.items():
        _add_list(declared, toml, (*table, *keys), role)
    _add_list(declared, toml, (*table, "dev-dependencies"), "group", group_key("dev"))
    for keys in ((*table, "dependency-metadata"), (*table, "pip", "dependency-metadata")):
        for text in _strings(toml, keys, "requires-dist"):
            declared.add(text, "override", toml.place(*keys, "requires-dist", string=text))
    keys = (*table, "exclude-dependencies")
    for name in _strings(toml, keys, "dependencies"):
        declared.excluded[canonicalize_name(name)] = toml.place(*keys, string=name)
    keys = (*table, "workspace", "members")
    for member in _strings(toml, keys):
        what = f"the workspace member {member} is not read; list its pyproject.toml, or uv.lock"
        declared.refer(toml.place(*keys), what, posixpath.normpath(f"{member}/pyproject.toml"), "uv.lock")
    keys = (*table, "sources")
    for name, sources in toml.get(dict, *keys).items():
        for source in _one_or_many(sources):
            if isinstance(source, dict):
                _add_uv_source(declared, name, source, toml.place(*keys, name))


def _add_uv_source(declared: Declared, name: str, source: Mapping[str, object], place: Position) -> None:
    if "git" in source:
        declared.sources.append(VcsSource(canonicalize_name(name), str(source["git"]), place))
        return
    location = str(source.get("url") or source.get("path"))
    if "marker" in source:
        location += f" ; {source['marker']}"
    declared.add_location(location, place, _extra_or_group(source))


def _one_or_many(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _add_list(
    declared: Declared, toml: Toml, keys: tuple[str, ...], role: Role, extra: str | None = None
) -> None:
    # uv can limit an override to the dependencies of one package. It still decides the version.
    inner = "dependencies" if role == "override" else None
    for text in _strings(toml, keys, inner):
        declared.add(text, role, toml.place(*keys, string=text), extra)


def _strings(toml: Toml, keys: tuple[str, ...], inner: str | None = None) -> Iterator[str]:
    """The items of a list. One that is a table stands for its list `inner`."""
    for item in toml.get(list, *keys):
        if isinstance(item, dict) and "include-group" in item:
            continue
        held = [item]
        if inner and isinstance(item, dict):
            held = item.get(inner, [])
        if not isinstance(held, list) or not all(isinstance(text, str) for text in held):
            raise toml.place(*keys).error(
                f"{'.'.join(keys)} holds {item!r}, which is not a requirement", "write each as a string"
            )
        yield from held


def _add_dynamic(declared: Declared, toml: Toml, open_file: Opener) -> None:
    """Requirements that setuptools takes from other files."""
    dynamic = ("tool", "setuptools", "dynamic")
    tables: dict[str | None, tuple[str, ...]] = {None: (*dynamic, "dependencies")}
    for name in toml.get(dict, *dynamic, "optional-dependencies"):
        tables[canonicalize_name(name)] = (*dynamic, "optional-dependencies", name)
    for extra, keys in tables.items():
        files = toml.get(dict, *keys).get("file", [])
        for path in _one_or_many(files):
            listed = open_file(str(path), toml.place(*keys))
            entries = [replace(entry, extra=extra) for entry in listed.entries]
            declared.include(replace(listed, entries=entries))
    for key in ("dependencies", "optional-dependencies"):
        if key in toml.get(list, "project", "dynamic") and not toml.get(dict, *dynamic, key):
            declared.refer(
                toml.place("project", "dynamic"),
                f"{key} that the build computes are not checked; "
                "name the requirements file that they come from",
            )


def _pythons(toml: Toml) -> SpecifierSet:
    keys = ("project", "requires-python")
    try:
        return SpecifierSet(toml.get(str, *keys))
    except InvalidSpecifier:
        raise toml.place(*keys).error("cannot parse requires-python", 'write it as ">=3.11"') from None


def _exclusive_extras(toml: Toml) -> list[set[str]]:
    groups = []
    for items in toml.get(list, "tool", "uv", "conflicts"):
        if isinstance(items, list):
            names = [_extra_or_group(item) for item in items if isinstance(item, dict)]
            groups.append(set(filter(None, names)))
    return groups


def _extra_or_group(table: Mapping[str, object]) -> str | None:
    """The extra or group that one of uv's tables names."""
    if "group" in table:
        return group_key(str(table["group"]))
    if "extra" in table:
        return canonicalize_name(str(table["extra"]))
    return None


def read_lock(file: TextFile, open_file: Opener) -> Declared:
    toml = Toml(file)
    version = toml.get(str, "lock-version")
    if version.partition(".")[0] not in ("", "1"):
        raise toml.place("lock-version").error(
            f"lock-version {version} cannot be read",
            "upgrade patchstack, or list an exported requirements file",
        )
    packages = toml.get(list, "package") or toml.get(list, "packages")
    headers = [n for n, line in enumerate(file.lines, 1) if re.match(r"\s*\[\[\s*packages?\s*\]\]", line)]
    declared = Declared()
    header_lines = iter(headers)
    for package in packages:
        place = Position(file.name, next(header_lines, 1))
        if not isinstance(package, dict) or "name" not in package:
            raise place.error("a locked package has no name", "make the lock file again")
        # A workspace member whose version is dynamic has none here.
        if "version" in package:
            declared.add(f"{package['name']}=={package['version']}", "lock", place)
            declared.entries[-1] = replace(declared.entries[-1], only_on=_marker_of(package))
        elif not package.keys() & {"source", "vcs", "directory"}:
            declared.pass_over(place, f"{package['name']} is not checked, since the lock gives no version")
    return declared


def _marker_of(package: Mapping[str, object]) -> Marker | None:
    """Where a locked version is installed. Each tool has a key of its own, and Poetry one for each group."""
    given = package.get("marker") or package.get("markers") or package.get("resolution-markers") or []
    texts = given.values() if isinstance(given, dict) else _one_or_many(given)
    try:
        return Marker(" or ".join(f"({text})" for text in texts))
    except InvalidMarker:
        return None
