"""The keyword functions against strpos and a plain reference."""

import json
import random
import sys
import unicodedata

import psycopg
import pytest
from conftest import DEVICES, SEED, connect
from html_reference import random_html, visible_text

ALPHABETS = ["ab", "abAB _", "aé€😀", "kKKsSſßẞ -", "σςΣдДᲁⱥȺ.", "abcdefghijklmnop \n"]


def fold(character):
    """Simple case folding, from the full folding that Python has."""
    return next((c for c in (character.casefold(), character.lower()) if len(c) == 1), character)


def is_word(text):
    return any(c == "_" or unicodedata.category(c)[0] in "LMN" for c in text)


def positions(keyword, doc, options):
    if options.get("ignore_case"):
        keyword, doc = "".join(map(fold, keyword)), "".join(map(fold, doc))
    found, at = [], -1
    while (at := doc.find(keyword, at + 1)) >= 0:
        end = at + len(keyword)
        neighbours = doc[max(at - 1, 0) : at] + doc[end : end + 1]
        if not (keyword and options.get("whole_word") and is_word(neighbours)):
            found.append(at + 1)
    return found


def combine(row, decisive):
    return decisive if decisive in row else None if None in row else not decisive


def check(db, keywords, docs, **options):
    """Holds every function against the reference."""
    texts = [doc and visible_text(doc) for doc in docs] if options.get("html") else docs
    found = [
        [
            None if None in (keyword, text) else positions(keyword, text, options)
            for keyword in keywords
        ]
        for text in texts
    ]
    matrix = [[None if cell is None else bool(cell) for cell in row] for row in found]
    hits = [
        (d, k, cell[0], len(cell))
        for d, row in enumerate(found, 1)
        for k, cell in enumerate(row, 1)
        if cell
    ]
    arguments = {"k": keywords, "d": docs, "o": json.dumps(options)}
    call = "(%(k)s::text[], %(d)s::text[], %(o)s)"
    assert db.execute(f"SELECT * FROM gpu_keyword_hits{call}", arguments).fetchall() == hits
    assert db.execute(f"SELECT gpu_contains_matrix{call}", arguments).fetchone() == (matrix,)
    by_row = db.execute(
        """SELECT gpu_contains_each(%(k)s::text[], doc, %(o)s),
                  gpu_contains(%(k)s::text[], doc, %(o)s),
                  gpu_contains(%(k)s::text[], doc, %(o)s::jsonb || '{"match": "all"}')
           FROM unnest((%(d)s::text[])[:6]) doc""",
        arguments,
    )
    assert by_row.fetchall() == [
        (None,) * 3 if doc is None else (row, combine(row, True), combine(row, False))
        for doc, row in zip(docs[:6], matrix, strict=False)
    ]
    matches = db.execute(
        """SELECT gpu_matches(%(k)s::text[], doc, %(o)s) FROM unnest((%(d)s::text[])[:6]) doc""",
        arguments,
    )
    assert [found for (found,) in matches] == [
        None
        if doc is None
        else [word for word, occurs in zip(keywords, row, strict=True) if occurs]
        for doc, row in zip(docs[:6], matrix, strict=False)
    ]


def random_case(rng, alphabet):
    def word(longest):
        return "".join(rng.choices(alphabet, k=rng.randint(0, longest)))

    def piece_of(text):
        start = rng.randint(0, len(text))
        return text[start : start + rng.randint(shortest, shortest + rng.choice([2, 8, 40]))]

    shortest = rng.choice([1, 1, 4, 9])
    docs = [word(rng.choice([3, 30, 300])) for _ in range(rng.randint(1, 20))]
    keywords = [piece_of(rng.choice(docs)) or alphabet for _ in range(rng.choice([1, 3, 30]))]
    keywords += [keyword[:-1] + alphabet[0] for keyword in keywords[2:9]]
    keywords += rng.choice([[], [], [None], ["", ""], keywords[:2], [None, "", keywords[0]]])
    docs += rng.choice([[], [None]])
    rng.shuffle(keywords)
    rng.shuffle(docs)
    return keywords, docs


@pytest.mark.parametrize("batch_size", [0, 64, 700])
def test_random(db, batch_size):
    rng = random.Random(SEED + batch_size)
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    for _ in range(40):
        options = {name: rng.random() < 0.4 for name in ("ignore_case", "whole_word")}
        check(db, *random_case(rng, rng.choice(ALPHABETS)), **options)


