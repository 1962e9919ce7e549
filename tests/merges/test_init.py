"""What init makes of subjects, and what it points out."""

from tests.support.forks import fork
from tests.support.merges import feature, merge


def stack_of(story, *messages):
    story.release("v1", {"a": "a\n"})
    fork(story, "fork", "v1", *((message, {f"{n}.txt": f"text {n}\n"}) for n, message in enumerate(messages)))
    story.release("v2", {"a": "b\n"})


def test_autosquash_gives_the_commits_of_git_rebase(story):
    stack_of(
        story,
        "Parse the header",
        "Log it",
        "fixup! Parse",
        "amend! Log it\n\nLog all\n\nWhy.",
        "fixup! fixup! Parse",
    )
    story.git("checkout", "-q", "fork")
    story.commit(f"squash! {story.oid('fork~4')[:8]}\n\nAnd more.", {"more.txt": "more\n"})
    story.commit("fixup! Nothing like it", {"stray.txt": "stray\n"})
    said = story.run("init", "v1..fork", "--autosquash").err
    assert "fixup-nothing-like names no earlier patch" in said
    story.run("replay", "v2")
    story.run("verify")
    story.git("-c", "core.editor=true", "rebase", "-qi", "--autosquash", "v2")
    ours, gits = (story.git("log", "--format=%T %an %B", f"v2..{tip}") for tip in ("fork-v2", "fork"))
    assert ours == gits


def test_plain_init_points_out_fixups_and_subjects_that_ask_to_be_dropped(story):
    stack_of(
        story, "Drop support for old hosts", "fixup! Drop support", "VENDOR: <drop>: pin tools", "DNM debug"
    )
    result = story.run("init", "v1..fork", "--json")
    assert not any(patch["fold"] for patch in result.json["patches"])
    assert "init --autosquash" in result.err
    assert [patch["id"] for patch in result.json["patches"] if f"drop {patch['id']} " in result.err] == [
        "vendor-drop-pin-tools",
        "dnm-debug",
    ]


def test_ids_come_from_where_the_subjects_differ(story):
    prefix = "DOWNSTREAM: <carry>: product: "
    stack_of(story, *(prefix + rest for rest in ("disable robots", "document owners", "x", "x")), "Other")
    ids = [patch["id"] for patch in story.run("init", "v1..fork", "--json").json["patches"]]
    assert ids == ["disable-robots", "document-owners", "x", "x-2", "other"]


def test_a_tag_as_production_and_an_untagged_upstream_merge_are_told(story):
    story.release("v1", {"a": "a\n"})
    fork(story, "fork", "v1", feature(1))
    merged = story.upstream("Between", {"a": "b\n"})
    merge(story, "fork", "main")
    story.git("tag", "shipped")
    story.release("v2", {"a": "c\n"})
    said = story.run("init", "v1..shipped").err
    assert "shipped is a tag" in said
    assert f"adopt {merged[:10]}..shipped" in said


def test_a_release_that_is_merged_in_later_does_not_become_a_patch(story):
    stack_of(story, "One")
    story.init("v1..fork")
    merge(story, "fork", "v2")
    assert "adopt v2..fork" in story.run("sync", code=2).err
