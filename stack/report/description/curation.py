"""How the list of patches changed: drops, folds and repairs, and the stack that results."""

from collections import defaultdict

from stack.bump.records.step import Step
from stack.checks.findings import Removal
from stack.conflicts.records import COMMAND
from stack.report.description.blocks import (
    Code,
    Folded,
    Inline,
    Item,
    Prose,
    Section,
    Table,
    Text,
    bullets,
    joined,
)
from stack.report.description.decisions import gist
from stack.report.description.facts import Facts, machine, note, patch, upstream_commit
from stack.text import counted, short

_OUTCOMES = {"auto": "resolved automatically", "reused": "earlier resolution", "manual": "resolved by hand"}


def drops(facts: Facts) -> Section:
    def item(pick: Step) -> Item:
        why: list[Inline] = ["Nothing was left of it on the new base."]
        if pick.outcome == "dropped":
            why = [
                "Skipped at a conflict: " if pick.skipped else "Reason: ",
                Prose(pick.reason or "", facts.links),
            ]
        elif pick.by_hand or pick.has_guess:
            why = ["Its conflicts were resolved in a way that left nothing of it."]
        evidence = [Item(["Evidence: ", Prose(said, facts.upstream)]) for said in pick.upstream.evidence]
        earlier = [" (in an earlier replay)"] if pick in facts.run.left_out else []
        return Item(
            [*patch(facts, pick), *machine(facts, pick), *earlier], [Item(why), *evidence, *note(facts, pick)]
        )

    gone = [pick for pick in facts.run.all_picks if pick.is_gone]
    return Section("Drops", bullets(map(item, gone)))


def drops_in_brief(facts: Facts) -> Section:
    def why(pick: Step) -> Inline:
        if pick.reason or pick.note:
            return Prose(pick.reason, facts.links) if pick.reason else gist(facts, pick)
        if pick.upstream.verdict == "yes":
            return "Upstream has it."
        return (
            gist(facts, pick) if pick.by_hand or pick.has_guess else "Nothing was left of it on the new base."
        )

    # The run that dropped a pick knows how.
    told = {pick.id: pick for run in facts.sources for pick in run.picks if pick.outcome == "empty"}
    gone = (told.get(p.id, p) if p in facts.run.left_out else p for p in facts.run.all_picks if p.is_gone)
    return Section(
        "Drops", bullets(Item([Code(pick.id), *machine(facts, pick), ": ", why(pick)]) for pick in gone)
    )


def folds(facts: Facts) -> Section:
    groups: dict[str, list[Item]] = defaultdict(list)
    for pick in facts.run.all_picks:
        if pick.fold and not pick.is_gone and (pick.origin != "repair" or pick.part_of):
            part: list[Inline] = [", a part of ", Code(pick.part_of)] if pick.part_of else []
            groups[pick.fold].append(Item([*patch(facts, pick), *part], note(facts, pick)))
    return Section(
        "Folds", bullets(Item(["Into ", Code(into), ":"], items) for into, items in groups.items())
    )


def repairs(facts: Facts) -> Section:
    def item(pick: Step) -> Item:
        if pick.origin != "repair":
            return Item([*patch(facts, pick), ": edited by hand after the replay"])
        if pick.mends:
            return _mended(facts, pick)
        into: list[Inline] = [", folded into ", Code(pick.fold)] if pick.fold else []
        return Item([*patch(facts, pick), *into], note(facts, pick))

    repaired = [
        pick
        for pick in facts.run.picks
        if (pick.origin == "repair" and not pick.part_of and not (pick.mends and pick.reason)) or pick.edited
    ]
    repaired += [pick for run in facts.sources for pick in run.picks if pick.mends and not pick.reason]
    return Section("Repairs after the picks", bullets(map(item, repaired)))


def _mended(facts: Facts, pick: Step) -> Item:
    text: list[Inline] = [Code(pick.fold or pick.id), *(machine(facts, pick) or [" (machine)"]), ":"]
    if all(mend.by == COMMAND for mend in pick.mends):
        # Its edits go to the patches that own the lines, whether or not those had the error.
        symbols = joined(map(Code, dict.fromkeys(mend.symbol for mend in pick.mends)), 3)
        return Item(
            [
                *text,
                " Edited by the resolver while mending ",
                *symbols,
                ". ",
                Prose(pick.mends[0].how, facts.links),
            ]
        )
    by_way: dict[tuple[str, Removal | None], list[str]] = defaultdict(list)
    for mend in pick.mends:
        by_way[mend.how, mend.cause].append(mend.symbol)
    for (how, cause), names in by_way.items():
        blame = [" by ", *upstream_commit(facts, cause.commit, cause.subject)] if cause else []
        text += [
            " ",
            *joined(map(Code, dict.fromkeys(names)), 3),
            " was broken",
            *blame,
            ". ",
            Prose(how, facts.links),
        ]
    return Item(text)


def other_notes(facts: Facts) -> Section:
    """The notes that no other section has a place for."""
    plain = [
        pick
        for pick in facts.run.picks
        if pick.note and not pick.fold and pick.origin != "repair" and not pick.is_gone
        if all(conflict.ended == "auto" for conflict in pick.conflicts)
    ]
    return Section(
        "Notes", bullets(Item([Code(p.id), ": ", Prose(p.note or "", facts.links)]) for p in plain)
    )


def stack(facts: Facts) -> Section:
    rows: list[list[Text]] = [
        [
            [Code(short(pick.new_commit))],
            [Code(pick.id)],
            [Prose(facts.subjects[pick.new_commit], facts.links)],
            ["repair" if pick.origin == "repair" else _OUTCOMES.get(pick.outcome, pick.outcome)],
        ]
        for pick in facts.run.picks
        if pick.new_commit and pick.outcome != "folded"
    ]
    table = Table(("Commit", "Patch", "Subject", "Pick"), rows)
    so_far = " so far" if facts.run.stop else ""
    return Section("The stack", [Folded(counted(len(rows), "commit") + so_far, table)] if rows else [])
