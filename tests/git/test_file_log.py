import pytest

from stack.git.file_log import StatusLog, status_log, touches


@pytest.mark.parametrize("lines", [True, False])
def test_many_paths_give_what_git_says_of_each_one(story, lines):
    files = [f"part{number % 3}/file {number}.txt" for number in range(70)]
    story.release("v1", {**dict.fromkeys(files, "0\n"), "folder/inner.txt": "0\n", "other.txt": "0\n"})
    story.upstream("All", {**dict.fromkeys(files, "1\n"), "other.txt": "1\n"})
    story.upstream("Some", {**dict.fromkeys(files[::2], "2\n"), "folder/inner.txt": "2\n"})
    story.upstream("Delete", {files[0]: None})
    old, new = story.oid("v1"), story.oid("main")
    paths = [*files, "folder"]

    together = touches(story.repo, old, new, paths, lines)

    assert len(together) == 70 + 35 + 1 + 1
    for path in paths:
        own = [touch for touch in together if touch.path.startswith(path)]
        alone = touches(story.repo, old, new, [path], lines)
        assert [touch.commit for touch in own] == story.git("rev-list", "v1..main", "--", path).split()
        assert [(t.status, t.rewrites) for t in own] == [(t.status, t.rewrites) for t in alone]


def test_a_status_log_gives_what_git_says_of_each_file(story):
    files = ["a.py", ":b.py", "c d/a.py", f"{'0' * 40}.py"]
    story.release("v1", {**dict.fromkeys(files, "0\n"), "other.txt": "0\n"})
    story.upstream("All", dict.fromkeys(files, "1\n"))
    story.upstream("None", {"other.txt": "1\n"})
    story.upstream("Some", {files[1]: "2\n", files[2]: None})
    old, new = story.oid("v1"), story.oid("main")

    log = StatusLog(status_log(story.repo, old, new, [".py"]), story.repo.oid_length)

    assert [len(log.of(path)) for path in (*files, "other.txt")] == [1, 2, 2, 1, 0]
    for path in files:
        assert log.of(path) == touches(story.repo, old, new, [path], lines=False)
