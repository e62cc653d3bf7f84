import asyncio
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support.cli import start, truemark, write_suite
from support.model_server import ModelServer, refusal

from truemark import run
from truemark.cli import main
from truemark.store import Store


def all_commands(group):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from all_commands(command) if isinstance(command, click.Group) else [command]


def test_each_help_has_an_example():
    assert [command.name for command in all_commands(main) if "Example" not in command.help] == []


def test_help_loads_nothing_heavy():
    imported = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "truemark", "--help"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert [name for name in ("pydantic", "sqlalchemy", "aiohttp", "rich", "numpy") if name in imported] == []


def test_the_shop_example_runs_with_no_key_and_is_never_overwritten():
    assert truemark("init", "shop", "my shop").code == 0
    result = truemark("run", "my shop")
    assert (result.code, result.err) == (0, "")
    assert all(words in result.out for words in ("52/52", "49/52", "scripted"))
    assert truemark("init", "shop", "my shop").code == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["run", "absent"], "no suite at absent"), (["show"], "truemark run"), (["rnu"], "Did you mean")],
)
def test_bad_usage_exits_2_and_creates_nothing(arguments, words):
    result = truemark(*arguments)
    assert (result.code, result.out, words in result.err) == (2, "", True)
    assert list(Path().iterdir()) == []


def test_a_key_from_a_dotenv_file_is_sent_but_never_kept_or_shown():
    key = "sk-test-0123456789abcdef"
    Path(".env").write_text(f"LOCAL_KEY={key}\n")
    with ModelServer(lambda call: refusal(401, f"Bad key: {call.headers['Authorization']}")) as server:
        result = truemark("run", write_suite(cases=["hi"], targets=[server.target(api_key_env="LOCAL_KEY")]))
    assert (result.code, server.calls[0].headers["Authorization"]) == (3, f"Bearer {key}")
    assert key not in result.out + result.err + truemark("show", "--json").out
    assert [p.name for p in Path().rglob("*") if p.is_file() and key.encode() in p.read_bytes()] == [".env"]


def test_a_reply_cannot_drive_the_terminal_and_any_console_can_show_it():
    reply = "Дякую \x1b[2J\x9b31m [bold]x[/bold]"
    run(write_suite(cases=[{"input": "q", "reply": reply}], targets=["column:reply"]))
    assert "Дякую \\x1b[2J\\x9b31m [bold]x[/bold]" in truemark("show").out
    ascii_console = {"PYTHONIOENCODING": "ascii"}
    assert "\\u0414" in truemark("show", env=ascii_console).out
    assert truemark("show", "--json", env=ascii_console).json["trials"][0]["reply"]["text"] == reply


def test_runs_lists_broken_runs_and_previews_as_such():
    suite = write_suite(
        cases=[{"id": "a", "reply": "ok"}, {"id": "b", "reply": ""}], targets=["column:reply"]
    )
    broken, preview = run(suite), run(suite, only={"id": "a"})
    newest, oldest = truemark("runs").out.splitlines()[1:]
    assert preview.run in newest and "(preview)" in newest and "1/1" in newest
    assert broken.run in oldest and "broken" in oldest and "1/2" not in oldest


def test_python_runs_a_suite_inside_a_running_event_loop():
    async def notebook_cell():
        return run(write_suite(cases=["ok"], targets=["column:input"]))

    assert asyncio.run(notebook_cell()).targets[0].score == 1


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_reader_that_leaves_early_changes_neither_the_exit_code_nor_the_files(options):
    suite = write_suite(cases=[{"response": "ok"}], targets=["column:response"])
    with start("run", suite, "--save", "baseline.json", *options) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("Saved the baseline baseline.json.\n", 0)


@pytest.mark.parametrize(("options", "code"), [([], 0), (["--json"], 141)])
def test_the_gate_ends_quietly_when_its_reader_leaves(options, code):
    Path("log.csv").write_text("query,context,response\nPrice?,It costs 5 EUR.,It costs 9 EUR.\n")
    with start("gate", "--no-nli", "log.csv", *options) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", code)


def test_the_process_exits_though_a_function_is_stuck_in_its_own_thread_pool():
    Path("bot.py").write_text(
        "import time\nfrom concurrent.futures import ThreadPoolExecutor\n"
        "def answer(case): return ThreadPoolExecutor().submit(time.sleep, 3600).result()"
    )
    result = truemark("run", write_suite(cases=["hi"], targets=["python:bot.py:answer"], timeout=1), "--json")
    assert (result.code, result.target["error_kinds"]) == (3, {"timeout": 1})


def test_an_unforeseen_fault_never_reads_as_a_low_score():
    run(write_suite(cases=["ok"], targets=["column:input"]))
    with Store() as store, store.database.write() as connection:
        connection.exec_driver_sql("UPDATE runs SET plan = '{}'")
    result = truemark("show", env={"TRUEMARK_DEBUG": ""})
    assert (result.code, "a fault of its own" in result.err) == (3, True)
