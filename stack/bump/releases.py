"""Upstream's releases, as the base's name tells them apart from other tags."""

import re
from typing import NamedTuple

from stack.bump.project import Project
from stack.git.history import rev_list
from stack.git.refs import TAGS, list_refs
from stack.git.revisions import find_commit

_DOTTED = re.compile(r"(.*?)(\d+(?:[._]\d+)+|\d{4}-\d\d-\d\d)(.*)")
_PLAIN = re.compile(r"(.*?)(\d+)(\D*\d*)")
_BEFORE = re.compile(
    r"[-._~]?(a|b|m|alpha|beta|rc|dev|pre|preview|nightly|snapshot|next|canary)(?![a-z]).*", re.I
)
_AFTER = re.compile(r"[-._]?(post|p|patch)\.?\d+", re.I)


class _Name(NamedTuple):
    prefix: str
    flavour: str  # a suffix that all such releases have, without its digits
    is_dotted: bool
    order: tuple[tuple[int, ...], bool, tuple[int, ...]]

    @property
    def is_final(self) -> bool:
        return self.order[1]


def _read(tag: str) -> _Name | None:
    found = _DOTTED.fullmatch(tag) or _PLAIN.fullmatch(tag)
    if found is None:
        return None
    prefix, version, suffix = found.groups()
    early = _BEFORE.fullmatch(suffix)
    flavour = "" if early or _AFTER.fullmatch(suffix) else re.sub(r"\d+", "#", suffix)
    numbers, later = (tuple(map(int, re.findall(r"\d+", part))) for part in (version, suffix))
    while numbers[1:] and not numbers[-1]:
        numbers = numbers[:-1]
    return _Name(prefix, flavour, found.re is _DOTTED, (numbers, not early, later))


def has_release_name(project: Project) -> bool:
    ref = project.stack.base.ref
    return bool(_read(ref) and find_commit(project.repo, TAGS + ref))


def newest_release(project: Project) -> str | None:
    """None unless it is newer than the base. Pre-releases, and tags on the fork's own commits, are none."""
    repo, base = project.repo, _read(project.stack.base.ref)
    if base is None or not has_release_name(project):
        return None
    newer = sorted(
        (name.order, tag)
        for tag in (ref.removeprefix(TAGS) for ref in list_refs(repo, TAGS))
        if (name := _read(tag)) and name.is_final and name.order > base.order
        if (name.prefix, name.flavour) == (base.prefix, base.flavour) and name.is_dotted >= base.is_dotted
    )
    stack = project.production()
    own = {
        None,
        stack.base.commit,
        *(rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}") if newer else ()),
    }
    return next((tag for _, tag in reversed(newer) if find_commit(repo, TAGS + tag) not in own), None)
