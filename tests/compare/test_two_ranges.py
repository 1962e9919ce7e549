"""`verify` on stacks that were rebased by hand."""

import pytest

SETTINGS = "".join(f"option_{name} = 1\n" for name in ("a", "b", "c", "d", "e", "f", "g", "h"))
CACHE = "def warm_cache(keys):\n    for key in keys:\n        fetch_from_store(key)\n"
RETRY = (
    "def retry_request(call):\n    attempts = backoff_schedule()\n    return run_until_done(call, attempts)\n"
)
BASE = {"settings.py": SETTINGS, "server.py": "import os\n", "notes.txt": "one\n"}


def settings(**values):
    text = SETTINGS
    for name, value in values.items():
        text = text.replace(f"option_{name} = 1\n", f"option_{name} = {value}\n" if value else "")
    return {"settings.py": text}


def verify(story, old, new, upstream=None, code=0, base=BASE):
    """Build both stacks from (subject, files) pairs, and return the document."""
    story.release("v1", base)
    story.release("v2", upstream or {"notes.txt": "two\n"})
    for name, start, commits in (("old", "v1", old), ("new", "v2", new)):
        story.branch(name, start)
        for subject, files in commits:
            story.commit(subject, files() if callable(files) else files)
    return story.run("verify", "v1..old", "v2..new", "--json", code=code).json


def fates(document):
    return [row["fate"] for row in document["patches"]]


def test_each_fate_is_told_from_content_whatever_the_subjects_say(story):
    old = [
        ("Cache", {"cache.py": CACHE}),
        ("Retry", {"retry.py": RETRY}),
        ("Tune", settings(a=2)),
        ("Log the keys", {"cache.py": CACHE + "        log_warmed(key)\n"}),
        ("Serve", {"server.py": "import os\nlisten_on_every_port()\n"}),
    ]
    new = [("one", settings(a=2)), ("two", {"cache.py": CACHE + "        log_warmed(key)\n"})]
    document = verify(story, old, new, upstream={"retry.py": RETRY}, code=1)

    assert fates(document) == ["kept", "upstream", "kept", "folded", "lost"]
    assert [row["commit"] for row in document["patches"]] == story.git(
        "rev-list", "--reverse", "v1..old"
    ).split()
    assert document["patches"][3]["into"] == [story.oid("new")]
    assert document["patches"][4]["missing"] == [
        {"path": "server.py", "line": 2, "diff": "+listen_on_every_port()\n"}
    ]
    text = story.run("verify", "v1..old", "v2..new", code=1).out
    assert "1 patch is lost. 5 commits: 2 kept, 1 folded, 1 upstream, 1 lost." in text
    assert f"git cherry-pick {story.oid('old')[:10]}" in text


@pytest.mark.parametrize(
    "impostor",
    [{}, {"retry.py": RETRY}, {"server.py": "import os\ndef other():\n    return 3\n"}],
    ids=["empty", "another file", "the same file"],
)
def test_a_subject_alone_keeps_nothing(story, impostor):
    old = [("Serve", {"server.py": "import os\ndef serve():\n    return 2\n"})]
    assert fates(verify(story, old, [("Serve", impostor)], code=1)) == ["lost"]


def test_an_upstream_subject_alone_proves_nothing(story):
    old = [("Release v2", {"server.py": "import os\nlisten_on_every_port()\n"})]
    document = verify(story, old, [], upstream={"server.py": "import os\nimport sys\n"}, code=1)
    assert fates(document) == ["lost"]


def test_a_kept_patch_lists_the_hunk_that_did_not_survive(story):
    document = verify(story, [("Tune", settings(a=2, h=9))], [("Tune", settings(a=2))])

    assert fates(document) == ["kept"]
    assert document["patches"][0]["missing"] == [
        {"path": "settings.py", "line": 8, "diff": "-option_h = 1\n+option_h = 9\n"}
    ]


def test_a_hunk_that_upstream_took_is_not_missing(story):
    old, new = [("Tune", settings(a=2, h=9))], [("Tune", settings(a=2, h=9))]
    (row,) = verify(story, old, new, upstream=settings(h=9))["patches"]
    assert (row["fate"], row["missing"]) == ("kept", [])


def test_a_patch_that_upstream_has_half_of_is_lost_without_the_rest(story):
    document = verify(story, [("Tune", settings(a=2, h=9))], [], upstream=settings(h=9), code=1)
    assert [hunk["line"] for hunk in document["patches"][0]["missing"]] == [1]


def test_a_line_that_upstream_changed_to_something_else_is_lost(story):
    assert fates(verify(story, [("Tune", settings(d=2))], [], upstream=settings(d=3), code=1)) == ["lost"]


def test_a_one_line_patch_that_was_reworked_is_kept(story):
    document = verify(story, [("Tune", settings(d=2))], [("Tune", settings(d=4))], upstream=settings(d=3))

    assert fates(document) == ["kept"]
    assert document["patches"][0]["missing"][0]["diff"] == "+option_d = 2\n"


