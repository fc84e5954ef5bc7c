"""What a TSV or CSV document's own text settles, and the options about its fields."""

import csv
import io
import json
import random

import psycopg
import pytest
from conftest import SEED
from psycopg.types.json import Jsonb
from test_delimited import read

TWO = [("id", "int"), ("name", "text")]
THREE = [("id", "int"), ("name", "text"), ("note", "text")]
TEXTS = [("name", "text"), ("city", "text")]
PRICES = [("day", "date"), ("item", "text"), ("amount", "int")]
ONE = [("name", "text")]

# More than the megabyte that settles a document.
FILLER_ROWS = 1100
FILLER = {"tsv": f"0\t{'x' * 1000}\n" * FILLER_ROWS, "csv": f"0,{'x' * 1000}\n" * FILLER_ROWS}


def joined(rows):
    return "/".join("|".join("~" if value is None else value for value in row) for row in rows)


READ = [
    # Quotes in TSV.
    ("tsv", '"id"\t"name"\n1\t"Ann"\n2\tBob\n', TWO, "1|Ann/2|Bob"),
    ("tsv", 'Made by\tme\n"id"\t"name"\n1\t"Ann"\n', TWO, "1|Ann"),
    ("tsv", '1\t"Ann"\n2\t"Bob"\n', TWO, "1|Ann/2|Bob"),
    ("tsv", 'id\tname\n"1"\t"Ann"\n', TWO, "1|Ann"),
    ("tsv", 'id\tname\n1\t"Fog"\n2\t"5"" disk"\n', TWO, '1|Fog/2|5" disk'),
    ("tsv", 'id\tname\n1\t"two\nlines"\n2\tb\n', TWO, "1|two\nlines/2|b"),
    ("tsv", '"id"\t"name"\n1\t"a \\"b\\" c"\n', TWO, '1|a "b" c'),
    ("tsv", '"name"\n"Ann"\n', ONE, "Ann"),
    ("tsv", '"Fog"\nRain\n', ONE, '"Fog"/Rain'),
    ("tsv", '1\t"Fog"\n2\tRain\n', TWO, '1|"Fog"/2|Rain'),
    ("tsv", 'id\tname\n1\t"Fog"\n2\t"Rain"\n', TWO, '1|"Fog"/2|"Rain"'),
    ("tsv", '1\t"Weird Al" Live\n2\t"a""b"\n', TWO, '1|"Weird Al" Live/2|"a""b"'),
    ("tsv", '1\t"Open\n2\t12"\n', TWO, '1|"Open/2|12"'),
    ("tsv", 'id\tname\r\n1\t"Fog, then rain"\r\n2\tSun\r\n', TWO, "1|Fog, then rain/2|Sun"),
    ("tsv", '1\t"a; b"\r\n2\t1,5\r\n', TWO, "1|a; b/2|1,5"),
    ("tsv", '1\t"Hello, Dolly"\n2\tRain\n', TWO, '1|"Hello, Dolly"/2|Rain'),
    ("tsv", '1\t"Hello, Dolly"\r\n2\tI, Robot\r\n', TWO, '1|"Hello, Dolly"/2|I, Robot'),
    ("tsv", '1\t"Fog"\r\n2\tRain\r\n', TWO, '1|"Fog"/2|Rain'),
    ("tsv", '1\t""\n2\tRain\n', TWO, "1|/2|Rain"),
    # Semicolons that are data.
    ("csv", "Ann,a;b\nBob,c;d\n", TEXTS, "Ann|a;b/Bob|c;d"),
    ("csv", "1,2;3\n4,5;6\n", TWO, "1|2;3/4|5;6"),
    ("csv", "1,2;3\n4,5\n", TEXTS, "1|2;3/4|5"),
    # Backslashes.
    ("tsv", "1\tC:\\temp\\new\n", TWO, "1|C:\\temp\\new"),
    ("tsv", "1\tC:\\temp\n2\t\\N\n3\tC:\\Users\n", TWO, "1|C:\\temp/2|~/3|C:\\Users"),
    ("csv", 'id,name\n1,"a \\"b\\", c"\n2,"end\\""\n', TWO, '1|a "b", c/2|end"'),
    ("csv", '1;"a\\";b"\n2;c\n', TWO, '1|a";b/2|c'),
    ("csv", 'id,name\n1,"C:\\dir\\"\n2,"a""b"\n', TWO, '1|C:\\dir\\/2|a"b'),
    # Padding.
    ("csv", 'id, name\n1, Ann \n2, " b "\n3, \n', TWO, "1|Ann/2| b /3|~"),
    ("csv", "id,name\n1, Ann\n", TWO, "1| Ann"),
    # Lines above the header.
    ("csv", "Report;;\nBy;Finance;\nday;item;amount\n2024-01-01;pen;3", PRICES, "2024-01-01|pen|3"),
    ("csv", "Day,Monday\na,b,c,d\nday,item,amount\n2024-01-01,pen,3", PRICES, "2024-01-01|pen|3"),
    ("csv", "Report\nMade by,Finance\nname,city\nAnn,Oslo\n", TEXTS, "Ann|Oslo"),
    ("csv", "Made by,Finance,\nid,name,note\n1,a,b\n", THREE, "1|a|b"),
    ("csv", "Report\n7,pages\n\nid,name\n1,a\n", TWO, "1|a"),
    ("csv", "key,value\n" * 40 + "id,name\n1,a\n", TWO, "1|a"),
    ("csv", "Report\nid\n1\n", [("id", "int")], "1"),
    ("csv", "name;city\nAnn;Oslo\n", ONE, "Ann"),
    ("csv", "Ann\nname\nBob\n", ONE, "Ann/name/Bob"),
    # The header again.
    ("csv", 'name,city\nAnn,Oslo\n\ufeff"name","city",\r\nBob,Rome\n', TEXTS, "Ann|Oslo/Bob|Rome"),
    ("csv", "name,city\nAnn,Oslo,\nname,city\nBob,Rome,\n", TEXTS, "Ann|Oslo/Bob|Rome"),
    ("csv", "name,city\nname,citys\nname,cit\n", TEXTS, "name|citys/name|cit"),
    ("csv", "id\n1\nid\n2\n", [("id", "int")], "1/2"),
    ("csv", "name\nAnn\nname\n", ONE, "Ann/name"),
    # First lines that are rows.
    ("csv", "Ann,NA\nBob,1980\n", TEXTS, "Ann|NA/Bob|1980"),
    ("csv", "Ann,Oslo\nBob,1980\nCy,Rome\n", TEXTS, "Ann|Oslo/Bob|1980/Cy|Rome"),
    ("csv", '"name","city"\nAnn,NA\nBob,EU\n', TEXTS, "Ann|NA/Bob|EU"),
]

