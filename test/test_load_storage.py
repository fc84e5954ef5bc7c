"""What a load leaves on disk: pages like COPY's, sound indexes, and no wasted space."""

import random

import psycopg
import pytest
from conftest import SEED, connect


@pytest.fixture
def host():
    with connect("host") as db:
        for extension in ("amcheck", "pageinspect", "pg_freespacemap"):
            db.execute(f"CREATE EXTENSION IF NOT EXISTS {extension}")
        db.execute("CREATE SCHEMA stored; SET search_path = stored, public")
        yield db
        db.execute("DROP SCHEMA stored CASCADE")


def value(db, query, *arguments):
    return db.execute(query, arguments or None).fetchone()[0]


def load(db, table, text):
    """Gives the route."""
    db.execute("SELECT gpu_tsv_load(%s, %s::text, '{\"header\": false}')", [table, text])
    return value(db, "SELECT route FROM gpuxml_last_run()")


def copy(db, table, text):
    with db.cursor().copy(f"COPY {table} FROM STDIN") as stream:
        stream.write(text)


def numbered(count, first=1, width=60):
    return "".join(f"{n}\t{'x' * width}\n" for n in range(first, first + count))


def pages(db, table):
    return value(db, "SELECT pg_relation_size(%s) / 8192", table)


def items(db, table):
    """All that is on a table's pages, but for the transaction's number."""
    return db.execute(
        f"""SELECT block, h.flags, h.lower, h.upper, h.prune_xid, lp, lp_off, lp_flags, lp_len,
                   t_xmax, t_field3, t_ctid, t_infomask2, t_infomask, t_hoff, t_bits, t_data
            FROM generate_series(0, {pages(db, table)} - 1) block,
                 get_raw_page('{table}', block) page, page_header(page) h, heap_page_items(page)"""
    ).fetchall()


@pytest.mark.parametrize("batch_size", [0, 3000])
@pytest.mark.parametrize(
    ("columns", "line", "storage"),
    [
        ("a int, b text, c int8, d bool", "{}\tabcde\t-1\tt", ""),
        (
            "a int, b text, c int8, d bool",
            "{}\t" + "y" * 200 + "\t\\N\tf",
            "WITH (fillfactor = 55)",
        ),
        ("a int, b text", "{}\t" + "y" * 1500, "WITH (fillfactor = 10)"),
        ("a int", "\\N", ""),
    ],
    ids=["plain", "fillfactor", "one a page", "most a page"],
)
def test_pages_are_like_those_of_copy(host, columns, line, storage, batch_size):
    text = "".join(line.format(n) + "\n" for n in range(1000))
    host.execute(f"CREATE TABLE ours ({columns}) {storage}; CREATE TABLE its ({columns}) {storage}")
    host.execute(f"SET gpuxml.route = pages; SET gpuxml.batch_size = {batch_size}")
    assert load(host, "ours", text) == "pages"
    copy(host, "its", text)
    assert items(host, "ours") == items(host, "its")


def test_routes(host):
    host.execute("CREATE TABLE t (id int PRIMARY KEY, note text)")
    assert load(host, "t", numbered(10)) == "tuples"
    host.execute("TRUNCATE t")
    assert load(host, "t", numbered(3000)) == "pages"
    with host.transaction():
        host.execute("CREATE TABLE again (LIKE t)")
        assert [load(host, "again", numbered(rows)) for rows in (9000, 9030, 9060)] == ["pages"] * 3
    host.execute("SET wal_compression = on")
    assert load(host, "t", numbered(9000, 10_000)) == "pages"
    host.execute(
        "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';"
        "CREATE TRIGGER keep BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION keep()"
    )
    assert load(host, "t", numbered(3000, 20_000)) == "copy"


def test_rows_lie_in_file_order_across_routes(host):
    """Batches of these sizes lie on both sides of the least that goes by pages."""
    host.execute("CREATE TABLE t (id int, note text)")
    for batch_size in (20_000, 33_000, 70_000):
        host.execute(f"TRUNCATE t; SET gpuxml.batch_size = {batch_size}")
        load(host, "t", numbered(9000))
        assert value(host, "SELECT array_agg(id ORDER BY ctid) FROM t") == list(range(1, 9001))


