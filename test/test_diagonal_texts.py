"""Edit distance, alignment and CYK against plain versions, at sizes around every tile's edge."""

import json
import random
from dataclasses import asdict

import psycopg
import pytest
from conftest import SEED, connect
from diagonal_reference import Scoring, derives, edit_distance, rescore, schedules, smith_waterman

DNA = "ACGT"
PROTEIN = "ARNDCQEGHILKMFPSTWYVBZX*uo-é"
MIXED = "ab é漢😀"
HAN = [chr(0x4E00 + i) for i in range(400)]
BLOSUM = Scoring(None, None, 11, 1, "blosum62")


def text(rng, letters, length):
    return "".join(rng.choices(letters, k=length))


def relative(rng, letters, original, length):
    """A text of the given length that shares stretches with the original."""
    result = ""
    at = rng.randrange(max(len(original) - length, 0) + 1)
    while len(result) < length:
        kept = rng.randrange(24)
        result += original[at : at + kept] + text(rng, letters, rng.randrange(5))
        at += kept + rng.randrange(5)
    return result[:length]


def around(*edges):
    return [edge + step for edge in edges for step in (-1, 0, 1)]


def distances(db, query, targets):
    return db.execute("SELECT gpu_edit_distance_many(%s, %s)", [query, targets]).fetchone()[0]


@pytest.mark.parametrize("letters", [DNA, MIXED, HAN], ids=["dna", "mixed", "han"])
def test_edit_distance_agrees_with_levenshtein(db, letters):
    rng = random.Random(SEED)
    db.execute("CREATE EXTENSION IF NOT EXISTS fuzzystrmatch")
    for length in [*around(1, 64, 128, 192), 255]:
        query = text(rng, letters, length)
        sizes = around(1, 32, 64) + [rng.randrange(256) for _ in range(28)]
        targets = [None] + [relative(rng, letters, query, size) for size in sizes]
        expected = db.execute(
            "SELECT ARRAY(SELECT levenshtein(%s, unnest(%s::text[])))", [query, targets]
        ).fetchone()[0]
        assert distances(db, query, targets) == expected
        pairs = "SELECT ARRAY(SELECT gpu_edit_distance(unnest(%s::text[]), %s))"
        assert db.execute(pairs, [targets[:12], query]).fetchone()[0] == expected[:12]


@pytest.mark.parametrize("batch", ["0", "300kB"])
@pytest.mark.parametrize("odd_one", [0, 2, 29_999])
def test_many_ascii_targets_and_one_other(db, batch, odd_one):
    """Threads copy the targets, until one turns out to need translating."""
    db.execute("CREATE EXTENSION IF NOT EXISTS fuzzystrmatch")
    db.execute(f"SET gpuxml.batch_size = '{batch}'; SET gpuxml.max_threads = 3")
    agrees = db.execute(f"""
        SELECT gpu_edit_distance_many('café12', array_agg(t)) = array_agg(levenshtein('café12', t))
        FROM (SELECT CASE WHEN i = {odd_one} THEN 'é1' WHEN i % 100 <> 1
                          THEN left(repeat(md5(i::text), 7), i % 211) END AS t
              FROM generate_series(1, 30001) i) targets""")
    assert agrees.fetchone() == (True,)


def test_edit_distance_across_tiles(db):
    rng = random.Random(SEED)
    shapes = [(256, around(32, 64)), (257, around(1, 1024)), (513, around(96, 128))]
    for length, sizes in [*shapes, (20, around(1024, 4096)), (260, [4097])]:
        letters = rng.choice([DNA, MIXED, HAN])
        query = text(rng, letters, length)
        targets = [relative(rng, letters, query, size) for size in sizes]
        expected = [edit_distance(query, target) for target in targets]
        for schedule in schedules(db):
            assert distances(db, query, targets * 2) == expected * 2, schedule


def test_edit_distance_of_long_texts(db):
    """Each letter that the other text lacks takes an edit, and no more are needed."""
    rng = random.Random(SEED)
    a = text(rng, DNA, 100_000)
    b = list(a)
    for _ in range(500):
        b.insert(rng.randrange(len(b)), "x")
    for at in rng.sample(range(len(b)), 500):
        b[at] = "y"
    edits = b.count("x") + b.count("y")
    assert db.execute("SELECT gpu_edit_distance(%s, %s)", [a, "".join(b)]).fetchone() == (edits,)


