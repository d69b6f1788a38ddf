"""That the manual's links and anchors lead somewhere, and that the pages which the source names exist."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*.md")])
SOURCES = ["bench", "cuda", "examples", "include", "io", "jobs", "packaging", "slurm", "src", "tests", ".ci"]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]*)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        yield (page.parent / name if name else page), anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_hold(page):
    for target, anchor in links_of(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors_of(target), f"{target}#{anchor}"


def test_the_readme_links_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links_of(ROOT / "README.md")}


def test_the_pages_that_the_source_names_exist():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file()]
    names = [
        (path, name.decode())
        for path in files
        if path.suffix != ".pyc"
        for name in re.findall(rb"\b(?:docs|bench)/[\w/-]+\.md", path.read_bytes().replace(rb"\-", b"-"))
    ]
    assert names and [(path, name) for path, name in names if not (ROOT / name).exists()] == []
