"""Files as foreign tables."""

import gzip
import json
import uuid

import pytest
from conftest import connect
from psycopg import errors

XML = '<r><o id="1"><to city="Oslo"/><n>5</n></o><o id="2"><to city="Lima"/><n>x</n></o></r>'


@pytest.fixture
def files(db, server_folder):
    """A function that writes a file, and makes a foreign table over it until the test ends."""

    def create(name, columns, text, format="csv", more="", **options):
        path = server_folder / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        more += f", options '{json.dumps(options)}'" if options else ""
        db.execute(
            f"""CREATE FOREIGN TABLE {name} {columns} SERVER files
                OPTIONS (filename '{path}', format '{format}'{more})"""
        )
        return path

    with db.transaction(force_rollback=True):
        db.execute("CREATE SERVER files FOREIGN DATA WRAPPER gpuxml")
        yield create


def fails(db, error, statement, match=None):
    with pytest.raises(error, match=match) as raised, db.transaction():
        db.execute(statement)
    return raised.value


def plan(db, query):
    return "\n".join(line for (line,) in db.execute(f"EXPLAIN (COSTS OFF) {query}"))


def create_orders(files, **options):
    columns = "(id int, city text OPTIONS (path 'to/@city'), n int)"
    return files("orders", columns, XML, "xml", ", row_path '/r/o'", **options)


def test_only_the_columns_in_use_are_converted(db, files):
    path = create_orders(files)
    assert db.execute("SELECT city FROM orders WHERE id > 1").fetchall() == [("Lima",)]
    assert db.execute("SELECT count(*) FROM orders").fetchone() == (2,)
    for query in ("SELECT n FROM orders", "SELECT o FROM orders o"):
        error = fails(db, errors.InvalidTextRepresentation, query)
        assert f'file "{path}", line 1, row 2, column n' in error.diag.context
    assert plan(db, "SELECT city FROM orders WHERE id > 1 AND upper(city) = city").splitlines() == [
        "Foreign Scan on orders",
        "  Filter: ((id > 1) AND (upper(city) = city))",
        f"  Foreign File: {path}",
        "  Device Filter: (id > 1)",
    ]


def test_every_query_sees_the_same_rows(db, files):
    create_orders(files, on_error="skip")
    assert db.execute("SELECT count(*) FROM orders").fetchone() == (1,)
    files("short", "(a int, b int)", "1,2\n3\n")
    for columns in ("a", "b", "count(*)"):
        fails(db, errors.BadCopyFileFormat, f"SELECT {columns} FROM short")
    files("days", "(a date, b date)", "04/03/2024,25/03/2024\n")
    assert db.execute("SELECT a::text FROM days").fetchone() == ("2024-03-04",)


def test_headers_dropped_columns_and_compression(db, files):
    files("people", "(gone int, name text, id int)", gzip.compress(b"id\tname\n1\tAnn\n"), "tsv")
    db.execute("ALTER FOREIGN TABLE people DROP gone")
    query = "SELECT tableoid::regclass::text, p::text, * FROM people p"
    assert db.execute(query).fetchall() == [("people", "(Ann,1)", "Ann", 1)]


def test_select_is_all_that_a_reader_needs(db, files):
    path = create_orders(files)
    role = f"reader_{uuid.uuid4().hex}"
    db.execute(f"CREATE ROLE {role}; GRANT USAGE ON FOREIGN SERVER files TO {role}")
    db.execute(f"GRANT CREATE ON SCHEMA public TO {role}; SET ROLE {role}")
    fails(db, errors.InsufficientPrivilege, "SELECT id FROM orders", "foreign table orders")
    own = (
        f"CREATE FOREIGN TABLE own (a text) SERVER files OPTIONS (filename '{path}', format 'csv')"
    )
    fails(db, errors.InsufficientPrivilege, own, "server files")
    db.execute(f"RESET ROLE; GRANT SELECT ON orders TO {role}; SET ROLE {role}")
    assert db.execute("SELECT id FROM orders").fetchall() == [(1,), (2,)]
    db.execute(f"RESET ROLE; ALTER FOREIGN TABLE orders OWNER TO {role}; SET ROLE {role}")
    change = "ALTER FOREIGN TABLE orders OPTIONS (SET filename 'PG_VERSION')"
    fails(db, errors.InsufficientPrivilege, change, "server files")


