"""gpu_replace against a plain reference."""

import json
import random
from functools import cache
from itertools import groupby, product

import psycopg
import pytest
from conftest import SEED, connect
from html_reference import outside_templates, random_html, tokens
from test_keywords import fold, is_word

# Case folding changes the length in bytes of some of these, and joins three of others.
ALPHABETS = ["a", "ab", "aAb ", "abc _1.", "kK\u212asS\u017f ", "éÉσΣς😀 \u0301", "<&;>amplt/ "]
FLAGS = list(product([False, True], repeat=2))


def replace(text, search, replacement, ignore_case=False, whole_word=False):
    folded = "".join(map(fold, text)) if ignore_case else text
    table = {}
    for keyword, value in zip(search, replacement, strict=True):
        if keyword:
            table.setdefault("".join(map(fold, keyword)) if ignore_case else keyword, value)
    lengths = sorted({len(keyword) for keyword in table}, reverse=True)
    out, at = [], 0
    while at < len(text):
        for end in (at + length for length in lengths if at + length <= len(text)):
            neighbours = text[max(at - 1, 0) : at] + text[end : end + 1]
            if folded[at:end] in table and not (whole_word and is_word(neighbours)):
                out.append(table[folded[at:end]])
                at = end
                break
        else:
            out.append(text[at])
            at += 1
    return "".join(out)


def run(db, documents, search, replacement, **options):
    query = "SELECT gpu_replace_many(%b::text[], %b::text[], %b::text[], %s::jsonb)"
    arguments = [documents, search, replacement, json.dumps(options)]
    return db.execute(query, arguments, binary=True).fetchone()[0]


def words(rng, alphabet, count, longest):
    return ["".join(rng.choices(alphabet, k=rng.randint(0, longest))) for _ in range(count)]


@cache
def plain_cases(alphabets=tuple(ALPHABETS)):
    rng = random.Random(SEED)
    cases = []
    for alphabet, (ignore_case, whole_word), longest in product(alphabets, FLAGS, [3, 12]):
        count = rng.choice([1, 3, 30])
        search = words(rng, alphabet, count, longest)
        replacement = words(rng, alphabet + "XY", count, rng.choice([0, 2, 150]))
        documents = words(rng, alphabet, 20, 20) + words(rng, [*alphabet, *search], 2, 300)
        rng.shuffle(documents)
        options = {"ignore_case": ignore_case, "whole_word": whole_word}
        expected = [replace(document, search, replacement, **options) for document in documents]
        cases.append((documents, search, replacement, options, expected))
    return cases


def check_plain(db, cases):
    for documents, search, replacement, options, expected in cases:
        found = run(db, [None, *documents], search, replacement, **options)
        assert found == [None, *expected], (search, replacement, options)


@pytest.mark.parametrize("batch_size", [0, 700])
def test_plain(db, batch_size):
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    check_plain(db, plain_cases())


def runs(html):
    """Each stretch of text, decoded, and each of everything else as it is written."""
    parts = []
    for kind, value, begin, end in outside_templates(tokens(html)):
        is_text = kind == "text" and len(value) < 2
        parts.append((is_text, value if is_text and html[begin] == "&" else html[begin:end]))
    return merged(parts)


def merged(parts):
    groups = groupby((part for part in parts if part[1]), key=lambda part: part[0])
    return [(is_text, "".join(text for _, text in group)) for is_text, group in groups]


def replace_in_html(html, search, replacement, **options):
    """The runs() to expect of the result."""
    return merged(
        (is_text, replace(text, search, replacement, **options) if is_text else text)
        for is_text, text in runs(html)
    )


@cache
def html_cases():
    rng = random.Random(SEED)
    keywords = [*"<&;#/-!xXab01 é€\n", "aa", "word", "WORD beer", "amp", "<<", "a&", "script", "00"]
    values = ["", "", "", "p", "b>", "t;", ";", "5", "in;", "<i>", "&amp;", "/", "!--", "e", " "]
    cases = []
    for ignore_case, whole_word in FLAGS * 5:
        search = rng.sample(keywords, rng.choice([2, 6, 12]))
        replacement = rng.choices(values, k=len(search))
        options = {"ignore_case": ignore_case, "whole_word": whole_word}
        documents = [random_html(rng, rng.randrange(size)) for size in [30] * 40 + [600]]
        documents += ["<title></titlx></title>", "&lx;&#6x&notx&notix&#xx<xp>", "<1p><-0p>&l-xt;"]
        expected = [replace_in_html(text, search, replacement, **options) for text in documents]
        cases.append((documents, search, replacement, options, expected))
    return cases


@pytest.mark.parametrize("batch_size", [0, 1500])
def test_html_changes_text_and_nothing_else(db, batch_size):
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    for documents, search, replacement, options, expected in html_cases():
        found = run(db, documents, search, replacement, html=True, **options)
        for document, result, parts in zip(documents, found, expected, strict=True):
            assert runs(result) == parts, (document, search, replacement, options)
        assert run(db, documents, ["absent"], [""], html=True) == documents


def test_long_chains_and_long_values(db):
    text = "a" * 300001
    for search, value in [("aaa", "b"), ("a", ""), ("a" * 1001, "bc"), ("aa", "xyz")]:
        found = run(db, [text, "b" + text], [search], [value])
        assert found == [text.replace(search, value), "b" + text.replace(search, value)]
    assert run(db, ["1a2a"], ["a"], [text]) == [f"1{text}2{text}"]


def test_result_too_large(db):
    for count in [1100, 5000]:  # past 1 GB, and past 32 bits
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="maximum size"):
            run(db, ["a" * count], ["a"], ["b" * 1000000])


@pytest.mark.parametrize(
    ("encoding", "alphabet"), [("LATIN1", "aéÉ× "), ("EUC_JP", "aσΣ亜唖、"), ("KOI8R", "aжЖ ")]
)
def test_server_encodings(device, encoding, alphabet, new_database):
    with connect(device, dbname=new_database(encoding)) as db:
        db.execute("CREATE EXTENSION gpuxml")
        check_plain(db, plain_cases((alphabet,)))
        letter = alphabet[1]
        html = f"<i x={letter}>{letter}&#{ord(letter)};&#x1F600;a"
        found = run(db, [html], [letter, "a"], ["<", letter], html=True)
        assert found == [f"<i x={letter}>&lt;&lt;&#x1F600;{letter}"]
