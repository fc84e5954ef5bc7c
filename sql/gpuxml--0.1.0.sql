\echo Use "CREATE EXTENSION gpuxml" to load this file. \quit

-- Devices

CREATE FUNCTION gpuxml_devices(
    OUT name text, OUT type text, OUT driver text, OUT memory bigint, OUT auto boolean,
    OUT held bigint, OUT note text)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 3;
COMMENT ON FUNCTION gpuxml_devices() IS
    'every device, and whether gpuxml.device = auto picks it for large inputs';

CREATE FUNCTION gpuxml_last_run(
    OUT device text, OUT device_type text, OUT batches bigint, OUT launches bigint,
    OUT bytes bigint, OUT rows bigint, OUT host_converted bigint, OUT route text,
    OUT read_ms float8, OUT kernel_ms float8, OUT write_ms float8)
RETURNS record AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
COMMENT ON FUNCTION gpuxml_last_run() IS 'where this backend''s last call ran, and what it cost';

-- Sources

-- Anyone can make such a value, so it is the readers that check the caller's rights.
CREATE TYPE gpu_source AS (file text, large_object oid);
COMMENT ON TYPE gpu_source IS 'server files or a large object, as a source for the readers';

CREATE FUNCTION gpu_file(pattern text) RETURNS gpu_source
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpu_file(text) IS
    'the server files that match a pattern, as a source; reading needs pg_read_server_files';

CREATE FUNCTION gpu_large_object(object oid) RETURNS gpu_source
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION gpu_large_object(oid) IS 'a large object, as a source';

-- Rows from XML, TSV and CSV

CREATE FUNCTION gpuxml_rows_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuxml_rows_support(internal) IS 'planner support for the _rows functions';

CREATE FUNCTION gpu_xml_rows(
    source anycompatible, row_path text, paths jsonb DEFAULT '{}', options jsonb DEFAULT '{}')
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE ROWS 100
SUPPORT gpuxml_rows_support;
COMMENT ON FUNCTION gpu_xml_rows(anycompatible, text, jsonb, jsonb) IS
    'a row for each element of an XML source that row_path matches';

CREATE FUNCTION gpu_tsv_rows(source anycompatible, options jsonb DEFAULT '{}')
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE ROWS 100
SUPPORT gpuxml_rows_support;
COMMENT ON FUNCTION gpu_tsv_rows(anycompatible, jsonb) IS 'the rows of tab-separated text';

CREATE FUNCTION gpu_csv_rows(source anycompatible, options jsonb DEFAULT '{}')
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE ROWS 100
SUPPORT gpuxml_rows_support;
COMMENT ON FUNCTION gpu_csv_rows(anycompatible, jsonb) IS 'the rows of comma-separated text';

-- Checking XML

CREATE FUNCTION gpu_xml_check(
    source anycompatible, options jsonb DEFAULT '{}',
    OUT well_formed boolean, OUT line bigint, OUT byte_offset bigint, OUT message text)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 1000 ROWS 1;
COMMENT ON FUNCTION gpu_xml_check(anycompatible, jsonb) IS
    'whether XML is well-formed, and if not, where and why';

-- Loading

CREATE TYPE gpu_reject AS (
    file text, line bigint, byte_offset bigint, column_name text, message text, raw bytea);
COMMENT ON TYPE gpu_reject IS 'a row of the table that the option reject_table names';

CREATE FUNCTION gpu_xml_load(
    target regclass, source anycompatible, row_path text, paths jsonb DEFAULT '{}',
    options jsonb DEFAULT '{}')
