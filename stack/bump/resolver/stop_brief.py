"""The brief for a stop: all that somebody who has seen nothing else needs to resolve it."""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.replay.explain import Explanation, Question, stop_context
from stack.bump.resolver.brief import KILOBYTES, Brief, BriefSection, Kind, fitted
from stack.bump.resolver.reach import Reach
from stack.bump.resolver.related import Related, called_in, enclosing, landmarks
from stack.bump.resolver.stale import stale_names
from stack.compare.lines import is_test
from stack.conflicts.context import PickContext
from stack.conflicts.draft import settled_span
from stack.edits import diff_of, tree_edits
from stack.git.diffs import changes, deltas, unified
from stack.git.objects import Commit, Oid, is_binary
from stack.languages.known import language_of
from stack.languages.names import names_in
from stack.languages.source import Source, word
from stack.text import counted, decode, printable, short, split_lines

_CAUSES = 3  # for each hunk, the latest
_MESSAGE_LINES = 15
_OTHER_FILES = 40
_TESTS = 3
_START_OF_A_NEW_FILE = 30  # lines
_FILES_OF_A_CAUSE = 12
_LONG_REMOVAL = 40  # lines
_TELLING_LENGTH = 20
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


def stop_brief(
    project: Project, run: Run, stop: Stop, explanation: Explanation, kilobytes: int = KILOBYTES
) -> Brief:
    task = _TASK.format(
        count=counted(len({question.number for question in explanation.questions}), "conflict"),
        name=printable(explanation.pick.id),
        old=printable(run.source.stack.base.ref),
        new=printable(run.onto.ref),
    )
    context = stop_context(project.repo, run, stop)
    sections = _Gatherer(context, stop, explanation).sections()
    return fitted(task, [*sections, *stale_names(project, run, stop, context)], kilobytes)


