"""Ways in which an OpenCL driver could harm a backend. docs/drivers.md lists them."""

import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from driver.server import wait_until

BACKEND_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGALRM, signal.SIGUSR1, signal.SIGURG}
CALL = "SELECT gpu_html_text('<b>1</b> &lt; 2')"
LONG_CALL = """SELECT count(gpu_html_text(page || i)) FROM generate_series(1, 100000) i,
    repeat('<p>Cats &amp; dogs</p>', 100000) page"""


@pytest.fixture
def cache(server):
    """The default kernel cache, empty. The server is started to use it, without a home."""
    server.start(POCL_CACHE_DIR=None, HOME=None)
    return server.own_files


@pytest.fixture
def no_compiler(server):
    """As `cache`, but with no background worker to be had, so backends compile by themselves."""
    server.start("-c max_worker_processes=0", POCL_CACHE_DIR=None, HOME=None)
    return server.own_files


def works(db):
    return db.execute(CALL).fetchall() == [("1 < 2",)]


def works_in_new_backend(server):
    with server.connect("cpu") as db:
        return works(db)


def threads(pid):
    return [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]


def signal_set(task, field):
    lines = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
    mask = int(lines[field], 16)
    return {number for number in signal.Signals if mask >> (number - 1) & 1}


@pytest.mark.parametrize("before_jit", ["SELECT", "SELECT gpuxml_devices()"])
def test_cold_build_beside_the_jit(server, no_compiler, before_jit):
    with server.connect("cpu") as db:
        db.execute(before_jit)
        if db.execute("SELECT pg_jit_available()").fetchone() != (True,):
            pytest.skip("this server has no JIT")
        assert works(db)
        db.execute("SET jit_above_cost = 0; SET jit_optimize_above_cost = 0")
        assert db.execute("SELECT sum(i) FROM generate_series(1, 4) i").fetchall() == [(10,)]


def test_signals_stay_with_the_backend(server, no_compiler):
    for state in ("nothing cached", "only the binaries cached", "all cached"):
        if state == "only the binaries cached":
            for library in no_compiler.rglob("*.so"):
                library.unlink()
        with server.connect("cpu") as db, server.connect() as other:
            pid = db.info.backend_pid
            before = [signal_set(Path(f"/proc/{pid}"), field) for field in ("SigCgt", "SigIgn")]
            assert works(db)
            after = [signal_set(Path(f"/proc/{pid}"), field) for field in ("SigCgt", "SigIgn")]
            assert after == before, state

            assert threads(pid)
            assert all(BACKEND_SIGNALS <= signal_set(task, "SigBlk") for task in threads(pid))

            # Dropping a database waits until every backend has answered SIGUSR1.
            other.execute("SET statement_timeout = '60s'")
            other.execute("CREATE DATABASE dropped")
            other.execute("DROP DATABASE dropped")
            heard = []
            db.add_notify_handler(heard.append)
            db.execute("LISTEN news")
            other.execute("NOTIFY news")
            wait_until(lambda db=db, heard=heard: db.execute("SELECT") and heard)


def test_driver_threads_block_signals(db, device):
    """Unlike its neighbours this runs on a real GPU too, whose driver may start threads late."""
    assert works(db)
    tasks = threads(db.info.backend_pid)
    if any("SigBlk" not in (task / "status").read_text() for task in tasks):
        pytest.skip("/proc shows no signal masks")
    assert bool(tasks) == (device != "host")
    assert all(BACKEND_SIGNALS <= signal_set(task, "SigBlk") for task in tasks)


def test_timeouts_during_a_cold_build(server, no_compiler):
    """A timeout signals the whole process group, which includes the linker that PoCL runs."""
    with server.connect("cpu") as db, ThreadPoolExecutor() as pool:
        db.execute("SET statement_timeout = '50ms'")
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(CALL)
        db.execute("RESET statement_timeout")
        call = pool.submit(works, db)
        wait_until(lambda: os.killpg(db.info.backend_pid, signal.SIGINT) or call.done())
        assert isinstance(call.exception(), psycopg.errors.QueryCanceled)
    assert works_in_new_backend(server)


