"""gpu_similar against levenshtein and a plain reference, and gpu_matches over a table."""

import random

import psycopg
import pytest
from conftest import SEED, connect
from diagonal_reference import edit_distance, schedules
from plans import Node, plan_of
from psycopg.types.json import Jsonb


class NodeAgainstHost(Node):
    """Without the node each row is a call, which takes an OpenCL device long."""

    def both_ways(self, db, action):
        [(device,)] = db.execute("SHOW gpuxml.device")
        db.execute(f"SET gpuxml.device = host; SET {self.setting} = off")
        expected = action()
        db.execute(f"SET gpuxml.device = '{device}'; SET {self.setting} = on")
        assert action() == expected
        return expected


NODE = NodeAgainstHost("GpuContains", "gpuxml.enable_batching")


def similar(db, queries, targets, **options):
    call = "SELECT * FROM gpu_similar(%s::text[], %s::text[], %s)"
    return db.execute(call, [queries, targets, Jsonb(options)]).fetchall()


def chosen(pairs, max_distance=None, top=None):
    """`pairs` has a list of (distance, target_no) for each query."""
    cutoff = max_distance if max_distance is not None else 2 if top is None else 1 << 30
    return [
        (query, target, distance)
        for query, found in enumerate(pairs, 1)
        for distance, target in sorted(found)[:top]
        if distance <= cutoff
    ]


def by_levenshtein(db, queries, targets):
    db.execute("CREATE EXTENSION IF NOT EXISTS fuzzystrmatch")
    rows = db.execute(
        """SELECT ARRAY(SELECT ARRAY[levenshtein(q, t), n] FROM unnest(%s::text[])
                        WITH ORDINALITY targets(t, n) WHERE q || t IS NOT NULL)
           FROM unnest(%s::text[]) q""",
        [targets, queries],
    )
    return [found for (found,) in rows]


def edited(rng, letters, text, edits):
    for _ in range(edits):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", rng.choice(letters)]) + text[at + rng.randrange(2) :]
    return text


def family(rng, letters, lengths, count, edits):
    originals = ["".join(rng.choices(letters, k=length)) for length in lengths]
    texts = [
        edited(rng, letters, rng.choice(originals), rng.randrange(edits)) for _ in range(count)
    ]
    return [*texts[:3], None, *texts[3:]]


OPTIONS = [
    {},
    {"max_distance": 0},
    {"max_distance": 7},
    {"max_distance": 1000},
    {"top": 1},
    {"top": 20},
    {"top": 3, "max_distance": 1},
    {"top": 40, "max_distance": 4},
]


@pytest.mark.parametrize("letters", ["ab", "abcdefghijklmnopqrstuvwxyzAB ", "aé¢漢漣字😀😁"])
def test_similar_agrees_with_levenshtein(db, letters):
    rng = random.Random(SEED)
    texts = family(rng, letters, [0, 1, 9, 63, 64, 65, 128, 129, 240], 190, 7)
    queries, targets = texts[:30], texts[2:]
    pairs = by_levenshtein(db, queries, targets)
    for options in OPTIONS:
        assert similar(db, queries, targets, **options) == chosen(pairs, **options), options
    for schedule in schedules(db):
        assert similar(db, queries, targets, top=2) == chosen(pairs, top=2), schedule


def test_few_queries_share_out_their_targets(db):
    rng = random.Random(SEED)
    texts = family(rng, "abc", [3, 6, 12, 66], 5000, 4)
    queries = [*texts[:5], "", "z" * 200]
    pairs = by_levenshtein(db, queries, texts)
    for options in OPTIONS:
        assert similar(db, queries, texts, **options) == chosen(pairs, **options), options
    for schedule in schedules(db):
        assert similar(db, queries, texts) == chosen(pairs), schedule


def test_bands_of_longer_texts(db):
    rng = random.Random(SEED)
    texts = family(rng, "abcé", [330, 400], 6, 170)
    pairs = [
        [(edit_distance(q, t), n) for n, t in enumerate(texts, 1) if None not in (q, t)]
        for q in texts[:2]
    ]
    for distance in {d - less for found in pairs for d, _ in found for less in (0, 1) if d > 0}:
        options = {"max_distance": distance}
        assert similar(db, texts[:2], texts, **options) == chosen(pairs, **options)


