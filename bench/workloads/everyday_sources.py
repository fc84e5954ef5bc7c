"""E5: compressed files, archives and many small files. M1 for a gzip stream."""

import bz2
import lzma
import shutil
import subprocess
import zipfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from bench import data, everyday
from bench.contenders import Sql
from bench.data import File, literal
from bench.everyday import Script
from bench.framework import Bench, Goal, target
from bench.workloads.everyday_tables import BARE, SALES_XML, load, xml_case
from bench.workloads.growth import FLAT_MB, LIMIT_MB, measure

ROWS_IN_SMALL_FILE = 20
SMALL_FILES_SHARE = 0.25  # of the rows
STREAM_SIZE = 8 << 20


def gzip(path: Path, into: Path) -> None:
    """pigz writes one stream, as gzip does."""
    with into.open("wb") as output:
        subprocess.run(["pigz", "-c", path], stdout=output, check=True)


def zip_archive(path: Path, into: Path) -> None:
    with zipfile.ZipFile(into, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(path, "sales.csv")


def in_streams(compress: Callable[[bytes], bytes]) -> Callable[[Path, Path], None]:
    def write(path: Path, into: Path) -> None:
        with path.open("rb") as source, into.open("wb") as output, ThreadPoolExecutor() as pool:
            output.writelines(pool.map(compress, iter(lambda: source.read(STREAM_SIZE), b"")))

    return write


PACKERS = {
    "gz": gzip,
    "zip": zip_archive,
    "bz2": in_streams(bz2.compress),
    "xz": in_streams(lambda piece: lzma.compress(piece, preset=1)),
}


def packed(file: File, ending: str) -> File:
    path = Path(f"{file.path}.{ending}")
    if not path.exists():
        unfinished = path.with_name(f"unfinished-{path.name}")
        PACKERS[ending](file.path, unfinished)
        unfinished.chmod(0o644)
        unfinished.rename(path)
    return replace(file, path=path)


def copy_through(program: str, ending: str) -> Script:
    def script(file: File) -> str:
        command = literal(f"{program} {packed(file, ending).path}")
        return f"COPY loaded FROM PROGRAM {command} (FORMAT csv)"

    return script


def load_packed(ending: str) -> Script:
    return lambda file: load(packed(file, ending))


@target("E5")
def compressed(bench: Bench) -> None:
    for title, ending, peer, goal in (
        ("CSV in one gzip stream", "gz", copy_through("gzip -dc", "gz"), Goal(8, 3)),
        ("CSV in a zip archive", "zip", copy_through("gzip -dc <", "zip"), Goal(8, 3)),
        ("CSV as bzip2", "bz2", copy_through("bzip2 -dc", "bz2"), Goal(5, 1.2)),
        ("CSV as xz in several streams", "xz", copy_through("xz -dc", "xz"), Goal(5, 1.2)),
    ):
        case = replace(BARE, title=title, product=load_packed(ending), peer=peer, goal=goal)
        replace(case, peer_name="COPY FROM PROGRAM").run(bench)

    case = xml_case("XML in one gzip stream", SALES_XML, Goal(50, 15))
    replace(case, product=lambda file: case.product(packed(file, "gz"))).run(bench)


def small_files(file: File) -> File:
    """The same rows in many documents, as a pattern."""
    folder = Path(f"{file.path}.split")
    if not folder.exists():
        folder.mkdir()
        declaration, root, *rows, end = file.path.read_bytes().splitlines(keepends=True)
        for first in range(0, len(rows), ROWS_IN_SMALL_FILE):
            lines = [declaration, root, *rows[first : first + ROWS_IN_SMALL_FILE], end]
            (folder / f"{first:09}.xml").write_bytes(b"".join(lines))
    return replace(file, path=folder / "*.xml")


@target("E5")
def many_files(bench: Bench) -> None:
    fewer = replace(bench, scale=bench.scale * (SMALL_FILES_SHARE if bench.has_gpu else 1))
    count = everyday.files(fewer, "sales.xml")[0].rows // ROWS_IN_SMALL_FILE
    case = xml_case(f"{count:,} XML files of {ROWS_IN_SMALL_FILE} rows", SALES_XML, Goal(40, 8))
    replace(case, product=lambda file: case.product(small_files(file))).run(fewer)


def repeated(file: File, times: int) -> File:
    """One gzip stream that holds a file several times."""
    path = Path(f"{file.path}.{times}.gz")
    with (
        path.open("wb") as output,
        subprocess.Popen(["pigz", "-1"], stdin=subprocess.PIPE, stdout=output) as packer,
    ):
        assert packer.stdin
        for _ in range(times):
            with file.path.open("rb") as source:
                shutil.copyfileobj(source, packer.stdin)
    return File(path, file.rows * times, file.size * times)


@target("M1")
def gzip_growth(bench: Bench) -> None:
    """Memory levels off once every thread is unpacking ahead, which takes about 100 MB of text."""
    tiny = data.file(bench, "sales.csv", 1)
    part = data.file(bench, "sales.csv", bench.scaled(data.ROWS["sales.csv"] / 4))
    bench.execute("DROP TABLE IF EXISTS loaded", f"CREATE UNLOGGED TABLE loaded ({data.SALES})")

    def contender(file: File) -> Sql:
        answer = f"SELECT count(*) = {file.rows} FROM loaded"
        return Sql("gpuxml", load(file), amount=file.size, before="TRUNCATE loaded", answer=answer)

    limit = LIMIT_MB
    for times in (1, 10):
        file = repeated(part, times)
        title = f"load {file.size / 1e6:,.0f} MB from one gzip stream"
        with bench.connect() as db:
            db.execute(load(part))  # the device's own memory is not at issue here
            result = measure(bench, db, title, contender(tiny), contender(file), limit)
        bench.record(result)
        limit = min(limit, round((result.peak_mb or 0) + FLAT_MB))
        file.path.unlink()
    bench.execute("DROP TABLE loaded")