class _Gatherer:
    def __init__(self, context: PickContext, stop: Stop, explanation: Explanation) -> None:
        self.repo = repo = context.repo
        self.context, self.stop, self.explanation = context, stop, explanation
        by_number = {question.number: question for question in reversed(explanation.questions)}
        self.questions = [by_number[number] for number in sorted(by_number)]
        self.paths = list(dict.fromkeys(question.conflict.path for question in self.questions))
        self.explain = shlex.join(["patchstack", "explain", "--json"])
        defined = [name for question in self.questions for name, _ in _names(question)]
        used = [each for question in self.questions for each in (*_function(question), *_patched(question))]
        self.reach = Reach(context)
        paths = [*self.paths, *self.reach.paths]
        self.related = Related(repo, stop.head, paths, defined, [*used, *self.reach.needles])

    def sections(self) -> Iterator[BriefSection]:
        change, pick = self.context.change, self.explanation.pick
        yield BriefSection("message", "The patch's message", change.text, f"git show -s {short(change.oid)}")
        if pick.upstream.verdict != "no":
            title = f"Signs that upstream has {'part of ' * (pick.upstream.verdict == 'partly')}the patch"
            yield BriefSection("message", title, "\n".join(pick.upstream.evidence), self.explain)
        for question in self.questions:
            yield self._conflict(question)
            yield from self._suggestions(question)
            yield from self._elsewhere(question)
            yield from self._later(question)
        for path in self.paths:
            yield from self._merged(path)
            yield from self._rewritten(path)
        yield from self._clean_edits()
        yield from self.reach.sections(self.related)
        yield from self._causes()
        for note in self.explanation.notes:
            yield BriefSection(
                "note", f"A note on {note.patch}, from the bump to {note.onto}", note.text, self.explain
            )

    def _conflict(self, question: Question) -> BriefSection:
        conflict, hunk = question.conflict, question.hunk
        rows = [f"cause: {short(oid)} {self.explanation.causes[oid].subject}" for oid in _causes(question)]
        if hunk:
            place = f"{conflict.path}:{hunk.settled_line}" + (f", in {hunk.symbol}" if hunk.symbol else "")
            sides = {
                f"upstream {'and earlier patches ' * question.has_earlier_picks}did this": hunk.upstream,
                "the patch does this": hunk.fork,
            }
            base = hunk.base
        else:
            place = (
                f"{question.folder + '/' if question.folder else conflict.path} ({conflict.kind}, no markers)"
            )
            base, *texts = (
                self.repo.content(side) for side in (conflict.base, conflict.upstream, conflict.fork)
            )
            sides = {}
            for who, side, text in zip(
                ("upstream", "the patch"), (conflict.upstream, conflict.fork), texts, strict=True
            ):
                if side is None:
                    rows.append(f"{who} has no such file")
                elif not is_binary(base + text):
                    sides[f"{who} changed it so"] = text
        # The patch first: upstream's side may be a thousand deleted lines.
        for label, text in reversed(sides.items()):
            diff = unified(base, text)
            # The markers show a hunk's old lines already, and a deleted file's are of no use twice.
            if (
                label.startswith("upstream")
                and hunk
                and diff.count(b"\n-") > _LONG_REMOVAL > text.count(b"\n")
            ):
                rows += ["upstream has only this in their place:", decode(text).removesuffix("\n")]
            else:
                rows += [f"{label}:", decode(diff).removesuffix("\n")]
        return BriefSection("conflict", f"Conflict {question.number}: {place}", "\n".join(rows), self.explain)

    def _suggestions(self, question: Question) -> Iterator[BriefSection]:
        for edit in question.suggestions[:1]:
            rows = [edit.evidence]
            if question.hunk and edit.resolution is not None:
                diff = decode(unified(question.hunk.upstream, edit.resolution))
                rows += ["on top of upstream's side:", diff] if diff else ["it takes upstream's side"]
                rows += [f"and in {each.path}:\n{diff_of(self.repo, each)}" for each in edit.files]
            trust = "probably right" if edit.confidence == "likely" else "a guess"
            title = f"A suggestion, {trust}: patchstack explain --apply {question.number}:{edit.by}"
            yield BriefSection("suggestion", title, "\n".join(rows), self.explain)

    def _merged(self, path: str) -> Iterator[BriefSection]:
        """Scopes are read with upstream's side in place, since markers would confuse any reader."""
        file = self.context.files[path]
        hunks = file.draft.placed_hunks()
        if not hunks:
            return
        source, spans = file.filled("upstream")
        marked = split_lines(self.repo.file(self.stop.tree, path) or b"")
        settled = [settled_span(hunk) for hunk in hunks]

        def in_marked(line: int, is_end: bool) -> int:
            passed = [
                n for n, span in enumerate(spans) if span.start < line or (is_end and span.stop <= line)
            ]
            last = passed[-1] if passed else None
            return line if last is None else settled[last].stop + max(line - spans[last].stop, 0)

        windows: list[tuple[int, int, int]] = []
        for index in file.draft.open:
            # What stands where upstream's side is empty belongs to the line above.
            start = spans[index].start
            around = enclosing(source, spans[index] or range(max(start - 1, 0), start))
            first = min(in_marked(around.start, False), max(settled[index].start - 3, 0))
            end = max(in_marked(around.stop, True), settled[index].stop + 3)
            if windows and first <= windows[-1][1]:
                earlier = windows.pop()
                windows.append((min(first, earlier[0]), max(end, earlier[1]), earlier[2]))
            else:
                windows.append((first, end, settled[index].start))
        # The old base's and the patch's side of a long hunk are alike, but for the diff that is shown above.
        repeated = [
            range(settled[n].start + 2 + hunks[n].upstream.count(b"\n"), settled[n].stop - 1)
            for n in file.draft.open
            if min(hunks[n].base.count(b"\n"), hunks[n].fork.count(b"\n")) > _LONG_REMOVAL
        ]
        for first, end, focus in windows:
            for start, stop in _outside(range(first, end), repeated):
                text, command = decode(b"".join(marked[start:stop])), shlex.join(["cat", "--", path])
                title = f"As merged: {path}:{start + 1}" + ", after the old base's and the patch's side" * (
                    start > first
                )
                yield BriefSection("merged", title, text, command, start + 1, max(focus - start, 0))

    def _rewritten(self, path: str) -> Iterator[BriefSection]:
        """What merged cleanly of upstream's work nearby may be why the patch is needless now, or wrong."""
        file, upstream = self.context.files[path], self.context.upstream
        symbols = {file.draft.hunks[index].symbol for index in file.draft.open} - {None}
        for symbol in sorted(filter(None, symbols)):
            old, new = (_text_of(file.version(side), symbol) for side in ("base", "upstream"))
            if old and new and len(deltas(old, new)) > sum(h.symbol == symbol for h in file.draft.hunks):
                command = shlex.join(
                    ["git", "log", "-p", f"{short(upstream.old)}..{short(upstream.new)}", "--", path]
                )
                title = f"All that upstream did to {symbol}; {command} has the commits"
                yield BriefSection("rewritten", title, decode(unified(old, new)), command)

    def _elsewhere(self, question: Question) -> Iterator[BriefSection]:
        related, path, number = self.related, question.conflict.path, question.number
        if move := question.move:
            yield related.destination("Where code of the conflicts seems to be now", move.path, move.line - 1)
        for name, why in _names(question):
            yield from related.definitions(name, path, why)
        for name in _function(question):
            yield from related.callers(name, path)
        if question.hunk and (lines := _patched(question)):
            title = f"Code like that which the patch changes in conflict {number}"
            yield from related.copies(lines, path, question.hunk.symbol, title)

    def _later(self, question: Question) -> Iterator[BriefSection]:
        for pick in question.later_picks:
            title = f"Still to come, so leave it to that patch: {pick.id}"
            yield from self._diffs(
                "later-edits", title, self.repo.commit(pick.commit), [question.conflict.path]
            )

    def _clean_edits(self) -> Iterator[BriefSection]:
        repo, stop = self.repo, self.stop
        edits = tree_edits(repo, stop.head, stop.tree)
        for edit in [edit for edit in edits if edit.path not in self.context.files][:_OTHER_FILES]:
            command = shlex.join(["git", "diff", short(stop.head), short(stop.tree), "--", edit.path])
            lines = diff_of(repo, edit).split("\n")
            # A file that the patch adds has nothing of upstream's in it, but a test knows the code's shape.
            shown = lines if edit.before or is_test(edit.path) else lines[:_START_OF_A_NEW_FILE]
            title = f"What the patch does in {edit.path}"
            yield BriefSection("other-edits", title, "\n".join(shown), command, is_cut=shown != lines)
        for path in self.paths:
            file = self.context.files[path]
            draft = file.draft
            chosen = [hunk.upstream if hunk.resolution is None else hunk.resolution for hunk in draft.hunks]
            diff = unified(repo.file(stop.head, path) or b"", draft.filled(chosen)[0]) if chosen else b""
            if diff:
                command = shlex.join(["git", "diff", short(stop.head), short(stop.tree), "--", path])
                yield BriefSection("clean-edits", f"What merged cleanly in {path}", decode(diff), command)
                theirs = _telling(file.versions.upstream) - _telling(file.versions.base)
                added = b"".join(row[1:] for row in split_lines(diff) if row.startswith(b"+"))
                if twice := sorted(theirs & _telling(added)):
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
            changed = [
                change.path for change in changes(self.repo, self.repo.parent_tree(commit), commit.tree)
            ]
            text = "\n".join([*message[:_MESSAGE_LINES], "files:", *changed[:_FILES_OF_A_CAUSE]])
            is_cut = len(message) > _MESSAGE_LINES or len(changed) > _FILES_OF_A_CAUSE
            yield BriefSection(
                "cause", f"The cause {short(oid)}", text, f"git show {short(oid)}", is_cut=is_cut
            )
            names = {name for question in questions for name in _function(question)}
            names |= {name for question in questions for name, _ in _names(question)}
            tests = [path for path in changed if is_test(path)]
            about = (
                each
                for each in self._diffs(
                    "test", f"A test of the cause {short(oid)}", commit, tests[:_OTHER_FILES]
                )
                if len(tests) <= _TESTS or any(word(name).search(each.text.encode()) for name in names)
            )
            yield from (each for each, _ in zip(about, range(_TESTS), strict=False))

    def _diffs(self, kind: Kind, title: str, commit: Commit, paths: Sequence[str]) -> Iterator[BriefSection]:
        for edit in tree_edits(self.repo, self.repo.parent_tree(commit), commit.tree):
            if edit.path in paths and edit.after:
                command = shlex.join(["git", "show", short(commit.oid), "--", edit.path])
                yield BriefSection(kind, f"{title}, in {edit.path}", diff_of(self.repo, edit), command)