def test_very_long_texts(db):
    query = """SELECT s.* FROM repeat(md5('') || 'é', 30000) t, gpu_similar(
               ARRAY['x' || t || 'y', 'z'], ARRAY[t, 'xxx' || t || 'yy', t || 'yx']) s"""
    assert db.execute(query).fetchall() == [(1, 1, 2), (1, 3, 2)]


def test_case_and_empty_arrays(db):
    targets = ["ΟΔΌΣ", "STRASSE", "\u212a"]
    found = similar(db, ["οδός", "straße", "k"], targets, ignore_case=True, max_distance=0)
    assert found == [(1, 1, 0), (3, 3, 0)]
    assert similar(db, [], ["a"]) == similar(db, ["a"], []) == similar(db, [None], [None]) == []
    for options in ({"top": 0}, {"max_distance": -1}, {"whole_word": True}):
        with pytest.raises(psycopg.errors.InvalidParameterValue):
            similar(db, ["a"], ["a"], **options)


@pytest.mark.parametrize(
    ("encoding", "letters"), [("LATIN1", "aéÉß"), ("EUC_JP", "a漢字ｱ"), ("SQL_ASCII", "aéè")]
)
def test_similar_in_other_encodings(new_database, encoding, letters):
    texts = family(random.Random(SEED), letters, [4, 30], 20, 3)
    with connect("host", dbname=new_database(encoding)) as db:
        db.execute("CREATE EXTENSION gpuxml")
        assert similar(db, texts, texts) == chosen(by_levenshtein(db, texts, texts))


def test_similar_streams_and_can_be_cancelled(db):
    """Each of these statements would take minutes or hours to finish."""
    names = "array_fill(repeat('ab', 20), '{300000}')"
    db.execute("SET gpuxml.batch_size = 8192")
    first = db.execute(f"SELECT gpu_similar({names}, ({names})[:2000])::text LIMIT 2").fetchall()
    assert first == [("(1,1,0)",), ("(1,2,0)",)]
    first = db.execute(f"SELECT * FROM gpu_similar({names}, ({names})[:2000]) LIMIT 1").fetchall()
    assert first == [(1, 1, 0)]
    db.execute("RESET gpuxml.batch_size; SET statement_timeout = 300")
    for arguments in (
        f"{names}, {names}",
        "ARRAY[repeat('a', 2000000)], ARRAY[repeat('b', 2000000)]",
    ):
        with pytest.raises(psycopg.errors.QueryCanceled):
            db.execute(f"""SELECT count(*) FROM gpu_similar({arguments}, '{{"top": 1}}')""")


def test_matches_over_a_table(db):
    db.execute(
        """CREATE TEMP TABLE posts AS
           SELECT i AS id, md5((-i)::text)::varchar AS title,
                  CASE WHEN i % 50 > 0
                       THEN repeat(md5(i::text), 1 + 300 * (i % 999 = 0)::int) END AS body
           FROM generate_series(1, 4000) i;
           CREATE TEMP TABLE words AS SELECT unnest('{abc,00,NULL,f1,00,dead}'::text[]) AS word;
           ANALYZE posts"""
    )
    words = "ARRAY(TABLE words)"
    plain = "ARRAY(SELECT k FROM unnest({}) k WHERE strpos(body, k) > 0)"
    for batch_size in (0, 3000):
        db.execute(f"SET gpuxml.batch_size = {batch_size}")
        for keywords in (words, "'{0,1,2,3,4,5,6,7,\"\"}'::text[]"):
            found = NODE.check(db, f"SELECT id, gpu_matches({keywords}, body) FROM posts")
            query = f"SELECT id, CASE WHEN body > '' THEN {plain.format(keywords)} END FROM posts"
            assert found == db.execute(query).fetchall()
    for query in [
        f"SELECT id, word FROM posts, unnest(gpu_matches({words}, body)) word ORDER BY 1, 2",
        f"SELECT id FROM posts WHERE id > 9 AND gpu_matches({words}, body) @> '{{abc}}'",
        f"SELECT gpu_matches({words}, title), gpu_matches({words}, body) FROM posts",
        f"""SELECT gpu_matches({words}, body), gpu_matches({words}, body, '{{"whole_word": true}}'),
                   gpu_matches('{{00,f1}}', body, '{{"match": "all"}}') FROM posts""",
        "SELECT id, gpu_matches((SELECT NULL::text[]), body) FROM posts",
    ]:
        NODE.check(db, query)
    db.execute("SET cursor_tuple_fraction = 1")
    NODE.check_cursor(db, "SCROLL CURSOR", "SELECT id, gpu_matches('{00,f1}', body) FROM posts", 20)

    # The function has not searched by itself, or the last run would be of one row.
    db.execute("RESET gpuxml.batch_size")
    query = "SELECT gpu_matches('{abc}', title) FROM posts"
    assert "Batch Search" in plan_of(db, query)
    db.execute(f"{query} LIMIT 3999")
    assert db.execute("SELECT rows FROM gpuxml_last_run()").fetchone() == (4000,)


