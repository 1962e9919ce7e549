"""stack.yaml to a Manifest."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args

from ruamel.yaml.nodes import MappingNode

from stack.errors import BadInput, near_miss, newer_format
from stack.manifest.checks import CheckSettings, read_checks
from stack.manifest.fields import MAX_BYTES, Fields, Value, decode_manifest, parse_yaml
from stack.manifest.model import (
    VERSION,
    Base,
    Follow,
    Manifest,
    Names,
    Patch,
    Remote,
    Stack,
    Standing,
    Status,
    Upstream,
)
from stack.manifest.resolve import ResolveSettings, read_resolve

KEYS = (
    *("version", "name", "repo", "upstream", "fork", "branch", "base", "names", "renumber", "patches"),
    *("promote", "checks", "resolve", "patch_sets", "downstream"),
)
_ID = re.compile(r"\w[\w.+-]*")
_REF_NAME = re.compile(r"(?![-./])(?!.*(\.\.|//|/\.|@\{|\.lock(/|$)))[^\x00-\x20\x7f~^:?*\[\\]+(?<![./])")


def load_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise BadInput(f"there is no manifest at {path}", "patchstack init, or name one with -f")
    with path.open("rb") as file:
        return parse_manifest(file.read(MAX_BYTES + 1), path)


def parse_manifest(content: bytes, path: Path) -> Manifest:
    root = parse_yaml(decode_manifest(content, path), path)
    _check_version(root)
    top = root.section(*KEYS)
    patch_sets = downstream = None
    if "patch_sets" in top:
        from stack.manifest.patch_sets import read_patch_sets

        patch_sets = read_patch_sets(top["patch_sets"])
    if "downstream" in top:
        from stack.manifest.downstream import read_downstream

        downstream = read_downstream(top["downstream"])
    return Manifest(
        path=path,
        content=content,
        repo=top.optional("repo", Value.path, path.parent),
        upstream=top.optional("upstream", _upstream, None),
        fork=top.optional("fork", _remote, None),
        optional_stack=_stack(top),
        checks=top.optional("checks", read_checks, CheckSettings()),
        resolve=top.optional("resolve", read_resolve, ResolveSettings()),
        patch_sets=patch_sets,
        downstream=downstream,
    )


def _check_version(root: Value) -> None:
    """This comes before all else, since a newer manifest may hold keys that this version does not know."""
    if not isinstance(root.node, MappingNode):
        return
    for key, node in root.node.value:
        if key.value != "version":
            continue
        value = Value(node, "version", root.file)
        version = value.number()
        if version > VERSION:
            raise newer_format(f"{root.file.name}:{value.place.line}: the manifest", version, VERSION)
        if version < 1:
            raise value.place.error("there is no format version 0", f"write version: {VERSION}")


def _remote(value: Value) -> Remote:
    section = value.section("remote", "url")
    name = section.optional("remote", _ref_name, value.name)
    return Remote(name, section.text("url"))


def _upstream(value: Value) -> Upstream:
    section = value.section("remote", "url", "follow")
    name = section.optional("remote", _ref_name, value.name)
    return Upstream(name, section.text("url"), section.optional("follow", _follow, Follow()))


def _follow(value: Value) -> Follow:
    hint = 'write follow: {tags: "v1.30.*"} or follow: {branch: main}'
    if not isinstance(value.node, MappingNode):
        raise value.place.error("follow must say whether it means tags or a branch", hint)
    section = value.section("tags", "branch")
    if "tags" in section and "branch" in section:
        raise value.place.error("follow has both tags and a branch", hint)
    return Follow(section.text("tags"), section.optional("branch", _ref_name, None))


def _stack(top: Fields) -> Stack | None:
    if not any(key in top for key in ("branch", "base", "patches")):
        return None
    branch = _ref_name(top["branch"])
    base = top["base"].section("ref", "commit")
    patches = tuple(_patch(item) for item in top.items("patches"))
    check_patches(patches)
    names = top["names"].section("candidate", "rollback").values if "names" in top else {}
    return Stack(
        name=top.optional("name", _ref_name, branch),
        branch=branch,
        base=Base(base["ref"].text(), base.optional("commit", _commit, None), base.place),
        patches=patches,
        names=Names(**{key: _name_pattern(value) for key, value in names.items()}),
        renumber=top.optional("renumber", Value.flag, False),
        promote=top.optional("promote", _promote, "force"),
    )


def _promote(value: Value) -> Literal["force", "merge"]:
    way = value.text().strip()
    if way not in ("force", "merge"):
        hint = near_miss(way, ("force", "merge"), 'write "promote: force" or "promote: merge"')
        raise value.place.error(f'"{way}" is not a way to promote', hint)
    return "merge" if way == "merge" else "force"


def _ref_name(value: Value) -> str:
    if not _REF_NAME.fullmatch(value.text()):
        raise value.place.error(
            f'{value.name} "{value.text()}" cannot be part of a git ref',
            'use letters, digits, ".", "-" and "_"',
        )
    return value.text()


def _name_pattern(value: Value) -> str:
    pattern = _ref_name(value)
    for field in re.findall(r"\{[^}]*\}?", pattern):
        if field not in ("{name}", "{base}"):
            hint = near_miss(field, ("{name}", "{base}"), "the fields are {name} and {base}")
            raise value.place.error(f"unknown field {field} in the {value.name} name", hint)
    if "{base}" not in pattern:
        raise value.place.error(
            f"the {value.name} name lacks {{base}}", "add it, so that each release has its own"
        )
    return pattern


def _commit(value: Value) -> str:
    text = value.text().strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", text):
        raise value.place.error(f'"{value.text()}" is not a commit id', "write 4 to 64 hexadecimal digits")
    return text


def _patch(value: Value) -> Patch:
    section = value.section("id", "commit", "drop", "fold", "upstream")
    name = section["id"].text()
    if not _ID.fullmatch(name):
        raise section.place.error(f'"{name}" cannot be a patch id', 'use letters, digits, ".", "-" and "_"')
    commit, standing = _commit(section["commit"]), section.optional("upstream", _standing, None)
    return Patch(name, commit, section.text("drop"), section.text("fold"), section.place, standing)


def _standing(value: Value) -> Standing:
    section = value.section("status", "url")
    typed, known = section["status"].text().strip().lower(), get_args(Status)
    for status in known:
        if status == typed:
            return Standing(status, section.text("url"))
    hint = near_miss(typed, known, f"write one of: {', '.join(known)}")
    raise section["status"].place.error(f'"{typed}" is no status', hint)


def patch_error(patch: Patch, message: str, hint: str) -> BadInput:
    if patch.place:
        return patch.place.error(message, hint)
    return BadInput(message, hint)


def check_patches(patches: Sequence[Patch]) -> None:
    """Ids are unique, and every fold ends at a patch that is replayed."""
    by_id: dict[str, Patch] = {}
    for patch in patches:
        if first := by_id.get(patch.id):
            where = f", first given on line {first.place.line}" if first.place else ""
            raise patch_error(patch, f'duplicate id "{patch.id}"{where}', "rename one of them")
        by_id[patch.id] = patch
    checked: set[str] = set()
    for patch in patches:
        checked.update(_follow_folds(patch, by_id, checked))


def _follow_folds(patch: Patch, by_id: Mapping[str, Patch], checked: set[str]) -> list[str]:
    """The ids along the chain of folds that starts at `patch`, as far as it is not checked yet."""
    chain = {patch.id: None}  # an ordered set
    while patch.fold and patch.id not in checked:
        folds = f'patch "{patch.id}" folds into "{patch.fold}"'
        if patch.drop:
            raise patch_error(patch, f'patch "{patch.id}" is both dropped and folded', "keep one of the two")
        if patch.fold not in by_id:
            hint = near_miss(patch.fold, by_id.keys() - {patch.id}, "name the id of another patch")
            raise patch_error(patch, f"{folds}, which is not in the stack", hint)
        if by_id[patch.fold].drop:
            hint = f'drop "{patch.id}" first, or fold it elsewhere'
            raise patch_error(patch, f"{folds}, which is dropped", hint)
        if patch.fold in chain:
            cycle = " -> ".join([*chain, patch.fold])
            raise patch_error(patch, f"the folds form a cycle: {cycle}", "remove one of these folds")
        chain[patch.fold] = None
        patch = by_id[patch.fold]
    return list(chain)
