"""A move of production, and the rollback points."""

from collections.abc import Sequence
from typing import Any

from stack.bump.release.points import Point
from stack.bump.release.release import Release
from stack.compare.records import Ledger
from stack.report.ledger import ledger_document
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Columns, Line, Next, Part, View
from stack.text import counted, local_time, short, utc_time


def release_view(branch: str, release: Release, dry_run: bool) -> View:
    if release.way_back is None:
        verb = "is already"
    elif dry_run:
        verb = "would be"
    else:
        verb = "is now"
    yield Line((branch, "name"), f" {verb} at {short(release.tip)}, on {release.base.ref}.")
    yield from changes_view(release.refs)
    if release.push:
        pushed = "Would push" if dry_run else "Pushed"
        yield Line(f"{pushed} to {release.push.remote}:")
        yield from changes_view(release.push.refs)
    if not release.losing:
        return
    yield Line(f"Production loses {counted(len(release.losing), 'commit')}, kept under {release.way_back}:")
    rows: list[list[Part]] = []
    for commit in release.losing:
        fate: Part = ("goes", "bad") if commit.oid in release.wholly else "goes back"
        rows.append([fate, (short(commit.oid), "dim"), commit.subject])
    yield Columns(rows)
    if len(release.wholly) < len(release.losing):
        yield Line(("A patch that goes back stays in production, as it was at that point.", "dim"))


def release_document(branch: str, release: Release, dry_run: bool, ledger: Ledger | None) -> dict[str, Any]:
    return {
        "branch": branch,
        "base": release.base.ref,
        "tip": release.tip,
        "dry_run": dry_run,
        "previous": release.way_back,
        "refs": changes_document(release.refs),
        "pushed": changes_document(release.push.refs if release.push else ()),
        "losing": [{"commit": commit.oid, "subject": commit.subject} for commit in release.losing],
        "ledger": ledger and ledger_document(ledger),
    }


def points_view(points: Sequence[Point]) -> View:
    if not points:
        yield Line("There is no rollback point yet.")
        yield Next(("patchstack tag --production", "freeze production as it stands"))
        return
    yield Line(f"{counted(len(points), 'rollback point')}, newest first:")
    rows: list[list[Part]] = []
    for point in points:
        size = counted(point.size, "patch", "patches")
        rows.append([(point.name, "name"), point.base.ref, local_time(point.time), size, point.check])
    yield Columns(rows, cut_last=False)
    yield Next("patchstack rollback POINT")


def points_document(points: Sequence[Point]) -> dict[str, Any]:
    return {"points": [_point(point) for point in points]}


def _point(point: Point) -> dict[str, Any]:
    return {
        "name": point.name,
        "commit": point.commit,
        "base": point.base.ref,
        "date": utc_time(point.time),
        "size": point.size,
        "check": point.record.check if point.record else "unchecked",
        "forced": bool(point.record and point.record.forced),
    }
