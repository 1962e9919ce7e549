import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.story import Story

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, monkeypatch):
    """No test sees the user's home, settings or editor."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text(
        "[user]\nname = Maintainer\nemail = maintainer@example.com\n"
        "[init]\ndefaultBranch = main\ntemplateDir =\n"
        "[gc]\nauto = 0\n[maintenance]\nauto = false\n[core]\nfsync = none\n"
    )
    for name in list(os.environ):
        if name.startswith(("GIT_", "XDG_", "GITHUB_")) or name in ("NO_COLOR", "EMAIL"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("COLUMNS", "120")
    for editor in ("EDITOR", "VISUAL"):
        monkeypatch.setenv(editor, "false")
    monkeypatch.chdir(home)


@pytest.fixture
def story(tmp_path):
    with Story(tmp_path) as told:
        yield told
