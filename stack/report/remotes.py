"""What was fetched, and what was published."""

from pathlib import Path
from typing import Any

from stack.bump.records.journal import Push
from stack.bump.release.fetching import Fetched
from stack.report.refs import changes_document, changes_view
from stack.report.screen import Line, Next, View, Wrapped
from stack.text import counted

_TAGS_SHOWN = 8


def fetched_view(fetched: Fetched, clone: Path, cloned: bool) -> View:
    if cloned:
        yield Line(f"Cloned into {clone}.")
    if fetched.tags:
        names = ", ".join(fetched.tags[:_TAGS_SHOWN])
        if len(fetched.tags) > _TAGS_SHOWN:
            names += ", ..."
        yield Wrapped(f"{counted(len(fetched.tags), 'new tag')}: {names}")
    elif not cloned:
        yield Line("No new tags.")
    yield from changes_view(fetched.refs)
    yield Next("patchstack status")


def fetched_document(fetched: Fetched, cloned: bool) -> dict[str, Any]:
    return {"cloned": cloned, "tags": fetched.tags, "refs": changes_document(fetched.refs)}


def published_view(remote: str, push: Push | None) -> View:
    if push is None:
        yield Line(f"{remote} has it all already.")
        return
    yield Line(f"Pushed to {remote}:")
    yield from changes_view(push.refs)
    yield Next(("patchstack fetch", "in another clone, to take over"))


def published_document(remote: str, push: Push | None) -> dict[str, Any]:
    return {"remote": remote, "pushed": changes_document(push.refs if push else ())}
