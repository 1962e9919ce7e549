"""Running patchstack as a user does."""

import contextlib
import io
import json
from dataclasses import dataclass
from pathlib import Path

from stack.cli.main import main

PROJECT = Path(__file__).parents[2]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def patchstack(folder, *args, code=0):
    """Run a command in this process, and require its exit code (None takes any but a crash)."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        returned = main(["-C", str(folder), *map(str, args)])
    result = Result(returned, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
    assert returned != 70, Path(result.err.split()[-1]).read_text()
    assert code in (None, returned), f"{args} exited {returned}\n{result.out}\n{result.err}"
    return result
