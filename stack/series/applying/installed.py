"""What installers wrote about the packages in a folder: versions, and the RECORD of each one's files."""

import base64
import contextlib
import csv
import io
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from email.parser import HeaderParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from stack.errors import BadInput
from stack.series.applying.folder import DiskFile, Folder
from stack.series.format.model import File
from stack.series.format.paths import parents


def installed_version(root: Path, package: str) -> Version | None:
    """Read from the metadata of a wheel, an egg or an unpacked sdist. The package is never imported."""
    found: dict[str, Path] = {}
    for file in (
        *root.glob("*.dist-info/METADATA"),
        *root.glob("*.egg-info/PKG-INFO"),
        *root.glob("PKG-INFO"),
    ):
        if file.parent == root or canonicalize_name(file.parent.name).startswith(canonicalize_name(package)):
            fields = HeaderParser().parsestr(file.read_text("utf-8-sig", "replace"))
            if canonicalize_name(fields.get("name", "").strip()) == canonicalize_name(package):
                found[fields.get("version", "").strip()] = file
    if len(found) > 1:
        raise BadInput(
            f"{root} has metadata for several versions of {package}: {', '.join(sorted(found))}",
            f"uninstall {package} until none is left, and install it again",
        )
    for text, file in found.items():
        try:
            return Version(text)
        except InvalidVersion:
            raise BadInput(
                f'{file}: "{text}" is not a version', "name the patches on the command line"
            ) from None
    return None


def enclosing_site(folder: Path) -> tuple[Path, str]:
    """The site-packages folder above an installed package's folder, and the path from there to it.

    Any other folder is returned as it is, with an empty path.
    """
    real = folder.resolve()
    for site in real.parents:
        within = f"{real.relative_to(site)}/"
        row_start = rb'^"?' + re.escape(os.fsencode(within))
        for record in site.glob("*.dist-info/RECORD"):
            if record.is_file() and re.search(row_start, record.read_bytes(), re.M):
                return site, within
    return folder, ""


def editable_installs(root: Path) -> Iterator[tuple[str, Path]]:
    """The packages that are imported from a source tree, each with that tree."""
    for file in root.glob("*.dist-info/direct_url.json"):
        with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
            origin = json.loads(file.read_bytes())
            if origin["dir_info"]["editable"]:
                tree = Path(unquote(urlsplit(origin["url"]).path), origin.get("subdirectory", ""))
                yield canonicalize_name(file.parent.name.partition("-")[0]), tree
    for file in root.glob("*.egg-link"):
        yield canonicalize_name(file.stem), root / os.fsdecode(file.read_bytes()).partition("\n")[0].strip()


def record_hash(sha256: str) -> str:
    return "sha256=" + base64.urlsafe_b64encode(bytes.fromhex(sha256)).decode().rstrip("=")


class Records:
    """The RECORD files of a folder that have to do with some paths."""

    def __init__(self, folder: Folder, paths: Iterable[str]) -> None:
        self._folder = folder
        self._rows: dict[str, dict[str, list[str]]] = {}
        tops = {os.fsencode(path.partition("/")[0]) for path in paths}
        for name in sorted(os.listdir(folder.root)):
            if not name.endswith(".dist-info"):
                continue
            record = f"{name}/RECORD"
            file = folder.resolved(record)
            if file and any(top in file.content for top in tops):
                self._rows[record] = parse_record(file.content, record)

    def owner(self, path: str) -> str | None:
        """The RECORD that lists the path, or else the most files in the nearest folder above it."""
        for record, rows in self._rows.items():
            if path in rows:
                return record
        for folder in reversed(parents(path)):
            prefix = f"{folder}/"
            counts = {}
            for record, rows in self._rows.items():
                counts[record] = sum(row.startswith(prefix) for row in rows)
            if any(counts.values()):
                return max(counts, key=counts.__getitem__)
        return None

    def listed_hash(self, path: str) -> str | None:
        """None for a path that no RECORD lists."""
        for rows in self._rows.values():
            if path in rows:
                return rows[path][1]
        return None

    def updated(self, record: str, files: Mapping[str, DiskFile | None]) -> DiskFile:
        """The RECORD with rows for `files` as they are given."""
        rows = dict(self._rows[record])
        for path, file in files.items():
            if file:
                rows[path] = [path, record_hash(file.fingerprint.sha256), str(len(file.content))]
            else:
                rows.pop(path, None)
        old = self._folder.resolved(record)
        assert old
        text = io.StringIO()
        line_end = "\r\n" if b"\r\n" in old.content else "\n"
        csv.writer(text, lineterminator=line_end).writerows(rows.values())
        return self._folder.successor(record, File(old.mode, os.fsencode(text.getvalue())))


def parse_record(content: bytes, record: str) -> dict[str, list[str]]:
    """By path, its row: the path, the hash and the size."""
    try:
        rows = csv.reader(io.StringIO(os.fsdecode(content), newline=""))
        return {row[0]: [*row, "", ""][:3] for row in rows if row}
    except csv.Error as error:
        raise BadInput(f"{record} cannot be read: {error}", "reinstall that package") from None
