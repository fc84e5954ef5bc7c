-- A row path and a column's path, against XMLTABLE. The knob picks the document.
CREATE TABLE documents AS
SELECT n::int - 1 AS n, document::xml
FROM unnest(ARRAY[
    '<a xmlns:p="urn:one" x="1"><b x="2" y="k">1</b><c><b>2</b><a y=""><b x="1"/>k l</a></c><b p:x="3"> 2 </b>'
    '<p:a x="-1">1.50<c/></p:a><é>k</é></a>',
    '<a><a x="1"><a x="2"><b>1</b><a><b>2</b><c y="1">3</c></a></a><b>k</b></a><c x="k">1<b y="2"/>2</c><b>1</b></a>',
    E'<!--c--><a y="2">k<b>1</b>\n<b x="1">&lt;<![CDATA[k]]></b><!--c-->l<b x="2" y="2">3</b><?t?><c>1</c><b/>'
    '<c xmlns:p="urn:two"><p:a p:x="1">2</p:a></c><c x="1"><c>-1</c></c></a>',
    '<a x="k l"/>'
]) WITH ORDINALITY t(document, n);

CREATE FUNCTION libxml2(document xml, row_path text, column_path text) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    RETURN 'value ' || coalesce(json_agg(v)::text, 'NULL')
    FROM XMLTABLE(XMLNAMESPACES('urn:one' AS n, 'urn:two' AS m), row_path PASSING document
                  COLUMNS v text PATH column_path);
EXCEPTION WHEN OTHERS THEN
    RETURN 'error ' || SQLSTATE;
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    document xml := (SELECT document FROM documents WHERE n = knob(input) % 4);
    query text := 'SELECT json_agg(v)::text FROM gpu_xml_rows($1, $2[1], jsonb_build_object(''v'', $2[2]),'
        ' ''{"namespaces": {"n": "urn:one", "m": "urn:two"}}'') t(v %s)';
    paths text[] := ARRAY[part(input, 1), coalesce(nullif(part(input, 2), ''), '.')];
    ours text := product(input, format(query, 'text'), document, paths);
    theirs text;
BEGIN
    IF failed(ours) AND ours NOT LIKE 'error 21000%' THEN
        ASSERT ours ~ '^error (0A000|42601|54000|22023)', ours;
        RETURN;
    END IF;
    PERFORM product(input, format(query, 'text[]'), document, paths);

    -- libxml2 rounds very large and very small numbers, and prints them with exponents.
    IF body(input) ~ '[0-9.]{10}|\.0000' THEN
        RETURN;
    END IF;

    -- XMLTABLE has no # steps, and knows no prefix by its spelling.
    theirs := libxml2(document, paths[1], paths[2]);
    IF NOT failed(theirs) OR theirs = 'error 21000' THEN
        PERFORM agree('the product and XMLTABLE', CASE WHEN failed(ours) THEN left(ours, 11) ELSE ours END, theirs);
    END IF;
END $$;
