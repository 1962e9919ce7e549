"""`replay --likely` goes past a conflict, and `review` is where a person answers for it."""

import pytest

from tests.support.bumps import commit_on, resolve, stop
from tests.support.candidates import start
from tests.support.forks import fork
from tests.support.releases import amend, objections

QUICK = ("--likely", "--no-check")


def server(host="a", port=1, path="server.cfg"):
    return {path: f"host = {host}\nport = {port}\n"}


def limit(value):
    return {"limit.txt": f"limit = {value}\n"}


def neighbours(story, *later):
    """The patch `port` edits the line below the one that upstream does."""
    start(story, [("Port", server(port=2)), *later], server(host="b"), server())


def reviews(document):
    return {pick["id"]: pick["review"] for pick in document["picks"]}


def waiting(story):
    return [pick["id"] for pick in story.run("review", "--json").json["picks"]]


def suggestions(story):
    (conflict,) = story.run("explain", "--json").json["conflicts"]
    return {each["name"]: each for each in conflict["hunks"][0]["question"]["suggestions"]}


def test_a_likely_resolution_is_shown_and_holds_the_release_until_it_is_accepted(story):
    neighbours(story, ("Notes", {"notes.txt": "ours\n"}))
    assert reviews(story.run("replay", "v2", "--likely", "--json").json) == {"port": "pending", "notes": None}
    shown = story.run("review").out
    for fact in ("server.cfg:1", "adjacent", "Raise the limits", "+host = b", "+port = 2"):
        assert fact in shown
    assert objections(story) == ["review"]

    assert "no pick is named" in story.run("review", "--accept", code=2).err
    assert "two things" in story.run("review", "port", "--accept", "--reject", code=2).err
    assert "has no decision" in story.run("review", "notes", "--accept", code=2).err
    assert 'did you mean "port"' in story.run("review", "prot", "--accept", code=2).err
    assert story.run("review", "port", "--accept", "--json").json["accepted"] == ["port"]
    story.run("promote")
    assert story.show("fork", "server.cfg") == "host = b\nport = 2\n"


def on_candidate(story, branch, *commands):
    story.git("checkout", "-q", branch)
    for command in commands:
        story.git(*command)
    story.git("checkout", "-q", "main")


def test_what_a_person_writes_over_an_accepted_resolution_is_theirs(story):
    neighbours(story)
    story.run("replay", "v2", *QUICK)
    story.run("review", "--accept-all")
    on_candidate(story, "fork-v2", ("commit", "--amend", "-m", "Port", "-m", "Only the message is new."))
    assert waiting(story) == []
    amend(story, "fork-v2", server("b", 3))
    assert waiting(story) == []
    amend(story, "fork-v2", {"server.cfg": "host = b\n"})
    assert "loses 1 line" in story.run("status").out


def test_an_edit_by_hand_that_takes_upstreams_change_back_waits_for_review(story):
    def module(first, second):
        return {"a.py": f"def f():\n    return {first}\n\n\n\ndef g():\n    return {second}\n"}

    start(story, [("Two", module(2, "old()"))], module(1, "new()"), module(1, "old()"))
    story.run("replay", "v2", "--no-check")

    amend(story, "fork-v2", module(2, "better()"))
    assert waiting(story) == []
    amend(story, "fork-v2", module(2, "old()"))
    assert waiting(story) == ["two"]


@pytest.mark.parametrize(
    ("release", "files"), [("v2", {"helper.txt": "new\n"}), ("v3", server("b", 3))], ids=["here", "onward"]
)
def test_an_acceptance_outlasts_a_persons_fixup_on_this_candidate_or_the_next(story, release, files):
    neighbours(story)
    story.run("replay", "v2", *QUICK)
    story.run("review", "--accept-all")
    if release == "v3":
        story.release("v3", {"later.txt": "x\n"})
        story.run("replay", "v3", *QUICK)
    commit_on(story, f"fork-{release}", "Mend", files)
    assert waiting(story) == []
    story.run("fixup", "port")
    assert waiting(story) == []
    story.run("promote")


@pytest.mark.parametrize("subject", ["Notes", "Everything"])
def test_a_resolution_that_is_squashed_by_hand_still_waits(story, subject):
    patches = [("Notes", {"notes.txt": "ours\n"}), ("Port", server(port=2))]
    start(story, patches, server(host="b"), server())
    story.run("replay", "v2", *QUICK)
    on_candidate(story, "fork-v2", ("reset", "--soft", "v2"), ("commit", "-m", subject))
    assert "nobody has accepted" in story.run("promote", code=1).err
    if story.run("replay", "v2", *QUICK, code=None).code == 3:
        story.run("abort")
    assert "server.cfg" in [decision["path"] for decision in story.run("review", "--json").json["decisions"]]


