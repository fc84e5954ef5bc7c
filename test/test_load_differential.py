"""Loads the same rows with COPY and by each route, and expects the same tables or SQLSTATE."""

import random
from dataclasses import dataclass, field
from xml.sax.saxutils import escape

import psycopg
import pytest
from conftest import SEED, connect

ROWS = 1500
ROUTES = ["auto", "pages", "tuples", "copy"]
PLAIN = "CREATE TABLE t (id int, code text, note text);"
PARTITIONED = "CREATE TABLE t (id int, code text, note text) PARTITION BY RANGE (id);"
PARTS = f"""{PARTITIONED}
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (900) PARTITION BY HASH (id);
    CREATE TABLE even PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE odd PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE high (note text, gone int, code text, id int);
    ALTER TABLE high DROP gone;
    ALTER TABLE t ATTACH PARTITION high FOR VALUES FROM (900) TO (MAXVALUE);"""

# The foreign server is the test's own.
REMOTE = """
    CREATE TABLE remote (id int UNIQUE, code text, note text);
    CREATE FOREIGN TABLE {name} (id int, code text, note text) SERVER loopback
    OPTIONS (table_name 'remote', batch_size '{batch}');"""

COMMON = """
    CREATE TABLE log (n serial, entry text);
    CREATE FUNCTION note_row() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO log (entry) VALUES (concat(TG_WHEN, TG_TABLE_NAME, NEW)); RETURN NEW; END';
    CREATE FUNCTION note_all() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO log (entry) SELECT sum(hashtext(a::text)) FROM added a; RETURN NULL; END';
    CREATE FUNCTION edit_row() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        IF NEW.id % 5 = 0 THEN RETURN NULL; END IF;
        IF NEW.id % 100 = 1 THEN NEW.code := (SELECT count(*) FROM t); END IF;
        RETURN NEW;
    END$$;
    CREATE FUNCTION move_row() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.id := 1; RETURN NEW; END';"""


def trigger(when, table, function):
    return f"CREATE TRIGGER {function} {when} INSERT ON {table} FOR EACH ROW {run(function)}"


def run(function):
    return f"EXECUTE FUNCTION {function}();"


@dataclass
class Case:
    setup: str
    error: str | None = None
    columns: list[str] = field(default_factory=list)
    changes: dict[int, tuple] = field(default_factory=dict)  # rows to put in place of others
    session: str = ""  # runs in the load's transaction
    shuffled: bool = False


def table(definition, rest="", **others):
    return Case(f"CREATE TABLE t ({definition}) {rest};", **others)


def with_extra(column, before="", **others):
    setup = f"{before} CREATE TABLE t (id int, extra {column}, code text, note text);"
    return Case(setup, columns=["id", "code", "note"], **others)


def indexed(*definitions, **others):
    return Case(PLAIN + "".join(f"CREATE {each};" for each in definitions), **others)


DUPLICATE = {1200: (700, "again", "x")}
AS_USER = "SET LOCAL ROLE load_user"

