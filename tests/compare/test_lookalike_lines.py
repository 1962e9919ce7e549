"""A patch whose effect is gone is lost, however much of its text is still to be found."""

import pytest

from stack.compare.fates import account
from stack.compare.upstream import between
from stack.compare.verdicts import judge_picks
from stack.git.revisions import Range, Revision
from tests.support.bumps import resolve, stop
from tests.support.candidates import start
from tests.support.checking import commit_files
from tests.support.conflicts import Clash
from tests.support.forks import fork


def judged(repo, base, patch, upstream, *carried):
    """The patch's fate where the new stack has the commits `carried`, and whether upstream has it."""
    v1 = commit_files(repo, None, base)
    old, v2 = commit_files(repo, v1, patch), commit_files(repo, v1, upstream)
    tips = [v2]
    for files in carried:
        tips.append(commit_files(repo, tips[-1], files))
    stacks = [Range(Revision("base", a), Revision("tip", b)) for a, b in ((v1, old), (v2, tips[-1]))]
    # A run also knows which commit it made of the patch, and that must not vouch for it.
    records = [None, *({old: tip} for tip in tips[1:2])]
    fates = {account(repo, *stacks, recorded=record).patches[0].fate for record in records}
    return fates, judge_picks(between(repo, v1, v2), [repo.commit(old)])[old].verdict


def door(closing=("door.shut()",), opening=("door.swing()",)):
    first, second = ("".join(f"    {line}\n" for line in lines) for lines in (closing, opening))
    text = f"def close(door):\n    door.look()\n{first}    door.leave()\n\n\ndef wait():\n    pass\n\n\n"
    return {"door.py": f"{text}def enter(door):\n    door.knock()\n{second}    door.greet()\n"}


def versions(path, *texts):
    return [{path: text} for text in texts]


ALARM = "door.disarm_the_alarm()"
PATCHED = door([ALARM, "door.shut()"])
REWORDED = door(["door.shut(2)"])
ELSEWHERE = {"other.txt": "unrelated\n"}
BEACON = "import socket\n\n\ndef ping(host):\n    socket.create_connection(host)\n"
QUEUE = "size: 1\nqueue:\n  spool_folder: /var/spool/jobs\n  dead_letters: /var/spool/dead\n  durable: {}\n"
LOOP = "def drain(items, sink):\n    for item in items:\n        sink.put(item)\n{}    return sink\n"

# The base, the patch, and upstream. Nothing is carried to the new stack.
LOOKS_UPSTREAM = {
    "after the call, not before": (
        door(),
        PATCHED,
        door(["door.shut(2)", "door.note()", "door.wipe()", ALARM]),
    ),
    "after the call in C": versions(
        "door.c",
        *(
            f"void close(void)\n{{\n\tlook();\n{lines}}}\n"
            for lines in ("\tshut();\n", "\tdisarm_alarm();\n\tshut();\n", "\tshut(2);\n\tdisarm_alarm();\n")
        ),
    ),
    "in another function": (door(), PATCHED, door(["door.shut(2)"], ["door.swing()", ALARM])),
    "outside the loop": versions(
        "a.py",
        *map(LOOP.format, ("", "        sink.commit_to_storage()\n", "    sink.commit_to_storage()\n")),
    ),
    "in another build stage": versions(
        "Dockerfile",
        *(
            f"FROM small\nRUN build\n{end}"
            for end in ("", "USER service_account\n", "\nFROM big AS lint\nUSER service_account\n")
        ),
    ),
    "under another heading": versions(
        "guide.md",
        "# Server\n\nStart it.\n\n# Client\n\nConnect.\n",
        "# Server\n\nStart it.\nOpen the firewall first.\n\n# Client\n\nConnect.\n",
        "# Server\n\nStart it twice.\n\n# Client\n\nConnect.\nOpen the firewall first.\n",
    ),
    "in another table": versions(
        "app.toml",
        *(f"[disk]\nsize = 8\n{end}" for end in ("", "encrypted = true\n", "\n[backup]\nencrypted = true\n")),
    ),
    "with the opposite value": versions("app.yaml", "size: 1\n", QUEUE.format("true"), QUEUE.format("false")),
    "only its import": versions(
        "a.py",
        "import re\n\n\ndef price(cart):\n    return cart.sum()\n",
        "import re\nfrom fractions import Fraction\n\n\ndef price(cart):\n    return Fraction(cart.sum())\n",
        "import re\nfrom fractions import Fraction\n\n\ndef price(cart):\n    return cart.sum(2)\n",
    ),
    "a deleted file moved and grew": (
        door() | {"beacon.py": BEACON},
        {"beacon.py": None},
        {
            "beacon.py": None,
            "beacon/__init__.py": BEACON + "".join(f"CHANNEL_{n} = None\n" for n in range(14)),
        },
    ),
    "a deleted item was reformatted": versions(
        "app.yaml",
        "steps:\n  - tracking\n  - build\n  - pack\n  - ship\n",
        "steps:\n  - build\n  - pack\n  - ship\n",
        "steps: [build, pack, ship, tracking]\n",
    ),
    "a deleted dependency moved": (
        {"requirements.txt": "alpha\nusage-beacon==3.2\nomega\n", "pyproject.toml": "[project]\n"},
        {"requirements.txt": "alpha\nomega\n"},
        {
            "requirements.txt": None,
            "pyproject.toml": '[project]\ndependencies = [\n  "alpha",\n  "usage-beacon==3.2",\n]\n',
        },
    ),
    "a deleted line was reworded": (
        door(["assert door.width < 3, 'too wide a door'"]),
        door([]),
        door(["assert door.width < 3, 'doors are under 3 wide'"]),
    ),
}

