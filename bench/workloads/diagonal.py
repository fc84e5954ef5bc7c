"""D1 to D3: the diagonal computations."""

import random
from pathlib import Path

from bench import data
from bench.contenders import Program, Sql
from bench.framework import Bench, Goal, Rate, target

# Each amino acid about as often as in proteins, and a few of the matrix's other letters.
PROTEIN = "LLLLLLAAAAAGGGGVVVVEEEESSSSIIIIKKKRRRDDDTTTPPPNNQQFFYYMHCW" * 4 + "BZX*"
PROSE = "eeeeetttaaooiinnsshhrrdlcumwfgypbvk      "

# These go with bench/programs/plain.c.
PRIME = 2147483647
DIGEST_STEP = 997
SYMBOLS, RULES, WORDS, VOCABULARY = 32, 128, 32, 10


def letters(rng: random.Random, alphabet: str, length: int) -> str:
    return rng.randbytes(length).translate((alphabet * 256)[:256].encode()).decode()


def write_lines(bench: Bench, name: str, lines: list[str]) -> Path:
    path = bench.folder / name
    path.write_text("".join(f"{line}\n" for line in lines))
    path.chmod(0o644)
    return path


def keep(bench: Bench, name: str, query: str) -> str:
    """Stores a query's one row of arrays, and gives a query that has them in memory."""
    bench.execute(f"CREATE UNLOGGED TABLE {name} AS {query} WITH NO DATA")
    listing = f"SELECT attname FROM pg_attribute WHERE attrelid = '{name}'::regclass AND attnum > 0"
    columns = [column for (column,) in bench.execute(listing)]
    bench.execute(
        *(f"ALTER TABLE {name} ALTER {column} SET STORAGE EXTERNAL" for column in columns),
        f"INSERT INTO {name} {query}",
    )
    fetched = ", ".join(f"{column} || '{{}}' AS {column}" for column in columns)
    return f"SELECT {fetched} FROM {name}"


def keep_texts(bench: Bench, name: str, lines: list[str]) -> str:
    path = data.literal(write_lines(bench, name, lines))
    split = f"string_to_array(rtrim(pg_read_file({path}), E'\\n'), E'\\n')"
    return keep(bench, name, f"SELECT {split} AS texts")


@target("D1")
def edit_distance(bench: Bench) -> None:
    rng = random.Random(bench.seed)
    count = bench.scaled(200_000)
    part = bench.sampled(count / 2)
    query = data.literal(letters(rng, PROSE, 250))
    whole = keep_texts(bench, "similar_texts", [letters(rng, PROSE, 250) for _ in range(count)])
    distances = f"gpu_edit_distance_many({query}, texts)"
    bench.execute("CREATE EXTENSION IF NOT EXISTS fuzzystrmatch")
    bench.compare(
        "gpu_edit_distance_many, 250 characters",
        Sql(
            "gpuxml",
            f"SELECT cardinality({distances})",
            arguments=whole,
            amount=count,
            answer=f"SELECT sum(d) FROM ({whole}) a, unnest(({distances})[:{part}]) d",
        ),
        Sql(
            "levenshtein",
            f"SELECT sum(levenshtein({query}, t)) FROM (SELECT unnest(texts) AS t) texts",
            arguments=f"SELECT texts[:{part}] FROM ({whole}) a",
            amount=part,
        ),
        goal=Goal(gpu=500, cpu=30),
        unit="pairs",
    )


@target("D2")
def alignment(bench: Bench) -> None:
    rng = random.Random(bench.seed)
    query = letters(rng, PROTEIN, 1000)
    targets = [letters(rng, PROTEIN, rng.randint(100, 900)) for _ in range(bench.scaled(200_000))]
    part = targets[: bench.sampled(len(targets) / 2)]
    whole = keep_texts(bench, "proteins", targets)
    options = '{"matrix": "blosum62", "gap_open": 11, "gap_extend": 1, "traceback": false}'
    rows = f"gpu_align('{query}', texts, '{options}')"
    product = Sql(
        "gpuxml",
        f"SELECT sum(score) FROM {rows}",
        arguments=whole,
        amount=len(query) * sum(map(len, targets)),
        answer=f"SELECT sum(score) FROM ({whole}) a, {rows} WHERE target_no <= {len(part)}",
    )
    parasail = Program(
        "parasail",
        [bench.program("parasail"), query, write_lines(bench, "some_proteins", part)],
        amount=len(query) * sum(map(len, part)),
    )
    bench.compare(
        "gpu_align scores, 1,000 letters against 100 to 900",
        product,
        parasail,
        goal=Goal(gpu=Rate(2e12), cpu=1),
        unit="cells",
    )


