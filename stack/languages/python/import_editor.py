"""Adding and dropping imports in the text of a file, in its own style."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from stack.languages.python.import_lines import Binding, Item, parse_items, write_statement
from stack.languages.python.source import Python
from stack.languages.recipes import ImportAt, Recipe
from stack.languages.source import as_name, indent, line_end
from stack.text import split_lines

_NOQA = re.compile(rb"# *noqa[^\r\n]*")


@dataclass(eq=False)
class _Statement:
    lines: range  # empty for a new one
    style: Item
    bindings: list[Binding]
    above: list["_Statement"] = field(default_factory=list)
    below: list["_Statement"] = field(default_factory=list)

    @property
    def order(self) -> tuple[bool, bool, bytes]:
        """As isort has it: plain imports, then absolute ones, then relative ones."""
        first = (self.bindings or self.style.bindings)[0]
        is_later = first.module not in (b"", b"__future__")
        return is_later, first.module.startswith(b"."), (first.module or first.name).lower()

    def written(self) -> bytes | None:
        """Its text, with the new statements above and below it. None where a comment would be lost."""
        own: bytes | None = b""
        if self.lines and tuple(self.bindings) == self.style.bindings:
            own = self.style.text
        elif self.bindings:
            own = write_statement(self.bindings, [self.style])
        above = sorted(self.above, key=attrgetter("order"))
        below = sorted(self.below, key=attrgetter("order"))
        parts = [*map(_Statement.written, above), own, *map(_Statement.written, below)]
        if None in parts:
            return None
        return b"".join(filter(None, parts))


def with_imports(text: bytes, recipes: Sequence[Recipe], moved: Callable[[int], int]) -> bytes | None:
    """`moved` says where a line of the recipes stands in the text. None where the steps cannot be taken."""
    ending = b"" if text.endswith(b"\n") else line_end(text)
    source, lines = Python(text + ending), split_lines(text + ending)
    statements = _statements(source, lines)
    needed = _needed(recipes)
    if needed is None:
        return None
    for unwanted in _unwanted(source, recipes, moved):
        statement = statements.get(moved(unwanted.line))
        if statement is None or _binding(unwanted) not in statement.bindings:
            return None
        statement.bindings.remove(_binding(unwanted))
    for wanted in needed:
        line = moved(wanted.line)
        if line not in statements:
            if line >= len(lines) or indent(lines[line]) or Python.IMPORT.match(lines[line]):
                return None
            statements[line] = _Statement(range(line, line), _plain(b"", text), [])
        _add(source, statements, statements[line], _binding(wanted))
    for _, statement in sorted(statements.items(), reverse=True):
        if (written := statement.written()) is None:
            return None
        lines[statement.lines.start : statement.lines.stop] = [written]
    return b"".join(lines).removesuffix(ending)


def _needed(recipes: Sequence[Recipe]) -> list[ImportAt] | None:
    """None where two of the imports would give one name different meanings."""
    needed: set[ImportAt] = set()
    for recipe in recipes:
        needed.update(recipe.needed)
    bindings = set(map(_binding, needed))
    if len(bindings) > len({binding.bound for binding in bindings}):
        return None
    return sorted(needed)


def _unwanted(source: Python, recipes: Sequence[Recipe], moved: Callable[[int], int]) -> set[ImportAt]:
    unwanted: set[ImportAt] = set()
    for recipe in recipes:
        unwanted.update(recipe.dropped)
        for spare in recipe.spare:
            if _is_unused(source, moved(spare.line), spare):
                unwanted.add(spare)
    return unwanted


def _statements(source: Python, lines: Sequence[bytes]) -> dict[int, _Statement]:
    found = {}
    for span in dict.fromkeys(imported.lines for imported in source.imports()):
        text = b"".join(lines[span.start : span.stop])
        if (items := parse_items(text, indent(text))) and len(items) == 1:
            found[span.start] = _Statement(span, items[0], list(items[0].bindings))
    return found


def _binding(wanted: ImportAt) -> Binding:
    return Binding(wanted.module.encode(), wanted.name.encode(), wanted.alias.encode())


def _plain(margin: bytes, text: bytes, comment: bytes = b"") -> Item:
    """The style of a new statement."""
    return Item((b"", 0), margin + b"import _" + comment + line_end(text))


def _is_unused(source: Python, line: int, spare: ImportAt) -> bool:
    """Whether nothing uses an import's name in the definition around it, or else in the file."""
    lines = range(len(source.lines))
    for header in source.enclosing(line):
        if source.name_of(header):
            lines = source.block_of(header)
            break
    code = Python(b"\n".join(source.lines[lines.start : lines.stop]))
    return not code.uses(as_name(_binding(spare).bound))


