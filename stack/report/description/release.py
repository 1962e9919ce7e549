"""What the bump means outside the fork: the downstream, and the ways back."""

from collections.abc import Iterator

from stack.bump.downstream import NotChecked, Readiness
from stack.bump.release.points import Point
from stack.report import downstream as wording
from stack.report.description.blocks import Code, Item, Paragraph, Section, Text, bullets, within_words
from stack.report.description.facts import Facts
from stack.text import counted, short

_WORDS_FOR_POINTS = 70


def downstream(facts: Facts) -> Section:
    check = facts.downstream
    if check is None:
        return Section("Downstream", [])
    in_full = wording.downstream_section(check, facts.upstream)
    if isinstance(check, NotChecked):
        return Section("Downstream", [Paragraph([f"Not checked: {check.reason}"])], in_full)
    verdicts = f"{wording.summary(check)} {wording.install_verdict(check.declared).replace('`', '')}"
    return Section(
        "Downstream",
        [
            Paragraph([verdicts]),
            *bullets([*_downstream_items(check), *(Item([note]) for note in check.declared.notes)]),
        ],
        in_full,
    )


def downstream_in_brief(facts: Facts) -> Section:
    check = facts.downstream
    if check is None or isinstance(check, NotChecked):
        return downstream(facts)
    items = list(_downstream_items(check))
    return Section(
        "Downstream", [Paragraph([wording.summary(check)]), *bullets(items, counted(len(items), "item"), 6)]
    )


def _downstream_items(readiness: Readiness) -> Iterator[Item]:
    check = readiness.declared
    for finding in readiness.broken_references:
        yield Item([Code(f"{finding.path}:{finding.line}"), f" {finding.message}"])
    for pin in check.pins:
        for line in pin.lines:
            state = "Up to date" if line.ok else "Stale"
            yield Item([f"{state}: ", Code(f"{pin.pin.file}:{line.number}"), " has ", Code(line.found)])
    for result in check.assumptions:
        if result.status != "holds":
            yield Item([f"{result.status.title()}: {result.assumption.name}: {result.message}"])
    for row in check.disagreements:
        sides: Text = [Code(row.ours), " against upstream's ", Code(wording.movement(row))]
        yield Item([f"{row.name} ({row.status}): ", *sides, f" {wording.remark(row)}"])
    for change in check.changes:
        yield Item([f"{change.name} ({change.status} upstream): ", Code(wording.movement(change))])


def rollback_points(facts: Facts) -> Section:
    """Every one, and the candidates on the way, which can be released in this one's place."""
    production, points = facts.run.production, {point.name: point for point in facts.points}
    left = next((point.name for point in facts.points if point.commit == production.tip.commit), None)
    back, items = facts.next_point or left, [_point(point) for point in facts.points]
    if back and back not in points:
        items.insert(0, Item([Code(back), ": production as it is now. Promoting makes this tag."]))
    for source in facts.sources:
        items.append(Item([Code(source.branch), f": the candidate on the way, at {short(source.head)}"]))
    how = Paragraph(["To go back: ", Code(f"patchstack rollback {back or 'POINT'}")])
    return Section("Rollback points", [*within_words(items, _WORDS_FOR_POINTS), how] if items else [])


def _point(point: Point) -> Item:
    place: Text = [
        f": {counted(point.size, 'commit')} on ",
        Code(point.base.ref),
        ", at ",
        Code(short(point.commit)),
    ]
    checks = point.check if point.record and point.record.check != "unchecked" else "not run"
    return Item([Code(point.name), *place, f"; checks {checks}"])
