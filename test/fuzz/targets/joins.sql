-- Texts, which are also the keywords and the targets. The knob picks the greatest distance.
CREATE EXTENSION fuzzystrmatch;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    -- levenshtein takes no longer ones.
    texts text[] := (parts_from(input, 1))[:12]::varchar(255)[];
    most int := knob(input) % 16 * CASE WHEN flag(input, 4) THEN 16 ELSE 1 END;
BEGIN
    PERFORM agree('gpu_matches and strpos',
        product(input, 'SELECT array_agg(gpu_matches($1, t)::text)::text FROM unnest($1) t', texts),
        'value ' || coalesce(array_agg(
            ARRAY(SELECT k FROM unnest(texts) k WHERE strpos(t, k) > 0)::text)::text, 'NULL'))
    FROM unnest(texts) t;

    PERFORM agree('gpu_similar and levenshtein',
        product(input, 'SELECT array_agg(s ORDER BY s)::text FROM gpu_similar($1[:3], $1, $2) s',
                texts, jsonb_build_object('max_distance', most)),
        'value ' || coalesce(array_agg((i, j, distance) ORDER BY i, j)::text, 'NULL'))
    FROM unnest(texts[:3]) WITH ORDINALITY q(query, i), unnest(texts) WITH ORDINALITY t(target, j),
        levenshtein(query, target) distance
    WHERE distance <= most;
END $$;
