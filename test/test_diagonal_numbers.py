"""Sorting, tridiagonal systems and the worked example, against plain versions."""

import json
import math
import os
import random
import shutil
import subprocess
from fractions import Fraction

import psycopg
import pytest
from conftest import ROOT, SEED
from diagonal_reference import schedules, thomas

# SQL for a random element. Subtracting infinities makes a NaN with its sign bit set.
SPECIAL = (
    "'{NaN,Infinity,-Infinity,0,-0,1e-40,NULL}'::float8[] || ('Infinity'::float8 - 'Infinity')"
)
FLOAT = f"""CASE WHEN random() < 0.1 THEN ({SPECIAL})[1 + i % 8]
            ELSE (random() - 0.5) * 10 ^ (random() * 40 - 20) END"""
INTEGER = """CASE WHEN random() < 0.1
             THEN (ARRAY[NULL, -2::numeric ^ {0}, 2::numeric ^ {0} - 1, 7])[1 + i % 4]
             ELSE (random() - 0.5)::numeric * 2::numeric ^ {0} END"""
ELEMENTS = {
    "int4": INTEGER.format(31),
    "int8": INTEGER.format(63),
    "float4": FLOAT,
    "float8": FLOAT,
}


def make_arrays(db, element, sizes):
    """A table of arrays with these numbers of elements that are not NULL, and their right order."""
    db.execute(f"SELECT setseed({SEED % 1000 / 1000})")
    db.execute(
        f"""CREATE TEMP TABLE arrays AS
            SELECT size, a, ARRAY(SELECT unnest(a) ORDER BY 1) AS sorted
            FROM unnest('{set(sizes)}'::int[]) size, LATERAL (
                SELECT coalesce(array_agg(x), '{{}}') AS a FROM (
                    SELECT x, count(x) OVER (ROWS UNBOUNDED PRECEDING) AS so_far FROM (
                        SELECT ({ELEMENTS[element]})::{element} AS x
                        FROM generate_series(1, size + size / 8 + 5) i) numbers) counted
                WHERE so_far <= size) made"""
    )


def missorted(db, network):
    wrong = "SELECT size FROM arrays WHERE gpu_sort(a, %s) IS DISTINCT FROM sorted"
    return db.execute(wrong, [json.dumps({"network": network})]).fetchall()


@pytest.mark.parametrize("element", ELEMENTS)
def test_sort_agrees_with_order_by(db, element):
    make_arrays(db, element, [*range(70), *range(70, 600, 37), 255, 256, 257])
    assert missorted(db, "bitonic") == missorted(db, "odd_even") == []


@pytest.mark.parametrize("element", ["float4", "float8"])
def test_sort_across_tiles(db, element):
    """A GPU's tile holds 32 kB of keys, and a CPU's 256 kB."""
    tile = 8192 if element == "float4" else 4096
    make_arrays(db, element, [tile - 1, tile, tile + 1, 3 * tile + 5])
    for schedule in schedules(db):
        if schedule[1] == 0 or schedule[0] != "spread":
            assert missorted(db, "bitonic") == missorted(db, "odd_even") == [], schedule
    db.execute("DROP TABLE arrays; RESET gpuxml.batch_size; SET gpuxml.diagonal_schedule = spread")
    make_arrays(db, element, [8 * tile + 1, 17 * tile - 1])
    assert missorted(db, "bitonic") == missorted(db, "odd_even") == []


def solve(db, *arrays):
    call = "SELECT gpu_tridiagonal(%b::float8[], %b::float8[], %b::float8[], %b::float8[])"
    return db.execute(call, arrays, binary=True).fetchone()[0]


def dominant_system(rng, size):
    """Its rows differ widely in scale."""
    rows = []
    for _ in range(size):
        scale = 10.0 ** rng.randint(-100, 100)
        diagonal = rng.choice([-1, 1]) * rng.uniform(2, 3)
        row = rng.uniform(-1, 1), diagonal, rng.uniform(-1, 1), rng.uniform(-9, 9)
        rows.append([number * scale for number in row])
    return [list(column) for column in zip(*rows, strict=True)]


def test_tridiagonal_agrees_with_elimination(db):
    rng = random.Random(SEED)
    for size in [*range(1, 20), 63, 64, 65, 511, 512, 513, 910, 911, 1025, 4097]:
        system = dominant_system(rng, size)
        found = solve(db, *system)
        assert found == pytest.approx(thomas(*system), rel=0, abs=1e-12)
        if size in (1, 7, 65, 910, 911):
            assert all(solve(db, *system) == found for _ in schedules(db))


