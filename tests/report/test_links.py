import shutil
from pathlib import Path

import pytest

from stack.report.links import links_to
from tests.support.story import write_files


@pytest.mark.parametrize(
    ("url", "home"),
    [
        ("https://me:secret@example.com:8443/a/b.git", "https://example.com:8443/a/b"),
        ("http://forge:3000/a/b/", "http://forge:3000/a/b"),
        ("ssh://git@example.com:2222/a/b.git", "https://example.com/a/b"),
        ("git://example.com:9418/a/b", "https://example.com/a/b"),
        ("example.com:a/b.git", "https://example.com/a/b"),
        ("git@192.0.2.1:a/b.git", "https://192.0.2.1/a/b"),
        ("git@work:a/b.git", None),
        ("ssh://git@forge-work/a/b.git", None),
        ("git@example.com-work:a/b.git", None),
        ("../a/b.git", None),
        ("file:///a/b.git", None),
    ],
)
def test_the_web_page_of_a_remote(url, home):
    assert links_to(url).home == home


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
@pytest.mark.parametrize(
    ("alias", "hostname", "site"),
    [
        ("work", "example.com", "example.com"),
        ("example.com-work", "example.com", "example.com"),
        ("work.example.com", "example.com", "example.com"),
        ("example.com", "ssh.example.com", "example.com"),
        ("example.com", "192.0.2.1", "example.com"),
        ("work", "box", None),
    ],
)
def test_an_alias_is_looked_up_in_the_users_ssh_settings(alias, hostname, site):
    write_files(Path.home(), {".ssh/config": f"Host {alias}\n  HostName {hostname}\n  Port 443\n"})
    assert links_to(f"git@{alias}:a/b.git").home == (site and f"https://{site}/a/b")
