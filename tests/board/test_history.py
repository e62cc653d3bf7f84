import json
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import text
from support.boards import IN_APRIL, IN_MARCH, Publisher, at, data, files_of, page, scores

from truemark.board import prune, verify_site, verify_store
from truemark.board.months import digest
from truemark.board.verifying import Verification, read_chain, recompute
from truemark.errors import InputError, NotMeasured
from truemark.store import Label
from truemark.store.boards import Ledger, Seal


def execute(store, statement, **values):
    with store.database.write() as connection:
        return connection.execute(text(statement), values)


def drop_triggers(store):
    if store.database.url.get_backend_name() == "sqlite":
        execute(store, "DROP TRIGGER editions_no_update")
        execute(store, "DROP TRIGGER editions_no_delete")
    else:
        execute(store, "DROP TRIGGER editions_no_change ON editions")


@pytest.fixture
def published(publisher):
    """January to March are sealed, and April is open."""
    publisher.imports(*(scores(f"r{month}", f"2026-0{month}-10", [71, 80, 93]) for month in range(1, 5)))
    publisher.builds("2026-04-20")
    return publisher


def test_a_month_is_sealed_three_days_after_its_last_week(publisher):
    publisher.stores("r", "2026-03-02", [90])
    [row] = publisher.builds("2026-04-01T23:59")
    assert not row["sealed"] and "Provisional" in page(row["page"])
    [row] = publisher.builds("2026-04-02T00:00")
    assert row["sealed"] and "Provisional" not in page(row["page"])


def test_a_late_resume_or_regrade_changes_neither_its_month_nor_the_next(publisher):
    graded = publisher.stores("graded", "2026-03-02", [50, 50])
    unfinished = publisher.stores("unfinished", "2026-03-23", [100, "quota"])
    publisher.builds(IN_APRIL)
    before = files_of()
    for run in (graded, unfinished):
        publisher.grades(run, [100, 100])
        publisher.store.runs.update(run, finished_at=at(IN_APRIL))
    publisher.builds(IN_APRIL)
    assert files_of() == before


def test_a_run_that_is_finished_in_time_counts(publisher):
    run = publisher.stores("r", "2026-03-23", [100, "quota"])
    assert publisher.builds(IN_MARCH) == []
    publisher.grades(run, [100, 80])
    assert publisher.builds(IN_APRIL)[0]["mean"] == 90


def test_the_database_refuses_to_change_an_edition_or_a_notice(published):
    published.hides("2026-03")
    sqlite = published.store.database.url.get_backend_name() == "sqlite"
    for table in ("editions", "notices"):
        wiping = f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}" if sqlite else f"TRUNCATE {table}"
        for statement in (f"UPDATE {table} SET month = month", f"DELETE FROM {table}", wiping):
            with pytest.raises(NotMeasured, match="never changed"):
                execute(published.store, statement)


def test_an_untouched_store_and_site_verify(published):
    in_store, in_site = (
        verify_store(published.store, published.board, Path("site")),
        verify_site(Path("site")),
    )
    assert (in_store.faults, in_store.editions, in_site.faults, in_site.rows) == ([], 3, [], 4)
    assert in_store.head == in_site.head == digest(page("scores/2026-03.json"))


@pytest.mark.parametrize("month", ["2026-01", "2026-03"])
@pytest.mark.parametrize("tampering", ["edited", "rehashed", "removed"])
def test_tampering_in_the_store_is_detected_and_never_published(published, month, tampering):
    store, before = published.store, files_of()
    ledger = Ledger(store.database, "translation")
    drop_triggers(store)
    body = ledger.edition(month).replace('"j1"', '"j2"')
    if tampering == "removed":
        execute(store, "DELETE FROM editions WHERE month = :month", month=month)
    else:
        kept = digest(body if tampering == "rehashed" else ledger.edition(month))
        execute(store, "UPDATE editions SET body = :b, hash = :h WHERE month = :m", b=body, h=kept, m=month)
    assert verify_store(store, published.board).faults
    for out in ("site", "elsewhere"):
        with pytest.raises((InputError, NotMeasured)):
            published.builds("2026-04-20", out)
    assert files_of() == before and not Path("elsewhere").exists()
    assert verify_store(store, published.board).faults


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("scores/2026-02.json", "71.0,", "72.0,"),
        ("scores/2026-04.json", '["",71.0', '["",75.0'),
        ("scores/2026-04.json", "{", "["),
        ("data.json", '"median": 80.0', '"median": 81.0'),
        ("data.json", '"p10"', '"p11"'),
        ("data.csv", "80.0", "81.0"),
        ("results/default--en--de--chat/2026-02.html", '"median">80.0', '"median">88.0'),
    ],
)
def test_a_reader_detects_tampering_in_the_published_folder(published, name, old, new):
    assert old in page(name)
    Path("site", name).write_text(page(name).replace(old, new, 1), encoding="utf-8")
    assert verify_site(Path("site")).faults


