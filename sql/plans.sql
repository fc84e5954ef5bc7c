-- The very first query of a backend is batched: nothing has loaded the library yet.
CREATE TEMP TABLE notes AS SELECT i AS id, md5(i::text) AS body FROM generate_series(1, 5000) i;
ANALYZE notes;
EXPLAIN (COSTS OFF) SELECT id FROM notes WHERE gpu_contains('{beef,cafe}', body);
SELECT id FROM notes WHERE gpu_contains('{beef,cafe}', body);
SELECT id FROM notes WHERE body LIKE ANY ('{%beef%,%cafe%}');

EXPLAIN (COSTS OFF) SELECT count(*) FROM notes
WHERE NOT gpu_contains('{a}', body) AND id > 10 AND gpu_contains('{b}', body, '{"html": true}');

SET gpuxml.enable_batching = off;
EXPLAIN (COSTS OFF) SELECT id FROM notes WHERE gpu_contains('{beef,cafe}', body);

EXPLAIN (COSTS OFF)
SELECT name FROM gpu_csv_rows('1,a') AS t(id int, name text) WHERE id > 0;
SET gpuxml.enable_streaming = off;
EXPLAIN (COSTS OFF) SELECT name FROM gpu_csv_rows('1,a') AS t(id int, name text) WHERE id > 0;
