"""Writing stack.yaml. Edits are spliced into the text, so that comments and layout stay as typed."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from stack.errors import BadInput
from stack.manifest.fields import decode_manifest, parse_yaml
from stack.manifest.model import VERSION, Base, Manifest, Patch, Remote, Upstream
from stack.manifest.read import parse_manifest
from stack.text import byte_order

_PLAIN = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z_][\w./+-]*|\.\.?(/[\w.-]+)*", re.ASCII
)
_NOT_TEXT = re.compile(r"[-+]?[\d.][\w.:+-]*|(?i:y|n|yes|no|on|off|true|false|null)|~")
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)
_LIST_DASH = re.compile(r"^( *)-(?=\s)", re.MULTILINE)

# Where a stretch of the text starts and ends, and what takes its place.
_Splice: TypeAlias = tuple[int, int, str]


@dataclass(frozen=True)
class _Item:
    """One patch as it stands in the text, with the comment lines above it."""

    above: str
    text: str


def quote(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    return _quoted(text)


def _quoted(text: str) -> str:
    # YAML reads JSON's strings, except that it forbids or folds some characters that JSON leaves bare.
    bare = json.dumps(text, ensure_ascii=False)
    unsafe = "[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda found: f"\\u{ord(found[0]):04x}", bare)


def _format_value(key: str, value: str) -> str:
    if key == "upstream":
        return value
    if key in ("commit", "drop", "url", "tags"):
        return _quoted(value)
    return quote(value)


def _format_fields(fields: Mapping[str, str | None]) -> list[str]:
    return [f"{key}: {_format_value(key, value)}" for key, value in fields.items() if value]


def _flow(fields: Mapping[str, str | None]) -> str:
    return "{" + ", ".join(_format_fields(fields)) + "}"


def _fields(patch: Patch) -> dict[str, str | None]:
    standing = _flow({"status": patch.upstream.status, "url": patch.upstream.url}) if patch.upstream else None
    return {
        "id": patch.id,
        "commit": patch.commit,
        "fold": patch.fold,
        "drop": patch.drop,
        "upstream": standing,
    }


def stack_section(name: str, branch: str, base: Base, patches: Sequence[Patch]) -> str:
    return (
        f"name: {quote(name)}\nbranch: {quote(branch)}\n"
        f"base: {_flow({'ref': base.ref, 'commit': base.commit})}\n"
        f"patches:{'' if patches else ' []'}\n"
        + "".join(f"  - {_flow(_fields(patch))}\n" for patch in patches)
    )


def remote_text(remote: Remote) -> str:
    fields = _format_fields({"remote": remote.remote, "url": remote.url})
    if isinstance(remote, Upstream) and (remote.follow.tags or remote.follow.branch):
        fields.append(f"follow: {_flow({'tags': remote.follow.tags, 'branch': remote.follow.branch})}")
    return "{" + ", ".join(fields) + "}"


def new_manifest(repo: str, upstream: Upstream | None, stack: str) -> bytes:
    remote = f"upstream: {remote_text(upstream)}\n" if upstream else ""
    return f"version: {VERSION}\nrepo: {quote(repo)}\n{remote}{stack}".encode()


def with_setting(manifest: Manifest, key: str, value: str) -> Manifest:
    """`value` is YAML on one line, for a key at the top."""
    text = _text(manifest)
    for name, node in parse_yaml(text, manifest.path).node.value:
        if name.value == key:
            start, end = name.start_mark.index, _end_of(node)
            comments = "".join(f"{comment}\n" for comment in _comments(text, start, end, node))
            text = f"{text[:start]}{comments}{key}: {value}{text[end:]}"
            break
    else:
        text += f"{key}: {value}\n"
    return parse_manifest(_encode(text, manifest), manifest.path)


def with_section(manifest: Manifest, section: str) -> bytes:
    return _encode(_text(manifest) + section, manifest)


def with_command(manifest: Manifest, run: str) -> bytes:
    """The manifest's content with one more entry in `checks.commands`."""
    text, entry = _text(manifest), f"{{run: {_quoted(run)}}}"
    top = {key.value: value for key, value in parse_yaml(text, manifest.path).node.value}
    checks = top.get("checks")
    fields = {key.value: value for key, value in checks.value} if isinstance(checks, MappingNode) else {}
    commands = fields.get("commands")
    if checks is None:
        text += f"checks:\n  commands:\n    - {entry}\n"
    elif commands is None and _is_block(checks):
        at, indent = _line_end(text, _end_of(checks)), _indent_of(checks)
        text = f"{text[:at]}{indent}commands:\n{indent}  - {entry}\n{text[at:]}"
    elif commands is not None and _is_block(commands):
        at, indent = _line_end(text, _end_of(commands)), " " * commands.start_mark.column
        text = f"{text[:at]}{indent}- {entry}\n{text[at:]}"
    else:
        raise BadInput(
            f'cannot add to "checks" in {manifest.path.name} as it is written',
            f"add {entry} to checks.commands",
        )
    return _encode(text, manifest)


