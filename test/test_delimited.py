"""TSV and CSV against COPY, Python's csv module and public files."""

import csv
import io
import json
import random

import psycopg
import pytest
from conftest import CORPUS, SEED, connect, needs_corpus
from psycopg.types.json import Jsonb


def read(db, kind, source, columns, options=None, batch=0):
    """The rows, with each value cast to text. `columns` is a list of (name, type)."""
    db.execute(f"SET gpuxml.batch_size = {batch}")
    values = ", ".join(f'"{name}"::text' for name, _ in columns)
    definitions = ", ".join(f'"{name}" {type_}' for name, type_ in columns)
    query = f"SELECT {values} FROM gpu_{kind}_rows(%b, %s) AS t({definitions})"
    return [list(row) for row in db.execute(query, [source, Jsonb(options or {})])]


def texts(count):
    return [(f"c{i}", "text") for i in range(count)]


def corpus_cases(name):
    cases = json.loads((CORPUS / name).read_text(encoding="utf-8"))
    return [case for case in cases if case["format"] != "xml"]


@needs_corpus
def test_corpus(db):
    for case in corpus_cases("real/cases.json"):
        data = (CORPUS / "real" / case["file"]).read_bytes()
        expected = json.loads((CORPUS / "real" / case["expected"]).read_text(encoding="utf-8"))
        for batch in (0, 4099):
            rows = read(db, case["format"], data, case["columns"], case["options"], batch)
            assert rows == expected, case["id"]
    for case in corpus_cases("small-cases.json"):
        data = case["input"].encode() if "input" in case else bytes.fromhex(case["input_hex"])
        assert read(db, case["format"], data, case["columns"], case["options"]) == case["rows"]


@needs_corpus
def test_csv_spectrum(db):
    files = sorted((CORPUS / "suites/csv-spectrum/csvs").glob("*.csv"))
    assert files
    for file in files:
        answer = file.parents[1] / "json" / f"{file.stem}.json"
        records = json.loads(answer.read_text(encoding="utf-8"))
        columns = [(name, "text") for name in records[0]]
        for batch in (0, 64):
            rows = read(db, "csv", file.read_bytes(), columns, batch=batch)
            assert rows == [list(record.values()) for record in records], file.name


PIECES = ["a", "bc", " ", "\t", ",", ";", '"', '""', "'", "\\", "\\N", "\\.", "\n", "\r", "\r\n"]
PIECES += ["#", "é", "€", "😀", "\b", "\x01", "x" * 40]


def random_text(rng, most=6):
    return "".join(rng.choices(PIECES, k=rng.randrange(most)))


MAKERS = {
    "text": random_text,
    "varchar(300)": random_text,
    "int": lambda rng: rng.randrange(-(2**31), 2**31),
    "bigint": lambda rng: rng.randrange(-(2**63), 2**63),
    "numeric": lambda rng: f"{rng.uniform(-1e9, 1e9):.{rng.randrange(8)}f}",
    "float8": lambda rng: rng.uniform(-1, 1) * 10 ** rng.randrange(-30, 30),
    "bool": lambda rng: rng.random() < 0.5,
    "date": lambda rng: f"{rng.randrange(1, 3000):04}-{rng.randrange(1, 13):02}-28",
    "timestamptz": lambda rng: f"2020-03-08 {rng.randrange(24)}:30:0{rng.random() * 9:.4f}+02",
    "interval": lambda rng: f"{rng.randrange(99)} days {rng.randrange(9999)} seconds",
    "uuid": lambda rng: f"{rng.getrandbits(128):032x}",
    "bytea": lambda rng: rng.randbytes(rng.randrange(9)),
    "jsonb": lambda rng: json.dumps({"key": random_text(rng)}),
    "text[]": lambda rng: [random_text(rng) for _ in range(rng.randrange(3))],
}