@pytest.mark.parametrize("function", ["pg_cancel_backend", "pg_terminate_backend"])
@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_interrupting_kernels(server, kind, function):
    server.start(SHIM_AS_GPU="1" if kind == "gpu" else None)
    for launches in (1, 3, 10):
        with server.watched(kind) as db, server.connect() as other, ThreadPoolExecutor() as pool:
            call = pool.submit(db.execute, LONG_CALL)
            wait_until(lambda n=launches, call=call: server.control.launches >= n or call.done())
            other.execute(f"SELECT {function}({db.info.backend_pid})")
            assert re.search("user request|administrator command", str(call.exception()))
            assert db.closed or works(db)


def interrupt_held_kernel(server, db, statement, function):
    """The error of a statement whose kernel does not end, for as long as the shim holds it."""
    launches = server.control.launches
    server.control.holds_kernels = 1
    with server.connect() as other, ThreadPoolExecutor() as pool:
        call = pool.submit(db.execute, statement)
        wait_until(lambda: server.control.launches > launches or call.done())
        other.execute(f"SELECT {function}({db.info.backend_pid})")
        try:
            return call.exception(timeout=60)
        except TimeoutError:
            server.control.holds_kernels = 0
            raise


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_a_long_kernel_holds_off_no_cancel(server, kind):
    server.start(SHIM_AS_GPU="1" if kind == "gpu" else None)
    search = "SELECT count(*) FROM gpu_keyword_hits(ARRAY['w{0}'], ARRAY['w{0}', 'x'])"
    with server.watched(kind) as db:
        assert works(db)
        db.execute(search.format(0))
        error = interrupt_held_kernel(server, db, search.format(0), "pg_cancel_backend")
        assert isinstance(error, psycopg.errors.QueryCanceled)

        # A call that names the device waits. Others go on, and drop the set that the kernel reads.
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(f"SET LOCAL statement_timeout = '50ms'; {CALL}")
        db.execute("SET gpuxml.device = auto")
        for number in range(1, 40):
            assert db.execute(search.format(number)).fetchone() == (1,)
        server.control.holds_kernels = 0
        db.execute(f"SET gpuxml.device = {kind}")
        assert works(db)
        assert server.control.events == 0

        backend = Path(f"/proc/{db.info.backend_pid}")
        error = interrupt_held_kernel(server, db, CALL, "pg_terminate_backend")
        assert "administrator command" in str(error)
        wait_until(lambda: not backend.exists())


def test_exit_while_a_driver_thread_compiles(server, no_compiler):
    for delay in (0, 0.1, 0.3, 0.6):
        server.control.compiles = 0
        with server.watched("cpu") as db, ThreadPoolExecutor() as pool:
            pid = db.info.backend_pid
            call = pool.submit(db.execute, LONG_CALL)
            wait_until(lambda: server.control.compiles + server.control.launches > 0)
            time.sleep(delay)
            os.kill(pid, signal.SIGTERM)
            assert "administrator command" in str(call.exception())
        wait_until(lambda pid=pid: not Path(f"/proc/{pid}").exists())
    assert works_in_new_backend(server)


def test_preloading_starts_no_driver(server):
    server.start("-c shared_preload_libraries=gpuxml -c gpuxml.device=cpu")
    postmaster = (server.folder / "data/postmaster.pid").read_text().split()[0]
    assert works_in_new_backend(server)
    assert threads(postmaster) == []


def test_parallel_workers(server):
    server.start()
    with server.connect("cpu") as db:
        assert works(db)
        db.execute("CREATE TABLE numbers AS SELECT i FROM generate_series(1, 1000) i")
        for cost in ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"):
            db.execute(f"SET {cost} = 0")
        db.execute("SET parallel_leader_participation = off")
        query = "SELECT sum(gpu_html_text('<b>' || i)::int) FROM numbers"
        assert "Gather" in str(db.execute(f"EXPLAIN {query}").fetchall())
        assert db.execute(query).fetchall() == [(500500,)]


