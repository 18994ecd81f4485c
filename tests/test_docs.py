"""Every link, anchor and source path in the manual exists, as does every page that the code names."""

import re
from functools import cache
from itertools import chain

import pytest
from commands import ROOT

FOLDERS = "benchmarks calibration configs examples fuzz gpucodegen kernels profiles tests tools workflow"
PAGES = [*sorted(ROOT.glob("docs/**/*.md")), *ROOT.glob("*.md"), ROOT / "kernels/README.md"]
MADE_BY_THE_READER = {"run.py", "short_rows.py", "configs/targets/sm_87.yaml"}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@cache
def sources():
    paths = chain(*((ROOT / folder).rglob("*") for folder in FOLDERS.split()), ROOT.glob("*"))
    return [path for path in paths if "__pycache__" not in path.parts]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    file = page.parent / path if path else page
    return file.exists() and (not anchor or anchor in anchors(file))


def is_source_path(word):
    is_in_a_folder = "/" in word and word.split("/")[0] in FOLDERS.split()
    return re.fullmatch(r"[\w./-]+", word) and (is_in_a_folder or word.endswith(".py"))


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https://)([^)"]+)', prose(page))
    assert [link for link in links if not leads_somewhere(link, page)] == []


@each_page
def test_source_paths_exist(page):
    """A page may leave out the start of a path."""
    words = " ".join(re.findall(r"`([^`]+)`", prose(page))).split()
    paths = set(filter(is_source_path, words)) - MADE_BY_THE_READER
    known = "".join(f"{path}\n" for path in sources())
    assert {path for path in paths if f"/{path.rstrip('/')}\n" not in known} == set()


def test_pages_that_the_code_names_exist():
    texts = (path.read_bytes() for path in sources() if path.is_file())
    named = {name.decode() for text in texts for name in re.findall(rb"(?<![\w/])docs/[\w/-]+\.\w+", text)}
    assert named and {name for name in named if not (ROOT / name).exists()} == set()


def test_the_readme_links_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in ROOT.glob("docs/**/*.md") if f"({page.relative_to(ROOT)})" not in readme] == []
