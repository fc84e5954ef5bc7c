"""Times inputs that once took minutes or ignored a cancel, on the server that PGHOST names.

It fails if one is slow, gives another result, or holds off a cancel for over a second.
"""

import argparse
import sys
import time

import psycopg

QUICK_SECONDS = 1.5
CANCEL_SECONDS = 1
TIMEOUT_SECONDS = 0.5
REFUSED = "54000"


def nested(depth, inner="''"):
    return f"repeat('<a>', {depth}) || {inner} || repeat('</a>', {depth})"


def numbered(pattern, count, separator=""):
    joined = f"string_agg(format('{pattern}', i), '{separator}')"
    return f"(SELECT {joined} FROM generate_series(1, {count}) i)"


def rows(row_path, path, kind="text", select="count(x)"):
    call = f"""gpu_xml_rows((TABLE input), '{row_path}', '{{"x": "{path}"}}')"""
    return f"SELECT {select} FROM {call} t(x {kind})"


CHECK = "SELECT well_formed FROM gpu_xml_check((TABLE input))"
SETS = f"'<i>' || {numbered('<a>%s</a>', 50000)} || {numbered('<b>-%s</b>', 50000)} || '</i>'"
SAME = "'<i>' || repeat('<a>1</a><b>1</b>', 50000) || '</i>'"
FLAT = "'<r>' || repeat('<i/>', 100000) || 'x</r>'"
DEEP = nested(30000)
WIDE_ROW = "'<i>' || repeat('<a>' || repeat('x', 200) || '</a>', 9900) || '</i>'"

# A document, a statement, and its result or SQLSTATE.
QUICK = {
    "equal sets": (SETS, rows("/i", "a = b", "bool", "x"), False),
    "ordered sets": (SETS, rows("/i", "a < b", "bool", "x"), False),
    "unequal sets": (SAME, rows("/i", "a != b", "bool", "x"), False),
    "a set and none": (SETS, rows("/i", "a = c", "bool", "x"), False),
    "a set and a count": (SAME, rows("/i", "a = count(b)", "bool", "x"), False),
    "a long part": (
        "'<i><a>' || repeat('x', 400000) || '</a><b>' || repeat('x', 50000) || 'y</b></i>'",
        rows("/i", "contains(a, b)", "bool", "x"),
        False,
    ),
    "deep descendants": (DEEP, rows("/a", ".//a", "text[]", "cardinality(x)"), 29999),
    "deep rows": (DEEP, rows("//a", "."), 30000),
    "the parent of many": (FLAT, rows("/r/i", ".."), 100000),
    "the ancestor of many": (FLAT, rows("/r/i", "ancestor::r"), 100000),
    "counted ancestors": (nested(1000), rows("//a", "count(ancestor::*)", "int", "sum(x)"), 499500),
    "positions under any name": (FLAT, rows("/r/*", "#position", "int", "max(x)"), 100000),
    "a long value in an array": (
        "'<r><a>' || repeat('x', 1000000) || '</a></r>'",
        rows("/r", "a", "text[]", "length(x[1])"),
        1000000,
    ),
    "deep absolute paths": (DEEP, rows("//a", "/a/@n"), REFUSED),
    "deep ancestors": (DEEP, rows("//a", "ancestor::b"), REFUSED),
    "deep steps": (DEEP, rows("//x//a", "@n"), REFUSED),
    "deep predicates": (nested(30000, "repeat('<b/>', 9000)"), rows("//a[.//b]", "@n"), REFUSED),
    "deep searches": (DEEP, rows("//a", ".//b"), REFUSED),
    "many attributes": (
        f"""'<r>' || repeat('<i ' || {numbered('a%s="1"', 2000, " ")} || '/>', 400) || '</r>'""",
        CHECK,
        True,
    ),
    "a long enumeration": (
        f"'<!DOCTYPE r [<!ATTLIST r a (' || {numbered('v%s', 50000, '|')} || ') #IMPLIED>]><r/>'",
        CHECK,
        REFUSED,
    ),
    "many entities": (
        f"""'<!DOCTYPE r [' || {numbered('<!ENTITY e%s "v">', 300000)} || ']><r/>'""",
        CHECK,
        REFUSED,
    ),
}

