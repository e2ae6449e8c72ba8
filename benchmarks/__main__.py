"""`python -m benchmarks [SECTION]...` measures, prints, and rewrites docs/figures/SECTION.md."""

import os
import platform
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

from benchmarks import SECTIONS, Figure

PAGES = Path(__file__).parent.parent / "docs" / "figures"
VERDICTS = {True: "met", False: "**missed**", None: ""}


def figures(module: ModuleType) -> Iterator[Figure]:
    """In a home of its own, so that the user's lab, calibrations and defaults play no part."""
    with TemporaryDirectory() as home:
        os.environ["THRESHLAB_HOME"] = home
        yield from module.run()


def measure(section: str) -> bool:
    module = import_module(f"benchmarks.{section}")
    title, _, method = module.__doc__.strip().partition("\n")
    lines = [
        f"# {title.rstrip('.')}",
        method,
        f"\nMeasured by `make bench ONLY={section}` on {os.cpu_count()} {platform.machine()} cores"
        f" ({platform.system()}, Python {platform.python_version()}).\n",
        "| what | measured | target | |",
        "|---|---|---|---|",
    ]
    print(*lines, sep="\n", flush=True)
    met = True
    for figure in figures(module):
        verdict = VERDICTS[None if figure.met is None else bool(figure.met)]
        lines.append(f"| {figure.what} | {figure.measured} | {figure.target} | {verdict} |")
        print(lines[-1], flush=True)
        met &= verdict != VERDICTS[False]
    PAGES.mkdir(exist_ok=True)
    (PAGES / f"{section}.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return met


if __name__ == "__main__":
    # One thread for us and for the peers alike, so that a ratio compares the code.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    missed = [section for section in sys.argv[1:] or SECTIONS if not measure(section)]
    if missed:
        print(f"\nTargets were missed in: {', '.join(missed)}")
