"""Upstream's requirements at two bases, compared with each other and with the downstream's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Literal, get_args

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from stack.downstream import ranges
from stack.downstream.formats.declared import Declaration, Declared, group_key
from stack.errors import near_miss
from stack.manifest.downstream import Dependencies

Change = Literal["changed", "added", "removed"]
Status = Literal["new-conflict", "conflict", "resolved", "redundant"]
_ByName = Mapping[str, list[Declaration]]


@dataclass(frozen=True)
class UpstreamChange:
    name: str
    status: Change
    extra: str | None
    old: str | None
    new: str | None


@dataclass(frozen=True)
class Disagreement:
    name: str
    status: Status
    ours: str
    entries: tuple[Declaration, ...]  # where the downstream says so
    old: str | None  # what upstream asked for, if anything
    new: str | None
    direction: ranges.Direction | None = None
    old_direction: ranges.Direction | None = None
    acknowledged: str | None = None  # the reason

    @property
    def is_conflict(self) -> bool:
        return self.status in ("new-conflict", "conflict")

    @property
    def became_downgrade(self) -> bool:
        return self.direction == "downgrade" and self.old_direction != "downgrade"

    @property
    def fails(self) -> bool:
        return self.status == "new-conflict" and not self.acknowledged


def upstream_changes(old: Declared, new: Declared) -> list[UpstreamChange]:
    before, after = _by_extra_and_name(old), _by_extra_and_name(new)
    changes = []
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key, []), after.get(key, [])
        if _meaning(was) == _meaning(now):
            continue
        status: Change = "changed"
        if not was:
            status = "added"
        elif not now:
            status = "removed"
        extra, name = key
        changes.append(UpstreamChange(name, status, extra or None, _wording(was), _wording(now)))
    return sorted(changes, key=lambda row: (row.extra or "", get_args(Change).index(row.status)))


def disagreements(old: Declared, new: Declared, ours: Declared, settings: Dependencies) -> list[Disagreement]:
    before, after = _required_by_us(old, new, ours, settings)
    reasons: dict[str, str] = {canonicalize_name(item.name): item.reason for item in settings.acknowledged}
    rows = []
    for entries in _grouped(_installed_beside(_entries_for_upstream(new, ours), ours)):
        name = entries[0].name
        row = _compare(entries, before.get(name, []), after.get(name, []), ours.pythons & new.pythons)
        if row and row.is_conflict:
            rows.append(replace(row, acknowledged=reasons.get(name)))
        elif row:
            rows.append(row)
    # A wide override is what allows a conflicting version to be locked, so it is not redundant.
    conflicting = {row.name for row in rows if row.is_conflict}
    rows = [row for row in rows if not (row.status == "redundant" and row.name in conflicting)]
    return sorted(rows, key=lambda row: (get_args(Status).index(row.status), row.name))


def newly_excluded(old: Declared, new: Declared, ours: Declared, settings: Dependencies) -> Iterator[str]:
    """Notes on packages that upstream has come to need, and that uv is told never to install."""
    before, after = _required_by_us(old, new, ours, settings)
    for name, place in ours.excluded.items():
        if name in after and name not in before:
            yield f"{place.file}:{place.line}: {name} is excluded, and upstream now requires it"


def _entries_for_upstream(upstream: Declared, ours: Declared) -> list[Declaration]:
    return [entry for entry in ours.entries if entry.name == upstream.project and entry.role != "lock"]


def _required_by_us(
    old: Declared, new: Declared, ours: Declared, settings: Dependencies
) -> tuple[_ByName, _ByName]:
    """What upstream asks for at each base, with the extras that we install."""
    extras = list(_listed_extras(settings, new))
    for entry in _entries_for_upstream(new, ours):
        extras += entry.requirement.extras
    return _required(old, extras), _required(new, extras)


def _by_extra_and_name(upstream: Declared) -> dict[tuple[str, str], list[Declaration]]:
    found = defaultdict(list)
    for entry in upstream.entries:
        if entry.role == "dependency" and entry.name != upstream.project:
            found[entry.extra or "", entry.name].append(entry)
    return found


def _meaning(entries: Iterable[Declaration]) -> set[object]:
    """A value that is equal for two spellings of the same requirements."""
    meaning: set[object] = set()
    for entry in entries:
        asked = entry.requirement
        extras = frozenset(map(canonicalize_name, asked.extras))
        meaning.add((extras, asked.specifier, asked.url, asked.marker))
    return meaning


def _wording(entries: Iterable[Declaration]) -> str | None:
    """Requirements without their name."""
    texts = []
    for entry in entries:
        text = str(entry.requirement).removeprefix(entry.requirement.name).strip()
        if not text or text.startswith(";"):
            text = f"any version{text}"
        texts.append(text)
    return " | ".join(dict.fromkeys(texts)) or None


def _listed_extras(settings: Dependencies, new: Declared) -> Iterator[str]:
    known = {entry.extra for entry in new.entries if entry.extra and entry.role != "group"}
    for extra in settings.extras:
        if canonicalize_name(extra) not in known:
            hint = near_miss(extra, known, f"its extras are: {', '.join(sorted(known)) or 'none'}")
            if any(entry.extra == group_key(extra) for entry in new.entries):
                hint = "remove it: it is a dependency group, which is not installed with the package"
            raise settings.place.error(f'{settings.upstream.path} has no extra "{extra}"', hint)
        yield extra


def _required(upstream: Declared, extras: Sequence[str]) -> _ByName:
    """What installing upstream with these extras asks for. An extra may name others of the same project."""
    found = defaultdict(list)
    waiting: list[str | None] = [None, *map(canonicalize_name, extras)]
    done = set()
    while waiting:
        extra = waiting.pop(0)
        if extra in done:
            continue
        done.add(extra)
        for entry in upstream.entries:
            if entry.role == "dependency" and entry.extra == extra:
                if entry.name == upstream.project:
                    waiting += map(canonicalize_name, sorted(entry.requirement.extras))
                else:
                    found[entry.name].append(entry)
    return found


def _installed_beside(uses: Sequence[Declaration], ours: Declared) -> list[Declaration]:
    """Our entries, except those in extras that uv keeps apart from every extra that installs upstream."""
    with_upstream = {use.extra for use in uses if use.role in ("dependency", "group")} or {None}

    def are_exclusive(extra: str | None, other: str | None) -> bool:
        return extra != other and any({extra, other} <= group for group in ours.exclusive)

    entries = []
    for entry in ours.entries:
        if not all(are_exclusive(entry.extra, extra) for extra in with_upstream):
            entries.append(entry)
    return entries


def _grouped(entries: Iterable[Declaration]) -> Iterable[list[Declaration]]:
    """Entries judged as one: the same requirement in several places, or a lock's for one platform."""
    groups: dict[object, dict[object, Declaration]] = defaultdict(dict)
    for entry in entries:
        asked = entry.requirement
        if not asked.specifier:
            continue
        if entry.role == "lock":
            group = groups[entry.name, entry.place.file, entry.only_on]
        else:
            group = groups[entry.name, asked.specifier, asked.marker, entry.only_on]
        group.setdefault(entry.place, entry)
    return [list(group.values()) for group in groups.values()]


