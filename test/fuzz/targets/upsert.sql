-- Keys, loaded in two calls into a table with indexes, against INSERT ... ON CONFLICT.
CREATE EXTENSION amcheck;

CREATE FUNCTION compare_upserts(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    action text := CASE WHEN flag(input, 0) THEN 'update' ELSE 'skip' END;
    source text;
    entry record;
BEGIN
    CREATE TEMP TABLE ours (key text PRIMARY KEY, size int, n int);
    CREATE INDEX ON ours (size DESC, key);
    CREATE TEMP TABLE theirs (LIKE ours INCLUDING INDEXES);
    FOR half IN 1..2 LOOP
        source := '';
        FOR entry IN
            SELECT left(key, 200) AS key, n
            FROM regexp_split_to_table(part(input, half), '[\t\r\n\\ ]+') WITH ORDINALITY k(key, n)
        LOOP
            source := source || format(E'%s\t%s\t%s\n', entry.n, length(entry.key), entry.key);
            INSERT INTO theirs VALUES (entry.key, length(entry.key), entry.n) ON CONFLICT (key)
            DO UPDATE SET n = excluded.n WHERE action = 'update';
        END LOOP;
        PERFORM gpu_tsv_load('ours', source, jsonb_build_object(
            'format', 'copy', 'header', false, 'fields', '["n", "size", "key"]'::jsonb,
            'on_conflict', action));
    END LOOP;
    PERFORM agree(action, (SELECT json_agg(t ORDER BY key)::text FROM ours t),
                  (SELECT json_agg(t ORDER BY key)::text FROM theirs t));
    PERFORM bt_index_parent_check(indexrelid, true) FROM pg_index WHERE indrelid = 'ours'::regclass;
    DROP TABLE ours, theirs;
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('gpuxml.route', ('{pages,pages,tuples,copy}'::text[])[knob(input) / 4 % 4 + 1],
                       false);
    PERFORM set_config('gpuxml.batch_size',
                       CASE WHEN flag(input, 1) THEN small_batch(input) ELSE 65536 END::text, false);
    -- amcheck sizes its Bloom filter by this.
    PERFORM set_config('maintenance_work_mem', '1MB', false);
    PERFORM compare_upserts(input);
END $$;
