\echo Use "CREATE EXTENSION gpuxml" to load this file. \quit

-- Devices

CREATE FUNCTION gpuxml_devices(
    OUT name text, OUT type text, OUT driver text, OUT memory bigint, OUT auto boolean,
    OUT note text)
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

-- Rows from XML, TSV and CSV

-- Checking XML

-- Loading

-- Suggested tables

-- Keywords

-- Text

-- Diagonal computations
