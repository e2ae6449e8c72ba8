"""The console's own colours, and the memory of which theme was chosen."""

from collections.abc import Container
from contextlib import suppress

from textual.theme import Theme

from threshlab_protocol.home import home

DARK = Theme(
    name="threshlab-dark",
    primary="#6cb6ff",
    secondary="#b392f0",
    accent="#6cb6ff",
    success="#6bd69a",
    warning="#f0b95b",
    error="#ff7b72",
    foreground="#dbe2ea",
    background="#10151c",
    surface="#1a212b",
    panel="#222b38",
)
LIGHT = Theme(
    name="threshlab-light",
    primary="#0b5cad",
    secondary="#6f42c1",
    accent="#0b5cad",
    success="#16733f",
    warning="#8f5600",
    error="#c0262d",
    foreground="#1f262e",
    background="#fcfcfa",
    surface="#eef0f2",
    panel="#e1e6eb",
    dark=False,
)
OWN = (DARK, LIGHT)

_FILE = "console-theme"


def saved(known: Container[str]) -> str:
    with suppress(OSError, ValueError):
        if (name := (home() / _FILE).read_text(encoding="utf-8").strip()) in known:
            return name
    return DARK.name


def save(name: str) -> None:
    with suppress(OSError):
        home().mkdir(mode=0o700, parents=True, exist_ok=True)
        (home() / _FILE).write_text(name, encoding="utf-8")
