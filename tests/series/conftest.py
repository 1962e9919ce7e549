import pytest

from tests.series.support import install, write_series
from tests.support.cli import patchstack


@pytest.fixture
def site(tmp_path):
    """A site-packages folder that holds widget 1.0. A series for it lies beside it, in `set`."""
    write_series(tmp_path / "set")
    return install(tmp_path / "site")


@pytest.fixture
def patches(site):
    """Run a `patches` command on the site."""
    return lambda *args, code=0: patchstack(site.parent, "patches", *args, "--to", "site", code=code)
