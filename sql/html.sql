-- The visible text of HTML. Results are shown as JSON strings, so that white space is plain to see.
SELECT html, to_json(gpu_html_text(html)) AS text
FROM (VALUES
    (''),
    ('<p>One   <b>bold</b>ly</p> <p></p><p> Two<br>lines<br><br></p>'),
    ('<tr><td>a</td><td>b<tr><th>c'),
    ('a<pre>&#10;  b&#10;&#10;c<br>d&#10;</pre>e'),
    ('a < b, 1<2, <> and </'),
    ('<a title="x > y" href=a/b''c>link</a><i x=''>''/>'),
    ('<!DOCTYPE html>a<!-- <p> -->b<!-->c<!--!>-->d<?pi?>e<![CDATA[x]]>'),
    ('a<script>x = "<!--<script></script>";</script>--></script>b'),
    ('a<style>p > b {}</style>b<template><p>x<template></template>y</template>c'),
    ('<title><b>&lt;</title><xmp><b>&lt;</xmp><plaintext></plaintext>'),
    ('&amp;lt; &eacute &notit; &notin; &nope; &#65&#x42; &#128; &#0; &#x;'),
    ('cut <a href="short')
) AS t(html);

-- Arrays keep their shape and their NULLs.
SELECT gpu_html_text(NULL) IS NULL AS text, gpu_html_text_many(NULL) IS NULL AS array;
SELECT gpu_html_text_many(a)
FROM (VALUES ('{}'::text[]), ('{NULL}'), ('{<i>a,NULL,"",<p>}'), ('[0:1][2:3]={{<b>1,22},{NULL,333}}'))
    AS t(a);
SELECT gpu_html_text_many('{<b>abcde</b>,<i>f}') = '{abcde,f}' AS equal,
    pg_column_size(gpu_html_text_many('{<b>abcde</b>,<i>f}')) = pg_column_size('{abcde,f}'::text[])
    AS same_size;

-- A result can be longer than its source.
SELECT gpu_html_text_many(array_fill(repeat('&nGt;', 100), '{50}'))
    = array_fill(repeat(U&'\226B\20D2', 100), '{50}') AS grown;

-- Stored values, short, compressed and out of line, and an index on the result.
CREATE TEMP TABLE pages AS SELECT n, repeat('<p>caf&eacute;</p>', n) AS html
FROM unnest('{1,500,20000}'::int[]) AS n;
CREATE INDEX ON pages (md5(gpu_html_text(html)));
SELECT n, gpu_html_text(html) = rtrim(repeat(E'café\n', n), E'\n') AS right FROM pages;

SELECT gpu_html_text('a', '{"trim": false}');