CASES = {
    "plain": Case(PLAIN),
    "unlogged": Case(PLAIN + "ALTER TABLE t SET UNLOGGED"),
    "temporary": Case("CREATE TEMP TABLE t (id int PRIMARY KEY, code text, note text)"),
    "new": Case("", session=PLAIN + "ALTER TABLE t ADD PRIMARY KEY (id)"),
    "in use": Case(
        PLAIN + "INSERT INTO t SELECT -i, 'old', 'x' FROM generate_series(1, 3000) i;"
        "CREATE UNIQUE INDEX ON t (id); DELETE FROM t WHERE id % 3 = 0"
    ),
    "fillfactor": table("id int, code text, note text", "WITH (fillfactor = 10)"),
    "toast target": table("id int, code text, note text", "WITH (toast_tuple_target = 128)"),
    "external": Case(PLAIN + "ALTER TABLE t ALTER note SET STORAGE EXTERNAL"),
    "main": Case(PLAIN + "ALTER TABLE t ALTER note SET STORAGE MAIN"),
    "too big": Case(PLAIN + "ALTER TABLE t ALTER note SET STORAGE PLAIN", "54000"),
    "altered": Case(
        "CREATE TABLE t (gone text, id int, code text); INSERT INTO t VALUES ('x', 0, 'old');"
        "ALTER TABLE t DROP gone, ADD note text DEFAULT 'old'"
    ),
    "inherited": Case(PLAIN + "CREATE TABLE child () INHERITS (t)"),
    "rule": Case(PLAIN + "CREATE RULE r AS ON INSERT TO t DO INSTEAD NOTHING"),
    "typmod": table("id int, code varchar(2), note text", error="22001"),
    "not null": table("id int NOT NULL, code text NOT NULL, note text"),
    "not null broken": table("id int, code text, note text NOT NULL", error="23502"),
    "not null left out": with_extra("int NOT NULL", error="23502"),
    "check": table("id int CHECK (id > 0), code text, note text, CHECK (tableoid <> 0)"),
    "check broken": table("id int CHECK (id <> 1400), code text, note text", error="23514"),
    "domain": Case("CREATE DOMAIN d int CHECK (VALUE > 0); CREATE TABLE t (id d, c text, n text)"),
    "domain broken": Case(
        "CREATE DOMAIN d int CHECK (VALUE <> 77); CREATE TABLE t (id d, c text, n text)", "23514"
    ),
    "default": with_extra("text DEFAULT repeat('ab', 2000)"),
    "domain default": with_extra("d", "CREATE DOMAIN d int DEFAULT 7;"),
    "failing default": with_extra("int DEFAULT 1 / 0", error="22012"),
    "unused failing default": table("id int DEFAULT 1 / 0, code text, note text"),
    "volatile default": with_extra(
        "int DEFAULT so_far()",
        "CREATE FUNCTION so_far() RETURNS int LANGUAGE plpgsql AS"
        "'BEGIN RETURN count(*) FROM t; END';",
    ),
    "toasted default": with_extra(
        "text DEFAULT stored()",
        "CREATE TABLE s AS SELECT string_agg(md5(i::text), '') v FROM generate_series(1, 99) i;"
        "CREATE FUNCTION stored() RETURNS text STABLE LANGUAGE sql AS 'SELECT v FROM s';",
    ),
    "serial": with_extra("bigserial PRIMARY KEY"),
    "identity": with_extra("int GENERATED ALWAYS AS IDENTITY"),
    "identity given": table("id int GENERATED ALWAYS AS IDENTITY, code text, note text"),
    "generated": table(
        "id int, n int GENERATED ALWAYS AS (length(note)) STORED, c text, note text"
    ),
    "generated given": table(
        "id int GENERATED ALWAYS AS (1) STORED, code text, note text",
        columns=["id", "code", "note"],
        error="42P10",
    ),
    "columns reordered": table("note text, id int, code text", columns=["id", "code", "note"]),
    "column unknown": Case(PLAIN, "42703", ["id", "code", "nope"]),
    "column twice": Case(PLAIN, "42701", ["id", "code", "code"]),
    "unique": indexed("UNIQUE INDEX ON t (id)"),
    "unique shuffled": indexed("UNIQUE INDEX ON t (id)", shuffled=True),
    "unique broken": indexed("UNIQUE INDEX ON t (id)", error="23505", changes=DUPLICATE),
    "unique broken at once": indexed(
        "UNIQUE INDEX ON t (id)", error="23505", changes={1200: (1200, "again", "x")}
    ),
    "unique below old rows": Case(
        PLAIN + "CREATE UNIQUE INDEX ON t (id); INSERT INTO t VALUES (1300)", "23505"
    ),
    "null keys": indexed(
        "UNIQUE INDEX ON t (id)", "INDEX ON t (id NULLS FIRST)", changes={600: (None, "a", "b")}
    ),
    "many indexes": indexed(
        "INDEX ON t (id DESC)",
        "INDEX ON t (id, id)",
        "INDEX ON t (id) INCLUDE (code)",
        "INDEX ON t (id) WHERE code = 'c1'",
        "INDEX ON t (md5(note))",
        "INDEX ON t USING hash (code)",
        "INDEX ON t USING brin (id)",
    ),
    "small keys": table("id smallint PRIMARY KEY, code text, note text"),
    "wide keys": table("id bigint PRIMARY KEY, c text, n text", changes={0: (-(2**62), "a", "b")}),
    "index entry too big": indexed("INDEX ON t (note)", error="54000"),
    "deferred": table(
        "id int UNIQUE INITIALLY DEFERRED, c text, n text", error="23505", changes=DUPLICATE
    ),
    "exclusion": table(
        "id int, c text, n text, EXCLUDE (id WITH =)", error="23P01", changes=DUPLICATE
    ),
    "foreign key": table("id int PRIMARY KEY REFERENCES t, code text, note text"),
    "foreign key broken": Case(
        "CREATE TABLE p AS SELECT generate_series(1, 1400) id; ALTER TABLE p ADD UNIQUE (id);"
        "CREATE TABLE t (id int REFERENCES p (id), code text, note text)",
        "23503",
    ),
    "before trigger": Case(PLAIN + trigger("BEFORE", "t", "edit_row")),
    "after trigger": Case(PLAIN + trigger("AFTER", "t", "note_row")),
    "replica role": Case(
        PLAIN + trigger("BEFORE", "t", "edit_row"),
        session="SET LOCAL session_replication_role = replica",
    ),
    "statement triggers": Case(
        f"""{PLAIN} CREATE TRIGGER b BEFORE INSERT ON t {run("note_row")}
        CREATE TRIGGER a AFTER INSERT ON t REFERENCING NEW TABLE added {run("note_all")}"""
    ),
    "partitions": Case(PARTS + "ALTER TABLE t ADD PRIMARY KEY (id)", shuffled=True),
    "partitions in order": Case(PARTS + "ALTER TABLE t ADD PRIMARY KEY (id)"),
    "partition triggers": Case(PARTS + trigger("BEFORE", "odd", "edit_row"), shuffled=True),
    "partition transitions": Case(
        PARTS + f"CREATE TRIGGER a AFTER INSERT ON t REFERENCING NEW TABLE added {run('note_all')}"
    ),
    "partition defaults": Case(
        PARTS + "ALTER TABLE t ADD extra serial", columns=["id", "code", "note"]
    ),
    "partition check": Case(PARTS + "ALTER TABLE high ADD CHECK (id <> 1000)", "23514"),
    "moved out of partition": Case(PARTS + trigger("BEFORE", "high", "move_row"), "23514"),
    "no partition": Case(PARTS + "DROP TABLE high", "23514"),
    "many partitions": Case(
        PARTITIONED
        + "".join(
            f"CREATE TABLE t{i} PARTITION OF t FOR VALUES FROM ({i}) TO ({i + 40});"
            for i in range(0, ROWS + 1, 40)
        ),
        shuffled=True,
    ),
    "outside own bounds": Case(
        "CREATE TABLE p (id int, code text, note text) PARTITION BY RANGE (id);"
        "CREATE TABLE t PARTITION OF p FOR VALUES FROM (0) TO (1000)",
        "23514",
    ),
    "foreign": Case(REMOTE.format(name="t", batch=1)),
    "foreign batches": Case(REMOTE.format(name="t", batch=70)),
    "foreign error": Case(REMOTE.format(name="t", batch=70), "23505", changes=DUPLICATE),
    "foreign trigger": Case(REMOTE.format(name="t", batch=70) + trigger("AFTER", "t", "note_row")),
    "foreign partition": Case(
        PARTS
        + REMOTE.format(name="far", batch=70)
        + "DROP TABLE high; ALTER TABLE t ATTACH PARTITION far DEFAULT",
        shuffled=True,
    ),
    "view": Case(
        "CREATE TABLE b (id int, code text, note text); CREATE VIEW t AS TABLE b", "42809"
    ),
    "view with trigger": Case(
        "CREATE VIEW t AS SELECT 1 AS id, '' AS code, '' AS note;"
        + trigger("INSTEAD OF", "t", "note_row")
    ),
    "materialized view": Case("CREATE MATERIALIZED VIEW t AS SELECT 1 a, '' b, '' c", "42809"),
    "sequence": Case("CREATE SEQUENCE t", "42809"),
    "index": Case("CREATE INDEX t ON log (n)", "42809"),
    "no right": Case(PLAIN, "42501", session=AS_USER),
    "column rights": Case(
        PLAIN + "ALTER TABLE t ADD x int; GRANT INSERT (id, code, note) ON t TO load_user",
        columns=["id", "code", "note"],
        session=AS_USER,
    ),
    "column right missing": Case(
        PLAIN + "GRANT INSERT (id, code) ON t TO load_user", "42501", session=AS_USER
    ),
    "read only": Case(PLAIN, "25006", session="SET TRANSACTION READ ONLY"),
    "read only temporary": Case(
        "CREATE TEMP TABLE t (id int, code text, note text)", session="SET TRANSACTION READ ONLY"
    ),
}


