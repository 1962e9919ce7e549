"""The brief for a stop: all that somebody who has seen nothing else needs to resolve it."""

import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.replay.explain import Explanation, Question, explain
from stack.bump.replay.overlaps import fork_span
from stack.bump.replay.stop_gate import stop_context
from stack.bump.resolver.brief import KILOBYTES, Brief, BriefSection, SectionKind, fitted, near_its_focus
from stack.bump.resolver.reach import Reach
from stack.bump.resolver.related import Related, called_in, enclosing, landmarks
from stack.compare.lines import is_test
from stack.conflicts.context import FileContext, PickContext
from stack.conflicts.draft import settled_span
from stack.conflicts.records import HunkRecord
from stack.edits import diff_of, tree_edits
from stack.git.diffs import changed_lines, changes, deltas, unified
from stack.git.objects import Commit, Oid, is_binary
from stack.languages.known import language_of, read_source
from stack.languages.names import names_in
from stack.languages.source import Source, word
from stack.storage.workers import beside
from stack.text import counted, decode, printable, short, split_lines

LEADS = ("newcomer", "relative", "copy")

_CAUSES = 3  # for each hunk, the latest
_MESSAGE_LINES = 15
_OTHER_FILES = 40
_TESTS = 3
_LINES_OF_OTHER_FILES = 300
_SHORT_DIFF = 20  # lines
_FILES_OF_A_CAUSE = 12
_LONG_REMOVAL = 40  # lines
_LONG_LINE = 20  # bytes; shorter lines repeat by chance
_CONTEXT = 3  # lines
_EXPLAIN = "patchstack explain --json"
_TASK = """\
# Resolve {count} in the patch {name}

A fork's patches are being moved from {old} to {new}, and this one conflicts.
Edit the files in the current folder so that they do what the patch meant, on top of what upstream does now.

- Between markers, the first side is upstream's, the middle the old base's, the last the patch's. Leave none.
- Where a conflict has no markers, settle it with git add or git rm.
- If upstream moved the code, make the patch's change where it is now. Edit other files only for such reasons.
- A new file counts only if your edits refer to it, or if it is source and you git add it. Leave no other.
- Mend the errors listed below too. The checker looks for more after the last patch.
- Keep the patch's effect. Take upstream's side alone only where upstream now does the same, and say so.
- If the whole patch is needless now, leave nothing of it, and begin your last line with "Drop:".
- Do not commit, and do not run patchstack continue. If you cannot tell what is right, exit with code 1.
- Print one line last, of at most 25 words: what you decided and why. A person reads it in review."""


def stop_brief(project: Project, run: Run, stop: Stop, kilobytes: int = KILOBYTES) -> Brief:
    # It loads the checker, which plain `explain` does without.
    from stack.bump.resolver.stale import stale_names

    context = stop_context(project.repo, run, stop)

    def about_the_conflicts() -> tuple[str, list[BriefSection]]:
        explanation = explain(project, run, run.pick(stop.picks[0]))
        task = _TASK.format(
            count=counted(len({question.number for question in explanation.questions}), "conflict"),
            name=printable(explanation.pick.id),
            old=printable(run.source.stack.base.ref),
            new=printable(run.onto.ref),
        )
        gathered = _StopSections(context, run, stop, explanation)
        return task, [*gathered.first(), *gathered.rest()]

    with beside(project.repo, about_the_conflicts) as gathered:
        errors = list(stale_names(project, run, stop, context))
        task, sections = gathered()
    sections += errors
    if leads := [section for section in dict.fromkeys(sections) if section.kind in LEADS]:
        rows = [f"{lead.title}: {near_its_focus(lead, 0, 1).text.strip()}" for lead in leads]
        title = "Upstream's new code that may need the patch's change too; each is shown below"
        sections.append(BriefSection("leads", title, "\n".join(rows), _EXPLAIN))
    return fitted(task, sections, kilobytes)


def surroundings(project: Project, run: Run, stop: Stop, explanation: Explanation) -> list[BriefSection]:
    """What the markers do not show, and a person would otherwise ask git for."""
    gathered = _StopSections(stop_context(project.repo, run, stop), run, stop, explanation)
    return list(dict.fromkeys(gathered.first()))