DOUBTED = [
    ("tsv", "1\t\\N\n2\tC:\\\\tmp\n", TWO, "format", 2),
    ("tsv", '"id"\t"name"\n1\t"Weird Al" Live\n', TWO, "quote", 2),
    ("csv", "Who,Born\nAnn,1980\nBob,\n", TEXTS, "header", 1),
    ("csv", "Report,\nname,Since\nAnn,4 March 2024\n", TEXTS, "header", 2),
    ("tsv", "Who\tSum\nAnn\t-1.234,50 €\n", TEXTS, "header", 1),
    ("csv", "Ann,Oslo\nname,city\nBob,Rome\n", TEXTS, "skip", 2),
    ("csv", "name,id\nAnn,1\nid,name\n2,Bob\n", TWO, "header", 3),
    ("csv", "id,name,note\n1,a,b,\n2,c,d\n", THREE, "ragged", 2),
    ("csv", "id,name,note,\n1,a,b,\n2,c,d,,\n", THREE, "ragged", 3),
    ("csv", '"name","city"\n"Ann","Oslo"\n"Bob",NA\n', TEXTS, "null", 3),
    ("csv", "Ann;2,5\nBob;4\n", [("name", "text"), ("score", "numeric")], "delimiter", 1),
    ("csv", "1,5\tkg\n2,25\tl\n", TEXTS, "delimiter", 1),
    ("csv", "'id','name'\n1,'Ann'\n", TWO, "quote", 1),
]


