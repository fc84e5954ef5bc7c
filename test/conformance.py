"""The public corpus on every device. `make conformance` runs this; see docs/testing.md."""

import json

import psycopg
import pytest
from conftest import CORPUS, NO_CORPUS

if not CORPUS.is_dir():
    pytest.skip(NO_CORPUS, allow_module_level=True)

# What the error must say, for each small case that is due one.
ERRORS = {
    "repeated-children-scalar": ["more than one value", "row 1"],
    "dtd-entity-missing": ["ouml", "is not defined"],
    "control-char-strict": ["character", "row 2"],
}

# The W3C tests on which the verdict differs by design. docs/xml.md says why.
EXCEPTIONS = {"eduni/errata-3e/E13.xml"}


def read_json(name):
    return json.loads((CORPUS / name).read_text(encoding="utf-8"))


def cases(name):
    return pytest.mark.parametrize("case", read_json(name), ids=lambda case: case["id"])


@pytest.fixture(params=[0, 4096], ids=["default", "4kB"])
def batched(db, request):
    db.execute(f"SET gpuxml.batch_size = {request.param}")
    return db


def rows(db, case, value, source="%s"):
    options = dict(case["options"])
    if "dtd_file" in case:
        options["dtd"] = (CORPUS / "real" / case["dtd_file"]).read_text(encoding="utf-8")
    arguments = [case["row_path"], json.dumps(case["paths"])] if case["format"] == "xml" else []
    arguments.append(json.dumps(options))
    call = f"gpu_{case['format']}_rows({source}{', %s' * len(arguments)})"
    shown = ", ".join(f'"{name}"::text' for name, _ in case["columns"])
    columns = ", ".join(f'"{name}" {kind}' for name, kind in case["columns"])
    found = db.execute(f"SELECT {shown} FROM {call} AS t({columns})", [value, *arguments])
    return [list(row) for row in found]


@cases("real/cases.json")
def test_real_file(batched, case, server_folder):
    saved = (CORPUS / "real" / case["file"]).read_bytes()
    expected = read_json(f"real/{case['expected']}")
    (server_folder / "data").write_bytes(saved)
    assert rows(batched, case, str(server_folder / "data"), "gpu_file(%s)") == expected
    assert rows(batched, case, saved) == expected


@cases("small-cases.json")
def test_small_case(batched, case):
    source = bytes.fromhex(case["input_hex"]) if "input_hex" in case else case["input"]
    if "rows" in case:
        assert rows(batched, case, source) == case["rows"]
        return
    with pytest.raises((psycopg.DataError, psycopg.errors.CardinalityViolation)) as caught:
        rows(batched, case, source)
    for words in ERRORS.get(case["id"], []):
        assert words in str(caught.value)


def test_w3c_verdicts(db):
    tests = read_json("suites/xmlconf/index.json")
    wrong = {}
    for test in tests:
        saved = (CORPUS / "suites/xmlconf" / test["file"]).read_bytes()
        found = db.execute("SELECT well_formed, message FROM gpu_xml_check(%s)", [saved]).fetchone()
        if found[0] != test["well_formed"]:
            wrong[test["file"]] = found[1]
    assert len(tests) > 1000
    assert set(wrong) == EXCEPTIONS, wrong
