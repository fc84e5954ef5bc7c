-- A grammar, and then sentences.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- The time grows with the cube of a sentence's length.
    PERFORM product(input, 'SELECT gpu_cyk($1, $2)::text', part(input, 1),
                    parts_from(input, 2)::varchar(150)[]::text[]);
END $$;