def test_upstream_lines_that_a_resolution_removed_are_listed(story):
    theirs = {"settings.py": SETTINGS.replace("option_e", "validate_options()\noption_e")}
    document = verify(story, [("Tune", settings(d=2))], [("Tune", settings(d=2))], upstream=theirs)

    assert document["removed_upstream"] == [
        {"commit": story.oid("new"), "path": "settings.py", "line": 5, "diff": "-validate_options()\n"}
    ]
    assert "-validate_options()" in story.run("verify", "v1..old", "v2..new").out


def test_a_line_merged_by_hand_is_no_removal_but_one_overwritten_is(story):
    def calls(first, second):
        return {"server.py": f"start(host, port{first})\n\n\n\nstop(host, port{second})\n"}

    document = verify(
        story,
        [("Time out", calls(", timeout", ", timeout"))],
        [("Time out", calls(", tls, timeout", ", timeout"))],
        upstream=calls(", tls", ", tls"),
        base=calls("", ""),
    )
    assert [item["diff"] for item in document["removed_upstream"]] == ["-stop(host, port, tls)\n"]


def test_one_line_cannot_stand_for_two_patches(story):
    def checked(*names):
        return {
            "settings.py": "".join(
                f"{line}\n" + "check()\n" * (line[7] in names) for line in SETTINGS.split("\n")[:-1]
            )
        }

    old = [("Check b", checked("b")), ("Check g", checked("b", "g"))]
    assert fates(verify(story, old, [("Reworded", checked("g"))], code=1)) == ["lost", "kept"]


def test_a_patch_that_is_reverted_on_top_is_lost(story):
    new = [("Tune", settings(d=2)), ("Undo", settings())]
    assert fates(verify(story, [("Tune", settings(d=2))], new, code=1)) == ["lost"]


def test_a_patch_that_is_repaired_on_top_is_kept(story):
    document = verify(story, [("Tune", settings(d=2))], [("Tune", settings(d=2)), ("Repair", settings(d=5))])

    assert fates(document) == ["kept"]
    assert [added["subject"] for added in document["added"]] == ["Repair"]


@pytest.mark.parametrize(
    ("carried", "expected"), [(0, ["dropped", "dropped"]), (1, ["kept", "lost"]), (2, ["kept", "kept"])]
)
def test_a_patch_and_its_revert_go_or_stay_together(story, carried, expected):
    pair = [("Cache", {"cache.py": CACHE}), ("Undo", {"cache.py": None})]
    assert fates(verify(story, pair, pair[:carried], code=int("lost" in expected))) == expected


def test_a_patch_that_the_old_stack_overwrote_follows_the_one_that_did(story):
    old = [("Try two", settings(d=2)), ("Three is better", settings(d=3))]
    assert fates(verify(story, old, [], upstream=settings(d=3))) == ["upstream", "upstream"]


def test_a_fix_that_only_takes_lines_out_of_its_patch_is_folded(story):
    old = [("Cache", {"cache.py": CACHE + "print(debugging)\n"}), ("No debugging", {"cache.py": CACHE})]
    assert fates(verify(story, old, [("Cache", {"cache.py": CACHE})])) == ["kept", "folded"]


def test_a_lost_fix_is_lost_though_its_patch_is_kept(story):
    old = [("Tune", settings(d=2)), ("Fix the tuning", settings(d=3))]
    assert fates(verify(story, old, old[:1], code=1)) == ["kept", "lost"]


@pytest.mark.parametrize("squashed", [False, True])
def test_a_fix_that_is_reverted_on_top_is_lost_though_its_patch_is_kept(story, squashed):
    old = [("Tune", settings(a=2, d=2)), ("Fix the tuning", settings(a=2, d=3))]
    new = [("Tune", old[1][1])] if squashed else old
    assert fates(verify(story, old, [*new, ("Undo the fix", old[0][1])], code=1)) == ["kept", "lost"]


def test_a_split_patch_names_both_commits(story):
    old = [("Both", {"cache.py": CACHE, "retry.py": RETRY})]
    (row,) = verify(story, old, [("Cache", {"cache.py": CACHE}), ("Retry", {"retry.py": RETRY})])["patches"]
    assert (row["fate"], set(row["into"])) == ("kept", {story.oid("new"), story.oid("new~")})


def test_a_patch_is_followed_into_a_file_that_upstream_renamed(story):
    moved = {"settings.py": None, "config.py": SETTINGS}
    new = [("Reworded", {"config.py": settings(d=2)["settings.py"]})]
    (row,) = verify(story, [("Tune", settings(d=2))], new, upstream=moved)["patches"]
    assert (row["fate"], row["missing"]) == ("kept", [])


def test_a_patch_that_upstream_took_into_another_file_is_upstream(story):
    old = [("Retry", {"server.py": "import os\n" + RETRY})]
    moved = {"server.py": None, "net/client.py": SETTINGS + CACHE + RETRY}
    assert fates(verify(story, old, [], upstream=moved)) == ["upstream"]


