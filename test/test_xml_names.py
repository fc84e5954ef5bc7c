"""What an XML file has that its columns do not expect, and elements as JSON."""

import json
import random
import xml.etree.ElementTree as ET

import psycopg
import pytest
import xml_generators as generate
from conftest import SEED
from psycopg import errors


@pytest.fixture(params=[0, 64], autouse=True)
def batch_size(db, request):
    db.execute(f"SET gpuxml.batch_size = {request.param}")


def rows(db, source, row_path, columns, paths=None, **options):
    return db.execute(
        f"SELECT * FROM gpu_xml_rows(%s::text, %s, %s::jsonb, %s::jsonb) AS t({columns})",
        [source, row_path, json.dumps(paths or {}), json.dumps(options)],
    ).fetchall()


def load(db, source, row_path, columns, paths=None, **options):
    """The rows, and the NOTICEs."""
    notices = []

    def note(notice):
        if notice.severity_nonlocalized == "NOTICE":
            notices.append(notice.message_primary)

    kind = "text[]" if isinstance(source, list) else "text"
    db.add_notice_handler(note)
    try:
        with db.transaction(force_rollback=True):
            db.execute(f"CREATE TEMP TABLE t ({columns})")
            db.execute(
                f"SELECT gpu_xml_load('t', %s::{kind}, %s, %s::jsonb, %s::jsonb)",
                [source, row_path, json.dumps(paths or {}), json.dumps(options)],
            )
            return db.execute("TABLE t").fetchall(), notices
    finally:
        db.remove_notice_handler(note)


def shred(db, source, tables, **options):
    return db.execute(
        "SELECT rows_loaded, rows_rejected FROM gpu_xml_shred(%s::text, %s::jsonb, %s::jsonb)",
        [source, json.dumps(tables), json.dumps(options)],
    ).fetchall()


FILLER = '<i id="1"/>' * 30


@pytest.mark.parametrize(
    ("column", "name"),
    [("price", "prise"), ("price", "Pirce"), ("colour", "x:color"), ("unit_price", "@UnitPrices")],
)
def test_a_near_miss_is_an_error(db, column, name):
    row = f'<i id="2" {name[1:]}="3"/>' if name[0] == "@" else f'<i id="2"><{name}>3</{name}></i>'
    document, columns = f"<r>{FILLER}{row}{FILLER}</r>", f"id int, {column} int DEFAULT 0"
    for on_error in ["stop", "skip"]:
        with pytest.raises(errors.UndefinedColumn, match=f'"{column}" matched nothing.*"{name}"'):
            load(db, document, "/r/i", columns, on_error=on_error)
    assert (2, 3) in load(db, document, "/r/i", columns, {column: name})[0]
    assert (2, 0) in load(db, document, "/r/i", columns, unknown="ignore")[0]
    later = document.replace("</r>", f"<i><{column}>4</{column}></i></r>")
    assert load(db, later, "/r/i", columns)[0][-1] == (None, 4)


def test_other_names_are_no_near_miss(db):
    document = '<r><i line1="a" alt="1" price="2"><weight>3</weight></i></r>'
    found = load(db, document, "/r/i", "line2 text, lat int, price int, prize int, width int")
    assert found == ([(None, None, 2, None, None)], ['no column takes "@line1", "@alt", "weight"'])


def test_a_near_miss_among_very_many_names(db):
    many = "".join(f"<i><n{i}/></i>" for i in range(1500))
    with pytest.raises(errors.UndefinedColumn, match="prise"):
        load(db, f"<r>{many}<i><prise/></i></r>", "/r/i", "price int")


@pytest.mark.parametrize("other", ["<error>Access denied</error>", "<error/>", "<html><p/></html>"])
def test_a_foreign_root_is_an_error(db, other):
    good = f"<r>{FILLER}</r>"
    for documents in [[good, other], [good, other, good]]:
        with pytest.raises(errors.NoDataFound, match="in document 2"):
            load(db, documents, "/r/i", "id int", on_error="skip")
    for source in [other, good + other, other + good]:
        with pytest.raises(errors.NoDataFound, match='root element is "(error|html)"'):
            load(db, source, "/r/i", "id int")
    assert len(load(db, [good, other], "/r/i", "id int", allow_empty=True)[0]) == 30
    assert len(load(db, [good, "<r/>", '<s><i id="1"/></s>'], "/r/i | /s/i", "id int")[0]) == 31
    assert len(load(db, [good, "<r v='2'><i/></r>"], "/r[not(@v)]/i", "id int")[0]) == 30
    assert len(rows(db, good + other, "/r/i", "id int")) == 30