def _add(source: Python, statements: dict[int, _Statement], anchor: _Statement, binding: Binding) -> None:
    """Add a binding to a statement that imports from its module, or else as a new one near `anchor`."""
    run = _run(statements, anchor)
    block = source.parent(anchor.lines.start)
    in_reach = list(run)
    for line, statement in statements.items():
        if line < run[0].lines.start and source.parent(line) == block:
            in_reach.append(statement)
    hosts = []
    for statement in in_reach:
        hosts += [statement, *statement.above, *statement.below]
    if any(binding in host.bindings for host in hosts):
        return
    for host in hosts:
        if _can_join(host, binding, anchor):
            _insert(host.bindings, binding)
            return
    _add_statement(source, run, anchor, binding)


def _can_join(host: _Statement, binding: Binding, anchor: _Statement) -> bool:
    modules = {other.module for other in host.bindings or host.style.bindings}
    if not binding.module or modules != {binding.module}:
        return False
    return host is anchor or not host.lines or b"#" not in host.style.text


def _add_statement(source: Python, run: list[_Statement], anchor: _Statement, binding: Binding) -> None:
    """The new statement goes into its sorted place if the run is sorted, and else below `anchor`."""
    # An import that takes the place of a whole statement keeps its comments, and any other its noqa.
    if not anchor.bindings and b"#" in anchor.style.text:
        anchor.below.append(_Statement(range(0), anchor.style, [binding]))
        return
    noqa = _NOQA.search(anchor.style.text.partition(b"\n")[0])
    style = _plain(indent(anchor.style.text), source.text, noqa[0] if noqa else b"")
    new = _Statement(range(0), style, [binding])
    existing = [statement for statement in run if statement.lines]
    if not existing or existing != sorted(existing, key=attrgetter("order")):
        anchor.below.append(new)
        return
    for statement in existing:
        if statement.order > new.order:
            if statement.bindings and source.lines[statement.lines.start - 1].lstrip().startswith(b"#"):
                statement.below.append(new)  # the comment stays with the import that it is about
            else:
                statement.above.append(new)
            return
    run[-1].below.append(new)


def _run(statements: dict[int, _Statement], anchor: _Statement) -> list[_Statement]:
    """The unbroken run of imports that `anchor` is in."""
    margin = indent(anchor.style.text)
    starting, ending = {}, {}
    for statement in statements.values():
        if statement.lines and indent(statement.style.text) == margin:
            starting[statement.lines.start] = statement
            ending[statement.lines.stop] = statement

    run = [anchor]
    while run[0].lines.start in ending:
        run.insert(0, ending[run[0].lines.start])
    while anchor.lines and run[-1].lines.stop in starting:
        run.append(starting[run[-1].lines.stop])
    return run


def _insert(bindings: list[Binding], new: Binding) -> None:
    def order(binding: Binding) -> tuple[bool, bool, bytes]:
        return not binding.name.isupper(), not binding.name[:1].isupper(), binding.name.lower()

    was_sorted = bindings == sorted(bindings, key=order)
    bindings.append(new)
    if was_sorted:
        bindings.sort(key=order)
