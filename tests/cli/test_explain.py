from pathlib import Path

import pytest

from tests.support.bumps import commit_on, quiet_bump
from tests.support.story import git

GAP = "".join(f"filler {number}\n" for number in range(6))


def bump(story, base, upstream, *patches):
    """Replay patches, each a subject and its files, up to the stop. Returns the output and the work tree."""
    story.release("v1", base)
    story.branch("fork", "v1")
    for subject, files in patches:
        story.commit(subject, files)
    story.upstream("Rework the settings (#42)", upstream, tag="v2")
    story.git("remote", "add", "origin", "https://example.com/team/app.git")
    story.init("v1..fork")
    stopped = story.run("replay", "v2", "--no-check", code=3)
    return stopped.out, Path(story.run("status", "--json", code=None).json["worktree"])


def questions(story):
    conflicts = story.run("explain", "--json").json["conflicts"]
    found = [part["question"] for conflict in conflicts for part in (conflict, *conflict["hunks"])]
    return [question for question in found if question]


def settings(host="a", port=1, call="x, y", end=""):
    return {"app.cfg": f"host {host}\nport {port}\n{GAP}call({call})\n{GAP}{end}"}


@pytest.fixture
def stop(story):
    return bump(
        story,
        settings(),
        settings(host="b", call="up, y"),
        ("Tune\n\nThe port must be even.", settings(port=2, call="x, ours")),
        ("Retune", settings(port=4, call="x, ours")),
        ("Append", settings(port=4, call="x, ours", end="more\n")),
    )


def test_a_stop_names_the_cause_the_later_picks_and_the_suggestions(story, stop):
    out, _ = stop
    for fact in ("app.cfg:1", "Rework the settings", "https://example.com/team/app/pull/42", "1:adjacent"):
        assert fact in out
    assert [question["later_picks"] for question in questions(story)] == [["retune"], []]


def test_explain_shows_what_each_side_did(story, stop):
    lines = [line.strip() for line in story.run("explain").out.splitlines()]
    for line in ("The port must be even.", "+host b", "+port 2", "+call(up, ours)"):
        assert line in lines


def test_the_json_is_enough_to_resolve_the_stop(story, stop):
    document = story.run("explain", "--json").json
    hunk = document["conflicts"][0]["hunks"][1]
    assert (hunk["upstream"], hunk["base"], hunk["fork"]) == (
        "call(up, y)\n",
        "call(x, y)\n",
        "call(x, ours)\n",
    )
    assert document["commits"][hunk["causes"][0]]["subject"] == "Rework the settings (#42)"
    lines = (Path(document["worktree"]) / "app.cfg").read_text().splitlines()
    assert lines[hunk["question"]["line"] - 1] == "<<<<<<< upstream"

    choices = [f"--apply={question['suggestions'][0]['apply']}" for question in questions(story)]
    assert story.run("explain", *choices, "--json").json["changed"] == ["app.cfg"]
    story.run("continue", code=3)
    assert (stop[1] / "app.cfg").read_text().endswith(f"call(up, ours)\n{GAP}")


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_applying_keeps_the_persons_other_edits(story, stop, end):
    file = stop[1] / "app.cfg"
    file.write_bytes((b"mine\n" + file.read_bytes() + b"also mine\n").replace(b"\n", end))
    story.run("explain", "--apply", "2")
    assert [question["answered"] for question in questions(story)] == [False, True]
    story.run("explain", "--apply", "1:upstream")
    expected = "mine\n" + settings("b", 1, "up, ours", "also mine\n")["app.cfg"]
    assert file.read_bytes() == expected.encode().replace(b"\n", end)


def test_markers_that_git_wrote_anew_are_still_open(story, stop):
    git(stop[1], "checkout", "--conflict=merge", "app.cfg")

    said = story.run("explain").out

    assert "Conflict markers are left at app.cfg:1." in said
    assert "Still open: app.cfg:1." in said
    assert "been at every conflict" not in said


def test_nothing_is_applied_over_a_hunk_that_the_person_is_editing(story, stop):
    file = stop[1] / "app.cfg"
    file.write_text(edited := file.read_text().replace("x, ours", "half done"))
    assert "have been changed" in story.run("explain", "--apply", "1", "--apply", "2", code=2).err
    assert file.read_text() == edited


def test_bad_choices_and_ids_are_named(story, stop):
    assert 'no conflict "9"' in story.run("explain", "--apply", "9", code=2).err
    assert "--apply 1:adjacent" in story.run("explain", "--apply", "1:best", code=2).err
    assert "twice" in story.run("explain", "--apply", "1", "--apply", "1:fork", code=2).err
    assert "not stopped" in story.run("explain", "retune", "--apply", "1", code=2).err
    assert 'did you mean "retune"' in story.run("explain", "retuen", code=2).err
    story.run("abort")
    assert "no run" in story.run("explain", code=2).err


