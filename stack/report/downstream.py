"""The downstream's results as JSON and as Markdown, and the sentences that the terminal shares."""

from collections.abc import Iterator, Sequence
from typing import Any

from stack.bump.downstream import NotChecked, Readiness
from stack.downstream.assumptions import AssumptionResult
from stack.downstream.check import DownstreamCheck
from stack.downstream.dependencies import Disagreement, UpstreamChange
from stack.downstream.formats.declared import VcsSource
from stack.downstream.pins import PinResult
from stack.downstream.target import Target
from stack.downstream.update import Update
from stack.downstream.wheel import Install, PatchFiles
from stack.report import markdown
from stack.report.findings import findings_document
from stack.report.links import Links
from stack.text import counted, short, some


def summary(ready: Readiness) -> str:
    check = ready.declared
    statuses = [result.status for result in check.assumptions]
    counts = {
        "stale pin": sum(not pin.ok for pin in check.pins),
        "broken assumption": statuses.count("broken"),
        "unavailable assumption": statuses.count("unavailable"),
        "new conflict": len({row.name for row in check.disagreements if row.fails}),
        "broken reference": len(ready.broken_references),
        "unread file": len(check.unjudged),
    }
    failures = ", ".join(counted(number, noun) for noun, number in counts.items() if number)
    release = check.target.new.ref
    gaps = f"{counted(len(ready.unread), 'place')} could not be read"
    if failures and len(ready.unread) > len(check.unjudged):
        verdict = f"not ready for {release}: {failures}; {gaps}"
    elif failures:
        verdict = f"not ready for {release}: {failures}"
    elif ready.unread:
        verdict = f"only partly checked for {release}: no fault was found, but {gaps}"
    else:
        verdict = f"ready for {release}"
    text = f"The downstream is {verdict}."
    downgrades = {row.name for row in check.disagreements if row.became_downgrade and not row.acknowledged}
    if downgrades:
        text += f" Now a downgrade: {', '.join(sorted(downgrades))}."
    return text


def places(row: Disagreement) -> str:
    return ", ".join(f"{entry.place.file}:{entry.place.line}" for entry in row.entries)


def remark(row: Disagreement) -> str:
    """What the status and the versions alone do not say."""
    remarks = []
    if row.became_downgrade:
        remarks.append("has become a downgrade")
    elif row.direction == "downgrade":
        remarks.append("still a downgrade")
    if row.acknowledged:
        remarks.append(f"acknowledged: {row.acknowledged}")
    return "; ".join(remarks)


def with_remark(text: str, row: Disagreement) -> str:
    return "; ".join(filter(None, (text, remark(row))))


def movement(row: Disagreement | UpstreamChange) -> str:
    """What upstream asks for, and asked for before."""
    if row.old == row.new or (isinstance(row, UpstreamChange) and row.status != "changed"):
        return row.new or row.old or ""
    old, new = row.old or "nothing", row.new or "nothing"
    # A marker that stayed the same is long and says nothing.
    if old.partition(";")[2] == new.partition(";")[2]:
        old, new = old.partition(";")[0], new.partition(";")[0]
    return f"{old} -> {new}"


def install_verdict(check: DownstreamCheck) -> str:
    """It holds none of the user's text, so Markdown needs no escapes in it."""
    install, target = check.install, check.target
    if install.needs == "wheel":
        return "No patch is left: the released wheel will do."
    patches = counted(len(target.patches), "patch", "patches")
    if not target.replayed:
        patches += " due to be replayed"
    if install.needs == "wheel-and-patches":
        return f"The released wheel plus `patches apply` will do for the {patches}."
    return f"A source build is still needed, for {len(install.forcing)} of the {patches}."


def downstream_document(ready: Readiness | NotChecked) -> dict[str, Any]:
    if isinstance(ready, NotChecked):
        lists: dict[str, Any] = {key: [] for key in ("pins", "assumptions", "dependencies", "references")}
        return {"ok": None, "not_checked": ready.reason, **lists}
    check = ready.declared
    references = findings_document(ready.references.result)["findings"] if ready.references else []
    return {
        "ok": ready.ok,
        "references": references,
        **_target(check.target),
        "pins": [_pin(pin) for pin in check.pins],
        "assumptions": [_assumption(result) for result in check.assumptions],
        "dependencies": [*map(_change, check.changes), *map(_disagreement, check.disagreements)],
        "install": _install(check.install) | {"message": install_verdict(check)},
        "notes": list(check.notes),
        "unread": ready.unread,
    }


def update_document(update: Update, written: bool) -> dict[str, Any]:
    """`pins` are as they were found."""
    return {
        **_target(update.target),
        "written": written,
        "files": [rewrite.file.name for rewrite in update.rewrites],
        "pins": [_pin(pin) for pin in update.pins],
        "diff": update.diff,
    }


def _target(target: Target) -> dict[str, Any]:
    return {"from": target.old.ref, "onto": target.new.ref, "branch": target.branch}


def _pin(result: PinResult) -> dict[str, Any]:
    lines = [{"line": line.number, "found": line.found, "wanted": line.wanted} for line in result.lines]
    return {"file": result.pin.file, "ok": result.ok, "template": result.pin.line, "lines": lines}


