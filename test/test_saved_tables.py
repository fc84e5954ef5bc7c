"""Tables as spreadsheets, pandas, R and COPY save them give the same rows, or a named doubt.

PostgreSQL writes its own files. The others are written here, as those programs spell things.
"""

import datetime
import re
from dataclasses import dataclass, replace
from decimal import Decimal

import psycopg
import pytest
from psycopg.types.json import Jsonb

COLUMNS = "id int, name text, day date, seen timestamp, amount numeric, stock int, sold bool"
NAMES = [column.split()[0] for column in COLUMNS.split(", ")]


def row(number, name, day, amount, stock, sold):
    day = day and datetime.date.fromisoformat(day)
    seen = day and datetime.datetime.combine(day, datetime.time(14, 5))
    return (number, name, day, seen, amount and Decimal(amount), stock, sold)


TABLES = {
    "plain": [
        row(1, "Smith, Ann", "2024-03-04", "1234.5", 100000, True),
        row(2, "Müller; Söhne", "2024-11-25", "-9.99", 3, False),
    ],
    "awkward": [
        row(1, 'the "big" one', "1999-12-31", "0.125", 15000000, True),
        row(2, "two\nlines\tand a tab", "2024-01-02", "1234567.89", 1234, False),
        row(3, "C:\\temp\\new", None, None, None, None),
        row(4, None, "2024-02-29", "7", 0, True),
    ],
    "doubtful": [
        row(1, "Ulm", "2024-03-04", "1.234", 126000, True),
        row(2, "Aue", "2024-11-02", "950", 950, False),
    ],
}


@dataclass
class Saver:
    date: str = "%Y-%m-%d"
    time: str = "%H:%M:%S"
    point: str = "."
    group: str = ""
    delimiter: str = ","
    line_end: str = "\n"
    mark: str = ""
    truth: tuple = ("FALSE", "TRUE")
    null: str = ""
    needs_quotes: str = ""  # besides the delimiter, quotes and line ends
    quotes_text: bool = False
    inner_quote: str = '""'
    index: int | None = None  # the first number in an unnamed first field
    has_floats: bool = False  # in an integer column with a missing value
    has_exponents: bool = False  # where they are shorter

    def field(self, text, is_text=False):
        special = f'"\n{self.delimiter}{self.needs_quotes}'
        if (is_text and self.quotes_text) or set(text) & set(special):
            return '"' + text.replace('"', self.inner_quote) + '"'
        return text

    def number(self, value, is_float):
        text = f"{value:,}" + ".0" * is_float
        short = re.sub(r"\.?0*e", "e", f"{float(value):.14e}")
        if self.has_exponents and len(short) < len(str(value)):
            text = short
        return text.translate(str.maketrans({".": self.point, ",": self.group}))

    def spell(self, value, has_gaps):
        match value:
            case None:
                return self.null
            case bool():
                return self.truth[value]
            case str():
                return self.field(value, is_text=True)
            case datetime.datetime():
                return value.strftime(f"{self.date} {self.time}")
            case datetime.date():
                return value.strftime(self.date)
        return self.field(self.number(value, self.has_floats and has_gaps and type(value) is int))

    def save(self, rows):
        gaps = [None in values for values in zip(*rows, strict=True)]
        lines = [[self.field(name, is_text=True) for name in NAMES]]
        lines += [list(map(self.spell, values, gaps)) for values in rows]
        if self.index is not None:
            labels = ["", *(str(self.index + i) for i in range(len(rows)))]
            lines = [[self.field(a, True), *b] for a, b in zip(labels, lines, strict=True)]
        text = "".join(self.delimiter.join(line) + self.line_end for line in lines)
        return (self.mark + text).encode()

    def remedies(self):
        order = "DMY" if self.date.startswith("%d") else "MDY"
        return {"date_order": order, "decimal": self.point, "null": self.null}


