"""Nothing waits for a device under auto, a named one can be waited for, and compiling happens once.

PoCL poses as the GPU. The shim holds up starts and compiles for as long as a test likes, so a call
that waited for one would hang.
"""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from conftest import ROOT
from driver.server import wait_until
from driver.statements import COLUMNS, STATEMENTS, setup_inputs

CALL = "SELECT gpu_html_text('<b>1</b> &lt; 2')"

# Enough work on the host for a server that has measured nothing to want its GPU.
HEAVY = "SELECT length(gpu_html_text(repeat('<p>Cats &amp; dogs</p>', 2500000)))"
MIDDLING = "SELECT md5(gpu_html_text(repeat('<p>Cats &amp; dogs</p>', 50000)))"


@pytest.fixture
def gpu_server(server):
    yield server.start(SHIM_AS_GPU="1")
    server.control.holds_starts = server.control.holds_compiles = server.control.holds_kernels = 0


def last_device(db):
    return db.execute("SELECT device_type FROM gpuxml_last_run()").fetchone()[0]


def has_driver(db):
    return "libpocl" in Path(f"/proc/{db.info.backend_pid}/maps").read_text()


def orders(server):
    return list(server.own_files.glob("order-*"))


def reaches(db, kind):
    expected = db.execute(MIDDLING).fetchall()
    wait_until(lambda: db.execute(MIDDLING).fetchall() != expected or last_device(db) == kind)
    return db.execute(MIDDLING).fetchall() == expected and last_device(db) == kind


def test_a_short_connection_fills_the_cache(gpu_server):
    server = gpu_server
    server.forget_binaries()
    server.control.holds_starts = server.control.holds_compiles = 1
    with server.connect() as db:
        assert db.execute(HEAVY).fetchone()[0] > 0
        assert last_device(db) == "host"
        backend = db.info.backend_pid
    wait_until(lambda: not Path(f"/proc/{backend}").exists())
    server.control.holds_starts = server.control.holds_compiles = 0
    wait_until(lambda: not orders(server))

    # Only the programs that such calls may need were compiled, and a later backend compiles none.
    wanted = len([*ROOT.glob("kernels/text/*.cl"), *ROOT.glob("kernels/lib/*.cl")])
    assert server.control.compiles == wanted
    server.plant_costs(host=1000)
    with server.connect() as db:
        assert reaches(db, "gpu")
    assert server.control.compiles == wanted


def test_calls_go_on_during_a_compile(gpu_server):
    server = gpu_server
    server.forget_binaries()
    server.plant_costs(host=1000)
    server.control.holds_compiles = 1
    with server.connect() as db:
        wait_until(lambda: db.execute(MIDDLING) and server.control.compiles > 0)
        db.execute(MIDDLING)
        assert last_device(db) == "host"
        assert server.control.compiler_pid != db.info.backend_pid
        server.control.holds_compiles = 0
        assert reaches(db, "gpu")


@pytest.mark.parametrize("held", ["holds_starts", "holds_compiles"])
def test_waiting_for_a_named_device_can_be_cancelled(gpu_server, held):
    server = gpu_server
    server.forget_binaries()
    setattr(server.control, held, 1)
    with server.connect("gpu") as db, server.connect() as other, ThreadPoolExecutor() as pool:
        pid = db.info.backend_pid
        waiting = f"SELECT FROM pg_stat_activity WHERE pid = {pid} AND wait_event = 'Extension'"
        for stop in ("pg_cancel_backend", "pg_terminate_backend"):
            call = pool.submit(db.execute, CALL)
            wait_until(lambda: held == "holds_starts" or server.control.compiles > 0)
            wait_until(lambda: other.execute(waiting).rowcount)
            other.execute(f"SELECT {stop}({pid})")
            assert isinstance(call.exception(), psycopg.OperationalError)
        wait_until(lambda: not Path(f"/proc/{pid}").exists())

    # A compile that was begun goes on to its end.
    setattr(server.control, held, 0)
    wait_until(lambda: not orders(server))
    with server.connect("gpu") as db:
        assert db.execute(CALL).fetchall() == [("1 < 2",)]
    assert server.control.compiles == 2  # the programs for HTML and for scans


def test_shutdown_during_a_compile(gpu_server):
    gpu_server.forget_binaries()
    gpu_server.control.holds_compiles = 1
    with gpu_server.connect("gpu") as db, ThreadPoolExecutor() as pool:
        call = pool.submit(db.execute, CALL)
        wait_until(lambda: gpu_server.control.compiles > 0)
        gpu_server.stop()
        assert "administrator command" in str(call.exception())