# COPY's options, and the format and options that read its output.
DIALECTS = [
    ("FORMAT text", "tsv", {"format": "copy"}),
    ("DELIMITER ';', NULL 'nil'", "tsv", {"format": "copy", "delimiter": ";", "null": "nil"}),
    ("FORMAT csv", "csv", {}),
    ("FORMAT csv, HEADER, FORCE_QUOTE *", "csv", {}),
    ("FORMAT csv, QUOTE '''', ESCAPE '\\'", "csv", {"quote": "'", "escape": "\\"}),
    ("FORMAT csv, DELIMITER E'\\t', NULL '\\N'", "tsv", {"quote": '"'}),
]


def random_table(db, rng, rows):
    """Makes the table `sample`, and gives its columns and its rows as text."""
    types = ["text", *rng.sample(sorted(MAKERS), rng.randrange(6))]
    rng.shuffle(types)
    columns = [(f"c{i}", type_) for i, type_ in enumerate(types)]
    db.execute("DROP TABLE IF EXISTS sample")
    db.execute(f"CREATE TEMP TABLE sample ({', '.join(map(' '.join, columns))})")
    with db.cursor().copy("COPY sample FROM STDIN") as copy:
        for _ in range(rows):
            copy.write_row([None if rng.random() < 0.15 else MAKERS[t](rng) for t in types])
    values = ", ".join(f"{name}::text" for name, _ in columns)
    return columns, [list(row) for row in db.execute(f"SELECT {values} FROM sample")]


def copy_out(db, options):
    with db.cursor().copy(f"COPY sample TO STDOUT ({options})") as copy:
        return b"".join(copy)


@pytest.mark.parametrize(("written", "kind", "options"), DIALECTS)
def test_copy_round_trip_cut_at_every_offset(db, device, written, kind, options):
    rng = random.Random(f"{SEED} {written} {device}")
    options = {**options, "keep_empty_rows": True}
    for _ in range(4 if device == "host" else 1):
        columns, expected = random_table(db, rng, 5)
        data = copy_out(db, written)
        for batch in range(64, len(data) + 2, 1 if device == "host" else 5):
            assert read(db, kind, data, columns, options, batch) == expected, (batch, data)

    # Enough for several chunks on any device.
    columns, expected = random_table(db, rng, 1500)
    data = copy_out(db, written)
    for batch in (0, 40000):
        assert read(db, kind, data, columns, options, batch) == expected


