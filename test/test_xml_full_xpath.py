"""All of XPath 1.0 inside a row gives what XMLTABLE gives, in kernels or through libxml2."""

import json
import os
import random

import pytest
import xml_generators as generate
from conftest import SEED
from psycopg import errors
from test_xml_paths import gpu_rows, xmltable
from test_xml_shapes import read

ROUNDS = int(os.environ.get("ROUNDS", "150"))
# Releases of libxml2 differ on whether adjacent CDATA sections are one node.
APART = ("]]><![CDATA[", "]]>k<![CDATA[")
KERNEL_AXES = ["", "", "child::", "descendant::", "descendant-or-self::", "self::"]
SIBLING_AXES = ["following-sibling::", "preceding-sibling::"]


class Paths:
    """Random expressions that stay in their row. Unless `is_full`, kernels can run them."""

    def __init__(self, rng, is_full):
        self.rng, self.is_full = rng, is_full

    def step(self, nesting, axes):
        rng = self.rng
        axis = rng.choice(axes)
        tests = [generate.name_test(rng)] * 3 + ["node()"] + ["text()"] * (axis != "self::")
        text = axis + rng.choice(
            tests + ["comment()", "processing-instruction('t')"] * self.is_full
        )
        if nesting and rng.random() < 0.3:
            text += f"[{self.condition(nesting - 1)}]"
        if rng.random() < 0.3 and (self.is_full or axis in ("", "child::")):
            text += rng.choice(["[1]", "[2]", "[last()]", *["[last() - 1]"] * self.is_full])
        return text

    def branch(self, nesting):
        rng = self.rng
        text = self.step(nesting, KERNEL_AXES[:4])
        if rng.random() < 0.4:
            text += "/" + self.step(nesting, KERNEL_AXES + SIBLING_AXES * 2 * self.is_full)
        return text + rng.choice(["", "", "", "/attribute::*", "/@x", "//b"])

    def nodes(self, nesting):
        rng = self.rng
        text = " | ".join(self.branch(nesting) for _ in range(rng.choice([1, 1, 2])))
        picks = ["", "", "[1]", "[2]", "[last()]", "[@x]", "/b", *["[1]/@*"] * self.is_full]
        return f"({text}){rng.choice(picks)}"

    def value(self, nesting):
        a, b = self.nodes(nesting), self.nodes(0)
        choices = [f"{name}({a})" for name in ["string", "count", "name", "normalize-space"]]
        if self.is_full:
            choices += [
                f"concat({a}, '-', ../@x, name(..))",
                f"substring({a}, 2, 3)",
                f"substring-after({a}, {b})",
                f"translate({a}, 'k1', 'X')",
                f"string-length({a}) mod 3 - -count({b}) div 2",
                f"round(sum({a}[. = 1 or . = 2]) * 1.5)",
                f"namespace-uri({a})",
                "concat(ancestor-or-self::*[@y][1]/@y, count(ancestor::*[position() < 3]))",
            ]
        return self.rng.choice(choices)

    def condition(self, nesting):
        nodes = self.nodes(nesting)
        return self.rng.choice([nodes, f"not({nodes})", f"{nodes} = 1", f"{self.value(0)} = '1'"])


def host_converted(db):
    return db.execute("SELECT host_converted FROM gpuxml_last_run()").fetchone()[0]


