"""The inputs that each target starts from, and the words that libFuzzer may insert."""

import gzip
import json
import random
import re
import zlib

import xml_generators
from conftest import CORPUS, ROOT
from html_reference import FRAGMENTS, random_html

SEPARATOR = "\x1f"
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}

WORDS = {
    "html": FRAGMENTS,
    "replace": [*FRAGMENTS, SEPARATOR, "\u212a", "\u017f", "É", "ς", "\u0301"],
    "values": [*"e.:+-TZ_{}", "e308", "e-324", "NaN", "Infinity", "24:00:00", ":60", "-02-29"],
    "delimited": [*"\t,;|\"'\\#", "\r\n", "\\N", "\\.", "\\x41", "\\101", "sep=", "\ufeff", "NA"],
    "compression": [SEPARATOR],
    "inflate": ["\0\0", "\3\0"],
    "grammar": [SEPARATOR, " -> ", " | ", "'a'", '"b"', "''", "\n", "S", "#"],
    "xml": [
        *xml_generators.HIDDEN,
        *xml_generators.ESCAPES,
        *[
            "<!DOCTYPE a [",
            "]>",
            "<!ENTITY e '",
            "<!ENTITY % p '",
            "'>",
            "%p;",
            "&e;",
            "-->",
            "]]>",
        ],
        *["<!ATTLIST a x ", "CDATA ", "NMTOKENS ", "#FIXED ", "<!ELEMENT a ", "SYSTEM ", "\ufeff"],
        *["<?xml version='1.0'", " encoding='latin1'", " standalone='yes'", "?>", " xmlns='u'"],
    ],
    "paths": [
        *[SEPARATOR, "//", "/..", "@*", "text()", "ancestor::", "[1]", "[last()]", "position()"],
        *[" and ", " or ", "!=", "<=", "#id", "#position", "#row", "n:", "not(", "boolean("],
        *["count(", "name(", "local-name(", "contains(", "starts-with(", "normalize-space("],
    ],
}
WORDS["copy"] = WORDS["delimited"]
WORDS["import"] = [
    *WORDS["delimited"],
    *WORDS["values"],
    *WORDS["xml"],
    '<field name="a">',
    "</field>",
]