# These ask for the product of two large numbers, or give one work-item a great deal.
ENDLESS = {
    "each row with each": (
        f"'<r>' || {numbered('<i>%s</i>', 300000)} || '</r>'",
        rows("/r/i", "../i = @k", "bool"),
    ),
    "each mark with each": (
        f"'<r>' || {numbered('<i>%s</i>', 300000)} || '</r>'",
        rows("/r/i[../i = @k]", "."),
    ),
    "a long text for each row": (
        "'<r><t>' || repeat('x', 50000000) || '</t>' || repeat('<i/>', 10000) || '</r>'",
        rows("/r/i", "contains(../t, ''y'')", "bool"),
    ),
    "nested sets": (nested(1000, "repeat('<b>1</b><c>2</c>', 200000)"), rows("//a", ".//b = .//c")),
    "siblings in libxml2": (
        "'<r>' || repeat('<i>' || repeat('<a/>', 19000) || '</i>', 20) || '</r>'",
        rows("/r/i", "count(a/following-sibling::a[following-sibling::b or 1])"),
    ),
    "sets in libxml2": (
        f"'<r>' || repeat('<i>' || {numbered('<a>xx%s</a><b>xx-%1$s</b>', 4900)} || '</i>', 20)"
        " || '</r>'",
        rows("/r/i", "(a = b) + (b = a) + (a < b) + count(.//. | .//.)"),
    ),
    "a parent's text in libxml2": (WIDE_ROW, rows("/i", "count(a[string-length(..) > 0])")),
    "a row's text in libxml2": (WIDE_ROW, rows("/i", "+".join(["string-length()"] * 500))),
    "constants in libxml2": (WIDE_ROW, rows("/i", f"count(a[{'+'.join('1' * 2000)} > 0])")),
    "joined texts in libxml2": (WIDE_ROW, rows("/i", f"concat({','.join('.' * 500)})")),
    "equal texts in libxml2": (WIDE_ROW, rows("/i", "(a != a) + 1")),
    "nested texts in libxml2": (
        nested(250, "repeat('1', 130000)"),
        rows("/a", "+".join(["sum(.//a) + (.//a < 1)"] * 100)),
    ),
    "unions in libxml2": (
        "'<i>' || repeat('<a/><b/>', 9900) || '</i>'",
        rows("/i", f"0 + count({'(b | a | ' * 30}a{')' * 30})"),
    ),
    "a long near miss": (
        "repeat('a', 3000000)",
        "SELECT gpu_contains(ARRAY[repeat('a', 65000) || 'b'], (TABLE input))",
    ),
    "keywords within keywords": (
        "repeat('a', 300000)",
        "SELECT cardinality(gpu_matches("
        "ARRAY(SELECT repeat('a', i) FROM generate_series(1, 4000) i), (TABLE input)))",
    ),
    "near misses in a filter": (
        r"repeat(repeat('a', 250000) || E'\n', 40)",
        """SELECT count(*) FROM gpu_tsv_rows((TABLE input), '{"header": false}') t(x text)
           WHERE gpu_contains(ARRAY[repeat('a', 60000) || 'b'], x)""",
    ),
    "a huge field of escapes": (
        """'"' || repeat('""', 30000000) || '"'""",
        """SELECT length(x) FROM gpu_csv_rows((TABLE input), '{"header": false}') t(x text)""",
    ),
    "many enumerations": (
        f"'<!DOCTYPE r [' || repeat('<!ATTLIST r a (' || {numbered('v%s', 5000, '|')}"
        " || ') #IMPLIED>', 250) || ']><r/>'",
        CHECK,
    ),
}


def run(db, document, statement, timeout):
    """The result or SQLSTATE, and the seconds that it took."""
    db.execute(f"DROP TABLE IF EXISTS input; CREATE TEMP TABLE input AS SELECT {document} AS text")
    db.execute(f"SET statement_timeout = {int(timeout * 1000)}")
    start = time.monotonic()
    try:
        (result,) = db.execute(statement).fetchone() or [None]
    except psycopg.DatabaseError as error:
        result = error.sqlstate
    seconds = time.monotonic() - start
    db.execute("RESET statement_timeout")
    return result, seconds


def warm_up(db):
    """Builds the kernels, which is not what is timed here."""
    tiny = nested(70, "'<b>1</b><i/>'")
    for _, statement, *_ in [*QUICK.values(), *ENDLESS.values()]:
        run(db, tiny, statement, 0)
    for name in ["the parent of many", "a long value in an array"]:
        run(db, *QUICK[name][:2], 60)


def count_misses(device):
    misses = 0
    with psycopg.connect(autocommit=True) as db:
        db.execute("CREATE EXTENSION IF NOT EXISTS gpuxml; SET jit = off")
        db.execute("SELECT set_config('gpuxml.device', %s, false)", [device])
        warm_up(db)
        for name, (document, statement, *expected) in (QUICK | ENDLESS).items():
            allowed = QUICK_SECONDS if expected else TIMEOUT_SECONDS + CANCEL_SECONDS
            result, seconds = run(db, document, statement, allowed if expected else TIMEOUT_SECONDS)

            # A fast device may finish an endless one in time.
            is_miss = seconds > allowed or (bool(expected) and [result] != expected)
            misses += is_miss
            print(
                f"{'MISS' if is_miss else 'ok':4} {device:5} {seconds:5.2f} s  {name}: {result}",
                flush=True,
            )
    return misses


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["host", "cpu"])
    sys.exit(sum(map(count_misses, parser.parse_args().devices)) > 0)


if __name__ == "__main__":
    main()
