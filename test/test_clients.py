"""Arguments as drivers send them, with no casts."""

import json

import pytest
from conftest import connect
from psycopg.types.json import Jsonb

OPTIONS = {"header": False, "delimiter": ";"}
ROWS = "SELECT * FROM gpu_csv_rows({}, {}) AS t(a int, b text)"


@pytest.fixture
def db():
    with connect("host") as connection:
        yield connection


@pytest.mark.parametrize("options", [Jsonb(OPTIONS), json.dumps(OPTIONS)])
@pytest.mark.parametrize("source", ["1;x\n2;y", b"1;x\n2;y", [b"1;x", b"2;y"]])
def test_psycopg_sources_and_options(db, source, options):
    expected = [(1, "x"), (2, "y")]
    assert db.execute(ROWS.format("%s", "%s"), [source, options]).fetchall() == expected
    db.execute("CREATE TEMP TABLE t (a int, b text)")
    db.execute("SELECT gpu_csv_load(%s, %s, %s)", ["t", source, options])
    assert db.execute("TABLE t").fetchall() == expected


@pytest.mark.parametrize(
    ("call", "arguments", "expected"),
    [
        ("gpu_sort(%s)", [[3, None, -32768, 2, 32767]], [-32768, 2, 3, 32767, None]),
        ("gpu_sort(%s)", [[70000, 1]], [1, 70000]),
        ("gpu_sort(%s)", [[2.5, 1.0]], [1.0, 2.5]),
        ("gpu_tridiagonal(%s, %s, %s, %s)", [[0, 0], [2, 4], [0, 0], [2, 2]], [1.0, 0.5]),
        ("gpu_matches(%s, %s)", [["pen", "ink"], "a pen"], ["pen"]),
        ("gpu_edit_distance_many(%s, %s)", ["pen", ["pin", "pen"]], [1, 0]),
    ],
)
def test_psycopg_lists(db, call, arguments, expected):
    assert db.execute(f"SELECT {call}", arguments).fetchone() == (expected,)


def test_jdbc_types(db):
    """JDBC sends strings as varchar, their arrays as varchar[], and Types.OTHER with no type."""
    db.execute("CREATE TEMP TABLE t (a int, b text)")
    db.execute(
        """PREPARE load (varchar, varchar[], unknown) AS SELECT gpu_csv_load($1, $2, $3);
           PREPARE has (varchar[], varchar) AS SELECT gpu_contains($1, $2)"""
    )
    db.execute(f"EXECUTE load('t', ARRAY['1;x', '2;y'], '{json.dumps(OPTIONS)}')")
    assert db.execute("TABLE t").fetchall() == [(1, "x"), (2, "y")]
    assert db.execute("EXECUTE has('{pen}', 'a pen')").fetchone() == (True,)
