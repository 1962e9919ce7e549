"""How the list of patches changed: drops, folds and repairs, and the stack that results."""

from collections import defaultdict

from stack.bump.records.step import Step
from stack.report.description.blocks import (
    Code,
    Diff,
    Folded,
    Inline,
    Item,
    Prose,
    Section,
    Table,
    Text,
    bullets,
    joined,
    within_words,
)
from stack.report.description.facts import Facts, machine, note, patch
from stack.text import counted, short

_WORDS_FOR_DROPS = 90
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
    # The run that dropped a pick knows how.
    told = {pick.id: pick for run in facts.sources for pick in run.picks if pick.outcome == "empty"}
    by_reason: dict[tuple[str, tuple[Inline, ...]], list[Inline]] = {}
    for pick in facts.run.all_picks:
        if pick.is_gone and pick.origin != "repair":
            pick = told.get(pick.id, pick) if pick in facts.run.left_out else pick
            plain = (
                "Upstream has it."
                if pick.upstream.verdict == "yes"
                else "Nothing was left of it on the new base."
            )
            by_reason.setdefault((pick.reason or pick.note or plain, tuple(machine(facts, pick))), []).append(
                Code(pick.id)
            )
    items = [
        Item([*joined(ids, 30), *mark, ": ", Prose(why, facts.links)])
        for (why, mark), ids in by_reason.items()
    ]
    return Section("Drops", within_words(items, _WORDS_FOR_DROPS))


def folds(facts: Facts) -> Section:
    groups: dict[str, list[Item]] = defaultdict(list)
    for pick in facts.run.all_picks:
        if pick.fold and not pick.is_gone and (pick.origin != "repair" or pick.part_of):
            part: list[Inline] = [", a part of ", Code(pick.part_of)] if pick.part_of else []
            groups[pick.fold].append(Item([*patch(facts, pick), *part], note(facts, pick)))
    return Section(
        "Folds", bullets(Item(["Into ", Code(into), ":"], items) for into, items in groups.items())
    )


def changed_patches(facts: Facts) -> Section:
    return Section("Changed patches", [Folded(name, Diff(text)) for name, text in facts.interdiffs().items()])


def stack(facts: Facts) -> Section:
    rows: list[list[Text]] = [
        [
            [Code(short(pick.new_commit))],
            [Code(pick.id)],
            [Prose(facts.subject_of(pick.new_commit), facts.links)],
            ["repair" if pick.origin == "repair" else _OUTCOMES.get(pick.outcome, pick.outcome)],
        ]
        for pick in facts.run.picks
        if pick.new_commit and pick.outcome != "folded"
    ]
    table = Table(("Commit", "Patch", "Subject", "Pick"), rows)
    so_far = " so far" if facts.run.stop else ""
    return Section("The stack", [Folded(counted(len(rows), "commit") + so_far, table)] if rows else [])
