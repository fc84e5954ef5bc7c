"""The values of XML that takes special ways to stay near linear. slow_inputs.py times it."""

import random
import xml.etree.ElementTree as ET

import psycopg
import pytest
import xml_generators as generate
from conftest import SEED
from test_xml_paths import xmltable
from test_xml_shapes import IN_TEXT, read


def check_with_xmltable(db, document, rows, paths, batch_sizes=(0, 64)):
    expected = list(zip(*(xmltable(db, document, rows, path) for path in paths), strict=True))
    for batch_size in batch_sizes:
        assert read(db, document, rows, [("text", path) for path in paths], batch_size) == expected
    return expected


def test_large_sets_compared(db):
    rng = random.Random(f"{SEED} sets")

    def members(name, values):
        count = rng.choice([0, 1, 7, 8, 9, 40])
        texts = (
            str(rng.choice(values)).replace("1", rng.choice(["1", "&#49;"])) for _ in range(count)
        )
        return [f"<{name} v='{text}'>{text}</{name}>" for text in texts]

    rows = []
    for _ in range(120):
        ranges = [[5], ["x"], ["x", 10], range(100), range(99, 400), range(-90, 1), range(2000)]
        items = members("a", rng.choice(ranges)) + members("b", rng.choice(ranges))
        rng.shuffle(items)
        rows.append(f"<i>{''.join(items)}</i>")
    document = f"<r>{''.join(rows)}</r>"
    paths = [f"a {operator} b" for operator in ["=", "!=", "<", "<=", ">", ">="]]
    paths += ["a/@v = b", "a = count(b)", "a = normalize-space(b)", "a = ../i[1]/b", "a = ../i/b"]
    for column in zip(*check_with_xmltable(db, document, "/r/i", paths, [0, 3000]), strict=True):
        assert set(column) == {"true", "false"}
    check_with_xmltable(db, document, "/r/i[a = b]", ["count(*)"])
    check_with_xmltable(db, document, "/r[i/a = i/b]/i", ["count(*)"], [3000])


def test_long_parts_searched(db):
    rng = random.Random(f"{SEED} contains")
    rows = []
    for _ in range(150):
        pieces = rng.choices(["x", "x", "x", "x", "&#120;", "y", "é", "<![CDATA[x]]>"], k=120)
        start = rng.choice([0, 60, rng.randrange(60)])
        part = pieces[start : start + rng.choice([40, 60])] + rng.choice([[], [], ["y"]])
        rows.append(
            f"<i><a>{''.join(pieces[: rng.choice([20, 120, 120])])}</a><b>{''.join(part)}</b></i>"
        )
    found = check_with_xmltable(db, f"<r>{''.join(rows)}</r>", "/r/i", ["contains(a, b)"], [0])
    assert set(found) == {("true",), ("false",)}


@pytest.mark.parametrize("batch_size", [0, 700])
def test_values_that_nest_deeply(db, batch_size):
    rng = random.Random(f"{SEED} nested")
    opened = "".join(f"<a>{rng.choice(['', *IN_TEXT])}" for _ in range(100))
    closed = "".join(f"{rng.choice(['', *IN_TEXT])}</a>" for _ in range(100))
    document = f"<?xml version='1.0'?><r><a>1<b/></a>{opened}{closed}</r>"
    texts = ["".join(a.itertext()) for a in ET.fromstring(document).iter("a")]
    assert read(db, document, "/r", [("text[]", ".//a")], batch_size) == [(texts,)]
    columns = [("text", "."), ("bool", "contains(., '😀')")]
    assert read(db, document, "//a", columns, batch_size) == [(t, "😀" in t) for t in texts]


def test_a_large_element_that_many_rows_read(db):
    rng = random.Random(f"{SEED} shared")
    groups = (
        "".join("<i/>" + rng.choice([*IN_TEXT, *[""] * 90]) for _ in range(n)) for n in (3, 90, 200)
    )
    document = f"<r><g>{'</g><g>'.join(groups)}</g></r>"
    check_with_xmltable(db, document, "/r/g/i", ["..", "ancestor::g", "normalize-space(..)"])


