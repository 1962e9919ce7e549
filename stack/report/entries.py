"""The layout that explain and review share: a heading, labelled facts under it, and diffs."""

from stack.report.screen import Line, Part, View, Wrapped

INDENT = "    "
_LABEL_WIDTH = 10
_NO_CODE = ("@@", "\\", "(")  # how the lines of a diff start that are not lines of the file


def heading(mark: str, path: str, line: int | None, symbol: str | None) -> View:
    place = f"{path}:{line}" if line else path
    yield Line((f"{mark:<3} ", "bold"), (place, "bold"), f" in {symbol}" if symbol else "")


def label(text: str) -> Part:
    return text.ljust(_LABEL_WIDTH), "dim"


def fact(name: str, text: str) -> View:
    yield Wrapped(text, INDENT, label=name.ljust(_LABEL_WIDTH))


def compact(diff: str) -> str:
    """Remove the indent that all lines share, and the line numbers, which count from the hunk's start."""
    lines = diff.split("\n")
    if lines[0].startswith("@@"):
        del lines[0]
    code = [line[1:] for line in lines if line[1:].strip() and not line.startswith(_NO_CODE)]
    margin = min((len(line) - len(line.lstrip(" ")) for line in code), default=0)
    compacted = []
    for line in lines:
        if line.startswith("@@"):
            compacted.append("@@")
        elif line.startswith(_NO_CODE):
            compacted.append(line)
        else:
            compacted.append(line[:1] + line[1 + margin :])
    return "\n".join(compacted)
