import functools

import pytest

from tests.support.checking import brief, check_files
from tests.support.story import Story


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    """One repository holds every rule's cases: they share no refs, only the cache."""
    with Story(tmp_path_factory.mktemp("shelf")) as story:
        yield story


@pytest.fixture
def findings(shelf):
    return functools.partial(check_files, shelf.repo)


@pytest.fixture
def found(findings):
    return lambda *files, **options: brief(findings(*files, **options))
