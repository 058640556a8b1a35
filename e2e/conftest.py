import pytest

from harness import referee


@pytest.fixture
def upstream():
    server = referee.start()
    yield server
    server.shutdown()
    server.server_close()
