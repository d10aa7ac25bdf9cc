"""Each reference to a page of the manual, or to a heading on one, leads somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src/gridherd"
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(page):
    """The file and the anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_each_link_leads_to_one_place(page):
    broken = [
        f"{file.name}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchors(file).count(anchor) != 1)
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {file for file, _ in links(README) if file.suffix == ".md"} == set(PAGES)


def test_each_page_that_a_source_file_names_exists():
    trees = ("src/**/*.py", "tests/**/*.py", "benchmarks/*.py", "examples/**/*.*ml", "pyproject.toml")
    texts = (file.read_text() for tree in trees for file in ROOT.glob(tree))
    named = {ROOT / name for text in texts for name in re.findall(r"docs/[\w-]+\.md", text)}
    assert named
    assert named - set(PAGES) == set()


def test_each_module_that_the_manual_names_exists():
    named = {name for page in PAGES for name in re.findall(r"`([a-z_/]+/[a-z_]+\.py)`", prose(page))}
    missing = {name for name in named if not ((ROOT / name).exists() or (PACKAGE / name).exists())}
    assert named
    assert missing == set()
