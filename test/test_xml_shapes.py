"""XML of awkward shapes: late values, long values, deep nesting and very many siblings."""

import hashlib
import json
import os
import random
import re
import xml.etree.ElementTree as ET

import psycopg
import pytest
import xml_generators as generate
from conftest import SEED

ROUNDS = int(os.environ.get("ROUNDS", "150"))
LEAVES_ROW = re.compile(r"\.\.|ancestor|[(\[ ]/")


def read(db, source, rows, columns, batch_size=0, select="*", **options):
    """`columns` are pairs of a type and a path, and are named c0, c1 and so on."""
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    names = ", ".join(f"c{i} {kind}" for i, (kind, _) in enumerate(columns))
    paths = {f"c{i}": path for i, (_, path) in enumerate(columns)}
    kind = "text[]" if isinstance(source, list) else "text"
    return db.execute(
        f"SELECT {select} FROM gpu_xml_rows(%s::{kind}, %s, %s::jsonb, %s::jsonb) AS t({names})",
        [source, rows, json.dumps(paths), json.dumps(options)],
    ).fetchall()


def outcome(*arguments, **options):
    """The rows, or all that the error says."""
    try:
        return read(*arguments, **options)
    except (psycopg.DataError, psycopg.ProgrammingError, psycopg.OperationalError) as error:
        assert error.sqlstate, error

        # Where room runs out depends on where the batches end.
        is_limit = error.sqlstate == "54000"
        return f"{error.sqlstate} {error.diag.message_primary if is_limit else error}"


# A row path, a column, and its values for the rows of late_document().
LATE = [
    ("/r/g/i", "text", "../t", ["late", "late"]),
    ("/r/g/i", "text", "/r/g/t/@k", ["key", "key"]),
    ("/r/g/i", "text", "ancestor::*/t", ["late", "late"]),
    ("/r/g/i", "text", "//t/text()", ["late", "late"]),
    ("/r/g/i", "text", "/r/end", ["end", "end"]),
    ("/r/g/i", "text", "../*[last()]", ["late", "late"]),
    ("/r/g/i", "text", "..", ["late", "late"]),
    ("/r/g/i", "text[]", "../t | ../i/@n", [["1", "2", "late"]] * 2),
    ("/r/g/i", "int", "count(../t)", [1, 1]),
    ("/r/g/i", "int", "../t/#position", [1, 1]),
    ("/r/g/i", "bool", "../t = 'late'", [True, True]),
    ("/r/g[t]/i", "int", "@n", [1, 2]),
    ("/r/g[not(t)]/i", "int", "@n", []),
    ("/r/g/i[../t/@k = 'key']", "int", "@n", [1, 2]),
    ("//i[last()]", "int", "@n", [2]),
]