@pytest.mark.parametrize("batch_size", [0, 256])
def test_html(db, batch_size):
    rng = random.Random(SEED)
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    for _ in range(5):
        docs = [random_html(rng, 30) for _ in range(20)]
        texts = docs + [visible_text(doc) for doc in docs]
        keywords = [text[len(text) // 2 :][: rng.randint(1, 6)] for text in texts]
        check(db, keywords, [None, *docs], html=True, ignore_case=rng.random() < 0.5)


DISAGREEMENTS = """
    WITH hits AS (SELECT * FROM gpu_keyword_hits(ARRAY(TABLE keywords), ARRAY(TABLE docs))),
         pairs AS (SELECT d::int, k::int, strpos(doc COLLATE "C", keyword) AS at
                   FROM unnest(ARRAY(TABLE docs)) WITH ORDINALITY a(doc, d),
                        unnest(ARRAY(TABLE keywords)) WITH ORDINALITY b(keyword, k))
    SELECT count(hits), count(*) FILTER (WHERE at IS DISTINCT FROM coalesce(first_position, 0))
    FROM pairs FULL JOIN hits ON (d, k) = (doc_no, keyword_no)
"""


def test_toasted_texts_against_strpos(db):
    db.execute("""
        CREATE TEMP TABLE docs AS
            SELECT (SELECT string_agg(md5((i * n)::text), 'é') FROM generate_series(1, n) i)
                   || repeat('€x', n) AS doc
            FROM unnest('{1, 80, 700, 9000}'::int[]) n;
        CREATE TEMP TABLE keywords AS
            SELECT substr(doc, length(doc) * i / 21, i * i) FROM docs, generate_series(1, 20) i
    """)
    [(found, wrong)] = db.execute(DISAGREEMENTS)
    assert found >= 80
    assert wrong == 0
    [(agree,)] = db.execute("""
        SELECT bool_and(gpu_contains(ARRAY[substr], doc) = (strpos(doc, substr) > 0))
        FROM docs, keywords""")
    assert agree


@pytest.mark.parametrize("ignore_case", [False, True])
def test_many_keywords(db, ignore_case):
    rng = random.Random(SEED)
    keywords = [f"{rng.getrandbits(64):016x}"[: rng.randint(4, 16)] for _ in range(60_000)]
    docs = ["".join(rng.choices(keywords, k=5)) for _ in range(50)]
    numbers = {}
    for number, keyword in enumerate(keywords, 1):
        numbers.setdefault(keyword, []).append(number)
    expected = {
        (d, k)
        for d, doc in enumerate(docs, 1)
        for at in range(len(doc))
        for length in range(4, 17)
        for k in numbers.get(doc[at : at + length], [])
    }
    found = db.execute(
        "SELECT doc_no, keyword_no FROM gpu_keyword_hits(string_to_array(%s, ' '), %s::text[], %s)",
        [
            " ".join(keywords),
            [doc.upper() if ignore_case else doc for doc in docs],
            json.dumps({"ignore_case": ignore_case}),
        ],
    )
    assert found.fetchall() == sorted(expected)


def test_long_keywords_take_several_launches(db):
    found = db.execute("""
        SELECT keyword_no, first_position, hits
        FROM gpu_keyword_hits(ARRAY[repeat('a', 65535), 'ab'], ARRAY[repeat('ab', 999999)])""")
    assert found.fetchall() == [(2, 1, 999999)]
    assert db.execute("SELECT launches > 10 FROM gpuxml_last_run()").fetchone() == (True,)


def test_every_cased_character(db):
    cased = [c for c in map(chr, range(1, sys.maxunicode)) if c.lower() != c or c.upper() != c]
    classes = {}
    for number, character in enumerate(cased, 1):
        classes.setdefault(fold(character), []).append(number)
    found = db.execute(
        "SELECT doc_no, keyword_no FROM gpu_keyword_hits(%(c)s::text[], %(c)s::text[], %(o)s)",
        {"c": cased, "o": '{"ignore_case": true}'},
    )
    assert found.fetchall() == [(d, k) for d, c in enumerate(cased, 1) for k in classes[fold(c)]]


@pytest.mark.parametrize(
    ("encoding", "alphabet"), [("EUC_JP", "あいぁ、いア亜ΣσaA "), ("LATIN1", "éÉßµ×aA ")]
)
def test_server_encodings(encoding, alphabet, new_database):
    rng = random.Random(SEED)
    name = new_database(encoding)
    for device in DEVICES:
        with connect(device, dbname=name) as db:
            db.execute("CREATE EXTENSION IF NOT EXISTS gpuxml")
            for _ in range(12):
                names = ("ignore_case", "whole_word", "html")
                options = {option: rng.random() < 0.4 for option in names}
                check(db, *random_case(rng, alphabet), **options)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("gpu_contains({0}, {1})", True),
        ("gpu_matches({0}, {1})", ["b"]),
        ("gpu_replace({1}, {0}, '{{x,y}}')", "ay"),
        ("gpu_replace({1}, {0} || '{{a}}', '{{x,y,z}}', '{{\"html\": true}}')", "zy"),
    ],
)
@pytest.mark.parametrize("length", [5_000_000, 50_000_000])
def test_worst_case_can_be_cancelled(db, call, expected, length):
    keywords = "ARRAY[repeat('a', 65000) || 'b', 'b']"
    short = "SELECT " + call.format(keywords, "'ab'")
    db.execute(short)
    db.execute("SET statement_timeout = '200ms'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute("SELECT " + call.format(keywords, f"repeat('a', {length})"))
    db.execute("RESET statement_timeout")
    assert db.execute(short).fetchone() == (expected,)
