-- A column of dates or numbers. If it is read at all, it is read in one style throughout.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    query text := format('SELECT json_agg(v)::text FROM gpu_tsv_rows($1, $2) t(v %s)',
                         ('{date,timestamp,numeric,float8}'::text[])[knob(input) % 4 + 1]);
    options jsonb := '{"header": false}';
    styles jsonb[] := CASE WHEN knob(input) % 4 < 2
        THEN ARRAY['{"date_order": "DMY"}', '{"date_order": "MDY"}', '{"date_order": "YMD"}']
        ELSE ARRAY['{"decimal": "."}', '{"decimal": ","}'] END;
    settled text := product(input, query, body(input), options);
BEGIN
    ASSERT failed(settled) OR EXISTS (
        SELECT FROM unnest(styles) style
        WHERE outcome(65536, query, body(input), options || style) = settled), settled;
END $$;
