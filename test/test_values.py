"""Every type that kernels convert, against the type's input function."""

import json
import random
import struct
from decimal import Decimal, localcontext

import psycopg
import pytest
from conftest import SEED, connect

COUNT = 600
ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia"]

# Daylight time all year, and for all but a day or an hour of it.
ZONES += ["EST5EDT,0/0,J365/25", "EST5EDT,J2/0,J365/0", "EST5EDT,0/0,J365/23"]

# A record's field is read as COPY reads one: by the input function, with the typmod.
REFERENCE = r"""
CREATE FUNCTION pg_temp.field(spelling text) RETURNS text LANGUAGE sql
    AS $$ SELECT '("' || replace(replace(spelling, '\', '\\'), '"', '\"') || '")' $$;
CREATE FUNCTION pg_temp.reference(spelling text, type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT concat_ws(''|'', v, record_send(ROW(v))) FROM (SELECT (%L::%s).*) t(v)',
                   pg_temp.field(spelling), type) INTO result;
    RETURN result;
EXCEPTION WHEN data_exception OR program_limit_exceeded THEN
    RETURN NULL;
END $$
"""


def digits(rng, low, high):
    alphabet = rng.choice(["0123456789", "0123456789", "09", "05", "0", "9", "49"])
    return "".join(rng.choices(alphabet, k=rng.randint(low, high)))


def sign(rng):
    return rng.choice(["", "", "", "-", "-", "+"])


def integer(rng):
    if rng.random() < 0.3:
        return sign(rng) + str(2 ** rng.choice([15, 31, 63, 64]) + rng.randint(-2, 2))
    return sign(rng) + digits(rng, 1, rng.choice([4, 9, 21]))


def decimal(rng):
    longest = rng.choice([3, 8, 8, 20, 45])
    text = sign(rng) + digits(rng, 0, longest)
    if rng.random() < 0.8:
        text += "." + digits(rng, 0, longest)
    if rng.random() < 0.3:
        text += rng.choice("eE") + sign(rng) + str(rng.randint(0, rng.choice([5, 45, 330])))
    return text


def near_halfway(rng, real, whole):
    """The point halfway between two floats, exactly or cut short, or the float itself."""
    size = 8 * struct.calcsize(real)
    if rng.random() < 0.5:
        bits = rng.getrandbits(size - 1) * 255 // 256
    else:
        (bits,) = struct.unpack(whole, struct.pack(real, rng.uniform(0, 2 ** rng.randint(0, 70))))
    low, high = (struct.unpack(real, struct.pack(whole, b))[0] for b in (bits, bits + 1))
    with localcontext(prec=1200):
        middle = (Decimal(low) + Decimal(high)) / 2
        return rng.choice([repr(low), f"{middle:.{rng.choice([8, 16, 17, 18, 19, 25, 60])}e}"])


def float4(rng):
    return decimal(rng) if rng.random() < 0.4 else near_halfway(rng, "f", "I")


def float8(rng):
    return decimal(rng) if rng.random() < 0.4 else near_halfway(rng, "d", "Q")


def boolean(rng):
    word = rng.choice(["true", "false", "yes", "no", "on", "off", "1", "0"])
    word = word[: rng.choice([1, 2, 9, 9, 9])]
    return "".join(rng.choice([letter, letter.upper()]) for letter in word)


def moment(rng):
    year = rng.choice([rng.randint(0, 9999), rng.randint(1840, 2110), 1900, 2000, 2011, 2024])
    text = f"{year:04}-{rng.choice([2, 3, 10, 11, 12, rng.randint(0, 13)]):02}"
    text += f"-{rng.choice([rng.randint(1, 14), rng.randint(25, 32)]):02}"
    if rng.random() < 0.15:
        return text
    text += f"{rng.choice('T ')}{rng.choice([1, 2, 23, rng.randint(0, 24)]):02}"
    text += f":{rng.choice([0, 30, 59, rng.randint(0, 60)]):02}"
    if rng.random() < 0.8:
        text += f":{rng.choice([0, 59, rng.randint(0, 60)]):02}"
        text += rng.choice(["", "." + digits(rng, 0, 10)])
    offset = rng.choice("+-") + f"{rng.randint(0, 16):02}"
    offset += rng.choice(["", "00", ":00", ":30", "45", ":60"])
    return text + rng.choice(["", "", "", "Z", offset, " " + offset])


