"""The lint rules that upstream added, as far as they bear on the files that the stack changes."""

import contextlib
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from stack.checks.findings import UpstreamCheck
from stack.checks.python.snapshot import Snapshot
from stack.languages.python.layout import SUFFIXES, folders_above, join

_HOOKS = ".pre-commit-config.yaml"
_RUFF = ("pyproject.toml", "ruff.toml", ".ruff.toml")
_UNREADABLE = (YAMLError, ValueError, TypeError, KeyError, AttributeError, re.error)


def added_checks(old: Snapshot, new: Snapshot, touched: Sequence[str]) -> tuple[UpstreamCheck, ...]:
    return *_hooks(old, new, touched), *_ruff_rules(old, new, touched)


def _read_hooks(snapshot: Snapshot) -> dict[str, Any]:
    with contextlib.suppress(*_UNREADABLE):
        config = YAML(typ="safe").load(snapshot.read(_HOOKS))
        hooks = {}
        for repo in config["repos"]:
            for hook in repo["hooks"]:
                hooks[hook["id"]] = hook
        return hooks
    return {}


def _hooks(old: Snapshot, new: Snapshot, touched: Sequence[str]) -> Iterator[UpstreamCheck]:
    if old.files.get(_HOOKS) == new.files.get(_HOOKS):
        return
    before = _read_hooks(old)
    for name, hook in _read_hooks(new).items():
        with contextlib.suppress(*_UNREADABLE):
            wanted, excluded = re.compile(hook.get("files", "")), re.compile(hook.get("exclude", "^$"))
            files = tuple(path for path in touched if wanted.search(path) and not excluded.search(path))
            if files and name not in before:
                yield UpstreamCheck("lint", f"pre-commit {name}", files)


def _selected_rules(snapshot: Snapshot, path: str) -> set[str]:
    with contextlib.suppress(*_UNREADABLE):
        config = tomllib.loads(snapshot.read(path).decode("utf-8-sig"))
        if path.endswith("pyproject.toml"):
            config = config["tool"]["ruff"]
        rules: set[str] = set()
        for table in (config, config.get("lint", {})):
            for key in ("select", "extend-select"):
                rules.update(map(str, table.get(key, ())))
        return rules
    return set()


def _ruff_rules(old: Snapshot, new: Snapshot, touched: Sequence[str]) -> Iterator[UpstreamCheck]:
    sources = [path for path in touched if path.endswith(SUFFIXES)]
    folders: set[str] = set()
    for source in sources:
        folders.update(folders_above(source))
    for folder in sorted(folders):
        for name in _RUFF:
            path = join(folder, name)
            if old.files.get(path) == new.files.get(path):
                continue
            if added := _selected_rules(new, path) - _selected_rules(old, path):
                files = tuple(source for source in sources if source.startswith(join(folder, "")))
                yield UpstreamCheck("lint", f"ruff {', '.join(sorted(added))}", files)
