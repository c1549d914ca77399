import pytest

from tests.support.forge import GitHub


@pytest.fixture
def github():
    with GitHub() as forge:
        yield forge
