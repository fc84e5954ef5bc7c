"""Partitions, conditions, defaults and foreign keys: COPY's outcome, and on the fast route."""

import random
import uuid

import psycopg
import pytest
from conftest import SEED, connect

ROWS = 1200
FEW_ROWS = "too few rows"


class Session:
    """A connection with an empty schema, which keeps what gpuxml.profile says of each load."""

    def __init__(self, db):
        self.db = db
        self.reports = []
        db.add_notice_handler(self.keep)
        db.execute("SET gpuxml.profile = on; SET search_path = real_tables; LOAD 'gpuxml'")
        db.execute("CREATE TYPE pg_temp.mood AS ENUM ('sad', 'calm', 'glad')")

    def keep(self, notice):
        if notice.message_primary.startswith("the load into"):
            self.reports.append((notice.message_primary, notice.message_detail or ""))

    def reasons(self):
        return [line for line in self.reports[-1][1].splitlines() if FEW_ROWS not in line]

    def rows(self, query):
        return self.db.execute(query).fetchall()

    def begin(self, setup):
        self.db.execute(f"CREATE SCHEMA real_tables; {setup}")

    def copy(self, text, ours, columns="", where=""):
        style = (
            """(FORMAT gpu_tsv, INLINE, OPTIONS '{"format": "copy", "header": false}')"""
            if ours
            else ""
        )
        cursor = self.db.cursor()
        with cursor.copy(f"COPY t {columns} FROM STDIN {style} {where}") as stream:
            stream.write(text)
        return cursor.rowcount

    def outcome(self, setup, text, ours, query, **arguments):
        """The count or the error, and what the query finds afterwards. It leaves nothing."""
        with self.db.transaction(force_rollback=True):
            self.begin(setup)
            try:
                with self.db.transaction():
                    result = self.copy(text, ours, **arguments)
                    return result, self.rows(query)
            except psycopg.Error as error:
                said = error.diag
                return error.sqlstate, said.message_primary, said.message_detail, said.table_name

    def agrees(self, setup, text, query="SELECT tableoid::regclass::text, t::text FROM t", **more):
        query = f"SELECT * FROM ({query}) q ORDER BY q::text"
        expected = self.outcome(setup, text, False, query, **more)
        assert self.outcome(setup, text, True, query, **more) == expected
        return expected


@pytest.fixture
def session(db):
    return Session(db)


@pytest.fixture
def host():
    with connect("host") as db:
        yield Session(db)


def tsv(rows):
    return "".join("\t".join("\\N" if v is None else str(v) for v in row) + "\n" for row in rows)


def numbered(count=ROWS):
    return tsv((n, "x" * (n % 90)) for n in range(1, count + 1))


def sample_values(generator):
    def numbers(*fixed):
        return [*fixed, *(generator.randrange(-99, 99) for _ in range(9))]

    words = ["", "a", "a ", "ab", "b", "B", "é", "twelve bytes", "thirteen byte", "long " * 40]
    fractions = ["0.5", "-0.5", "1e-40", "-1e-40", "1e30", "NaN", "Infinity", "-Infinity", "-0"]
    return {
        "int2": numbers(-32768, 0, 32767),
        "int4": numbers(-(2**31), 0, 2**31 - 1),
        "int8": numbers(-(2**63), -(2**32), 0, 2**32, 2**40 + 5, 2**63 - 1),
        "bool": ["t", "f"],
        "date": ["-infinity", "1999-12-31", "2000-01-01", "2024-02-29", "infinity"],
        "timestamptz": ["1999-12-31 23:59:59.999999Z", "2000-01-01 00:00Z", "2024-06-01 12:00+02"],
        "float4": numbers(*fractions),
        "float8": numbers(*fractions, "5e-324"),
        "numeric": numbers(*fractions, "0.50", "10000", "10000.0001", "1e300", "-1e300", "1e-300"),
        "uuid": [uuid.UUID(int=generator.getrandbits(128)) for _ in range(9)],
        "text": words,
        "varchar(300)": words,
        "bpchar": words,
        "mood": ["sad", "calm", "glad"],
    }


VALUES = sample_values(random.Random(SEED))


def pairs(kind):
    values = [*VALUES[kind], None]
    return tsv((a, b) for a in values for b in values)


def ascending(session, kind):
    """The type's distinct sample values, in order and as literals."""
    literals = ", ".join(f"('{value}'::{kind})" for value in VALUES[kind])
    query = f"SELECT DISTINCT ON (v) quote_literal(v) FROM (VALUES {literals}) s (v) ORDER BY v"
    return [literal for (literal,) in session.rows(query)]


