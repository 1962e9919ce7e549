"""What was decided, net of all the candidates on the way: one bullet for each thing that there is to say."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence

from stack.bump.review.decision import CHECK, PERSON, REPAIR, UNKNOWN, Decision
from stack.conflicts.records import COMMAND, RULE
from stack.report.description.blocks import (
    Block,
    Code,
    Inline,
    Item,
    Paragraph,
    Prose,
    Section,
    Strong,
    bullets,
    within_words,
)
from stack.report.description.facts import Facts, upstream_commit
from stack.report.review import causes_of, reasons
from stack.text import counted

_WORDS = 260  # that stand unfolded in the short description
_WORDS_OF_A_NOTE = 32


def decisions(facts: Facts, full: bool) -> Section:
    found = [decision for decision in facts.ruling.decisions.all if decision.kind not in ("drop", "fold")]
    gone = {pick.id for pick in facts.run.all_picks if pick.is_gone}
    said: dict[tuple[str, bool, str], list[Decision]] = {}
    for decision in found:
        for is_machines, text in _to_say(decision):
            if decision.pick not in gone:
                said.setdefault((decision.pick or decision.path, is_machines, text), []).append(decision)
    texts = {text for _, _, text in said}
    for pick in facts.run.picks:
        if pick.persons_note and pick.persons_note not in texts and not pick.is_gone:
            said[pick.fold or pick.id, False, pick.persons_note] = []
    order = {pick.id: number for number, pick in enumerate(facts.run.picks)}
    items = []
    for (name, is_machines, text), own in sorted(said.items(), key=lambda item: order.get(item[0][0], 0)):
        mark = _mark(own) if is_machines else []
        items.append(Item([Code(name), *mark, ": ", Prose(text if full else _cut(text), facts.links)]))
    blocks = bullets(items) if full else within_words(items, _WORDS)
    return Section("Decisions", [*blocks, *_all_of_them(facts, found)])


def _to_say(decision: Decision) -> Iterator[tuple[bool, str]]:
    """Each with whether a machine says it. A mechanical edit that loses nothing has nothing to say."""
    name = posixpath.basename(decision.path)
    if decision.note:
        yield False, decision.note
    for leaf in decision.leaves:
        if leaf.by == PERSON and leaf.evidence:
            yield False, leaf.evidence
        elif leaf.by == PERSON and decision.lost and not decision.note:
            yield False, f"Lines were left out of {name}, with no note."
        elif leaf.by == COMMAND:
            test = " It changes a test." if decision.changes_a_test else ""
            yield True, (leaf.evidence or "The resolver gave no reason.") + test
        elif leaf.by == CHECK:
            yield False, leaf.evidence
        elif leaf.by == UNKNOWN:
            yield False, f"No record explains a change in {name}."
        elif leaf.is_guess and decision.lost and leaf.lost and leaf.by != REPAIR:
            yield True, f"Upstream's version of {name} replaces lines of the patch."


def _cut(text: str) -> str:
    words = text.split()
    return " ".join(words[:_WORDS_OF_A_NOTE]) + " ..." if len(words) > _WORDS_OF_A_NOTE else text


def _mark(own: Sequence[Decision]) -> list[Inline]:
    return [
        " ",
        Strong("(machine, to review)") if any(decision.waits for decision in own) else "(machine, accepted)",
    ]


def _all_of_them(facts: Facts, found: Sequence[Decision]) -> list[Block]:
    if not found:
        return []
    counts = Counter(map(_maker, found))
    tally = ", ".join(f"{number} {maker}" for maker, number in counts.most_common())
    waiting = sum(decision.waits for decision in found)
    text: list[Inline] = [f"{counted(len(found), 'difference')} from git's own merge: {tally}."]
    if waiting:
        text += [" ", Strong(f"{waiting} to review.")]
    by_patch: dict[str, list[Item]] = {}
    for decision in found:
        by_patch.setdefault(decision.pick or "", []).append(_item(facts, decision))
    items = [Item([Code(name or "no patch")], own) for name, own in by_patch.items()]
    return [Paragraph(text), *bullets(items, "Each of them", long=0)]


def _maker(decision: Decision) -> str:
    if decision.state == "sure":
        return "sure"
    if decision.by != PERSON and decision.leaves[-1].by == PERSON:
        return "corrected by hand"
    makers = {
        PERSON: "by hand",
        COMMAND: "by the resolver",
        RULE: "by a rule",
        CHECK: "in doubt",
        UNKNOWN: "unexplained",
    }
    return makers.get(decision.by, "likely")


def _item(facts: Facts, decision: Decision) -> Item:
    why = "; ".join(f"{who}: {text}" for who, text in reasons(decision))
    text: list[Inline] = [
        Code(f"{decision.path}:{decision.line}"),
        f" ({decision.state}) ",
        Prose(why, facts.links),
    ]
    for oid in causes_of(decision)[:1]:
        text += [". Caused by ", *upstream_commit(facts, oid)]
    return Item(text)
