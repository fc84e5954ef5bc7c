"""on_conflict, and the other loads that run as a real INSERT, against INSERT itself."""

import json
import random
import threading
import uuid

import psycopg
import pytest
from conftest import SEED, connect
from driver.server import wait_until
from psycopg import errors

COLUMNS = "id int, code text, n int, kept text DEFAULT 'new'"
TRIGGERS = """
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        INSERT INTO log VALUES (concat_ws(' ', TG_WHEN, TG_OP, TG_LEVEL, OLD, NEW));
        RETURN NEW;
    END$$;
    CREATE TRIGGER a BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note();
    CREATE TRIGGER b AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note();
    CREATE TRIGGER c BEFORE INSERT OR UPDATE ON t EXECUTE FUNCTION note();
    CREATE TRIGGER d AFTER INSERT OR UPDATE ON t EXECUTE FUNCTION note();"""
PARTITIONS = """ PARTITION BY HASH (id);
    CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);"""

# The table, its key, and whether new rows can go to pages.
TABLES = {
    "plain": (f"({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX ON t (n);", ["id"], True),
    "pair": (f"({COLUMNS}, UNIQUE (code, id));", ["id", "code"], True),
    "generated": (
        f"({COLUMNS}, g int GENERATED ALWAYS AS (id / 2) STORED UNIQUE);",
        ["g"],
        False,
    ),
    "triggers": (f"({COLUMNS}, PRIMARY KEY (id));{TRIGGERS}", ["id"], False),
    "partitions": (f"({COLUMNS}, PRIMARY KEY (id)){PARTITIONS}", ["id"], False),
    "partitions, triggers": (f"({COLUMNS}, PRIMARY KEY (id)){PARTITIONS}{TRIGGERS}", ["id"], False),
}
KEYS = {"id": lambda row: row[0], "code": lambda row: row[1], "g": lambda row: row[0] // 2}


@pytest.fixture
def schema(db):
    name = f"s_{uuid.uuid4().hex}"
    db.execute(f"CREATE SCHEMA {name}; SET search_path = {name}, public")
    db.execute("CREATE EXTENSION IF NOT EXISTS amcheck SCHEMA public")
    yield name
    db.execute(f"RESET ROLE; DROP SCHEMA {name} CASCADE")


def as_csv(rows):
    return "id,code,n\n" + "".join(f"{id},{code or ''},{n}\n" for id, code, n in rows)


def load(db, text, table="t", **options):
    query = "SELECT rows_loaded FROM gpu_csv_load(%s, %s::text, %s)"
    return db.execute(query, [table, text, json.dumps(options)]).fetchone()[0]


def last_of_each_key(rows, key):
    def key_of(number):
        values = tuple(KEYS[column](rows[number]) for column in key)
        return number if None in values else values

    return [rows[i] for i in sorted({key_of(i): i for i in range(len(rows))}.values())]


def state(db):
    rows = db.execute("SELECT * FROM t ORDER BY t::text").fetchall()
    return rows, db.execute("SELECT line FROM log ORDER BY no").fetchall()


@pytest.mark.parametrize("present", [0.05, 0.8])
@pytest.mark.parametrize("action", ["skip", "update"])
@pytest.mark.parametrize("name", TABLES)
def test_as_insert_on_conflict(db, schema, name, action, present):
    definition, key, takes_pages = TABLES[name]
    rng = random.Random(f"{SEED} {name} {action} {present}")
    count = 3000 if takes_pages else 300
    rows = [(rng.randrange(4 * count), rng.choice(["a", "a", "b", None]), n) for n in range(count)]
    old = [(id, code, -1) for id, code, _ in rows if rng.random() < present]
    insert = "INSERT INTO t (id, code, n) SELECT * FROM unnest(%s::int[], %s::text[], %s::int[])"

    def columns(rows):
        return [list(column) for column in zip(*rows, strict=True)]

    db.execute(f"CREATE TABLE log (line text, no serial); CREATE TABLE t {definition}")
    db.execute(f"{insert} ON CONFLICT DO NOTHING", columns(old))
    db.execute("UPDATE t SET kept = 'mine'; DELETE FROM t WHERE id % 10 = 0; TRUNCATE log")
    db.execute(f"SET gpuxml.batch_size = {rng.choice([0, 4096])}")

    updates = ", ".join(f"{c} = excluded.{c}" for c in ("id", "code", "n") if c not in key)
    with db.transaction(force_rollback=True):
        what = "NOTHING" if action == "skip" else f"UPDATE SET {updates}"
        given = rows if action == "skip" else last_of_each_key(rows, key)
        cursor = db.execute(f"{insert} ON CONFLICT ({', '.join(key)}) DO {what}", columns(given))
        expected = cursor.rowcount, state(db)
    loaded = load(db, as_csv(rows), on_conflict=action, conflict_columns=key)
    route = db.execute("SELECT route FROM gpuxml_last_run()").fetchone()[0]
    assert (loaded, state(db)) == expected
    assert (route != "insert") == takes_pages
    indexes = "SELECT indexrelid FROM pg_index WHERE indrelid = 't'::regclass"
    if takes_pages:
        db.execute(f"SELECT bt_index_parent_check(indexrelid, true, true) FROM ({indexes}) i")


def test_an_update_sets_only_what_the_source_gives(db, schema):
    db.execute(
        """CREATE TABLE t (id int PRIMARY KEY, no int GENERATED ALWAYS AS IDENTITY, a text,
                           b text DEFAULT 'usual', c text);
           INSERT INTO t (id, a, b, c) VALUES (1, 'a', 'b', 'c'), (2, 'a', 'b', 'c')"""
    )
    assert load(db, "id,a\n1,x\n", on_conflict="update", columns=["id", "a", "b"]) == 1
    xml = "<r><i id='2'><a>y</a></i><i id='3'><a>z</a><b>given</b></i></r>"
    db.execute(
        """SELECT gpu_xml_load('t', %s::text, '/r/i', options => '{"on_conflict": "update"}')""",
        [xml],
    )
    assert db.execute("SELECT id, a, b, c FROM t ORDER BY id").fetchall() == [
        (1, "x", "b", "c"),
        (2, "y", "usual", "c"),
        (3, "z", "given", None),
    ]
    assert db.execute("SELECT no FROM t WHERE id < 3 ORDER BY id").fetchall() == [(1,), (2,)]
    mixed = r"ARRAY[E'id,a,c\n1,p,s\n', E'id,a,b,c\n2,q,r,s\n']"
    with pytest.raises(errors.BadCopyFileFormat, match='"b" is in some documents'):
        db.execute(f"""SELECT gpu_csv_load('t', {mixed}, '{{"on_conflict": "update"}}')""")


def test_conflicts_keep_their_long_values(db, schema):
    """Rows that are stored, found to conflict and deleted again have their values in TOAST."""
    rng = random.Random(SEED)
    rows = [(id, rng.randbytes(5000).hex() if id % 50 == 1 else "a", id) for id in range(3000)]
    db.execute("CREATE TABLE t (id int PRIMARY KEY, code text, n int)")
    db.execute("INSERT INTO t SELECT generate_series(1, 3000, 100)")
    assert load(db, as_csv(rows), on_conflict="update") == 3000
    db.execute("VACUUM t")
    assert db.execute("SELECT * FROM t ORDER BY id").fetchall() == rows
    assert db.execute("SELECT * FROM verify_heapam('t', check_toast => true)").fetchall() == []


@pytest.mark.parametrize(
    ("action", "count", "check"), [("skip", 40_000, ""), ("update", 3000, "CHECK (n >= 0)")]
)
def test_repeats_that_postgresql_toasted(db, schema, action, count, check):
    """Its chunks are of a later command than the load's, after a CHECK or earlier deletions."""
    rng = random.Random(SEED)
    rows = [(n // 2, rng.randbytes(1500).hex() if n % 1000 == 1 else "a", n) for n in range(count)]
    db.execute(f"CREATE TABLE t (id int PRIMARY KEY, code text, n int {check})")
    db.execute("SET maintenance_work_mem = '1MB'")
    assert load(db, as_csv(rows), on_conflict=action) == count // 2
    kept = rows[action == "update" :: 2]
    assert db.execute("SELECT id, code, n FROM t ORDER BY id").fetchall() == kept
    assert db.execute("SELECT * FROM verify_heapam('t', check_toast => true)").fetchall() == []


def test_rows_from_earlier_in_the_statement_are_old_rows(db, schema):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, code text, n int)")
    query = (
        "SELECT (gpu_csv_load('t', d, o)).rows_loaded FROM unnest(%s::text[], %s::jsonb[]) u(d, o)"
    )
    arguments = [["1,a,1\n2,a,2\n", "2,b,2\n3,b,3\n"], ["{}", '{"on_conflict": "update"}']]
    assert db.execute(query, arguments).fetchall() == [(2,), (2,)]


def test_a_key_from_a_sequence_is_drawn_once(db, schema):
    db.execute("CREATE TABLE t (id serial PRIMARY KEY, code text); INSERT INTO t VALUES (2, 'old')")
    with db.transaction(force_rollback=True):
        db.execute(
            """INSERT INTO t (code) VALUES ('a'), ('b'), ('c')
               ON CONFLICT (id) DO UPDATE SET code = excluded.code"""
        )
        expected = db.execute("TABLE t ORDER BY id").fetchall()
    db.execute("ALTER SEQUENCE t_id_seq RESTART")
    assert load(db, "code\na\nb\nc\n", on_conflict="update", header=True) == 3
    assert db.execute("TABLE t ORDER BY id").fetchall() == expected


def test_rejects_and_errors_name_their_lines(db, schema):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE, n int CHECK (n > 0))")
    db.execute("CREATE TABLE rejects OF gpu_reject; INSERT INTO t VALUES (1, 'a', 1)")
    options = {"on_conflict": "update", "on_error": "skip", "reject_table": "rejects"}
    assert load(db, "id,code,n\n1,b,2\nx,c,3\n", **options) == 1
    assert db.execute("SELECT line FROM rejects").fetchall() == [(3,)]
    for line, error in (("3,b,1", errors.UniqueViolation), ("3,z,0", errors.CheckViolation)):
        with pytest.raises(error) as raised:
            load(db, f"id,code,n\n2,c,1\n{line}\n4,d,1\n", on_conflict="update")
        assert 'CSV line 3, row 2, loading "t"' in raised.value.diag.context
    assert db.execute("TABLE t").fetchall() == [(1, "b", 2)]


@pytest.mark.parametrize("batch_size", [0, 65536])
def test_ascending_keys_with_a_few_conflicts(db, schema, batch_size):
    """Their duplicates are set aside several times during the load."""
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    db.execute(f"CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id), CHECK (kept = 'new' OR n > 0))")
    db.execute("INSERT INTO t SELECT i, 'old', 1, 'mine' FROM generate_series(17, 90000, 17) i")
    rows = [(id, "a", id) for id in range(1, 90_001)]
    for id in (17, 17 * 2500, 17 * 5294):
        with pytest.raises(errors.CheckViolation) as raised:
            load(db, as_csv([*rows[: id - 1], (id, "a", 0), *rows[id:]]), on_conflict="update")
        assert f"CSV line {id + 1}, row {id}," in raised.value.diag.context
    assert load(db, as_csv([*rows, (34, "b", 1), (35, "b", 1)]), on_conflict="update") == len(rows)
    rows[33:35] = [(34, "b", 1), (35, "b", 1)]
    expected = [(*row, "new" if row[0] % 17 else "mine") for row in rows]
    assert db.execute("SELECT * FROM t ORDER BY id").fetchall() == expected
    db.execute("SELECT bt_index_parent_check('t_pkey', true, true)")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("id int", {"on_conflict": "update"}, "no primary key"),
        ("id int UNIQUE", {"conflict_columns": ["id"]}, "needs on_conflict"),
        ("id int", {"on_conflict": "skip", "conflict_columns": ["id"]}, "no unique index"),
        ("id int", {"on_conflict": "skip", "conflict_columns": ["x"]}, "does not exist"),
        ("id int PRIMARY KEY DEFERRABLE", {"on_conflict": "skip"}, "deferrable"),
        ("id int", {"on_conflict": "merge"}, '"error", "skip" or "update"'),
    ],
)
def test_refusals(table, options, message):
    with connect("host") as db:
        db.execute(f"CREATE TEMP TABLE t ({table})")
        with pytest.raises(psycopg.Error, match=message):
            load(db, "1\n", **options)
        with pytest.raises(errors.FeatureNotSupported):
            db.execute("SELECT gpuxml_spooled_rows(NULL::t)")


