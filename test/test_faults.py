"""Failures of OpenCL and of memory end in the right rows or a clean error, and leak nothing."""

import itertools

import psycopg
import pytest
from driver.server import wait_until
from driver.statements import STATEMENTS, STORED, STORED_TABLES, TABLES, setup_inputs, setup_stored

CLEAN = (psycopg.errors.OutOfMemory, psycopg.errors.SystemError)
MEGABYTE = 1 << 20
FILLED_BY_LOADS = ["loaded", "keyed", "logged", "log"]
ALL_STATEMENTS = STATEMENTS | STORED

# Later calls of a long statement repeat these, so only every seventh of them is failed.
EVERY_CALL = 250

# Long enough on the host for "auto" to want a device.
HEAVY = "SELECT md5(gpu_html_text(repeat('<p>Cats &amp; dogs</p>', 400000)))"


def start(server, kind, rows=20):
    server.start("-c shared_preload_libraries=gpuxml", SHIM_AS_GPU="1" if kind == "gpu" else None)
    folder = server.folder / "files"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    with server.connect() as db:
        db.execute(f"DROP TABLE IF EXISTS {TABLES}, {STORED_TABLES}")
        db.execute(setup_inputs(rows, kind=""))
        db.execute(setup_stored(rows, folder))


def on_host(server, statement):
    with server.connect("host") as db:
        return db.execute(statement).fetchall()


def last_device(db):
    return db.execute("SELECT device_type FROM gpuxml_last_run()").fetchone()[0]


def fails(server, db, counter, position, statement, expected):
    """Fails one call or allocation. Gives its name, or None if the statement has fewer."""
    db.execute(";".join(f"DELETE FROM {table}" for table in FILLED_BY_LOADS))

    # PostgreSQL ends a backend that cannot allocate its first local buffers, as an import needs.
    db.execute("CREATE TEMP TABLE IF NOT EXISTS has_local_buffers AS SELECT 1")
    setattr(server.control, counter, position)
    try:
        rows = db.execute(statement).fetchall()
    except CLEAN:
        rows = None
    left = getattr(server.control, counter)
    setattr(server.control, counter, 0)
    assert server.control.events == 0
    if rows is None:
        assert left == 0
        left_behind = " UNION ALL ".join(f"SELECT FROM {table}" for table in FILLED_BY_LOADS)
        assert db.execute(left_behind).rowcount == 0
    else:
        assert rows == expected
    return None if left else server.control.failed.decode()


def fail_each(server, db, counter, statement, expected):
    """Fails the first, then the second, and so on: while buffers are being made, and after."""
    failed = set()
    for recover in (False, True):
        for position in itertools.chain(range(1, EVERY_CALL), itertools.count(EVERY_CALL, 7)):
            if not (name := fails(server, db, counter, position, statement, expected)):
                break
            failed.add(name)
            if recover:
                assert db.execute(statement).fetchall() == expected
    return failed


def assert_nothing_is_held(server, db):
    """Under the lowest limit a backend frees its idle buffers, but could not free leaked ones."""
    db.execute("SET gpuxml.max_device_memory = '1MB'")
    db.execute("SELECT gpu_html_text('x')")
    db.execute("RESET gpuxml.max_device_memory")
    assert server.control.bytes <= MEGABYTE
    runs = "SELECT name FROM pg_backend_memory_contexts WHERE name = 'gpuxml run'"
    assert db.execute(runs).fetchall() == []


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_each_call_of_a_started_device(server, kind):
    start(server, kind)
    with server.watched(kind) as db:
        for name, statement in ALL_STATEMENTS.items():
            expected = on_host(server, statement)
            failed = fail_each(server, db, "calls_to_go", statement, expected)
            assert {"clEnqueueNDRangeKernel", "clGetEventInfo"} <= failed, name
        assert_nothing_is_held(server, db)


def test_each_allocation_of_a_started_device(server):
    start(server, "gpu")
    with server.watched("gpu") as db:
        db.execute("SELECT gpuxml_devices()")
        failed = set()
        for statement in ALL_STATEMENTS.values():
            failed |= fail_each(
                server, db, "allocations_to_go", statement, on_host(server, statement)
            )
        assert_nothing_is_held(server, db)
    assert {"malloc", "calloc"} <= failed


def test_each_allocation_of_a_new_backend(server):
    start(server, "host")
    failed = set()
    for statement in ALL_STATEMENTS.values():
        expected = on_host(server, statement)
        for position in itertools.count(1):
            with server.watched("host") as db:
                name = fails(server, db, "allocations_to_go", position, statement, expected)
                assert db.execute(statement).fetchall() == expected
            if not name:
                break
            failed.add(name)
    assert {"malloc", "calloc", "posix_memalign"} <= failed