def test_ancestors_in_any_order(db):
    rng = random.Random(f"{SEED} ancestors")
    paths = ["count(ancestor::*)", "count(ancestor::*/@*)", "count(ancestor::a/b)"]
    paths += ["ancestor::*/@x = @y", "ancestor::*/*/@x > 1", "boolean(ancestor::b/c)"]
    for _ in range(10):
        check_with_xmltable(db, generate.document(rng, 5), "/a//*", paths)


@pytest.mark.parametrize(
    "path", ["/a/@n", "ancestor::b", "count(ancestor::a)", "#document", ".//b"]
)
def test_searches_through_great_depth_are_refused(db, path):
    document = "<a>" * 12000 + "</a>" * 12000
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="more than 1024 levels"):
        read(db, document, "//a", [("text", path)])


def test_great_depth_alone_is_no_fault(db):
    document = "<a>" * 40000 + "<b>x</b>" + "</a>" * 40000
    assert read(db, document, "/a//b", [("text", "."), ("int", "count(ancestor::a)")]) == [
        ("x", 40000)
    ]
    assert read(
        db, document, "//a", [("text", "."), ("int", "../#id")], select="count(*), min(c0)"
    ) == [(40000, "x")]


@pytest.mark.parametrize("count", [31, 32, 33, 34, 500, 2047])
def test_repeats_among_many_attributes(db, count):
    names = [f"a{i}" for i in range(count)]

    def tag(names, end="/>"):
        return "<r><i " + " ".join(f"{name}='{name}'" for name in names) + end + "</r>"

    def check(document):
        return db.execute(
            "SELECT byte_offset, message FROM gpu_xml_check(%s::text)", [document]
        ).fetchone()

    assert read(db, tag(names), "/r/i/@*", [("text", "."), ("text", "name(..)")]) == [
        (n, "i") for n in names
    ]
    for first in [0, count // 2, count - 1]:
        for rest, end in [([], "/>"), (["a1"], "></i>"), (["z"], " ?>")]:
            document = tag([*names, names[first], *rest][:2048], end)
            assert check(document) == (len(tag(names, "")) - 3, f'attribute "a{first}" is repeated')


def is_well_formed(db, subset):
    document = f"<!DOCTYPE r [{subset}]><r/>"
    query = "SELECT well_formed FROM gpu_xml_check(%s::text)"
    return db.execute(query, [document]).fetchone()[0]


def test_limits_of_a_dtd(db):
    def choices(count, name="v"):
        return "|".join(f"{name}{i}" for i in range(count))

    assert is_well_formed(db, f"<!ATTLIST r a ({choices(4000)}) #IMPLIED b ({choices(4000)}) 'v1'>")
    assert is_well_formed(db, f"<!ENTITY e '{choices(20000)}'><!-- {choices(20000)} -->")
    hidden = choices(20000).replace("|", "&#124;")
    for subset in [
        f"<!ATTLIST r a ({choices(20000)}) #IMPLIED>",
        f"<!ENTITY % p '<!ATTLIST r a ({hidden}) #IMPLIED>'>%p;",
        "<!ENTITY e 'v'>" * 100001,
    ]:
        with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="DTD exceeds the limit"):
            is_well_formed(db, subset)
    dtd = "".join(f"<!ENTITY % p{i} '{choices(2000, f'v{i}_')}'>" for i in range(10))
    dtd += f"<!ATTLIST r a ({'|'.join(f'%p{i};' for i in range(10))}) #IMPLIED>"
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match="DTD exceeds the limit"):
        read(db, "<r/>", "/r", [("text", ".")], dtd=dtd, skip_doctype=True)


def test_parameter_entities_may_expand_to_megabytes(db):
    entities = "".join(f"<!ENTITY % {name} '<!-- {'x' * 10000} -->'>" for name in "pq")
    assert is_well_formed(db, entities + "%p;%q;" * 200)