def test_privileges_and_row_security(db, schema):
    role = f"r_{uuid.uuid4().hex}"
    db.execute(
        f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role};
            CREATE TABLE t (id int PRIMARY KEY, code text, n int); GRANT INSERT ON t TO {role};
            SET ROLE {role}"""
    )
    with pytest.raises(errors.InsufficientPrivilege):
        load(db, "1,a,1\n", on_conflict="update")
    db.execute(
        f"""RESET ROLE; GRANT ALL ON t TO {role}; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON t USING (code = 'mine'); INSERT INTO t VALUES (9, 'theirs', 0);
            SET ROLE {role}"""
    )
    assert load(db, "1,mine,1\n2,mine,2\n") == 2
    assert load(db, "2,mine,3\n", on_conflict="update") == 1
    for text, options in (
        ("3,mine,1\n4,theirs,1\n", {}),
        ("3,mine,1\n9,mine,1\n", {"on_conflict": "update"}),
    ):
        with pytest.raises(errors.InsufficientPrivilege, match="row-level security") as raised:
            load(db, text, **options)
        assert "line 2" in raised.value.diag.context
    with db.cursor().copy("COPY t FROM STDIN (FORMAT gpu_csv) WHERE code = 'mine'") as copy:
        copy.write(b"5,mine,5\n6,theirs,6\n")
    db.execute("RESET ROLE")
    assert db.execute("SELECT id, n FROM t ORDER BY id").fetchall() == [
        (1, 1),
        (2, 3),
        (5, 5),
        (9, 0),
    ]


def test_a_shred_fills_referenced_tables_first(db, schema):
    db.execute(
        """CREATE TABLE o (no int PRIMARY KEY, state text);
           CREATE TABLE l (sku text UNIQUE, no int REFERENCES o); INSERT INTO o VALUES (1, 'old')"""
    )
    tables = [
        {"table": "l", "row_path": "/r/o/l", "paths": {"no": "../@no"}, "on_conflict": "skip"},
        {"table": "o", "row_path": "/r/o"},
    ]
    xml = "<r><o no='1' state='new'><l sku='a'/></o><o no='2'><l sku='a'/><l sku='b'/></o></r>"
    query = """SELECT rows_loaded FROM gpu_xml_shred(%s::text, %s, '{"on_conflict": "update"}')"""
    assert db.execute(query, [xml, json.dumps(tables)]).fetchall() == [(2,), (2,)]
    assert db.execute("SELECT * FROM l JOIN o USING (no) ORDER BY no").fetchall() == [
        (1, "a", "new"),
        (2, "b", None),
    ]


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("action", ["skip", "update"])
def test_beside_a_writer_of_the_same_keys(db, schema, action, ending):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, code text, n int)")
    counts = []
    text = as_csv([(id, "loaded", id) for id in range(3000)])
    loader = threading.Thread(target=lambda: counts.append(load(db, text, on_conflict=action)))
    with connect() as other:
        other.execute(f"BEGIN; INSERT INTO {schema}.t VALUES (7, 'other', 0), (2900, 'other', 0)")
        waiting = f"SELECT pg_blocking_pids({db.info.backend_pid}) <> '{{}}'"
        loader.start()
        wait_until(lambda: other.execute(waiting).fetchone()[0])
        other.execute(ending)
    loader.join()
    theirs = 2 if (action, ending) == ("skip", "COMMIT") else 0
    assert counts == [3000 - theirs]
    totals = "SELECT count(*), count(DISTINCT id), count(*) FILTER (WHERE code = 'other') FROM t"
    assert db.execute(totals).fetchone() == (3000, 3000, theirs)


@pytest.mark.parametrize("action", ["skip", "update"])
def test_an_unseen_conflict_fails_a_repeatable_read(db, schema, action):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, code text, n int)")
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
    with connect() as other:
        other.execute(f"INSERT INTO {schema}.t VALUES (7, 'other', 0)")
    with pytest.raises(errors.SerializationFailure):
        load(db, as_csv([(id, "loaded", id) for id in range(3000)]), on_conflict=action)
    db.execute("ROLLBACK")
