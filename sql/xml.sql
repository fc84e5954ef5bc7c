-- gpu_xml_rows. test/test_xml_*.py have the random paths and the large shapes.
\pset format unaligned
\pset tuples_only on
\pset null '(null)'
\set SHOW_CONTEXT errors

-- The rows or the error, one a line.
CREATE FUNCTION pg_temp.outcome(source anyelement, row_path text, columns text, paths jsonb,
                                options jsonb) RETURNS text LANGUAGE plpgsql
SET client_min_messages = error AS $$
DECLARE
    result text;
    hint text;
    context text;
BEGIN
    EXECUTE format('SELECT string_agg(to_json(one)::text, chr(10))'
                   ' FROM gpu_xml_rows($1, $2, $3, $4) AS one(%s)', columns)
        INTO result USING source, row_path, paths, options;
    RETURN coalesce(result, 'no rows');
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT, context = PG_EXCEPTION_CONTEXT;
    context := rtrim(regexp_replace(context, '(SQL statement|PL/pgSQL function).*', ''), chr(10));
    RETURN concat_ws(E'\n  ', SQLSTATE || ' ' || SQLERRM, nullif(hint, ''), nullif(context, ''));
END $$;

-- The same, which has to hold in the smallest batches too.
CREATE FUNCTION pg_temp.read(source anycompatible, row_path text, columns text,
                             paths jsonb DEFAULT '{}', options jsonb DEFAULT '{}')
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    usual text := current_setting('gpuxml.batch_size');
    result text := pg_temp.outcome(source, row_path, columns, paths, options);
    small text;
BEGIN
    PERFORM set_config('gpuxml.batch_size', '64', true);
    small := pg_temp.outcome(source, row_path, columns, paths, options);
    PERFORM set_config('gpuxml.batch_size', usual, true);
    ASSERT small = result, small;
    RETURN result;
END $$;