@pytest.mark.parametrize("is_full", [False, True])
def test_random_paths(db, device, is_full):
    compared = evaluated = 0
    for number in range(ROUNDS if device == "host" else ROUNDS // 5):
        rng = random.Random(f"{SEED} full {number}")
        paths = Paths(rng, is_full)
        document = generate.document(rng).replace(*APART)
        rows = rng.choice(["/a", "/a/*", "/a/*", "/a//b", "/a/node()", "/a/*/@*"])
        rows += rng.choice(["", "", f"[{paths.condition(0)}]"])
        columns = [("text", paths.value(1)), ("text", f"boolean({paths.condition(1)})")]
        expected = list(zip(*(xmltable(db, document, rows, c[1]) for c in columns), strict=True))
        for batch_size in [0, 64]:
            case = f"round {number}, batch {batch_size}: {rows} {columns}\n{document!r}"
            assert gpu_rows(db, document, rows, columns, batch_size) == expected, case
            evaluated += host_converted(db)
        compared += len(expected)
    assert compared > 20 and (evaluated > 0) == is_full


@pytest.mark.parametrize(
    "path",
    ["(../*)[1]", "(/a/*)[2]", "(../node())[last()]", "(../b | ../c/@x)[2]", "(/a//text())[3]"],
)
def test_positions_outside_the_row(db, path):
    rng = random.Random(f"{SEED} outside")
    for _ in range(6):
        document = generate.document(rng, 3).replace(*APART)
        columns = [("text", path), ("text", f"name({path})"), ("text", "count(../node())")]
        expected = [xmltable(db, document, "/a/*", column[1]) for column in columns]
        for batch_size in [0, 64]:
            found = gpu_rows(db, document, "/a/*", columns, batch_size)
            assert found == list(zip(*expected, strict=True)), document


DOCUMENT = """<r xmlns="urn:r" xmlns:d="urn:r" xmlns:h="urn:h" xml:lang="de" k="top"><i>
    <k>a</k><v>3000000000</v><d:k>b</d:k><v>"\\</v><v xsi:nil="true"/>
    <h:b>&lt;<!--c--></h:b><u:x>u</u:x>
    </i></r>"""


@pytest.mark.parametrize(
    ("kind", "path", "expected"),
    [
        ("text", "k[. = 'b']/following-sibling::v[1]", '"\\'),
        ("text[]", "k[1]/following-sibling::v", ["3000000000", '"\\', None]),
        ("text", "k[1]/following-sibling::none", None),
        ("text", "k[1]/following-sibling::v[3]", None),
        ("text", "concat(u:x, h:b, n:b, n:none, ../@k)", "u<<top"),
        ("bigint", "v[1] * 2", 6000000000),
        ("int", "lang('de')", 1),
        ("bool", "lang('en')", False),
        ("float8", "1 div 4", 0.25),
        ("xml", "u:x/preceding-sibling::*[1]", '<h:b xmlns:h="urn:h">&lt;<!--c--></h:b>'),
        ("xml", "concat(h:b, '&')", "&lt;&amp;"),
        ("xml", "h:b/node()[2]", "<!--c-->"),
        ("jsonb", "k[1]/following-sibling::v[1]", 3000000000),
    ],
)
def test_values(db, kind, path, expected):
    assert read(db, DOCUMENT, "/r/i", [(kind, path)], namespaces={"n": "urn:h"}) == [(expected,)]


def test_several_matches_are_a_bad_value(db):
    columns = [("text", "k[1]/following-sibling::v")]
    with pytest.raises(errors.CardinalityViolation):
        read(db, DOCUMENT, "/r/i", columns)
    assert read(db, DOCUMENT, "/r/i", columns, on_error="set_null") == [(None,)]


def test_a_path_takes_the_members_that_it_names(db):
    query = """SELECT rest FROM gpu_xml_rows('<i a="1" b="2"><c>3</c><d>4</d></i>', '/i', %s::jsonb,
               '{"unknown_into": "rest"}') t(n int, rest jsonb)"""
    assert db.execute(query, [json.dumps({"n": "@a + c"})]).fetchone() == ({"@b": "2", "d": "4"},)


@pytest.mark.parametrize(
    ("rows", "path", "name"),
    [
        ("/r/i", "following-sibling::i[1]", "following-sibling::"),
        ("/r/i", "k/following::v", "following::"),
        ("/r/i", "concat(../i, '')", "concat"),
        ("/r/i", "concat(k/../.., '')", "concat"),
        ("/r/i", "sum(//v)", "sum"),
        ("/r/i", "@a + count(ancestor::r[string-length() > 1])", "+"),
        ("/r/i", "id('x')", "id"),
        ("/r/i", "k/following-sibling::v/#id", "following-sibling::"),
        ("/r/i[sum(v) > 1]/k", ".", "sum"),
        ("/r/i[sum(v) > 1][1]", ".", "sum"),
        ("/r/i[position() mod 2 = 0]", ".", "mod"),
        ("(/r/i)[1]", ".", "position after parentheses"),
        ("//node()", ".", "node"),
        ("/", "comment()", "around the root"),
        ("/ | /r", "count(.//.)", "around the root"),
    ],
)
def test_what_cannot_stream_is_refused_by_name(db, rows, path, name):
    with pytest.raises(errors.FeatureNotSupported) as refusal:
        read(db, None, rows, [("text", path)])
    assert name in refusal.value.diag.message_primary


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("<a/>" * 20001, "20000 nodes"),
        ("x" * (2 << 20), "2097152 bytes"),
        ("<a>" * 300 + "</a>" * 300, "256 levels"),
        ("<a>" * 200 + "x" * 200000 + "</a>" * 200, "at each level"),
        (f"<a>{'x' * 20000}</a>", "what is sought"),
    ],
    ids=["nodes", "bytes", "depth", "nested text", "search"],
)
def test_limits(db, row, message):
    document, path = f"<r><i/><i>{row}</i></r>", "substring-after(a, a)"
    for rows, column in [("/r/i", path), (f"/r/i[{path} = '']", "name()")]:
        assert len(read(db, document, rows, [("text", column)], limit=1)) == 1
        with pytest.raises(errors.ProgramLimitExceeded, match=message):
            read(db, document, rows, [("text", column)], on_error="skip")


@pytest.mark.parametrize(
    ("path", "few", "message"),
    [
        ("(a != a) + 1", 1, "two sets"),
        (f"string-length(concat({', '.join('.' * 9)}))", 9 * 2 * 200, "concat"),
    ],
)
def test_limits_on_what_a_path_asks(db, path, few, message):
    def row(count):
        return f"<i>{('<a>' + 'x' * 200 + '</a>') * count}</i>"

    assert read(db, row(2), "/i", [("int", path)]) == [(few,)]
    with pytest.raises(errors.ProgramLimitExceeded, match=message):
        read(db, row(5000), "/i", [("int", path)])
