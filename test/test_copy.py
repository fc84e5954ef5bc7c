"""COPY in the formats gpu_xml, gpu_tsv and gpu_csv, through psql and psycopg."""

import gzip
import os
import re
import subprocess
import uuid
from pathlib import Path

import psycopg
import pytest
from conftest import connect
from psycopg import errors

# Text mode would end the data at the line \. and at UTF-16's first NUL.
ROWS = [(1, "Zoë"), (2, "a\n\\.\nb"), *((i, f"name {i}") for i in range(3, 2000))]
CSV = "name,id\n" + "".join(f'"{name}",{id_}\n' for id_, name in ROWS)
TSV = "".join(f'{id_}\t"{name}"\n' for id_, name in ROWS)
XML = "<all>" + "".join(f'<r no="{id_}"><name>{name}</name></r>\n' for id_, name in ROWS) + "</all>"
XML_OPTIONS = """FORMAT gpu_xml, ROW_PATH '/all/r', PATHS '{"id": "@no"}'"""

documents = pytest.mark.parametrize(
    ("text", "options"),
    [(CSV, "FORMAT gpu_csv"), (TSV, "FORMAT gpu_tsv, QUOTE '\"'"), (XML, XML_OPTIONS)],
    ids=["csv", "tsv", "xml"],
)


def saved_forms(text):
    return [text.encode(), gzip.compress(text.encode()), text.encode("utf-16")]


@pytest.fixture
def role():
    """A role with no special rights, whose sessions have the library loaded."""
    name = f"clerk_{uuid.uuid4().hex}"
    with connect() as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN")
        admin.execute(f"ALTER ROLE {name} SET session_preload_libraries = gpuxml")
        yield name
        admin.execute(f"DROP OWNED BY {name}")
        admin.execute(f"DROP ROLE {name}")


def session(role, device="host"):
    db = connect(device, user=role)
    db.execute("CREATE TEMP TABLE t (id int, name text DEFAULT 'none')")
    return db


def send(db, options, *pieces, table="t"):
    """Gives the command tag."""
    with db.cursor() as cursor:
        with cursor.copy(f"COPY {table} FROM STDIN ({options})") as copy:
            for piece in pieces:
                copy.write(piece)
        return f"COPY {cursor.rowcount}"


def take_rows(db):
    return sorted(db.execute("DELETE FROM t RETURNING *").fetchall())


def psql(role, script):
    """The output of a script that has the table t."""
    return subprocess.run(
        ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-U", role],
        input=f"CREATE TEMP TABLE t (id int, name text);\n{script}".encode(),
        env={**os.environ, "PGCLIENTENCODING": "UTF8"},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout.decode()


@documents
def test_driver(role, device, text, options):
    with session(role, device) as db:
        db.execute("SET gpuxml.batch_size = 5000")
        for data in saved_forms(text):
            pieces = [data[:1], b"", *(data[i : i + 777] for i in range(1, len(data), 777))]
            assert send(db, options, *pieces) == f"COPY {len(ROWS)}"
            assert take_rows(db) == ROWS


@documents
def test_psql(role, tmp_path, text, options):
    listing = "".join(f"{id_}|{name}\n" for id_, name in ROWS)
    for data in saved_forms(text):
        (tmp_path / "data").write_bytes(data)
        output = psql(role, f"\\copy t FROM '{tmp_path}/data' ({options})\nTABLE t;")
        assert output == f"CREATE TABLE\nCOPY {len(ROWS)}\n{listing}"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "options"),
    [("1,a", "FORMAT gpu_csv"), ("<all><r no='1' name='a'/></all>", XML_OPTIONS)],
    ids=["csv", "xml"],
)
def test_data_inside_a_script(role, end, line, options):
    script = f"COPY t FROM STDIN ({options}, INLINE);\n{line}\n\\.\nTABLE t;\n"
    assert psql(role, script.replace("\n", end)) == "CREATE TABLE\nCOPY 1\n1|a\n"