def _assumption(result: AssumptionResult) -> dict[str, Any]:
    commit = result.broken_by
    return {
        "name": result.assumption.name,
        "status": result.status,
        "path": result.assumption.path,
        "ref": result.ref,
        "message": result.message,
        "broken_by": {"commit": commit.oid, "subject": commit.subject} if commit else None,
    }


def _change(row: UpstreamChange) -> dict[str, Any]:
    return {"name": row.name, "status": row.status, "old": row.old, "new": row.new, "extra": row.extra}


def _disagreement(row: Disagreement) -> dict[str, Any]:
    entries = []
    for entry in row.entries:
        entries.append({"file": entry.place.file, "line": entry.place.line, "role": entry.role})
    return {
        "name": row.name,
        "status": row.status,
        "old": row.old,
        "new": row.new,
        "ours": row.ours,
        "places": entries,
        "direction": row.direction,
        "acknowledged": row.acknowledged,
        "message": remark(row),
    }


def _install(install: Install) -> dict[str, Any]:
    return {
        "needs": install.needs,
        "forcing": list(map(_patch_files, install.forcing)),
        "never_installed": list(map(_patch_files, install.never_installed)),
        "removable_sources": list(map(_source, install.sources)),
    }


def _patch_files(patch: PatchFiles) -> dict[str, Any]:
    return {"id": patch.id, "paths": list(patch.paths)}


def _source(source: VcsSource) -> dict[str, Any]:
    return {"name": source.name, "file": source.place.file, "line": source.place.line}


def downstream_section(ready: Readiness | NotChecked, links: Links) -> str:
    """For the pull request's description, with its heading and no final newline."""
    if isinstance(ready, NotChecked):
        return f"## Downstream\n\nNot checked: {markdown.text(ready.reason)}"
    check = ready.declared
    items = [
        *_pin_items(check),
        *_assumption_items(check, links),
        *_reference_items(ready),
        *map(markdown.text, check.notes),
    ]
    parts = [
        "## Downstream",
        markdown.text(summary(ready)),
        markdown.bullets(items),
        *_dependency_tables(check),
        install_verdict(check),
        markdown.bullets(_install_items(check.install)),
    ]
    return "\n\n".join(filter(None, parts))


def _pin_items(check: DownstreamCheck) -> Iterator[str]:
    if check.pins:
        yield f"Pins up to date: {sum(pin.ok for pin in check.pins)} of {len(check.pins)}"
    for result in check.pins:
        for line in result.lines:
            if not line.ok:
                place, found = markdown.code(f"{result.pin.file}:{line.number}"), markdown.code(line.found)
                yield f"**Stale:** {place} has {found}, not {markdown.code(line.wanted or result.pin.line)}"


def _assumption_items(check: DownstreamCheck, links: Links) -> Iterator[str]:
    failed = [result for result in check.assumptions if result.status != "holds"]
    if check.assumptions:
        yield f"Assumptions that hold: {len(check.assumptions) - len(failed)} of {len(check.assumptions)}"
    for result in failed:
        item = f"**{result.status.title()}:** {markdown.text(f'{result.assumption.name}: {result.message}')}"
        if commit := result.broken_by:
            home = Links() if result.assumption.repo else links
            named = markdown.link(markdown.code(short(commit.oid)), home.commit(commit.oid))
            item += f", since {named} {markdown.text(commit.subject, home)}"
        yield item


def _reference_items(ready: Readiness) -> Iterator[str]:
    for finding in ready.broken_references:
        place = markdown.code(f"{finding.path}:{finding.line}")
        yield f"**Broken:** {place} {markdown.text(finding.message)}"


def _dependency_tables(check: DownstreamCheck) -> Iterator[str]:
    if conflicts := [row for row in check.disagreements if row.is_conflict]:
        yield _disagreement_table(conflicts)
    if settled := [row for row in check.disagreements if not row.is_conflict]:
        title = f"{counted(len(settled), 'requirement')} resolved or redundant"
        yield markdown.folded(title, _disagreement_table(settled))
    if check.changes:
        title = f"{counted(len(check.changes), 'change')} to upstream's requirements"
        yield markdown.folded(title, _change_table(check.changes))


def _disagreement_table(disagreements: Sequence[Disagreement]) -> str:
    rows = []
    for row in disagreements:
        texts = map(markdown.text, (row.name, with_remark(row.status, row)))
        codes = map(markdown.code, (row.ours, movement(row), places(row)))
        rows.append((*texts, *codes))
    return markdown.table(("Package", "Status", "Downstream", "Upstream", "Where"), rows)


def _change_table(changes: Sequence[UpstreamChange]) -> str:
    rows = []
    for row in changes:
        name, extra = markdown.text(row.name), markdown.text(row.extra or "")
        rows.append((name, row.status, markdown.code(movement(row)), extra))
    return markdown.table(("Package", "Status", "Requirement", "Extra"), rows)


def _install_items(install: Install) -> Iterator[str]:
    for patch in install.forcing:
        yield f"{markdown.code(patch.id)}: {markdown.text(some(patch.paths))}"
    for source in install.sources:
        place = markdown.code(f"{source.place.file}:{source.place.line}")
        yield f"The VCS source of {markdown.text(source.name or 'the fork')} at {place} can go."
