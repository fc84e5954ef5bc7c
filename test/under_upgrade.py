"""Databases filled under each release open under this build, before and after their update.

`make test-upgrade` runs this. It swaps libraries in the private installation of with-cluster.
"""

import os
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, connect

RELEASES = {"0.1.0": "5375092"}

FILL = r"""
CREATE EXTENSION amcheck;
CREATE TABLE docs AS SELECT i AS id,
    format('<p>Cat &amp; <b>%s</b></p>', md5(i::text)) AS html,
    format('<r><i n="%s"><day>2024-03-%s</day><t>a</t><t>b</t></i></r>', i, i % 28 + 1) AS xml,
    format(E'id,total\n%s,%s', i, i * 1.25) AS csv
FROM generate_series(1, 300) i;

CREATE TABLE pages (
    html text CHECK (gpu_contains('{Cat}', html)),
    plain text GENERATED ALWAYS AS (gpu_html_text(html)) STORED,
    renamed text GENERATED ALWAYS AS (gpu_replace(html, '{Cat}', '{Dog}')) STORED,
    distance int GENERATED ALWAYS AS (gpu_edit_distance(html, '<p>Cab')) STORED);
INSERT INTO pages SELECT html FROM docs;
CREATE INDEX ON pages (gpu_html_text(html));
CREATE INDEX ON pages (gpu_edit_distance(html, 'abc')) WHERE gpu_contains('{ab,00}', html);

CREATE VIEW xml_rows AS SELECT t.*
    FROM docs, gpu_xml_rows(xml, '/r/i', '{"tags": "t"}') AS t(n int, day date, tags text[]);
CREATE VIEW csv_rows AS SELECT t.* FROM docs, gpu_csv_rows(csv) AS t(id int, total numeric);
CREATE VIEW tsv_rows AS SELECT t.*
    FROM docs, gpu_tsv_rows(translate(csv, ',', E'\t')) AS t(id int, total numeric);
CREATE VIEW checks AS SELECT c.* FROM docs, gpu_xml_check(left(xml, 40 + id % 30)) c;
CREATE VIEW hits AS SELECT * FROM gpu_keyword_hits('{ab,00}', ARRAY(SELECT html FROM docs));
CREATE VIEW aligned AS SELECT * FROM gpu_align('Cat & dog', ARRAY(SELECT html FROM docs));
CREATE VIEW computed AS SELECT gpu_sort(array_agg(hashint4(id))) AS sorted,
    gpu_html_text_many(array_agg(html)) AS texts,
    gpu_contains_matrix('{ab}', array_agg(html)) AS found FROM docs;
CREATE VIEW ran AS SELECT device_type IS NULL AS unknown FROM gpuxml_last_run() WHERE false;
CREATE MATERIALIZED VIEW kept AS TABLE xml_rows;

CREATE TABLE sources AS SELECT gpu_large_object(lo_from_bytea(0, '1,x')) AS source;
CREATE VIEW stored_source AS SELECT t.* FROM sources, gpu_csv_rows(source) AS t(a int, b text);

CREATE TABLE originals AS SELECT i AS id,
    (SELECT string_agg('word ' || (n * n % 97), ' ') FROM generate_series(1, 400 * i) n) AS body
FROM generate_series(1, 40) i;
CREATE TABLE rejects OF gpu_reject;
CREATE TABLE loaded (id int PRIMARY KEY, body text);
SELECT gpu_tsv_load('loaded',
    (SELECT string_agg(id || E'\t' || body, E'\n') FROM originals) || E'\nbad\trow',
    '{"on_error": "skip", "reject_table": "rejects"}');
"""

# Every member of the extension, with all that defines it.
CATALOG = """
SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
    CASE classid
        WHEN 'pg_proc'::regclass THEN (
            SELECT pg_get_functiondef(oid) || coalesce(proacl::text, '') FROM pg_proc
            WHERE oid = objid)
        WHEN 'pg_type'::regclass THEN (
            SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', '
                              ORDER BY attnum)
            FROM pg_type t JOIN pg_attribute ON attrelid = typrelid WHERE t.oid = objid)
        WHEN 'pg_foreign_data_wrapper'::regclass THEN (
            SELECT (fdwhandler::regproc, fdwvalidator::regproc, fdwoptions, fdwacl)::text
            FROM pg_foreign_data_wrapper WHERE oid = objid)
    END
FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
WHERE extname = 'gpuxml' AND deptype = 'e' ORDER BY 1
"""


