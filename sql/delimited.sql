\pset null '<null>'
\pset format unaligned
\set SHOW_CONTEXT errors
\set two 'AS t(id int, name text)'
\set texts 'AS t(a text, b text)'

-- Plain TSV: quotes and backslashes are data, and \N is NULL.
SELECT * FROM gpu_tsv_rows(E'1\t"Open\n2\tclosed" late\n3\twww\\.site\n\\N\t\\N\n \t\\n\n4\t') :two;
SELECT * FROM gpu_tsv_rows(E'1\t"a ""b"""\n') :two;
SELECT * FROM gpu_tsv_rows(E'1\t"Fog"\n2\tRain\n') :two;
SELECT * FROM gpu_tsv_rows(E'1\t"a ""b"""\n2\t"x\ty"\n3\t"\\N"', '{"quote": "\""}') :two;
SELECT * FROM gpu_tsv_rows(E'2\t"x\ty"\n') :two;
SELECT * FROM gpu_tsv_rows(E'2\t"x\ty"\n', '{"quote": ""}') :two;
SELECT * FROM gpu_tsv_rows(E'1\t\\N\n2\tone\\ntwo\n') :two;
SELECT * FROM gpu_tsv_rows(E'NA|NA\n1|\\N', '{"null": "NA", "delimiter": "|"}') :two;
SELECT * FROM gpu_tsv_rows(E'1,a\n') :two;

-- COPY's text format.
\set escaped '''{"format": "copy"}'''
SELECT id, to_json(name) FROM gpu_tsv_rows(
    E'1\t\\b\\f\\n\\r\\t\\v\\\\\\q\n2\t\\101\\x42\\xg\\0618\\303\\251\n3\ta\\\tb\\\nc\n4\t\\\\N\n5\tend\\', :escaped) :two;
SELECT * FROM gpu_tsv_rows(ARRAY[E'1\ta\n\\.\nrest\n', E'\\.', E'2\tb\r\n\\.\r\n3\tc'], :escaped) :two;
SELECT * FROM gpu_tsv_rows(E'\t\n', :escaped) :texts;
SELECT * FROM gpu_tsv_rows(E'\ta\n', :escaped) :two;
SELECT * FROM gpu_tsv_rows(E'1\ta\n\n', :escaped) :texts;
SELECT * FROM gpu_tsv_rows(E'1\ta\t\n', :escaped) :two;
SELECT * FROM gpu_tsv_rows(E'1\ta\\.\n', :escaped) :two;
SELECT * FROM gpu_tsv_rows(E'1\ta\\0\n', :escaped) :two;
SELECT * FROM gpu_tsv_rows(E'1\ta\\xe9\n', :escaped) :two;

-- CSV: only an unquoted empty field is NULL in a string column.
SELECT * FROM gpu_csv_rows(E'1,\n2,""\n"",x\n" ", \n3,5" disk\n4, "a, b" \n"5","say ""hi"""') :two;
SELECT * FROM gpu_csv_rows($$1,'it\'s \\ \n'$$, '{"quote": "''", "escape": "\\"}') :two;
SELECT * FROM gpu_csv_rows(E'1,"a\n2,"b', '{"quote": ""}') :two;
SELECT * FROM gpu_csv_rows(E'1,NULL\n2,"NULL"\n3,', '{"null": "NULL"}') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2,"b"c\n') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2,"b\n3,c\n', '{"on_error": "skip"}') :two;
SELECT * FROM gpu_csv_rows(E'1,"b"c\n', '{"fields": ["id", null]}') :two;

-- Line ends, spare fields and empty rows.
SELECT id, to_json(name) FROM gpu_csv_rows(E'1,a\r\n2,b\rc\n3,d,,"", \r\n4,e', '{"ragged": true}') :two;
SELECT * FROM gpu_csv_rows(E'1,a,\n2,b\n') :two;
SELECT id, to_json(name) FROM gpu_csv_rows(E'1,"a\nb"\r2,c\r\n3,d\n4,e\r') :two;
SELECT * FROM gpu_csv_rows('\xefbbbf312c610a'::bytea) :two;
SELECT * FROM gpu_csv_rows(E'\n1,a\n,\n  \n,,,\n2,b\n\n') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n,\n\n', '{"keep_empty_rows": true}') :two;
SELECT * FROM gpu_tsv_rows(E'1\ta\n\t\n', '{"keep_empty_rows": true}') :two;
SELECT * FROM gpu_csv_rows(E'1\n\n3\n') AS t(id int);
SELECT * FROM gpu_csv_rows('', '{"header": true}') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2\n') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2,b,c,\n') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2\n3,b,c\nx,d\n5,e', '{"on_error": "skip"}') :two;

