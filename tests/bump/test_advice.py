"""What the audit advises, where patches stand with upstream, and the branch for sending one."""

import shlex

import pytest

from tests.support.forks import fork, settings

FEATURE = "def feature(size):\n    doubled = size * 2\n    return doubled + offset_of(size)\n"


def advice(story, *args):
    return story.run("hotspots", *args, "--json").json["advice"]


def actions(story, *args):
    return [(one["action"], one["patch"]) for one in advice(story, *args)]


def follow(story, command):
    return story.run(*shlex.split(command)[1:])


def conflicting_twice(story, message="Add a limit"):
    """The patch collides with a line that upstream adds and takes out again, and applies to main."""
    ours = "limit = choose_the_limit(s5)"
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s5="5\ntheirs = 1")})
    story.release("v3", {"a.py": settings(s5="5\ntheirs = 2")})
    story.upstream("Take it out", {"a.py": settings(s5="5\ntheirs = 1")})
    fork(story, "fork-v1", "v1", (message, {"a.py": settings(s5=f"5\n{ours}")}))
    fork(story, "fork", "v2", (message, {"a.py": settings(s5=f"5\ntheirs = 1\n{ours}")}))
    story.init("v2..fork")
    return "v1..fork-v1", "v2..fork", "--onto", "v3"


def test_a_patch_that_keeps_conflicting_and_applies_to_main_is_sent_by_the_command_given(story):
    (one,) = advice(story, *conflicting_twice(story))
    assert (one["action"], one["saves"]["bumps"]) == ("send", 2)
    follow(story, one["command"])
    assert story.git("log", "--format=%s", "main..offer-add-limit") == "Add a limit"


@pytest.mark.parametrize(
    "message",
    [
        "Add a limit\n\nUpstream-Status: Inappropriate [ours]",
        "Add a limit\n\nUpstream-Status: Submitted [https://example.com/pull/7]",
        "UPSTREAM: <carry>: Add a limit",
    ],
)
def test_what_is_local_or_submitted_is_not_sent(story, message):
    assert "send" not in dict(actions(story, *conflicting_twice(story, message)))


def test_a_conflict_in_lines_that_are_no_longer_carried_gives_no_advice(story):
    story.release("v1", {"a.py": settings(), "b.py": settings()})
    story.release("v2", {"a.py": settings(s5=50)})
    story.release("v3", {"c.py": "c = 1\n"})
    fork(story, "fork-v1", "v1", ("Tune", {"a.py": settings(s5=-5), "b.py": settings(s1=0)}))
    fork(story, "fork-v2", "v2", ("Tune", {"b.py": settings(s1=0)}))
    assert actions(story, "v1..fork-v1", "v2..fork-v2", "--onto", "v3") == []


def test_one_edit_in_many_files_is_to_be_made_once(story):
    def users(name, first=0):
        return {
            f"m{n}.py": f"def run(args):\n    return args.{name} + {first * (n == 0)}\n" for n in range(5)
        }

    story.release("v1", users("old_switch"))
    story.release("v2", users("old_switch", first=1))
    fork(story, "fork", "v1", ("Contract\n\nUpstream-Status: Denied", users("new_contract")))
    (one,) = advice(story, "v1..fork", "--onto", "v2")
    assert (one["action"], one["evidence"][:35]) == ("reshape", "it replaces old_switch in 5 files; ")


def test_a_patch_that_only_mends_an_earlier_one_is_folded_by_the_command_given(story):
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s1=0)})
    mended = FEATURE.replace("* 2", "* 3")
    fork(story, "fork", "v1", ("Feature", {"f.txt": FEATURE}), ("Mend it", {"f.txt": mended}))
    story.init("v1..fork")
    (one,) = advice(story, "--onto", "v2")
    assert (one["action"], one["patch"]) == ("fold", "mend")
    follow(story, one["command"])
    story.run("replay", "v2")
    assert story.git("rev-list", "--count", "v2..fork-v2") == "1"
    assert story.show("fork-v2", "f.txt") == mended
    assert actions(story) == []


@pytest.mark.parametrize(("was_called", "expected"), [(True, [("drop", "helper")]), (False, [])])
def test_a_helper_is_dropped_once_its_last_caller_has_gone_but_not_if_it_never_had_one(
    story, was_called, expected
):
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s1=0)})
    helper = ("Helper", {"h.py": "def fork_helper():\n    return 1\n"})
    caller = ("Caller", {"c.py": "import h\n\nh.fork_helper()\n" if was_called else "c = 1\n"})
    fork(story, "fork-v1", "v1", helper, caller)
    fork(story, "fork-v2", "v2", helper)
    assert actions(story, "v1..fork-v1", "v2..fork-v2") == expected


