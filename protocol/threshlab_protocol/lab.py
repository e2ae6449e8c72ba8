"""The lab file."""

from threshlab_protocol.address import Endpoint


def booth_endpoint(name_or_address: str) -> Endpoint:
    return Endpoint(name_or_address)


def engine_endpoint(name_or_address: str) -> Endpoint:
    return Endpoint(name_or_address)


def booths() -> list[Endpoint]:
    return []


def engines() -> list[Endpoint]:
    return []