def test_a_reader_detects_a_month_that_was_dropped(published):
    shown = data()
    for key in ("rows", "editions", "months"):
        del shown[key][1]
    Path("site/data.json").write_text(json.dumps(shown))
    assert "removed or replaced" in verify_site(Path("site")).faults[0]


def test_a_newer_format_is_refused(published):
    Path("site/data.json").write_text(json.dumps(data() | {"format": 2}))
    with pytest.raises(InputError, match="format 2"):
        published.builds("2026-04-20")


def test_an_edition_whose_format_was_altered_is_tampering_and_no_newer_format(published):
    Path("site/scores/2026-02.json").write_text(page("scores/2026-02.json").replace("1", "2", 1))
    assert verify_site(Path("site")).faults == [
        "2026-02: the edition does not match its hash, so it was altered."
    ]


def test_an_edition_of_the_first_format_still_verifies():
    """Published editions are kept for ever, so no later change to the statistics may disown them."""
    text = (Path(__file__).parent / "edition-format-1.json").read_text(encoding="utf-8")
    verified = Verification()
    [month] = read_chain([Seal("2026-03", 1, digest(text))], lambda _: text, verified)
    recompute(month, verified)
    assert (verified.faults, verified.rows, month.rows[0].figures.n) == ([], 2, 24)


def test_earlier_history_can_be_added_to_the_chain(published):
    published.imports(scores("old", "2025-06-10", [50]))
    assert published.builds("2026-04-20")[0]["month"] == "2025-06"
    assert [edition["month"] for edition in data()["editions"]][-2:] == ["2026-03", "2025-06"]
    assert verify_site(Path("site")).faults == []


def test_hiding_a_part_of_a_month_publishes_the_reason_and_changes_no_figure(publisher):
    publisher.imports(*(scores("r", "2026-03-02", [90, 90], mode=mode) for mode in ("chat", "voice")))
    before = publisher.builds(IN_APRIL)
    assert [publisher.hides("2026-03", only=["Mode=Chat"]) for _ in range(2)] == [1, 0]
    chat, voice = publisher.builds(IN_APRIL)
    assert (chat, voice) == (before[0] | {"indexed": False, "hidden": True}, before[1])
    assert chat["page"] not in page("sitemap.xml") and "noindex" in page(chat["page"])
    assert page("methodology.html").count("A runner fault.") == 1
    assert "A runner fault." in page(chat["page"].replace("2026-03", "index"))
    assert "A runner fault." not in page(voice["page"])

    assert publisher.hides("2026-03", False, reason="It was harmless.") == 1
    assert publisher.builds(IN_APRIL) == before
    assert "A runner fault." in page("methodology.html") and "It was harmless." in page("methodology.html")


@pytest.mark.parametrize(
    ("month", "options", "message"),
    [
        ("March", {}, "as in 2026-03"),
        ("2025-03", {}, "no results"),
        ("2026-03", {"only": ["mode=voice"]}, "no results with mode=voice"),
        ("2026-03", {"only": ["mod=chat"]}, "Did you mean 'mode'"),
        ("2026-03", {"reason": " "}, "cannot be empty"),
    ],
)
def test_a_notice_about_nothing_is_refused(publisher, month, options, message):
    publisher.stores("r", "2026-03-02", [90])
    with pytest.raises(InputError, match=message):
        publisher.hides(month, **options)


def test_pruning_spares_unsealed_labelled_young_and_busy_runs_and_changes_no_page(publisher):
    store = publisher.store
    days = {"old": "02-02", "labelled": "02-09", "busy": "02-16", "young": "02-27", "unsealed": "03-02"}
    runs = {name: publisher.stores(name, f"2026-{day}", [90, 70]) for name, day in days.items()}
    store.labels.add(runs["labelled"], [Label("c0", "pipeline", 0, "translation", False)])
    store.runs.update(runs["young"], finished_at=at("2026-03-27"))
    publisher.builds(IN_MARCH)
    before = files_of()
    with store.runs.claim(runs["busy"]):
        planned = prune(store, timedelta(days=7), now=at(IN_MARCH), dry_run=True)
        pruned = prune(store, timedelta(days=7), now=at(IN_MARCH))
    assert planned == pruned and [(run.run, run.trials) for run in pruned.deleted] == [("old", 2)]
    assert [run.run for run in pruned.spared] == ["labelled", "busy", "unsealed"]
    assert len(store.runs.all()) == 4 and not list(store.trials.read(runs["old"]))
    publisher.builds(IN_MARCH)
    assert files_of() == before


def test_pruning_waits_for_every_board_of_the_suite(publisher):
    publisher.stores("r", "2026-03-02", [90])
    Publisher(publisher.store, name="modes", by="mode").builds(IN_MARCH, out="other")
    publisher.builds(IN_APRIL)
    [spared] = prune(publisher.store, timedelta(0), now=at(IN_APRIL)).spared
    assert spared.why == "the board 'modes' has yet to seal 2026-03"
