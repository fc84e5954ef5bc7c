"""A statement for each family of kernels. Each gives the same rows on any device."""

import re

COLUMNS = "id int, total numeric, placed timestamp, ratio float8, note text"


def setup(n, kind="TEMP"):
    """Creates the tables that the statements use: `inputs`, of n records each, and `loaded`."""
    values = "i, i * 1.25, i % 28 + 1, i / 8.0, repeat('word ', i % 9)"
    row = (
        '<r id="%s"><total>%s</total><!-- > --><placed>2024-01-%s 10:00:00</placed>'
        "<ratio>%s</ratio><note>%s&amp; <![CDATA[é]]></note></r>"
    )
    line = '%s,%s,2024-01-%s 10:00:00,%s,"%s""é"'
    return f"""
        CREATE {kind} TABLE loaded ({COLUMNS});
        CREATE INDEX ON loaded (placed DESC, id);
        CREATE {kind} TABLE inputs AS SELECT
            '<a>' || string_agg(format('{row}', {values}), '') || '</a>' AS xml,
            string_agg(format('{line}', {values}), E'\\n') AS csv,
            string_agg(translate(format('{line}', {values}), ',', E'\\t'), E'\\n') AS tsv,
            array_agg('<p>Cat &amp; <b>' || md5(i::text) || '</b></p><!-- dog -->') AS texts,
            array_agg(hashint4(i)) AS numbers,
            array_agg(repeat('( ', i % 3) || 'x x )') AS sentences,
            array_agg(1::float8) AS ones,
            array_agg(4::float8) AS fours
        FROM generate_series(1, {n}) i"""


GRAMMAR = "E'S -> S S | ''('' S '')'' | ''x'''"
TEMPLATES = {
    "xml_rows": f"SELECT * FROM gpu_xml_rows($xml, '/a/r') t({COLUMNS})",
    "xml_check": "SELECT * FROM gpu_xml_check($xml)",
    "xml_load": "SELECT rows_loaded FROM gpu_xml_load('loaded', $xml, '/a/r')",
    "xml_survey": "SELECT * FROM gpu_survey(replace($xml, '<total>', "
    '\'<p:f xmlns:p="u" name="n">1</p:f><p:f name="m"/>x<total>\'))',
    "csv_survey": "SELECT * FROM gpu_survey($csv)",
    "import_load": "SELECT rows_loaded FROM gpu_import($xml, "
    """'{"table": "pg_temp.imported", "if_exists": "append"}')""",
    "csv_rows": f"SELECT * FROM gpu_csv_rows($csv) t({COLUMNS})",
    "csv_parts": r"SELECT * FROM gpu_csv_rows(ARRAY[$csv, E'#\"\r\r1;2;;; \"\"\r3', $csv], "
    f"""'{{"comment": "#", "on_error": "skip"}}') t({COLUMNS})""",
    "tsv_escaped": r"SELECT * FROM gpu_tsv_rows(replace($tsv, 'w', '\x41') || E'\n\\.\nrest', "
    f"""'{{"format": "copy"}}') t({COLUMNS})""",
    "filtered": f"SELECT * FROM gpu_csv_rows($csv) t({COLUMNS}) WHERE id IN (1, 2) OR total > 9 "
    "AND ratio < 4 AND (note LIKE '%d _é' OR gpu_contains('{word}', note))",
    "tsv_extras": r"SELECT * FROM gpu_tsv_rows(ARRAY[$tsv, E'id\tn\n1\t\"a\"\"\"\nid\tn'], "
    """'{"fields": ["id", null], "unknown_into": "rest", "headings": {"at": "#line"}, """
    """"header": "ignore", "on_error": "skip"}') t(id int, at int, rest jsonb)""",
    "tsv_load": "SELECT rows_loaded FROM gpu_tsv_load('loaded', $tsv)",
    "indexed_load": "SELECT rows_loaded FROM gpu_tsv_load('loaded', "
    "array_fill($tsv, ARRAY[130 / cardinality($ones) + 1]))",
    "matrix": "SELECT gpu_contains_matrix('{cat,ab,00}', $texts)",
    "hits": "SELECT * FROM gpu_keyword_hits('{cat,ab,00,\"\"}', $texts)",
    "all": "SELECT gpu_contains('{Cat,ab}', $texts::text, '{\"match\": \"all\"}')",
    "matches": "SELECT gpu_matches('{Cat,ab,00}', $texts::text)",
    "html_text": "SELECT gpu_html_text_many($texts)",
    "replace": "SELECT gpu_replace_many($texts, '{Cat,a}', '{lion,\"\"}')",
    "edit_distance": "SELECT gpu_edit_distance_many('<p>Dog', $texts)",
    "similar": "SELECT * FROM gpu_similar($texts[1:3], $texts, '{\"top\": 2}')",
    "align": "SELECT * FROM gpu_align('Cat & dog', $texts)",
    "cyk": f"SELECT gpu_cyk({GRAMMAR}, $sentences)",
    "sort": "SELECT gpu_sort($numbers)",
    "tridiagonal": "SELECT round(x::numeric, 6) "
    "FROM unnest(gpu_tridiagonal($ones, $fours, $ones, $ones)) x",
}

STATEMENTS = {
    name: re.sub(r"\$(\w+)", r"(SELECT \1 FROM inputs)", template)
    for name, template in TEMPLATES.items()
}