@pytest.mark.parametrize(
    ("call", "rest"),
    [
        ("gpu_matches(ARRAY[unnest('{ab,cd}'::text[])], body)", ""),
        ("gpu_matches('{ab}', body, unnest('{\"{}\"}'::jsonb[]))", ""),
        ("gpu_matches(array_agg('ab'::text), body)", "GROUP BY body"),
        ("gpu_matches(ARRAY[(row_number() OVER ())::text], body)", ""),
        ("CASE WHEN body = '' THEN gpu_matches((SELECT ARRAY[body] FROM posts), body) END", ""),
    ],
)
def test_matches_whose_arguments_a_scan_may_not_evaluate(call, rest):
    with connect("host") as db:
        db.execute(
            """CREATE TEMP TABLE posts AS
               SELECT md5(i::text) AS body FROM generate_series(1, 3000) i; ANALYZE posts"""
        )
        first = "CASE WHEN gpu_matches('{ab}', body) = '{}' THEN 1 END"
        NODE.check(db, f"SELECT {first} FROM posts {rest}")
        NODE.check(db, f"SELECT {call} FROM posts {rest}", used=False)


def test_matches_of_all_keywords(db):
    call = """SELECT gpu_matches('{b,NULL,a}', %s, '{"match": "all"}')"""
    assert db.execute(call, ["ab"]).fetchone() == (["b", "a"],)
    assert db.execute(call, ["b"]).fetchone() == ([],)


@pytest.mark.parametrize(
    "call",
    [
        "gpu_align('abcdef0', {})",
        """gpu_align('abcdef0', {}, '{{"traceback": false, "min_score": 3}}')""",
        """gpu_similar('{{abc,NULL,0123}}', {}, '{{"top": 150}}')""",
    ],
    ids=["traced", "scored", "similar"],
)
def test_pairs_are_streamed(db, call):
    node = Node("GpuPairs", "gpuxml.enable_streaming")
    db.execute("SET gpuxml.batch_size = 8192; SET enable_material = off; SET enable_memoize = off")
    texts = "ARRAY(SELECT left(md5(i::text), 9) FROM generate_series({}, 400) i)"
    rows, lateral = (call.format(texts.format(first)) + " p" for first in (1, "n"))
    series = "generate_series(1, 401, 100) n"
    for query in [
        f"SELECT * FROM {rows} WHERE target_no % 3 = 0",
        f"SELECT n, p.* FROM {series}, {lateral}",
        f"SELECT n, p.* FROM {series}, LATERAL (SELECT * FROM {lateral} LIMIT 2) p",
        f"SELECT n, target_no FROM {series} LEFT JOIN {rows} ON target_no < n",
        f"SELECT (SELECT target_no FROM {rows} WHERE target_no > n LIMIT 1) FROM {series}",
        f"SELECT count(*) FROM {call.format('(SELECT NULL::text[])')}",
    ]:
        node.check(db, query)
    node.check(db, f"SELECT p::text FROM {rows}", used=False)
    node.check(db, f"SELECT * FROM {rows[:-2]} WITH ORDINALITY", used=False)
    node.check_cursor(db, "SCROLL CURSOR", f"SELECT * FROM {rows}", 30)
