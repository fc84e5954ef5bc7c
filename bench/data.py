"""The seeded workloads, as files and as tables. bench/programs/generate.c writes them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.framework import Bench

# Rows at scale 1.
ROWS = {
    "orders.xml": 4_000_000,
    "orders.tsv": 4_000_000,
    "orders.csv": 4_000_000,
    "sales.xml": 4_000_000,
    "sales.csv": 4_000_000,
    "visits.csv": 4_000_000,
    "articles.xml": 200_000,
    "posts.xml": 1_150_000,
    "posts.tsv": 200_000,
    "wiki.xml": 100_000,
    "wide.tsv": 800_000,
    "texts.tsv": 1_000_000,
    "documents.tsv": 200_000,
}

ORDERS = "id int, code text, customer int, total numeric, placed timestamp, paid bool, note text"
SALES = (
    "id bigint, uid uuid, customer int, code text, total numeric(12,2), placed timestamptz, "
    "paid bool, note text"
)
WIDE = "id int, code text, data text"
TABLES = {
    "texts": "id int, body text",
    "posts": "id int, body text",
    "documents": "id int, doc xml",
}


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


@dataclass(frozen=True)
class File:
    path: Path
    rows: int
    size: int

    @property
    def literal(self) -> str:
        return literal(self.path)

    @property
    def source(self) -> str:
        return f"gpu_file({self.literal})"


def file(bench: Bench, kind: str, rows: int = 0) -> File:
    """A workload at the run's scale, or its first `rows` rows. Ids count from 1."""
    rows = rows or bench.scaled(ROWS[kind])
    path = bench.folder / f"{bench.seed}-{rows}-{kind}"
    if not path.exists():
        command = [bench.program("generate"), kind, str(rows), str(bench.seed)]
        unfinished = path.with_name(f"unfinished-{path.name}")
        with unfinished.open("wb") as output:
            subprocess.run(command, stdout=output, check=True)
        unfinished.chmod(0o644)
        unfinished.rename(path)
    return File(path, rows, path.stat().st_size)


def sample(bench: Bench, kind: str) -> File:
    """The first part of a workload, for a slow peer."""
    return file(bench, kind, bench.sampled(bench.scaled(ROWS[kind])))


@dataclass(frozen=True)
class Table:
    name: str
    rows: int


def table(bench: Bench, kind: str, rows: int = 0) -> Table:
    """One of TABLES, vacuumed, at the run's scale or with its first `rows` rows."""
    source = file(bench, f"{kind}.tsv", rows)
    name = f"{kind}_{source.rows}"
    if bench.execute(f"SELECT to_regclass('{name}')") == [(None,)]:
        bench.execute(
            f"CREATE UNLOGGED TABLE {name} ({TABLES[kind]})",
            f"COPY {name} FROM {source.literal}",
            f"VACUUM ANALYZE {name}",
        )
    return Table(name, source.rows)


def keywords(bench: Bench, count: int) -> list[str]:
    """Distinct words of 5 to 12 letters, each rare in the texts. They do not scale."""
    return file(bench, "keywords.txt", count).path.read_text().split()


def digest(relation: str) -> str:
    """A query for the count and a hash of the rows of a table or subquery, in any order."""
    return f"SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {relation} t"


def load_digest(name: str, whole: File, part: File) -> str:
    """The same for a table loaded from `whole`, to hold against one loaded from its sample."""
    return (
        f"SELECT (SELECT count(*) = {whole.rows} FROM {name}), * "
        f"FROM ({digest(f'(SELECT * FROM {name} WHERE id <= {part.rows})')}) d"
    )
