import unicodedata

from tests.support.candidates import start


def columns(text):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def test_the_table_of_a_plan_lines_up_with_wide_characters(story):
    subjects = ["Add a narrow file", "设置 新的超时"]
    start(story, [(subject, {f"{n}.txt": "x\n"}) for n, subject in enumerate(subjects)], {"new.txt": "y\n"})
    rows = [line for line in story.run("plan", "v2").out.splitlines() if line.startswith("  clean")]
    starts = [row[: row.rindex(subject)] for row, subject in zip(rows, subjects, strict=True)]
    assert not starts[1].isascii()
    assert columns(starts[0]) == columns(starts[1])