@pytest.mark.parametrize(
    ("options", "message", "hint"),
    [
        ("format 'csv'", 'needs the option "filename"', None),
        ("filename 'f'", 'needs the option "format"', None),
        ("filename 'f', format 'xls'", '"xml", "csv" or "tsv"', None),
        ("filename 'f', format 'xml'", 'needs the option "row_path"', None),
        ("filename 'f', format 'csv', row_path '/r'", "only for the format", None),
        ("filename 'f', format 'xml', row_path '/r['", "path", None),
        ("filenam 'f', format 'csv'", 'invalid option "filenam"', '"filename"'),
        ("filename 'f', format 'csv', header 'true'", "invalid option", "as JSON"),
        ("""filename 'f', format 'csv', options '{"heder": true}'""", "heder", '"header"'),
        ("""filename 'f', format 'csv', options '{"dtd": ""}'""", 'unknown option "dtd"', None),
        ("""filename 'f', format 'csv', options '{"columns": ["a"]}'""", "unknown option", None),
        ("""filename 'f', format 'csv', options '{"on_error": "go"}'""", '"stop"', None),
        ("filename 'f', format 'csv', options '[]'", "JSON object", None),
    ],
)
def test_the_validator(options, message, hint):
    with connect("host") as db, db.transaction(force_rollback=True):
        db.execute("CREATE SERVER files FOREIGN DATA WRAPPER gpuxml")
        statement = f"CREATE FOREIGN TABLE t (a int) SERVER files OPTIONS ({options})"
        error = fails(db, errors.Error, statement, message)
        assert hint is None or hint in error.diag.message_hint


def test_a_missing_file_is_an_error_only_when_read(db, files):
    files("late", "(a int, b text)", "1,x\n", fields=["a", "b"]).unlink()
    assert "Foreign Scan on late" in plan(db, "TABLE late")
    fails(db, errors.UndefinedFile, "TABLE late")


def test_analyze(db, files):
    files("numbers", "(n int, kind text)", "".join(f"{i},k{i % 4}\n" for i in range(5000)))
    db.execute("SET default_statistics_target = 1; ANALYZE numbers")
    assert db.execute("SELECT reltuples FROM pg_class WHERE relname = 'numbers'").fetchone() == (
        5000,
    )
    [[bounds]] = db.execute(
        "SELECT histogram_bounds::text::int[] FROM pg_stats "
        "WHERE attname = 'n' AND tablename = 'numbers'"
    )
    assert bounds[0] < 500 and bounds[-1] > 4500
    scan = db.execute("EXPLAIN (FORMAT JSON) TABLE numbers").fetchone()[0][0]["Plan"]
    assert scan["Plan Rows"] == 5000


def test_as_a_partition_under_row_security(db, files):
    db.execute("CREATE TABLE events (year int, owner text, note text) PARTITION BY LIST (year)")
    db.execute("CREATE TABLE recent PARTITION OF events DEFAULT")
    db.execute("INSERT INTO events VALUES (2025, 'me', 'new')")
    files("old", "PARTITION OF events FOR VALUES IN (2020)", "2020,me,mine\n2020,you,secret\n")
    assert db.execute("SELECT count(*) FROM events").fetchone() == (3,)
    assert "old" not in plan(db, "SELECT * FROM events WHERE year = 2025")

    role = f"reader_{uuid.uuid4().hex}"
    db.execute(
        f"""CREATE ROLE {role}; GRANT SELECT ON events TO {role};
            ALTER TABLE events ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON events USING (upper(owner) = 'ME'); SET ROLE {role}"""
    )
    query = "SELECT note FROM events WHERE year = 2020 AND note LIKE '%e%'"
    assert db.execute(query).fetchall() == [("mine",)]
    assert plan(db, query).endswith("Device Filter: (year = 2020)")


def test_rescans_locks_and_cursors(db, files):
    files("pairs", "(a int, b int)", "".join(f"{i},{i * i}\n" for i in range(300)))
    db.execute("SET gpuxml.batch_size = 512; CREATE TEMP TABLE t AS SELECT 7 AS a, 0 AS b")
    firsts = "SELECT (SELECT b FROM pairs WHERE a >= n LIMIT 1) FROM generate_series(0, 300, 100) n"
    assert db.execute(firsts).fetchall() == [(0,), (10000,), (40000,), (None,)]
    assert db.execute(
        "UPDATE t SET b = p.b FROM pairs p WHERE p.a = t.a RETURNING t.b"
    ).fetchall() == [(49,)]
    db.execute("DECLARE k SCROLL CURSOR FOR SELECT a FROM pairs WHERE a > 10")
    assert db.execute("FETCH LAST k").fetchone() == (299,)
    assert db.execute("FETCH ABSOLUTE 2 k").fetchone() == (12,)
