-- A long value, compressed by the kernels and read back by PostgreSQL.
CREATE TEMP TABLE stored (id int, body text) ON COMMIT DELETE ROWS;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- The middle is repeated to one of the lengths that matter, between a head and a tail.
    lengths int[] := '{0,2100,4096,65400}';
    middle text := coalesce(nullif(part(input, 2), ''), 'x');
    value text := part(input, 1)
        || repeat(middle, lengths[knob(input) / 2 % 4 + 1] / octet_length(middle) + 1)
        || array_to_string(parts_from(input, 3), part(input, 1));
    method text := CASE WHEN flag(input, 0) AND 'lz4' = ANY (enumvals) THEN 'lz4' ELSE 'pglz' END
        FROM methods;
    found text;
BEGIN
    PERFORM set_config('default_toast_compression', method, false);
    PERFORM gpu_csv_load('stored', '1,"' || replace(value, '"', '""') || '"', '{"header": false}');
    DELETE FROM stored RETURNING stored.body INTO STRICT found;
    PERFORM agree(method, found, value);
END $$;

CREATE TABLE methods AS SELECT enumvals FROM pg_settings WHERE name = 'default_toast_compression';
