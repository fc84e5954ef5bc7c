"""Archives and compressed files from the real tools give the plain text's rows, or an error."""

import bz2
import gzip
import io
import json
import lzma
import random
import struct
import subprocess
import tarfile
import zipfile
import zlib

import pytest
from conftest import SEED, connect
from psycopg import errors
from test_sources import Tsv, Xml, failure, read, read_files, records, threads_and_files

# One thread does all in order, two unpack in the background, and eight split whatever can be split.
THREADS = [1, 2, 8]


def lines(count, seed=SEED):
    """Text that repeats enough for matches, and differs enough to fill many blocks."""
    rng = random.Random(seed)
    words = [rng.randbytes(rng.randrange(2, 9)).hex() for _ in range(3000)]
    return [(n, " ".join(rng.choices(words, k=6))) for n in range(count)]


ROWS = lines(12_000)
TEXT = Tsv.text(ROWS).encode()
SMALL = Tsv.text(ROWS[:12]).encode()


def tool(command):
    def compress(data):
        return subprocess.run(command.split(), input=data, capture_output=True, check=True).stdout

    return compress


def in_parts(*compressors):
    def compress(data):
        step = len(data) // 7 + 1
        parts = (data[at : at + step] for at in range(0, len(data), step))
        return b"".join(compressors[n % len(compressors)](part) for n, part in enumerate(parts))

    return compress


def mixed_deflate(data):
    """One gzip member of stored, fixed and dynamic blocks, long and short."""
    rng = random.Random(SEED)
    blocks, at = [], 0
    while at < len(data):
        size = rng.choice([1, 300, 9000, 70_000])
        level = rng.choice([0, 1, 6, 6, 9])
        strategy = rng.choice([0, 0, 0, zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY])
        window = {"zdict": data[max(at - 32768, 0) : at]} if at else {}
        packer = zlib.compressobj(level, 8, -15, rng.choice([1, 8]), strategy, **window)
        blocks.append(packer.compress(data[at : at + size]) + packer.flush(zlib.Z_SYNC_FLUSH))
        at += size
    trailer = struct.pack("<II", zlib.crc32(data), len(data))
    return gzip.compress(b"")[:10] + b"".join(blocks) + b"\x03\x00" + trailer


CODECS = {
    "gzip": tool("gzip"),
    "pigz": tool("pigz -1 -b 32"),
    "bgzip": tool("bgzip"),
    "mixed-deflate": mixed_deflate,
    "gzip-members": in_parts(tool("gzip -1"), lambda part: gzip.compress(part, 1) + bytes(9)),
    "bzip2": tool("bzip2 -1"),
    "pbzip2": tool("pbzip2 -1 -b1"),
    "xz": tool("xz -0"),
    "xz-blocks": tool("xz -0 -T2 --block-size=70000"),
    "xz-streams": in_parts(tool("xz -0"), tool("xz -0"), tool("xz -0 -C sha256")),
    "zstd": tool("zstd -1"),
    "zstd-frames": in_parts(tool("zstd -1"), tool("pzstd -1 -p1")),
    "twice": lambda data: tool("zstd -1")(gzip.compress(data, 1)),
}

ARCHIVERS = {
    "zip": "zip -q -1 -r packed.zip NAMES; mv packed.zip packed",
    "zip64": "zip -q -1 -fz -r packed.zip NAMES; mv packed.zip packed",
    "zip-piped": "zip -q -1 -r - NAMES | cat >packed",
    "zip-stored": "zip -q -0 -r packed.zip NAMES; mv packed.zip packed",
    "zip-bzip2": "zip -q -1 -Z bzip2 -r packed.zip NAMES; mv packed.zip packed",
    "tar": "tar -cf packed NAMES",
    "tar-v7": "tar --format=v7 -cf packed NAMES",
    "tar-gz": "tar --format=pax -c NAMES | gzip -1 >packed",
    "tar-xz": "tar -c NAMES | xz -0 >packed",
    "7z": "7z a -mx1 packed.7z NAMES; mv packed.7z packed",
}


