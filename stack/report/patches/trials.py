"""How each patch set fared in `patches test`."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stack.bump.setup.patch_sets import Fit, SetTrial, TagTrial
from stack.manifest.model import label
from stack.report.screen import Columns, Line, Next, Part, Style, View
from stack.text import counted

_WORDS: dict[Fit, tuple[str, Style]] = {
    "applies": ("applies", "good"),
    "replays": ("replays", "warn"),
    "upstream": ("already upstream", "name"),
    "conflicts": ("conflicts", "bad"),
}


def failing_sets(trials: Sequence[SetTrial]) -> list[SetTrial]:
    return [trial for trial in trials if trial.failures or trial.is_untested]


def trials_view(trials: Sequence[SetTrial], here: Path) -> View:
    """Folders are shown relative to `here`."""
    if failing := failing_sets(trials):
        yield Line((f"Not shown to apply on the tags claimed: {counted(len(failing), 'patch set')}", "bad"))
    else:
        yield Line(("Every patch set applies on the tags that it claims", "good"))
    for trial in trials:
        yield from _set_view(trial, here)
    yield from _next_step_view(trials, here)


def _set_view(trial: SetTrial, here: Path) -> View:
    entry = trial.entry
    what = os.path.relpath(entry.folder, here) if entry.folder else f"no patches: {entry.none}"
    yield Line()
    yield Line((entry.versions, "bold"), f"  {what}")
    if trial.is_untested:
        yield Line("  ", ("not tested", "bad"), ": the repository has no tag for these versions")
    elif trial.tags and not trial.base:
        yield Line('  It applies whole on no tag, so no replay is tried; "base" can name its commit.')
    width = max((len(tag.tag) for tag in trial.tags), default=0)
    for tag in trial.tags:
        kind = "claimed" if tag.claimed else "next"
        yield Line(f"  {tag.tag:{width}}  {kind:7}  ", *_summary(tag))
        rows: list[list[Part]] = []
        for patch in tag.patches:
            if patch.result != "applies":
                rows.append([_WORDS[patch.result], patch.name, (patch.detail, "dim")])
        yield Columns(rows, indent="    ", cut_last=False)


def _summary(tag: TagTrial) -> list[Part]:
    counts = Counter(patch.result for patch in tag.patches)
    parts: list[Part] = []
    for result, (word, style) in _WORDS.items():
        if counts[result]:
            parts += [", ", (f"{word}: {counts[result]}", style)]
    return parts[1:]


def _next_step_view(trials: Sequence[SetTrial], here: Path) -> View:
    if any(trial.is_untested for trial in trials):
        yield Next(("git fetch --tags", 'or set patch_sets\' "tags" if releases are named otherwise'))
        return
    due = _tag_to_work_on(trials)
    if due is None:
        return
    trial, tag = due
    if tag.result == "applies":
        yield Line()
        yield Line(f'No entry covers {tag.tag}. The set for "{trial.entry.versions}" applies there.')
    elif trial.base and trial.entry.folder:
        folder = os.path.relpath(trial.entry.folder, here)
        words = [folder, "--base", trial.base.ref, "--branch", f"patches-{label(trial.base.ref)}"]
        yield Next((f"patchstack patches import {shlex.join(words)}", f"to carry it to {tag.tag}"))


def _tag_to_work_on(trials: Sequence[SetTrial]) -> tuple[SetTrial, TagTrial] | None:
    """The first tag that fails, or else the last one that no set covers."""
    for trial in trials:
        if trial.failures:
            return trial, trial.failures[0]
    for trial in reversed(trials):
        for tag in reversed(trial.tags):
            if not tag.covered:
                return trial, tag
    return None


def trials_document(package: str, trials: Sequence[SetTrial]) -> dict[str, Any]:
    return {"package": package, "ok": not failing_sets(trials), "sets": list(map(_set_document, trials))}


def _set_document(trial: SetTrial) -> dict[str, Any]:
    entry = trial.entry
    return {
        "versions": entry.versions,
        "dir": os.path.normpath(entry.folder) if entry.folder else None,
        "none": entry.none,
        "base": trial.base.ref if trial.base else None,
        "tags": [_tag_document(tag) for tag in trial.tags],
    }


def _tag_document(tag: TagTrial) -> dict[str, Any]:
    patches = [{"name": patch.name, "result": patch.result, "detail": patch.detail} for patch in tag.patches]
    return {"tag": tag.tag, "claimed": tag.claimed, "result": tag.result, "patches": patches}
