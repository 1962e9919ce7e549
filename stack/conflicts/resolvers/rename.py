"""Upstream only renamed something here, as it did throughout the project: the fork's lines follow."""

import builtins
import keyword
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from stack.compare.renamed_names import Rename
from stack.conflicts.combine import combine_lines
from stack.conflicts.resolvers.scene import Scene
from stack.conflicts.source import NAME, STRING, defines, indent, language, word
from stack.git.markers import Hunk
from stack.text import split_lines

_MOST_TOKENS = 4000
_CHAIN_NAME = re.compile(NAME)
_CHAIN = re.compile(NAME + rb"(?:(?:\(\))?\." + NAME + rb")*")
_TOKEN = re.compile(STRING + rb"|#[^\n]*|//[^\n]*|\d\w*|" + _CHAIN.pattern + rb"|\S")
_RESERVED = {name.encode() for name in (*keyword.kwlist, *dir(builtins), "true", "false", "null", "self")}


def resolve(scene: Scene) -> bytes | None:
    hunk, suffixes = scene.hunk, language(scene.path)
    renames = set(_candidates(hunk.base, hunk.upstream)) if suffixes else set()
    # A name that upstream's file goes on using was not renamed, which saves a search.
    renames = {rename for rename in renames if _mostly_gone(scene, rename.old)}
    merged = _merge(hunk, renames)
    if merged is None or any(_fork_disagrees(scene, rename) for rename in renames):
        return None
    return merged if scene.project.renames.confirmed(renames, suffixes, _upcoming(scene)) else None


def _merge(hunk: Hunk, renames: set[Rename]) -> bytes | None:
    """The resolution, supposing that these are renames."""
    if not renames or len({rename.old for rename in renames}) < len(renames):
        return None
    base, fork = _apply(renames, hunk.base), _apply(renames, hunk.fork)
    rewrapped = _layout_free(base) == _layout_free(hunk.upstream)
    return fork if rewrapped else combine_lines(base, hunk.upstream, fork)


def _upcoming(scene: Scene) -> Iterator[Rename]:
    """The candidates that would clear the pick's other hunks."""
    for draft in scene.project.drafts.values():
        for hunk in (draft.hunks[index].sides for index in draft.open):
            renames = set(_candidates(hunk.base, hunk.upstream))
            if _merge(hunk, renames) is not None:
                yield from renames


def _candidates(base: bytes, upstream: bytes) -> Iterator[Rename]:
    old, new = _TOKEN.findall(base), _TOKEN.findall(upstream)
    if max(len(old), len(new)) > _MOST_TOKENS:
        return
    for action, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if action == "replace" and old_end - old_start == new_end - new_start:
            for before, after in zip(old[old_start:old_end], new[new_start:new_end], strict=True):
                if _CHAIN.fullmatch(before) and _CHAIN.fullmatch(after):
                    yield from (r for r in _renames_between(before, after) if _RESERVED.isdisjoint(r))


def _renames_between(before: bytes, after: bytes) -> Iterator[Rename]:
    old, new = _CHAIN_NAME.findall(before), _CHAIN_NAME.findall(after)
    if _CHAIN_NAME.sub(b"", before) == _CHAIN_NAME.sub(b"", after):
        yield from (Rename(*pair) for pair in zip(old, new, strict=True) if pair[0] != pair[1])
    elif len(old) > 1 and old[-1] == new[-1]:
        yield Rename(before, after)


def _mostly_gone(scene: Scene, name: bytes) -> bool:
    pattern = word(name)
    return 2 * len(pattern.findall(scene.files.upstream)) <= len(pattern.findall(scene.files.base))


def _fork_disagrees(scene: Scene, rename: Rename) -> bool:
    """Whether the fork does something with either name that following the rename would get wrong."""
    old, new = word(rename.old), word(rename.new)
    if new.search(scene.hunk.fork) and old.search(scene.hunk.fork) and not new.search(scene.hunk.base):
        return True
    if defines(scene.hunk.base, rename.old) and not old.search(scene.hunk.fork):
        return True
    # Lines that the fork has moved out of the hunk would keep the old name there.
    leaving = {line.strip() for line in split_lines(scene.hunk.base) if old.search(line)}
    if any(line not in scene.hunk.fork and _has_moved(scene, line) for line in leaving):
        return True
    # Where the fork swaps this very name for another, the two sides have chosen differently.
    theirs = _candidates(scene.hunk.base, scene.hunk.fork)
    return any(other.old == rename.old and other.new != rename.new for other in theirs)


def _has_moved(scene: Scene, line: bytes) -> bool:
    return scene.files.fork.count(line) >= scene.files.base.count(line)


def _apply(renames: set[Rename], text: bytes) -> bytes:
    new_names = dict(renames)
    longest_first = sorted(new_names, key=len, reverse=True)
    pattern = re.compile(b"|".join(word(old).pattern for old in longest_first))
    return pattern.sub(lambda found: new_names[found[0]], text)


def _layout_free(text: bytes) -> list[bytes]:
    """The tokens, without the line breaks and closing commas that a formatter puts inside brackets."""
    tokens: list[bytes] = []
    depth = 0
    for line in split_lines(text):
        if depth <= 0 and line.strip():
            tokens.append(b"\n" + indent(line))
        for token in _TOKEN.findall(line):
            depth += (token in (b"(", b"[", b"{")) - (token in (b")", b"]", b"}"))
            if token in (b")", b"]", b"}") and tokens[-1] == b"," and line.lstrip().startswith(token):
                tokens.pop()
            tokens.append(token)
    return tokens
