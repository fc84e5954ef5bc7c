"""Fails if a file in src/ includes a header from a folder above its own."""

import re
import sys
from pathlib import Path

# From the top down. docs/architecture.md says what each holds.
ORDER = ["api", "store", "read", "format", "row", "io", "diagonal", "text", "device", "base"]
SOURCE = Path(__file__).resolve().parents[1] / "src"


def upward_includes(path: Path) -> list[str]:
    own = ORDER.index(path.relative_to(SOURCE).parts[0])
    headers = re.findall(r'^#include "([^"]+)"', path.read_text(), re.MULTILINE)
    return [
        header
        for header in headers
        if header.startswith("..")
        or ((SOURCE / header).is_file() and header.split("/")[0] in ORDER[:own])
    ]


def main() -> int:
    faults = [
        f"{path.relative_to(SOURCE.parent)}: includes {header}, from a folder above its own"
        for path in sorted(SOURCE.rglob("*.[ch]"))
        for header in upward_includes(path)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