GERMAN = {"point": ",", "delimiter": ";"}
EXCEL = Saver(time="%H:%M", line_end="\r\n", mark="\ufeff")
EXCELS = {
    "US": replace(EXCEL, date="%-m/%-d/%Y"),
    "GB": replace(EXCEL, date="%d/%m/%Y"),
    "DE": replace(EXCEL, date="%d.%m.%Y", truth=("FALSCH", "WAHR"), **GERMAN),
}
CALCS = {
    "US": Saver(date="%m/%d/%y", time="%I:%M %p"),
    "GB": Saver(date="%d/%m/%y", time="%H:%M"),
    "DE": Saver(date="%d.%m.%y", time="%H:%M", point=",", truth=("FALSCH", "WAHR")),
}
PANDAS = Saver(truth=("False", "True"), index=0, has_floats=True)
R = Saver(null="NA", quotes_text=True, index=1, has_exponents=True)
SAVERS = {
    "pandas": PANDAS,
    "pandas with tabs": replace(PANDAS, delimiter="\t"),
    "pandas DE": replace(PANDAS, date="%d.%m.%Y", **GERMAN),
    "R write.csv": R,
    "R write.csv2": replace(R, **GERMAN),
    "R write.table": replace(R, delimiter="\t", inner_quote='\\"', index=None),
}
for place, excel in EXCELS.items():
    grouped = replace(excel, group="." if excel.point == "," else ",")
    SAVERS |= {
        f"Excel {place}": excel,
        f"Excel {place} with groups": grouped,
        f"Excel {place} with tabs": replace(grouped, delimiter="\t", needs_quotes=excel.delimiter),
        f"LibreOffice {place}": CALCS[place],
        f"LibreOffice {place} with tabs": replace(CALCS[place], delimiter="\t", quotes_text=True),
    }


def read(db, kind, document, options):
    query = f"SELECT * FROM gpu_{kind}_rows(%s::bytea, %s) t({COLUMNS})"
    return db.execute(query, [document, Jsonb(options)]).fetchall()


def options_needed(db, kind, document, remedies, expected):
    """Sets each option that a hint names, until the rows come."""
    options = {}
    while True:
        try:
            rows = read(db, kind, document, options)
        except psycopg.DataError as error:
            named = [key for key in remedies if f'"{key}"' in (error.diag.message_hint or "")]
            assert named and named[0] not in options, f"{error}\n{document!r}"
            options[named[0]] = remedies[named[0]]
        else:
            assert rows == expected, document
            return set(options)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("batch_size", [0, 128])
def test_programs(db, table, batch_size):
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    for name, saver in SAVERS.items():
        kind = "tsv" if saver.delimiter == "\t" else "csv"
        rows = TABLES[table]

        # These programs write NULL as they do an empty text, and in TSV that is what it means.
        has_blanks = kind == "tsv" and saver.null == ""
        expected = [(r[0], r[1] or "", *r[2:]) for r in rows] if has_blanks else rows
        needed = options_needed(db, kind, saver.save(rows), saver.remedies(), expected)

        # 25/11/24 may also be a day in 2025.
        assert table != "plain" or not needed or name.startswith("LibreOffice GB"), name


@pytest.mark.parametrize("style", ["ISO, MDY", "SQL, MDY", "SQL, DMY", "German, DMY"])
def test_copy_to(db, style):
    db.execute(f"CREATE TEMP TABLE saved ({COLUMNS})")
    remedies = {"date_order": style[-3:], "decimal": ".", "format": "copy"}
    for rows in TABLES.values():
        db.execute("TRUNCATE saved")
        db.cursor().executemany("INSERT INTO saved VALUES (%s, %s, %s, %s, %s, %s, %s)", rows)
        for kind, options in [
            ("tsv", "FORMAT text"),
            ("csv", "FORMAT csv"),
            ("csv", "FORMAT csv, HEADER, DELIMITER ';', FORCE_QUOTE *"),
        ]:
            db.execute(f"SET DateStyle = '{style}'")
            with db.cursor().copy(f"COPY saved TO STDOUT ({options})") as copy:
                document = b"".join(map(bytes, copy))
            db.execute("RESET DateStyle")
            options_needed(db, kind, document, remedies, rows)
