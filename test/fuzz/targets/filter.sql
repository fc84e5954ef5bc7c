-- CSV and then a constant. Conditions that kernels test keep the rows that the executor keeps.
CREATE SERVER files FOREIGN DATA WRAPPER gpuxml;
CREATE TABLE types AS
SELECT n::int - 1 AS n, name
FROM unnest(ARRAY['int8', 'float4', 'float8', 'numeric', 'date', 'timestamptz', 'char(4)', 'text'])
    WITH ORDINALITY t(name, n);

DO $$
DECLARE
    type types;
BEGIN
    FOR type IN TABLE types LOOP
        EXECUTE format($sql$CREATE FOREIGN TABLE file_%s (a %s, b %2$s) SERVER files OPTIONS (
            filename 'fuzz_filter.csv', format 'csv', options '{"on_error": "set_null"}')$sql$,
            type.n, type.name);
    END LOOP;
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    type types := (SELECT types FROM types WHERE n = knob(input) % 8);
    forms text[] := ARRAY[
        'a = %1$s', 'a < %1$s OR b IS NULL', 'NOT (a >= %1$s AND b <> %1$s)', 'a <= b',
        'a NOT IN (%1$s, %1$s)', '(a IN (%1$s, NULL) OR %1$s > b)',
        'a LIKE %1$s', 'length(a) > 2 AND b NOT LIKE %1$s', 'gpu_contains(ARRAY[%1$s], a)',
        'NOT gpu_contains(ARRAY[%1$s], a, ''{"ignore_case": true, "whole_word": true}'')'];
    condition text := format(
        forms[knob(input) / 8 % CASE type.name WHEN 'text' THEN 10 ELSE 6 END + 1],
        format('%L::%s', part(input, 2), type.name));
    streamed text := format(
        'gpu_csv_rows($1, ''{"on_error": "set_null"}'') t(a %s, b %1$s)', type.name);
    query text := 'SELECT json_agg((a, b))::text FROM %s WHERE %s';
    expected text := outcome(small_batch(input),
        format(query, format('(SELECT * FROM %s OFFSET 0) t', streamed), condition), part(input, 1));
    source text;
    ours text;
BEGIN
    PERFORM fuzz_save('fuzz_filter.csv', part(input, 1));
    FOREACH source IN ARRAY ARRAY[streamed, 'file_' || type.n] LOOP
        -- A file may begin as compressed data does, or with a byte order mark.
        CONTINUE WHEN source <> streamed AND part(input, 1) !~ '^[-0-9a-z]';
        ours := outcome(small_batch(input), format(query, source, condition), part(input, 1));
        IF NOT (failed(ours) AND failed(expected)) THEN
            PERFORM agree(source || ' WHERE ' || condition, ours, expected);
        END IF;
    END LOOP;
END $$;
