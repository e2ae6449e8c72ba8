from contextlib import ExitStack

import pytest

from tests.booth.local import Local
from tests.booth.remote import Remote
from tests.jack_rig import Rig
from threshlab_protocol.transport import Client


@pytest.fixture
def local():
    return Local()


@pytest.fixture
def remote(local):
    return Remote(local)


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.fixture
def hold():
    """Takes the booth at an endpoint."""
    with ExitStack() as stack:
        yield lambda endpoint, **options: Remote(
            stack.enter_context(Client(endpoint, "booth")), **options
        )
