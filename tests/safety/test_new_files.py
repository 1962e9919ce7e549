"""New files, ignored files and submodules are taken, kept or refused by name."""

import pytest

from tests.support.bumps import append_to_manifest, kept_texts, stop
from tests.support.story import git, write_files


@pytest.fixture
def bump(story):
    story.release("v1", {"app.py": "LIMIT = 1\n", ".gitignore": "*.json\nbuild/\n", "README.md": "Read\n"})
    story.branch("fork", "v1")
    story.commit("Limit", {"app.py": "LIMIT = 50\n"})
    story.commit("Other", {"other.py": "OTHER = 1\n"})
    story.release("v2", {"app.py": "LIMIT = 2\n"})
    story.init("v1..fork")
    return story


def changed(story, branch="fork-v2"):
    return story.git("diff", "--name-only", "v2", branch).split()


def set_aside(story, name):
    return [path.read_text() for path in (story.path / ".git/patchstack/kept").rglob(name)]


@pytest.mark.parametrize("staging", ["true", "git add -A", "git add -A; git commit -qm mine"])
def test_a_resolvers_litter_stays_here_and_what_its_answer_needs_is_taken(bump, staging):
    answer = "echo 'from limits import LIMIT' > app.py; echo 'from base import LIMIT' > limits.py"
    answer += "; echo 'LIMIT = 52' > base.py"
    litter = (
        "echo mine > agent.log; echo mine > NOTES.md; mkdir .agent; echo 1 > .agent/a.py; echo 1 > c.json"
    )

    bump.run("replay", "v2", "--resolver", f"{answer}; {litter}; {staging}; echo Moved it")

    assert changed(bump) == ["app.py", "base.py", "limits.py", "other.py"]
    assert "mine" in kept_texts(bump, "agent.log")
    assert set_aside(bump, "c.json") == ["1\n"]


def test_a_resolver_adds_source_that_nothing_refers_to_with_git_add(bump):
    files = "echo 'LIMIT = 52' > app.py; echo 1 > test_limit.py; echo 1 > scratch.py"

    bump.run("replay", "v2", "--resolver", f"{files}; git add test_limit.py; echo Both")

    assert changed(bump) == ["app.py", "other.py", "test_limit.py"]


def test_the_litter_of_a_repair_by_command_stays_here(bump):
    append_to_manifest(bump, "checks: {commands: [{run: 'grep -q 2 other.py || ! grep -q 52 app.py'}]}\n")
    repair = "test -f other.py && echo 'OTHER = 2' > other.py && echo mine > a.log"
    command = f"echo 'LIMIT = 52' > app.py; {repair}; echo Done"

    bump.run("bump", "--resolver", command)

    assert (changed(bump), bump.show("fork-v2", "other.py")) == (["app.py", "other.py"], "OTHER = 2\n")
    assert "mine" in kept_texts(bump, "a.log")


def test_an_ignored_file_at_a_stop_is_refused_if_needed_and_else_kept(bump):
    folder = stop(bump)
    files = {"limits.json": "52", "build/out": "built", "__pycache__/a.pyc": ""}
    write_files(folder, {"app.py": "LIMIT = open('limits.json')\n", **files})

    assert "limits.json, which git ignores" in bump.run("continue", code=1).err
    git(folder, "add", "-f", "limits.json")
    said = bump.run("continue").err

    assert changed(bump) == ["app.py", "limits.json", "other.py"]
    assert set_aside(bump, "out") == ["built"] and "build" in said


def test_a_repository_that_was_staged_by_accident_is_refused(bump):
    folder = stop(bump)
    git(folder, "clone", "-q", bump.path, "reference")
    write_files(folder, {"app.py": "LIMIT = 52\n"})
    git(folder, "add", "-A")

    assert "reference is another repository" in bump.run("continue", code=1).err


@pytest.fixture
def candidate(bump):
    write_files(stop(bump), {"app.py": "LIMIT = 52\n"})
    bump.run("continue")
    bump.run("edit")
    return bump


