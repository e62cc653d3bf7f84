"""The manual's examples and tutorials run, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from support.cli import COMMAND, truemark, wait_until
from support.real_models import free_port
from support.web import Client

from truemark.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIALS = ROOT / "docs/tutorials"
# A block is written to a file when its fence names one, as in ```yaml suite.yaml.
BLOCK = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# In a `console` block: a command, what its comment says of it, and its output.
STEP = re.compile(r"^\$ (.*?)(?: +# (?:exits with (\d)|(keeps running)))?\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
TIME_OR_RUN_ID = re.compile(r"<?[\d.]+ m?s\b|\d{8}-\d{6}-\w{6}")
PROGRAMS = {"python": [sys.executable], "truemark": COMMAND}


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


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings_that_exist(page):
    for file, heading in re.findall(r"\]\((?!https?:|mailto:)([^)#]*)#?([^)]*)", prose(page)):
        linked = page.parent / file if file else page
        assert linked.exists()
        assert not heading or heading in anchors(linked), f"{file}#{heading}"


def assert_shown(shown, output):
    """A line `...` stands for any lines. Times, run ids and the widths of columns may differ."""
    shown, output = (" ".join(TIME_OR_RUN_ID.sub("_", text).split()) for text in (shown, output))
    assert re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("...")), output), output


@pytest.mark.nli
def test_the_readme_shows_real_output():
    readme = PAGES[0].read_text(encoding="utf-8")
    leaderboard = re.search(r"^```\n(  rank .*?)^```$", readme, re.MULTILINE | re.DOTALL)[1]
    assert_shown(f"...{leaderboard}...", truemark("run", ROOT / "src/truemark/examples/shop").out)
    printed = subprocess.check_output([sys.executable, "-c", program(PAGES[0])], text=True)
    assert printed.splitlines() == re.findall(r"^# (.*)", program(PAGES[0]), re.MULTILINE)


def finished(name, *arguments):
    """A command's exit code and output."""
    if name == "cd":
        os.chdir(*arguments)
        return 0, ""
    if name == "truemark":
        result = CliRunner().invoke(main, arguments, catch_exceptions=False, env={"COLUMNS": "100"})
        return result.exit_code, result.output
    done = subprocess.run([*PROGRAMS[name], *arguments], stdout=subprocess.PIPE, text=True, timeout=240)
    return done.returncode, done.stdout


@contextmanager
def running(name, *arguments):
    """A server, and the line in which it says that it is ready."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*PROGRAMS[name], *arguments], **pipes) as process:
        try:
            yield process.stdout.readline()
        finally:
            process.terminate()
            process.communicate(timeout=240)


def follow(tutorial, in_the_viewer=None):
    """Write its files and run its commands, in order and on free ports."""
    text = (TUTORIALS / tutorial).read_text(encoding="utf-8")
    for port in set(re.findall(r"127\.0\.0\.1:(\d+)", text)):
        text = re.sub(rf"\b{port}\b", str(free_port()), text)
    assert STEP.search(text)
    terminals = {}
    with ExitStack() as servers:
        for language, file, content in BLOCK.findall(text):
            assert file or language == "console"
            if file:
                Path(file).write_text(content, encoding="utf-8")
                continue
            for command, code, keeps_running, shown in STEP.findall(content):
                words = shlex.split(command)
                if keeps_running:
                    terminal = terminals.setdefault(words[1], servers.enter_context(ExitStack()))
                    terminal.close()  # Stops the same server, if it was started before.
                    output = terminal.enter_context(running(*words))
                else:
                    ended_with, output = finished(*words)
                    assert ended_with == int(code or 0), output
                assert_shown(shown, output)
                if words[1] == "view":
                    in_the_viewer(Client(re.search(r"http\S+", output)[0]))


@pytest.mark.parametrize("tutorial", ["choose-and-guard.md", "evaluate-an-agent.md"])
def test_a_tutorial_goes_as_it_says(tutorial):
    follow(tutorial)


@pytest.mark.nli
def test_the_tutorial_of_the_gate_goes_as_it_says():
    def label_a_sample(viewer):
        wait_until(lambda: "Waiting 24" in viewer.get("/queue").words)
        waiting = viewer.get("/queue").words
        assert (waiting.count("ACCEPT"), waiting.count("REJECT")) == (22, 2)
        viewer.submit("/queue/sample", "")
        for item in (f"/queue/{number}" for number in range(1, 25)):
            is_price = "How much is" in viewer.get(item).words
            viewer.submit(item, f"answer={'false' if is_price else 'true'}")
        Path("labelled.jsonl").write_bytes(viewer.get("/queue/labelled.jsonl").body)

    follow("shadow-to-blocking.md", label_a_sample)
