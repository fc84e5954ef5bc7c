"""GpuContains gives the rows of the plain plan, or steps aside."""

import re

import psycopg
import pytest
from conftest import connect
from plans import Node, after_concurrent, plan_of

NODE = Node("GpuContains", "gpuxml.enable_batching")
FOUND = "gpu_contains('{ab,ff0,é1}', body)"
BY_STRPOS = "(strpos(body, 'ab') + strpos(body, 'ff0') + strpos(body, 'é1') > 0)"

# Texts are short, compressed, out of line, empty and NULL; some rows are mostly not text.
SCHEMA = """
    CREATE SCHEMA batching;
    SET search_path = batching, public;
    CREATE TABLE docs (id int, gone text, body text, kind int, extra varchar);
    INSERT INTO docs
        SELECT i, 'x',
               CASE WHEN i % 97 = 0 THEN NULL
                    WHEN i % 101 = 0 THEN ''
                    WHEN i % 500 = 1 THEN repeat('xy', 4000) || md5(i::text)
                    WHEN i % 1000 = 2 THEN
                        (SELECT string_agg(translate(md5((i + j)::text), 'af', 'zy'), '')
                         FROM generate_series(1, 800) j) || md5(i::text)
                    ELSE repeat('é', i % 3) || md5(i::text) END,
               i % 5, CASE WHEN i % 7 = 0 THEN repeat(md5((-i)::text), 9) END
        FROM generate_series(1, 6000) i;
    ALTER TABLE docs DROP gone, ADD late text DEFAULT 'a late column';
    DELETE FROM docs WHERE id % 13 = 0;
    CREATE TABLE words AS SELECT i % 3 AS list, substr(md5(i::text), 1, 3) AS word
                          FROM generate_series(1, 12) i;
    CREATE TABLE parts (LIKE docs) PARTITION BY RANGE (id);
    CREATE TABLE part_1 PARTITION OF parts FOR VALUES FROM (0) TO (3000);
    CREATE TABLE part_2 (late text, extra varchar, kind int, body text, id int);
    ALTER TABLE parts ATTACH PARTITION part_2 DEFAULT;
    INSERT INTO parts TABLE docs;
    ANALYZE docs, words, parts;
    CREATE ROLE batching_reader;
    GRANT USAGE ON SCHEMA batching TO batching_reader;
    GRANT SELECT ON docs TO batching_reader;
    CREATE FUNCTION spy(id int, body text) RETURNS text LANGUAGE plpgsql STABLE COST 0.001
        AS 'BEGIN ASSERT id % 5 = 1, ''leak''; RETURN body; END';
"""


@pytest.fixture(scope="module", autouse=True)
def schema(extension):
    with connect() as connection:
        connection.execute(SCHEMA)
        yield
        connection.execute("DROP SCHEMA batching CASCADE; DROP ROLE batching_reader")


def prepared(connection):
    connection.execute("SET search_path = batching, public; SET jit = off")
    return connection


@pytest.fixture
def host():
    """For what does not depend on the device. The plain plan launches kernels for every row."""
    with connect("host") as connection:
        yield prepared(connection)


@pytest.mark.parametrize("batch_size", [0, 2000])
def test_against_strpos(db, batch_size):
    prepared(db).execute(f"SET gpuxml.batch_size = {batch_size}")
    for condition, reference in [
        (FOUND, BY_STRPOS),
        (f"NOT {FOUND}", f"NOT {BY_STRPOS}"),
        (
            'gpu_contains(\'{AB,c}\', body, \'{"match": "all", "ignore_case": true}\')',
            "body LIKE '%ab%' AND body LIKE '%c%'",
        ),
        ("gpu_contains('{ab}', '<a href=ab>' || body, '{\"html\": true}')", "body LIKE '%ab%'"),
    ]:
        query = "SELECT ctid, md5(docs::text) FROM docs WHERE "
        assert "GpuContains" in plan_of(db, query + condition)
        assert db.execute(query + condition).fetchall() == db.execute(query + reference).fetchall()


def test_runs_on_the_device_in_batches(db, device):
    query = f"SELECT count(*) FROM docs WHERE {FOUND}"
    plan = plan_of(prepared(db), query, options="ANALYZE")
    [(name, kind, batches, rows)] = db.execute(
        "SELECT device, device_type, batches, rows FROM gpuxml_last_run()"
    )
    assert kind == device.replace("shape", "cpu")
    assert f"Device: {name}\n" in plan
    assert f"Batches: {batches}\n" in plan
    assert batches < 10
    assert [(rows,)] == db.execute("SELECT count(body) FROM docs").fetchall()