@pytest.mark.parametrize("args", [[], ["limit"]])
def test_fixup_takes_a_new_file_into_the_patch_that_needs_it(candidate, args):
    write_files(
        candidate.path, {"app.py": "from limits import LIMIT\n", "limits.py": "LIMIT = 3\n", "todo": "x"}
    )

    said = candidate.run("fixup", *args).err

    assert changed(candidate, "fork-v2~1") == ["app.py", "limits.py"]
    assert "limits.py" in said and "todo" in said
    assert candidate.git("status", "--short") == "?? todo"


def test_fixup_refuses_an_edit_that_needs_an_ignored_file(candidate):
    write_files(candidate.path, {"app.py": "LIMIT = open('limits.json')\n", "limits.json": "3"})

    assert "limits.json, which git ignores" in candidate.run("fixup", code=1).err


@pytest.mark.parametrize("command", ["edit", "promote"])
@pytest.mark.parametrize(("mine", "theirs"), [("local", "local"), ("local/a", "local"), ("local", "local/a")])
def test_an_ignored_file_in_the_checkout_is_never_overwritten(story, command, mine, theirs):
    story.release("v1", {".gitignore": "local\n"})
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "one\n"})
    story.release("v2", {".gitignore": "", theirs: "theirs\n"})
    story.git("checkout", "-q", "fork")
    story.init("v1..fork")
    write_files(story.path, {mine: "tuned\n"})
    story.run("replay", "v2")

    assert mine in story.run(command, code=1).err
    assert (story.path / mine).read_text() == "tuned\n"


@pytest.fixture
def with_submodule(story, tmp_path):
    library = tmp_path / "library"
    git(tmp_path, "init", "-q", library)
    git(library, "commit", "-q", "--allow-empty", "-m", "First")
    story.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "lib")
    story.release("v1")
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "one\n"})
    git(story.path / "lib", "commit", "-q", "--allow-empty", "-m", "Second")
    story.release("v2")
    story.git("checkout", "-q", "fork")
    story.git("submodule", "update", "-q")
    story.init("v1..fork")
    story.run("replay", "v2")
    return story


def test_a_submodule_that_is_behind_is_no_edit(with_submodule):
    story = with_submodule
    assert "submodule update" in story.run("edit").err
    write_files(story.path, {"one.txt": "mended\n"})

    story.git("add", "-A")
    assert "takes the submodule lib back" in story.run("fixup", "one", code=1).err
    story.git("restore", "--staged", ".")
    story.run("fixup", "one")

    assert changed(story) == ["one.txt"]


def test_promote_names_a_submodule_that_its_checkout_leaves_behind(with_submodule):
    assert "the submodule lib is still" in with_submodule.run("promote").err
    with_submodule.run("rollback", "fork-v1-final")


@pytest.fixture
def twins(story):
    """A hard link makes two names one file, as a disk does that ignores case."""
    story.release("v1", {"MARK.txt": "sets\n", "mark.txt": "matches\n", "limit.txt": "1\n"})
    story.branch("fork", "v1")
    story.commit("Limit", {"limit.txt": "50\n"})
    story.release("v2", {"limit.txt": "2\n"})
    story.init("v1..fork")
    folder = stop(story)
    (folder / "MARK.txt").unlink()
    (folder / "MARK.txt").hardlink_to(folder / "mark.txt")
    write_files(folder, {"limit.txt": "52\n"})
    return folder


def test_names_that_differ_by_case_stay_as_they_were(story, twins):
    git(twins, "add", "-A")
    story.run("continue")
    assert changed(story) == ["limit.txt"]


def test_an_edit_to_one_of_them_is_refused(story, twins):
    write_files(twins, {"mark.txt": "edited\n"})
    assert "MARK.txt and mark.txt are one file" in story.run("continue", code=1).err


def test_a_word_in_the_answer_takes_no_file_of_that_name(bump):
    answer = "printf 'debug = 1  # see .env, notes.txt\\nhistory = open(\".env\")\\n' > app.py"
    litter = "for name in .env notes.txt debug.py history; do echo mine > $name; done"

    bump.run("replay", "v2", "--resolver", f"{answer}; {litter}; echo Done")

    assert changed(bump) == ["app.py", "other.py"]
