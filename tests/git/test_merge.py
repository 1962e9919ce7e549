from stack.git.markers import Hunk, render
from stack.git.merge import Merger


def picked(story, base, upstream, fork):
    story.release("v1", {"file": base})
    story.branch("fork", "v1")
    commit = story.repo.commit(story.commit("Fork", {"file": fork}))
    onto = story.repo.commit(story.release("v2", {"file": upstream}))
    with Merger(story.repo) as merger:
        return merger.pick(commit, onto.tree)


def test_a_heading_underline_is_not_taken_for_the_divider(story):
    merge = picked(story, b"Old\n=======\nx\n", b"Up\n-------\ny\n", b"Fork\n=======\nz\n")
    assert merge.unmerged[0].hunks == [Hunk(b"Up\n-------\ny\n", b"Old\n=======\nx\n", b"Fork\n=======\nz\n")]


def test_a_side_without_a_final_line_end_gets_none(story):
    merge = picked(story, b"a\r\nb", b"a\r\nup\r\n", b"a\r\nfork")
    (file,) = merge.unmerged
    assert file.hunks == [Hunk(b"up\r\n", b"b", b"fork")]
    assert render(file.segments).endswith(b"=======\r\nfork\r\n>>>>>>> fork\r\n")


def test_markers_that_the_file_itself_holds_are_text(story):
    sample = b"<<<<<<< ours\nx\n=======\ny\n>>>>>>> theirs\n\n\n"
    merge = picked(story, sample + b"old\n", sample + b"up\n", sample + b"fork\n")
    assert merge.unmerged[0].segments == (sample, Hunk(b"up\n", b"old\n", b"fork\n"))
