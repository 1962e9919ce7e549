"""What the bump means outside the fork: the downstream, and the ways back."""

from collections.abc import Iterator

from stack.bump.downstream import NotChecked, Readiness
from stack.bump.release.points import Point
from stack.report import downstream as wording
from stack.report.description.blocks import Code, Item, Paragraph, Section, Text, bullets
from stack.report.description.facts import Facts
from stack.text import counted, short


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
    items = [_point(point) for point in facts.points]
    production = facts.run.production
    if facts.next_point and facts.next_point not in {point.name for point in facts.points}:
        place: Text = [Code(short(production.tip.commit)), " on ", Code(production.base.ref)]
        items.insert(
            0,
            Item(
                [Code(facts.next_point), ": production as it is now, ", *place, ". Promoting makes this tag."]
            ),
        )
    how = Paragraph(["To return to one: ", Code("patchstack rollback POINT")])
    return Section("Rollback points", [*bullets(items, counted(len(items), "point")), how] if items else [])


def rollback_points_in_brief(facts: Facts) -> Section:
    """The way back from this bump."""
    left = facts.run.production.tip.commit
    name = facts.next_point or next((point.name for point in facts.points if point.commit == left), None)
    when = " Promoting makes that tag." if name not in {point.name for point in facts.points} else ""
    way: Text = ["To go back: ", Code(f"patchstack rollback {name}"), f".{when}"]
    return Section("Rollback points", [Paragraph(way)] if name else [])


def _point(point: Point) -> Item:
    place: Text = [
        f": {counted(point.size, 'commit')} on ",
        Code(point.base.ref),
        ", at ",
        Code(short(point.commit)),
    ]
    checks = point.check if point.record and point.record.check != "unchecked" else "not run"
    return Item([Code(point.name), *place, f"; checks {checks}"])
