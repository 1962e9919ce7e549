"""An argument that a signature gained, and that upstream passed alike everywhere."""

import ast
from collections.abc import Iterator

from stack.checks.findings import ImportAt, Recipe, Replacement
from stack.checks.repairs.breakage import Breakage, Grounds, Proposal
from stack.checks.repairs.python.bindings import imports_for
from stack.checks.repairs.python.callees import Definition, calls_at, definitions_called, parameter_names
from stack.checks.repairs.python.commits import ChangedFile, Statement, changed_files
from stack.checks.repairs.python.names import anywhere, changes_of
from stack.checks.repairs.python.reference import File
from stack.checks.repairs.python.trees import own_nodes, spelt
from stack.checks.repairs.python.votes import chain_of
from stack.git.file_log import Touch
from stack.languages.python.facts import CALL, MODULE, Chain, Signature
from stack.languages.python.syntax import last_name
from stack.languages.source import as_name, indent, line_end
from stack.text import counted

_VERSIONS_READ = 200


def added_argument(site: Breakage) -> Iterator[Proposal]:
    file, uses, calls = calls_at(site)
    if not (file and calls) or any(each.arg in (site.name, None) for call in calls for each in call.keywords):
        return
    for callee in definitions_called(site):
        if not (added := _addition(site, callee, calls[0])):
            continue
        touch, signature, name = added
        for text, origin, by_position, grounds in _values(site, callee, touch, signature, name):
            needed: list[ImportAt] | None = []
            if origin:
                text, needed = spelt(origin[1:]), imports_for(site, file, uses, origin)
            replacements = [_insertion(file, call, signature, name, text, by_position) for call in calls]
            if needed is not None and None not in replacements:
                recipe = Recipe(tuple(filter(None, replacements)), tuple(needed))
                yield Proposal("added-argument", f"Passed {text} as {name}.", grounds, recipe)


def _addition(site: Breakage, callee: Definition, call: ast.Call) -> tuple[Touch, Signature, str] | None:
    """The newest change that gave the callee a required parameter, if it gave just one."""
    library = site.survey.snapshot.library
    now = callee.signature(site.survey.snapshot.outline(callee.path))
    required = [name for name in parameter_names(now) if now and name not in now.optional]
    required = [name for name in required if name not in (each.arg for each in call.keywords)]
    for _, touch in zip(range(_VERSIONS_READ), changes_of(site, callee.path), strict=False):
        if touch.status != "M" or not now:
            continue
        # Parsing is slow, and a change that adds no mention of a parameter has not added it.
        old, new = library.texts.read(touch.old_blob), library.texts.read(touch.new_blob)
        if all(old.count(name.encode()) == new.count(name.encode()) for name in required):
            continue
        before = callee.signature(library.outline(touch.old_blob))
        added = [name for name in required if name not in parameter_names(before)]
        if before is None or added:
            kept = [name for name in parameter_names(now) if name in parameter_names(before)]
            return (touch, now, added[0]) if len(added) == 1 and kept == parameter_names(before) else None
    return None


def _values(
    site: Breakage, callee: Definition, touch: Touch, signature: Signature, name: str
) -> Iterator[tuple[str, Chain, bool, Grounds]]:
    """What the commit passes, its chain if it is a global, and whether it is passed by position."""
    seen: dict[tuple[Chain, str], list[tuple[ChangedFile, ast.Call, ast.Call, ast.expr]]] = {}
    for file in changed_files(site.repo, touch.commit):
        for pair in (pair for spelling in callee.spellings for pair in file.pairs(spelling)):
            for old, new in zip(_calls_in(pair.old, callee), _calls_in(pair.new, callee), strict=False):
                if pair.new and (value := _argument(new, signature, name)):
                    chain = anywhere(site, file.path, chain_of(value, pair.new, file.new_imports))
                    is_global = chain[0].startswith(MODULE) and len(chain) > 1 and CALL not in chain
                    seen.setdefault((chain, "") if is_global else ((), ast.dump(value)), []).append(
                        (file, old, new, value)
                    )
    for (origin, _), alike in sorted(seen.items(), key=lambda each: -len(each[1])):
        file, old, new, value = alike[0]
        grounds = Grounds(
            "sure", f"{counted(len(alike), 'call')} got it", (file.evidence(old, new),), touch.commit
        )
        if len(seen) > 1:
            grounds = grounds.at_most("guess", "others got another value")
        if len(alike) < 2:
            grounds = grounds.at_most("likely", "nothing else confirms it")
        if not origin and any(isinstance(each, ast.Name) for each in ast.walk(value)):
            grounds = grounds.at_most("likely", "its names may mean something else here")
        text = ast.get_source_segment(as_name(file.new.text), value) or ""
        yield text if text and "\n" not in text else ast.unparse(value), origin, value in new.args, grounds


def _calls_in(statement: Statement | None, callee: Definition) -> list[ast.Call]:
    nodes = own_nodes(statement.node) if statement else ()
    return [each for each in nodes if isinstance(each, ast.Call) and last_name(each) in callee.spellings]


def _argument(call: ast.Call, signature: Signature, name: str) -> ast.expr | None:
    given = {each.arg: each.value for each in call.keywords}
    if not any(isinstance(each, ast.Starred) for each in call.args):
        given |= zip(signature.positional, call.args, strict=False)
    return given.get(name)


def _insertion(
    file: File, call: ast.Call, signature: Signature, name: str, value: str, by_position: bool
) -> Replacement | None:
    """On a line of its own, where the argument beside it has one."""
    given = [*call.args, *call.keywords]
    place = signature.positional.index(name) if name in signature.positional else len(given) + 1
    if place < len(call.args) or (place == len(call.args) and by_position):
        text = value
    else:
        text, place = f"{name}={value}", len(given)
    start, end = file.span(given[min(place, len(given) - 1)] if given else call)
    before = file.text[file.text.rfind(b"\n", 0, start) + 1 : start]
    gap = as_name(line_end(file.text) + before) if before == indent(before) else " "
    if any(isinstance(each, ast.Starred | ast.GeneratorExp) for each in given):
        return None
    if not given:
        return Replacement(end - 1, end - 1, text)
    if place < len(given):
        return Replacement(start, start, f"{text},{gap}")
    rest = file.text[end : file.text.find(b"\n", end) + 1]
    if gap != " " and rest.startswith(b",") and rest[1:].strip()[:1] in (b"", b"#"):
        at = end + len(rest.rstrip(b"\r\n"))
        return Replacement(at, at, f"{gap}{text},")
    return Replacement(end, end, f",{gap}{text}")