class _StopSections:
    def __init__(self, context: PickContext, run: Run, stop: Stop, explanation: Explanation) -> None:
        self.stack = run.source.stack
        self.repo = context.repo
        self.context, self.stop, self.explanation = context, stop, explanation
        by_number: dict[int, Question] = {}
        for question in explanation.questions:
            by_number.setdefault(question.number, question)
        self.questions = [by_number[number] for number in sorted(by_number)]
        self.paths = list(dict.fromkeys(question.conflict.path for question in self.questions))
        self.reach = Reach(context)
        self.related = Related(self.repo, stop.head, [*self.paths, *self.reach.paths])

    def first(self) -> Iterator[BriefSection]:
        with beside(self.repo, lambda: list(self.reach.sections(self.related))) as reached:
            for path in self.paths:
                yield from self._in_production(path)
                yield from self._clean_edits(path)
            for question in self.questions:
                yield from self._leads(question)
            yield from reached()

    def rest(self) -> Iterator[BriefSection]:
        change, pick = self.context.change, self.explanation.pick
        yield BriefSection("message", "The patch's message", change.text, f"git show -s {short(change.oid)}")
        if pick.upstream.verdict != "no":
            share = "part of the patch" if pick.upstream.verdict == "partly" else "the patch"
            title = f"Signs that upstream has {share}"
            yield BriefSection("message", title, "\n".join(pick.upstream.evidence), _EXPLAIN)
        for question in self.questions:
            yield self._conflict(question)
            yield from self._suggestion(question)
            yield from self._elsewhere(question)
            yield from self._later(question)
        for path in self.paths:
            yield from self._merged(path)
            yield from self._rewritten(path)
        yield from self._other_files()
        yield from self._causes()
        for note in self.explanation.notes:
            title = f"A note on {note.patch}, from the bump to {note.onto}"
            yield BriefSection("note", title, note.text, _EXPLAIN)

    def _conflict(self, question: Question) -> BriefSection:
        conflict, hunk = question.conflict, question.hunk
        rows = [f"cause: {short(oid)} {self.explanation.causes[oid].subject}" for oid in _causes(question)]
        if hunk:
            place = f"{conflict.path}:{hunk.settled_line}"
            if hunk.symbol:
                place += f", in {hunk.symbol}"
            rows += _hunk_rows(hunk, question.has_earlier_picks)
        else:
            path = f"{question.folder}/" if question.folder else conflict.path
            place = f"{path} ({conflict.kind}, no markers)"
            rows += self._whole_file_rows(question)
        return BriefSection("conflict", f"Conflict {question.number}: {place}", "\n".join(rows), _EXPLAIN)

    def _whole_file_rows(self, question: Question) -> list[str]:
        conflict = question.conflict
        base = self.repo.content(conflict.base)
        missing: list[str] = []
        diffs: list[str] = []
        for who, entry in (("upstream", conflict.upstream), ("the patch", conflict.fork)):
            text = self.repo.content(entry)
            if entry is None:
                missing.append(f"{who} has no such file")
            elif not is_binary(base + text):
                # The patch's diff goes first, as for a hunk.
                diffs = [f"{who} changed it so:", _row(unified(base, text)), *diffs]
        return missing + diffs

    def _suggestion(self, question: Question) -> Iterator[BriefSection]:
        if not question.suggestions:
            return
        best = question.suggestions[0]
        rows = [best.evidence]
        if question.hunk and best.resolution is not None:
            if diff := decode(unified(question.hunk.upstream, best.resolution)):
                rows += ["on top of upstream's side:", diff]
            else:
                rows.append("it takes upstream's side")
            for edit in best.files:
                rows.append(f"and in {edit.path}:\n{diff_of(self.repo, edit)}")
        trust = "probably right" if best.confidence == "likely" else "a guess"
        title = f"A suggestion, {trust}: patchstack explain --apply {question.number}:{best.by}"
        yield BriefSection("suggestion", title, "\n".join(rows), _EXPLAIN)

    def _merged(self, path: str) -> Iterator[BriefSection]:
        """The code around the open hunks, with their markers."""
        file = self.context.files[path]
        hunks = file.draft.placed_hunks()
        if not hunks:
            return
        marked = split_lines(self.repo.file(self.stop.tree, path) or b"")
        command = shlex.join(["cat", "--", path])
        gaps = _long_sides([hunks[index] for index in file.draft.open])
        for window in _windows(file, [settled_span(hunk) for hunk in hunks]):
            for start, end in _outside(range(window.start, window.end), gaps):
                title = f"As merged: {path}:{start + 1}"
                if start > window.start:
                    title += ", after the old base's and the patch's side"
                text = decode(b"".join(marked[start:end]))
                yield BriefSection("merged", title, text, command, start + 1, max(window.focus - start, 0))

    def _rewritten(self, path: str) -> Iterator[BriefSection]:
        """What merged cleanly of upstream's work nearby may be why the patch is needless now, or wrong."""
        file, upstream = self.context.files[path], self.context.upstream
        symbols = {file.draft.hunks[index].symbol for index in file.draft.open}
        for symbol in sorted(filter(None, symbols)):
            old = _text_of(file.version("base"), symbol)
            new = _text_of(file.version("upstream"), symbol)
            hunk_count = sum(hunk.symbol == symbol for hunk in file.draft.hunks)
            if old and new and len(deltas(old, new)) > hunk_count:
                commits = f"{short(upstream.old)}..{short(upstream.new)}"
                command = shlex.join(["git", "log", "-p", commits, "--", path])
                title = f"All that upstream did to {symbol}; {command} has the commits"
                yield BriefSection("rewritten", title, decode(unified(old, new)), command)

    def _in_production(self, path: str) -> Iterator[BriefSection]:
        """Each conflicted function as the old stack has it, with the fork's lines marked."""
        repo, file = self.repo, self.context.files[path]
        old_path = self.context.upstream.former_paths.get(path, path)
        text = repo.file(self.stack.tip.commit, old_path) or b""
        source, own = (
            read_source(old_path, text),
            changed_lines(repo.file(self.stack.base.commit, old_path) or b"", text),
        )
        command = shlex.join(["git", "show", f"{short(self.stack.tip.commit)}:{old_path}"])
        spans: dict[range, int] = {}
        for index in file.draft.open if source.lines else ():
            line = fork_span(file.draft.hunks[index], file).forward(deltas(file.versions.fork, text)).start
            span = enclosing(source, range(line, line + 1))
            spans.setdefault(
                span, min((number for number in own if line <= number < span.stop), default=line)
            )
        for span, focus in spans.items():
            rows = [("+" if number in own else " ") + decode(source.lines[number]) for number in span]
            name = source.symbol(min(focus, len(source.lines) - 1)) or old_path
            title = f"{name} as {self.stack.tip.ref} has it, with + on the fork's lines"
            yield BriefSection(
                "production", title, "\n".join(rows), command, span.start + 1, focus - span.start
            )

    def _leads(self, question: Question) -> Iterator[BriefSection]:
        related, path = self.related, question.conflict.path
        if move := question.move:
            yield related.destination("Where code of the conflicts seems to be now", move.path, move.line - 1)
        if function := _function_name(question):
            yield from related.new_callers(function, path, self.repo.parent_tree(self.context.change))
        if question.hunk and (lines := _patched_lines(question)):
            title = f"Code like that which the patch changes in conflict {question.number}"
            yield from related.copies(lines, path, question.hunk.symbol, title)

    def _elsewhere(self, question: Question) -> Iterator[BriefSection]:
        related, path = self.related, question.conflict.path
        for name, why in _newly_used_names(question).items():
            yield from related.definitions(name, path, why)
        if function := _function_name(question):
            yield from related.callers(function, path)

    def _later(self, question: Question) -> Iterator[BriefSection]:
        for pick in question.later_picks:
            title = f"Still to come, so leave it to that patch: {pick.id}"
            commit = self.repo.commit(pick.commit)
            yield from self._diffs("later-edits", title, commit, [question.conflict.path])

    def _diff_command(self, path: str) -> str:
        return shlex.join(["git", "diff", short(self.stop.head), short(self.stop.tree), "--", path])

    def _other_files(self) -> Iterator[BriefSection]:
        """The patch's edits to files that have no conflict.

        Only those that use a name of a conflict are shown.
        """
        names = set(filter(None, map(_function_name, self.questions)))
        for question in self.questions:
            names.update(_newly_used_names(question))
        listed: list[str] = []
        room = _LINES_OF_OTHER_FILES
        for edit in tree_edits(self.repo, self.stop.head, self.stop.tree):
            if edit.path in self.context.files:
                continue
            diff = diff_of(self.repo, edit) if len(listed) < _OTHER_FILES else ""
            size = diff.count("\n")
            is_related = size <= _SHORT_DIFF or any(word(name).search(diff.encode()) for name in names)
            if is_related and 0 < size <= room:
                room -= size
                yield BriefSection(
                    "other-edits", f"What the patch does in {edit.path}", diff, self._diff_command(edit.path)
                )
            else:
                listed.append(edit.path)
        if listed:
            title = f"The patch's other files; for one of them: {self._diff_command('FILE')}"
            command, is_cut = self._diff_command("."), len(listed) > _OTHER_FILES
            yield BriefSection("other-edits", title, "\n".join(listed[:_OTHER_FILES]), command, is_cut=is_cut)

    def _clean_edits(self, path: str) -> Iterator[BriefSection]:
        """The patch's edits to a conflicted file, outside its open hunks."""
        file = self.context.files[path]
        if not file.draft.hunks:
            return
        chosen = []
        for hunk in file.draft.hunks:
            chosen.append(hunk.upstream if hunk.resolution is None else hunk.resolution)
        merged, _ = file.draft.filled(chosen)
        diff = unified(self.repo.file(self.stop.head, path) or b"", merged)
        if not diff:
            return
        command = self._diff_command(path)
        yield BriefSection("clean-edits", f"What merged cleanly in {path}", decode(diff), command)
        added_upstream = _long_lines(file.versions.upstream) - _long_lines(file.versions.base)
        added = b"".join(row[1:] for row in split_lines(diff) if row.startswith(b"+"))
        if twice := sorted(added_upstream & _long_lines(added)):
            title = f"Of those, upstream added these to {path} too, so they may be there twice"
            yield BriefSection("clean-edits", title, decode(b"\n".join(twice)), command)

    def _causes(self) -> Iterator[BriefSection]:
        caused: dict[Oid, list[Question]] = {}
        for question in self.questions:
            for oid in _causes(question):
                caused.setdefault(oid, []).append(question)
        for oid, questions in caused.items():
            commit = self.explanation.causes[oid]
            message = commit.text.strip().split("\n")
            parent_tree = self.repo.parent_tree(commit)
            paths = [change.path for change in changes(self.repo, parent_tree, commit.tree)]
            text = "\n".join([*message[:_MESSAGE_LINES], "files:", *paths[:_FILES_OF_A_CAUSE]])
            is_cut = len(message) > _MESSAGE_LINES or len(paths) > _FILES_OF_A_CAUSE
            title = f"The cause {short(oid)}"
            yield BriefSection("cause", title, text, f"git show {short(oid)}", is_cut=is_cut)
            tests = [path for path in paths if is_test(path)]
            yield from islice(self._tests(commit, tests, questions), _TESTS)

    def _tests(
        self, cause: Commit, paths: Sequence[str], questions: Sequence[Question]
    ) -> Iterator[BriefSection]:
        """A cause's edits to tests. Of many, only those that have a name from its conflicts."""
        names: set[bytes] = set()
        for question in questions:
            names.update(_newly_used_names(question))
            if function := _function_name(question):
                names.add(function)
        title = f"A test of the cause {short(cause.oid)}"
        for section in self._diffs("test", title, cause, paths[:_OTHER_FILES]):
            if len(paths) <= _TESTS or any(word(name).search(section.text.encode()) for name in names):
                yield section

    def _diffs(
        self, kind: SectionKind, title: str, commit: Commit, paths: Sequence[str]
    ) -> Iterator[BriefSection]:
        for edit in tree_edits(self.repo, self.repo.parent_tree(commit), commit.tree):
            if edit.path in paths and edit.after:
                command = shlex.join(["git", "show", short(commit.oid), "--", edit.path])
                yield BriefSection(kind, f"{title}, in {edit.path}", diff_of(self.repo, edit), command)


