"""The engine works on resolved procedures, in which no key that it reads is None."""

from functools import lru_cache
from typing import TypeVar

from threshlab_protocol.messages.procedure import Procedure

T = TypeVar("T")

resolved = lru_cache(maxsize=64)(Procedure.resolved)


def given(setting: T | None) -> T:
    assert setting is not None
    return setting
