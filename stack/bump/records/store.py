"""Runs, memory and kept work under refs/patchstack/. Writers return ref changes, for one transaction."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from stack.bump.project import Project
from stack.bump.records.privacy import keep_output, shareable, with_output
from stack.bump.records.run import Run
from stack.conflicts.memory import Memory
from stack.git.history import builds_on
from stack.git.objects import FILE, FOLDER, Entry, Oid
from stack.git.refs import RefChange, list_refs, read_ref
from stack.git.repo import Repo
from stack.git.revisions import find_commit
from stack.manifest.model import label
from stack.storage.documents import decode, is_record, write_record
from stack.text import short

_RUN_FILE = "run.json"
SEEN = "refs/patchstack-remote/"


def seen_ref(ref: str) -> str:
    """Where this clone notes what the fork has under one of its refs."""
    return SEEN + ref.removeprefix("refs/patchstack/")


def run_ref(project: Project, onto: str) -> str:
    return project.ref(f"runs/{label(onto)}")


def read_run(project: Project, record: Oid, ref: str) -> Run:
    return with_output(project.repo, _as_stored(project, record, ref))


def _as_stored(project: Project, record: Oid, ref: str) -> Run:
    remedy = f"remove it with: {project.git_command('update-ref', '-d', ref)}"
    return decode(project.repo.file(record, _RUN_FILE), Run, f"the run record {ref}", remedy, _migrate)


def _migrate(fields: dict[str, Any]) -> None:
    """An acceptance used to be stored on its pick. It stays with the very resolutions and repairs of then."""
    for pick in fields["picks"]:
        if pick.get("accepted"):
            for decided in (*pick.get("conflicts", ()), *pick.get("mends", ())):
                decided["is_accepted"] = True


def list_runs(project: Project) -> list[Run]:
    """Oldest first, and last the one that commands act on."""
    state = project.state
    if state.runs is None:
        records = list_refs(project.repo, project.ref("runs"))
        state.runs = [read_run(project, record, ref) for ref, record in records.items()]
        if len(state.runs) > 1:
            state.runs.sort(key=lambda run: _standing(project, run))
    return list(state.runs)


def versions_of_run(project: Project, onto: str) -> Iterator[Run]:
    """Newest first, each state that the record of a release has been in."""
    ref = run_ref(project, onto)
    for version in _versions(project.repo, read_ref(project.repo, ref)):
        yield _as_stored(project, version, ref)


def _versions(repo: Repo, record: Oid | None) -> Iterator[Oid]:
    while record and is_record(repo, record, _RUN_FILE):
        yield record
        record = next(iter(repo.commit(record).parents), None)


def followed_runs(project: Project, run: Run) -> Iterator[Run]:
    """Newest first: the promoted runs onto the same release, whose place this one has taken."""
    while run.follows:
        run = read_run(project, run.follows, run_ref(project, run.onto.ref))
        yield run


def run_history(project: Project) -> list[Run]:
    """`list_runs`, each after those that it follows."""
    history: list[Run] = []
    for run in list_runs(project):
        history += reversed([run, *followed_runs(project, run)])
    return history


def _standing(project: Project, run: Run) -> tuple[bool, bool, bool, int]:
    """The number comes last: each clone counts its own runs, and any candidate may be promoted."""
    base = run.onto if run.release == "promoted" else run.production.base
    return run.state == "stopped", is_live(project, run), base.ref == project.stack.base.ref, run.sequence


def is_live(project: Project, run: Run) -> bool:
    """Whether a run is unreleased, and made from a production that has at most gained commits since."""
    base = project.stack.base
    if run.release == "promoted" or run.production.base.ref != base.ref:
        return False
    tip = find_commit(project.repo, project.production_ref)
    return tip is not None and builds_on(project.repo, run.production.tip.commit, tip)


def current_run(project: Project) -> Run | None:
    """The run in progress, else the latest."""
    return next(reversed(list_runs(project)), None)


def save_run(project: Project, run: Run) -> RefChange:
    ref = run_ref(project, run.onto.ref)
    earlier = read_ref(project.repo, ref)
    return RefChange(ref, earlier, write_run(project, run, earlier))


def write_run(project: Project, run: Run, earlier: Oid | None) -> Oid:
    """The record's commit, which descends from the `earlier` one."""
    picks = run.all_picks
    holds = [earlier, run.tip, run.onto.commit, run.source.stack.tip.commit, run.production.tip.commit]
    holds += [commit for pick in picks for commit in (pick.commit, pick.new_commit)]
    holds += [run.uncommitted.taken, run.uncommitted.seen] if run.uncommitted else []
    holds += [commit for edit in run.hand_edits for commit in (edit.before, edit.after)]
    blobs = {oid for pick in picks for conflict in pick.conflicts for oid in conflict.blobs}
    entries = {f"files/{oid}": Entry(FILE, oid) for oid in blobs}
    if run.stop:
        holds += [run.stop.head, run.stop.change]
        entries["stop"] = Entry(FOLDER, run.stop.tree)
    keep_output(project.repo, run.checks)
    return write_record(project.repo, _RUN_FILE, shareable(run), holds, entries)


def fit_to_publish(project: Project, ref: str, record: Oid, published: Collection[Oid]) -> Oid:
    """The record, written again where it or an unpublished version of it holds what may not leave the clone.

    That is so of records from older releases, and of a note with a secret that was not known as one.
    """
    versions = []
    earlier = None
    for version in _versions(project.repo, record):
        if version in published:
            earlier = version
            break
        versions.append(version)
    rewritten: dict[Oid | None, Oid] = {}
    for version in reversed(versions):
        run = _as_stored(project, version, ref)
        if rewritten or shareable(run) != run:
            replaces, follows = (rewritten.get(link, link) for link in (run.replaces, run.follows))
            run = replace(run, replaces=replaces, follows=follows)
            rewritten[version] = write_run(project, run, earlier)
        earlier = rewritten.get(version, version)
    return rewritten.get(record, record)


def load_memory(project: Project) -> Memory:
    return Memory.load(project.repo, read_ref(project.repo, project.ref("memory")))


def save_memory(project: Project, memory: Memory) -> RefChange:
    ref = project.ref("memory")
    return RefChange(ref, read_ref(project.repo, ref), memory.save())


def keep(project: Project, what: str, commit: Oid) -> RefChange:
    """A ref for work that would otherwise be left without one. The tool never removes it."""
    ref = project.ref(f"kept/{label(what)}-{short(commit)}")
    return RefChange(ref, read_ref(project.repo, ref), commit)


def next_sequence(runs: Iterable[Run]) -> int:
    return max((run.sequence for run in runs), default=0) + 1
