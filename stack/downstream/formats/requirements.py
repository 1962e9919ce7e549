"""pip's requirements and constraints files."""

import posixpath
import re
from collections.abc import Iterator

from stack.downstream.formats.declared import Declared, Opener
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position

_INCLUDE = re.compile(r"(?:-[rc]|--(?:requirement|constraint)s?[= ]) ?(.+)")
_EDITABLE = re.compile(r"(?:-e|--editable[= ]) ?(.+)")
_SETTING = re.compile(
    r"-[if]|--((extra-)?index-url|find-links|no-index|(no|only|prefer)-binary|pre|require-hashes|trusted-host"
    r"|use-feature|hash)\b"
)
_LOCATION = re.compile(r"[./~]|[\w+]+://|[\w.-]+/|[^\s@]+\.(whl|zip|tar\.gz)(\[|;|\s|$)")


def read_requirements(file: TextFile, open_file: Opener) -> Declared:
    declared = Declared()
    for number, line in _logical_lines(file):
        place = Position(file.name, number)
        included = _INCLUDE.fullmatch(line)
        if included and "://" in line:
            declared.refer(place, f"{included[1]} is not read, since it is a URL")
        elif included:
            declared.include(open_file(included[1].strip("\"'"), place))
        elif editable := _EDITABLE.fullmatch(line):
            _add_location(declared, editable[1], place)
        elif line.startswith("-"):
            if not _SETTING.match(line):
                declared.pass_over(place, f"{line.split()[0]} is no option that is known, so it is not read")
        elif _LOCATION.match(line):
            _add_location(declared, line, place)
        elif "${" in line and "://" not in line:
            declared.pass_over(place, f"{line} is not checked, since it holds a variable")
        else:
            declared.add(line.partition(" --")[0], "dependency", place)
    return declared


def _add_location(declared: Declared, text: str, place: Position) -> None:
    """A project in the downstream's own tree has requirements too, so its file should be listed."""
    declared.add_location(text, place)
    project = posixpath.join(re.split(r"[\[;]", text)[0].strip(), "pyproject.toml")
    if not project.startswith(("/", "../")):
        paths = [project, posixpath.join(posixpath.dirname(place.file), project)]
        declared.refer(
            place, f"{project} is not read; list it under the dependencies' files", "*", paths=paths
        )


def _logical_lines(file: TextFile) -> Iterator[tuple[int, str]]:
    """Lines without comments and with continuations joined, numbered by where they start."""
    start = 0
    pending: list[str] = []
    for number, raw in enumerate([*file.lines, ""], 1):
        line = re.sub(r"(^|\s)#.*", "", raw).rstrip()
        if not pending:
            start = number
        pending.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join("".join(pending).split()):
                yield start, whole
            pending = []
