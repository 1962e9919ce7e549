"""Asking a Python interpreter where its packages are, and whether source text compiles."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stack.errors import BadInput

MAX_COMPILED_BYTES = 4_000_000

_SITE_FOLDERS = """
import sys
sys.path = [entry for entry in sys.path if entry]
import json, site, sysconfig
known = site.getsitepackages() + [site.getusersitepackages()]
folders = [entry for entry in sys.path if entry in known] + [sysconfig.get_path("purelib")]
print("\\n" + json.dumps(folders))
"""
_SYNTAX_ERRORS = """
import json, sys
errors = {}
for path, source in json.load(sys.stdin).items():
    try:
        compile(source.encode("latin-1"), "<patched>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None) or 1
        errors[path] = "line %s: %s" % (line, getattr(error, "msg", repr(error)))
print(json.dumps(errors))
"""


def site_folders(python: str) -> list[Path]:
    """The interpreter's site-packages folders, in the order in which it imports from them."""
    return [Path(folder) for folder in dict.fromkeys(_ask(python, "-c", _SITE_FOLDERS))]


def syntax_errors(python: str, sources: Mapping[str, bytes]) -> dict[str, str]:
    """For each source that does not compile, its line and the reason. None of them is run."""
    if not sources:
        return {}
    request = json.dumps({path: source.decode("latin-1") for path, source in sources.items()})
    return dict(_ask(python, "-I", "-S", "-Wignore", "-c", _SYNTAX_ERRORS, stdin=request.encode()))


def _ask(python: str, *args: str, stdin: bytes = b"") -> Any:
    hint = "give a Python interpreter, such as .venv/bin/python"
    try:
        done = subprocess.run([python, "-B", *args], input=stdin, capture_output=True)
        return json.loads(done.stdout.splitlines()[-1])
    except OSError as error:
        raise BadInput(f"cannot run {python}: {error.strerror}", hint) from None
    except (IndexError, ValueError):
        said = os.fsdecode(done.stderr).strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise BadInput(f"{python} gave no answer: {said}", hint) from None
