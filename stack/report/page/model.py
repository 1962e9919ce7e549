"""What the page shows, as JSON."""

from collections.abc import Sequence
from typing import Any

from stack.bump.release.ruling import Ruling
from stack.bump.review.decision import Decision
from stack.bump.review.entries import Entry, Review
from stack.report.links import Links
from stack.report.page.panes import pane_rows
from stack.report.review import causes_of, reasons, tests_said
from stack.report.standing import verdict_of
from stack.report.tests import tests_sentences
from stack.text import decode, printable, short

REACH = 24  # lines around a decision that come with it
_CAUSES = 4


def list_document(review: Review, entries: Sequence[Entry]) -> dict[str, Any]:
    run = review.run
    return {
        "branch": run.branch,
        "tip": run.head,
        "production": f"{run.production.tip.ref} on {run.production.base.ref}",
        "release": run.onto.ref,
        "isStopped": run.stop is not None,
        "entries": [_listed(entry) for entry in entries],
    }


def _listed(entry: Entry) -> dict[str, Any]:
    lead = entry.lead
    places = [
        {"id": decision.id, "path": printable(decision.path), "line": decision.line}
        for decision in entry.decisions
    ]
    return {
        "id": lead.id,
        "places": places,
        "symbol": printable((lead.difference and lead.difference.symbol) or ""),
        "pick": lead.pick or "",
        "kind": lead.kind,
        "by": lead.by,
        "state": lead.state,
        "risks": entry.risks,
        "note": lead.note,
    }


def detail_document(review: Review, decision: Decision, links: Links, reach: int = REACH) -> dict[str, Any]:
    repo, (entry,) = review.repo, review.entries([decision])
    causes = []
    for oid in causes_of(decision)[:_CAUSES]:
        subject = repo.commit(oid).subject
        causes.append(
            {"commit": short(oid), "subject": printable(subject), "url": links.change(oid, subject)}
        )
    subjects = {pick.id: pick.subject for pick in review.run.all_picks}
    failures = [{"id": test.failure.id, "message": test.failure.message} for test in entry.failures]
    document = {
        "subject": printable(subjects.get(decision.pick or "", "")),
        "reasons": [(who, printable(why)) for who, why in reasons(decision)],
        "causes": causes,
        "tests": "" if failures else tests_said(entry),
        "failures": failures,
        "lost": [printable(decode(line)) for line in decision.lost],
        "diff": decision.difference.diff if decision.difference else "",
    }
    code = review.code(decision.path) if decision.path else None
    span = code.span_of(decision) if code else None
    if code and span is not None:
        document |= {"diff": "", **pane_rows(code, span, reach)}
    return document


def gate_document(ruling: Ruling) -> dict[str, Any]:
    assert ruling.run
    verdict, style = verdict_of(ruling.run, ruling)
    return {
        "verdict": f"{ruling.run.branch} {verdict}",
        "style": style,
        "objections": [objection.message for objection in ruling.objections],
        "tests": " ".join(tests_sentences(ruling.checks)) if ruling.checks else "",
        "steps": ruling.steps,
    }