def pack(folder, command, members):
    for name, data in members.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    command = command.replace("NAMES", " ".join(dict.fromkeys(n.split("/")[0] for n in members)))
    environment = {"LC_ALL": "C.UTF-8", "PATH": "/usr/bin:/bin"}
    subprocess.run(["sh", "-ec", command], cwd=folder, env=environment, check=True)
    (folder / "packed").chmod(0o644)
    return folder / "packed"


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", method, compresslevel=1) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return saved.getvalue()


def tar_of(members):
    saved = io.BytesIO()
    with tarfile.open(fileobj=saved, mode="w") as archive:
        for name, data in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return saved.getvalue()


@pytest.fixture
def host():
    with connect("host") as connection:
        yield connection


def summary(rows):
    return len(rows), zlib.crc32(Tsv.text(rows).encode())


def load_through_each_source(db, path):
    """Yields the summary of a TSV's rows as a file, bytea, large object and from the client."""
    data = path.read_bytes()
    db.execute("CREATE TEMP TABLE IF NOT EXISTS target (n int, word text)")
    (oid,) = db.execute("SELECT lo_from_bytea(0, %b)", [data]).fetchone()
    for source, value in [("gpu_file(%s)", str(path)), ("%b", data), ("gpu_large_object(%s)", oid)]:
        yield summary(read(db, Tsv, value, source))
    db.execute("SELECT lo_unlink(%s)", [oid])
    db.execute("TRUNCATE target")
    with db.cursor().copy("COPY target FROM STDIN (FORMAT gpu_tsv)") as copy:
        copy.write(data)
    yield summary(db.execute("TABLE target ORDER BY n").fetchall())


def with_threads(db):
    """A small batch makes small pieces, so that a megabyte is enough to be split."""
    for threads in THREADS:
        db.execute(f"SET gpuxml.max_threads = {threads}; SET gpuxml.batch_size = 4000")
        yield threads


@pytest.mark.parametrize("name", CODECS)
def test_codecs(host, name, server_folder):
    path = server_folder / "packed"
    path.write_bytes(CODECS[name](TEXT))
    for _ in with_threads(host):
        assert read_files(host, Tsv, path) == ROWS
    assert set(load_through_each_source(host, path)) == {summary(ROWS)}


@pytest.mark.parametrize("name", ARCHIVERS)
def test_archives(host, name, server_folder):
    members = {
        "a.tsv": Tsv.text(ROWS[:5000]).encode(),
        "b/é.tsv.gz": gzip.compress(Tsv.text(ROWS[5000:6000]).encode()),
        "b/._é.tsv": b"\0\5\26\7",
        "c.tsv": b"",
        "d.tsv": Tsv.text(ROWS[6000:7000]).encode(),
        "__MACOSX/d.tsv": b"\0\5\26\7",
    }
    path = pack(server_folder, ARCHIVERS[name], members)
    for _ in with_threads(host):
        assert read_files(host, Tsv, path) == ROWS[:7000]
    assert set(load_through_each_source(host, path)) == {summary(ROWS[:7000])}
    assert read_files(host, Tsv, path, members="b/é*") == ROWS[5000:6000]
    assert read_files(host, Tsv, path, members=["d.tsv", "a.*"]) == ROWS[:5000] + ROWS[6000:7000]
    assert read_files(host, Tsv, path, members="[ad].tsv", documents=[2]) == ROWS[6000:7000]
    error = failure(errors.UndefinedFile, read_files, host, Tsv, path, members="*.csv")
    assert '"members"' in error.message_primary


@pytest.mark.parametrize("command", ["zip -q p.a -", "zip -q - - | cat >p.a", "7z a -si -t7z p.a"])
def test_packed_from_a_pipe(host, command, server_folder):
    path = pack(server_folder, f"cat a | {command}; mv p.a packed", {"a": SMALL})
    assert read_files(host, Tsv, path) == ROWS[:12]


def test_on_each_device(db):
    groups = [records(count, seed=count) for count in (40, 0, 7)]
    archive = zip_of({f"{n}.xml": Xml.text(rows) for n, rows in enumerate(groups)})
    for batch in [0, 100]:
        db.execute(f"SET gpuxml.batch_size = {batch}")
        assert read(db, Xml, archive) == [row for rows in groups for row in rows]


