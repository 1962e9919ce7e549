"""Putting answers to open hunks to the edit gate, and laying each error to the answer that brought it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, beyond
from stack.checks.gate import EditGate
from stack.checks.language import Lines, Overlay, Trial
from stack.conflicts.context import FileContext, PickContext, Side
from stack.conflicts.draft import Spot, settled_span
from stack.conflicts.stakes import lines_at_stake
from stack.edits import FileEdit, Proposal, Splice, rewritten, spliced, splices_of, texts_of
from stack.git.markers import render
from stack.git.objects import Oid
from stack.languages.source import word
from stack.rules import Rule
from stack.text import split_lines

Texts = dict[str, bytes]


class HunkGate:
    def __init__(self, pick: PickContext, gate: EditGate, follows_references: bool) -> None:
        self._pick, self._gate, self._follows_references = pick, gate, follows_references

    def objections(self, answers: Mapping[Spot, Proposal]) -> dict[Spot, str]:
        """The other open hunks are tried with each side in turn, and only what is wrong both ways counts."""
        texts, spans = self._filled(answers, "fork")
        lines = lines_at_stake(self._pick, answers, texts) if self._follows_references else {}
        errors = self._errors(texts, lines)
        if errors:
            errors = _wrong_both_ways(errors, self._errors(self._filled(answers, "upstream")[0], lines))
        if errors:
            errors = beyond(errors, [self._unavoidable(lines)])
        said: dict[Spot, str] = {}
        for error in errors:
            for spot in self._blamed(error, answers, spans):
                said.setdefault(spot, error.message)
        return said

    def errors_in_files(self, tree: Oid, paths: set[str]) -> list[Finding]:
        """For an answer that settles the whole pick as `tree`, by editing these files."""
        if tree == self._pick.onto_tree:
            return []
        if self._follows_references:
            return self._gate.errors_in_tree(tree, paths, self._sides())
        texts = {path: self._pick.repo.file(tree, path) or b"" for path in paths}
        return self._gate.new_errors(Trial(Overlay(tree, texts), self._sides(), {}))

    def _unavoidable(self, lines: Lines) -> list[Finding]:
        """The errors that are there however the hunks end."""
        one = self._errors(self._filled({}, "upstream")[0], lines)
        other = self._errors(self._filled({}, "fork")[0], lines)
        only_one = beyond(one, [other])
        return [error for error in one if error not in only_one and error.rule is not Rule.SYNTAX]

    def _errors(self, texts: Texts, lines: Lines) -> list[Finding]:
        tree = self._tree_with(texts) if lines else self._pick.merged_tree
        return self._gate.new_errors(Trial(Overlay(tree, texts), self._sides(), lines))

    def _sides(self) -> tuple[Overlay, Overlay]:
        """A side may have a conflicted file under another path."""
        pick = self._pick
        upstream = {path: file.versions.upstream for path, file in pick.files.items()}
        fork = {path: file.versions.fork for path, file in pick.files.items()}
        return Overlay(pick.onto_tree, upstream), Overlay(pick.change.oid, fork)

    def _tree_with(self, texts: Texts) -> Oid:
        pick, repo = self._pick, self._pick.repo
        entries = {
            draft.path: draft.conflict.result for draft in pick.drafts if draft.conflict.ended != "open"
        }
        for path, text in texts.items():
            entries[path] = rewritten(repo, path, repo.entry(pick.merged_tree, path), text).after
        return repo.edit_tree(pick.merged_tree, entries)

    def _filled(self, answers: Mapping[Spot, Proposal], side: Side) -> tuple[Texts, dict[Spot, range]]:
        """The files with these answers, and with one side of the other open hunks; and where each hunk is."""
        repo = self._pick.repo
        elsewhere: dict[str, list[Splice]] = {}
        texts: Texts = {}
        spans: dict[Spot, range] = {}
        edits: set[FileEdit] = set()
        for answer in answers.values():
            edits.update(answer.files)
        for edit in edits:
            elsewhere.setdefault(edit.path, []).extend(splices_of(repo, edit))
            texts[edit.path] = spliced(texts_of(repo, edit)[0], elsewhere[edit.path])
        for path, file in self._pick.files.items():
            draft = file.draft
            if draft.conflict.ended != "open" or not draft.hunks:
                continue
            chosen = []
            for index, hunk in enumerate(draft.hunks):
                text = answers.get((path, index), hunk).resolution
                chosen.append(getattr(hunk, side) if text is None else text)
            texts[path], lines = draft.filled(chosen)
            spans |= {(path, index): span for index, span in enumerate(lines)}
            if path in elsewhere:
                texts[path] = _with_splices(file, chosen, elsewhere[path])
        return texts, spans

    def _blamed(
        self, error: Finding, answers: Mapping[Spot, Proposal], spans: Mapping[Spot, range]
    ) -> list[Spot]:
        """The answer that an error stands in, else those whose hunk has its name, else all near it."""
        near = []
        for spot, answer in answers.items():
            if error.path == spot[0] or any(edit.path == error.path for edit in answer.files):
                near.append(spot)
        # Where the parser gives up says little about what misled it.
        line = -1 if error.rule is Rule.SYNTAX else error.line - 1
        inside = [spot for spot in near if spot[0] == error.path and line in spans.get(spot, ())]
        return (
            inside or self._naming(error, near) or self._naming(error, list(answers)) or near or list(answers)
        )

    def _naming(self, error: Finding, spots: Sequence[Spot]) -> list[Spot]:
        if not error.symbol:
            return []
        name = word(error.symbol.rpartition(".")[2].encode())
        naming = []
        for path, index in spots:
            hunks = self._pick.files[path].draft.hunks[index : index + 1]
            if name.search(render(hunk.sides for hunk in hunks)):
                naming.append((path, index))
        return naming


def _with_splices(file: FileContext, chosen: Sequence[bytes], splices: Sequence[Splice]) -> bytes:
    """Edits elsewhere in a conflicted file are numbered by its lines at the stop, markers and all."""
    marked = render(file.draft.segments())
    lines = split_lines(marked)
    own = []
    for hunk, text in zip(file.draft.placed_hunks(), chosen, strict=True):
        own.append(Splice(file.path, hunk.settled_line, b"".join(lines[settled_span(hunk)]), text))
    return spliced(marked, [*splices, *own])


def _wrong_both_ways(one: Sequence[Finding], other: Sequence[Finding]) -> list[Finding]:
    """A filling that does not parse says nothing about names, so there the other filling decides."""
    broken = {error.path for error in one if error.rule is Rule.SYNTAX}
    also_broken = {error.path for error in other if error.rule is Rule.SYNTAX}
    in_other = {error.identity for error in other}
    errors = [error for error in one if error.identity in in_other or error.path in also_broken]
    return errors + [replace(error, line=0) for error in other if error.path in broken - also_broken]