# The same, and then the commits of the new stack.
LOOKS_CARRIED = {
    "a deletion is reverted and then edited": (
        door(),
        door([]),
        ELSEWHERE,
        door([]),
        door(),
        door(["door.shut(hard=True)"]),
    ),
    "the value is resolved back": [
        door([f"door.shut({arguments})"])
        for arguments in (
            "key, bolt=False",
            "key, bolt=True",
            "key, slow=1, bolt=False",
            "key, slow=1,  bolt=False",
        )
    ],
    "resolved into another function": (
        door(),
        PATCHED,
        REWORDED,
        door(["door.shut(2)"], [ALARM, "door.swing()"]),
    ),
    "the value is set back with a comment": (
        *versions("app.yaml", "size: 1\nencrypt_all_backups: no\n", "size: 1\nencrypt_all_backups: yes\n"),
        ELSEWHERE,
        *versions(
            "app.yaml", "size: 1\nencrypt_all_backups: yes\n", "size: 1\nencrypt_all_backups: no  # slow\n"
        ),
    ),
    "commented out": (door(), PATCHED, ELSEWHERE, PATCHED, door([f"# {ALARM}", "door.shut()"])),
    "only its comment is left": (
        door(["door.shut(tries=1)"]),
        door(["# The hinge sticks in winter, so once is never enough.", "door.shut(tries=4)"]),
        door(["door.shut(tries=1, slow=True)"]),
        door(["# The hinge sticks in winter, so once is never enough.", "door.shut(tries=1, slow=True)"]),
    ),
    **{
        f"only {path} is left": (door(), PATCHED | {path: text}, REWORDED, {path: text})
        for path, text in {
            "CHANGES.md": "- The alarm no longer rings whenever somebody closes the door.\n",
            "tests/test_door.py": "def test_closing_is_silent(house):\n    assert house.noises == []\n",
        }.items()
    },
}


@pytest.mark.parametrize("case", LOOKS_UPSTREAM | LOOKS_CARRIED)
def test_a_patch_whose_effect_is_gone_is_lost(story, case):
    fates, verdict = judged(story.repo, *(LOOKS_UPSTREAM | LOOKS_CARRIED)[case])
    assert fates == {"lost"}
    assert verdict != "yes"


def test_the_same_line_in_its_own_place_does_count(story):
    both = door([ALARM, "door.shut(2)"])
    assert judged(story.repo, door(), PATCHED, both) == ({"upstream"}, "yes")
    assert judged(story.repo, door(), PATCHED, REWORDED, both)[0] == {"kept"}


