import pytest

from stack.bump.candidate import current_candidate
from stack.bump.curate.fixing import folded_in
from stack.bump.curate.repairs import RepairEdit
from stack.bump.project import Project
from stack.bump.records.operations import writing
from stack.bump.replay.replay import proceed
from stack.edits import rewritten
from stack.errors import Refused
from stack.manifest.read import load_manifest
from stack.progress import silent
from tests.support.absorbing import blamed, conf, objections, state, two_owners


def folded(story, *repairs):
    """Each repair is its files and its home."""
    project = Project(load_manifest(story.manifest), story.repo, lambda message: None)
    with writing(project):
        run, repo = current_candidate(project), story.repo
        edits = [
            RepairEdit(
                [rewritten(repo, p, repo.entry(run.head, p), text.encode()) for p, text in files.items()],
                home,
            )
            for files, home in repairs
        ]
        return proceed(project, "fix", folded_in(project, run, edits, silent), silent)


def test_repairs_are_folded_with_no_checkout_in_one_operation(story):
    two_owners(story)
    story.run("replay", "v2")
    before = state(story)
    with pytest.raises(Refused, match=r"conf\.cfg:4"):
        folded(story, (conf(s3="one_way"), None), (conf(s3="another"), None))
    assert state(story) == before

    folded(
        story,
        (conf(s0="needed", s20="beta_mended"), "beta"),
        (conf(s0="needed", s3="left", s4="right"), "alpha"),
        (conf(s27="homeless"), None),
    )
    owners = [
        blamed(story, "fork-v2", text) for text in ("needed", "left", "right", "beta_mended", "homeless")
    ]
    assert owners == ["Alpha", "Alpha", "Beta", "Beta", "Repair what no patch owns"]
    assert objections(story) == []
    story.run("undo")
    assert state(story) == before
