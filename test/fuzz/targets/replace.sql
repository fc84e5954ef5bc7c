-- A document, and then keywords. The knobs are ignore_case, whole_word and html.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keywords text[] := parts_from(input, 2);
    options jsonb := jsonb_build_object(
        'ignore_case', flag(input, 0), 'whole_word', flag(input, 1), 'html', flag(input, 2));
    -- Each keyword becomes the next one, and the last is deleted.
    replacements text[] := (keywords[2:] || ''::text)[:cardinality(keywords)];
    replaced text := product(
        input, format('SELECT gpu_replace($1, $2, %L, %L)', replacements, options),
        part(input, 1), keywords);
    hits text := product(
        input, format('SELECT array_agg((keyword_no, first_position))::text'
                      ' FROM gpu_keyword_hits($2, ARRAY[$1], %L)', options),
        part(input, 1), keywords);
BEGIN
    ASSERT NOT failed(replaced) AND NOT failed(hits), replaced || hits;
    IF knob(input) % 8 = 0 THEN
        PERFORM agree('hits and strpos', hits, 'value ' || coalesce(array_agg((n, at))::text, 'NULL'))
        FROM unnest(keywords) WITH ORDINALITY k(keyword, n), strpos(part(input, 1), keyword) at
        WHERE at > 0;
    END IF;
END $$;