def test_what_the_text_settles(db):
    for kind, text, columns, expected in READ:
        for batch in (0, 64):
            assert joined(read(db, kind, text, columns, batch=batch)) == expected, text


def doubt(db, kind, source, columns, batch):
    """The hint and the context of the error, which on_error must not pass."""
    with pytest.raises(psycopg.errors.BadCopyFileFormat) as caught:
        read(db, kind, source, columns, {"on_error": "skip"}, batch)
    return caught.value.diag.message_hint, caught.value.diag.context


def test_a_doubt_names_its_option_and_line(db):
    for kind, text, columns, option, line in DOUBTED:
        for batch in (0, 64):
            hint, context = doubt(db, kind, text, columns, batch)
            assert f'"{option}"' in hint, text
            assert context == f"{kind.upper()} line {line}", text


def stored(db, kind, text, columns, by_copy):
    """The rows that a load or a COPY stores, each value as text."""
    with db.transaction(force_rollback=True):
        db.execute(f"CREATE TEMP TABLE t ({', '.join(map(' '.join, columns))})")
        if by_copy:
            with db.cursor().copy(f"COPY t FROM STDIN (FORMAT gpu_{kind})") as copy:
                for byte in text.encode():
                    copy.write(bytes([byte]))
        else:
            db.execute(f"SELECT gpu_{kind}_load('t', %s::text)", [text])
        values = ", ".join(f"{name}::text" for name, _ in columns)
        return db.execute(f"SELECT {values} FROM t").fetchall()


@pytest.mark.parametrize("by_copy", [False, True])
def test_loads_and_copy_settle_alike(db, by_copy):
    db.execute("LOAD 'gpuxml'; SET gpuxml.batch_size = 64")
    for kind, text, columns, expected in READ:
        assert joined(stored(db, kind, text, columns, by_copy)) == expected, text
    for kind, text, columns, option, _ in DOUBTED:
        with pytest.raises(psycopg.errors.BadCopyFileFormat, match=f'HINT: .*"{option}"'):
            stored(db, kind, text, columns, by_copy)


def test_limit_reads_on_only_while_backslashes_are_in_doubt(db):
    """A path shows that they are not COPY's, so the fault after it is never reached."""
    filler = FILLER["tsv"].encode()
    start = filler + b"1\t\\N\n2\ta\\nb\n" + filler
    query = "SELECT id FROM gpu_tsv_rows(%s) t(id int, name text) WHERE id = 2 LIMIT 1"
    db.execute("SET gpuxml.batch_size = '64kB'")
    assert db.execute(query, [start + b"3\tC:\\docs\n" + filler + b"4\t\0"]).fetchall() == [(2,)]
    with pytest.raises(psycopg.errors.BadCopyFileFormat):
        db.execute(query, [start])


def test_an_option_wins(db):
    for kind, text, columns, options, expected in [
        ("tsv", '"a"\t"b"\n', TEXTS, {"quote": ""}, '"a"|"b"'),
        ("tsv", "\\N\ta\\nb\n", TEXTS, {"format": "plain"}, "~|a\\nb"),
        ("tsv", "\\N\ta\\nb\n", TEXTS, {"format": "copy"}, "~|a\nb"),
        ("tsv", "name\tcity\nname\tcity\n", TEXTS, {"format": "copy"}, "name|city"),
        ("csv", "id, name\n1, a\n", TWO, {"trim": False}, "1| a"),
        ("csv", "Ann;2,5\n", TEXTS, {"delimiter": ";"}, "Ann|2,5"),
        ("csv", "Ann;2,5\n", TEXTS, {"delimiter": ","}, "Ann;2|5"),
        ("csv", "'id','name'\n1,'Ann'\n", TWO, {"quote": "'"}, "1|Ann"),
        ("csv", "'id','name'\n1,'Ann'\n", TWO, {"quote": '"'}, "1|'Ann'"),
        ("csv", '1,"a\\"b"\n2,c\n', TWO, {"escape": '"', "on_error": "skip"}, "2|c"),
        ("csv", "Who,Born\nAnn,1980\n", TEXTS, {"header": False}, "Who|Born/Ann|1980"),
        ("csv", "Who,Born\nAnn,1980\nWho,Born\n", TEXTS, {"header": "ignore"}, "Ann|1980"),
        ("csv", "1,2\n1,2\n", TWO, {"header": "ignore"}, "1|2"),
        ("csv", "1;a\n2;b;c;;\n3\n", THREE, {"ragged": True}, "1|a|~/2|b|c/3|~|~"),
        ("csv", "1,a,\n2,b\n", TWO, {"ragged": False, "on_error": "skip"}, "2|b"),
        ("csv", 'NA,-\n,"NA"\n', TEXTS, {"null": ["NA", "-"]}, "~|~/|NA"),
        ("tsv", f"{'n' * 32}\t\n{'m' * 32}\tn", TEXTS, {"null": ["n" * 32]}, f"~|/{'m' * 32}|n"),
    ]:
        assert joined(read(db, kind, text, columns, options)) == expected, (text, options)


