"""The gate that every edit passes: the files still compile, and have no fault that is the edit's doing."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from stack.conflicts.context import FileContext, PickContext, Side
from stack.conflicts.draft import Spot, settled_span
from stack.conflicts.stakes import lines_at_stake
from stack.edits import Proposal, Splice, rewritten, spliced, splices_of, texts_of
from stack.git.markers import render
from stack.git.objects import Commit, Oid
from stack.languages.known import language_of, read_source
from stack.languages.python.source import Python
from stack.languages.source import word
from stack.ruff import REFUSED_BY_COMPILER, lint
from stack.text import split_lines

BROKEN = "the file would not parse"
_RULES = {
    "F821": "{} would be undefined",
    "F811": "{} would be defined twice",
    "F601": "the key {} would be given twice",
}


class Fault(NamedTuple):
    path: str
    line: int  # from 1; 0 where there is none
    symbol: str
    message: str


# The errors on some lines of a tree, given by their text, that the pick did not have where it came from.
Checker = Callable[[Oid, Mapping[str, Collection[bytes]], Commit], list[Fault]]
Texts = dict[str, bytes]


class Gate:
    """Each file is read by itself. With a `checker`, references between files are followed too."""

    def __init__(self, pick: PickContext, checker: Checker | None) -> None:
        self._pick, self._checker = pick, checker
        self._known: dict[tuple[str, bytes], list[Fault]] = {}
        self._lines: dict[str, set[bytes]] = {}  # those that the checker is asked about

    def objections(self, trial: Mapping[Spot, Proposal]) -> dict[Spot, str]:
        """What speaks against these answers to open hunks.

        The other open hunks are tried with each side in turn, and only what is wrong both ways counts.
        """
        texts, spans = self._filled(trial, "fork")
        self._lines = lines_at_stake(self._pick, trial, texts) if self._checker else {}
        found = self._faults(texts)
        if found:
            others = self._faults(self._filled(trial, "upstream")[0])
            found = self._own(_wrong_both_ways(found, others), texts)
        said: dict[Spot, str] = {}
        for fault in found:
            for spot in self._blamed(fault, trial, spans):
                said.setdefault(spot, fault.message)
        return said

    def objection_to_whole(self, edit: Proposal) -> str | None:
        return next((fault.message for fault in self.faults_of_whole(edit)), None)

    def faults_of_whole(self, edit: Proposal) -> list[Fault]:
        """For an edit that settles whole files."""
        repo = self._pick.repo
        texts = {each.path: texts_of(repo, each)[1] for each in edit.files if each.after}
        tree = repo.edit_tree(self._pick.merged_tree, {each.path: each.after for each in edit.files})
        self._lines = {
            path: set(map(bytes.strip, text.split(b"\n"))).difference(
                map(bytes.strip, (repo.file(self._pick.onto_tree, path) or b"").split(b"\n"))
            )
            for path, text in texts.items()
        }
        return [] if tree == self._pick.onto_tree else self._own(self._faults(texts, tree), texts)

    def _filled(self, trial: Mapping[Spot, Proposal], side: Side) -> tuple[Texts, dict[Spot, range]]:
        repo = self._pick.repo
        elsewhere: dict[str, list[Splice]] = {}
        texts: Texts = {}
        spans: dict[Spot, range] = {}
        for edit in {each for answer in trial.values() for each in answer.files}:
            elsewhere.setdefault(edit.path, []).extend(splices_of(repo, edit))
            texts[edit.path] = spliced(texts_of(repo, edit)[0], elsewhere[edit.path])
        for path, file in self._pick.files.items():
            draft = file.draft
            if draft.conflict.ended != "open" or not draft.hunks:
                continue
            answers = [trial.get((path, index), hunk).resolution for index, hunk in enumerate(draft.hunks)]
            chosen = [
                getattr(hunk, side) if text is None else text
                for hunk, text in zip(draft.hunks, answers, strict=True)
            ]
            texts[path], lines = draft.filled(chosen)
            spans |= {(path, index): span for index, span in enumerate(lines)}
            if path in elsewhere:
                texts[path] = _with_splices(file, chosen, elsewhere[path])
        return texts, spans

    def _faults(self, texts: Texts, tree: Oid | None = None) -> list[Fault]:
        found = self._within(texts)
        if self._checker and any(self._lines.values()):
            found += self._between_files(self._checker, texts, tree)
        return found

    def _within(self, texts: Texts) -> list[Fault]:
        fresh = {path: text for path, text in texts.items() if (path, text) not in self._known}
        self._known |= {file: [] for file in fresh.items()}
        for fault in _faults_within(fresh):
            self._known[fault.path, fresh[fault.path]].append(fault)
        return [fault for file in texts.items() for fault in self._known[file]]

    def _between_files(self, checker: Checker, texts: Texts, tree: Oid | None) -> list[Fault]:
        pick, repo = self._pick, self._pick.repo
        if tree is None:
            entries = {
                path: rewritten(repo, path, repo.entry(pick.merged_tree, path), text).after
                for path, text in texts.items()
            }
            settled = {d.path: d.conflict.result for d in pick.drafts if d.conflict.ended != "open"}
            tree = repo.edit_tree(pick.merged_tree, settled | entries)
        return checker(tree, self._lines, pick.change)

    def _own(self, faults: Sequence[Fault], texts: Texts) -> list[Fault]:
        """Without those that either side had already, and those that are there however the hunks end."""
        if not faults:
            return []
        pick = self._pick
        excused: Counter[tuple[str, str]] = Counter()
        for side, tree in (("upstream", pick.onto_tree), ("fork", pick.change.tree)):
            versions = {
                path: getattr(pick.files[path].versions, side)
                if path in pick.files
                else pick.repo.file(tree, path) or b""
                for path in texts.keys() & {fault.path for fault in faults}
            }
            excused |= _counted(self._within(versions))
        if _less(faults, excused):
            one, other = (_counted(self._faults(self._filled({}, side)[0])) for side in ("upstream", "fork"))
            excused |= one & other
        return _less(faults, excused)

    def _blamed(
        self, fault: Fault, trial: Mapping[Spot, Proposal], spans: Mapping[Spot, range]
    ) -> list[Spot]:
        """The answers that a fault is laid to: the one that it stands in, else those that have its name."""
        near = [
            spot for spot, edit in trial.items() if fault.path in (spot[0], *(f.path for f in edit.files))
        ]
        if inside := [
            spot for spot in near if spot[0] == fault.path and fault.line - 1 in spans.get(spot, ())
        ]:
            return inside
        if fault.symbol:
            pattern, files = word(fault.symbol.rpartition(".")[2].encode()), self._pick.files
            for spots in (near, trial):
                hunks = (
                    (spot, hunk)
                    for spot in spots
                    for hunk in files[spot[0]].draft.hunks[spot[1] : spot[1] + 1]
                )
                if naming := [spot for spot, hunk in hunks if pattern.search(render([hunk.sides]))]:
                    return naming
        return near or list(trial)


def _with_splices(file: FileContext, chosen: Sequence[bytes], splices: Sequence[Splice]) -> bytes:
    """Edits elsewhere in a conflicted file are numbered by its lines at the stop, markers and all."""
    marked = render(file.draft.segments())
    lines = split_lines(marked)
    own = (
        Splice(file.path, hunk.settled_line, b"".join(lines[settled_span(hunk)]), text)
        for hunk, text in zip(file.draft.placed_hunks(), chosen, strict=True)
    )
    return spliced(marked, [*splices, *own])


def _counted(faults: Iterable[Fault]) -> Counter[tuple[str, str]]:
    return Counter((fault.path, fault.message) for fault in faults if fault.message != BROKEN)


def _less(faults: Iterable[Fault], excused: Counter[tuple[str, str]]) -> list[Fault]:
    seen: Counter[tuple[str, str]] = Counter()
    left = []
    for fault in faults:
        seen[fault.path, fault.message] += 1
        if seen[fault.path, fault.message] > excused[fault.path, fault.message]:
            left.append(fault)
    return left


def _wrong_both_ways(one: Sequence[Fault], other: Sequence[Fault]) -> list[Fault]:
    """A filling that does not parse says nothing about names."""
    broken, also_broken = ({fault.path for fault in way if fault.message == BROKEN} for way in (one, other))
    said = {(fault.path, fault.message) for fault in other}
    return [
        *(f for f in one if (f.path, f.message) in said or (f.path in also_broken and f.message != BROKEN)),
        *(f._replace(line=0) for f in other if f.path in broken - also_broken),
    ]


def _faults_within(texts: Texts) -> list[Fault]:
    # Ruff reads only UTF-8.
    python = {
        path: text.decode("utf-8", "replace").encode()
        for path, text in texts.items()
        if language_of(path) is Python
    }
    found = list(_python_faults(python))
    flaws = ((path, read_source(path, text).flaw()) for path, text in texts.items() if path not in python)
    return found + [Fault(path, 0, "", flaw) for path, flaw in flaws if flaw]


def _python_faults(texts: Texts) -> Iterator[Fault]:
    for path, diagnostics in lint(texts, [*_RULES, *REFUSED_BY_COMPILER]).items():
        if any(each.code not in _RULES for each in diagnostics):
            yield Fault(path, 0, "", BROKEN)
        else:
            for each in diagnostics:
                yield Fault(path, each.line, each.symbol or "", _RULES[each.code].format(each.symbol))
