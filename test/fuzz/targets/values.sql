-- One value, against its type's input function. The knob picks the type and the time zone.
-- In COPY's format no style is settled, so the input function alone defines the result.
CREATE TABLE types AS
SELECT n::int - 1 AS n, name
FROM unnest(ARRAY[
    'int2', 'int4', 'int8', 'float4', 'float8', 'numeric', 'numeric(12,2)', 'numeric(5)',
    'numeric(8,8)', 'bool', 'date', 'timestamp', 'timestamp(0)', 'timestamptz', 'timestamptz(2)',
    'uuid', 'text', 'varchar(5)', 'char(5)', 'numeric(60,30)', 'time', 'interval', 'inet',
    'bytea', 'jsonb', 'int4[]', 'numeric[]', 'text[]', 'date[]', 'uuid[]'
]) WITH ORDINALITY t(name, n);

-- A record's field is read as COPY reads one: by the input function, with the typmod.
DO $$
DECLARE
    type record;
BEGIN
    FOR type IN TABLE types LOOP
        EXECUTE format('CREATE TYPE holder_%s AS (v %s)', type.n, type.name);
    END LOOP;
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    type types := (SELECT types FROM types WHERE n = knob(input) % 30);
    zones text[] := '{UTC,America/New_York,Australia/Lord_Howe,Pacific/Apia}';
    quoted text := '"' || replace(body(input), '"', '""') || '"';
    escaped text := replace(replace(replace(replace(body(input), '\', '\\'),
        E'\n', '\n'), E'\r', '\r'), E'\t', '\t');
    ours text;
    theirs text;
BEGIN
    IF body(input) ~ '^[ \t\r\n]*$' THEN
        RETURN;
    END IF;
    PERFORM set_config('TimeZone', zones[small_batch(input) % 4 + 1], false);
    ours := outcome(4096, format(
        'SELECT (record_send(ROW(v)), pg_column_size(ROW(v)))::text'
        ' FROM gpu_tsv_rows($1, ''{"format": "copy", "header": false}'') t(n int, v %s)',
        type.name), E'1\t' || escaped);
    theirs := outcome(4096, format(
        'SELECT (record_send(ROW(v)), pg_column_size(ROW(v)))::text'
        ' FROM (SELECT ($1::holder_%s).*) t', type.n), '(' || replace(quoted, '\', '\\') || ')');
    IF failed(theirs) THEN
        PERFORM agree(type.name, left(ours, 11), left(theirs, 11));
    ELSE
        PERFORM agree(type.name, ours, theirs);
    END IF;
END $$;
