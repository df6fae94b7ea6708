"""The code in the manual and the notebooks runs as written."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

import itemfair as fair
from docs.build import reference
from itemfair.cli import main

ROOT = Path(__file__).parents[1]
BLOCKS = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCKS.search(page.read_text())], ids=lambda page: page.name
)
def test_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__manual__"}
    for language, code in BLOCKS.findall(page.read_text()):
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        else:
            for command in re.findall(r"^\$ itemfair (.*)", code.replace("\\\n", " "), re.MULTILINE):
                assert main(shlex.split(command, comments=True)) == 0, command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, section in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCKS.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    "public",
    [getattr(module, name) for module in (fair, fair.aidif) for name in module.__all__],
    ids=lambda each: each.__name__,
)
def test_docstring_example_runs(public):
    example = doctest.DocTestParser().get_doctest(public.__doc__, {"fair": fair, "pd": pd}, public.__name__, None, 0)
    assert example.examples or not inspect.isfunction(public)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_reference_matches_the_docstrings():
    assert (ROOT / "docs" / "reference.md").read_text(encoding="utf-8") == reference(), "run make docs"


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.stem)
def test_notebook_shows_its_output_and_still_runs(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert any(cell.get("outputs") for cell in notebook.cells)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