@pytest.mark.parametrize(
    ("content", "kind", "expected"),
    [
        ("<v><n>1</n><n>2</n></v>", "int[]", [1, 2]),
        (
            "<v k='1'>\n <n>1</n> <!-- - --> <m/>\n</v><v>3</v><v><n>4</n></v>",
            "int[]",
            [1, None, 3, 4],
        ),
        ("<v> <n>a</n> </v>", "text[]", ["a"]),
        ("<v>a<b>b</b><b>c</b></v>", "text[]", ["abc"]),
        ("<v><b>a</b><b>b</b><![CDATA[c]]></v>", "text", "abc"),
        ("<v> <n>1</n> </v>", "int", 1),
        ("<v><n>1</n><n>2</n></v>", "xml", "<v><n>1</n><n>2</n></v>"),
        ("<v><n>1</n><n>2</n></v>", "jsonb", {"n": ["1", "2"]}),
        ("<v><n>1</n><n>2</n></v>", "int", None),
        ("<v>10<unit code='EUR'/> <note> </note></v>", "int", 10),
        ("<v>10<tax>2</tax></v>", "int", None),
        ("<v>1<br/>2</v>", "numeric", None),
        ("<v><w>10<tax><n>2</n></tax></w></v>", "int[]", None),
        ("<v>\n<n>1</n>\n<m>2</m>\n</v>", "text", None),
        ("<v><w><n>1</n><n>2</n></w></v>", "int", None),
        ("<v><w>1</w><w><n>1</n><n>2</n></w></v>", "int[]", None),
    ],
)
def test_elements_that_hold_only_elements(db, content, kind, expected):
    document = f"<r><i>{content}</i></r>"
    assert rows(db, document, "/r/i", f"v {kind}", on_error="set_null") == [(expected,)]
    if expected is None:
        with pytest.raises(errors.CardinalityViolation, match='holds several.*column "v"'):
            rows(db, document, "/r/i", f"v {kind}")
        joined = "".join(ET.fromstring(content).itertext())
        assert rows(db, document, "/r/i", "v text", {"v": "v"}) == [(joined,)]


def as_json(element):
    """The reference. Prefixes have been kept from the parser."""
    result = {f"@{k}": v for k, v in element.attrib.items() if not k.startswith("xmlns")}
    if not result and len(element) == 0:
        return element.text or ""
    for name in {child.tag for child in element}:
        values = [as_json(child) for child in element if child.tag == name]
        result[name] = values if len(values) > 1 else values[0]
    text = (element.text or "") + "".join(child.tail or "" for child in element)
    return result | ({"#text": text} if text.strip(" \t\r\n") else {})


def test_random_elements_as_json(db):
    rng = random.Random(f"{SEED} json")
    paths = {"own": ".", "children": "*[* or @*]", "up": ".."}
    compared = 0
    for _ in range(12):
        document = generate.document(rng).replace("p:", "p-").replace(":p", "-p")
        document = document.replace("xmlns-p", "ns").replace("k l", "k\\l")
        root = ET.fromstring(document)
        expected = [
            (
                as_json(child),
                [as_json(inner) for inner in child if len(inner) or inner.attrib] or None,
                as_json(root),
            )
            for child in root
            if len(child) or child.attrib
        ]
        assert (
            rows(db, document, "/a/*[* or @*]", "own jsonb, children jsonb[], up json", paths)
            == expected
        )
        compared += len(expected)
    assert compared > 5


def test_json_from_plain_text_and_nil(db):
    document = """<r xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><i d="[1]">
        <a xmlns="u">{"x": 1}</a><b xsi:nil="true"/>
        <c><n xsi:nil="1"/><m xsi:nil="1" why="?"/></c></i></r>"""
    assert rows(db, document, "/r/i", "a jsonb, b jsonb, c jsonb, d json") == [
        ({"x": 1}, None, {"n": None, "m": {"@xsi:nil": "1", "@why": "?"}}, [1])
    ]


ITEMS = """<r>
    <i id="1" xmlns:x="u"><PostId>1</PostId><to><city>A</city></to><tag>a</tag><tag>b</tag></i>
    <i id="2" k="v">text<post_id>2</post_id><PostId>3</PostId><e>1</e>
      <f g="h"><j/></f><e>"2"</e></i>
    <i id="3"><deep><down z="1"/></deep><e/></i></r>"""
COLUMNS = "id int, post_id int, city text, tag text[], z int"
PATHS = {"city": "to/city", "z": ".//@z"}