RETURNS TABLE (target regclass, rows_loaded bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION gpu_xml_load(regclass, anycompatible, text, jsonb, jsonb) IS
    'loads XML into a table, as COPY would';

CREATE FUNCTION gpu_xml_shred(source anycompatible, tables jsonb, options jsonb DEFAULT '{}')
RETURNS TABLE (target regclass, rows_loaded bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 3;
COMMENT ON FUNCTION gpu_xml_shred(anycompatible, jsonb, jsonb) IS
    'loads XML into several tables in one pass';

CREATE FUNCTION gpu_tsv_load(target regclass, source anycompatible, options jsonb DEFAULT '{}')
RETURNS TABLE (target regclass, rows_loaded bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION gpu_tsv_load(regclass, anycompatible, jsonb) IS
    'loads tab-separated text into a table, as COPY would';

CREATE FUNCTION gpu_csv_load(target regclass, source anycompatible, options jsonb DEFAULT '{}')
RETURNS TABLE (target regclass, rows_loaded bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 1;
COMMENT ON FUNCTION gpu_csv_load(regclass, anycompatible, jsonb) IS
    'loads CSV into a table, as COPY would';

-- Suggested tables

CREATE FUNCTION gpu_xml_suggest(source anycompatible, options jsonb DEFAULT '{}')
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 10000;
COMMENT ON FUNCTION gpu_xml_suggest(anycompatible, jsonb) IS
    'a CREATE TABLE and a load for XML, from a sample of it';

CREATE FUNCTION gpu_tsv_suggest(source anycompatible, options jsonb DEFAULT '{}')
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 10000;
COMMENT ON FUNCTION gpu_tsv_suggest(anycompatible, jsonb) IS
    'a CREATE TABLE and a load for TSV, from a sample of it';

CREATE FUNCTION gpu_csv_suggest(source anycompatible, options jsonb DEFAULT '{}')
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 10000;
COMMENT ON FUNCTION gpu_csv_suggest(anycompatible, jsonb) IS
    'a CREATE TABLE and a load for CSV, from a sample of it';

-- Keywords

CREATE FUNCTION gpuxml_keywords_support(internal) RETURNS internal
AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpuxml_keywords_support(internal) IS 'planner support for functions of keywords';

CREATE FUNCTION gpu_contains(keywords text[], doc text, options jsonb DEFAULT '{}')
RETURNS boolean AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 20
SUPPORT gpuxml_keywords_support;
COMMENT ON FUNCTION gpu_contains(text[], text, jsonb) IS
    'whether any of the keywords, or all of them, occur in a text';

CREATE FUNCTION gpu_contains_each(keywords text[], doc text, options jsonb DEFAULT '{}')
RETURNS boolean[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50
SUPPORT gpuxml_keywords_support;
COMMENT ON FUNCTION gpu_contains_each(text[], text, jsonb) IS
    'whether each keyword occurs in a text';

CREATE FUNCTION gpu_contains_matrix(keywords text[], docs text[], options jsonb DEFAULT '{}')
RETURNS boolean[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000
SUPPORT gpuxml_keywords_support;
COMMENT ON FUNCTION gpu_contains_matrix(text[], text[], jsonb) IS
    'whether each keyword occurs in each text, as [doc][keyword]';

CREATE FUNCTION gpu_keyword_hits(
    keywords text[], docs text[], options jsonb DEFAULT '{}',
    OUT doc_no integer, OUT keyword_no integer, OUT first_position integer, OUT hits integer)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000
SUPPORT gpuxml_keywords_support;
COMMENT ON FUNCTION gpu_keyword_hits(text[], text[], jsonb) IS
    'where first, and how often, each keyword occurs in each text that has it';

-- Text

CREATE FUNCTION gpu_html_text(html text, options jsonb DEFAULT '{}')
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION gpu_html_text(text, jsonb) IS 'the visible text of an HTML document';

CREATE FUNCTION gpu_html_text_many(html text[], options jsonb DEFAULT '{}')
RETURNS text[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_html_text_many(text[], jsonb) IS
    'the visible text of each HTML document in an array';

CREATE FUNCTION gpu_replace(doc text, search text[], replacement text[], options jsonb DEFAULT '{}')
RETURNS text AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 100;
COMMENT ON FUNCTION gpu_replace(text, text[], text[], jsonb) IS
    'a text with many keywords replaced in one pass, leftmost and then longest';

CREATE FUNCTION gpu_replace_many(
    docs text[], search text[], replacement text[], options jsonb DEFAULT '{}')
RETURNS text[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_replace_many(text[], text[], text[], jsonb) IS
    'each text in an array with many keywords replaced in one pass, leftmost and then longest';

-- Diagonal computations

CREATE FUNCTION gpu_edit_distance(a text, b text)
RETURNS int AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 50;
COMMENT ON FUNCTION gpu_edit_distance(text, text) IS
    'the Levenshtein distance between two texts, in characters';

CREATE FUNCTION gpu_edit_distance_many(query text, targets text[])
RETURNS int[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_edit_distance_many(text, text[]) IS
    'the Levenshtein distance from one text to each text in an array';

CREATE FUNCTION gpu_align(
    query text, targets text[], options jsonb DEFAULT '{}',
    OUT target_no int, OUT score int, OUT query_start int, OUT query_end int,
    OUT target_start int, OUT target_end int, OUT cigar text)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_align(text, text[], jsonb) IS
    'the best local alignment (Smith-Waterman) of one text with each text in an array';

CREATE FUNCTION gpu_cyk(grammar text, sentences text[])
RETURNS boolean[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_cyk(text, text[]) IS
    'whether a context-free grammar derives each sentence in an array';

CREATE FUNCTION gpu_sort(numbers anyarray, options jsonb DEFAULT '{}')
RETURNS anyarray AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_sort(anyarray, jsonb) IS
    'an array of int4, int8, float4 or float8 in ascending order, by a sorting network';

CREATE FUNCTION gpu_tridiagonal(lower float8[], diagonal float8[], upper float8[], rhs float8[])
RETURNS float8[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000;
COMMENT ON FUNCTION gpu_tridiagonal(float8[], float8[], float8[], float8[]) IS
    'the solution of a tridiagonal system, or of one in each row, by cyclic reduction';
