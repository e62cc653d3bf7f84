import os
import random
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.boards import IN_APRIL, IN_MARCH, Publisher, files_of, scores
from support.cli import start, wait_until

from truemark.board import verify_site, verify_store
from truemark.errors import InputError
from truemark.store import Store

OWNERS_FILES = {"CNAME": b"example.org", ".git/HEAD": b"ref: main"}


def put(files):
    for name, content in files.items():
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_bytes(content)


@pytest.mark.parametrize("now", [IN_MARCH, IN_APRIL])
def test_an_empty_store_does_not_replace_a_site(publisher, now):
    publisher.imports(scores("r", "2026-03-02", [90]))
    publisher.builds(now)
    before = files_of()
    with Store("lost") as empty, pytest.raises(InputError, match="2026-03, which this store does not hold"):
        Publisher(empty).builds(now)
    assert files_of() == before


def test_a_store_with_other_editions_or_without_a_notice_does_not_replace_a_site(publisher):
    publisher.imports(scores("r", "2026-03-02", [50]))
    publisher.hides("2026-03")
    publisher.builds(IN_APRIL)
    for score, lacked in ((99, "an edition of"), (50, "a notice about")):
        with Store(f"other-{score}") as store:
            other = Publisher(store)
            other.imports(scores("r", "2026-03-02", [score]))
            other.builds(IN_APRIL, out=f"site-{score}")
            with pytest.raises(InputError, match=lacked):
                other.builds(IN_APRIL)


@pytest.mark.parametrize(
    ("out", "message"), [("site", "not a board's site"), (".", "cannot be"), ("board.yaml", "a file")]
)
def test_a_folder_that_is_not_a_site_is_left_alone(publisher, out, message):
    put({"index.html": b"The company's home page"})
    with pytest.raises(InputError, match=message):
        publisher.builds(out=out)
    assert files_of() == {"index.html": b"The company's home page"}


def test_the_owners_files_stay_and_stale_pages_go(publisher):
    put(OWNERS_FILES)
    publisher.stores("first", "2026-03-02", [90], judge="chrF")
    [stale] = publisher.builds()
    more = {"results/logo.svg": b"<svg/>", "press/kit.txt": b"kit"}
    put(more)
    publisher.stores("second", "2026-03-03", [90])
    publisher.builds()
    assert (OWNERS_FILES | more).items() <= files_of().items() and stale["page"] not in files_of()
    assert not list(Path().glob(".site*"))


def test_an_owners_file_is_not_overwritten_by_a_new_page(publisher):
    publisher.builds()
    put({"months/2026-03.html": b"mine"})
    before = files_of()
    publisher.stores("r", "2026-03-02", [90])
    with pytest.raises(InputError, match="is taken"):
        publisher.builds()
    assert files_of() == before


def test_a_link_to_the_site_stays_a_link(publisher):
    Path("www").mkdir()
    Path("site").symlink_to("www")
    publisher.builds()
    assert Path("site").is_symlink() and Path("www/index.html").exists()


def test_a_build_stopped_between_two_renames_is_recovered(publisher):
    put(OWNERS_FILES)
    publisher.builds()
    before = files_of()
    Path("site").rename(".site.truemark-old")
    publisher.builds()
    assert files_of() == before


def test_a_killed_build_leaves_the_old_site_or_the_new_one(publisher):
    """Set TRUEMARK_TEST_KILLS to try more moments than these."""
    put(OWNERS_FILES)
    publisher.builds()
    chance, draft = random.Random(0), Path(".site.truemark-new")
    for number in range(int(os.environ.get("TRUEMARK_TEST_KILLS", 3))):
        before = files_of()
        publisher.imports(scores(f"r{number}", f"{2010 + number // 12}-{number % 12 + 1:02}-15", [70, 90]))
        with start("board", "build", "board.yaml") as process:
            wait_until(lambda: draft.exists() or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.5))
            process.kill()
        left = files_of()
        publisher.builds(datetime.now(UTC).isoformat())
        assert left in (before, files_of()) and OWNERS_FILES.items() <= files_of().items()
        assert verify_site(Path("site")).rows == number + 1 and not draft.exists()
    assert verify_store(publisher.store, publisher.board, Path("site")).faults == []
