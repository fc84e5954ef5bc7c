"""DTDs, declared encodings and the leniency options, against expat."""

import json
import random
from xml.etree import ElementTree

import psycopg
import pytest
from conftest import SEED

ATTRIBUTES = ["a", "b", "c"]
PATHS = {"name": "name()", "body": ".", **{name: f"@{name}" for name in ATTRIBUTES}}
WORDS = [
    "x",
    "yz",
    "é",
    "語",
    " ",
    "  ",
    "]",
    ">",
    "?",
    "!",
    "-",
    "&amp;",
    "&lt;",
    "&#32;",
    "&#x41;",
]
LINE_ENDS = ["\n", "\r\n", "\r", "\t", "&#10;", "&#13;", "&#9;"]


class Generator:
    """Random documents whose DTD has entities that use one another, and rules for attributes."""

    def __init__(self, rng):
        self.rng = rng
        self.simple = rng.random() < 0.3  # entities that only name characters, and no rules
        self.phrases = []  # entities without markup
        self.fragments = []

    def some(self, make, most):
        return "".join(make() for _ in range(self.rng.randint(0, most)))

    def word(self):
        kinds = [WORDS, WORDS, self.phrases or WORDS, WORDS if self.simple else LINE_ENDS]
        return self.rng.choice(self.rng.choice(kinds))

    def text(self):
        return self.some(self.word, 4).replace("]]>", "]] >")

    def node(self, depth):
        choice = self.rng.randrange(9)
        if choice < 3 and depth < 3:
            return self.element(depth + 1)
        if choice == 3:
            return self.rng.choice(self.fragments or ["x"])
        if choice == 4:
            shapes = ["<!--{} -->", "<?p {} ?>", "<![CDATA[<{} ]]>", "<!--<?xml ?><!DOCTYPE {} -->"]
            return self.rng.choice(shapes).format(self.text().replace("-", "").replace("?", ""))
        return self.text()

    def element(self, depth):
        name = self.rng.choice("pqr")
        tag = name
        for attribute in self.rng.sample(ATTRIBUTES, self.rng.randint(0, 3)):
            blank = self.rng.choice([" ", "\n"])
            tag += f"{blank}{attribute}='{self.text()}'"
        body = self.some(lambda: self.node(depth), 5)
        return f"<{tag}>{body}</{name}>" if body else f"<{tag}/>"

    def declaration(self, number):
        choice = 0 if self.simple else self.rng.randrange(4)
        if choice == 3:
            kind = self.rng.choice(["CDATA", "NMTOKENS"])
            default = self.rng.choice(["#IMPLIED", f'"{self.text()}"'])
            element, attribute = self.rng.choice("pq"), self.rng.choice(ATTRIBUTES)
            return f"<!ATTLIST {element} {attribute} {kind} {default}>\n"
        value = self.node(1) + self.node(2) if choice == 2 else self.text() + "x" * self.simple
        (self.fragments if choice == 2 else self.phrases).append(f"&e{number};")
        return f'<!ENTITY e{number} "{value}">\n'

    def document(self):
        subset = "".join(self.declaration(i) for i in range(self.rng.randint(0, 8)))
        encoding = self.rng.choice(["UTF-8", "ISO-8859-1", "EUC-JP", "windows-1251"])
        body = f"<!DOCTYPE p [{subset}]>\n{self.element(0)}"
        body = body.encode(encoding, "replace").decode(encoding)
        return f'<?xml version="1.0" encoding="{encoding}"?>{body}'.encode(encoding), body


def expat_rows(body):
    """The rows that PATHS should give, or None if the document is malformed."""
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError:
        return None
    return [(e.tag, "".join(e.itertext()), *map(e.get, ATTRIBUTES)) for e in root.iter()]


def damaged(rng, body):
    at = rng.randrange(len(body))
    insert = rng.choice(["", "", "<", ">", "&", '"', "'", "]]>", "&e1;", "&e2;", "&#60;", "&#38;"])
    return body[:at] + insert + body[at + (insert == "") :]


def rows(db, source, **options):
    columns = ", ".join(f"{name} text" for name in PATHS)
    db.execute("SET client_min_messages = error")
    query = f"SELECT * FROM gpu_xml_rows(%s, '//*', %s, %s) AS t({columns})"
    return db.execute(query, [source, json.dumps(PATHS), json.dumps(options)]).fetchall()


def check(db, source, **options):
    query = "SELECT * FROM gpu_xml_check(%s, %s)"
    return db.execute(query, [source, json.dumps(options)]).fetchone()


def sound_documents(rng, count):
    made = (Generator(rng).document() for _ in range(count))
    return [(saved, expected) for saved, body in made if (expected := expat_rows(body))]


@pytest.mark.parametrize("batch", [0, 64, 1000])
def test_rows_agree_with_expat(db, batch):
    documents = sound_documents(random.Random(SEED + batch), 40 if batch == 64 else 200)
    expected = [row for _, some in documents for row in some]
    db.execute(f"SET gpuxml.batch_size = {batch}")
    assert len(documents) > 20
    assert rows(db, [saved for saved, _ in documents]) == expected
    assert rows(db, b"<p/>\n" + b"\n".join(saved for saved, _ in documents))[1:] == expected


