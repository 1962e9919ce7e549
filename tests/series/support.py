"""Small packages, patches and trees for the tests of patch files."""

import base64
import difflib
import hashlib
import os
import stat

from hypothesis import strategies as st

from stack.git.objects import EXECUTABLE, FILE, SYMLINK, Entry
from stack.series.format.model import File
from tests.support.story import write_files

SCALE = int(os.environ.get("PATCHSTACK_TEST_SCALE", "1"))  # multiplies the generated cases

CORE = "".join(f"def step_{n}():\n    return {n}\n" for n in range(12))
FASTER = CORE.replace("return 5", "return 'fast'")
FASTEST = FASTER.replace("return 6", "return 'fastest'")


def diff(path, old, new):
    """A git diff of one text file. None stands for no file."""
    names = ("/dev/null" if old is None else f"a/{path}", "/dev/null" if new is None else f"b/{path}")
    mode = "new file mode 100644\n" if old is None else "deleted file mode 100644\n" if new is None else ""
    lines = difflib.unified_diff((old or "").splitlines(True), (new or "").splitlines(True), *names)
    return f"diff --git a/{path} b/{path}\n{mode}{''.join(lines)}".encode()


def snapshot(folder):
    """Every file, symlink and folder, with its permissions and content."""
    found = {}
    for path in folder.rglob("*"):
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path.relative_to(folder))] = (stat.filemode(path.lstat().st_mode), content)
    return found


def record_row(path, content):
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}"


def install(site, version="1.0", files=None, name="widget"):
    """Lay a package out as an installer does, in place of what an earlier RECORD lists."""
    for record in site.glob(f"{name}-*.dist-info/RECORD"):
        write_files(site, {row.partition(",")[0]: None for row in record.read_text().splitlines()})
        record.parent.rmdir()
    info = f"{name}-{version}.dist-info"
    texts = {
        f"{name}/__init__.py": "raise SystemExit('the package was imported')\n",
        f"{name}/core.py": CORE,
        f"{name}/legacy/old.py": "OLD = 1\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name.title()}\nVersion: {version}\n",
        **(files or {}),
    }
    contents = {path: text.encode() for path, text in texts.items()}
    rows = [*(record_row(*item) for item in contents.items()), f"{info}/RECORD,,"]
    write_files(site, {**contents, f"{info}/RECORD": "".join(f"{row}\r\n" for row in rows).encode()})
    return site


def write_series(folder, prefix=""):
    """Two overlapping edits, a new subpackage and a deletion."""
    write_files(
        folder,
        {
            "1-fast.patch": diff(f"{prefix}widget/core.py", CORE, FASTER),
            "2-fastest.patch": diff(f"{prefix}widget/core.py", FASTER, FASTEST),
            "3-probe.patch": diff(f"{prefix}widget/probe/hook.py", None, "HOOK = 1\n")
            + diff(f"{prefix}widget/legacy/old.py", "OLD = 1\n", None),
        },
    )
    return folder


def write_tree(repo, files):
    entries = {path: Entry(file.mode, repo.write("blob", file.content)) for path, file in files.items()}
    return repo.edit_tree(repo.empty_tree, entries)


PATHS = (
    "a.txt",
    "a b.txt",
    "dir",
    "dir/x",
    "dir/deep/y",
    'q"uo\\te',
    "tab\tnew\nline",
    "café",
    "caf\udce9",
    "-z",
)
_LINES = (
    b"one\n",
    b"two\n",
    b"\n",
    b"-- \n",
    b"-- a/x\n",
    b"++ b/x\n",
    b"crlf\r\n",
    b"\\ odd\n",
    b"\xe9\x0c\n",
)
_TEXT = st.builds(
    lambda lines, end: b"".join(lines) + end,
    st.lists(st.sampled_from(_LINES), max_size=14),
    st.sampled_from([b"", b"", b"end"]),
)
_LONG = bytes(range(256)) * 3
_CONTENT = st.one_of(
    _TEXT,
    _TEXT.map(lambda text: CORE.encode() + text),  # alike enough to be found as renames and copies
    _TEXT.map(lambda text: _LONG + text),  # binary, and alike enough for deltas
)
_FILES = st.one_of(
    st.builds(File, st.sampled_from([FILE, FILE, EXECUTABLE]), _CONTENT),
    st.builds(File, st.just(FILE), _CONTENT),
    st.builds(File, st.just(SYMLINK), st.sampled_from([b"a.txt", b"nowhere"])),
)
trees = st.dictionaries(st.sampled_from(PATHS), _FILES, max_size=5).map(
    lambda files: {
        path: file for path, file in files.items() if not any(other.startswith(f"{path}/") for other in files)
    }
)
