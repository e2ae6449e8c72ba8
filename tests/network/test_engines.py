import signal

from tests.network import load
from tests.network.programs import requests_of_a_block
from threshlab_engine import service
from threshlab_protocol.messages.engine import Step


def test_losing_an_engine_changes_no_reply():
    block = requests_of_a_block(0)
    expected = [service.answer(request) for request in block]
    with load.two_engines() as engines:
        times, _ = load.latencies(engines[0][0], [block] * 20, load.long_fit(100), duration_s=2)
        assert len(times) == 20
        for how in (signal.SIGSTOP, signal.SIGKILL):
            assert load.through_a_loss(engines, block, Step, how)[0] == expected
