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
    clearing, gate = Clearing(pick, edit_gate), HunkGate(pick, edit_gate, follows_references=True)
    likely = clearing.likely({}, earlier, follows_references=True)
    refused: dict[Spot, list[tuple[Proposal, str]]] = {spot: [] for spot in moves}
    for (spot, edit), objection in clearing.held_back.items():
        refused[spot].append((edit, objection))
    offered = {spot: [first] if (first := likely.get(WHOLE) or likely.get(spot)) else [] for spot in moves}
    waiting = {
        spot: _distinct(
            _candidates(clearing, spot, memory, move), [*offered[spot], *(e for e, _ in refused[spot])]
        )
        for spot, move in moves.items()
    }
    while trial := {spot: edits.pop(0) for spot, edits in waiting.items() if edits}:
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
    seen, names = {(edit.resolution, edit.files) for edit in known}, {edit.by for edit in known}
    found = []
    for edit in edits:
        if (edit.resolution, edit.files) not in seen and edit.by not in names:
            seen.add((edit.resolution, edit.files))
            names.add(edit.by)
            found.append(replace(edit, confidence="guess"))
    return found


def _remembered(memory: Memory, path: str, hunk: HunkRecord) -> Iterator[Proposal]:
    for conflict in sorted((each.conflict for each in memory.entries), key=lambda c: c.path != path):
        for _, resolution in recurring(conflict, {0: hunk}, same_scope=False):
            place = next(each.symbol for each in conflict.hunks if each.resolution == resolution)
            where = f"{conflict.path}{f', in {place}' if place else ''}"
            yield Proposal("memory", "guess", f"how the same hunk was resolved in {where}", resolution)


def _candidates(clearing: Clearing, spot: Spot, memory: Memory, move: Move | None) -> Iterator[Proposal]:
    file = clearing.pick.files[spot[0]]
    hunk = file.draft.hunks[spot[1]] if file.draft.hunks else None
    if hunk:
        yield from _remembered(memory, file.path, hunk)
    if move and move.ports and (ported := _ported(file, move, hunk.upstream if hunk else b"")):
        yield ported
    if spot in clearing.spots:
        yield from clearing.answers(spot, (*ALL, *GUESSES))
        yield from filter(None, [python_imports.resolve(HunkContext(file, spot[1]))])


def _ported(file: FileContext, move: Move, left_behind: bytes) -> Proposal | None:
    pick, repo = file.pick, file.pick.repo
    text = repo.file(pick.merged_tree, move.path) or b""
    before = repo.file(repo.parent_tree(pick.change), move.path) or b""
    base, left = file.version("base"), file.version("upstream")
    home, home_before = read_source(move.path, text), read_source(move.path, before)
    if not all(has_definition_moved(base, left, home, home_before, port) for port in move.ports):
        return None
    edit = rewritten(repo, move.path, repo.entry(pick.merged_tree, move.path), spliced(text, move.ports))
    there = "" if move.path == file.path else f"edits {move.path}: "
    return Proposal(
        "moved", "guess", f"{there}the pick's edit, made where the code now lives", left_behind, (edit,)
    )
