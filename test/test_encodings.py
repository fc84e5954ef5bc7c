"""Text in any encoding gives what PostgreSQL's convert() or Python's codecs make of it."""

import itertools
import json

import pytest
from conftest import connect
from psycopg import errors
from test_sources import ANY_SCRIPT, LATIN, Tsv, Xml, failure, read, records

POSTGRESQL = """
    EUC_JP EUC_CN EUC_KR EUC_TW EUC_JIS_2004 SJIS SHIFT_JIS_2004 BIG5 GBK UHC GB18030 JOHAB KOI8R
    KOI8U ISO_8859_5 ISO_8859_6 ISO_8859_7 ISO_8859_8 WIN866 WIN874
    """.split()
POSTGRESQL += [f"LATIN{n}" for n in range(1, 11)] + [f"WIN{n}" for n in range(1250, 1259)]

VALID = """
    CREATE FUNCTION pg_temp.is_valid(bytes bytea, encoding name) RETURNS bool LANGUAGE plpgsql AS $$
    BEGIN
        RETURN convert(bytes, encoding, 'UTF8') IS NOT NULL;
    EXCEPTION WHEN data_exception THEN
        RETURN false;
    END $$"""


@pytest.fixture
def host():
    with connect("host") as connection:
        connection.execute("SET gpuxml.max_threads = 5")
        yield connection


def decoded(db, data, name):
    """The data has no line end or quote."""
    options = {"encoding": name, "header": False, "delimiter": "\1", "quote": '"'}
    query = "SELECT v FROM gpu_csv_rows(%b, %s) t(v text)"
    return db.execute(query, [data, json.dumps(options)]).fetchone()[0]


def sequences(name):
    """Every character that the encoding may have, but for GB18030's of four bytes."""
    high, rows = range(0x80, 0x100), range(0xA1, 0xFF)
    shapes = [[range(0x23, 0x100)]]
    if name.startswith(("WIN", "LATIN", "ISO", "KOI")):
        shapes.append([b"a\xe1\xf9", high])  # a letter and an accent stay apart
    else:
        shapes.append([high, rows if name.startswith("EUC") else range(0x40, 0xFF)])
    if name.startswith("EUC_J"):
        shapes.append([[0x8F], rows, rows])
    if name == "EUC_TW":
        shapes.append([[0x8E], range(0xA1, 0xA8), rows, rows])
    return [bytes(each) for shape in shapes for each in itertools.product(*shape)]


@pytest.mark.parametrize("name", POSTGRESQL)
def test_every_character_is_what_postgresql_makes_of_it(host, name):
    host.execute(VALID)
    query = """
        SELECT data, convert_from(data, %(name)s)
        FROM (SELECT string_agg(b, '') FROM unnest(%(all)b::bytea[]) b
              WHERE pg_temp.is_valid(b, %(name)s)) s(data)"""
    data, text = host.execute(query, {"name": name, "all": sequences(name)}).fetchone()
    assert len(text) > 128
    assert decoded(host, data, name) == text


@pytest.mark.parametrize("name", ["UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"])
def test_all_of_unicode(host, name):
    text = "".join(map(chr, [*range(0x23, 0xD800), *range(0xE000, 0x110000)]))
    assert decoded(host, text.encode(name), name) == text


@pytest.mark.parametrize("form", [Tsv, Xml])
@pytest.mark.parametrize("order", ["LE", "BE"])
def test_utf32_is_recognised(host, form, order):
    rows = records(50)
    for mark, options in itertools.product(["", "\ufeff"], [{}, {"encoding": "UTF-32"}]):
        saved = (mark + form.text(rows, "UTF-32")).encode(f"UTF-32{order}")
        assert read(host, form, saved, **options) == rows
    saved = Xml.text(rows, "UTF-16").encode(f"UTF-32{order}")
    failure(errors.InvalidXmlDocument, read, host, Xml, saved, strict=True)


@pytest.mark.parametrize(
    ("name", "codec", "alphabet"),
    [
        ("MacRoman", "mac-roman", LATIN),
        ("macintosh", "mac-roman", LATIN),
        ("IBM437", "cp437", LATIN),
        ("IBM037", "cp037", LATIN),
        ("ISO-2022-JP", "iso2022-jp", "ab 語疹勝\u3058"),  # 疹 is "?>", and 勝 is ">!"
        ("UTF-7", "utf-7", ANY_SCRIPT),
        ("windows-1252", "cp1252", "€"),
        ("Shift_JIS", "cp932", "abcdefghijklmnopqrstuvwxyz表ｱ"),
        ("UTF-16LE", "utf-16-le", "a" * 30 + "éĀ😀"),
        ("UTF-16BE", "utf-16-be", "a" * 30 + "éĀ😀"),
        ("EUC-JP", "euc-jp", "語丂"),
    ],
)
def test_long_text_and_short(host, name, codec, alphabet):
    """The long one is decoded in slices, unless the encoding has state."""
    for count in [3, 12_000]:
        rows = records(count, alphabet)
        saved = Tsv.text(rows).encode(codec)
        assert read(host, Tsv, [saved, saved], "%b::bytea[]", encoding=name) == rows * 2
        if name not in ("IBM037", "UTF-7"):
            assert read(host, Xml, Xml.text(rows, name).encode(codec), "%b") == rows


def test_a_letter_that_iconv_holds_back(host):
    assert decoded(host, b"ba", "TCVN5712-1") == "ba"


@pytest.mark.parametrize(
    ("name", "bad"), [("cp1252", b"\x81"), ("UTF-16LE", b"\0\xdc"), ("UTF-32BE", b"\0\x11\0\0")]
)
@pytest.mark.parametrize("line", [9000, 11_000, 19_999])
def test_a_fault_in_any_slice_names_its_line(host, name, bad, line):
    rows = records(20_000, "abcé")
    rows[line - 1] = rows[-1] = (0, "#")
    saved = Tsv.text(rows).encode(name).replace("#".encode(name), bad)
    error = failure(errors.CharacterNotInRepertoire, read, host, Tsv, saved, "%b", encoding=name)
    assert f"line {line}" in error.context


@pytest.mark.parametrize("name", ["", "CP437//IGNORE", "CP437 ", "none", "MULE_INTERNAL"])
def test_names_that_are_refused(host, name):
    failure(errors.InvalidParameterValue, decoded, host, b"a", name)
