-- Text that COPY accepts has to give the same rows. The knob picks the dialect.
CREATE EXTENSION file_fdw;
CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE copy_0 (a text, b text) SERVER files OPTIONS (filename 'fuzz_input');
CREATE FOREIGN TABLE copy_1 (a text, b text) SERVER files
OPTIONS (filename 'fuzz_input', format 'csv');
CREATE FOREIGN TABLE copy_2 (a text, b text) SERVER files
OPTIONS (filename 'fuzz_input', format 'csv', quote '''', escape '\', delimiter ';', null 'NA');

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    dialect int := knob(input) % 3;
    dialects jsonb := '[{"format": "copy"}, {"delimiter": ","},
        {"quote": "''", "escape": "\\", "delimiter": ";", "null": "NA"}]';
    -- COPY lets a quote open anywhere in a field, and the product only at its start.
    field text := (ARRAY['.*', '"([^"]|"")*"|[^",\r\n]*', $r$'([^'\\]|\\.)*'|[^';\r\n]*$r$])[dialect + 1];
    shape text := format('^(?:%1$s)(?:[%2$s\r\n](?:%1$s))*$', field, substr(',,;', dialect + 1, 1));
    ours text := product(input, format(
        'SELECT json_agg(t)::text FROM gpu_%s_rows($1, $2) t(a text, b text)',
        CASE dialect WHEN 0 THEN 'tsv' ELSE 'csv' END),
        body(input), dialects -> dialect || '{"header": false, "keep_empty_rows": true}');
    theirs text;
BEGIN
    PERFORM fuzz_save('fuzz_input', body(input));
    theirs := outcome(0, format('SELECT json_agg(t)::text FROM copy_%s t', dialect), 0);

    -- COPY knows no byte order mark or "sep=", and its end marker differs between majors.
    IF NOT failed(theirs) AND body(input) ~ shape AND body(input) !~ '^\uFEFF|^"?sep=|\\\.' THEN
        PERFORM agree('the product and COPY', ours, theirs);
    END IF;
END $$;
