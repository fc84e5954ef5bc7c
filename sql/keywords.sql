\pset null NULL

SELECT gpu_contains('{cat,dog}', 'hot dogs') AS found, gpu_contains('{cat,dog}', 'Dog') AS other_case,
       gpu_contains('{cat,dog}', 'hot dogs', '{"match": "all"}') AS both;
SELECT gpu_contains_each('{he,she,his,hers,he,"",NULL}', 'ushers');
SELECT gpu_contains_matrix('{a,NULL,b}', '{ab,NULL,"",b}');
SELECT * FROM gpu_keyword_hits('{aa,€,"",aa,z}', '{é€aaaa€,NULL,""}');

-- Three-valued logic.
SELECT keywords, gpu_contains(keywords, 'ab') AS any,
       gpu_contains(keywords, 'ab', '{"match": "all"}') AS all
FROM (VALUES ('{}'::text[]), (NULL), ('{NULL}'), ('{a,NULL}'), ('{z,NULL}'), ('{""}'), ('{"",z}'),
             ('{a,b,a}')) v(keywords);
SELECT gpu_contains('{a}', NULL), gpu_contains_each('{}', 'a'), gpu_contains_matrix('{a}', '{}');

-- Arrays are read in storage order, whatever their bounds.
SELECT * FROM gpu_keyword_hits('[5:6]={a,b}', '{{x,b},{a,x}}');

-- Options.
SELECT gpu_contains_each('{STRASSE,straẞe,ΟΔΟΣ,kelvin}', 'Straße οδος Kelvin', '{"ignore_case": true}');
SELECT gpu_contains_each('{cat,caf,c++,x}', 'a cat, café, c++ x_1', '{"whole_word": true}');
SELECT * FROM gpu_keyword_hits('{bold,class,hidden,"R&D"}',
    ARRAY['<p class=x>a <b>bo</b>ld<script>hidden</script> R&amp;D'], '{"html": true}');
SELECT gpu_contains('{a}', 'a', '{"ignorecase": true}');
SELECT gpu_contains('{a}', 'a', '{"match": "some"}');
SELECT gpu_contains_each('{a}', 'a', '{"match": "all"}');

-- Keywords and options that change from one call to the next.
SELECT k, o, gpu_contains(ARRAY[k], 'Abc', o)
FROM unnest('{a,b}'::text[]) k,
     unnest(ARRAY['{}', '{"ignore_case": true}', '{"whole_word": true}']::jsonb[]) o
ORDER BY k, o::text;
CREATE FUNCTION letters_in(doc text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    found text := '';
    keywords text[] := '{?}';
BEGIN
    FOR code IN 48..122 LOOP
        keywords[1] := chr(code);
        IF gpu_contains(keywords, doc) THEN
            found := found || chr(code);
        END IF;
    END LOOP;
    RETURN found;
END $$;
SELECT letters_in('the Zebra 42');
DROP FUNCTION letters_in;
CREATE TEMP TABLE lists AS
    SELECT n, ARRAY(SELECT md5((n * i)::text) FROM generate_series(1, 500) i) AS keywords
    FROM generate_series(2, 3) n;
SELECT n, count(*) FILTER (WHERE gpu_contains(keywords, md5(i::text)))
FROM lists, generate_series(1, 30) i GROUP BY n ORDER BY n;

-- Limits.
SELECT gpu_contains(ARRAY['a', repeat('x', 65536)], 'a');
SELECT gpu_contains(array_fill(NULL::text, ARRAY[4000001]), 'a');
SELECT gpu_contains(ARRAY[repeat('x', 67108864)], 'a');
SELECT gpu_contains_matrix(array_fill('a'::text, ARRAY[20000]), array_fill('a'::text, ARRAY[20000]));
