"""Reading fragments of source code, which need not parse."""

import functools
import re
from collections.abc import Iterable

PYTHON = (".py", ".pyi")
C_FAMILY = (".c", ".cc", ".cpp", ".cu", ".cuh", ".h", ".hip", ".hpp")
_LANGUAGES = (
    PYTHON,
    C_FAMILY,
    (".js", ".jsx", ".mjs", ".ts", ".tsx"),
    (".java", ".kt", ".scala"),
    *((suffix,) for suffix in (".cs", ".go", ".php", ".rb", ".rs", ".swift")),
)

NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
STRING = rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_STRING_OR_COMMENT = re.compile(rb"(?s:\"\"\".*?\"\"\"|'''.*?''')|" + STRING + rb"|#[^\n]*")
_SENTENCE = re.compile(rb"\w \w")


def language(path: str) -> tuple[str, ...]:
    """The suffixes of the files that share this file's identifiers. Empty for prose and data."""
    return next((suffixes for suffixes in _LANGUAGES if path.endswith(suffixes)), ())


def indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(b" \t"))]


def statement_lines(lines: Iterable[bytes]) -> Iterable[bytes]:
    """The lines that are neither blank nor comments."""
    return (line for line in lines if line.strip() and not line.lstrip().startswith(b"#"))


def line_end(text: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in text else b"\n"


def word(phrase: bytes) -> re.Pattern[bytes]:
    # The look-behind comes last so that the search can skip ahead to the literal.
    literal = re.escape(phrase)
    return re.compile(literal + rb"(?![\w\x80-\xff])(?<![\w\x80-\xff]" + literal + rb")")


def defines(text: bytes, name: bytes) -> bool:
    """Whether the text seems to define `name`: in a signature, by assignment, or as C defines a function."""
    forms = (
        rb"\b(?:def|class|fn|func|function|struct|enum|interface|define)\b[^=]*%s",
        rb"%s[ \t]*(?:=(?!=)|:[ \t]*[\w=])",
        rb"^\w[\w:<>*& ]*[ *&:]%s\([^;]*$",
    )
    pattern = re.compile(b"|".join(form % word(name).pattern for form in forms))
    return any(pattern.search(line[:300]) for line in text.split(b"\n") if name in line)


def uses(text: bytes, name: bytes) -> bool:
    """Whether Python code names `name`, other than as an attribute or in prose."""
    pattern = word(name)
    code = _without_prose(text) if pattern.search(text) else b""
    return any(code[found.start() - 1 : found.start()] != b"." for found in pattern.finditer(code))


@functools.lru_cache(maxsize=2)
def _without_prose(text: bytes) -> bytes:
    """Comments and sentences go. F-strings stay, and strings that may be annotations or exported names."""

    def kept(piece: re.Match[bytes]) -> bytes:
        prefix = text[max(piece.start() - 2, 0) : piece.start()].lower()
        is_code = b"f" in prefix or not _SENTENCE.search(piece[0])
        return piece[0] if is_code and not piece[0].startswith(b"#") else b" "

    return _STRING_OR_COMMENT.sub(kept, text)


def in_docstring(before: bytes) -> bool:
    """Whether the Python code so far has left a triple-quoted string open."""
    quote = None
    for found in re.findall(rb"\"\"\"|'''", before):
        if quote in (None, found):
            quote = None if quote else found
    return quote is not None
