"""Writes the initializer of the EntityTable, from Python's list of HTML's named references.

usage: generate_entities.py kernels/text/entity_types.h OUTPUT
"""

import re
import sys
from html.entities import html5
from pathlib import Path


def main() -> None:
    defined = re.findall(r"#define ENTITY_(\w+) (0x[0-9A-F]+|\d+)", Path(sys.argv[1]).read_text())
    layout = {name: int(value, 0) for name, value in defined}
    names = sorted(name.removesuffix(";") for name in html5 if name.endswith(";"))
    slots = [0] * (1 << layout["SLOT_BITS"])
    entities = ['{"", 0, 0, 0, 0}']

    for name in names:
        first, second = [*map(ord, html5[name + ";"]), 0][:2]
        bare = name in html5
        if len(name) > layout["BARE_NAME_MAX" if bare else "NAME_MAX"] or second > 0xFFFF:
            sys.exit(f"the entity {name} does not fit the table")
        digest = 0
        for byte in name.encode():
            digest = digest * 33 + byte
        slot = (digest * layout["HASH_FACTOR"] & 0xFFFFFFFF) >> (32 - layout["SLOT_BITS"])
        while slots[slot]:
            slot = (slot + 1) % len(slots)
        slots[slot] = len(entities)
        entities.append(f'{{"{name}", {first}, {second}, {len(name)}, {int(bare)}}}')
    if len(entities) > layout["CAPACITY"]:
        sys.exit("the entities do not fit the table")

    lines = ",\n".join(entities)
    Path(sys.argv[2]).write_text(
        "/* Generated from Python's html.entities. */\n"
        f".slots = {{{','.join(map(str, slots))}}},\n.entities = {{\n{lines}}}\n"
    )


if __name__ == "__main__":
    main()
