"""file_log and on_file_error: each file once."""

import gzip
import json
import threading

import psycopg
import pytest
from conftest import connect
from driver.server import wait_until
from psycopg import errors


@pytest.fixture
def night(db, server_folder):
    """A function that loads the folder's files into `t`, and gives the counts."""
    db.execute("CREATE TEMP TABLE t (id int PRIMARY KEY, note text)")
    db.execute("CREATE TEMP TABLE log OF gpu_file_entry")

    def run(pattern="*.csv*", **options):
        query = "SELECT rows_loaded, rows_rejected FROM gpu_csv_load('t', gpu_file(%s), %s)"
        options = json.dumps({"file_log": "log"} | options)
        return db.execute(query, [f"{server_folder}/{pattern}", options]).fetchone()

    return run


def ids(db):
    return [id for (id,) in db.execute("SELECT id FROM t ORDER BY id")]


def test_each_file_once(db, night, server_folder):
    assert night() == (0, 0)
    first = server_folder / "a.csv"
    first.write_text("1,a\nx,b\n2,c\n")
    assert night(on_error="skip") == (2, 1)
    (server_folder / "b.csv.gz").write_bytes(gzip.compress(b"3,d\n"))
    assert night("./*.csv*") == (1, 0)
    assert night() == (0, 0)
    assert night(f"..//{server_folder.name}/./*.csv*") == (0, 0)
    assert ids(db) == [1, 2, 3]
    [entry, _] = db.execute("SELECT * FROM log ORDER BY loaded_at")
    assert entry[:2] + entry[3:7] == (str(first), 12, "pg_temp.t", 2, 1, None)
    assert entry[2].timestamp() == pytest.approx(first.stat().st_mtime, abs=1e-5)

    db.execute("CREATE TEMP TABLE other (LIKE t)")
    options = """(FORMAT gpu_csv, OPTIONS '{"file_log": "log"}')"""
    copy = f"COPY other FROM '{server_folder}/b*' {options}"
    assert [db.execute(copy).rowcount for _ in range(2)] == [1, 0]


def test_a_changed_file(db, night, server_folder):
    file = server_folder / "a.csv"
    file.write_text("1,a\n")
    night()
    file.write_text("1,b\n2,c\n")
    with pytest.raises(errors.DataException, match="has changed since"):
        night()
    assert night(on_conflict="update") == (2, 0)
    assert night() == (0, 0)
    assert db.execute("TABLE t ORDER BY id").fetchall() == [(1, "b"), (2, "c")]


def test_faulty_files(db, night, server_folder):
    files = {
        "1.csv": b"1,a\n",
        "2.csv": b"".join(b"%d,b\n" % id for id in range(10, 9000)) + b"x,b\n",
        "3.csv": b"3,c\n1,again\n",
        "4.csv.gz": gzip.compress(b"4,d\n")[:-3],
        "5.csv": b"5,e\n",
        "6.csv": b"6,f\n",
    }
    for name, data in files.items():
        (server_folder / name).write_bytes(data)
    (server_folder / "5.csv").chmod(0)
    db.execute("SET gpuxml.batch_size = '4kB'")
    with pytest.raises(errors.InvalidTextRepresentation):
        night()
    assert ids(db) == [] and db.execute("TABLE log").fetchall() == []

    assert night(on_file_error="skip") == (2, 0)
    assert ids(db) == [1, 6]
    faults = [error for (error,) in db.execute("SELECT error FROM log ORDER BY file")]
    assert faults[0] is None and faults[5] is None
    assert "invalid input syntax" in faults[1] and "line 8991" in faults[1]
    assert "(id)=(1)" in faults[2] and "gzip" in faults[3] and "denied" in faults[4]

    (server_folder / "3.csv").write_text("3,c\n")
    assert night(on_file_error="skip") == (1, 0)
    assert ids(db) == [1, 3, 6]


def test_a_fault_of_the_call_is_no_fault_of_a_file(db, night, server_folder):
    (server_folder / "a.csv").write_text("1,a\n")
    with pytest.raises(errors.InvalidParameterValue, match="unknown option"):
        night(on_file_error="skip", heder=True)
    with pytest.raises(errors.InvalidParameterValue, match="cannot be combined"):
        night(limit=1)
    with pytest.raises(errors.DatatypeMismatch, match='needs a column "file"'):
        night(file_log="t")
    with pytest.raises(errors.InvalidParameterValue, match='needs the option "file_log"'):
        night(file_log=None, on_file_error="skip")
    with pytest.raises(errors.InvalidParameterValue, match="only for files"):
        db.execute("""SELECT gpu_csv_load('t', '1,a', '{"file_log": "log"}')""")
    db.execute(
        "ALTER TABLE t ADD CHECK (pg_cancel_backend(pg_backend_pid()) AND pg_sleep(9) IS NULL)"
    )
    with pytest.raises(errors.QueryCanceled):
        night(on_file_error="skip")
    assert db.execute("TABLE log").fetchall() == []


def test_ids_go_on_from_file_to_file(db, night, server_folder):
    for name in "abc":
        (server_folder / f"{name}.xml").write_text(
            f"<r><o><l>{name}</l></o><o><l>{name}</l></o></r>"
        )
    db.execute("CREATE TEMP TABLE l (o int REFERENCES t, item text)")
    tables = [
        {"table": "t", "row_path": "/r/o", "paths": {"id": "#id", "note": "l"}},
        {"table": "l", "row_path": "/r/o/l", "paths": {"o": "../#id", "item": "."}},
    ]
    query = """SELECT rows_loaded FROM gpu_xml_shred(gpu_file(%s), %s, '{"file_log": "log"}')"""
    assert (
        db.execute(query, [f"{server_folder}/*.xml", json.dumps(tables)]).fetchall() == [(6,)] * 2
    )
    pairs = db.execute("SELECT note || item FROM t JOIN l ON o = id ORDER BY id").fetchall()
    assert pairs == [(name * 2,) for name in "aabbcc"]
    assert db.execute("SELECT rows_loaded FROM log").fetchall() == [(4,)] * 3


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_two_jobs_at_once(new_database, server_folder, isolation, ending):
    (server_folder / "a.csv").write_text("1\n")
    job = f"""SELECT gpu_csv_load('t', gpu_file('{server_folder}/*'), '{{"file_log": "log"}}')"""
    name = new_database()
    with connect("host", dbname=name) as first, connect("host", dbname=name) as second:
        first.execute("CREATE EXTENSION gpuxml; CREATE TABLE t (id int)")
        first.execute("CREATE TABLE log OF gpu_file_entry")
        first.execute(f"BEGIN; {job}")
        (server_folder / "b.csv").write_text("2\n")
        waiting = f"SELECT pg_blocking_pids({second.info.backend_pid}) <> '{{}}'"
        script = f"BEGIN ISOLATION LEVEL {isolation}; {job}; COMMIT"
        thread = threading.Thread(target=psycopg.Connection.execute, args=(second, script))
        thread.start()
        wait_until(lambda: first.execute(waiting).fetchone()[0])
        first.execute(ending)
        thread.join()
        assert ids(first) == [1, 2]
        assert first.execute("SELECT count(*) FROM log").fetchone() == (2,)