def test_overlapped_batches_turn_and_stop(db):
    prepared(db).execute("SET gpuxml.batch_size = 1500")
    with db.transaction():
        db.execute(f"DECLARE a CURSOR FOR SELECT id, body FROM docs WHERE {FOUND}")
        db.execute(f"DECLARE b CURSOR FOR SELECT id, body FROM docs WHERE {BY_STRPOS}")
        for step in ["FORWARD 90", "BACKWARD 70", "FORWARD 99", "FIRST", "FORWARD 60"]:
            with db.transaction(force_rollback=True):
                found = db.execute(f"FETCH {step} a").fetchall()
            assert found == db.execute(f"FETCH {step} b").fetchall()
    with pytest.raises(psycopg.errors.DivisionByZero):
        db.execute(f"SELECT 1 / (id - 999) FROM docs WHERE 1 / (id - 998) < 2 AND {FOUND}")


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT *, ctid, xmin, tableoid, docs FROM docs WHERE {FOUND}",
        f"SELECT id FROM docs WHERE kind < 3 AND {FOUND} AND gpu_contains('{{0}}', body)",
        "SELECT id FROM docs WHERE gpu_contains('{ab}', extra)",
        "SELECT id FROM docs WHERE gpu_contains('{late}', late)",
        "SELECT id FROM docs WHERE gpu_contains('{AB}', upper(body) || coalesce(extra, ''))",
        "SELECT count(*) FROM docs WHERE gpu_contains(ARRAY(SELECT word FROM words), body)",
        "SELECT count(*) FROM docs WHERE gpu_contains((SELECT NULL::text[]), body)",
        "SELECT count(*) FROM docs WHERE gpu_contains('{ab,NULL}', body)",
        "SELECT count(*) FROM docs WHERE NOT gpu_contains('{ab,NULL}', body)",
        "SELECT count(*) FROM docs WHERE NOT gpu_contains('{}', body)",
        "SELECT count(*) FROM docs WHERE gpu_contains('{\"\"}', body)",
        "SELECT count(*) FROM docs WHERE kind < 0 AND gpu_contains('{a}', body, '{\"slip\": 1}')",
        f"SELECT id FROM docs WHERE {FOUND} LIMIT 1000",
        f"""SELECT id, (SELECT max(word) FROM words WHERE list = kind) FROM docs
            WHERE {FOUND} AND id > (SELECT count(*) FROM words WHERE list = kind)""",
        f"SELECT id, word FROM docs JOIN words ON list = kind WHERE {FOUND} ORDER BY 1, 2",
        f"SELECT id, word FROM words LEFT JOIN docs ON list = kind AND {FOUND} ORDER BY 1, 2",
        f"SELECT *, tableoid FROM parts WHERE {FOUND}",
        """SELECT n, (SELECT sum(id) FROM docs
                      WHERE gpu_contains(ARRAY(SELECT word FROM words WHERE list = n), body))
           FROM generate_series(0, 3) n""",
        """SELECT n, found.* FROM generate_series(0, 3) n, LATERAL (
               SELECT id FROM docs
               WHERE gpu_contains(ARRAY[nullif(n, 2) || 'a'], body) AND kind <> n
               ORDER BY body LIMIT 5) found""",
    ],
)
def test_same_rows(host, query):
    NODE.check(host, query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM words WHERE gpu_contains('{a}', word)",
        f"SELECT id FROM docs WHERE random() < 2 AND {FOUND}",
        f"SELECT id FROM docs WHERE kind = 1 OR {FOUND}",
        "SELECT id FROM docs WHERE gpu_contains(ARRAY[kind::text], body)",
        f"SELECT id FROM docs TABLESAMPLE BERNOULLI (50) REPEATABLE (1) WHERE {FOUND}",
        "SELECT word, count(*) FROM words, docs WHERE gpu_contains(ARRAY[word], body) GROUP BY 1",
    ],
)
def test_steps_aside(host, query):
    NODE.check(host, query, used=False)


def test_compiled_expressions(host):
    host.execute("SET jit = on; SET jit_above_cost = 0")
    NODE.check(host, f"SELECT id + 1, late FROM docs WHERE kind < 3 AND {FOUND}")


def test_rescans_of_a_nested_loop(host):
    host.execute("SET enable_material = off; SET enable_hashjoin = off; SET enable_mergejoin = off")
    NODE.check(host, f"SELECT word, id FROM words LEFT JOIN docs ON list = kind AND {FOUND}")
    many = f"SELECT FROM docs WHERE kind > list AND {FOUND} OFFSET 300"
    NODE.check(host, f"SELECT * FROM words WHERE EXISTS ({many})")


