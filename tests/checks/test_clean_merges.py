"""Merges that git makes without a conflict, and that a person must look at."""

import pytest

from tests.support.forks import fork

GAP = "".join(f"\n# line {number}" for number in range(8)) + "\n"


def doubts(story, base, ours, theirs, subject="Ours"):
    """The rules that speak after a clean bump. Each finding holds the release until it is accepted."""
    story.release("v1", base)
    story.upstream("Theirs (#5)", theirs, tag="v2")
    fork(story, "fork", "v1", (subject, ours))
    story.init("v1..fork")
    story.run("replay", "v2", code=None)
    findings = story.run("check", "--json", code=None).json["findings"]
    rules = [finding["rule"] for finding in findings if finding["severity"] == "warning"]
    story.run("promote", "--dry-run", code=1 if rules else 0)
    pending = [
        one for one in story.run("review", "--json", code=None).json["decisions"] if one["by"] == "check"
    ]
    assert len(pending) == len(rules)
    return rules


@pytest.mark.parametrize(
    ("path", "text", "ours", "theirs"),
    [
        ("a.toml", "[tool]\n{}middle = 1" + GAP + "{}", "size = 1\n", "size = 2\n"),
        ("requirements.txt", "{}middle==1" + GAP + "{}", "numpy==1\n", "numpy>=2\n"),
        ("codes.py", "{}MSG_A = 1" + GAP + "{}", "MSG_B = 2\n", "MSG_C = 2\n"),
        ("env.yaml", "env:\n{}  - name: A" + GAP + "{}", "  - name: K\n", "  - name: K\n"),
        ("a.yaml", "{}middle: 1" + GAP + "{}", "size: 1\n", "size: 2\n"),
        (
            "a.go",
            "package a\n{}var m = 1" + GAP.replace("#", "//") + "{}",
            "func F() {}\n",
            "func F() { m++ }\n",
        ),
        (
            "a.proto",
            "message M {{\n{}  int32 a = 1;" + GAP.replace("#", "//") + "{}}}\n",
            "  int32 b = 2;\n",
            "  int32 c = 2;\n",
        ),
        ("a.py", "import enum\nclass K(enum.Enum):\n{}    A = 1" + GAP + "{}", "    B = 2\n", "    C = 2\n"),
    ],
)
def test_both_sides_claim_one_name_or_number(story, path, text, ours, theirs):
    sides = ({path: text.format(*added)} for added in (("", ""), (ours, ""), ("", theirs)))
    assert doubts(story, *sides) == ["claimed-twice"]


def test_distinct_names_are_no_doubt(story):
    text = "{}middle: 1" + GAP + "{}"
    sides = ({"a.yaml": text.format(*added)} for added in (("", ""), ("a: 1\n", ""), ("", "b: 1\n")))
    assert doubts(story, *sides) == []


@pytest.mark.parametrize(("entry", "rules"), [("cache", ["claimed-twice"]), ("Sort by name: done", [])])
def test_a_list_may_repeat_a_line_of_prose_but_not_a_name(story, entry, rules):
    text, line = 'ROWS = [\n{}    "middle",' + GAP + "{}]\n", f'    "{entry}",\n'
    sides = ({"a.py": text.format(*added)} for added in (("", ""), (line, ""), ("", line)))
    assert doubts(story, *sides) == rules


def test_a_doubt_holds_a_branch_that_has_no_record_too(story):
    text = "{}MSG_A = 1" + GAP + "{}"
    additions = (("", ""), ("MSG_B = 2\n", ""), ("", "MSG_C = 2\n"))
    sides = ({"codes.py": text.format(*added)} for added in additions)
    assert doubts(story, *sides) == ["claimed-twice"]
    story.git("branch", "-m", "fork-v2", "copy")
    story.git("update-ref", "-d", "refs/patchstack/fork/runs/v2")
    assert "has a doubt for review" in story.run("rollback", "v2..copy", code=1).err


