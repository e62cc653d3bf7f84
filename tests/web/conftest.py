import pytest

from truemark.store import Store


@pytest.fixture
def store():
    with Store() as opened:
        yield opened