def test_names_and_numbers(host, server_folder):
    (server_folder / "1.zip").write_bytes(zip_of({"x/ä.xml": "<r/>", "y/": "", "b.xml": "<r/>"}))
    (server_folder / "2.xml").write_text("<r/>")
    (server_folder / "3.tar").write_bytes(tar_of({"./c.xml": b"<r/>"}))
    query = """SELECT * FROM gpu_xml_rows({}, '/r', '{{"f": "#file", "d": "#document"}}')
               AS t(f text, d int)"""
    names = ["1.zip/x/ä.xml", "1.zip/b.xml", "2.xml", "3.tar/c.xml"]
    found = host.execute(query.format("gpu_file(%s)"), [f"{server_folder}/*"]).fetchall()
    assert found == [(f"{server_folder}/{name}", n) for n, name in enumerate(names, 1)]
    values = [None, zip_of({"a": "<r/>", "b": "<r/>"}), zip_of({}), b"<r/>"]
    found = host.execute(query.format("%s::bytea[]"), [values]).fetchall()
    assert found == [("a", 2), ("b", 3), (None, 4)]


def test_a_large_zip_member_is_split_and_a_large_zip_goes_to_disk(host, server_folder):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("filler", bytes(17_000_000))
        archive.writestr("a.tsv", TEXT, zipfile.ZIP_DEFLATED, 1)
    host.execute("SET gpuxml.max_threads = 8; SET gpuxml.batch_size = 4000")
    assert read(host, Tsv, saved.getvalue(), "%b", members="a.tsv") == ROWS
    host.execute("SET temp_file_limit = '1MB'")
    failure(errors.ConfigurationLimitExceeded, read, host, Tsv, saved.getvalue(), "%b")


def test_a_stream_longer_than_the_ring(host):
    rng = random.Random(SEED)
    part = Tsv.text([(n, rng.randbytes(500).hex()) for n in range(1000)]).encode()
    host.execute("SET gpuxml.max_threads = 3")
    query = "SELECT count(*), count(DISTINCT n) FROM gpu_tsv_rows(%b) t(n int, word text)"
    assert host.execute(query, [CODECS["zstd"](part) * 60]).fetchone() == (60_000, 1000)


def test_many_small_files(host, server_folder):
    rng = random.Random(SEED)
    savers = [bytes, bytes, gzip.compress, bz2.compress, lambda data: zip_of({"m": data})]
    saved = [rng.choice(savers)(Tsv.text(ROWS[n * 3 : n * 3 + 3]).encode()) for n in range(500)]
    saved[100] = gzip.compress(gzip.compress(Tsv.text(ROWS[300:303]).encode()))
    for number, data in enumerate([*saved, b""]):
        (server_folder / f"{number:03}").write_bytes(data)
    members = zip_of({str(n): Tsv.text(ROWS[n * 3 : n * 3 + 3]) for n in range(500)})
    for _ in with_threads(host):
        assert read_files(host, Tsv, server_folder / "*") == ROWS[:1500]
        assert read(host, Tsv, saved, "%s::bytea[]") == read(host, Tsv, members) == ROWS[:1500]
    (server_folder / "321").write_bytes(gzip.compress(SMALL)[:-3])
    error = failure(errors.DataException, read_files, host, Tsv, server_folder / "*")
    assert f'"{server_folder}/321"' in error.context


def test_a_doctype_midway_in_members_of_a_stream(host):
    """The input goes back to filter the rest of a member, after reading those behind it."""
    plain = '<t><r n="{0}"><word>w</word></r></t>'
    entity = '<!DOCTYPE t [<!ENTITY e "w">]><t><r n="{0}"><word>&e;</word></r></t>'
    forms = [plain + entity, plain, entity, "<!DOCTYPE t>" + plain + entity, entity + plain]
    rng = random.Random(SEED)
    chosen = [forms[0], *rng.choices(forms, k=40)]
    archive = tar_of({str(n): form.format(n).encode() for n, form in enumerate(chosen)})
    expected = [(n, "w") for n, form in enumerate(chosen) for _ in range(form.count("<r "))]
    for batch in [0, 64, 333, 1000]:
        host.execute(f"SET gpuxml.batch_size = {batch}")
        assert read(host, Xml, gzip.compress(archive)) == expected