def test_space_is_used_again(host):
    host.execute("CREATE TABLE t (id int, note text)")
    load(host, "t", numbered(20_000))
    size = pages(host, "t")
    assert value(host, f"SELECT pg_freespace('t', {size - 1})") > 0
    for first in range(5):
        load(host, "t", numbered(1, first))
    assert pages(host, "t") <= size + 1
    host.execute("DELETE FROM t WHERE id < 19990")
    host.execute("VACUUM t")
    load(host, "t", numbered(19_000))
    assert pages(host, "t") <= size + 1


def test_statistics_count_the_rows(host):
    host.execute("CREATE TABLE t (id int, note text)")
    with host.transaction():
        assert load(host, "t", numbered(3000)) == "pages"
        assert value(host, "SELECT pg_stat_get_xact_tuples_inserted('t'::regclass)") == 3000


def test_long_values(host):
    generator = random.Random(SEED)
    words = [generator.randbytes(4).hex() for _ in range(300)]
    sizes = [generator.choice([10, 220, 400, 900, 3000]) for _ in range(600)] + [400_000]
    notes = [" ".join(generator.choices(words, k=size)) for size in sizes]
    text = "".join(f"{n}\t{note}\t{note[:3000]}\n" for n, note in enumerate(notes))
    for storage in ("EXTENDED", "EXTERNAL"):
        host.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int, note text, head text)")
        host.execute(f"ALTER TABLE t ALTER note SET STORAGE {storage}")
        assert load(host, "t", text) == "pages"
        found = host.execute("SELECT note, head, substr(note, 2500, 9) FROM t ORDER BY id")
        assert found.fetchall() == [(note, note[:3000], note[2499:2508]) for note in notes]
        assert host.execute("SELECT * FROM verify_heapam('t', check_toast => true)").rowcount == 0
        toast = value(
            host, "SELECT reltoastrelid::regclass FROM pg_class WHERE oid = 't'::regclass"
        )
        host.execute(f"SELECT bt_index_parent_check('{toast}_index', true, true)")
        host.execute("DELETE FROM t")
        assert value(host, f"SELECT count(*) FROM {toast}") == 0


KEYS = {
    "int2": "n",
    "int8": "n * 3000000000",
    "oid": "2147480000::int8 + n",
    "date": "date '2000-01-01' + n",
    "timestamptz": "timestamptz '2000-01-01Z' + n * interval '1 hour'",
}


@pytest.mark.parametrize("kind", KEYS)
def test_runs_of_ascending_keys(host, kind):
    """Long runs above, below and between the keys that are there, and then one that repeats."""
    generator = random.Random(SEED)
    cuts = sorted([-6000, 6000, *generator.sample(range(-5999, 6000), 12)])
    runs = [range(low, high) for low, high in zip(cuts, cuts[1:], strict=False)]
    runs[2], runs[5] = runs[5], runs[2]

    def keys(numbers):
        line = f"concat({KEYS[kind]}, chr(9), n)"
        query = f"SELECT string_agg({line}, chr(10)) FROM unnest(%s::int[]) n"
        return value(host, query, list(numbers))

    host.execute(f"CREATE TABLE t (key {kind} PRIMARY KEY, n int); CREATE INDEX pair ON t (n, key)")
    load(host, "t", keys(n for run in runs for n in run))
    for index in ("t_pkey", "pair"):
        host.execute("SELECT bt_index_parent_check(%s, true, true)", [index])
    host.execute("SET enable_seqscan = off; SET enable_sort = off")
    assert [n for (n,) in host.execute("SELECT n FROM t ORDER BY key")] == list(range(-6000, 6000))
    with pytest.raises(psycopg.errors.UniqueViolation, match="line 1,"):
        load(host, "t", keys(range(5999, 6500)))