def _hunk_rows(hunk: HunkRecord, has_earlier_picks: bool) -> list[str]:
    # The patch first: upstream's side may be a thousand deleted lines.
    rows = ["the patch does this:", _row(unified(hunk.base, hunk.fork))]
    diff = unified(hunk.base, hunk.upstream)
    # The markers show a hunk's old lines already, so a long removal is not repeated.
    if diff.count(b"\n-") > _LONG_REMOVAL > hunk.upstream.count(b"\n"):
        return [*rows, "upstream has only this in their place:", _row(hunk.upstream)]
    who = "upstream and earlier patches" if has_earlier_picks else "upstream"
    return [*rows, f"{who} did this:", _row(diff)]


def _row(text: bytes) -> str:
    return decode(text).removesuffix("\n")


class _Window(NamedTuple):
    """Lines to show of a file with markers, from 0."""

    start: int
    end: int
    focus: int  # the first marker


def _windows(file: FileContext, marked_spans: Sequence[slice]) -> list[_Window]:
    """The definition around each open hunk. Windows that meet are joined."""
    # Scopes are read with upstream's side in place, since markers would confuse any parser.
    source, spans = file.filled("upstream")

    def line_with_markers(line: int, is_end: bool) -> int:
        for span, marked in zip(reversed(spans), reversed(marked_spans), strict=True):
            if span.start < line or (is_end and span.stop <= line):
                marked_end: int = marked.stop
                return marked_end + max(line - span.stop, 0)
        return line

    windows: list[_Window] = []
    for index in file.draft.open:
        span, marked = spans[index], marked_spans[index]
        # What stands where upstream's side is empty belongs to the line above.
        around = enclosing(source, span or range(max(span.start - 1, 0), span.start))
        start = min(line_with_markers(around.start, is_end=False), max(marked.start - _CONTEXT, 0))
        end = max(line_with_markers(around.stop, is_end=True), marked.stop + _CONTEXT)
        if windows and start <= windows[-1].end:
            earlier = windows.pop()
            windows.append(_Window(min(start, earlier.start), max(end, earlier.end), earlier.focus))
        else:
            windows.append(_Window(start, end, marked.start))
    return windows