def partitioned(kind, key, bounds):
    parts = (f"CREATE TABLE p{i} PARTITION OF t {bound};" for i, bound in enumerate(bounds))
    return f"CREATE TABLE t (a {kind}, b {kind}) PARTITION BY {key};" + "".join(parts)


def hashed(modulus):
    return [f"FOR VALUES WITH (MODULUS {modulus}, REMAINDER {i})" for i in range(modulus)]


@pytest.mark.parametrize("kind", VALUES)
def test_kernels_route_as_copy_does(session, kind):
    values = ascending(session, kind)
    edges = ["MINVALUE", *values[1::2], "MAXVALUE"]
    ranges = [f"FOR VALUES FROM ({a}) TO ({b})" for a, b in zip(edges, edges[1:], strict=False)]
    low, high = values[0], values[-1]
    layouts = {
        "LIST (b)": [
            f"FOR VALUES IN ({', '.join(values[::3])}, NULL)",
            f"FOR VALUES IN ({', '.join(values[1::3])})",
            "DEFAULT",
        ],
        "RANGE (b)": [*ranges[:1], *ranges[2:], "DEFAULT"],
        "RANGE (b, a)": [
            f"FOR VALUES FROM ({low}, MINVALUE) TO ({low}, {high})",
            f"FOR VALUES FROM ({low}, MAXVALUE) TO ({high}, {high})",
            "DEFAULT",
        ],
        "HASH (b, a)": hashed(5),
    }
    session.db.execute("SET gpuxml.batch_size = 1500")
    for key, bounds in layouts.items():
        count, _ = session.agrees(partitioned(kind, key, bounds), pairs(kind))
        assert count == (len(VALUES[kind]) + 1) ** 2
        is_unknown = kind == "mood" if "RANGE" in key else kind.startswith(("float", "numeric"))
        assert bool(session.reasons()) == (is_unknown and "LIST" not in key), key


