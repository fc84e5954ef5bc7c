\pset null '<null>'
\pset format unaligned
\set SHOW_CONTEXT errors
CREATE SCHEMA load_test;
SET search_path = load_test, public;

-- A load reports what it did, and runs once even when its columns are expanded.
CREATE TABLE items (id int PRIMARY KEY, name text NOT NULL, price numeric DEFAULT 1 CHECK (price > 0));
SELECT (gpu_tsv_load('items', E'1\tpen\t2.50\n2\tink\t\\N')).*;
SELECT * FROM gpu_csv_load('items', E'name,id\nnib,3');
SELECT * FROM gpu_csv_load('items', ARRAY['pad,4', 'cap,5'], '{"columns": ["name", "id"]}');
SELECT * FROM gpu_csv_load('items', E'6,a,1\n7,b,1\n8,c,1', '{"limit": 1}');
SELECT * FROM gpu_csv_load('items', NULL);
SELECT * FROM gpu_csv_load('items', '', NULL);
TABLE items;

-- The calling query does not see the new rows.
CREATE TABLE echoes (n int);
INSERT INTO echoes VALUES (1), (2);
SELECT n, rows_loaded FROM echoes, gpu_tsv_load('echoes', (n + 10)::text);

-- Arguments.
SELECT * FROM gpu_csv_load(NULL, '1');
SELECT * FROM gpu_csv_load(4294967295::oid, '1');
SELECT * FROM gpu_csv_load('items', 1);
SELECT * FROM gpu_csv_load('items', '1', '{"column": ["id"]}');
SELECT * FROM gpu_csv_load('items', '1', '{"columns": []}');
SELECT * FROM gpu_csv_load('items', '1', '{"columns": "id"}');
SELECT * FROM gpu_csv_load('items', '1', '{"columns": ["id", 2]}');
SELECT * FROM gpu_csv_load('items', '1', '{"columns": ["ID"]}');

-- The first error in file order is the one raised, whichever step finds it.
SELECT * FROM gpu_csv_load('items', E'10,a,1\n1,b,1\n11,,1\n12,d,0\nx,e,1');
SELECT * FROM gpu_csv_load('items', E'10,a,1\n1,b,1\n12,d,0');
SELECT * FROM gpu_csv_load('items', E'10,a,1\n11,,1\n1,b,1');
SELECT * FROM gpu_csv_load('items', E'10,a,1\n12,d,0\nx,e,1');
SELECT * FROM gpu_csv_load('items', E'10,a,1\nx,e,1\n1,b,1');
SELECT * FROM gpu_csv_load('items', E'x,e,1\n1,b,1', '{"on_error": "skip"}');
SELECT count(*) FROM items;

-- Bad rows.
CREATE TABLE rejects OF gpu_reject;
SELECT * FROM gpu_csv_load('items', E'20,a,1\ntwenty,"b ""c""",x\n21,c\n22,d,1',
                           '{"on_error": "skip", "reject_table": "rejects"}');
SELECT * FROM gpu_csv_load('items', ARRAY['23,a,1', '24,b,dear'],
                           '{"on_error": "set_null", "reject_table": "load_test.rejects"}');
SELECT file, line, byte_offset, column_name, message, convert_from(raw, 'UTF8') FROM rejects;
SELECT * FROM items WHERE id >= 20;
SELECT * FROM gpu_csv_load('items', E'x,a,1\ny,b,1',
                           '{"on_error": "skip", "reject_limit": 1, "reject_table": "rejects"}');
SELECT count(*) FROM rejects;

-- A reject table may have more columns, and constraints of its own.
CREATE TABLE kept (n serial, LIKE gpu_reject, CHECK (line < 3));
SELECT * FROM gpu_csv_load('echoes', E'x\ny', '{"on_error": "skip", "reject_table": "kept"}');
SELECT n, line FROM kept;
\set VERBOSITY terse
SELECT * FROM gpu_csv_load('echoes', E'1\n2\nz', '{"on_error": "skip", "reject_table": "kept"}');
\set VERBOSITY default
SELECT * FROM gpu_csv_load('echoes', 'x', '{"reject_table": "rejects"}');
SELECT * FROM gpu_csv_load('echoes', 'x', '{"on_error": "skip", "reject_table": "items"}');
SELECT * FROM gpu_csv_load('echoes', 'x', '{"on_error": "skip", "reject_table": "nowhere"}');
SELECT * FROM gpu_csv_load('rejects', 'x', '{"on_error": "skip", "reject_table": "rejects"}');

-- It is written with the caller's rights.
CREATE ROLE regress_loader;
GRANT USAGE ON SCHEMA load_test TO regress_loader;
GRANT INSERT ON echoes TO regress_loader;
SET ROLE regress_loader;
SELECT * FROM gpu_csv_load('echoes', 'x', '{"on_error": "skip", "reject_table": "rejects"}');
RESET ROLE;

-- Citus and TimescaleDB, by stand-ins for their catalogs, which the caller cannot read.
BEGIN;
SET LOCAL allow_system_table_mods = on;
CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass, partmethod "char");
CREATE SCHEMA _timescaledb_catalog;
CREATE TABLE _timescaledb_catalog.hypertable (id int, schema_name name, table_name name);
CREATE TABLE _timescaledb_catalog.chunk (LIKE _timescaledb_catalog.hypertable);
CREATE TABLE spread (n int);
CREATE TABLE hyper (n int);
CREATE TABLE slice (n int);
GRANT INSERT ON spread, hyper, slice TO regress_loader;
INSERT INTO pg_dist_partition VALUES ('spread', 'h');
INSERT INTO _timescaledb_catalog.hypertable VALUES (1, 'load_test', 'hyper'), (2, 'public', 'echoes');
INSERT INTO _timescaledb_catalog.chunk VALUES (1, 'load_test', 'slice');
SET LOCAL ROLE regress_loader;
SELECT * FROM gpu_csv_load('spread', '1');
SELECT route FROM gpuxml_last_run();
SELECT * FROM gpu_csv_load('hyper', '1');
SELECT route FROM gpuxml_last_run();
SELECT * FROM gpu_csv_load('slice', '1');
SELECT route FROM gpuxml_last_run();
SELECT * FROM gpu_csv_load('echoes', '1');
SELECT route FROM gpuxml_last_run();
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA load_test CASCADE;
DROP ROLE regress_loader;
