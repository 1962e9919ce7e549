"""Upstream only respelled something here, as it did elsewhere too: the fork's lines follow."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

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
_CHAIN = re.compile(NAME + rb"(?:(?:(?:\(\))?\.|::)" + NAME + rb")*")


class _Term(NamedTuple):
    """A token, or a whole dotted name."""

    text: bytes
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def resolve(context: HunkContext) -> Proposal | None:
    """Renames that upstream made throughout the project."""
    file, hunk = context.file, context.hunk
    renames = set(_possible_renames(file, hunk))
    merged = _follow(context, renames)
    if merged is None or any(_fork_disagrees(context, rename) for rename in renames):
        return None
    if not file.pick.upstream.names.confirmed(renames, file.language.suffixes, _upcoming(file)):
        return None
    # Never sure: a new name may be a new meaning, such as another unit.
    return Proposal("rename", "likely", f"upstream renamed {_listed(renames)} throughout the project", merged)


def _possible_renames(file: FileContext, hunk: Hunk) -> Iterator[Rename]:
    for rename in _renames(file.language, hunk.base, hunk.upstream):
        # A name that upstream's file goes on using was not renamed, which saves a search.
        if _is_mostly_gone(file, rename.old):
            yield rename


def rewrite(context: HunkContext) -> Proposal | None:
    """Changes of spelling that only this file shows."""
    return _respelled(context) or _repeated_rewrite(context)


def _respelled(context: HunkContext) -> Proposal | None:
    """Upstream only changed names that the fork's side no longer has."""
    language, hunk = context.file.language, context.hunk
    replaced = set()
    for rename in _renames(language, hunk.base, hunk.upstream):
        # A variable that each side gave a name of its own is one thing under two names.
        if not word(rename.old).search(hunk.fork) and rename.old not in written_in(language, hunk.base):
            replaced.add(rename)
    merged = _follow(context, replaced)
    if merged is None or _is_any_moved(context, replaced):
        return None
    evidence = f"upstream only changed {_listed(replaced)}, in lines that the pick replaces"
    return Proposal("respelled", "likely", evidence, merged)


def _repeated_rewrite(context: HunkContext) -> Proposal | None:
    """Upstream made the same change several times in the file, so the fork's lines get it too."""
    file, hunk = context.file, context.hunk
    rewrites = _rewrites(file.language, hunk.base, hunk.upstream)
    repeated = {change for change in rewrites if _is_repeated(file, change)}
    if not repeated or _is_any_moved(context, repeated) or name_with_old_prefix(context):
        return None
    receivers = set()
    for change in repeated:
        receiver = _receiver_change(change)
        if receiver and not file.count("upstream", receiver.old):
            receivers.add(receiver)
    # Where every attribute is now reached in one new way, so is one that only the fork reads.
    for receiver in receivers:
        if _gained(file, receiver.new) >= file.count("base", receiver.old):
            repeated.add(receiver)
    fork = _rewritten(file.language, hunk.fork, repeated)
    if any(word(receiver.old).search(fork) for receiver in receivers):
        return None
    merged = _merged(context, _rewritten(file.language, hunk.base, repeated), fork)
    if merged is None:
        return None
    evidence = f"upstream changed {_listed(repeated)} at least {_TIMES_REWRITTEN} times in this file"
    return Proposal("rewrite", "likely", evidence, merged)


def name_with_old_prefix(context: HunkContext) -> bytes | None:
    """A name that the fork adds to a family, such as an enum, whose common prefix upstream has changed."""
    file, hunk = context.file, context.hunk
    own = [name for name in _NAME.findall(hunk.fork) if not file.count("base", name)]
    if not own:
        return None
    for old, new in _renames(file.language, hunk.base, hunk.upstream):
        prefix = _changed_prefix(old, new)
        then = sum(name.startswith(prefix) for name in file.words("base"))
        now = sum(name.startswith(prefix) for name in file.words("upstream"))
        if prefix != old and then > 1 and 2 * now < then:
            return next((name for name in own if name.startswith(prefix)), None)
    return None


