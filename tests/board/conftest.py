import pytest
from support.boards import Publisher

from truemark.store import Store


@pytest.fixture
def store(own_folder):
    with Store() as opened:
        yield opened


@pytest.fixture
def publisher(store):
    return Publisher(store)
