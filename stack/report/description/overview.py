"""The opening: what a reviewer who reads nothing else should know."""

from collections import Counter
from collections.abc import Iterator

from stack.bump.records.run import SourceStack
from stack.conflicts.records import COMMAND, Conflict
from stack.report.description.blocks import (
    Block,
    Bullets,
    Code,
    Inline,
    Item,
    Paragraph,
    Prose,
    Strong,
    Text,
    joined,
)
from stack.report.description.facts import Facts
from stack.report.description.proof import check_verdict, ledger_verdict, release_verdict, tests_verdict
from stack.text import counted, short

_ENDINGS = {
    "manual": "resolved by hand",
    "reused": "by an earlier resolution",
    "command": "by the resolver command",
    "likely": "as likely",
    "auto": "automatically",
    "skipped": "skipped",
    "open": "still open",
}
_KINDS = {"production": "production", "candidate": "an unpromoted candidate", "given": "named by hand"}


def opening(facts: Facts, full: bool) -> Iterator[Block]:
    run = facts.run
    base: Text = [
        Code(run.onto.ref),
        " (",
        Code(short(run.onto.commit), facts.upstream.commit(run.onto.commit)),
        ")",
    ]
    if run.stop:
        waiting = counted(sum(pick.outcome == "pending" for pick in run.picks), "pick")
        replay: Text = [Strong("Not finished."), " The replay of ", Code(run.branch), " onto ", *base]
        yield Paragraph([*replay, " is stopped at ", Code(run.stop.picks[0]), f", with {waiting} to come."])
    else:
        tip: Text = [", at ", Code(short(run.tip))] if run.tip else []
        fate = {None: "", "promoted": " It is promoted.", "rolled-back": " It was rolled back."}[run.release]
        yield Paragraph([Code(run.branch), f" is {counted(run.size, 'commit')} on ", *base, *tip, f".{fate}"])
    if run.note:
        yield Paragraph([Prose(run.note, facts.links)])
    lines: dict[str, Text] = {
        "Source": _source(facts),
        "Production": _production(facts),
        "Picks": [_picks(facts)],
        "Conflicts": [_conflicts(facts)],
        "Checks": [check_verdict(facts)],
        "Tests": [tests_verdict(facts)],
        "Accounting": [ledger_verdict(facts.ledger)],
        "Release": release_verdict(facts),
    }
    if not full:
        del lines["Conflicts"]
    yield Bullets([Item([Strong(f"{title}:"), " ", *text]) for title, text in lines.items() if text])


def _source(facts: Facts) -> list[Inline]:
    run = facts.run
    source, stack = run.source, run.source.stack
    text: list[Inline] = [Code(stack.tip.ref), " on ", Code(stack.base.ref), f" ({_KINDS[source.kind]})"]
    text += [f", with a drift of {counted(source.drift, 'upstream commit')}. "]
    others = [other for other in run.sources if other.stack.tip.commit != stack.tip.commit]
    if not others:
        return [*text, "No other stack could be replayed." if source.kind != "given" else ""]
    nearest = source.kind != "given" and all(source.drift <= other.drift for other in others)
    why = "It is the nearest stack: " if nearest else "It was chosen by hand: "
    return [*text, why, *[part for other in others for part in (", ", *_distance(other))][1:], "."]


def _distance(source: SourceStack) -> list[Inline]:
    return [Code(source.stack.tip.ref), f" has a drift of {source.drift:,}"]


def _production(facts: Facts) -> list[Inline]:
    run = facts.run
    text: list[Inline] = []
    if carried := [pick for pick in run.picks if pick.origin == "production"]:
        text += [
            *joined(Code(pick.id) for pick in carried),
            " came straight from ",
            Code(run.production.tip.ref),
            ". ",
        ]
    if facts.not_carried:
        lacking = f"has {counted(len(facts.not_carried), 'commit')} that the candidate lacks:"
        text += [Code(run.production.tip.ref), " ", Strong(lacking), " "]
        text += [
            *joined(Code(short(commit.oid)) for commit in facts.not_carried),
            ". Run ",
            Code("patchstack sync"),
            ".",
        ]
    return text


def _picks(facts: Facts) -> str:
    picks = [pick for pick in facts.run.picks if pick.origin != "repair"]
    outcomes = Counter(pick.outcome for pick in picks)
    counts = {
        "carried": sum(outcomes[outcome] for outcome in ("clean", "auto", "reused", "manual")),
        "folded": outcomes["folded"],
        "dropped": outcomes["dropped"],
        "left empty": outcomes["empty"],
        "not yet picked": outcomes["pending"] + outcomes["conflict"],
    }
    listed = ", ".join(f"{number} {what}" for what, number in counts.items() if number)
    repairs = sum(pick.origin == "repair" and not pick.part_of for pick in facts.run.picks)
    added = f" {counted(repairs, 'repair')} followed." if repairs else ""
    return f"{counted(len(picks), 'patch', 'patches')}{listed and ': '}{listed}.{added}"


def _conflicts(facts: Facts) -> str:
    run = facts.run
    conflicted = [pick for pick in run.picks if pick.conflicts]
    if not conflicted:
        return "no pick conflicted."
    # A pick counts once, under the costliest thing that happened to any of its files.
    costliest = ("open", "skipped", "manual", "reused", "command", "likely", "auto")
    endings = Counter(min(map(_ending, pick.conflicts), key=costliest.index) for pick in conflicted)
    total = sum(pick.origin != "repair" or bool(pick.conflicts) for pick in run.picks)
    files = {conflict.path for pick in conflicted for conflict in pick.conflicts}
    listed = ", ".join(f"{endings[ending]} {said}" for ending, said in _ENDINGS.items() if ending in endings)
    share = f"{len(conflicted)} of {counted(total, 'pick')}"
    return f"{share} conflicted, in {counted(len(files), 'file')}: {listed}."


def _ending(conflict: Conflict) -> str:
    if conflict.ended == "auto" and conflict.is_likely:
        return "command" if conflict.resolver == COMMAND else "likely"
    return conflict.ended