def late_document(size):
    """Its element g has about this many bytes."""
    gap = "<f/>" * (size // 8)
    return f"<r><g><i n='1'/>{gap}<i n='2'/>{gap}<t k='key'>late</t></g><end>end</end></r>"


@pytest.mark.parametrize(("rows", "kind", "path", "values"), LATE)
def test_a_later_value_is_right_or_an_error(db, device, rows, kind, path, values):
    db.execute("SET gpuxml.max_record_size = 1024")
    expected = [(value,) for value in values]
    is_host = device == "host"
    for size in [0, 800, *range(920, 1080, 8 if is_host else 80), 2200, 5000]:
        document = late_document(size)
        sizes = [0, 64, 65, 100, 129, 255] if is_host else [0, 100]
        found, *others = (outcome(db, document, rows, [(kind, path)], n) for n in sizes)
        assert others == [found] * len(others), size
        if len(document) <= 1024 or isinstance(found, list):
            assert found == expected, size
        else:
            assert found.startswith("54000") and "gpuxml.max_record_size" in found, size
    assert isinstance(found, str)


def test_earlier_values_need_no_room(db):
    db.execute("SET gpuxml.max_record_size = 1024")
    groups = (f"<g k='{g}'><t>title {g}</t>{'<i/><f/>' * 700}</g>" for g in range(3))
    document = f"<r><head><date>2024</date></head>{''.join(groups)}</r>"
    paths = ["/r/head/date", "../@k", "../t", "../none", "#position"]
    expected = [
        ("2024", str(g), f"title {g}", None, str(i + 1)) for g in range(3) for i in range(700)
    ]
    for batch_size in [0, 150]:
        assert read(db, document, "/r/g/i", [("text", p) for p in paths], batch_size) == expected


def test_random_paths_in_little_room(db, device):
    """With room, batches do not matter. Short of it, the rows are the same or refused.

    Whether they are refused may depend on the batch size only for paths that can leave their row:
    what those keep for the next window depends on where this one ends. docs/limits.md says so.
    """
    refused = answered = 0
    for number in range(ROUNDS * 2 if device == "host" else ROUNDS // 5):
        rng = random.Random(f"{SEED} room {number}")
        document, rows = generate.document(rng), generate.row_path(rng)
        columns = [(rng.choice(["text", "text[]", "text[]"]), generate.value(rng, 1))]
        options = {"namespaces": generate.NAMESPACES, "on_error": rng.choice(["stop", "skip"])}
        case = f"round {number}: {rows} {columns} {options}\n{document!r}"
        db.execute("RESET gpuxml.max_record_size")
        roomy = outcome(db, document, rows, columns, **options)
        assert outcome(db, document, rows, columns, 64, **options) == roomy, case

        db.execute(f"SET gpuxml.max_record_size = {max(len(document.encode()) * 2 // 3, 400)}")
        outcomes = [outcome(db, document, rows, columns, size, **options) for size in [0, 64]]
        if not re.search(r"\[|\.\.|ancestor", rows) and not LEAVES_ROW.search(columns[0][1]):
            assert outcomes[0] == outcomes[1], case
        for found in outcomes:
            if isinstance(found, list):
                assert found == roomy, case
                answered += 1
            elif found.startswith("54000"):
                assert "gpuxml.max_record_size" in found or found == roomy, case
                refused += 1
            else:
                assert isinstance(roomy, str), case
    assert answered > 0 and refused > 0


IN_ATTRIBUTES = [
    *generate.ESCAPES,
    *generate.BLANKS,
    *[
        "é",
        "€",
        "😀",
        "\r\n\r\n",
        "\r\r\n",
        "&#x1F600;",
        f"&#{'0' * 70}65;",
        "&amp;#65;",
        "a;",
        "'",
    ],
]
IN_TEXT = [
    *IN_ATTRIBUTES,
    *["<![CDATA[]]>", "<![CDATA[&lt;<b>\r\n]]]]>", "<![CDATA[\r]]>\n", f"<![CDATA[{'€&' * 40}]]>"],
    *["\r<!---->\n", "<!-- &amp;<![CDATA[ -->", f"<!--{'&<é' * 40}-->", "<?p &lt;]]>?>", "]]&gt;"],
    *["<b/>", "<b x='&lt;>\r\n'>&gt;</b\r\n>", f"<b x='{'&amp;>' * 30}'/>"],
]
LONG_COLUMNS = [("text", "@a"), ("text", "."), ("text[]", "."), ("xml", ".")]


def check_long_values(db, items, batch_sizes):
    document = f"<r>{''.join(items)}</r>"
    expected = []
    for item in ET.fromstring(document):
        text = "".join(item.itertext())
        expected.append((item.get("a"), text, [text], ET.tostring(item)))
    for batch_size in batch_sizes:
        found = read(db, document, "/r/i", LONG_COLUMNS, batch_size)
        assert len(found) == len(expected)
        for item, (*values, fragment), wanted in zip(items, found, expected, strict=True):
            assert (*values, ET.tostring(ET.fromstring(fragment))) == wanted, (batch_size, item)


def test_each_construct_at_every_edge_of_a_long_value(db, device):
    """Small batches have chunks of 64 bytes, and an odd period meets every offset in those."""
    items = []
    for piece in IN_TEXT:
        run = (piece + "x" * (1 + len(piece.encode()) % 2)) * 64 + "y" * 200 + piece
        items.append(f'<i a="{run if piece in IN_ATTRIBUTES else ""}">{run}</i>')
    check_long_values(db, items, [0, 4096, 999])


@pytest.mark.parametrize(("pieces", "count", "batch_size"), [(80, 100, 4096), (30000, 6, 0)])
def test_random_long_values(db, pieces, count, batch_size):
    rng = random.Random(f"{SEED} long")
    items = [
        f'<i a="{"".join(rng.choices(IN_ATTRIBUTES, k=pieces))}">'
        f"{''.join(rng.choices(IN_TEXT, k=pieces))}</i>"
        for _ in range(count)
    ]
    check_long_values(db, items, [batch_size])


@pytest.mark.parametrize("batch_size", [0, 4096])
@pytest.mark.parametrize(("piece", "meaning"), [("plain", "plain"), ("é&lt;&#10;x", "é<\nx")])
def test_values_of_many_megabytes(db, batch_size, piece, meaning):
    count = 6_000_000 // len(piece)
    run = piece * count
    document = f"<r><i a='1'>2</i><i a='{run}'>{run}</i><i a='3'><![CDATA[{run}]]></i></r>"
    expected = [
        tuple(hashlib.md5(value.encode()).hexdigest() for value in row)
        for row in [("1", "2"), (meaning * count,) * 2, ("3", run)]
    ]
    columns = [("text", "@a"), ("text", ".")]
    assert read(db, document, "/r/i", columns, batch_size, "md5(c0), md5(c1)") == expected


@pytest.mark.parametrize("batch_size", [0, 1000])
def test_deep_nesting(db, batch_size):
    depth = 2000
    document = "".join(f"<a n='{n}'><b>{n}</b>" for n in range(depth)) + "</a><c/>" * (depth - 1)
    document += "</a>"
    columns = [("int", path) for path in [".", "../@n", "../../b", "/a/@n", "#id", "count(../c)"]]
    assert read(db, document, "//a//b", columns, batch_size) == [
        (n, n, n - 1 if n else None, 0, 2 * n + 2, int(n < depth - 1)) for n in range(depth)
    ]
    columns = [("int", "@n"), ("int", "count(.//b)"), ("int", "ancestor::a[last()]/@n")]
    assert read(db, document, "//a", columns, batch_size) == [
        (n, depth - n, 0 if n else None) for n in range(depth)
    ]


@pytest.mark.parametrize("batch_size", [0, 20000])
@pytest.mark.parametrize("title_is_first", [True, False])
def test_very_many_siblings(db, batch_size, title_is_first):
    count = 100_000
    items = "".join(f"<i n='{n + 1}'/><j/>" for n in range(count))
    title = "<title>T</title>"
    document = f"<r>{title + items if title_is_first else items + title}</r>"
    columns = [("int", "@n"), ("text", "../title"), ("int", "#position"), ("int", "#row")]
    select = "count(*), count(*) FILTER (WHERE c1 = 'T' AND c2 = c0 AND c3 = c0)"
    for rows in ["/r/i", "/r/*[@n]"]:
        assert read(db, document, rows, columns, batch_size, select) == [(count, count)]
    columns = [("int", "@n"), ("int", "count(../j)")]
    assert read(db, document, "/r/i[last()]", columns, batch_size) == [(count, count)]


def test_an_array_gives_what_its_documents_give_alone(db, device):
    compared = 0
    for number in range(40 if device == "host" else 16):
        rng = random.Random(f"{SEED} array {number}")
        documents = [rng.choice([None, *[generate.document(rng, 2)] * 5]) for _ in range(12)]
        rows = generate.row_path(rng)
        columns = [("text[]", generate.value(rng, 1)) for _ in range(2)]
        options = {"namespaces": generate.NAMESPACES}
        expected = [
            (*row, place + 1)
            for place, document in enumerate(documents)
            for row in read(db, document, rows, columns, **options)
        ]
        columns.append(("int", "#document"))
        for batch_size in [0, rng.randint(64, 600)]:
            found = read(db, documents, rows, columns, batch_size, **options)
            assert found == expected, (number, batch_size, rows, columns)
        compared += len(expected)
    assert compared > 10


def test_shred_gives_what_separate_loads_give(db, device):
    compared = 0
    options = json.dumps({"namespaces": generate.NAMESPACES, "allow_empty": True})
    for name in ("together", "apart"):
        for i in range(3):
            db.execute(f"CREATE TEMP TABLE {name}{i} (n int, id text, x text[], v text[])")
    for number in range(60 if device == "host" else 10):
        rng = random.Random(f"{SEED} shred {number}")
        documents = [generate.document(rng, 3) for _ in range(3)]
        tables = [
            {
                "table": f"together{i}",
                "row_path": generate.row_path(rng),
                "paths": {"n": "#row", "id": "../#id", "x": "@x", "v": generate.value(rng, 1)},
            }
            for i in range(3)
        ]
        db.execute(f"SET gpuxml.batch_size = {rng.choice([0, rng.randint(64, 600)])}")
        with db.transaction(force_rollback=True):
            counts = db.execute(
                "SELECT rows_loaded FROM gpu_xml_shred(%s::text[], %s::jsonb, %s::jsonb)",
                [documents, json.dumps(tables), options],
            ).fetchall()
            for i, table in enumerate(tables):
                db.execute(
                    "SELECT gpu_xml_load(%s::regclass, %s::text[], %s, %s::jsonb, %s::jsonb)",
                    [
                        f"apart{i}",
                        documents,
                        table["row_path"],
                        json.dumps(table["paths"]),
                        options,
                    ],
                )
                expected = db.execute(f"TABLE apart{i} ORDER BY n").fetchall()
                found = db.execute(f"TABLE together{i} ORDER BY n").fetchall()
                assert found == expected and counts[i] == (len(expected),), (number, tables)
                compared += len(expected)
    assert compared > 20
