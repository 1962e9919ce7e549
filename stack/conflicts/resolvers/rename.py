"""Upstream only respelled something here, as it did elsewhere too: the fork's lines follow."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher

from stack.compare.upstream import Rename
from stack.conflicts.combine import combine_lines
from stack.conflicts.context import FileContext, HunkContext, Side
from stack.edits import Proposal
from stack.git.markers import Hunk
from stack.languages.names import Role, roles_in, without_layout, written_in
from stack.languages.source import NAME, Source, word
from stack.text import decode, split_lines

_MOST_TOKENS = 4000
_LONGEST_REWRITE = 12  # terms
_TIMES_REWRITTEN = 3
_LINES_READ = 50
_NAME = re.compile(NAME)
_PART = re.compile(rb"[A-Z]+(?![a-z])_*|[A-Z]?[^A-Z_]+_*|_+")
_BEFORE_AND_AFTER: tuple[Side, Side] = ("base", "upstream")
_CHAIN = re.compile(NAME + rb"(?:(?:(?:\(\))?\.|::)" + NAME + rb")*")


def resolve(context: HunkContext) -> Proposal | None:
    """Renames that upstream made throughout the project."""
    file, hunk = context.file, context.hunk
    # A name that upstream's file goes on using was not renamed, which saves a search.
    renames = {
        rename
        for rename in _renames(file.language, hunk.base, hunk.upstream)
        if _is_mostly_gone(file, rename.old)
    }
    merged = _follow(context, renames)
    if merged is None or any(_fork_disagrees(context, rename) for rename in renames):
        return None
    if not file.pick.upstream.names.confirmed(renames, file.language.suffixes, _upcoming(file)):
        return None
    # Never sure: a new name may be a new meaning, such as another unit.
    return Proposal("rename", "likely", f"upstream renamed {_listed(renames)} throughout the project", merged)


def rewrite(context: HunkContext) -> Proposal | None:
    """What only this file shows."""
    file, hunk = context.file, context.hunk
    renames = _renames(file.language, hunk.base, hunk.upstream)
    replaced = {rename for rename in renames if not word(rename.old).search(hunk.fork)}
    # A variable that each side gave a name of its own is one thing under two names.
    replaced -= {rename for rename in replaced if rename.old in written_in(file.language, hunk.base)}
    repeated = {
        each for each in _rewrites(file.language, hunk.base, hunk.upstream) if _is_repeated(file, each)
    }
    respelled = _follow(context, replaced)
    if respelled is not None and not _is_any_moved(context, replaced):
        evidence = f"upstream only changed {_listed(replaced)}, in lines that the pick replaces"
        return Proposal("respelled", "likely", evidence, respelled)
    if not repeated or _is_any_moved(context, repeated) or left_behind(context):
        return None
    ways = {way for change in repeated if (way := _way_of(change)) and not file.count("upstream", way.old)}
    # Where every attribute is now reached in one new way, so is one that only the fork reads.
    repeated |= {way for way in ways if _gained(file, way.new) >= file.count("base", way.old)}
    base, fork = (_rewritten(file.language, text, repeated) for text in (hunk.base, hunk.fork))
    merged = None if any(word(way.old).search(fork) for way in ways) else _merged(context, base, fork)
    evidence = f"upstream changed {_listed(repeated)} at least {_TIMES_REWRITTEN} times in this file"
    return None if merged is None else Proposal("rewrite", "likely", evidence, merged)


def left_behind(context: HunkContext) -> bytes | None:
    """A name that the fork adds to a family, such as an enum, whose common start upstream has changed."""
    file, hunk = context.file, context.hunk
    own = [name for name in _NAME.findall(hunk.fork) if not file.count("base", name)]
    for old, new in _renames(file.language, hunk.base, hunk.upstream) if own else ():
        parts = [_PART.findall(name) for name in (old, new)]
        while all(len(each) > 1 for each in parts) and parts[0][-1] == parts[1][-1]:
            parts = [each[:-1] for each in parts]
        start = b"".join(parts[0])
        then, now = (sum(name.startswith(start) for name in file.words(side)) for side in _BEFORE_AND_AFTER)
        if start != old and then > 1 and 2 * now < then:
            return next((name for name in own if name.startswith(start)), None)
    return None


def _rewritten(language: type[Source], text: bytes, changes: Collection[Rename]) -> bytes:
    new_texts, parts, done = dict(changes), [], 0
    pattern = _any_of(new_texts)
    for _, start in _terms(language, text):
        if start >= done and (found := pattern.match(text, start)):
            new = new_texts[found[0]]
            # A whole line goes with its margin.
            parts += [text[done:start] if new else text[done:start].rstrip(b" \t"), new]
            done = found.end()
    return b"".join([*parts, text[done:]])


def _any_of(phrases: Collection[bytes]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(word(phrase).pattern for phrase in sorted(phrases, key=len, reverse=True)))


def _merged(context: HunkContext, base: bytes, fork: bytes) -> bytes | None:
    """`base` and `fork` are respelled already."""
    upstream, language = context.hunk.upstream, context.file.language
    is_rewrapped = without_layout(language, base) == without_layout(language, upstream)
    return fork if is_rewrapped else combine_lines(base, upstream, fork)


def _listed(renames: Collection[Rename]) -> str:
    return ", ".join(
        decode(b" ".join(b" to ".join((rename.old, rename.new or b"nothing")).split()))
        for rename in sorted(renames)
    )


def _terms(language: type[Source], text: bytes) -> list[tuple[bytes, int]]:
    """The tokens and their offsets, with a dotted name as one."""
    terms, done = [], 0
    for token in language.tokens(text):
        if token.start >= done:
            chain = _CHAIN.match(text, token.start) if token.kind == "name" else None
            terms.append((chain[0] if chain else token.text, token.start))
            done = token.start + len(terms[-1][0])
    return terms


def _replacements(
    language: type[Source], base: bytes, changed: bytes
) -> Iterator[tuple[list[tuple[bytes, int]], list[tuple[bytes, int]]]]:
    old, new = _terms(language, base), _terms(language, changed)
    if language.is_code and max(len(old), len(new)) <= _MOST_TOKENS:
        matcher = SequenceMatcher(None, [text for text, _ in old], [text for text, _ in new])
        for action, start, end, new_start, new_end in matcher.get_opcodes():
            if action == "insert" and 0 < start < len(old):
                # It is known by the terms on either side.
                yield old[start - 1 : end + 1], new[new_start - 1 : new_end + 1]
            elif action != "equal" and start < end:
                yield old[start:end], new[new_start:new_end]


def _renames(language: type[Source], base: bytes, changed: bytes) -> set[Rename]:
    return {
        rename
        for old, new in _replacements(language, base, changed)
        if len(old) == len(new)
        for (before, _), (after, _) in zip(old, new, strict=True)
        if _CHAIN.fullmatch(before) and _CHAIN.fullmatch(after)
        for rename in _renames_between(before, after)
        if language.reserved.isdisjoint(rename)
    }


def _renames_between(before: bytes, after: bytes) -> Iterator[Rename]:
    old, new = _NAME.findall(before), _NAME.findall(after)
    if _NAME.sub(b"", before) == _NAME.sub(b"", after):
        yield from (Rename(*pair) for pair in zip(old, new, strict=True) if pair[0] != pair[1])
    elif len(old) > 1 and old[-1] == new[-1]:
        yield Rename(before, after)


def _rewrites(language: type[Source], base: bytes, changed: bytes) -> Iterator[Rename]:
    """Any short run of code on one line that became another, and any whole line that went."""
    for old, new in _replacements(language, base, changed):
        if not new:
            line = base[base.rfind(b"\n", 0, old[0][1]) + 1 :].partition(b"\n")[0].lstrip() + b"\n"
            if line.strip() == base[old[0][1] : old[-1][1] + len(old[-1][0])] and _NAME.search(line):
                yield Rename(line, b"")
            continue
        is_one_for_one = len(old) == len(new)
        for one, other in (
            zip(([term] for term in old), ([term] for term in new), strict=True)
            if is_one_for_one
            else [(old, new)]
        ):
            before, after = (
                text[run[0][1] : run[-1][1] + len(run[-1][0])]
                for text, run in ((base, one), (changed, other))
            )
            if (
                max(len(one), len(other)) <= _LONGEST_REWRITE
                and _NAME.match(before)
                and b"\n" not in before + after
            ):
                yield Rename(before, after)


def _is_repeated(file: FileContext, change: Rename) -> bool:
    """`a.port` to `b().port` counts along with `a.host` to `b().host`."""
    if not change.new:
        gone = file.count("base", change.old) - file.count("upstream", change.old)
        return gone >= _TIMES_REWRITTEN and _is_mostly_gone(file, change.old)
    return any(
        min(-_gained(file, old), _gained(file, new)) >= _TIMES_REWRITTEN
        for old, new in filter(None, (change, _way_of(change)))
    )


def _way_of(change: Rename) -> Rename | None:
    """The `a` to `b()` of `a.port` to `b().port`."""
    (old, _, last), (new, _, other) = change.old.rpartition(b"."), change.new.rpartition(b".")
    return Rename(old, new) if old and new and last == other else None


def _gained(file: FileContext, phrase: bytes) -> int:
    return file.count("upstream", phrase) - file.count("base", phrase)


def _is_mostly_gone(file: FileContext, name: bytes) -> bool:
    return 2 * file.count("upstream", name) <= file.count("base", name)


def _follow(context: HunkContext, renames: Collection[Rename]) -> bytes | None:
    """The resolution, supposing that these are renames."""
    new_names = dict(renames)
    if not renames or len(new_names) < len(renames) or left_behind(context):
        return None
    base, fork = _renamed(context, "base", new_names), _renamed(context, "fork", new_names)
    return _merged(context, base, fork)


def _renamed(context: HunkContext, side: Side, new_names: dict[bytes, bytes]) -> bytes:
    """Apply the renames to one side of the hunk."""
    text: bytes = getattr(context.hunk, side)
    pattern = _any_of(new_names)
    base_roles = {
        (token.text, role) for token, role in roles_in(*context.within("base")) if token.text in new_names
    }
    renames_an_attribute = any(role.kind == "attribute" for _, role in base_roles)
    parts, done = [], 0
    for token, role in roles_in(*context.within(side)):
        found = pattern.match(text, token.start) if token.start >= done else None
        if found is None:
            continue
        if found[0] != token.text:
            follows = role.kind != "attribute"  # a dotted name follows only from its start
        elif (token.text, role) in base_roles or _was_renamed_as(context.file, token.text, role):
            follows = True
        else:
            # Another receiver often has the same attribute. A keyword or variable is somebody else's.
            follows = role.kind == "attribute" and renames_an_attribute
        if follows:
            parts += [text[done : token.start], new_names[found[0]]]
            done = found.end()
    return b"".join([*parts, text[done:]])


def _was_renamed_as(file: FileContext, name: bytes, role: Role) -> bool:
    def plays(source: Source) -> bool:
        lines = list(source.lines_with(name))[:_LINES_READ]
        return any(
            (token.text, its) == (name, role)
            for n in lines
            if source.code(n)
            for token, its in roles_in(source, range(n, n + 1))
        )

    return plays(file.version("base")) and not plays(file.version("upstream"))


def _upcoming(file: FileContext) -> Iterator[Rename]:
    """The candidates in the pick's other hunks."""
    for other in file.pick.files.values():
        for hunk in (
            other.draft.hunks[index] for index in other.draft.open if other.language is file.language
        ):
            if _is_nearly_as_long(hunk.sides):
                yield from (
                    r
                    for r in _renames(file.language, hunk.base, hunk.upstream)
                    if _is_mostly_gone(other, r.old)
                )


