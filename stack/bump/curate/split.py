"""Giving each part of an edit to its patch, as repairs that are folded in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import edit_as_repair
from stack.bump.curate.owners import Owners, Part, with_parts
from stack.bump.ids import fresh_id
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair, Step
from stack.bump.replay.new_files import refers_to
from stack.errors import Refused
from stack.git.diffs import changes
from stack.git.history import first_parent_commits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import some

_HINT = "give no id, so that each hunk goes to its own patch; or commit the edit as a patch of its own"


@dataclass(frozen=True)
class Share:
    """What becomes of one part."""

    part: Part
    owners: tuple[str, ...]  # in the order of the stack
    into: str | None
    reason: str | None = None  # why it stays where it is
    note: str | None = None
    mends: tuple[MadeRepair, ...] = ()


@dataclass(frozen=True)
class Absorbed:
    shares: tuple[Share, ...]
    run: Run | None  # None where nothing was changed


def shares_of(project: Project, run: Run, top: Oid, edited: Oid) -> list[Share]:
    """The edit from `top`, a commit of the run, to the tree `edited`."""
    repo = project.repo
    stack = first_parent_commits(repo, run.onto.commit, top)
    parts = Owners(repo, stack).parts(repo.commit(top).tree, edited)
    return with_new_files_placed(project, [share_of(project, run, part) for part in parts])


def with_new_files_placed(project: Project, shares: Sequence[Share]) -> list[Share]:
    """A new file goes into the earliest patch that gets a hunk which refers to it."""
    placed = list(shares)

    def needs(user: Share, path: str) -> bool:
        part = user.part
        text = part.splice.new if part.splice else project.repo.content(part.change.new)
        return user.into is not None and refers_to(text, part.change.path, path)

    # One new file may need another, so this goes round until none moves.
    is_settled = False
    while not is_settled:
        is_settled = True
        for number, share in enumerate(placed):
            if share.into or share.owners or share.part.change.old:
                continue
            if users := [user for user in placed if needs(user, share.part.change.path)]:
                first = max(users, key=lambda user: len(user.part.places))
                placed[number] = replace(
                    share, part=share.part.down_to(first.part.lowest), into=first.into, reason=None
                )
                is_settled = False
    return placed


def share_of(project: Project, run: Run, part: Part) -> Share:
    ids = run.ids_by_commit
    # The only commit that is not the run's is the merge at a stop.
    stopped = run.stop.picks[0] if run.stop else ""
    owners = tuple(ids.get(commit, stopped) for commit in reversed(part.owners))
    if reason := _why_unplaced(project, run, part, owners, stopped):
        return Share(part, owners, None, reason)
    return Share(part, owners, owners[0])


def _why_unplaced(project: Project, run: Run, part: Part, owners: Sequence[str], stopped: str) -> str | None:
    if not owners and part.change.old is None:
        return "it is a new file"
    if not owners:
        return "no patch has changed these lines"
    if len(owners) > 1:
        return f"its lines belong to {' and '.join(owners)}"
    if part.is_upstreams:
        return "the file is upstream's"
    owner = owners[0]
    if owner == stopped:
        return f"it is part of the stopped pick, {stopped}"
    dropped = {patch.id for patch in project.stack.patches if patch.drop}
    dropped |= {pick.id for pick in run.picks if pick.reason}
    if owner in dropped:
        return f"{owner} is to be dropped"
    return None


def new_repair(project: Project, run: Run, top: Oid, tree: Oid, into: str | None, note: str | None) -> Run:
    """The run with a repair that takes `top` to `tree`."""
    subject = f"Repair {into}" if into else "Repair what no patch owns"
    commit = project.repo.write_commit(tree, [top], f"{subject}\n".encode(), project.repo.identity)
    name = _fresh_id(project, run, subject)
    repair = Step(name, commit, subject, "repair", fold=into, outcome="clean", new_commit=commit, note=note)
    return replace(run, picks=(*run.picks, repair))


def _fresh_id(project: Project, run: Run, subject: str) -> str:
    taken = {pick.id for pick in run.all_picks} | {patch.id for patch in project.stack.patches}
    return fresh_id(subject, taken)


def absorb(
    project: Project, run: Run, top: Oid, shares: Sequence[Share], patch: Step | None, note: str | None
) -> tuple[Run, Oid]:
    """The run with the shares in their patches, and what has become of `top`.

    `patch` is what the edit was, if it was a commit. The lines are known in every commit above their owner,
    so those are written outright: git would stop wherever a later patch changes the line next to one.
    """
    repo, head = project.repo, run.onto.commit
    parts = [share.part for share in shares if share.into]
    paths = _spliced_paths(parts)
    with Merger(repo) as merger:
        for commit in first_parent_commits(repo, head, top):
            tree, below = with_parts(repo, commit, parts), repo.commit(head)
            if tree == commit.tree and commit.parents[0] == head:
                head = commit.oid
                continue
            head = repo.write_commit(tree, [head], commit.message, commit.author, commit.encoding)
            refitted = _would_conflict(merger, commit, below.tree, paths)
            group = [pick for pick in run.picks if pick.new_commit == commit.oid]
            run = run.with_picks(pick.committed_as(head, refitted) for pick in group)
            if own := [share for share in shares if share.into and share.part.lowest == commit.oid]:
                without = with_parts(repo, commit, (part for part in parts if part.lowest != commit.oid))
                parent = repo.write_internal_commit(without, [below.oid])
                run = _with_repair(project, run, parent, repo.commit(head), patch, joined_notes(own) or note)
                made = patch.mends if patch else made_repairs(own)
                run = run.with_picks([run.picks[-1].with_repairs(made)])
    return run, head


def _spliced_paths(parts: Sequence[Part]) -> set[str]:
    """The paths of the hunks, under every name that their files have on the way down the stack."""
    paths: set[str] = set()
    for part in parts:
        paths.update(splice.path for splice in part.places.values() if splice)
    return paths


def _would_conflict(merger: Merger, commit: Commit, onto: Oid, paths: set[str]) -> bool:
    """Whether picking the commit would stop. It is tried only if it changes one of `paths`."""
    changed = changes(merger.repo, merger.repo.parent_tree(commit), commit.tree)
    if not any(change.path in paths for change in changed):
        return False
    return bool(merger.pick(commit, onto).unmerged)


def made_repairs(shares: Sequence[Share]) -> tuple[MadeRepair, ...]:
    made: list[MadeRepair] = []
    for share in shares:
        made += share.mends
    return tuple(dict.fromkeys(made))


def joined_notes(shares: Sequence[Share]) -> str | None:
    notes = dict.fromkeys(share.note for share in shares if share.note)
    return "; ".join(notes) or None


def _with_repair(
    project: Project, run: Run, parent: Oid, owner: Commit, patch: Step | None, note: str | None
) -> Run:
    """The owner's share also gets a commit of its own, for whenever the owner is picked afresh."""
    repo, into = project.repo, run.ids_by_commit[owner.oid]
    if patch:
        model = repo.commit(patch.commit)
        commit = repo.write_commit(owner.tree, [parent], model.message, model.author, model.encoding)
    else:
        commit = repo.write_commit(owner.tree, [parent], f"Repair {into}\n".encode(), repo.identity)
    subject = repo.commit(commit).subject
    name = _fresh_id(project, run, patch.id if patch else subject)
    part_of = patch.id if patch and not _is_lone_repair(run, patch) else None
    is_carried = patch is not None and patch.is_carried
    repair = Step(
        name, commit, subject, "repair", fold=into, part_of=part_of, is_carried=is_carried, note=note
    )
    return replace(run, picks=(*run.picks, repair.placed_as(owner.oid)))


