import importlib.util
import os
import shutil

import pytest
from hypothesis import settings
from support import postgres

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

PRESENT = {
    "browser": lambda: shutil.which("chromium"),
    "models": lambda: importlib.util.find_spec("transformers"),
    "postgres": postgres.programs,
}


def pytest_addoption(parser):
    parser.addoption(
        "--postgres", action="store_true", help="Give each test a store in PostgreSQL, not SQLite."
    )


def pytest_runtest_setup(item):
    """A part that is not installed skips its tests, except in CI, where nothing may be skipped."""
    for marker, is_present in PRESENT.items():
        if item.get_closest_marker(marker) and not is_present():
            (pytest.fail if os.environ.get("TRUEMARK_TEST_ALL") else pytest.skip)(f"no {marker} installed")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch, request):
    """Each test works in an empty folder, with its own store and with none of the developer's keys."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL", "_OIDC_TOKEN", "_ENDPOINT")) and not name.startswith(
            "HF_"
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TRUEMARK_DEBUG", "1")
    monkeypatch.delenv("TRUEMARK_STORE", raising=False)
    if request.config.getoption("--postgres"):
        request.getfixturevalue("postgres_store")


@pytest.fixture
def postgres_store(postgres_server, monkeypatch):
    with postgres_server.database() as url:
        monkeypatch.setenv("TRUEMARK_STORE", url)
        yield url


@pytest.fixture(scope="session")
def postgres_server():
    with postgres.running() as server:
        yield server