@pytest.mark.parametrize(("encoding", "letters"), [("LATIN1", "aéèü"), ("EUC_JP", "a漢字ｱ丂")])
def test_characters_of_other_encodings(new_database, encoding, letters):
    rng = random.Random(SEED)
    name = new_database(encoding)
    query = text(rng, letters[:-1], 70)
    targets = [relative(rng, letters, query, size) for size in range(0, 90, 9)]
    with connect("host", dbname=name) as db:
        db.execute("CREATE EXTENSION gpuxml")
        assert distances(db, query, targets) == [edit_distance(query, t) for t in targets]


def align(db, query, targets, scoring, **options):
    arguments = [query, targets, json.dumps(asdict(scoring) | options)]
    return db.execute("SELECT * FROM gpu_align(%s, %s, %s)", arguments).fetchall()


def check_alignments(db, query, targets, scoring):
    """Gives the rows, so that the caller can hold one schedule's against another's."""
    ends = {n: smith_waterman(query, t, scoring) for n, t in enumerate(targets, 1) if t is not None}
    assert align(db, query, targets, scoring, traceback=False) == [
        (n, score, None, i, None, j, None) for n, (score, i, j) in ends.items()
    ]
    rows = align(db, query, targets, scoring)
    assert {row[0]: (row[1], row[3], row[5]) for row in rows} == ends
    for n, score, query_start, _, target_start, _, cigar in rows:
        if score > 0:
            spelt = rescore(query, targets[n - 1], scoring, query_start, target_start, cigar)
            assert spelt == ends[n]
        else:
            assert (query_start, target_start, cigar) == (None, None, "")
    middle = sorted(row[1] for row in rows)[len(rows) // 2]
    passing = [row for row in rows if row[1] >= middle]
    assert align(db, query, targets, scoring, min_score=middle) == passing
    return rows


def test_alignment_with_any_scoring(db):
    rng = random.Random(SEED)
    for length in [0, 1, 2, 9, 31, 32, 33, 50, 63, 64, 65, 140]:
        letters = HAN * 3 if length == 140 else rng.choice(["AB", DNA, MIXED, PROTEIN])
        gap_open = rng.choice([0, 1, 2, 5, 10000])
        penalties = (gap_open, rng.choice([0, min(gap_open, 1), gap_open]))
        scoring = Scoring(rng.choice([1, 2, 127]), rng.choice([0, -1, -3, -10000]), *penalties)
        if length % 3 == 0:
            letters, scoring = PROTEIN, Scoring(None, None, *penalties, "blosum62")
        query = "".join(HAN[:length]) if length == 140 else text(rng, letters, length)
        sizes = around(1, 8, 16, 32, 64) + [rng.randrange(50) for _ in range(20)]
        targets = [relative(rng, letters, query, size) for size in sizes]
        check_alignments(db, query, [*targets[:3], None, *targets[3:]], scoring)


@pytest.mark.parametrize(
    ("letters", "scoring"), [("AB", Scoring()), (PROTEIN, BLOSUM)], ids=["plain", "blosum"]
)
def test_alignment_across_tiles(db, letters, scoring):
    rng = random.Random(SEED)
    for length, sizes in [(129, around(32, 96)), (1025, [7, 9, 17, 33]), (4097, [9, 33])]:
        query = text(rng, letters, length)

        # Half of the targets come from where the last piece begins.
        targets = [relative(rng, letters, q, n) for n in sizes for q in (query, query[-n:])]
        results = [check_alignments(db, query, targets, scoring) for _ in schedules(db)]
        assert all(rows == results[0] for rows in results)


def test_scores_and_positions_past_16_bits(db):
    rng = random.Random(SEED)
    query = text(rng, DNA, 300)
    sizes = [*range(250, 266), 300]
    rows = align(db, query, [query[:size] for size in sizes], Scoring(127))
    assert [(row[1], row[6]) for row in rows] == [(127 * size, f"{size}M") for size in sizes]

    starts = [32760, 32768, 65530, 70000]
    rows = align(db, "GATTACA", ["x" * n + "GATTACA" for n in starts], Scoring())
    assert [row[1:] for row in rows] == [(14, 1, 7, n + 1, n + 7, "7M") for n in starts]


@pytest.mark.parametrize(
    ("letters", "scoring"),
    [
        ("AB", Scoring()),
        (DNA, Scoring(5, -4, 0, 0)),
        (DNA, Scoring(1, -126, 60, 60)),
        (MIXED, Scoring(3, 0, 4, 2)),
        (PROTEIN, BLOSUM),
    ],
    ids=["ties", "free_gaps", "no_room", "mixed", "blosum"],
)
def test_narrow_scores_agree_with_wide_ones(db, letters, scoring):
    """Scores alone begin in 8 or 16 bits, and a traceback does not."""
    rng = random.Random(SEED)
    for length in (63, 129, 300):
        query = text(rng, letters, length)
        targets = [query[:size] for size in range(0, min(length, 140))]
        targets += [relative(rng, letters, query, rng.randrange(200)) for _ in range(40)]
        targets += [text(rng, letters, rng.randrange(200)) for _ in range(40)]
        wide = align(db, query, targets, scoring)
        expected = [(n, score, None, i, None, j, None) for n, score, _, i, _, j, _ in wide]
        for schedule in schedules(db):
            assert align(db, query, targets, scoring, traceback=False) == expected, schedule
        db.execute("RESET gpuxml.batch_size")
        assert align(db, query, targets, scoring, min_score=1) == [r for r in wide if r[1] > 0]


def test_narrow_scores_at_their_limits(db):
    db.execute("SET gpuxml.diagonal_schedule = work_item")
    query = text(random.Random(SEED), DNA, 300)
    for match in (1, 127):
        sizes = range(200, 301)
        rows = align(db, query, [query[:n] for n in sizes], Scoring(match), traceback=False)
        assert [row[1::2] for row in rows] == [(match * n, n, n) for n in sizes]

    starts = [*range(16370, 16400), *range(32760, 32770)]
    for query in ("GATTACA", "y" * 4093 + "GATTACA"):
        rows = align(db, query, ["x" * n + "GATTACA" for n in starts], Scoring(), traceback=False)
        assert [row[1::2] for row in rows] == [(14, len(query), n + 7) for n in starts]
        starts = range(110, 150)


def test_long_alignment(db):
    rng = random.Random(SEED)
    left, right = text(rng, DNA, 2100), text(rng, DNA, 2100)
    rows = align(db, left + right, [f"xx{left}{'y' * 70}{right}z"], Scoring())
    assert rows == [(1, 8400 - 71, 1, 4200, 3, 4272, "2100M70D2100M")]


def recognise(db, rules, sentences):
    grammar = "\n".join(f"{head} -> {' '.join(body)}" for head, body in rules)
    texts = [" ".join(words) for words in sentences]
    return db.execute("SELECT gpu_cyk(%s, %s)", [grammar, texts]).fetchone()[0]


def test_cyk_with_random_grammars(db):
    rng = random.Random(SEED)
    accepted = 0
    for _ in range(60):
        symbols = "SABCD"[: rng.randint(1, 5)]
        terms = [*symbols, "'a'", "'b'"]
        heads = [*symbols, *rng.choices(symbols, k=rng.randint(2, 8))]
        rules = tuple((head, tuple(rng.choices(terms, k=rng.randrange(5)))) for head in heads)
        sentences = [text(rng, "ab", rng.randrange(8)) for _ in range(35)] + ["", "ac"]
        expected = [derives(rules, words) for words in sentences]
        assert recognise(db, rules, sentences) == expected, rules
        accepted += sum(expected)
    assert 100 < accepted < 2000


def test_cyk_across_blocks(db):
    rng = random.Random(SEED)
    rules = (("S", ("'('", "S", "')'", "S")), ("S", ("'x'", "S")), ("S", ()))

    def nested(length):
        if length < 2:
            return "x" * length
        inside = rng.randrange(length - 1)
        return f"({nested(inside)}){nested(length - inside - 2)}"

    sentences = [nested(length) for length in [*around(1, 32, 64, 96), 200]]
    for words in sentences[1:]:
        at = rng.randrange(len(words))
        sentences.append(words[:at] + rng.choice("()x") + words[at + 1 :])
    expected = [derives(rules, words) for words in sentences]
    for schedule in schedules(db):
        assert recognise(db, rules, sentences) == expected, schedule
        assert recognise(db, rules, sentences[5:6]) == [True], schedule


@pytest.mark.parametrize(
    "call",
    [
        "gpu_edit_distance(repeat('ab', 4000000), repeat('ba', 4000000))",
        """gpu_align(repeat('ab', 2000000), ARRAY[repeat('b', 4000000)], '{"traceback": false}')""",
        "gpu_cyk($$S -> S S | 'a'$$, ARRAY[repeat('a ', 20000)])",
    ],
    ids=["edit", "align", "cyk"],
)
def test_cancel(db, call):
    """Left alone, each would take minutes or hours."""
    db.execute("SET statement_timeout = '300ms'")
    with pytest.raises(psycopg.errors.QueryCanceled):
        db.execute(f"SELECT {call}")
    db.execute("RESET statement_timeout")
    assert distances(db, "kitten", ["sitting"]) == [3]