def uuid(rng):
    groups = ["".join(rng.choices("0123456789abcdefABCDEF", k=k)) for k in (8, 4, 4, 4, 12)]
    return rng.choice(["%s", "%s", "{%s}"]) % rng.choice(["-", "-", ""]).join(groups)


def string(rng):
    length = rng.choice([rng.randint(1, 7), rng.randint(1, 7), rng.randint(120, 132), 700])
    return "".join(rng.choices(rng.choice(["ab ", "aé€😀 "]), k=length)) + "x"


def clock(rng):
    text = f"{rng.choice([0, 11, 12, 13, rng.randint(0, 24)]):0{rng.randint(1, 2)}}"
    text += f":{rng.choice([0, 59, rng.randint(0, 60)]):02}"
    if rng.random() < 0.7:
        text += f":{rng.choice([0, 59, rng.randint(0, 60)]):02}"
        text += rng.choice(["", "", "." + digits(rng, 1, 9)])
    return text + rng.choice(["", "", " AM", " PM", "pm", " am"])


MONTHS = "January February March April May June July August September October November December"


def other_moment(rng):
    """Three numbers in any order, or a date with a month's name; then perhaps a time."""
    day = f"{rng.choice([rng.randint(1, 12), rng.randint(1, 31)]):0{rng.randint(1, 2)}}"
    month = f"{rng.randint(1, 12):0{rng.randint(1, 2)}}"
    year = rng.choice([str(rng.randint(1900, 2090)), f"{rng.randint(0, 99):02}"])
    name = rng.choice(MONTHS.split())[: rng.choice([3, 3, 9])]
    name = rng.choice([name, name.upper()])
    weekday = rng.choice(["", "", "Mon, ", "Saturday ", "sat, "])
    parts = rng.choice([(day, month, year), (month, day, year), (year, month, day)])
    text = rng.choice(
        [rng.choice("/.-").join(parts)] * 4
        + [rng.choice("-/").join([day, name, year])]
        + [f"{weekday}{day} {name} {year}", f"{weekday}{name} {day}{rng.choice(['', ','])} {year}"]
    )
    if rng.random() < 0.3:
        return text
    zone = rng.choice(["", "", "", " UTC", " gmt", " +02", " -0530", " Z", "-05"])
    return text + rng.choice([" ", " ", ", "]) + clock(rng) + zone


UNITS = ["years year yr y", "months mons mon", "weeks w", "days day d", "hours hrs h"]
UNITS += ["minutes min m", "seconds secs s"]


def interval(rng):
    def amount(last):
        return digits(rng, 1, rng.choice([2, 2, 6])) + rng.choice(
            ["", "." + digits(rng, 1, 7)][: 1 + last]
        )

    units = sorted(rng.sample(range(7), rng.randint(1, 4)))
    if rng.random() < 0.3:
        date, time = (
            "".join(amount(u == 6) + "YMWDHMS"[u] for u in units if (u > 3) == half)
            for half in (False, True)
        )
        return f"P{date}{'T' * bool(time)}{time}"
    parts = [
        sign(rng) + amount(u == 6) + rng.choice([" ", " ", ""]) + rng.choice(UNITS[u].split())
        for u in units
    ]
    if rng.random() < 0.5:
        hours = f"{sign(rng)}{amount(False)}:{rng.randint(0, 60):02}"
        hours += rng.choice(["", f":{rng.randint(0, 60):02}", f":07.{digits(rng, 1, 7)}"])
        parts = parts[: sum(u < 4 for u in units)] + [hours]
    return " ".join(parts)


def inet(rng):
    if rng.random() < 0.5:
        text = ".".join(str(rng.choice([0, 255, rng.randint(0, 260)])) for _ in range(4))
        return text + rng.choice(["", f"/{rng.randint(0, 33)}"])
    groups = [
        f"{rng.choice([0, rng.getrandbits(16)]):{rng.choice(['x', '04X'])}}" for _ in range(8)
    ]
    start, end = sorted(rng.choices(range(9), k=2))
    text = rng.choice([":".join(groups), ":".join(groups[:start]) + "::" + ":".join(groups[end:])])
    return text + rng.choice(["", f"/{rng.randint(0, 129)}"])


def bytea(rng):
    return rng.choice([string(rng), "\\x" + rng.randbytes(rng.choice([0, 1, 9, 126, 127])).hex()])


LABELS = ["a", "b", "ab", "ba", "new", "New", "in progress", "é", "x" * 63, "1"]


