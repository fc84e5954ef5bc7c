-- Bad values and rows, and the options that every reader has.
\set SHOW_CONTEXT errors
\pset null (null)
SET DateStyle = ISO;
CREATE TEMP TABLE source AS SELECT
    E'id\tday\tcode\n1\t2024-01-01\tabc\n2\t2024-02-30\ttoo long\nthree\t2024-03-01\tabc\n4\t\t\n'::text AS body;

-- The first error in file order, with the input function's SQLSTATE.
SELECT t.* FROM source, gpu_tsv_rows(body) t(id int, day date, code varchar(3));
\echo :LAST_ERROR_SQLSTATE
SELECT t.* FROM source, gpu_tsv_rows(body) t(code varchar(3), day date, id int);
SELECT t.* FROM source, gpu_tsv_rows(ARRAY[E'5\t2024-01-01\ta', body]) t(id int, day date, code text);
SELECT * FROM gpu_tsv_rows(E'1\t' || repeat('é', 500)) t(id int, code char(3));
SELECT * FROM gpu_tsv_rows('99999') t(n smallint);
\echo :LAST_ERROR_SQLSTATE

-- on_error
SELECT t.* FROM source, gpu_tsv_rows(body, '{"on_error": "skip"}') t(id int, day date, code varchar(3));
SELECT t.* FROM source, gpu_tsv_rows(body, '{"on_error": "set_null"}') t(id int, day date, code varchar(3));
SELECT * FROM gpu_tsv_rows(E'1\t2\n3\t4\t5\n6\t7', '{"on_error": "skip"}') t(a int, b int);
SELECT * FROM gpu_tsv_rows(E'1\t2\n3\t4\t5\n6\t7', '{"on_error": "set_null"}') t(a int, b int);
SELECT * FROM gpu_tsv_rows(E'x\ny', '{"on_error": "skip"}') t(a int);
SELECT * FROM gpu_tsv_rows('1', '{"on_error": "ignore"}') t(a int);

-- reject_limit counts rows, not values.
SELECT count(*) FROM source,
    gpu_tsv_rows(body, '{"on_error": "set_null", "reject_limit": 2}') t(id int, day date, code varchar(3));
SELECT count(*) FROM source,
    gpu_tsv_rows(body, '{"on_error": "skip", "reject_limit": 1}') t(id int, day date, code varchar(3));
SELECT * FROM gpu_tsv_rows('1', '{"reject_limit": 1}') t(a int);

-- limit counts good rows, and what lies beyond it is no error.
SELECT t.* FROM source, gpu_tsv_rows(body, '{"limit": 1}') t(id int, day date, code varchar(3));
SELECT * FROM gpu_tsv_rows(E'1\nx\n3\ny\n5', '{"limit": 2, "on_error": "skip"}') t(a int);
SELECT * FROM gpu_tsv_rows('x', '{"limit": 0}') t(a int);
SELECT * FROM gpu_tsv_rows('1', '{"limit": -1}') t(a int);

-- Many rows, of which some are bad. Only those and unusual spellings reach an input function.
CREATE TEMP TABLE many AS
SELECT string_agg(n || E'\t' || CASE n % 100 WHEN 7 THEN '?' WHEN 8 THEN 'NaN' ELSE n || '.5' END, E'\n') AS body
FROM generate_series(1, 3000) n;
SELECT count(*), sum(id), count(*) FILTER (WHERE price = id + 0.5) AS plain
FROM many, gpu_tsv_rows(body, '{"on_error": "skip"}') t(id int, price numeric);
SELECT rows, host_converted FROM gpuxml_last_run();
SELECT count(*) FROM many, gpu_tsv_rows(body, '{"on_error": "skip", "reject_limit": 29}') t(id int, price numeric);

-- One notice for a statement, however many sources it reads.
SELECT count(*) FROM generate_series(1, 50) n, gpu_tsv_rows(n || E'\nx', '{"on_error": "skip"}') t(a int);

-- Other types, and domains.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN cents AS numeric(6, 2);
SELECT * FROM gpu_tsv_rows(E'low\t{"a": 1}\t{1,2}\t5\t1.005\nmid\t{\t{1,x}\t-5\t12345\n \t \t \t \t \n',
    '{"on_error": "set_null", "keep_empty_rows": true}') t(m mood, j jsonb, a int[], p positive, c cents);
SELECT * FROM gpu_tsv_rows('0') t(n positive);
SELECT * FROM gpu_tsv_rows(E'1\t1\n2\t\\N\n3\t', '{"on_error": "skip"}') t(id int, n required);
SELECT * FROM gpu_tsv_rows('x', '{"on_error": "set_null"}') t(n required);

-- Only errors about the data are caught.
CREATE FUNCTION fussy(n int) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF n = 2 THEN RAISE invalid_parameter_value; END IF;
    IF n = 4 THEN RAISE disk_full; END IF;
    RETURN true;
END $$;
CREATE DOMAIN watched AS int CHECK (fussy(VALUE));
SELECT * FROM gpu_tsv_rows(E'1\n2\n3', '{"on_error": "skip"}') t(n watched);
SELECT * FROM gpu_tsv_rows(E'1\n2\n3\n4', '{"on_error": "skip"}') t(n watched);

-- Arguments that change from row to row, and none at all.
SELECT n, count(*) FROM generate_series(1, 12) n,
    gpu_tsv_rows(repeat(E'1\n', 20), jsonb_build_object('limit', n % 10 + 1)) t(a int)
GROUP BY n HAVING count(*) <> n % 10 + 1;
SELECT * FROM gpu_tsv_rows(NULL::text) t(a int);
SELECT gpu_tsv_rows('1');

DROP DOMAIN positive, required, cents, watched;
DROP FUNCTION fussy;
DROP TYPE mood;
