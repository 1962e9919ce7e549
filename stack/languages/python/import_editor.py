"""Adding and dropping imports in the text of a file, in its own style."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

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
        own: bytes | None = b""
        if self.lines and tuple(self.bindings) == self.style.bindings:
            own = self.style.text
        elif self.bindings:
            own = write_statement(self.bindings, [self.style])
        above, below = (sorted(side, key=lambda each: each.order) for side in (self.above, self.below))
        parts = [*map(_Statement.written, above), own, *map(_Statement.written, below)]
        return None if None in parts else b"".join(filter(None, parts))


def with_imports(text: bytes, recipes: Sequence[Recipe], moved: Callable[[int], int]) -> bytes | None:
    """`moved` says where a line of the recipes stands in the text. None where the steps cannot be taken."""
    ending = b"" if text.endswith(b"\n") else line_end(text)
    source, lines = Python(text + ending), split_lines(text + ending)
    statements = _statements(source, lines)
    needed = sorted({each for recipe in recipes for each in recipe.needed})
    meanings = {(_binding(each).bound, _binding(each)) for each in needed}
    if len(meanings) > len({bound for bound, _ in meanings}):
        return None
    spare = {
        each for recipe in recipes for each in recipe.spare if _is_unused(source, moved(each.line), each)
    }
    for each in spare.union(*(recipe.dropped for recipe in recipes)):
        statement = statements.get(moved(each.line))
        if statement is None or _binding(each) not in statement.bindings:
            return None
        statement.bindings.remove(_binding(each))
    for each in needed:
        line = moved(each.line)
        if line not in statements:
            if line >= len(lines) or indent(lines[line]) or Python.IMPORT.match(lines[line]):
                return None
            statements[line] = _Statement(range(line, line), _plain(b"", text), [])
        _add(source, statements, statements[line], _binding(each))
    for _, statement in sorted(statements.items(), reverse=True):
        if (written := statement.written()) is None:
            return None
        lines[statement.lines.start : statement.lines.stop] = [written]
    return b"".join(lines).removesuffix(ending)


def _statements(source: Python, lines: Sequence[bytes]) -> dict[int, _Statement]:
    found = {}
    for span in dict.fromkeys(each.lines for each in source.imports()):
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
    function = next((each for each in source.enclosing(line) if source.name_of(each)), None)
    lines = range(len(source.lines)) if function is None else source.block_of(function)
    return not Python(b"\n".join(source.lines[lines.start : lines.stop])).uses(as_name(_binding(spare).bound))


def _add(source: Python, statements: dict[int, _Statement], anchor: _Statement, binding: Binding) -> None:
    run = _run(statements, anchor)
    block = source.parent(anchor.lines.start)
    earlier = [
        each for at, each in statements.items() if at < run[0].lines.start and source.parent(at) == block
    ]
    hosts = [host for each in (*run, *earlier) for host in (each, *each.above, *each.below)]
    if any(binding in host.bindings for host in hosts):
        return
    for host in hosts if binding.module else ():
        modules = {each.module for each in host.bindings or host.style.bindings}
        if modules == {binding.module} and (host is anchor or not host.lines or b"#" not in host.style.text):
            _insert(host.bindings, binding)
            return
    # An import that takes the place of a whole statement keeps its comments, and any other its noqa.
    is_heir = not anchor.bindings and b"#" in anchor.style.text
    noqa = _NOQA.search(anchor.style.text.partition(b"\n")[0])
    plain = _plain(indent(anchor.style.text), source.text, noqa[0] if noqa else b"")
    new = _Statement(range(0), anchor.style if is_heir else plain, [binding])
    orders = [each.order for each in run if each.lines]
    later = [each for each in run if each.lines and each.order > new.order]
    if is_heir or not orders or orders != sorted(orders):
        anchor.below.append(new)
    elif not later:
        run[-1].below.append(new)
    elif later[0].bindings and source.lines[later[0].lines.start - 1].lstrip().startswith(b"#"):
        later[0].below.append(new)  # the comment stays with the import that it is about
    else:
        later[0].above.append(new)


def _run(statements: dict[int, _Statement], anchor: _Statement) -> list[_Statement]:
    """The imports around one that no other line parts from it."""
    margin = indent(anchor.style.text)
    alike = [each for each in statements.values() if each.lines and indent(each.style.text) == margin]
    ending, starting = {each.lines.stop: each for each in alike}, {each.lines.start: each for each in alike}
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
