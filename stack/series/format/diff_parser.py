"""Git diffs and plain unified diffs, from bytes to FileDiffs."""

import os
import re
from dataclasses import replace
from datetime import datetime

from stack.errors import BadInput
from stack.git.objects import EXECUTABLE, FILE, SUBMODULE, SYMLINK
from stack.series.format.binary import decode_line
from stack.series.format.model import MAX_FILE_BYTES, BinaryChange, BinaryData, FileDiff, PatchHunk
from stack.series.format.paths import QUOTED, escape_route, reserved_folder, unquote
from stack.text import split_lines

_REMAKE = "make the patch again with git diff or git format-patch"
_NO_FILE = b"/dev/null"
_LONGEST_HEADER = 40_000
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_GIT_FIELD = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|copy from|copy to|rename from|rename to"
    rb"|similarity index|dissimilarity index|index) (.*)\n"
)
_INDEX = re.compile(rb"([0-9a-f]+)\.\.([0-9a-f]+)(?: +(\d+))?\s*")
_BINARY_DATA = re.compile(rb"(literal|delta) (\d{1,18})\s*")
_STAMP = re.compile(rb"[ \t](\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?(?: [-+]\d\d:?\d\d)?)$")
# As git and diff, Mercurial, and Subversion say it.
NO_BINARY_DATA = (
    rb"Binary files .* differ$|Binary file .* has changed$|Cannot display: file marked as a binary"
)
_UNSUPPORTED = re.compile(rb"diff --(cc|combined) |\*{15}$|" + NO_BINARY_DATA)
NORMAL_HUNK = rb"\d+(?:,\d+)?[acd]\d+(?:,\d+)?\n[<>] "
_NORMAL_HUNK = re.compile(NORMAL_HUNK)
_BULLET_OR_RULE = re.compile(rb"[-+] \w|--")
_SVN_EXECUTABLE = re.compile(rb"(Added|Deleted): svn:executable\s*")
_MOST_LOST_BLANKS = 3


def parse_diffs(text: bytes, name: str, first_line: int, strip: int | None) -> tuple[FileDiff, ...]:
    """The diffs in `text`, which starts on line `first_line` of the patch `name`. Prose is skipped."""
    return _Parser(text, name, first_line, strip).diffs()


