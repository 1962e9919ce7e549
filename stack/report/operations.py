"""The log of operations, and one that was undone."""

from collections.abc import Mapping
from typing import Any

from stack.bump.project import Project
from stack.bump.records.operations import Operation
from stack.bump.release.undo import Undone
from stack.git.objects import Oid
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Line, Next, View
from stack.text import local_time, utc_time


def log_view(project: Project, log: Mapping[Oid, Operation]) -> View:
    if not log:
        yield Line("No operation has changed anything yet.")
    undone = _undone_records(log)
    hidden_refs = (project.ref("runs/"), project.ref("memory"))
    for record, operation in log.items():
        remarks = ""
        if operation.manifest:
            remarks += "  (changed the manifest)"
        if record in undone:
            remarks += "  (undone)"
        yield Line((local_time(operation.time), "dim"), "  ", (operation.summary, "bold"), (remarks, "dim"))
        yield from changes_view(change for change in operation.refs if not change.ref.startswith(hidden_refs))
        if operation.pushed:
            yield from changes_view(operation.pushed.refs, f"{operation.pushed.remote}: ")


def log_document(log: Mapping[Oid, Operation]) -> dict[str, Any]:
    undone = _undone_records(log)
    operations = [_operation(record, operation, record in undone) for record, operation in log.items()]
    return {"operations": operations}


def _operation(record: Oid, operation: Operation, is_undone: bool) -> dict[str, Any]:
    return {
        "id": record,
        "summary": operation.summary,
        "date": utc_time(operation.time),
        "refs": changes_document(operation.refs),
        "pushed": changes_document(operation.pushed.refs if operation.pushed else ()),
        "manifest": operation.manifest is not None,
        "undone": is_undone,
    }


def _undone_records(log: Mapping[Oid, Operation]) -> set[Oid]:
    undone: set[Oid] = set()
    for operation in log.values():
        undone.update(operation.undoes)
    return undone


def undone_view(undone: Undone) -> View:
    yield Line("Undid: ", (undone.operation.summary, "bold"))
    yield from changes_view(undone.refs)
    yield Next("patchstack status")


def undone_document(undone: Undone) -> dict[str, Any]:
    return {"undone": undone.operation.summary, "refs": changes_document(undone.refs)}
