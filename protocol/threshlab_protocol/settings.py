"""Turns what people type, in Python, TOML or `--set`, into checked and frozen settings."""

import math
import tomllib
from collections.abc import Hashable, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from threshlab_protocol.errors import InvalidError, unknown

MAX_TOML_BYTES = 1_000_000

T = TypeVar("T")


def parse(kind: type[T], values: Mapping[str, object]) -> T:
    """Build a Struct or a dataclass. A mistyped key gets a suggestion, and NaN is refused."""
    fields = _fields(cast(Hashable, kind))
    checked = {}
    for key, value in values.items():
        if key not in fields:
            raise unknown("setting", key, fields)
        checked[key] = _convert(key, value, fields[key].type)
    for key, field in fields.items():
        if field.required and key not in checked:
            raise InvalidError(f"the setting {key!r} is missing")
    return kind(**checked)


def assignments(pairs: Iterable[str]) -> dict[str, object]:
    """Read `KEY=VALUE` options. A value stays text, for `parse`, unless it is a TOML list."""
    values: dict[str, object] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals or not key:
            raise InvalidError(f"{pair!r} is not of the form KEY=VALUE")
        is_list = text.startswith("[")
        values[key] = _toml(f"value = {text}", key)["value"] if is_list else text
    return values


def read_text(path: Path, *, max_bytes: int) -> str:
    """A file's text, as Unicode or as Windows saves it."""
    from charset_normalizer import from_bytes

    with path.open("rb") as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InvalidError(f"{path} is larger than the limit of {max_bytes:,} bytes")
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    # Nearly any bytes are valid cp1252, so it counts for less, however well it reads.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None:
        raise InvalidError(f"{path} is not a text file")
    return str(text)


def read_toml(path: Path) -> dict[str, Any]:
    return _toml(read_text(path, max_bytes=MAX_TOML_BYTES), str(path))


def _toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InvalidError(f"{source}: {error}") from None
    except RecursionError:
        raise InvalidError(f"{source}: nested too deeply") from None


@cache
def _fields(kind: Any) -> dict[str, msgspec.structs.FieldInfo]:
    if not issubclass(kind, msgspec.Struct):
        import dataclasses
        import typing

        hints = typing.get_type_hints(kind, include_extras=True)
        return {
            field.name: msgspec.structs.FieldInfo(
                name=field.name,
                encode_name=field.name,
                type=hints[field.name],
                default=msgspec.NODEFAULT
                if field.default is field.default_factory is dataclasses.MISSING
                else field.default,
            )
            for field in dataclasses.fields(kind)
        }
    return {field.name: field for field in msgspec.structs.fields(kind)}


def _convert(key: str, value: object, kind: Any) -> object:
    # NumPy's numbers and arrays become Python's.
    plain = value.tolist() if hasattr(value, "tolist") else value
    try:
        converted = msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        described = msgspec.inspect.type_info(kind)
        described = getattr(described, "type", described)
        options = getattr(described, "types", [described])
        choices = [str(each) for option in options for each in getattr(option, "values", ())]
        if choices:
            raise unknown(key, str(plain), choices) from None
        raise InvalidError(f"{key} = {plain!r}: {str(error).replace('`', '')}") from None
    numbers = converted if isinstance(converted, tuple | list) else [converted]
    if any(isinstance(number, float) and not math.isfinite(number) for number in numbers):
        raise InvalidError(f"{key} must be a finite number, not {plain}")
    return converted
