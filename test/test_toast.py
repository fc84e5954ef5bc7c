"""Values that kernels compress, read back by PostgreSQL and held against what COPY stores."""

import random
import string

import psycopg
import pytest
from conftest import SEED

PIECE = 65536


@pytest.fixture(params=["pglz", "lz4"])
def method(request, db):
    try:
        db.execute(f"SET default_toast_compression = {request.param}")
    except psycopg.errors.InvalidParameterValue:
        pytest.skip("the server lacks this method")
    return request.param


def noise(rng, length):
    return "".join(rng.choices(string.ascii_letters + string.digits, k=length))


def prose(rng, length):
    words = [noise(rng, rng.randint(1, 9)) for _ in range(300)]
    weights = [1 / rank for rank in range(1, 301)]
    return " ".join(rng.choices(words, weights, k=length // 2))[:length].ljust(length, "é")


def patchwork(rng, length):
    """Literal runs and repeats whose lengths and distances lie around the formats' limits."""
    edges = [1, 3, 4, 8, 15, 18, 19, 64, 255, 270, 273, 274, 4095, 4096, PIECE - 1, PIECE]
    text = noise(rng, 5)
    while len(text) < length:
        count, distance = (max(1, rng.choice(edges) + rng.randint(-1, 1)) for _ in range(2))
        earlier = text[-distance:]
        repeat = (earlier * (count // len(earlier) + 1))[:count]
        text += noise(rng, count) if rng.random() < 0.3 else repeat
    return text[:length]


def fill(db, columns, rows, setup=()):
    """Loads the rows into `loaded` and copies them into `copied`, and checks that both agree."""
    text = "".join("\t".join([str(n), *row]) + "\n" for n, row in enumerate(rows))
    db.execute("DROP TABLE IF EXISTS loaded, copied")
    for table in ("loaded", "copied"):
        db.execute(f"CREATE TEMP TABLE {table} (id int, {columns})")
        for change in setup:
            db.execute(f"ALTER TABLE {table} {change}")
    with db.cursor().copy("COPY copied FROM STDIN") as copy:
        copy.write(text)
    db.execute("SELECT gpu_tsv_load('loaded', %s::text)", [text])
    hashes = "SELECT id, md5(t::text) FROM {} t ORDER BY id"
    assert fetch(db, hashes, "loaded") == fetch(db, hashes, "copied")


def fetch(db, query, table):
    return db.execute(query.format(table)).fetchall()


def test_round_trips(db, method):
    rng = random.Random(SEED)
    lengths = [2100, 4096, 9000, *(PIECE + n for n in (-1, 0, 1, 3, 4, 5, 11, 12, 13)), 4 * PIECE]
    values = [patchwork(rng, n) for n in lengths * 2] + ["x" * n for n in lengths]
    values += [noise(rng, 2 * PIECE + 9) + "y" * PIECE, "z" * 70000 + noise(rng, 2 * PIECE)]
    values += ["w" * PIECE + noise(rng, PIECE - 40) + "abcd-abcd" + noise(rng, 99)]
    fill(db, "body text, after int", [(value, "7") for value in values])
    assert db.execute(
        "SELECT bool_and(substr(l.body, 1000, 900) = substr(c.body, 1000, 900)),"
        " count(*) FILTER (WHERE pg_column_compression(c.body) IS NOT NULL"
        "   AND pg_column_compression(l.body) IS DISTINCT FROM %s)"
        " FROM loaded l JOIN copied c USING (id)",
        [method],
    ).fetchone() == (True, 0)


def test_sizes_are_near_those_of_copy_but_not_the_toasters(db, method):
    rng = random.Random(SEED)
    sizes = "SELECT sum(pg_column_size(body)), pg_table_size('{0}') FROM {0}"
    for length, rows in [(8000, 1000), (30000, 100), (2_000_000, 1)]:
        fill(
            db, "body text", [(prose(rng, rng.randint(length // 2, length)),) for _ in range(rows)]
        )
        ((ours, our_table),), ((theirs, their_table),) = (
            fetch(db, sizes, table) for table in ("loaded", "copied")
        )
        assert ours != theirs
        assert ours <= 1.1 * theirs
        assert our_table <= 1.1 * their_table


@pytest.mark.parametrize(
    "setup",
    [
        [],
        ["ALTER a SET STORAGE EXTERNAL"],
        ["ALTER a SET STORAGE MAIN", "ALTER c SET COMPRESSION pglz"],
        ["ALTER b SET STORAGE PLAIN"],
        ["SET (toast_tuple_target = 8160)"],
        ["SET (toast_tuple_target = 128)"],
    ],
    ids=str,
)
def test_the_same_values_are_compressed_as_by_copy(db, method, setup):
    """They shrink to next to nothing, so no decision hangs on a few bytes."""
    rng = random.Random(SEED)
    lengths = [0, 20, 300, 900, 1500, 2500, 5000]
    rows = [["r" * n for n in rng.sample(lengths, 3)] for _ in range(80)]
    fill(db, "a text, b varchar(6000), c text", rows, setup)
    query = (
        "SELECT id, pg_column_compression(a), pg_column_compression(b), pg_column_compression(c)"
        " FROM {} ORDER BY id"
    )
    assert fetch(db, query, "loaded") == fetch(db, query, "copied")


def test_compressed_values_beside_those_of_input_functions(db, method):
    rng = random.Random(SEED)
    db.execute("SET gpuxml.batch_size = 9000")
    rows = [
        ("1 day", prose(rng, 3000), "é" * 3000 + " " * (n % 2), noise(rng, 9)) for n in range(9)
    ]
    fill(db, "a interval, b text, c varchar(3000), d char(2500)", rows)


def two_letters(rng, length):
    return "".join(rng.choices("ab", k=length))


def runs(rng, length):
    return "".join(rng.choice("ab") * rng.randint(1, 40) for _ in range(length // 20))


def log_lines(rng, length):
    lines = [prose(rng, rng.randint(60, 200)) for _ in range(12)]
    return " ".join(
        rng.choice(lines)[rng.choice([0, 70]) :] + noise(rng, 1) for _ in range(length // 90)
    )


@pytest.mark.parametrize(
    ("spell", "parts"), [(prose, 2), (two_letters, 1), (runs, 2), (log_lines, 1)]
)
def test_what_fits_an_index_after_copy_fits_after_a_load(db, method, spell, parts):
    """Prefixes of one text, whose compressed sizes add up to about a B-tree's limit."""
    rng = random.Random(SEED)
    text = spell(rng, 60_000)
    db.execute("CREATE TEMP TABLE sized AS SELECT %s::text b", [text])
    (size,) = db.execute("SELECT pg_column_size(b) FROM sized").fetchone()
    near = 2700 // parts * len(text) // size
    lengths = [int(near * 0.2 * 1.035**step) for step in range(58)]
    rows = [(text[:n], text[-n:] if parts == 2 else "a short one") for n in lengths]
    fill(db, "a text, b text", rows)
    fitting = db.execute(
        "SELECT array_agg(id) FROM copied WHERE pg_column_size(a) + pg_column_size(b) <= 2680"
    ).fetchone()[0]
    assert 0 < len(fitting) < len(rows)
    for table in ("copied", "loaded"):
        db.execute(f"CREATE INDEX ON {table} (a, b) WHERE id IN ({str(fitting)[1:-1]})")


def test_kernels_compress_beside_an_index(db):
    rng = random.Random(SEED)
    fill(db, "body text", [(prose(rng, 3000),) for _ in range(20)], ["ADD UNIQUE (body)"])
    sizes = "SELECT sum(pg_column_size(body)) FROM {}"
    assert fetch(db, sizes, "loaded") != fetch(db, sizes, "copied")
