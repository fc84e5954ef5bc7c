"""The inputs that each target starts from, and the words that libFuzzer may insert."""

import bz2
import gzip
import io
import json
import lzma
import random
import re
import subprocess
import tarfile
import zipfile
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
    "archive": ["PK\1\2", "PK\3\4", "PK\5\6", "PK\6\6", "PK\7\b", "ustar", "BZh9", ".tsv"],
    "filter": [SEPARATOR, *",\n%_\\é", "NaN", "-Infinity", "-0", "e-40", "\u212a", "+05:30"],
    "settle": [*"\n/.,-' ", "13", "31", "2024", "000", "e3", " 10:00", "\u00a0", "Mar"],
    "upsert": [SEPARATOR, " ", "é", "a" * 16],
    "joins": [SEPARATOR, "é", "日", "a" * 63],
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


def archive(rng):
    def zipped(members):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as writer:
            for name, data in members.items():
                entry = zipfile.ZipInfo(name)
                entry.compress_type = rng.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
                with writer.open(entry, "w", force_zip64=rng.random() < 0.3) as member:
                    member.write(data)
        return packed.getvalue()

    def tarred(members):
        kind = rng.choice([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w", format=kind) as writer:
            for name, data in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                writer.addfile(entry, io.BytesIO(data))
            size = writer.offset + 2 * tarfile.BLOCKSIZE
        return packed.getvalue()[:size]

    def zstd(data):
        return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout

    def text():
        return "".join(f"{n}\t{n * n:x}\n" for n in range(rng.choice([0, 3, 50]))).encode()

    codecs = [bytes, lambda data: gzip.compress(data, mtime=0), bz2.compress, zstd]
    codecs.append(lambda data: lzma.compress(data, preset=0))
    seeds = [codec(text()) + codec(text()) for codec in codecs * 2]
    for _ in range(20):
        names = rng.sample(["a.tsv", "b/é.tsv", "c.txt", "d" * 120 + ".tsv"], 2)
        members = {name: text() for name in names}
        seeds += [zipped(members), rng.choice(codecs)(tarred(members))]
    return seeds


def filter_(rng):
    kinds = [
        ["0", "-0", "7", "1.5", "1e-40", "NaN", "-Infinity", "10000", ""],
        ["2024-02-29", "04/03/2024", "25/03/2024", "1999-12-31 23:00+01", "infinity", ""],
        ["a", "ab ", "a%", "_b", "é", "a b", "%a%", '""', ""],
    ]
    return [
        "".join(f"{rng.choice(kind)},{rng.choice(kind)}\n" for _ in range(rng.randrange(30)))
        + SEPARATOR
        + rng.choice(kind)
        for kind in kinds * 100
    ]


def settle(rng):
    kinds = [
        ["04/03/2024", "25/03/2024", "03/25/2024", "1.2.03", "2024-03-04", "4/3/24 1:02 PM"],
        ["1,234", "1.234", "1,5", "1.5", "1.234,5", "1,234.5", "1 234", "12", "1,234,567"],
    ]
    columns = (rng.choices(rng.sample(kind, 2), [9, 1], k=20) for kind in kinds * 100)
    return ["\n".join(column) for column in columns]


def upsert(rng):
    def keys():
        stem = rng.choice(["", "é", "k" * 20])
        numbers = rng.choices(range(rng.choice([5, 1000])), k=rng.choice([3, 90]))
        return " ".join(f"{stem}{n:03}" for n in rng.choice([sorted, list])(numbers))

    return [keys() + SEPARATOR + keys() for _ in range(60)]


def joins(rng):
    def texts():
        stem = "".join(rng.choices("abé", k=rng.choice([0, 4, 62, 130])))
        return [stem[rng.randrange(3) :] + rng.choice(["", "a", "ba"]) for _ in range(5)]

    return [SEPARATOR.join(texts()) for _ in range(60)]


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
    archive,
    filter_,
    settle,
    upsert,
    joins,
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
