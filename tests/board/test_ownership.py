"""Whose runs a board publishes, and what it does under a clock that may be wrong."""

import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support.boards import IN_APRIL, URL, at, files_of
from support.cli import truemark, write_suite

from truemark import InputError, NotMeasured, run
from truemark.board import build, load_board, prune, run_weekly
from truemark.board.history import open_history
from truemark.cli.results import run_watched
from truemark.store import Store


def write_folder(folder="production", reply="ok", names_its_suite=True):
    Path(folder).mkdir(exist_ok=True)
    cases = [{"input": "hi", "reply": reply, "topic": "greeting"}]
    write_suite(Path(folder, "suite.yaml"), cases=cases, targets=["column:reply"])
    own = "run: suite.yaml" if names_its_suite else ""
    Path(folder, "board.yaml").write_text(f"suite: test\nurl: {URL}\nby: [topic]\n{own}\n")


def published(folder="production"):
    """The ids of the runs that the board's month holds."""
    with Store() as store:
        board = load_board(folder)
        build(store, board, now=datetime.now(UTC))
        with open_history(store, board) as history:
            return [record.id for month in history.open_months() for record in history.month(month).runs]


def weekly(folder="production", **options):
    with Store() as store:
        return run_weekly(store, load_board(folder), run_watched, **{"now": datetime.now(UTC)} | options)


@pytest.mark.parametrize("names_its_suite", [True, False])
@pytest.mark.parametrize("built_before", [True, False])
def test_a_scratch_copys_run_is_not_published(names_its_suite, built_before):
    write_folder(names_its_suite=names_its_suite)
    own = run("production").run
    if built_before:
        published()
    write_folder("scratch", "no")
    run("scratch")
    assert published() == [own]
    with pytest.raises(InputError, match="truemark adopt"):
        published("scratch")
    shutil.rmtree("scratch")
    assert published() == [own]


@pytest.mark.parametrize("names_its_suite", [True, False])
def test_a_board_follows_its_suite_when_that_is_moved_and_later_edited(names_its_suite):
    write_folder(names_its_suite=names_its_suite)
    first = run("production").run
    published()
    shutil.move("production", "moved")
    second = run("moved").run
    assert published("moved") == [first, second]
    write_folder("moved", "ok again", names_its_suite)
    third = run("moved").run
    assert published("moved") == [first, second, third]


@pytest.mark.parametrize("names_its_suite", [True, False])
def test_a_copy_does_not_take_the_board_over_while_the_suite_is_out_of_sight(names_its_suite):
    write_folder(names_its_suite=names_its_suite)
    own = run("production").run
    published()
    shutil.copytree("production", "copy")
    shutil.move("production", "elsewhere")
    assert published("copy") == [own]
    write_folder("copy", "no", names_its_suite)
    edited = run("copy").run
    with pytest.raises(InputError, match="truemark adopt"):
        published("copy")
    write_folder("copy", "ok", names_its_suite)
    assert published("copy") == [own]
    assert truemark("adopt", "copy", "production").code == 0
    assert published("copy") == [own, edited]


def test_the_weekly_job_goes_on_in_a_fresh_and_edited_checkout():
    write_folder()
    first = weekly().summary.run
    shutil.rmtree("production")
    write_folder("checkout", "ok again")
    second = weekly("checkout", now=datetime.now(UTC) + timedelta(days=7)).summary.run
    with Store() as store, open_history(store, load_board("checkout")) as history:
        assert [each.id for each in history.runs] == [second, first]


def test_a_fresh_clone_beside_the_original_finds_the_week_done():
    write_folder()
    assert weekly().summary
    shutil.copytree("production", "clone")
    assert weekly("clone").summary is None
    assert weekly().summary is None


def test_a_clock_a_year_ahead_seals_nothing_and_runs_nothing():
    write_folder()
    weekly()
    next_year = datetime.now(UTC) + timedelta(days=365)
    with pytest.raises(NotMeasured, match="--trust-clock"):
        weekly(now=next_year)
    with Store() as store:
        with pytest.raises(NotMeasured, match="--trust-clock"):
            build(store, load_board("production"), now=next_year)
        assert len(store.runs.all()) == 1
        assert build(store, load_board("production"), now=next_year, trust_clock=True).sealed


def test_a_run_made_after_its_month_was_sealed_is_neither_denied_nor_pruned(publisher):
    publisher.stores("held", "2026-03-03", [90, 80])
    publisher.builds(IN_APRIL)
    publisher.stores("late", "2026-03-10", [70, 60])
    built = build(publisher.store, publisher.board, now=at(IN_APRIL))
    assert (built.too_late, built.gaps["2026-W11"]) == (
        ["late"],
        "its run was made after the month was sealed",
    )
    assert b"after the month was sealed" in b"".join(files_of().values())
    pruned = prune(publisher.store, timedelta(days=1), now=at("2026-06-01"))
    assert ([it.run for it in pruned.deleted], [it.run for it in pruned.spared]) == (["held"], ["late"])


def test_a_copy_that_once_built_the_board_does_not_take_it_over():
    write_folder()
    own = weekly().summary.run
    shutil.copytree("production", "scratch")
    weekly("scratch")
    write_folder("scratch", "no")
    run("scratch")
    with pytest.raises(InputError, match="truemark adopt"):
        published("scratch")
    assert published() == [own]


def test_the_weekly_run_of_a_clone_counts_beside_the_original():
    write_folder()
    first = run("production").run
    published()
    shutil.copytree("production", "clone")
    second = weekly("clone", now=datetime.now(UTC) + timedelta(days=7)).summary.run
    with Store() as store, open_history(store, load_board("production")) as history:
        assert [each.id for each in history.runs] == [second, first]


def test_a_new_board_leaves_out_a_scratch_copy_that_was_deleted():
    write_folder("scratch", "no")
    run("scratch")
    shutil.rmtree("scratch")
    write_folder()
    own = weekly().summary.run
    assert published() == [own]
