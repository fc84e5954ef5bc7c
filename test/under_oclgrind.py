"""Every kernel, in both its forms, on Oclgrind's simulator. `make test-oclgrind` runs this."""

import os
import re
from pathlib import Path

import pytest
from conftest import ROOT, connect
from driver.statements import STATEMENTS, setup_inputs

# Oclgrind reports on the server's standard error, and goes on.
LOG = Path(os.environ["PGHOST"]) / "log"
NO_REPORT = re.compile(r"\d{4}-\d\d-\d\d |\t|\d+ warnings? generated")

# What reaches the kernels that ordinary input does not.
CASES = STATEMENTS | {
    "partitions": r"""SELECT rows_loaded FROM gpu_csv_load('parted',
                      repeat(E'1,more than twelve,2.5,1e-3\n', 150))""",
    "all_keywords": """SELECT gpu_contains('{at,do}', t, '{"match": "all"}')
                       FROM inputs, unnest(texts[1:2]) t""",
    "empty_keyword": """SELECT * FROM gpu_keyword_hits('{"",é}', '{café,""}')""",
    "replace_html": """SELECT gpu_replace_many(texts, '{cat,&}', '{<,and}',
                       '{"html": true, "ignore_case": true, "whole_word": true}') FROM inputs""",
    "long_html": "SELECT gpu_html_text(array_to_string(texts || texts, '')) FROM inputs",
    "long_scan": "SELECT gpu_replace(repeat('a', 4200), '{a}', '{bc}')",
    "blank_lines": r"SELECT * FROM gpu_csv_rows(E'1,a\n\n,\n2,b') t(a int, b text)",
    "xml_paths": """SELECT t.* FROM inputs, gpu_xml_rows(xml, '//r[@id > 2][position() < last()]',
                    '{"a": "#id", "b": "*[3]/#position", "c": "../r[1]/@id", "d": "*/text()",
                      "e": "note", "f": "../r[@id < 4]/total", "g": "name(..)"}')
                    t(a int, b int, c int, d text[], e xml, f text[], g text)""",
    "xml_long_value": """SELECT * FROM gpu_xml_rows(
                         '<a>' || repeat('é &lt; <![CDATA[x]]> ', 3500) || '</a>',
                         '/a', '{"a": "."}') t(a text)""",
    "xml_deep": """SELECT * FROM gpu_xml_rows(repeat('<a>x', 70) || repeat('</a>', 70), '//a',
                   '{"a": "."}') t(a text)""",
    "xml_nested": """SELECT * FROM gpu_xml_rows(repeat('<a>1', 6) || repeat('</a>', 6), '//a',
                     '{"b": "a", "c": "..", "d": ".//a = ancestor::a"}')
                     t(b jsonb, c text, d bool)""",
    "xml_full_xpath": """SELECT t.* FROM inputs, gpu_xml_rows(xml, '/a/r[@id mod 2 = 1]',
                         '{"a": "total * 2", "b": "(node())[2]"}') t(a text, b text)""",
    "xml_unknown": """SELECT t.* FROM inputs, gpu_xml_rows(xml, '/a/r', NULL,
                      '{"unknown_into": "rest"}') t(id int, rest jsonb)""",
    "xml_shred": """SELECT rows_loaded, rows_rejected FROM gpu_xml_shred(
                    '<a><r id="x"><s id="1"/></r><r id="2" k="v"><s id="3"/></r></a>',
                    '[{"table": "loaded", "row_path": "//s"},
                      {"table": "loaded", "row_path": "//r"}]', '{"on_error": "skip"}')""",
    "xml_fault": "SELECT gpu_xml_check(replace(xml, '>5.00</total', '>5</note')) FROM inputs",
    "compressed": """SELECT rows_loaded FROM gpu_tsv_load('loaded',
                     E'1\\t\\t\\t\\t' || repeat('some words, ', 400))""",
    "rare_types": r"""SELECT a::text, b::text, c::text, d, e, f, g::text, h::text FROM gpu_tsv_rows(
        array_fill(E'25/03/2024 1:02 PM\t1 day 02:00\t::1/64\t\\x00ff\t{1,NULL,3}\t{"a b",c}\t'
                   '{"k": [1.5, "\\u00e9", {"b": null, "a": true}]}\t9:30\n'
                   'Mar 4, 2024\tP1Y\t10.0.0.1\tab\t{}\t{x}\t[1,]\t'::text, ARRAY[9]),
        '{"on_error": "set_null"}')
        t(a timestamptz, b interval, c inet, d bytea, e int8[], f text[], g jsonb, h time)""",
    "styles": """SELECT * FROM gpu_xml_rows(
        ARRAY['<r><a> 1.234,5 </a><b>NA</b></r>', '<r><a>1,234.5</a><b> x</b></r>'],
        '/r', options => '{"trim": true, "null": "NA"}') t(a numeric, b text)""",
    "few_pass": r"""SELECT * FROM gpu_csv_rows(repeat(E'1,a\n2,b\n', 90)) t(a int, b text)
                    WHERE a = 2""",
    "long_value": "SELECT * FROM gpu_tsv_rows(repeat('word ', 4000)) t(a text)",
}

PARTITIONS = """
    CREATE TEMP TABLE parted (a int, b text CHECK (length(b) < 20), c numeric, d float4,
                              CHECK (d = d)) PARTITION BY RANGE (c, d);
    CREATE TEMP TABLE part PARTITION OF parted FOR VALUES FROM (0, 0) TO (9, MAXVALUE)
    PARTITION BY HASH (a, b);
    CREATE TEMP TABLE leaf PARTITION OF part FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""

launched = set()


@pytest.mark.parametrize("shape", ["cpu", "shape"])
@pytest.mark.parametrize("name", CASES)
def test_statement(name, shape):
    start = LOG.stat().st_size
    with connect(shape) as db:
        db.add_notice_handler(
            lambda notice: launched.update(re.findall(r" ms +\d+  (\w+)", notice.message_primary))
        )
        db.execute(setup_inputs(40))
        db.execute(PARTITIONS)
        db.execute("SET gpuxml.device = host")
        expected = db.execute(CASES[name]).fetchall()
        db.execute("SET gpuxml.device = oclgrind; SET gpuxml.profile = on")
        for batch_size in (0, 1500):
            db.execute(f"SET gpuxml.batch_size = {batch_size}")
            assert db.execute(CASES[name]).fetchall() == expected

    lines = LOG.read_bytes()[start:].decode(errors="replace").splitlines()
    if any(line and not NO_REPORT.match(line) for line in lines):
        pytest.fail("\n".join(lines[:60]))


def test_every_kernel_ran():
    headers = "".join(path.read_text() for path in ROOT.glob("build/launch/*/*.h"))
    missed = set(re.findall(r"extern Kernel kernel_(\w+)", headers)) - launched
    assert not missed, f"no statement launches {' '.join(sorted(missed))}"