def number(bench: Bench, index: str) -> str:
    x = f"(({index})::bigint * 1103515245 + {bench.seed}) % {PRIME}"
    return f"(({x}) * ({x}) % {PRIME})::int"


def against_plain_c(
    bench: Bench, title: str, product: Sql, *arguments: object, of: int = 0
) -> None:
    """`of` is the amount that the C program takes on, if that is not all."""
    command = [bench.program("plain"), bench.seed, *arguments]
    peer = Program("plain C", command, amount=of or product.amount)
    bench.compare(title, product, peer, goal=Goal(gpu=20), kernel_time=True)


def on_arrays(arrays: str, call: str, digest: str) -> Sql:
    """`digest` is a query over the call's result, which it knows as r."""
    return Sql(
        "gpuxml",
        f"SELECT cardinality({call})",
        arguments=arrays,
        answer=f"SELECT ({digest}) FROM (SELECT {call} AS r FROM ({arrays}) a OFFSET 0) called",
    )


@target("D3")
def sorting(bench: Bench) -> None:
    count = bench.scaled(4_000_000)
    made = f"SELECT {number(bench, 'i')} FROM (SELECT generate_series(0, {count - 1}) AS i) n"
    keys = keep(bench, "keys", f"SELECT ARRAY({made}) AS keys")
    digest = (
        "SELECT sum(r[i + 1]::bigint * (i % 100)) "
        f"FROM generate_series(0, {count - 1}, {DIGEST_STEP}) i"
    )
    for network in ("bitonic", "odd_even"):
        product = on_arrays(keys, f"""gpu_sort(keys, '{{"network": "{network}"}}')""", digest)
        against_plain_c(bench, f"gpu_sort, {network}, {count:,} integers", product, "sort", count)


@target("D3")
def tridiagonal(bench: Bench) -> None:
    for systems, size in [(bench.scaled(4000), 500), (1, bench.scaled(2_000_000))]:
        fraction = f"{number(bench, f'system * {size} + i')}::float8 / {PRIME}"
        arrays = keep(
            bench,
            f"systems_of_{size}",
            f"""SELECT array_agg(a) AS a, array_agg(b) AS b, array_agg(c) AS c, array_agg(d) AS d
                FROM generate_series(0, {systems - 1}) system, LATERAL (
                    SELECT array_agg(f) AS a, array_agg(2 + f) AS b, array_agg(f - 1) AS c,
                           array_agg(1 - 3 * f) AS d
                    FROM (SELECT {fraction} AS f FROM (SELECT generate_series(0, {size - 1}) AS i) n
                          OFFSET 0) fractions) one""",
        )
        digest = (
            f"SELECT (1e5 * sum(abs(r[i / {size} + 1][i % {size} + 1])))::bigint "
            f"FROM generate_series(0, {systems * size - 1}, {DIGEST_STEP}) i"
        )
        product = on_arrays(arrays, "gpu_tridiagonal(a, b, c, d)", digest)
        title = f"gpu_tridiagonal, {systems:,} of {size:,} equations"
        against_plain_c(bench, title, product, "tridiagonal", systems, size)


@target("D3")
def cyk(bench: Bench) -> None:
    count = bench.scaled(20_000)
    part = bench.sampled(count / 2)
    left, right = (f"{number(bench, index)} % {SYMBOLS}" for index in ("2 * r", "2 * r + 1"))
    head = f"r % {SYMBOLS}"
    rule = f"format($$S%s -> S%s S%s | 'w%s'$$, {head}, {left}, {right}, {head} % {VOCABULARY})"
    [(grammar,)] = bench.execute(
        f"SELECT string_agg({rule}, chr(10)) FROM generate_series(0, {RULES - 1}) r"
    )
    word = f"{number(bench, f's * {WORDS} + i')} % {VOCABULARY}"
    sentences = keep(
        bench,
        "sentences",
        f"""SELECT ARRAY(
                SELECT (SELECT string_agg('w' || {word}, ' ')
                        FROM generate_series(0, {WORDS - 1}) i)
                FROM generate_series(1, {count}) s) AS texts""",
    )
    digest = f"SELECT sum(s * r[s]::int) FROM generate_series(1, {part}) s"
    product = on_arrays(sentences, f"gpu_cyk({data.literal(grammar)}, texts)", digest)
    product.amount = count
    title = f"gpu_cyk, {RULES} rules, {count:,} sentences of {WORDS} words"
    against_plain_c(bench, title, product, "cyk", part, of=part)
