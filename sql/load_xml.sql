\pset null '<null>'
\pset format unaligned
\set SHOW_CONTEXT errors
CREATE SCHEMA load_test;
SET search_path = load_test, public;

-- A column with no path takes its default where a row lacks it; one with a path is NULL.
CREATE TABLE notes (id serial, body text DEFAULT 'none', tag text DEFAULT 'none');
SELECT * FROM gpu_xml_load('notes', '<ns><n t="a"><body>x</body></n><n/><n><body/></n></ns>',
                           '/ns/n', '{"tag": "@t"}');
TABLE notes;

-- A column that draws on a sequence is in all rows or in none.
SELECT * FROM gpu_xml_load('notes', '<ns><n id="7"/><n id="8"/></ns>', '/ns/n', options => '{"columns": ["id"]}');
SELECT * FROM gpu_xml_load('notes', '<ns><n id="9"/><n/></ns>', '/ns/n', options => '{"columns": ["id"]}');
SELECT * FROM gpu_xml_load('notes', '<ns><n/><n id="9"/></ns>', '/ns/n', options => '{"columns": ["id"]}');
SELECT * FROM gpu_xml_load('notes', '<ns/>', NULL);

-- Parents and children in one pass.
CREATE TABLE orders (id bigint PRIMARY KEY, code text, seen date DEFAULT '2000-01-01');
CREATE TABLE lines (order_id bigint NOT NULL REFERENCES orders, position int, amount int);
CREATE TABLE rejects OF gpu_reject;
\set document '<os><o code="a"><l amount="1"/><l amount="2"/></o><o code="b"/><o code="c"><l amount="x"/><l amount="4"/></o></os>'
SELECT '[{"table": "orders", "row_path": "/os/o", "paths": {"id": "#id"}, "columns": ["id", "code"]},
         {"table": "lines", "row_path": "/os/o/l", "paths": {"order_id": "../#id", "position": "#position"}}]'
       AS tables \gset
SELECT * FROM gpu_xml_shred(:'document', :'tables');
SELECT count(*) FROM orders;
SELECT * FROM gpu_xml_shred(:'document', :'tables', '{"on_error": "skip", "reject_table": "rejects"}');
SELECT * FROM gpu_xml_shred(:'document', :'tables', '{"on_error": "set_null", "id_offset": 100}');
SELECT * FROM orders LEFT JOIN lines ON order_id = id ORDER BY id, position;
SELECT byte_offset, column_name, convert_from(raw, 'UTF8') FROM rejects;
SELECT * FROM gpu_xml_shred(NULL, :'tables');

-- Two kinds of element into one table.
CREATE TABLE names (name text);
SELECT * FROM gpu_xml_shred('<r><a name="x"/><b>y</b></r>',
    '[{"table": "names", "row_path": "/r/a"}, {"table": "names", "row_path": "/r/b", "paths": {"name": "."}}]');
SELECT * FROM names ORDER BY name;

SELECT * FROM gpu_xml_shred('<r/>', NULL);
SELECT * FROM gpu_xml_shred('<r/>', '[]');
SELECT * FROM gpu_xml_shred('<r/>', '"names"');
SELECT * FROM gpu_xml_shred('<r/>', '[{"table": "names"}]');
SELECT * FROM gpu_xml_shred('<r/>', '[{"table": "names", "rowpath": "/r"}]');
SELECT * FROM gpu_xml_shred('<r/>', '[{"table": "nowhere", "row_path": "/r"}]');
SELECT * FROM gpu_xml_shred('<r/>', :'tables', '{"columns": ["id"]}');

SET client_min_messages = warning;
DROP SCHEMA load_test CASCADE;
