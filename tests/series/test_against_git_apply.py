"""On generated cases, the parser and the applier give what git gives."""

import difflib
import random
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from stack.git.objects import EXECUTABLE, SYMLINK
from stack.series.applying.apply import stage_patches
from stack.series.applying.folder import Folder
from stack.series.applying.hunks import HunkMismatch, apply_hunks
from stack.series.applying.layout import FolderLayout
from stack.series.applying.revert import revert_patches
from stack.series.applying.transaction import commit
from stack.series.commits import patched_tree
from stack.series.format.patch_parser import parse_patch_file
from stack.series.format.paths import STATE_FOLDER
from tests.series.support import SCALE, snapshot, trees, write_tree
from tests.support.story import git


def edited(rng, lines, words, edits):
    lines = list(lines)
    for _ in range(edits):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.choice([0, 0, 1, 2])] = rng.choices(words, k=rng.choice([0, 1, 1, 5]))
    return lines


def test_hunks_land_where_git_apply_puts_them_and_fail_where_it_fails(tmp_path):
    rng = random.Random(7)
    outcomes = []
    while len(outcomes) < 150 * SCALE:
        # With few distinct lines a hunk matches in several places, so the choice of place is tested.
        words = [f"line {n}\n" for n in range(rng.choice([2, 3, 30]))]
        base = rng.choices(words, k=rng.randint(1, 50))
        fork = edited(rng, base, [*words, "fork\n"], rng.randint(1, 4))
        upstream = "".join(edited(rng, base, words, rng.randint(0, 3))).encode()
        patch = "".join(difflib.unified_diff(base, fork, "a/f", "b/f", n=rng.randint(1, 3))).encode()
        if not patch:
            continue
        (tmp_path / "f").write_bytes(upstream)
        by_git = subprocess.run(["git", "apply"], cwd=tmp_path, input=patch, capture_output=True)
        try:
            ours = apply_hunks("f", upstream, parse_patch_file(patch, "p")[0].diffs[0].hunks)
        except HunkMismatch:
            ours = None
        assert ours == (None if by_git.returncode else (tmp_path / "f").read_bytes()), (upstream, patch)
        outcomes.append(ours is None)
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


def lay_out(folder, files):
    folder.mkdir()
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if file.mode == SYMLINK:
            path.symlink_to(file.content.decode())
        else:
            path.touch(0o777 if file.mode == EXECUTABLE else 0o666)
            path.write_bytes(file.content)
    return folder


def test_every_kind_of_change_that_git_writes_gives_gits_tree_and_reverts(story):
    options = st.sampled_from(
        [["--no-renames"], ["-M"], ["-C", "--find-copies-harder"], ["-M", "--no-prefix"]]
    )

    @settings(max_examples=25 * SCALE)
    @given(trees, trees, options)
    def check(before, after, options):
        old, new = write_tree(story.repo, before), write_tree(story.repo, after)
        text = story.git("diff-tree", "-p", "--binary", *options, old, new, raw=True)
        if not text:
            return
        patches = parse_patch_file(text, "generated.patch")
        assert patched_tree(story.repo, old, patches[0]) == new
        with tempfile.TemporaryDirectory(dir=story.folder) as scratch:
            ours, theirs, wanted = (
                lay_out(Path(scratch, name), files)
                for name, files in (("ours", before), ("theirs", before), ("wanted", after))
            )
            untouched = snapshot(ours)
            stage_patches(folder := Folder(ours), patches, FolderLayout())
            commit(folder)
            result = {path: file for path, file in snapshot(ours).items() if STATE_FOLDER not in path}
            assert result == snapshot(wanted)
            # Git cannot take all of its own diffs, such as one that turns a symlink into a folder.
            git(theirs, "apply", f"-p{int('--no-prefix' not in options)}", stdin=text, check=False)
            assert snapshot(theirs) == result or any(path == "dir" for path in (*before, *after))
            revert_patches(Folder(ours))
            assert snapshot(ours) == untouched

    check()
