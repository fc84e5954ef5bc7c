"""Conditions that kernels test give file_fdw's rows, and drop all the others on the device."""

import csv
import random

import psycopg
import pytest
from conftest import SEED, connect, has_icu

TEXTS = [
    "",
    "a",
    "ab",
    "abc",
    "B",
    "a%",
    "a_b",
    "é",
    "éa",
    "a\\b",
    "aaab",
    "日本",
    "x y",
    "z" * 200,
]
FLOATS = [
    "0",
    "-0",
    "1.5",
    "-1.5",
    "0.1",
    "1e-40",
    "-1e-40",
    "3e38",
    "NaN",
    "Infinity",
    "-Infinity",
]
VALUES = {
    "int2": ["-32768", "-1", "0", "7", "32767"],
    "int4": ["-2147483648", "-1", "0", "7", "70000"],
    "int8": ["-9223372036854775807", "-1", "0", "7", "5000000000"],
    "float4": FLOATS,
    "float8": [*FLOATS, "1e300", "5e-324"],
    "numeric": "0 0.00 1 1.0 1.0001 -1 -1.0001 9999 10000 0.00001 1e70 -1e70 1e-70 NaN".split(),
    "bool": ["true", "false"],
    "date": ["1999-12-31", "2000-01-01", "2024-02-29"],
    "timestamp": ["1999-12-31 23:59:59.5", "2000-01-01 00:00:00", "2024-03-31 02:30:00"],
    "timestamptz": ["1999-12-31 23:00:00+00", "2000-01-01 00:00:00+01", "2024-07-01 12:00:00"],
    "uuid": [f"{digit * 8}-0000-0000-0000-00000000000{digit}" for digit in "08f"],
    "text": TEXTS,
    "varchar": TEXTS,
}
KIN = {
    **dict.fromkeys(["int2", "int4", "int8"], ("int2", "int4", "int8")),
    **dict.fromkeys(["float4", "float8"], ("float4", "float8")),
}
PATTERNS = [
    "a%",
    "%b",
    "%a%b%",
    "_",
    "__",
    "a\\%",
    "a\\_b",
    "%",
    "",
    "é_",
    "%\\\\%",
    "a%ab",
    "%_%_",
]
COLUMNS = "id int, " + ", ".join(f"{name}_ {name}" for name in VALUES)
ROWS = 400


def constant(rng, kind):
    return "NULL" if rng.random() < 0.03 else f"'{rng.choice(VALUES[kind])}'::{kind}"


def leaf(rng):
    kind = rng.choice(list(VALUES))
    column, other = f"{kind}_", rng.choice(KIN.get(kind, [kind]))
    form = rng.randrange(6)
    if form == 0:
        return f"{column} IS {rng.choice(['', 'NOT'])} NULL"
    if form == 1:
        values = ", ".join(constant(rng, kind) for _ in range(rng.randint(2, 6)))
        return f"{column} {rng.choice(['', 'NOT'])} IN ({values})"
    if form == 2:
        return f"varchar_ {rng.choice(['', 'NOT'])} LIKE '{rng.choice(PATTERNS)}'"
    if form == 3:
        options = rng.choice(["{}", '{"ignore_case": true}', '{"whole_word": true}'])
        return f"gpu_contains('{{{rng.choice(['ab,b', 'É', 'y,zzz'])}}}', text_, '{options}')"
    sides = rng.sample([column, constant(rng, other)], 2)
    return f" {rng.choice(['<', '<=', '=', '<>', '>=', '>'])} ".join(sides)


def condition(rng, depth=3):
    if depth == 0 or rng.random() < 0.4:
        return leaf(rng)
    parts = [condition(rng, depth - 1) for _ in range(rng.randint(2, 3))]
    return f"{rng.choice(['', 'NOT'])} ({rng.choice([' AND ', ' OR ']).join(parts)})"


@pytest.fixture
def tables(db, server_folder):
    """`ours`, `theirs` and the view `streamed` over one file, all gone after the test."""

    def create(values):
        rng = random.Random(SEED)
        path = server_folder / "values.csv"
        with path.open("w", encoding="utf-8", newline="") as file:
            for number in range(ROWS):
                row = [rng.choice([*choices, "NULL"]) for choices in values.values()]
                csv.writer(file).writerow([number, *row])
        options = '{"null": "NULL", "header": false}'
        db.execute(
            f"""CREATE EXTENSION IF NOT EXISTS file_fdw; SET TimeZone = 'Europe/Berlin';
                CREATE SERVER plain FOREIGN DATA WRAPPER file_fdw;
                CREATE SERVER files FOREIGN DATA WRAPPER gpuxml;
                CREATE FOREIGN TABLE theirs ({COLUMNS}) SERVER plain
                    OPTIONS (filename '{path}', format 'csv', null 'NULL');
                CREATE FOREIGN TABLE ours ({COLUMNS}) SERVER files
                    OPTIONS (filename '{path}', format 'csv', options '{options}');
                CREATE VIEW streamed AS
                    SELECT * FROM (SELECT FROM (VALUES (1)) one) one,
                        gpu_csv_rows(gpu_file('{path}'), '{options}') AS t({COLUMNS})"""
        )

    with db.transaction(force_rollback=True):
        yield create


def ids(db, table, where, parameters=None):
    query = f"SELECT id FROM {table} WHERE {where} ORDER BY id"
    return [id for (id,) in db.execute(query, parameters)]