def saved_by_python(rng, rows, width):
    """A document in a random style, with its columns in a random order."""
    order = rng.sample(range(width), width)
    end = rng.choice(["\n", "\r\n", "\r"])
    style = {
        "delimiter": rng.choice(",;|\t"),
        "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    }
    lines = [f"sep={style['delimiter']}"] * rng.randrange(2) + ["A title"] * rng.randrange(2)
    extra = [""] * rng.randrange(2)
    for row in [[f"C {i}" for i in range(width)], *rows]:
        text = io.StringIO()
        csv.writer(text, **style).writerow([row[i] for i in order] + extra)
        lines += [text.getvalue()[:-2], *rng.choices(["", '//,"'], k=rng.random() < 0.2)]
    return ("\ufeff" * rng.randrange(2) + end.join(lines) + end * rng.randrange(2)).encode()


def test_each_document_has_its_own_style(db):
    rng = random.Random(SEED)
    tables = [
        [[random_text(rng, 9) + "z" for _ in range(3)] for _ in range(rng.choice([0, 1, 3, 40]))]
        for _ in range(60)
    ]
    documents = [saved_by_python(rng, rows, 3) for rows in tables] + [b"", None]
    expected = [row for rows in tables for row in rows]
    for batch in (0, 777, 5000):
        assert read(db, "csv", documents, texts(3), {"comment": "//"}, batch) == expected


def outcome(db, *arguments):
    try:
        return read(db, *arguments)
    except psycopg.DataError as error:
        return error.sqlstate, error.diag.message_primary, error.diag.context
    except psycopg.errors.ProgramLimitExceeded as error:
        return error.diag.message_primary, error.diag.context


NOISE = [piece.encode() for piece in PIECES] + [b",", b"\t", b"\n", b"1,2\n", b"3\t4\n"] * 4


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("csv", {}),
        ("csv", {"ragged": True}),
        ("csv", {"escape": "\\", "comment": "#", "header": True}),
        ("tsv", {"comment": "#", "skip": 1}),
        ("tsv", {"format": "copy", "comment": "#"}),
    ],
)
def test_noise_reads_the_same_anywhere(db, device, kind, options):
    """Rows and errors depend on neither the device nor the batch size."""
    rng = random.Random(f"{SEED} {options}")
    name = db.execute("SHOW gpuxml.device").fetchone()[0]
    db.execute("SET gpuxml.max_record_size = 200")
    for _ in range(200 if device == "host" else 25):
        pieces = rng.choices(NOISE, k=rng.randrange(250))
        pieces.insert(rng.randrange(len(pieces) + 1), rng.choice([b"\0", b"\xe2\x82", *[b""] * 6]))
        on_error = rng.choice(["stop", "skip", "skip", "skip"])
        call = (kind, b"".join(pieces), texts(2), {**options, "on_error": on_error})
        db.execute("SET gpuxml.device = host")
        expected = outcome(db, *call, 0)
        db.execute(f"SET gpuxml.device = {name}")
        for batch in (0, rng.randrange(64, 400)):
            assert outcome(db, *call, batch) == expected, (call, batch)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("csv", {"delimiter": ",", "trim": True}),
        ("csv", {"delimiter": ",", "escape": "\\", "comment": "#"}),
        ("tsv", {"format": "copy", "comment": "#"}),
    ],
)
def test_noise_across_chunks(db, kind, options):
    """Small windows on the host are one chunk each, so they guess no state."""
    rng = random.Random(f"{SEED} {options}")
    pieces = [piece for piece in NOISE if piece != b"\\."] + [b"y," * 400, b"\\" * 701]
    data = b"".join(rng.choices(pieces, k=20000)) + b'x"x\n'
    call = (kind, data, texts(2), {**options, "on_error": "skip", "ragged": False})
    rows = read(db, *call)
    db.execute("SET gpuxml.device = host")
    assert len(rows) > 500
    assert rows == read(db, *call, 1000)


def test_escapes_as_copy_reads_them(db):
    rng = random.Random(SEED)
    pieces = [
        "\\\\",
        "\\\t",
        "\\\n",
        "\\N",
        "\\n",
        "\\v",
        "\\x",
        "\\x4",
        "\\1",
        "\\8",
        "\\é",
        "1",
        "g",
    ]
    fields = ["".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(2000)]
    data = "".join(f"{a}\t{b}\n" for a, b in zip(fields[::2], fields[1::2], strict=True))
    db.execute("CREATE TEMP TABLE t (a text, b text)")
    with db.cursor().copy("COPY t FROM STDIN") as copy:
        copy.write(data)
    expected = [list(row) for row in db.execute("TABLE t")]
    assert read(db, "tsv", data, texts(2), {"format": "copy"}) == expected


def test_noise_that_python_accepts(db):
    """Quotes in the middle of a field are data, as in a spreadsheet."""
    rng = random.Random(SEED)
    documents, expected = [], []
    while len(documents) < 300:
        text = "".join(rng.choices(['"', '"', ",", "\n", "a", "b" * 31], k=rng.randrange(30)))
        try:
            rows = list(csv.reader(io.StringIO(text), strict=True))
        except csv.Error:
            continue
        if all(len(row) in (0, 2) and row != ["", ""] for row in rows):
            documents.append(text.encode())
            expected += [row for row in rows if row]
    assert read(db, "csv", documents, texts(2), {"null": "nil"}) == expected


def test_quotes_that_never_settle(db):
    """Every chunk of this reads as well from inside quotes as from outside."""
    rows = [[",\n" * 9000, "\n,"]] * 4 + [['"' * 20000, ","]] * 3
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    assert read(db, "csv", text.getvalue().encode(), texts(2)) == rows


