"""What the page may ask and do. Every action goes through the code of its command."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from stack.bump.project import Project, State
from stack.bump.records.operations import standing_operations, writing
from stack.bump.release.undo import take_back_last
from stack.bump.review import review
from stack.bump.review.compare import find_decisions
from stack.bump.review.correct import correct, file_to_correct
from stack.bump.review.decision import Decision
from stack.bump.review.entries import Review
from stack.bump.status import current_ruling
from stack.bump.summary import gather
from stack.errors import BadInput, Refused
from stack.git.objects import Oid
from stack.git.refs import list_refs
from stack.languages.source import line_end
from stack.manifest.read import load_manifest
from stack.progress import silent
from stack.report.description.describe import describe
from stack.report.description.facts import facts_of
from stack.report.links import upstream_links
from stack.report.page.model import detail_document, gate_document, list_document
from stack.report.page.render import render_description
from stack.text import split_lines

_LONGEST_EDITED = 80  # lines of a function; of a longer one, the page edits those around the decision
_AROUND = 12


class Stale(Refused):
    """The page shows another candidate than there is."""


@dataclass(frozen=True)
class Action:
    action: Literal["accept", "reject", "note", "edit", "undo"]
    tip: str  # the candidate that the page shows
    ids: tuple[str, ...] = ()
    note: str = ""
    text: str = ""  # for the lines from `start` up to `end`
    start: int = 0
    end: int = 0


class Session:
    def __init__(self, project: Project) -> None:
        self._project, self._links = project, upstream_links(project.repo, project.manifest)
        self._read_at = ""
        self._own: dict[Oid, Sequence[str]] = {}  # the operations made here, and the decisions of each

    def version(self) -> str:
        """It changes with any branch, record or the manifest."""
        project = self._project
        refs = list_refs(project.repo, "refs/heads", project.ref("log"))
        return str(hash((*refs.items(), project.manifest.path.read_bytes())))

    def _read(self) -> None:
        project, version = self._project, self.version()
        if version != self._read_at:
            project.manifest, project.state = load_manifest(project.manifest.path), State()
            run = review.run_to_review(project)
            self._decisions = {decision.id: decision for decision in find_decisions(project, run).all}
            self._review, self._read_at = Review(project, run), version

    def state(self) -> dict[str, Any]:
        self._read()
        entries = self._review.entries(self._decisions.values())
        return {**list_document(self._review, entries), "version": self._read_at}

    def _decision(self, name: str) -> Decision:
        self._read()
        if name not in self._decisions:
            raise Stale("the candidate no longer has that decision", "reload the page")
        return self._decisions[name]

    def detail(self, name: str, reach: int) -> dict[str, Any]:
        decision = self._decision(name)
        return detail_document(self._review, decision, self._links, reach)

    def source(self, name: str) -> dict[str, Any]:
        decision = self._decision(name)
        file_to_correct(self._project, [decision])
        code = self._review.code(decision.path)
        span = code.span_of(decision)
        if span is None:
            raise BadInput("this decision has no lines to edit", "patchstack edit, then patchstack fixup")
        lines = code.function_around(span)
        if len(lines) > _LONGEST_EDITED:
            lines = range(max(span.start - _AROUND, 0), min(span.stop + _AROUND, len(code.lines)))
        start, end = min(lines.start, span.start), max(lines.stop, span.stop)
        text = b"".join(code.lines[start:end])
        # A text field has one kind of line end, and only text.
        if _as_saved(text.decode(errors="replace"), text) != text:
            raise BadInput("these lines mix line ends, or are not UTF-8", f"patchstack review {name} --edit")
        above = b"".join(code.lines[start : span.start]).decode().replace("\r", "")
        return {"text": text.decode(), "start": start, "end": end, "cursor": len(above)}

    def gate(self) -> dict[str, Any]:
        self._read()
        return gate_document(current_ruling(self._project, silent))

    def description(self) -> dict[str, Any]:
        self._read()
        facts = facts_of(self._project, gather(self._project, self._review.run))
        return {"html": render_description(describe(facts, full=True))}

    def act(self, asked: Action) -> dict[str, Any]:
        self._read()
        project, ids = self._project, asked.ids
        if asked.tip != self._review.run.head:
            raise Stale("the candidate has changed, so nothing was done", "reload the page")
        if asked.action == "undo":
            return {**self._undo(), "state": self.state()}
        decisions, before = [self._decision(name) for name in ids], self._last_operation()
        if not decisions:
            raise BadInput("no decision is named", "reload the page")
        if asked.action == "accept":
            review.accept(project, ids)
        elif asked.action == "reject":
            review.reject(project, ids, asked.note, silent)
        elif asked.action == "note":
            review.note_decisions(project, ids, asked.note)
        else:
            self._edit(asked, decisions)
        if (made := self._last_operation()) and made != before:
            self._own[made] = ids
        return {"state": self.state()}

    def _edit(self, asked: Action, decisions: Sequence[Decision]) -> None:
        _, decision, text = file_to_correct(self._project, decisions)
        lines = split_lines(text)
        new = _as_saved(asked.text, b"".join(lines[asked.start : asked.end]))
        if new and not new.endswith(b"\n") and asked.end < len(lines):
            new += line_end(text)
        edited = b"".join([*lines[: asked.start], new, *lines[asked.end :]])
        if edited == text:
            raise BadInput("nothing was changed", "edit the lines, or close this")
        correct(self._project, Oid(asked.tip), decision, edited, asked.note, silent)

    def _last_operation(self) -> Oid | None:
        return next(
            (record for record, made in standing_operations(self._project) if not made.incidental), None
        )

    def _undo(self) -> dict[str, Any]:
        """Never a release, or anything else that was done in a terminal."""
        with writing(self._project):
            last = self._last_operation()
            if last not in self._own:
                raise Refused(
                    "the last step was not made on this page", "to undo it all the same: patchstack undo"
                )
            undone = take_back_last(self._project)
        return {"said": f"Undid: {undone.operation.summary}", "ids": self._own.pop(last)}


def _as_saved(text: str, like: bytes) -> bytes:
    return re.sub(rb"\r\n?|\n", line_end(like), text.encode(errors="replace"))
