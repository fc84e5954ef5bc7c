-- A document. under_fuzzer.py holds the inputs that are kept against the plain reference.
CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    text text := product(input, 'SELECT gpu_html_text($1)', body(input));
BEGIN
    ASSERT NOT failed(text), text;
    PERFORM agree('alone and in an array', text,
                  'value ' || (gpu_html_text_many(ARRAY['<pre><a b="', body(input), 'p>']))[2]);
END $$;
