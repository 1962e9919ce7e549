"""Fuzz the patch parser and applier: any input gives a result or a StackError, and never half of a patch.

It needs atheris, which is no dependency of the project:

    .venv/bin/pip install atheris
    tools/python -m tools.measure.fuzz_patches -max_total_time=300 [CORPUS_FOLDER]
"""

import contextlib
import importlib
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

atheris = importlib.import_module("atheris")
with atheris.instrument_imports(include=["stack.series"]):
    from stack.errors import StackError
    from stack.git.objects import FILE, SYMLINK, Commit, Oid
    from stack.series.applying.staging import Staged
    from stack.series.format.binary import format_literal
    from stack.series.format.description import describe, format_description
    from stack.series.format.model import File
    from stack.series.format.order import SERIES, read_order
    from stack.series.format.patch_parser import parse_patch_file
    from stack.series.format.paths import escape_route, reserved_folder

FILES = {
    "f": File(FILE, b"one\ntwo\nthree\n"),
    "dir/dos": File(FILE, b"a\r\nb"),
    "link": File(SYMLINK, b"f"),
}
HUNK = b"@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
MAIL = (
    b"From 0 Mon Sep 17 00:00:00 2001\nFrom: =?UTF-8?q?Zo=C3=AB?= <z@x>\n"
    b"Date: Tue, 14 Nov 2023 23:13:21 +0100\n"
    b"Subject: [PATCH 1/2] x\nX-Patchstack-Exact: 1\n QSA8YT4KMSArMDAwMAoKeAo=\n"
)
SEEDS = (
    b"diff --git a/f b/f\nindex 12..34 100644\n--- a/f\n+++ b/f\n" + HUNK,
    b"Description: x\n y\n .\nAuthor: a@x\nLast-Update: 2024-01-02\n"
    b"--- f.orig\t1970-01-01 00:00:00 +0000\n+++ f\n" + HUNK,
    b'diff --git a/f "b/g\\303\\251"\nold mode 100644\nnew mode 100755\n'
    b'rename from f\nrename to "g\\303\\251"\n',
    b"diff --git a/f b/link/g\ncopy from f\ncopy to link/g\n",
    b"--- a/dir/dos\r\n+++ /dev/null\r\n@@ -1,2 +0,0 @@\r\n-a\r\n-b\r\n\\ No newline at end of file\r\n",
    b"diff --git a/n b/n\nnew file mode 100644\nindex 0..f\nGIT binary patch\n" + format_literal(b"\0"),
    b"diff --git a/f b/f\nindex 4..0\nGIT binary patch\n"
    + format_literal(b"\x0e\x05\x91\x01\x03\x02ab").replace(b"literal", b"delta"),
    MAIL
    + b"\nbody\n---\n f | 2 +-\n 1 file changed\n\ndiff --git a/f b/f\n--- a/f\n+++ b/f\n"
    + HUNK
    + b"-- \n2.39\n",
    MAIL + b"Content-Type: text/plain; charset=latin-1\nContent-Transfer-Encoding: quoted-printable\n\n=E9\n",
    b"note\n\n"
    + MAIL
    + b"CVE: 1\n\nx\n---\nwhy\n f | 2 +-\n\n--- /tmp/f\n+++ b//f\n"
    + HUNK[:-7]
    + b"\tthree\n",
    b"# HG changeset patch\n# User a <a@x>\n# Date 1 -3600\nx\n\nPatch-notes:\ny\n--- /dev/null\n+++ dir/n\n"
    b"@@ -0,0 +1 @@\n+n\n",
    b"r1 | a | 2024-01-02 03:04:05 +0100 (Tue) | 1 line\nIndex: f\n--- f\t(nonexistent)\n+++ f\n\n"
    b"Property changes on: f\nAdded: svn:executable\n",
    b"# series\n'a b.patch' -p 0 -R # why\r\nb.patch\n",
)


class FewFiles:
    def read(self, path: str, as_link: bool) -> File | None:
        return FILES.get(path)

    def files_below(self, path: str) -> Iterable[str]:
        return [other for other in FILES if other.startswith(f"{path}/")]


def try_as_patch(data: bytes) -> None:
    staged = Staged(FewFiles())
    for patch in parse_patch_file(data, "fuzzed.patch"):
        said = describe(patch)
        assert b"\0" not in said.message and b"\n" not in (said.person or b"")
        before = dict(staged.files)
        try:
            changed = staged.apply(patch)
        except StackError:
            assert staged.files == before
        else:
            assert not any(escape_route(path) or reserved_folder(path) for path in changed)


def try_as_message(message: bytes) -> None:
    """Whatever a commit says comes back from an export, and none of it is taken for a diff."""
    author = b"A <a@x> 1 +0000"
    exported = format_description(Commit(Oid(""), Oid(""), (), author, author, None, message), "id")
    (patch,) = parse_patch_file(exported, "id.patch")
    assert not patch.diffs and describe(patch).message == message


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seeds = Path(scratch, "seeds")
        seeds.mkdir()
        for number, seed in enumerate(SEEDS):
            (seeds / str(number)).write_bytes(seed)

        def try_input(data: bytes) -> None:
            with contextlib.suppress(StackError):
                try_as_patch(data)
            if data.startswith(b"#"):
                Path(scratch, SERIES).write_bytes(data)
                with contextlib.suppress(StackError):
                    read_order(Path(scratch))
            try_as_message(data.replace(b"\0", b""))

        atheris.Setup([*sys.argv, "-timeout=5", "-max_len=2000", "-len_control=0", str(seeds)], try_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
