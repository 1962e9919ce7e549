"""`check --fix` and `replay --fix` put each repair into the patch that brought the line."""

import re

import pytest

from tests.support.bumps import append_to_manifest, refs, resolve, stop
from tests.support.candidates import start
from tests.support.releases import amend, objections


def library(name, limit=1):
    return {
        "app/__init__.py": "",
        "app/lib.py": f"def {name}(size):\n    return size * 2\n",
        "app/use.py": f"from app import lib\n\nprint(lib.{name}(1))\nprint(lib.{name}(2))\n",
        "limit.txt": f"limit = {limit}\n",
    }


def own(name, call="double(3)"):
    return {f"app/{name}.py": f"from app import lib\n\nprint(lib.{call})\n"}


PATCHES = [("One", own("one")), ("Notes", {"notes.txt": "ours\n"}), ("Two", own("two"))]


def patch(story, back):
    return story.git("show", "--format=%s", f"fork-v2~{back}")


def test_each_repair_goes_into_its_patch_in_one_operation(story):
    start(story, PATCHES, library("twice"), library("double"))
    assert "patchstack check --fix" in story.run("replay", "v2", code=1).out
    before = refs(story.path, "refs/heads")

    (first, _) = story.run("check", "--fix", "--likely", "--json").json["repairs"]

    assert (first["fold"], first["mends"][0]["cause"]["commit"]) == ("one", story.oid("v2"))
    assert all("+print(lib.twice(3))" in patch(story, back) for back in (0, 2))
    assert story.git("log", "--format=%s", "v2..fork-v2").split() == ["Two", "Notes", "One"]
    assert objections(story) == ["review"]
    assert re.search(r'\(pending\) repair: .* Caused by "Raise the limits', story.run("report").out)
    story.run("undo")
    assert refs(story.path, "refs/heads") == before


def test_repairs_are_made_once_the_stack_is_finished(story):
    patches = [PATCHES[0], ("Limit", {"limit.txt": "limit = 50\n"}), PATCHES[2]]
    start(story, patches, library("twice", 2), library("double"))

    worktree = stop(story, "replay", "v2", "--fix", "--likely")

    assert "double" in (worktree / "app/one.py").read_text()
    resolve(story, worktree, None, "--note", "added")
    story.run("check", "--each")
    story.run("review", "--accept-all")
    story.run("promote")
    assert all("twice" in story.show("fork", f"app/{name}.py") for name in ("one", "two"))


def test_a_repair_never_makes_a_later_pick_conflict(story):
    patches = [PATCHES[0], ("Limit", {"limit.txt": "limit = 50\n"}), ("More", own("one", "double(4)"))]
    start(story, patches, library("twice", 2), library("double"))

    resolve(story, stop(story, "replay", "v2", "--fix", "--likely"))

    assert "lib.twice(4)" in story.show("fork-v2", "app/one.py")


def test_with_nothing_to_repair_nothing_changes(story):
    start(story, PATCHES, {"news.txt": "news\n"}, library("double"))
    before = refs(story.path)

    assert "No repair was made" in story.run("check", "--fix").out
    assert refs(story.path) == before
    assert "--diff" in story.run("check", "v1..fork", "--fix", code=2).err


def test_a_likely_repair_needs_asking_and_then_review(story):
    start(story, [("One", own("one"))], library("twice"), library("double"))
    story.run("replay", "v2", "--fix", code=1)

    story.run("check", "--fix", "--likely")

    assert objections(story) == ["review"]
    assert "+print(lib.twice(3))" in story.run("review").out
    amend(story, "fork-v2", {"more.txt": "by hand\n"})
    assert "review" in objections(story)
    story.run("review", "--accept-all")
    story.run("note", "one", "Added a file")
    story.run("promote")


MENDS = "sed -i s/double/twice/ $PATCHSTACK_FILES; echo Followed the rename"


@pytest.fixture
def hopeless(story):
    changed = {"app/lib.py": "def twice(n, m=2):\n    return sum([n] * m)\n\n\ndef other():\n    pass\n"}
    start(story, PATCHES, changed | {"app/use.py": ""}, library("double"))
    return story


def test_the_command_gets_the_errors_that_have_no_repair(hopeless):
    story = hopeless

    story.run("bump", "--resolver", f"cat > {story.folder}/brief; {MENDS}")

    assert "## Error at app/one.py:3" in (story.folder / "brief").read_text()
    assert all("+print(lib.twice(3))" in patch(story, back) for back in (0, 2))
    assert objections(story) == ["review"]
    assert "the resolver: Followed the rename" in story.run("review").out
    story.run("review", "one", "two", "--accept")
    assert objections(story) == []


def test_a_rejected_repair_is_taken_back_and_not_made_again(hopeless):
    story = hopeless
    story.run("bump", "--resolver", MENDS)

    story.run("review", "one", "--reject", code=1)
    story.run("replay", "v2", "--fix", "--likely", "--resolver", MENDS, code=1)

    assert "lib.double" in story.show("fork-v2", "app/one.py")
    assert "lib.twice" in story.show("fork-v2", "app/two.py")
    assert objections(story) == ["review", "errors"]


def test_a_command_that_only_trades_errors_changes_nothing(hopeless):
    result = hopeless.run("bump", "--resolver", "sed -i s/double/triple/ $PATCHSTACK_FILES", code=1)

    assert "did not pass the gate" in result.err
    assert "lib.double" in hopeless.show("fork-v2", "app/one.py")


def test_a_check_that_passes_at_the_second_go_is_no_repair(story):
    start(story, PATCHES, library("double", 2), library("double"))
    flaky = f"test -e {story.folder}/ran || ! touch {story.folder}/ran"
    append_to_manifest(story, f'checks:\n  commands:\n    - {{name: unit, run: "{flaky}"}}\n')

    result = story.run("bump", "--resolver", "echo Mended it")

    assert "1 flaky" in result.out
    assert "Mended it" not in story.run("review").out


def test_a_line_that_two_patches_wrote_is_repaired_in_both(story):
    def importing(remark):
        return {"app/one.py": f"from app.lib import double  # {remark}\n\n\nprint(double(3))\n"}

    old = {"app/__init__.py": "", "app/lib.py": library("double")["app/lib.py"]}
    moved = {"app/lib.py": "", "app/sums.py": old["app/lib.py"]}
    start(story, [("One", importing("first")), ("More", importing("second"))], moved, old)

    story.run("replay", "v2", "--fix")

    story.run("check", "--each")
    assert "-from app.sums import double  # first\n+from app.sums import double  # second" in patch(story, 0)
    assert objections(story) == []


def test_a_repair_goes_when_its_patch_is_dropped(story):
    start(story, PATCHES, library("twice"), library("double"))
    story.run("replay", "v2", "--fix", "--likely")
    story.run("review", "--accept-all")

    story.run("drop", "one", "--reason", "unused")
    story.run("sync")

    assert story.git("log", "--format=%s", "v2..fork-v2").split() == ["Two", "Notes"]
    assert objections(story) == []


def test_a_repaired_patch_can_be_dropped(story):
    start(story, PATCHES, library("twice"), library("double"))
    story.run("replay", "v2", "--fix", "--likely")
    story.run("review", "--accept-all")
    story.run("drop", "one", "--reason", "unwanted")

    assert objections(story) == []