def label(rng):
    return rng.choice(LABELS)


def json_value(rng, depth):
    kind = rng.randint(0, 5 if depth > 0 else 3)
    count = rng.choice([0, 1, 2, 3, 5, 40 if depth == 1 else 2])
    comma = rng.choice([",", ", ", " ,\n"])
    if kind == 0:
        return rng.choice(["true", "false", "null"])
    if kind == 1:
        fraction = rng.choice(["", "", "." + digits(rng, 1, 9), f"e{rng.randint(-9, 9)}"])
        return f"{rng.choice(['', '-'])}{int(digits(rng, 1, 12))}{fraction}"
    if kind <= 3:
        text = "".join(rng.choices('abc ,:]}é😀"\\/\n\t\x01', k=rng.randint(0, 6)))
        return json.dumps(text, ensure_ascii=kind == 2)
    values = [json_value(rng, depth - 1) for _ in range(count)]
    if kind == 4:
        return f"[{comma.join(values)}]"
    keys = rng.sample(["", "é", *"abz", *(f"k{n}" for n in range(200))][: 5 + 5 * count], count)
    return (
        "{"
        + comma.join(
            f'"{k}"{rng.choice([":", " : "])}{v}' for k, v in zip(keys, values, strict=True)
        )
        + "}"
    )


