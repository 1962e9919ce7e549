"""What can be told without a parser: sections, keys, `#if` blocks, and definitions by their look."""

import bisect
import functools
import re
from collections import Counter
from typing import ClassVar

from stack.languages.lexing import QUOTED
from stack.languages.source import Place, Source, as_name

_HASH_COMMENT = rb"(?<!\S)#[^\n]*"


class Headed(Source):
    """Headers divide the file into sections."""

    reopens: ClassVar[bool] = False  # a header that comes again goes on with the same section

    def header_of(self, line: int) -> tuple[int, str] | None:
        """The level and the name of the section that begins at a line."""
        return None

    def place(self, line: int) -> Place:
        starts, scopes = self._sections
        return super().place(line)._replace(scope=scopes[bisect.bisect_right(starts, line) - 1])

    @functools.cached_property
    def _sections(self) -> tuple[list[int], list[tuple[str, ...]]]:
        """The line at which each section starts, and its scope."""
        starts = [0]
        scopes: list[tuple[str, ...]] = [()]
        levels: list[int] = []
        seen: Counter[tuple[str, ...]] = Counter()
        for number in range(len(self.lines)):
            if number in self._long or not (header := self.header_of(number)):
                continue
            level, name = header
            while levels and levels[-1] >= level:
                levels.pop()
            around = scopes[-1][: len(levels)]
            levels.append(level)
            seen[*around, name] += 1
            times = seen[*around, name]
            if times > 1 and not self.reopens:
                name = f"({times}) {name}"
            starts.append(number)
            scopes.append((*around, name))
        return starts, scopes


class Writing(Headed):
    """Prose, in which indentation is only layout."""

    suffixes: ClassVar[tuple[str, ...]] = (".rst", ".txt", ".adoc")

    def parent(self, line: int) -> int | None:
        return None


class Markdown(Writing):
    suffixes = (".md", ".mdx")
    _HEADING = re.compile(rb"(#{1,6}) +(\w.*?)\s*$")

    def header_of(self, line: int) -> tuple[int, str] | None:
        found = self._HEADING.match(self.lines[line])
        if not found or self._is_fenced(line):
            return None
        return len(found[1]), as_name(found[2])

    def _is_fenced(self, line: int) -> bool:
        return bisect.bisect(self._fences, line) % 2 == 1

    @functools.cached_property
    def _fences(self) -> list[int]:
        return [number for number, line in enumerate(self.lines) if line.lstrip().startswith(b"```")]


class Dockerfile(Headed):
    suffixes = ("Dockerfile", "Containerfile", ".dockerfile")
    COMMENT, STRING = _HASH_COMMENT, QUOTED
    _STAGE = re.compile(rb"FROM\s+(?:--\S+\s+)*([^\s:@]+)\S*(?:\s+AS\s+(\S+))?[\s\\]*$", re.IGNORECASE)

    def header_of(self, line: int) -> tuple[int, str] | None:
        """A stage with no name goes by its image, less the tag, which changes often."""
        found = self._STAGE.match(self.code(line)[:300])
        if not found:
            return None
        image, stage = found.groups()
        return 1, as_name(stage or b"FROM " + image)


class Text(Source):
    """A file of a kind that is not known. Its blocks go by indentation, and `#if` encloses lines too."""

    _DIRECTIVE = re.compile(rb"[ \t]*#[ \t]*(if|ifdef|ifndef|elif|else|endif)\b")

    def place(self, line: int) -> Place:
        place = super().place(line)
        starts, conditions = self._conditions
        around = conditions[bisect.bisect_right(starts, line) - 1]
        return place._replace(scope=(*around, *place.scope)) if around else place

    @functools.cached_property
    def _conditions(self) -> tuple[list[int], list[tuple[str, ...]]]:
        """The lines at which the `#if` blocks around change, and those blocks from there on."""
        starts = [0]
        conditions: list[tuple[str, ...]] = [()]
        if b"#endif" not in self.text:
            return starts, conditions
        blocks: list[str] = []
        for number, line in enumerate(self.lines):
            found = self._DIRECTIVE.match(line)
            if not found:
                continue
            directive = self.code(number).strip() or line
            text = as_name(b" ".join(directive.split()))
            if found[1].startswith(b"if"):
                blocks.append(text)
            elif blocks and found[1] == b"endif":
                blocks.pop()
            elif blocks:
                blocks[-1] += f" {text}"
            starts.append(number + 1)
            conditions.append(tuple(blocks))
        return starts, conditions


class Script(Text):
    suffixes = (
        ".sh",
        ".bash",
        ".rb",
        ".pl",
        ".cmake",
        ".mk",
        ".bzl",
        ".conf",
        "Makefile",
        "CMakeLists.txt",
    )
    COMMENT, STRING = _HASH_COMMENT, QUOTED
    _DEFINITION = re.compile(rb"\s*(?:(?:def|class|module|function|sub)\s+([\w.:]+)|(\w+)\s*\(\)\s*\{?\s*$)")

    def name_of(self, line: int) -> str | None:
        found = self._DEFINITION.match(self.lines[line])
        return as_name(found[1] or found[2]) if found else None


