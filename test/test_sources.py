"""Every kind of source, compression and encoding gives the rows of the plain text."""

import fcntl
import gzip
import json
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest
from conftest import SEED, connect
from psycopg import errors

LATIN = "abc xyz éüß"
ANY_SCRIPT = LATIN + "€Жя語😀"


def records(count, alphabet=ANY_SCRIPT, seed=SEED):
    rng = random.Random(seed)
    words = ["w" + "".join(rng.choices(alphabet, k=rng.choice([3, 20, 90]))) for _ in range(50)]
    words.append("plain" * 40)
    return [(number, rng.choice(words)) for number in range(count)]


class Tsv:
    call = "gpu_tsv_rows({}, %s)"

    @staticmethod
    def text(rows, encoding=None):
        return "".join(f"{number}\t{word}\n" for number, word in rows)


class Xml:
    call = "gpu_xml_rows({}, '/t/r', options => %s)"

    @staticmethod
    def text(rows, encoding=None):
        head = f'<?xml version="1.0" encoding="{encoding}"?>' if encoding else ""
        lines = "".join(f'<r n="{number}"><word>{word}</word></r>\n' for number, word in rows)
        return f"{head}<t>{lines}</t>"


@pytest.fixture(params=[Tsv, Xml], ids=["tsv", "xml"])
def form(request):
    return request.param


@pytest.fixture
def host():
    """For what happens before any device sees the text."""
    with connect("host") as connection:
        yield connection


def read(db, form, value, source="%s", **options):
    query = f"SELECT * FROM {form.call.format(source)} AS t(n int, word text)"
    return db.execute(query, [value, json.dumps(options)]).fetchall()


def read_files(db, form, pattern, **options):
    return read(db, form, str(pattern), "gpu_file(%s)", **options)


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def in_members(compress, data):
    """Three members that are cut anywhere, and an empty one."""
    first, second = sorted(random.Random(SEED).sample(range(len(data)), 2))
    return b"".join(map(compress, [data[:first], b"", data[first:second], data[second:]]))


def failure(kind, call, *arguments, **options):
    with pytest.raises(kind) as caught:
        call(*arguments, **options)
    return caught.value.diag


@pytest.mark.parametrize("batch", [0, 200])
def test_every_kind_of_source(db, form, batch, server_folder):
    rows = records(40)
    text = form.text(rows)
    (server_folder / "data").write_text(text, encoding="utf-8")
    db.execute(f"SET gpuxml.batch_size = {batch}")
    db.execute("CREATE DOMAIN pg_temp.document AS text")
    for source in ["%s", "%s::text", "%s::varchar", "%s::pg_temp.document", "ARRAY[%s::text]"]:
        assert read(db, form, text, source) == rows
    assert read(db, form, text.encode()) == rows
    assert read_files(db, form, server_folder / "data") == rows
    (oid,) = db.execute("SELECT lo_from_bytea(0, %s)", [gzip.compress(text.encode())]).fetchone()
    assert read(db, form, oid, "gpu_large_object(%s)") == rows
    db.execute("SELECT lo_unlink(%s)", [oid])


@pytest.mark.parametrize("batch", [0, 64, 700])
def test_arrays_mix_nulls_encodings_and_compression(db, form, batch):
    rng = random.Random(SEED)
    savers = [
        lambda text: text.encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.replace("\n", "\r\n").encode()),
        lambda text: None,
    ]
    groups = [records(rng.randrange(4), seed=seed) for seed in range(30)]
    documents = [rng.choice(savers)(form.text(rows)) for rows in groups]
    expected = [row for rows, saved in zip(groups, documents, strict=True) if saved for row in rows]
    db.execute(f"SET gpuxml.batch_size = {batch}")
    assert read(db, form, [None, *documents, None], "%s::bytea[]") == expected
    assert read(db, form, [None, None], "%s::bytea[]") == read(db, form, [], "%s::text[]") == []


@pytest.mark.parametrize("batch", [0, 150_000, 1_000_000])
def test_files_that_threads_read_ahead(db, form, batch, server_folder):
    groups = [records(30_000), records(3), records(0), records(12_000, seed=SEED + 1)]
    groups[0][20_000] = (20_000, "long" * 100_000)
    for name, rows in zip(["B", "a", "a0", "b"], groups, strict=True):
        (server_folder / f"{name}.data").write_text(form.text(rows), encoding="utf-8")
    db.execute(f"SET gpuxml.batch_size = {batch}")
    assert read_files(db, form, server_folder / "*.data") == [row for g in groups for row in g]