def test_short_rows_with_many_columns(db):
    options = {"fields": ["c0"]}
    rows = read(db, "tsv", b"x\n" * 300, texts(200), options, 4096)
    assert rows == [["x", *[None] * 199]] * 300


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b"x,y", "invalid input syntax"),
        (b"1", "missing data"),
        (b"1,a,b", "extra data"),
        (b'1,"a', "not closed"),
        (b"1,caf\xe9", "invalid byte"),
        (b"1," + b"x" * 500, "max_record_size"),
    ],
)
def test_errors_name_their_line(db, end, bad, message):
    lines = [b"# note", b"id,name", *[b'1,"two', b'lines"', b""] * 30, bad, b"2,b"]
    db.execute("SET gpuxml.max_record_size = 400")
    for batch in (0, 64, 101):
        with pytest.raises(psycopg.Error, match=rf"(?s){message}.*CSV line 93\b"):
            read(
                db,
                "csv",
                end.join(lines),
                [("id", "int"), ("name", "text")],
                {"comment": "#"},
                batch,
            )


def test_a_rival_delimiter_does_not_read_ahead(db):
    """With a semicolon for the delimiter, the quote in line 1 would never close."""
    rows = read(db, "csv", b'1,a;"b\n' + b"2,c\n" * 2_000_000, texts(2), {"limit": 1}, 65536)
    assert rows == [["1", 'a;"b']]
    assert db.execute("SELECT bytes < 3e6 FROM gpuxml_last_run()").fetchone() == (True,)


def test_headers_and_defaults_in_a_load(db):
    db.execute("CREATE TEMP TABLE t (id serial, name text, city text DEFAULT 'Rome')")
    documents = ["name\na", "age,name\n7,b", "city,name\nOslo,c\n,d", "9,name,Bern"]
    options = Jsonb({"unknown": "ignore"})
    db.execute("SELECT gpu_csv_load('t', %s::text[], %s)", [documents[:3], options])
    db.execute("SELECT gpu_csv_load('t', %s::text)", [documents[3]])
    assert db.execute("TABLE t").fetchall() == [
        (1, "a", "Rome"),
        (2, "b", "Rome"),
        (3, "c", "Oslo"),
        (4, "d", None),
        (9, "name", "Bern"),
    ]
    with pytest.raises(psycopg.DataError, match='lacks column "name"'):
        db.execute("SELECT gpu_csv_load('t', 'id,city')")
    db.execute("""SELECT gpu_csv_load('t', 'id,city', '{"columns": ["id", "city"]}')""")


def test_rejected_rows_keep_their_text(db):
    db.execute("CREATE TEMP TABLE t (id int, name text); CREATE TEMP TABLE r OF gpu_reject")
    options = Jsonb({"on_error": "skip", "reject_table": "r"})
    data = b'id,name\r\n\r\n1,"open\r\n2,"b"\r\n3\r\n4,d\r\n"x""",e'
    db.execute("SELECT gpu_csv_load('t', %s, %s)", [data, options])
    assert db.execute("TABLE t").fetchall() == [(4, "d")]
    assert db.execute("SELECT line, byte_offset, column_name, raw FROM r").fetchall() == [
        (3, 11, None, b'1,"open\r\n2,"b"'),
        (5, 27, None, b"3"),
        (7, 35, "id", b'"x""",e'),
    ]


def test_notices_come_once_a_statement(db):
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    query = r"""SELECT sum(id) FROM generate_series(1, 3) n,
                gpu_tsv_rows(E'Title\nid\tname\n\n' || n || E'\t"a"') AS t(id int, name text)"""
    assert db.execute(query).fetchone() == (6,)
    assert [notice[:13] for notice in notices] == [
        "3 title lines",
        "3 empty rows ",
        "some fields l",
    ]


def test_a_database_in_latin1(new_database):
    with connect("host", dbname=new_database("LATIN1")) as db:
        db.execute("CREATE EXTENSION gpuxml")
        text = "§ note\nGRÖßE,x\né,1\nø,2\n"
        for source in (text, text.encode()):
            options = {"comment": "§", "null": "ø"}
            assert read(db, "csv", source, [("größe", "text")], options) == [["é"], [None]]
        [(script,)] = db.execute("SELECT gpu_csv_suggest('Größe,x\né,1')")
        db.execute(script)
        assert db.execute("SELECT größe FROM imported").fetchall() == [("é",)]