def test_each_call_of_a_new_backend(server):
    start(server, "gpu")
    statement = STATEMENTS["html_text"]
    expected = on_host(server, statement)
    failed = set()
    with server.connect("gpu") as db:
        db.execute(statement)
    for position in itertools.count(1):
        with server.watched("gpu") as db:
            server.control.calls_to_go = position
            try:
                db.execute(statement)
            except (*CLEAN, psycopg.errors.UndefinedObject):
                assert server.control.calls_to_go == 0
            assert db.execute(statement).fetchall() == expected
        failed.add(server.control.failed.decode())
        if "clSetKernelArg" in failed:
            break
    assert {"clGetPlatformIDs", "clCreateContext", "clBuildProgram", "clCreateBuffer"} <= failed


def test_each_call_of_a_move_from_the_host(server):
    """Under auto a backend leaves a device that has failed, so each failure needs a new one."""
    start(server, "gpu", rows=300)
    statement = STATEMENTS["csv_rows"]
    expected = on_host(server, statement)
    notices = []
    for position in itertools.count(1):
        server.plant_costs(host=1e9)
        with server.watched("gpu") as db:
            db.execute(statement)
            db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
            db.execute("SET gpuxml.device = auto; SET gpuxml.batch_size = 900")
            db.execute("SET gpuxml.max_threads = 1; SET client_min_messages = debug1")
            name = fails(server, db, "calls_to_go", position, statement, expected)
            assert db.execute(statement).fetchall() == expected
        if name in (None, "clEnqueueNDRangeKernel"):
            break
    assert name and any("moved" in notice for notice in notices)


@pytest.mark.parametrize("route", ["pages", "tuples", "copy"])
def test_damaged_length_is_never_stored(server, route):
    start(server, "gpu")
    load = "SELECT rows_loaded FROM gpu_tsv_load('notes', %s::text)"
    with server.watched("gpu") as db:
        db.execute(f"SET gpuxml.route = {route}; CREATE TEMP TABLE notes (id int, note text)")
        for note in ("to be damaged", "to be damaged" + "." * 200):  # short and long headers
            text = "1\tsound\n" * 3000 + f"2\t{note}\n"
            for bit in range(8):
                server.control.damage = 1 << bit
                with pytest.raises(psycopg.errors.DataCorrupted):
                    db.execute(load, [text])
            server.control.damage = 0
            assert db.execute("TABLE notes").fetchall() == []
        assert db.execute(load, [text]).fetchall() == [(3001,)]


def test_auto_leaves_a_device_that_failed(server):
    start(server, "gpu")
    expected = on_host(server, HEAVY)
    server.plant_costs(host=1000)
    with server.watched("auto") as db:
        wait_until(lambda: db.execute(HEAVY) and last_device(db) == "gpu")
        server.control.calls_to_go = 1
        with pytest.raises(CLEAN):
            db.execute(HEAVY)
        assert db.execute(HEAVY).fetchall() == expected
        assert last_device(db) == "host"


def test_full_device(server):
    start(server, "gpu")
    expected = on_host(server, HEAVY)
    with server.watched("gpu") as db:
        server.control.capacity = 1
        with pytest.raises(psycopg.errors.OutOfMemory, match="out of memory on device"):
            db.execute(HEAVY)
        server.control.capacity = 0
        assert db.execute(HEAVY).fetchall() == expected

    server.plant_costs(host=1000)
    with server.watched("auto") as db:
        server.control.capacity = 1
        db.execute("SELECT gpuxml_devices()")
        wait_until(
            lambda: (
                db.execute(HEAVY).fetchall() != expected
                or "passing over device" in server.log.read_text()
            )
        )
        assert db.execute(HEAVY).fetchall() == expected
        [(note,)] = db.execute("SELECT note FROM gpuxml_devices() WHERE type = 'gpu'")
        assert "clCreateBuffer" in note
        assert last_device(db) == "host"


@pytest.mark.parametrize("limit", ["setting", "device"])
def test_buffers_stay_within_the_limits(server, limit):
    start(server, "gpu", rows=20000)
    with server.watched("gpu") as db:
        if limit == "setting":
            db.execute("SET gpuxml.max_device_memory = '4MB'")
        else:
            server.control.max_allocation = MEGABYTE
        for name, statement in STATEMENTS.items():
            expected = on_host(server, statement)
            try:
                assert db.execute(statement).fetchall() == expected
            except psycopg.errors.ProgramLimitExceeded:
                # One text, one problem or one list of targets is never cut up.
                assert name in ("all", "matches", "similar", "sort", "tridiagonal")
    if limit == "setting":
        assert 0 < server.control.peak_bytes <= 4 * MEGABYTE
    else:
        assert 0 < server.control.largest_buffer <= MEGABYTE


def test_no_driver(server, server_folder):
    server.start(OCL_ICD_VENDORS=server_folder)
    with server.connect() as db:
        [(kind, auto, note)] = db.execute("SELECT type, auto, note FROM gpuxml_devices()")
        assert (kind, auto) == ("host", True) and "OpenCL" in note
        assert db.execute(HEAVY).fetchall() == on_host(server, HEAVY)
        db.execute("SET gpuxml.device = cpu")
        with pytest.raises(psycopg.errors.UndefinedObject, match="no OpenCL device matches"):
            db.execute(HEAVY)