def test_end_marker_in_pieces(role):
    options = "FORMAT gpu_tsv, INLINE"
    with session(role) as db:
        assert send(db, options, "\\.\n") == "COPY 0"
        send(db, options, *"1\ta\n\\.\r\n")
        send(db, options, *"2\tb\\.\n")
        assert take_rows(db) == [(1, "a"), (2, "b\\.")]


def test_a_stream_longer_than_the_read_ahead(role):
    with session(role, "auto") as db:
        assert send(db, "FORMAT gpu_tsv", (b"7\t" + b"x" * 997 + b"\n") * 5000) == "COPY 5000"
        assert db.execute("SELECT sum(id), sum(length(name)) FROM t").fetchone() == (35000, 4985000)


def test_column_lists_and_options(role):
    with session(role) as db:
        send(db, "FORMAT gpu_csv", b"a,1\n", table="t (name, id)")
        send(db, "FORMAT gpu_csv", b"2\n", table="pg_temp.t (id)")
        send(db, "FORMAT gpu_csv, HEADER, DELIMITER ':', NULL '-'", b"name:id\n-:3\n")
        send(db, "FORMAT gpu_csv, HEADER off, ENCODING 'LATIN1'", b"4,\xe9\n")
        assert (
            send(db, """FORMAT gpu_csv, OPTIONS '{"on_error": "skip"}'""", b"x,y\n5,e") == "COPY 1"
        )
        assert take_rows(db) == [(1, "a"), (2, "none"), (3, None), (4, "é"), (5, "e")]
        for limit in (0, 2):
            options = f"""FORMAT gpu_csv, OPTIONS '{{"limit": {limit}}}'"""
            assert send(db, options, b"1,a\n" * 1_200_000) == f"COPY {limit}"


def test_failures_load_nothing_and_keep_the_session(role):
    def give_up(db):
        with db.cursor().copy("COPY t FROM STDIN (FORMAT gpu_csv)") as copy:
            copy.write(b"1,a\n")
            raise TimeoutError

    with session(role) as db:
        with pytest.raises(errors.InvalidTextRepresentation, match="line 2"):
            send(db, "FORMAT gpu_csv", b"1,a\nx,b\n" + b"3,c\n" * 1_500_000)
        with pytest.raises(psycopg.DataError, match="gzip"):
            send(db, "FORMAT gpu_csv", gzip.compress(CSV.encode())[:-20])
        with pytest.raises((TimeoutError, errors.QueryCanceled)):
            give_up(db)
        with (
            pytest.raises(errors.BadCopyFileFormat, match="binary format"),
            db.cursor().copy("COPY t FROM STDIN (FORMAT gpu_csv)") as copy,
        ):
            copy.write_row((1, "a"))
        assert take_rows(db) == []


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("t TO STDOUT (FORMAT gpu_csv)", "only for COPY FROM"),
        ("(SELECT 1) TO STDOUT (FORMAT gpu_xml)", "only for COPY FROM"),
        ("t FROM PROGRAM 'true' (FORMAT gpu_csv)", "program"),
        ("t FROM STDIN (FORMAT gpu_csv) WHERE nope > 0", "does not exist"),
        ("t FROM STDIN (FORMAT gpu_csv, FREEZE)", "not recognized"),
        ("t FROM STDIN (FORMAT gpu_csv, ROW_PATH '/a')", "not recognized"),
        ("t FROM STDIN (FORMAT csv, FORMAT gpu_csv)", "redundant"),
        ("t FROM STDIN (FORMAT gpu_xml)", "needs the option ROW_PATH"),
        ("t FROM STDIN (FORMAT gpu_csv, OPTIONS '[]')", "JSON object"),
        ("""t FROM STDIN (FORMAT gpu_csv, OPTIONS '{"limt": 1}')""", "Perhaps you meant"),
        ("""t FROM STDIN (FORMAT gpu_csv, NULL '', OPTIONS '{"null": "-"}')""", "both"),
        ("t (nope) FROM STDIN (FORMAT gpu_csv)", "does not exist"),
        ("nope FROM STDIN (FORMAT gpu_csv)", "does not exist"),
    ],
)
def test_refusals(role, statement, message):
    with session(role) as db, pytest.raises(psycopg.Error, match=message):
        db.execute(f"COPY {statement}")


