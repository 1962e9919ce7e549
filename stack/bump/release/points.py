"""Rollback points: annotated tags that say which stack they hold, and tags and branches made by hand."""

from dataclasses import dataclass, replace
from typing import Literal

from stack.bump.production import guess_base, patches_of
from stack.bump.project import Project
from stack.bump.replay.sources import base_in_name
from stack.errors import BadInput
from stack.git.history import first_parent_commits, is_ancestor
from stack.git.objects import Oid
from stack.git.refs import (
    BRANCHES,
    TAGS,
    RefChange,
    list_refs,
    read_ref,
    read_tag,
    require_ref_name,
    write_tag,
)
from stack.git.release_merges import peel
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit, resolve, resolve_range
from stack.masking import masked
from stack.storage.documents import Damaged, decode, encode
from stack.text import counted

_MARK = b"\npatchstack rollback point\n"
_MANIFEST_KEY = b'\n "manifest": '

CheckState = Literal["passed", "failed", "unchecked"]


@dataclass(frozen=True)
class PointPatch:
    id: str
    commit: Oid
    drop: str | None = None
    fold: str | None = None


@dataclass(frozen=True)
class PointRecord:
    """What a tag's message holds. It is stored and pushed: a new field needs a default, and is public."""

    name: str  # the stack's
    kind: Literal["candidate", "production"]
    base: Revision
    patches: tuple[PointPatch, ...]
    check: CheckState
    errors: int
    forced: bool


@dataclass(frozen=True)
class Point:
    name: str
    commit: Oid
    base: Revision
    time: int
    size: int
    record: PointRecord | None  # None for one made by hand

    @property
    def check(self) -> str:
        if self.record is None:
            return "unchecked"
        if self.record.forced:
            return f"{self.record.check}, forced"
        return self.record.check


def point_name(repo: Repo, wanted: str, commit: Oid) -> str:
    """A tag of that name on the same commit is reused. One on another commit stays, and ours is numbered."""
    existing = list_refs(repo, TAGS, BRANCHES)

    def fits(name: str) -> bool:
        if TAGS + name not in existing:
            return BRANCHES + name not in existing  # a tag named like a branch would be ambiguous
        tagged = find_commit(repo, TAGS + name)
        return tagged is not None and peel(repo, tagged) == peel(repo, commit)

    name, number = wanted, 1
    while not fits(name):
        number += 1
        name = f"{wanted}-{number}"
    return name


def tag_point(
    project: Project, wanted: str, commit: Oid, record: PointRecord, dry_run: bool = False
) -> RefChange:
    repo = project.repo
    require_ref_name(repo, wanted, "tag")
    name = point_name(repo, wanted, commit)
    ref = TAGS + name
    if existing := read_ref(repo, ref):
        return RefChange(ref, existing, existing)
    return RefChange(ref, None, write_tag(repo, name, commit, _message(record), may_sign=not dry_run))


def without_manifest(project: Project, ref: str, tag: Oid) -> Oid:
    """Older tags hold the whole manifest. One that has yet to be pushed is made again without it."""
    name = ref.removeprefix(TAGS)
    point = _recorded(project, name, tag)
    if not (point and point.record and _MANIFEST_KEY in project.repo.read(tag)):
        return tag
    return write_tag(project.repo, name, point.commit, _message(point.record))


def _message(record: PointRecord) -> bytes:
    results = {
        "passed": "no broken references",
        "failed": counted(record.errors, "new error"),
        "unchecked": "not checked",
    }
    summary = f"{record.name} on {record.base.ref}: {counted(len(record.patches), 'patch', 'patches')}"
    summary += f", {results[record.check]}"
    if record.forced:
        summary += " (forced)"
    patches = tuple(replace(patch, drop=patch.drop and masked(patch.drop)) for patch in record.patches)
    return f"{summary}\n".encode() + _MARK + encode(replace(record, patches=patches))


def _recorded(project: Project, name: str, oid: Oid) -> Point | None:
    tag = read_tag(project.repo, oid)
    if tag is None or _MARK not in tag.message or not find_commit(project.repo, oid):
        return None
    try:
        record = decode(tag.message.partition(_MARK)[2], PointRecord, f"the tag {name}", "")
    except Damaged:
        return None  # it is then a tag like any other
    commit = project.repo.commit(oid)
    return Point(name, commit.oid, record.base, tag.time or commit.committed_at, len(record.patches), record)


def _by_hand(project: Project, name: str, commit: Oid, base: Revision | None) -> Point | None:
    repo = project.repo
    if base is None or not is_ancestor(repo, base.commit, commit):
        return None
    size = len(first_parent_commits(repo, base.commit, commit))
    return Point(name, commit, base, repo.commit(commit).committed_at, size, None)


def list_points(project: Project) -> list[Point]:
    """Newest first."""
    repo = project.repo
    points = [_point_at(project, ref, oid) for ref, oid in list_refs(repo, TAGS, BRANCHES).items()]
    for ref, commit in list_refs(repo, project.ref("kept")).items():
        if ref.rpartition("-")[0] == project.ref("kept/production"):
            points.append(_by_hand(project, ref, commit, guess_base(project, commit)))
    return sorted(filter(None, points), key=lambda point: (point.time, point.name), reverse=True)


def _point_at(project: Project, ref: str, oid: Oid) -> Point | None:
    """A tag with this stack's record, or a tag or branch that is named like a rollback point."""
    name = ref.split("/", 2)[2]
    if ref.startswith(TAGS) and (point := _recorded(project, name, oid)):
        if point.record and point.record.name == project.stack.name:
            return point
        return None
    base = base_in_name(project, project.stack.names.rollback, name)
    if base and (commit := find_commit(project.repo, oid)):
        return _by_hand(project, name, commit, base)
    return None


def find_point(project: Project, name: str) -> Point:
    if ".." in name:
        stack = resolve_range(project.repo, name)
        point = _by_hand(project, stack.tip.ref, stack.tip.commit, stack.base)
    else:
        point = _named_point(project, name)
    if point is None:
        raise BadInput(f'cannot tell which release "{name}" is built on', "give its range: BASE..POINT")
    if point.size == 0 and point.record is None and ".." not in name:
        # Someone who names a release almost always means the stack that was on it.
        meant = [other.name for other in list_points(project) if other.base.commit == point.commit]
        if name not in meant:
            if meant:
                hint = f"did you mean: patchstack rollback {meant[0]}"
            else:
                hint = f"patchstack rollback lists the points; to drop every patch, give {name}..{name}"
            raise BadInput(f'"{name}" holds none of the fork\'s patches', hint)
    return point


def _named_point(project: Project, name: str) -> Point | None:
    repo, names = project.repo, project.stack.names
    commit = resolve(repo, name).commit
    tag = repo.find(TAGS + name.removeprefix(TAGS))
    if tag and (point := _recorded(project, name, tag)):
        return point
    base = base_in_name(project, names.rollback, name) or base_in_name(project, names.candidate, name)
    return _by_hand(project, name, commit, base or guess_base(project, commit))


def patches_at(project: Project, point: Point) -> tuple[PointPatch, ...]:
    if point.record:
        return point.record.patches
    found = patches_of(project, Range(point.base, Revision(point.name, point.commit)))
    return tuple(PointPatch(patch.id, Oid(patch.commit), patch.drop, patch.fold) for patch in found)
