"""GpuRows gives the rows of a function scan, or steps aside."""

import gzip

import psycopg
import pytest
from conftest import connect
from plans import Node, after_concurrent, plan_of

NODE = Node("GpuRows", "gpuxml.enable_streaming")
COLUMNS = "(id int, name varchar(40), total numeric)"
ROWS = 3000
TSV = "".join(f"{i}\tname {i}\t{i / 4 if i % 9 else ''}\n" for i in range(1, ROWS + 1))


def rows_of(source="(TABLE source)", options="{}"):
    return f"gpu_tsv_rows({source}, '{options}') AS t{COLUMNS}"


def with_source(connection):
    connection.execute("SET jit = off; SET gpuxml.batch_size = '4kB'; SET work_mem = '64kB'")
    connection.execute("CREATE TEMP TABLE source AS SELECT %s::text AS tsv", [TSV])
    return connection


@pytest.fixture
def host():
    with connect("host") as connection:
        yield with_source(connection)


@pytest.fixture
def tsv_file(server_folder):
    path = server_folder / "rows.tsv"
    path.write_text(TSV)
    return f"gpu_file('{path}')"


def notices_of(db):
    found = []
    db.add_notice_handler(lambda notice: found.append(notice.message_primary))
    return found


def test_writes_no_temporary_file(db, tsv_file):
    with_source(db).execute(
        "SET temp_file_limit = 0; CREATE TEMP TABLE target (id int PRIMARY KEY)"
    )
    total = f"SELECT count(*), sum(id), count(total) FROM {rows_of(tsv_file)}"
    assert db.execute(total).fetchone() == (ROWS, ROWS * (ROWS + 1) // 2, ROWS - ROWS // 9)
    insert = f"INSERT INTO target SELECT id / 2 FROM {rows_of(tsv_file)} ON CONFLICT DO NOTHING"
    assert db.execute(insert).rowcount == ROWS // 2 + 1
    with db.transaction():
        db.execute(f"DECLARE c NO SCROLL CURSOR FOR SELECT id FROM {rows_of(tsv_file)}")
        for first in range(1, ROWS, 1000):
            with db.transaction(force_rollback=True):
                found = db.execute("FETCH 1000 c").fetchall()
            assert found == [(i,) for i in range(first, first + 1000)]
    db.execute("SET gpuxml.enable_streaming = off")
    with pytest.raises(psycopg.errors.ConfigurationLimitExceeded):
        db.execute(total, prepare=False)


def test_limit_reads_only_the_start(db, tsv_file):
    plan = plan_of(
        with_source(db), f"SELECT * FROM {rows_of(tsv_file)} LIMIT 10", options="ANALYZE"
    )
    [(device, size)] = db.execute("SELECT device, bytes FROM gpuxml_last_run()")
    assert f"Device: {device}\n" in plan
    assert "Batches: 1\n" in plan
    assert 0 < size < len(TSV) / 4


ORDINAL = f"ROWS FROM (gpu_tsv_rows((TABLE source)) AS {COLUMNS}) WITH ORDINALITY t"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT * FROM {rows_of()}",
        f"SELECT count(*) FROM {rows_of()}",
        f"SELECT name, id + 1 FROM {rows_of()} WHERE total > 700",
        f"SELECT t, to_json(t)::text FROM {rows_of()} WHERE id % 100 = 0",
        f"SELECT id FROM {rows_of()} WHERE t::text LIKE '%7_,)'",
        f"SELECT * FROM (SELECT t::text FROM {rows_of()} UNION ALL SELECT 'x') u",
        f"SELECT * FROM {ORDINAL} WHERE id % 7 = 0 ORDER BY ordinality",
        f"SELECT b, n FROM {ORDINAL}(a, b, c, n)",
        f"""SELECT n, t.*, one FROM generate_series(-1, 2) n
            LEFT JOIN (SELECT *, 1 AS one FROM {rows_of()}) t ON id = n""",
        f"SELECT count(*) FROM {rows_of('NULL::text')}",
        "SELECT * FROM gpu_csv_rows(ARRAY['1,a', NULL, '2,b']) AS t(id int, name text)",
        f"""SELECT * FROM generate_series(1, 5) n
            WHERE n * 700 IN (SELECT id FROM {rows_of()}) OR n = 9""",
        # Rescans with new arguments, whole and cut short.
        f"""SELECT n, t.* FROM generate_series(1, 300) n,
            {rows_of("nullif(n, 7) || chr(9) || n || chr(9)")} WHERE id > n / 2""",
        f"""SELECT n, (SELECT id FROM {rows_of("n || (TABLE source)")}
            OFFSET n * 99 % 198 LIMIT 1) FROM generate_series(1, 5) n""",
        f"""SELECT n, (SELECT min(id) FROM {rows_of("(SELECT n || tsv FROM source)")})
            FROM generate_series(1, 3) n""",
        # Rescans with the same arguments: within what was kept, past it, and to the end.
        f"""SELECT n, (SELECT ordinality FROM {ORDINAL} WHERE id = n LIMIT 1)
            FROM unnest('{{5,2,90,2000,3,4000,2999}}'::int[]) n""",
        f"""WITH RECURSIVE r(n) AS
                (SELECT 1 UNION ALL SELECT id FROM r, {rows_of()} WHERE id = n * 3)
            TABLE r""",
    ],
)
def test_same_rows(host, query):
    NODE.check(host, query)


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT t FROM {ORDINAL}",
        f"""SELECT to_json(t)::text
            FROM ROWS FROM (gpu_tsv_rows((TABLE source)) AS {COLUMNS}) t(a, b)""",
        f"""SELECT *
            FROM ROWS FROM (gpu_tsv_rows((TABLE source)) AS {COLUMNS}, generate_series(1, 3))""",
        f"SELECT id FROM source, {rows_of()} FOR UPDATE OF source",
    ],
)
def test_steps_aside(host, query):
    NODE.check(host, query, used=False)