-- Headers.
SELECT * FROM gpu_csv_rows(E'"Full name",Extra, ÉTÉ-ID ,\nAda,x,1,\n') AS t(été_id int, full_name text);
SELECT * FROM gpu_csv_rows(E'Sales report,,\n\nId\nname,id\na,1\n') :two;
SELECT * FROM gpu_csv_rows(repeat(E'title\n', 99) || E'id,name\n1,a') :two;
SELECT * FROM gpu_csv_rows(repeat(E'title\n', 100) || E'id,name\n1,a') :two;
SELECT * FROM gpu_csv_rows(E'x,y\nb,a\n') :texts;
SELECT * FROM gpu_csv_rows(E'Who,Born\nAnn,1980\n') :texts;
SELECT * FROM gpu_csv_rows(E'1,a\nid,name\n2,b') :two;
SELECT * FROM gpu_csv_rows(E'1,name\n') :two;
SELECT * FROM gpu_csv_rows(E'b,a\n1,2', '{"header": false}') :texts;
SELECT * FROM gpu_csv_rows(E'b,a\n1,2', '{"header": "ignore"}') :texts;
SELECT * FROM gpu_csv_rows(E'b,a\n1,2', '{"header": true}') :texts;
SELECT * FROM gpu_csv_rows(E'x,y\n1,2', '{"header": true}') :texts;
SELECT * FROM gpu_csv_rows(E'x,ID,y\n1,2,3') AS t(id int);
SELECT * FROM gpu_csv_rows(E'ab,a_b\n1,2') AS t(a_b int, ab int);
SELECT * FROM gpu_csv_rows(E'id,nam\n1,a', '{"header": true}') :two;
SELECT * FROM gpu_csv_rows(E'id,x,y\n1,a,b') :two;
SELECT * FROM gpu_csv_rows(E'id,name,Name\n1,a,b') :two;
SELECT * FROM gpu_csv_rows(E'id,A B\n1,2') AS t(id int, a_b int, ab int);
SELECT * FROM gpu_csv_rows(ARRAY[E'id,name\n1,a', E'name;id\nb;2', '3|c']) :two;
SELECT * FROM gpu_csv_rows(ARRAY[E'id,name\nx,a', E'id,x,y\n']) :two;

-- Delimiters.
SELECT * FROM gpu_csv_rows(E'sep=:\nid:name\n1:a,b') :two;
SELECT * FROM gpu_csv_rows(E'sep=;\n1;a', '{"skip": 1}') :two;
SELECT * FROM gpu_csv_rows(E'Report, May\nid;name\n1;a') :two;
SELECT * FROM gpu_csv_rows(E'1\ta;b;c') :two;
SELECT * FROM gpu_csv_rows(E'1;x,y') :texts;
SELECT * FROM gpu_csv_rows(E'1;a|b') :texts;
SELECT * FROM gpu_csv_rows(E'1;a', '{"delimiter": ","}') :two;

-- skip, comment and fields.
SELECT * FROM gpu_csv_rows(E'a "\nb,"\n-- "x\nid,name\n--,"\n1,"a\n-- b"\n--', '{"skip": 2, "comment": "--"}') :two;
SELECT * FROM gpu_csv_rows(E'a,x,1\n', '{"fields": ["name", null, "id"]}') :two;
SELECT * FROM gpu_csv_rows(E'Nr,Wer\n1,a\n', '{"fields": ["id", null], "header": true}') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n', '{"fields": ["id", "name", null]}') :two;

-- Spaces.
SELECT id, to_json(name) FROM gpu_csv_rows(E'id, name\n1, a ') :two;
SELECT id, to_json(name) FROM gpu_csv_rows(E'id, name\n1, a \n2, " b " \n3,  ', '{"trim": true}') :two;