def test_a_bzip2_block_that_holds_its_own_magic_number(host):
    """A block begins with a map of the bytes that it uses, 16 bits for each row of 16."""
    rows = [0x3141, 0x5926, 0x5359]
    used = [48 + 16 * r + c for r, bits in enumerate(rows) for c in range(16) if bits << c & 0x8000]
    rng = random.Random(SEED)
    word = "".join(chr(b) for _ in range(12_000) for b in rng.sample(used[:10], 10))
    word = "".join(chr(b) for _ in range(6000) for b in used) + word
    archive = bz2.compress(word.encode(), 1)
    bits = "".join(f"{byte:08b}" for byte in archive)
    assert bits.count(f"{0x314159265359:048b}") > len(word) // 100_000 + 1
    query = """SELECT v FROM gpu_tsv_rows(%s, '{"header": false}') t(v text)"""
    for _ in with_threads(host):
        assert host.execute(query, [archive]).fetchall() == [(word,)]


def text_or_error(db, data):
    """Damage may first show as a bad row, so those are skipped; it still has to end in an error."""
    options = json.dumps({"header": False, "on_error": "skip"})
    query = (
        "SELECT count(*), sum(hashtext(n || word)) FROM gpu_tsv_rows(%b, %s) t(n text, word text)"
    )
    try:
        return db.execute(query, [data, options]).fetchone()
    except (errors.DataError, errors.FeatureNotSupported, errors.ProgramLimitExceeded):
        return None


@pytest.mark.parametrize("name", ["gzip", "bgzip", "bzip2", "xz-blocks", "zip"])
def test_damage_in_data_that_is_split(host, name):
    text = TEXT[: TEXT.index(b"\n", 300_000) + 1]
    archive = zip_of({"a": text}) if name == "zip" else CODECS[name](text)
    rng = random.Random(SEED)
    host.execute("SET gpuxml.max_threads = 8; SET gpuxml.batch_size = 2000")
    right = text_or_error(host, text)
    assert text_or_error(host, archive) == right is not None
    for _ in range(6):
        at = rng.randrange(100, len(archive) - 100)
        flipped = archive[:at] + bytes([archive[at] ^ 1 << rng.randrange(8)]) + archive[at + 1 :]
        assert text_or_error(host, flipped) in (None, right)
        assert text_or_error(host, archive[:at]) is None


@pytest.mark.parametrize("name", ["bgzip", "bzip2", "xz", "zip", "zip-piped", "tar-gz", "7z"])
def test_every_cut_is_an_error(host, name, server_folder):
    if name in CODECS:
        archive = CODECS[name](SMALL)
    else:
        archive = pack(server_folder, ARCHIVERS[name], {"a": SMALL, "b": SMALL}).read_bytes()
    assert text_or_error(host, archive) is not None
    assert [n for n in range(6, len(archive)) if text_or_error(host, archive[:n]) is not None] == []


def test_a_tar_that_is_cut_or_goes_on(host, server_folder):
    archive = tar_of({"a.tsv": SMALL, "b.tsv": SMALL})
    second = 512 + (len(SMALL) + 511) // 512 * 512
    path = server_folder / "cut.tar"
    for size in [300, 512, 600, second, second + 100, second + 600, 2 * second, 2 * second + 511]:
        path.write_bytes(archive[:size])
        error = failure(errors.DataException, read_files, host, Tsv, path)
        assert str(path) in error.context
        assert size < 512 or ".tsv" in f"{error.context} {error.message_detail}"
    blanked = archive[:second] + bytes(512) + archive[second + 512 :]
    for damaged in [archive + archive, blanked, gzip.compress(archive)[:-8] + bytes(8)]:
        failure(errors.DataException, read, host, Tsv, damaged)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_wrong_checksum_names_the_member(host, method, server_folder):
    archive = zip_of({"a.tsv": b"1\tx\n", "b.tsv": SMALL}, method)
    path = server_folder / "bad.zip"
    path.write_bytes(archive.replace(struct.pack("<I", zlib.crc32(SMALL)), b"sum!"))
    for _ in with_threads(host):
        error = failure(errors.DataException, read_files, host, Tsv, path)
        assert f'file "{path}/b.tsv"' in error.context