def test_cache_is_private_and_stops_growing(server, cache):
    assert works_in_new_backend(server)
    assert cache.stat().st_mode & 0o077 == 0
    libraries = {path: path.stat().st_mtime_ns for path in cache.rglob("*.so")}
    files = {path for path in cache.rglob("*") if not path.name.startswith("order-")}
    assert libraries

    # Other sizes of launch use the same compiled kernels.
    for size in (3, 40, 700):
        with server.connect("cpu") as db:
            db.execute(f"SELECT gpu_html_text_many(array_fill('<b>x'::text, ARRAY[{size}]))")
    assert set(cache.rglob("*")) == files
    assert {path: path.stat().st_mtime_ns for path in libraries} == libraries


def test_damaged_cache(server, cache):
    assert works_in_new_backend(server)
    damages = {
        "*.binary": [lambda _: b"", lambda w: w[: len(w) // 2], lambda w: w[:99] + w[99:][::-1]],
        "*.so": [lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda w: bytes(len(w))],
        "*.bc": [lambda _: b"", lambda whole: whole[: len(whole) // 8 * 4]],
    }
    for pattern, kinds in damages.items():
        for damage in kinds:
            paths = list(cache.rglob(pattern))
            assert paths
            for path in paths:
                path.write_bytes(damage(path.read_bytes()))
            assert works_in_new_backend(server)


def test_cache_that_cannot_be_written(server, cache):
    assert works_in_new_backend(server)
    for library in cache.rglob("*.so"):
        library.unlink()
    cache.chmod(0o500)
    try:
        with server.connect("cpu") as db, pytest.raises(psycopg.Error, match="kernel cache"):
            db.execute(CALL)
    finally:
        cache.chmod(0o700)


def test_backends_take_turns_at_compiling(server):
    server.start("-c max_worker_processes=0")
    server.forget_binaries()
    server.control.holds_compiles = 1
    with ThreadPoolExecutor() as pool, server.connect() as db:
        calls = [pool.submit(works_in_new_backend, server) for _ in range(4)]
        waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Extension'"
        wait_until(lambda: server.control.compiles > 0 and db.execute(waiting).rowcount == 4)
        server.control.holds_compiles = 0
        assert all(call.result() for call in calls)
    assert server.control.compiles == 2  # the programs for HTML and for scans


def test_cache_is_left_out_of_copies(server):
    server.start()
    assert works_in_new_backend(server)
    server.run(f"pg_basebackup -h {server.folder} -D copy -c fast --no-sync".split())
    server.stop()
    copy = server.folder / "copy"
    try:
        assert list(server.own_files.iterdir()) and not list(copy.rglob("*gpuxml*"))
        options = f"-k {server.folder} -c listen_addresses= -c fsync=off"
        options += " -c wal_log_hints=on -c wal_keep_size=1GB"
        (copy / "standby.signal").touch()
        server.run([*"pg_ctl start -D copy -l copy/log -w -o".split(), options])
        server.run("pg_ctl promote -D copy".split())
        with server.connect() as db:
            db.execute("CHECKPOINT")
        server.run("pg_ctl stop -D copy".split())

        server.run("pg_rewind --no-sync -D copy --source-pgdata=data".split())
        assert not list(copy.rglob("*gpuxml*"))
    finally:
        shutil.rmtree(copy)


def test_drivers_get_file_descriptors(server, cache):
    """PostgreSQL keeps table files open up to its limit, which is usually near the system's."""
    with server.connect("cpu") as db:
        pid = db.info.backend_pid
        db.execute("CREATE TEMP TABLE parts (i int) PARTITION BY HASH (i)")
        db.execute(
            """DO $$ BEGIN FOR i IN 0..1099 LOOP EXECUTE format('CREATE TEMP TABLE part_%s
               PARTITION OF parts FOR VALUES WITH (MODULUS 1100, REMAINDER %1$s)', i);
               END LOOP; END $$"""
        )
        db.execute("TABLE parts")
        crowded = len(os.listdir(f"/proc/{pid}/fd"))
        db.execute("SELECT gpuxml_devices()")
        db.execute("TABLE parts")
        assert len(os.listdir(f"/proc/{pid}/fd")) < crowded - 32
