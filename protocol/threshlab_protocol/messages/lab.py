"""What a console tells every service about the lab's keys."""

from typing import Annotated

from msgspec import Meta

from threshlab_protocol.messages import Message

Key = Annotated[str, Meta(pattern=r"^[0-9a-zA-Z.:+=^!/*?&<>()\[\]{}@%$#-]{40}\Z")]
"""A CURVE key, as ZeroMQ writes it (Z85)."""


class Revoke(Message, frozen=True, kw_only=True):
    """Refuse these public keys for good, on open connections too. Answered with `Ok`."""

    keys: Annotated[tuple[Key, ...], Meta(max_length=1000)]
