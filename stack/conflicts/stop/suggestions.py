"""What is offered at a stop: the likely resolution first, then guesses. Each has passed the gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from stack.checks.gate import EditGate
from stack.conflicts.clearing import WHOLE, Clearing
from stack.conflicts.context import FileContext, HunkContext, PickContext
from stack.conflicts.draft import Spot
from stack.conflicts.gate import HunkGate
from stack.conflicts.memory import Memory
from stack.conflicts.recall import recurring
from stack.conflicts.records import HunkRecord
from stack.conflicts.resolvers import python_imports
from stack.conflicts.resolvers.known import ALL, GUESSES
from stack.conflicts.stop.moved import Move, has_definition_moved
from stack.edits import Proposal, rewritten, spliced
from stack.git.objects import Commit
from stack.languages.known import read_source

_ROUNDS = 4


@dataclass(frozen=True)
class Offers:
    suggestions: Mapping[Spot, Sequence[Proposal]]  # a file without hunks has the index 0
    refused: Mapping[Spot, Sequence[tuple[Proposal, str]]]  # with the gate's objection


def suggest(
    pick: PickContext,
    memory: Memory,
    moves: Mapping[Spot, Move | None],
    earlier: Sequence[Commit],
    edit_gate: EditGate,
) -> Offers:
    """`pick` has the files as they are at the stop. `moves` has an entry for each open hunk or file."""
    clearing = Clearing(pick, edit_gate)
    gate = HunkGate(pick, edit_gate, follows_references=True)
    likely = clearing.likely({}, earlier, follows_references=True)
    refused: dict[Spot, list[tuple[Proposal, str]]] = {spot: [] for spot in moves}
    for (spot, edit), objection in clearing.held_back.items():
        refused[spot].append((edit, objection))
    offered: dict[Spot, list[Proposal]] = {}
    waiting = {}
    for spot, move in moves.items():
        offered[spot] = []
        if answer := likely.get(WHOLE) or likely.get(spot):
            offered[spot].append(answer)
        known = offered[spot] + [edit for edit, _ in refused[spot]]
        waiting[spot] = _distinct(_guesses(clearing, spot, memory, move), known)
    while any(waiting.values()):
        trial = {spot: edits.pop(0) for spot, edits in waiting.items() if edits}
        objections = _objections(gate, trial)
        for spot, edit in trial.items():
            if spot in objections:
                refused[spot].append((edit, objections[spot]))
            else:
                offered[spot].append(edit)
    return Offers(offered, refused)


def _objections(gate: HunkGate, trial: Mapping[Spot, Proposal]) -> dict[Spot, str]:
    """One suggestion for each hunk is tried at once, so that a stop costs no check for each hunk."""
    said: dict[Spot, str] = {}
    for _ in range(_ROUNDS):
        left = {spot: edit for spot, edit in trial.items() if spot not in said}
        found = gate.objections(left) if left else {}
        if not found:
            return said
        said |= found
    return dict.fromkeys(trial, "the gate could not tell which suggestion is at fault") | said


def _distinct(edits: Iterator[Proposal], known: Sequence[Proposal]) -> list[Proposal]:
    """As guesses, the edits whose result and resolver are both new."""
    seen = {(edit.resolution, edit.files) for edit in known}
    names = {edit.by for edit in known}
    found = []
    for edit in edits:
        if (edit.resolution, edit.files) not in seen and edit.by not in names:
            seen.add((edit.resolution, edit.files))
            names.add(edit.by)
            found.append(replace(edit, confidence="guess"))
    return found


def _remembered(memory: Memory, path: str, hunk: HunkRecord) -> Iterator[Proposal]:
    """Those from the same file come first."""
    for entry in sorted(memory.entries, key=lambda entry: entry.conflict.path != path):
        conflict = entry.conflict
        for _, resolution in recurring(conflict, {0: hunk}, same_scope=False):
            where = conflict.path
            symbol = next(earlier.symbol for earlier in conflict.hunks if earlier.resolution == resolution)
            if symbol:
                where += f", in {symbol}"
            yield Proposal("memory", "guess", f"how the same hunk was resolved in {where}", resolution)


def _guesses(clearing: Clearing, spot: Spot, memory: Memory, move: Move | None) -> Iterator[Proposal]:
    path, index = spot
    file = clearing.pick.files[path]
    upstream_side = b""
    if file.draft.hunks:
        hunk = file.draft.hunks[index]
        upstream_side = hunk.upstream
        yield from _remembered(memory, path, hunk)
    if move and move.ports and (ported := _ported(file, move, upstream_side)):
        yield ported
    if spot in clearing.spots:
        yield from clearing.answers(spot, (*ALL, *GUESSES))
        if imports := python_imports.resolve(HunkContext(file, index)):
            yield imports


def _ported(file: FileContext, move: Move, upstream_side: bytes) -> Proposal | None:
    pick, repo = file.pick, file.pick.repo
    text = repo.file(pick.merged_tree, move.path) or b""
    before = repo.file(repo.parent_tree(pick.change), move.path) or b""
    base, left = file.version("base"), file.version("upstream")
    home, home_before = read_source(move.path, text), read_source(move.path, before)
    if not all(has_definition_moved(base, left, home, home_before, port) for port in move.ports):
        return None
    edit = rewritten(repo, move.path, repo.entry(pick.merged_tree, move.path), spliced(text, move.ports))
    evidence = "the pick's edit, made where the code now lives"
    if move.path != file.path:
        evidence = f"edits {move.path}: {evidence}"
    return Proposal("moved", "guess", evidence, upstream_side, (edit,))
