-- Edit distance counts characters, and keeps an array's shape and NULLs.
SELECT gpu_edit_distance('kitten', 'sitting'), gpu_edit_distance('', 'abc'),
       gpu_edit_distance('naïve 漢字', 'naive 漢'), gpu_edit_distance('a', NULL);
SELECT gpu_edit_distance(repeat('ab', 2000), repeat('ba', 2000));
SELECT gpu_edit_distance_many('cat', '[0:1][1:2]={{cat,NULL},{"",cart}}'),
       gpu_edit_distance_many('cat', '{}');
SELECT gpu_edit_distance('a', repeat('b', 16000001));

-- Alignment
SELECT * FROM gpu_align('GATTACAGATTACA', ARRAY['xxGATTACAxx', NULL, 'GATTACATTTGATTACA', 'GATTAGATTACA', 'zzz', '']);
SELECT * FROM gpu_align('HEAGAWGHEE', '{pawheae}', '{"matrix": "blosum62", "gap_open": 8, "gap_extend": 8}');
SELECT * FROM gpu_align('needle', '{haystack,a needle here,noodle}', '{"min_score": 6, "traceback": false}');
SELECT * FROM gpu_align('needle', '{}');
SELECT * FROM gpu_align('a', '{a}', '{"gapopen": 1}');
SELECT * FROM gpu_align('a', '{a}', '{"match": 0}');
SELECT * FROM gpu_align('a', '{a}', '{"gap_extend": 3}');
SELECT * FROM gpu_align('a', '{a}', '{"matrix": "pam250"}');
SELECT * FROM gpu_align('a', '{a}', '{"matrix": "blosum62", "match": 1}');

-- CYK
SELECT gpu_cyk($$
    S -> NP VP | 'yes'    # a comment
    NP -> Det 'cat' | 'it''s' | "o'clock"
    Det -> 'the' |
    VP -> 'sleeps' | Verb NP
    Verb->Sees
    Sees -> 'sees' | Verb | ''
$$, ARRAY['yes', E' the\tcat\nsleeps ', 'cat sees the cat', 'it''s o''clock', 'the cat', 'the dog sleeps', '', NULL]);
SELECT gpu_cyk('S -> S S |', '{"",a}'), gpu_cyk('S -> S', '{"",a}'), gpu_cyk('S ->', '{}');
SELECT gpu_cyk(E'S -> A\nA ''a''', '{a}');
SELECT gpu_cyk(E'S -> A\n\nA -> ''a', '{a}');
SELECT gpu_cyk(E'S -> A\nA -> a', '{a}');
SELECT gpu_cyk($$S -> 'a b'$$, '{a}');
SELECT gpu_cyk($$S -> S -> S$$, '{a}');
SELECT gpu_cyk($$'s' -> S$$, '{a}');
SELECT gpu_cyk('# nothing', '{a}');
SELECT gpu_cyk('S ->' || repeat(' S', 70000), '{a}');
SELECT gpu_cyk($$S -> S S | 'a'$$, ARRAY[repeat('a ', 100000)]);

-- Sorting
SELECT gpu_sort('{3,NULL,-2147483648,2147483647,3}'::int4[]),
       gpu_sort('{NaN,1.5,NULL,-Infinity,Infinity,-1e-300}'::float8[], '{"network": "odd_even"}');
SELECT gpu_sort('{}'::int8[]), gpu_sort('{NULL,NULL}'::float4[]), gpu_sort('[0:1][0:1]={{4,3},{2,1}}'::int8[]);
SELECT gpu_sort('{1}'::numeric[]);
SELECT gpu_sort('{1}'::int[], '{"network": "quick"}');

-- Tridiagonal systems
SELECT gpu_tridiagonal('{NULL,-1,-1}', '{2,2,2}', '{-1,-1,NaN}', '{0,0,4}');
SELECT gpu_tridiagonal('{{0,1},{0,0}}', '{{2,2},{49,-1}}', '{{1,0},{0,0}}', '{{3,3},{49,0}}'),
       gpu_tridiagonal('{}', '{}', '{}', '{}');
SELECT gpu_tridiagonal('{1}', '{2,2}', '{1}', '{1,1}');
SELECT gpu_tridiagonal('{{{1}}}', '{{{1}}}', '{{{1}}}', '{{{1}}}');
SELECT gpu_tridiagonal('{0,1}', '{2,NULL}', '{1,0}', '{1,1}');
SELECT gpu_tridiagonal('{{0,1},{0,1}}', '{{2,2},{1,1}}', '{{1,0},{1,0}}', '{{1,1},{1,1}}');
SELECT gpu_tridiagonal('{0}', '{1e-300}', '{0}', '{1e300}');
SELECT gpu_tridiagonal('{0}', '{1}', '{0}', '{Infinity}');
