"""Random paths over random documents give what XMLTABLE gives, at any batch size."""

import json
import os
import random
import xml.etree.ElementTree as ET
from collections import Counter

import psycopg
import pytest
import xml_generators as generate
from conftest import SEED

ROUNDS = int(os.environ.get("ROUNDS", "150"))
NAMESPACES = ", ".join(f"'{uri}' AS {prefix}" for prefix, uri in generate.NAMESPACES.items())

# An element's ordinal, or 0 for any other node.
ID = "count(self::*) * (count(preceding::*) + count(ancestor::*) + 1)"


def xmltable(db, document, rows, column):
    query = f"""SELECT v FROM XMLTABLE(XMLNAMESPACES({NAMESPACES}), (%s::text)
                PASSING XMLPARSE(DOCUMENT %s::text) COLUMNS v text PATH (%s::text))"""
    # libxml2 cannot read a non-ASCII name right after a leading slash.
    rows, column = (path.replace("/é", "/child::é") for path in (rows, column))
    return [v for (v,) in db.execute(query, [rows, document, column])]


def matches(db, document, rows, count, branches, column):
    """For each row, an expression's value for each match of a path."""

    def from_row(number):
        return " | ".join(b if b[0] == "/" else f"({rows})[{number}]/{b}" for b in branches)

    return [xmltable(db, document, from_row(i + 1), column) for i in range(count)]


def positions(document):
    """By ordinal. Names count as they are spelled, so prefixes are kept from the parser."""
    root = ET.fromstring(document.replace("p:a", "p-a"))
    found = {root: 1}
    for parent in root.iter():
        seen = Counter()
        for child in parent:
            seen[child.tag] += 1
            found[child] = seen[child.tag]
    return [None] + [str(found[element]) for element in root.iter()]


def draw_column(rng, db, document, rows, count):
    """A type, a path and the expected values; a list in a text column means an error."""
    kind = rng.random()
    if kind < 0.3:
        text = rng.choice([generate.condition, generate.value])(rng, 1)
        text = f"boolean({text})" if text[0] == "(" else text
        return "text", text, xmltable(db, document, rows, text)
    branches = generate.branches(rng, 2)
    text = " | ".join(branches)
    if kind < 0.8 or len(branches) > 1 or text == "/":
        values = matches(db, document, rows, count, branches, "string(.)")
    else:
        ids = matches(db, document, rows, count, branches, ID)
        step = "#id" if kind < 0.9 or "n:a" in rows + text else "#position"
        table = positions(document)
        text += "/" + step
        values = [[table[int(i)] if step == "#position" else i for i in row] for row in ids]
        if any("0" in row for row in ids):
            return "text", "#row", [str(i + 1) for i in range(count)]
    if rng.random() < (0.9 if any(len(row) > 1 for row in values) else 0.3):
        return "text[]", text, [row or None for row in values]
    return "text", text, [row if len(row) > 1 else next(iter(row), None) for row in values]


def gpu_rows(db, source, rows, columns, batch_size):
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    names = ", ".join(f"c{i} {column[0]}" for i, column in enumerate(columns))
    paths = json.dumps({f"c{i}": column[1] for i, column in enumerate(columns)})
    return db.execute(
        f"SELECT * FROM gpu_xml_rows(%s::text, %s, %s::jsonb, %s::jsonb) AS t({names})",
        [source, rows, paths, json.dumps({"namespaces": generate.NAMESPACES})],
    ).fetchall()


def rows_in_parts(db, source, rows, columns, batch_size):
    """The paths of one call share 1,024 planes. Past that, it does as the error's hint says."""
    try:
        return gpu_rows(db, source, rows, columns, batch_size)
    except psycopg.errors.ProgramLimitExceeded as error:
        if len(columns) == 1 or "too many predicates" not in str(error):
            raise
    parts = [gpu_rows(db, source, rows, [column], batch_size) for column in columns]
    return [sum(values, ()) for values in zip(*parts, strict=True)]


def test_random_paths(db, device):
    compared = 0
    # Newer releases of libxml2 keep adjacent CDATA sections apart.
    joins_cdata = xmltable(db, "<a><![CDATA[x]]><![CDATA[y]]></a>", "/a/text()", ".") == ["xy"]
    for number in range(ROUNDS * (4 if device == "host" else 1)):
        rng = random.Random(f"{SEED} {number}")
        document, rows = generate.document(rng), generate.row_path(rng)
        count = len(xmltable(db, document, rows, "1"))
        if count > 40 or (not joins_cdata and "]]><![CDATA[" in document):
            continue
        columns = [draw_column(rng, db, document, rows, count) for _ in range(rng.randint(1, 3))]
        expected = list(zip(*(column[2] for column in columns), strict=True))
        fails = any(c[0] == "text" and isinstance(v, list) for c in columns for v in c[2])
        for batch_size in [0, rng.randint(64, 200), 64][: 3 if device == "host" else 2]:
            case = f"round {number}, batch {batch_size}: {rows} {[c[:2] for c in columns]}"
            try:
                found = rows_in_parts(db, document, rows, columns, batch_size)
            except psycopg.errors.CardinalityViolation:
                assert fails, f"{case}\n{document!r}"
            else:
                assert not fails and found == expected, f"{case}\n{document!r}"
                compared += count
    assert compared > ROUNDS


@pytest.mark.parametrize("number", range(3))
def test_cut_at_every_offset(db, device, number):
    rng = random.Random(f"{SEED} cut {number}")
    document = ""
    while not 500 < len(document) < 900:
        document = generate.document(rng, 3)
    rows = ["/a/*", "//*[@x]/text()", "/a/*/*[last()]"][number]
    paths = ["normalize-space(.)", "count(@*)", "name(..)", "string(.)"]
    columns = [("text", "." if path == "string(.)" else path) for path in paths]
    expected = list(zip(*(xmltable(db, document, rows, path) for path in paths), strict=True))
    for batch_size in range(64, len(document.encode()) + 1, 1 if device == "host" else 7):
        assert gpu_rows(db, document, rows, columns, batch_size) == expected, batch_size
