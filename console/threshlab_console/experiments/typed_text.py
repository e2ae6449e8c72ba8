"""A setting as a person types it, in a form or after `--set`, and what its type tells them."""

from typing import NamedTuple

from msgspec import inspect

from threshlab_protocol.settings import assignments

_LISTS = (inspect.VarTupleType, inspect.TupleType, inspect.ListType)
_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


class Field(NamedTuple):
    unit: str
    help: str
    options: tuple[inspect.Type, ...]  # The types that it takes.

    @property
    def choices(self) -> tuple[str, ...]:
        if self.takes(inspect.BoolType):
            return ("true", "false")
        return tuple(str(each) for option in self.options for each in getattr(option, "values", ()))

    def takes(self, *kinds: type) -> bool:
        return any(isinstance(option, kinds) for option in self.options)


def field_of(kind: inspect.Type) -> Field:
    unit = about = ""
    if isinstance(kind, inspect.Metadata):
        unit = (kind.extra or {}).get("unit", "")
        about = (kind.extra_json_schema or {}).get("description", "")
        kind = kind.type
    if not isinstance(kind, inspect.UnionType):
        return Field(unit, about, (kind,))
    members = [field_of(each) for each in kind.types]
    unit = unit or max(member.unit for member in members)
    return Field(unit, about, tuple(option for member in members for option in member.options))


def as_text(value: object) -> str:
    """The text that `from_text` reads back as this value."""
    if isinstance(value, list | tuple):
        items = (f"'{each}'" if isinstance(each, str) else as_text(each) for each in value)
        return f"[{', '.join(items)}]"
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else "" if value is None else str(value)


def from_text(key: str, value: object, field: Field) -> object:
    """Lists, none, yes and no, and words in any case. Numbers are left to `parse`."""
    if field.takes(*_LISTS) and isinstance(value, int | float):
        return [value]
    if not isinstance(value, str):
        return value
    text, word = value.strip(), value.strip().lower()
    if field.takes(inspect.NoneType) and word in ("", "none"):
        return None
    if field.takes(*_LISTS) and text.startswith("["):
        return assignments([f"{key}={text}"])[key]
    if field.takes(*_LISTS) and not field.takes(inspect.StrType):
        return [each.strip() for each in text.split(",")]
    if field.takes(inspect.BoolType):
        return _BOOLEANS.get(word, text)
    return word if word in field.choices and text not in field.choices else value