def literals(pattern):
    """The string constants in some of the regression tests."""
    found = set()
    for path in ROOT.glob(f"sql/{pattern}.sql"):
        script = re.sub(r"^ *--.*", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        for match in re.finditer(r"\$\$(.*?)\$\$|(E?)'((?:[^']|'')*)'", script, re.DOTALL):
            text = match[1] or (match[3] or "").replace("''", "'")
            if match[2]:
                text = re.sub(r"\\(.)", lambda m: ESCAPES.get(m[1], m[1]), text)
            found.add(text)
    return sorted(found)


def small_cases(is_xml):
    path = CORPUS / "small-cases.json"
    cases = json.loads(path.read_text(encoding="utf-8")) if path.exists() else []
    return [case for case in cases if (case["format"] == "xml") == is_xml and "input" in case]


def as_saved(texts):
    """The texts, and a few of them in other encodings and compressed."""
    some = [text.encode() for text in texts[::10]]
    packed = [gzip.compress(data, mtime=0) for data in some]
    return [*texts, *packed, *(data.decode().encode("utf-16") for data in some)]


def html(rng):
    return [*literals("html"), *(random_html(rng, rng.randrange(40)) for _ in range(100))]


def replace(rng):
    documents = [*literals("replace"), *html(rng)[::4]]
    return [SEPARATOR.join([text, *rng.sample([*text.split(), "a", "<"], 2)]) for text in documents]


def values(rng):
    return [
        *["-32768", "2147483647", "9223372036854775807", "0.1e-3", "3.4028235e38", "99999.995"],
        *["2.2250738585072011e-308", "9007199254740993", " true ", "off", "2024-02-29", "é€ x"],
        *["2011-03-13 02:30:00.1234565", "1999-12-31T23:59:60Z", "2011-12-30 12:00+05:30"],
        *["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "3/4/24 1:02 PM", "Mon, 04 Mar 2024 10:00 GMT"],
        *["1 year -2 days 03:04:05.6", "P1Y2MT3.5S", "10.0.0.1/8", "fe80::1/64", "\\x00ff"],
        *['{"b": [1.5e3, "\\ud83d\\ude00", null], "a": {}}', '{1, NULL,"2"}', '{"a\\"b",c}'],
    ] * 20


def copy(rng):
    rows = ["a\tb\n\\N\tc\\t\\x41\\101\n", 'a,"b""\n"\r\n,""\r\n', "NA;'a\\'b'\n'NA';c"] * 6
    return [*rows, *literals("delimited*"), *(case["input"] for case in small_cases(False))]


def delimited(rng):
    return as_saved([*copy(rng), *["a,b,c\n1,2.5,x\n", "c\tb\ta\nx\t1\ty\n"] * 20])


def compression(rng):
    pages = [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("docs/*.md"))]
    cuts = [(rng.choice(pages), rng.choice([10, 300, 2500])) for _ in range(30)]
    return [SEPARATOR.join([page[:n], page[n : n + n // 7], page[-50:]]) for page, n in cuts]


def inflate(rng):
    """Many short blocks of each kind, whose matches reach into the text before them."""
    page = (ROOT / "README.md").read_bytes()
    lead = bytes(n % 251 for n in range(251 + 136 * 258))  # as in inflate.sql
    seeds = []
    for _ in range(60):
        strategy = rng.choice([0, 0, 0, zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY])
        window = rng.choice([lead, b"\xff"])
        packer = zlib.compressobj(rng.choice([0, 1, 9, 9]), 8, -15, 1, strategy, window)
        blocks = b""
        for _ in range(rng.randrange(1, 9)):
            at = rng.randrange(len(page))
            blocks += packer.compress(page[at : at + rng.choice([5, 400])] + lead[at : at + 20])
            blocks += packer.flush(rng.choice([zlib.Z_BLOCK, zlib.Z_BLOCK, zlib.Z_SYNC_FLUSH]))
        seeds.append(blocks + packer.flush())
    return [*seeds, *(gzip.compress(page[:size], mtime=0) * 3 for size in (0, 50, 900))]


def grammar(rng):
    texts = literals("diagonal")
    sentences = [*(text for text in texts if len(text) < 40), "a b", "a a b b", "( )"]
    grammars = [*(text for text in texts if "->" in text), "S -> 'a' S 'b' | S S |"] * 5
    return [SEPARATOR.join([rules, *rng.sample(sentences, 3), "a b"]) for rules in grammars]


def xml(rng):
    written = [
        text for name in ("xml", "dtd", "load_xml") for text in literals(name) if "<" in text
    ]
    drawn = [xml_generators.document(rng, rng.randrange(3)) for _ in range(100)]
    return as_saved([*written, *drawn, *(case["input"] for case in small_cases(True))])


def paths(rng):
    makers = [xml_generators.value, xml_generators.path, xml_generators.condition]
    columns = [rng.choice(makers)(rng, rng.randrange(3)) for _ in range(300)]
    columns += [text for text in literals("xml") if len(text) < 40 and "<" not in text]
    rows = (rng.choice(["//*", xml_generators.row_path(rng)]) for _ in columns)
    return [SEPARATOR.join(pair) for pair in zip(rows, columns, strict=True)]


def import_(rng):
    written = [text for text in literals("import") if len(text) > 15]
    return [*written, *delimited(rng)[::4], *xml(rng)[::4]]


MAKERS = [
    html,
    replace,
    values,
    delimited,
    copy,
    compression,
    inflate,
    grammar,
    xml,
    paths,
    import_,
]


def inputs(target, seed):
    """Each is two bytes of knobs and a body; see common.sql."""
    rng = random.Random(seed)
    [maker] = [maker for maker in MAKERS if maker.__name__.rstrip("_") == target]
    return [
        rng.randbytes(2) + (body.encode() if isinstance(body, str) else body) for body in maker(rng)
    ]


def dictionary(target):
    spelled = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS[target])
    return "".join(f'"{word}"\n' for word in spelled if len(word) <= 4 * 64)