def test_rights(role, server_folder):
    file = server_folder / "rows.csv.gz"
    file.write_bytes(gzip.compress(CSV.encode()))
    from_file = f"COPY t FROM '{file}' (FORMAT gpu_csv)"
    with connect() as admin, session(role) as db:
        with pytest.raises(errors.InsufficientPrivilege, match="server files"):
            db.execute(from_file)
        admin.execute(f"GRANT pg_read_server_files TO {role}")
        assert db.execute(from_file).statusmessage == f"COPY {len(ROWS)}"
        assert take_rows(db) == ROWS

        admin.execute(f"CREATE TABLE {role} (id int)")
        with pytest.raises(errors.InsufficientPrivilege):
            send(db, "FORMAT gpu_csv", b"1", table=role)
        admin.execute(f"ALTER TABLE {role} OWNER TO {role}")
        db.execute("SET default_transaction_read_only = on")
        with pytest.raises(errors.ReadOnlySqlTransaction):
            send(db, "FORMAT gpu_csv", b"1", table=role)


def test_ordinary_copy_is_untouched(role):
    with session(role) as db:
        assert send(db, "FORMAT csv", "1,gpu_csv\n") == "COPY 1"
        with db.cursor().copy("COPY t TO STDOUT") as copy:
            assert b"".join(copy) == b"1\tgpu_csv\n"
        with pytest.raises(errors.InvalidParameterValue, match="not recognized"):
            db.execute("COPY t FROM STDIN (FORMAT gpu_json)")


@pytest.mark.parametrize("libraries", ["pg_stat_statements,gpuxml", "gpuxml,pg_stat_statements"])
def test_other_hooks_still_run(server, libraries):
    server.start(f"-c shared_preload_libraries={libraries}")
    with server.connect() as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS pg_stat_statements")
        db.execute("SELECT pg_stat_statements_reset()")
        db.execute("CREATE TEMP TABLE t (id int)")
        assert send(db, "FORMAT csv", "1\n2\n") == "COPY 2"
        assert send(db, "FORMAT gpu_csv", b"3\n") == "COPY 1"
        counted = dict(db.execute("SELECT query, rows FROM pg_stat_statements"))
    assert counted["COPY t FROM STDIN (FORMAT csv)"] == 2
    assert counted["COPY t FROM STDIN (FORMAT gpu_csv)"] == 1


@pytest.mark.parametrize("libraries", ["pgaudit", "pgaudit,gpuxml", "gpuxml,pgaudit"])
def test_pgaudit_records_it_as_it_does_any_copy(server, libraries):
    shared = subprocess.check_output(["pg_config", "--pkglibdir"], text=True).strip()
    if not Path(shared, "pgaudit.so").exists():
        pytest.skip("this PostgreSQL has no pgaudit")
    server.start(f"-c shared_preload_libraries={libraries} -c pgaudit.log=write")
    with server.connect() as db:
        db.execute("SELECT gpuxml_last_run(); DROP TABLE IF EXISTS t; CREATE TABLE t (id int)")
        db.execute("SET pgaudit.log_relation = on")
        assert send(db, "FORMAT csv", "1\n2\n") == "COPY 2"
        assert send(db, "FORMAT gpu_csv", b"3\n") == "COPY 1"
        with pytest.raises(errors.InvalidTextRepresentation):
            send(db, "FORMAT gpu_csv", b"4\nx\n")
        assert db.execute("SELECT array_agg(id) FROM t").fetchone() == ([1, 2, 3],)
        db.execute("DROP TABLE t")
    plain, *ours = re.findall(r"AUDIT: SESSION,\d+,(.*)", server.log.read_text())
    assert "WRITE" in plain and "public.t" in plain
    assert ours == [plain.replace("csv", "gpu_csv")] * 2