def test_xml(db):
    xml = "'<r>" + "".join(f'<a id="{i}"/>' for i in range(1, 901)) + "</r>'"
    query = f"SELECT * FROM gpu_xml_rows({xml}, '/r/a') AS t(id int)"
    assert NODE.check(with_source(db), query) == [(i,) for i in range(1, 901)]


def test_two_streams_at_once(db, tsv_file):
    inner = "gpu_tsv_rows(repeat(name || E'\\n', id % 3)) AS u(copy text)"
    query = f"SELECT id, copy FROM {rows_of(tsv_file)}, {inner} WHERE id % 100 = 1"
    assert len(NODE.check(with_source(db), query)) == 30


def test_a_rescan_neither_evaluates_nor_reports_again(host):
    host.execute("CREATE TEMP SEQUENCE calls; SET enable_material = off")
    notices = notices_of(host)
    rows = rows_of("nextval('calls') || E'\\t\\t\\nbad\\t\\t'", '{"on_error": "skip"}')
    joined = f"SELECT id FROM generate_series(1, 3) n LEFT JOIN {rows} ON id < n + 9"
    correlated = f"SELECT (SELECT id FROM {rows} WHERE id < n + 9) FROM generate_series(1, 3) n"
    for calls, query in enumerate([joined, correlated], 1):
        assert "GpuRows" in plan_of(host, query)
        assert host.execute(query).fetchall() == [(calls,)] * 3
        assert notices == ["1 bad row was skipped"] * calls


@pytest.mark.parametrize("kind", ["CURSOR", "SCROLL CURSOR", "SCROLL CURSOR WITH HOLD"])
def test_cursors(host, kind):
    NODE.check_cursor(host, kind, f"SELECT * FROM {ORDINAL} WHERE id % 3 > 0")


def test_held_cursor(host):
    for kind in ["NO SCROLL", "SCROLL"]:
        with host.transaction():
            host.execute(f"DECLARE c {kind} CURSOR WITH HOLD FOR SELECT id FROM {rows_of()}")
            host.execute("MOVE 1000 c")
        assert host.execute("FETCH ALL c").fetchall() == [(i,) for i in range(1001, ROWS + 1)]
        host.execute("CLOSE c")


@pytest.mark.parametrize(
    ("query", "used"),
    [
        (f"UPDATE raced SET n = n + t.id FROM {rows_of()} WHERE t.id = key", False),
        (f"UPDATE raced SET n = n + (SELECT t.id FROM {rows_of()} WHERE t.id = key)", True),
    ],
)
def test_concurrent_updates(host, query, used):
    host.execute("CREATE TABLE raced AS SELECT i AS key, 0 AS n FROM generate_series(1, 4) i")
    try:
        assert ("GpuRows" in plan_of(host, query)) == used
        rows = after_concurrent(host, "UPDATE raced SET n = 10", f"{query} RETURNING n")
        assert sorted(rows) == [(11,), (12,), (13,), (14,)]
    finally:
        host.execute("DROP TABLE raced")