def with_stack(manifest: Manifest, base: Base, patches: Sequence[Patch]) -> bytes:
    """The manifest's content with this base and these patches, and everything else as it was."""
    if (base, tuple(patches)) == (manifest.stack.base, manifest.stack.patches):
        return manifest.content
    try:
        text = _quote_lookalikes(_text(manifest), manifest.path)
        _, base_node = _top_level_pair(text, manifest.path, "base")
        text = _splice(text, _field_edits(text, base_node, {"ref": base.ref, "commit": base.commit}))
        content = _encode(_set_patches(text, manifest.path, patches), manifest)
        written = parse_manifest(content, manifest.path).stack
        if (written.base, written.patches) == (base, tuple(patches)):
            return content
    except BadInput:
        pass
    raise BadInput(
        f"cannot edit {manifest.path.name} without damaging its layout",
        'write "base" and "patches" without anchors, aliases or multi-line text, and run the command again',
    )


def _text(manifest: Manifest) -> str:
    return decode_manifest(manifest.content, manifest.path).removesuffix("\n") + "\n"


def _encode(text: str, like: Manifest) -> bytes:
    if b"\r" in like.content:
        text = text.replace("\n", "\r\n")
    mark, codec = byte_order(like.content)
    return mark + text.encode(codec)


def _top_level_pair(text: str, file: Path, key: str) -> tuple[Node, Node]:
    return next((name, value) for name, value in parse_yaml(text, file).node.value if name.value == key)


def _is_block(node: Node) -> bool:
    return not getattr(node, "flow_style", True)


def _scalars(node: Node) -> Iterator[ScalarNode]:
    if isinstance(node, ScalarNode):
        yield node
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            yield from _scalars(key)
            yield from _scalars(value)
    else:
        for item in node.value:
            yield from _scalars(item)


def _splice(text: str, edits: Sequence[_Splice]) -> str:
    parts, done = [], 0
    for start, end, new in sorted(set(edits)):
        parts += [text[done:start], new]
        done = end
    return "".join(parts) + text[done:]


def _quote_lookalikes(text: str, file: Path) -> str:
    """Quote text that another YAML reader would take for a number, a flag or nothing."""
    edits = []
    for key, value in parse_yaml(text, file).node.value:
        if key.value not in ("name", "branch", "base", "patches"):
            continue
        for node in _scalars(value):
            if not node.style and _NOT_TEXT.fullmatch(node.value):
                edits.append((node.start_mark.index, node.end_mark.index, _quoted(node.value)))
    return _splice(text, edits)


def _line_start(text: str, index: int) -> int:
    return text.rfind("\n", 0, index) + 1


def _line_end(text: str, index: int) -> int:
    return text.index("\n", index - 1) + 1


def _end_of(node: Node) -> int:
    """A block's end mark lies after the comments that follow it, so its last value's is used."""
    if not _is_block(node):
        return int(node.end_mark.index)
    last = node.value[-1]
    if isinstance(node, MappingNode):
        _, last = last
    return _end_of(last)


def _comments(text: str, start: int, end: int, node: Node) -> list[str]:
    values = [(value.start_mark.index - start, value.end_mark.index - start, "x") for value in _scalars(node)]
    return _COMMENT.findall(_splice(text[start:end], values))


