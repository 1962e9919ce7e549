"""The list of languages."""

import functools

from stack.languages.parsed import c, go, rust, typescript
from stack.languages.parsed.source import Parsed
from stack.languages.python.source import Python
from stack.languages.source import Source
from stack.languages.text import (
    BRACE_LANGUAGES,
    Dockerfile,
    Json,
    Markdown,
    Script,
    Sections,
    Text,
    Toml,
    Writing,
    Yaml,
)

PARSED: tuple[type[Parsed], ...] = (c.Cpp, go.Go, rust.Rust, typescript.TypeScript)
# Some suffixes of a language take another grammar.
_DIALECTS: dict[str, type[Parsed]] = {**c.DIALECTS, **typescript.DIALECTS}
# The first whose suffix fits is taken.
LANGUAGES: tuple[type[Source], ...] = (
    Python,
    *PARSED,
    *BRACE_LANGUAGES,
    Toml,
    Sections,
    Yaml,
    Json,
    Dockerfile,
    Script,
    Markdown,
    Writing,
)


@functools.cache
def language_of(path: str) -> type[Source]:
    if dialect := _DIALECTS.get(path[path.rfind(".") :]):
        return dialect
    for language in LANGUAGES:
        if path.endswith(language.suffixes):
            return language
    return Text


@functools.lru_cache(maxsize=32)
def read_source(path: str, text: bytes) -> Source:
    """What one commit leaves is what the next starts from, so the same text is often asked for again."""
    return language_of(path)(text)


def kindred_suffixes(path: str) -> tuple[str, ...]:
    """The suffixes of the files that a file's code may move to."""
    language = language_of(path)
    if language.is_code:
        return language.suffixes
    name = path.rpartition("/")[2]
    return (name[max(name.rfind("."), 0) :],)
