-- Any bytes as TSV or CSV, under the options that the knob picks.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    choices jsonb := '[
        {}, {"quote": "\""}, {"quote": "''", "escape": "\\"}, {"header": true}, {"header": false},
        {"header": "ignore", "skip": 2}, {"comment": "#", "null": "NA"}, {"keep_empty_rows": true},
        {"delimiter": ";", "decimal": ",", "thousands": "."}, {"fields": ["c", null, "a", "b"]},
        {"encoding": "WIN1252"}, {"encoding": "SJIS", "limit": 2}, {"format": "copy"},
        {"delimiter": "|", "comment": "--", "quote": "\""}, {"reject_limit": 1}, {"null": ""}]';
    options jsonb := choices -> knob(input) % 16
        || jsonb_build_object('on_error', ('{stop,skip,set_null,skip}'::text[])[knob(input) / 64 + 1]);
    kind text := CASE WHEN flag(input, 4) THEN 'csv' ELSE 'tsv' END;
BEGIN
    PERFORM product(input, format(
        'SELECT json_agg(t)::text FROM gpu_%s_rows($1, $2) t(a text, b %s, c text)',
        kind, CASE WHEN flag(input, 5) THEN 'numeric' ELSE 'text' END), raw_body(input), options);
END $$;
