\pset null '<null>'
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT errors
SET DateStyle = 'ISO, DMY';

-- Types. What would lose a zero, a sign or a digit stays text.
SELECT $$Small,Big,Huge,Price,Ratio,Mixed,Zip,Phone,Code,Flag,Day,Bad day,At,Zoned,Clock,Late,Key,None
1,1,1,1,1.5e10,1e-3,01,+49,2E5,true,2024-02-29,2023-02-29,2024-01-01,2024-01-01T00:00:00Z,9:00:00,25:00:00,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,
-2, 3000000000 ,99999999999999999999,.50,2e-3,7,10,1,3,f,,,2024-01-01 10:00,2024-01-01 10:00:00.5 -0130,10:00:00,1:00:00,,$$ AS data \gset
SELECT regexp_replace(gpu_csv_suggest(:'data'), ', ''Small.*::text', ', ...');

-- Names, whatever the file calls them.
SELECT gpu_csv_suggest(E'postTypeID,HTMLPage,"a"");DROP TABLE x;--",xmin,Größe (m²),,select,Select\n1,2,3,4,5,6,7,8',
    '{"table": "pg_temp.\"Odd Names\""}') AS script \gset
\echo :script
SELECT :'script' \gexec
TABLE "Odd Names";

-- Dialects.
SELECT gpu_csv_suggest(E'Report;\n\nname;total\na;1.234,5\nb;2,25\n');
SELECT gpu_csv_suggest(E'Report\n\nname|%\na|1\n');
SELECT gpu_csv_suggest(E'1,"1,234.5"\n2,7\n');
SELECT gpu_csv_suggest(E'name,total\na,"1,234"\nc,3\n');
SELECT gpu_csv_suggest(E'name,total,note\na,1,x\nb,2,y\nc,3\n');
SELECT gpu_csv_suggest(E'"","land","n"\n"1","NA",NA\n"2",NA,3\n');
SELECT gpu_csv_suggest(E'from,to,ip,phone\n04/03/2024,1/2/24,192.168.100.200,555 123 456\n');
SELECT gpu_csv_suggest(E'name,total\na,"1,234"\n', '{"thousands": ",", "on_error": "skip"}');
SELECT gpu_csv_suggest(E'name,city\nAda,London\n');
SELECT gpu_csv_suggest(E'id, name\n1, a\n');
SELECT gpu_csv_suggest(E'#fff,1\n#000,2\n');
SELECT gpu_tsv_suggest(E'# made today\n#id\tname\n1\ta\n');
SELECT gpu_tsv_suggest(E'id\tname\n1\t"a ""b"""\n');
SELECT gpu_tsv_suggest(E'id\tname\n1\t"Heroes"\n');
SELECT gpu_csv_suggest(ARRAY[E'id,n\n1,2', NULL, E'id,n\n1,2.5']);
SELECT split_part(gpu_csv_suggest('id' || repeat(E'\n1', 1000), '{"sample_size": 1024}'), ';', 1);

-- XML.
SELECT gpu_xml_suggest($$<shop xmlns="urn:a" xmlns:x="urn:x"><staff><who/><who/></staff><orders>
<order no="007"><id>1</id><x:buyer><id>5</id></x:buyer><tag>a</tag><tag>b</tag><sum unit="EUR">1.5</sum></order>
<order no="008"><id>2</id><note>very <b>urgent</b></note></order></orders></shop>$$);
SELECT gpu_xml_suggest('<ids><id>1</id><id>2</id></ids>');
SELECT gpu_xml_suggest('<all><one a="1"><b>x</b><b>y</b></one></all>');
SELECT gpu_xml_suggest('<d k="1"/><?xml version="1.0"?><d k="x"/><!-- end -->');
SELECT gpu_xml_suggest('<a xmlns="urn:a"><b><c>1</c></b><d><c>2</c></d></a>', '{"row_path": "/a/*"}');
SELECT gpu_xml_suggest('<a><b k="1">x</b><b k="2">y</b><c>z</c></a>', '{"row_path": "//b[@k = 1]"}');
SELECT gpu_xml_suggest('<m><n v="1"><n v="2"/></n><n v="3"/></m>');
SELECT gpu_xml_suggest('<r><i><p>a <b>b</b></p><q>a <b k="1">b</b></q><s>1</s></i><i><s><t>2</t></s></i></r>');
SELECT gpu_xml_suggest('<r><i><a><x k="1"/><x/></a><b><x k="2"/><x/></b></i><i/></r>', '{"types": "text"}');

-- Surveys.
SELECT * FROM gpu_survey('<r v="1.5"><i><t>a &amp; b</t><t/></i><i><field name="n"><![CDATA[7]]></field></i></r>');
SELECT * FROM gpu_survey(E'id\tday\t\n1\tNA\tx\n2\t31.01.2024\t\n');
SELECT * FROM gpu_survey(E'<TICKER>,<DATE>\nX,2024-01-31\n');
SELECT * FROM gpu_survey('<a>', '{"format": "csv", "header": false}');
SELECT * FROM gpu_survey(NULL);

-- Imports.
SELECT * FROM gpu_import('a,b' || repeat(E'\n1,2', 600) || E'\n3,4,5', '{"table": "pg_temp.long", "ragged": true}');
SELECT DISTINCT * FROM long ORDER BY a;
SELECT * FROM gpu_import(ARRAY[E'a,%\n1,2', E'%,a\n2,1', E'x;y\nu;3'], '{"table": "pg_temp.both"}');
TABLE "both";
SELECT * FROM gpu_import(E'a,%\n1,2\n3,4,5\n6,7', '{"table": "pg_temp.both", "if_exists": "append", "on_error": "skip"}');
SELECT gpu_csv_suggest(E'a,b\n1.5,2', '{"table": "pg_temp.both", "if_exists": "append"}');

-- Refusals.
SELECT gpu_csv_suggest(NULL);
SELECT gpu_csv_suggest('');
SELECT gpu_csv_suggest('/data/x.csv');
SELECT gpu_csv_suggest('a,b\0121,\351'::bytea);
SELECT gpu_csv_suggest(E'a,b\n1,2\n3,"4');
SELECT gpu_csv_suggest(E'name,total\na,1\nb,1,2\nc,3\n');
SELECT gpu_csv_suggest('a', '{"table": "x; DROP TABLE y"}');
SELECT gpu_csv_suggest('a', '{"tabel": "x"}');
SELECT gpu_csv_suggest('a', '{"format": "xml"}');
SELECT * FROM gpu_import(E'a\n1', '{"table": "pg_temp.both"}');
SELECT gpu_xml_suggest(E'<a><b>1</b>\n<b>2</c></a>');
\set VERBOSITY terse
SELECT gpu_xml_suggest('a,b');
SELECT gpu_xml_suggest('<a/>', '{"row_path": "/b"}');
SELECT gpu_xml_suggest('<a/>', '{"row_path": "/a["}');