@pytest.mark.parametrize(
    ("kind", "start", "end", "option"),
    [
        ("tsv", "", '1\t"a ""b"""\n', "quote"),
        ("tsv", "", '1\t"a\tb"\n', "quote"),
        ("tsv", "1\t\\N\n", "1\ta\\nb\n", "format"),
        ("csv", "", '1,"a \\"b\\" c"\n', "escape"),
        ("csv", '1,"a \\"b\\" c"\n', '1,"C:\\" \t\n2,"b"\n', "escape"),
    ],
)
def test_a_contradiction_after_the_first_megabyte(db, kind, start, end, option):
    documents = [start + FILLER[kind] + end, "x"]
    line = start.count("\n") + FILLER_ROWS + 1
    for batch in (0, 300_001):
        hint, context = doubt(db, kind, documents, TWO, batch)
        assert f'"{option}"' in hint
        assert context == f"{kind.upper()} document 1, line {line}"


def test_what_agrees_with_the_first_megabyte(db):
    for start, end, expected in [
        ("1\t\\N\n", "1\ta\\nb\n2\tC:\\Users\n", "1|a\\nb/2|C:\\Users"),
        ('1\t"Weird Al" Live\n', '1\t"a""b"\n2\t"Fog"\n', '1|"a""b"/2|"Fog"'),
        ("", '1\t"Fog"\n2\t5"\n', '1|"Fog"/2|5"'),
    ]:
        assert joined(read(db, "tsv", start + FILLER["tsv"] + end, TWO)[-2:]) == expected


def written(rng, rows):
    """A document in a style that no option announces."""
    delimiter, style = rng.choice(
        [("\t", "all"), ("\t", "escaped"), (",", "escaped"), (";", "all"), (",", "padded")]
    )
    extra = delimiter * rng.randrange(2)

    def line(values):
        inner = '\\"' if style == "escaped" else '""'
        fields = ['"' + value.replace('"', inner) + '"' for value in values]
        return (delimiter + " " * (style == "padded")).join(fields) + extra

    header = line(["id", "name", "note"])
    lines = rng.sample(["Report", f"Made by{delimiter}Finance", ""], rng.randrange(3)) + [header]
    for row in rows:
        lines += [line(row)] + [header] * (rng.random() < 0.1)
    return "tsv" if delimiter == "\t" else "csv", rng.choice(["\n", "\r\n"]).join(lines)


def test_styles_give_the_rows_of_the_clean_file(db):
    rng = random.Random(SEED)
    pieces = ["a", "é", " ", ",", ";", "\t", "\n", 'x"y', "z" * 30]
    documents = {"tsv": [], "csv": []}
    expected = {"tsv": [], "csv": []}
    for _ in range(60):
        rows = [
            [str(i), *("".join(rng.choices(pieces, k=rng.randrange(6))) + "." for _ in range(2))]
            for i in range(rng.choice([1, 3, 30]))
        ]
        kind, text = written(rng, rows)
        documents[kind] += [text, '7\t"Fog"\t5"' if kind == "tsv" else "7, Fog,5"]
        expected[kind] += [*rows, ["7", '"Fog"', '5"'] if kind == "tsv" else ["7", " Fog", "5"]]
    for kind, texts in documents.items():
        for batch in (0, 333, 5000):
            assert read(db, kind, texts, THREE, batch=batch) == expected[kind]


