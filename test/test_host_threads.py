"""The host's threads change no result, and leave nothing behind. `make test-threads` runs this."""

import gzip
from pathlib import Path

import psycopg
import pytest
from conftest import connect
from driver.statements import COLUMNS, STATEMENTS, setup_inputs


@pytest.fixture(scope="module")
def host(extension):
    with connect("host", prepare_threshold=None) as db:
        db.execute(setup_inputs(2000))
        yield db


def outcome(db, statement, threads, batch_size):
    """With both of these set, even a small call uses the threads."""
    db.execute(f"SET gpuxml.max_threads = {threads}; SET gpuxml.batch_size = {batch_size}")
    with db.transaction(force_rollback=True):
        db.execute("TRUNCATE loaded")
        return db.execute(statement).fetchall(), db.execute("TABLE loaded").fetchall()


@pytest.mark.parametrize("name", STATEMENTS)
def test_same_rows_as_on_one_thread(host, name):
    expected = outcome(host, STATEMENTS[name], 1, 0)
    assert outcome(host, STATEMENTS[name], 5, 1 << 20) == expected
    assert outcome(host, STATEMENTS[name], 3, 4096) == expected


@pytest.mark.parametrize(
    "pack", [bytes, lambda text: gzip.compress(text, 1)], ids=["plain", "gzip"]
)
def test_reading_beside_the_kernels(host, server_folder, pack):
    rows = 100000
    path = server_folder / "rows"
    path.write_bytes(pack("".join(f"{i},1.5,2024-01-01,2,{i:x}\n" for i in range(rows)).encode()))
    load = f"SELECT rows_loaded FROM gpu_csv_load('loaded', gpu_file('{path}'))"
    loaded, stored = outcome(host, load, 4, 1 << 20)
    assert loaded == [(rows,)]
    assert [(row[0], row[4]) for row in stored] == [(i, f"{i:x}") for i in range(rows)]


def test_errors_and_cancels_while_kernels_run(host):
    expected = outcome(host, STATEMENTS["xml_rows"], 4, 1 << 16)
    endless = f"""SELECT count(*) FROM inputs, generate_series(1, 1000000) i,
                  gpu_xml_rows(xml || '<!--' || i || '-->', '/a/r') t({COLUMNS})"""
    for milliseconds in range(1, 40, 4):
        with pytest.raises(psycopg.errors.QueryCanceled), host.transaction():
            host.execute(f"SET LOCAL statement_timeout = {milliseconds}; {endless}")
    with pytest.raises(psycopg.errors.CheckViolation), host.transaction():
        host.execute("ALTER TABLE loaded ADD CHECK (id < 900)")
        host.execute(STATEMENTS["xml_load"])
    assert outcome(host, STATEMENTS["xml_rows"], 4, 1 << 16) == expected


@pytest.mark.parametrize("most", [1, 3])
def test_threads_stay_within_the_setting(most):
    with connect("host") as db:
        tasks = Path(f"/proc/{db.info.backend_pid}/task")
        db.execute(f"SET gpuxml.max_threads = {most}")
        db.execute("SELECT gpu_html_text('<p>short')")
        assert {(task / "comm").read_text() for task in tasks.iterdir()} == {"postgres\n"}
        db.execute("SELECT length(gpu_html_text(repeat('<p>Cats &amp; dogs</p>', 200000)))")
        names = [(task / "comm").read_text() for task in tasks.iterdir()]
        assert names.count("gpuxml task\n") == most - 1