def _is_nearly_as_long(hunk: Hunk) -> bool:
    return len(hunk.upstream) <= 2 * len(hunk.base) <= 4 * len(hunk.upstream)


def _fork_disagrees(context: HunkContext, rename: Rename) -> bool:
    """Whether the fork does something with either name that following the rename would get wrong."""
    hunk, language = context.hunk, context.file.language
    old, new = word(rename.old), word(rename.new)
    if new.search(hunk.fork) and old.search(hunk.fork) and not new.search(hunk.base):
        return True
    if rename.old in written_in(language, hunk.base) and not old.search(hunk.fork):
        return True
    # Where the fork swaps this very name for another, the two sides have chosen differently.
    theirs = _renames(language, hunk.base, hunk.fork)
    return _is_any_moved(context, [rename]) or any(
        other.old == rename.old and other.new != rename.new for other in theirs
    )


def _is_any_moved(context: HunkContext, renames: Collection[Rename]) -> bool:
    """Lines that the fork has moved out of the hunk would keep the old name there."""
    hunk, versions = context.hunk, context.file.versions
    leaving = {
        line.strip() for line in split_lines(hunk.base) if any(word(old).search(line) for old, _ in renames)
    }
    return any(
        line not in hunk.fork and versions.fork.count(line) >= versions.base.count(line) for line in leaving
    )