def test_headings(db):
    question = "How likely are you to recommend us " * 3
    text = f"Price ($);Price (€);{question};name\n1;2;3;pen\n"
    options = {"headings": {"cost": "Price (€)", "score": question}}
    columns = [("name", "text"), ("cost", "int"), ("score", "int")]
    assert read(db, "csv", text, columns, options) == [["pen", "2", "3"]]
    with pytest.raises(psycopg.DataError, match='lacks heading "Cost" for column "name"'):
        read(db, "csv", "Price\n1\n", ONE, {"headings": {"name": "Cost"}})


def test_places_and_unknown_fields(db, server_folder):
    rng = random.Random(SEED)
    pieces = ["a", '"', "\\", "\n", "\r\n", "\x01", "é", ",", "b" * 50]
    expected = []
    for number in range(6):
        headings = rng.sample(['say "hi"', "colour", "größe"], rng.randrange(4)) + ["name", "id"]
        rng.shuffle(headings)
        path = server_folder / f"{number}.csv"
        text = io.StringIO()
        writer = csv.DictWriter(text, headings)
        writer.writeheader()
        for i in range(rng.randrange(40)):
            text.write("\n" * (rng.random() < 0.2))
            row = {name: "".join(rng.choices(pieces, k=rng.randrange(4))) for name in headings}
            line = text.getvalue().count("\n") + 1
            writer.writerow({**row, "id": i})
            rest = {key: value for key, value in row.items() if value and key not in ("id", "name")}
            expected.append(
                (i, row["name"] or None, str(path), line, len(expected) + 1, rest or None)
            )
        path.write_bytes(text.getvalue().encode())
    places = {"file": "#file", "line": "#line", "number": "#row"}
    options = Jsonb({"headings": places, "unknown_into": "rest", "escape": '"'})
    query = """SELECT * FROM gpu_csv_rows(gpu_file(%s), %s)
               AS t(id int, name text, file text, line int, number bigint, rest jsonb)"""
    for batch in (0, 200):
        db.execute(f"SET gpuxml.batch_size = {batch}")
        assert db.execute(query, [f"{server_folder}/*.csv", options]).fetchall() == expected


def test_unknown_into_loses_nothing(db):
    def rest(text, columns, **options):
        rows = read(
            db, "csv", text, [*columns, ("rest", "jsonb")], {"unknown_into": "rest", **options}
        )
        return [json.loads(row[-1]) for row in rows]

    assert rest(",a,name,a\n0,1,x,2\n", ONE) == [{"field 1": "0", "a": "1", "a (field 4)": "2"}]
    assert rest("a;b\n1;2\n3\n", [], on_error="skip") == [{"a": "1", "b": "2"}]
    assert rest("Who,a\nx,1\n", ONE, fields=["name", None], header="ignore") == [{"a": "1"}]


def test_a_heading_that_no_column_takes(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute("""CREATE TEMP TABLE t (id int GENERATED BY DEFAULT AS IDENTITY, n serial,
                  name text, price numeric DEFAULT 0)""")

    def load(source, **options):
        db.execute("SELECT gpu_csv_load('t', %s::text[], %s)", [source, Jsonb(options)])

    renamed = ["name,junk,prize\npen,x,2\n"]
    with pytest.raises(psycopg.DataError, match='heading "prize", while column "price"'):
        load(renamed, on_error="skip")
    with pytest.raises(psycopg.DataError, match='no column takes heading "junk"'):
        load(renamed, unknown="error", on_error="skip")
    load(renamed, unknown="ignore")
    assert not notices
    load(renamed * 2, columns=["name"])
    load(renamed, headings={"price": "prize"})
    assert notices == ['no column takes "junk", "prize"', 'no column takes "junk"']
    assert db.execute("SELECT price FROM t").fetchall() == [(0,), (0,), (0,), (2,)]
