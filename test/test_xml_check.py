"""gpu_xml_check agrees with expat on damaged documents, whatever the batch size."""

import os
import random
from xml.parsers import expat

import psycopg
import pytest
import xml_generators as generate
from conftest import SEED

ROUNDS = int(os.environ.get("ROUNDS", "150"))
DAMAGE = [
    *(bytes([c]) for c in b"<>&;\"'/=!?-[] \n\x00\x01\xff\xc3"),
    *b"]]> <!-- --> <?xml <![CDATA[ &#0; &#xD800; &nope; <a> </a> <b/> <!--> <?>".split(),
    b"<?xml version='1.0'?>",
    b" x='1'",
    b"\xef\xbf\xbf",
]


def check(db, source, batch_size=0, options="{}"):
    db.execute(f"SET gpuxml.batch_size = {batch_size}")
    return db.execute("SELECT * FROM gpu_xml_check(%s, %s::jsonb)", [source, options]).fetchone()


def expat_accepts(data):
    try:
        expat.ParserCreate().Parse(data, True)
    except (expat.ExpatError, LookupError):
        return False
    return True


def test_damaged_documents(db, device):
    verdicts = set()
    for number in range(ROUNDS * (10 if device == "host" else 2)):
        rng = random.Random(f"{SEED} {number}")

        # expat takes any version number, and has the fourth edition's rules for names.
        text = generate.document(rng, 3).removeprefix('<?xml version="1.0"?>\n')
        data = text.replace("€😀", "è").encode()
        for _ in range(rng.choice([0, 1, 1, 1, 2])):
            at = rng.randrange(4, len(data) + 1)
            data = data[:at] + rng.choice([b"", *DAMAGE]) + data[at + rng.choice([0, 0, 1, 5]) :]
        verdict = check(db, data)
        assert verdict[0] == expat_accepts(data), (number, verdict, data)
        assert check(db, data, rng.randint(64, 150)) == verdict, (number, data)
        verdicts.add(verdict[3] and verdict[3].split('"')[0])
    assert len(verdicts) > 8


def test_every_truncation_is_malformed(db, device):
    data = (
        '<?xml version="1.0"?>\r\n<!--é--><a x="&lt;€" y=\'>\'>\r\n<b/>t&#x41;<![CDATA[]]]]>'
        "<?p ??>\r<c\n>😀</c >\n</a>"
    ).encode()
    assert check(db, data)[0]
    for length in range(len(data)):
        verdict = check(db, data[:length])
        assert not verdict[0], length
        assert verdict[1] == len((data[: verdict[2]] + b".").splitlines()), length
        assert check(db, data[:length], 64) == verdict, length


@pytest.mark.parametrize("tag", ["<b x='", "<b x ", "<b x=", "<b ", "<b/", "</a ", "<"])
def test_a_tag_that_runs_into_bad_markup(db, tag):
    """The two may lie in one chunk or in two, and the tag is at fault either way."""
    for markup in ["<!DOCTYPE a>", "<!ENTITY e>", "<?xml version='1.0'?>", "<?XML?>", "</z>"]:
        for padding in range(60, 124, 1 if tag == "<" else 2):
            data = f"<a>{' ' * padding}{tag}{markup}</a>".encode()
            assert check(db, data, 4096) == check(db, data), data


@pytest.mark.parametrize("batch_size", [0, 64, 1000])
def test_the_first_bad_document_of_an_array(db, batch_size):
    for bad in ["", "<a>", "<a><!--", "</a>", "<a", "<a x='", "x", "<a/><a/>", "<a><![CDATA["]:
        documents = ["<a>\n</a>"] * 20 + [None, bad, "--></a>", "]]>'/></a>"]
        alone = check(db, bad.encode())
        db.execute(f"SET gpuxml.batch_size = {batch_size}")
        found = db.execute("SELECT * FROM gpu_xml_check(%s::text[])", [documents]).fetchone()
        assert found == (*alone[:3], f"document 22: {alone[3]}")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: "<a>" * n + "</a>" * n, 50000),
        (lambda n: "<a " + " ".join(f"a{i}=''" for i in range(n)) + "/>", 2048),
        (lambda n: f"<{'a' * n}/>", 32767),
    ],
)
def test_limits(db, make, limit):
    assert check(db, make(limit).encode())[0]
    with pytest.raises(psycopg.errors.ProgramLimitExceeded, match=f"the limit is {limit}"):
        check(db, make(limit + 1).encode())


@pytest.mark.parametrize("broken", ["<![<b/>", "<!<b/>", "<!-<b/>", "<!DOC<b/>", "<![CDATA<b/>"])
def test_broken_opener_at_the_end_of_a_batch(db, broken):
    db.execute("SET gpuxml.batch_size = 64")
    for length in range(40, 70):
        document = f"<a>{'x' * length}{broken}{'y' * 80}</a>"
        found = db.execute("SELECT byte_offset, message FROM gpu_xml_check(%s::text)", [document])
        assert found.fetchone() == (3 + length, "malformed tag")