def installed_files():
    library, shared = subprocess.check_output(
        ["pg_config", "--pkglibdir", "--sharedir"], text=True
    ).split()
    return [Path(library, "gpuxml.so"), *Path(shared, "extension").glob("gpuxml*")]


def install_release(commit, folder):
    archive = subprocess.check_output(["git", "-C", ROOT, "archive", commit])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)

    # The private installation, which is first on PATH, has no headers to build with.
    environment = os.environ | {"MAKEFLAGS": "", "PATH": os.environ["PATH"].split(":", 1)[1]}
    private = Path(os.environ["PGHOST"]).parent
    command = ["make", "-s", f"-j{os.cpu_count()}", "install", f"DESTDIR={private}", "COPT=-Og -w"]
    subprocess.run(command, check=True, cwd=folder, env=environment)


def contents(db):
    names = db.execute(
        """SELECT oid::regclass::text FROM pg_class
           WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'v', 'm')"""
    )
    return {
        name: db.execute(f"SELECT t::text FROM {name} t ORDER BY 1").fetchall()
        for [name] in names.fetchall()
    }


def check(db, expected):
    assert contents(db) == expected
    assert expected["loaded"] == expected["originals"]
    checked = db.execute(
        """SELECT bt_index_parent_check(indexrelid, true) FROM pg_index
           WHERE indrelid IN ('pages'::regclass, 'loaded'::regclass)"""
    )
    assert checked.rowcount == 3

    # What was stored is what the functions compute now, and the tables still take rows.
    with db.transaction(force_rollback=True):
        db.execute("UPDATE pages SET html = html || ''; REFRESH MATERIALIZED VIEW kept")
        assert contents(db) == expected
        options = '{"on_error": "skip", "reject_table": "rejects"}'
        load = "SELECT rows_loaded, rows_rejected FROM gpu_tsv_load('loaded', %s::text, %s)"
        assert db.execute(load, ["99\ta\nbad\tb", options]).fetchone() == (1, 1)
        assert db.execute("SELECT count(*) FROM rejects").fetchone() == (2,)


@pytest.mark.parametrize(("version", "commit"), RELEASES.items())
def test_released_scripts_are_unchanged(version, commit):
    changes = ["git", "-C", ROOT, "diff", "--name-only", "--diff-filter=DM", commit, "--"]
    assert subprocess.check_output([*changes, "sql/gpuxml--*.sql"], text=True) == ""


@pytest.mark.parametrize(("version", "commit"), RELEASES.items())
def test_upgrade(new_database, tmp_path, version, commit):
    old, fresh = new_database(), new_database()
    current = {path: path.read_bytes() for path in installed_files()}
    for path in current:
        path.unlink()
    install_release(commit, tmp_path)
    with connect("host", dbname=old) as db:
        db.execute("CREATE EXTENSION gpuxml")
        db.execute(FILL)
        expected = contents(db)
        assert db.execute("SELECT count(pg_column_compression(body)) FROM loaded").fetchone() == (
            40,
        )
    assert len(expected["rejects"]) == 1 and len(expected["xml_rows"]) == 300

    for path, data in current.items():
        path.unlink(missing_ok=True)
        path.write_bytes(data)
        path.chmod(0o755)
    installed = "SELECT extversion FROM pg_extension WHERE extname = 'gpuxml'"
    with connect("host", dbname=old) as db, connect(dbname=fresh) as other:
        assert db.execute(installed).fetchone() == (version,)
        check(db, expected)
        db.execute("ALTER EXTENSION gpuxml UPDATE")
        check(db, expected)
        other.execute("CREATE EXTENSION gpuxml")
        assert db.execute(installed).fetchone() == other.execute(installed).fetchone() != (version,)
        assert db.execute(CATALOG).fetchall() == other.execute(CATALOG).fetchall()

    dump = subprocess.check_output(["pg_dump", "-Fc", old])
    restored = new_database()
    subprocess.run(["pg_restore", "--exit-on-error", "-d", restored], input=dump, check=True)
    with connect("host", dbname=restored) as db:
        check(db, expected)