def test_a_rejection_that_is_left_unfinished_releases_nothing(story):
    neighbours(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2", *QUICK)
    story.run("replay", "v3", "--no-check")
    story.run("review", "port", "--reject", code=3)
    assert "is now stopped" in story.run("promote", "fork-v3", code=1).err
    story.run("abort")
    assert waiting(story) == ["port"]
    assert "somebody rejected" in story.run("promote", "fork-v2", code=1).err


def test_what_waits_is_not_forgotten_when_the_source_has_another_name(story):
    neighbours(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2", *QUICK)
    story.git("tag", "old", "v2")
    story.git("tag", "-f", "v2", "v3")
    story.run("replay", "v2", *QUICK)
    assert [decision["state"] for decision in story.run("review", "--json").json["decisions"]] == ["pending"]
    story.run("undo")
    story.git("tag", "-f", "v2", "old")
    story.run("replay", "v3", "--from", f"v2..{story.oid('fork-v2')}", "--no-check")
    assert waiting(story) == ["port"]


def test_rejecting_stops_there_again_and_keeps_later_work(story):
    patches = [("Port", server(port=2)), ("Limit", limit(50))]
    start(story, patches, server(host="b") | limit(2), server() | limit(1))
    resolve(story, stop(story, "replay", "v2", *QUICK))

    worktree = stop(story, "review", "port", "--reject")
    assert "<<<<<<<" in (worktree / "server.cfg").read_text()
    assert reviews(resolve(story, worktree, server("b", 9))) == {"port": None, "limit": None}
    assert story.show("fork-v2", "server.cfg") == "host = b\nport = 9\n"
    assert story.show("fork-v2", "limit.txt") == "limit = 52\n"

    story.run("forget", "server.cfg")
    assert story.run("replay", "v2", *QUICK, "--json", code=3).json["picks"][0]["outcome"] == "conflict"


def test_picks_of_two_candidates_are_not_rejected_by_halves(story):
    start(
        story,
        [("Port", server(port=2)), ("Other", server(port=2, path="b.cfg"))],
        server("b"),
        server() | server(path="b.cfg"),
    )
    story.release("v3", server("b", path="b.cfg"))
    story.run("replay", "v2", *QUICK)
    story.run("replay", "v3", *QUICK)

    assert "one pick at a time" in story.run("review", "port", "other", "--reject", code=2).err
    assert sorted(waiting(story)) == ["other", "port"]


def test_a_resolution_cannot_reach_production_through_an_intermediate_candidate(story):
    neighbours(story)
    story.release("v3", {"later.txt": "x\n"})
    story.run("replay", "v2", *QUICK)
    assert story.run("replay", "v3", "--json").json["from"] == "v2"
    assert "nobody has accepted" in story.run("promote", code=1).err
    (pick,) = story.run("review", "--json").json["picks"]
    assert (pick["id"], pick["branch"]) == ("port", "fork-v2")
    story.run("review", "--accept-all")
    story.run("promote")
    assert story.show("fork", "server.cfg") == "host = b\nport = 2\n"


@pytest.mark.parametrize("reverted", [False, True])
def test_a_backport_gives_way_to_its_original_unless_that_was_reverted(story, reverted):
    story.release("v1", limit(1))
    fork(
        story, "fork", "v1", ("Raise the limit (#7)", limit(50) | {"notes.txt": "only the fork says this\n"})
    )
    story.upstream("Raise the limit (#7)", limit(60))
    if reverted:
        story.upstream('Revert "Raise the limit (#7)" (#8)', limit(1))
    story.release("v2", limit(70))
    story.init("v1..fork")
    story.run("replay", "v2", *QUICK, code=3 * reverted)
    if not reverted:
        assert story.oid("fork-v2") == story.oid("v2")
        (pick,) = story.run("review", "--json").json["picks"]
        assert {each["resolver"] for each in pick["resolutions"]} == {"backport"}
        discarded = [line for each in pick["resolutions"] for line in each["discarded"]]
        assert discarded == ["limit = 50", "only the fork says this"]


def test_a_backport_is_known_by_its_patch_id_under_another_subject(story):
    story.release("v1", limit(1))
    fork(story, "fork", "v1", ("Raise the limit", limit(50)))
    story.upstream("Allow larger batches", limit(50))
    story.release("v2", limit(70))
    story.init("v1..fork")
    assert story.run("plan", "v2", "--likely", "--json").json["stops"] == {"sure": 1, "likely": 0}


TWINS = "".join(f"[{name}]\na\nb\nc\nlimit = {{}}\nd\ne\nf\n" for name in ("disk", "net"))


def twins(disk, net):
    return {"app.ini": TWINS.format(disk, net)}


@pytest.mark.parametrize(
    "history",
    [
        [("Raise it (#7)", twins(50, 1)), ("Revert #7: it was slow", twins(2, 1))],
        [("Raise it (#7)", twins(50, 1)), ("Mend the build", twins(1, 1))],
        [("Raise the other", twins(1, 50))],
    ],
    ids=["reverted by its number", "undone in silence", "the same patch-id in another section"],
)
def test_no_backport_is_dropped_for_an_original_that_is_not_there(story, history):
    story.release("v1", twins(1, 1))
    fork(story, "fork", "v1", ("Raise it (#7)", twins(50, 1)))
    for subject, files in history:
        story.upstream(subject, files)
    story.release("v2", twins(70, 50))
    story.init("v1..fork")
    assert story.run("plan", "v2", "--json").json["stops"] == {"sure": 1, "likely": 1}


@pytest.mark.parametrize("choice", ["backport", "revised-upstream"])
def test_a_likely_resolution_that_is_taken_at_the_stop_loses_nothing(story, choice):
    shared = "".join(f"job.prepare_the_{name}(1)\n" for name in ("stage", "lights", "sound"))
    own = "".join(f"job.polish_the_{name}(2)\n" for name in ("brass", "floor", "glass", "silver"))
    subject = "Raise the limits (#900)"
    if choice == "revised-upstream":
        subject, own = "Prepare (#900)", "job.go(2)\n"
    head = "job = None\n"
    start(
        story,
        [(subject, {"a.py": head + shared + own})],
        {"a.py": f"{head}{shared}job.go()\n"},
        {"a.py": head},
    )
    story.run("replay", "v2", code=3)
    story.run("explain", "--apply", f"1:{choice}")
    story.run("continue")
    story.run("promote", "--dry-run")
    story.run("replay", "v2")
    story.run("promote")
    assert story.oid("fork") == story.oid("v2")


def test_the_earlier_version_of_a_patch_returns_when_upstream_reverts(story):
    start(story, [("Limit", limit(50))], limit(2), limit(1))
    resolve(story, stop(story))
    story.run("promote")
    story.release("v3", limit(1))
    story.run("replay", "v3", *QUICK)
    assert story.show("fork-v3", "limit.txt") == "limit = 50\n"
    (pick,) = story.run("review", "--json").json["picks"]
    assert [each["resolver"] for each in pick["resolutions"]] == ["earlier-version"]


def test_plan_counts_the_stops_with_and_without_likely(story):
    patches = [("Port", server(port=2)), ("Limit", limit(50))]
    start(story, patches, server(host="b") | limit(2), server() | limit(1))
    assert story.run("plan", "v2", "--json").json["stops"] == {"sure": 2, "likely": 1}
    said = story.run("plan", "v2", "--likely").out
    assert "1 of 2 picks will stop" in said and "Without --likely: 2 stops" in said


def test_the_checker_refuses_a_resolution_that_calls_what_upstream_removed(story):
    def user(first, second):
        return {"app.py": f"import lib\n\n\ndef run():\n    print({first})\n    lib.{second}()\n"}

    kept = "def start():\n    pass\n"
    base = user(1, "start") | {"lib.py": kept + "\n\ndef hurry():\n    pass\n"}
    start(story, [("Hurry", user(1, "hurry"))], user(2, "start") | {"lib.py": kept}, base)
    story.run("replay", "v2", *QUICK, code=3)
    assert suggestions(story) == {}
    assert any("adjacent" in line and "hurry" in line for line in story.run("explain").out.splitlines())


def test_undo_takes_back_what_a_resolution_taught(story):
    start(story, [("Limit", limit(50))], limit(2), limit(1))
    resolve(story, stop(story, "replay", "v2", "--no-check"))
    assert len(story.run("forget", "--json").json["entries"]) == 1
    story.run("undo")
    assert story.run("forget", "--json").json["entries"] == []


FLUSH = "(cache):\n    cache.lock_everything()\n    cache.drop_entries()\n"
OTHER = "".join(f"def other_{number}():\n    return {number}\n\n\n" for number in range(5))


@pytest.mark.parametrize(("name", "is_offered"), [("flush", True), ("shut_down", False)])
def test_an_edit_follows_its_own_function_and_not_one_with_like_lines(story, name, is_offered):
    old = f"{OTHER}def flush{FLUSH}"
    patch = ("Flush", {"old.py": old.replace("entries()", "entries(all=True)")})
    start(story, [patch], {"old.py": OTHER, "new.py": f"def {name}{FLUSH}"}, {"old.py": old, "new.py": ""})
    story.run("replay", "v2", *QUICK, code=3)
    assert [each["likely"] for each in suggestions(story).values() if each["name"] == "moved"] == [
        False
    ] * is_offered
