from contextlib import closing

import pytest

from e2e.agents.mock_api import MockApi


@pytest.fixture
def set_up(client):
    """Sets an agent up in the folder of `client`, which has checked that the network is off."""
    with closing(MockApi()) as api:
        yield lambda program: program(client.root, api)
