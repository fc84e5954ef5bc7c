-- Leftmost, then longest; the output is never searched again; the first of equal keywords wins.
SELECT doc, search, replacement, gpu_replace(doc, search, replacement)
FROM (VALUES
    ('a cat and a dog', '{cat,dog}'::text[], '{dog,cat}'::text[]),
    ('abcd', '{bcd,ab,abc}', '{1,2,3}'),
    ('aaaaa', '{aa}', '{a}'),
    ('abc', '{b,b,""}', '{1,2,3}'),
    ('abc', '{a,c}', '{"",""}'),
    ('abc', '{}', '{}'),
    ('', '{a}', '{b}')
) AS t(doc, search, replacement);

SELECT options, gpu_replace('Cat cat CATS été ÉTÉ', '{cat,été}', '{dog,summer}', options)
FROM (VALUES ('{}'::jsonb), ('{"ignore_case": true}'), ('{"whole_word": true}'),
    ('{"ignore_case": true, "whole_word": true}')) AS t(options);

-- With "html" only text changes, and nothing can turn into markup or a reference.
SELECT doc, gpu_replace(doc, '{x,café,R&D,amp,-}', '{b,<tea>,Q&A,volt,""}', '{"html": true}')
FROM (VALUES
    ('<a href="x">x</a><!-- x --><script>x</script><xmp>x</xmp><title>x</title>'),
    ('caf&eacute; caf&#233 caf<b>é</b>'),
    ('R&D R&amp;D &amp; amp'),
    ('1 <-i> 2 &l-t; 3 &#6-5 & x'),
    ('<title></-title></title>')
) AS t(doc);

-- Arrays keep their shape and their NULLs.
SELECT gpu_replace(NULL, '{a}', '{b}') IS NULL AS doc, gpu_replace('a', NULL, '{b}') IS NULL AS search;
SELECT gpu_replace_many(docs, '{a}', '{bcdef}')
FROM (VALUES ('{}'::text[]), ('{NULL}'), ('{a,NULL,""}'), ('[0:1][2:3]={{a,b},{NULL,aa}}')) AS t(docs);

-- One expression, whose arguments change while its state is kept.
DO $$
DECLARE
    search text[];
    result text := '';
BEGIN
    FOR i IN 1..8 LOOP
        search := ARRAY[(i % 2)::text];
        result := result || ' ' || gpu_replace('01', search, ARRAY[chr(96 + i / 3 + 1)]);
    END LOOP;
    RAISE NOTICE '%', result;
END $$;

SELECT gpu_replace('a', '{a,b}', '{c}');
SELECT gpu_replace('a', '{a}', '{NULL}');
SELECT gpu_replace('a', '{NULL}', '{a}');
SELECT gpu_replace('a', '{a}', '{b}', '{"whole_words": true}');
