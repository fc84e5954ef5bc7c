"""Loads into indexed tables give COPY's rows or its error, and sound indexes no larger than its."""

import random
import re
import uuid
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import psycopg
import pytest
from conftest import SEED, connect, has_icu

# Each type's text for a number, in the order of the numbers as far as the type allows.
TYPES = {
    "smallint": lambda n: str(n % 65536 - 32768),
    "int": lambda n: str(n * 1009 - 5_000_000),
    "bigint": lambda n: str((n - 3000) * 2**33 + n % 3),
    "oid": lambda n: str(n * 40_009 % 2**32),
    "bool": lambda n: "ft"[n % 2],
    "date": lambda n: str(date(1995, 1, 1) + timedelta(days=n)),
    "time": lambda n: f"{n // 3600 % 24}:{n // 60 % 60}:{n % 60}",
    "timestamptz": lambda n: f"{datetime(1999, 12, 31) + timedelta(seconds=61 * n)}+00",
    "uuid": lambda n: str(uuid.UUID(int=(n // 7 * 2**111 + n % 7 * 2**7) % 2**128)),
    "text": lambda n: f"{'aéZ'[n % 3] * (n % 5)}{n // 15}" if n else "",
    "varchar": lambda n: f"https://example.org/a/long/way/{'down/' * (n % 29)}{n}",
    "text COLLATE language": lambda n: f"{'aAáb'[n % 4]}{n // 4}",
    "text COLLATE caseless": lambda n: f"{'aA'[n % 2]}{n // 2}",
    "numeric": lambda n: f"{n // 2}.{'0' * (n % 2 + 1)}",
    "float8": lambda n: str(n / 8 - 9),
    "name": lambda n: f"n{n}",
    "bytea": lambda n: rf"\\x{n:08x}00",
    # Some of these are compressed in an index, and some leave room for only three on a page.
    "long": lambda n: f"{n:06}" + ("ab" * 400 if n % 9 == 0 else random_text(n, n % 13 * 110)),
}
KERNEL_TYPES = list(TYPES)[:11]


def random_text(seed, size):
    return random.Random(seed).randbytes(size // 2).hex()


def numbers(rng, count):
    """The numbers behind one column, and whether they are all different."""
    kind = rng.choice(["up", "down", "shuffled", "shuffled", "teeth", "few", "some", "steps"])
    if kind in ("few", "some"):
        distinct = rng.randint(1, 5) if kind == "few" else count // rng.choice([3, 40]) + 1
        return [rng.randrange(distinct) for _ in range(count)], False
    if kind == "steps":
        step = rng.choice([2, 50, 700])
        return [i // step for i in range(count)], False
    if kind == "teeth":
        return sorted(range(count), key=lambda n: n % 3), True
    values = list(range(count)) if kind != "down" else list(range(count, 0, -1))
    if kind == "shuffled":
        rng.shuffle(values)
    return values, True


@dataclass
class Index:
    definition: str  # what follows CREATE, with {} for the table
    predicate: str = "true"
    has_own_fillfactor: bool = False


def random_index(rng, types, unique_columns, server_version):
    columns = rng.sample(range(len(types)), rng.choice([1, 1, 2, 3]))
    is_unique = rng.random() < 0.4
    if is_unique and not set(columns) & set(unique_columns):
        columns[-1] = rng.choice(unique_columns)
    keys = []
    for column in columns:
        key = f"c{column}"
        if rng.random() < 0.15:
            key = f"(coalesce({key}, {key}))"
        if types[column] == "text" and rng.random() < 0.3:
            key += " text_pattern_ops"
        keys.append(key + rng.choice(["", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"]))
    index = Index(f"{'UNIQUE' * is_unique} INDEX ON {{}} ({', '.join(keys)})")
    if rng.random() < 0.2:
        index.definition += f" INCLUDE (c{rng.randrange(1, len(types))})"
    if is_unique and server_version >= 150000 and rng.random() < 0.3:
        index.definition += " NULLS NOT DISTINCT"
    if rng.random() < 0.15:
        index.definition += f" WITH (fillfactor = {rng.choice([10, 70, 100])})"
        index.has_own_fillfactor = True
    elif rng.random() < 0.15:
        index.definition += " WITH (deduplicate_items = off)"
    if rng.random() < 0.2:
        index.predicate = f"n % {rng.choice([2, 50])} = 0"
        index.definition += f" WHERE {index.predicate}"
    return index


@dataclass
class Scenario:
    columns: str
    indexes: list[Index]
    old: list[str]  # lines
    history: list[str]  # statements between the old rows and the load, with {} for the table
    new: list[str]


def random_history(rng):
    deleted = rng.choice(["n % 3 = 0", "n % 1000 < 700", "true"])
    delete = f"DELETE FROM {{}} WHERE {deleted}"
    return rng.choice(
        [
            [],
            [],
            [delete],
            [delete, "BEGIN"],
            ["BEGIN", delete],
            [delete, "VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) {}"],
            [delete, "VACUUM (INDEX_CLEANUP ON) {}", "SELECT txid_current()", "VACUUM {}"],
            ["REINDEX TABLE {}"],
        ]
    )


def random_scenario(rng, server_version):
    choices = KERNEL_TYPES if rng.random() < 0.6 else list(TYPES)
    types = [rng.choice(choices) for _ in range(3)] + ["int"]
    if rng.random() < 0.12:
        types[0] = "long"
    count = 700 if "long" in types else rng.choice([60, 1500, 5000, 5000, 20_000])
    columns, unique_columns = [], []
    for position, name in enumerate(types):
        values, is_unique = numbers(rng, count)
        while position == 3 and not is_unique:
            values, is_unique = numbers(rng, count)
        nulls = rng.choice([0, 0, 0, 1 / count, 0.3])
        columns.append([r"\N" if rng.random() < nulls else TYPES[name](n) for n in values])
        if is_unique and name not in ("bool", "numeric", "text COLLATE caseless"):
            unique_columns.append(position)
    lines = ["\t".join([str(n), *row]) + "\n" for n, row in enumerate(zip(*columns, strict=True))]
    if rng.random() < 0.3:
        kept = [rng.random() < 0.5 for _ in lines]
    else:
        share = rng.choice([0, 0, 0.1, 0.5, 0.97])
        kept = [i < count * share for i in range(count)]
    old = [line for line, is_old in zip(lines, kept, strict=True) if is_old]
    new = [line for line, is_old in zip(lines, kept, strict=True) if not is_old]

    # Rows that come again are duplicates, unless the history has deleted them.
    history = random_history(rng)
    if any("WHERE true" in statement for statement in history):
        new = old + new
    for _ in range(rng.choice([0, 0, 0, 1, 20])):
        new.insert(rng.randrange(len(new)), rng.choice(lines))
    return Scenario(
        ", ".join(f"c{i} {name.replace('long', 'text')}" for i, name in enumerate(types)),
        [
            random_index(rng, types, unique_columns, server_version)
            for _ in range(rng.randint(1, 3))
        ],
        old,
        history,
        new,
    )


@pytest.fixture(scope="module", autouse=True)
def schema():
    with connect() as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
        connection.execute("CREATE EXTENSION IF NOT EXISTS pageinspect")
        connection.execute("CREATE SCHEMA indexed")

        # Without ICU, any locale but "C" still has its keys compared by PostgreSQL.
        for name, icu in (
            ("language", "locale = 'de'"),
            ("caseless", "locale = '@colStrength=secondary', deterministic = false"),
        ):
            options = f"provider = icu, {icu}" if has_icu(connection) else "locale = 'C.UTF-8'"
            connection.execute(f"CREATE COLLATION indexed.{name} ({options})")
        yield
        connection.execute("DROP SCHEMA indexed CASCADE")


def prepare(connection):
    connection.execute("SET search_path = indexed, public; SET synchronous_commit = off")
    connection.execute("SET maintenance_work_mem = '1MB'; DROP TABLE IF EXISTS ours, theirs")
    return connection


@pytest.fixture
def host():
    with connect("host") as connection:
        yield prepare(connection)


def one(db, query, parameters=None):
    return db.execute(query, parameters).fetchone()[0]


def copy(db, table, lines):
    with db.cursor().copy(f"COPY {table} FROM STDIN") as stream:
        stream.write("".join(lines))


def load(db, table, lines):
    db.execute("""SELECT gpu_tsv_load(%s, %s, '{"format": "copy"}')""", [table, "".join(lines)])


def outcome(db, table, action, lines):
    """The table's digest, or the error with its line."""
    try:
        action(db, table, lines)
    except psycopg.errors.UniqueViolation as error:
        db.rollback()
        report = error.diag
        line = re.search(r"line (\d+)", report.context)[1]
        return report.message_primary.replace(table, "t"), report.message_detail, int(line)
    db.commit()
    return one(db, f"SELECT sum(hashtextextended(t::text, 0)) FROM {table} t")


def index_names(db, table):
    query = """SELECT indexrelid::regclass::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid
               WHERE relkind = 'i' AND %s::regclass IN (indrelid, pg_partition_root(indrelid))
               ORDER BY c.oid"""
    return [name for (name,) in db.execute(query, [table])]


def pages(db, index):
    return one(db, "SELECT pg_relation_size(%s) / 8192", [index])


def entry_count(db, index):
    query = """SELECT coalesce(sum(coalesce(cardinality(tids), 1)), 0)
               FROM generate_series(1, pg_relation_size(%(i)s) / 8192 - 1) block,
                    bt_page_stats(%(i)s::text, block) page, bt_page_items(%(i)s::text, block) item
               WHERE type = 'l' AND (itemoffset > 1 OR btpo_next = 0)"""
    return one(db, query, {"i": index})


def check_indexes(db, table):
    for index in index_names(db, table):
        db.execute("SELECT bt_index_parent_check(%s, true, true)", [index])


def fill(db, table, scenario, action):
    db.execute(f"CREATE TABLE {table} (n int, {scenario.columns}) WITH (autovacuum_enabled = off)")
    for index in scenario.indexes:
        db.execute("CREATE " + index.definition.format(table))
    try:
        copy(db, table, scenario.old)
    except psycopg.errors.UniqueViolation:
        db.execute(f"TRUNCATE {table}")
    for statement in scenario.history:
        db.execute(statement.format(table))
    return outcome(db, table, action, scenario.new)


def compare_with_copy(db, scenario):
    prepare(db)
    expected = fill(db, "theirs", scenario, copy)
    assert fill(db, "ours", scenario, load) == expected
    check_indexes(db, "ours")
    names = zip(index_names(db, "ours"), index_names(db, "theirs"), scenario.indexes, strict=True)
    db.execute("VACUUM (INDEX_CLEANUP ON) ours")
    check_indexes(db, "ours")
    for ours, theirs, index in names:
        if isinstance(expected, tuple):
            continue
        rows = one(db, f"SELECT count(*) FROM ours WHERE {index.predicate}")
        assert entry_count(db, ours) == rows

        # Where a small index splits is partly luck. COPY heeds fillfactor only at the last leaf.
        if not index.has_own_fillfactor:
            assert pages(db, ours) <= pages(db, theirs) * 1.02 + 2, index.definition


@pytest.mark.parametrize("number", range(40))
def test_random_indexes(host, number):
    rng = random.Random(f"{SEED} {number}")
    compare_with_copy(host, random_scenario(rng, host.info.server_version))


@pytest.mark.parametrize("name", KERNEL_TYPES)
def test_kernels_order_each_type(db, name):
    """The backend refuses an order from a device that is not the index's."""
    rng = random.Random(f"{SEED} {name}")
    texts = [TYPES[name](n) for n in rng.sample(range(70_000), 300)] + [r"\N"] * 9
    lines = [f"{n}\t{rng.choice(texts)}\t{rng.choice(texts[-14:])}\n" for n in range(1001)]
    keys = ["a", "a DESC NULLS LAST", "b NULLS FIRST, a DESC", "b DESC, a, n"]
    indexes = [Index(f"INDEX ON {{}} ({key})") for key in keys]
    compare_with_copy(db, Scenario(f"a {name}, b {name}", indexes, [], [], lines))


def shuffled_lines(count):
    keys = random.Random(SEED).sample(range(count), count)
    return [f"{n}\t{key}\t{key % 977}\n" for n, key in enumerate(keys)]


TWO_KEYS = [Index("UNIQUE INDEX ON {} (a)"), Index("INDEX ON {} (b)")]


@pytest.mark.parametrize("limit", ["-1", "0", "'1MB'"])
def test_more_runs_than_one_merge_takes(host, limit):
    """With a limit on temporary files the load makes more passes, since COPY needs no such file."""
    lines = shuffled_lines(150_000)
    host.execute("CREATE TABLE ours (n int, a int PRIMARY KEY, b int); CREATE INDEX ON ours (b)")
    host.execute(f"SET temp_file_limit = {limit}")
    load(host, "ours", lines)
    host.execute("SELECT bt_index_check('ours_pkey', true), bt_index_check('ours_b_idx', true)")


def test_small_batches(db):
    db.execute("SET gpuxml.batch_size = 4096")
    lines = shuffled_lines(3000)
    compare_with_copy(db, Scenario("a int, b int", TWO_KEYS, [], [], lines))
    compare_with_copy(db, Scenario("a int, b int", TWO_KEYS, [], [], [*lines, lines[9], lines[3]]))


@pytest.mark.parametrize("keys", ["ascending", "one", "groups", "tenants"])
def test_repeated_loads_fill_pages_as_copy_does(host, keys):
    """These are the patterns for which nbtree has better splits than halves."""
    key = {
        "ascending": lambda n: (n, 0),
        "one": lambda n: (1, 1),
        "groups": lambda n: (n % 3, 0),
        "tenants": lambda n: (n // 500 % 6, n),
    }[keys]
    for table, action in (("ours", load), ("theirs", copy)):
        host.execute(f"CREATE TABLE {table} (a int, b int); CREATE INDEX ON {table} (a, b)")
        host.execute(f"CREATE INDEX ON {table} (a, b) WITH (deduplicate_items = off)")
        for first in range(0, 36_000, 3000):
            action(host, table, ["{}\t{}\n".format(*key(n)) for n in range(first, first + 3000)])
    check_indexes(host, "ours")
    for ours, theirs in zip(index_names(host, "ours"), index_names(host, "theirs"), strict=True):
        assert pages(host, ours) <= pages(host, theirs) + 1


@pytest.mark.parametrize("fillfactor", [30, 90, 100])
def test_an_empty_index_comes_out_as_if_built(host, fillfactor):
    host.execute("CREATE TABLE ours (n int, a int, b int)")
    host.execute(f"CREATE INDEX loaded ON ours (a) WITH (fillfactor = {fillfactor})")
    load(host, "ours", shuffled_lines(30_000))
    host.execute(f"CREATE INDEX built ON ours (a) WITH (fillfactor = {fillfactor})")
    assert 0.95 * pages(host, "built") <= pages(host, "loaded") <= pages(host, "built")


def test_dead_items_make_room(host):
    host.execute("CREATE TABLE ours (n int, a int, b int); CREATE INDEX ON ours (a)")
    lines = shuffled_lines(10_000)
    load(host, "ours", lines)
    before = pages(host, "ours_a_idx")
    host.execute("DELETE FROM ours")
    host.execute("SET enable_seqscan = off; SET enable_bitmapscan = off")
    assert one(host, "SELECT count(b) FROM ours WHERE a >= 0") == 0
    load(host, "ours", lines)
    check_indexes(host, "ours")
    assert pages(host, "ours_a_idx") == before


def test_new_tids_among_those_of_posting_lists(host):
    host.execute("CREATE TABLE ours (n int, a int, b int); CREATE INDEX ON ours ((b % 4))")
    host.execute("SET gpuxml.route = tuples")
    lines = shuffled_lines(9000)
    load(host, "ours", lines)
    for setting in ("on", "off"):
        host.execute(f"ALTER INDEX ours_expr_idx SET (deduplicate_items = {setting})")
        host.execute("DELETE FROM ours WHERE n % 2 = 0")
        host.execute("VACUUM ours")
        size = pages(host, "ours")
        load(host, "ours", lines[::2])
        assert pages(host, "ours") <= size + 1
        check_indexes(host, "ours")
        assert entry_count(host, "ours_expr_idx") == 9000


def test_many_partitions_share_the_memory(host):
    lines = shuffled_lines(40_000)
    for table in ("ours", "theirs"):
        host.execute(
            f"CREATE TABLE {table} (n int, a int PRIMARY KEY, b int) PARTITION BY HASH (a)"
        )
        host.execute(f"CREATE INDEX ON {table} (b)")
        for i in range(24):
            bounds = f"FOR VALUES WITH (MODULUS 24, REMAINDER {i})"
            host.execute(f"CREATE TABLE {table}{i} PARTITION OF {table} {bounds}")

    # COPY would report a duplicate in whichever partition it happens to store first.
    _, detail, line = outcome(host, "ours", load, lines[:30_000] + lines[200:300])
    assert (detail, line) == (f"Key (a)=({lines[200].split()[1]}) already exists.", 30_001)
    assert outcome(host, "ours", load, lines) == outcome(host, "theirs", copy, lines)
    check_indexes(host, "ours")


def duplicate_context(db, query, parameters=None):
    with pytest.raises(psycopg.errors.UniqueViolation) as caught:
        db.execute(query, parameters)
    return caught.value.diag.context


def test_a_duplicate_is_placed_after_its_batch_has_gone(db, server_folder):
    prepare(db).execute("SET gpuxml.batch_size = 4096")
    db.execute("CREATE TABLE ours (a int PRIMARY KEY, b text)")
    rows = [f'{1000 - n},"{chr(10) * (n % 3 + 300 * (n == 7))}"\n' for n in range(1000)]
    (server_folder / "1.csv").write_text("".join(rows[:400]))
    (server_folder / "2.csv").write_text("bad,\n" + "".join(rows[400:450] + rows[5:6] + rows[450:]))
    line = 2 + "".join(rows[400:450]).count("\n")
    query = """SELECT gpu_csv_load('ours', gpu_file(%s), '{"on_error": "skip", "header": false}')"""
    assert (
        duplicate_context(db, query, [f"{server_folder}/*.csv"])
        == f'CSV file "{server_folder}/2.csv", line {line}, row 452, loading "ours"'
    )

    records = [
        f"<r>{chr(10) * (n % 4)}<a>{-n}</a></r>\n" for n in [*range(500), 9, *range(500, 999)]
    ]
    line = 1 + "".join(records[:500]).count("\n")
    query = "SELECT gpu_xml_load('ours', %s, '/d/r')"
    assert (
        duplicate_context(db, query, [f"<d>{''.join(records)}</d>"])
        == f'XML line {line}, row 501, loading "ours"'
    )


@pytest.mark.parametrize("line", [5, 140_000, 200_001])
def test_a_duplicate_is_placed_from_a_temporary_file(host, line):
    host.execute("CREATE TABLE ours (a int PRIMARY KEY)")
    query = r"""SELECT gpu_tsv_load('ours', string_agg(key::text, E'\n'))
                FROM generate_series(1, 200001) i, coalesce(-nullif(i, %s), -2) key"""
    assert duplicate_context(host, query, [line]) == f'TSV line {line}, row {line}, loading "ours"'


def test_an_expression_that_fails_names_its_line(host):
    host.execute("CREATE TABLE ours (n int, a int, b int); CREATE INDEX ON ours ((1 / (n - 700)))")
    with pytest.raises(psycopg.errors.DivisionByZero) as caught:
        load(host, "ours", shuffled_lines(1000))
    assert caught.value.diag.context == 'TSV line 701, row 701, loading "ours"'


@pytest.mark.parametrize("size", [2684, 2692, 2700])
def test_the_largest_keys(host, size):
    lines = [f"{n}\t{random_text(n % 30, size)}\n" for n in range(40)]
    results = []
    for table, action in (("ours", load), ("theirs", copy)):
        host.execute(f"CREATE TABLE {table} (n int, a text); CREATE INDEX ON {table} (a)")
        try:
            results.append(outcome(host, table, action, lines))
        except psycopg.errors.ProgramLimitExceeded as error:
            results.append(error.diag.message_primary.replace(table, "t"))
    assert results[0] == results[1]
    check_indexes(host, "ours")


def test_a_duplicate_shows_no_key_that_the_user_may_not_see(host):
    role = f"loader_{uuid.uuid4().hex}"
    host.execute("CREATE TABLE ours (a int PRIMARY KEY)")
    with pytest.raises(psycopg.errors.UniqueViolation) as caught, host.transaction():
        host.execute(f"""CREATE ROLE {role}; GRANT USAGE ON SCHEMA indexed TO {role};
                         GRANT INSERT ON ours TO {role}; SET LOCAL ROLE {role}""")
        load(host, "ours", ["1\n", "1\n"])
    assert caught.value.diag.message_detail is None
    assert caught.value.diag.constraint_name == "ours_pkey"


def test_a_cancel_ends_a_sort(host):
    """The comparison function cancels its own backend, at a pair that every sort compares."""
    host.execute("""
        CREATE OR REPLACE FUNCTION cancelling(a int, b int) RETURNS int LANGUAGE plpgsql AS
        'BEGIN
            IF a + b = 1 THEN PERFORM pg_cancel_backend(pg_backend_pid()); END IF;
            RETURN btint4cmp(a, b);
        END';
        CREATE OPERATOR CLASS cancelling_ops FOR TYPE int USING btree AS
            OPERATOR 1 <, OPERATOR 3 =, OPERATOR 5 >, FUNCTION 1 cancelling(int, int);
        CREATE TABLE ours (n int, a int, b int); CREATE INDEX ON ours (a cancelling_ops)""")
    with pytest.raises(psycopg.errors.QueryCanceled) as caught:
        load(host, "ours", shuffled_lines(2000))
    assert 'filling index "ours_a_idx"' in caught.value.diag.context
    assert one(host, "SELECT count(*) FROM ours") == 0


def test_a_wrong_order_from_a_device_is_refused(server):
    server.start("-c shared_preload_libraries=gpuxml", SHIM_AS_GPU="1")
    lines = shuffled_lines(1013)
    with server.watched("gpu") as db:
        db.execute("CREATE TEMP TABLE ours (n int, a int, b int); CREATE INDEX ON ours (a)")
        server.control.damaged_size = 4 * len(lines)  # the entries' numbers
        for damage in (1, 1 << 30):  # an entry that comes twice, and one that does not exist
            server.control.damage = damage
            with pytest.raises(psycopg.errors.DataCorrupted, match="in a wrong order"):
                load(db, "ours", lines)
        server.control.damage = server.control.damaged_size = 0
        assert pages(db, "ours_a_idx") == 1
        load(db, "ours", lines)