def test_both_sides_raise_one_counter(story):
    base, raised = {"db.py": "SCHEMA_VERSION = 7\n"}, {"db.py": "SCHEMA_VERSION = 8\n"}
    assert doubts(story, base, raised | {"ours.txt": "1\n"}, raised | {"theirs.txt": "1\n"}) == [
        "same-counter"
    ]


def users(call, *names):
    return {f"{name}.py": f"import conf\n\n\ndef run():\n    return conf.{call}\n" for name in names}


CONF = {"conf.py": "def old_way():\n    return 1\n\n\ndef new_way():\n    return 2\n"}


def test_upstream_adds_a_use_of_what_the_fork_replaces_everywhere(story):
    base = CONF | users("old_way()", "a", "b", "c")
    assert doubts(story, base, users("new_way()", "a", "b", "c"), users("old_way()", "d")) == [
        "bypasses-fork"
    ]


def test_the_fork_still_calls_what_upstream_has_stopped_calling(story):
    base = CONF | users("old_way()", "a", "b", "c")
    rules = doubts(story, base, users("old_way()", "d"), users("new_way()", "a", "b", "c"))
    assert rules == ["retired-upstream"]


def test_an_argument_whose_position_has_shifted(story):
    base = {"lib.py": "def send(data, timeout=1):\n    pass\n"}
    theirs = {"lib.py": "def send(data, retries=0, timeout=1):\n    pass\n"}
    ours = {"ours.py": "from lib import send\n\nsend(b'', 30)\n"}
    assert doubts(story, base, ours, theirs) == ["shifted-argument"]


def test_a_patch_that_upstream_has_goes_in_again(story):
    line = "    charge_the_customers_card(order)\n"
    text = "def pay(order):\n    start()\n{}" + "    wait()\n" * 8 + "{}    finish()\n"
    sides = ({"pay.sh": text.format(*added)} for added in (("", ""), (line, ""), ("", line)))
    assert doubts(story, *sides, subject="Theirs (#5)") == ["applied-twice"]


def test_two_valid_files_that_merge_into_an_invalid_one_are_an_error(story):
    text = "{}[middle]" + GAP + "{}"
    story.release("v1", {"a.toml": text.format("", "")})
    story.release("v2", {"a.toml": text.format("", "[tool]\nb = 1\n")})
    fork(story, "fork", "v1", ("Ours", {"a.toml": text.format("[tool]\na = 1\n", "")}))
    story.init("v1..fork")
    assert "valid TOML" in story.run("replay", "v2", code=1).out


@pytest.mark.parametrize(
    ("error", "theirs", "rule"),
    [
        ("AttributeError", "", "missing-module-attribute"),
        ("TypeError", "def old(a, b): ...\n", "call-arguments"),
    ],
)
def test_a_handler_does_not_hide_what_the_bump_broke(story, error, theirs, rule):
    ours = {"ours.py": f"import lib\n\ntry:\n    lib.old(1)\nexcept {error}:\n    pass\n"}
    assert doubts(story, {"lib.py": "def old(a): ...\n"}, ours, {"lib.py": theirs}) == [rule]


def test_a_double_claim_goes_and_comes_back_with_edits_to_its_file(story):
    text = "{}middle: 1" + GAP + "{}"
    sides = ({"a.yaml": text.format(*added)} for added in (("", ""), ("size: 1\n", ""), ("", "size: 2\n")))
    assert doubts(story, *sides) == ["claimed-twice"]
    story.branch("edited", "fork-v2")

    for ours, rules in (("other: 1\n", []), ("\nsize: 3\n", ["syntax", "claimed-twice"])):
        story.commit("Edit", {"a.yaml": text.format(ours, "size: 2\n")})
        checked = story.run("check", "v2..edited", "--previous", "v1..fork", "--json", code=None).json
        assert [finding["rule"] for finding in checked["findings"]] == rules


def test_both_sides_raise_a_counter_in_a_file_that_the_fork_renames(story):
    old, new = (f"VERSION = {number}{GAP}" for number in (1, 2))
    ours = {"a.py": None, "b.py": new, "c.txt": "ours\n"}
    assert doubts(story, {"a.py": old}, ours, {"a.py": new}) == ["same-counter"]
