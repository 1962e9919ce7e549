"""Time `check`, cold and warm, beside `ty check` on the touched files of the tip and of the base.

tools/python -m tools.measure.bench_check LAB.git RANGE [--previous RANGE] [--ty PATH]
"""

import argparse
import itertools
import shlex
import shutil
import tempfile
from pathlib import Path

from stack.edits import rewritten
from stack.git.repo import Repo
from stack.git.revisions import resolve
from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone


def ty_script(clone: Path, stack: str, ty: str) -> str:
    """Ty needs a checkout of each side. Making them is not timed."""
    base, _, tip = stack.partition("..")
    touched = git(clone, "diff", "--name-only", base, tip, "--", "*.py").splitlines()
    steps = []
    for side, revision in (("tip", tip), ("base", base)):
        folder = clone.parent / side
        git(clone, "worktree", "add", "--detach", folder, revision)
        files = [path for path in touched if (folder / path).exists()]
        roots = [f"--extra-search-path={root}" for root in ("python", "src") if (folder / root).is_dir()]
        command = [ty, "check", "--exit-zero", "--output-format=concise", *roots, *files]
        steps.append(f"cd {shlex.quote(str(folder))} && {shlex.join(command)}")
    return " && ".join(steps)


def _size(file: tuple[bytes, str]) -> int:
    return len(file[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path)
    parser.add_argument("range")
    parser.add_argument("--previous")
    parser.add_argument("--ty", default="ty")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = scratch_clone(options.lab.resolve(), Path(folder) / "clone")

        def forget() -> None:
            shutil.rmtree(clone / ".git" / "patchstack", ignore_errors=True)

        base, tip = options.range.split("..")
        amendments = itertools.count()

        touched = git(clone, "diff", "--name-only", "--diff-filter=M", base, tip, "--", "*.py").splitlines()

        def amend() -> None:
            """One more line in the middle one, by size, of the stack's files."""
            with Repo(clone) as repo:
                top = repo.commit(resolve(repo, tip).commit)
                texts = sorted(((repo.file(top.tree, path) or b"", path) for path in touched), key=_size)
                text, path = texts[len(texts) // 2]
                edit = rewritten(
                    repo, path, repo.entry(top.tree, path), text + b"EDITED = %d\n" % next(amendments)
                )
                amended = repo.write_internal_commit(
                    repo.edit_tree(top.tree, {path: edit.after}), top.parents
                )
            git(clone, "update-ref", "refs/heads/amended", amended)

        checks = {"check": [*PATCHSTACK, "check", options.range]}
        if options.previous:
            checks["check --previous"] = [*checks["check"], "--previous", options.previous]
        contenders = [
            Contender(
                "ty check, tip and base", ["sh", "-c", ty_script(clone, options.range, options.ty)], clone
            )
        ]
        for name, command in checks.items():
            contenders.append(Contender(f"{name}, cold", command, clone, forget, ok=(0, 1)))
            contenders.append(Contender(f"{name}, warm", command, clone, ok=(0, 1)))
            again = [f"{base}..amended" if word == options.range else word for word in command]
            contenders.append(Contender(f"{name}, after a one-line edit", again, clone, amend, ok=(0, 1)))
        compare(f"Checking {options.range}", contenders, options.rounds)


if __name__ == "__main__":
    main()
