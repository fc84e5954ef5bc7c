-- DTDs, and the options that go with them. test/test_dtd.py compares random ones with expat.
\pset format unaligned
\pset null '(null)'
\set VERBOSITY terse
SET client_min_messages = error;

CREATE FUNCTION pg_temp.items(source anyelement, options jsonb DEFAULT '{}')
RETURNS TABLE (body text, a text) LANGUAGE sql AS $$
    SELECT * FROM gpu_xml_rows(source, '//i', '{"body": ".", "a": "@a"}', options) AS t(body text, a text)
$$;

-- Entities, with markup and in attributes; the first declaration wins.
SELECT * FROM pg_temp.items(text $$<!DOCTYPE r [
    <!ENTITY name 'O&#39;Neil &amp; "Sons"'> <!ENTITY name 'ignored'>
    <!ENTITY row "<i a='&name;'>&name;<![CDATA[&name;]]></i>">
]><r>&row;<i a="&name;"><!-- &none; -->&name;</i></r>$$);

-- Defaults, and the spaces in attributes that are not CDATA.
SELECT body, '[' || a || ']' AS a FROM pg_temp.items(text $$<!DOCTYPE r [
    <!ATTLIST i a NMTOKENS " x  y ">
]><r><i/><i a="  p
   q "/><i a=""/></r>$$);

-- Parameter entities; what follows an unread one is ignored unless the document stands alone.
SELECT * FROM pg_temp.items(text $$<!DOCTYPE i [
    <!ENTITY % p "<!ENTITY e 'from p'>"> %p;
    <!ENTITY % x SYSTEM "x.ent"> %x; <!ATTLIST i a CDATA "late">
]><i>&e;</i>$$);
SELECT * FROM pg_temp.items(text $$<?xml version="1.0" standalone="yes"?><!DOCTYPE i [
    <!ENTITY % x SYSTEM "x.ent"> %x; <!ATTLIST i a CDATA "late">
]><i/>$$);

-- The dtd option.
SELECT * FROM pg_temp.items(text '<!DOCTYPE i SYSTEM "i.dtd"><i>&o;</i>');
SELECT * FROM pg_temp.items(text '<!DOCTYPE i SYSTEM "i.dtd"><i>&o;</i>', '{"dtd": "<!ENTITY o \"&#246;\">"}');
SELECT * FROM pg_temp.items(
    ARRAY['<i>&e;</i>', '<!DOCTYPE i [<!ENTITY e "own"><!ENTITY % on "IGNORE">]><i>&e;</i>'],
    jsonb_build_object('dtd', $$<?xml version="1.0" encoding="ISO-8859-1"?>
        <!ENTITY e "été"> <!ENTITY % on "INCLUDE"> <![%on;[<!ATTLIST i a CDATA "on">]]>$$));
\set VERBOSITY sqlstate
SELECT * FROM gpu_xml_check('<i/>', '{"dtd": "<!ENTITY e>"}');
\set VERBOSITY terse

-- html_entities and invalid_chars.
SELECT * FROM pg_temp.items(text '<i a="&eacute;&quot;">&LT;&fjlig;<![CDATA[&eacute;]]></i>', '{"html_entities": true}');
SELECT * FROM pg_temp.items(text '<!DOCTYPE i [<!ENTITY eacute "e"><!ATTLIST i a CDATA "&euro;">]><i>&eacute;</i>',
    '{"html_entities": true}');
SELECT * FROM pg_temp.items(bytea '<i a="&#x0E;\001">\000&#0;&#xD800;&#99999999999;<![CDATA[&#1;\357\277\276]]></i>',
    '{"invalid_chars": "replace"}');

-- skip_doctype steps over a broken DOCTYPE, and uses a sound one.
SELECT * FROM pg_temp.items(ARRAY[
    '<!DOCTYPE i [<!ATTLIST i a CDATA "x" <!ELEMENT i ANY>> ]><i>1</i>',
    '<!DOCTYPE i [<!ENTITY e "open>] ><i a="given">2</i>',
    '<!DOCTYPE i [<!ATTLIST i a CDATA "sound">]><i>3</i>'], '{"skip_doctype": true}');

-- Each document in a file has its own DTD and encoding.
SELECT * FROM pg_temp.items(bytea '<i>\303\251</i>'
    || '<?xml version="1.0" encoding="ISO-8859-1"?><!DOCTYPE i [<!ENTITY e "\351">]>'
    || '<i>&e;<![CDATA[<?xml version="1.0" encoding="KOI8-R"?>]]>\351</i>'
    || '<?xml version="1.0" encoding="KOI8-R"?><i>\351</i><!DOCTYPE i [<!ENTITY e "2">]><i>&e;</i>'
    || '<?xml version="1.0"?><i>\303\251</i>');
SELECT * FROM pg_temp.items(text '<!DOCTYPE i [<!ENTITY e "1">]><i>&e;</i><?xml version="1.0"?><i>&e;</i>');

-- What the filter itself refuses.
SELECT line, byte_offset, message
FROM (VALUES
    (E'<!DOCTYPE r [<!ENTITY a "&b;"><!ENTITY b "&a;">]>\n<r>&a;</r>'),
    ('<!DOCTYPE r [<!ENTITY a "<i>">]><r>&a;</i></r>'),
    ('<!DOCTYPE r [<!ENTITY a "</r><r>">]><r>&a;</r>'),
    ('<!DOCTYPE r [<!ENTITY a "&#38;">]><r>&a;amp;</r>'),
    ('<!DOCTYPE r [<!ENTITY a "&#60;">]><r x="&a;"/>'),
    ('<!DOCTYPE r [<!ENTITY a "]]>">]><r>&a;</r>'),
    ('<!DOCTYPE r [<!ENTITY a "&b;">]><r>&a;</r>'),
    ('<!DOCTYPE r [<!ENTITY a SYSTEM "a.xml">]><r>&a;</r>'),
    ('<?xml version="1.0" standalone="yes"?><!DOCTYPE r [<!ENTITY % p "<!ENTITY a ''x''>">%p;]><r>&a;</r>'),
    ('<!DOCTYPE r>'),
    ('<?xml version="1.0" encoding="UTF-16"?><r/>'),
    ('<?xml version="1.0" encoding="x-unknown"?><r/>')
) AS v(document), gpu_xml_check(convert_to(document, 'UTF8'));

-- Misplaced or broken, whether or not several documents are allowed.
SELECT document, bool_or(well_formed) AS well_formed, min(line) AS line
FROM (VALUES
    ('<!DOCTYPE r><!DOCTYPE r><r/>'),
    ('<!DOCTYPE r><?xml version="1.0"?><r/>'),
    ('<r><!DOCTYPE r><i/></r>'),
    ('<!DOCTYPE r [<!ENTITY a "x">]><r><!DOCTYPE r><i/></r>'),
    ('<r/><!DOCTYPE r>'),
    ('<!DOCTYPE r [<!ENTITY a "">]><r/>&a;'),
    ('<!DOCTYPE r [<!ENTITY a " ">]><r/>&a;'),
    ('<!DOCTYPE r [<!ENTITY a "x">]><r &a;="1"/>'),
    ('<!DOCTYPE r [<!ENTITY a "">]><r>&&a;amp;</r>'),
    ('<!DOCTYPEr><r/>'),
    ('<!DOCTYPE r [<!ENTITY a "x><r/>'),
    (E'<!DOCTYPE r [\n<!ELEMENT r ANY>\n<!ELEMENT i>\n]><r/>')
) AS v(document), unnest('{true, false}'::bool[]) AS strict,
    gpu_xml_check(document, jsonb_build_object('strict', strict))
GROUP BY document ORDER BY document COLLATE "C";