def test_errors_name_the_file_or_document_and_the_line(host, form, server_folder):
    good, bad = form.text(records(5000)), form.text([*records(4321), ("x", "y")])
    (server_folder / "1").write_text(good, encoding="utf-8")
    (server_folder / "2").write_bytes(gzip.compress(bad.replace("\n", "\r\n").encode("utf-16")))
    for batch in [0, 4096]:
        host.execute(f"SET gpuxml.batch_size = {batch}")
        error = failure(errors.DataError, read_files, host, form, server_folder / "?")
        assert f'file "{server_folder}/2", line 4322' in error.context
        error = failure(errors.DataError, read, host, form, [good, None, bad], "%s::text[]")
        assert "document 3, line 4322" in error.context


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
def test_members_and_large_archives(host, form, compress, server_folder):
    rng = random.Random(SEED)
    rows = [(number, rng.randbytes(400).hex()) for number in range(5000)]
    archive = in_members(compress, form.text(rows).encode())
    path = server_folder / "archive"
    path.write_bytes(archive)
    assert read(host, form, archive) == read_files(host, form, path) == rows
    assert read(host, form, str(path), "gpu_file(%s)", limit=2) == rows[:2]
    for damaged in [archive[:-1], archive[:-300_000], archive[:-4] + b"sum!", archive + b"more"]:
        path.write_bytes(damaged)
        failure(errors.DataException, read_files, host, form, path)


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
def test_no_damaged_archive_passes(host, form, compress):
    archive = compress(form.text(records(4)).encode())
    for size in range(4, len(archive)):
        error = failure(errors.DataException, read, host, form, archive[:size])
        assert "truncated" in error.message_primary
    failure(errors.DataException, read, host, form, archive + b"trailing")
    failure(errors.DataException, read, host, form, archive[:-2] + b"\xff\xff")


@pytest.mark.parametrize(
    ("name", "alphabet"),
    [
        ("UTF-16LE", ANY_SCRIPT),
        ("UTF-16BE", ANY_SCRIPT),
        ("ISO-8859-1", LATIN),
        ("windows-1252", LATIN + "€“"),
        ("KOI8-R", "abcЖя"),
        ("Shift_JIS", "abc語ゾ表ｱ"),
        ("EUC-KR", "abc한글"),
        ("Big5", "abc許功"),
        ("GB18030", ANY_SCRIPT),
    ],
)
def test_encodings(host, form, name, alphabet, server_folder):
    rows = records(1500, alphabet)
    saved = form.text(rows, name).encode(name)
    (server_folder / "data").write_bytes(saved)
    for batch in [0, 333]:
        host.execute(f"SET gpuxml.batch_size = {batch}")
        assert read(host, form, form.text(rows, "US-ASCII").encode(name), encoding=name) == rows
        if form is Xml or name.startswith("UTF"):
            assert read(host, form, saved) == read_files(host, form, server_folder / "data") == rows


@pytest.mark.parametrize(
    ("name", "bad"),
    [("UTF-8", b"\xe9"), ("cp1252", b"\x81"), ("SJIS", b"\x81\x20"), ("UTF-16LE", b"\x00\xd8")],
)
def test_invalid_bytes_name_their_line(host, form, name, bad):
    saved = form.text([*records(700, "abc"), (0, "#"), (1, "end")]).encode(name)
    saved = saved.replace("#".encode(name), bad)
    error = failure(errors.DataError, read, host, form, saved, encoding=name)
    assert "line 701" in f"{error.message_primary} {error.context}"
    assert '"encoding"' in error.message_hint


@pytest.mark.parametrize(
    ("encoding", "alphabet"), [("LATIN1", LATIN), ("EUC_JP", "a語"), ("SQL_ASCII", LATIN)]
)
def test_databases_in_other_encodings(form, encoding, alphabet, new_database):
    rows = records(100, alphabet)
    name = new_database(encoding)
    with connect("host", dbname=name) as db:
        db.execute("CREATE EXTENSION gpuxml")
        assert read(db, form, form.text(rows, "UTF-16"), "%s::text") == rows
        assert read(db, form, form.text(rows).encode("utf-16")) == rows
        if form is Xml and encoding != "SQL_ASCII":  # whose jsonb takes no \u escapes
            dtd = f"<!ENTITY e '{rows[0][1]}'>"
            assert read(db, form, form.text([(0, "&e;")]), dtd=dtd) == rows[:1]
        if encoding != "SQL_ASCII":
            failure(errors.UntranslatableCharacter, read, db, form, form.text([(1, "😀")]).encode())


def test_patterns(host, server_folder):
    for number, name in enumerate(["[1].tsv", "1.tsv", ".hidden.tsv"]):
        (server_folder / name).write_text(Tsv.text([(number, "x")]))
    (server_folder / "folder").mkdir()
    os.mkfifo(server_folder / "pipe")
    assert read_files(host, Tsv, server_folder / "*.tsv") == [(1, "x"), (0, "x")]
    assert read_files(host, Tsv, server_folder / "[1].tsv") == [(0, "x")]
    for name in ["none.tsv", "none*", "none/*", "1.tsv/x"]:
        failure(errors.UndefinedFile, read_files, host, Tsv, server_folder / name)
    for name in ["folder", "pipe", "*"]:
        failure(errors.WrongObjectType, read_files, host, Tsv, server_folder / name)


