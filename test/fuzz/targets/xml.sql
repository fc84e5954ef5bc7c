-- Any bytes as XML, under the options that the knob picks; and their text against libxml2.
CREATE FUNCTION libxml2(document text, row_path text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN 'value ' || coalesce(json_agg(t)::text, 'NULL')
    FROM XMLTABLE(row_path PASSING XMLPARSE(DOCUMENT document)
                  COLUMNS n text PATH 'name()', v text PATH 'string()') t;
EXCEPTION WHEN OTHERS THEN
    RETURN 'error';
END $$;

-- Entities that it cannot read, and some slips that the standard forbids.
CREATE FUNCTION libxml2_lets_pass(document text, verdict text) RETURNS bool IMMUTABLE
RETURN document ~ 'SYSTEM|PUBLIC|%' AND verdict ~ 'not defined|external'
    OR document ~ '<!DOCTYPE\S'
    OR document ~ 'version\s*=\s*["'']1\.["'']' AND verdict ~ 'XML declaration';

CREATE FUNCTION read_bytes(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    choices jsonb := '[
        {}, {"strict": true}, {"html_entities": true}, {"invalid_chars": "replace"},
        {"skip_doctype": true}, {"encoding": "WIN1252"}, {"on_error": "set_null"},
        {"dtd": "<!ENTITY e \"<b>&#233;</b>\"><!ATTLIST a x NMTOKENS \" 1  2 \">"}]';
    paths text[] := ARRAY['{}', '{"a": ".", "b": ".", "x": "#id"}',
        '{"a": "../a[1]", "b": "../*", "x": "#position"}', '{"a": "name(..)", "b": "text()", "x": "/*/@x"}'];
BEGIN
    PERFORM product(input, format(
        'SELECT json_agg(t)::text FROM gpu_xml_rows($1, %L, %L, $2) t(a text, b xml[], x varchar(4))',
        CASE WHEN flag(input, 5) THEN '/*/*' ELSE '//*' END, paths[knob(input) / 8 % 4 + 1]),
        raw_body(input), choices -> knob(input) % 8);
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    document text := body(input);
    verdict text := product(input, 'SELECT coalesce(message, ''good'') FROM gpu_xml_check($1)', document);
    has_dtd bool := document ~ '<!(ENTITY|ATTLIST)';
    -- XMLTABLE applies no defaults, and expands entities only in values.
    row_path text := CASE WHEN has_dtd THEN '/*' ELSE '//* | //@*' END;
    theirs text;
BEGIN
    PERFORM read_bytes(input);
    IF failed(verdict) THEN
        ASSERT verdict LIKE 'error 54000%', verdict;
    ELSIF verdict <> 'value good' THEN
        ASSERT NOT xml_is_well_formed_document(document) OR libxml2_lets_pass(document, verdict), verdict;
    ELSIF NOT xml_is_well_formed_document(document) THEN
        -- It minds a text's byte order mark and declared encoding, and system IDs that are no URIs.
        ASSERT document ~ '^\uFEFF|^[^>]*encoding|SYSTEM|PUBLIC', 'only libxml2 refuses it';
    ELSE
        theirs := libxml2(document, row_path);
        IF NOT failed(theirs) AND document !~ ':nil' THEN
            PERFORM agree('the product and XMLTABLE', product(input,
                'SELECT json_agg(t)::text FROM gpu_xml_rows($1, $2, ''{"n": "name()", "v": "."}'') t(n text, v text)',
                document, row_path), theirs);
        END IF;
    END IF;
END $$;
