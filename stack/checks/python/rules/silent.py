"""Names that are set or asked for, which fails nothing, though upstream has renamed or removed them."""

from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.definitions import definitions, flag_homes
from stack.checks.python.rules.module_names import lacks_name
from stack.checks.python.rules.site import Site
from stack.checks.python.rules.vanished import is_unresolved
from stack.checks.python.values import Receiver
from stack.languages.python.layout import Module
from stack.rules import Rule


def stale_name(site: Site) -> Iterator[Finding]:
    kind = site.reference.kind
    if kind not in ("write", "probe"):
        return
    receiver = site.receiver
    if isinstance(receiver, Receiver):
        lost = _lost_by_class(site, receiver)
    elif isinstance(receiver, Module):
        is_gone = kind == "probe" and receiver.path and lacks_name(site, receiver, site.name)
        had = is_gone and any(
            site.name in each.names for each in site.history.versions(receiver.path or "", site.name)
        )
        lost = (receiver.stems[0], receiver.path or "") if had else None
    else:
        lost = _lost_everywhere(site) if is_unresolved(site) else None
    if lost:
        effect = "setting it does nothing there" if kind == "write" else "asking for it always finds nothing"
        yield site.finding(
            Rule.STALE_NAME, site.name, f'{lost[0]} no longer has "{site.name}", so {effect}', lost[1]
        )


def _lost_by_class(site: Site, receiver: Receiver) -> tuple[str, str] | None:
    tree, name, history = site.tree, site.name, site.history
    family = tree.classes.family(receiver.of)
    is_own_write = site.reference.kind == "write" and receiver.known == "self"
    for each in family:
        read = tree.classes.read(each)
        if (
            name in read.names
            or read.dynamic
            or (name in read.attributes and not (is_own_write and each == receiver.of))
        ):
            return None
    if site.reference.kind == "write":
        # What the family still reads is in use, whoever sets it.
        for path in dict.fromkeys([site.path, *(each.path for each in family)]):
            uses = tree.snapshot.uses(path).references if tree.snapshot.mentions(path, name) else ()
            if any(
                each.kind in ("read", "probe")
                and each.chain[-1] == name
                and (is_own_write or path != site.path)
                for each, _ in uses
            ):
                return None
    # Upstream's history is slow to read, so without a previous stack only a name that is nowhere else is
    # tried.
    if not history.previous and name not in history.removed and history.base_uses(name):
        return None
    if (
        is_own_write
        and history.base.classes.exists(receiver.of)
        and name in history.base.classes.read(receiver.of).attributes
    ):
        return None
    owner = history.had_member(family, name, upstreams=site.reference.kind == "write")
    if owner is None or any(
        name in (read := tree.classes.read(each)).names or name in read.attributes
        for each in (tree.classes.subclasses(receiver.of) if receiver.known != "exact" else ())
    ):
        return None
    return owner.name, owner.path


def _lost_everywhere(site: Site) -> tuple[str, str] | None:
    name, history, snapshot = site.name, site.history, site.tree.snapshot
    earlier = history.base if name in history.removed else history.previous_base
    if earlier is None or (earlier is not history.base and history.base.snapshot.mentioning(name)):
        return None
    if flag_homes(snapshot, name) or any(home.owner is not None for home in definitions(snapshot, name)):
        return None
    homes = [home for home in definitions(earlier.snapshot, name) if home.owner] or flag_homes(
        earlier.snapshot, name
    )
    return (homes[0].owner or homes[0].path, homes[0].path) if homes else None