def _changed_prefix(old: bytes, new: bytes) -> bytes:
    """The `COLOR_` of `COLOR_RED` to `HUE_RED`."""
    old_parts, new_parts = _PART.findall(old), _PART.findall(new)
    while len(old_parts) > 1 and len(new_parts) > 1 and old_parts[-1] == new_parts[-1]:
        old_parts.pop()
        new_parts.pop()
    return b"".join(old_parts)


def _rewritten(language: type[Source], text: bytes, changes: Collection[Rename]) -> bytes:
    new_texts = dict(changes)
    pattern = _any_of(new_texts)
    parts = []
    done = 0
    for _, start in _terms(language, text):
        if start >= done and (found := pattern.match(text, start)):
            before, new = text[done:start], new_texts[found[0]]
            if not new:
                before = before.rstrip(b" \t")  # a whole line goes with its margin
            parts += [before, new]
            done = found.end()
    return b"".join([*parts, text[done:]])


def _any_of(phrases: Collection[bytes]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(word(phrase).pattern for phrase in sorted(phrases, key=len, reverse=True)))


def _merged(context: HunkContext, base: bytes, fork: bytes) -> bytes | None:
    """`base` and `fork` are respelled already."""
    upstream, language = context.hunk.upstream, context.file.language
    if without_layout(language, base) == without_layout(language, upstream):
        return fork
    return combine_lines(base, upstream, fork)


def _listed(renames: Collection[Rename]) -> str:
    phrases = []
    for old, new in sorted(renames):
        phrase = old + b" to " + (new or b"nothing")
        phrases.append(decode(b" ".join(phrase.split())))
    return ", ".join(phrases)


def _terms(language: type[Source], text: bytes) -> list[_Term]:
    terms: list[_Term] = []
    for token in language.tokens(text):
        if terms and token.start < terms[-1].end:
            continue
        if token.kind == "name" and (chain := _CHAIN.match(text, token.start)):
            terms.append(_Term(chain[0], token.start))
        else:
            terms.append(_Term(token.text, token.start))
    return terms


def _replacements(
    language: type[Source], base: bytes, changed: bytes
) -> Iterator[tuple[list[_Term], list[_Term]]]:
    """Each run of the base's terms that changed, with what it became."""
    old, new = _terms(language, base), _terms(language, changed)
    if language.is_code and max(len(old), len(new)) <= _MOST_TOKENS:
        matcher = SequenceMatcher(None, [term.text for term in old], [term.text for term in new])
        for action, start, end, new_start, new_end in matcher.get_opcodes():
            if action == "insert" and 0 < start < len(old):
                # It is known by the terms on either side.
                yield old[start - 1 : end + 1], new[new_start - 1 : new_end + 1]
            elif action != "equal" and start < end:
                yield old[start:end], new[new_start:new_end]


def _renames(language: type[Source], base: bytes, changed: bytes) -> set[Rename]:
    renames: set[Rename] = set()
    for old, new in _replacements(language, base, changed):
        if len(old) != len(new):
            continue
        for before, after in zip(old, new, strict=True):
            renames.update(filter(language.reserved.isdisjoint, _renames_between(before.text, after.text)))
    return renames


def _renames_between(before: bytes, after: bytes) -> Iterator[Rename]:
    if not (_CHAIN.fullmatch(before) and _CHAIN.fullmatch(after)):
        return
    old, new = _NAME.findall(before), _NAME.findall(after)
    if _NAME.sub(b"", before) == _NAME.sub(b"", after):
        for old_name, new_name in zip(old, new, strict=True):
            if old_name != new_name:
                yield Rename(old_name, new_name)
    elif len(old) > 1 and old[-1] == new[-1]:
        yield Rename(before, after)


