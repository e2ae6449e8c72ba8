"""Text that came from a person or from another machine."""


def printable(text: str) -> str:
    """Safe to show: no escape codes to steer a terminal, and no line breaks."""
    return "".join(each if each.isprintable() else "?" for each in text)