def test_parameters(host):
    host.execute("SET plan_cache_mode = force_generic_plan")
    host.execute("""PREPARE q AS SELECT count(*), count(*) FILTER (WHERE gpu_contains($1, extra))
                    FROM docs WHERE gpu_contains($1, body, $2)""")
    assert "GpuContains" in plan_of(host, "EXECUTE q('{}', '{}')")
    for word in ["ab", "0", "ff"]:
        expected = host.execute(f"""SELECT count(*), count(*) FILTER (WHERE extra ~ '{word}')
                                    FROM docs WHERE body ~ '{word}' """).fetchall()
        assert host.execute(f"EXECUTE q('{{{word}}}', '{{}}')").fetchall() == expected


def test_correlated_keywords_are_not_taken_for_fixed(host):
    query = """SELECT n, (WITH k AS MATERIALIZED (SELECT word FROM words WHERE list = n)
                          SELECT count(*) FILTER (WHERE {}) FROM docs)
               FROM generate_series(0, 2) n"""
    expected = host.execute(query.format("body ~ ANY (ARRAY(TABLE k))")).fetchall()
    for keywords in ["TABLE k", "SELECT word FROM words WHERE list = n"]:
        condition = f"gpu_contains(ARRAY({keywords}), body)"
        assert host.execute(query.format(condition)).fetchall() == expected


@pytest.mark.parametrize("kind", ["CURSOR", "SCROLL CURSOR", "SCROLL CURSOR WITH HOLD"])
def test_cursors(host, kind):
    host.execute("SET cursor_tuple_fraction = 1")
    NODE.check_cursor(host, kind, f"SELECT id, body FROM docs WHERE kind > 0 AND {FOUND}")


def test_where_current_of(host):
    host.execute("SET cursor_tuple_fraction = 1")
    for lock in ["", "FOR UPDATE"]:
        with host.transaction(force_rollback=True):
            declaration = f"DECLARE c CURSOR FOR SELECT id FROM docs WHERE {FOUND} {lock}"
            assert "GpuContains" in plan_of(host, declaration)
            host.execute(declaration)
            last = host.execute("FETCH 40 c").fetchall()[-1]
            deleted = host.execute("DELETE FROM docs WHERE CURRENT OF c RETURNING id")
            assert deleted.fetchall() == [last]


def test_row_security_and_barrier_views(host):
    query = "SELECT id FROM {} WHERE gpu_contains('{{ab}}', spy(id, body))"
    with host.transaction(force_rollback=True):
        host.execute("""
            CREATE FUNCTION is_visible(kind int) RETURNS boolean LANGUAGE plpgsql STABLE COST 9999
                AS 'BEGIN RETURN kind = 1; END';
            ALTER TABLE docs ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON docs USING (is_visible(kind));
            CREATE VIEW barrier WITH (security_barrier) AS
                SELECT * FROM docs WHERE is_visible(kind);
            CREATE VIEW batched WITH (security_barrier) AS
                SELECT * FROM docs WHERE gpu_contains('{1}', kind::text);
            GRANT SELECT ON barrier, batched TO batching_reader;
            SET LOCAL ROLE batching_reader""")
        expected = host.execute("SELECT id FROM docs WHERE body ~ 'ab'").fetchall()
        assert NODE.check(host, query.format("barrier"), used=False) == expected
        assert NODE.check(host, query.format("batched")) == expected
        host.execute(
            "RESET ROLE; ALTER FUNCTION is_visible COST 100; SET LOCAL ROLE batching_reader"
        )
        assert NODE.check(host, query.format("docs")) == expected


def test_execute_privilege(host):
    with host.transaction(force_rollback=True):
        host.execute("REVOKE EXECUTE ON FUNCTION gpu_contains FROM PUBLIC")
        assert "GpuContains" in plan_of(host, f"SELECT FROM docs WHERE {FOUND}")
        host.execute("SET LOCAL ROLE batching_reader")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            host.execute(f"SELECT FROM docs WHERE {FOUND}")


