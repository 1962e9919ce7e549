"""A person and the resolver command pass the same gate, with the user's settings."""

import pytest

from tests.support.bumps import append_to_manifest
from tests.support.story import write_files

GREET = "import os\n\n\ndef greet(name):\n    return {}\n\n\ndef home():\n    return os.getcwd()\n"
ANSWERS = {
    "sound": (GREET.format("name + '?!'"), None),
    "does not compile": (GREET.format("(name"), "not valid Python"),
    "an undefined name": (GREET.format("missing(name)"), '"missing" is not defined'),
    "a name that is ignored": (GREET.format("_(name)"), None),
    "a second definition": (GREET.format("name") + "\n\ndef greet():\n    pass\n", '"greet" replaces'),
    "a broken call": (GREET.format("home(name)"), "home()"),
    "a loss that another file feels": (GREET.format("name").partition("\n\n\ndef home")[0] + "\n", "user.py"),
}


@pytest.fixture
def bump(story):
    story.release("v1", {"app.py": GREET.format("name"), "user.py": "from app import home\n\nhome()\n"})
    story.branch("fork", "v1")
    story.commit("Exclaim", {"app.py": GREET.format("name + '!'")})
    story.release("v2", {"app.py": GREET.format("name + '?'")})
    story.init("v1..fork")
    ignore = "{rule: undefined-name, symbol: _, reason: gettext installs it}"
    append_to_manifest(story, f"checks: {{ignore: [{ignore}]}}\nresolve: {{tries: 1}}\n")
    return story


@pytest.mark.parametrize("case", ANSWERS)
def test_a_person_and_the_command_get_the_same_answer(bump, case):
    text, complaint = ANSWERS[case]
    (bump.folder / "answer").write_text(text)
    command = f"cp {bump.folder}/answer app.py; echo Both"

    by_command = bump.run("replay", "v2", "--resolver", command, code=3 if complaint else 0)
    if not complaint:
        bump.run("replay", "v2", "--no-auto", code=3)
    write_files(bump.path / ".git/patchstack/work/fork", {"app.py": text})
    by_hand = bump.run("continue", "--note", "Both", code=1 if complaint else 0)

    assert complaint is None or (complaint in by_command.err and complaint in by_hand.out)
