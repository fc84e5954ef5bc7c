-- Any bytes as an archive or a compressed file. Which of two faults is met first may vary.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT md5(json_agg(t)::text) FROM gpu_tsv_rows($1, $2) t(a text, b text)';
    options jsonb := '{"header": false, "ragged": true, "encoding": "LATIN1"}'::jsonb
        || CASE WHEN flag(input, 0) THEN '{"members": "*.tsv"}' ELSE '{}' END::jsonb;
    alone text;
    threaded text;
BEGIN
    PERFORM set_config('gpuxml.max_threads', '1', false);
    alone := outcome(65536, query, raw_body(input), options);
    PERFORM set_config('gpuxml.max_threads', '4', false);
    threaded := outcome(small_batch(input), query, raw_body(input), options);
    IF NOT (failed(alone) AND failed(threaded)) THEN
        PERFORM agree('one thread and four', alone, threaded);
    END IF;
END $$;
