CREATE EXTENSION gpuxml;

\echo 'Devices:\n'
SELECT name, type, driver, note FROM gpuxml_devices();
SELECT set_config('gpuxml.device', type, false) FROM gpuxml_devices()
ORDER BY array_position('{gpu,cpu,host}', type) LIMIT 1 \gset

\echo 'Compiling the kernels, which a server does once.\n'
SELECT * FROM gpu_import(gpu_file(:'file')) \gset
CREATE TABLE expected (LIKE orders);
DROP TABLE orders;

SELECT clock_timestamp() AS start \gset
\set ECHO queries
SELECT * FROM gpu_import(gpu_file(:'file'));
\set ECHO none
SELECT extract(epoch FROM clock_timestamp() - :'start') AS gpuxml \gset
SELECT device, batches, launches, route FROM gpuxml_last_run();
\d orders
SELECT id, code, customer, total, placed, paid, left(note, 24) AS note FROM orders LIMIT 5;

\echo 'The same with XMLTABLE, which has to be told the columns:\n'
SELECT clock_timestamp() AS start \gset
INSERT INTO expected
SELECT * FROM XMLTABLE('/orders/order' PASSING XMLPARSE(DOCUMENT pg_read_file(:'file'))
    COLUMNS id int PATH '@id', code text PATH '@code', customer int, total numeric,
            placed timestamp, paid bool, note text);
SELECT extract(epoch FROM clock_timestamp() - :'start') AS xmltable \gset

SELECT round(:gpuxml, 3) AS "gpuxml, seconds", round(:xmltable, 3) AS "XMLTABLE, seconds",
       round(:xmltable / :gpuxml, 1) AS "times as fast",
       (SELECT count(*) FROM expected) = :rows_loaded
       AND NOT EXISTS (TABLE expected EXCEPT ALL TABLE orders) AS "same rows";
