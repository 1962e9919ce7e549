"""`patches test`: every patch set against the releases that it claims, and the next."""

import os
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import Any

import click

from stack.bump.setup.patch_sets import Result, SetTrial, TagTrial, try_patch_sets
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.manifest.model import label
from stack.report.screen import Columns, Next, Part, Style
from stack.text import counted

_WORDS: dict[Result, tuple[str, Style]] = {
    "applies": ("applies", "good"),
    "replays": ("replays", "warn"),
    "upstream": ("already upstream", "name"),
    "conflicts": ("conflicts", "bad"),
}


@click.command("test")
@json_option
@pass_app
def test_command(app: App, as_json: bool) -> int:
    """Try each of the manifest's patch sets on every tag that it claims, and on the next one.

    A patch applies as it is, replays with a three-way merge, conflicts, or is already upstream. It exits 1 if
    a set does not simply apply on a tag that it claims, or if the repository has no such tag.
    """
    sets = app.manifest.patch_sets
    if sets is None:
        raise BadInput(
            f"{app.manifest.path.name} has no patch_sets",
            'add them: patch_sets: {package: NAME, sets: [{versions: "==1.0", dir: patches/v1.0}]}',
        )
    with output.progress() as progress:
        trials = try_patch_sets(app.repo, sets, output.notice, progress)
    failing = [trial for trial in trials if trial.failures or trial.is_untested]
    if as_json:
        output.emit({"package": sets.package, "ok": not failing, "sets": list(map(_set_document, trials))})
    else:
        if failing:
            say((f"Not shown to apply on the tags claimed: {counted(len(failing), 'patch set')}", "bad"))
        else:
            say(("Every patch set applies on the tags that it claims", "good"))
        for trial in trials:
            _show_set(app, trial)
        _show_next_step(app, trials)
    return 1 if failing else 0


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


def _show_set(app: App, trial: SetTrial) -> None:
    entry = trial.entry
    say()
    what = os.path.relpath(entry.folder, app.folder) if entry.folder else f"no patches: {entry.none}"
    say((entry.versions, "bold"), f"  {what}")
    if trial.is_untested:
        say("  ", ("not tested", "bad"), ": the repository has no tag for these versions")
    elif trial.tags and not trial.base:
        say('  It applies whole on no tag, so no replay is tried; "base" can name its commit.')
    width = max((len(tag.tag) for tag in trial.tags), default=0)
    for tag in trial.tags:
        kind = "claimed" if tag.claimed else "next"
        say(f"  {tag.tag:{width}}  {kind:7}  ", *_summary(tag))
        rows: list[list[Part]] = []
        for patch in tag.patches:
            if patch.result != "applies":
                rows.append([_WORDS[patch.result], patch.name, (patch.detail, "dim")])
        show(Columns(rows, indent="    ", cut_last=False))


def _summary(tag: TagTrial) -> list[Part]:
    counts = Counter(patch.result for patch in tag.patches)
    parts: list[Part] = []
    for result, (word, style) in _WORDS.items():
        if counts[result]:
            parts += [", ", (f"{word}: {counts[result]}", style)]
    return parts[1:]


def _show_next_step(app: App, trials: Sequence[SetTrial]) -> None:
    if any(trial.is_untested for trial in trials):
        show(Next(("git fetch --tags", 'or set patch_sets\' "tags" if releases are named otherwise')))
        return
    due = _tag_to_work_on(trials)
    if due is None:
        return
    trial, tag = due
    if tag.result == "applies":
        say()
        say(f'No entry covers {tag.tag}. The set for "{trial.entry.versions}" applies there.')
    elif trial.base and trial.entry.folder:
        folder = os.path.relpath(trial.entry.folder, app.folder)
        words = [folder, "--base", trial.base.ref, "--branch", f"patches-{label(trial.base.ref)}"]
        show(Next((f"patchstack patches import {shlex.join(words)}", f"to carry it to {tag.tag}")))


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
