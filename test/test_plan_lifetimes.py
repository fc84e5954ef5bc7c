"""What the plan nodes do when they end early, end late, or run in workers."""

import psycopg
import pytest
from conftest import connect

# The footer may still come when the first rows go out, so closing the cursor reads on.
CURSOR = """DECLARE k {scroll} CURSOR {hold} FOR SELECT * FROM gpu_xml_rows(
    gpu_large_object({object}), '/r/i', '{{"a": ".", "f": "../footer"}}') AS t(a text, f text)"""


def open_cursor(db, footer="", scroll="NO SCROLL", hold=""):
    db.execute("SET gpuxml.max_record_size = '64kB'; SET client_min_messages = error")
    document = f"<r>{'<i>1</i>' * 40000}{footer}</r>".encode()
    [object] = db.execute("SELECT lo_from_bytea(0, %s)", [document]).fetchone()
    db.execute("BEGIN")
    db.execute(CURSOR.format(scroll=scroll, hold=hold, object=object))
    assert db.execute("FETCH 1 k").fetchall() == [("1", None)]
    return object


@pytest.mark.parametrize("scroll", ["NO SCROLL", "SCROLL"])
@pytest.mark.parametrize("hold", ["", "WITH HOLD"])
@pytest.mark.parametrize(
    "ending",
    ["COMMIT", "ROLLBACK", "CLOSE k; COMMIT", "SAVEPOINT s; CLOSE ALL; ROLLBACK TO s; COMMIT"],
)
def test_an_open_cursor_over_a_large_object_ends(scroll, hold, ending):
    with connect("host") as db:
        open_cursor(db, scroll=scroll, hold=hold)
        db.execute(ending)
        db.execute("DISCARD ALL")
        assert db.execute("SELECT count(*) FROM pg_cursors").fetchone() == (0,)


def test_commit_fails_if_the_cursor_gave_a_wrong_null(db):
    open_cursor(db, "<footer>late</footer>")
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="comes after its row"):
        db.execute("COMMIT")


def test_a_closing_cursor_reads_the_object_as_it_was(db):
    object = open_cursor(db)
    db.execute("SELECT lo_put(%s::oid, 300000, '<<<')", [object])
    db.execute("COMMIT")
    assert db.execute("SELECT lo_get(%s::oid, 300000, 3)", [object]).fetchone() == (b"<<<",)


@pytest.mark.parametrize("streaming", ["on", "off"])
@pytest.mark.parametrize(
    ("column", "value", "in_workers"),
    [
        ("int", "1", True),
        ("checked", "1", False),
        ("checked[]", "{1}", False),
        ("holder", "(1)", False),
        ("span", "empty", False),
    ],
)
def test_domain_checks_stay_in_the_leader(streaming, column, value, in_workers):
    with connect("host") as db, db.transaction(force_rollback=True):
        db.execute(
            f"""CREATE TEMP TABLE ok AS SELECT 1 AS v;
                CREATE FUNCTION is_ok(int) RETURNS bool LANGUAGE plpgsql STABLE PARALLEL UNSAFE
                    AS 'BEGIN RETURN EXISTS (SELECT FROM ok WHERE v = $1); END';
                CREATE DOMAIN checked AS int CHECK (is_ok(VALUE));
                CREATE TYPE holder AS (c checked);
                CREATE TYPE span AS RANGE (subtype = checked);
                CREATE TABLE docs AS SELECT '{value}'::text AS d FROM generate_series(1, 2000);
                ANALYZE docs;
                SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0;
                SET parallel_leader_participation = off;
                SET gpuxml.enable_streaming = {streaming}"""
        )
        query = f"SELECT count(a) FROM docs, gpu_tsv_rows(d) AS t(a {column})"
        assert ("Partial Aggregate" in str(db.execute(f"EXPLAIN {query}").fetchall())) == in_workers
        assert db.execute(query).fetchone() == (2000,)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) / 20000 FROM gpu_csv_rows((SELECT repeat(E'1,some name,7\\n', 20000)"
        " FROM big LIMIT 1)) t(a int, b text, c int)",
        "SELECT count(*) FROM big WHERE gpu_contains('{needle}', body)",
        "SELECT count(*) FROM big WHERE gpu_html_text(body) LIKE '%needle'",
        "SELECT count(*) FROM big WHERE gpu_replace(body, '{needle}', '{pin}') LIKE '%pin'",
        "SELECT count(*) FROM many WHERE gpu_contains('{needle}', body)",
        "SELECT cardinality(gpu_edit_distance_many('hay', ARRAY(TABLE many))) / 5000",
        "SELECT count(*) FROM gpu_align('needle', ARRAY(TABLE many), '{\"min_score\": 10}')",
        "SELECT count(*) FROM gpu_similar('{hay}', ARRAY(TABLE many), '{\"top\": 1}')",
    ],
    ids=["rows", "contains", "html", "replace", "batched", "edit", "align", "similar"],
)
def test_finished_nodes_give_their_buffers_back(db, query):
    """Each node fits the limit, but forty of them would not."""
    db.execute(
        """CREATE TEMP TABLE big AS SELECT repeat('hay ', 150000) || 'needle' AS body;
           CREATE TEMP TABLE many AS SELECT repeat('hay ', 50) || CASE i WHEN 7 THEN 'needle'
               ELSE '' END AS body FROM generate_series(1, 5000) i;
           ANALYZE many; SET jit = off; SET gpuxml.max_device_memory = '16MB'"""
    )
    assert db.execute(" UNION ALL ".join([query] * 40)).fetchall() == [(1,)] * 40


@pytest.mark.parametrize("form", ["(SELECT a FROM {} LIMIT 1)", "SELECT 1 WHERE EXISTS (TABLE {})"])
@pytest.mark.parametrize("table", ["streamed", "foreign_file"])
def test_nodes_that_stop_early_hold_little(db, server_folder, form, table):
    """Forty nodes would not fit the limit if each read a whole batch."""
    path = server_folder / "rows.csv"
    path.write_text("1,some name and some more of it\n" * 300000)
    with db.transaction(force_rollback=True):
        db.execute(
            f"""CREATE SERVER files FOREIGN DATA WRAPPER gpuxml;
                CREATE FOREIGN TABLE foreign_file (a int, b text) SERVER files
                    OPTIONS (filename '{path}', format 'csv');
                CREATE VIEW streamed AS
                    SELECT * FROM gpu_csv_rows(gpu_file('{path}')) t(a int, b text);
                SET LOCAL jit = off; SET LOCAL gpuxml.max_device_memory = '96MB'"""
        )
        assert db.execute(" UNION ALL ".join([form.format(table)] * 40)).fetchall() == [(1,)] * 40

        # The batches grow, and no row is lost between them.
        rest = f"SELECT count(*), sum(a) FROM (TABLE {table} LIMIT 299999) t"
        assert db.execute(rest).fetchone() == (299999, 299999)
