import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack.conflicts.memory import Memory
from stack.errors import BadInput
from tests.support.conflicts import Clash, edited

GAP = "".join(f"line {number}\n" for number in range(5))


def text(first, second="0", top="", bottom=""):
    return {"a.txt": f"{top}head\nfirst {first}\n{GAP}second {second}\ntail\n{GAP}{bottom}"}


def clash(story, memory, second=("0", "up", "ours"), top="", **options):
    sides = (text(first, other, top) for first, other in zip(("0", "up", "ours"), second, strict=True))
    return Clash(story.repo, *sides, memory=memory, **options)


ONLY_FIRST = ("0", "0", "0")


@pytest.fixture
def memory(story):
    return Memory(story.repo)


def test_each_hunks_resolution_is_told_from_the_file(story):
    (closed,) = clash(story, None).resolve(text("both", "mine"))
    assert closed.ended == "manual"
    assert [hunk.resolution for hunk in closed.hunks] == [b"first both\n", b"second mine\n"]
    assert not closed.follow_ups


def test_a_resolution_is_reused_after_gc_where_the_context_has_moved(story, memory):
    clash(story, memory).resolve(text("both", "mine", bottom="added\n"), memory)
    story.git("update-ref", "refs/kept", memory.save())
    story.git("gc", "-q", "--prune=now")
    again = clash(story, Memory.load(story.repo, story.oid("refs/kept")), top="new\nlines\n")
    assert (again.endings, again.resolvers) == (["reused"], ["memory", "memory"])
    assert again.file("a.txt").decode() == text("both", "mine", "new\nlines\n", "added\n")["a.txt"]


def test_one_hunk_is_reused_without_the_other(story, memory):
    clash(story, memory).resolve(text("both", "mine"), memory)
    assert clash(story, memory, ONLY_FIRST).file("a.txt").decode() == text("both")["a.txt"]
    partly = clash(story, memory, ("0", "up", "changed"))
    assert (partly.endings, partly.resolvers) == (["open"], ["memory", None])


def test_nothing_is_reused_without_auto(story, memory):
    clash(story, memory).resolve(text("both", "mine"), memory)
    assert clash(story, memory, auto=False).resolvers == [None, None]


def test_a_hunk_is_reused_in_a_moved_file_and_not_in_another_file(story, memory):
    clash(story, memory, ONLY_FIRST).resolve(text("both"), memory)
    base, upstream, fork = ({"b.txt": text(first)["a.txt"]} for first in ("0", "up", "ours"))
    assert Clash(story.repo, base, upstream, fork, memory).endings == ["reused"]
    assert Clash(story.repo, base | text("0"), upstream, fork, memory).endings == ["open"]


def test_equal_hunks_keep_their_own_resolutions(story, memory):
    def twice(one, other):
        return f"def f():\n    return {one}\n\n\ndef g():\n    return {other}\n"

    sides = [twice(n, n) for n in (0, 1, 2)]
    Clash(story.repo, *sides).resolve(twice(3, 4), memory)
    assert Clash(story.repo, *sides, memory).file().decode() == twice(3, 4)
    assert Clash(story.repo, *(twice(9, n) for n in (0, 1, 2)), memory).file().decode() == twice(9, 4)


def test_a_change_ported_from_a_deleted_file_is_reused_whole_or_not_at_all(story, memory):
    def moved(new_home):
        base = {"old.txt": "limit 1\n", "new.txt": "x\n"}
        return Clash(
            story.repo, base, {"old.txt": None, "new.txt": new_home}, {"old.txt": "limit 2\n"}, memory
        )

    moved(GAP + "limit 1\n").resolve({"old.txt": None, "new.txt": GAP + "limit 2\n"}, memory)
    again = moved("more\n" + GAP + "limit 1\n")
    assert (again.endings, again.file("old.txt")) == (["reused"], None)
    assert again.file("new.txt").decode() == "more\n" + GAP + "limit 2\n"
    assert moved(GAP + "limit 7\n").endings == ["open"]


def test_a_binary_file_is_remembered_by_its_three_versions(story, memory):
    def binary(upstream):
        return Clash(
            story.repo, {"caf\udce9": b"\0a"}, {"caf\udce9": upstream}, {"caf\udce9": b"\0c"}, memory
        )

    binary(b"\0b").resolve({"caf\udce9": b"\0d"}, memory)
    memory = Memory.load(story.repo, memory.save())
    assert binary(b"\0b").file("caf\udce9") == b"\0d"
    assert binary(b"\0other").endings == ["open"]