def test_a_list_of_files(host, server_folder):
    for number, name in enumerate(["a1", "a2", "b"]):
        (server_folder / name).write_bytes(gzip.compress(Tsv.text([(number, "x")]).encode()))

    def numbers(*names):
        paths = [name and str(server_folder / name) for name in names]
        return [number for number, _ in read(host, Tsv, paths, "gpu_files(%s::text[])")]

    assert numbers("b", "a*", "b") == [2, 0, 1, 2]
    assert numbers() == []
    assert "none" in failure(errors.UndefinedFile, numbers, "b", "none").message_primary
    failure(errors.NullValueNotAllowed, numbers, "b", None)


@pytest.mark.parametrize("mode", [0o000, 0o444, 0o111])
def test_a_folder_that_cannot_be_read_is_not_left_out(host, mode, server_folder):
    for name in "abc":
        (server_folder / name).mkdir()
        (server_folder / name / "sales.tsv").write_text(Tsv.text([(1, name)]))
    (server_folder / "b").chmod(mode)
    try:
        for pattern in ["*/*.tsv"] if mode == 0o111 else ["*/*.tsv", "*/sales.tsv"]:
            path = server_folder / pattern
            error = failure(errors.InsufficientPrivilege, read_files, host, Tsv, path)
            assert f"{server_folder}/b/" in error.message_primary
    finally:
        (server_folder / "b").chmod(0o755)


@pytest.mark.parametrize("pattern", ["2", "*"])
def test_a_file_under_a_lease_is_waited_for(host, pattern, server_folder):
    """A file server holds such a lease, and writes back what it has cached when asked for it."""
    (server_folder / "1").write_text("")
    path = server_folder / "2"
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with ThreadPoolExecutor() as pool, path.open("wb", buffering=0) as file:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        rows = pool.submit(read_files, host, Tsv, server_folder / pattern)
        while fcntl.fcntl(file, fcntl.F_GETLEASE) == fcntl.F_WRLCK and not rows.done():
            time.sleep(0.01)
        host.cancel()
        failure(errors.QueryCanceled, rows.result)
        rows = pool.submit(read_files, host, Tsv, server_folder / pattern)
        assert not wait([rows], 0.1).done
        file.write(b"1\tx\n")
    signal.signal(signal.SIGIO, before)
    assert rows.result() == [(1, "x")]


def test_rights(host, server_folder):
    (server_folder / "data").write_text("1\tx\n")
    with host.transaction(force_rollback=True):
        (oid,) = host.execute("SELECT lo_from_bytea(0, %s)", [b"1\tx\n"]).fetchone()
        host.execute("CREATE ROLE source_reader; SET ROLE source_reader")
        sources = [
            (str(server_folder / "data"), "gpu_file(%s)"),
            (str(server_folder / "data"), "ROW(%s::text, NULL)::gpu_source"),
            (str(server_folder / "data"), "gpu_files(ARRAY[%s])"),
            (oid, "gpu_large_object(%s)"),
        ]
        for source in [*sources, (str(server_folder / "none*"), "gpu_file(%s)")]:
            with pytest.raises(errors.InsufficientPrivilege), host.transaction():
                read(host, Tsv, *source)
        host.execute("RESET ROLE; GRANT pg_read_server_files TO source_reader")
        host.execute(f"GRANT SELECT ON LARGE OBJECT {oid} TO source_reader; SET ROLE source_reader")
        for source in sources:
            assert read(host, Tsv, *source) == [(1, "x")]


def threads_and_files(db):
    process = f"/proc/{db.info.backend_pid}"
    query = "SELECT count(*) FROM pg_ls_dir(%s)"
    return [db.execute(query, [f"{process}/{what}"]).fetchone() for what in ["task", "fdinfo"]]


@pytest.mark.parametrize("compress", [bytes, zstd], ids=["plain", "zstd"])
def test_cancel_leaves_nothing_behind(db, compress, server_folder):
    """The files are links to one, and would take minutes to read."""
    rng = random.Random(SEED)
    rows = [(number, rng.randbytes(20).hex()) for number in range(100_000)]
    (server_folder / "data").write_bytes(compress(Tsv.text(rows).encode()))
    for number in range(10_000):
        os.link(server_folder / "data", server_folder / f"{number}.tsv")
    query = "SELECT count(*) FROM (SELECT * FROM gpu_tsv_rows(gpu_file(%s)) t(n int, word text)) s"
    db.execute("SET gpuxml.batch_size = 500000; SET work_mem = '1GB'")
    assert db.execute(query, [str(server_folder / "data")]).fetchone() == (100_000,)
    db.execute("SET statement_timeout = '20s'")
    held = []
    for delay in [0.5, 0.01, 0.5]:  # while it reads the files, and while it lists them
        threading.Timer(delay, db.cancel).start()
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(query, [str(server_folder / "*.tsv")])
        held.append(threads_and_files(db))
    assert held[0] == held[1] == held[2]
    assert db.execute(query, [str(server_folder / "data")]).fetchone() == (100_000,)
