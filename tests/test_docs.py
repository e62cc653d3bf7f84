"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import truemark

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A block is written to a file when its fence names one, as in ```yaml suite.yaml.
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def program(page):
    return "\n".join(code for language, file, code in blocks(page) if language == "python" and not file)


@pytest.mark.parametrize("page", [page for page in PAGES if program(page)], ids=lambda page: page.name)
@pytest.mark.nli
def test_the_python_examples_of_a_page_run_in_order(page):
    for _, file, content in blocks(page):
        if file:
            Path(file).write_text(content, encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", program(page)], capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_that_exist(page):
    prose = BLOCK.sub("", page.read_text(encoding="utf-8"))
    links = re.findall(r"\]\((?!https?:|#|mailto:)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.nli
def test_the_readme_shows_real_output():
    readme = PAGES[0].read_text(encoding="utf-8")
    leaderboard = re.search(r"^```\n(  rank .*?)^```$", readme, re.MULTILINE | re.DOTALL)[1]
    assert leaderboard in truemark("run", ROOT / "src/truemark/examples/shop").out
    printed = subprocess.check_output([sys.executable, "-c", program(PAGES[0])], text=True)
    assert printed.splitlines() == re.findall(r"^# (.*)", program(PAGES[0]), re.MULTILINE)