class _Parser:
    def __init__(self, text: bytes, name: str, first_line: int, strip: int | None) -> None:
        self._lines = split_lines(text)
        self._at = 0
        self._name = name
        self._first_line = first_line
        self._strip = 1 if strip is None else strip
        self._strip_is_given = strip is not None

    def diffs(self) -> tuple[FileDiff, ...]:
        found: list[FileDiff] = []
        while line := self._peek():
            start = self._at
            if line.startswith(b"diff --git ") or self._at_file_names():
                diff = self._git_diff() if line.startswith(b"diff") else self._plain_diff()
                found.append(replace(diff, span=(start, self._at)))
            elif found and (change := _SVN_EXECUTABLE.fullmatch(line)):
                self._at += 1
                mode = EXECUTABLE if change[1] == b"Added" else FILE
                found[-1] = replace(found[-1], new_mode=mode, span=(found[-1].span[0], self._at))
            elif line.startswith((b"@@ -", b"+++ ")):
                raise self._error('a hunk without the "---" and "+++" lines that name its file')
            elif _UNSUPPORTED.match(line):
                raise self._unsupported()
            elif _NORMAL_HUNK.match(line + self._peek(1)):
                raise self._error("a diff that was made without -u; only unified diffs can be applied")
            elif line.rstrip() == b"Added: svn:special":
                raise self._error("Subversion's symlinks cannot be applied")
            else:
                self._at += 1
        return tuple(found)

    def _peek(self, ahead: int = 0) -> bytes:
        at = self._at + ahead
        return self._lines[at] if at < len(self._lines) else b""

    def _take_header(self, prefix: bytes) -> bytes:
        line = self._peek()
        if len(line) > _LONGEST_HEADER:
            raise self._error(f"a header of more than {_LONGEST_HEADER:,} bytes")
        self._at += 1
        return line.removeprefix(prefix).rstrip(b"\r\n")

    def _error(self, message: str, hint: str = _REMAKE, at: int | None = None) -> BadInput:
        if at is None:
            at = self._at
        return BadInput(f"{self._name}:{self._first_line + at}: {message}", hint)

    def _unsupported(self) -> BadInput:
        if self._peek().startswith((b"Binary", b"Cannot")):
            return self._error(
                "a binary file's change is named, but its data is left out", "use git diff --binary"
            )
        return self._error("a combined or context diff; only unified diffs can be applied")

    def _at_file_names(self) -> bool:
        return self._peek().startswith(b"--- ") and self._peek(1).startswith(b"+++ ")

    def _take_file_names(self) -> list[bytes | None]:
        return [_file_name(self._take_header(b"--- ")), _file_name(self._take_header(b"+++ "))]

    def _plain_diff(self) -> FileDiff:
        start = self._at
        old, new = self._take_file_names()
        names = [name for name in (old, new) if name is not None]
        if not names:
            raise self._error("neither side names a file", at=start)
        # One side may be a copy that was kept elsewhere, as in `diff -u /tmp/file.orig file`.
        inside = [name for name in names if not name.startswith((b"/", b"../"))]
        by_length = sorted(map(os.path.basename, names), key=len)
        if inside and by_length[-1].startswith(by_length[0]):
            names = inside
        paths = [self._path(name, self._strip, start) for name in names]
        # Of "file" and "file.new", git takes the shorter; of any other pair, the second.
        path = paths[0] if paths[-1].startswith(paths[0]) else paths[-1]
        diff = FileDiff(path, path, creates=old is None, deletes=new is None)
        if self._peek() == b"\n" and self._peek(1).startswith(b"Property changes on: "):
            return diff
        return replace(diff, hunks=self._hunks(diff))

    def _git_diff(self) -> FileDiff:
        start = self._at
        both_names = self._take_header(b"diff --git ")
        fields: dict[bytes, bytes] = {}
        while field := _GIT_FIELD.fullmatch(self._peek()):
            fields[field[1]] = self._take_header(field[1] + b" ")
        sides = self._take_file_names() if self._at_file_names() else []
        index = _INDEX.fullmatch(fields.get(b"index", b""))
        diff = self._git_header(both_names, fields, sides, index, start)
        if sides or self._peek().startswith(b"@@ -"):
            return replace(diff, hunks=self._hunks(diff))
        if self._peek().rstrip() == b"GIT binary patch":
            return replace(diff, binary=self._binary_change(diff.path, index))
        if _UNSUPPORTED.match(self._peek()):
            raise self._unsupported()
        changes_something = diff.creates or diff.deletes or diff.new_mode or diff.old_path != diff.path
        if not changes_something or (index and _ids_promise_content(index[1], index[2])):
            raise self._error(f"{diff.path}: the header is followed by no hunk; the patch may be cut short")
        return diff

    def _git_header(
        self,
        both_names: bytes,
        fields: dict[bytes, bytes],
        sides: list[bytes | None],
        index: re.Match[bytes] | None,
        at: int,
    ) -> FileDiff:
        """The diff without its content. `sides` is empty where it has no "---" and "+++" lines."""
        old_path, path = self._git_paths(both_names, fields, sides, at)
        index_mode = index[3] if index else None
        old_mode = fields.get(b"old mode") or fields.get(b"deleted file mode") or index_mode
        new_mode = fields.get(b"new mode") or fields.get(b"new file mode")
        diff = FileDiff(
            old_path,
            path,
            creates=b"new file mode" in fields or (bool(sides) and sides[0] is None),
            deletes=b"deleted file mode" in fields or (bool(sides) and sides[1] is None),
            copies=b"copy from" in fields and old_path != path,
            old_mode=self._mode(old_mode, at),
            new_mode=self._mode(new_mode, at),
        )
        if [diff.creates, diff.deletes, old_path != path].count(True) > 1:
            raise self._error(f"{path}: the header's lines contradict each other", at=at)
        return diff

    def _git_paths(
        self, both_names: bytes, fields: dict[bytes, bytes], sides: list[bytes | None], at: int
    ) -> tuple[str, str]:
        for verb in (b"rename", b"copy"):
            moved = [fields[key] for key in (verb + b" from", verb + b" to") if key in fields]
            if len(moved) == 1:
                raise self._error(f'a {verb.decode()} needs both its "from" and its "to" line', at=at)
            if moved:
                # These lines carry no a/ or b/.
                strip = max(self._strip - 1, 0)
                return self._path(unquote(moved[0]), strip, at), self._path(unquote(moved[1]), strip, at)
        pair = _same_file_twice(both_names)
        strip = self._strip
        if strip == 1 and pair and pair[0] == pair[1]:
            strip = 0  # equal names were written under diff.noprefix
        names = list(filter(None, sides)) or pair or ()
        paths = {self._path(name, strip, at) for name in names}
        if len(paths) != 1:
            raise self._error("the header does not name one file", at=at)
        (path,) = paths
        return path, path

    def _path(self, name: bytes, strip: int, at: int) -> str:
        written = os.fsdecode(name)
        *stripped, kept = re.sub("//+", "/", written).split("/", strip)
        path = "/".join(part for part in kept.split("/") if part != ".")
        if self._strip > 1 and len(stripped) < strip:
            hint = "give a lower level with -p"
            raise self._error(f'the path "{written[:200]}" has fewer than {strip} folders to strip', hint, at)
        in_doubt = written.startswith(("/", "../")) and not self._strip_is_given
        reason = escape_route(written if in_doubt else path)
        if folder := reserved_folder(path):
            reason = reason or f"lies in {folder}"
        if reason:
            hint = "a patch may change only files below the folder that it is applied to"
            if in_doubt:
                hint += "; -p N takes N parts off each path"
            raise self._error(f'the path "{written[:200]}" {reason}', hint, at)
        return path

    def _mode(self, text: bytes | None, at: int) -> str | None:
        if text is None:
            return None
        mode = os.fsdecode(text.strip())
        if re.fullmatch("100[0-7]{3}", mode):
            return EXECUTABLE if int(mode, 8) & 0o100 else FILE
        if mode not in (SYMLINK, SUBMODULE):
            raise self._error(f'"{mode[:20]}" is not a file mode', at=at)
        return mode

    def _hunks(self, diff: FileDiff) -> tuple[PatchHunk, ...]:
        hunks: list[PatchHunk] = []
        while not hunks or self._peek().startswith(b"@@ "):
            where = f"{diff.path}: hunk {len(hunks) + 1}"
            hunks.append(self._hunk(where))
            if (diff.creates and hunks[-1].old) or (diff.deletes and hunks[-1].new):
                raise self._error(f"{where} has lines on the side where the file does not exist")
            self._refuse_uncounted_lines(where)
            gap = self._run_of(b"\n")
            if self._peek(gap).startswith(b"@@ "):
                self._at += gap
        return tuple(hunks)

    def _hunk(self, where: str) -> PatchHunk:
        header = _HUNK.match(self._peek())
        if not header:
            raise self._error(f'{where} lacks a header of the form "@@ -1,2 +1,3 @@"')
        start = self._at
        old_count, new_count = int(header[2] or 1), int(header[4] or 1)
        old: list[bytes] = []
        new: list[bytes] = []
        sign, padded = b"", False
        self._at += 1
        while len(old) < old_count or len(new) < new_count:
            line = self._peek()
            # Editors take empty lines off the end of a file. The target must still have them.
            if not line and sign and old_count - len(old) == new_count - len(new) <= _MOST_LOST_BLANKS:
                sign, text = b" ", b"\n"
                padded = True
            else:
                sign, text = self._take_hunk_line(line, where)
            if sign != b"+":
                old.append(text)
            if sign != b"-":
                new.append(text)
        if (len(old), len(new)) != (old_count, new_count):
            raise self._error(f"{where} does not have the lines that its header counts", at=start)
        if not all(line.endswith(b"\n") for line in old[:-1] + new[:-1]):
            raise self._error(f'{where} goes on after "No newline at end of file"', at=start)
        return PatchHunk(
            old_start=int(header[1]),
            new_start=int(header[3]),
            old=tuple(old),
            new=tuple(new),
            ends_in_context=sign == b" ",
            line=self._first_line + start,
            padded=padded,
            heading=header.string[header.end() :].strip(),
        )

    def _take_hunk_line(self, line: bytes, where: str) -> tuple[bytes, bytes]:
        """The sign and the text of the current line."""
        # Editors take the space off an empty line of context, and from before a tab.
        if line in (b"\n", b"\r\n") or line.startswith(b"\t"):
            line = b" " + line
        sign, text = line[:1], line[1:]
        if sign not in (b" ", b"-", b"+"):
            raise self._error(f"{where} has fewer lines than its header counts")
        if not text.endswith(b"\n"):
            if sign == b"+":
                hint = "if the line is whole, end it with a newline"
                raise self._error(f"{where} stops in mid-line: the patch has no final newline", hint)
            text += b"\n"
        self._at += 1
        if self._peek().startswith(b"\\ "):
            text = text[:-1]
            self._at += 1
        return sign, text

    def _refuse_uncounted_lines(self, where: str) -> None:
        """Git skips lines that were added to a hunk and not to its count, and so applies half of an edit."""
        ahead = self._run_of(b" ", b"\t", b"\n")
        line = self._peek(ahead)
        is_signature_or_header = line.rstrip() in (b"--", b"---") or line.startswith(b"--- ")
        # An empty line is context that an editor has trimmed, or else the start of a note.
        is_note = ahead > self._run_of(b" ", b"\t") and bool(_BULLET_OR_RULE.match(line))
        if line.startswith((b"+", b"-")) and not (is_signature_or_header or is_note):
            hint = 'correct the counts in its "@@" line, or make the patch again'
            raise self._error(f"{where} has more lines than its header counts", hint, self._at + ahead)

    def _run_of(self, *starts: bytes) -> int:
        """How many of the next lines start in one of these ways."""
        ahead = 0
        while self._peek(ahead).startswith(starts):
            ahead += 1
        return ahead

    def _binary_change(self, path: str, index: re.Match[bytes] | None) -> BinaryChange:
        if not index:
            raise self._error(f"{path}: a binary patch without an index line")
        self._at += 1
        forward = self._binary_data()
        backward = self._binary_data()
        if not forward:
            raise self._error(f"{path}: the binary patch has no data")
        return BinaryChange(index[1].decode(), index[2].decode(), forward, backward)

    def _binary_data(self) -> BinaryData | None:
        header = _BINARY_DATA.fullmatch(self._peek())
        if not header:
            return None
        if int(header[2]) > MAX_FILE_BYTES:
            raise self._error(f"a file of more than {MAX_FILE_BYTES:,} bytes", "ship it outside the patches")
        self._at += 1
        deflated = bytearray()
        while line := self._peek().rstrip():
            try:
                deflated += decode_line(line)
            except ValueError:
                raise self._error("this line of binary data is damaged") from None
            self._at += 1
        self._at += 1
        return BinaryData(header[1] == b"delta", int(header[2]), bytes(deflated))


