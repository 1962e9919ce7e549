"""A resolved Python file must parse, and gain no undefined or redefined name."""

from collections import Counter
from collections.abc import Mapping, Sequence

from stack.git.markers import Hunk, Segment
from stack.ruff import lint

_RULES = {"F821": "{} would be undefined", "F811": "{} would be defined twice"}
_BROKEN = "the file would not parse"


def objections(files: Mapping[str, tuple[Sequence[Segment], Hunk]]) -> dict[str, str]:
    """What speaks against each resolved file, given its segments and its three whole versions.

    Open hunks are tried with each side in turn, and only what is wrong both ways counts.
    """
    found = _problems({path: _filled(segments, fork=True) for path, (segments, _) in files.items()})
    if not found:
        return {}
    other_way = _problems({path: _filled(files[path][0], fork=False) for path in found})
    upstream = _problems({path: files[path][1].upstream for path in found})
    fork = _problems({path: files[path][1].fork for path in found})
    said = {}
    for path, problems in found.items():
        ways = [problems, other_way.get(path, Counter())]
        # A filling that does not parse says nothing about names.
        telling = [way for way in ways if _BROKEN not in way] or ways
        inherited = upstream.get(path, Counter()) + fork.get(path, Counter())
        del inherited[_BROKEN]
        if gained := (telling[0] & telling[-1]) - inherited:
            said[path] = _BROKEN if _BROKEN in gained else ", and ".join(sorted(gained))
    return said


def _filled(segments: Sequence[Segment], fork: bool) -> bytes:
    return b"".join(s if isinstance(s, bytes) else s.fork if fork else s.upstream for s in segments)


def _problems(sources: Mapping[str, bytes]) -> dict[str, Counter[str]]:
    # Ruff reads only UTF-8. Latin-1 keeps any other file's names distinct.
    readable = {path: _as_utf8(source) for path, source in sources.items()}
    return {
        path: Counter(_RULES.get(d.code, _BROKEN).format(d.symbol) for d in found)
        for path, found in lint(readable, list(_RULES)).items()
        if found
    }


def _as_utf8(source: bytes) -> bytes:
    try:
        source.decode()
    except UnicodeDecodeError:
        return source.decode("latin-1").encode()
    return source
