"""What only a database server can do wrong. `pytest --postgres` runs the other tests on one too."""

import time

import pytest
from support.cli import numbered_cases, start, truemark, wait_until, write_suite
from support.model_server import ModelServer, chat
from support.postgres import PASSWORD
from support.real_models import free_port

from truemark import InputError, NotMeasured, run
from truemark.store import Busy, Store

pytestmark = pytest.mark.postgres


@pytest.fixture
def url(postgres_store):
    return postgres_store


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_in_mid_run_loses_no_finished_trial(postgres_server, url, mode):
    with ModelServer(chat("ok \0", delay=0.02)) as models:
        process = start(
            "run", write_suite(cases=numbered_cases(300), targets=[models.target()], concurrency=4)
        )
        wait_until(lambda: len(models.calls) > 40)
        postgres_server.stop(mode)
        time.sleep(1)
        postgres_server.start()
        out, err = process.communicate(timeout=200)
    assert (process.returncode, err, len(models.calls)) == (0, "", 300)
    assert "300/300" in out


def test_a_lock_is_taken_again_after_a_restart_unless_another_process_has_it(postgres_server, url):
    def restart():
        postgres_server.stop()
        postgres_server.start()

    with Store() as first, Store() as second, first.database.lock("a run"):
        restart()
        with first.database.write():
            pass
        with pytest.raises(Busy), second.database.lock("a run"):
            pass
        restart()
        with (
            second.database.lock("a run"),
            pytest.raises(NotMeasured, match="took over"),
            first.database.write(),
        ):
            pass


@pytest.mark.parametrize(
    "spoil",
    [
        lambda url: url.replace("tester", "nobody"),
        lambda url: url + "_absent",
        lambda url: f"postgres://tester:{PASSWORD}@127.0.0.1:{free_port()}/x",
        lambda url: f"postgresql://tester@127.0.0.1:{free_port()}/x?password={PASSWORD}",
        lambda url: url.replace("tester:", "tester:a@"),
        lambda url: url.replace("postgresql://", "postgresql:/"),
        lambda url: url.replace("postgresql", "mysql"),
        lambda url: url + "?colour=blue",
    ],
)
def test_no_password_appears_in_a_message(url, spoil):
    with pytest.raises((InputError, NotMeasured)) as caught:
        run(write_suite(cases=["ok"], targets=["column:input"]), store=spoil(url))
    assert PASSWORD not in str(caught.value)


def test_reading_an_empty_database_creates_nothing(url):
    result = truemark("show")
    assert (result.code, "There is no store" in result.err, PASSWORD in result.err) == (2, True, False)