def _is_lone_repair(run: Run, patch: Step) -> bool:
    """A repair that nothing refers to. The manifest does not list it, so its parts can take its place."""
    if patch.origin != "repair" or patch.split_into:
        return False
    return all(pick.fold != patch.id for pick in run.picks)


def split_patch(project: Project, run: Run, patch: Step, shares: Sequence[Share], note: str | None) -> Run:
    """What no patch below owns stays in the patch's own commit."""
    repo = project.repo
    whole = repo.commit(patch.new_commit or patch.commit)
    if not _is_lone_repair(run, patch):
        # Should the split be taken back, the patch is picked afresh, and must not lose what was amended.
        amended = edit_as_repair(project, patch, {pick.id for pick in run.all_picks}, tell=False)
        folded = (pick.placed_as(whole.oid) for pick in amended)
        run = replace(run, picks=(*run.picks, *folded))
    run, head = absorb(project, run, whole.parents[0], shares, patch, note or patch.note)
    rest = None
    if whole.tree != repo.commit(head).tree:
        rest = repo.write_commit(whole.tree, [head], whole.message, whole.author, whole.encoding)
    if _is_lone_repair(run, patch):
        if rest:
            return run.with_picks([patch.reduced_to(rest)])
        return replace(run, picks=tuple(pick for pick in run.picks if pick.id != patch.id))
    owners = [share.into for share in shares if share.into]
    into = tuple(dict.fromkeys([*patch.split_into, *owners]))
    group = (pick for pick in run.picks if pick.new_commit == whole.oid)
    return run.with_picks(pick.split(patch.id, into, rest) for pick in group)


def require_effect(repo: Repo, run: Run, top: Oid, shares: Sequence[Share]) -> None:
    """A hunk that takes back a later patch's change does nothing below it, and that patch then redoes it."""
    edited = repo.commit(top)
    with Merger(repo) as merger:
        for share in shares:
            target = share.into and run.pick(share.into).new_commit
            if target and target not in share.part.places:
                below = repo.commit(target).tree
                merge = merger.merge(edited.tree, below, with_parts(repo, edited, [share.part]))
                if merge.tree == below and not merge.unmerged:
                    raise Refused(
                        f"the edit to {share.part.where} takes back a change of {share.owners[-1]}, "
                        f"which comes after {share.into} and would make it again",
                        _HINT,
                    )


def require_tree(repo: Repo, made: Oid, edited: Oid) -> None:
    if paths := [change.path for change in changes(repo, edited, made)]:
        raise Refused(f"with the later patches on top, {some(paths)} would not be as you edited it", _HINT)
