import contextlib
import os
import select
import shutil
import signal
import sqlite3
from collections import Counter

import pytest

from stack.git.repo import Repo
from stack.storage.cache import cache_of
from stack.storage.workers import beside, has_a_spare_core, shared_out

pytestmark = pytest.mark.skipif(not has_a_spare_core(), reason="a helper needs a second core")


def test_a_helper_has_its_own_git_and_cache_and_leaves_ours_working(story):
    story.release("v1", {"a.txt": "one\n", "b.txt": "two\n"})
    repo, tree, cache = story.repo, story.oid("v1"), cache_of(story.repo)
    repo.file(tree, "a.txt")

    def work():
        cache.keep("question", "answer")
        return os.getpid(), repo.write("blob", repo.file(tree, "b.txt") + b"three\n")

    with beside(repo, work) as result:
        worker, blob = result()

    assert worker != os.getpid()
    assert repo.read(blob) == b"two\nthree\n"
    assert cache.recall("question", str) == "answer"
    assert repo.write("blob", b"more\n")


def test_what_a_killed_helper_had_taken_is_done_here(story):
    leader = os.getpid()

    def square(number):
        if os.getpid() != leader:
            os.kill(os.getpid(), signal.SIGKILL)
        if number == 0:
            story.git("version")  # time for the helper to take its turn
        return number * number

    assert shared_out(story.repo, square, range(500), worth_a_helper=1) == [n * n for n in range(500)]


def test_a_helpers_error_is_raised_here(story):
    with beside(story.repo, lambda: 1 // 0) as result, pytest.raises(ZeroDivisionError):
        result()


def test_a_helper_whose_result_is_not_asked_for_is_ended(story):
    reading, writing = os.pipe()

    def work():
        os.write(writing, b"%d" % os.getpid())
        signal.pause()

    with beside(story.repo, work):
        helper = int(os.read(reading, 20))
    os.close(reading)
    os.close(writing)

    with pytest.raises(ProcessLookupError):
        os.kill(helper, 0)


def test_an_outdated_cache_is_replaced_once_and_holds_what_both_kept(story):
    story.release("v1", {"a.txt": "one\n"})
    file = story.repo.state_dir / "cache" / "checks.sqlite"
    file.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = -1")

    with beside(story.repo, lambda: cache_of(story.repo).keep("theirs", 1)) as result:
        cache_of(story.repo).keep("ours", 2)
        result()

    with Repo(story.path) as later:
        assert [cache_of(later).recall(question, int) for question in ("theirs", "ours")] == [1, 2]


def with_helpers_and_alone(story, monkeypatch):
    together = story.run("check", "v2..new", "--json", code=1).json
    shutil.rmtree(story.repo.state_dir / "cache")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0}, raising=False)
    return together, story.run("check", "v2..new", "--json", code=1).json


def test_a_check_of_many_files_says_the_same_on_one_core_as_with_helpers(story, monkeypatch):
    numbers = range(30)
    old = {f"app/lib{n}.py": f"def old{n}(): ...\n\n\nold{n}()\n" for n in numbers}
    story.release("v1", {"app/__init__.py": "", "app/odd.py": "def (", **old})
    for n in numbers[:8]:
        story.upstream(f"Rename {n}", {f"app/lib{n}.py": f"def new{n}(): ...\n\n\nnew{n}()\n"})
    story.release("v2")
    story.branch("new", "v2")
    story.commit("Use", {f"app/use{n}.py": f"from app.lib{n % 8} import old{n % 8}\n" for n in numbers})
    story.commit("Use more", {"app/use_odd.py": "from app.odd import thing\n", "app/typo.py": "print(nme)\n"})

    together, alone = with_helpers_and_alone(story, monkeypatch)

    assert together == alone
    assert Counter(finding["rule"] for finding in alone["findings"]) == {
        "missing-import": 30,
        "not-checked": 1,
        "undefined-name": 1,
    }
    assert all(finding["fix"] for finding in alone["findings"] if finding["rule"] == "missing-import")


def test_a_check_of_many_names_in_c_says_the_same_on_one_core_as_with_helpers(story, monkeypatch):
    names = [f"f{number}" for number in range(60)]
    story.release("v1", {"lib.h": "".join(f"int {name}(void);\n" for name in names)})
    story.release("v2", {"lib.h": "".join(f"int {name}(void);\n" for name in names[::2])})
    story.branch("new", "v2")
    story.commit("Use", {f"{name}.c": f"int use(void) {{ return {name}(); }}\n" for name in names})

    together, alone = with_helpers_and_alone(story, monkeypatch)

    assert together == alone
    assert {finding["symbol"] for finding in alone["findings"]} == set(names[1::2])


def test_our_git_can_be_closed_while_a_helper_works(story):
    story.repo.write("blob", b"first\n")
    reading, writing = os.pipe()

    def wait_to_be_woken():
        return bool(select.select([reading], [], [], 20)[0])

    with beside(story.repo, wait_to_be_woken) as was_woken:
        for number in range(200):  # the git that writes is replaced on the way
            story.repo.write("blob", b"%d\n" % number)
        os.write(writing, b"now")
        assert was_woken()
    os.close(reading)
    os.close(writing)