def make_rows():
    generator = random.Random(SEED)

    def note(number):
        if number % 13 == 0:
            return None
        if number % 170 == 0:
            return generator.randbytes(generator.randrange(4500, 7000)).hex()
        if number % 90 == 0:
            return "squeezes well " * generator.randrange(150, 900)
        return "é" * generator.randrange(1, 80)

    return [(number, f"c{number % 200}", note(number)) for number in range(1, ROWS + 1)]


BASE_ROWS = make_rows()


def rows_of(case):
    rows = [case.changes.get(index, row) for index, row in enumerate(BASE_ROWS)]
    if case.shuffled:
        random.Random(SEED).shuffle(rows)
    return rows


def as_tsv(rows):
    return "".join("\t".join("\\N" if v is None else str(v) for v in row) + "\n" for row in rows)


def by_copy(db, case):
    names = f"({', '.join(case.columns)})" if case.columns else ""
    cursor = db.cursor()
    with cursor.copy(f"COPY t {names} FROM STDIN") as copy:
        copy.write(as_tsv(rows_of(case)))
    return cursor.rowcount


def options_of(case):
    return psycopg.types.json.Jsonb({"columns": case.columns or None})


def by_tsv(db, case):
    query = "SELECT rows_loaded FROM gpu_tsv_load('t', %s::text, %s)"
    return db.execute(query, [as_tsv(rows_of(case)), options_of(case)]).fetchone()[0]


