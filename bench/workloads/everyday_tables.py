"""E1 to E4, E6 and S1: the tables that people have."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bench import data, everyday
from bench.contenders import Function
from bench.data import File, literal
from bench.everyday import Case, Script
from bench.framework import Bench, Goal, target
from bench.workloads.xml import Shape

SALES_XML = Shape("sales", "/sales/sale", data.SALES, {"id": "@id"})
ARTICLES = Shape(
    "articles",
    "/Articles/Article",
    "id int, year int, journal text, author text, doi text",
    {
        "id": "Citation/PMID",
        "year": "Citation/Journal/Issue/Year",
        "journal": "Citation/Journal/Title",
        "author": "Citation/Authors/Author[1]/LastName",
        "doi": 'Ids/Id[@Type="doi"]',
    },
)
SALES_COLUMNS = [column.split()[0] for column in data.SALES.split(", ")]
VISITS = (
    "id bigint, day date, seen timestamp, state mood, address inet, lasted interval, "
    "items int[], extra jsonb"
)
PARALLEL_COPIES = 16

KEY = "ALTER TABLE loaded ADD PRIMARY KEY (id)"
INDEXES = ["CREATE INDEX ON loaded (customer)", "CREATE INDEX ON loaded (code)"]


def table(*more: str, columns: str = data.SALES) -> Script:
    return lambda _: "; ".join([f"CREATE TABLE loaded ({columns})", *more])


def load(file: File, **options: object) -> str:
    arguments = f"{file.source}, {literal(json.dumps(options))}"
    return f"SELECT rows_loaded FROM gpu_csv_load('loaded', {arguments})"


def copy(file: File, into: str = "loaded") -> str:
    return f"COPY {into} FROM {file.literal} (FORMAT csv)"


def around_copy(before: str, *after: str) -> Script:
    return lambda file: "; ".join([before, copy(file), *after])


BARE = Case("CSV, bare table", "sales.csv", table(), load, "COPY", copy, Goal(11, 4.5))


def xml_case(title: str, shape: Shape, goal: Goal) -> Case:
    return Case(
        title,
        shape.kind,
        table(columns=shape.columns),
        lambda file: shape.load(file, file).statement,
        "XMLTABLE",
        lambda file: shape.insert(file).statement,
        goal,
    )


def parallel_script(bench: Bench, *indexes: str) -> Function:
    """The best that a script can do without being atomic."""
    whole, _ = everyday.files(bench, "sales.csv")
    prefix = f"{whole.path}.piece-"
    if not (pieces := sorted(bench.folder.glob(f"{whole.path.name}.piece-*"))):
        subprocess.run(["split", "-n", f"l/{PARALLEL_COPIES}", whole.path, prefix], check=True)
        pieces = sorted(bench.folder.glob(f"{whole.path.name}.piece-*"))

    def build(statement: str) -> None:
        workers = "SET max_parallel_maintenance_workers = 7; SET maintenance_work_mem = '1GB'"
        bench.execute(workers, statement)

    def run() -> None:
        with ThreadPoolExecutor(PARALLEL_COPIES) as pool:
            list(pool.map(bench.execute, [copy(File(path, 0, 0)) for path in pieces]))
            list(pool.map(build, indexes))

    return Function(f"{PARALLEL_COPIES} COPYs at once", run, amount=whole.rows)


@target("E1")
def bare_tables(bench: Bench) -> None:
    BARE.run(bench, parallel_script(bench))
    xml_case("XML, bare table", SALES_XML, Goal(80, 22)).run(bench)


@target("E1cold")
def cold_caches(bench: Bench) -> None:
    for case in (
        replace(BARE, goal=Goal(9, 4)),
        xml_case("XML, bare table", SALES_XML, Goal(60, 20)),
        xml_case("articles, five columns", ARTICLES, Goal(60, 12)),
    ):
        replace(case, title=f"{case.title}, cold cache", is_cold=True).run(bench)


@target("E2")
def indexes(bench: Bench) -> None:
    drop = (
        "ALTER TABLE loaded DROP CONSTRAINT loaded_pkey; "
        "DROP INDEX IF EXISTS loaded_customer_idx, loaded_code_idx"
    )
    three = replace(
        BARE,
        title="primary key and two indexes",
        table=table(KEY, *INDEXES),
        peer_name="drop, COPY, build",
        peer=around_copy(drop, KEY, *INDEXES),
        goal=Goal(6, 2),
    )
    three.run(bench, parallel_script(bench, "CREATE UNIQUE INDEX ON loaded (id)", *INDEXES))

    by_uid = KEY.replace("(id)", "(uid)")
    peer = around_copy(drop, by_uid)
    title = "primary key on a uuid"
    replace(three, title=title, table=table(by_uid), peer=peer, goal=Goal(7, 2)).run(bench)

    def filled(file: File) -> str:
        """As many other rows: the same values, under negative ids."""
        others = ", ".join(["-id", *SALES_COLUMNS[1:]])
        rows = f"SELECT {others} FROM gpu_csv_rows({file.source}) AS t({data.SALES})"
        return table(f"INSERT INTO loaded {rows}", KEY, *INDEXES)(file)

    title = "three indexes, as many rows already there"
    replace(BARE, title=title, table=filled, goal=Goal(10, 3)).run(bench)

    columns = data.SALES.replace("code text", 'code text COLLATE "und-x-icu"')
    icu = table(KEY, *INDEXES, columns=columns)
    replace(three, title="three indexes, one under ICU", table=icu, goal=Goal(2, 1.3)).run(bench)


@target("E3")
def constraints(bench: Bench) -> None:
    refer = "ALTER TABLE loaded ADD CONSTRAINT refers FOREIGN KEY (customer) REFERENCES customers"
    replace(
        BARE,
        title="foreign key",
        table=table(
            "CREATE TABLE customers (id int PRIMARY KEY)",
            "INSERT INTO customers SELECT generate_series(1, 100000)",
            "ANALYZE customers",
            refer,
        ),
        peer_name="drop, COPY, add",
        peer=around_copy("ALTER TABLE loaded DROP CONSTRAINT refers", refer),
        goal=Goal(9, 3),
    ).run(bench)

    more = (
        "no bigint GENERATED ALWAYS AS IDENTITY, state text NOT NULL DEFAULT 'new', "
        "loaded_at timestamptz DEFAULT now(), CHECK (total >= 0)"
    )
    names = ", ".join(SALES_COLUMNS)
    replace(
        BARE,
        title="identity, two defaults and a CHECK",
        table=table(columns=f"{data.SALES}, {more}"),
        product=lambda file: load(file, columns=SALES_COLUMNS),
        peer=lambda file: copy(file, f"loaded ({names})"),
        compared=f"{names}, no, state",
        goal=Goal(9, 3.5),
    ).run(bench)

    firsts = [f"'{2021 + month // 12}-{month % 12 + 1}-01 00:00+00'" for month in range(49)]
    partitioned = f"CREATE TABLE loaded ({data.SALES}) PARTITION BY RANGE (placed);" + "".join(
        f"CREATE TABLE loaded_{i} PARTITION OF loaded FOR VALUES FROM ({low}) TO ({high});"
        for i, (low, high) in enumerate(zip(firsts, firsts[1:], strict=False))
    )
    replace(BARE, title="48 partitions", table=lambda _: partitioned, goal=Goal(9, 3.5)).run(bench)


@target("E3logical")
def logical(bench: Bench) -> None:
    if bench.execute("SHOW wal_level") == [("logical",)]:
        replace(BARE, title="wal_level=logical", goal=Goal(7, 3)).run(bench)
    else:
        print("E3logical needs a server with wal_level=logical; `make bench-logical` starts one")


@target("E4")
def types(bench: Bench) -> None:
    bench.execute("CREATE TYPE mood AS ENUM ('new', 'open', 'paid', 'closed')")
    title = "US dates, enum, inet, interval, array, jsonb"
    visits = table(columns=VISITS)
    replace(BARE, title=title, kind="visits.csv", table=visits, goal=Goal(4, 2)).run(bench)


@target("E6")
def upsert(bench: Bench) -> None:
    def some_present(file: File) -> str:
        ids = f"SELECT i FROM generate_series(1, {file.rows}) i WHERE hashint4(i) & 1023 < 61"
        return table(f"INSERT INTO loaded (id) {ids}", KEY)(file)

    updates = ", ".join(f"{name} = excluded.{name}" for name in SALES_COLUMNS[1:])
    replace(
        BARE,
        title="upsert, 6% of the keys present",
        table=some_present,
        product=lambda file: load(file, on_conflict="update"),
        peer_name="COPY and INSERT … ON CONFLICT",
        peer=lambda file: (
            f"CREATE TEMP TABLE stage (LIKE loaded); {copy(file, 'stage')};"
            f"INSERT INTO loaded TABLE stage ON CONFLICT (id) DO UPDATE SET {updates}"
        ),
        goal=Goal(8, 3),
    ).run(bench)


@target("S1")
def shards(bench: Bench) -> None:
    """Both shards are tables of this same database, each behind a connection of its own."""
    with bench.connect() as db:
        address = f"host {literal(db.info.host)}, port '{db.info.port}', dbname '{db.info.dbname}'"
    bench.execute("CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA public")
    script = f"CREATE TABLE loaded ({data.SALES}) PARTITION BY HASH (id);"
    for i in range(2):
        bench.execute(
            f"CREATE SERVER IF NOT EXISTS bench_shard{i} FOREIGN DATA WRAPPER postgres_fdw "
            f"OPTIONS ({address}, batch_size '1000')",
            f"CREATE USER MAPPING IF NOT EXISTS FOR CURRENT_USER SERVER bench_shard{i}",
        )
        script += (
            f"DROP TABLE IF EXISTS shard{i}; CREATE TABLE shard{i} ({data.SALES});"
            f"CREATE FOREIGN TABLE loaded_{i} PARTITION OF loaded "
            f"FOR VALUES WITH (MODULUS 2, REMAINDER {i}) "
            f"SERVER bench_shard{i} OPTIONS (table_name 'shard{i}');"
        )
    replace(BARE, title="two postgres_fdw shards", table=lambda _: script, goal=Goal()).run(bench)
