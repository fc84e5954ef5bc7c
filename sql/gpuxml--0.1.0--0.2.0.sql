\echo Use "ALTER EXTENSION gpuxml UPDATE TO '0.2.0'" to load this file. \quit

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
