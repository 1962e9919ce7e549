"""What a release's name says, and which of two releases is the newer."""

import re
from typing import NamedTuple

from stack.git.history import drift
from stack.git.repo import Repo
from stack.git.revisions import Revision

_DOTTED = re.compile(r"(.*?)(\d+(?:[._]\d+)+|\d{4}-\d\d-\d\d)(.*)")
_PLAIN = re.compile(r"(.*?)(\d+)(\D*\d*)")
_PRE_RELEASE = re.compile(
    r"[-._~]?(a|b|m|alpha|beta|rc|cr|dev|pre|preview|nightly|snapshot|next|canary)(?![a-z]).*", re.I
)
_POST_RELEASE = re.compile(r"[-._]?(post|p|patch|sp)\.?\d+|[-._](final|release|ga)", re.I)
_LETTERS = re.compile(r"(?!rc)[a-z]{1,2}")


class ReleaseName(NamedTuple):
    prefix: str
    flavour: str  # a suffix that all such releases have, without its digits
    is_dotted: bool
    order: tuple[tuple[int, ...], bool, tuple[int, ...]]  # the version, whether final, the suffix's numbers
    is_lettered: bool = False  # 3.3a may come after 3.3, or be its alpha: only history tells

    @property
    def series(self) -> tuple[str, str]:
        """The same for OpenSSL_1_1 and openssl-v3.0."""
        return re.sub(r"[-_./]|(?<![a-z])v$", "", self.prefix.lower()), self.flavour

    @property
    def is_final(self) -> bool:
        return self.order[1]

    @property
    def is_plain(self) -> bool:
        """Whether it is no more than a word and a version, unlike most commit ids."""
        return not self.flavour and not re.search(r"\d", self.prefix)


def read_name(tag: str) -> ReleaseName | None:
    found = _DOTTED.fullmatch(tag) or _PLAIN.fullmatch(tag)
    if found is None:
        return None
    prefix, version, suffix = found.groups()
    is_final = not _PRE_RELEASE.fullmatch(suffix)
    flavour = ""
    if is_final and not _POST_RELEASE.fullmatch(suffix):
        flavour = re.sub(r"\d+", "#", suffix)
    numbers = _numbers_in(version)
    while len(numbers) > 1 and numbers[-1] == 0:
        numbers = numbers[:-1]
    if found.re is _DOTTED and _LETTERS.fullmatch(suffix):
        return ReleaseName(prefix, "", True, (numbers, True, tuple(suffix.encode())), is_lettered=True)
    return ReleaseName(prefix, flavour, found.re is _DOTTED, (numbers, is_final, _numbers_in(suffix)))


def _numbers_in(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def is_newer(repo: Repo, one: Revision, other: Revision) -> bool:
    """Release tags need not descend from each other, so versions decide, and failing them the history."""
    if one.commit == other.commit:
        return False
    first, second = read_name(one.ref), read_name(other.ref)
    if first and second:
        are_comparable = first.is_dotted and second.is_dotted and first.flavour == second.flavour
        if first.order[0] == second.order[0] and (first.is_lettered or second.is_lettered):
            are_comparable = False
        if are_comparable and first.order != second.order:
            return first.order > second.order

    return drift(repo, other.commit, one.commit) > drift(repo, one.commit, other.commit)
