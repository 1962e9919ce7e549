"""Both sides claim one name or number."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stack.checks.findings import Finding
from stack.checks.merged.bump import Bump, Versions
from stack.checks.parsed.stored import with_stored_facts
from stack.git.diffs import deltas
from stack.git.repo import Repo
from stack.languages.claims import Repeat, repeats
from stack.languages.known import language_of, read_source
from stack.languages.parsed.source import Parsed
from stack.languages.source import as_name
from stack.rules import Rule

_COUNTER = re.compile(
    rb"""\b([A-Za-z_]\w*)["']?(?::\s*\w+\s*=|\s*[:=]|\s)\s*["'(]?(\d+)["')]?[,;]?(?:\s*(?:#|//|/\*).*)?$"""
)
_LONGEST_LINE = 120


def claimed_twice(repo: Repo, path: str, text: bytes, sides: Sequence[bytes]) -> Iterator[Finding]:
    for repeat in _new_repeats(repo, path, text, sides):
        yield _finding(path, repeat)


def double_claims(bump: Bump) -> Iterator[Finding]:
    for path, repeat in bump.in_each_file(_repeats_of_the_merge, list[Repeat]):
        yield bump.placed(_finding(path, repeat), repeat.first_line + 1)
    for change in bump.changed:
        language = language_of(change.path)
        if change.new and issubclass(language, Parsed) and language.sharing == "folder":
            yield from _also_in_its_folder(bump, change.path)


def _repeats_of_the_merge(repo: Repo, file: Versions) -> list[Repeat]:
    sides = file.base, file.old_tip
    return [] if file.tip in sides else _new_repeats(repo, file.path, file.tip, sides)


def unparsable_data(bump: Bump) -> Iterator[Finding]:
    """Each side is valid, and the two together are not, as with one TOML table twice."""
    for path, flaw in bump.in_each_file(_flaws_of_the_merge, list[str]):
        yield Finding.of(Rule.SYNTAX, path, 0, "", f"both sides were valid, and now {flaw}")


def _flaws_of_the_merge(repo: Repo, file: Versions) -> Iterator[str]:
    flaw = None if language_of(file.path).is_code else read_source(file.path, file.tip).flaw()
    if flaw and not any(read_source(file.path, side).flaw() for side in (file.base, file.old_tip)):
        yield flaw


def _new_repeats(repo: Repo, path: str, text: bytes, sides: Sequence[bytes]) -> list[Repeat]:
    found = repeats(with_stored_facts(repo, path, text))
    for side in sides if found else ():
        excused = Counter(repeat.what for repeat in repeats(with_stored_facts(repo, path, side)))
        left = []
        for repeat in found:
            excused[repeat.what] -= 1
            if excused[repeat.what] < 0:
                left.append(repeat)
        found = left
    return found


def _finding(path: str, repeat: Repeat) -> Finding:
    message = f"{repeat.what} is on line {repeat.first_line + 1} already; neither side had it twice"
    return Finding.of(Rule.CLAIMED_TWICE, path, repeat.line + 1, repeat.symbol, message)


def _also_in_its_folder(bump: Bump, path: str) -> Iterator[Finding]:
    """Where the files of a folder share one scope."""

    def names(text: bytes, file: str) -> dict[tuple[str, ...], int]:
        found = with_stored_facts(bump.repo, file, text).definitions()
        return {(*definition.scope, definition.name): definition.lines.start for definition in found}

    ours, upstreams = names(bump.text(bump.tip, path), path), names(bump.text(bump.base, path), path)
    own = {name for name in ours.keys() - upstreams.keys() if name[-1] not in ("_", "init", "main")}
    folder = bump.repo.entry(bump.tip, posixpath.dirname(path)) if "/" in path else None
    for file in bump.repo.tree(folder.oid if folder else bump.tip) if own else ():
        other = posixpath.join(posixpath.dirname(path), file)
        old, new = bump.upstream.entries(other)
        if other == path or old == new or language_of(other) is not language_of(path):
            continue
        text = bump.text(bump.tip, other)
        if not any(name[-1].encode() in text for name in own):
            continue
        for name in own & (names(text, other).keys() - names(bump.text(bump.old_tip, other), other).keys()):
            message = f'upstream now defines "{name[-1]}" too, in {file}'
            yield bump.finding(Rule.CLAIMED_TWICE, path, ours[name] + 1, name[-1], message)


def same_counters(bump: Bump) -> Iterator[Finding]:
    """Git sees one change where both sides took the next number."""
    if bump.changed:
        yield from (finding for _, finding in bump.in_each_file(_raised_by_both, list[Finding]))


def _raised_by_both(repo: Repo, file: Versions) -> Iterator[Finding]:
    ours = _raised(file.old_base, file.old_tip)
    for line in ours.keys() & _raised(file.old_base, file.base).keys() if ours else ():
        lines = [text.strip() for text in file.tip.split(b"\n")]
        if line in lines:
            name, value = ours[line]
            message = f"both sides have raised {name} to {value}, so that number has two meanings"
            yield Finding.of(Rule.SAME_COUNTER, file.path, lines.index(line) + 1, name, message)


def _raised(old: bytes, new: bytes) -> dict[bytes, tuple[str, int]]:
    """By its new line, each name whose number went up by one."""
    old_lines, new_lines, found = old.split(b"\n"), new.split(b"\n"), {}
    for delta in deltas(old, new):
        before = {line.strip() for line in old_lines[delta.old_start : delta.old_end]}
        for line in map(bytes.strip, new_lines[delta.new_start : delta.new_end] if before else ()):
            counter = _COUNTER.search(line) if len(line) < _LONGEST_LINE else None
            if (
                counter
                and line[: counter.start(2)] + b"%d" % (int(counter[2]) - 1) + line[counter.end(2) :]
                in before
            ):
                found[line] = as_name(counter[1]), int(counter[2])
    return found
