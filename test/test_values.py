"""Every type that kernels convert, against the type's input function."""

import random
import struct
from decimal import Decimal, localcontext

import psycopg
import pytest
from conftest import SEED, connect

COUNT = 600
ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia"]

# A record's field is read as COPY reads one: by the input function, with the typmod.
REFERENCE = """
CREATE FUNCTION pg_temp.reference(spelling text, type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT concat_ws(''|'', v, record_send(ROW(v))) FROM (SELECT (%L::%s).*) t(v)',
                   format('("%s")', spelling), type) INTO result;
    RETURN result;
EXCEPTION WHEN data_exception THEN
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


def damage(rng, text):
    at = rng.randint(0, len(text))
    return text[:at] + rng.choice(["", *" 0-+.:/eETZ_,gé\x01\x10"]) + text[at + rng.randint(0, 1) :]


def spellings(rng, spell):
    texts = []
    while len(texts) < COUNT:
        text, dice = spell(rng), rng.random()
        text = damage(rng, text) if dice < 0.2 else f" {text}  " if dice < 0.25 else text
        if text.strip():
            texts.append(text)
    return texts


def check(db, column_type, texts):
    """Compares, and returns the share of the good values that needed the input function."""
    db.execute(f"CREATE TYPE pg_temp.holder AS (v {column_type})")
    expected = db.execute(
        "SELECT n::int, r FROM unnest(%s::text[]) WITH ORDINALITY u(s, n),"
        " pg_temp.reference(s, 'pg_temp.holder') r WHERE r IS NOT NULL",
        [texts],
    ).fetchall()
    db.execute("DROP TYPE pg_temp.holder")
    found = db.execute(
        "SELECT n, concat_ws('|', v, record_send(ROW(v))) FROM gpu_tsv_rows(%s::text,"
        f""" '{{"header": false, "on_error": "skip"}}') t(n int, v {column_type})""",
        ["".join(f"{n}\t{text}\n" for n, text in enumerate(texts, 1))],
    ).fetchall()
    assert [(texts[n - 1], value) for n, value in sorted(set(found) ^ set(expected))] == []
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
}


@pytest.mark.parametrize("spell", CASES)
def test_values_equal_the_input_function(db, spell):
    rng = random.Random(SEED)
    db.execute(REFERENCE)
    for column_type in CASES[spell]:
        assert check(db, column_type, spellings(rng, spell)) < 0.35, column_type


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
        texts = spellings(rng, moment)[:200] + [text for (text,) in around_changes]
        assert check(db, "timestamptz", texts) < 0.35, zone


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