def test_equal_hunks_are_told_apart(story):
    def twice(value):
        return {"a.txt": f"value {value}\n{GAP}value {value}\nend\n"}

    _, folder = bump(story, twice(0), twice(1), ("Change", twice(2)))
    story.run("explain", "--apply", "1:fork")
    story.run("explain", "--apply", "1:upstream", code=2)
    story.run("explain", "--apply", "2:upstream")
    assert (folder / "a.txt").read_text() == f"value 2\n{GAP}value 1\nend\n"


HELPER = "def flush(self, cache):\n    cache.lock_everything()\n    cache.drop_entries()\n"
METHOD = "class Store:\n" + "".join(f"    {line}\n" for line in HELPER.splitlines())
OTHER = "".join(f"def other_{number}():\n    return {number}\n\n\n" for number in range(5))


@pytest.mark.parametrize("left_behind", [OTHER, None], ids=["part of a file", "the file is deleted"])
def test_an_edit_can_follow_its_code_to_another_file(story, left_behind):
    fork = OTHER + HELPER.replace("drop_entries()\n", "drop_entries(all=True)\n    print(cache)\n")
    upstream = {"old.py": left_behind, "new.py": METHOD}
    out, folder = bump(story, {"old.py": OTHER + HELPER, "new.py": ""}, upstream, ("Flush", {"old.py": fork}))
    assert "new.py:4" in out
    assert (folder / "new.py").read_text() == METHOD
    story.run("explain", "--apply", "1:moved")
    story.run("continue")
    ported = METHOD.replace("drop_entries()\n", "drop_entries(all=True)\n        print(cache)\n")
    assert story.show("fork-v2", "new.py") == ported
    assert git(story.path, "show", "fork-v2:old.py", check=False, raw=True).decode() == (left_behind or "")


def test_a_new_file_in_a_moved_folder_can_be_kept_where_git_put_it(story):
    bump(story, {"old/a": GAP}, {"old/a": None, "new/a": GAP}, ("Add", {"old/b": "ours\n"}))
    story.run("explain", "--apply", "1:fork")
    story.run("continue")
    assert story.show("fork-v2", "new/b") == "ours\n"


def test_a_side_of_a_whole_file_can_be_taken(story):
    out, _ = bump(story, {"a.txt": "1\n"}, {"a.txt": None}, ("Edit", {"a.txt": "2\n"}))
    assert "upstream deleted this file" in out
    assert "no suggestion" in story.run("explain", "--apply", "1", code=2).err
    story.run("explain", "--apply", "1:fork")
    story.run("continue")
    assert story.show("fork-v2", "a.txt") == "2\n"
    assert "the pick's version" in story.run("explain", "edit").out


def test_each_automatic_resolution_can_be_seen_as_a_diff(story):
    def sides(name, value):
        return {"a.py": f"from m import a{name}\n\nprint(a)\n", "b.txt": f"{value}\n"}

    bump(story, sides("", 0), sides(", b", 1), ("Use c", sides(", c", 2)))
    assert "+from m import a, b, c" not in story.run("explain").out
    story.run("explain", "--apply", "1:fork")
    story.run("continue")
    assert "patchstack explain use-c" in story.run("explain", code=2).err
    out = story.run("explain", "use-c").out
    assert "by the imports resolver" in out and "+from m import a, b, c" in out and "by hand" in out


def test_notes_of_an_earlier_bump_come_back(story):
    bump(story, {"a.txt": "0\n"}, {"a.txt": "1\n"}, ("Edit", {"a.txt": "2\n"}))
    story.run("explain", "--apply", "1:fork")
    story.run("continue", "--note", "ours must \x1b[31mwin")
    story.release("v3", {"a.txt": "3\n"})
    assert "v2, edit in a.txt: ours must \\x1b[31mwin" in story.run("replay", "v3", code=3).out


@pytest.mark.parametrize(
    ("curate", "why"),
    [(("drop", "one", "--reason", "x"), "is dropped"), (("move", "one", "--after", "more"), "comes later")],
)
def test_a_missing_file_of_the_forks_own_is_not_blamed_on_upstream(story, curate, why):
    quiet_bump(story)
    commit_on(story, "fork", "More", {"one.txt": "the one patch\nand more\n"})
    story.run("sync")
    story.run(*curate)
    said = " ".join(story.run("replay", "v2", code=3).out.split())
    assert f"the patch that added it, one, {why}" in said and "upstream deleted" not in said
