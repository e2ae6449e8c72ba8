"""`threshlab booth` on a machine that has joined a lab."""

import pytest

from tests.network.programs import free_address, serving
from tests.support import output
from threshlab_protocol import lab
from threshlab_protocol.messages.booth import BoothStatus
from threshlab_protocol.messages.engine import StatusRequest
from threshlab_protocol.transport import Client


@pytest.mark.parametrize(("options", "name"), [([], "south"), (["--name", "quiet"], "quiet")])
def test_a_booth_with_no_name_of_its_own_takes_the_labs(options, name):
    north, south = free_address(), free_address()
    output("lab", "init", "--booth", f"north={north}", "--booth", f"south={south}")
    with (
        serving("booth", "--virtual", *options, address=south),
        Client(lab.booth_endpoint("south"), "booth") as client,
    ):
        assert client.ask(StatusRequest(), BoothStatus, timeout_s=30).info.name == name