def _long_sides(hunks: Sequence[HunkRecord]) -> list[range]:
    """The lines of the old base's and the patch's side of long hunks. Their diff is shown in their place."""
    sides = []
    for hunk in hunks:
        if min(hunk.base.count(b"\n"), hunk.fork.count(b"\n")) > _LONG_REMOVAL:
            span = settled_span(hunk)
            sides.append(range(span.start + 2 + hunk.upstream.count(b"\n"), span.stop - 1))
    return sides


def _outside(window: range, gaps: Sequence[range]) -> Iterator[tuple[int, int]]:
    """The start and end of each part of a window between the gaps."""
    start = window.start
    for gap in gaps:
        if gap.start in window:
            yield start, gap.start
            start = gap.stop
    yield start, window.stop


def _text_of(source: Source, symbol: str) -> bytes:
    name = symbol.rpartition(".")[2]
    lines = []
    for header in source.lines_with(name.encode()):
        if source.name_of(header) and source.symbol(header) == symbol:
            lines += [source.lines[line] + b"\n" for line in source.block_of(header)]
    return b"".join(lines)


def _long_lines(text: bytes) -> set[bytes]:
    return {line for line in map(bytes.strip, text.split(b"\n")) if len(line) >= _LONG_LINE}


def _causes(question: Question) -> Sequence[Oid]:
    return (question.hunk or question.conflict).causes[:_CAUSES]


def _newly_used_names(question: Question) -> dict[bytes, str]:
    """What each side calls and the old base did not, with the words that say which side."""
    hunk, path = question.hunk, question.conflict.path
    if hunk is None:
        return {}
    old = names_in(language_of(path), hunk.base)
    sides = {"which upstream's side now uses": hunk.upstream, "which the patch uses": hunk.fork}
    found = {}
    for why, text in sides.items():
        for name in called_in(path, text):
            if name not in old:
                found[name] = why
    return found


def _function_name(question: Question) -> bytes | None:
    """Of the definition around a hunk. A special method goes by the name of its class."""
    hunk = question.hunk
    if not (hunk and hunk.symbol and language_of(question.conflict.path).is_code):
        return None
    for name in reversed(hunk.symbol.split(".")):
        if name and not name.startswith("__"):
            return name.encode()
    return None


def _patched_lines(question: Question) -> list[bytes]:
    """A few of the old lines at and around the patch's edits."""
    hunk = question.hunk
    if hunk is None:
        return []
    rows = split_lines(unified(hunk.base, hunk.fork))
    return landmarks(b"".join(row[1:] for row in rows if row.startswith((b" ", b"-"))))