@pytest.mark.parametrize("fate", ["kept", "upstream", "lost"])
def test_changes_that_add_no_line_are_accounted_for(story, fate):
    def executable():
        (story.path / "run.sh").chmod(0o755)

    changes = [
        {"logo.png": b"\0new"},
        executable,
        {"notes.txt": None, "NOTES": "one\n"},
        settings(c=None),
        {"server.py": None},
        {"__init__.py": ""},
        {"spaced.py": "first\n\nsecond\n"},
    ]
    story.release("v1", {**BASE, "logo.png": b"\0old", "run.sh": "true\n", "spaced.py": "first\nsecond\n"})
    story.branch("old", "v1")
    for number, files in enumerate(changes):
        story.commit(f"Change {number}", files() if callable(files) else files)
    story.branch("new", "v1")
    story.commit("Upstream moves on", {"other.py": "pass\n"})
    story.git("tag", "v2")
    if fate != "lost":
        story.git("cherry-pick", "v1..old")
    if fate == "upstream":
        story.git("tag", "-f", "v2")

    document = story.run("verify", "v1..old", "v2..new", "--json", code=int(fate == "lost")).json
    assert fates(document) == [fate] * len(changes)
    assert all(bool(row["missing"]) == (fate == "lost") for row in document["patches"])


def test_a_binary_file_with_other_content_is_lost(story):
    old = [("Logo", {"logo.png": b"\0fork"})]
    document = verify(story, old, [], upstream={"logo.png": b"\0new"}, base={"logo.png": b"\0old"}, code=1)
    assert fates(document) == ["lost"]


def test_a_commit_that_was_always_empty_is_never_lost(story):
    assert fates(verify(story, [("Mark", {}), ("Other mark", {})], [("Mark", {})])) == ["kept", "dropped"]


def test_subjects_paths_and_code_stay_text(story):
    old = [("[bold]x[/] \x1b[2J", {"caf\udce9 a.py": b"\x1b]0;title\x07 caf\xe9\n"})]
    verify(story, old, [], code=1)

    text = story.run("verify", "v1..old", "v2..new", "--full", code=1).out
    assert "\x1b" not in text
    assert "[bold]x[/] \\x1b[2J" in text
    assert "caf\\xe9 a.py:1" in text


def test_bad_ranges_are_explained(story):
    verify(story, [("Tune", settings(d=2))], [("Tune", settings(d=2))])

    assert "two ranges" in story.run("verify", "v1..old", code=2).err
    assert "not a range" in story.run("verify", "v1...old", "v2..new", code=2).err
    assert (
        "not a stack" in story.run("verify", "v2..old", "v2..new", "--json", code=2).json["error"]["message"]
    )


@pytest.mark.parametrize(("taken", "fate"), [(4, "upstream"), (0, "lost")])
def test_a_patch_that_upstream_has_under_its_subject_in_another_form(story, taken, fate):
    steps = [f"quote_the_part_{number}(reserved_words)\n" for number in range(12)]
    story.release("v1", BASE)
    theirs = "import os\n" + "".join(steps[:taken]) + "escape_all_that_is_left()\n"
    story.upstream("Quote reserved words (#7)", {"server.py": theirs}, tag="v2")
    story.branch("old", "v1")
    story.commit("Quote reserved words", {"server.py": "import os\n" + "".join(steps)})
    [row] = story.run("verify", "v1..old", "v2..v2", "--json", code=int(fate == "lost")).json["patches"]
    assert row["fate"] == fate
    assert row["missing"]


NEWS = "Accept a size of None, in place of raising an error."
CALL = "def read():\n    return open_the_file({})\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "fate"),
    [
        ({}, {"news/4.fixed": NEWS + "\n"}, {"CHANGES.md": f"- {NEWS} (#4)\n"}, "upstream"),
        ({}, {"news/4.fixed": NEWS + "\n"}, {"CHANGES.md": "- Something else\n"}, "lost"),
        (
            {"a.py": CALL.format("name")},
            {"a.py": CALL.format("\n        name, errors=ignored_errors\n    ")},
            {"a.py": CALL.format("name, errors=ignored_errors")},
            "upstream",
        ),
        ({"v.py": 'v = "1.2.0"\n'}, {"v.py": 'v = "1.2.5"\n'}, {"v.py": 'v = "1.10.0"\n'}, "dropped"),
        ({"v.py": 'v = "1.2.0"\n'}, {"v.py": 'v = "1.2.5"\n'}, {"v.py": 'v = "1.2.1"\n'}, "lost"),
        ({"v.py": 'v = "1.2.0"\n'}, {"v.py": 'v = "1.1.5"\n'}, {"v.py": 'v = "2.0.0"\n'}, "lost"),
        ({"v.py": "rate = 0.2\n"}, {"v.py": "rate = 0.5\n"}, {"v.py": "rate = 0.7\n"}, "lost"),
    ],
    ids=[
        "gathered news",
        "other news",
        "layout",
        "a later version",
        "an earlier version",
        "held back",
        "no version",
    ],
)
def test_a_patch_is_lost_only_when_its_point_is_gone(story, base, ours, theirs, fate):
    story.release("v1", {"keep": "1\n", **base})
    story.release("v2", theirs)
    story.branch("old", "v1")
    story.commit("Ours", ours)
    [row] = story.run("verify", "v1..old", "v2..v2", "--json", code=int(fate == "lost")).json["patches"]
    assert row["fate"] == fate