-- Values. A blank one is NULL except in a string column.
SELECT * FROM gpu_xml_rows('<r><i n=" 1 "><s>a<b>&lt;b</b><!--c--><![CDATA[&]]></s></i>
    <i n=""><s/></i> <i n=" "><s> </s></i> <i/></r>', '/r/i') AS t(n int, s text);
SELECT pg_temp.read(E'<i a="x\r\n\ty&#10;">x\r\ny\rz&#13;&#x1F600;</i>', '/i', 'a text, b text', '{"b": "."}');
SELECT pg_temp.read('<r/>', '/r/i', 'a text');
SELECT pg_temp.read(NULL::text, '/r/i', 'a text');
SELECT pg_temp.read('<r/>', NULL, 'a text');

-- A bad value names its line, row, column and text.
\set bad '<r>\n<i n="1"/>\n<i>\n<n>two</n></i>\n<i n="99999"/>\n</r>'
SELECT * FROM gpu_xml_rows(:'bad', '/r/i') AS t(n smallint);
SELECT pg_temp.read(:'bad', '/r/i', 'n smallint');
SELECT pg_temp.read(:'bad', '/r/i[@n]', 'n smallint');
SELECT pg_temp.read(:'bad', '/r/i', 'n varchar(3)');
SELECT pg_temp.read(ARRAY['<r/>', :'bad'], '/r/i', 'n int');
SELECT pg_temp.read('<i n="' || repeat('é', 200) || '"/>', '/i', 'n varchar(3)');
SELECT * FROM gpu_xml_rows(:'bad', '/r/i', options => '{"on_error": "skip"}') AS t(n smallint);
SELECT * FROM gpu_xml_rows(:'bad', '/r/i', options => '{"on_error": "set_null"}') AS t(n smallint);
SELECT pg_temp.read(:'bad', '/r/i', 'n smallint', options => '{"on_error": "skip", "reject_limit": 1}');
SELECT pg_temp.read(:'bad', '/r/i', 'n smallint', options => '{"limit": 1}');

-- The first error in the file wins, whatever its kind or its column.
SELECT pg_temp.read(E'<r>\n<i a="x"/>\n<i></j>\n</r>', '/r/i', 'a int');
SELECT pg_temp.read(E'<r>\n<i></j>\n<i a="x"/>\n</r>', '/r/i', 'a int');
SELECT pg_temp.read(E'<r>\n<i a="1" b="x"/>\n<i a="y" b="2"/>\n</r>', '/r/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<b>x</b>\n<a>y</a>\n</i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<a>y</a>\n<b>1</b><b>2</b>\n</i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<b>&#120;</b>\n<a>y</a>\n</i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<a>y</a>\n<b>&#120;</b>\n</i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<a>y</a>\n<b>x' || repeat(' ', 300) || '</b></i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<i>\n<a>y</a>\n<b>x</b></i>', '/i', 'a int, b int[]');
SELECT pg_temp.read(E'<i>\n<b>1</b><b>2</b>\n<a>y</a>\n</i>', '/i', 'a int, b int');
SELECT pg_temp.read(E'<r>\n<i a="x"/>\n<i>&</i></r>', '/r/i', 'a int', options => '{"on_error": "skip"}');

-- Malformed documents.
SELECT pg_temp.read(E'<r>\n<i/>\n' || rest, '/r/i', 'a text')
FROM unnest(ARRAY[
    '', '<i a="', '</r>x', '</r></r>', '<i></I></r>', '<i>1 < 2</i></r>', '<i a=1/></r>',
    '<i a="<"/></r>', '<i a="1" a="2"/></r>', '<i>R&D</i></r>', '&nbsp;</r>', '&#x;</r>', '&#1;</r>',
    E'\x01</r>', ']]></r>', '<!-- -- --></r>', '<? ?></r>', '<?xml version="1.0"?></r>',
    '<!DOCTYPE r></r>']) AS rest;
SELECT pg_temp.read(source, '/r', 'a text')
FROM unnest(ARRAY['', '<!-- -->', 'a,b', '/data/orders.xml', '<?xml version=1?><r/>']) AS source;
SELECT pg_temp.read('<r>\012\351</r>'::bytea, '/r', 'a text');
SELECT pg_temp.read(source, '/r', 'a int', options => jsonb_build_object('strict', strict))
FROM unnest(ARRAY['<r a="1"/><r a="2"/>', ' <?xml version="1.0"?><r a="1"/>']) AS source,
     unnest(ARRAY[false, true]) AS strict
ORDER BY source DESC, strict;

-- What matches nothing gets one warning for the statement.
\set people '<people><person id="1"><surname>Ng</surname><home><city>Oslo</city></home></person></people>'
SELECT * FROM gpu_xml_rows(:'people', '/people/persons') AS t(id int);
SELECT * FROM gpu_xml_rows(:'people', '/person') AS t(id int);
SELECT * FROM gpu_xml_rows(:'people', '//person', '{"town": "home/citty"}') AS t(id int, surnam text, town text);
SELECT t.* FROM unnest(ARRAY[:'people', :'people']) AS d, gpu_xml_rows(d, '//person') AS t(ids int);
SELECT * FROM gpu_xml_rows('<r><i/><i a="1"/></r>', '/r/i') AS t(a int);
SELECT * FROM gpu_xml_rows('<r>text</r>', '/r/i') AS t(a int);

-- By name: the exact name, then one that differs in case and punctuation, then one with a prefix.
SELECT pg_temp.read('<r xmlns:p="u">' || item || '</r>', '/r/i', 'post_id text')
FROM unnest(ARRAY[
    '<i PostId="1"/>', '<i><POST-I.D>2</POST-I.D></i>', '<i p:postid="3"/>',
    '<i PostId="no"><post_id>4</post_id></i>', '<i p:post_id="no" postId="5"/>',
    '<i><deeper><post_id>no</post_id></deeper></i>', '<i xmlns:post_id="no"/>',
    '<i post_id="1"><post_id>1</post_id></i>', '<i PostId="1" postid="1"/>',
    '<i><PostId>1</PostId><PostId>2</PostId></i>']) AS item;
SELECT pg_temp.read('<i a="1" A="2" xml:lang="en"/>', '/i', 'a int, "A" int, lang text, "xml:lang" text');
SELECT pg_temp.read('<i A="1"/>', '/i', 'a int', '{"a": "@a"}');
SELECT pg_temp.read('<i/>', '/i', 'city text', paths)
FROM unnest(ARRAY['{"citty": "c"}', '{"city": 1}', '[]']::jsonb[]) AS paths;

-- Namespaces.
\set spaces '<r xmlns="urn:d" xmlns:p="urn:one"><i p:a="1" a="2"><v>d</v><p:v>p</p:v><q:v xmlns:q="urn:one">q</q:v><p:v xmlns:p="urn:two">other</p:v><v xmlns="">none</v></i></r>'
SELECT path, pg_temp.read(:'spaces', '/r/i', 'v text[]', jsonb_build_object('v', path),
                          '{"namespaces": {"d": "urn:d", "one": "urn:one", "q": "urn:two"}}')
FROM unnest(ARRAY['v', 'd:v', 'p:v', 'one:v', 'one:*', 'q:v', 'z:v', '@a', '@one:a', '@d:a', '../@*',
                  'name(*[3])', 'local-name(*[3])']) AS path;
SELECT pg_temp.read('<r/>', '/r', 'v text', options => '{"namespaces": {"": "u"}}');
SELECT pg_temp.read('<r/>', '/r', 'v text', options => '{"namespace": {}}');

-- xsi:nil, by any prefix of its namespace.
SELECT pg_temp.read('<i xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
                    ' xmlns:n="http://www.w3.org/2001/XMLSchema-instance" xmlns:o="urn:other">'
                    '<v ' || attribute || '>x</v></i>',
                    '/i', 'v text, a text[], x xml', '{"a": "v", "x": "v"}')
FROM unnest(ARRAY['xsi:nil="true"', 'xsi:nil="1"', 'n:nil="true"', 'xsi:nil="false"', 'o:nil="true"',
                  'nil="true"']) AS attribute;

-- Several matches fill an array, and are an error in any other column.
\set lists '<r><i><n>1</n><n> </n><n>3</n><s>a,"b"\\</s><s>NULL</s><s/><s> {} </s></i><i/></r>'
SELECT pg_temp.read(:'lists', '/r/i', 'n int[], s text[], u text[]', '{"u": "s[1] | n[1] | s[1]"}');
SELECT pg_temp.read(:'lists', '/r/i', 'n int');
SELECT pg_temp.read(:'lists', '/r/i', 'n int, m int', '{"n": "n[1]", "m": "n[last()]"}');
SELECT pg_temp.read(:'lists', '/r/i', 's int[]');
SELECT pg_temp.read('<i><b>(1,1),(0,0)</b><b>(2,2),(0,0)</b></i>', '/i', 'b box[]');

-- An xml column gets the fragment, with the declarations that it needs.
SELECT * FROM gpu_xml_rows(
    '<r xmlns:p="urn:p" xmlns:unused="urn:u"><i a="1 &lt; 2"><p:b>x&amp;<c/></p:b><d/><d>y</d></i></r>',
    '/r/i', '{"whole": ".", "inner": "p:b/text()"}') AS t(whole xml, b xml, a xml, "inner" xml, d xml[]);

-- The extra steps.
\set family '<r><a><b/><c/><b/></a><c/><a><b/></a></r>'
\set counters '{"row": "#row", "document": "#document", "file": "#file", "position": "#position", "id": "#id", "parent": "../#id", "nth": "../#position"}'
SELECT pg_temp.read(ARRAY[:'family', NULL, '<r><a><b/></a></r>'], '//b',
                    '"row" int, document int, file text, position int, id int, parent int, nth int', :'counters');
SELECT pg_temp.read(:'family' || '<r/>', '/r', 'document int, id bigint, ids int8[], places int[]',
                    '{"document": "#document", "id": "#id", "ids": "a/#id", "places": "*/#position"}',
                    '{"id_offset": 5000000000}');
SELECT current_setting('data_directory') || '/xml_test.xml' AS file \gset
COPY (SELECT :'family') TO :'file';
SELECT DISTINCT file = :'file' FROM gpu_xml_rows(gpu_file(:'file'), '//b', '{"file": "#file"}') AS t(file text);

-- Values above, before and after the row, and rows within rows.
\set shop '<shop name="s"><head><date>2024-02-29</date></head><dept no="1"><title>early</title><item>a</item><item>b<item>c</item></item></dept><dept no="2"><item>d</item><title>late</title></dept><dept no="3"><item>e</item></dept><total>5</total></shop>'
SELECT pg_temp.read(:'shop', '//item', 'item text, shop text, date date, dept int, title text, total int, others int',
    '{"item": ".", "shop": "/shop/@name", "date": "/shop/head/date", "dept": "ancestor::dept/@no",
      "title": "ancestor::dept/title", "total": "/shop/total", "others": "count(../item)"}');
SELECT pg_temp.read(:'shop', '/shop[total = 5]/dept[title = "late" or not(title)]/item', 'v text', '{"v": "."}');
SELECT pg_temp.read(:'shop', '//dept/@no', 'v int, titled bool', '{"v": ".", "titled": "boolean(../title)"}');

-- A second value after rows that took the first is an error where it stands, whatever on_error says.
SELECT pg_temp.read(E'<r><t>1</t>\n' || repeat('<i/>', 40) || E'\n<t>2</t></r>', '/r/i', 't int', '{"t": "../t"}', options)
FROM unnest(ARRAY['{}', '{"on_error": "skip", "reject_limit": 1}', '{"limit": 1}']::jsonb[]) AS options;

-- A later value has to lie within gpuxml.max_record_size of its row.
SET gpuxml.max_record_size = '1kB';
SELECT pg_temp.read('<r><i n="1"/>' || repeat('<other/>', n) || E'\n<t>7</t></r>', '/r/i', 't int', '{"t": "../t"}')
FROM unnest(ARRAY[100, 200]) AS n;
SELECT pg_temp.read('<r><i n="1"/>' || repeat('<other/>', 200) || E'\n<t>7</t></r>', '/r[t]/i', 'n int');
SELECT pg_temp.read('<r><t>7</t>' || repeat('<other/>', 200) || '<i/></r>', '/r/i', 't int, u int', '{"t": "../t", "u": "../u"}');
SELECT pg_temp.read(E'<r><i/>\n<i>' || repeat('<other/>', 200) || '</i></r>', '/r/i', 'n int');
RESET gpuxml.max_record_size;

-- What cannot stream is refused by name.
SELECT pg_temp.read('<r/>', '/r', 'v text', jsonb_build_object('v', path))
FROM unnest(ARRAY[
    'following-sibling::a', 'a/preceding::b', 'sum(../a)', 'a + /r/b', 'id(a)', 'upper-case(a)',
    '$v', 'last()', 'a/#row', '#id/a', 'a[#id]',
    'a | #id', 'ancestor::a[position() < 3]', 'ancestor::a[1][1]', 'a/ancestor::b[1]',
    'ancestor::a/../ancestor::b']) AS path;
SELECT pg_temp.read('<r/>', '/r', 'v text', jsonb_build_object('v', path))
FROM unnest(ARRAY['', 'a/', 'a[1', 'a b', '"a', '#postion', 'not()', 'count(1)', 'a | 1']) AS path;
SELECT pg_temp.read('<r/>', path, 'v text') FROM unnest(ARRAY['count(/r)', '/r/#id']) AS path;

-- Each limit, met and then passed by one.
CREATE FUNCTION pg_temp.brief(source text, path text) RETURNS text LANGUAGE sql AS $$
    SELECT split_part(pg_temp.outcome(source, '/*', 'v text', jsonb_build_object('v', path), '{}'), chr(10), 1)
$$;
SELECT pg_temp.brief(repeat('<a>', n) || 'x' || repeat('</a>', n), '.') FROM generate_series(50000, 50001) AS n;
SELECT pg_temp.brief('<a' || (SELECT string_agg(format(' a%s="%1$s"', i), '') FROM generate_series(1, n) AS i) || '/>', '@a2048')
FROM generate_series(2048, 2049) AS n;
SELECT pg_temp.brief('<' || repeat('a', n) || '>x</' || repeat('a', n) || '>', '.') FROM generate_series(32767, 32768) AS n;
SELECT pg_temp.brief('<a ' || repeat('a', n) || '="x"/>', '@*') FROM generate_series(32767, 32768) AS n;
SELECT pg_temp.brief('<a>x</a>', rpad('.', n)) FROM generate_series(8192, 8193) AS n;
SELECT pg_temp.brief(repeat('<a>', 32) || 'x' || repeat('</a>', 32), repeat('/a', n)) FROM generate_series(30, 31) AS n;
SELECT pg_temp.brief(repeat('<a>', 32) || 'x' || repeat('</a>', 32), 'a' || repeat('/a', n - 1)) FROM generate_series(30, 31) AS n;
SELECT pg_temp.brief('<r><a>x</a></r>', 'a' || repeat(' | a', n - 1)) FROM generate_series(16, 17) AS n;
SELECT pg_temp.brief(repeat('<a>', 34) || 'x' || repeat('</a>', 34), repeat('a[', n) || 'a' || repeat(']', n))
FROM generate_series(32, 33) AS n;
SELECT pg_temp.brief('<r><a/></r>', 'not(b' || repeat(' or b', 31) || ')' || rest) FROM unnest(ARRAY['', ' or b']) AS rest;
SELECT pg_temp.brief('<r><a>x</a></r>', 'a' || repeat('[1]', n)) FROM generate_series(512, 513) AS n;
