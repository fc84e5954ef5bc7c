"""gpu_html_text against the html5lib suite, Python's parser and a plain reference."""

import json
import random
import re
from functools import cache
from html.entities import html5
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from conftest import CORPUS, SEED, connect, needs_corpus
from html_reference import layout, random_html, visible_text


def check(db, cases, batch_size=0):
    """Each case is a document and the text to expect."""
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    documents = [document for document, _ in cases]
    [(texts,)] = db.execute("SELECT gpu_html_text_many(%b::text[])", [documents], binary=True)
    for (document, expected), text in zip(cases, texts, strict=True):
        assert text == expected, f"{document!r:.2000}"


@cache
def html5lib_cases():
    kinds = {"Character": "text", "StartTag": "start", "EndTag": "end"}
    cases = []
    for path in sorted((CORPUS / "suites/html5lib-tokenizer/tokenizer").glob("*.test")):
        for test in json.loads(path.read_text()).get("tests", []):
            if test.get("doubleEscaped"):
                test = json.loads(re.sub(r"\\\\u", r"\\u", json.dumps(test)))
            if re.search("[\0\ud800-\udfff]", test["input"]):
                continue
            output = [(kinds.get(kind, "comment"), value) for kind, value, *_ in test["output"]]
            states = test.get("initialStates", ["Data state"])
            openings = [[], ["pre"]] if "Data state" in states else []
            if "PLAINTEXT state" in states:
                openings.append(["plaintext"])
            if "RAWTEXT state" in states and test.get("lastStartTag") == "xmp":
                openings.append(["xmp"])
            for names in openings:
                # The bracket keeps white space at the start from being trimmed.
                prefix = "".join(f"<{name}>[" for name in names)
                tokens = [token for name in names for token in [("start", name), ("text", "[")]]
                cases.append((prefix + test["input"], layout(tokens + output)))
    return cases


@needs_corpus
def test_html5lib(db):
    assert len(html5lib_cases()) > 12000
    check(db, html5lib_cases())


class Tokens(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html.replace("\r\n", "\n"))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.found.append(("start", tag))

    def handle_endtag(self, tag):
        self.found.append(("end", tag))

    def handle_data(self, data):
        self.found.append(("text", data))


@needs_corpus
@pytest.mark.parametrize("batch_size", [0, 4096])
def test_stack_exchange(db, batch_size):
    rows = ElementTree.parse(CORPUS / "real/stackexchange_posts.xml").getroot()
    bodies = [row.get("Body") for row in rows]
    assert len(bodies) > 300
    check(
        db, [(body, layout(Tokens(body).found)) for body in [*bodies, "".join(bodies)]], batch_size
    )


def test_every_name(db):
    check(db, [(f"<pre>[&{name}]", f"[{value}]") for name, value in html5.items()])


@cache
def soup(count, length, encoding="utf-8"):
    rng = random.Random(SEED)
    documents = [random_html(rng, rng.randrange(length)) for _ in range(count)]
    documents = [document.encode(encoding, "ignore").decode(encoding) for document in documents]
    return [(document, visible_text(document, encoding)) for document in documents]


@pytest.mark.parametrize("batch_size", [0, 64, 1000])
def test_tag_soup(db, batch_size):
    check(db, [*soup(4000 if batch_size == 0 else 500, 60), (None, None)], batch_size)


@pytest.mark.parametrize("batch_size", [0, 64, 5000])
def test_long_documents(db, batch_size):
    check(db, soup(20, 4000), batch_size)


def test_long_tokens_take_few_rounds(db):
    filler = "<a b='c' d=\"e\">f" * 30000
    for document, expected in [
        (f"a<script>{filler}</script>b", "ab"),
        (f"a<!--{filler}-->b", "ab"),
        (f"a<template>{filler}<pre></template>  b", "a b"),
        ("a<img src='" + "0" * 500000 + "'>b", "ab"),
        ("a&#" + "0" * 500000 + "66;c", "aBc"),
        ("a&#x" + "f" * 500000 + ";c", "a\ufffdc"),
        ("<pre>" + " " * 200000 + "a  b" + "\n" * 200000, "a  b"),
        ("<pre>" * 50000 + "</pre>" * 49999 + "a  b</pre>c  d", "a  b\nc d"),
    ]:
        check(db, [(document, expected)], 20000)
        assert db.execute("SELECT launches FROM gpuxml_last_run()").fetchone()[0] < 30


@pytest.mark.parametrize(
    ("encoding", "codec"),
    [("LATIN1", "latin-1"), ("WIN1252", "cp1252"), ("EUC_KR", "euc-kr"), ("SQL_ASCII", "utf-8")],
)
def test_server_encodings(device, encoding, codec, new_database):
    with connect(device, dbname=new_database(encoding)) as db:
        db.execute("CREATE EXTENSION gpuxml")
        check(db, soup(300, 60, codec))