@pytest.mark.parametrize(
    "command",
    [
        "zip -q -P secret packed.zip NAMES; mv packed.zip packed",
        "7z a -tzip -mem=AES256 -psecret packed.zip NAMES; mv packed.zip packed",
        "7z a -psecret packed.7z NAMES; mv packed.7z packed",
        "7z a -psecret -mhe packed.7z NAMES; mv packed.7z packed",
    ],
)
def test_encrypted(host, command, server_folder):
    path = pack(server_folder, command, {"a.tsv": SMALL})
    error = failure(errors.FeatureNotSupported, read_files, host, Tsv, path)
    assert "encrypted" in error.message_primary
    assert f"{path}{'' if '-mhe' in command else '/a.tsv'}" in error.context


def test_refusals(host, server_folder):
    workbook = zip_of({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"})
    for form in [Tsv, Xml]:
        error = failure(errors.FeatureNotSupported, read, host, form, workbook)
        assert "workbook" in error.message_primary
    nested = zip_of({"a.tsv": SMALL, "inner.zip": zip_of({"b.tsv": SMALL})})
    assert "inner.zip" in failure(errors.ProgramLimitExceeded, read, host, Tsv, nested).context
    assert read(host, Tsv, nested, members="*.tsv") == ROWS[:12]
    thrice = gzip.compress(gzip.compress(gzip.compress(SMALL)))
    for _ in with_threads(host):
        failure(errors.ProgramLimitExceeded, read, host, Tsv, [SMALL, thrice], "%s::bytea[]")

    # The block header names a dictionary of 1.5 GB.
    greedy = bytearray(lzma.compress(SMALL, preset=0))
    greedy[16] = 37
    greedy[20:24] = struct.pack("<I", zlib.crc32(greedy[12:20]))
    failure(errors.ProgramLimitExceeded, read, host, Tsv, bytes(greedy))

    path = pack(server_folder, "ln -s a s; ln a h; tar -cf packed a s h", {"a": SMALL})
    assert read_files(host, Tsv, path, members="[as]") == ROWS[:12]
    assert (
        "link" in failure(errors.FeatureNotSupported, read_files, host, Tsv, path).message_primary
    )


def test_a_7z_dictionary_past_the_limit(host, server_folder):
    command = "yes 1 | head -c 262M | 7z a -si -mx1 -md=64k -mhc=off packed.7z; mv packed.7z packed"
    path = pack(server_folder, command, {})
    archive = bytearray(path.read_bytes())
    query = """SELECT * FROM gpu_tsv_rows(%b, '{"limit": 1}') t(n int)"""

    def with_dictionary(code):
        """The byte follows LZMA2's number in the header, whose CRC has a CRC."""
        archive[archive.rindex(b"\x21\x21\x01") + 3] = code
        header = 32 + int.from_bytes(archive[12:20], "little")
        archive[28:32] = struct.pack("<I", zlib.crc32(archive[header:]))
        archive[8:12] = struct.pack("<I", zlib.crc32(archive[12:32]))
        return host.execute(query, [bytes(archive)]).fetchall()

    assert with_dictionary(32) == [(1,)]  # 256 MB
    failure(errors.ProgramLimitExceeded, with_dictionary, 33)  # 384 MB


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, CODECS["xz"]])
def test_cancel_leaves_no_task_or_file(host, compress, server_folder):
    """The file would take minutes to read."""
    path = server_folder / "endless"
    path.write_bytes(compress(b"1\tx\n" * 1_000_000) * 3000)
    host.execute("SET gpuxml.max_threads = 4")
    query = "SELECT count(*) FROM gpu_tsv_rows(gpu_file(%s)) t(n int, word text)"
    held = []
    for _ in range(2):
        host.execute("SET statement_timeout = 150")
        failure(errors.QueryCanceled, host.execute, query, [str(path)])
        host.execute("RESET statement_timeout")
        held.append(threads_and_files(host))
    assert held[0] == held[1]
    assert read_files(host, Tsv, path, limit=1) == [(1, "x")]