def _field_edits(text: str, mapping: Node, fields: Mapping[str, str | None]) -> list[_Splice]:
    """The edits that give a mapping these fields. A field that is None is removed."""
    edits = []
    missing = dict(fields)
    for number, (key, value) in enumerate(mapping.value):
        missing.pop(key.value, None)
        wanted = fields[key.value]
        if wanted is None:
            edits.append(_remove_field(text, mapping, number))
        elif isinstance(value, ScalarNode) and wanted != value.value:
            start, end = value.start_mark.index, value.end_mark.index
            line_break = "\n" if text[start:end].endswith("\n") else ""
            edits.append((start, end, _format_value(key.value, wanted) + line_break))
    return [*edits, _append_fields(text, mapping, missing)]


def _remove_field(text: str, mapping: Node, number: int) -> _Splice:
    """The comment beside the field stays."""
    pairs, indent = mapping.value, _indent_of(mapping)
    key, value = pairs[number]
    end = _end_of(value)
    if number == 0:
        next_key = pairs[1][0].start_mark.index
        comments = "".join(f"{comment}\n{indent}" for comment in _COMMENT.findall(text[end:next_key]))
        return key.start_mark.index, next_key, comments
    if not _is_block(mapping):
        return pairs[number - 1][1].end_mark.index, end, ""
    line_end = _line_end(text, end)
    comment = text[end:line_end].strip()
    kept = f"{indent}{comment}\n" if comment else ""
    return _line_start(text, key.start_mark.index), line_end, kept


def _append_fields(text: str, mapping: Node, fields: Mapping[str, str | None]) -> _Splice:
    added = _format_fields(fields)
    end = _end_of(mapping.value[-1][1])
    if not _is_block(mapping):
        return end, end, "".join(f", {field}" for field in added)
    end, indent = _line_end(text, end), _indent_of(mapping)
    return end, end, "".join(f"{indent}{field}\n" for field in added)


def _indent_of(mapping: Node) -> str:
    first_key, _ = mapping.value[0]
    return " " * int(first_key.start_mark.column)


def _set_patches(text: str, file: Path, patches: Sequence[Patch]) -> str:
    if all(key.value != "patches" for key, _ in parse_yaml(text, file).node.value):
        text += "patches:\n"
    key, listed = _top_level_pair(text, file, "patches")
    wanted = {patch.id: _fields(patch) for patch in patches}
    items: dict[str, _Item] = {}
    start = key.start_mark.index
    if not _is_block(listed):
        indent = " " * (key.start_mark.column + 2)
        last = key if listed.value == "" else listed
        end = _line_end(text, last.end_mark.index)
        comments = _comments(text, start, end, listed) if listed.value else _COMMENT.findall(text[start:end])
        heading = "".join(f"  {comment}" for comment in comments) + "\n"
    else:
        end = _line_end(text, key.end_mark.index)
        heading = text[text.index(":", key.end_mark.index) + 1 : end]
        items, indent, end = _block_items(text, end, listed, wanted)
    lines = []
    for name, fields in wanted.items():
        if name in items:
            lines.append(items[name].above + items[name].text)
        else:
            lines.append(f"{indent}- {_flow(fields)}\n")
    lines += [item.above + item.text for name, item in items.items() if name not in wanted]
    return f"{text[:start]}patches:{'' if patches else ' []'}{heading}{''.join(lines)}{text[end:]}"


def _block_items(
    text: str, at: int, listed: Node, wanted: Mapping[str, Mapping[str, str | None]]
) -> tuple[dict[str, _Item], str, int]:
    """The list's items with their new values, its indentation, and where it ends."""
    items, indent, orphaned = {}, "", ""
    for node in listed.value:
        name = next(value.value for key, value in node.value if key.value == "id")
        start = at
        if dash := _LIST_DASH.search(text, at):
            start, indent = dash.start(), dash[1]
        end = _line_end(text, _end_of(node))
        if name in wanted:
            edits = _field_edits(text, node, wanted[name])
            edits = [(first - start, last - start, new) for first, last, new in edits]
            items[name] = _Item(orphaned + text[at:start], _splice(text[start:end], edits))
            orphaned = ""
        else:
            # The comments of a patch that leaves stay where it stood, under its name.
            orphaned += text[at:start]
            for comment in _comments(text, start, end, node):
                orphaned += f"{indent}# {name} (removed): {comment}\n"
        at = end
    items[""] = _Item(orphaned, "")
    return items, indent, at