def _compare(
    ours: Sequence[Declaration], old: Sequence[Declaration], new: Sequence[Declaration], pythons: SpecifierSet
) -> Disagreement | None:
    first = ours[0]
    old = _applying_with(first, old, pythons)
    new = _applying_with(first, new, pythons)
    old_clashes, clashes = _clashes(ours, old), _clashes(ours, new)
    status: Status
    if clashes:
        status = "conflict" if old_clashes else "new-conflict"
    elif first.role == "lock":
        # A lock follows the other files. There is nothing in it to take out.
        return None
    elif old_clashes:
        status = "resolved"
    elif new and all(ranges.within(theirs.versions, first.versions) for theirs in new):
        status = "redundant"
    else:
        return None
    return Disagreement(
        name=first.name,
        status=status,
        ours=_wording(ours if first.role == "lock" else [first]) or "",
        entries=tuple(sorted(ours, key=lambda entry: (entry.place.file, entry.place.line))),
        old=_wording(old_clashes or old),
        new=_wording(clashes or new),
        direction=_direction(ours, clashes),
        old_direction=_direction(ours, old_clashes),
    )


def _applying_with(
    ours: Declaration, upstream: Sequence[Declaration], pythons: SpecifierSet
) -> list[Declaration]:
    """Upstream's entries that apply to some install to which ours applies too."""
    markers = [ours.requirement.marker, ours.only_on]
    return [entry for entry in upstream if ranges.can_coincide([entry.requirement.marker, *markers], pythons)]


def _clashes(ours: Sequence[Declaration], upstream: Sequence[Declaration]) -> list[Declaration]:
    met, unmet = [], []
    for theirs in upstream:
        if any(ranges.overlap(mine.versions, theirs.versions) for mine in ours):
            met.append(theirs)
        else:
            unmet.append(theirs)
    # A lock may cover only some platforms, so it need not meet what upstream asks for on the others.
    if ours[0].role == "lock" and any(theirs.requirement.marker for theirs in met):
        return [theirs for theirs in unmet if not theirs.requirement.marker]
    return unmet


def _direction(ours: Sequence[Declaration], clashes: Sequence[Declaration]) -> ranges.Direction | None:
    found = {ranges.direction(mine.versions, theirs.versions) for mine, theirs in product(ours, clashes)}
    return found.pop() if len(found) == 1 else None