class Sections(Headed):
    """INI and its kin."""

    suffixes: ClassVar[tuple[str, ...]] = (
        ".ini",
        ".cfg",
        ".service",
        ".desktop",
        ".gitconfig",
        ".gitmodules",
        ".editorconfig",
    )
    COMMENT, STRING = _HASH_COMMENT + rb"|^\s*;[^\n]*", QUOTED
    LONG_STRING = rb'(?s:""".*?""")'
    _HEADER = re.compile(rb"""\s*\[\[?((?:[^][,"']|%s)+)\]\]?\s*$""" % QUOTED)
    reopens = True

    def header_of(self, line: int) -> tuple[int, str] | None:
        text = self.lines[line].lstrip()
        if not text.startswith(b"[") or not (found := self._HEADER.match(self.code(line))):
            return None
        parts = [found[1].strip()]
        if text.startswith(b"[[") and line + 1 < len(self.lines):
            # The tables of an array share their name, so the first key tells them apart.
            parts += self.lines[line + 1].split()
        return 1, as_name(b" ".join(parts))


class Toml(Sections):
    suffixes = (".toml", "Cargo.lock", "uv.lock", "poetry.lock")

    def flaw(self) -> str | None:
        import tomllib

        try:
            tomllib.loads(self.text.decode("utf-8-sig"))
        except (ValueError, RecursionError):
            return "it would not be valid TOML"
        return None


class Keys(Source):
    """YAML and indented JSON: a key encloses its value, and an item of a list goes by its first line."""

    COMMENT, STRING = _HASH_COMMENT, QUOTED
    _KEY = re.compile(
        rb"""\s*(?:(- +\S.*?:(?: .*?)?)|["']?([^\s"'].*?)["']?:\s*(?:[|>][-+]?|&\S+|[{[])?)\s*$"""
    )

    def name_of(self, line: int) -> str | None:
        found = self._KEY.match(self.code(line)[:300])
        return as_name(found[1] or found[2]) if found else None

    def parent(self, line: int) -> int | None:
        # A list may stand at the margin of its own key.
        text = self.lines[line]
        margin = text[: len(text) - len(text.lstrip())]
        if text.startswith(margin + b"- "):
            for above in reversed(range(line)):
                other = self.lines[above]
                if self.is_statement(above) and not other.startswith((margin + b" ", margin + b"- ")):
                    return above
        return super().parent(line)


class Yaml(Keys):
    suffixes = (".yaml", ".yml")

    def flaw(self) -> str | None:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError

        try:
            list(YAML().load_all(self.text))
        except (YAMLError, ValueError, RecursionError):
            return "it would not be valid YAML"
        return None


class Json(Keys):
    suffixes = (".json",)

    def flaw(self) -> str | None:
        import json

        repeats: list[bool] = []

        def note_repeats(pairs: list[tuple[str, object]]) -> None:
            repeats.append(len(dict(pairs)) < len(pairs))

        try:
            json.loads(self.text, object_pairs_hook=note_repeats)
        except (ValueError, RecursionError):
            return "it would not be valid JSON"
        return "it would have a key twice" if any(repeats) else None


class Braces(Text):
    """C and the languages that look like it."""

    is_code = True
    reserved = frozenset(
        b"if else for while return switch case break true false null nil this self const void int".split()
    )
    definers = frozenset(b"class fn func fun function struct enum interface trait define".split())
    IMPORT = re.compile(rb"\s*(#\s*include|import|use|using)\b")
    COMMENT, STRING = rb"//[^\n]*", QUOTED
    LONG_COMMENT, LONG_STRING = rb"(?s:/\*.*?\*/)", rb"`[^`]*`"
    _DEFINITION = re.compile(
        rb"\s*(?:(?:async|export|default|pub(?:\(\w+\))?|public|private|protected|static|abstract|final|unsafe)\s+)*"
        rb"(?:class|fn|func|fun|def|function|struct|impl|trait|interface|enum|type)\s+(?:\([^)]*\)\s*)?(\w+)[^;]*$"
    )
    _FUNCTION = re.compile(
        rb"\s*(?!(?:return|else|new|throw|await|go|defer|case|if|for|while|switch)\b)"
        rb"\w[\w:<>,*& ]*[ *&]([\w:~]+)\([^;]*$"
    )
    _LABEL = re.compile(rb"\s*(#|\w+:\s*$)")

    def name_of(self, line: int) -> str | None:
        text = self.code(line)[:300]
        found = self._DEFINITION.match(text) or self._FUNCTION.match(text)
        return as_name(found[1]) if found else None

    def is_statement(self, line: int) -> bool:
        text = self.lines[line]
        if text.lstrip().startswith(b"} else"):
            return True
        return super().is_statement(line) and not self._LABEL.match(text)

    def runs_in_order(self, line: int) -> bool:
        return any(b"(" in self.lines[above] and self.name_of(above) for above in self.enclosing(line))

    def _floats(self, line: int) -> bool:
        return self.lines[line].lstrip()[:1] in (b"", b"#")


def _braces(*suffixes: str) -> type[Source]:
    return type("Braces", (Braces,), {"suffixes": suffixes})


# Each is a family of files that share their names.
BRACE_LANGUAGES = (
    _braces(".java", ".kt", ".scala"),
    *map(_braces, (".cs", ".php", ".swift", ".proto")),
)