def test_tridiagonal_batches(db):
    rng = random.Random(SEED)
    for count, size in [(1, 3), (300, 1), (70, 9), (33, 70)]:
        systems = [dominant_system(rng, size) for _ in range(count)]
        arrays = [list(array) for array in zip(*systems, strict=True)]
        expected = [pytest.approx(thomas(*system), rel=0, abs=1e-12) for system in systems]
        for schedule in schedules(db):
            assert solve(db, *arrays) == expected, schedule


def test_tridiagonal_is_right_or_refuses(db):
    """Small integers make many systems singular, and many a pivot zero or a rounding error."""
    rng = random.Random(SEED)
    solved = 0
    for _ in range(300):
        size = rng.randint(1, 12)
        system = [[float(rng.randint(-3, 7)) for _ in range(size)] for _ in range(4)]
        lower, diagonal, upper, _ = system
        minors = [1, diagonal[0]]
        for i in range(1, size):
            minors.append(diagonal[i] * minors[-1] - lower[i] * upper[i - 1] * minors[-2])
        try:
            found = solve(db, *system)
        except psycopg.errors.DataException:
            continue
        solved += 1
        assert minors[-1] != 0, system

        # An exact solution of a system that is off by next to nothing, and has no zero pivot.
        exact = [list(map(Fraction, array)) for array in system]
        exact[1] = [number + Fraction(1, 10**40) for number in exact[1]]
        assert found == pytest.approx(list(map(float, thomas(*exact))), rel=1e-9, abs=1e-9)
    assert solved > 120


def test_tridiagonal_conditioning(db):
    rng = random.Random(SEED)
    size = 20_000
    found = solve(db, [-1.0] * size, [2.0] * size, [-1.0] * size, [2.0] * size)
    assert found == pytest.approx([i * (size + 1 - i) for i in range(1, size + 1)], rel=1e-7)

    # Every row sums to zero. With a right-hand side of zeros there is not even a residual.
    for size in (3, 100, 5000):
        lower = [0.0] + [-rng.uniform(1, 2) for _ in range(size - 1)]
        upper = [*lower[1:], 0.0]
        diagonal = [-a - c for a, c in zip(lower, upper, strict=True)]
        for rhs in (0.0, 1.0):
            with pytest.raises(psycopg.errors.DataException, match="singular"):
                solve(db, lower, diagonal, upper, [rhs] * size)


def test_tridiagonal_refuses_what_is_not_finite(db):
    rng = random.Random(SEED)
    for which in range(4):
        for number in (math.nan, math.inf, -math.inf):
            system = dominant_system(rng, 100)
            at = rng.randrange(1, 99)
            system[which][at] = number
            with pytest.raises(psycopg.errors.InvalidParameterValue, match=f"element {at + 1} "):
                solve(db, *system)


def page_blocks(language):
    page = (ROOT / "docs/adding-a-computation.md").read_text()
    return [block.split("```")[0] for block in page.split(f"```{language}\n")[1:]]


def test_worked_example(new_backend, server_folder):
    """The example is linked with a copy of the library, so this backend must not load the other."""
    db = new_backend
    # The server's private installation, which is first on the path, has no headers.
    environment = os.environ | {"PATH": os.environ["PATH"].split(":", 1)[1]}
    command = ["make", "-s", "-C", ROOT, "build/example/knapsack.so"]
    subprocess.run(command, env=environment, check=True)
    library = shutil.copy(ROOT / "build/example/knapsack.so", server_folder)
    rng = random.Random(SEED)
    declaration = page_blocks("sql")[0]
    declaration = declaration.replace("MODULE_PATHNAME", library)
    db.execute(declaration.replace("FUNCTION ", "FUNCTION pg_temp."))
    for count, capacity in [(0, 5), (3, 0), (20, 100), (12, 1023), (12, 1024), (9, 5000)]:
        weights = [rng.randrange(capacity // 2 + 2) for _ in range(count)]
        worths = [rng.randrange(-(2**29), 2**31) for _ in range(count)]
        best = {0: 0}
        for weight, worth in zip(weights, worths, strict=True):
            for load, total in list(best.items()):
                if load + weight <= capacity:
                    best[load + weight] = max(best.get(load + weight, 0), total + worth)
        for schedule in schedules(db):
            call = "SELECT pg_temp.gpu_knapsack(%s::int[], %s::int[], %s)"
            found = db.execute(call, [weights, worths, capacity]).fetchone()[0]
            assert found == max(best.values()), schedule


def test_worked_example_is_shown_as_compiled():
    sources = "".join(path.read_text() for path in ROOT.glob("test/example/knapsack.c*"))
    blocks = page_blocks("c")
    assert len(blocks) == 2
    assert all(block in sources for block in blocks)
