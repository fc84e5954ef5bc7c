"""A statement for each family of kernels. Each gives the same rows on any device."""

import gzip
import io
import re
import zipfile

COLUMNS = "id int, total numeric, placed timestamp, ratio float8, note text"


TABLES = "inputs, loaded, keyed, known"


def csv_text(numbers):
    return "".join(f"{i},{i}.5,2024-01-01,2,word {i:x}\n" for i in numbers).encode()


def zip_of(*members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for number, member in enumerate(members):
            writer.writestr(zipfile.ZipInfo(f"{number}.csv"), member, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def setup_inputs(n, kind="TEMP"):
    """Creates TABLES. `inputs` has sources of n records each, and loads fill the next two."""
    halves = csv_text(range(n // 2)), csv_text(range(n // 2, n))
    values = "i, i * 1.25, i % 28 + 1, i / 8.0, repeat('word ', i % 9)"
    row = (
        '<r id="%s"><total>%s</total><!-- > --><placed>2024-01-%s 10:00:00</placed>'
        "<ratio>%s</ratio><note>%s&amp; <![CDATA[é]]></note></r>"
    )
    line = '%s,%s,2024-01-%s 10:00:00,%s,"%s""é"'
    return f"""
        CREATE {kind} TABLE loaded ({COLUMNS});
        CREATE INDEX ON loaded (placed DESC, id);
        CREATE {kind} TABLE known (id int PRIMARY KEY);
        INSERT INTO known SELECT generate_series(1, {n});
        CREATE {kind} TABLE keyed ({COLUMNS}, PRIMARY KEY (id), FOREIGN KEY (id) REFERENCES known);
        CREATE INDEX ON keyed (note);
        CREATE {kind} TABLE inputs AS SELECT
            '\\x{gzip.compress(b"".join(halves), mtime=0).hex()}'::bytea AS gzip,
            '\\x{zip_of(*halves).hex()}'::bytea AS zip,
            string_agg(format('%s/03/2024;%s,125', i % 12 + 1, i % 999 + 1), E'\\n') AS doubtful,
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
    "archives": f"SELECT * FROM gpu_csv_rows(ARRAY[$gzip, $zip]) t({COLUMNS})",
    "settled": r"SELECT * FROM gpu_csv_rows($doubtful || E'\n25/03/2024;1,5', "
    """'{"delimiter": ";"}') t(day date, amount numeric)""",
    "upsert_load": "SELECT rows_loaded FROM gpu_tsv_load('keyed', "
    r"""ARRAY[$tsv, E'1\t\t\t\tlast'], '{"on_conflict": "update"}')""",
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

STORED_TABLES = "logged, log, pages"


def setup_stored(n, folder):
    """Writes n records to files that the server can read, and creates what STORED uses."""
    (folder / "a.csv").write_bytes(csv_text(range(n // 2)))
    (folder / "b.csv.gz").write_bytes(gzip.compress(csv_text(range(n // 2, n))))
    for path in folder.iterdir():
        path.chmod(0o644)
    return f"""
        CREATE SERVER IF NOT EXISTS "{folder.name}" FOREIGN DATA WRAPPER gpuxml;
        DROP FOREIGN TABLE IF EXISTS in_place;
        CREATE FOREIGN TABLE in_place ({COLUMNS}) SERVER "{folder.name}"
            OPTIONS (filename '{folder}/*', format 'csv');
        CREATE OR REPLACE VIEW files AS SELECT '{folder}/*' AS pattern;
        CREATE TABLE logged ({COLUMNS});
        CREATE TABLE log OF gpu_file_entry;
        CREATE TABLE pages AS SELECT to_hex(i) AS body FROM generate_series(1, {max(n, 5000)}) i;
        ANALYZE pages"""


# These need files, or a table that is large enough to be searched in batches.
STORED = {
    "foreign": "SELECT id, note FROM in_place WHERE total > 3 AND note LIKE '%1%'",
    "logged_load": "SELECT rows_rejected FROM gpu_csv_load('logged', gpu_file((TABLE files)), "
    """'{"file_log": "log"}')""",
    "batched_contains": "SELECT * FROM pages WHERE gpu_contains('{ab,00}', body)",
    "batched_matches": "SELECT gpu_matches('{ab,00}', body) FROM pages",
}