def test_in_parallel_workers(host):
    with host.transaction(force_rollback=True):
        host.execute("""
            CREATE TABLE small_docs AS
                SELECT i || E'\\tx\\t1' AS doc FROM generate_series(1, 500) i;
            SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;
            SET parallel_leader_participation = off; SET parallel_tuple_cost = 0""")
        query = f"SELECT sum(id) FROM small_docs, LATERAL (SELECT * FROM {rows_of('doc')}) t"
        assert NODE.check(host, query) == [(125250,)]


def estimate(db, source):
    [([plan],)] = db.execute(f"EXPLAIN (FORMAT JSON) SELECT * FROM {rows_of(source)}")
    return plan["Plan"]["Plan Rows"]


def test_estimates(host, tsv_file, server_folder):
    (server_folder / "rows.gz").write_bytes(gzip.compress(TSV.encode()))
    [(oid,)] = host.execute("SELECT lo_from_bytea(0, convert_to(tsv, 'UTF8')) FROM source")
    by_size = estimate(host, tsv_file)
    assert ROWS / 10 < by_size < ROWS
    assert estimate(host, f"gpu_large_object({oid})") == estimate(host, f"'{TSV}'") == by_size
    assert by_size / 3 < estimate(host, f"gpu_file('{server_folder}/*.gz')") < by_size * 3
    assert estimate(host, "repeat('x', 1000000)") == 10000
    host.execute("SELECT lo_unlink(%s)", [oid])

    # Planning raises no error, and tells nothing to a role that may not read the source.
    unknown = estimate(host, "(TABLE source)")
    assert estimate(host, f"gpu_large_object({oid})") == unknown != by_size
    assert estimate(host, f"gpu_file('{server_folder}/missing')") == unknown
    with host.transaction(force_rollback=True):
        host.execute("CREATE ROLE streaming_reader; SET LOCAL ROLE streaming_reader")
        assert estimate(host, tsv_file) == unknown
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            host.execute(f"SELECT * FROM {rows_of(tsv_file)}")


def test_execute_privilege(host):
    query = f"SELECT * FROM {rows_of('NULL::text')}"
    with host.transaction(force_rollback=True):
        host.execute("REVOKE EXECUTE ON FUNCTION gpu_tsv_rows FROM PUBLIC")
        assert "GpuRows" in plan_of(host, query)
        host.execute("CREATE ROLE streaming_reader; SET LOCAL ROLE streaming_reader")
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            host.execute(query)


def test_first_query_of_a_backend_streams():
    with connect() as db:
        assert "GpuRows" in plan_of(db, f"SELECT * FROM {rows_of('NULL::text')}")


LATE = """SELECT z FROM gpu_xml_rows({}, '/a/b', '{{"z": "../z"}}', '{}') t(z text)"""


@pytest.mark.parametrize(
    "query",
    [
        LATE.format("%s::text", "{}") + " LIMIT 1",
        LATE.format("%s::text", '{"limit": 1}'),
        f"SELECT ({LATE.format('d', '{}')} LIMIT 1)"
        " FROM (SELECT %s::text || repeat(' ', i) FROM generate_series(1, 3) i OFFSET 0) s(d)",
    ],
    ids=["LIMIT", "option", "rescanned"],
)
def test_stopping_early_gives_no_null_for_a_late_value(db, query):
    db.execute("SET gpuxml.max_record_size = '16kB'; SET client_min_messages = error")
    rows = "<b/>" * 30000
    assert set(db.execute(query, [f"<a>{rows}</a>"])) == {(None,)}
    with pytest.raises(psycopg.errors.ProgramLimitExceeded):
        db.execute(query, [f"<a>{rows}<z>late</z></a>"])


def test_a_cancel_between_two_values_ends_the_statement():
    """Input functions run in a subtransaction that lasts for many rows."""
    with connect("host") as db:
        db.execute("CREATE DOMAIN pg_temp.d AS int CHECK (pg_cancel_backend(pg_backend_pid()))")
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(r"SELECT * FROM gpu_tsv_rows(E'1\n2\n3') t(n pg_temp.d)")
        assert db.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
