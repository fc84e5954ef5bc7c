"""T3 and B1: loading into a table with a primary key, and past bad rows."""

import json

from bench import data
from bench.contenders import Sql
from bench.data import File, literal
from bench.framework import Bench, Goal, target
from bench.workloads.delimited import copy, load
from bench.workloads.xml import create

BAD_EVERY = 100


@target("T3")
def load_with_key(bench: Bench) -> None:
    file = data.file(bench, "orders.tsv")
    create(bench, f"{data.ORDERS}, PRIMARY KEY (id)")
    title = "load orders.tsv, primary key"
    bench.compare(title, load(file, file), copy(file), goal=Goal(gpu=2, cpu=1.7), unit="bytes")


def spoil(clean: File) -> File:
    """The same orders, with a letter before every hundredth id."""
    path = clean.path.with_name(f"spoilt-{clean.path.name}")
    with clean.path.open("rb") as lines, path.open("wb") as output:
        for number, line in enumerate(lines, 1):
            output.write(b"x" + line if number % BAD_EVERY == 0 else line)
    path.chmod(0o644)
    return File(path, clean.rows, path.stat().st_size)


@target("B1")
def load_bad_rows(bench: Bench) -> None:
    """One bad row in a hundred should cost less than twice the time."""
    clean = data.file(bench, "orders.tsv")
    spoilt = spoil(clean)
    options = literal(json.dumps({"on_error": "skip", "reject_table": "rejects"}))

    def skipping(name: str, file: File) -> Sql:
        return Sql(
            name,
            f"SELECT rows_loaded FROM gpu_tsv_load('loaded', {file.source}, {options})",
            amount=file.size,
            before="TRUNCATE loaded, rejects",
            answer=f"SELECT (SELECT count(*) FROM loaded) + (SELECT count(*) FROM rejects), * "
            f"FROM ({data.digest(f'(SELECT * FROM loaded WHERE id % {BAD_EVERY} <> 0)')}) d",
        )

    create(bench, data.ORDERS)
    bench.execute("DROP TABLE IF EXISTS rejects", "CREATE TABLE rejects OF gpu_reject")
    bench.compare(
        "load orders.tsv, 1% bad rows",
        skipping("gpu_tsv_load", spoilt),
        skipping("the clean file", clean),
        goal=Goal(gpu=0.5, cpu=0.5),
        unit="bytes",
    )
    spoilt.path.unlink()
