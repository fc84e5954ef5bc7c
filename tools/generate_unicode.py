"""Writes kernels/match/unicode_tables.h from the Unicode Character Database.

usage: generate_unicode.py /usr/share/unicode >kernels/match/unicode_tables.h

The output is committed, and the build never runs this: results may be stored in indexes, so they
must not depend on the machine that compiled the extension.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

VERSION = "15.0.0"


def records(path: Path) -> Iterator[list[str]]:
    lines = path.read_text(encoding="utf-8").splitlines()
    if VERSION not in lines[0]:
        sys.exit(f"{path} is not of Unicode {VERSION}")
    for line in lines:
        if data := line.partition("#")[0].strip():
            yield [field.strip() for field in data.split(";")]


def fold_runs(database: Path) -> list[list[int]]:
    """[first, last, step, first's representative] for each run of evenly spaced characters."""
    classes = defaultdict(list)
    for code, status, folded, *_ in records(database / "CaseFolding.txt"):
        if status in ("C", "S"):
            classes[int(folded, 16)].append(int(code, 16))

    target = {}
    for folded_code, others in classes.items():
        members = [folded_code, *others]
        shortest = min(members, key=lambda member: len(chr(member).encode()))
        target.update({member: shortest for member in members if member != shortest})

    runs: list[list[int]] = []
    for member in sorted(target):
        if runs:
            first, last, step, to = runs[-1]
            gap = member - last
            if (
                target[member] - member == to - first
                and gap <= 2
                and (first == last or gap == step)
            ):
                runs[-1] = [first, member, gap, to]
                continue
        runs.append([member, member, 1, target[member]])
    return runs


def word_edges(database: Path) -> list[int]:
    """The code points at which ranges of word characters begin and end, in turn."""
    words = {ord("_")}
    for codes, category in records(database / "extracted/DerivedGeneralCategory.txt"):
        if category[0] in "LMN":
            bounds = [int(code, 16) for code in codes.split("..")]
            words.update(range(bounds[0], bounds[-1] + 1))
    return [code for code in range(0x110000) if (code in words) != (code - 1 in words)]


def table(name: str, values: list[int]) -> str:
    rows = (values[i : i + 10] for i in range(0, len(values), 10))
    body = "".join("\t" + " ".join(f"0x{value:05X}," for value in row) + "\n" for row in rows)
    return f"TABLE u32 {name}[{len(values)}] = {{\n{body}}};\n"


def main() -> None:
    database = Path(sys.argv[1])
    runs, edges = fold_runs(database), word_edges(database)
    print(f"/* Made by tools/generate_unicode.py from the data files of Unicode {VERSION}. */")
    print("#ifndef KERNELS_MATCH_UNICODE_TABLES_H\n#define KERNELS_MATCH_UNICODE_TABLES_H\n")
    print('#include "kernels/lib/prelude.h"\n')
    print(f"#define FOLD_RUNS {len(runs)}\n#define WORD_EDGES {len(edges)}\n")
    print("/* clang-format off */")
    for column, name in enumerate(["fold_first", "fold_last", "fold_step", "fold_to"]):
        print(table(name, [run[column] for run in runs]))
    print(table("word_edges", edges) + "/* clang-format on */\n\n#endif")


if __name__ == "__main__":
    main()