def _rewrites(language: type[Source], base: bytes, changed: bytes) -> Iterator[Rename]:
    """Any short run of code on one line that became another, and any whole line that went."""
    for old, new in _replacements(language, base, changed):
        before = base[old[0].start : old[-1].end]
        pairs = []
        if not new:
            line_start = base.rfind(b"\n", 0, old[0].start) + 1
            line = base[line_start:].partition(b"\n")[0].lstrip() + b"\n"
            if line.strip() == before and _NAME.search(line):
                yield Rename(line, b"")
        elif len(old) == len(new):
            pairs = [Rename(one.text, other.text) for one, other in zip(old, new, strict=True)]
        elif max(len(old), len(new)) <= _LONGEST_REWRITE:
            pairs = [Rename(before, changed[new[0].start : new[-1].end])]
        for pair in pairs:
            if _NAME.match(pair.old) and b"\n" not in pair.old + pair.new:
                yield pair


def _is_repeated(file: FileContext, change: Rename) -> bool:
    """`a.port` to `b().port` counts along with `a.host` to `b().host`."""
    if not change.new:
        gone = file.count("base", change.old) - file.count("upstream", change.old)
        return gone >= _TIMES_REWRITTEN and _is_mostly_gone(file, change.old)
    for old, new in filter(None, (change, _receiver_change(change))):
        if min(-_gained(file, old), _gained(file, new)) >= _TIMES_REWRITTEN:
            return True
    return False


def _receiver_change(change: Rename) -> Rename | None:
    """The `a` to `b()` of `a.port` to `b().port`."""
    old, _, old_attribute = change.old.rpartition(b".")
    new, _, new_attribute = change.new.rpartition(b".")
    if old and new and old_attribute == new_attribute:
        return Rename(old, new)
    return None


def _gained(file: FileContext, phrase: bytes) -> int:
    return file.count("upstream", phrase) - file.count("base", phrase)


def _is_mostly_gone(file: FileContext, name: bytes) -> bool:
    return 2 * file.count("upstream", name) <= file.count("base", name)


def _follow(context: HunkContext, renames: Collection[Rename]) -> bytes | None:
    """The resolution, supposing that these are renames."""
    new_names = dict(renames)
    if not renames or len(new_names) < len(renames) or name_with_old_prefix(context):
        return None
    base, fork = _renamed(context, "base", new_names), _renamed(context, "fork", new_names)
    return _merged(context, base, fork)


def _renamed(context: HunkContext, side: Side, new_names: dict[bytes, bytes]) -> bytes:
    """Apply the renames to one side of the hunk."""
    text: bytes = getattr(context.hunk, side)
    pattern = _any_of(new_names)
    in_base = roles_in(*context.within("base"))
    base_roles = {(token.text, role) for token, role in in_base if token.text in new_names}
    renames_an_attribute = any(role.kind == "attribute" for _, role in base_roles)
    parts, done = [], 0
    for token, role in roles_in(*context.within(side)):
        found = pattern.match(text, token.start)
        if found is None or token.start < done:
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
    return _has_role(file.version("base"), name, role) and not _has_role(file.version("upstream"), name, role)


def _has_role(source: Source, name: bytes, role: Role) -> bool:
    for line in islice(source.lines_with(name), _LINES_READ):
        if not source.code(line):
            continue
        for token, token_role in roles_in(source, range(line, line + 1)):
            if token.text == name and token_role == role:
                return True
    return False


def _upcoming(file: FileContext) -> Iterator[Rename]:
    """The possible renames in all open hunks of the pick, so that one search can confirm them together."""
    for other in file.pick.files.values():
        if other.language is not file.language:
            continue
        for index in other.draft.open:
            hunk = other.draft.hunks[index].sides
            if _is_nearly_as_long(hunk):
                yield from _possible_renames(other, hunk)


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
    if _is_any_moved(context, [rename]):
        return True
    # Where the fork swaps this very name for another, the two sides have chosen differently.
    forks_renames = _renames(language, hunk.base, hunk.fork)
    return any(other.old == rename.old and other.new != rename.new for other in forks_renames)


def _is_any_moved(context: HunkContext, renames: Collection[Rename]) -> bool:
    """Lines that the fork has moved out of the hunk would keep the old name there."""
    hunk, versions = context.hunk, context.file.versions
    for line in split_lines(hunk.base):
        if not any(word(old).search(line) for old, _ in renames):
            continue
        code = line.strip()
        if code not in hunk.fork and versions.fork.count(code) >= versions.base.count(code):
            return True
    return False