def test_verdicts_agree_with_expat(db):
    rng = random.Random(SEED)
    verdicts = set()
    for _ in range(300):
        body = damaged(rng, Generator(rng).document()[1])
        well_formed = check(db, body.encode())[0]
        assert well_formed == (expat_rows(body) is not None), body
        verdicts.add(well_formed)
    assert verdicts == {True, False}


@pytest.mark.parametrize("batch", [0, 64])
def test_errors_keep_their_place(db, batch):
    rng = random.Random(SEED)
    db.execute(f"SET gpuxml.batch_size = {batch}")
    for _ in range(40):
        body = Generator(rng).document()[1]
        if expat_rows(body):
            saved = body.encode()
            at = saved.rindex(b"<", 0, len(saved) - 1) if not body.endswith("/>") else len(saved)
            saved = saved[:at] + b"\x01" + saved[at:]
            assert check(db, saved)[:3] == (False, len(saved[: at + 1].splitlines()), at), body


def test_every_seam_between_pieces(db):
    """The filter works on 32 kB at a time; each byte of the tail gets a turn at the seam."""
    head = "<!DOCTYPE p [<!ENTITY e '<q>é</q>'><!ATTLIST q a NMTOKENS ' d '>]><p>"
    tail = "&e;<!--&e;--><![CDATA[&e;]]><q a=' &#32;m\r\n n' b='&nbsp;'/><?p &e;?>\uffff&#1;</p>"
    expected = expat_rows(
        head + tail.replace("&nbsp;", "\xa0").replace("\uffff&#1;", "\ufffd\ufffd")
    )
    sizes = range(32768 - len(tail) - 30, 32768 + 10)
    documents = [f"{head}<!--{' ' * size}-->{tail}".encode() for size in sizes]
    found = rows(db, documents, html_entities=True, invalid_chars="replace")
    assert found == expected * len(documents)


def nested_entities(levels, width, leaf, sign="&"):
    kind = "% " if sign != "&" else ""
    subset = f'<!ENTITY {kind}e0 "{leaf}">'
    for level in range(1, levels + 1):
        subset += f'<!ENTITY {kind}e{level} "{f"{sign}e{level - 1};" * width}">'
    return subset


@pytest.mark.parametrize(
    ("subset", "body"),
    [
        pytest.param(nested_entities(12, 10, "lol"), "&e12;", id="text"),
        pytest.param(nested_entities(12, 10, "<q/>"), "&e12;", id="markup"),
        pytest.param(nested_entities(12, 10, "lol"), "<q a='&e12;'/>", id="attribute"),
        pytest.param(nested_entities(12, 10, "l") + "<!ATTLIST q a ID '&e12;'>", "", id="default"),
        pytest.param(nested_entities(100, 1, "x"), "&e100;", id="deep"),
        pytest.param(nested_entities(0, 0, "x" * 50000), "<q>&e0;</q>" * 50000, id="wide"),
        pytest.param(f"<!ATTLIST q a CDATA '{'x' * 50000}'>", "<q/>" * 50000, id="wide-default"),
        pytest.param(nested_entities(12, 10, "<!---->", "&#37;") + "%e12;", "", id="parameter"),
    ],
)
def test_bombs_are_refused(db, subset, body):
    query = "SELECT count(*) FROM gpu_xml_rows(%s::text, '/p/q') AS t(a text)"
    refusal = (psycopg.errors.ProgramLimitExceeded, psycopg.errors.InvalidXmlDocument)
    with pytest.raises(refusal, match="exceeds the limit|malformed DOCTYPE"):
        db.execute(query, [f"<!DOCTYPE p [{subset}]><p>{body}</p>"])


@pytest.mark.parametrize("uses", [1100, 10000])
def test_parameter_entities_may_expand_to_megabytes(db, uses):
    """From 2.12 on, libxml2 has a bound of its own that is far lower than ours."""
    subset = f"<!ENTITY % note '<!--{'x' * 1000}-->'>{'%note;<!---->' * uses}<!ENTITY e 'text'>"
    query = """SELECT a FROM gpu_xml_rows(%s::text, '/p', '{"a": "."}') AS t(a text)"""
    assert db.execute(query, [f"<!DOCTYPE p [{subset}]><p>&e;</p>"]).fetchall() == [("text",)]


def test_a_bomb_of_nothing_costs_nothing(db):
    document = f"<!DOCTYPE p [{nested_entities(30, 10, '')}]><p a='&e30;'>&e30;</p>"
    assert rows(db, document.encode()) == [("p", "", "", None, None)]


def test_nothing_external_is_read(db, server_folder):
    subset, text = server_folder / "subset.dtd", server_folder / "text.txt"
    subset.write_text("<!ENTITY e 'outside'>")
    text.write_text("outside")
    for doctype, message in [
        (f"SYSTEM '{subset}'", "not defined"),
        (f"[<!ENTITY % s SYSTEM 'file://{subset}'>%s;]", "not defined"),
        (f"[<!ENTITY e SYSTEM '{text}'>]", "is external"),
    ]:
        for options in [{}, {"dtd": f"<!ENTITY % s SYSTEM '{subset}'>%s;"}]:
            with pytest.raises(psycopg.Error, match=message):
                rows(db, f"<!DOCTYPE p {doctype}><p>&e;</p>".encode(), **options)
