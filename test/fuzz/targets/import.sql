-- Any bytes as an unknown file. Whatever the survey accepts has to load, and to append to itself.
CREATE FUNCTION imported(source bytea, options jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    content text;
    target regclass;
    targets regclass[];
BEGIN
    targets := ARRAY(SELECT i.target FROM gpu_import(source, options) i);
    PERFORM gpu_import(source, options || '{"if_exists": "append"}');
    FOREACH target IN ARRAY targets LOOP
        EXECUTE format('SELECT json_agg(whole_row.*)::text FROM %s whole_row', target) INTO content;
        result := concat_ws(' ', result, target, content);
    END LOOP;
    -- This takes the tables away again.
    RAISE too_many_rows;
EXCEPTION WHEN too_many_rows THEN
    RETURN result;
END $$;

CREATE FUNCTION fuzz(input bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    choices jsonb := '[
        {}, {"table": "t"}, {"types": "text"}, {"format": "csv", "ragged": true},
        {"format": "tsv", "header": false}, {"decimal": ",", "date_order": "DMY"},
        {"format": "xml", "html_entities": true}, {"encoding": "WIN1252", "missing": "-"}]';
    options jsonb := choices -> knob(input) % 8;
    survey text := product(input, 'SELECT json_agg(s)::text FROM gpu_survey($1, $2) s',
                           raw_body(input), options);
    tables text := product(input, 'SELECT imported($1, $2)', raw_body(input), options);
BEGIN
    ASSERT failed(survey) OR NOT failed(tables), tables;
END $$;
