"""Date orders and number styles that a file settles, and the options about values."""

import datetime
import random
from decimal import Decimal

import psycopg
import pytest
from conftest import SEED
from psycopg.types.json import Jsonb

MEGABYTE = 1 << 20
DAY = datetime.date


def read(db, source, columns, options=None, kind="csv"):
    cast = "text[]" if isinstance(source, list) else "text"
    arguments = "'/r/i', options => %s" if kind == "xml" else "%s"
    return db.execute(
        f"SELECT * FROM gpu_{kind}_rows(%s::{cast}, {arguments}) t({columns})",
        [source, Jsonb(options or {})],
    ).fetchall()


def column(db, texts, column_type, options=None, delimiter=","):
    """The values of a CSV file's second column."""
    lines = [f"n{delimiter}v"] + [f'1{delimiter}"{text}"' for text in texts]
    return [v for _, v in read(db, "\n".join(lines), f"n int, v {column_type}", options)]


def refused(option):
    return pytest.raises(psycopg.DataError, match=f'HINT: .*"{option}"')


def on_host(db):
    return db.execute("SELECT host_converted FROM gpuxml_last_run()").fetchone()[0]


# As spreadsheets, pandas, R and COPY write them, in several locales.
DATES = ["%Y-%m-%d", "%m/%d/%Y", "%-m/%-d/%y", "%d/%m/%Y", "%d/%m/%y", "%d.%m.%Y", "%d.%m.%y"]
DATES += ["%d-%m-%Y", "%d-%b-%Y", "%b %-d, %Y", "%Y/%m/%d", "%d %m %Y"]
TIMES = ["%H:%M:%S", "%-I:%M:%S %p"]
NUMBERS = [(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u202f"), (",", " "), (".", "'")]


class Style:
    def __init__(self, rng, kind):
        self.date, self.time = rng.choice(DATES), rng.choice(TIMES)
        self.point, self.group = rng.choice(NUMBERS)
        self.whole = rng.choice(["", "", self.point + "0"])
        self.kind = kind
        # Elsewhere 1.234 on its own has a decimal point, so such a file needs its semicolons.
        self.delimiter = ";" if self.point == "," else rng.choice(",;")

    def number(self, value):
        return f"{value:,}".translate(str.maketrans({".": self.point, ",": self.group}))

    def fields(self, row):
        n, day, moment, amount, count = row
        return {
            "n": str(n),
            "day": day.strftime(self.date),
            "moment": moment.strftime(f"{self.date} {self.time}"),
            "amount": self.number(amount),
            "count": self.number(count) + self.whole,
        }

    def document(self, rows):
        records = [self.fields(row) for row in rows]
        if self.kind == "xml":
            items = ("".join(f"<{k}>{v}</{k}>" for k, v in r.items()) for r in records)
            return "<r>" + "".join(f"<i>{item}</i>\n" for item in items) + "</r>"
        if self.kind == "tsv":
            return "".join(
                "\t".join(line) + "\n" for line in [records[0], *(r.values() for r in records)]
            )
        lines = [records[0], *([f'"{v}"' for v in r.values()] for r in records)]
        return "".join(self.delimiter.join(line) + "\n" for line in lines)


def clean_rows(rng, style):
    """Often so few, and so chosen, that they leave the style in doubt."""
    last_day = rng.choice([12, 28, 28])
    places = rng.choice([[0], [3], [2], [0, 1, 3]])

    def day():
        return DAY(rng.randint(1995, 2030), rng.randint(1, 12), rng.randint(1, last_day))

    rows = []
    for n in range(rng.choice([1, 3, 30])):
        moment = datetime.datetime.combine(day(), datetime.time(rng.randint(0, 23), 5, 9))
        amount = Decimal(rng.randint(-(10**6) + 1, 10 ** rng.choice([3, 6, 9]))).scaleb(
            -rng.choice(places)
        )
        rows.append((n, day(), moment, amount, rng.randint(0, 10 ** rng.choice([2, 5, 7]))))
    if style.group == "." and style.kind != "csv":
        rows[-1] = (*rows[-1][:3], Decimal("0.5"), rows[-1][4])
    return rows


@pytest.mark.parametrize("kind", ["csv", "tsv", "xml"])
def test_any_style_gives_the_clean_rows_or_a_named_doubt(db, kind):
    rng = random.Random(SEED)
    columns = "n int, day date, moment timestamp, amount numeric, count bigint"
    were_read = 0
    for _ in range(60):
        # The documents of one source share their style, or else each shows its own.
        style = Style(rng, kind)
        documents = [clean_rows(rng, style) for _ in range(rng.choice([1, 1, 3]))]
        source = [style.document(rows) for rows in documents]
        outcomes = []
        for batch_size in (0, rng.choice([256, 700, 3000])):
            db.execute(f"SET gpuxml.batch_size = {batch_size}")
            try:
                outcomes.append(read(db, source, columns, {"on_error": "skip"}, kind))
            except psycopg.DataError as error:
                assert '"date_order"' in str(error) or '"decimal"' in str(error)
                outcomes.append(str(error))
        assert outcomes[0] == outcomes[1], source
        expected = [row for rows in documents for row in rows]
        if isinstance(outcomes[0], str):
            order = "DMY" if style.date.startswith("%d") else "MDY"
            assert (
                read(db, source, columns, {"date_order": order, "decimal": style.point}, kind)
                == expected
            )
        else:
            assert outcomes[0] == expected, source
            were_read += 1
    assert were_read >= 20


def test_each_document_has_its_own_style_and_kernels_convert_them(db):
    documents = [
        "day;x\n04/03/2024;1.234\n25/03/2024;9,99\n",
        "day;x\n04/03/2024;1.234\n03/25/2024;9.99\n",
        "day;x\n2024-03-04;1\n",
        "day;x\n04.03.2024 1:30 PM;1 234,5\n",
    ]
    assert read(db, documents * 3, "day date, x float8") == 3 * [
        (DAY(2024, 3, 4), 1234),
        (DAY(2024, 3, 25), 9.99),
        (DAY(2024, 4, 3), 1.234),
        (DAY(2024, 3, 25), 9.99),
        (DAY(2024, 3, 4), 1),
        (DAY(2024, 3, 4), 1234.5),
    ]
    assert on_host(db) == 0


def test_a_column_goes_by_its_own_numbers_and_else_by_the_others(db):
    assert read(db, "a;b\n9,99;52.52\n1.000;1.000", "a float8, b float8") == [
        (9.99, 52.52),
        (1000, 1),
    ]
    assert read(db, "a;b\n9,99;126.000", "a float8, b int") == [(9.99, 126000)]
    with refused("decimal"):
        read(db, "a;b;c\n9,99;52.52;1,234", "a float8, b float8, c float8")
    by_column = {"decimal": {"c": "."}, "date_order": {"d": "DMY", "e": "YMD"}}
    assert read(
        db, "a;c;d;e\n9,99;1,234;01/02/03;01/02/03", "a float8, c int, d date, e date", by_column
    ) == [(9.99, 1234, DAY(2003, 2, 1), DAY(2001, 2, 3))]


@pytest.mark.parametrize(
    ("texts", "column_type", "option"),
    [
        (["04/03/2024", "01/01/2024"], "date", "date_order"),
        (["25/03/24"], "date", "date_order"),
        (["04.03.2024", "04/03/2024"], "date", "date_order"),
        (["Mon 10:30 04 03 2024"], "timestamp", "date_order"),
        (["{04/03/2024}"], "date[]", "date_order"),
        (["[04/03/2024,05/03/2024)"], "daterange", "date_order"),
        (["25/03/2024", "03/25/2024"], "date", "date_order"),
        (["1,234", "5"], "int", "decimal"),
        (["1.000"], "int", "decimal"),
        (["$1,234"], "money", "decimal"),
        (["1.5", "9,99"], "numeric", "decimal"),
        (["9,99", "1.5"], "money", "decimal"),
    ],
)
def test_on_error_lets_no_doubt_or_contradiction_pass(db, texts, column_type, option):
    for on_error in ("stop", "skip", "set_null"):
        with refused(option):
            column(db, texts, column_type, {"on_error": on_error})


def test_values_that_fit_no_style_are_just_bad(db):
    options = {"on_error": "set_null"}
    assert column(db, ["3.0", "3.5", "3,5", "1.2.3", "-0.00", "3."], "int", options) == [
        3,
        None,
        None,
        None,
        0,
        None,
    ]
    assert column(db, ["13/13/2024", "31/02/2024", "01/01/2024"], "date", options) == [
        None,
        None,
        DAY(2024, 1, 1),
    ]
    assert column(db, ["9,99", "1.5"], "float8", {**options, "decimal": ","}) == [9.99, None]
    assert column(db, ["25/03/2024"], "date", {**options, "date_order": "MDY"}) == [None]


def test_the_backend_reads_styles_as_kernels_do(db):
    db.execute("CREATE DOMAIN pg_temp.day AS date CHECK (VALUE > '2000-01-01')")
    db.execute("CREATE DOMAIN pg_temp.count AS int CHECK (VALUE > 0)")
    assert column(db, ["04.03.2024"], "pg_temp.day") == [DAY(2024, 3, 4)]
    assert column(db, ["04/03/2024", "25/03/2024"], "pg_temp.day") == [
        DAY(2024, 3, 4),
        DAY(2024, 3, 25),
    ]
    assert column(db, ["1.234", "3,0", "1\u00a0000"], "pg_temp.count") == [1234, 3, 1000]
    assert column(db, ["{{04.03.2024}}"], "date[]") == [[[DAY(2024, 3, 4)]]]
    assert column(db, ["9,99", "-1.234,50", "(7)"], "money") == ["$9.99", "-$1,234.50", "-$7.00"]
    assert column(db, ["$1,234.50", "1,23,456.00"], "money") == ["$1,234.50", "$123,456.00"]
    assert db.execute("SELECT '04/03/2024'::date").fetchone() == (DAY(2024, 4, 3),)


def test_only_a_chosen_date_style_counts_as_the_option(db):
    db.execute("SET DateStyle = 'ISO, MDY'")
    assert column(db, ["04/03/2024", "04.03.2024"], "date") == [DAY(2024, 4, 3)] * 2
    assert column(db, ["04/03/2024"], "date", {"date_order": "DMY"}) == [DAY(2024, 3, 4)]
    with psycopg.connect(options="-c DateStyle=ISO") as as_jdbc_does, refused("date_order"):
        column(as_jdbc_does, ["04/03/2024"], "date")


def test_copy_format_stays_exactly_copy(db):
    options = {"format": "copy", "on_error": "set_null"}
    assert read(
        db, "04.03.2024\t3.0\t9,99\t1 000", "d date, n int, m money, x numeric", options, "tsv"
    ) == [(DAY(2024, 4, 3), None, "$999.00", None)]


def long_document(kind, first, late, filler_size):
    """Two rows of (day, x), with rows of NULLs between them."""
    rows = [(*first, ""), *[("", "", "p" * 1000)] * (filler_size // 1000), (*late, "")]
    if kind == "xml":
        return "<r>" + "".join(f'<i day="{d}" x="{x}" pad="{p}"/>' for d, x, p in rows) + "</r>"
    return "day\tx\tpad\n" + "".join("\t".join(row) + "\n" for row in rows)


@pytest.mark.parametrize("kind", ["tsv", "xml"])
@pytest.mark.parametrize("batch_size", [50_000, 4 * MEGABYTE])
def test_only_the_first_megabyte_settles(db, kind, batch_size):
    def first_row(first, late, filler_size, options=None):
        source = long_document(kind, first, late, filler_size)
        return read(db, source, "day date, x float8", options, kind)[0]

    near, far = MEGABYTE - 50_000, MEGABYTE + 50_000
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    assert first_row(("01/02/2024", "1.234"), ("25/03/2024", "9,99"), near) == (
        DAY(2024, 2, 1),
        1234,
    )
    for options in (None, {"limit": 1}):
        assert first_row(("01/02/2024", "1,234"), ("03/25/2024", "9.99"), far, options) == (
            DAY(2024, 1, 2),
            1234,
        )
        with refused("date_order"):
            first_row(("01/02/2024", "1"), ("02/02/2024", "1"), far, options)
    with refused("date_order"):
        first_row(("01/02/2024", "1"), ("25/03/2024", "1"), far, {"on_error": "skip"})
    with refused("decimal"):
        first_row(("2024-01-02", "1.234"), ("2024-01-02", "9,99"), far, {"on_error": "skip"})


def test_a_query_that_stops_early_is_confirmed_or_refused(db):
    query = "SELECT day FROM gpu_tsv_rows(%s::text) t(day date, x int) LIMIT 1"
    db.execute("SET gpuxml.batch_size = 50000")
    source = long_document("tsv", ("01/02/2024", "1"), ("03/25/2024", "1"), MEGABYTE + 50_000)
    assert db.execute(query, [source]).fetchall() == [(DAY(2024, 1, 2),)]
    with refused("date_order"):
        db.execute(query, [source.replace("03/25", "03/05")])


def test_another_document_confirms_the_usual_order_unless_they_differ(db):
    doubtful, american, british = (f"day\n{d}/2024\n" for d in ("01/02", "01/13", "13/01"))
    assert read(db, [doubtful, american], "day date") == [(DAY(2024, 1, 2),), (DAY(2024, 1, 13),)]
    for others in ([british], [american, british]):
        with pytest.raises(
            psycopg.DataError, match="(?s)date_order.*document 1, line 2, row 1, column day"
        ):
            read(db, [doubtful, *others], "day date")


def test_the_tables_of_a_shred_share_their_date_order(db):
    db.execute("CREATE TEMP TABLE o (day date); CREATE TEMP TABLE l (due date)")
    tables = [{"table": "o", "row_path": "/r/o"}, {"table": "l", "row_path": "/r/o/l"}]
    source = '<r><o day="04/03/2024"><l due="25/03/2024"/></o></r>'
    db.execute("SELECT gpu_xml_shred(%s::text, %s)", [source, Jsonb(tables)])
    assert db.execute("SELECT * FROM o, l").fetchall() == [(DAY(2024, 3, 4), DAY(2024, 3, 25))]


def test_null_trim_and_styles_in_xml(db):
    source = "<r><i><s> a </s><t>NA</t><n> - </n><v>9,5</v><v>NA</v><v>1.000</v>"
    source += "<w> b</w><w>-</w></i></r>"
    columns = "s text, t text, n int, v float8[], w text[]"
    assert read(db, source, columns, {"null": ["NA", "-"], "trim": True}, "xml") == [
        ("a", None, None, [9.5, None, 1000], ["b", None])
    ]
    assert read(db, source, columns, {"missing": ["NA", "-"]}, "xml") == [
        (" a ", "NA", None, [9.5, None, 1000], [" b", "-"])
    ]
    assert read(db, source.replace("<v>NA</v>", ""), "v float8[]", {}, "xml") == [([9.5, 1000],)]
    assert on_host(db) == 0


def test_formats(db):
    db.execute("SET TimeZone = 'America/New_York'")
    cases = [
        ("date", "YYYY|DD|MM", "2024|31|01", "2024-01-31"),
        ("date[]", "DDMMYYYY", "{31012024,NULL}", "{2024-01-31,NULL}"),
        ("timestamp(0)", "DD.MM.YY HH24.MI.SS.MS", "10.03.24 02.30.00.600", "2024-03-10 02:30:01"),
        ("timestamptz", "YYYYMMDDHH24MI", "202407011200", "2024-07-01 12:00:00-04"),
        ("time", "HH24MI", "0930", "09:30:00"),
        ("numeric(6,1)", "L9,999.99", "$1,234.56", "1234.6"),
        ("int", "999.9MI", "123.0-", "-123"),
        ("money", "9G999D99", "1,234.50", "$1,234.50"),
    ]
    for column_type, pattern, text, expected in cases:
        options = Jsonb({"formats": {"v": pattern}, "on_error": "set_null"})
        found = db.execute(
            f"SELECT v::text FROM gpu_tsv_rows(%s::text, %s) t(v {column_type})",
            [f"v\n{text}\nxx\n", options],
        ).fetchall()
        assert found == [(expected,), (None,)]
    with pytest.raises(psycopg.errors.DatatypeMismatch):
        column(db, ["a"], "text", {"formats": {"v": "9"}})
    with pytest.raises(psycopg.errors.UndefinedColumn):
        column(db, ["1"], "int", {"formats": {"w": "9"}})


@pytest.mark.parametrize(
    ("text", "pattern", "decimal", "expected"),
    [
        ("$5.00", "L9,999.99", ".", "5.00"),
        ("-$1,234.50", "L999,999.99", ".", "-1234.50"),
        ("1,23,456.70", "9,99,999.99", ".", "123456.70"),
        ("12%", "999%", ".", "12"),
        ("1.234,50 €", "9G999D99", ",", "1234.50"),
        ("12,50 €", "9999D99", ",", "12.50"),
        # What to_number() would make another number of.
        ("12,50 €", "9999D99", ".", None),
        ("$12,345.67", "L9,999.99", ".", None),
        ("123456", "9999", ".", None),
        ("1.25", "9.9", ".", None),
        ("(5.00)", "9999.99", ".", None),
        ("\u22125", "9999", ".", None),
    ],
)
def test_a_pattern_loses_no_digit_or_sign(db, text, pattern, decimal, expected):
    options = {"formats": {"v": pattern}, "decimal": decimal}
    if expected is None:
        with refused("formats"):
            column(db, [text], "numeric", options)
    else:
        assert column(db, [text], "numeric", options) == [Decimal(expected)]


def test_spellings_of_other_programs(db):
    lenient = {"on_error": "set_null"}
    counts = ["1e+05", "-1.5e+07", "1.23457E+11", "1.55e+01", "1e-01", "1e+15"]
    assert column(db, counts, "bigint", lenient) == [100000, -15000000, None, None, None, None]
    assert column(db, ["1,5e+07"], "int", delimiter=";") == [15000000]
    assert column(db, ["WAHR", "FAUX", "wahr"], "bool", lenient) == [True, False, None]
    assert column(db, ["-", " $-  ", "5-"], "money", lenient) == [None, "$0.00", "-$5.00"]
    for text, column_type in [("1e+05", "int"), ("WAHR", "bool")]:
        assert read(db, text, f"v {column_type}", {"format": "copy", **lenient}, "tsv") == [(None,)]


@pytest.mark.parametrize(
    ("text", "column_type", "options", "remedy"),
    [
        ("$1234.50", "numeric", {}, {"formats": {"v": "L9999D99"}}),
        ("1.234", "int", {}, {"decimal": ","}),
        ("9,99", "numeric", {"decimal": "."}, {"decimal": ","}),
        ("25/03/2024", "date", {"date_order": "MDY"}, {"date_order": "DMY"}),
        ("31012024", "date", {}, {"formats": {"v": "DDMMYYYY"}}),
        ("50-", "int", {}, {"formats": {"v": "99MI"}}),
        ("2024 day 31", "date", {}, {"formats": {"v": 'YYYY "day" DDD'}}),
    ],
)
def test_hints_name_an_option_that_helps(db, text, column_type, options, remedy):
    with refused(*remedy):
        column(db, [text], column_type, options)
    assert column(db, [text], column_type, remedy) != [None]


def test_bad_values_in_a_parallel_query(db):
    db.execute(
        "CREATE TABLE style_documents AS SELECT E'04.03.2024\\nnever\\n' d"
        " FROM generate_series(1, 300)"
    )
    try:
        db.execute(
            "SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;"
            " SET min_parallel_table_scan_size = 0"
        )
        query = """SELECT count(*), max(day) FROM style_documents,
            gpu_csv_rows(d, '{"on_error": "skip"}') t(day date)"""
        assert "Gather" in str(db.execute(f"EXPLAIN {query}").fetchall())
        assert db.execute(query).fetchone() == (300, DAY(2024, 3, 4))
    finally:
        db.execute("DROP TABLE style_documents")