def _outside(window: range, gaps: Sequence[range]) -> Iterator[tuple[int, int]]:
    inside = [gap for gap in gaps if gap.start in window]
    starts, stops = (
        [window.start, *(gap.stop for gap in inside)],
        [*(gap.start for gap in inside), window.stop],
    )
    return zip(starts, stops, strict=True)


def _text_of(source: Source, symbol: str) -> bytes:
    name = symbol.rpartition(".")[2]
    found = (n for n in source.lines_with(name.encode()) if source.name_of(n) and source.symbol(n) == symbol)
    return b"".join(source.lines[line] + b"\n" for n in found for line in source.block_of(n))


def _telling(text: bytes) -> set[bytes]:
    return {line for line in map(bytes.strip, text.split(b"\n")) if len(line) >= _TELLING_LENGTH}


def _causes(question: Question) -> Sequence[Oid]:
    return (question.hunk or question.conflict).causes[:_CAUSES]


def _names(question: Question) -> Iterable[tuple[bytes, str]]:
    """What each side calls and the old base did not."""
    hunk, path = question.hunk, question.conflict.path
    if hunk is None:
        return ()
    old = names_in(language_of(path), hunk.base)
    sides = {"which upstream's side now uses": hunk.upstream, "which the patch uses": hunk.fork}
    found = {name: why for why, text in sides.items() for name in called_in(path, text) if name not in old}
    return found.items()


def _function(question: Question) -> list[bytes]:
    symbol = question.hunk.symbol if question.hunk and language_of(question.conflict.path).is_code else None
    names = [name for name in (symbol or "").split(".") if name and not name.startswith("__")]
    return [name.encode() for name in names[-1:]]


def _patched(question: Question) -> list[bytes]:
    """The old lines around the patch's edits."""
    hunk = question.hunk
    rows = split_lines(unified(hunk.base, hunk.fork)) if hunk else []
    return landmarks(b"".join(row[1:] for row in rows if row.startswith((b" ", b"-"))))
