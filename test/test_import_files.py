"""gpu_import of archives, and night after night."""

import io
import tarfile
import threading
import uuid
import zipfile
from datetime import date
from decimal import Decimal

import psycopg
import pytest
from conftest import connect
from psycopg.types.json import Jsonb

NIGHTLY = {"table": "t", "if_exists": "append", "file_log": "log"}

GTFS = {
    "agency.txt": "agency_id,agency_name,agency_timezone\nCT,Caltrain,America/Los_Angeles\n",
    "stops.txt": "stop_id,stop_name,stop_lat\n007,Hill,37.5\n008,Bay,37.25\n",
    "empty.txt": "",
    "transfers.txt": "from_stop_id,to_stop_id,transfer_type\n",
    "stop_times.txt": "trip_id,arrival_time,stop_id\n1,23:59:00,007\n1,24:05:00,008\n",
}


@pytest.fixture
def schema():
    name = f"import_{uuid.uuid4().hex}"
    with connect() as db:
        db.execute(f"CREATE SCHEMA {name}; CREATE TABLE {name}.log OF gpu_file_entry")
        yield name
        db.execute(f"DROP SCHEMA {name} CASCADE")


def connect_in(schema):
    db = connect("host")
    db.execute(f"SET search_path = {schema}, public")
    return db


@pytest.fixture
def db(schema):
    with connect_in(schema) as db:
        yield db


def import_files(db, pattern, **options):
    query = "SELECT target::text, rows_loaded FROM gpu_import(gpu_file(%s), %s)"
    return dict(db.execute(query, [str(pattern), Jsonb(options)], prepare=False))


def rows(db, query):
    return db.execute(query, prepare=False).fetchall()


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(f"feed.v1/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))


@pytest.mark.parametrize("pack", [write_zip, write_tar])
def test_an_archive_becomes_its_tables(db, server_folder, pack):
    pack(server_folder / "gtfs", GTFS)
    loaded = import_files(db, server_folder / "gtfs")
    assert loaded == {"agency": 1, "stops": 2, "transfers": 0, "stop_times": 2}
    stops = "SELECT stop_name, arrival_time::text FROM stop_times JOIN stops USING (stop_id)"
    assert sorted(rows(db, stops)) == [("Bay", "24:05:00"), ("Hill", "23:59:00")]
    assert import_files(db, server_folder / "gtfs", members="*stops.txt", if_exists="append") == {
        "stops": 2
    }


def test_an_archive_of_xml(db, server_folder):
    line = "<line n='1'/>"
    invoices = {f"{i}.xml": f"<inv no='{i}'>{line * i}</inv>" for i in (1, 2, 3)}
    write_zip(server_folder / "invoices.zip", invoices)
    assert sorted(import_files(db, server_folder / "invoices.zip").values()) == [3, 6]


def test_each_file_is_imported_once(db, server_folder):
    pattern = server_folder / "*.csv"
    assert import_files(db, pattern, **NIGHTLY) == {}

    # The first file alone would leave both columns as text.
    write(server_folder, {"a[1].csv": "day,n\n01/02/2024,\n", "b.csv": "day,n\n13/02/2024,2\n"})
    assert import_files(db, pattern, **NIGHTLY) == {"t": 2}
    assert import_files(db, pattern, **NIGHTLY) == {}
    write(server_folder, {"c.csv": "n,note,day\n2.5,new,14/02/2024\n", "d.csv": ""})
    assert import_files(db, pattern, **NIGHTLY) == {"t": 1}
    assert rows(db, "SELECT * FROM t ORDER BY day") == [
        (date(2024, 2, 1), None, None),
        (date(2024, 2, 13), 2, None),
        (date(2024, 2, 14), Decimal("2.5"), "new"),
    ]
    assert rows(db, "SELECT rows_loaded FROM log ORDER BY file") == [(1,), (1,), (1,), (0,)]

    # The log is the one that a plain load goes by.
    load = """SELECT rows_loaded FROM gpu_csv_load('t', gpu_file(%s), '{"file_log": "log"}')"""
    assert db.execute(load, [str(pattern)]).fetchall() == [(0,)]
    write(server_folder, {"b.csv": "day,n\n13/02/2024,22\n"})
    with pytest.raises(psycopg.DataError, match="has changed"):
        import_files(db, pattern, **NIGHTLY)


def test_a_bad_file_leaves_nothing(db, server_folder):
    files = {
        "1.xml": "<s><o id='1'><l n='1'/></o><o id='2'/></s>",
        "2.xml": "<s><o id='x' stray='1'><l n='9'/></o><o></s>",
        "3.xml": "<s><o id='3'><l n='2'/><l n='3'/></o></s>",
        "4.xml": "<s/>",
    }
    write(server_folder, files)
    with pytest.raises(psycopg.DataError):
        import_files(db, server_folder / "*.xml", **NIGHTLY)
    assert rows(db, "SELECT to_regclass('t'), count(*) FROM log") == [(None, 0)]
    loaded = import_files(db, server_folder / "*.xml", on_file_error="skip", **NIGHTLY)
    assert loaded == {"t": 3, "l": 3}
    joined = "SELECT to_jsonb(t) - '_id', n FROM t JOIN l ON _parent_id = t._id ORDER BY n"
    assert rows(db, joined) == [({"id": 1}, 1), ({"id": 3}, 2), ({"id": 3}, 3)]
    assert rows(db, "SELECT right(file, 5) FROM log WHERE error IS NOT NULL") == [("2.xml",)]


def test_two_first_nights_at_once(db, schema, server_folder):
    write(server_folder, {"a.csv": "id\n1\n", "b.csv": "id\n2\n"})
    results = []
    with connect_in(schema) as other:
        waiting = f"SELECT pg_blocking_pids({other.info.backend_pid}) <> '{{}}'"
        second = threading.Thread(
            target=lambda: results.append(import_files(other, server_folder / "*", **NIGHTLY))
        )
        with db.transaction():
            assert import_files(db, server_folder / "*", **NIGHTLY) == {"t": 2}
            second.start()
            while second.is_alive() and rows(db, waiting) != [(True,)]:
                second.join(0.01)
        second.join()
    assert results == [{}]


@pytest.mark.parametrize("form", ["id,v\n{}", "<s>{}</s>"])
def test_upserts(db, server_folder, form):
    row = "{},{}\n" if form.startswith("id") else "<r id='{}' v='{}'/>"
    keyed = {"on_conflict": "update", "conflict_columns": ["id"], **NIGHTLY}
    for pairs in [(1, 1), (2, 2)], [(2, 2.5), (3, 3)]:
        write(server_folder, {"a": form.format("".join(row.format(*pair) for pair in pairs))})
        assert import_files(db, server_folder / "a", **keyed) == {"t": 2}
    assert rows(db, "SELECT * FROM t ORDER BY id") == [(1, 1), (2, Decimal("2.5")), (3, 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"file_log": "log"}, 'needs the option "table"'),
        ({"on_file_error": "skip"}, 'needs the option "file_log"'),
        ({"on_file_error": "skip", "delimter": ";", **NIGHTLY}, "delimter"),
        ({"on_conflict": "skip"}, "related tables"),
    ],
)
def test_what_cannot_be_repeated(db, server_folder, options, message):
    write(server_folder, {"a": "<s v='1'><r id='1'/><r id='2'/></s>"})
    with pytest.raises(psycopg.errors.InvalidParameterValue, match=message):
        import_files(db, server_folder / "a", **options)