def test_a_standing_is_read_by_init_outlives_a_release_and_is_written_by_an_export(story):
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s1=0)})
    trailer = "Upstream-Status: Submitted [https://example.com/pull/7]"
    fork(story, "fork", "v1", (f"One\n\n{trailer}", {"1.txt": "1\n"}), ("Two", {"2.txt": "2\n"}))
    story.init("v1..fork")
    text = story.manifest.read_text()
    assert 'upstream: {status: submitted, url: "https://example.com/pull/7"}' in text
    story.manifest.write_text(text.replace("{id: two,", "{id: two, upstream: {status: local},"))
    story.run("replay", "v2")
    story.run("promote")
    assert story.manifest.read_text().count("upstream: {status") == 2
    story.run("patches", "export", "out")
    one, two = (path.read_text() for path in sorted((story.folder / "out").glob("*.patch")))
    assert one.count("Upstream-Status") == 1
    assert "Upstream-Status: Inappropriate" in two


def test_plan_says_when_a_submitted_patch_has_landed_in_another_form(story):
    story.release("v1", {"a.py": settings()})
    landed = story.upstream("Do it our way (#7)", {"b.py": "b = 1\n"}, tag="v2")
    trailer = "Upstream-Status: Submitted [https://example.com/pull/{}]"
    patches = [(f"Send {number}\n\n{trailer.format(number)}", {f"{number}.txt": "x\n"}) for number in (7, 77)]
    fork(story, "fork", "v1", *patches)
    story.init("v1..fork")
    (evidence,) = story.run("plan", "v2", "--json").json["landed"].values()
    assert evidence.startswith(landed[:10])


@pytest.fixture
def tangled(story):
    """The last patch edits a line of `lines`, calls into `helper`, and needs nothing of `other`."""
    story.release("v1", {"a.py": settings(), "b.py": settings()})
    story.upstream("Go on", {"a.py": settings(s29=0)})
    user = {"a.py": settings(s5=7), "user.py": "from tools import helper\n\nhelper()\n"}
    fork(
        story,
        "fork",
        "v1",
        ("[1/4] Lines", {"a.py": settings(s5=6)}),
        ("[2/4] Other", {"b.py": settings(s5=6)}),
        ("[3/4] Helper", {"tools.py": "def helper():\n    pass\n"}),
        ("[4/4] User", user),
    )
    story.init("v1..fork")
    return story


def test_extract_brings_what_a_patch_needs_by_lines_and_by_reference_and_moves_nothing_else(tangled):
    before = tangled.git("for-each-ref", "refs/heads", "refs/tags")
    made = tangled.run("extract", "user", "--onto", "main", "--branch", "offer", "--json").json
    assert [one["id"] for one in made["brought"]] == ["lines", "helper"]
    assert tangled.git("log", "--reverse", "--format=%s", "main..offer") == "Lines\nHelper\nUser"
    assert tangled.show("offer", "a.py") == settings(s5=7, s29=0)
    authors = [tangled.git("log", "-1", "--format=%an %ae %ad", name) for name in ("offer", "fork")]
    assert authors[0] == authors[1]
    tangled.git("branch", "-D", "offer")
    assert tangled.git("for-each-ref", "refs/heads", "refs/tags") == before


def test_extract_takes_a_patchs_folds_as_one_commit(tangled):
    tangled.run("fold", "user", "--into", "helper")
    tangled.run("extract", "helper", "--onto", "v1", "--branch", "offer")
    assert tangled.git("log", "--reverse", "--format=%s", "v1..offer") == "Lines\nHelper"
    assert tangled.show("offer", "a.py") == settings(s5=7)


def test_extract_makes_no_branch_at_a_conflict_and_overwrites_none(tangled):
    tangled.upstream("Collide", {"b.py": settings(s5=60)})
    assert (
        "conflicts with main in b.py"
        in tangled.run(*["extract", "other", "--onto", "main", "--branch", "x"], code=1).err
    )
    assert tangled.git("branch", "--list", "x") == ""
    tip = tangled.oid("fork")
    tangled.run(*["extract", "other", "--onto", "v1", "--branch", "fork"], code=2)
    assert tangled.oid("fork") == tip


def test_what_only_upstreams_main_has_is_not_dropped_yet(story):
    story.release("v1", {"a.py": settings()})
    story.upstream("Fix five", {"a.py": settings(s5=50)})
    fork(story, "fork", "v1", ("Fix five", {"a.py": settings(s5=50)}))
    assert actions(story, "v1..fork", "--onto", "main") == []
    story.git("tag", "v2", "main")
    assert actions(story, "v1..fork", "--onto", "v2") == [("drop", "fix-five")]


def test_local_work_is_not_folded_into_a_submitted_patch(story):
    story.release("v1", {"a.py": settings()})
    sent = ("Feature\n\nUpstream-Status: Submitted", {"f.txt": FEATURE})
    fork(story, "fork", "v1", sent, ("Our quota", {"f.txt": FEATURE.replace("* 2", "* 3")}))
    story.init("v1..fork")
    assert actions(story) == []


def test_extract_does_not_publish_a_dropped_patch(tangled):
    tangled.run("drop", "helper", "--reason", "must not ship")
    assert (
        "helper, which is dropped"
        in tangled.run(*["extract", "user", "--onto", "v1", "--branch", "x"], code=1).err
    )
