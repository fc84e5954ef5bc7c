\echo Use "ALTER EXTENSION gpuxml UPDATE TO '0.2.0'" to load this file. \quit

-- Sources

-- Anyone can make such a value, so it is the readers that check the caller's rights.
CREATE TYPE gpu_file_list AS (patterns text[]);
COMMENT ON TYPE gpu_file_list IS 'a list of server files, as a source for the readers';

CREATE FUNCTION gpu_files(patterns text[]) RETURNS gpu_file_list
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION gpu_files(text[]) IS
    'the server files that match each pattern in turn, as a source; reading needs pg_read_server_files';

-- Files as tables

CREATE FUNCTION gpuxml_fdw_handler() RETURNS fdw_handler AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION gpuxml_fdw_handler() IS 'the handler of the foreign-data wrapper gpuxml';

CREATE FUNCTION gpuxml_fdw_validator(text[], oid) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION gpuxml_fdw_validator(text[], oid) IS
    'checks the options of the foreign-data wrapper gpuxml';

CREATE FOREIGN DATA WRAPPER gpuxml HANDLER gpuxml_fdw_handler VALIDATOR gpuxml_fdw_validator;
COMMENT ON FOREIGN DATA WRAPPER gpuxml IS 'XML, TSV and CSV files on the server, as tables';

-- Devices

CREATE FUNCTION gpuxml_warm_up(
    OUT device text, OUT device_type text, OUT programs integer, OUT compiled integer)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED ROWS 2;
COMMENT ON FUNCTION gpuxml_warm_up() IS 'builds every kernel for the devices at hand';

-- Unknown files

CREATE FUNCTION gpu_import(source anycompatible, options jsonb DEFAULT '{}')
RETURNS TABLE (target regclass, rows_loaded bigint, rows_rejected bigint)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE ROWS 3;
COMMENT ON FUNCTION gpu_import(anycompatible, jsonb) IS
    'creates and fills tables that keep every value of an XML, TSV or CSV source';

CREATE FUNCTION gpu_survey(source anycompatible, options jsonb DEFAULT '{}')
RETURNS TABLE (path text, occurrences bigint, most_per_parent bigint, type text, example text)
AS 'MODULE_PATHNAME' LANGUAGE C STABLE PARALLEL SAFE COST 10000 ROWS 30;
COMMENT ON FUNCTION gpu_survey(anycompatible, jsonb) IS
    'the paths or headings of a source, with their counts and types';

COMMENT ON FUNCTION gpu_xml_suggest(anycompatible, jsonb) IS 'the script that gpu_import runs for XML';
COMMENT ON FUNCTION gpu_tsv_suggest(anycompatible, jsonb) IS 'the script that gpu_import runs for TSV';
COMMENT ON FUNCTION gpu_csv_suggest(anycompatible, jsonb) IS 'the script that gpu_import runs for CSV';

-- Joins on text

CREATE FUNCTION gpu_matches(keywords text[], doc text, options jsonb DEFAULT '{}')
RETURNS text[] AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 20
SUPPORT gpuxml_keywords_support;
COMMENT ON FUNCTION gpu_matches(text[], text, jsonb) IS 'the keywords that occur in a text';

CREATE FUNCTION gpu_similar(
    queries text[], targets text[], options jsonb DEFAULT '{}',
    OUT query_no int, OUT target_no int, OUT distance int)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE COST 1000
SUPPORT gpuxml_rows_support;
COMMENT ON FUNCTION gpu_similar(text[], text[], jsonb) IS
    'the pairs of texts from two arrays that are within a Levenshtein distance';

ALTER FUNCTION gpu_align(text, text[], jsonb) SUPPORT gpuxml_rows_support;

-- Repeated loads

CREATE TYPE gpu_file_entry AS (
    file text, size bigint, modified timestamptz, target text,
    rows_loaded bigint, rows_rejected bigint, error text, loaded_at timestamptz);
COMMENT ON TYPE gpu_file_entry IS 'a row of the table that the option file_log names';

CREATE FUNCTION gpuxml_spooled_rows(anyelement) RETURNS SETOF anyelement
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL UNSAFE;
COMMENT ON FUNCTION gpuxml_spooled_rows(anyelement) IS
    'gives a load''s rows to the INSERT that the load runs; not for other use';

COMMENT ON FUNCTION gpu_sort(anyarray, jsonb) IS
    'an array of integers or floats in ascending order, by a sorting network';
