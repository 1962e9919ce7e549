"""The evidence that the candidate is sound: checks and the ledger."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from stack.checks.commands import without_output
from stack.checks.findings import Finding
from stack.compare.records import Ledger, Row
from stack.git.objects import Oid
from stack.report.description.blocks import (
    Block,
    Bullets,
    Code,
    Folded,
    Inline,
    Item,
    Prose,
    Section,
    Strong,
    Text,
    bullets,
    within_words,
)
from stack.report.description.facts import Facts, patch_of, upstream_commit
from stack.report.findings import files_read, files_unread, has_read, origin_notes
from stack.report.tests import new_failures, tests_sentences
from stack.rules import Rule
from stack.testing.records import CommandRun
from stack.text import counted, short

_WORDS_FOR_TESTS = 40


def check_verdict(facts: Facts) -> Inline:
    result = facts.ruling.checks
    if result:
        result = replace(result, findings=tuple(f for f in result.findings if not f.rule.is_from_running))
    if facts.run.state != "done":
        return "they run when the replay is finished."
    if result is None:
        return Strong(
            "not run with today's settings." if facts.run.checked == facts.run.tip else "not run on this tip."
        )
    new = [finding.severity for finding in result.findings if not finding.inherited]
    counts = (
        (new.count("warning"), "warning", ""),
        (len(result.findings) - len(new), "inherited finding", ""),
        (sum(finding.rule is Rule.NOT_CHECKED for finding in result.findings), "file", " not checked"),
        (len(result.ignored), "finding", " ignored"),
    )
    rest = "".join(f", {counted(number, noun)}{ending}" for number, noun, ending in counts if number)
    if result.new_errors:
        return Strong(f"{counted(len(result.new_errors), 'new error')}{rest}.")
    unread = f" {files_unread(result)}" if result.unread_files else ""
    if not has_read(result):
        return f"no rule reads these files{rest}."
    return f"no new errors in {files_read(result)}{rest}.{unread}"


def tests_verdict(facts: Facts) -> Inline:
    result = facts.ruling.checks
    if result is None:
        return "untested."
    said = " ".join(tests_sentences(result))
    return said if result.is_tested and not new_failures(result) else Strong(said)


def ledger_verdict(ledger: Ledger | None) -> Inline:
    if ledger is None:
        return "it follows when the replay is finished."
    if ledger.lost:
        return Strong(f"{counted(len(ledger.lost), 'patch is', 'patches are')} lost.")
    repairs = sum(row.repair for row in ledger.patches)
    size = counted(
        len(ledger.patches) - repairs, "commit"
    ) + f" and the source's {counted(repairs, 'repair')}" * bool(repairs)
    return f"nothing is lost of production's {size} ({ledger.tally})."


def release_verdict(facts: Facts) -> Text:
    if said := "; ".join(objection.message for objection in facts.ruling.objections):
        return [Strong("not ready:"), f" {said}."]
    return ["it passes the release gate" + ("." if facts.run.checks.is_tested else ", untested.")]


def new_errors(facts: Facts) -> Section:
    errors = without_output(facts.ruling.checks).new_errors if facts.ruling.checks else []
    errors = [error for error in errors if not error.rule.is_from_running]
    return Section("New errors", bullets(_findings(facts, errors), counted(len(errors), "new error"), 6))


def tests(facts: Facts) -> Section:
    """Names only: what a test printed stays in the clone."""
    result = facts.ruling.checks
    items = []
    for test in sorted(
        result.tests if result else (), key=lambda test: test.verdict not in ("new", "missing")
    ):
        text: list[Inline] = [Code(test.failure.id), f": {test.verdict}"]
        if result and (reason := result.waiver_of(test)):
            text += [", and ignored: ", Prose(reason, facts.links)]
        if test.pick:
            text += [", with ", Code(test.pick)]
        if test.cause and not test.cause.since:
            text += [", since ", *upstream_commit(facts, test.cause.commit)]
        items.append(Item(text))
    return Section("Tests", within_words(items, _WORDS_FOR_TESTS))


def checks(facts: Facts) -> Section:
    if facts.ruling.checks is None:
        return Section("Checks", [])
    result = without_output(facts.ruling.checks)
    errors = result.new_errors
    lesser = [finding for finding in result.findings if not finding.inherited and finding.severity != "error"]
    inherited = [finding for finding in result.findings if finding.inherited]
    reasons = Counter(entry.reason for entry in result.ignored)
    ignored = [
        Item([f"{counted(number, 'finding')} ignored: ", Prose(reason, facts.links)])
        for reason, number in reasons.items()
    ]
    blocks = [
        *bullets(_findings(facts, errors), counted(len(errors), "new error")),
        *bullets([*map(_command, result.commands), *ignored]),
        *_folded(counted(len(lesser), "warning or note", "warnings and notes"), _findings(facts, lesser)),
        *_folded(
            f"{counted(len(inherited), 'finding')} that the previous stack had too",
            _findings(facts, inherited),
        ),
    ]
    return Section("Checks", blocks)


def _findings(facts: Facts, findings: Iterable[Finding]) -> list[Item]:
    """By the pick that brought them. Those that differ only in their line are one thing to repair."""
    by_commit: dict[Oid | None, dict[Finding, list[int]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        by_commit[finding.commit][replace(finding.without_place, commit=None)].append(finding.line)

    def item(finding: Finding, lines: Sequence[int]) -> Item:
        place = f"{finding.path}:{','.join(map(str, dict.fromkeys(lines)))}" if any(lines) else finding.path
        said = "; ".join([finding.message, *origin_notes(finding, {})])
        where: Text = [Code(place), " "] if place else []
        return Item([*where, Prose(said, facts.upstream), f" ({finding.severity}: {finding.rule})"])

    items = []
    for commit, found in by_commit.items():
        listed = [item(finding, lines) for finding, lines in found.items()]
        items += [Item(["Brought by ", Code(patch_of(facts, commit))], listed)] if commit else listed
    return items


def _command(command: CommandRun) -> Item:
    result = {0: "passed", None: "ran out of time"}.get(command.exit_code, f"exited {command.exit_code}")
    return Item([f"{command.name} {result} on ", Code(short(command.commit))])


def lost(facts: Facts) -> Section:
    def item(row: Row) -> Item:
        text: Text = [
            Code(row.id or short(row.commit)),
            " ",
            Prose(row.subject, facts.links),
            f": {row.reason}",
        ]
        return Item(text)

    return Section("Lost patches", bullets(map(item, facts.ledger.lost if facts.ledger else ())))


def _folded(summary: str, items: Sequence[Item]) -> list[Block]:
    return [Folded(summary, Bullets(items))] if items else []
