"""Patch a real wheel as pip and uv install it, check the result against git, and time it.

tools/python -m tools.measure.bench_apply WHEEL SET_FOLDER LAB.git TAG --subdir python [--uv UV]
"""

import argparse
import hashlib
import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

from stack.series.format.paths import STATE_FOLDER
from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone


def hashes(folder: Path) -> dict[str, str]:
    """Every file and folder. A symlink counts by its target's name, and by that file's content."""
    return {
        str(path.relative_to(folder)): (os.readlink(path) if path.is_symlink() else "")
        + (hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "")
        for path in folder.rglob("*")
    }


def require(claim: str, holds: bool) -> None:
    print(f"  {'ok' if holds else 'FAILED'}: {claim}", flush=True)
    if not holds:
        raise SystemExit(1)


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def patched_by_git(clone: Path, tag: str, patches: list[Path], subdir: str) -> dict[str, str]:
    """The blob id of each file that the patches change, by its path in the wheel."""
    git(clone, "read-tree", tag)
    for patch in patches:
        git(clone, "apply", "--cached", patch)
    rows = git(clone, "diff", "--cached", "--raw", "--no-abbrev", f"--relative={subdir}", tag).splitlines()
    return {row.split("\t")[1]: row.split()[3] for row in rows}


def check(site: Path, wheel: Path, cache: Path, apply: list[str | Path], wanted: dict[str, str]) -> None:
    installed, cached = hashes(site), hashes(cache)
    run(*apply)
    found = {path: git(site, "hash-object", "--no-filters", path) for path in wanted}
    require(f"{len(wanted)} patched files equal git apply's on the tag", found == wanted)
    differing = {path for path, _ in hashes(site).items() ^ installed.items() if (site / path).is_file()}
    others = {path for path in differing - wanted.keys() if not path.startswith(STATE_FOLDER)}
    require("besides them, only RECORD changed", [Path(path).name for path in others] == ["RECORD"])
    require("the cache is unchanged", hashes(cache) == cached)
    run(*PATCHSTACK, "patches", "revert", "--to", site)
    require("revert restores every file and leaves no other", hashes(site) == installed)
    with zipfile.ZipFile(wheel) as archive:
        files = [
            name
            for name in archive.namelist()
            if not name.endswith(("/", "/RECORD")) and ".data/" not in name
        ]
        require(
            "the files equal the wheel's",
            all((site / name).read_bytes() == archive.read(name) for name in files),
        )


def time_apply(site: Path, apply: list[str | Path], patches: list[Path], subdir: str) -> None:
    strip = f"-p{1 + len(Path(subdir).parts)}"
    # Inside a checkout, git apply skips these paths unless it is kept from finding the repository.
    git_apply = ["env", f"GIT_CEILING_DIRECTORIES={site.parent}", "git", "apply", strip]

    def restore() -> None:
        if (site / STATE_FOLDER).exists():
            run(*PATCHSTACK, "patches", "revert", "--to", site)
        else:
            subprocess.run([*git_apply, "-R", *reversed(patches)], cwd=site, capture_output=True)

    contenders = [
        Contender("git apply (no compile check, RECORD or revert)", [*git_apply, *patches], site, restore),
        Contender("patchstack patches apply", apply, site, restore),
        Contender(
            "start-up: patchstack patches apply --help", [*PATCHSTACK, "patches", "apply", "--help"], site
        ),
    ]
    compare(f"Applying {len(patches)} patches to an installed wheel", contenders)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("wheel", "set", "lab"):
        parser.add_argument(name, type=lambda text: Path(text).resolve())
    parser.add_argument("tag")
    parser.add_argument("--subdir", default=".")
    parser.add_argument("--uv", default="uv")
    args = parser.parse_args()
    patches = sorted(args.set.glob("*.patch"))
    with tempfile.TemporaryDirectory() as scratch:
        clone, cache = scratch_clone(args.lab, Path(scratch, "clone")), Path(scratch, "cache")
        wanted = patched_by_git(clone, args.tag, patches, args.subdir)
        uv = [args.uv, "pip", "install", "--cache-dir", cache]
        installers: dict[str, list[str | Path]] = {
            "uv, with symlinks": [*uv, "--link-mode=symlink"],
            "uv, with hard links": [*uv, "--link-mode=hardlink"],
            "pip": [sys.executable, "-m", "pip", "install"],
        }
        for name, installer in installers.items():
            print(f"Installed by {name}, into a .venv inside a git checkout:")
            venv.create(clone / ".venv", clear=True, symlinks=True)
            python = ["--python", str(clone / ".venv/bin/python")]
            # pip takes this option only before its subcommand.
            command = [*installer[:-1], *python, installer[-1]]
            run(*command, "-q", "--no-deps", "--no-index", args.wheel)
            site = next(clone.glob(".venv/lib/*/site-packages"))
            apply = [*PATCHSTACK, "patches", "apply", args.set, "--to", site, "--subdir", args.subdir]
            check(site, args.wheel, cache, apply, wanted)
        time_apply(site, apply, patches, args.subdir)


if __name__ == "__main__":
    main()