def scan_of(db, query):
    plan = db.execute(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}").fetchone()[0][0]["Plan"]
    while "Plans" in plan and "Scan" not in plan["Node Type"]:
        plan = plan["Plans"][-1]
    return plan


# What kernels convert, so that no row needs the backend and the filter does all the dropping.
PLAIN = VALUES | {
    "float4": ["0", "-0", "1.5", "-1.5", "0.1", "3e38"],
    "float8": ["0", "-0", "1.5", "-1.5", "0.1", "1e-40", "1e300"],
    "numeric": "0 0.00 1 1.0 1.0001 -1 -1.0001 9999 10000 0.00001".split(),
    "int2": ["-1", "0", "7", "32767"],
    "int4": ["-1", "0", "7", "70000"],
    "int8": ["-1", "0", "7", "5000000000"],
    "timestamp": VALUES["timestamp"][:2],
}


@pytest.mark.parametrize("values", [PLAIN, VALUES], ids=["plain", "rare"])
def test_random_conditions(db, tables, values):
    tables(values)
    rng = random.Random(SEED)
    for number in range(150 if values is PLAIN else 20):
        db.execute(f"SET gpuxml.batch_size = {[0, 0, 3000][number % 3]}")
        where = condition(rng)
        expected = ids(db, "theirs", where)
        assert ids(db, ["ours", "streamed"][number % 2], where) == expected, where


def test_only_passing_rows_come_back(db, tables):
    tables(PLAIN)
    rng = random.Random(SEED)
    for _ in range(150):
        where = leaf(rng).replace("NULL", "null")
        scan = scan_of(db, f"SELECT id FROM ours WHERE {where}")
        if scan["Node Type"] == "Foreign Scan" and "ANY ('{NULL" not in scan["Filter"]:
            dropped = ROWS - len(ids(db, "theirs", where))
            assert scan.get("Rows Removed by Device Filter", 0) == dropped, where


@pytest.mark.parametrize("where", ["int4_ < int8_", "length(text_) = 1"])
def test_two_columns_and_lengths(db, tables, where):
    tables(PLAIN)
    assert ids(db, "ours", where) == ids(db, "theirs", where) != []
    assert "Device Filter" in scan_of(db, f"SELECT id FROM ours WHERE {where}")


@pytest.mark.parametrize(
    "where",
    [
        "text_ < 'b' COLLATE \"und-x-icu\"",
        "text_ = 'b' COLLATE blind",
        "timestamp_ < '2000-01-01 00:00+01'::timestamptz",
        "int4_::oid > 7::oid",
        "int4_ = numeric_",
        "int4_ < random() * 0",
        "text_ ILIKE 'b'",
    ],
)
def test_what_kernels_might_get_wrong_is_not_pushed(db, tables, where):
    tables(PLAIN)
    if "COLLATE" in where:
        if not has_icu(db):
            pytest.skip("this server was built without ICU")
        options = "provider = icu, locale = 'und-u-ks-level2', deterministic = false"
        db.execute(f"CREATE COLLATION blind ({options})")
    assert "Device Filter" not in scan_of(db, f"SELECT id FROM ours WHERE {where}")
    assert ids(db, "ours", where) == ids(db, "theirs", where) != []


@pytest.mark.parametrize("table", ["ours", "streamed"])
def test_parameters_that_change(db, tables, table):
    tables(PLAIN)
    query = """SELECT n, (SELECT array_agg(id) FROM {} WHERE int4_ = n AND id > (SELECT 100))
               FROM unnest('{{7,0,NULL,70000,7}}'::int[]) n"""
    assert (
        db.execute(query.format(table)).fetchall() == db.execute(query.format("theirs")).fetchall()
    )
    assert "Device Filter" in scan_of(db, f"SELECT id FROM {table} WHERE id > (SELECT 100)")
    db.execute("SET plan_cache_mode = force_generic_plan")
    db.execute(f"PREPARE some_rows (int[]) AS SELECT id FROM {table} WHERE int4_ = ANY ($1)")
    for array in ("'{7}'", "'{}'", "'{0,NULL}'", "NULL"):
        found = [id for (id,) in db.execute(f"EXECUTE some_rows ({array})")]
        assert found == ids(db, "theirs", f"int4_ = ANY ({array}::int[])")


def test_a_dropped_row_still_reports_its_bad_value(db):
    rows = r"gpu_csv_rows(E'1,2\n3,x\n', '{}') AS t(a int, b int)"
    with pytest.raises(psycopg.errors.InvalidTextRepresentation):
        db.execute(f"SELECT a FROM {rows} WHERE a = 1")


def test_ordinality_and_limit_count_every_row(db):
    source = r"E'5\n6\n7\n6\n'"
    numbered = f"ROWS FROM (gpu_csv_rows({source}) AS (a int)) WITH ORDINALITY"
    assert db.execute(f"SELECT * FROM {numbered} WHERE a = 6").fetchall() == [(6, 2), (6, 4)]
    limited = f"""gpu_csv_rows({source}, '{{"limit": 3}}') AS t(a int)"""
    assert db.execute(f"SELECT * FROM {limited} WHERE a = 6").fetchall() == [(6,)]


def test_a_costly_pattern_is_left_to_the_backend():
    rows = "gpu_tsv_rows(repeat('a', 3000) || E'b\\n' || repeat('a', 3000)) AS t(a text)"
    with connect("host") as db:
        query = f"SELECT length(a) FROM {rows} WHERE a LIKE '%' || repeat('a', 100) || 'b'"
        assert db.execute(query).fetchall() == [(3001,)]