def jsonb(rng):
    text = json_value(rng, rng.choice([1, 2, 3]))
    nesting = rng.choice([0, 0, 1, 4, rng.randint(0, 9)])
    return (
        '[{"n":' * (nesting // 2)
        + "[" * (nesting % 2)
        + text
        + "]" * (nesting % 2)
        + "}]" * (nesting // 2)
    )


def array_of(spell):
    def element(rng):
        text = spell(rng)
        if rng.random() < 0.1:
            return rng.choice(["NULL", "null", '"NULL"' if spell is string else "NULL"])
        if rng.random() < 0.5 and not set(text) & set(',\\"'):
            return rng.choice(["", " "]) + text
        return (
            '"' + text.replace("\\", "\\\\") + rng.choice(['"', '\\""' if spell is string else '"'])
        )

    def array(rng):
        elements = [element(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
        return "{" + ",".join(elements * rng.choice([1, 1, 1, 1, 33])) + "}"

    array.__name__ = f"{spell.__name__}_array"
    return array


def damage(rng, text):
    at = rng.randint(0, len(text))
    inserted = rng.choice(["", *" 0-+.:/eETZ_,gé\x01\x10", *rng.choices('"\\[]{}', k=4)])
    return text[:at] + inserted + text[at + rng.randint(0, 1) :]


def spellings(rng, spell, count=COUNT):
    texts = []
    while len(texts) < count:
        text, dice = spell(rng), rng.random()
        text = damage(rng, text) if dice < 0.2 else f" {text}  " if dice < 0.25 else text
        if text.strip():
            texts.append(text)
    return texts


def check(db, column_type, texts):
    """Compares, and returns the share of the good values that needed the input function."""
    db.execute(f"CREATE TYPE pg_temp.holder AS (v {column_type})")
    expected = db.execute(
        "SELECT n::int, r, true FROM unnest(%s::text[]) WITH ORDINALITY u(s, n),"
        " pg_temp.reference(s, 'pg_temp.holder') r WHERE r IS NOT NULL",
        [texts],
    ).fetchall()
    # In COPY's format nothing is settled, so each value stands alone.
    fields = (text.replace("\\", "\\\\").replace("\n", "\\n") for text in texts)
    found = db.execute(
        "SELECT n, concat_ws('|', v, record_send(ROW(v))),"
        " record_image_eq(ROW(v), pg_temp.field(s)::pg_temp.holder) FROM gpu_tsv_rows(%s::text,"
        """ '{"format": "copy", "header": false, "on_error": "skip"}')"""
        f" t(n int, v {column_type}, s text)",
        ["".join(f"{n}\t{field}\t{field}\n" for n, field in enumerate(fields, 1))],
        prepare=False,
    ).fetchall()
    db.execute("DROP TYPE pg_temp.holder")
    assert [(texts[n - 1], *rest) for n, *rest in sorted(set(found) ^ set(expected))] == []
    assert found == expected
    (on_host,) = db.execute("SELECT host_converted FROM gpuxml_last_run()").fetchone()
    return (on_host - (len(texts) - len(found))) / len(found)


CASES = {
    integer: ["int2", "int4", "int8"],
    decimal: ["numeric", "numeric(12,2)", "numeric(5)", "numeric(8,8)", "numeric(60,30)"],
    float4: ["float4"],
    float8: ["float8"],
    boolean: ["bool"],
    moment: ["date", "timestamp", "timestamp(0)", "timestamp(4)", "timestamptz(2)"],
    uuid: ["uuid"],
    string: ["text", "varchar(5)", "varchar(126)", "char(5)", "char(125)"],
    clock: ["time", "time(2)"],
    interval: ["interval"],
    inet: ["inet"],
    bytea: ["bytea"],
    jsonb: ["jsonb"],
}

ARRAYS = {
    integer: ["int2[]", "int8[]"],
    decimal: ["numeric[]", "numeric(12,2)[]", "float4[]"],
    boolean: ["bool[]"],
    other_moment: ["date[]", "timestamptz[]"],
    uuid: ["uuid[]"],
    string: ["text[]", "varchar(200)[]"],
    interval: ["interval[]"],
    inet: ["inet[]"],
    label: ["pg_temp.state[]"],
}


@pytest.mark.parametrize("spell", CASES)
def test_values_equal_the_input_function(db, spell):
    rng = random.Random(SEED)
    db.execute(REFERENCE)
    for column_type in CASES[spell]:
        assert check(db, column_type, spellings(rng, spell)) < 0.35, column_type


def test_each_character_in_each_place_of_a_uuid(db):
    db.execute(REFERENCE)
    neighbours = "/09:@AFG`afg-é\x10\x19\x7f"
    for whole in ("01234567-89ab-cdef-ABCD-EF0123456789", "0123456789abcdefABCDEF0123456789"):
        texts = [whole[:at] + c + whole[at + 1 :] for at in range(len(whole)) for c in neighbours]
        assert check(db, "uuid", texts) == 0


def create_enum(db):
    db.execute(f"CREATE TYPE pg_temp.state AS ENUM ({', '.join(map(repr, LABELS))})")


@pytest.mark.parametrize("spell", ARRAYS)
def test_arrays_equal_the_input_function(db, spell):
    rng = random.Random(SEED)
    db.execute(REFERENCE)
    create_enum(db)
    for column_type in ARRAYS[spell]:
        assert check(db, column_type, spellings(rng, array_of(spell), COUNT // 4)) < 0.4, (
            column_type
        )


def test_enums(db):
    db.execute(REFERENCE)
    create_enum(db)
    assert check(db, "pg_temp.state", spellings(random.Random(SEED), label, COUNT // 4)) == 0
    with pytest.raises(psycopg.Error, match="unsafe use of new value"), db.transaction():
        db.execute("ALTER TYPE pg_temp.state ADD VALUE 'late'")
        db.execute("SELECT * FROM gpu_csv_rows('late') t(s pg_temp.state)")


@pytest.mark.parametrize(
    ("setting", "spell", "column_type"),
    [
        ("DateStyle = MDY", other_moment, "date"),
        ("DateStyle = MDY", other_moment, "timestamptz(3)"),
        ("DateStyle = DMY", other_moment, "timestamp"),
        ("DateStyle = YMD", other_moment, "timestamp"),
        ("timezone_abbreviations = 'Australia'", other_moment, "timestamptz"),
        ("IntervalStyle = sql_standard", interval, "interval"),
    ],
)
def test_settings_that_change_a_reading(db, setting, spell, column_type):
    db.execute(REFERENCE)
    db.execute(f"SET {setting}")
    most = 0.2 if setting.endswith("MDY") or setting.endswith("DMY") else 0.9
    assert check(db, column_type, spellings(random.Random(SEED), spell)) < most


def test_local_times_around_changes_of_offset(db):
    rng = random.Random(SEED)
    db.execute(REFERENCE)
    for zone in ZONES:
        db.execute("SELECT set_config('TimeZone', %s, false)", [zone])
        around_changes = db.execute(
            "SELECT to_char(day::timestamp + step * interval '30 min', 'YYYY-MM-DD HH24:MI')"
            " FROM generate_series(timestamptz '2011-01-01', '2012-01-01', '24 h') day,"
            " generate_series(-2, 60) step"
            " WHERE extract(timezone FROM day) <> extract(timezone FROM day + '24 h')"
        ).fetchall()
        new_year = [
            f"{day} {hour:02}:30"
            for day in ("2010-12-31", "2011-01-01", "2011-01-02")
            for hour in (0, 1, 22, 23)
        ]
        texts = spellings(rng, moment, 200) + new_year + [text for (text,) in around_changes]
        assert check(db, "timestamptz", texts) < (0.35 if "," not in zone else 0.8), zone


def test_number_styles(db):
    rng = random.Random(SEED)
    numbers = [Decimal(rng.randint(-(10**9), 10**9)) // 10 ** rng.randint(0, 9) for _ in range(99)]
    numbers = [number / 100 for number in numbers]
    for point, thousands in [(",", "."), (".", ","), (",", "\u202f"), ("·", "'")]:
        table = str.maketrans({".": point, ",": thousands})
        lines = [f"{number:,f}".translate(table) for number in numbers]
        lines += [bad.translate(table) for bad in ["1,23", "1,2345", ",123", "1234,567", "1.2,345"]]
        options = {"decimal": point, "thousands": thousands, "on_error": "skip", "header": False}
        # A constraint sends a column to the host, which has to agree.
        db.execute("CREATE DOMAIN pg_temp.checked AS numeric CHECK (VALUE < 1e20)")
        found = db.execute(
            "SELECT * FROM gpu_tsv_rows(%s::text, %s) t(a numeric, b float8, c pg_temp.checked)",
            ["".join(f"{s}\t{s}\t{s}\n" for s in lines), psycopg.types.json.Jsonb(options)],
        ).fetchall()
        db.execute("DROP DOMAIN pg_temp.checked")
        assert found == [(number, float(number), number) for number in numbers]


@pytest.mark.parametrize("attributes", [1, 8, 9, 72, 73, 300])
def test_layout_with_nulls_and_padding(db, attributes):
    """record_image_eq() compares stored bytes, which heap_deform_tuple() has to find."""
    rng = random.Random(SEED + attributes)
    samples = {
        "int2": "-7",
        "int4": "70000",
        "int8": "-5000000000",
        "bool": "t",
        "float4": "1.5",
        "numeric": "-12345.678",
        "date": "1999-12-31",
        "timestamp": "2024-02-29 01:02:03",
        "uuid": "0123456789abcdef0123456789abcdef",
        "interval": "1 day",
        "inet": "::1",
        "int8[]": "{1,NULL}",
        "float8[]": "{" + "1," * 20 + "1}",
        # The rest are left to the backend, which puts them in among the kernels' values.
        "macaddr": "08:00:2b:01:02:03",
        '"char"': "c",
        "point": "(1,2)",
        "name": "abc",
        "json": "[1]",
        "path": "[" + "(1,2)," * 9 + "(3,4)]",
        "text": "abc",
        "varchar": "é" * 70,
    }
    types = ["int4", *rng.choices(list(samples), k=attributes - 1)]
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(types))
    text = ""
    for n in range(60):
        nulls = rng.choice([0, 0.05, 0.9])
        values = [r"\N" if rng.random() < nulls else samples[name] for name in types[1:]]
        text += "\t".join([str(n), *values]) + "\n"
    db.execute(f"CREATE TEMP TABLE copied ({columns})")
    with db.cursor().copy("COPY copied FROM STDIN") as copy:
        copy.write(text)
    db.execute("SET gpuxml.batch_size = 700")
    assert db.execute(
        f"SELECT count(*) FROM gpu_tsv_rows(%s::text) t({columns}) JOIN copied c USING (c0)"
        " WHERE record_image_eq(t, c)",
        [text],
    ).fetchone() == (60,)


def test_database_in_another_encoding(device, new_database):
    name = new_database("LATIN1")
    with connect(device, dbname=name) as db:
        db.execute("CREATE EXTENSION gpuxml")
        query = "SELECT * FROM gpu_tsv_rows(%s::bytea, %s) t(n int, a text, b char(3), c name)"
        text = "1\tplain\tab\tx\n2\tdéjà\téé\tñ\n3\t5 €\ta\tx\n".encode()
        assert db.execute(query, [text, '{"on_error": "set_null"}']).fetchall() == [
            (1, "plain", "ab ", "x"),
            (2, "déjà", "éé ", "ñ"),
            (3, None, "a  ", "x"),
        ]
        with pytest.raises(psycopg.errors.UntranslatableCharacter, match="line 3, row 3, column a"):
            db.execute(query, [text, "{}"])