def test_a_backend_goes_on_when_the_compiler_is_ended(gpu_server):
    gpu_server.forget_binaries()
    gpu_server.control.holds_compiles = 1
    with gpu_server.connect("gpu") as db, ThreadPoolExecutor() as pool:
        call = pool.submit(db.execute, CALL)
        wait_until(lambda: gpu_server.control.compiles > 0)
        os.kill(gpu_server.control.compiler_pid, signal.SIGTERM)
        wait_until(lambda: gpu_server.control.compiles > 1)
        gpu_server.control.holds_compiles = 0
        assert call.result().fetchall() == [("1 < 2",)]


def test_many_connections_on_a_cold_cache(gpu_server):
    gpu_server.forget_binaries()

    def call(number):
        with gpu_server.connect("gpu" if number % 2 else "auto") as db:
            return db.execute(f"SELECT gpu_html_text(repeat('<b>{number}', 200000))").fetchone()[0]

    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(call, range(32))) == [str(number) * 200000 for number in range(32)]
    assert gpu_server.control.compiles == 2


def test_a_driver_that_hangs_leaves_calls_on_the_host(gpu_server):
    gpu_server.control.holds_starts = 1
    with gpu_server.connect() as db:
        db.execute(HEAVY)
        db.execute("SELECT pg_sleep(3)")
        db.execute(MIDDLING)
        assert last_device(db) == "host"
    assert "an OpenCL driver has not started" in gpu_server.log.read_text()


def test_a_driver_that_fails_leaves_calls_on_the_host(gpu_server):
    with gpu_server.watched() as db:
        gpu_server.control.calls_to_go = 1
        db.execute(HEAVY)
        wait_until(lambda: db.execute(MIDDLING) and "no OpenCL" in gpu_server.log.read_text())
        assert last_device(db) == "host"


def test_moving_in_the_middle_of_a_call(gpu_server):
    """A small call begins on the host, which these costs make it leave after its first batch."""
    gpu_server.plant_costs(host=1e9)
    stayed = set(STATEMENTS)
    with gpu_server.connect("gpu") as db:
        db.execute("SELECT gpuxml_warm_up()")
        db.execute(setup_inputs(300))
        moves = []
        db.add_notice_handler(lambda notice: moves.append("moved" in notice.message_primary))
        for name, statement in STATEMENTS.items():
            results = []
            for device, batch_size, threads in [
                ("host", 0, 1),
                ("auto", 900, 1),
                ("auto", 5000, 3),
            ]:
                db.execute(f"SET gpuxml.device = {device}; SET gpuxml.batch_size = {batch_size}")
                db.execute(f"SET gpuxml.max_threads = {threads}; SET client_min_messages = debug1")
                with db.transaction(force_rollback=True):
                    db.execute("TRUNCATE loaded")
                    rows = db.execute(statement).fetchall()
                    results.append((rows, db.execute("TABLE loaded").fetchall()))
            assert results[0] == results[1] == results[2], name
            stayed -= {name} if any(moves) else set()
            moves.clear()
    assert not stayed & {"xml_rows", "xml_check", "xml_load", "csv_rows", "tsv_load"}
    assert not stayed & {"matrix", "hits", "html_text", "replace", "edit_distance", "align"}


def test_a_long_call_ends_up_on_the_gpu(gpu_server, server_folder):
    """The cursor is slow, the server has measured nothing, and threads read the file ahead."""
    path = server_folder / "rows.csv"
    path.write_text("".join(f'{i},1.5,2024-01-01,2,"a ""{i}"""\n' for i in range(400000)))
    query = f"SELECT id, note FROM gpu_csv_rows(gpu_file('{path}')) t({COLUMNS})"
    with gpu_server.connect("gpu") as db:
        db.execute("SELECT gpuxml_warm_up()")
    with gpu_server.connect() as db, db.transaction():
        db.execute("SET gpuxml.batch_size = '256kB'; SET client_min_messages = debug1")
        moves, rows = [], []
        db.add_notice_handler(lambda notice: moves.append("moved" in notice.message_primary))
        start = float(next(gpu_server.own_files.glob("cost-start-gpu-*")).read_text())
        db.execute(f"DECLARE c NO SCROLL CURSOR FOR {query}")
        while fetched := db.execute("FETCH 8000 c").fetchall():
            rows += fetched
            db.execute("SELECT pg_sleep(%s)", [0 if any(moves) else max(start, 50) / 1000])
        db.execute("CLOSE c")
        assert any(moves) and last_device(db) == "gpu"
    assert rows == [(i, f'a "{i}"') for i in range(400000)]


