-- Deflate data, unpacked in order and by speculating tasks, against zlib.
CREATE FUNCTION fuzz_gzip_member(bytea) RETURNS bytea AS 'gpuxml' LANGUAGE C STRICT;
CREATE FUNCTION fuzz_zlib(bytea) RETURNS bytea AS 'gpuxml' LANGUAGE C STRICT;
CREATE FUNCTION fuzz_unpack(bytea) RETURNS bytea AS 'gpuxml' LANGUAGE C STRICT;

-- Placeholders count only after a whole window of text. This is a stored block of 251 bytes, and a
-- block of fixed codes with 136 matches that repeat them.
CREATE TABLE lead AS
SELECT '\x00fb0004ff'::bytea || string_agg(set_byte('\x00', 0, n), '' ORDER BY n)
    || '\x1a' || decode(repeat('f5faa8d747bd3eeaf551af8f7a7dd4eba35e1f', 16), 'hex')
    || '\xf5faa8d747bd3eeaf551af8f7a7dd4eba35e07000000ffff' AS blocks
FROM generate_series(0, 250) n;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    start bytea := CASE WHEN knob(input) % 4 > 0 THEN blocks ELSE '' END FROM lead;
    member bytea := fuzz_gzip_member(start || raw_body(input));
    -- The body may also be taken as it is, for what follows a sound member.
    saved bytea := CASE knob(input) / 4 % 4
        WHEN 0 THEN fuzz_gzip_member(start || '\x0300') || raw_body(input)
        WHEN 1 THEN member || member
        ELSE member END;
    expected text := md5(fuzz_zlib(saved));
    threads text;
BEGIN
    -- BGZF has to end with an empty member, which zlib does not know.
    IF position('\x060042430200' IN saved) > 0 THEN
        RETURN;
    END IF;
    PERFORM set_config('gpuxml.batch_size', small_batch(input)::text, false);
    FOREACH threads IN ARRAY '{1,4}'::text[] LOOP
        PERFORM set_config('gpuxml.max_threads', threads, false);
        PERFORM agree(threads || ' threads', md5(fuzz_unpack(saved)), expected);
    END LOOP;
END $$;
