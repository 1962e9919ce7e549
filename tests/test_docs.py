import re

from tests.support.cli import PROJECT
from tools.reference import reference

SOURCES = "".join(path.read_text() for path in (PROJECT / "stack/conflicts").rglob("*.py"))
RESOLVERS = set(re.findall(r'(?:Proposal\(|tree, )\s*"([\w-]+)"', SOURCES))
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


def test_the_command_reference_is_current():
    written = (PROJECT / "docs/commands.md").read_text()
    assert written == reference(), "run: tools/python -m tools.reference > docs/commands.md"


def test_each_resolver_has_an_entry():
    named = re.findall(r"`([\w-]+)`", (PROJECT / "docs/conflicts.md").read_text())
    assert {"rename", "backport"} < RESOLVERS <= set(named)


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    linked = set()
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = (page.parent / target).resolve() if target else page
            assert file.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else []
            slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in slugs, f"{page.name}: {target}#{anchor}"
            linked |= {file} if page.name == "README.md" else set()
    assert set(PAGES) - linked == {PROJECT / "README.md"}