-- Hints at the option that would read a value.
SELECT * FROM gpu_tsv_rows(E'"1"\ta') :two;
SELECT * FROM gpu_csv_rows(E'1,a\nn/a,b') :two;
SELECT * FROM gpu_csv_rows(E'Number,Who\n1,a') :two;

-- Numbers.
SELECT * FROM gpu_csv_rows(E'id;total\n1;1,5') AS t(id int, total numeric);
SELECT * FROM gpu_csv_rows(E'id;total\n1.000;1.234,5', '{"decimal": ",", "thousands": "."}') AS t(id int, total numeric);
SELECT * FROM gpu_csv_rows(E'1,"1,5"', '{"thousands": ","}') AS t(id int, total numeric);

-- Bytes that are not text.
SELECT * FROM gpu_csv_rows('1,a\0122,caf\351\012'::bytea, '{"on_error": "skip"}') :two;
SELECT * FROM gpu_csv_rows('1,caf\351'::bytea, '{"encoding": "WIN1252"}') :two;
SELECT * FROM gpu_csv_rows('id,name,\351\0121,a'::bytea) :two;
SELECT * FROM gpu_csv_rows('1,a\0122,\000'::bytea) :two;
SELECT * FROM gpu_csv_rows('x,a\0122,\000'::bytea) :two;

-- Long lines.
SET gpuxml.max_record_size = 100;
SELECT length(name) FROM gpu_csv_rows('1,' || repeat('x', 98) || E'\r\n') :two;
SELECT length(name) FROM gpu_csv_rows('1,' || repeat('x', 99) || E'\r\n') :two;
SELECT * FROM gpu_csv_rows(E'1,a\n2,"b\n' || repeat(E'3,c\n', 500)) :two;
RESET gpuxml.max_record_size;
SELECT * FROM gpu_csv_rows('id,name' || repeat(',x', 100000)) :two;

-- Bad options.
SELECT * FROM gpu_csv_rows('', '{"format": "copy"}') :two;
SELECT * FROM gpu_csv_rows('', '{"delimeter": ";"}') :two;
SELECT * FROM gpu_csv_rows('', '{"delimiter": "||"}') :two;
SELECT * FROM gpu_csv_rows('', '{"delimiter": "\""}') :two;
SELECT * FROM gpu_csv_rows('', '{"null": "a,b"}') :two;
SELECT * FROM gpu_csv_rows('', '{"comment": "\n"}') :two;
SELECT * FROM gpu_tsv_rows('', '{"escape": "\\"}') :two;
SELECT * FROM gpu_tsv_rows('', '{"format": "copy", "quote": "\""}') :two;
SELECT * FROM gpu_tsv_rows('', '{"format": "copy", "delimiter": "n"}') :two;
SELECT * FROM gpu_csv_rows('', '{"header": 1}') :two;
SELECT * FROM gpu_csv_rows('', '{"fields": "id"}') :two;
SELECT * FROM gpu_csv_rows('', '{"fields": ["id", "nmae"]}') :two;
SELECT * FROM gpu_csv_rows('', '{"fields": ["id", "id"]}') :two;
SELECT * FROM gpu_csv_rows('', '{"thousands": ".", "decimal": "."}') :two;
SELECT * FROM gpu_csv_rows('', '{"null": ["NA", 1]}') :two;
SELECT * FROM gpu_csv_rows('', '{"headings": ["id"]}') :two;
SELECT * FROM gpu_csv_rows('', '{"headings": {"nmae": "Who"}}') :two;
SELECT * FROM gpu_csv_rows('', '{"headings": {"id": "name"}}') :two;
SELECT * FROM gpu_csv_rows('', '{"headings": {"id": "Nr"}, "header": false}') :two;
SELECT * FROM gpu_csv_rows('', '{"headings": {"id": "#row"}, "fields": ["id"]}') :two;
SELECT * FROM gpu_csv_rows('', '{"unknown": "keep"}') :two;
SELECT * FROM gpu_csv_rows('', '{"unknown_into": "name"}') :two;
SELECT * FROM gpu_csv_rows('', '{"unknown_into": "rest"}') :two;