def by_xml(db, case):
    def element(row):
        values = zip(["id", "code", "note"], row, strict=True)
        return "".join(f"<{k}>{escape(str(v))}</{k}>" for k, v in values if v is not None)

    document = "<t>" + "".join(f"<r>{element(row)}</r>" for row in rows_of(case)) + "</t>"
    query = "SELECT rows_loaded FROM gpu_xml_load('t', %s::text, '/t/r', options => %s)"
    return db.execute(query, [document, options_of(case)]).fetchone()[0]


def contents(db):
    """Every table's rows, once amcheck has passed it."""
    relations = """SELECT oid::regclass::text, relname, relkind::text, relam = 403 FROM pg_class
                   WHERE relnamespace IN ('loaded'::regnamespace, pg_my_temp_schema())"""
    found = {}
    for relation, name, kind, is_btree in db.execute(relations).fetchall():
        if kind == "r":
            faults = "SELECT * FROM public.verify_heapam(%s, check_toast => true)"
            assert db.execute(faults, [relation]).fetchall() == []
            rows = f"SELECT count(*), sum(hashtextextended(r::text, 0)) FROM ONLY {relation} r"
            found[name] = db.execute(rows).fetchone()
        elif kind == "i" and is_btree:
            db.execute("SELECT public.bt_index_parent_check(%s, true, true)", [relation])
    return found


def outcome(db, case, load, route="auto"):
    db.execute("DISCARD TEMP; DROP SCHEMA IF EXISTS loaded CASCADE; CREATE SCHEMA loaded")
    db.execute("GRANT USAGE ON SCHEMA loaded TO load_user; SET search_path = loaded, public")
    db.execute(f"SET gpuxml.route = {route}; {COMMON} {case.setup}")
    try:
        with db.transaction():
            db.execute(case.session)
            count = load(db, case)
    except psycopg.Error as error:
        return error.sqlstate, contents(db)
    return count, contents(db)


@pytest.fixture(scope="module", autouse=True)
def helpers():
    with connect() as db:
        db.execute(
            f"""CREATE EXTENSION IF NOT EXISTS amcheck; CREATE EXTENSION postgres_fdw;
            CREATE ROLE load_user;
            CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{db.info.host}', port '{db.info.port}', dbname '{db.info.dbname}');
            CREATE USER MAPPING FOR CURRENT_USER SERVER loopback"""
        )
        yield
        db.execute("DROP SCHEMA IF EXISTS loaded CASCADE; DROP EXTENSION postgres_fdw CASCADE")
        db.execute("DROP ROLE load_user")


def expected_outcome(db, case):
    expected = outcome(db, case, by_copy)
    assert expected[0] == case.error if case.error else expected[0] > ROWS / 2
    return expected


@pytest.mark.parametrize("name", CASES)
def test_routes_agree_with_copy(name):
    with connect("host") as db:
        expected = expected_outcome(db, CASES[name])
        for route in ROUTES:
            db.execute(f"SET gpuxml.batch_size = {0 if route == 'auto' else 40000}")
            assert outcome(db, CASES[name], by_tsv, route) == expected, route


@pytest.mark.parametrize("load", [by_tsv, by_xml])
@pytest.mark.parametrize("name", ["unique", "unique broken", "partition triggers", "serial"])
def test_devices_agree_with_copy(db, name, load):
    db.execute("SET gpuxml.batch_size = 30000")
    assert outcome(db, CASES[name], load, "pages") == expected_outcome(db, CASES[name])