def test_a_device_is_passed_over_until_a_cancelled_kernel_ends(gpu_server):
    gpu_server.plant_costs(host=1000)
    with gpu_server.watched() as db:
        assert reaches(db, "gpu")
        expected = db.execute(MIDDLING).fetchall()
        gpu_server.control.holds_kernels = 1
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(f"SET LOCAL statement_timeout = '1s'; {MIDDLING}")
        assert db.execute(MIDDLING).fetchall() == expected and last_device(db) == "host"
        gpu_server.control.holds_kernels = 0
        assert reaches(db, "gpu")


def test_a_call_that_has_moved_is_cancelled(gpu_server):
    """Its commands still use the host's buffers, which the next call must not get."""
    server = gpu_server
    rows = "SELECT sum(a) FROM gpu_csv_rows(repeat(E'7,some text\\n', 50000)) t(a int, b text)"
    server.plant_costs(host=1e9)
    with server.watched("gpu") as db:
        db.execute("SELECT gpuxml_warm_up()")

        # A backend's first such call begins on the host, which these costs make it leave.
        db.execute("SET gpuxml.device = auto; SET gpuxml.batch_size = '64kB'")
        db.execute("SET gpuxml.max_threads = 2; SET client_min_messages = debug1")
        notices = []
        db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        server.control.holds_kernels = 1
        with ThreadPoolExecutor() as pool:
            call = pool.submit(db.execute, rows)
            wait_until(lambda: server.control.launches > 0 or call.done())
            db.cancel()
            assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
        assert any("moved" in notice for notice in notices)
        db.execute("SET statement_timeout = '1min'")
        assert db.execute(rows).fetchone() == (350000,) and last_device(db) == "host"
        server.control.holds_kernels = 0
        db.execute("SET gpuxml.device = gpu")
        assert db.execute(rows).fetchone() == (350000,)
        assert server.control.events == 0


def test_measurements_decide(gpu_server):
    gpu_server.plant_costs(host=0.001, gpu=1000)
    with gpu_server.connect() as db:
        db.execute(HEAVY)
        assert not has_driver(db) and not orders(gpu_server)


def test_a_cpu_device_must_be_measured_faster(server):
    server.start()
    with server.connect() as db:
        db.execute(HEAVY)
        assert not has_driver(db) and not orders(server)
        db.execute("SET gpuxml.device = cpu")
        db.execute(HEAVY)
    measured = {path.name.split("-")[2] for path in server.own_files.glob("cost-text_html-*")}
    assert measured == {"host", "cpu"}

    for path in server.own_files.glob("cost-*"):
        path.unlink()
    server.plant_costs(host=1000, cpu=1)
    with server.connect() as db:
        assert reaches(db, "cpu")


def test_a_cpu_device_is_tried_for_work_in_vectors(server):
    targets = "array_fill(repeat('ba', 500), ARRAY[20000])"
    query = f"SELECT 2 = ALL (gpu_edit_distance_many(repeat('ab', 500), {targets}))"
    server.start()
    with server.connect() as db:

        def ends_on_cpu():
            assert db.execute(query).fetchone()[0]
            return last_device(db) == "cpu"

        assert not ends_on_cpu()
        wait_until(lambda: not orders(server) and ends_on_cpu(), seconds=900)


def test_backends_spread_over_gpus(server):
    server.start(SHIM_AS_GPU="1", POCL_DEVICES="pthread pthread")
    with server.connect("gpu") as first, server.connect("gpu") as second:
        used = []
        for db in (first, second, first):
            db.execute(CALL)
            used.append(db.execute("SELECT held > 0 FROM gpuxml_devices() LIMIT 2").fetchall())
    assert used == [[(True,), (False,)], [(False,), (True,)], [(True,), (False,)]]


def test_warm_up(gpu_server):
    server, programs = gpu_server, len(list(ROOT.glob("kernels/*/*.cl")))
    query = "SELECT device_type, programs, compiled FROM gpuxml_warm_up()"
    server.forget_binaries()
    server.control.holds_compiles = 1
    with server.connect() as db, ThreadPoolExecutor() as pool:
        call = pool.submit(db.execute, query)
        wait_until(lambda: server.control.compiles > 0)
        db.cancel()
        assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
        server.control.holds_compiles = 0
        wait_until(lambda: not orders(server), seconds=900)
        assert db.execute(query).fetchall() == [("gpu", programs, 0)]
    assert server.control.compiles == programs