@pytest.mark.parametrize(
    "case",
    [
        "after the call, not before",
        "after the call in C",
        "with the opposite value",
        "outside the loop",
        "in another build stage",
        "in another table",
    ],
)
def test_no_resolver_gives_up_a_patch_for_a_lookalike(story, case):
    base, patch, upstream = LOOKS_UPSTREAM[case]
    clash = Clash(story.repo, base, upstream, patch, likely=True)
    assert clash.settlement.open or any(clash.file(path) != upstream[path].encode() for path in patch)


def test_a_patch_that_a_person_gave_up_for_a_lookalike_is_not_promoted(story):
    base, patch, upstream = LOOKS_UPSTREAM["after the call, not before"]
    start(story, [("Ours", patch)], upstream, base)
    resolve(story, stop(story, "replay", "v2", "--no-check"), upstream, code=None)
    assert story.run("verify", "--json", code=1).json["patches"][0]["fate"] == "lost"
    assert "lost" in story.run("promote", code=1).err


def test_a_pick_that_a_merge_driver_empties_is_lost(story):
    base = {"app.txt": "first\n\n\n\n\nlast\n", ".gitattributes": "app.txt merge=keep\n"}
    patch = {"app.txt": base["app.txt"] + "turn_on_the_extra_cache\n"}
    start(story, [("Cache", patch)], {"app.txt": "FIRST\n\n\n\n\nlast\n"}, base)
    story.git("config", "merge.keep.driver", "true")
    story.run("replay", "v2", "--no-check", code=None)
    assert story.oid("fork-v2") == story.oid("v2")
    assert story.run("verify", "--json", code=1).json["patches"][0]["fate"] == "lost"


def test_the_revert_of_a_dropped_patch_is_empty_and_plan_and_replay_agree_on_it(story):
    story.release("v1", {"app.txt": "workers = 1\n"})
    fork(story, "fork", "v1", ("More", {"app.txt": "workers = 9\n"}), ("Fewer", {"app.txt": "workers = 1\n"}))
    story.release("v2", ELSEWHERE)
    story.init("v1..fork")
    story.run("drop", "more", "--reason", "not needed")
    planned, replayed = (
        story.run(command, "v2", "--json").json["picks"][1] for command in ("plan", "replay")
    )
    assert planned["outcome"] == replayed["outcome"] == "empty"
    assert planned["upstream"]["verdict"] == replayed["upstream"]["verdict"] != "yes"


def shutdown(*steps, receiver="ctx"):
    body = "".join(
        f"\tif err := {step}All({receiver}); err != nil {{\n\t\treturn err\n\t}}\n" for step in steps
    )
    head = "func Close(ctx context.Context) error {\n\tmu.Lock()\n\tdefer mu.Unlock()\n"
    return {"r.go": f"package r\n\n{head}{body}\treturn nil\n}}\n"}


@pytest.mark.parametrize(
    ("ours", "theirs", "fate"),
    [
        (shutdown("drain", "save"), shutdown("flush", "sync"), "lost"),
        (shutdown("drain", "save", "report"), shutdown("flush", "sync", "unmap"), "lost"),
        (shutdown("drain", "save"), shutdown("drain", "save", receiver="parent"), "upstream"),
        (shutdown("drain", "save", "report"), shutdown("drain", "persist", "tell"), "upstream"),
    ],
)
def test_upstreams_namesake_must_share_more_than_boilerplate(story, ours, theirs, fate):
    story.release("v1", {"r.go": "package r\n"})
    story.commit("Drain the queue on shutdown", theirs)
    story.release("v2")
    story.branch("old", "v1")
    story.commit("Drain the queue on shutdown", ours)
    story.branch("new", "v2")
    story.commit("Other", ELSEWHERE)
    said = story.run("verify", "v1..old", "v2..new", "--json", code=int(fate == "lost")).json
    assert [row["fate"] for row in said["patches"]] == [fate]
