"""stack.yaml to a Manifest."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ruamel.yaml.nodes import MappingNode

from stack.errors import BadInput, near_miss, newer_format
from stack.manifest.checks import CheckSettings, read_checks
from stack.manifest.fields import MAX_BYTES, Fields, Value, decode_manifest, parse_yaml
from stack.manifest.model import VERSION, Base, Manifest, Names, Patch, Remote, Stack
from stack.manifest.resolve import ResolveSettings, read_resolve

KEYS = (
    *("version", "name", "repo", "upstream", "fork", "branch", "base", "names", "renumber", "patches"),
    *("promote", "checks", "resolve", "patch_sets", "downstream"),
)
_ID = re.compile(r"\w[\w.+-]*")
_REF_NAME = re.compile(r"(?![-./])(?!.*(\.\.|//|/\.|@\{|\.lock(/|$)))[^\x00-\x20\x7f~^:?*\[\\]+(?<![./])")


def load_manifest(path: Path) -> Manifest:
    if not path.is_file():
        raise BadInput(f"there is no manifest at {path}", "patchstack init BASE..TIP, or name one with -f")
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
        repo=top["repo"].path() if "repo" in top else path.parent,
        upstream=_remote(top["upstream"]) if "upstream" in top else None,
        fork=_remote(top["fork"]) if "fork" in top else None,
        optional_stack=_stack(top) if any(key in top for key in ("branch", "base", "patches")) else None,
        checks=read_checks(top["checks"]) if "checks" in top else CheckSettings(),
        resolve=read_resolve(top["resolve"]) if "resolve" in top else ResolveSettings(),
        patch_sets=patch_sets,
        downstream=downstream,
    )


def _check_version(root: Value) -> None:
    """First of all, since a newer manifest may hold keys that this version does not know."""
    for key, node in root.node.value if isinstance(root.node, MappingNode) else ():
        if key.value == "version":
            value = Value(node, "version", root.file)
            if value.number() > VERSION:
                raise newer_format(
                    f"{root.file.name}:{value.place.line}: the manifest", value.number(), VERSION
                )
            if value.number() < 1:
                raise value.place.error("there is no format version 0", f"write version: {VERSION}")


def _remote(value: Value) -> Remote:
    section = value.section("remote", "url")
    name = _ref_name(section["remote"]) if "remote" in section else value.name
    return Remote(name, section.text("url"))


def _stack(top: Fields) -> Stack:
    branch = _ref_name(top["branch"])
    base = top["base"].section("ref", "commit")
    patches = tuple(_patch(item) for item in top.items("patches"))
    check_patches(patches)
    names = top["names"].section("candidate", "rollback").values if "names" in top else {}
    return Stack(
        name=_ref_name(top["name"]) if "name" in top else branch,
        branch=branch,
        base=Base(base["ref"].text(), _commit(base["commit"]) if "commit" in base else None, base.place),
        patches=patches,
        names=Names(**{key: _name_pattern(value) for key, value in names.items()}),
        renumber="renumber" in top and top["renumber"].flag(),
        promote=_promote(top["promote"]) if "promote" in top else "force",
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
    section = value.section("id", "commit", "drop", "fold")
    name = section["id"].text()
    if not _ID.fullmatch(name):
        raise section.place.error(f'"{name}" cannot be a patch id', 'use letters, digits, ".", "-" and "_"')
    return Patch(name, _commit(section["commit"]), section.text("drop"), section.text("fold"), section.place)


def patch_error(patch: Patch, message: str, hint: str) -> BadInput:
    return patch.place.error(message, hint) if patch.place else BadInput(message, hint)


def check_patches(patches: Sequence[Patch]) -> None:
    """Ids are unique, and every fold ends at a patch that is replayed."""
    by_id: dict[str, Patch] = {}
    for patch in patches:
        if first := by_id.get(patch.id):
            where = f", first given on line {first.place.line}" if first.place else ""
            raise patch_error(patch, f'duplicate id "{patch.id}"{where}', "rename one of them")
        by_id[patch.id] = patch
    settled: set[str] = set()
    for patch in patches:
        chain, link = {patch.id: None}, patch
        while link.fold and link.id not in settled:
            folds = f'patch "{link.id}" folds into "{link.fold}"'
            if link.drop:
                raise patch_error(
                    link, f'patch "{link.id}" is both dropped and folded', "keep one of the two"
                )
            if link.fold not in by_id:
                hint = near_miss(link.fold, by_id.keys() - {link.id}, "name the id of another patch")
                raise patch_error(link, f"{folds}, which is not in the stack", hint)
            if by_id[link.fold].drop:
                raise patch_error(
                    link, f"{folds}, which is dropped", f'drop "{link.id}" first, or fold it elsewhere'
                )
            if link.fold in chain:
                cycle = " -> ".join([*chain, link.fold])
                raise patch_error(link, f"the folds form a cycle: {cycle}", "remove one of these folds")
            chain[link.fold] = None
            link = by_id[link.fold]
        settled.update(chain)
