"""A statement for each family of kernels, on `n` generated rows. Each gives the same on any device."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = (ROOT / "sql/gpuxml--0.1.0.sql").read_text()
COLUMNS = "id int, total numeric, placed timestamp, ratio float8, note text"
SETUP = f"CREATE TEMP TABLE loaded ({COLUMNS})"


def statements(n):
    series = f"FROM generate_series(1, {n}) i"
    values = "i, i * 1.25, i % 28 + 1, i / 8.0, repeat('word ', i % 9)"
    row = (
        '<r id="%s"><total>%s</total><!-- > --><placed>2024-01-%s 10:00:00</placed>'
        "<ratio>%s</ratio><note>%s&amp; <![CDATA[é]]></note></r>"
    )
    xml = f"(SELECT '<a>' || string_agg(format('{row}', {values}), '') || '</a>' {series})"
    line = '%s,%s,2024-01-%s 10:00:00,%s,"%s""é"'
    csv = f"(SELECT string_agg(format('{line}', {values}), E'\\n') {series})"
    tsv = f"translate({csv}, ',', E'\\t')"
    html = "'<p>Cat &amp; <b>' || md5(i::text) || '</b></p><!-- dog -->'"
    texts = f"ARRAY(SELECT {html} {series})"
    numbers = f"ARRAY(SELECT hashint4(i) {series})"
    grammar = "E'S -> S S | ''('' S '')'' | ''x'''"
    sentences = f"ARRAY(SELECT repeat('( ', i % 3) || 'x x )' {series})"
    ones = f"array_fill(1::float8, ARRAY[{n}])"
    every = {
        "xml_rows": f"SELECT * FROM gpu_xml_rows({xml}, '/a/r') t({COLUMNS})",
        "xml_check": f"SELECT * FROM gpu_xml_check({xml})",
        "xml_load": f"SELECT rows_loaded FROM gpu_xml_load('loaded', {xml}, '/a/r')",
        "csv_rows": f"SELECT * FROM gpu_csv_rows({csv}) t({COLUMNS})",
        "tsv_load": f"SELECT rows_loaded FROM gpu_tsv_load('loaded', {tsv})",
        "matrix": f"SELECT gpu_contains_matrix('{{cat,ab,00}}', {texts})",
        "hits": f"SELECT * FROM gpu_keyword_hits('{{cat,ab,00}}', {texts})",
        "html_text": f"SELECT gpu_html_text_many({texts})",
        "replace": f"SELECT gpu_replace_many({texts}, '{{Cat,a}}', '{{lion,\"\"}}')",
        "edit_distance": f"SELECT gpu_edit_distance_many('<p>Dog', {texts})",
        "align": f"SELECT * FROM gpu_align('Cat & dog', {texts})",
        "cyk": f"SELECT gpu_cyk({grammar}, {sentences})",
        "sort": f"SELECT gpu_sort({numbers})",
        "tridiagonal": f"SELECT round(x::numeric, 6) FROM unnest(gpu_tridiagonal({ones}, "
        f"array_fill(4::float8, ARRAY[{n}]), {ones}, {ones})) x",
    }
    return {
        name: statement
        for name, statement in every.items()
        if all(f"FUNCTION {f}" in SCRIPT for f in re.findall(r"gpu_\w+\(", statement))
        and (name[:3] != "xml" or (ROOT / "src/xml").is_dir())
        and (name[:3] not in ("csv", "tsv") or (ROOT / "src/delimited").is_dir())
    }