@pytest.mark.parametrize("kind", VALUES)
def test_kernels_filter_as_copy_does(session, kind):
    """WHERE shows each row's truth value, where a CHECK shows only the first that is false."""
    values = ascending(session, kind)
    middle = values[len(values) // 2]
    conditions = ["a = b", f"a <> {middle} AND b IS NOT NULL", f"b IN ({middle}, {values[0]})"]
    if kind != "mood":
        conditions += ["a >= b", f"{middle} >= a OR b > {values[0]}"]
    if kind in ("text", "varchar(300)"):
        conditions += ["length(a) = 1", "2 <= octet_length(b)", "a LIKE '_b%'"]
    for condition in conditions:
        setup = f"CREATE TABLE t (a {kind}, b {kind})"
        count, _ = session.agrees(setup, pairs(kind), where=f"WHERE {condition}")
        assert 0 < count < (len(VALUES[kind]) + 1) ** 2
        assert session.reasons() == [], condition


SO_FAR = (
    "CREATE FUNCTION so_far() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN count(*) FROM t; END';"
)
TREE = """
    CREATE TABLE t (id int, note text, extra {extra}) PARTITION BY RANGE (id);
    CREATE TABLE low (extra {extra}, note text, id int) PARTITION BY HASH ({key});
    ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (700);
    CREATE TABLE a (LIKE t); CREATE TABLE b (LIKE t);
    ALTER TABLE low ATTACH PARTITION a FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    ALTER TABLE low ATTACH PARTITION b FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE high PARTITION OF t DEFAULT;"""
NOTE_CURRENT = """
    CREATE FUNCTION current() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN NEW.note := lastval(); RETURN NEW; END';
    CREATE TRIGGER current BEFORE INSERT ON b FOR EACH ROW EXECUTE FUNCTION current();"""


def extra(definition, before=""):
    return f"{before} CREATE TABLE t (id int, note text, extra {definition});"


def identity(options, kind="int"):
    return extra(f"{kind} GENERATED ALWAYS AS IDENTITY ({options})")


# The setup, the SQLSTATE if it fails, and words of the one reason if it leaves the fast route.
TABLES = {
    "constant": (extra("text NOT NULL DEFAULT 'new'"), None, None),
    "stable": (extra("timestamptz DEFAULT date_trunc('year', now())"), None, None),
    "null": (extra("text DEFAULT current_setting('no.such', true)"), None, None),
    "long": (extra("text DEFAULT repeat('ab', 999)"), None, "default is evaluated"),
    "fails": (extra("int DEFAULT current_setting('no.such')::int"), "42704", None),
    "volatile argument": (
        extra(
            "int DEFAULT after()",
            SO_FAR + "CREATE FUNCTION after(n int DEFAULT so_far()) RETURNS int IMMUTABLE "
            "LANGUAGE plpgsql AS 'BEGIN RETURN n + 1; END';",
        ),
        None,
        "volatile default",
    ),
    "serial": (extra("serial CHECK (extra > 0)"), None, None),
    "small serial": (extra("smallserial"), None, None),
    "identity": (identity("START 5 INCREMENT 7", "bigint"), None, None),
    "descending": (identity("INCREMENT -3"), None, None),
    "cycle": (identity("MAXVALUE 500 CYCLE"), None, None),
    "cached": (identity("CACHE 70"), None, None),
    "exhausted": (identity("MAXVALUE 900"), "2200H", None),
    "just enough": (identity(f"START {2**63 - ROWS}", "bigint"), None, None),
    "too narrow": (
        extra("int2 DEFAULT nextval('s')", "CREATE SEQUENCE s START 32000;"),
        "22003",
        None,
    ),
    "shared sequence": (
        extra("int DEFAULT nextval('s'), more int8 DEFAULT nextval('s')", "CREATE SEQUENCE s;"),
        None,
        None,
    ),
    "sequence in text": (
        extra("text DEFAULT 'n' || nextval('s'), more serial", "CREATE SEQUENCE s;"),
        None,
        "default is evaluated",
    ),
    "seeded": (extra("float8 DEFAULT random()", "SELECT setseed(0.5);"), None, None),
    "check on serial": (extra("serial CHECK (extra <> 800)"), "23514", None),
    "checks": (extra("int CHECK (extra > 0), CHECK (id > 0 AND length(note) < 90)"), None, None),
    "check broken": (extra("int, CHECK (id < 1000 OR note <> 'xxx')"), "23514", None),
    "check by function": (extra("int, CHECK (abs(id) > 0)"), None, "cannot evaluate"),
    "check that could fail": (
        extra("int, CHECK (id > 0 OR id < current_setting('no.such')::int)"),
        None,
        "cannot evaluate",
    ),
    "two levels": (TREE.format(extra="int", key="note"), None, None),
    "level by expression": (TREE.format(extra="int", key="abs(id)"), None, "cannot route"),
    "routed by serial": (TREE.format(extra="serial", key="extra"), None, None),
    "trigger and serial": (TREE.format(extra="serial", key="id") + NOTE_CURRENT, None, "BEFORE"),
    "trigger, routed by serial": (
        TREE.format(extra="serial", key="extra") + NOTE_CURRENT,
        None,
        "BEFORE",
    ),
    "partition's own check": (
        TREE.format(extra="int", key="id") + "ALTER TABLE high ADD CHECK (id > 0)",
        None,
        "constraints of its own",
    ),
    "partition's own not null": (
        TREE.format(extra="int", key="id") + "ALTER TABLE high ALTER extra SET NOT NULL",
        "23502",
        None,
    ),
}
WITH_SEQUENCES = """
    SELECT tableoid::regclass::text, t::text FROM t
    UNION ALL SELECT oid::regclass::text, concat(pg_sequence_last_value(oid), ' ', lastval())
    FROM pg_class WHERE relkind = 'S' AND relname <> 'low_extra_seq'
                        AND relnamespace = 'real_tables'::regnamespace"""


@pytest.mark.parametrize("name", TABLES)
def test_defaults_and_checks(session, name):
    setup, error, reason = TABLES[name]
    session.db.execute("SET gpuxml.batch_size = 40000")
    result = session.agrees(setup, numbered(), WITH_SEQUENCES, columns="(id, note)")
    assert result[0] == (error or ROWS)
    if not error:
        assert [reason in line for line in session.reasons()] == ([True] if reason else [])


@pytest.mark.parametrize(
    ("setup", "condition", "result"),
    [
        (extra("serial"), "id % 3 = 0", ROWS // 3),
        (extra("serial"), "id > 1000", ROWS - 1000),
        (extra("serial"), "extra > 1000", ROWS - 1000),
        (extra("int", SO_FAR), "so_far() < 10", 10),
        (TREE.format(extra="int", key="id") + "DROP TABLE high", "id < 700", 699),
        (extra("int CHECK (id < 5)"), "id < 5", 4),
        (extra("int"), "nothing", "42703"),
        (extra("int"), "id IN (SELECT 1)", "0A000"),
    ],
)
def test_where(host, setup, condition, result):
    arguments = {"columns": "(id, note)", "where": f"WHERE {condition}"}
    assert host.agrees(setup, numbered(), WITH_SEQUENCES, **arguments)[0] == result


def test_rows_that_are_not_loaded_draw_no_values(session):
    """The header lacks the columns, so their defaults stand in for missing cells."""
    text = "n\n" + "".join("bad\n" if n % 7 == 0 else f"{n}\n" for n in range(1, 3000))
    with session.db.transaction(force_rollback=True):
        session.begin(
            "CREATE TABLE t (state text DEFAULT 'new', n int, id serial, "
            "uid uuid DEFAULT gen_random_uuid(), seen timestamptz DEFAULT clock_timestamp())"
        )
        options = '{"on_error": "skip", "limit": 2000}'
        session.db.execute("SELECT public.gpu_csv_load('t', %s::text, %s)", [text, options])
        assert session.reports == [('the load into "t" took the pages route', "")]
        good = [n for n in range(1, 3000) if n % 7][:2000]
        assert session.rows("SELECT id, n, state FROM t") == [
            (i, n, "new") for i, n in enumerate(good, 1)
        ]
        assert session.rows(
            "SELECT count(DISTINCT uid), min(seen) > now(), nextval('t_id_seq') FROM t"
        ) == [(2000, True, 2001)]


def test_a_thousand_partitions(host):
    """Rows reach their pages in several batches, and only the partitions with rows are locked."""
    setup = "CREATE TABLE t (id int, n int) PARTITION BY RANGE (id);"
    for i in range(1000):
        if i % 25 == 0:
            setup += f"""CREATE TABLE q{i // 25} PARTITION OF t
                         FOR VALUES FROM ({i}0) TO ({i + 25}0) PARTITION BY RANGE (id);"""
        setup += f"CREATE TABLE p{i} PARTITION OF q{i // 25} FOR VALUES FROM ({i}0) TO ({i + 1}0);"
    keys = random.Random(SEED).choices(range(9990), k=30_000)
    with host.db.transaction(force_rollback=True):
        host.begin(setup)
        host.db.execute("SET LOCAL gpuxml.batch_size = 100000")
        host.copy(tsv((key, n) for n, key in enumerate(keys)), True)
        assert host.reports == [('the load into "t" took the pages route', "")]
        assert host.rows(
            "SELECT count(*), max(relation::regclass::text) FROM pg_locks "
            "WHERE mode = 'RowExclusiveLock' AND relation IN ('p998'::regclass, 'p999'::regclass)"
        ) == [(1, "p998")]
        found = host.rows(
            "SELECT substr(tableoid::regclass::text, 2)::int, n FROM t ORDER BY 1, ctid"
        )
        assert found == sorted((key // 10, n) for n, key in enumerate(keys))
        size = "SELECT sum(pg_relation_size(relid)) / 8192 FROM pg_partition_tree('t')"
        assert host.rows(size) == [(999,)]


def test_partitions_keep_their_own_compression(session):
    setup = partitioned("text", "HASH (a)", hashed(3)) + (
        "ALTER TABLE p1 ALTER b SET STORAGE EXTERNAL;ALTER TABLE p2 SET (toast_tuple_target = 8000)"
    )
    text = tsv((n, "squeezes well " * (n * 3)) for n in range(200))
    query = "SELECT tableoid::regclass::text, a, md5(b), pg_column_compression(b) FROM t"
    _, rows = session.agrees(setup, text, query)
    assert {row[0] for row in rows if row[3]} == {"p0", "p2"}
    assert ["as they were compressed" in line for line in session.reasons()] == [True]


PARENT = """
    CREATE TABLE p (k int8 PRIMARY KEY, word text, UNIQUE (k, word));
    INSERT INTO p SELECT i, 'word number ' || i FROM generate_series(0, 59) i;"""
SPLIT_PARENT = """
    CREATE TABLE p (k int8 PRIMARY KEY, word text) PARTITION BY RANGE (k);
    CREATE TABLE p0 PARTITION OF p FOR VALUES FROM (0) TO (20);
    CREATE TABLE p1 PARTITION OF p DEFAULT;
    INSERT INTO p SELECT generate_series(0, 59);"""
SPLIT_CHILD = """
    CREATE TABLE t (id int, k int REFERENCES p, word text) PARTITION BY HASH (id);
    CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE t1 (word text, k int, id int);
    ALTER TABLE t ATTACH PARTITION t1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);"""
USERS = """
    CREATE ROLE keeper; CREATE ROLE loader; GRANT USAGE ON SCHEMA real_tables TO keeper, loader;
    ALTER TABLE p OWNER TO keeper; GRANT INSERT ON t TO loader; GRANT SELECT ON t TO PUBLIC;"""
REMOVES_ROW = """
    CREATE FUNCTION remove() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN IF NEW.id > 1000 THEN DELETE FROM t0 WHERE id = (SELECT min(id) FROM t0 WHERE k = 77)
     AND NOT EXISTS (SELECT FROM t1 WHERE id > 1000); END IF; RETURN NEW; END';
    CREATE TRIGGER remove BEFORE INSERT ON t1 FOR EACH ROW EXECUTE FUNCTION remove();"""
ADDS_PARENT = """
    CREATE FUNCTION adopt() RETURNS trigger LANGUAGE plpgsql AS
    'BEGIN INSERT INTO p VALUES (NEW.k) ON CONFLICT DO NOTHING; RETURN NULL; END';
    CREATE TRIGGER "A" AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION adopt();"""


def child(key="FOREIGN KEY (k) REFERENCES p", kind="int"):
    return f"CREATE TABLE t (id int PRIMARY KEY, k {kind}, word text, {key});"


BOTH = "FOREIGN KEY (k, word) REFERENCES p (k, word)"
DANGLING = {900: (78, "b"), 800: (77, "a"), 1100: (77, "a")}

# The setup, keys in place of some rows' own, and the SQLSTATE if it fails.
KEYS = {
    "found": (PARENT + child(), {5: (None, "a")}, None),
    "dangling": (PARENT + child(), DANGLING, "23503"),
    "two columns": (PARENT + child(BOTH), {5: (None, "a"), 6: (77, None)}, None),
    "two columns dangling": (PARENT + child(BOTH), {900: (1, "word number 2")}, "23503"),
    "full": (PARENT + child(BOTH + " MATCH FULL"), {5: (None, None)}, None),
    "full, half null": (PARENT + child(BOTH + " MATCH FULL"), {5: (1, None)}, "23503"),
    "first of two constraints": (
        PARENT + child(f"FOREIGN KEY (k) REFERENCES p, {BOTH}"),
        {900: (77, "a"), 800: (1, "a")},
        "23503",
    ),
    "later own rows": (PARENT + child("FOREIGN KEY (k) REFERENCES t"), {1: (ROWS, "a")}, None),
    "large keys": (
        PARENT + child(kind="int8") + f"INSERT INTO p VALUES (-1), ({2**40})",
        {5: (-1, "a"), 6: (2**40, "a"), 7: (-1, "a"), 8: (2**40 + 1, "a")},
        "23503",
    ),
    "domain": (PARENT + "CREATE DOMAIN d int2;" + child(kind="d"), {}, None),
    "inherited parent": (
        PARENT + child() + "CREATE TABLE kid () INHERITS (p); INSERT INTO kid VALUES (77), (78)",
        DANGLING,
        "23503",
    ),
    "partitions": (SPLIT_PARENT + SPLIT_CHILD, {}, None),
    "partitions dangling": (SPLIT_PARENT + SPLIT_CHILD, DANGLING, "23503"),
    "owner's rights": (PARENT + child() + USERS + "SET LOCAL ROLE loader", {}, None),
    "key not shown": (
        PARENT + child() + USERS + "REVOKE SELECT ON t FROM PUBLIC; SET LOCAL ROLE loader",
        DANGLING,
        "23503",
    ),
    "owner without rights": (
        PARENT + child() + USERS + "REVOKE ALL ON p FROM keeper",
        {},
        "42501",
    ),
    "row security": (
        PARENT
        + child()
        + USERS
        + "ALTER TABLE p ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        {},
        None,
    ),
    "replica": (PARENT + child() + "SET LOCAL session_replication_role = replica", DANGLING, None),
    "disabled": (PARENT + child() + "ALTER TABLE t DISABLE TRIGGER ALL", DANGLING, None),
    "deferred": (PARENT + child("FOREIGN KEY (k) REFERENCES p INITIALLY DEFERRED"), DANGLING, None),
    "deferrable": (PARENT + child("FOREIGN KEY (k) REFERENCES p DEFERRABLE"), DANGLING, "23503"),
    "set deferred": (
        PARENT + child("FOREIGN KEY (k) REFERENCES p DEFERRABLE") + "SET CONSTRAINTS ALL DEFERRED",
        DANGLING,
        None,
    ),
    "trigger adds parents": (PARENT + child() + ADDS_PARENT, DANGLING, None),
    "only row removed": (PARENT + SPLIT_CHILD + REMOVES_ROW, {1: (77, "a")}, None),
    "first row removed": (
        PARENT + SPLIT_CHILD + REMOVES_ROW,
        {1: (77, "a"), 2: (77, "a")},
        "23503",
    ),
}


def referencing(changes):
    own = {n: (n % 50 + 1, f"word number {n % 50 + 1}") for n in range(1, ROWS + 1)}
    return tsv((n, *key) for n, key in (own | changes).items())


@pytest.mark.parametrize("name", KEYS)
def test_foreign_keys(host, name):
    """The same errors, and the same referenced rows locked."""
    setup, changes, error = KEYS[name]
    locked = """CREATE FUNCTION locked() RETURNS text SECURITY DEFINER LANGUAGE plpgsql AS
        'BEGIN RETURN array_agg(k ORDER BY k) FROM p WHERE xmax <> 0; END';"""
    query = "SELECT t::text FROM t UNION ALL SELECT locked()"
    assert host.agrees(locked + setup, referencing(changes), query)[0] == (error or ROWS)


def test_each_key_is_looked_up_once(host):
    with host.db.transaction(force_rollback=True):
        host.begin(PARENT + SPLIT_CHILD + "SET LOCAL enable_seqscan = off")
        host.copy(referencing({}), True)
        scans = "SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index"
        assert host.rows(f"{scans} WHERE indrelid = 'p'::regclass") == [(50,)]


def test_more_keys_than_one_lookup_takes(host):
    setup = "CREATE TABLE t (id int PRIMARY KEY, k int REFERENCES t); SET LOCAL work_mem = 64"
    text = tsv((n, n + 1) for n in range(20_000))
    assert '(k)=(20000) is not present in table "t"' in host.agrees(setup, text)[2]


def test_shred_checks_children_after_their_parents(session):
    tables = """[{"table": "t", "row_path": "/a/p/t", "paths": {"k": "@k"}},
                 {"table": "p", "row_path": "/a/p", "paths": {"k": "@k"}}]"""
    shred = "SELECT rows_loaded FROM public.gpu_xml_shred(%s::text, %s)"
    rows = "".join(f'<p k="{n}"><t k="{299 - n}"/><t k="{n}"/></p>' for n in range(300))
    with session.db.transaction(force_rollback=True):
        session.begin("CREATE TABLE p (k int PRIMARY KEY); CREATE TABLE t (k int REFERENCES p)")
        session.db.execute("SET LOCAL gpuxml.batch_size = 2000")
        assert session.db.execute(shred, [f"<a>{rows}</a>", tables]).fetchall() == [(600,), (300,)]
        with pytest.raises(psycopg.errors.ForeignKeyViolation, match=r"\(k\)=\(301\)"):
            session.db.execute(shred, ['<a><p k="300"><t k="301"/></p></a>', tables])


def test_what_came_with_version_18(host):
    if host.db.info.server_version < 180000:
        pytest.skip("virtual columns and uuidv7() came with PostgreSQL 18")
    arguments = {"columns": "(id, note)"}
    virtual = "int GENERATED ALWAYS AS ({}) VIRTUAL NOT NULL"
    for definition, result, reasons in [
        (virtual.format("id"), ROWS, 0),
        (virtual.format("id * 2"), ROWS, 1),
        (virtual.format("nullif(id, 900)"), "23502", 1),
        ("int, CHECK (id < 5) NOT ENFORCED", ROWS, 0),
    ]:
        assert host.agrees(extra(definition), numbered(), **arguments)[0] == result
        assert "pages" in host.reports[-1][0] and len(host.reasons()) == reasons
    query = "SELECT count(DISTINCT extra), min(uuid_extract_version(extra)) FROM t"
    assert host.agrees(extra("uuid DEFAULT uuidv7()"), numbered(), query, **arguments) == (
        ROWS,
        [(ROWS, 7)],
    )
    assert host.reports[-1] == ('the load into "t" took the pages route', "")
