-- What the targets share. An input is two bytes of knobs and then its body.

CREATE EXTENSION gpuxml;

CREATE PROCEDURE fuzz_run(statement text, log text, arguments text[]) AS 'gpuxml' LANGUAGE C;
CREATE FUNCTION fuzz_text(bytea) RETURNS text AS 'gpuxml' LANGUAGE C IMMUTABLE STRICT;
CREATE FUNCTION fuzz_save(path text, content text) RETURNS void AS 'gpuxml' LANGUAGE C STRICT;

-- The first byte is the target's to use, and the second picks a small batch size.
CREATE FUNCTION knob(input bytea) RETURNS int IMMUTABLE RETURN get_byte(input || '\x00', 0);
CREATE FUNCTION flag(input bytea, bit_no int) RETURNS bool IMMUTABLE
RETURN knob(input) >> bit_no & 1 = 1;
CREATE FUNCTION small_batch(input bytea) RETURNS int IMMUTABLE
RETURN 64 + get_byte(input || '\x0000', 1);

CREATE FUNCTION raw_body(input bytea) RETURNS bytea IMMUTABLE RETURN substr(input, 3);
CREATE FUNCTION body(input bytea) RETURNS text IMMUTABLE RETURN fuzz_text(raw_body(input));

-- The body's parts, which unit separators divide.
CREATE FUNCTION part(input bytea, n int) RETURNS text IMMUTABLE
RETURN split_part(body(input), E'\x1f', n);
CREATE FUNCTION parts_from(input bytea, n int) RETURNS text[] IMMUTABLE
RETURN (string_to_array(body(input), E'\x1f'))[n:];

-- The one value of a query, or a text that starts with "error". An internal error is a fault.
CREATE FUNCTION outcome(batch_size int, query text, a anyelement, b anycompatible DEFAULT 0)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
    context text;
BEGIN
    BEGIN
        PERFORM set_config('gpuxml.batch_size', batch_size::text, false);
        EXECUTE query INTO result USING a, b;
        result := 'value ' || coalesce(result, 'NULL');
    EXCEPTION WHEN OTHERS THEN
        -- Damaged data, and an archive that lacks the member asked for, are the input's doing.
        IF SQLSTATE ~ '^(XX|53|58)' AND SQLSTATE <> 'XX001'
            AND SQLERRM NOT LIKE 'no member of an archive matches%' THEN
            RAISE;
        END IF;
        GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, context = PG_EXCEPTION_CONTEXT;
        result := concat_ws(' | ', 'error ' || SQLSTATE, SQLERRM, detail,
                            split_part(context, 'SQL statement', 1));
    END;
    -- This refuses bytes that are not UTF-8.
    PERFORM convert(textsend(result), 'UTF8', 'UTF8');
    RETURN result;
END $$;

CREATE FUNCTION failed(outcome text) RETURNS bool IMMUTABLE RETURN starts_with(outcome, 'error');

CREATE FUNCTION agree(what text, ours text, theirs text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    ASSERT ours IS NOT DISTINCT FROM theirs,
        format(E'%s:\n%s\n%s', what, to_json(left(ours, 2000)), to_json(left(theirs, 2000)));
END $$;

-- The outcome of a query on the product, which may not depend on the batch size.
CREATE FUNCTION product(input bytea, query text, a anyelement, b anycompatible DEFAULT 0)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text := outcome(65536, query, a, b);
BEGIN
    PERFORM agree('large and small batches', result, outcome(small_batch(input), query, a, b));
    RETURN result;
END $$;