def _file_name(text: bytes) -> bytes | None:
    """The name on a "---" or "+++" line, or None where the line says that the file does not exist."""
    stamp = _STAMP.search(text)
    name = text[: stamp.start()].rstrip(b" ") if stamp else text
    name = name.partition(b"\t")[0]
    if b"\t" not in text:
        name = name.rstrip(b" ")
    if name == _NO_FILE or text.endswith(b"\t(nonexistent)") or (stamp and _is_epoch(stamp[1])):
        return None
    return unquote(name)


def _is_epoch(stamp: bytes) -> bool:
    """`diff -N` dates an absent file to the start of 1970, in the local time zone."""
    try:
        moment = datetime.fromisoformat(re.sub(r" (?=[-+])", "", stamp.decode()))
    except ValueError:
        return False
    return moment.tzinfo is not None and moment.timestamp() == 0


def _same_file_twice(names: bytes) -> tuple[bytes, bytes] | None:
    """Split the names on a "diff --git" line. They may hold spaces, so find where the halves agree."""
    if quoted := re.fullmatch(rb"(%s) (%s)" % (QUOTED, QUOTED), names):
        return unquote(quoted[1]), unquote(quoted[2])
    for space in re.finditer(b" ", names):
        old, new = names[: space.start()], names[space.end() :]
        if old.split(b"/", 1)[-1] == new.split(b"/", 1)[-1]:
            return old, new
    return None


def _ids_promise_content(old_id: bytes, new_id: bytes) -> bool:
    """Whether an index line says that the content changes. Absent and empty files both have none."""
    nothing = (b"0000", b"e69d", b"473a")  # no blob, and the empty blob in SHA-1 and SHA-256
    return old_id != new_id and not (old_id.startswith(nothing) and new_id.startswith(nothing))
