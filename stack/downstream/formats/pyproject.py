"""pyproject.toml: the project's dependencies, extras and groups, and uv's settings."""

from dataclasses import replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from stack.downstream.formats.declared import Declared, Opener, Role, VcsSource
from stack.downstream.formats.toml import Toml
from stack.downstream.textfile import TextFile

_LISTS: dict[tuple[str, ...], Role] = {
    ("project", "dependencies"): "dependency",
    ("tool", "uv", "override-dependencies"): "override",
    ("tool", "uv", "constraint-dependencies"): "constraint",
}
_TABLES_OF_LISTS = (("project", "optional-dependencies"), ("dependency-groups",))


def read_pyproject(file: TextFile, open_file: Opener) -> Declared:
    toml = Toml(file)
    poetry = ("tool", "poetry", "dependencies")
    if toml.get(dict, *poetry) and "dependencies" not in toml.get(dict, "project"):
        raise toml.place(*poetry).error(
            "Poetry's own dependency table cannot be read",
            "list poetry.lock or an exported requirements file",
        )
    unpackaged = toml.get(dict, "tool", "setuptools").get("packages")
    declared = Declared(
        sources=_git_sources(toml),
        pythons=_pythons(toml),
        exclusive=_exclusive_extras(toml),
        project=canonicalize_name(toml.get(str, "project", "name")) or None,
    )
    if isinstance(unpackaged, dict):
        declared.unpackaged = tuple(
            map(str, toml.get(list, "tool", "setuptools", "packages", "find", "exclude"))
        )
    for keys, role in _LISTS.items():
        _add_list(declared, toml, keys, role, None)
    for table in _TABLES_OF_LISTS:
        for extra in toml.get(dict, *table):
            _add_list(declared, toml, (*table, extra), "dependency", canonicalize_name(extra))
    _add_dynamic(declared, toml, open_file)
    return declared


def _add_list(declared: Declared, toml: Toml, keys: tuple[str, ...], role: Role, extra: str | None) -> None:
    for item in toml.get(list, *keys):
        if isinstance(item, str):
            declared.add(item, role, toml.place(*keys, string=item), extra)
        elif not (isinstance(item, dict) and "include-group" in item):
            raise toml.place(*keys).error(
                f"{'.'.join(keys)} holds {item!r}, which is not a requirement", "write each as a string"
            )


def _add_dynamic(declared: Declared, toml: Toml, open_file: Opener) -> None:
    """Requirements that setuptools takes from other files."""
    dynamic = ("tool", "setuptools", "dynamic")
    tables: dict[str | None, tuple[str, ...]] = {None: (*dynamic, "dependencies")}
    for name in toml.get(dict, *dynamic, "optional-dependencies"):
        tables[canonicalize_name(name)] = (*dynamic, "optional-dependencies", name)
    for extra, keys in tables.items():
        files = toml.get(dict, *keys).get("file", [])
        for path in files if isinstance(files, list) else [files]:
            listed = open_file(str(path), toml.place(*keys))
            declared.include(
                replace(listed, entries=[replace(entry, extra=extra) for entry in listed.entries])
            )
    if "dependencies" in toml.get(list, "project", "dynamic") and not toml.get(dict, *tables[None]):
        place = toml.place("project", "dynamic")
        declared.notes.append(
            f"{place.file}:{place.line}: dependencies that the build computes are not checked; "
            "name the requirements file that they come from"
        )


def _pythons(toml: Toml) -> SpecifierSet:
    keys = ("project", "requires-python")
    try:
        return SpecifierSet(toml.get(str, *keys))
    except InvalidSpecifier:
        raise toml.place(*keys).error("cannot parse requires-python", 'write it as ">=3.11"') from None


def _git_sources(toml: Toml) -> list[VcsSource]:
    keys = ("tool", "uv", "sources")
    return [
        VcsSource(canonicalize_name(name), str(source["git"]), toml.place(*keys, name))
        for name, sources in toml.get(dict, *keys).items()
        for source in (sources if isinstance(sources, list) else [sources])
        if isinstance(source, dict) and "git" in source
    ]


def _exclusive_extras(toml: Toml) -> list[set[str]]:
    return [
        {
            canonicalize_name(str(item.get("extra") or item.get("group")))
            for item in items
            if isinstance(item, dict)
        }
        for items in toml.get(list, "tool", "uv", "conflicts")
        if isinstance(items, list)
    ]