def test_parallel_plans(db):
    prepared(db).execute("""
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET enable_material = off;
        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
        SET max_parallel_workers_per_gather = 2; SET cpu_tuple_cost = 1""")
    query = "SELECT count(*), sum(id) FROM {} WHERE {}"
    condition = "gpu_contains(ARRAY(SELECT word FROM words), body)"
    expected = db.execute(query.format("docs", "body ~ ANY (ARRAY(SELECT word FROM words))"))
    [totals] = expected.fetchall()
    db.execute("SET cpu_tuple_cost = 0.05")
    rescanned = f"SELECT t.* FROM (VALUES (1), (2)) v LEFT JOIN ({query}) t ON true"
    assert "Parallel Custom Scan (GpuContains)" in plan_of(db, rescanned.format("docs", condition))
    assert db.execute(rescanned.format("docs", condition)).fetchall() == [totals] * 2
    assert db.execute(query.format("parts", condition)).fetchall() == [totals]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, body FROM locked WHERE kind < 9 AND {} AND md5(late) ~ '.' FOR UPDATE",
        "UPDATE locked SET body = body || '!' WHERE kind < 9 AND {} RETURNING id, body",
        """DELETE FROM locked USING generate_series(0, 9) n WHERE n = kind AND {}
           RETURNING id, body""",
    ],
)
def test_concurrent_updates(host, query):
    change = """UPDATE batching.locked
                SET body = CASE id % 3 WHEN 0 THEN 'gone' ELSE 'ab ' || id END,
                    kind = kind + id % 2 * 5
                WHERE id < 600"""

    def race():
        host.execute(
            "DROP TABLE IF EXISTS locked; CREATE TABLE locked AS TABLE docs; ANALYZE locked"
        )
        return sorted(after_concurrent(host, change, query.format(FOUND)))

    rows = NODE.both_ways(host, race)
    assert "GpuContains" in plan_of(host, query.format(FOUND))
    assert any(body.startswith("ab ") for _, body in rows)
    assert not any(body.startswith("gone") for _, body in rows)


@pytest.mark.parametrize(
    "query",
    [
        "UPDATE raced SET n = n + kind FROM docs WHERE id = key AND {} RETURNING n, docs.*",
        "UPDATE raced SET n = n + kind FROM parts WHERE id = key AND {} RETURNING n, parts.*",
        "DELETE FROM raced WHERE key IN (SELECT id FROM docs WHERE {}) RETURNING *",
        "SELECT *, docs.ctid FROM raced JOIN docs ON id = key WHERE {} FOR UPDATE OF raced",
        """SELECT key, n, (SELECT max((ctid, tableoid, xmin, id)::text) FROM docs
                           WHERE kind = n / 10 AND {})
           FROM raced WHERE key < 4 FOR UPDATE""",
    ],
)
def test_concurrent_updates_of_another_table(host, query):
    def race():
        host.execute("""
            DROP TABLE IF EXISTS raced;
            CREATE TABLE raced AS SELECT generate_series(1, 200) AS key, 0 AS n;
            ANALYZE raced""")
        change = "UPDATE batching.raced SET n = 10"
        return sorted(after_concurrent(host, change, query.format(FOUND)))

    assert NODE.both_ways(host, race)
    assert "GpuContains" in plan_of(host, query.format(FOUND))


def test_runs_on_shards(host, new_database):
    shard = new_database()
    with connect(dbname=shard) as remote:
        remote.execute("""
            CREATE EXTENSION gpuxml;
            CREATE TABLE docs AS
                SELECT i AS id, md5(i::text) AS body FROM generate_series(1, 30000) i;
            ANALYZE docs""")
        expected = remote.execute("SELECT id FROM docs WHERE body ~ 'ab|ff0'").fetchall()
    with host.transaction(force_rollback=True):
        host.execute(f"""
            CREATE EXTENSION IF NOT EXISTS postgres_fdw;
            CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                host '{host.info.host}', port '{host.info.port}', dbname '{shard}',
                extensions 'gpuxml');
            CREATE USER MAPPING FOR CURRENT_USER SERVER shard;
            CREATE TABLE sharded (id int, body text) PARTITION BY RANGE (id);
            CREATE FOREIGN TABLE shard_1 PARTITION OF sharded DEFAULT
                SERVER shard OPTIONS (schema_name 'public', table_name 'docs')""")
        for keywords in ["'{ab,ff0}'", "ARRAY(VALUES ('ab'), ('ff0'))"]:
            query = f"SELECT id FROM sharded WHERE gpu_contains({keywords}, body)"
            plan = plan_of(host, query, options="VERBOSE")
            assert re.search(r"Remote SQL: .*WHERE .*gpu_contains", plan)
            assert "Filter" not in plan
            assert host.execute(query).fetchall() == expected
        host.execute("""CREATE FOREIGN TABLE remote_run (batches bigint, rows bigint)
                        SERVER shard OPTIONS (schema_name 'public', table_name 'last_run')""")
        with connect(dbname=shard) as remote:
            remote.execute("CREATE VIEW last_run AS SELECT * FROM gpuxml_last_run()")
        [(batches, rows)] = host.execute("TABLE remote_run")
        assert batches < rows == 30000