def test_a_correction_of_a_resolver_is_what_is_remembered(story, memory):
    sides = ("x = 0\n", "x = 0\nup = 1\n", "x = 0\nours = 2\n")
    first = Clash(story.repo, *sides)
    assert first.resolve({})[0].ended == "auto"
    (closed,) = first.resolve("x = 0\nours = 3\n", memory)
    assert (closed.ended, closed.hunks[0].resolver) == ("manual", None)
    assert Clash(story.repo, *sides, memory).file() == b"x = 0\nours = 3\n"


def test_a_correction_of_the_memory_replaces_it(story, memory):
    (wrong,) = clash(story, memory).resolve(text("wrong", "mine"), memory)
    (right,) = clash(story, memory).resolve(text("right", "mine"), memory)
    assert clash(story, memory).file("a.txt").decode() == text("right", "mine")["a.txt"]
    assert (memory.knows(wrong), memory.knows(right)) == (False, True)


def test_a_second_stop_leaves_the_conflicts_of_the_first_as_they_were(story):
    (earlier,) = clash(story, None).resolve(text("both", "mine"))
    second = clash(story, None, top="moved\n")
    second.conflicts = (earlier, *second.conflicts)
    closed = second.resolve(text("other", "mine", top="moved\n"))
    assert (closed[0], closed[1].hunks[0].resolution) == (earlier, b"first other\n")


def test_forgetting_an_entry_leaves_no_other_to_answer_for_it(story, memory):
    (manual,) = clash(story, memory, ONLY_FIRST).resolve(text("both"), memory)
    (reused,) = clash(story, memory, ONLY_FIRST).conflicts
    clash(story, memory).resolve(text("both", "mine"), memory)
    assert memory.knows(manual) and memory.knows(reused)
    assert len(memory.forget(reused.remembered)) == 2
    assert not memory.knows(manual) and not memory.knows(reused)
    assert clash(story, memory).resolvers == [None, None]


def test_saving_changes_nothing_unless_something_was_learnt(story, memory):
    assert memory.save() is None
    clash(story, memory).resolve(text("both", "mine"), memory)
    saved = memory.save()
    assert Memory.load(story.repo, saved).save() == saved


def test_colleagues_memories_join_and_what_one_forgot_stays_forgotten(story, memory):
    clash(story, memory, ONLY_FIRST).resolve(text("both"), memory)
    shared = memory.save()
    theirs = Memory.load(story.repo, shared)
    Clash(story.repo, "1\n", "2\n", "3\n").resolve("4\n", theirs)
    their_commit = theirs.save()

    behind = Memory.load(story.repo, shared)
    behind.absorb(theirs)
    assert behind.save() == their_commit

    memory.forget([memory.entries[0].key])
    our_commit = memory.save()
    memory.absorb(theirs)
    assert [entry.conflict.path for entry in memory.entries] == ["a.py"]
    assert story.repo.commit(memory.save()).parents == (our_commit, their_commit)


@pytest.mark.parametrize(
    ("index", "said"), [(json.dumps({"version": 2}), "format version 2"), ("[", "damaged")]
)
def test_a_newer_or_damaged_memory_is_refused(story, index, said):
    repo = story.repo
    commit = repo.write_internal_commit(edited(repo, repo.empty_tree, {"memory.json": index}), [])
    with pytest.raises(BadInput, match=said):
        Memory.load(repo, commit)


LINES = ["head\n", "tail\n", "first up\n", "second ours\n", "line 0\n", "line 4\n", GAP, "\n", "no end"]


def test_whatever_a_person_wrote_comes_back_byte_for_byte(story):
    first = clash(story, None)

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(LINES), max_size=8))
    def comes_back(lines):
        memory, written = Memory(story.repo), "".join(lines).encode()
        first.resolve({"a.txt": written}, memory)
        assert clash(story, memory).file("a.txt") == written

    comes_back()


def test_a_file_that_both_sides_renamed_and_edited_is_remembered(story, memory):
    def renamed():
        upstream, fork = ({"old": None, name: f"{GAP * 3}{name}\n"} for name in ("up", "ours"))
        return Clash(story.repo, {"old": f"{GAP * 3}old\n"}, upstream, fork, memory)

    renamed().resolve({"ours": None, "up": "both\n"}, memory)
    again = renamed()
    assert set(again.endings) == {"reused"}
    assert [again.file(path) for path in ("old", "ours", "up")] == [None, None, b"both\n"]