def test_unknown_into(db):
    found = rows(db, ITEMS, "/r/i", f"rest jsonb, {COLUMNS}", PATHS, unknown_into="rest")
    assert found == [
        (None, 1, 1, "A", ["a", "b"], None),
        (
            {"@k": "v", "PostId": "3", "e": ["1", '"2"'], "f": {"@g": "h", "j": ""}},
            2,
            2,
            None,
            None,
            None,
        ),
        ({"e": ""}, 3, None, None, None, 1),
    ]
    assert load(db, ITEMS, "/r/i", f"rest jsonb, {COLUMNS}", PATHS, unknown_into="rest") == (
        found,
        [],
    )
    with pytest.raises(errors.InvalidParameterValue, match="cannot have a path"):
        rows(db, ITEMS, "/r/i", "rest jsonb", {"rest": "."}, unknown_into="rest")


def test_unknown_names_are_listed_or_refused(db):
    assert load(db, ITEMS, "/r/i", COLUMNS, PATHS)[1] == [
        'no column takes "@k", "PostId", "e", "f"'
    ]
    assert load(db, ITEMS, "/r/i", COLUMNS, PATHS, unknown="ignore")[1] == []
    assert load(db, ITEMS, "/r/i", "whole xml", {"whole": "."})[1] == []
    assert load(db, ITEMS, "/r/i", "id int, words text", {"words": "."})[1] == [
        'no column takes "@k"'
    ]
    for on_error in ["stop", "skip", "set_null"]:
        with pytest.raises(psycopg.DataError, match='(?s)attribute "k".*line 3, row 2'):
            rows(db, ITEMS, "/r/i", COLUMNS, PATHS, unknown="error", on_error=on_error)
    assert len(rows(db, ITEMS, "/r/i", COLUMNS, PATHS, unknown="error", limit=1)) == 1
    with pytest.raises(errors.InvalidTextRepresentation):
        rows(db, ITEMS.replace('"1"', '"x"'), "/r/i", COLUMNS, PATHS, unknown="error")


def test_a_shred_takes_what_any_of_its_tables_takes(db):
    db.execute("CREATE TEMP TABLE o (n int); CREATE TEMP TABLE l (item text, day text)")
    document = "<r><o n='1'><day>Mo</day><ls><l item='a'/></ls></o><o n='2'><ls> </ls></o></r>"
    tables = [
        {"table": "o", "row_path": "/r/o"},
        {"table": "l", "row_path": "/r/o/ls/l", "paths": {"day": "../../day"}},
    ]
    assert shred(db, document, tables, unknown="error") == [(2, 0), (1, 0)]
    with pytest.raises(psycopg.DataError, match='element "ls"'):
        shred(db, document.replace("<ls> ", "<ls><other/>"), tables, unknown="error")


def test_rows_inside_a_skipped_row_are_rejected(db):
    rng = random.Random(f"{SEED} inside")
    good = {name: [] for name in "abc"}
    rejected = dict.fromkeys("abc", 0)
    numbers = iter(range(10000))

    def element(depth, is_inside):
        name, number, is_bad = rng.choice("abc"), next(numbers), rng.random() < 0.15
        if is_bad or is_inside:
            rejected[name] += 1
        else:
            good[name].append((number,))
        children = (element(depth - 1, is_bad or is_inside) for _ in range(rng.randint(0, depth)))
        return f"<{name} n='{'x' if is_bad else number}'>{''.join(children)}</{name}>"

    document = f"<r>{''.join(element(4, False) for _ in range(12))}</r>"
    for name in "abc":
        db.execute(f"CREATE TEMP TABLE {name} (n int)")
    db.execute("CREATE TEMP TABLE bad OF gpu_reject")
    tables = [{"table": name, "row_path": f"//{name}"} for name in "abc"]
    counts = shred(db, document, tables, on_error="skip", reject_table="bad")
    assert counts == [(len(good[name]), rejected[name]) for name in "abc"]
    assert {name: db.execute(f"TABLE {name}").fetchall() for name in "abc"} == good
    assert db.execute("SELECT count(*) FROM bad").fetchone() == (sum(rejected.values()),)


def test_a_prefix_for_no_namespace(db):
    document = (
        "<r k='1'><a>1</a><a xmlns='u'>2</a><g xmlns='u'><a xmlns=''>3</a></g><p:a>4</p:a></r>"
    )
    paths = {"a": ".//no:a", "k": "@no:k"}
    assert rows(db, document, "/r", "a int[], k int", paths, namespaces={"no": ""}) == [([1, 3], 1)]
